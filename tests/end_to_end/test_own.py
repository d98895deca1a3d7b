"""`ebbtide own`: edits survive regeneration, changes of the original, and interruptions."""

import ctypes
import itertools
import math
import os
import re
import shutil
import subprocess
from pathlib import Path

from project import EBBTIDE, HEAD, Project

C = """\
#include <math.h>
static double scale = 2;
void set_scale(double to) { scale = to; }
static void g(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++)
        y[i] = scale * sin(x[i]);
    y[1] += 0.25 * x[2];
    y[2] += 0.5 * x[3];
    y[0] += 3.5 * x[0];
}
void f(int n, const double *x, double *y)
{
    g(n, x, y);
    y[0] = y[0] * y[0];
}
void a(int n, const double *x, double *y) { g(n, x, y); }
"""

MODULE = """\
module m
  private
  public :: f
  real(8) :: scale = 2
contains
  subroutine g(n, x, y)
    integer :: n, i
    real(8) :: x(n), y(n)
    do i = 1, n
      y(i) = scale*sin(x(i))
    end do
    y(2) = y(2) + 0.25d0*x(3)
    y(3) = y(3) + 0.5d0*x(4)
    y(1) = y(1) + 3.5d0*x(1)
  end subroutine
  subroutine f(n, x, y)
    integer :: n
    real(8) :: x(n), y(n)
    call g(n, x, y)
    y(1) = y(1)*y(1)
  end subroutine
end module
"""

FIXED = "".join(f"      {line}\n" for line in MODULE.splitlines())

EXTERNAL = (
    MODULE[MODULE.index("  subroutine g") : MODULE.index("end module")].replace("scale", "2")
    + "subroutine z(n, x, y)\n  real(8) :: x(n), y(n)\n  call g(n, x, y)\nend\n"
)

CXX = "#include <cmath>\nnamespace lab {\nusing std::sin;\n" + C.removeprefix("#include <math.h>\n") + "}\n"


class Owning(Project):
    def generate(self, *words, name="k.c", status=0):
        return self.ebbtide("adjoint", name, *HEAD, "-o", "out", *words, status=status)

    def own(self, routine):
        """The file that it names."""
        return self.root / re.search(r"is yours now.*, in (.*)", self.ebbtide("own", "out", routine))[1]

    def edit(self, path, old, new):
        path = self.root / path
        text = path.read_text()
        self.assertIn(old, text)
        path.write_text(text.replace(old, new))

    def start(self, routine="g_bwd", name="k.c", text=C):
        self.generate(name=self.write(name, text))
        return self.own(routine)


class Life(Owning):
    def gradient(self, library):
        """Of y[0], at x = 1."""
        self.generate("--library", library)
        x, xb, y, yb = ((ctypes.c_double * 4)(*v) for v in ([1] * 4, [0] * 4, [0] * 4, [1, 0, 0, 0]))
        ctypes.CDLL(str(self.root / library)).f_b(4, x, xb, y, yb)
        return list(xb)

    def test_generate_own_edit_regenerate_change_merge(self):
        self.generate(name=self.write("k.c", C))
        self.edit("out/k_b.c", "cos(x[i])", "cos(x[i]) * 10")
        mine = self.own("g_bwd")
        self.assertIn("* 10", mine.read_text())
        self.assertNotIn("* 10", (self.root / "out/k_b.c").read_text())
        self.assertNotIn("warning", self.generate())

        def expected(factor, slope):
            return 2 * (2 * math.sin(1) + slope) * (factor * 2 * math.cos(1) + slope)

        self.assertAlmostEqual(self.gradient("1.so")[0], expected(10, 3.5))
        self.edit(mine, "* 10", "* 7")
        self.edit(mine, "\n", " \n")
        shutil.rmtree(self.root / "out")
        self.edit("k.c", "static void g", "/* More\n   lines. */\nstatic void g")
        self.edit("k.c", "    y[1] +=", "\n    // Why.\n    y[1]  +=")
        self.assertAlmostEqual(self.gradient("2.so")[0], expected(7, 3.5))

        self.edit("k.c", "3.5", "4.5")
        before = (self.root / "out/k_b.c").read_text()
        message = self.generate(status=1)
        self.assertRegex(
            message, r"g_bwd.c:1: error: your 'g_bwd' is stale: its original at k.c:6 has changed"
        )
        self.assertIn("ebbtide own out g_bwd --merge", message)
        self.assertEqual((self.root / "out/k_b.c").read_text(), before)
        self.assertIn("is stale", self.ebbtide("check", "k.c", *HEAD, "-o", "out", status=1))
        self.ebbtide("own", "out", "g_bwd", "--merge")
        self.assertIn("k.c:8", mine.read_text())
        self.assertAlmostEqual(self.gradient("3.so")[0], expected(7, 4.5))

        self.assertIn("kept in", self.ebbtide("own", "out", "g_bwd", "--give-back"))
        self.assertAlmostEqual(self.gradient("4.so")[0], expected(1, 4.5))
        self.assertTrue(any("* 7" in p.read_text() for p in (self.root / "out.owned/kept").iterdir()))

    def test_a_wrong_edit_is_named_in_each_language(self):
        for name, text in (("k.cpp", CXX), ("k.f90", MODULE), ("k.f", FIXED), ("e.f90", EXTERNAL)):
            with self.subTest(name):
                self.setUp()
                mine = self.start(name=name, text=text)
                self.edit(self.own("f_b"), "yb", " yb")
                self.edit(mine, "cos(", "sin(")
                message = self.ebbtide("check", name, *HEAD, status=1)
                self.assertRegex(
                    message, rf"out.owned/{mine.name}:\d+: error: the owned routine 'g_bwd' is wrong"
                )
                self.assertNotIn("'f_b' is wrong", message)
                self.edit(mine, "sin(", "1*cos(")
                self.edit(name, "3.5", "4.5")
                self.ebbtide("own", "out", "--merge")
                self.assertIn("1*cos(", mine.read_text())
                self.assertIn("with your g_bwd", self.ebbtide("check", name, *HEAD, "-o", "out"))
                # The folder itself compiles, as a user's build would have it.
                units = [u["file"] for u in self.manifest()["compile"] if u["role"] != "original"]
                for unit in units:
                    subprocess.run(["gcc", "-fsyntax-only", f"out/{unit}"], cwd=self.root, check=True)

    def test_check_finds_it_by_the_project_and_by_use(self):
        self.write("k.c", C)
        self.write("ebbtide.toml", 'files = "."\noutput = "out"\nhead = "f(y)/(x)"\nmode = "tangent"\n')
        self.ebbtide()
        self.edit(self.own("g_d"), "cos(", "sin(")
        self.assertIn("0 files changed", self.ebbtide())
        self.assertIn("'g_d' is wrong", self.ebbtide("check", status=1))
        self.assertIn("'g_d' is wrong", self.ebbtide("check", "k.c", *HEAD, "--use", "out", status=1))
        self.generate()
        self.assertIn("'g_d' is wrong", self.ebbtide("check", "k.c", *HEAD, "--use", "out", status=1))


class Staleness(Owning):
    def test_a_conflict_is_marked_and_blocks(self):
        mine = self.start()
        self.edit(mine, "3.5", "(7 / 2.0)")
        self.edit("k.c", "3.5", "4.5")
        self.assertIn("has 1 conflict", self.ebbtide("own", "out", "--merge", status=1))
        self.assertIn("not resolved", self.generate(status=1))
        resolved, count = re.subn(
            r"(?s)<<<<<<< yours\n.*7 / 2.*=======\n(.*)>>>>>>> generated\n", r"\1", mine.read_text()
        )
        self.assertEqual(count, 1)
        mine.write_text(resolved)
        self.ebbtide("check", "k.c", *HEAD, "-o", "out")

    def test_flags_change_the_calling_convention(self):
        self.start("f_b")
        self.assertIn("calling convention has changed", self.generate("--wrt", "scale", status=1))
        self.assertIn("does not take the arguments", self.ebbtide("own", "out", "f_b", "--accept", status=1))
        self.ebbtide("own", "out", "f_b", "--merge")
        self.assertIn("your f_b is in", self.generate("--wrt", "scale"))

    def test_the_other_half_changes(self):
        text = C.replace("static void g", "#define K 3\nstatic void g").replace(
            "y[0] += 3.5 * x[0]", "y[0] += K;\n    y[0] *= x[0]"
        )
        mine = self.start(text=text)
        before = mine.read_text()
        self.edit("k.c", "K 3", "K 4")
        self.assertIn("'g_fwd', with which it shares the tape", self.generate(status=1))
        self.ebbtide("own", "out", "g_bwd", "--accept")
        self.assertEqual(mine.read_text(), before)
        self.generate()

    def test_a_routine_whose_work_the_user_took_over(self):
        mine = self.start("f_b")
        self.edit("k.c", "3.5", "4.5")
        self.generate()
        self.edit("k.c", "4.5", "3.5")
        mine.write_text(re.sub(r"g_[fb]wd\(.*", "", mine.read_text()))
        self.generate()
        self.edit("k.c", "3.5", "4.5")
        self.assertIn("does the work of 'g_", self.generate(status=1))

    def test_other_heads_and_grains_change_nothing(self):
        for name, text, other in (("k.c", C, "a"), ("e.f90", EXTERNAL, "z")):
            with self.subTest(name):
                self.setUp()
                self.edit(self.start(name=name, text=text), "cos(", "sin(")
                self.own("f_b")
                self.ebbtide("adjoint", name, "--head", f"{other}(y)/(x)", "-o", "out", "--grain", "7")
                self.ebbtide("tangent", name, *HEAD, "-o", "out")
                self.assertEqual(self.ebbtide("own", "out").count("up to date"), 2)
                self.assertIn(
                    "'g_bwd' is wrong", self.ebbtide("check", name, *HEAD, "--use", "out", status=1)
                )

    def test_edits_to_an_outdated_folder_are_stale(self):
        self.generate(name=self.write("k.c", C))
        self.edit("k.c", "3.5", "4.5")
        self.assertIn("sources have changed", self.refused("own", "out", "g_bwd"))
        self.edit("out/k_b.c", "cos(", "1 * cos(")
        self.assertIn("1 * cos(", self.own("g_bwd").read_text())
        self.assertIn("is stale", self.generate(status=1))

    def test_a_routine_that_is_no_longer_generated(self):
        self.start()
        self.edit("k.c", "g(n, x, y);\n", "y[0] = x[0];\n")
        self.assertIn("no longer generated", self.generate(status=1))
        self.ebbtide("own", "out", "g_bwd", "--give-back")
        self.generate()


class BadInput(Owning):
    def test_names_and_files(self):
        self.assertIn("no ebbtide.json", self.refused("own", "out", "f_b"))
        mine = self.start()
        self.assertIn("did you mean 'g_fwd'", self.refused("own", "out", "g_fwdd"))
        self.assertIn("did you mean 'g_bwd'", self.refused("own", "out", "g_fwd", "--accept"))
        self.assertIn("yours already", self.refused("own", "out", "g_bwd", status=0))
        self.refused("own", "out", "--give-back", status=2)
        words = ("adjoint", "k.c", *HEAD, "-o", "out")
        mine.write_text("static void g_bwd(void) {\n")
        self.assertIn("no complete definition", self.refused(*words))
        mine.unlink()
        self.assertIn("cannot be read", self.refused(*words))
        self.edit("out.owned/ebbtide-records/g_bwd.c.json", '"format": 1', '"format": 2')
        self.assertIn("has format 2", self.refused(*words))

    def test_an_edited_file_is_copied_first(self):
        self.generate(name=self.write("k.c", C))
        for word, copy in (("first", "out/k_b.c.edited"), ("second", "out/k_b.c.edited2")):
            self.edit("out/k_b.c", "void f_b", f"/* {word} */ void f_b")
            message = self.generate()
            self.assertIn(f"your version is in {copy}\n", message)
            self.assertIn("ebbtide own out", message)
            self.assertIn(word, (self.root / copy).read_text())


class Interruptions(Owning):
    def survives(self, *words):
        """Stops the command at each of its changes to a file in turn, and then runs it again."""
        shim = Path(self.root, "interrupt.so")
        source = Path(__file__).parent / "own/interrupt.c"
        subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", shim], check=True)
        start = {path: entry[0] for path, entry in self.snapshot().items() if entry}
        for fault in ("kill", "full"):
            for at in itertools.count(1):
                for folder in ("out", "out.owned"):
                    shutil.rmtree(self.root / folder, ignore_errors=True)
                for path, content in start.items():
                    self.write(path, content)
                faulty = {
                    "LD_PRELOAD": str(shim),
                    "FAULT": fault,
                    "FAULT_AT": str(at),
                    "TMPDIR": str(self.root),
                }
                done = subprocess.run(
                    [EBBTIDE, *words], cwd=self.root, env=os.environ | faulty, capture_output=True
                )
                if done.returncode == 0:
                    self.assertGreater(at, 1)
                    break
                self.assertEqual(done.returncode, -9 if fault == "kill" else 1, done.stderr)
                self.assert_kept((fault, at))
                subprocess.run([EBBTIDE, *words], cwd=self.root, capture_output=True)
                self.generate()
                self.assert_kept((fault, at))
                yield

    def assert_kept(self, case):
        files = (p for p in self.root.glob("out*/**/*") if p.is_file() and not p.name.startswith("."))
        self.assertTrue(any("precious" in p.read_text() for p in files), case)

    def test_own_and_regeneration(self):
        self.generate(name=self.write("k.c", C))
        self.edit("out/k_b.c", "cos(", "/* precious */ cos(")
        edited = (self.root / "out/k_b.c").read_text()
        for _ in self.survives("adjoint", "k.c", *HEAD, "-o", "out"):
            self.assertEqual((self.root / "out/k_b.c.edited").read_text(), edited)
        (self.root / "out/k_b.c.edited").unlink()
        self.write("out/k_b.c", edited)
        for _ in self.survives("own", "out", "g_bwd"):
            self.assertIn("precious", (self.root / "out.owned/g_bwd.c").read_text())
            self.assertIn("out.owned/g_bwd.c", (self.root / "out/k_b.c").read_text())

    def test_merge_and_give_back(self):
        mine = self.start()
        self.edit(mine, "cos(", "/* precious */ cos(")
        self.edit("k.c", "3.5", "4.5")
        for _ in self.survives("own", "out", "--merge"):
            self.assertRegex(mine.read_text(), r"(?s)4\.5.*precious")
        for _ in self.survives("own", "out", "g_bwd", "--give-back"):
            self.assertNotIn("out.owned", (self.root / "out/k_b.c").read_text())
