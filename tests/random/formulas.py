"""Random real expressions that are defined everywhere and stay small."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from model import Expr, apply

LIMIT = 2.0  # Variables stay about this small.
Bounded = tuple[Expr, float]


def plus(a: Expr, b: Expr) -> Expr:
    return apply("+", a, b)


def times(a: Expr, b: Expr) -> Expr:
    return apply("*", a, b)


def positive(a: Expr) -> Expr:
    return plus(1.0, apply("square", a))


@dataclass
class Formulas:
    rng: Random
    leaf: Callable[[], Expr]
    costly: bool
    kinks: bool
    function: Callable[[], str] | None = None

    def value(self, depth: int = 2, limit: float = LIMIT) -> Expr:
        expr, bound = self.tree(depth)
        if bound <= limit:
            return expr
        if self.costly and bound < 3 * LIMIT and limit >= 1 and self.rng.random() < 0.4:
            return apply(self.rng.choice(["sin", "tanh"]), expr)
        return times(float(f"{0.95 * limit / bound:.2g}"), expr)

    def constant(self) -> float:
        return self.rng.choice([0.25, 0.3, 0.5, 0.7, 0.9, 1.25, 2.0])

    def tree(self, depth: int) -> Bounded:
        if depth == 0:
            return self.leaf(), LIMIT
        a, bound = self.tree(depth - 1)
        if self.rng.random() < (0.45 if self.costly else 0.2):
            return self.unary(a, bound)
        return self.binary((a, bound), self.tree(self.rng.randrange(depth)))

    def unary(self, a: Expr, bound: float) -> Bounded:
        factor = self.constant()
        choices: list[Bounded] = [(times(factor, a), factor * bound), (apply("-", factor, a), bound + factor)]
        if self.costly:
            choices = [(apply(name, a), 1.6) for name in ("sin", "cos", "tanh", "atan", "erf")]
            choices += [
                (apply("exp", apply("neg", apply("square", a))), 1),
                (apply("sqrt", positive(a)), bound + 1),
                (apply("log", positive(a)), bound),
                (apply("pow", positive(a), self.rng.choice([0.3, -0.5, -1.5])), bound + 1),
            ]
        else:
            choices += [(apply("neg", a), bound), (apply("square", a), bound * bound)]
        if self.kinks:
            choices += [(apply("abs", a), bound), (apply("max", a, 0.41), max(bound, 1))]
        return self.rng.choice(choices)

    def binary(self, first: Bounded, second: Bounded) -> Bounded:
        (a, a_bound), (b, b_bound) = first, second
        if self.function and self.rng.random() < 0.25:
            return apply(self.function(), a, b), LIMIT
        choices: list[Bounded] = [
            (plus(a, b), a_bound + b_bound),
            (apply("-", a, b), a_bound + b_bound),
            (times(a, b), a_bound * b_bound),
        ] * 3
        choices.append((apply("/", a, positive(b)), a_bound))
        if self.costly:
            choices += [
                (apply("atan2", a, positive(b)), 1.6),
                (apply("pow", positive(a), apply("sin", b)), 1 + a_bound**2),
            ]
        if self.kinks:
            choices += [
                (apply(self.rng.choice(["min", "max"]), a, b), max(a_bound, b_bound)),
                (apply("select", apply(">", self.leaf(), 0.613), a, b), max(a_bound, b_bound)),
            ]
        return self.rng.choice(choices)
