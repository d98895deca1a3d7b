"""The page of `ebbtide explain`, in headless Chromium."""

import tempfile
import unittest
from pathlib import Path

from browser import Browser
from explained import Explained

MARKUP = "</script><img src=x onerror=document.title='run'><!--&amp;"
NAME = "<img src=x onerror=document.title='run'>\"&lt;.c"
SOURCE = f"""\
#include <math.h>
#include <stdio.h>
/* {MARKUP} */
void f(int n, const double *x, double *y)
{{
    printf("{MARKUP}");
    for (int i = 1; i < n; i++)
        y[i] = sin(x[i]) * x[i - 1];
    y[0] = exp(x[0]);
}}
"""


class Page(Explained):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(folder.cleanup)
        cls.browser = Browser(Path(folder.name))
        cls.addClassCleanup(cls.browser.close)

    def show(self, *request):
        self.ebbtide("explain", *request, "-o", "page.html")
        self.browser.open(self.root / "page.html")

    def show_kernel(self, *more):
        # Lines may end in any way, and a comment need not be in UTF-8.
        self.write(NAME, SOURCE.replace("\n", "\r\n").replace("*/\r\n", "*/\r").encode() + b"/* caf\xe9 */\n")
        self.show(NAME, "--head", "f", "--wrt", "x", "--of", "y", *more)

    def lit(self, pane):
        return [line.strip() for line in self.browser.texts(f"main:not([hidden]) .{pane} .lit")]

    def test_a_click_lights_the_partners(self):
        self.show_kernel()
        self.assertEqual(self.lit("derivative"), [])
        self.browser.click(".original p", "exp(x[0])")
        self.assertIn("exp(x[0])", " ".join(self.lit("derivative")))
        self.assertNotIn("[i]", " ".join(self.lit("derivative")))
        self.browser.click(".derivative p", "xb[i] +=")
        self.assertEqual(self.lit("original"), ["y[i] = sin(x[i]) * x[i - 1];"])
        self.assertNotIn("exp(", " ".join(self.lit("derivative")))
        self.assertIn("Loop over i", self.lit("notes")[0])

    def test_the_keyboard_does_the_same(self):
        self.show_kernel()
        for key in ("Tab", "End", "ArrowUp"):
            self.browser.press(key)
        self.assertEqual(self.lit("original"), ["y[i] = sin(x[i]) * x[i - 1];"])
        place = "document.querySelector('.derivative .current').offsetTop"
        first = self.browser.value(place)
        self.browser.press("Enter")
        self.assertNotEqual(self.browser.value(place), first)
        for key in ("Tab", "Home"):
            self.browser.press(key)
        self.assertEqual(self.lit("original"), ["void f(int n, const double *x, double *y)"])
        self.browser.press("Escape")
        self.assertEqual(self.browser.texts(".lit"), [])

    def test_text_stays_text_and_nothing_is_fetched(self):
        self.show_kernel()
        self.assertEqual(self.browser.texts(".original p")[:-1], SOURCE.splitlines())
        self.assertEqual(self.browser.texts(".original h2"), [NAME])
        self.assertIn(f'printf("{MARKUP}")', " ".join(self.browser.texts(".derivative p")))
        self.assertIn(NAME, self.browser.texts(".notes h3")[1])
        self.assertEqual(
            self.browser.value("[document.title, document.images.length]"), ["The adjoint of f", 0]
        )
        self.assertEqual(len(self.browser.texts("script")), 1)
        self.assertEqual(len(self.browser.heard("Network.requestWillBeSent")), 1)
        self.assertEqual(
            self.browser.heard("Runtime.exceptionThrown") + self.browser.heard("Log.entryAdded"), []
        )

    def test_light_and_dark(self):
        self.show_kernel()
        self.browser.click(".original p", "exp(x[0])")
        brightness = """{
            const style = getComputedStyle(document.querySelector(".original .lit"));
            [style.color, style.backgroundColor].map(c => c.match(/\\d+/g).reduce((a, b) => a + +b, 0) / 765);
        }"""
        for scheme, sign in (("dark", 1), ("light", -1)):
            self.browser.prefer(scheme)
            ink, ground = self.browser.value(brightness)
            self.assertGreater(sign * (ink - ground), 0.5)

    def test_each_derivative_can_be_chosen(self):
        self.show_kernel("--mode", "adjoint", "--mode", "tangent")
        for key in ("Tab", "ArrowDown", "Tab", "End"):
            self.browser.press(key)
        self.assertIn("yd[0]", " ".join(self.lit("derivative")))

    def test_it_shows_the_file_that_is_generated(self):
        for name in ("stores.c", "stores.f90"):
            self.show(*self.request(name, "model"))
            self.ebbtide("adjoint", *self.request(name, "model"), "-o", name + ".out")
            written = self.derivative_file(name + ".out").read_text()
            self.assertEqual(self.browser.texts(".derivative p"), written.splitlines())
        self.browser.click(".original p", "u(i, 1)*u(i - 1, 1)")
        self.assertIn("ub(i-1, 1)", " ".join(self.lit("derivative")))


if __name__ == "__main__":
    unittest.main()
