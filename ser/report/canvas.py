"""Axes and shapes in SVG coordinates. The browser draws the text, so any script is readable."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]

    @classmethod
    def around(cls, title: str, values: ArrayLike, least_step: float = 1e-9) -> "Axis":
        """An axis that holds the values, and starts and ends on round numbers."""
        values = np.asarray(values)
        low, high = float(values.min()), float(values.max())
        rough = max(((high - low) or abs(high) or 1) / 5, least_step)
        power = 10 ** np.floor(np.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first, last = int(np.floor(low / step)), int(np.ceil(high / step))
        ticks = [step * count for count in range(first - (first == last), last + 1)]
        return cls(title, ticks[0], ticks[-1], {tick: f"{tick:g}" for tick in ticks})

    def fraction(self, values: ArrayLike) -> np.ndarray:
        return (np.asarray(values, float) - self.low) / (self.high - self.low)


@dataclass
class Chart:
    LEFT: ClassVar = 52
    RIGHT: ClassVar = 348
    TOP: ClassVar = 8
    BOTTOM: ClassVar = 218

    title: str
    x: Axis
    y: Axis
    picture: str = ""  # a data URL, stretched over the axes
    shapes: list[tuple[str, str]] = field(default_factory=list)  # CSS classes and path data

    def across(self, values: ArrayLike) -> np.ndarray:
        return np.round(self.LEFT + self.x.fraction(values) * (self.RIGHT - self.LEFT), 1)

    def down(self, values: ArrayLike) -> np.ndarray:
        return np.round(self.BOTTOM - self.y.fraction(values) * (self.BOTTOM - self.TOP), 1)

    def line(self, style: str, x: ArrayLike, y: ArrayLike) -> None:
        self.shapes.append((style, "M" + "L".join(self._points(x, y))))

    def scatter(self, style: str, marker: str, x: ArrayLike, y: ArrayLike) -> None:
        if points := self._points(x, y):
            self.shapes.append((style, "".join(f"M{point}{marker}" for point in points)))

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        return [f"{a:g} {b:g}" for a, b in zip(self.across(x), self.down(y), strict=True)]
