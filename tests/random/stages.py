"""The pieces that a random routine is made of. Each leaves every variable defined and small."""

from collections.abc import Callable
from random import Random

from formulas import Formulas, plus, positive, times
from model import (
    ZERO,
    Affine,
    Assign,
    Call,
    Element,
    Expr,
    If,
    Jump,
    Loop,
    Program,
    Role,
    Routine,
    Row,
    Stmt,
    Swap,
    Variable,
    While,
    apply,
    symbol,
)
from nests import Nest

Leaf = Callable[[], Expr]


def integer_parameter(name: str) -> Variable:
    return Variable(name, Role.IN, integer=True)


class Builder:
    """Writes the body of one routine, whose arrays all cover `grid` or its last axis."""

    def __init__(self, rng: Random, program: Program, routine: Routine, grid: tuple[Affine, ...]):
        self.rng, self.program, self.routine, self.grid = rng, program, routine, grid
        reals = [parameter for parameter in routine.parameters if not parameter.integer]
        self.fields = [real for real in reals if real.extents == grid]
        self.lines = [real for real in reals if real.extents and real not in self.fields]
        self.scalars = [real for real in reals if not real.extents] + program.globals
        self.unread: list[Variable] = []  # Written by earlier stages, and to be read first.
        self.is_head = routine is program.head
        self.repeats = False
        # Steps in single precision are too long to pass between kinks.
        self.kinks = not program.style.single

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def local(
        self, name: str, extents: tuple[Affine, ...] = (), role: Role = Role.LOCAL, integer: bool = False
    ) -> Variable:
        variable = Variable(name, role, extents, integer)
        if variable not in self.routine.locals:
            self.routine.locals.append(variable)
        return variable

    def parameter(self, variable: Variable, setting: str) -> Variable:
        if variable not in self.routine.parameters:
            self.routine.parameters.append(variable)
            self.program.settings[variable.name] = setting
        return variable

    def indirect(self, nest: Nest) -> list[Expr]:
        last = int(self.program.settings["n"]) - 1
        table = self.parameter(Variable("map", Role.IN, self.grid[-1:], integer=True), f"0:{last}")
        return [*nest.centre()[:-1], table(nest.centre()[-1])]

    def target(self) -> Variable:
        return self.rng.choice([field for field in self.fields if field.role != Role.IN])

    def wrote(self, variable: Variable) -> None:
        if variable not in self.unread:
            self.unread.append(variable)

    def leaves(self, nest: Nest, written: Variable | None = None) -> Leaf:
        """Reads anything but `written`."""

        def leaf() -> Expr:
            waiting = [variable for variable in self.unread if variable != written]
            others = [field for field in self.fields if field != written] * 3 + self.lines + self.scalars
            variable = (
                waiting[0] if waiting else self.rng.choice([other for other in others if other != written])
            )
            if waiting:
                self.unread.remove(variable)
            if not variable.extents:
                return variable()
            if variable.extents != self.grid:
                if nest.regular:
                    return self.fields[0](*nest.centre())
                return variable(nest.neighbour()[-1])
            is_indirect = self.is_head and not nest.regular and self.chance(0.05)
            return variable(*(self.indirect(nest) if is_indirect else nest.neighbour()))

        return leaf

    def formulas(self, leaf: Leaf, calls: bool = False) -> Formulas:
        function = self.function if calls and self.chance(0.3) else None
        return Formulas(self.rng, leaf, self.chance(0.45), self.kinks and self.chance(0.3), function)

    def data_test(self, nest: Nest, leaf: Leaf) -> Expr:
        """Compares with a number that no formula holds, so that there are no ties."""
        if self.kinks:
            subject = leaf()
        elif self.is_head:
            subject = self.parameter(Variable("mask", Role.IN, self.grid), "0:1")(*nest.centre())
        else:
            subject = apply("real", nest.centre()[-1]) if not nest.regular else 1.0
        return apply(self.rng.choice("<>"), subject, self.rng.choice([0.137, 0.571, 0.919]))

    def function(self) -> str:
        helpers = self.program.helpers
        existing = [helper.name for helper in helpers if helper.result]
        if existing and self.chance(0.8):
            return self.rng.choice(existing)
        p, q, result = Variable("p", Role.IN), Variable("q", Role.IN), Variable("r")
        formulas = self.formulas(lambda: self.rng.choice([p, q])())
        body: list[Stmt] = [Assign(result(), times(0.4, plus(q(), formulas.value())))]
        if self.kinks and self.chance(0.4):
            body.append(If(apply(">", p(), 0.731), [Jump("return")]))
        if len(body) > 1 or self.chance(0.3):
            body.append(Assign(result(), apply("cos", p()), "*"))
        helpers.append(Routine(f"g{len(helpers) + 1}", [p, q], [], body, result))
        return helpers[-1].name

    def prelude(self, nest: Nest, leaf: Leaf) -> tuple[list[Stmt], list[Variable], Expr]:
        """Statements on private variables, those variables, and the value that they lead to."""
        formulas = self.formulas(leaf, calls=True)
        kind = self.rng.choice(
            ["none"] * 4 + ["scalar", "scalar", "overwritten", "array", "window", "while", "branch"]
        )
        if kind == "none":
            return [], [], formulas.value(self.rng.randint(1, 3))
        t, c = self.local("t"), symbol("c")
        body: list[Stmt] = [Assign(t(), formulas.value())]
        privates = [t]
        if kind == "overwritten":
            body.append(Assign(t(), times(0.5, times(t(), formulas.value(1)))))
        elif kind == "array":
            v = self.local("v", (ZERO + 3,))
            privates.append(v)
            body += [
                Loop(
                    "c",
                    ZERO,
                    ZERO + 2,
                    1,
                    [Assign(v(c), times(apply("sin", plus(t(), apply("real", c))), leaf()))],
                ),
                Assign(t(), times(0.3, apply("-", times(v(ZERO), v(ZERO + 2)), v(ZERO + 1)))),
            ]
        elif kind == "window":
            axis = nest.axes[-1]
            whole_row = self.chance(0.3)
            low, high = (ZERO, axis.extent - 1) if whole_row else (ZERO - axis.below, ZERO + axis.above)
            element = self.fields[0](*nest.centre()[:-1], c if whole_row else axis.centre + c)
            term = times(0.15, times(element, leaf() if self.chance(0.5) else apply("cos", t())))
            body.append(Loop("c", low, high, 1, [Assign(t(), plus(times(0.6, t()), term))]))
        elif kind == "while" and self.kinks:
            body = [
                Assign(t(), positive(formulas.value(1))),
                While(apply(">", t(), 0.877), [Assign(t(), 0.6, "*")]),
            ]
        elif kind == "branch":
            test = nest.index_test() if self.chance(0.5) else self.data_test(nest, leaf)
            body.append(If(test, [Assign(t(), times(t(), apply("cos", leaf())))]))
        return body, privates, times(0.3, plus(times(t(), formulas.value(0)), t()))

    def update(self, target: Element, value: Expr) -> Assign:
        kind = self.rng.randrange(8)
        if kind == 0:
            return Assign(target, times(0.5, times(target, value)))
        if kind == 1:
            return Assign(target, apply("cos", value), "*")
        if kind < 4:
            return Assign(target, times(0.2, value), self.rng.choice("++-"))
        return Assign(target, value)

    def threaded(self, loop: Loop) -> Loop:
        loop.threads = not loop.as_array and self.chance(0.5)
        return loop

    def stencil(self, target: Variable | None = None, defines: bool = False) -> list[Stmt]:
        target = target or self.target()
        nest = Nest(self.rng, self.grid, full=defines or self.chance(0.15), regular=self.chance(0.25))
        leaf, point = self.leaves(nest, target), target(*nest.centre())
        body, privates, value = (
            ([], [], self.formulas(leaf).value()) if nest.regular else self.prelude(nest, leaf)
        )
        store: Stmt = Assign(point, value) if defines else self.update(point, value)
        if self.chance(0.25):
            test = self.data_test(nest, leaf) if nest.regular or self.chance(0.5) else nest.index_test()
            if defines or self.chance(0.4):
                store = If(test, [store], [Assign(point, self.formulas(leaf).value(1))])
            elif nest.regular or self.chance(0.5):
                store = If(test, [store])
            else:
                body.insert(0, If(test, [Jump("continue")]))
        self.wrote(target)
        return [self.threaded(nest.around([*body, store], privates))]

    def new_field(self, role: Role) -> Variable:
        return self.local(f"w{len(self.routine.locals) + 1}", self.grid, role)

    def temporary(self, role: Role | None = None) -> list[Stmt]:
        field = self.new_field(role or self.rng.choice([Role.LOCAL, Role.HEAP]))
        if self.chance(0.3):
            nest = Nest(self.rng, self.grid, full=True, regular=self.chance(0.7))
            block = [nest.around([Assign(field(*nest.centre()), 0.0)]), *self.stencil(field)]
        else:
            block = self.stencil(field, defines=True)
        self.fields.append(field)
        return block

    def sweep(self) -> list[Stmt]:
        """In place. It contracts, so that long recurrences stay tame."""
        target, nest = self.target(), Nest(self.rng, self.grid, regular=self.chance(0.2), margin=1)
        # Array syntax reads before it writes, as a loop does that looks ahead.
        ahead = nest.centre(1 if nest.axes[-1].step > 0 else -1)
        own: Expr = target(*(ahead if nest.regular else self.rng.choice([nest.neighbour(), nest.centre(-1)])))
        value = self.formulas(self.leaves(nest, target)).value(1, 1.0)
        carried = self.rng.choice([times(0.5, own), times(apply("sin", own), apply("tanh", value))])
        self.wrote(target)
        return [nest.around([Assign(target(*nest.centre()), plus(carried, value))])]

    def scatter(self) -> list[Stmt]:
        target, nest = self.target(), Nest(self.rng, self.grid, margin=1)
        body, privates, value = self.prelude(nest, self.leaves(nest, target))
        flux = self.local("flux")
        far = self.indirect(nest) if self.is_head and self.chance(0.4) else nest.neighbour()
        body += [
            Assign(flux(), times(0.1, value)),
            Assign(target(*nest.centre(-1)), flux(), "+"),
            Assign(target(*far), flux(), "-"),
        ]
        self.wrote(target)
        return [nest.around(body, [*privates, flux])]

    def reduction(self) -> list[Stmt]:
        outputs = [scalar for scalar in self.scalars if scalar.role == Role.INOUT]
        total = self.rng.choice([*outputs, self.local("total")])
        kind = self.rng.choice(["sum"] * 4 + ["product", "carried", "search"] + ["max"] * self.kinks)
        nest = Nest(self.rng, self.grid, regular=kind in ("sum", "max") and self.chance(0.4))
        leaf = self.leaves(nest, total)
        body, privates, value = (
            ([], [], self.formulas(leaf).value()) if nest.regular else self.prelude(nest, leaf)
        )
        if kind == "product":
            body.append(Assign(total(), plus(1.0, times(0.002, value)), "*"))
        elif kind == "carried":
            body.append(Assign(total(), plus(times(0.8, apply("sin", total())), times(0.5, value))))
        elif kind == "max":
            body.append(Assign(total(), apply("max", total(), value)))
        else:
            body.append(Assign(total(), value, "+"))
        if kind == "search":
            body.insert(self.rng.choice([0, len(body)]), If(self.data_test(nest, leaf), [Jump("break")]))
        loop = nest.around(body, privates)
        if kind == "sum" and total not in outputs:
            self.threaded(loop).sums = [total]
        block: list[Stmt] = [loop]
        if total not in outputs or self.chance(0.5):
            block.insert(0, Assign(total(), 0.75))
        if kind in ("sum", "search"):
            count: Expr = self.grid[0] + 1
            for extent in self.grid[1:]:
                count = times(count, extent)
            block.append(Assign(total(), apply("real", count), "/"))
        if total not in self.scalars:
            self.scalars.append(total)
        self.wrote(total)
        return block

    def projection(self) -> list[Stmt]:
        """Sums along the slower axes, into a line."""
        lines = [line for line in self.lines if line.role == Role.INOUT]
        if not lines:
            return self.reduction()
        nest = Nest(self.rng, self.grid)
        value = self.formulas(self.leaves(nest, lines[0])).value(2, 0.1)
        self.wrote(lines[0])
        return [nest.around([Assign(lines[0](nest.centre()[-1]), value, "+")])]

    def corner(self, field: Variable) -> Element:
        places: list[list[Expr]] = [[ZERO, size - 1, apply("/", size, ZERO + 2)] for size in self.grid]
        return field(*map(self.rng.choice, places))

    def point(self) -> list[Stmt]:
        value = self.formulas(lambda: self.corner(self.rng.choice(self.fields)), calls=True).value(1)
        return [self.update(self.corner(self.target()), value)]

    def call(self) -> list[Stmt]:
        target = self.target()
        source = self.rng.choice(
            [field for field in self.unread + self.fields if field != target and field in self.fields]
        )
        by_rows = self.chance(0.6)
        grid = self.grid[-1:] if by_rows else self.grid
        sizes = [integer_parameter(extent.terms[0][0]) for extent in grid]
        callee = Routine(
            "",
            [*sizes, Variable("a", Role.IN), Variable("p", Role.IN, grid), Variable("q", Role.INOUT, grid)],
        )
        inner = Builder(self.rng, self.program, callee, grid)
        callee.body = inner.stages(self.rng.choice([0, 0, 1])) + inner.stencil(callee.parameters[-1])
        callee.name = f"g{len(self.program.helpers) + 1}"
        self.program.helpers.append(callee)
        self.wrote(target)
        factors: list[Expr] = [0.8, *(scalar() for scalar in self.scalars)]
        factor = self.rng.choice(factors)
        if not by_rows:
            calls: list[Stmt] = [Call(callee.name, [*grid, factor, source, target])]
            if source.role != Role.IN and self.chance(0.5):
                calls.append(Call(callee.name, [*grid, 0.6, target, source]))
            return calls
        # The callee needs at least one element.
        skipped = self.rng.randint(0, min(2, int(self.program.settings["n"]) - 1))
        count, nest = grid[0] - skipped, Nest(self.rng, self.grid)
        nest.order = nest.axes[:-1]
        rows = [
            Row(field(*at[:-1], ZERO + self.rng.randint(0, skipped)), count, self.chance(0.2))
            for field, at in ((source, nest.centre()), (target, nest.centre()))
        ]
        call = Call(callee.name, [count, factor, *rows])
        return [self.threaded(nest.around([call])) if nest.order else call]

    def time_loop(self) -> list[Stmt]:
        steps = symbol(
            self.parameter(integer_parameter("steps"), str(self.rng.choice([0, 1, 2, 3, 3, 4, 5]))).name
        )
        self.repeats = True
        before: list[Stmt] = []
        if self.chance(0.5):
            before = self.temporary(Role.POINTER)
            old, new = self.fields[-1], self.new_field(Role.POINTER)
            defines = self.chance(0.5)
            if not defines:
                nest = Nest(self.rng, self.grid, full=True, regular=True)
                before.append(nest.around([Assign(new(*nest.centre()), old(*nest.centre()))]))
            self.unread = [old]
            body = [*self.stencil(new, defines), Swap(old, new)]
            self.unread = [old]
        else:
            body = self.stages(2)
        self.repeats = False
        if self.chance(0.7):
            return [*before, Loop("it", ZERO, steps - 1, 1, body)]
        left = self.local("left", integer=True)
        body.append(Assign(left(), ZERO + 1, "-"))
        return [*before, Assign(left(), steps), While(apply(">", left(), ZERO), body)]

    def stages(self, count: int) -> list[Stmt]:
        makers: list[Callable[[], list[Stmt]]] = [self.stencil] * 4 + [
            self.sweep,
            self.sweep,
            self.scatter,
            self.point,
        ]
        # What a loop defines is undefined after it if it never runs.
        if not self.repeats:
            makers += [self.temporary] * 4 + [self.reduction] * 3 + [self.projection]
        if self.is_head:
            makers += [self.call] * 2 + ([] if self.repeats else [self.time_loop] * 3)
        return [stmt for _ in range(count) for stmt in self.rng.choice(makers)()]
