"""What the tests of `explain` and `--profile` share."""

import json
import math
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from project import Project

PROGRAMS = Path(__file__).parent / "explain"
REALS = "double*, double*, double*, double*"
# For each file and head: the types and the names of the arguments, before x, y and their derivatives.
CALLS = {
    ("stores.c", "model"): ("int, int, int, int*", "n, steps, m > 2, start"),
    ("stores.c", "clipped"): ("int", "n"),
    ("stores.f90", "model"): ("int, int, int", "n, m, steps"),
    ("objects.cpp", "blend"): ("int", "n"),
}
COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}
WRAPPED = (
    *(f"push_{kind}" for kind in ("double", "float", "long", "int", "byte", "pointer", "bytes", "array")),
    *("allocate", "allocate_zeroed", "begin_step", "keep_checkpoint"),
)
OBJECTS = tempfile.TemporaryDirectory()


def line_of(name: str, comment: str) -> int:
    lines = (PROGRAMS / name).read_text().splitlines()
    (number,) = (k + 1 for k, line in enumerate(lines) if line.endswith((f"/* {comment} */", f"! {comment}")))
    return number


def loops_in(section: Any) -> Iterator[Any]:
    for inner in section.get("routines", []) + section.get("loops", []):
        if "kind" in inner:
            yield inner
        yield from loops_in(inner)


def loop_at(derivative: Any, name: str, comment: str) -> Any:
    (loop,) = (loop for loop in loops_in(derivative) if loop["line"] == line_of(name, comment))
    return loop


def value_of(size: Any, **values: Any) -> Any:
    """Of a formula, whose conditions must hold."""
    names = {"__builtins__": {}, "floor": math.floor, "min": min, "max": max, **values}
    assert all(eval(condition, names) for condition in size["conditions"]), size
    return eval(size["formula"], names)


class Explained(Project):
    def request(self, name: str, head: str) -> tuple[str, ...]:
        shutil.copy(PROGRAMS / name, self.root)
        return (name, "--head", head, "--wrt", "x", "--of", "y")

    def explanation(self, *words: str) -> Any:
        self.ebbtide("explain", *words, "-o", "explained.json")
        whole = json.loads((self.root / "explained.json").read_text())
        self.assertEqual(whole["format"], 1)
        (derivative,) = whole["derivatives"]
        return derivative

    def run_tool(self, *words: str | Path, folder: str | Path = "", **environment: str) -> tuple[str, str]:
        done = subprocess.run(
            words,
            cwd=folder or self.root,
            env={**os.environ, "OMP_WAIT_POLICY": "passive", **environment},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout, done.stderr

    def runtime_object(self, path: Path) -> Path:
        """Each file of the runtime is compiled once for all tests."""
        made = Path(OBJECTS.name, path.name + ".o")
        if not made.exists():
            flags = ("-Wall", "-Wextra", "-Werror") if path.suffix == ".c" else ()
            self.run_tool(COMPILERS[path.suffix], *flags, "-c", path, "-o", made, folder=made.parent)
        return made

    def build(self, folder: str, name: str, head: str, *flags: str, counts: bool = False) -> Path:
        """A program that calls the derivative in `folder`. If it `counts`, it prints what it stored last."""
        manifest, out = self.manifest(folder), self.root / folder
        runtime = [
            self.runtime_object(out / u["file"]) for u in manifest["compile"] if u["role"] == "runtime"
        ]
        # The linker does not wrap calls within one object, such as the tape's for its chunks.
        self.run_tool("gcc", "-r", *(o for o in runtime if o.name.endswith(".c.o")), "-o", out / "runtime.o")
        objects = [out / "runtime.o", *(o for o in runtime if not o.name.endswith(".c.o"))]
        for unit in manifest["compile"]:
            if unit["role"] != "runtime":
                objects.append(out / f"{len(objects)}.o")
                compiler = COMPILERS[Path(unit["file"]).suffix]
                strict = ("-Wall", "-Wno-unknown-pragmas", "-Werror") if compiler != "gfortran" else ()
                words = (*flags, *strict, f"-I{OBJECTS.name}", "-c", unit["file"], "-o", objects[-1])
                self.run_tool(compiler, *words, folder=out)
        types, arguments = CALLS[name, head]
        macros = (
            f"-DDERIVATIVE={head}_{'b' if manifest['derivatives'][0]['mode'] == 'adjoint' else 'd'}",
            f"-DPARAMETERS={types}, {REALS}",
            f"-DARGUMENTS={arguments}, x, dx, y, dy",
        )
        counting = [str(PROGRAMS / "count.c"), *(f"-Wl,--wrap=ebbtide_{one}" for one in WRAPPED)]
        # The counter wraps parts of the runtime that this derivative may lack.
        counting += ["-Wl,--unresolved-symbols=ignore-all", "-no-pie"]
        libraries = ("-lgfortran", "-lstdc++", "-lm", "-pthread")
        driver = (*flags, *macros, str(PROGRAMS / "drive.c"))
        self.run_tool(
            "gcc", *driver, *(counting if counts else []), *objects, *libraries, "-o", out / "drive"
        )
        return out / "drive"

    def counted(self, program: Path, *sizes: int, **environment: str) -> Any:
        output, _ = self.run_tool(program, *map(str, sizes), **environment)
        return json.loads(output.splitlines()[-1])


def squeezed(text: str) -> str:
    return re.sub(r"\s+", " ", text)
