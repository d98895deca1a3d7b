"""StableHLO modules run under jaxlib, in the environment that ./run makes, and match the CPU."""

import json
import os
import subprocess
from pathlib import Path

from device_cases import CHANNEL, DIFFUSION, HEAT, MARCH, TWO_LAUNCHES, WORKLOAD_CASES, apart, call, distance
from project import HEAD, Project

HERE = Path(__file__).parent
PYTHON = os.environ.get("JAX_PYTHON", HERE.parents[1] / "build/venv/bin/python")


class StableHlo(Project):
    def run_module(self, name, values):
        done = subprocess.run(
            [PYTHON, HERE / "run_stablehlo.py", self.root / "out" / name],
            input=json.dumps(values, default=list),
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def compare(self, case, mode):
        sizes = [f"--set={name}={v}" for name, v in case.parameters.items() if isinstance(v, int)]
        if case is MARCH:
            sizes.append("--set=x=300,k=300")
        self.ebbtide(*case.command(mode, "stablehlo"), *sizes, "-o", "out")
        folder = f"{case.head}_{mode}"
        self.ebbtide(*case.command(mode, "cpu"), "-o", folder, "--library", f"{folder}/lib.so")
        name = case.symbol(mode).rstrip("_") + ".mlir"
        expected = apart(call, self.root / folder / "lib.so", case, mode)
        self.assertLess(distance(expected, self.run_module(name, case.arguments(mode))), case.tolerance)
        return (self.root / "out" / name).read_text()

    def test_stencils_become_operations_on_whole_tensors(self):
        for case in [HEAT, TWO_LAUNCHES, *([DIFFUSION, CHANNEL] if WORKLOAD_CASES else [])]:
            for mode in ("port", "adjoint"):
                with self.subTest(head=case.head, mode=mode):
                    self.assertNotRegex(self.compare(case, mode), r"stablehlo\.(while|gather|scatter)")

    def test_a_time_loop_is_a_while(self):
        self.assertIn("stablehlo.while", self.compare(MARCH, "port"))
        self.compare(MARCH, "adjoint")

    def test_the_squaring_kernel(self):
        grid = "grid_x=2,grid_y=1,grid_z=1,block_x=4,block_y=1,block_z=1,n=5"
        source = str(TWO_LAUNCHES.source)
        self.ebbtide("port", source, "--head", "square", "--target", "stablehlo", "--set", grid, "-o", "out")
        found = self.run_module("square.mlir", {"x": [1, 2, 3, 4, 5], "y": [0] * 5})
        self.assertEqual(found, {"y": [1, 4, 9, 16, 25]})

    def test_the_gradient_of_the_sum_of_squares_is_2x(self):
        source = self.write(
            "f.c",
            "void f(int n, double *x, double *y) { *y = 0; for (int i = 0; i < n; i++) *y += x[i] * x[i]; }",
        )
        self.assertIn(
            "--set n=N", self.refused("adjoint", source, *HEAD, "--target", "stablehlo", "-o", "out")
        )
        self.ebbtide("adjoint", source, *HEAD, "--target", "stablehlo", "--set", "n=3", "-o", "out")
        found = self.run_module("f_b.mlir", {"x": [1, -2, 3.5], "xb": [0] * 3, "y": [0], "yb": [1]})
        self.assertEqual(found["xb"], [2, -4, 7])
