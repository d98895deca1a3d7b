"""Random loop nests over a grid, and subscripts that stay inside it whatever its size."""

from dataclasses import dataclass
from random import Random

from model import ZERO, Affine, Expr, Loop, Stmt, Variable, apply, symbol


@dataclass
class Axis:
    index: str
    extent: Affine
    low: Expr
    high: Expr
    centre: Affine
    below: int = 0  # How far a subscript may reach from the centre.
    above: int = 0
    step: int = 1


class Nest:
    """`full` covers every point. `regular` can be written in array syntax. `margin` is of the last axis."""

    def __init__(
        self,
        rng: Random,
        grid: tuple[Affine, ...],
        full: bool = False,
        regular: bool = False,
        margin: int = 0,
    ):
        self.rng, self.regular = rng, regular
        self.axes: list[Axis] = []
        for index, extent in zip("kji"[-len(grid) :], grid, strict=True):
            least = margin if index == "i" else 0
            axis = Axis(index, extent, ZERO, extent - 1, symbol(index))
            if not full:
                self.narrow(axis, least)
            elif rng.random() < 0.15:
                axis.step = -1
            self.axes.append(axis)
        self.order = list(self.axes)
        if not full and not regular and len(grid) > 1 and rng.random() < 0.15:
            outer, inner = self.axes[-2:]
            if rng.random() < 0.5:
                inner.high = apply("min", symbol(outer.index), inner.high)
            else:
                inner.low = symbol(outer.index) + inner.below
        elif not regular and rng.random() < 0.12:
            rng.shuffle(self.order)

    def narrow(self, axis: Axis, least: int) -> None:
        rng = self.rng
        if not least and not self.regular and rng.random() < 0.07:
            axis.high, axis.centre = apply("/", axis.extent - 1, ZERO + 2), axis.centre * 2
            return
        reaches = [0, 1, 1, 1, 2] if axis.index == "i" else [0, 1, 1]
        axis.below, axis.above = max(least, rng.choice(reaches)), max(least, rng.choice(reaches))
        axis.low, axis.high = ZERO + axis.below, axis.extent - 1 - axis.above
        axis.step = rng.choice([1] * 10 + [-1, -1, 2, 2, -2, 3])

    def centre(self, shift: int = 0) -> list[Expr]:
        return [axis.centre + (shift if axis is self.axes[-1] else 0) for axis in self.axes]

    def neighbour(self) -> list[Expr]:
        """Sometimes one subscript is mirrored, periodic, clamped, halved or fixed."""
        rng = self.rng
        point: list[Expr] = [a.centre + rng.choice([0, rng.randint(-a.below, a.above)]) for a in self.axes]
        if rng.random() < 0.1:
            k = rng.randrange(len(point))
            centre, extent = self.axes[k].centre, self.axes[k].extent
            odd: list[Expr] = [
                apply("%", centre + 1, extent),
                apply("%", centre + extent - 1, extent),
                apply("min", centre + 2, extent - 1),
                apply("max", centre - 1, ZERO),
                apply("/", centre, ZERO + 2),
                ZERO,
                extent - 1,
            ]
            point[k] = extent - 1 - centre if self.regular or rng.random() < 0.25 else rng.choice(odd)
        return point

    def index_test(self) -> Expr:
        axis, other = self.rng.choice(self.axes), self.rng.choice(self.axes)
        index = symbol(axis.index)
        return self.rng.choice(
            [
                apply("==", apply("%", index + symbol(other.index), ZERO + 3), ZERO),
                apply("<", index, apply("/", axis.extent, ZERO + 2)),
                apply("||", apply("==", index, ZERO + 1), apply(">=", symbol(other.index), other.extent - 2)),
                apply("!=", index, ZERO + 2),
            ]
        )

    def around(self, body: list[Stmt], privates: list[Variable] | None = None) -> Loop:
        for axis in reversed(self.order):
            loop = Loop(axis.index, axis.low, axis.high, axis.step, body, privates or [])
            body, privates = [loop], None
        loop.as_array = self.regular
        return loop
