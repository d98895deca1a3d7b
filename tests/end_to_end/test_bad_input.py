"""Bad input is refused with a place, a cause and a remedy, and changes nothing."""

from project import C_KERNEL, FORTRAN_KERNEL, HEAD, Project


class Refusals(Project):
    def setUp(self):
        super().setUp()
        self.ebbtide("adjoint", self.write("good.c", C_KERNEL), *HEAD, "-o", "out")

    def message(self, *words):
        message = self.refused("adjoint", *words, "-o", "out", "--library", "lib/f.so")
        self.assertIn("\nnote: ", message)
        return message

    def test_syntax_errors_of_all_files_come_in_one_run(self):
        c = self.write("a.c", "void f(double *x, double *y)\n{\n    y[0] = x[0] * ;\n}\n")
        fortran = self.write("b.f90", "subroutine g(x)\n  implicit none\n  real :: x\n  x = nothing\nend\n")
        message = self.message(c, fortran, *HEAD)
        self.assertRegex(
            message, r"a\.c:3:19: error: .*\n    3 \|     y\[0\] = x\[0\] \* ;\n      \| {19}\^\n"
        )
        self.assertIn("b.f90:4:7: error: ", message)

    def test_unknown_head(self):
        self.assertIn("did you mean 'f'?", self.message("good.c", "--head", "ff"))

    def test_head_without_source(self):
        source = self.write("a.c", "void g(double *);\nvoid f(double *x) { g(x); }\n")
        self.assertIn("its source was not given", self.message(source, "--head", "g"))

    def test_ambiguous_head(self):
        text = "static double f(double x) { return x * x; }\ndouble NAME(double x) { return f(x); }\n"
        files = [self.write(f"{name}.c", text.replace("NAME", name)) for name in "ab"]
        self.assertIn("name one of a.c:f, b.c:f", self.message(*files, "--head", "f"))
        self.ebbtide("adjoint", *files, "--head", "b.c:f", "-o", "other")
        self.assertIn("from b.c", self.derivative_file("other").read_text())

    def test_unknown_arguments(self):
        message = self.message("good.c", "--head", "f", "--wrt", "xs", "--of", "Y")
        self.assertRegex(message, r"good\.c:3:\d+: error: --wrt names 'xs'")
        self.assertIn("did you mean 'x'? 'f' has n, x, y", message)
        self.assertIn("did you mean 'y'?", message)

    def test_unfit_arguments(self):
        source = self.write("a.c", "void f(int n, double a, double *x, double *y) { a *= n; *y = a * *x; }\n")
        message = self.message(source, "--head", "f", "--wrt", "n", "--of", "x,a")
        for cause in ("'n' is an integer", "'x' is never written", "'a' is passed by value"):
            self.assertIn(cause, message)

    def test_files_that_are_not_source(self):
        (self.root / "folder.c").mkdir()
        causes = {
            "missing.c": "no such file",
            "folder.c": "this is a directory",
            self.write("empty.f90", ""): "this file is empty",
            self.write("binary.c", b"\x7fELF\x02\x01\x00\x00"): "this is a binary file",
            self.write("wide.c", C_KERNEL.encode("utf-16")): "this file is in UTF-16",
            self.write("notes.txt", C_KERNEL): "this file's suffix",
        }
        message = self.message(*causes, *HEAD)
        for name, cause in causes.items():
            self.assertIn(f"{name}: error: {cause}", message)

    def test_unsupported_construct(self):
        source = self.write(
            "a.c", "double eos(double);\nvoid f(double *x, double *y)\n{\n    *y = eos(*x);\n}\n"
        )
        self.assertRegex(self.message(source, *HEAD), r"a\.c:4:\d+: error: .*'eos'")

    def test_wrong_usage(self):
        good = ("adjoint", "good.c", *HEAD, "-o", "out")
        for words in (
            (),
            ("port", *good[1:]),
            good[:-2],
            ("adjoint", "good.c", "-o", "out"),
            (*good, "--memory", "32Q"),
            (*good, "--target", "abacus"),
            (*good, "--grain", "0"),
            (*good, "--wrt", ","),
            ("tangent", *good[1:], "--value"),
            ("check", "good.c", *HEAD, "--set", "n"),
            ("check", "good.c", *HEAD, "--set", "x=2:1"),
        ):
            with self.subTest(words):
                self.assertIn("ebbtide: error: ", self.refused(*words, status=2))

    def test_version_and_help_are_not_errors(self):
        self.assertRegex(self.ebbtide("--version"), r"^ebbtide \d+\.\d+\.\d+\n$")
        self.assertIn("--wrt", self.ebbtide("check", "--help"))


class UntidyInput(Project):
    def derivative_of(self, name, content):
        self.ebbtide("adjoint", self.write(name, content), *HEAD, "-o", "out")
        return self.derivative_file().read_bytes()

    def test_the_way_that_a_file_is_saved_does_not_matter(self):
        for name, text in (("k.c", C_KERNEL), ("k.f90", FORTRAN_KERNEL)):
            clean = self.derivative_of(name, text)
            variants = {
                "CRLF": text.replace("\n", "\r\n"),
                "tabs": text.replace("    ", "\t"),
                "byte-order mark": "\ufeff" + text,
                "Latin-1": text.replace("stencil", "st\xe9ncil").encode("latin-1"),
                "no last newline": text.rstrip(),
            }
            for label, content in variants.items():
                with self.subTest(f"{name}, {label}"):
                    self.assertEqual(self.derivative_of(name, content), clean)

    def test_upper_case_fortran(self):
        clean = self.derivative_of("k.f90", FORTRAN_KERNEL)
        self.ebbtide(
            "adjoint", self.write("k.f90", FORTRAN_KERNEL.upper()), "--head", "F(Y)/(X)", "-o", "out"
        )
        self.assertEqual(self.derivative_file().read_bytes(), clean)

    def test_odd_paths_stay_paths(self):
        for name, text in (("my code/a b; $(touch x) 'q'.c", C_KERNEL), ("-k e.f90", FORTRAN_KERNEL)):
            with self.subTest(name):
                self.write(name, text)
                self.ebbtide("adjoint", *HEAD, "-o", "o u t", "--library", "l i b.so", "--", name)
                self.ebbtide("check", *HEAD, "--", name)
                self.assertFalse((self.root / "x").exists())

    def test_deep_nesting(self):
        terms = " + ".join(["x[0]"] * 3000)
        self.assertIn(
            b"f_b", self.derivative_of("k.c", f"void f(double *x, double *y) {{ y[0] = {terms}; }}\n")
        )
