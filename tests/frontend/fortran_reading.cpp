// The form of the IR, files and flags, and what is refused.
#include "frontend/fortran_support.h"
#include "ir/walk.h"

namespace ebbtide::fortran_tests {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<ir::Stmt> statements(const std::string& source, ir::Kind kind) {
    const ir::Program program = read(source);
    std::vector<ir::Stmt> found;
    ir::for_each_stmt(program.routines.at("f").body, [&](const ir::Stmt& stmt) {
        if (stmt.kind == kind) found.push_back(stmt);
    });
    return found;
}

Words names(const ir::VarSet& variables) {
    Words found;
    for (const ir::Var& var : variables) found.push_back(var->name);
    return found;
}

bool is_independent(const std::string& body) {
    return statements(kernel(body), ir::Kind::For).at(0).parallel.independent;
}

std::string reasons(const std::string& source) {
    const ir::Program program = read(source);
    std::string all;
    for (const ir::Diagnostic& reason : program.routines.at("f").unsupported) {
        EXPECT_GT(reason.position.line, 0);
        EXPECT_NE(reason.remedy, "");
        all += reason.cause + "\n";
    }
    return all;
}

std::vector<ir::Diagnostic> errors(const Words& files, const Words& flags = {}) {
    try {
        frontend::read_fortran({files, flags});
    } catch (const ir::Refusal& refusal) {
        return refusal.errors;
    }
    return {};
}

TEST(FortranForm, ArraySyntaxIsOneNestOverTheTargetsRange) {
    const std::string text = text_of(R"(
        subroutine f(n, u, r)
          real(8) :: u(n, 0:n), r(n, n)
          real(8), allocatable :: t(:, :)
          allocate (t(n-1, n))
          t = u(2:, 1:) - u(:n-1, :n-1)
          r(2:, :) = r(2:, :) + t
        end)");
    EXPECT_THAT(text, AllOf(HasSubstr("var t: f64[1:n, 1:n - 1]"),
                            HasSubstr("t[j, i] = u[j, i + 1] - u[j - 1, i]"), HasSubstr("for i.2 = 2, n"),
                            HasSubstr("r[j.2, i.2] += t[j.2, i.2 - 1]"), Not(HasSubstr("if "))));
}

TEST(FortranForm, AnAllocatableKeepsTheBoundsThatNeverChange) {
    const auto declared = [](const std::string& more) {
        return text_of(
            kernel("real(8), allocatable :: a(:, :)\nm = n/2\nallocate (a(2, 0:m))\na = 1\n" + more));
    };
    EXPECT_THAT(declared("y(m) = a(1, m)"), HasSubstr("a: f64[0:n/2, 1:2]"));
    EXPECT_THAT(declared("m = 3"), HasSubstr("a: f64[:, 1:2]"));
    EXPECT_THAT(declared("a = spread(x, 1, 3)"), HasSubstr("a: f64[:, 1:]"));
}

TEST(FortranForm, OnlyARealOverlapNeedsATemporary) {
    for (const char* apart :
         {"y = y*x", "y = y/y(1)", "y(1:n:2) = y(2:n:2)", "y(:n/2) = y(n/2+1:)", "y = y - sum(y)"})
        EXPECT_THAT(text_of(kernel(apart)), Not(HasSubstr("y_new"))) << apart;
    for (const char* overlapping : {"y(2:) = y(:n-1)", "y = y(n:1:-1)", "y(1:n:2) = y(:n/2)"})
        EXPECT_THAT(text_of(kernel(overlapping)), HasSubstr("y_new")) << overlapping;
}

TEST(FortranForm, AnUpdateThatReadsItsTargetDoesNotAccumulate) {
    EXPECT_TRUE(statements(kernel("y(1) = y(1) - x(1)"), ir::Kind::Assign).at(0).accumulate);
    EXPECT_FALSE(statements(kernel("y(1) = y(1) + y(n)"), ir::Kind::Assign).at(0).accumulate);
}

TEST(FortranForm, ParallelLoopsAreIndependentOnlyWhereThatIsSound) {
    const auto loop = [](const std::string& clauses, const std::string& body) {
        return "real(8) :: s, w(2)\n!$omp parallel do " + clauses + "\ndo i = 1, n\n" + body +
               "\nend do\ny(1) = s";
    };
    EXPECT_TRUE(is_independent(loop("reduction(+:s)", "s = s + x(i) - y(i)")));
    EXPECT_FALSE(is_independent(loop("reduction(max:s)", "s = max(s, x(i))")));
    EXPECT_FALSE(is_independent(loop("lastprivate(s)", "s = x(i)")));
    EXPECT_FALSE(is_independent(loop("", "if (x(i) > 1) s = 1")));
    EXPECT_FALSE(is_independent(loop("", "!$omp critical\ny(1) = y(1)*x(i)\n!$omp end critical")));
    EXPECT_FALSE(is_independent("do concurrent (i=2:n)\ny(1) = x(i)\ny(i) = y(1)\nend do"));
    const std::string shared_out =
        "!$omp do\ndo i = 1, n\nm = max(m, i)\ny(i) = m\nend do\n!$omp end parallel";
    EXPECT_FALSE(is_independent("!$omp parallel private(m)\nm = 0\n" + shared_out));
    EXPECT_FALSE(is_independent("m = 0\n!$omp parallel firstprivate(m)\n" + shared_out));
    EXPECT_TRUE(is_independent(
        "!$omp parallel private(m)\n!$omp do\ndo i = 1, n\nm = i\ny(m) = 1\nend do\n!$omp end parallel"));
    const auto loops = statements(kernel(loop("private(w)", "w = x(i)\ny(i) = sum(w)")), ir::Kind::For);
    EXPECT_THAT(names(loops.at(0).parallel.privates), ElementsAre("w"));
}

TEST(FortranForm, OpaqueTextStandsAlone) {
    const auto opaque = statements(R"(
        subroutine f(n, x)
          use iso_fortran_env, only: out => output_unit, wp => real64
          character(*), parameter :: title = "it's"
          real(wp) :: x(n), t
       10 format('n =', i4)
       20 WRITE (out, 10) N, title, &
              (x(i)*2.0_wp, i=1, 10)
          print *, g(x(1))
          read (7, *) t
          call cpu_time(t)
          if (n < 0) errorstop 'negative'
        end)",
                                   ir::Kind::Opaque);
    ASSERT_EQ(opaque.size(), 5U);
    EXPECT_EQ(opaque[0].text, "write (6, '(''n ='', i4)') n, 'it''s',(x(i)*2.0_8, i=1, 10)");
    EXPECT_THAT(names(opaque[0].written), ElementsAre("i"));
    EXPECT_EQ(opaque[0].arguments.size(), 3U);
    EXPECT_EQ(opaque[0].effect, ir::Effect::Output);
    EXPECT_EQ(opaque[1].text, "print *, shown");
    EXPECT_EQ(opaque[2].effect, ir::Effect::External);
    EXPECT_THAT(names(opaque[2].written), ElementsAre("t"));
    EXPECT_THAT(names(opaque[3].written), ElementsAre("t"));
    EXPECT_EQ(opaque[4].text, "error stop 'negative'");
}

TEST(FortranFiles, AnyOrderWithOneVariableForAllUses) {
    const Folder folder;
    folder.add("size.inc", "integer, parameter :: m = 3\n");
    const std::string user = folder.add(
        "a user.f90", kernel("g(1) = x(1)\ncall scale\ncall other(y)\ncall absent(y)", "use state"));
    const std::string other =
        folder.add("other.f", "      SUBROUTINE OTHER(Y)\n      REAL*8 Y(2)\n      END\n");
    const std::string state =
        folder.add("state.f90", "module state\ninclude 'size.inc'\nreal(8) :: g(m)\ncontains\nsubroutine "
                                "scale\ng = 2*g\nend\nend module\n");
    const ir::Program program = frontend::read_fortran({{user, other, state}, {}});
    ASSERT_EQ(program.files.size(), 3U);
    EXPECT_EQ(program.files[0].path, state);
    EXPECT_EQ(program.files[0].modules.at(0).contains_line, 4);
    EXPECT_EQ(program.files[0].modules.at(0).end_line, 8);
    EXPECT_TRUE(program.files[2].fixed_form);
    EXPECT_EQ(program.routines.at("other").origin, ir::Origin::User);
    EXPECT_EQ(program.routines.at("absent").origin, ir::Origin::External);
    const ir::Var g = program.routines.at("f").body.at(0).target->var;
    EXPECT_EQ(g->container, "state");
    EXPECT_TRUE(ir::variables_of(program.routines.at("state::scale")).contains(g));
    EXPECT_THAT(program.reserved_names, testing::IsSupersetOf({"state", "g", "scale", "other"}));
    EXPECT_FALSE(std::filesystem::exists("state.mod") || std::filesystem::exists(folder.path + "/state.mod"));
}

TEST(FortranFiles, EncodingsAndCaseChangeNothing) {
    EXPECT_EQ(text_of("\xEF\xBB\xBF! caf\xE9\r\nSUBROUTINE F(X)\r\n\tX = &\r\n\t2*X ! \xB5m\r\nEND"),
              text_of("subroutine f(x)\nx = 2*x\nend\n"));
}

TEST(FortranErrors, AllAreListedWithTheirPlaces) {
    const Folder folder;
    const std::string file = folder.add("bad.f90", "subroutine f\nimplicit none\n  a = 1\n    b = 2\nend\n");
    const auto found = errors({file});
    ASSERT_EQ(found.size(), 2U);
    EXPECT_EQ(*found[1].position.file, file);
    EXPECT_EQ(found[1].position.line, 4);
    EXPECT_EQ(found[1].position.column, 5);
    EXPECT_EQ(errors({folder.add("syntax.f90", "subroutine f\nx = (1 +\nend\n")}).at(0).position.line, 2);
    EXPECT_THAT(errors({folder.add("use.f90", "subroutine f\nuse gone\nend\n")}).at(0).remedy,
                HasSubstr("module"));
    EXPECT_EQ(*errors({folder.path + "/none.f90"}).at(0).position.file, folder.path + "/none.f90");
    EXPECT_FALSE(errors({folder.add("binary.f90", std::string("\x7f\x01\0\x02\xff", 5))}).empty());
    EXPECT_THAT(errors({file}, {"-freal-4-real-8"}).at(0).cause, HasSubstr("-freal-4-real-8"));
}

TEST(FortranErrors, WhatCannotBeLoweredIsNoted) {
    const std::pair<const char*, const char*> cases[] = {
        {"common /c/ w\ny = w", "COMMON"},
        {"real :: calls = 0\ncalls = calls + 1\ny = calls", "saved"},
        {"complex :: z\nz = x(1)", "complex"},
        {"y = abs(cmplx(x, y))", "complex"},
        {"type t\nreal a\nend type\ntype(t) :: v\ny = v%a", "derived type"},
        {"equivalence (a, b)\na = 1", "EQUIVALENCE"},
        {"real(16) :: q\nq = 1", "kind 16"},
        {"if (n > 1) goto 2\n1 y = y*2\n2 y = y + 1\nif (y(1) < 9) goto 1", "middle"},
        {"read (*, *, end=9) y\n9 continue", "jump"},
        {"y(1) = dgamma(x(1))", "gfortran only"},
        {"interface\nsubroutine g() bind(c, name='G')\nend\nend interface\ncall g", "another name"},
        {"y = transfer(x, y)", "transfer"},
        {"!$ integer, external :: omp_get_thread_num\n!$ y = omp_get_thread_num()", "threads"},
        {"call inner\ncontains\nsubroutine inner\ncomplex z\nz = 1\nend subroutine", "complex"},
    };
    for (const auto& [body, cause] : cases) EXPECT_THAT(reasons(kernel(body)), HasSubstr(cause)) << body;
    EXPECT_THAT(reasons("subroutine g(v)\nreal v(2)\nend\n" + kernel("call g(y)")),
                HasSubstr("another type"));
}

TEST(FortranErrors, UnusedVariablesDoNotMatterAndParametersRemain) {
    EXPECT_EQ(reasons(kernel("complex z(3)\ncharacter(9) s\ncommon /c/ w\ny = x")), "");
    const ir::Program program = read("subroutine f(s, x)\ncharacter(*) s\nreal(8), optional :: x(:)\nend\n");
    const ir::Routine& routine = program.routines.at("f");
    EXPECT_EQ(routine.unsupported.size(), 2U);
    EXPECT_EQ(routine.parameters.at(1)->type, ir::Type::F64);
    EXPECT_TRUE(routine.parameters.at(1)->assumed_shape);
}

} // namespace
} // namespace ebbtide::fortran_tests
