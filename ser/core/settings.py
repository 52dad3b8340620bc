"""What the settings dataclasses are made of. Each stands beside the component that it sets."""

from dataclasses import field
from typing import Annotated, Any, ClassVar

Name = Annotated[str, "a component's name, in any letter case"]


class Settings:
    """Base of the settings dataclasses, which `ser.core.validation` fills and checks."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {
        "extra": "forbid",
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
    }


def setting(**rules: Any) -> Any:
    """A field with pydantic's limits (`ge`, `gt`, `le`, `lt`, `min_length`) or `description`."""
    return field(metadata=rules)


def check_each(name: str, values: tuple[float, ...], low: float, high: float) -> None:
    if not all(low <= value <= high for value in values):
        raise ValueError(f"each value in {name} must lie between {low:g} and {high:g}")
