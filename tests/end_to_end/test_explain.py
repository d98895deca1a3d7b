"""`ebbtide explain`, as text and as JSON."""

import json
import unittest

from explained import Explained, line_of, loop_at, loops_in, squeezed, value_of
from project import C_KERNEL, HEAD

LIBRARIES = """\
#include <mpi.h>
double ddot_(const int *, const double *, const int *, const double *, const int *);
double damping(double a) { return a > 1 ? 1 / a : a; }
void f(int n, const double *x, double *y)
{
    const int one = 1;
    const double own = ddot_(&n, x, &one, x, &one) * damping(x[0]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allreduce(&own, y, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}
"""


def chain_of(section, name):
    (carrier,) = (one for one in section["carriers"] if one["name"] == name)
    return [(link["variable"], link.get("line")) for link in carrier["chain"]]


def routine_of(derivative, name):
    (routine,) = (one for one in derivative["routines"] if one["name"] == name)
    return routine


def run_of(loop, sweep):
    (run,) = (one for one in loop["runs"] if one["sweep"] == sweep)
    return run


class Formulas(Explained):
    """Against the bytes that the generated code asks of the runtime."""

    def prepare(self, name, head):
        self.ebbtide("adjoint", *self.request(name, head), "-o", "out")
        return self.explanation(*self.request(name, head)), self.build("out", name, head, counts=True)

    def check_exactly(self, name, cases):
        derivative, program = self.prepare(name, "model")
        kinds = derivative["by_kind"]
        self.assertEqual(derivative["stored"]["accuracy"], "exact")
        for n, m, steps in cases:
            sizes = dict(
                n=n, m=m, steps=steps, smooth=int(m > 2), start=[3 + i * i // 2 for i in range(n + 1)]
            )
            stored = self.counted(program, n, m, steps)
            tape, arrays = (value_of(kinds[kind], **sizes) for kind in ("tape", "array"))
            self.assertEqual(tape, stored["pushed"])
            self.assertEqual(arrays + value_of(kinds["scratch"], **sizes), stored["allocated"])
            self.assertEqual(value_of(derivative["stored"], **sizes), tape + arrays)
        checkpoint = loop_at(derivative, name, "steps")["time_loop"]["checkpoint"]
        stored = self.counted(program, n, m, steps, EBBTIDE_MEMORY="least")
        self.assertEqual(value_of(checkpoint, **sizes), stored["checkpoint"])

    def test_c(self):
        self.check_exactly("stores.c", [(3, 1, 0), (10, 1, 3), (17, 3, 1), (40, 3, 12)])

    def test_fortran(self):
        self.check_exactly("stores.f90", [(3, 3, 1), (9, 4, 2), (5, 21, 12)])

    def test_what_depends_on_data_is_a_bound_or_a_symbol(self):
        derivative, program = self.prepare("stores.c", "clipped")
        total = derivative["stored"]
        passes = f"passes_{line_of('stores.c', 'until')}"
        self.assertEqual((total["accuracy"], list(total["symbols"])), ("at most", [passes]))
        # Three of the seven values are clipped, and the second loop goes round three times.
        self.assertEqual(
            self.counted(program, 7, 1, 0)["pushed"], value_of(total, n=7, **{passes: 3}) - 4 * 8
        )


class Decisions(Explained):
    def test_rungs_are_those_of_the_generated_code(self):
        request = (*self.request("rungs.c", "ladder"), "--of", "z")
        derivative = self.explanation(*request)
        remarks = self.ebbtide("adjoint", *request, "-o", "out")
        inspection, interchange = "coloured blocks, by inspection", "gather, with another loop outermost"
        for rung in ("parallel", "gather", "partials, then gather", inspection, interchange, "serial"):
            run = run_of(loop_at(derivative, "rungs.c", rung), "reverse")
            self.assertEqual((run["rung"], run["threads"]), (rung, rung != "serial"))
            said = "gather: the loop over i" if rung == interchange else rung
            self.assertRegex(remarks, f"rungs.c:{line_of('rungs.c', rung)}: remark: .*reversed; {said}")

        def blocked(rung):
            run = run_of(loop_at(derivative, "rungs.c", rung), "reverse")
            return {one["rung"]: one["cause"] for one in run["blocked"]}

        self.assertEqual(blocked("parallel"), {})
        self.assertEqual(blocked("gather"), {"parallel": "iterations may add to the same element of 'xb'"})
        self.assertIn("repeat work", blocked("partials, then gather")["gather"])
        self.assertIn("not at fixed offsets", blocked(inspection)["gather"])
        self.assertIn("nothing bounds", blocked(inspection)["coloured blocks"])
        self.assertIn("an element of 'y' that another writes", blocked("serial")["parallel"])
        costly = loop_at(derivative, "rungs.c", "partials, then gather")
        self.assertIn("flux", [one["name"] for one in costly["recomputed"]])
        self.assertEqual(costly["read_again"], ["x"])

    def test_chains_state_and_stores(self):
        derivative = self.explanation(*self.request("stores.c", "model"))
        first, last = (line_of("stores.c", comment) + 1 for comment in ("copy", "output"))
        model = routine_of(derivative, "model")
        self.assertEqual(chain_of(model, "u"), [("x", None), ("u", first), ("y", last)])
        state = {one["name"]: (one["home"], one["written"]) for one in model["hidden_state"]}
        self.assertEqual(
            state, {"calls": ("global", True), "gain": ("global", False), "sweeps": ("saved in relax", True)}
        )
        self.assertEqual(routine_of(derivative, "relax")["generated"], ["relax_fwd", "relax_bwd"])

        recurrence = loop_at(derivative, "stores.c", "recurrence")
        self.assertEqual([one["name"] for one in recurrence["hidden_state"]], ["gain"])
        stored = {(one["holds"], one["line"], one["bytes"]["formula"]) for one in recurrence["stored"]}
        self.assertIn(("sin(u[i - 1])", recurrence["line"] + 1, "8*(m - 1)"), stored)
        self.assertEqual(
            loop_at(derivative, "stores.c", "triangle")["stored_in_all"]["triangle_fwd"]["formula"],
            "8*(n - 1)*n",
        )
        self.assertEqual(
            [run["sweep"] for run in loop_at(derivative, "stores.c", "output")["runs"]], ["reverse"]
        )

    def test_a_call_that_updates_in_place_carries_a_derivative(self):
        derivative = self.explanation(*self.request("stores.f90", "model"))
        steps = loop_at(derivative, "stores.f90", "steps")
        self.assertIn(("u", steps["line"] + 1), chain_of(steps, "u"))
        self.assertEqual({one["home"] for one in steps["hidden_state"]}, {"module field"})
        self.assertEqual(run_of(loop_at(derivative, "stores.f90", "clear"), "forward")["rung"], "parallel")
        for comment, rung in (("stencil", "gather"), ("update", "parallel")):
            self.assertEqual(run_of(loop_at(derivative, "stores.f90", comment), "reverse")["rung"], rung)

    def test_routines_that_are_not_differentiated(self):
        self.write("f.c", LIBRARIES)
        derivative = self.explanation("f.c", *HEAD, "--passive", "damping")
        treatments = {one["name"]: one["treatment"] for one in derivative["routines"]}
        expected = {"f": "differentiated", "damping": "passive", "MPI_Barrier": "without source"}
        self.assertEqual(treatments, {**expected, "MPI_Allreduce": "messages", "call_ddot": "rule"})

    def test_passive_inputs_carry_nothing(self):
        source = (
            "double k;\nvoid f(int n, double *w, double *x, double *y) {\n for (int i = 0; i < n; i++) {\n"
        )
        self.write("f.c", source + "  w[i] = k * i;\n  y[i] = w[i] * x[i];\n }\n}\n")
        for inputs, carriers in (("x", {"x", "y"}), ("k", {"k", "w", "y"})):
            derivative = self.explanation("f.c", "--head", "f", "--wrt", inputs, "--of", "y")
            (loop,) = loops_in(derivative)
            self.assertEqual({one["name"] for one in loop["carriers"]}, carriers)
            self.assertEqual([one["derivative"] for one in loop["hidden_state"]], [inputs == "k"])


class Command(Explained):
    def test_text_is_the_default_and_nothing_is_written(self):
        self.write("f.c", C_KERNEL)
        text = squeezed(self.refused("explain", "f.c", *HEAD, status=0))
        for words in ("The adjoint of f", "Loop over i, f.c:5", "x -> y (line 6)", "Reverse gather:"):
            self.assertIn(words, text)

    def test_formats_and_the_project_file(self):
        self.write("f.c", C_KERNEL)
        self.write(
            "ebbtide.toml", 'files = "f.c"\noutput = "out"\nhead = "f(y)/(x)"\nmode = ["tangent", "adjoint"]'
        )
        both = json.loads(self.ebbtide("explain", "--json"))["derivatives"]
        self.assertEqual([one["call"] for one in both], ["f_d(n, x, xd, y, yd)", "f_b(n, x, xb, y, yb)"])
        self.assertEqual(self.explanation("--mode", "tangent"), both[0])
        self.ebbtide("explain", "--html", "page")
        self.assertEqual((self.root / "page").read_text(), self.ebbtide("explain", "--format", "html"))
        self.assertFalse((self.root / "out").exists())

    def test_bad_input(self):
        self.write("f.c", C_KERNEL)
        self.assertIn("would replace this source", self.refused("explain", "f.c", *HEAD, "-o", "./f.c"))
        self.assertIn("text,json,html", self.refused("explain", "f.c", *HEAD, "--format", "pdf", status=2))
        self.assertIn("excludes", self.refused("explain", "f.c", *HEAD, "--json", "--html", "a", status=2))
        self.assertIn("tangent,adjoint", self.refused("explain", "f.c", *HEAD, "--mode", "both", status=2))
        self.assertIn("did you mean 'x'", self.refused("explain", "f.c", "--head", "f", "--wrt", "xs"))
        self.assertIn("cannot be written", self.refused("explain", "f.c", *HEAD, "-o", "f.c/a"))


if __name__ == "__main__":
    unittest.main()
