"""Fortran derivatives reach private state, avoid circular modules and call C, with additions only."""

import subprocess
from pathlib import Path

from project import HEAD, Project

PLACEMENT = Path(__file__).parent / "placement"
STRICT = ("-Wall", "-Wextra", "-Werror")


class Placement(Project):
    def verify(self, *names):
        sources = [str(PLACEMENT / name) for name in names]
        self.assertIn("check passed", self.ebbtide("check", *sources, *HEAD, "--set", "n=8"))
        self.ebbtide("adjoint", *sources, *HEAD, "-o", "out")
        units = self.manifest()["compile"]
        files = [self.root / "out" / unit["file"] for unit in units if not unit["file"].endswith(".c")]
        for compiler in (("gfortran", *STRICT), ("flang-new-19", "-Werror")):
            folder = self.root / compiler[0]
            folder.mkdir()
            for file in files:
                command = [*compiler, "-fopenmp", "-fsyntax-only", file]
                done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
                self.assertEqual(done.returncode, 0, done.stderr)
        for unit in units:
            if unit["role"] == "replacement" and len(sources) == 1:
                remaining = iter((self.root / "out" / unit["file"]).read_text().splitlines())
                for line in Path(sources[0]).read_text().splitlines():
                    self.assertIn(line, remaining)

    def test_private_and_saved_state(self):
        self.verify("private_state.f90")

    def test_saved_state_in_fixed_form(self):
        self.verify("old_state.f")

    def test_pointers_to_records_and_nested_tables(self):
        self.verify("handles.f90")

    def test_dispatch_and_submodules(self):
        self.verify("cycles.f90")

    def test_calls_between_the_languages(self):
        self.verify("outer.f90", "inner.c")

    def refusal(self, fortran, c=None):
        sources = [self.write("f.f90", fortran)] + ([self.write("g.c", c)] if c else [])
        return self.refused("adjoint", *sources, *HEAD, "-o", "out")

    def test_arguments_that_the_languages_declare_differently_are_refused(self):
        message = self.refusal(
            "subroutine f(x, y)\nreal(8) :: x(2), y(2)\ncall g(x, y)\nend\n",
            "void g_(float *x, double *y) { y[0] = x[1]; }\n",
        )
        self.assertIn("its argument 'x' has another type", message)

    def test_a_derivative_through_a_global_of_both_languages_is_refused(self):
        message = self.refusal(
            "subroutine f(x, y)\nreal(8) :: x, y, w\ncommon /work/ w\nw = x\ncall g(y)\nend\n",
            "extern double work_;\nvoid g_(double *y) { *y = work_ * work_; }\n",
        )
        self.assertIn("g.c:2", message)

    def test_a_saved_variable_in_a_statement_function_is_refused(self):
        message = self.refusal(
            "subroutine f(x, y)\nreal(8) :: x, y, v, w\ninteger :: m = 2\nw(v) = m*v\n"
            "m = m + 1\ny = w(x)\nend\n"
        )
        self.assertIn("saved variable 'm'", message)
