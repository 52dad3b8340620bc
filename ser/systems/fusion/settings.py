"""The parameters of the fusion system."""

from dataclasses import dataclass
from typing import Literal

from ser.classifiers.settings import SvmSettings
from ser.core.settings import Settings, check_each, setting
from ser.nn.settings import MOST_UNITS, Schedule


@dataclass(frozen=True)
class BranchSettings(Settings):
    enabled: bool
    hidden: dict[str, tuple[int, ...]]
    squash: bool
    width: int = setting(ge=1, le=MOST_UNITS)
    components: int = setting(ge=0, le=1500)

    def __post_init__(self) -> None:
        for group, sizes in self.hidden.items():
            check_each(f"hidden.{group}", sizes, 1, MOST_UNITS)


@dataclass(frozen=True, kw_only=True)
class PretrainSettings(Schedule):
    kind: Literal["dae", "ae", "shla", "none"]
    corruption: float = setting(ge=0, lt=1)
    test_weight: float = setting(ge=0)
    decoder_l1: float = setting(ge=0)
    encoder_l2: float = setting(ge=0)
    unlabelled: str | None = None


@dataclass(frozen=True, kw_only=True)
class FinetuneSettings(Schedule):
    noise: float = setting(ge=0, le=10)
    weigh_groups: bool


@dataclass(frozen=True, kw_only=True)
class FusionSettings(Schedule):
    layers: tuple[int, ...]
    noise: float = setting(ge=0, le=10)

    def __post_init__(self) -> None:
        check_each("layers", self.layers, 1, MOST_UNITS)


DEFAULTS = {
    "branches": BranchSettings(
        enabled=True, width=128, hidden={}, squash=True, components=400
    ),
    "pretrain": PretrainSettings(
        kind="dae", corruption=0.2, test_weight=1.0, decoder_l1=1e-6, encoder_l2=1e-5,
        epochs=10, batch_size=64, learning_rate=0.0005,
    ),
    "finetune": FinetuneSettings(
        epochs=20, batch_size=64, learning_rate=0.003, noise=0.7, weigh_groups=True
    ),
    "fusion": FusionSettings(
        layers=(1024,), epochs=10, batch_size=64, learning_rate=0.0005, noise=2.0
    ),
    "svm": SvmSettings(
        classifier="svm", kernels=("linear", "rbf", "poly"),
        c=(1, 10, 0.1, 0.01, 0.001), gamma=(0.5, 2, 8, 0.03, 0.001),
    ),
}  # fmt: skip
