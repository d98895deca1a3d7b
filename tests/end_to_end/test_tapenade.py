"""Tapenade's flags and directives, as comments and in ebbtide.toml."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

from project import C_KERNEL, HEAD, Project

HERE = Path(__file__).parent / "tapenade"
C = (HERE / "marked.c").read_text()
FREE = (HERE / "marked.f90").read_text()
FIXED = "".join(
    f"C {line.strip()[1:]}\n" if "$AD" in line else f"      {line}\n" for line in FREE.splitlines()
)
DIRECTIVE = re.compile(r"\$AD (.*?)( \*/)?$")

CALLER = """
import ctypes
library = ctypes.CDLL("./f.so")
x, xb, y, yb = ((ctypes.c_double * 16)(*[0.5] * 16) for _ in range(4))
n = ctypes.c_int(16)
library.f_b(n, x, xb, y, yb) if hasattr(library, "f_b") else library.f_b_(ctypes.byref(n), x, xb, y, yb)
"""


def fewest_replays(steps, checkpoints):
    """Griewank and Walther's optimum."""
    level = next(r for r in range(steps) if math.comb(checkpoints + r, r) >= steps)
    return level * steps - math.comb(checkpoints + level, checkpoints + 1)


def unmarked(text):
    return text.replace("$AD", "")


def as_flags(name, text):
    flags = []
    for number, line in enumerate(text.splitlines(), 1):
        if found := DIRECTIVE.search(line):
            flags.append(f"{name}:{number - 1 if found[1].endswith('-END') else number + 1} {found[1]}")
    return flags


class Directives(Project):
    def adjoint(self, name, text, *words):
        """What it printed, and the code."""
        message = self.ebbtide("adjoint", self.write(name, text), "-head", "f(y)/(x)", "-o", "out", *words)
        return message, self.derivative_file().read_text()

    def test_each_has_its_effect(self):
        for name, text in (("k.c", C), ("k.f90", FREE), ("k.f", FIXED)):
            with self.subTest(name):
                self.setUp()
                scatter = text[: text.index("II-LOOP")].count("\n") + 2
                message, code = self.adjoint(name, unmarked(text))
                self.assertRegex(message, rf"{name}:{scatter}: remark: .*serial")
                self.assertNotIn("bend_fwd", code)

                message, code = self.adjoint(name, text, "--library", "f.so")
                self.assertNotIn("warning", message)
                self.assertNotRegex(message, rf"{name}:{scatter}: remark: .*serial")
                self.assertEqual(len(re.findall(r"bend_fwd\(x", code)), 1)
                self.assertIn("bend_bwd(", code)
                run = subprocess.run(
                    [sys.executable, "-c", CALLER],
                    cwd=self.root,
                    env={"EBBTIDE_REPORT": "1"},
                    capture_output=True,
                    text=True,
                    check=True,
                )
                counts = re.findall(r"(\d+) steps, (\d+) recomputed", run.stderr)
                self.assertEqual(counts, [("1", "1"), ("20", str(fewest_replays(20, 3)))])
                self.ebbtide("check", name, *HEAD)

                flags = json.dumps(as_flags(name, text))
                self.write(
                    "ebbtide.toml",
                    f'files = "{name}"\nhead = "f(y)/(x)"\noutput = "out"\ndirective = {flags}\n',
                )
                self.write(name, unmarked(text))
                self.ebbtide()
                self.assertEqual(unmarked(self.derivative_file().read_text()), unmarked(code))

    def test_independent_loops_may_have_work_arrays_and_sums(self):
        text = """void f(int n, const double *x, double *y) {
            double w[8], t;
            // $AD II-LOOP
            for (int i = 0; i < n; i++) { w[i % 8] = x[i] * x[i]; y[i] = w[i % 8] * w[i % 8]; }
            // $AD II-LOOP
            for (int i = 0; i < n; i++) { t = y[i / 4] + x[i] * x[i]; y[i / 4] = t; }
            // $AD II-LOOP
            for (int i = 1; i < n; i++) y[n - i - 1] = y[n - i] * x[i];
        }"""
        message, _ = self.adjoint("k.c", text)
        self.assertRegex(message, r"k.c:8: remark: .*serial")
        self.ebbtide("check", "k.c", *HEAD, "--set", "n=4000")

    def test_flags_for_passive_code_and_fixed_points(self):
        text = """void f(const double *x, double *y) {
            double u = 1, s = x[0];
            s *= x[1];
            s *= x[2];
            y[1] = s * x[3];
            while (u * u - x[0] > 1e-14 || x[0] - u * u > 1e-14)
                u = (u + x[0] / u) / 2;
            y[0] = u;
        }"""
        _, plain = self.adjoint("k.c", text)
        self.assertIn("xb[1]", plain)
        for flags, kept in (
            (["k.c:3 DO-NOT-DIFF"], {"2", "3"}),
            (["k.c:3 DO-NOT-DIFF-START", "k.c:4 DO-NOT-DIFF-END"], {"3"}),
        ):
            _, code = self.adjoint("k.c", text, *(f"--directive={flag}" for flag in flags))
            self.assertEqual(set(re.findall(r"xb\[([123])\] \+=", code)), kept)
        _, code = self.adjoint("k.c", text, "--directive", "k.c:6 FP-LOOP u")
        self.assertIn("ebbtide_has_converged", code)
        self.assertNotIn("ebbtide_has_converged", plain)

    def test_checkpoints_and_messages(self):
        name = self.write("ring.c", (HERE / "ring.c").read_text())
        message = self.ebbtide("check", name, *HEAD, "--ranks", "2")
        self.assertEqual(
            re.findall(r"ring.c:(\d+):\d+: warning: .* MPI request may be open", message), ["12"]
        )
        _, code = self.adjoint(name, (HERE / "ring.c").read_text())
        self.assertEqual(re.findall(r"ebbtide_limit_checkpoints\(\w+, (\d)\)", code), ["0", "2"])

    def test_several_heads(self):
        self.write("k.c", C_KERNEL + "void g(double *a, double *b, double *c) { *c = *a * *b; }\n")
        message = self.ebbtide("tangent", "k.c", "-head", "f(y)/(x) g(c)/(a b)", "-o", "out")
        self.assertIn("f_d(n, x, xd, y, yd)", message)
        self.assertIn("g_d(a, ad, b, bd, c, cd)", message)
        for heads in ("f g", "f g(c)/(a)"):
            message = self.ebbtide("tangent", "k.c", "-head", heads, "-o", "out")
            self.assertEqual(re.findall(r"made (\w+)", message), ["f_d", "g_d"])
        message = self.ebbtide("tangent", "k.c", "-root", "g", "-vars", "b", "-outvars", "c", "-o", "out")
        self.assertIn("g_d(a, b, bd, c, cd)", message)

    def test_other_spellings_of_heads_and_modes(self):
        routine = "subroutine {}(a, b, c)\nreal(8) a, b, c\nc = a*b\nend subroutine\n"
        self.write("k.f90", f"module m\ncontains\n{routine.format('f')}{routine.format('g')}end module\n")
        message = self.ebbtide("-head", "m%f(a) > (c)\n M.g(b)\\(c)", "-b", "k.f90", "-O", "out")
        self.assertIn("f_b(a, ab, b, c, cb)", message)
        self.assertIn("g_b(a, b, bb, c, cb)", message)
        self.assertIn("no routine named", self.refused("-d", "-head", "n%f(a)>(c)", "k.f90", "-O", "out"))

    def test_passive_code_under_a_condition(self):
        openings = [
            "#if 0",
            "#ifdef OFF",
            "#ifndef ON",
            "#if defined(ON) && !defined ON",
            "#if ON || 1\n#elif ON",
            "#ifdef ON",
            "#if OFF\n#else",
            "#if ON > 0",
        ]
        for name, start, mark, term, end in (
            ("k.c", "void f(double *x, double *y) {", "//", "y[{0}] = x[{0}];", "}"),
            ("k.F90", "subroutine f(x, y)\nreal(8) x(0:7), y(0:7)", "!", "y({0}) = x({0})", "end"),
        ):
            self.setUp()
            body = [f"{o}\n{mark}$AD DO-NOT-DIFF\n#endif\n{term.format(k)}" for k, o in enumerate(openings)]
            message, code = self.adjoint(name, "\n".join([start, *body, end, ""]), "-DON")
            self.assertEqual(set(re.findall(r"xb[\[(](\d)[\])] \+?=", code)), set("01234"))
            self.assertEqual(message.count("whether or not the condition"), 1)

    def test_explain_tells_of_checkpoints(self):
        words = ("explain", self.write("k.c", C), *HEAD)
        text = " ".join(self.ebbtide(*words).split())
        count = re.search(r"SNAPSHOTS\W+(\d+)", C)[1]
        self.assertIn(f"from at most {count} checkpoints", text)
        self.assertIn("freed at its end", text)
        self.assertIn(f'"most_checkpoints":"{count}"', "".join(self.ebbtide(*words, "--json").split()))

    def test_bad_directives(self):
        def before_loop(comment):
            return C_KERNEL.replace("    for", f"    // {comment}\n    for")

        words = ("adjoint", "k.c", *HEAD, "-o", "out")
        self.write("k.c", before_loop("$AD II-LOPO"))
        self.assertRegex(
            self.refused(*words), r"(?s)k.c:5:1: error: there is no directive 'II-LOPO'.*mean 'II-LOOP'"
        )
        self.write("k.c", C_KERNEL)
        for flag, cause in (
            ("k.c:5 NOCHEKPOINT", "mean 'NOCHECKPOINT'"),
            ("II-LOOP", "FILE:LINE TEXT"),
            ("k.c:6 II-LOOP", "not followed by a loop"),
            ("j.c:5 II-LOOP", "not among the sources"),
            ("k.c:5 BINOMIAL-CKP n 0 1", "number of checkpoints"),
            ("k.c:5 CHECKPOINT-START", "has no end"),
        ):
            self.assertIn(cause, self.refused(*words, "--directive", flag))
        self.write(
            "ebbtide.toml", 'directive = [\n  "k.c:5 II-LOOP",\n  "k.c:5 FP_LOOP",\n]\nowend = "mine"\n'
        )
        self.assertRegex(
            self.refused(), r"(?s)toml:3:3: error.*mean 'FP-LOOP'.*toml:5:1: error.*mean 'owned'"
        )

        self.write("ebbtide.toml", 'II-LOOP = ["k.c:5"]\n')
        self.assertIn('directive = ["FILE:LINE II-LOOP"]', self.refused())

        for text, warning in (
            (before_loop("$AD DEBUG-HERE here"), "has no effect"),
            (before_loop("$AD CHECKPOINT-END"), "has no start"),
            (C_KERNEL + "void g(void) {\n// $AD II-LOPO\n}\n", "mean 'II-LOOP'"),
        ):
            self.assertIn(warning, self.adjoint("k.c", text)[0])
        self.assertNotIn("warning", self.adjoint("k.c", before_loop("$ADJ is not ours"))[0])
