"""`ebbtide check` on several MPI ranks."""

import os
import shutil
import subprocess
import unittest

from project import C_KERNEL, EBBTIDE, HEAD, Project

# Only integers travel, so that these tests hold the check to account and not the rules for MPI.
COUNTING = """\
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static int calls;
static int big[50000], got[50000];
void f(int n, int right, int left, int trouble, MPI_Comm comm, const double *x, double *y)
{
    int rank, total;
    MPI_Comm_rank(comm, &rank);
    if (rank == 1 && trouble == 1) abort();
    if (rank == 1 && trouble == 2) { puts("giving up"); MPI_Abort(comm, 3); }
    if (rank == 1 && trouble == 3) sleep(100);
    calls++;
    big[49999] = calls + rank;
    MPI_Sendrecv(big, 50000, MPI_INT, right, 0, got, 50000, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE);
    MPI_Allreduce(&calls, &total, 1, MPI_INT, MPI_SUM, comm);
    for (int i = 0; i < n; i++) y[i] = x[i] * x[i] * (total + got[49999]);
}
"""
NEIGHBOURS = ("--set", "right=(rank+1)%ranks", "--set", "left=modulo(rank-1,ranks)")

COUNTING_MAIN = """\
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
void f(int, int, int, int, MPI_Comm, const double *, double *);
int main(int count, char **words)
{
    int rank, ranks;
    MPI_Comm reversed;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_rank(reversed, &rank);
    if (rank == 0 && strcmp(words[1], "exits") == 0) exit(7);
    double x[8], y[8] = {0};
    for (int i = 0; i < 8; i++) x[i] = 1 + i + 10 * rank;
    for (int t = 0; t < 3 && (rank > 0 || strcmp(words[1], "idles") != 0); t++)
        f(4 + rank, (rank + 1) % ranks, (rank + ranks - 1) % ranks, 0, reversed, x, y);
    MPI_Finalize();
}
"""

FORTRAN_COUNTING = """\
module solver
  use mpi
  type layout
    integer :: comm
  end type
contains
  subroutine count_ranks(over, total)
    integer :: over, total, ierr
    total = 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, over, ierr)
  end subroutine
  subroutine f(n, ranks, team, x, y)
    integer :: n, ranks, total
    type(layout) :: team
    real(8) :: x(n), y(n)
    call count_ranks(team%comm, total)
    if (total /= ranks) stop 'another count'
    y = total*sin(x)
  end subroutine
end module
"""

# The sum has the order in which the ranks happen to report.
REPORTS = """\
#include <mpi.h>
#include <unistd.h>
void f(MPI_Comm comm, const double *x, double *y)
{
    int rank, ranks;
    double part[8];
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    for (int i = 0; i < 8; i++) y[i] = part[i] = x[i] * x[i];
    usleep(getpid() * 7919 % 5 * 1000);
    if (rank > 0) MPI_Send(part, 8, MPI_DOUBLE, 0, 0, comm);
    for (int k = 1; rank == 0 && k < ranks; k++) {
        MPI_Recv(part, 8, MPI_DOUBLE, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
        for (int i = 0; i < 8; i++) y[i] += part[i];
    }
}
"""

LOADER = """\
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    MPI_Init(0, 0);
    int world = MPI_Comm_c2f(MPI_COMM_WORLD), total;
    void (*count)(int *, int *) = dlsym(dlopen("./k.so", RTLD_NOW), "__solver_MOD_count_ranks");
    count(&world, &total);
    printf("%d\\n", total);
    return MPI_Finalize();
}
"""


@unittest.skipUnless(shutil.which("mpirun"), "MPI is not installed")
class Ranks(Project):
    def check(self, *words, status=0, **environment):
        source = self.write("k.c", COUNTING)
        return self.ebbtide("check", source, *HEAD, *words, status=status, **environment)

    def in_trouble(self, trouble, *words):
        return self.check("--ranks", "2", *NEIGHBOURS, "--set", f"trouble={trouble}", *words, status=1)

    def on_real_data(self, arguments, *words, status=0):
        main = self.write("main.c", COUNTING_MAIN)
        return self.check(main, "--ranks", "3", "--run", arguments, *words, status=status)

    def test_each_call_starts_afresh_on_every_rank(self):
        report = self.check("--ranks", "3", *NEIGHBOURS, "--set", "n=4+rank")
        for line in ("on 3 ranks", "comm = MPI_COMM_WORLD", "right = 0 on rank 2", "x[6] = 0.5:1.5"):
            self.assertIn(line, report)

    def test_a_head_that_calls_mpi_needs_no_flag(self):
        self.assertIn("on 1 rank", self.check(*NEIGHBOURS, CC="gcc"))

    def test_an_integer_that_reaches_mpi_is_a_communicator(self):
        self.write("k.f90", FORTRAN_COUNTING)
        self.write(
            "ebbtide.toml",
            'files = ["k.f90"]\nhead = "f"\nwrt = ["x"]\nof = ["y"]\n'
            '[check]\nranks = 2\nset = ["ranks=ranks"]\n',
        )
        report = self.ebbtide("check")
        self.assertIn("on 2 ranks", report)
        self.assertIn("team%comm = MPI_COMM_WORLD", report)

    def test_the_order_of_messages_may_change_the_rounding(self):
        report = self.ebbtide("check", self.write("k.cpp", REPORTS), *HEAD, "--ranks", "3")
        self.assertIn("comm = MPI_COMM_WORLD", report)
        self.assertIn("the head takes messages in any order", report)

    def test_trouble_on_one_rank_ends_them_all(self):
        self.assertIn("the original on rank 1 was killed by signal 6", self.in_trouble(1))
        self.assertIn("on rank 1 called MPI_Abort; its last output: giving up", self.in_trouble(2))
        self.assertIn("on ranks 0, 1 did not return within 1 second", self.in_trouble(3, "--timeout", "1"))
        self.assertRegex(self.check("--ranks", "2", status=1), "an MPI call failed: .*[Ii]nvalid rank")

    def test_an_error_on_one_rank_fails_the_check(self):
        source = self.write("k.c", "void f(double a, double x, double *y) { *y = a * x * x; }\n")
        for mode in ("tangent", "adjoint"):
            self.ebbtide(mode, source, *HEAD, "-o", "out")
        derivatives = self.derivative_file()
        text = derivatives.read_text()
        start = text.index("{", text.index("void f_d(")) + 1
        derivatives.write_text(text[:start] + "if (a == 3) xd *= 2;" + text[start:])
        words = ("check", source, *HEAD, "--use", "out", "--set", "a=1+rank", "--ranks")
        self.ebbtide(*words, "2")
        report = self.ebbtide(*words, "3", status=1)
        self.assertIn(" on rank 2, and at nearby points too", report)
        self.assertIn("not the transpose", report)

    def test_real_data_of_unequal_sizes(self):
        report = self.on_real_data('"it\'s" : -n', "--at", "2", "--time")
        self.assertIn("on 3 ranks, at arrival 2", report)
        self.assertIn("x, 15 elements in all = 1:26", report)
        self.assertIn("extra memory", report)

    def test_a_rank_that_does_not_arrive_is_named(self):
        self.assertIn(
            "rank 2 never reached 'f'; it exited with status 7", self.on_real_data("exits", status=1)
        )
        self.assertIn(
            "rank 2 never reached 'f'; it called MPI_Finalize", self.on_real_data("idles", status=1)
        )

    def test_under_mpirun_there_is_one_report(self):
        def launch(*words):
            allowed = (
                "OMPI_ALLOW_RUN_AS_ROOT",
                "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
                "OMPI_MCA_rmaps_base_oversubscribe",
            )
            return subprocess.run(
                [
                    "mpirun",
                    "-n",
                    "3",
                    EBBTIDE,
                    "check",
                    self.write("k.c", COUNTING),
                    *HEAD,
                    *NEIGHBOURS,
                    *words,
                ],
                cwd=self.root,
                env={**os.environ, **dict.fromkeys(allowed, "1")},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=300,
                check=False,
            )

        done = launch()
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(done.stdout.count("check passed"), 1)
        self.assertIn("on 3 ranks", done.stdout)
        done = launch("--ranks", "2")
        self.assertEqual(done.returncode, 2)
        self.assertEqual(done.stderr.count("the launcher has started 3 ranks"), 1)

    def test_bad_flags_and_launchers(self):
        words = ("check", self.write("k.c", C_KERNEL), *HEAD, "--ranks")
        self.refused(*words, "0", status=2)
        self.assertIn("gives no number on rank 0", self.refused(*words, "2", "--set", "n=4/rank", status=2))
        self.assertIn("'no-launcher' was not found", self.refused(*words, "2", MPIEXEC="no-launcher"))
        self.assertIn("did not start rank 0", self.refused(*words, "2", MPIEXEC="false"))

    def test_a_library_shares_the_constants_of_fortran_with_mpi(self):
        self.ebbtide(
            "adjoint", self.write("k.f90", FORTRAN_COUNTING), *HEAD, "-o", "out", "--library", "k.so"
        )
        self.write("load.c", LOADER)
        subprocess.run(["mpicc", "load.c", "-o", "load", "-ldl"], cwd=self.root, check=True)
        done = subprocess.run(
            ["./load"], cwd=self.root, capture_output=True, text=True, timeout=60, check=True
        )
        self.assertEqual(done.stdout, "1\n")
