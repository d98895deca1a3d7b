"""Derivatives of programs that pass messages, run under mpirun."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from project import HEAD, Project

HERE = Path(__file__).parent / "mpi"
HEADS = {
    "messages.c": ("spectral_elements", "first_come", "probed", "root_apart", "uneven", "long_run", "steady"),
    "halos.cpp": ("with_classes",),
    "modules.f90": ("with_types", "with_sections", "with_records", "with_elements"),
    "roles.c": ("two_flags", "farm", "one_left_out", "own_offset"),
    "records.c": ("particles", "spectra", "lasting_buffers"),
    "included.f": ("oldest",),
    "stepping.c": ("until_done", "nested", "pipelined", "implicit", "kept_in_a_record", "from_the_heap"),
}
LAUNCHING = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMP_WAIT_POLICY": "passive",
}
STRICT = {"CFLAGS": "-O1 -Wall -Werror", "CXXFLAGS": "-O1 -Wall -Werror", "FFLAGS": "-O2"}


def c_head(body: str) -> str:
    return f"#include <mpi.h>\nvoid f(int n, double *x, double *y)\n{{\n{body}\n}}\n"


@unittest.skipUnless(shutil.which("mpirun"), "MPI is not installed")
class Messages(Project):
    def build(self, heads: dict[str, tuple[str, ...]]) -> None:
        tables = "".join(f'[[derivative]]\nhead = "{head}"\n' for names in heads.values() for head in names)
        self.write(
            "ebbtide.toml",
            f'files = {list(heads)}\noutput = "out"\nlibrary = "libheads.so"\ngrain = 2\n'
            f'mode = ["tangent", "adjoint"]\nwrt = "x"\nof = "y"\nmemory = "100M"\n{tables}',
        )
        self.assertNotIn("warning", self.ebbtide(**STRICT))
        linking = ["-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lheads", "-lm"]
        subprocess.run(
            ["mpicc", HERE / "transposes.c", "-o", "transposes", *linking], cwd=self.root, check=True
        )

    def launch(self, ranks: int, names: list[str], **environment: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["mpirun", "-np", str(ranks), "./transposes", *names],
            cwd=self.root,
            env={**os.environ, **LAUNCHING, "OMP_NUM_THREADS": "1", **environment},
            capture_output=True,
            text=True,
            timeout=200,
            check=False,
        )

    def test_each_pattern_transposes_and_has_the_same_bits_when_replayed(self):
        for name in HEADS:
            shutil.copy(HERE / name, self.root)
        self.build(HEADS)
        names = [head + ("_" if ".f" in name else "") for name, heads in HEADS.items() for head in heads]
        for ranks in (1, 3):
            stored = self.launch(ranks, names)
            self.assertEqual(stored.stdout.count("ok "), len(names), stored.stdout + stored.stderr)
        replayed = self.launch(3, names, EBBTIDE_MEMORY="least", EBBTIDE_REPORT="1", OMP_NUM_THREADS="2")
        self.assertEqual(replayed.stdout, stored.stdout, replayed.stderr)
        for name in HEADS.keys() - {"records.c", "roles.c"}:
            self.assertRegex(replayed.stderr, rf"{name}:\d+.* [1-9]\d* (steps )?recomputed")

    def test_an_open_request_stops_all_ranks_at_its_line(self):
        body = """int rank; MPI_Request request;
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            for (int i = 0; i < n; i++) y[i] = x[i] * x[i];
            if (rank == 1) MPI_Irecv(y, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);"""
        self.build({self.write("open.c", c_head(body)): ("f",)})
        done = self.launch(2, ["f"])
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stderr, r"open\.c:7.*never completed")

    def test_swapped_fields_that_are_buffers_are_measured_and_reach_a_device(self):
        request = (str(HERE / "in_place.c"), "--head", "swapped", "--wrt", "g->h", "--of", "swapped")
        request += ("--target", "opencl")
        self.assertNotIn("stays on the host", self.ebbtide("adjoint", *request, "-o", "out"))
        sizes = ("--set", "g->nx=9", "--set", "g->ny=7", "--extent", "g->h=88", "--ranks", "2")
        self.assertIn("check passed", self.ebbtide("check", *request, *sizes))

    def test_a_length_that_a_message_brings_is_not_known_on_entry(self):
        head = "sized_by_message"
        request = (str(HERE / "in_place.c"), "--head", head, "--wrt", "g->h", "--of", head)
        self.assertIn("extent cannot be told", self.refused("adjoint", *request, "-o", "out"))

    def test_a_buffer_is_lent_to_a_kernel_under_two_names_on_a_single_rank(self):
        request = (str(HERE / "in_place.c"), "--head", "two_names", "--wrt", "x", "--of", "y")
        sizes = ("--set", "n=500", "--extent", "x=2*n", "--extent", "u=2*n")
        self.assertIn("check passed", self.ebbtide("check", *request, *sizes, "--target", "opencl"))

    def test_passive_messages_are_left_alone(self):
        body = """double spacing = 0.1, other; int count = n;
            MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            MPI_Sendrecv(&spacing, 1, MPI_DOUBLE, 0, 1, &other, 1, MPI_DOUBLE, 0, 1, MPI_COMM_SELF,
                         MPI_STATUS_IGNORE);
            MPI_Sendrecv(x, 1, MPI_DOUBLE, 0, 2, y, 1, MPI_DOUBLE, 0, 2, MPI_COMM_SELF, MPI_STATUS_IGNORE);
            y[1] = x[1] * other / count;"""
        self.ebbtide("adjoint", self.write("k.c", c_head(body)), *HEAD, "-o", "out")
        derivative = self.derivative_file().read_text().split("void f_b(")[1]
        for call in ("MPI_Allreduce(", "MPI_Sendrecv(&spacing", "ebbtide_mpi_sendrecv_bwd("):
            self.assertEqual(derivative.count(call), 1, call)

    def test_what_has_no_rule_is_refused_by_name(self):
        world = "MPI_COMM_WORLD"
        for name, body in {
            "MPI_Put": "extern MPI_Win w; MPI_Put(x, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, w); y[0] = 1;",
            "MPI_Get": "extern MPI_Win w; MPI_Get(y, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, w); y[1] = x[1];",
            "MPI_Mrecv": "MPI_Message m; MPI_Mrecv(y, 1, MPI_DOUBLE, &m, 0); "
            f"MPI_Send(x, 1, MPI_DOUBLE, 0, 0, {world});",
            "MPI_Send": f"extern MPI_Datatype t; MPI_Send(MPI_BOTTOM, 1, t, 0, 0, {world}); y[0] = x[0];",
            "MPI_Get_address": "MPI_Aint at[2]; MPI_Get_address(x, at); MPI_Get_address(y, at + 1); "
            "y[0] = x[0];",
            "MPI_Startall": "extern MPI_Request r[2]; MPI_Startall(2, r); y[0] = x[0];",
            "MPI_Bcast": "struct { double a, b; } s = {1, x[0]}; "
            f"MPI_Bcast(&s.a, 2, MPI_DOUBLE, 0, {world}); y[0] = s.b;",
        }.items():
            source = self.write("k.c", c_head(body))
            for mode in ("tangent", "adjoint"):
                with self.subTest(name=name, mode=mode):
                    self.assertRegex(
                        self.refused(mode, source, *HEAD, "-o", "out"), rf"k\.c:4:\d+: error: '{name}'"
                    )
