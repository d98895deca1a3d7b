"""`ebbtide check` can call every kind of head, and raises no false alarm."""

from project import C_KERNEL, FORTRAN_KERNEL, HEAD, Project

MODULE = """\
module m
  implicit none
  private
  public :: run
  real(8) :: gain = 2.5d0
  real(8), allocatable :: weights(:)
contains
  function f(x, a, twice) result(total)
    real(8), intent(in) :: x(:, :)
    real(8), value :: a
    logical, intent(in) :: twice
    real(8) :: total
    integer :: j
    total = 0
    do j = 1, size(x, 2)
      total = total + gain*weights(j)*sum(sin(a*x(:, j)))
    end do
    if (twice) total = 2*total
  end function f

  subroutine run(x, y)
    real(8) :: x(:, :), y
    gain = y
    y = f(x, 1d0, .true.)
  end subroutine run
end module m
"""


class Passes(Project):
    def check(self, name, text, *words, **environment):
        self.write(name, text)
        before = self.snapshot()
        table = self.ebbtide("check", name, *words, **environment)
        self.assertEqual(self.snapshot(), before)
        self.assertIn("check passed", table)
        return table


class Heads(Passes):
    def test_stencils(self):
        self.assertIn("x[64] = 0.5:1.5", self.check("k.c", C_KERNEL, *HEAD, "--set", "n=64"))
        self.assertIn("n = 16 (default)", self.check("k.f90", FORTRAN_KERNEL, *HEAD))

    def test_in_place_update(self):
        text = "void f(int n, double dt, double *u) { while (--n) u[n - 1] += dt * u[n - 1] * u[n]; }\n"
        self.check("k.c", text, "--head", "f", "--set", "dt=0.1")
        self.check("k.c", text, "--head", "f", "--set", "dt=0.1", "--value")

    def test_static_function_with_globals_and_hidden_state(self):
        text = """\
static double gain = 3, table[4];
static int calls;
double last;
static double f(double x, int n) { last = x * gain * table[n % 4] * ++calls; return last * last; }
double g(double x) { gain = table[1] = x; return f(x, 1); }
"""
        table = self.check("k.c", text, "--head", "f", "--wrt", "x,table,gain", "--of", "f,last")
        self.assertIn("gain = 3 (as the program starts)", table)
        self.assertIn("table[4] = 0.5:1.5", table)

    def test_private_module_function_with_assumed_shape(self):
        table = self.check("m.f90", MODULE, "--head", "M::F", "--wrt", "x,a,gain", "--extent", "x=3,5")
        self.assertIn("x(3,5)", table)

    def test_private_and_protected_state_of_another_module(self):
        text = """\
module physics
  real(8), protected :: g = 9.8d0
  real(8), private :: drag
contains
  real(8) function force(v)
    real(8) :: v
    force = g - drag*v**2
  end function
end module
subroutine f(x, y)
  use physics
  real(8) :: x, y
  y = force(x)*g
end
"""
        table = self.check("k.f90", text, *HEAD)
        self.assertIn("g = 9.8 (as the program starts)", table)
        self.assertRegex(table, r"drag = \S+ \(default\)")

    def test_external_subroutine_with_assumed_shape_and_own_bounds(self):
        text = "subroutine f(x, y)\n  real :: x(0:), y(size(x))\n  y = x*x(0)\nend\n"
        self.assertIn("y(7)", self.check("k.f90", text, *HEAD, "--extent", "x=7"))

    def test_fixed_form_with_assumed_size(self):
        text = "      SUBROUTINE F(N,X,Y)\n      REAL*8 X(N,*),Y\n      Y=X(1,1)*X(N,3)\n      END\n"
        self.assertIn("x(16,3)", self.check("k.f", text, *HEAD))

    def test_reader_and_compiler_see_the_same_fortran(self):
        text = "subroutine f(x, y)\n#ifdef CUBE\n  y = x**3\n#else\n  y = 0.1*x**2\n#endif\nend\n"
        self.assertIn("single precision", self.check("k.f90", text, *HEAD, "-DCUBE"))
        self.assertIn(
            "double precision", self.check("k.f90", text, *HEAD, "-fdefault-real-8", "-fdefault-double-8")
        )

    def test_float_anywhere_on_the_path_counts(self):
        text = C_KERNEL.replace("sin(x[i])", "sinf((float)x[i])")
        self.assertIn("single precision", self.check("k.c", text, *HEAD))

    def test_the_cache_is_optional(self):
        text = "void f(int n, double *x, double *y) { *y = 1; while (*y < n) *y *= 1 + *x; }\n"
        cache = self.root / "cache"
        self.ebbtide("check", self.write("k.c", text), *HEAD, XDG_CACHE_HOME=str(cache))
        entry = min(cache.rglob("*.o"))
        entry.write_bytes(entry.read_bytes()[:100])
        self.ebbtide("check", "k.c", *HEAD, XDG_CACHE_HOME=str(cache))
        self.check("k.c", text, *HEAD, XDG_CACHE_HOME=str(self.root / "k.c"))


class Inputs(Passes):
    GATHER = C_KERNEL.replace("int n,", "int n, const int *k,").replace("x[i - 1]", "x[k[i - 1]]")

    def test_extents_follow_indirect_accesses(self):
        self.write("k.csv", "\ufeffk\r\n9\r\n0\r\n\r\n2\r\n")
        self.assertIn("x[10]", self.check("k.c", self.GATHER, *HEAD, "--set", "n=4", "--set", "k=@k.csv"))
        self.assertIn("k[15] = 0:15", self.check("k.c", self.GATHER, *HEAD))

    def test_the_seed_chooses_the_values(self):
        first, again, other = (self.check("k.c", C_KERNEL, *HEAD, "--seed", seed) for seed in "112")
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_unfit_inputs_are_refused(self):
        self.write("k.c", C_KERNEL)
        self.write("short.txt", "1 2 3\n")
        self.write("words.txt", "1\n2\nthree\n")
        for setting, cause in {
            "m=3": "--set names 'm'",
            "n=2.5": "'n' cannot hold 2.5",
            "n=1e12": "'n' cannot hold",
            "x=@missing.txt": "missing.txt: error: no such file",
            "x=@short.txt": "'x' needs 16 values, but 'short.txt' has 3",
            "x=@words.txt": "words.txt:3: error: 'three' is not a finite number",
        }.items():
            with self.subTest(setting):
                self.assertIn(cause, self.refused("check", "k.c", *HEAD, "--set", setting))
        huge = self.refused("check", self.write("k.f90", FORTRAN_KERNEL), *HEAD, "--set", "n=2000000000")
        self.assertIn("more than a check can hold", huge)


class Rounding(Passes):
    def test_cancellation_raises_no_false_alarm(self):
        for real, value in (
            ("double", "1e9 + sin(x[i])"),
            ("double", "(1e8 + x[i] * x[i - 1]) - 1e8"),
            ("float", "(1e3f + x[i] * x[i - 1]) - 1e3f"),
            ("float", "i % 2 ? x[i] : x[i] * x[i - 1] / x[i] - x[i - 1]"),
            ("float", "1 / (x[i] - x[i - 1])"),
        ):
            with self.subTest(value):
                text = C_KERNEL.replace("sin(x[i]) * x[i - 1]", value).replace("double", real)
                self.check("k.c", text, *HEAD, "--set", "n=3000")


class Kinks(Passes):
    def test_a_kink_is_reported_as_one(self):
        for value in (
            "fmax(x[i], x[i - 1])",
            "x[i] + fabs(x[i] - 1) + fmax(x[i], 1)",
            "x[i] + floor(x[i])",
            "x[i] + sqrt(x[i] - 1)",
        ):
            with self.subTest(value):
                text = C_KERNEL.replace("sin(x[i]) * x[i - 1]", value)
                self.assertIn("a kink at y[", self.check("k.c", text, *HEAD, "--set", "x=1"))

    def test_rounding_is_not_a_kink(self):
        text = C_KERNEL.replace("sin(x[i]) * x[i - 1]", "x[i] * x[i] * 1e-3f + 100").replace(
            "double", "float"
        )
        self.assertNotIn("kink", self.check("k.c", text, *HEAD, "--set", "n=3000"))

    def test_a_kink_elsewhere_is_not_mentioned(self):
        self.assertNotIn("kink", self.check("k.c", C_KERNEL.replace("sin", "fabs"), *HEAD, "--set", "x=-1:1"))
