// The form of the IR, files and flags, and what is refused.
#include "frontend/fortran_support.h"
#include "ir/build.h"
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
    const std::string binned = "!$omp atomic\ny(int(x(i))) = y(int(x(i))) + x(i)";
    EXPECT_TRUE(is_independent(loop("", binned)));
    EXPECT_FALSE(is_independent(loop("private(w)", binned + "\nw = y(1)")));
    const std::string scatter = "\ndo i = 1, n\nt = x(i)\ny(int(t)) = t\nend do\ny(1) = t";
    EXPECT_TRUE(is_independent("!$acc parallel loop" + scatter));
    EXPECT_TRUE(is_independent("!$acc kernels loop independent private(t)" + scatter));
    EXPECT_FALSE(is_independent("!$acc kernels loop private(t)" + scatter));
    EXPECT_FALSE(is_independent("!$acc parallel loop seq" + scatter));
    EXPECT_FALSE(is_independent("real, save :: v(2)\n!$omp threadprivate(v)\n" +
                                loop("", "v(1) = x(i)\ny(i) = v(1)")));
    EXPECT_FALSE(
        is_independent("integer omp_get_thread_num\n" +
                       loop("private(k)", "k = omp_get_thread_num() + 1\nw(k) = x(i)\ny(i) = w(k)")));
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
    EXPECT_EQ(opaque[0].snippet->text, "write (6, '(''n ='', i4)') $0, 'it''s',($1($2)*2.0_8, $2=1, 10)");
    EXPECT_THAT(names(opaque[0].written), ElementsAre("i"));
    EXPECT_EQ(opaque[0].effect, ir::Effect::Output);
    EXPECT_EQ(opaque[1].snippet->text, "print *, g($0)");
    EXPECT_THAT(opaque[1].snippet->declarations, ElementsAre("real(4), external :: g"));
    EXPECT_EQ(opaque[2].effect, ir::Effect::External);
    EXPECT_THAT(names(opaque[2].written), ElementsAre("t"));
    EXPECT_THAT(names(opaque[3].written), ElementsAre("t"));
    EXPECT_EQ(opaque[4].snippet->text, "error stop 'negative'");
}

TEST(FortranForm, ACommonBlockKeepsTheNamesThatItsDeclarationsAgreeOn) {
    const ir::Program program =
        read("subroutine g\ncommon /c/ k, m, a(2, 3), b(2), unread(5)\na = b(2)\nend\n" +
             kernel("common /c/ i, j, u(2, 3), p, q\nu(1, 1) = q + i"));
    const ir::Stmt& assignment = program.routines.at("f").body.at(0);
    Words layout;
    for (const ir::Var& var : assignment.target->var->common->variables)
        layout.push_back(var->name + ":" + std::to_string(var->shape.size()));
    EXPECT_THAT(layout, ElementsAre("i:0", "unused:1", "a:2", "b:1", "unused:1"));
}

TEST(FortranFiles, EachHasItsOwnFlagsAndAUseInAProcedureOrdersThem) {
    const Folder folder;
    const std::string user =
        folder.add("a.F90", "module a\ncontains\nsubroutine f(x)\nuse z\nx = k*N\nend\nend\n");
    const std::string used = folder.add("z.F90", "module z\ninteger, parameter :: k = N\nend\n");
    const ir::Program program =
        frontend::read_fortran({{user, used}, {}, {{user, {"-DN=3"}}, {used, {"-DN=5"}}}});
    EXPECT_TRUE(ir::is_constant(program.routines.at("a::f").body.at(0).value, 15));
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
        {"equivalence (a, k)\na = 1\ny = k", "another type"},
        {"real a(2, 2), b(4)\nequivalence (a, b)\nb = 1\ny(1:2) = sum(a, 1)", "another shape"},
        {"real(16) :: q\nq = 1\ny = q", "kind 16"},
        {"if (n > 1) goto 2\n1 y = y*2\n2 y = y + 1\nif (y(1) < 9) goto 1", "middle"},
        {"y(1) = dcotan(x(1))", "gfortran only"},
        {"y(1) = transfer([n, n], y(1))", "transfer"},
        {"k = transfer(real(x(1)), k)\ny = k", "transfer"},
        {"integer omp_get_thread_num\n!$omp parallel\ny(omp_get_thread_num() + 1) = 1\n!$omp end parallel",
         "share of the work"},
        {"call inner\ny = x\ncontains\nsubroutine inner\nreal(16) q\nq = 1\nend subroutine", "kind 16"},
    };
    for (const auto& [body, cause] : cases) EXPECT_THAT(reasons(kernel(body)), HasSubstr(cause)) << body;
    EXPECT_THAT(reasons("subroutine g(v)\nreal v(2)\nv = 1\nend\n" + kernel("call g(y)")),
                HasSubstr("another type"));
}

TEST(FortranErrors, UnusedVariablesDoNotMatterAndParametersRemain) {
    EXPECT_EQ(reasons(kernel("real(16) z(3)\ncommon /c/ w\ny = x")), "");
    const ir::Program program =
        read("subroutine f(s, x)\nreal(16) s\nreal(8), optional :: x(:)\nx = 1\nend\n");
    const ir::Routine& routine = program.routines.at("f");
    EXPECT_EQ(routine.unsupported.size(), 1U);
    EXPECT_EQ(routine.parameters.at(1)->type, ir::Type::F64);
    EXPECT_TRUE(routine.parameters.at(1)->assumed_shape);
}

} // namespace
} // namespace ebbtide::fortran_tests
