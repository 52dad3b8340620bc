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
    width: int = setting(ge=1, le=MOST_UNITS)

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
class FusionSettings(Schedule):
    layers: tuple[int, ...]

    def __post_init__(self) -> None:
        check_each("layers", self.layers, 1, MOST_UNITS)


DEFAULTS = {
    "branches": BranchSettings(enabled=True, width=128, hidden={"is10": (256,), "mfcc": (192,)}),
    "pretrain": PretrainSettings(
        kind="dae", corruption=0.2, test_weight=1.0, decoder_l1=1e-6, encoder_l2=1e-5,
        epochs=10, batch_size=64, learning_rate=0.0005,
    ),
    "finetune": Schedule(epochs=20, batch_size=64, learning_rate=0.001),
    "fusion": FusionSettings(
        layers=(256, 256, 1024), epochs=10, batch_size=64, learning_rate=0.0005
    ),
    "svm": SvmSettings(
        classifier="svm", kernels=("linear", "rbf", "poly"),
        c=(1, 10, 0.1, 0.01, 0.001), gamma=(0.5, 2, 8, 0.03, 0.001),
    ),
}  # fmt: skip
