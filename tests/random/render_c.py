"""Prints a program as C."""

from model import (
    Affine,
    Apply,
    Assign,
    Call,
    Element,
    Expr,
    If,
    Jump,
    Loop,
    Role,
    Routine,
    Row,
    Stmt,
    Swap,
    Variable,
    While,
    loop_indices,
    walk,
)
from render import ATOM, PRECEDENCE, PRODUCT, SUM, Renderer, Text, affine_text, indented, shifted


def is_integer(expr: Expr) -> bool:
    if isinstance(expr, Apply):
        return expr.name != "real" and all(map(is_integer, expr.operands))
    return expr.variable.integer if isinstance(expr, Element) else isinstance(expr, Affine)


def privates_in(block: list[Stmt]) -> list[Variable]:
    return list(dict.fromkeys(v for stmt in walk(block) if isinstance(stmt, Loop) for v in stmt.privates))


class CRenderer(Renderer):
    current: Routine

    @property
    def real(self) -> str:
        return "float" if self.style.single else "double"

    def files(self) -> dict[str, str]:
        program = self.program
        top = ["#include <math.h>", "#include <stdlib.h>"]
        top += [f"{self.real} {variable.name} = 0.75;" for variable in program.globals]
        prototypes = [self.signature(helper) + ";" for helper in program.helpers]
        if self.style.two_files and program.helpers:
            helpers = [line for helper in program.helpers for line in self.routine(helper)]
            files = {"f.c": top + prototypes + self.routine(program.head), "helpers.c": top + helpers}
        else:
            helpers = [line for helper in program.helpers for line in self.routine(helper, "static ")]
            files = {"f.c": top + helpers + self.routine(program.head)}
        return {name: "\n".join(lines) + "\n" for name, lines in files.items()}

    def spell(self, expr: Expr) -> Text:
        if isinstance(expr, Affine):
            return affine_text(expr)
        if isinstance(expr, Element):
            name = expr.variable.name
            if not expr.subscripts and expr.variable.role == Role.INOUT:
                return f"(*{name})", ATOM
            return name + "".join(f"[{self.text(subscript)}]" for subscript in self.subscripts(expr)), ATOM
        if isinstance(expr, Apply):
            return self.operation(expr)
        return repr(expr) + "f" * self.style.single, ATOM if expr >= 0 else SUM

    def operation(self, expr: Apply) -> Text:
        name, first = expr.name, self.text(expr.operands[0], ATOM)
        if name in PRECEDENCE:
            return self.infix(expr, name)
        if name == "select":
            return "{} ? {} : {}".format(*(self.text(operand, 1) for operand in expr.operands)), 0
        if name in ("min", "max") and is_integer(expr):
            return self.operation(
                Apply("select", (Apply("<" if name == "min" else ">", expr.operands), *expr.operands))
            )
        unary = {
            "neg": (f"-{first}", SUM),
            "square": (f"{first}*{first}", PRODUCT),
            "real": (f"({self.real}){first}", ATOM),
        }
        if name in unary:
            return unary[name]
        if all(helper.name != name for helper in self.program.helpers):
            name = "f" * (name in ("min", "max", "abs")) + name + "f" * self.style.single
        return self.function(name, expr.operands)

    def declarator(self, variable: Variable, name: str | None = None) -> str:
        name = name or variable.name
        extents = [f"[{self.text(extent)}]" for extent in self.extents(variable.extents, self.style.flat)]
        is_parameter = variable.role in (Role.IN, Role.INOUT)
        if variable.role == Role.LOCAL or (
            is_parameter and extents and (self.style.descriptive or len(extents) > 1)
        ):
            name += "".join(extents)
        elif len(extents) > 1:
            name = f"(*{name})" + "".join(extents[1:])
        elif extents or variable.role == Role.INOUT:
            name = "*" + name
        constant = "const " * (variable.role == Role.IN and len(extents) == 1)
        return f"{constant}{'int' if variable.integer else self.real} {name}"

    def signature(self, routine: Routine) -> str:
        parameters = ", ".join(map(self.declarator, routine.parameters))
        return f"{self.real if routine.result else 'void'} {routine.name}({parameters})"

    def routine(self, routine: Routine, linkage: str = "") -> list[str]:
        self.current = routine
        inner = privates_in(routine.body) if self.style.modern else []
        lines = []
        for local in routine.locals + ([routine.result] if routine.result else []):
            if local in routine.heap():
                count = self.text(self.extents(local.extents, flat=True)[0])
                lines.append(f"{self.declarator(local)} = malloc(sizeof({self.real})*{count});")
            elif local not in inner:
                lines.append(self.declarator(local) + ";")
        if not self.style.modern and loop_indices(routine.body):
            lines.append(f"int {', '.join(loop_indices(routine.body))};")
        lines += self.block(routine.body) + [line for line in self.leaving() if line != "return;"]
        return [f"{linkage}{self.signature(routine)} {{", *indented(lines), "}"]

    def leaving(self) -> list[str]:
        result = self.current.result
        return [f"free({local.name});" for local in self.current.heap()] + [
            f"return {result.name};" if result else "return;"
        ]

    def block(self, block: list[Stmt]) -> list[str]:
        return [line for stmt in block for line in self.statement(stmt)]

    def statement(self, stmt: Stmt) -> list[str]:
        match stmt:
            case Assign(target, value, operator):
                return [f"{self.text(target)} {operator}= {self.text(value)};"]
            case Loop():
                return self.loop(stmt)
            case If(condition, body, otherwise):
                rest = ["} else {", *indented(self.block(otherwise))] if otherwise else []
                return [f"if ({self.text(condition)}) {{", *indented(self.block(body)), *rest, "}"]
            case While(condition, body):
                return [f"while ({self.text(condition)}) {{", *indented(self.block(body)), "}"]
            case Jump(kind):
                return self.leaving() if kind == "return" else [kind + ";"]
            case Call(callee, arguments):
                return [f"{callee}({', '.join(map(self.argument, arguments))});"]
            case Swap(a, b):
                return [
                    f"{{ {self.declarator(a, 'other')} = {a.name}; {a.name} = {b.name}; {b.name} = other; }}"
                ]

    def argument(self, argument: Expr | Row | Variable) -> str:
        if isinstance(argument, Variable):
            return argument.name
        if not isinstance(argument, Row):
            return self.text(argument)
        start = argument.start
        if self.style.modern and len(self.subscripts(start)) == 1:
            return f"{start.variable.name} + {self.text(self.subscripts(start)[0], ATOM)}"
        return "&" + self.text(start)

    def loop(self, loop: Loop) -> list[str]:
        index, lines = loop.index, []
        if loop.threads:
            privates = (
                [] if self.style.modern else [v.name for v in privates_in([loop])] + loop_indices(loop.body)
            )
            lines.append(
                "#pragma omp parallel for"
                + (f" private({', '.join(privates)})" if privates else "")
                + "".join(f" reduction(+:{v.name})" for v in loop.sums)
            )
        if loop.step < 0:
            start, test = loop.high, f">= {self.text(loop.low, SUM)}"
        elif isinstance(loop.high, Affine):
            start, test = loop.low, f"< {self.text(shifted(loop.high, 1))}"
        else:
            start, test = loop.low, f"<= {self.text(loop.high, SUM)}"
        sign = "+" if loop.step > 0 else "-"
        step = sign * 2 if abs(loop.step) == 1 else f" {sign}= {abs(loop.step)}"
        header = (
            f"for ({'int ' * self.style.modern}{index} = {self.text(start)}; {index} {test}; {index}{step})"
        )
        body = [self.declarator(v) + ";" for v in loop.privates if self.style.modern] + self.block(loop.body)
        if len(loop.body) == 1 and not loop.privates and not isinstance(loop.body[0], If):
            return [*lines, header, *indented(body)]
        return [*lines, header + " {", *indented(body), "}"]
