"""Prints a program as free-form Fortran."""

import textwrap
from collections.abc import Iterator

from model import (
    ZERO,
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

SHIFTED_INDICES = ("i", "j", "k", "it")  # These start at the arrays' base, as a Fortran programmer's do.


def nodes(expr: Expr) -> Iterator[Expr]:
    yield expr
    if isinstance(expr, Apply):
        for operand in expr.operands:
            yield from nodes(operand)


def is_array_valued(expr: Expr) -> bool:
    return any(isinstance(node, Element) and node.subscripts for node in nodes(expr))


def continued(line: str) -> str:
    return " &\n      ".join(textwrap.wrap(line, 120, break_long_words=False, break_on_hyphens=False))


class FortranRenderer(Renderer):
    sections: dict[str, Loop] | None = None  # The loops that array syntax now stands for.
    cleanup: list[str]  # What the current routine does before it returns.

    @property
    def real(self) -> str:
        return "real" if self.style.single else "real(8)"

    @property
    def assumed_shape(self) -> bool:
        return self.style.modern and self.style.descriptive

    def files(self) -> dict[str, str]:
        program = self.program
        helpers = [line for helper in program.helpers for line in self.routine(helper)]
        head = self.routine(program.head)
        if self.style.two_files and helpers:
            files = {
                "helpers.f90": self.unit("helpers", [], helpers),
                "f.f90": self.unit("kernel", ["use helpers"], head),
            }
        else:
            files = {"f.f90": self.unit("kernel", [], helpers + head)}
        return {name: "\n".join(map(continued, lines)) + "\n" for name, lines in files.items()}

    def unit(self, name: str, uses: list[str], routines: list[str]) -> list[str]:
        if not self.style.modern:
            return routines
        state = [f"{self.real} :: {variable.name} = {self.text(0.75)}" for variable in self.program.globals]
        return [
            f"module {name}",
            *indented([*uses, "implicit none", *state]),
            "contains",
            *indented(routines),
            "end module",
        ]

    def spell(self, expr: Expr) -> Text:
        if isinstance(expr, Affine):
            return affine_text(
                expr - self.style.base * sum(f for name, f in expr.terms if name in SHIFTED_INDICES)
            )
        if isinstance(expr, Element):
            subscripts = [self.subscript(subscript) for subscript in reversed(self.subscripts(expr))]
            return expr.variable.name + (f"({', '.join(subscripts)})" if subscripts else ""), ATOM
        if isinstance(expr, Apply):
            return self.operation(expr)
        return repr(expr) + ("" if self.style.single else "d0"), ATOM if expr >= 0 else SUM

    def position(self, subscript: Expr) -> str:
        return self.text(shifted(subscript, self.style.base))

    def subscript(self, subscript: Expr) -> str:
        if not self.sections or not isinstance(subscript, Affine):
            return self.position(subscript)
        index, factor = next(term for term in subscript.terms if term[0] in self.sections)
        loop, rest = self.sections[index], subscript - Affine(((index, factor),))
        assert isinstance(loop.low, Affine) and isinstance(loop.high, Affine)
        ends = [self.position(rest + end * factor) for end in (loop.low, loop.high)]
        stride = factor * loop.step
        return ":".join(ends[:: 1 if loop.step > 0 else -1]) + (f":{stride}" if stride != 1 else "")

    def operation(self, expr: Apply) -> Text:
        name, operands = expr.name, expr.operands
        if name in PRECEDENCE and name != "%":
            return self.infix(expr, {"||": ".or.", "!=": "/="}.get(name, name))
        if name == "neg":
            return "-" + self.text(operands[0], ATOM), SUM
        if name in ("square", "pow"):
            exponent = operands[1] if name == "pow" else ZERO + 2
            return f"{self.text(operands[0], ATOM)}**{self.text(exponent, ATOM)}", PRODUCT
        if name == "select":
            return self.function("merge", (*operands[1:], operands[0]))
        return self.function(
            {"%": "mod", "real": "real" if self.style.single else "dble"}.get(name, name), operands
        )

    def bounds(self, variable: Variable) -> str:
        extents = reversed(self.extents(variable.extents, self.style.flat))
        return ", ".join(
            self.text(extent) if self.style.base else "0:" + self.text(shifted(extent, -1))
            for extent in extents
        )

    def declaration(self, variable: Variable) -> tuple[str, str]:
        """Its type with attributes, and its name with a shape."""
        rank, shape = len(self.extents(variable.extents, self.style.flat)), self.bounds(variable)
        attribute = {Role.IN: ", intent(in)", Role.INOUT: ", intent(inout)"}.get(variable.role, "")
        if variable.role in (Role.HEAP, Role.POINTER):
            attribute = (
                ", pointer"
                if variable.role == Role.POINTER and not self.style.descriptive
                else ", allocatable"
            )
            shape = ", ".join([":"] * rank)
        elif attribute and self.assumed_shape:
            shape = ", ".join([":" if self.style.base else "0:"] * rank)
        elif not self.style.modern:
            attribute = ""
        return ("integer" if variable.integer else self.real) + attribute, variable.name + (
            f"({shape})" if shape else ""
        )

    def routine(self, routine: Routine) -> list[str]:
        others = [Variable(index, integer=True) for index in loop_indices(routine.body)]
        others += [
            Variable("other", Role.POINTER, s.first.extents)
            for s in walk(routine.body)
            if isinstance(s, Swap)
        ][:1]
        if routine.result:
            others.append(routine.result)
        elif not self.style.modern:
            others += [Variable(helper.name) for helper in self.program.helpers if helper.result]
        groups: dict[str, list[str]] = {}
        for variable in sorted(routine.parameters + routine.locals + others, key=lambda v: not v.integer):
            kind, name = self.declaration(variable)
            groups.setdefault(kind, []).append(name)
        lines = [f"{kind} :: {', '.join(names)}" for kind, names in groups.items()]
        lines += [f"allocate({local.name}({self.bounds(local)}))" for local in routine.heap()]
        self.cleanup = [
            f"deallocate({local.name})"
            for local in routine.heap()
            if local.role == Role.POINTER or not self.style.modern
        ]
        lines += self.block(routine.body) + self.cleanup
        kind = "function" if routine.result else "subroutine"
        header = f"{kind} {routine.name}({', '.join(parameter.name for parameter in routine.parameters)})"
        return [
            header + (f" result({routine.result.name})" if routine.result else ""),
            *indented(lines),
            f"end {kind}",
        ]

    def block(self, block: list[Stmt]) -> list[str]:
        return [line for stmt in block for line in self.statement(stmt)]

    def statement(self, stmt: Stmt) -> list[str]:
        match stmt:
            case Assign(target, value, operator):
                value = Apply(operator, (target, value)) if operator else value
                return [f"{self.text(target)} = {self.text(value)}"]
            case Loop():
                return (stmt.as_array and self.array_statement(stmt)) or self.loop(stmt)
            case If():
                return self.branch(stmt)
            case While(condition, body):
                return [f"do while ({self.text(condition)})", *indented(self.block(body)), "end do"]
            case Jump(kind):
                return {"break": ["exit"], "continue": ["cycle"], "return": [*self.cleanup, "return"]}[kind]
            case Call(callee, arguments):
                return [f"call {callee}({', '.join(map(self.argument, arguments))})"]
            case Swap(a, b):
                moves = [(a.name, "other"), (b.name, a.name), ("other", b.name)]
                form = "call move_alloc({0}, {1})" if self.style.descriptive else "{1} => {0}"
                return ["; ".join(form.format(*move) for move in moves)]

    def branch(self, stmt: If) -> list[str]:
        word = "where" if self.sections and is_array_valued(stmt.condition) else "if"
        header, body = f"{word} ({self.text(stmt.condition)})", self.block(stmt.body)
        if len(body) == 1 and not stmt.otherwise:
            return [f"{header} {body[0]}"]
        rest = (
            ["elsewhere" if word == "where" else "else", *indented(self.block(stmt.otherwise))]
            if stmt.otherwise
            else []
        )
        return [header + " then" * (word == "if"), *indented(body), *rest, f"end {word}"]

    def argument(self, argument: Expr | Row | Variable) -> str:
        if isinstance(argument, Variable):
            return argument.name
        if not isinstance(argument, Row):
            return self.text(argument)
        start = argument.start
        if not self.style.modern and not argument.backwards and start.variable.role != Role.POINTER:
            return self.text(start)
        *slower, first = self.subscripts(start)
        last = (
            first + argument.count - 1
            if isinstance(first, Affine)
            else Apply("+", (first, argument.count - 1))
        )
        ends = [self.position(first), self.position(last)]
        section = f"{ends[1]}:{ends[0]}:-1" if argument.backwards else ":".join(ends)
        return f"{start.variable.name}({', '.join([section, *map(self.position, reversed(slower))])})"

    def array_statement(self, nest: Loop) -> list[str]:
        """Empty if the nest has to stay loops."""
        loops = [stmt for stmt in walk([nest]) if isinstance(stmt, Loop)]
        if self.style.flat and len(loops) > 1:
            return []
        (stmt,) = loops[-1].body
        self.sections = {loop.index: loop for loop in loops}
        is_reduction = isinstance(stmt, Assign) and not stmt.target.subscripts
        lines = (
            self.reduction(stmt, len(loops))
            if isinstance(stmt, Assign) and is_reduction
            else self.statement(stmt)
        )
        self.sections = None
        return lines

    def reduction(self, stmt: Assign, rank: int) -> list[str]:
        value = stmt.value
        if not is_array_valued(value):
            return []
        if not stmt.operator:
            assert isinstance(value, Apply)
            return self.statement(
                Assign(stmt.target, Apply("max", (stmt.target, Apply("maxval", value.operands[1:]))))
            )
        is_dot = (
            rank == 1
            and isinstance(value, Apply)
            and value.name == "*"
            and all(map(is_array_valued, value.operands))
        )
        total = (
            Apply("dot_product", value.operands)
            if is_dot and isinstance(value, Apply)
            else Apply("sum", (value,))
        )
        return self.statement(Assign(stmt.target, total, "+"))

    def loop(self, loop: Loop) -> list[str]:
        lines = []
        if loop.threads:
            privates = [v.name for stmt in walk([loop]) if isinstance(stmt, Loop) for v in stmt.privates]
            lines.append(
                "!$omp parallel do"
                + (f" private({', '.join(privates)})" if privates else "")
                + "".join(f" reduction(+:{total.name})" for total in loop.sums)
            )
        base = self.style.base * (loop.index in SHIFTED_INDICES)
        bounds = [self.text(shifted(end, base)) for end in (loop.low, loop.high)][
            :: 1 if loop.step > 0 else -1
        ]
        step = f", {loop.step}" if loop.step != 1 else ""
        return [
            *lines,
            f"do {loop.index} = {', '.join(bounds)}{step}",
            *indented(self.block(loop.body)),
            "end do",
        ]
