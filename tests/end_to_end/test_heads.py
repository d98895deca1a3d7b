"""Every kind of head, access paths, and the routines and examples that go with a derivative."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from project import Project

PROGRAMS = Path(__file__).parent / "heads"
COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran", ".f": "gfortran"}


class Heads(Project):
    def setUp(self):
        super().setUp()
        shutil.copytree(PROGRAMS, self.root, dirs_exist_ok=True)

    def region(self, name, part):
        lines = (self.root / name).read_text().splitlines()
        first, last = (
            next(k for k, line in enumerate(lines, 1) if f"{edge} {part}" in line)
            for edge in ("begin", "end")
        )
        return f"{name}:{first}-{last}"

    def run_with(self, *more):
        """Builds what the manifest lists, as a user's build would, and gives each `name = number` printed."""
        listed = [self.root / "out" / unit["file"] for unit in self.manifest()["compile"]]
        files = [str(path) for path in (*listed, *(self.root / name for name in more))]
        linker = "g++" if any(name.endswith(".cpp") for name in files) else "gfortran"
        objects = [f"{k}.o" for k in range(len(files))]
        commands = [
            [COMPILERS[Path(name).suffix], "-fopenmp", "-I.", "-Iout", "-c", name, "-o", objects[k]]
            for k, name in enumerate(files)
        ]
        for command in (*commands, [linker, "-fopenmp", *objects, "-lm"], ["./a.out"]):
            done = subprocess.run(
                command,
                cwd=self.root,
                env={**os.environ, "OMP_NUM_THREADS": "2"},
                capture_output=True,
                text=True,
                timeout=100,
                check=False,
            )
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.output = done.stdout
        return {name: float(value) for name, value in re.findall(r"(\w+) = +(\S+)", done.stdout)}

    def example(self, mode, *words):
        """On data whose integers are 4 and whose reals are 0.5, with every seed 1."""
        shutil.rmtree(self.root / "out", ignore_errors=True)
        self.message = self.ebbtide(mode, *words, "--example", "-o", "out")
        manifest = self.manifest()
        listed = {unit["file"] for unit in manifest["compile"]}
        return self.run_with(*(f"out/{name}" for name in manifest["examples"] if name not in listed))

    def refusal(self, *words):
        return self.refused("adjoint", *words, "-o", "out")


class Regions(Heads):
    # u ends as rate**2 * (1, 2, 3) in Fortran, and as a quarter of that in C.
    def test_fortran_adjoint_runs_in_place_and_the_program_goes_on(self):
        head = ("--head", self.region("march.f90", "loop"), "--wrt", "u,rate", "--of", "cost,trace")
        found = self.example("adjoint", "march.f90", *head)
        self.assertIn("seed(cost, cost_seed, trace, trace_seed) and harvest(ub, rateb)", self.message)
        self.assertEqual(
            found, {"ub": 0.75 + 0.75, "rateb": 7 + 4, "cost": 0.875, "it": 3, "penalised": 1.625}
        )
        self.assertEqual(self.output.count("step"), 2)

    def test_the_users_own_hooks_see_the_outputs(self):
        self.write(
            "hooks.f90",
            "subroutine seed(cost, costb)\n real(8) :: cost, costb\n costb = 8*cost\nend\n"
            "subroutine harvest(ub)\n real(8) :: ub(0:)\n print *, 'last =', ub(3)\nend\n",
        )
        head = ("--head", self.region("march.f90", "loop") + "(cost)/(u)")
        self.ebbtide("adjoint", "march.f90", "hooks.f90", *head, "-o", "out")
        self.assertEqual(self.run_with()["last"], 7 * 0.375)

    def test_internal_procedure(self):
        head = ("march.f90", "--head", "march::penalise", "--wrt", "rate,weight", "--of", "cost")
        found = self.example("adjoint", *head)
        self.assertEqual((found["rateb"], found["weightb"], found["penalised"]), (3, 0.25, 1.625))
        self.assertEqual(self.example("tangent", *head)["costd"], 3.25)

    def test_c_extents_come_from_malloc_or_the_user(self):
        head = ("march.c", "--head", self.region("march.c", "loop"), "--wrt", "u,rate", "--of", "cost")
        found = self.example("adjoint", *head)
        self.assertEqual(found, {"ub": 0.125, "rateb": 3.5, "cost": 0.875, "steps": 2, "spare": 0.5625})
        head = ("march.c", "--head", self.region("march.c", "step"), "--wrt", "u", "--of", "spare")
        shutil.rmtree(self.root / "out")
        self.assertIn("--extent 'u=", self.refusal(*head))
        self.assertEqual(
            self.example("tangent", *head, "--extent", "u=n", "--extent", "spare=n")["spared"], 0.5
        )

    def test_c_locals_that_the_ir_holds_in_another_form(self):
        head = ("--head", self.region("locals.c", "sum"), "--wrt", "a,m,gas.c_p", "--of", "b")
        found = self.example("adjoint", "locals.c", *head)
        self.assertEqual((found["ab"], found["gasb"], found["b"]), (2 * (2 * 6 * 2 + 7), 36, 36 * 2 + 7 * 6))

    def test_structures_and_module_arrays_in_a_host_that_is_partly_unread(self):
        density = "chunk%tiles%field%density"
        head = (
            "--head",
            self.region("tiles.f90", "step"),
            "--wrt",
            f"{density},dt",
            "--of",
            f"{density},mass",
        )
        found = self.example("adjoint", "tiles.f90", *head)
        self.assertEqual(found, {"chunkb": 18 * 6 + 3 * 4, "dtb": 6 * 10 + 6, "wide": 9, "mass": 12})

    def test_fixed_form_with_jumps_inside(self):
        head = ("--head", self.region("old.f", "sum"), "--wrt", "P,/GAS/GAMMA", "--of", "E")
        self.assertEqual(self.example("adjoint", "old.f", *head), {"pb": 18, "gammab": 5, "e": 15})

    def test_check_tests_the_lifted_routine(self):
        self.ebbtide("check", "march.c", "--head", self.region("march.c", "step"))
        self.ebbtide("check", "march.f90", "--head", "penalise")

    def test_pointers_may_trade_places_but_not_overlap(self):
        source = (
            "subroutine f(a, b)\nreal(8), target :: a(2), b(2)\nreal(8), pointer :: p(:), q(:), t(:)\n"
            "p => a\nq => {}\ndo k = 1, 2\nq = p*p\nt => p\np => q\nq => t\nend do\nend\n"
        )
        self.write("f.f90", source.format("a"))
        self.assertIn("'p' and 'q', which share elements", self.refusal("f.f90", "--head", "f.f90:7-7"))
        self.write("f.f90", source.format("b"))
        self.ebbtide("adjoint", "f.f90", "--head", "f.f90:7-7(q)/(p)", "-o", "out")

    def test_lines_that_cannot_be_stepped_over(self):
        self.write(
            "jumps.f",
            "      subroutine f(x, y)\n      if (x .gt. 0) goto 10\n      y = x\n   10 y = y*x\n"
            "      if (y .gt. 1) return\n      y = y +\n     & x\n      end\n",
        )
        self.write("scope.c", "double f(double x)\n{\n    double y = x * x;\n    return y;\n}\n")
        for head, cause in {
            "march.f90:16-23": "march.f90:17: error: the lines of the head cut a construct",
            "march.f90:20-22": "march.f90:19: error: the lines of the head cut a construct",
            "march.f90:23-27": "march.f90:24: error: the lines of the head cut a construct",
            "march.f90:5-14": "begin among the declarations",
            "march.f90:15-15": "hold no statement",
            "march.f90:29-36": "take in the beginning or end of 'march'",
            "march.f90:9-1": "run backwards",
            "jumps.f:3-4": "jumps.f:2: error: the lines of the head are entered by this jump",
            "jumps.f:2-5": "this jump leaves the lines of the head",
            "jumps.f:6-6": "cut the statement",
            "march.c:21-23": "march.c:21: error: the lines of the head cut a construct",
            "march.c:26-27": "this jump leaves the lines of the head",
            "scope.c:3-3": "'y' is declared in the lines of the head, and used after them",
        }.items():
            with self.subTest(head):
                self.assertIn(cause, self.refusal(head.split(":")[0], "--head", head))


class Structures(Heads):
    def test_binding_and_paths(self):
        head = ("--head", "layer%forward", "--wrt", "input,self%weights,self%unused", "--of", "self")
        self.assertEqual(
            self.example("adjoint", "layers.f90", *head), {"selfb": 4 * 0.25, "inputb": 4 * 0.25}
        )
        self.assertIn("no output depends smoothly on 'self%unused'", self.message)
        self.assertIn("made layer_forward_b(self, selfb, input, inputb)", self.message)
        self.assertIn("made layer_forward_b_allocate_self(self, selfb)", self.message)

    def test_submodule_and_a_path_through_an_array(self):
        head = ("--head", "layers::run", "--wrt", "net%stack%weights", "--of", "y")
        self.assertEqual(self.example("tangent", "layers.f90", *head), {"yd": 16 * 0.5})

    def test_a_function_that_returns_an_array(self):
        self.write(
            "pair.f90",
            "module m\ncontains\nfunction pair(x) result(p)\nreal(8) :: x, p(2)\np = [x*x, 3*x]\nend\nend\n",
        )
        self.assertEqual(self.example("adjoint", "pair.f90", "--head", "pair(pair)/(x)"), {"xb": 4})
        self.assertIn("made pair_b(x, xb, p, pb)", self.message)

    def test_c_pointer_fields(self):
        head = ("--head", "stress", "--wrt", "m->rho,m.c.c11,offset", "--of", "y")
        self.assertEqual(self.example("adjoint", "model.c", *head), {"mb": 8 * 0.25, "offsetb": 4})
        self.assertIn("made stress_b_allocate_m(m, mb, n_rho, n_c_c11)", self.message)

    def test_a_record_means_the_members_in_that_role(self):
        found = self.example("adjoint", "model.c", "--head", "model.c:square(c)/(c)")
        self.assertIn("square_b_allocate_c(", (self.root / "out/square_b_example.c").read_text())
        # c11 is seeded everywhere and scaled in four places; c12 is only read.
        self.assertEqual(found, {"cb": (4096 - 4) + 4 * 0.5 + 4 * 0.5})

    def test_misspelt_paths(self):
        message = self.refusal(
            "model.c", "--head", "stress", "--wrt", "m->roh,c11,m.c11,m.n,m.rho[0]", "--of", "m"
        )
        for pattern in (
            r"'m' has no member 'roh'(.*\n){3}note: did you mean 'rho'",
            r"names 'c11', which is neither(.*\n){3}note: did you mean 'm.c.c11'",
            r"'m' has no member 'c11'(.*\n){3}note: did you mean 'm.c.c11'",
            r"'m.n' is an integer",
            r"picks elements",
            r"'m' has no real member that 'stress' writes",
        ):
            self.assertRegex(message, pattern)


class HiddenState(Heads):
    def test_fortran_private_head(self):
        self.ebbtide("tangent", "layers.f90", "--head", "remember(y)/(x)", "--helpers", "-o", "out")
        self.write(
            "main.f90",
            "use layers\nuse ebbtide_runtime\ntype(ebbtide_tape) :: state\nreal(8) :: y(4), yd\n"
            "call remember_d(5d0, 1d0, y(1), yd)\ncall remember_save_state(state)\n"
            "do k = 2, 4\n call remember_d(7d0, 1d0, y(k), yd)\n call remember_restore_state(state)\nend do\n"
            "print *, 'least =', minval(y(2:)), 'most =', maxval(y(2:))\nend\n",
        )
        self.assertEqual(self.run_with("main.f90"), {"least": 33, "most": 33})

    def test_c_statics(self):
        self.ebbtide("tangent", "model.c", "--head", "remember(remember)/(x)", "--helpers", "-o", "out")
        self.write(
            "main.c",
            '#include <stdio.h>\n#include "ebbtide_runtime.h"\ndouble remember(double);\n'
            "void remember_save_state(ebbtide_tape *), remember_restore_state(ebbtide_tape *);\n"
            "int main(void) {\n ebbtide_tape state = {0};\n remember(1);\n remember_save_state(&state);\n"
            ' printf("first = %g\\n", remember(1));\n remember(1);\n remember_restore_state(&state);\n'
            ' printf("again = %g\\n", remember(1));\n}\n',
        )
        self.assertEqual(self.run_with("main.c"), {"first": 8, "again": 8})


class Cxx(Heads):
    def test_template_and_method(self):
        found = self.example(
            "adjoint", "solver.cpp", "--head", "flow::scale<double>", "--wrt", "x", "--of", "y"
        )
        self.assertEqual(found, {"xb": 4})
        found = self.example(
            "tangent", "solver.cpp", "--head", "Solver::step", "--wrt", "u,rate", "--of", "y"
        )
        self.assertEqual(found, {"yd": 0.75})

    def test_vectors_are_given_a_size(self):
        self.write(
            "norm.cpp",
            "#include <vector>\nvoid norm(const std::vector<double>& x, double& y) {\n"
            "    y = 0;\n    for (unsigned i = 0; i < x.size() && i < 3; ++i) y += x[i] * x[i];\n}\n",
        )
        self.assertEqual(self.example("adjoint", "norm.cpp", "--head", "norm(y)/(x)"), {"xb": 3})

    def test_region_in_a_namespace(self):
        head = ("--head", self.region("gas.cpp", "sum"), "--wrt", "gamma", "--of", "e")
        self.assertEqual(self.example("adjoint", "gas.cpp", *head), {"gammab": 5, "e": 16})

    def test_overloads_are_told_apart(self):
        message = self.refusal("solver.cpp", "--head", "mix")
        self.assertRegex(
            message, r"'mix' is ambiguous(.*\n){3}note: name one of flow::mix\(.*solver.cpp:1[01]"
        )
        for head in ("solver.cpp:11", "mix(const double *, double *, int)"):
            self.assertRegex(
                self.ebbtide("adjoint", "solver.cpp", "--head", head, "-o", "out"), r"made .*times"
            )
