"""A user's folder in which tests run `ebbtide` ($EBBTIDE, or the one in build/bin)."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

EBBTIDE = Path(os.environ.get("EBBTIDE", Path(__file__).parents[2] / "build/bin/ebbtide")).resolve()
HEAD = ("--head", "f", "--wrt", "x", "--of", "y")

C_KERNEL = """\
#include <math.h>
/* A stencil. */
void f(int n, const double *x, double *y)
{
    for (int i = 1; i < n; i++)
        y[i] = sin(x[i]) * x[i - 1];
}
"""

FORTRAN_KERNEL = """\
! A stencil.
subroutine f(n, x, y)
    integer :: n, i
    real(8) :: x(n), y(n)
    do i = 2, n
        y(i) = sin(x(i))*x(i - 1)
    end do
end subroutine f
"""


class Project(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name)

    def write(self, name: str, content: str | bytes) -> str:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def ebbtide(self, *words: str, status: int = 0, **environment: str) -> str:
        done = subprocess.run(
            [str(EBBTIDE), *words],
            cwd=self.root,
            env={**os.environ, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=300,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout)
        self.assertNotIn("internal error", done.stdout)
        return done.stdout

    def snapshot(self) -> dict[Path, tuple[bytes, int] | None]:
        """Every folder, and every file with its content and time."""
        return {
            p: (p.read_bytes(), p.stat().st_mtime_ns) if p.is_file() else None for p in self.root.rglob("*")
        }

    def refused(self, *words: str, status: int = 1, **environment: str) -> str:
        before = self.snapshot()
        message = self.ebbtide(*words, status=status, **environment)
        self.assertEqual(self.snapshot(), before)
        return message

    def manifest(self, folder: str = "out") -> Any:
        return json.loads((self.root / folder / "ebbtide.json").read_text())

    def derivative_file(self, folder: str = "out") -> Path:
        (name,) = (
            u["file"] for u in self.manifest(folder)["compile"] if u["role"] in ("derivative", "replacement")
        )
        return Path(self.root, folder, name)
