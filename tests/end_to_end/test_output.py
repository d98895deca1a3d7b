"""DIR, its manifest and --library."""

import ctypes
import math
import shutil
import subprocess

from project import C_KERNEL, FORTRAN_KERNEL, HEAD, Project

STATIC_HEAD = """\
#include "scale.h"
static double f(double x) { return SCALE * POWER(x); }
double g(double x) { return f(x); }
"""


class Folder(Project):
    def setUp(self):
        super().setUp()
        self.write("k.c", C_KERNEL)

    def contents(self, folder):
        return {p.name: p.read_bytes() for p in (self.root / folder).iterdir()}

    def test_a_second_run_touches_nothing(self):
        words = ("adjoint", "k.c", *HEAD, "-o", "out", "--library", "out/f.so")
        self.assertRegex(self.ebbtide(*words), r"k\.c:5: remark: .*gather")
        before = self.snapshot()
        self.assertIn("0 files changed", self.ebbtide(*words))
        self.assertEqual(self.snapshot(), before)

    def test_both_modes_share_a_folder_in_any_order(self):
        for folder, modes in (("a", ("tangent", "adjoint")), ("b", ("adjoint", "tangent"))):
            for mode in modes:
                self.ebbtide(mode, "k.c", *HEAD, "-o", folder)
        self.assertEqual(self.contents("a"), self.contents("b"))
        self.ebbtide("check", "k.c", *HEAD, "--use", "a")

    def test_stale_files_go_and_the_users_stay(self):
        self.ebbtide("tangent", "k.c", *HEAD, "-o", "out")
        stale = self.derivative_file()
        self.write("out/notes.txt", "mine")
        message = self.ebbtide("adjoint", self.write("other.f90", FORTRAN_KERNEL), *HEAD, "-o", "out")
        self.assertIn("the earlier tangent of 'f' is dropped", message)
        self.assertFalse(stale.exists())
        self.assertEqual(self.contents("out")["notes.txt"], b"mine")

    def test_an_earlier_head_that_is_now_refused_does_not_stand_in_the_way(self):
        self.write("k.c", C_KERNEL + "double g(double x) { return x; }\n")
        self.ebbtide("adjoint", "k.c", "--head", "g", "-o", "out")
        self.write("k.c", C_KERNEL + "double h(double);\ndouble g(double x) { return h(x); }\n")
        self.assertIn("of 'g' is dropped", self.ebbtide("adjoint", "k.c", *HEAD, "-o", "out"))

    def test_foreign_files_are_never_overwritten(self):
        self.ebbtide("adjoint", "k.c", *HEAD, "-o", "out")
        self.write(f"mine/{self.derivative_file().name}", "mine")
        self.assertIn("Ebbtide did not write", self.refused("adjoint", "k.c", *HEAD, "-o", "mine"))
        self.assertIn("not a folder", self.refused("adjoint", "k.c", *HEAD, "-o", "k.c"))
        for library in ("k.c", "out", "new", "new/ebbtide.json"):
            self.assertIn(
                "not a library", self.refused("adjoint", "k.c", *HEAD, "-o", "new", "--library", library)
            )

    def test_a_generated_file_that_is_given_as_input_is_safe(self):
        self.ebbtide("adjoint", "k.c", *HEAD, "-o", "out")
        adopted = self.derivative_file()
        adopted.write_text("int mine;\n")
        self.ebbtide("tangent", "k.c", str(adopted), *HEAD, "-o", "out")
        self.assertEqual(adopted.read_text(), "int mine;\n")

    def test_a_damaged_manifest_is_refused(self):
        self.ebbtide("adjoint", "k.c", *HEAD, "-o", "out")
        text = (self.root / "out/ebbtide.json").read_text()
        for damaged, cause in (
            (text[:40], "is damaged"),
            (text.replace(self.derivative_file().name, "../k.c"), "is damaged"),
            (text.replace('"format": 1', '"format": 99'), "has format 99"),
        ):
            self.write("out/ebbtide.json", damaged)
            self.assertIn(cause, self.refused("adjoint", "k.c", *HEAD, "-o", "out"))

    def test_a_project_can_be_moved(self):
        self.ebbtide("tangent", self.write("old/k.c", C_KERNEL), *HEAD, "-o", "old/out")
        shutil.move(self.root / "old", self.root / "new")
        self.assertIn("kept f_d", self.ebbtide("adjoint", "new/k.c", *HEAD, "-o", "new/out"))


class Library(Project):
    def slope(self, x):
        """Calls f_b of a function of one double."""
        adjoint = ctypes.c_double(0)
        ctypes.CDLL(str(self.root / "f.so")).f_b(
            ctypes.c_double(x), ctypes.byref(adjoint), ctypes.c_double(1)
        )
        return adjoint.value

    def test_a_replacement_keeps_its_headers_and_flags(self):
        self.write("src/scale.h", "#include <power.h>\n")
        self.write("include/power.h", "#define POWER(x) ((x) * (x))\n")
        flags = ("-I", "include", "-DSCALE=5", "-USCALE", "-D", "SCALE=3", "-std=c11")
        source = self.write(
            "src/k.c",
            STATIC_HEAD.replace("POWER(x);", "POWER(x) * ++calls;").replace(
                "static double", "static int calls;\nstatic double"
            ),
        )
        self.ebbtide("adjoint", source, "--head", "f", *flags, "-o", "out", "--library", "f.so")
        self.assertEqual(self.slope(2), 12)
        (unit,) = (u for u in self.manifest()["compile"] if u["role"] == "replacement")
        self.assertEqual((unit["replaces"], unit["include"]), ("../src/k.c", ["../src"]))

    def test_passive_routines_come_from_libraries_or_the_other_language(self):
        source = self.write(
            "k.c", "#include <math.h>\nint order(void);\ndouble f(double x) { return order() * sin(x); }\n"
        )
        words = ("adjoint", source, "--head", "f", "-o", "out", "--library", "f.so")
        self.assertIn("the library needs 'order'", self.refused(*words))

        fortran = self.write("order.f90", "integer function order() bind(c)\n  order = 3\nend\n")
        self.ebbtide(*words, fortran)
        (self.root / "lib").mkdir()
        subprocess.run(
            ["gfortran", "-shared", "-fPIC", fortran, "-o", "lib/liborder.so"], cwd=self.root, check=True
        )
        self.ebbtide(*words, "-L", "lib", "-lorder")
        self.assertAlmostEqual(self.slope(0.5), 3 * math.cos(0.5))

    def test_a_failed_compiler_changes_nothing(self):
        self.ebbtide("tangent", self.write("k.c", C_KERNEL), *HEAD, "-o", "out", "--library", "f.so")
        words = ("adjoint", "k.c", *HEAD, "-o", "out", "--library", "f.so")
        self.assertIn("'no-such-cc' cannot be run", self.refused(*words, CC="no-such-cc"))
        self.assertIn("-fno-such-flag", self.refused(*words, CFLAGS="-fno-such-flag"))

    def test_modules_compile_in_order_and_leave_nothing_behind(self):
        user = self.write(
            "a.f90", FORTRAN_KERNEL.replace("    integer", "    use m\n    integer").replace("sin", "c*sin")
        )
        module = self.write("m.f90", "module m\n  real(8) :: c = 2\nend module\n")
        self.ebbtide("adjoint", user, module, *HEAD, "-o", "out", "--library", "f.so")
        self.assertEqual({p.name for p in self.root.iterdir()}, {user, module, "out", "f.so"})
        self.assertEqual(list(self.root.rglob("*.mod")), [])
