"""Times the generation of one derivative. The program is on PATH, or named by $EBBTIDE."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

REPEATS = 3


@dataclass
class Measurement:
    seconds: float  # The best of REPEATS.
    lines: int  # Of the derivative, without the runtime.


def measure(mode: str, source: Path, head: str, wrt: str, of: str) -> Measurement:
    command = [
        os.environ.get("EBBTIDE", "ebbtide"),
        mode,
        str(source),
        "--head",
        head,
        "--wrt",
        wrt,
        "--of",
        of,
    ]
    times = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "out")
            start = time.perf_counter()
            done = subprocess.run([*command, "-o", str(out)], capture_output=True, text=True, check=False)
            times.append(time.perf_counter() - start)
            if done.returncode:
                sys.exit(f"ebbtide {mode} failed on {source.name}:\n{done.stderr}")
            written = [path for path in out.rglob("*" + source.suffix) if not path.name.startswith("ebbtide")]
            lines = sum(path.read_bytes().count(b"\n") for path in written)
    return Measurement(min(times), lines)
