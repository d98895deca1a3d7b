"""A small program, free of any language. Subscripts start at 0 and the slowest comes first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto


@dataclass(frozen=True)
class Affine:
    terms: tuple[tuple[str, int], ...] = ()
    constant: int = 0

    def __add__(self, other: Affine | int) -> Affine:
        other = Affine((), other) if isinstance(other, int) else other
        merged = dict(self.terms)
        for name, factor in other.terms:
            merged[name] = merged.get(name, 0) + factor
        return Affine(tuple(term for term in merged.items() if term[1]), self.constant + other.constant)

    def __mul__(self, factor: int) -> Affine:
        return Affine(tuple((name, own * factor) for name, own in self.terms), self.constant * factor)

    def __sub__(self, other: Affine | int) -> Affine:
        return self + other * -1


ZERO = Affine()


def symbol(name: str) -> Affine:
    return Affine(((name, 1),))


class Role(Enum):
    IN = auto()
    INOUT = auto()
    GLOBAL = auto()
    LOCAL = auto()
    HEAP = auto()
    POINTER = auto()  # On the heap, and swapped with another.


@dataclass(frozen=True)
class Variable:
    name: str
    role: Role = Role.LOCAL
    extents: tuple[Affine, ...] = ()
    integer: bool = False

    def __call__(self, *subscripts: Expr) -> Element:
        return Element(self, subscripts)


@dataclass(frozen=True)
class Element:
    variable: Variable
    subscripts: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Apply:
    """An operator of C's, a function of the maths library, or a function of the program."""

    name: str
    operands: tuple[Expr, ...]


@dataclass(frozen=True)
class Row:
    """An argument: `count` elements along the last axis. C has no way to pass one backwards."""

    start: Element
    count: Affine
    backwards: bool = False


Expr = float | Affine | Element | Apply


def apply(name: str, *operands: Expr) -> Apply:
    return Apply(name, operands)


@dataclass
class Assign:
    target: Element
    value: Expr
    operator: str = ""  # `+` for `+=`.


@dataclass
class Loop:
    """Covers `low` to `high`, starting at `high` if the step is negative."""

    index: str
    low: Expr
    high: Expr
    step: int
    body: list[Stmt]
    privates: list[Variable] = field(default_factory=list)
    threads: bool = False
    sums: list[Variable] = field(default_factory=list)
    as_array: bool = False  # The nest means the same as one statement in array syntax.


@dataclass
class If:
    condition: Expr
    body: list[Stmt]
    otherwise: list[Stmt] = field(default_factory=list)


@dataclass
class While:
    condition: Expr
    body: list[Stmt]


@dataclass
class Jump:
    kind: str  # As C spells it.


@dataclass
class Call:
    callee: str
    arguments: list[Expr | Row | Variable]


@dataclass
class Swap:
    first: Variable
    second: Variable


Stmt = Assign | Loop | If | While | Jump | Call | Swap


def walk(block: list[Stmt]) -> Iterator[Stmt]:
    for stmt in block:
        yield stmt
        if isinstance(stmt, Loop | If | While):
            yield from walk(stmt.body)
        if isinstance(stmt, If):
            yield from walk(stmt.otherwise)


def loop_indices(block: list[Stmt]) -> list[str]:
    return sorted({stmt.index for stmt in walk(block) if isinstance(stmt, Loop)})


@dataclass
class Routine:
    name: str
    parameters: list[Variable] = field(default_factory=list)
    locals: list[Variable] = field(default_factory=list)
    body: list[Stmt] = field(default_factory=list)
    result: Variable | None = None

    def heap(self) -> list[Variable]:
        return [local for local in self.locals if local.role in (Role.HEAP, Role.POINTER)]


@dataclass
class Style:
    single: bool = False
    flat: bool = False  # Grids are one-dimensional arrays.
    two_files: bool = False
    modern: bool = False  # C: declarations where they are used. Fortran: modules.
    descriptive: bool = False  # C: `x[n]` for `*x`. Fortran: assumed shape, and move_alloc for pointers.
    base: int = 1  # Of Fortran's arrays.


@dataclass
class Program:
    style: Style
    head: Routine
    helpers: list[Routine] = field(default_factory=list)
    globals: list[Variable] = field(default_factory=list)
    wrt: list[str] = field(default_factory=list)
    of: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
