"""A time loop with wide stencils stores its strains, and its reverse asks for them early."""

from project import Project

REQUEST = ("--head", "f", "--wrt", "c", "--of", "s")

C = """\
#define D(f, s) (1.1*(f[p] - f[p - s]) - .2*(f[p + s] - f[p - 2*s]) \\
                 + .01*(f[p + 2*s] - f[p - 3*s]) - .001*(f[p + 3*s] - f[p - 4*s]))
void f(int n, const double *c, double *u, double *v, double *s, double *r, double *q) {
  for (int t = 0; t < 3; t++) {
    for (int j = 4; j < n - 4; j++)
      for (int i = 4; i < n - 4; i++) {
        const int p = j*n + i;
        const double a = D(u, n), b = D(v, 1), shear = D(u, 1) + D(v, n);
        s[p] += c[p]*a, r[p] += c[p]*c[p]*b, q[p] += c[p]*shear;
      }
    for (int p = 0; p < n*n; p++) u[p] += .1*(s[p] + q[p]), v[p] += .1*r[p];
  }
}
"""

FORTRAN = """\
subroutine f(n, m, c, u, v, s)
  integer :: n, m, t, i, j
  real(8) :: c(n, n), u(n, n), v(n, n), s(n, n), a
  do t = 1, 3
    do j = 2, n
      do i = 1, m
        a = u(i, j) - u(i, j - 1) + v(i, j)
        s(i, j) = s(i, j) + c(i, j)*a
      end do
    end do
    u = u + 0.1d0*s
  end do
end subroutine
"""


class StoredRows(Project):
    def adjoint(self, name, text, *sizes):
        self.write(name, text)
        self.assertIn("check passed", self.ebbtide("check", name, *REQUEST, *sizes))
        self.ebbtide("adjoint", name, *REQUEST, "-o", "out")
        return (self.root / "out" / name.replace(".", "_b.")).read_text()

    def test_one_more_array_is_stored_to_spare_redoing_wide_stencils(self):
        text = self.adjoint("k.c", C, "--set", "n=12")
        self.assertIn("ebbtide_prefetch(&shear_stored[", text)
        self.assertNotIn("u_then", text)

    def test_fortran_names_no_element_of_an_empty_row(self):
        text = self.adjoint("k.f90", FORTRAN, "--set", "n=6", "--set", "m=4")
        self.assertRegex(text, r"if \(m >= 1\)[^\n]*\n?[^\n]*call ebbtide_prefetch\(a_stored\(1, j\)")
