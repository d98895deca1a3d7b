"""Derivatives that were generated with --profile."""

import json
import os
import re
import subprocess
import unittest

from explained import Explained, line_of, loop_at, value_of
from project import C_KERNEL, HEAD

THREADED = ("-O2", "-fopenmp")
TIMES = ("forward_ns", "replayed_ns", "reverse_ns")


class Profile(Explained):
    def program(self, mode, name, head, *flags, profile=True):
        folder = f"{mode}{'_profiled' * profile}"
        self.ebbtide(mode, *self.request(name, head), "--grain", "4", "-o", folder, *["--profile"] * profile)
        return self.build(folder, name, head, *flags)

    def profile(self, program, *sizes, **environment):
        """The results, and the report."""
        output, errors = self.run_tool(program, *map(str, sizes), EBBTIDE_PROFILE="run.json", **environment)
        whole = json.loads((self.root / "run.json").read_text())
        self.assertEqual((errors, whole["format"], len(whole["derivatives"])), ("", 1, 1))
        return output, whole["derivatives"][0]

    def site(self, report, name, comment):
        (found,) = (s for s in report["sites"] if s["where"].startswith(f"{name}:{line_of(name, comment)} "))
        return found

    def check_adjoint(self, name, n, m, steps):
        program = self.program("adjoint", name, "model", *THREADED)
        plain = self.program("adjoint", name, "model", *THREADED, profile=False)
        expected, _ = self.run_tool(plain, str(n), str(m), str(steps))
        self.assertNotIn("nan", expected)
        self.assertNotIn("profile", self.derivative_file("adjoint").read_text())
        explanation = self.explanation(*self.request(name, "model"))
        sizes = dict(n=n, m=m, steps=steps, smooth=1, start=[3 + i * i // 2 for i in range(n + 1)])
        for threads in ("1", "3"):
            output, report = self.profile(program, n, m, steps, OMP_NUM_THREADS=threads)
            self.assertEqual(output, expected)
            stored = sum(site["stored_bytes"] for site in report["sites"])
            self.assertEqual(stored, value_of(explanation["stored"], **sizes))
            times = [sum(site[key] for key in TIMES) for site in report["sites"]]
            self.assertEqual(times, sorted(times, reverse=True))
            # The loop may share a row with one that it is interleaved with.
            line = line_of(name, "stencil")
            rows = [site for site in report["sites"] if re.search(rf"(:|line ){line}\b", site["where"])]
            self.assertEqual([any(row[key] for row in rows) for key in TIMES], [True, False, True])

        output, replayed = self.profile(program, n, m, steps, EBBTIDE_MEMORY="least")
        self.assertEqual(output, expected)
        stencil = self.site(replayed, name, "stencil")
        self.assertGreater(min(stencil["replayed_ns"], stencil["stored_again_bytes"]), 0)
        return explanation, report, sizes

    def test_c(self):
        explanation, report, sizes = self.check_adjoint("stores.c", 24, 3, 12)
        for comment, routine in (
            ("triangle", "triangle_fwd"),
            ("rows", "rows_fwd"),
            ("stencil", "march_fwd"),
        ):
            formula = loop_at(explanation, "stores.c", comment)["stored_in_all"][routine]
            self.assertEqual(
                self.site(report, "stores.c", comment)["stored_bytes"], value_of(formula, **sizes)
            )

    def test_fortran(self):
        self.check_adjoint("stores.f90", 12, 9, 10)

    def test_tangent(self):
        expected, _ = self.run_tool(
            self.program("tangent", "stores.c", "model", profile=False), "9", "3", "200"
        )
        output, report = self.profile(self.program("tangent", "stores.c", "model"), 9, 3, 200)
        self.assertEqual(output, expected)
        self.assertGreater(self.site(report, "stores.c", "stencil")["forward_ns"], 0)
        self.assertEqual({site["stored_bytes"] + site["reverse_ns"] for site in report["sites"]}, {0})

    def test_cxx_from_several_threads_and_ranks(self):
        program = self.program("adjoint", "objects.cpp", "blend", "-fopenmp", "-DCALLERS=3")
        _, report = self.profile(program, 101, 0, 0)
        self.assertEqual(report["calls"], 3)
        self.assertEqual(self.site(report, "objects.cpp", "recurrence")["stored_bytes"], 3 * 100 * 16)

        with open(self.root / "errors", "a") as errors:
            ranks = [
                subprocess.Popen(
                    [program, "9", "0", "0"],
                    env={**os.environ, name: str(k)},
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                )
                for k, name in enumerate(("OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"))
            ]
            self.assertEqual([rank.wait(60) for rank in ranks], [0, 0, 0])
        tables = sorted((self.root / "errors").read_text().split("ebbtide: ")[1:])
        for k, table in enumerate(tables):
            self.assertRegex(
                table, f"(?s)^profile of blend_b on rank {k}, 3 calls\n.*in all\nmost is stored by .*%\n$"
            )
        self.assertEqual(len(tables), 3)

        self.run_tool(program, "9", "0", "0", EBBTIDE_PROFILE="run.txt", PMI_RANK="12")
        self.assertIn("on rank 12", (self.root / "run.12.txt").read_text())
        _, errors = self.run_tool(program, "9", "0", "0", EBBTIDE_PROFILE="nowhere/run.txt")
        self.assertRegex(errors, "cannot write the profile to 'nowhere/run.txt'.*\nebbtide: profile of")

    def test_the_key_is_kept_in_the_manifest(self):
        self.write("f.c", C_KERNEL)
        self.write(
            "ebbtide.toml", 'files = "f.c"\noutput = "out"\n[[derivative]]\nhead = "f"\nprofile = true'
        )
        self.ebbtide()
        self.ebbtide("tangent", "f.c", *HEAD, "-o", "out")
        derivatives = self.manifest()["derivatives"]
        self.assertEqual(
            {d["mode"]: d.get("profile") for d in derivatives}, {"adjoint": True, "tangent": None}
        )
        self.assertEqual(self.derivative_file().read_text().count("ebbtide_profile_open"), 1)


if __name__ == "__main__":
    unittest.main()
