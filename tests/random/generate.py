"""From a seed to a program, its source files and the flags that check it."""

from dataclasses import dataclass
from math import prod
from random import Random

from formulas import times
from model import (
    Assign,
    Call,
    Element,
    If,
    Jump,
    Program,
    Role,
    Routine,
    Row,
    Stmt,
    Style,
    Variable,
    apply,
    symbol,
    walk,
)
from render_c import CRenderer
from render_fortran import FortranRenderer
from stages import Builder, integer_parameter

LONGEST = 75  # Lines.


def random_head(rng: Random, program: Program) -> Builder:
    """Declares the arguments. `x` is an input that is never written, and `y` an output."""
    names = "lmn"[-rng.choice([1, 1, 1, 2, 2, 3]) :]
    usual = {1: [7, 12, 17, 33, 70], 2: [5, 6, 9, 13], 3: [4, 5, 7]}[len(names)]
    for name in names:
        program.settings[name] = str(rng.choice([1, 2, 3]) if rng.random() < 0.12 else rng.choice(usual))
    grid = tuple(symbol(name) for name in names)
    x, y = Variable("x", Role.IN, grid), Variable("y", Role.INOUT, grid)
    program.wrt, program.of = ["x"], ["y"]
    reals = [x, y]
    # Each with the chances that it exists, is an input and is an output.
    for variable, exists, is_input, is_output in [
        (Variable("a", Role.IN), 0.5, 0.6, 0.0),
        (Variable("b", Role.IN, grid), 0.4, 0.6, 0.0),
        (Variable("u", Role.INOUT, grid), 0.45, 0.6, 0.4),
        (Variable("line", rng.choice([Role.IN, Role.INOUT]), grid[-1:]), 0.3 * (len(grid) > 1), 0.7, 0.7),
        (Variable("s", Role.INOUT), 0.3, 0.3, 0.9),
    ]:
        if rng.random() >= exists:
            continue
        reals.append(variable)
        if rng.random() < is_input:
            program.wrt.append(variable.name)
        if rng.random() < is_output and variable.role == Role.INOUT:
            program.of.append(variable.name)
    if rng.random() < 0.1 and program.style.modern and not program.style.two_files:
        program.globals.append(Variable("gain", Role.GLOBAL))
    if rng.random() < 0.3:
        program.wrt.append("y")
    program.settings |= {real.name: "-1:1.5" for real in reals if rng.random() < 0.5}
    program.head.parameters = [*map(integer_parameter, names), *reals]
    return Builder(rng, program, program.head, grid)


def written_names(body: list[Stmt]) -> set[str]:
    """A subroutine writes its last argument."""
    targets: list[object] = [stmt.target for stmt in walk(body) if isinstance(stmt, Assign)]
    targets += [stmt.arguments[-1] for stmt in walk(body) if isinstance(stmt, Call)]
    elements = [target.start if isinstance(target, Row) else target for target in targets]
    variables = [element.variable if isinstance(element, Element) else element for element in elements]
    return {variable.name for variable in variables if isinstance(variable, Variable)}


def random_program(rng: Random) -> Program:
    style = Style(
        single=rng.random() < 0.15,
        flat=rng.random() < 0.4,
        two_files=rng.random() < 0.4,
        modern=rng.random() < 0.7,
        descriptive=rng.random() < 0.4,
        base=rng.choice([0, 1, 1]),
    )
    program = Program(style, Routine("f"))
    builder = random_head(rng, program)
    x, y = builder.fields[:2]
    body = builder.stages(rng.choice([1, 2, 2, 3, 3]))
    if builder.unread != [y]:
        body += builder.stencil(y)
    # Even if every loop is empty, the derivative is not zero.
    body.append(Assign(builder.corner(y), times(0.37, builder.corner(x)), "+"))
    if rng.random() < 0.12 and builder.kinks:
        body.append(If(apply(">", builder.corner(x), 0.977), [Jump("return")]))
        body.append(Assign(builder.corner(y), apply("cos", builder.corner(x)), "*"))
    program.head.body = body
    program.of = [name for name in program.of if name in written_names(body)]
    if program.globals and repr(program.globals[0]) in repr(body):
        program.wrt.append("gain")
    return program


@dataclass
class Case:
    files: dict[str, str]
    flags: list[str]


def extent_flags(program: Program) -> list[str]:
    flags = []
    for parameter in program.head.parameters:
        sizes = [int(program.settings[extent.terms[0][0]]) for extent in reversed(parameter.extents)]
        if sizes:
            extents = [prod(sizes)] if program.style.flat else sizes
            flags += ["--extent", f"{parameter.name}={','.join(map(str, extents))}"]
    return flags


def random_case(seed: int) -> Case:
    """Even seeds give C, and odd ones Fortran."""
    rng = Random(seed)
    while True:
        program = random_program(rng)
        files = (FortranRenderer if seed % 2 else CRenderer)(program).files()
        if sum(text.count("\n") for text in files.values()) <= LONGEST:
            break
    flags = ["--head", "f", "--wrt", ",".join(program.wrt), "--of", ",".join(program.of), "--grain", "2"]
    for name, value in program.settings.items():
        flags += ["--set", f"{name}={value}"]
    if seed % 2 and FortranRenderer(program).assumed_shape:
        flags += extent_flags(program)
    return Case(files, flags)
