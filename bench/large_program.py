"""Time and memory to generate the derivatives of a solver of 100,000 lines, all of which the head reaches."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EBBTIDE = os.environ.get("EBBTIDE", "ebbtide")
ROUTINES_PER_FILE = 20
MOST_SECONDS = 60
MOST_MEGABYTES = 2048

FORTRAN_ROUTINE = """\
  subroutine step_{id}(n, m, u, r)
    integer, intent(in) :: n, m
    real(8), intent(inout) :: u(n, m), r(n, m)
    real(8) :: flux(n, m), left, right, speed, total
    integer :: i, j
    if (verbose_{file} > 1) write (*, '(a,i6)') 'entering', {id}
    flux = 0
    do j = 1, m
      do i = 1, n - 1
        left = u(i, j)
        right = u(i + 1, j)
        speed = max(abs(left), abs(right))
        flux(i, j) = 0.25d0*(left**2 + right**2) - 0.5d0*speed*(right - left)
      end do
    end do
    do j = 2, m - 1
      do i = 2, n - 1
        r(i, j) = flux(i - 1, j) - flux(i, j) + {id}d-4*(u(i, j + 1) - 2*u(i, j) + u(i, j - 1))
      end do
    end do
    total = 0
    do j = 1, m
      r(1, j) = r(2, j)
      r(n, j) = r(n - 1, j)
      total = total + r(1, j)**2
    end do
    if (total > 1) then
      gain_{file} = 1/sqrt(total)
    else
      gain_{file} = 1
    end if
    do i = 2, n
      r(i, 1) = r(i, 1) - 0.1d0*r(i - 1, 1)/(1 + u(i, 1)**2)
    end do
    u = u + 1d-3*gain_{file}*r
    calls_{file} = calls_{file} + 1
    if (calls_{file} < 0) error stop 'too many calls'
  end subroutine step_{id}
"""

C_ROUTINE = """\
static void step_{id}(int n, int m, double u[m][n], double r[m][n])
{{
    double flux[m][n];
    if (verbose > 1)
        printf("entering %d\\n", {id});
    for (int j = 0; j < m; j++) {{
        for (int i = 0; i < n - 1; i++) {{
            const double left = u[j][i];
            const double right = u[j][i + 1];
            const double speed = fmax(fabs(left), fabs(right));
            flux[j][i] = 0.25 * (left * left + right * right) - 0.5 * speed * (right - left);
        }}
    }}
    for (int j = 1; j < m - 1; j++) {{
        for (int i = 1; i < n - 1; i++) {{
            r[j][i] = flux[j][i - 1] - flux[j][i] + {id}e-4 * (u[j + 1][i] - 2 * u[j][i] + u[j - 1][i]);
        }}
    }}
    double total = 0;
    for (int j = 0; j < m; j++) {{
        r[j][0] = r[j][1];
        r[j][n - 1] = r[j][n - 2];
        total += r[j][0] * r[j][0];
    }}
    double gain = 1;
    if (total > 1) {{
        gain = 1 / sqrt(total);
    }}
    for (int i = 1; i < n; i++) {{
        r[0][i] -= 0.1 * r[0][i - 1] / (1 + u[0][i] * u[0][i]);
    }}
    for (int j = 0; j < m; j++) {{
        for (int i = 0; i < n; i++) {{
            u[j][i] += 1e-3 * gain * r[j][i];
        }}
    }}
    calls++;
}}
"""


def routine_ids(file: int) -> range:
    return range(file * ROUTINES_PER_FILE, (file + 1) * ROUTINES_PER_FILE)


def fortran_files(count: int) -> dict[str, str]:
    signature = (
        "(n, m, u, r)\n    integer, intent(in) :: n, m\n    real(8), intent(inout) :: u(n, m), r(n, m)\n"
    )
    files = {
        f"part_{k}.f90": f"module part_{k}\n  implicit none\n  private\n  public :: stage_{k}\n"
        f"  integer :: verbose_{k} = 0, calls_{k} = 0\n  real(8) :: gain_{k}\ncontains\n"
        + "".join(FORTRAN_ROUTINE.format(id=i, file=k) for i in routine_ids(k))
        + f"  subroutine stage_{k}{signature}"
        + "".join(f"    call step_{i}(n, m, u, r)\n" for i in routine_ids(k))
        + f"  end subroutine stage_{k}\nend module part_{k}\n"
        for k in range(count)
    }
    uses = "".join(f"    use part_{k}\n" for k in range(count))
    calls = "".join(f"    call stage_{k}(n, m, u, r)\n" for k in range(count))
    files["solver.f90"] = (
        "subroutine f" + signature.replace("\n", "\n" + uses, 1) + calls + "end subroutine f\n"
    )
    return files


def c_files(count: int) -> dict[str, str]:
    signature = "(int n, int m, double u[m][n], double r[m][n])"
    files = {
        f"part_{k}.c": "#include <math.h>\n#include <stdio.h>\nstatic int verbose, calls;\n"
        + "".join(C_ROUTINE.format(id=i) for i in routine_ids(k))
        + f"void stage_{k}{signature}\n{{\n"
        + "".join(f"    step_{i}(n, m, u, r);\n" for i in routine_ids(k))
        + "}\n"
        for k in range(count)
    }
    prototypes = "".join(f"void stage_{k}{signature};\n" for k in range(count))
    calls = "".join(f"    stage_{k}(n, m, u, r);\n" for k in range(count))
    files["solver.c"] = f"{prototypes}void f{signature}\n{{\n{calls}}}\n"
    return files


def measure(files: dict[str, str], mode: str, folder: Path) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    for name, text in files.items():
        (folder / name).write_text(text)
    command = [EBBTIDE, mode, *files, "--head", "f", "--wrt", "u", "--of", "u", "-o", "out"]
    with (folder / "log").open("w") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit((folder / "log").read_text()[-2000:])
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> int:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 128
    within_limits = True
    print(f"{'language':10}{'mode':9}{'lines':>9}{'seconds':>9}{'MB':>7}")
    for language, files in (("Fortran", fortran_files(count)), ("C", c_files(count))):
        lines = sum(text.count("\n") for text in files.values())
        for mode in ("adjoint", "tangent"):
            with tempfile.TemporaryDirectory() as folder:
                seconds, megabytes = measure(files, mode, Path(folder))
            print(f"{language:10}{mode:9}{lines:9}{seconds:9.1f}{megabytes:7.0f}", flush=True)
            within_limits &= seconds < MOST_SECONDS and megabytes < MOST_MEGABYTES
    return 0 if within_limits else 1


if __name__ == "__main__":
    sys.exit(main())
