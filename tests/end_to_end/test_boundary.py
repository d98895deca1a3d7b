"""Heads whose inputs and outputs are members, tables and moved arrays pass `check --run`."""

from pathlib import Path

from project import Project

PROGRAMS = Path(__file__).parent / "boundary"


class Boundary(Project):
    def check(self, source, *heads):
        for head in heads:
            with self.subTest(head):
                report = self.ebbtide("check", str(PROGRAMS / source), "--head", head, "--run", "")
                self.assertIn("check passed", report)

    def test_fortran(self):
        self.check(
            "state.f90",
            "relax(total)/(gain)",
            "smooth(level)/(level,weight)",
            "forward(self%output)/(input,self%w,self%gain)",
            "predict(net%layers%output)/(net%layers%w,input)",
            "advance(world%cells%rho)/(world%cells%rho,world%cells%mom,dt,extra)",
            "fluxes(dw)/(w)",
        )

    def test_c(self):
        self.check(
            "state.c",
            "by_value(all.v)/(all.v,all.gain)",
            "by_value(all.v.u)/(all.v.w)",
            "in_cells(cells.rho)/(cells.rho,cells.mom,dt)",
            "in_rows(u)/(u)",
            "swapping(v.u)/(v.u)",
            "with_globals(now)/(now)",
        )

    def test_memory_that_moves_below_the_head(self):
        for source in ("moving.f90", "moving.c"):
            self.check(source, "f(y)/(x)")
