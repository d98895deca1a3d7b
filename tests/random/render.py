"""What the two renderers share: infix expressions."""

from abc import ABC, abstractmethod

from model import Affine, Apply, Element, Expr, Program

PRECEDENCE = {"||": 1, "==": 2, "!=": 2, "<": 2, ">": 2, ">=": 2, "+": 3, "-": 3, "*": 4, "/": 4, "%": 4}
SUM, PRODUCT, ATOM = 3, 4, 5
Text = tuple[str, int]  # With the precedence of its outermost operator.


def indented(lines: list[str]) -> list[str]:
    return [line if line.startswith("#") or not line else "  " + line for line in lines]


def affine_text(affine: Affine) -> Text:
    parts = [(factor, name if abs(factor) == 1 else f"{abs(factor)}*{name}") for name, factor in affine.terms]
    if affine.constant or not parts:
        parts.append((affine.constant, str(abs(affine.constant))))
    text = " ".join(("- " if sign < 0 else "+ ") + part for sign, part in parts)
    text = text[2:] if text[0] == "+" else "-" + text[2:]
    return text, ATOM if text.isalnum() else SUM


def shifted(expr: Expr, amount: int) -> Expr:
    if isinstance(expr, Affine):
        return expr + amount
    return Apply("+", (expr, Affine((), amount))) if amount else expr


class Renderer(ABC):
    def __init__(self, program: Program):
        self.program, self.style = program, program.style

    @abstractmethod
    def files(self) -> dict[str, str]:
        """The text of each source file, by its name."""

    @abstractmethod
    def spell(self, expr: Expr) -> Text: ...

    def text(self, expr: Expr, precedence: int = 0) -> str:
        text, own = self.spell(expr)
        return f"({text})" if own < precedence else text

    def infix(self, expr: Apply, operator: str) -> Text:
        precedence = PRECEDENCE[expr.name]
        left, right = expr.operands
        space = "" if precedence == PRODUCT else " "
        return self.text(left, precedence) + space + operator + space + self.text(
            right, precedence + 1
        ), precedence

    def function(self, name: str, operands: tuple[Expr, ...]) -> Text:
        return f"{name}({', '.join(map(self.text, operands))})", ATOM

    def subscripts(self, element: Element) -> tuple[Expr, ...]:
        """Joined into one, if grids are flat."""
        if not self.style.flat or not element.subscripts:
            return element.subscripts
        offset = element.subscripts[0]
        for extent, subscript in zip(element.variable.extents[1:], element.subscripts[1:], strict=True):
            offset = Apply("+", (Apply("*", (offset, extent)), subscript))
        return (offset,)

    def extents(self, extents: tuple[Affine, ...], flat: bool) -> list[Expr]:
        if not flat or not extents:
            return list(extents)
        count: Expr = extents[0]
        for extent in extents[1:]:
            count = Apply("*", (count, extent))
        return [count]
