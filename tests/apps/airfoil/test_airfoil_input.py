import unittest

from airfoil_case import ROOT, AirfoilCase, cambered_sides, rows

PUBLIC = ROOT.parent / "shared/data/airfoils"
QUICK = "--cells 48 --mach 0.5"
UPPER, LOWER = cambered_sides()
SELIG = UPPER[::-1] + LOWER[1:]


class Input(AirfoilCase):
    def assert_all_read_alike(self, title, lines, more=()):
        expected = self.solve(f"--file {self.write('a.dat', [title, *lines])} {QUICK}")
        self.assertEqual(expected["airfoil"], title.strip())
        self.assertGreater(expected["lift"], 0.1)
        forms = {
            "reversed": [title, *lines[::-1]],
            "turned over": [*lines[::-1], title],
            "untitled": lines,
            "CRLF": [line + "\r" for line in [title, *lines]],
            "commas": [title, *(",".join(line.split()) for line in lines)],
            "header": ["x,y", *(", ".join(line.split()) for line in lines)],
            **dict(more),
        }
        for name, form in forms.items():
            with self.subTest(name):
                found = self.solve(f"--file {self.write('b.dat', form)} {QUICK}")
                for key in ("lift", "drag", "area"):
                    self.assertAlmostEqual(found[key], expected[key], places=5)

    def test_every_form_of_a_file_gives_the_same_airfoil(self):
        sides = ["", *rows(UPPER), "", *rows(LOWER)]
        more = {
            "Lednicer": ["CLARK Y", "31. 31.", *sides],
            "Lednicer without a title": ["31 31", *sides],
            "Lednicer without counts": ["CLARK Y", *sides],
            "per cent": ["4412", *rows((100 * x, 100 * y) for x, y in SELIG)],
            "MSES": ["CLARK Y", "-2.0 3.0 -2.5 3.5", *rows(SELIG)],
            "a title that starts with a number": ["747 root", *rows(SELIG)],
            "the nose twice": rows(UPPER[::-1] + LOWER),
        }
        self.assert_all_read_alike(" MY WING Y 12", rows(SELIG), more)

    @unittest.skipUnless(PUBLIC.is_dir(), "needs the UIUC files in ../shared/data/airfoils")
    def test_public_files(self):
        paths = sorted(PUBLIC.glob("*.dat"))
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(path.name):
                title, *lines = path.read_text().splitlines()
                self.assert_all_read_alike(title, lines)

    def test_a_sharp_trailing_edge_may_be_given_once(self):
        upper, lower = cambered_sides(last_term=0.1036)
        lines = rows(upper[::-1] + lower[1:])
        once, twice = (self.solve(f"--file {self.write('a.dat', f)} {QUICK}") for f in (lines[:-1], lines))
        self.assertAlmostEqual(once["lift"], twice["lift"], places=5)

    def test_bad_outlines_are_refused_by_name(self):
        lines = rows(SELIG)
        eight = [(x, y - 0.12 * x * (1 - x) * 4 * x) for x, y in UPPER[::-1]] + LOWER[1:]
        cases = [
            (rows(eight), "crosses itself near x = 0.97"),
            (lines[:10] + lines[20:9:-1] + lines[21:], "crosses itself|mesh folds|cannot be meshed"),
            (lines[:45], "begin and end at its trailing edge"),
            (lines[::10], "needs 10 to 5000 distinct points"),
            (rows((y, x) for x, y in SELIG), "taller than it is long"),
            (rows((x, 0) for x, _ in SELIG), "encloses no area"),
            ([*lines[:5], "0.9 abc", *lines[6:]], "bad.dat:6: y is 'abc'"),
            ([*lines[:5], "nan 0.01", *lines[6:]], "bad.dat:6: x is 'nan'"),
            (["wing", "31 31", *rows(UPPER), *rows(LOWER[:20])], "bad.dat:2: .* 31 and 31 points, but 51"),
            ([], "no rows of numbers"),
            (lines + ["# " + "-" * 1000] * 1100, "it is over 1 MB"),
        ]
        for content, cause in cases:
            with self.subTest(cause):
                message = self.refusal(f"solve --file {self.write('bad.dat', content)} {QUICK}")
                self.assertRegex(message, cause)
                self.assertIn("bad", message)

    def test_wrong_flags_are_named(self):
        self.write("wing.dat", rows(SELIG))
        cases = {
            "solve --naca 12": "four or five digits",
            "solve --naca 2400": "no thickness",
            "solve --naca 2012": "second digit",
            "solve --naca 0012 --file wing.dat": "not both",
            "solve --mach 0": "--mach",
            "optimise --variables 7": "must be even",
            "optimise --file wing.dat -o wing": "which is an input",
        }
        for command, cause in cases.items():
            with self.subTest(command):
                self.assertIn(cause, self.refusal(command, 2))
