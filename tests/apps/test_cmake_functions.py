"""Builds small projects of a user's with cmake/Ebbtide.cmake, and $EBBTIDE or the program in build/bin."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from test_ranks import MPIRUN

ROOT = Path(__file__).resolve().parents[2]
EBBTIDE = Path(os.environ.get("EBBTIDE", ROOT / "build/bin/ebbtide")).resolve()
START = f"cmake_minimum_required(VERSION 3.25)\nproject(user %s)\ninclude([[{ROOT}/cmake/Ebbtide.cmake]])\n"

C_PROJECT = {
    "CMakeLists.txt": START % "C"
    + """
add_library(settings INTERFACE)
target_include_directories(settings INTERFACE "my headers")
add_executable(user main.c src/cube.c src/scale.c)
ebbtide_add_adjoint(user HEAD cube WRT x OF y)
ebbtide_add_tangent(user HEAD scale WRT x OF y FLAGS --passive c)
target_link_libraries(user settings)
target_compile_definitions(user PRIVATE $<$<COMPILE_LANGUAGE:C>:FROM_TARGET=${FACTOR}>)
target_compile_options(user PRIVATE -Wall -Wextra -pedantic -Werror)
set_source_files_properties(src/scale.c PROPERTIES COMPILE_DEFINITIONS FROM_FILE=7)
""",
    "my headers/outer.h": '#include "inner.h"\n',
    "my headers/inner.h": "#define FROM_HEADER 1\n",
    "src/beside.h": "enum { STEPS = 2 };\n",
    "src/cube.c": """#include "beside.h"
#include "outer.h"
static int calls;
int count(void) { return calls; }
void cube(const double *x, double *y) {
    ++calls;
    *y = FROM_HEADER * FROM_TARGET * *x;
    for (int k = 0; k < STEPS && *y < 1e6; ++k) *y *= *x;
}
""",
    "src/scale.c": "void scale(double c, const double *x, double *y) { *y = FROM_FILE * *x + c; }\n",
    "main.c": """#include "cube_ad.h"
#include "scale_ad.h"
#include <stdio.h>
int count(void);
int main(void) {
    double x = 2, xb = 0, y, yb = 1, xd = 1, yd;
    cube_b(&x, &xb, &y, &yb);
    scale_d(0, &x, &xd, &y, &yd);
    printf("%g %g %d", xb, yd, count());
}
""",
}

FORTRAN_PROJECT = {
    "CMakeLists.txt": START % "Fortran"
    + """
add_library(constants constants.f90)
add_library(model physics.F90 old.f)
target_link_libraries(model PUBLIC constants)
target_compile_definitions(model PRIVATE POWER=2 HEADER="factor.h")
target_compile_options(model PRIVATE -fdefault-real-8)
ebbtide_add_adjoint(model HEAD physics::energy WRT x OF y VALUE)
ebbtide_add_tangent(model HEAD twice WRT x OF y)
add_executable(user main.f90 own.f90)
target_link_libraries(user PRIVATE model)
ebbtide_add_adjoint(user HEAD own SOURCES own.f90 MEMORY 1M)
add_executable(plain_user plain_user.f90)
target_link_libraries(plain_user PRIVATE model)
""",
    "plain_user.f90": "use ebbtide_runtime\nend\n",
    "constants.f90": "module constants\n  real(8), parameter :: mass = 3\nend module\n",
    "weight.inc": "real, parameter :: weight = 1\n",
    "factor.h": "#define FACTOR 1\n",
    "physics.F90": """#include HEADER
module physics
  use constants
  include 'weight.inc'
contains
  subroutine energy(n, x, y)
    real :: x(n), y, work(n)
    work = FACTOR*weight*mass*x**POWER
    work = work*work(n:1:-1)
    y = sum(work)
  end subroutine
end module
""",
    "old.f": "C     Fixed form.\n      SUBROUTINE TWICE(X, Y)\n      Y = 2*X\n      END\n",
    "own.f90": """subroutine own(n, x, y)
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y
  real(8) :: work(n)
  integer :: step
  work = x
  do step = 1, n + 1
    work = work*work(n:1:-1)
  end do
  y = sum(work)
end subroutine
""",
    "main.f90": """use physics
real(8) :: x(1) = 2, xb(1) = 0, zb(1) = 0, y, yb = 1, z, zd
call energy_b(1, x, xb, y, yb)
call twice_d(1d0, 1d0, z, zd)
yb = 1
call own_b(1, x, zb, z, yb)
print '(4(i0, 1x))', nint(xb), nint(y), nint(zd), nint(zb)
end
""",
}

# MPI is found before Ebbtide.cmake enables C, in which the runtime is written.
MPI_PROJECT = {
    "CMakeLists.txt": (START % "Fortran").replace("include(", "find_package(MPI REQUIRED)\ninclude(")
    + """
add_executable(user main.f90)
target_sources(user PRIVATE norm.f90)
target_link_libraries(user MPI::MPI_Fortran)
ebbtide_add_adjoint(user HEAD norm WRT x OF y)
""",
    "norm.f90": """subroutine norm(x, y)
  use mpi
  real(8) :: x, y, square
  square = x**2
  call MPI_Allreduce(square, y, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
end subroutine
""",
    "main.f90": """use mpi
real(8) :: x = 3, xb = 0, y, yb
call MPI_Init(ierr)
call MPI_Comm_rank(MPI_COMM_WORLD, me, ierr)
yb = merge(1, 0, me == 0)
call norm_b(x, xb, y, yb)
if (me == 1) print '(i0)', nint(xb)
call MPI_Finalize(ierr)
end
""",
}


class CMakeFunctions(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name, "my project")

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def edit(self, name, old, new):
        self.write({name: (self.root / name).read_text().replace(old, new)})

    def call(self, *words, fails=False):
        done = subprocess.run(
            words,
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(done.returncode != 0, fails, done.stdout)
        return done.stdout

    def configure(self, *flags, fails=False):
        return self.call("cmake", "-B", "build", f"-DEBBTIDE_EXECUTABLE={EBBTIDE}", *flags, fails=fails)

    def expect(self, printed, regenerated):
        """Builds and runs the program, and returns the build's log."""
        log = self.call("cmake", "--build", "build")
        self.assertEqual(self.call("build/user").strip(), printed)
        self.assertEqual("Differentiating" in log, regenerated, log)
        return log

    def check_c(self, generator):
        self.write(C_PROJECT)
        self.configure("-G", generator, "-DFACTOR=1")
        self.expect("12 7 1", regenerated=True)
        self.configure()
        self.assertNotIn("Building", self.expect("12 7 1", regenerated=False))
        self.edit("my headers/inner.h", "1", "10")
        self.assertNotIn("scale_derivative", self.expect("120 7 1", regenerated=True))
        self.configure("-DFACTOR=2")
        self.expect("240 7 1", regenerated=True)

        self.edit("src/cube.c", "++calls;", "double lost(double); *y = lost(*x); return;")
        self.assertRegex(
            self.call("cmake", "--build", "build", fails=True), r"src/cube.c:6:\d+: error: 'lost'"
        )
        self.write(
            {"src/cube.c": C_PROJECT["src/cube.c"].replace('#include "outer.h"', "#define FROM_HEADER 3")}
        )
        (self.root / "my headers/inner.h").unlink()
        self.expect("72 7 1", regenerated=True)

    def test_c_with_ninja(self):
        self.check_c("Ninja")

    def test_c_with_make(self):
        self.check_c("Unix Makefiles")

    def test_fortran(self):
        self.write(FORTRAN_PROJECT)
        self.configure("-G", "Ninja")
        self.expect("288 144 2 32", regenerated=True)
        self.assertNotIn("Building", self.expect("288 144 2 32", regenerated=False))
        manifest = json.loads((self.root / "build/user_ebbtide/generated/ebbtide.json").read_text())
        self.assertEqual(manifest["derivatives"][0]["memory"], 2**20)
        self.edit("weight.inc", "1", "2")
        self.expect("1152 576 2 32", regenerated=True)
        self.edit("constants.f90", "3", "1")
        self.expect("128 64 2 32", regenerated=True)
        self.edit("factor.h", "1", "2")
        self.expect("512 256 2 32", regenerated=True)
        self.edit("main.f90", "twice_d(1d0, 1d0", "twice_d(1d0, 3d0")
        self.expect("512 256 6 32", regenerated=False)

    def test_an_owned_routine(self):
        self.write(
            {
                "CMakeLists.txt": START % "Fortran"
                + "add_executable(user main.f90 m.f90)\nebbtide_add_tangent(user HEAD f SOURCES m.f90)\n",
                "m.f90": "module m\nreal, private :: k = 3\ncontains\n"
                "subroutine f(x, y)\ny = k*x\nend\nend\n",
                "main.f90": "use m\ncall f_d(1., 1., y, yd, 0.)\nprint '(i0)', nint(yd)\nend\n",
            }
        )
        self.configure("-G", "Ninja")
        self.expect("3", regenerated=True)
        self.call(EBBTIDE, "own", "build/user_ebbtide/generated", "f_d")
        self.expect("3", regenerated=True)
        self.edit("user.owned/f_d.f90", "yd = ", "yd = k + ")
        self.expect("6", regenerated=True)
        self.edit("m.f90", "k*x", "k*x*x")
        self.assertIn("'f_d' is stale", self.call("cmake", "--build", "build", fails=True))

    def test_mpi_in_fortran_alone(self):
        self.write(MPI_PROJECT)
        self.configure("-G", "Ninja")
        self.call("cmake", "--build", "build")
        self.assertEqual(self.call(*MPIRUN, "-n", "2", "build/user").strip(), "6")

    def test_wrong_calls(self):
        for call, message in (
            ("ebbtide_add_adjoint(other HEAD f)", "no such target"),
            ("ebbtide_add_adjoint(user WRT x)", "HEAD must name"),
            ("ebbtide_add_tangent(user HEAD f VALUE)", "no keyword takes 'VALUE'"),
            ("ebbtide_add_adjoint(user HEAD f SOURCES g.c)", "SOURCES names"),
        ):
            self.write({"f.c": "", "CMakeLists.txt": START % "C" + f"add_library(user f.c)\n{call}\n"})
            self.assertIn(message, " ".join(self.configure("-G", "Ninja", fails=True).split()))
