"""Runs clang-tidy on every source that the build compiles. Usage: tidy.py BUILD_FOLDER JOBS"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def files_using_flang(build: Path) -> set[Path]:
    """Clang takes Flang's headers only as C++17. Ninja knows who includes them, directly or not."""
    log = subprocess.run(
        ["ninja", "-C", build, "-t", "deps"], capture_output=True, text=True, check=True
    ).stdout
    records = [record.splitlines() for record in log.split("\n\n") if "/include/flang/" in record]
    return {(build / record[1].strip()).resolve() for record in records}


def main() -> int:
    build, jobs = Path(sys.argv[1]).resolve(), int(sys.argv[2])
    compiled = {
        Path(entry["file"]).resolve() for entry in json.loads((build / "compile_commands.json").read_text())
    }
    flang = files_using_flang(build)
    sources = [path for path in compiled if path.suffix in (".c", ".cpp") and not path.is_relative_to(build)]

    def is_clean(source: Path) -> bool:
        standard = ["--extra-arg=-std=c++17", "--extra-arg=-Wno-c++20-extensions"] if source in flang else []
        command = [
            "clang-tidy-22",
            "--quiet",
            "-p",
            str(build),
            "--extra-arg=-Wno-error",
            *standard,
            str(source),
        ]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )
        if done.returncode:
            print(done.stdout, flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(is_clean, sorted(sources, key=lambda path: (path not in flang, path))))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
