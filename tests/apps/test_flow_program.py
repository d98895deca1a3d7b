"""Runs `ebbtide-flow` ($EBBTIDE_FLOW, or the one in build/bin) as a user would."""

import ctypes
import ctypes.util
import math
import os
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

FLOW = Path(os.environ.get("EBBTIDE_FLOW", Path(__file__).parents[2] / "build/bin/ebbtide-flow")).resolve()
NETCDF = ctypes.CDLL(ctypes.util.find_library("netcdf"))
SMALL = ("--points", "12")
QUICK = (*SMALL, "--no-figure")


def read_variable(path, name, count):
    file, variable, values = ctypes.c_int(), ctypes.c_int(), (ctypes.c_double * count)()
    assert NETCDF.nc_open(bytes(path), 0, ctypes.byref(file)) == 0
    assert NETCDF.nc_inq_varid(file, name.encode(), ctypes.byref(variable)) == 0
    assert NETCDF.nc_get_var_double(file, variable, values) == 0
    NETCDF.nc_close(file)
    return list(values)


def number(summary, label):
    (line,) = (line for line in summary.splitlines() if line.startswith(label + "  "))
    return float(line[len(label) :].split()[0].rstrip(","))


class FlowProgram(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name)

    def flow(self, *words, status=0, **how):
        done = subprocess.run(
            [FLOW, *words], cwd=self.root, capture_output=True, text=True, timeout=120, check=False, **how
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def files(self):
        return {path.name: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def refused(self, message, *words, status=1, **how):
        """The run must fail, and leave an earlier result as it was."""
        for suffix in (".nc", ".png"):
            (self.root / (words[0] + suffix)).write_text("earlier")
        before = self.files()
        self.assertIn(message, self.flow(*words, status=status, **how))
        self.assertEqual(self.files(), before)

    def test_each_command_writes_data_a_figure_and_its_throughput(self):
        for command in ("diffuse", "channel", "sensitivity", "invert"):
            summary = self.flow(command, *SMALL)
            self.assertRegex(
                summary, r"T_eff +[\d.]+ GB/s, \d+% of this machine's copy bandwidth of [\d.]+ GB/s"
            )
            self.assertIn(f"{command}.png", summary)
            figure = (self.root / f"{command}.png").read_bytes()
            self.assertTrue(figure.startswith(b"\x89PNG") and figure[-8:-4] == b"IEND")
        self.assertEqual(len(self.files()), 8)
        self.assertLess(number(summary, "misfit"), number(summary, "first misfit") / 100)

    def test_the_data_has_its_rows_from_the_bed_up(self):
        summary = self.flow(
            "sensitivity", *QUICK, "--width", "2", "--eta-reg", "1e7", "--exponent", "1/4", "-o", "new/run.nc"
        )
        path = self.root / "new/run.nc"
        vx = read_variable(path, "vx", 12 * 24)
        self.assertEqual(vx[:24] + vx[23::24], [0] * 36)
        self.assertAlmostEqual(vx[-24] / number(summary, "largest vx"), 1, places=6)
        self.assertAlmostEqual(read_variable(path, "y_vertex", 23)[0], 0)
        self.assertAlmostEqual(read_variable(path, "y", 24)[-1], 2)
        # The discharge of a power-law fluid is proportional to k**(-1/n).
        self.assertAlmostEqual(
            sum(read_variable(path, "dJ_dk", 11 * 23)) / number(summary, "discharge"), -4, 3
        )

    def test_flags_override_the_table_which_overrides_the_top(self):
        (self.root / "case").mkdir()
        (self.root / "case/run.toml").write_text(
            "points = 20\nwidth = 2\ncontrast = 0\nfigure = false\n"
            '[channel]\npoints = 10\neta_reg = 1e3\noutput = "a"\n[invert]\npoints = 30\n'
        )
        summary = self.flow("channel", "--width", "3", "--config", "case/run.toml")
        self.assertIn("30 x 10", summary)
        self.assertEqual(sorted(os.listdir(self.root / "case")), ["a.nc", "run.toml"])

    def test_a_wrong_setting_is_named_with_its_line(self):
        for text, message in (
            ("\npionts = 3", "run.toml:2: there is no key 'pionts'"),
            ("[channel]\ncontrast = 0", "run.toml:2: there is no key 'contrast'"),
            ("[chanel]", "run.toml:1: there is no command 'chanel'"),
            ("slope = 100", "run.toml:1: slope takes a number above 0 up to 90, not '100'"),
            ("slope = [1]", "run.toml:1: slope takes a number"),
            ("slope = 1,5", "run.toml:1: this is not TOML"),
        ):
            (self.root / "run.toml").write_text(text)
            self.refused(message, "channel", "--config", "run.toml", status=2)

    def test_impossible_parameters(self):
        for command, flag, value in (
            ("channel", "--exponent", "0"),
            ("channel", "--consistency", "-1"),
            ("channel", "--eta-reg", "inf"),
            ("channel", "--method", "fast"),
            ("sensitivity", "--tolerance", "nan"),
            ("invert", "--points", "10.5"),
            ("invert", "--bound", "1"),
            ("diffuse", "--cfl", "1.1"),
            ("diffuse", "--points", "3"),
        ):
            self.refused(f"{flag} takes", command, flag, value, status=2)
        self.refused("would take", "diffuse", "--time", "1e30", status=2)
        self.refused("GB of memory", "channel", "--width", "1e12")

    def test_failing_solves(self):
        self.refused("diverged", "channel", *SMALL, "--cfl", "1.5")
        self.refused("diverged", "channel", *SMALL, "--exponent", "0.01", "--consistency", "1e-9")
        self.refused("did not converge in 50 iterations", "sensitivity", *SMALL, "--max-iterations", "50")
        self.refused("stalled", "channel", *SMALL, "--tolerance", "1e-20")
        (self.root / "seen.csv").write_text("0.5,1,0.001\n")
        self.refused(
            "did not converge", "invert", *SMALL, "--observations", "seen.csv", "--max-iterations", "50"
        )

    def test_no_room_for_either_file(self):
        def room(size):
            return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        self.refused("cannot write channel.nc", "channel", *QUICK, preexec_fn=room(1000))
        self.refused("cannot write channel.png", "channel", *SMALL, preexec_fn=room(20000))

    def test_output_that_cannot_be_made(self):
        self.refused("cannot write channel.nc/run.nc", "channel", "-o", "channel.nc/run")
        self.refused("install gnuplot-nox", "channel", env={"PATH": str(self.root)})

    def test_titles_and_paths_stay_text(self):
        text = "`touch a` '; system('touch b'); \"; system(\"touch c\") #\n!touch d\n@x \\"
        self.flow("channel", *SMALL, "--title", text, "-o", "|" + text)
        self.assertEqual(sorted(self.files()), [f"|{text}.nc", f"|{text}.png"])

    def test_inverts_observations_from_a_file(self):
        # A slab whose consistency is 1.25, where the inversion starts from 1.
        surface = (math.sin(math.pi / 12) / 1.25) ** 3 / 4
        rows = [f"0,5;{z / 10};{surface * (1 - (1 - z / 10) ** 4)}".replace(".", ",") for z in range(1, 11)]
        (self.root / "seen.csv").write_text("Borehole 7\n\ny;z;vx\n" + "\n".join(rows))
        flags = ("--slab", "--eta-reg", "1e7", "--points", "24", "--no-figure", "--smoothing", "1e-2")
        self.assertEqual(
            number(self.flow("invert", *flags, "--observations", "seen.csv"), "observations"), 10
        )
        for k in read_variable(self.root / "invert.nc", "k", 2 * 23):
            self.assertAlmostEqual(k, 1.25, delta=0.02)

    def test_bad_observations(self):
        self.refused("cannot read seen.csv", "invert", "--observations", "seen.csv")
        for text, message in (
            ("y,z,vx\n0.5,1,1\n0.5,30,1\n", "seen.csv:3: z = 30 lies outside the channel"),
            ("0.5,1,0\n", "no positive velocity"),
        ):
            (self.root / "seen.csv").write_text(text)
            self.refused(message, "invert", "--observations", "seen.csv")
