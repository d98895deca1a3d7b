"""Times ebbtide-fwi beside Devito, and its gradient beside its forward run. docs/fwi.md has the method."""

import importlib
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

FWI = Path(os.environ.get("EBBTIDE_FWI", Path(__file__).parents[1] / "build/bin/ebbtide-fwi"))
SIDES, STEPS, TURNS = (136, 160), 30, 3
# The medium, its cells, the absorbing layer, the steps, and how many of those can be stored in 12 GB.
GRADIENTS = (
    ("isotropic", "104,104,104", 16, 600, 100),
    ("anisotropic", "72,72,72", 12, 400, 80),
    ("isotropic", "400,104", 16, 1500, 1500),
    ("isotropic", "32,32,32", 16, 600, 600),
    ("anisotropic", "24,24,24", 12, 400, 400),
)


def benchmark(*words: object) -> dict[str, str]:
    command = [str(word) for word in (FWI, "benchmark", "--quiet", *words)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {line[:20].strip(): line[20:] for line in lines}


def figure(text: str) -> float:
    return float(text.split()[0])


def devito_run(side: int) -> Callable[[], float]:
    """The same equations and order, without absorbing layers. A call gives millions of cells a second."""
    os.environ.update(DEVITO_LANGUAGE="openmp", DEVITO_LOGGING="ERROR")
    dv = importlib.import_module("devito")
    warnings.simplefilter("ignore")
    grid = dv.Grid(shape=(side,) * 3, extent=(10.0 * (side - 1),) * 3)
    v = dv.VectorTimeFunction(name="v", grid=grid, space_order=8, time_order=1)
    stress = dv.TensorTimeFunction(name="s", grid=grid, space_order=8, time_order=1)
    lam, mu, b = (dv.Function(name=name, grid=grid, space_order=8) for name in ("lam", "mu", "b"))
    lam.data_with_halo[:], mu.data_with_halo[:], b.data_with_halo[:] = 6, 6, 0.5
    dt = grid.stepping_dim.spacing
    strain = dv.grad(v.forward) + dv.grad(v.forward).transpose(inner=False)
    operator = dv.Operator(
        [
            dv.Eq(v.forward, v + dt * b * dv.div(stress)),
            dv.Eq(stress.forward, stress + dt * (lam * dv.diag(dv.div(v.forward)) + mu * strain)),
        ]
    )
    operator.apply(time_M=1, dt=1.0)

    def run() -> float:
        start = time.perf_counter()
        operator.apply(time_M=STEPS - 1, dt=1.0)
        return side**3 * STEPS / (time.perf_counter() - start) / 1e6

    return run


def beats_devito(side: int) -> bool:
    devito, theirs, ours = devito_run(side), [], []
    cube = ("--medium", "isotropic", "--shape", f"{side},{side},{side}", "--steps", STEPS, "--gradients", 0)
    for _ in range(TURNS):
        theirs.append(devito())
        ours.append(benchmark(*cube))
    best = max(ours, key=lambda found: figure(found["forward"]))
    ratio = figure(best["forward"]) / max(theirs)
    print(f"{best['grid']}: {best['forward']}; {best['T_eff']}")
    print(f"  Devito: {max(theirs):.1f} million cells a second; {ratio:.2f} times that, and the least is 1")
    return ratio >= 1


def has_cheap_gradient(medium: str, shape: str, layer: int, steps: int, stored_steps: int) -> bool:
    job = ("--medium", medium, "--shape", shape, "--absorbing", layer)
    whole = benchmark(*job, "--steps", stored_steps)
    all_bytes = figure(whole["stored"]) * 1e6 * steps / stored_steps
    tenth = benchmark(*job, "--steps", steps, "--memory", int(all_bytes / 10))
    print(f"{whole['grid']}: {whole['forward']}")
    print(f"  gradient: {whole['gradient']}; the most is 4. Stored {whole['stored']}")
    print(f"  in a tenth: {tenth['gradient']}; the most is 5. Stored {tenth['stored']}", flush=True)
    return figure(whole["gradient"]) <= 4 and figure(tenth["gradient"]) <= 5


if __name__ == "__main__":
    sys.exit(0 if all([*map(beats_devito, SIDES), *(has_cheap_gradient(*case) for case in GRADIENTS)]) else 1)
