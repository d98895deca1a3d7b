"""Folders of sources, compile_commands.json and ebbtide.toml."""

import json
import shutil

from project import C_KERNEL, FORTRAN_KERNEL, HEAD, Project

SCALED = '#include "scale.h"\nvoid f(const double *x, double *y) { *y = SCALE * OFFSET * *x; }\n'
TWO_HEADS = """\
static double k = 2;
void f(const double *x, double *y) { *y = k * *x * *x; }
void g(const double *a, double *b) { *b = k * *a; }
"""
PROJECT = """\
format = 1
files = ["src/*.c"]
flags = "-O2 -I src -DUNUSED=1"
output = "out"

[[derivative]]
head = "f"
mode = ["tangent", "adjoint"]
wrt = ["x"]
of = "y"

[[derivative]]
head = "src/two.c:g(b)/(a)"
check.seed = 3
"""


class Folders(Project):
    def test_a_folder_is_its_sources_but_not_what_is_included_generated_or_excluded(self):
        self.write(
            "src/deep/f.f90", FORTRAN_KERNEL.replace("y(i) = sin(x(i))*x(i - 1)", "include 'body.f90'")
        )
        self.write("src/deep/body.f90", "y(i) = sin(x(i))*x(i - 1)\n")
        self.write("src/tests/f.c", C_KERNEL)
        self.write("src/.git/junk.c", "junk")
        self.write("src/notes.txt", "junk")
        for _ in range(2):
            self.ebbtide("adjoint", "src", "--exclude", "src/tests", *HEAD, "-o", "src/out")
            self.assertEqual(self.manifest("src/out")["sources"], ["../deep/f.f90"])


class CompileCommands(Project):
    def database(self, *entries):
        self.write("build/compile_commands.json", json.dumps(entries))

    def setUp(self):
        super().setUp()
        self.write("src/f.c", SCALED)
        self.write("my headers/scale.h", "#define SCALE 3\n")
        self.write("build/more.rsp", "-D 'OFFSET=(2 + 5)'\n")

    def test_both_forms_give_a_file_its_own_flags(self):
        entry = {"directory": str(self.root / "build"), "file": "../src/f.c"}
        for command in (
            {"command": 'ccache cc -I "../my headers" @more.rsp -O2 -flto -Werror -o f.o -c ../src/f.c'},
            {"arguments": ["cc", "-I../my headers", "-DOFFSET=(2 + 5)", "-c", "../src/f.c"]},
        ):
            self.database(
                {**entry, **command}, {**entry, **command}, {**entry, "file": "a.S", "command": "as"}
            )
            message = self.ebbtide("adjoint", "-p", "build", *HEAD, "-o", "out")
            self.assertNotIn("warning", message)
            (original,) = (u for u in self.manifest()["compile"] if u["role"] == "original")
            self.assertEqual(original["flags"], [f"-I{self.root.resolve()}/my headers", "-DOFFSET=(2 + 5)"])
            self.assertIn("21", self.derivative_file().read_text())
        self.ebbtide("check", "-p", "build/compile_commands.json", "src", *HEAD)

    def test_each_language_and_file_keeps_its_dialect(self):
        self.write(
            "src/g.f",
            "subroutine g(x, y)\nreal :: x, y\ncall f(x, y)\ny = POWER(y)\nend\n",
        )
        self.write("src/f.c", "void f_(double *x, double *y) { *y = POWER * *x; }\n")
        for name in ("one", "two"):
            self.write(f"src/{name}.c", "int main(void) { return 0; }\n")
        self.database(
            {"directory": "..", "file": "src/g.f", "command": "ifx -r8 -free -fpp -DPOWER=exp -c src/g.f"},
            *(
                {"directory": "../src", "file": f"{n}.c", "command": "cc -DPOWER=3"}
                for n in ("f", "one", "two")
            ),
        )
        self.assertIn("in double precision", self.ebbtide("check", "-p", "build", "--head", "g(y)/(x)"))

    def test_faults_name_the_place(self):
        command = ("adjoint", "-p", "build", *HEAD, "-o", "out")
        self.assertIn("compile_commands.json: error: no such file", self.refused(*command))
        self.write("build/compile_commands.json", '[\n{"file": "a.c",}\n]')
        self.assertIn("compile_commands.json:2:16: error: this is not JSON", self.refused(*command))
        self.database(
            {"directory": ".", "file": "a.c"},
            {"directory": ".", "file": "a.c", "command": "cc 'a.c"},
            {"directory": ".", "file": "a.c", "command": "cc @lost.rsp"},
        )
        message = self.refused(*command)
        for cause in (
            "entry 1 cannot be used: it has no 'command'",
            "leaves a quote open",
            "'lost.rsp' cannot",
        ):
            self.assertIn(cause, message)


class ProjectFile(Project):
    def setUp(self):
        super().setUp()
        self.write("src/two.c", TWO_HEADS)
        self.write("ebbtide.toml", PROJECT)

    def derivatives(self, folder="out"):
        return [(d["mode"], d["head"].split(":")[-1]) for d in self.manifest(folder)["derivatives"]]

    def test_a_bare_command_makes_exactly_what_is_listed(self):
        self.ebbtide()
        self.assertEqual(self.derivatives(), [("tangent", "f"), ("adjoint", "f"), ("adjoint", "g")])
        for name in ("f_d", "f_b", "g_b"):
            self.assertIn(f"void {name}(", self.derivative_file().read_text())
        self.assertIn("0 files changed", self.ebbtide())
        self.assertIn("kept g_b", self.ebbtide("tangent", "--head", "g"))
        self.assertIn("tangent of 'g' is dropped: the project does not list it", self.ebbtide())

    def test_flags_override_it_and_its_paths_are_its_own(self):
        for name in ("src", "ebbtide.toml"):
            (self.root / "a [b]").mkdir(exist_ok=True)
            shutil.move(self.root / name, self.root / "a [b]")
        self.ebbtide("--config", "a [b]/ebbtide.toml")
        self.assertEqual(self.manifest("a [b]/out")["flags"], ["-I../src", "-DUNUSED=1"])
        self.ebbtide("tangent", "--config", "a [b]/ebbtide.toml", "-o", "other", "--wrt", "x,k")
        (only,) = self.manifest("other")["derivatives"]
        self.assertEqual((only["mode"], only["wrt"], only["of"]), ("tangent", ["x", "k"], ["y"]))

    def test_annotations_hold_for_every_head_and_are_remembered(self):
        self.write("ebbtide.toml", 'files = "src"\noutput = "out"\npassive = "k"\nhead = "f"\n')
        self.assertIn("made f_b(x, xb, y, yb)\n", self.ebbtide())
        self.assertEqual(self.manifest()["passive"], ["k"])
        message = self.ebbtide("adjoint", "src", "--head", "g", "-o", "out")
        self.assertIn("made g_b(a, ab, b, bb, kb)\n", message)
        self.assertIn("adjoint of 'f' is dropped", message)

    def test_a_whole_command_stands_alone(self):
        self.write("ebbtide.toml", "not toml")
        self.ebbtide("adjoint", "src/two.c", *HEAD, "-o", "out")

    def test_check_tests_every_head(self):
        self.assertEqual(self.ebbtide("check").count("check passed"), 2)

    def test_every_fault_has_its_place(self):
        self.write(
            "ebbtide.toml",
            'fils = ["a.c"]\ngrain = "8"\nseed = 2\n[[derivative]]\nhead = "f"\nmode = "adjont"\n'
            'output = "o"\n[[derivative]]\nwrt = ["x"]\n',
        )
        message = self.refused()
        for pattern in (
            r"toml:1:1: error: there is no key 'fils'(.*\n){3}note: did you mean 'files'",
            r"toml:2:9: error: 'grain' takes a whole number",
            r"toml:3:1: (.*\n){3}note: move it under \[check\]",
            r"toml:6:8: (.*\n){3}note: did you mean 'adjoint'",
            r"toml:7:1: (.*\n){3}note: move it to the top",
            r"toml:8:1: error: this derivative has no head",
        ):
            self.assertRegex(message, pattern)
        self.write("ebbtide.toml", "format = 2\nnew = 1\n")
        self.assertRegex(self.refused(), r"\Aebbtide.toml:1:10: error: this file has format 2(.*\n){4}\Z")
        self.write("ebbtide.toml", "head = f\n")
        self.assertIn("ebbtide.toml:1:", self.refused())
