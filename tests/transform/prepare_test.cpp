#include "transform/prepare/prepare.h"

#include "analysis/aliases.h"
#include "analysis/liveness.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "support/programs.h"
#include "transform/prepare/copy_program.h"
#include "transform/prepare/dead_code.h"
#include "transform/prepare/find_sums.h"
#include "transform/prepare/inline_calls.h"
#include "transform/prepare/loop_indices.h"
#include "transform/prepare/pool_arrays.h"
#include "transform/prepare/propagate.h"
#include "transform/prepare/remove_jumps.h"
#include "transform/prepare/split_selects.h"
#include "transform/prepare/tidy.h"
#include "transform/prepare/unroll.h"

namespace ebbtide::transform {
namespace {
using namespace ir;
using analysis::EffectAnalysis;
using Pass = std::function<void(Program&, Routine&)>;

/// The body of `f(n, x, y)` after `pass`, which must have kept its results.
Block after(const Pass& pass, const std::string& body, const std::string& before = "") {
    const std::string text = before + "\nroutine f(n: i32, x: f64[*], y: f64[*]) {\n" + body + "\n}";
    Program program = support::parse(text);
    analysis::annotate_aliases(program, "f");
    pass(program, program.routines.at("f"));
    for (const double n : {0, 1, 7})
        EXPECT_TRUE(support::same_results(support::parse(text), program, "f", {{"n", {n}}})) << text;
    return program.routines.at("f").body;
}

int count(const Block& block, Kind kind) {
    int found = 0;
    for_each_stmt(block, [&](const Stmt& stmt) { found += stmt.kind == kind ? 1 : 0; });
    return found;
}

int count(const Block& block, const std::function<bool(const Expr&)>& test) {
    int found = 0;
    for_each_stmt(block, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) { found += test(node) ? 1 : 0; });
        });
    });
    return found;
}

int count(const Block& block, Op op) {
    return count(block, [&](const Expr& node) { return node->op == op; });
}

int mentions(const Block& block, const std::string& name) {
    return count(block, [&](const Expr& node) { return node->var && node->var->name == name; });
}

void inlining(Program& program, Routine&) {
    pass_unwritten_scalars_by_value(program);
    inline_small_routines(program, "f");
}

TEST(Inlining, OpensSmallRoutinesInLoopsOnly) {
    const std::string g = "routine g(a: f64) -> r: f64 { if a > 1 { r = a; return }; a = 2*a; r = a*a }";
    EXPECT_EQ(count(after(inlining, "for i = 0, n - 1 { y[i] = call g(x[i]) }", g), Kind::Call), 0);
    EXPECT_EQ(count(after(inlining, "y[0] = call g(x[0])", g), Kind::Call), 1);
}

TEST(Inlining, SettlesAnArgumentsPlaceAtTheCall) {
    const std::string g = "routine g(k: i32 ref, a: f64 ref) { k = k + 1; a = 2*a }";
    EXPECT_EQ(count(after(inlining, "k = 0; for i = 1, n { call g(&k, &y[k]) }", g), Kind::Call), 0);
}

TEST(Inlining, ShiftsSubscriptsToTheCallersBounds) {
    const Pass in_fortran = [](Program& program, Routine& f) {
        f.language = Language::Fortran;
        inlining(program, f);
    };
    const std::string g = "routine g(a: f64[1:2, -1:1], b: f64 ref) fortran { b = a[2, 0] - a[1, -1] }";
    EXPECT_EQ(count(after(in_fortran, "for i = 0, n - 1 { call g(&x[i], &y[i]) }", g), Kind::Call), 0);
}

TEST(Inlining, LeavesRecursionAlone) {
    const std::string g = "routine g(k: i32) -> r: f64 { r = 1; if k > 0 { r = call g(k - 1); r = 2*r } }";
    EXPECT_EQ(count(after(inlining, "for i = 0, n - 1 { y[i] = call g(i) }", g), Kind::Call), 1);
}

TEST(Inlining, PassesByValueOnlyWhatIsNotWritten) {
    const Block body = after(inlining, "call g(&x[0], &y[0])", "routine g(a, b: f64 ref) { b = 2*a }");
    EXPECT_EQ(body.at(0).arguments.at(0)->op, Op::Load);
    EXPECT_EQ(body.at(0).arguments.at(1)->op, Op::Address);
}

void confining(Program& program, Routine& f) { confine_loop_indices(f, EffectAnalysis(program)); }

TEST(LoopIndices, OneThatIsReadLaterGetsItsFinalValue) {
    for (const char* body : {"for i = 0, n - 1 { y[i] = x[i] }; y[20] = f64(i)",
                             "for i = n, 2, -3 { y[i] = x[i] }; y[20] = f64(i)",
                             "l: for i = 0, n - 1 { if i == 3 { exit l }; y[i] = x[i] }; y[20] = f64(i)"}) {
        const Block block = after(confining, body);
        const Var read_later = block.back().value->operands.at(0)->var;
        EXPECT_FALSE(any_stmt(block, [&](const Stmt& stmt) { return stmt.index == read_later; })) << body;
    }
}

TEST(LoopIndices, OthersAreLeftAlone) {
    EXPECT_EQ(after(confining, "for i = 0, n { y[i] = 1 }; for i = 0, n { y[i] += x[i] }").size(), 2);
}

void removing_jumps(Program&, Routine& f) { remove_jumps(f); }

TEST(Jumps, OnlyAnExitAtTheEndOfALoopRemains) {
    for (const char* body : {
             "if n < 2 { return }; y[0] = x[0]; if n < 9 { y[1] = 2; return }; y[2] = 3",
             "l: for i = 0, n { if x[i] > 1 { cycle l }; y[i] = 1; if i > 4 { return }; y[i] = 2 }; y[9] = 3",
             "b: { if n > 0 { if n > 3 { exit b }; y[0] = 1 }; y[1] = 2 }; y[2] = 3",
             ("a: for j = 0, n { b: for i = 0, n { if i > j { cycle a }; if i == 4 { exit a }\n"
              "if j == 2 { exit b }; y[i] += x[j] }; y[j] += 1 }"),
             "k = 0; w: while k < n { k = k + 1; if k == 2 { cycle w }; if k == 5 { exit w }; y[k] = 1 }",
         }) {
        const Block block = after(removing_jumps, body);
        int trailing = 0;
        for_each_stmt(block, [&](const Stmt& stmt) { trailing += trailing_exit_test(stmt) ? 1 : 0; });
        EXPECT_EQ(count(block, Kind::Exit), trailing) << body;
        for (const Kind gone : {Kind::Return, Kind::Cycle, Kind::Labelled})
            EXPECT_EQ(count(block, gone), 0) << body;
    }
}

TEST(Jumps, ASearchKeepsItsOwn) {
    const Block body =
        after(removing_jumps, "k = 0; l: for i = 0, n { if x[i] > 1 { exit l }; k = i }; y[k] = 1");
    EXPECT_EQ(body.at(1).body.size(), 2);
    EXPECT_EQ(count(body, Kind::Assign), 3);
}

TEST(Selects, ThoseOfRealsBecomeBranches) {
    const Block body = after([](Program&, Routine& f) { split_selects(f); },
                             "y[select(n > 1, 0, 1)] += 2*select(n > 0, x[0], select(x[1] > 1, x[2], 3.0))");
    EXPECT_EQ(count(body, Kind::If), 2);
    EXPECT_EQ(count(body, Op::Select), 1);
}

void removing_dead_code(Program& program, Routine& f) {
    const EffectAnalysis effects(program);
    remove_dead_code(f.body, effects, analysis::visible_to_caller(f, effects));
}

void propagating(Program& program, Routine& f) {
    propagate_definitions(f, EffectAnalysis(program));
    removing_dead_code(program, f);
}

TEST(Propagation, PutsSubscriptsInTermsOfIndices) {
    const Block body = after(propagating, "var p: f64[*] pointer\n"
                                          "for j = 0, n - 1 { bind p = &x[j*n]\n"
                                          "for i = 0, n - 1 { k = j*n + i; y[k] = p[i] } }");
    EXPECT_EQ(mentions(body, "k") + mentions(body, "p"), 0);
}

TEST(Propagation, FoldsTheBranchesThatItDecides) {
    EXPECT_EQ(count(after(propagating, "k = 2; if k > 1 { y[0] = 1 } else { y[1] = 1 }"), Kind::If), 0);
}

TEST(Propagation, StopsWhereAValueMayHaveChanged) {
    const std::string bump = "routine bump(a: i32 ref) { a = a + 1 }";
    for (const char* body :
         {"k = 0; for i = 0, n { y[k] = x[i]; k = k + 2 }", "k = 0; if n > 1 { k = 1 }; y[k] = 1",
          "k = 0; call bump(&k); y[k] = 1", "m = n; for i = 0, n { k = m + i; m = m + 1; y[k] = 1 }"})
        EXPECT_GT(mentions(after(propagating, body, bump), "k"), 0) << body;
}

TEST(DeadCode, DropsChainsLoopsAndArraysThatNobodyReads) {
    const Block body = after(removing_dead_code, "var w: f64[*] pointer; allocate w[0:n]; s = 0.0\n"
                                                 "for i = 0, n { s += x[i]; w[i] = s }; free w; y[0] = 1");
    EXPECT_EQ(body.size(), 1);
}

TEST(DeadCode, KeepsWhatALaterIterationAnAliasOrTheOutsideSees) {
    for (const char* body : {"t = 0.0; for i = 0, n { y[i] = t; t = x[i] }",
                             "var p: f64[*] pointer; bind p = &y[1]; p[0] = 1; p[1] = 2; p[2] = 3",
                             "g = 1; t = x[0]; u = t; opaque \"print\" reads(&u)"})
        EXPECT_EQ(count(after(removing_dead_code, body, "global g: f64"), Kind::Assign), 3) << body;
}

TEST(Unrolling, TakesShortInnerLoopsOnly) {
    const Pass unrolling = [](Program&, Routine& f) { unroll_short_loops(f); };
    const auto loops_left = [&](const std::string& inner) {
        return count(after(unrolling, "for i = 0, n { for k = " + inner + " { y[i] += x[i + k] } }"),
                     Kind::For);
    };
    EXPECT_EQ(loops_left("0, 2"), 1);
    EXPECT_EQ(loops_left("5, 0, -2"), 1);
    EXPECT_EQ(loops_left("2, 1"), 1);
    EXPECT_EQ(loops_left("0, 99"), 2);
    EXPECT_EQ(loops_left("0, n"), 2);
}

TEST(Unrolling, SplitsArraysThatHaveOnlyConstantSubscripts) {
    const Block body = after([](Program&, Routine& f) { split_small_arrays(f); },
                             "var a, b: f64[2]; a[0] = x[0]; a[1] = x[1]; b[0] = a[1]; b[1] = a[0]\n"
                             "y[0] = b[n%2]");
    EXPECT_EQ(mentions(body, "a"), 0);
    EXPECT_EQ(mentions(body, "b"), 3);
}

TEST(Sums, AreFoundUnlessThePartialSumIsRead) {
    const auto is_found = [](const std::string& inner) {
        return any_stmt(after([](Program&, Routine& f) { find_sums(f); },
                              "s = 0.0; for i = 0, n { " + inner + " }; y[0] = s"),
                        [](const Stmt& stmt) { return stmt.accumulate; });
    };
    EXPECT_TRUE(is_found("s = s + x[i] - x[i + 1]"));
    EXPECT_TRUE(is_found("s = x[i] + s"));
    EXPECT_FALSE(is_found("s = x[i] - s"));
    EXPECT_FALSE(is_found("s = s + s*x[i]"));
    EXPECT_FALSE(is_found("s = s + x[i]; y[i] = s"));
}

void merging(Program& program, Routine& f) {
    const EffectAnalysis effects(program);
    merge_assignments(f.body, effects, analysis::visible_to_caller(f, effects));
}

TEST(Merging, JoinsASumAndSubstitutesGeneratedScalars) {
    EXPECT_EQ(after(merging, "s = 0.0; s += x[0]; s += x[1]; y[0] = s").size(), 2);
    EXPECT_EQ(after(merging, "var t: f64 generated; t = x[0]*x[1]; y[0] = t").size(), 1);
}

TEST(Merging, KeepsTheUsersNamesAndWhatAWriteOrReadSeparates) {
    EXPECT_EQ(after(merging, "t = x[0]*x[1]; y[0] = t").size(), 2);
    EXPECT_EQ(after(merging, "var t: f64 generated; t = x[0]*x[1]; x[n] = 2; y[0] = t").size(), 3);
    EXPECT_EQ(after(merging, "s = x[0]; y[1] = s; s += x[1]; y[0] = s").size(), 4);
}

TEST(Sharing, ComputesACostlyValueOnceWhileItHolds) {
    const auto calls = [](const std::string& body) {
        const Pass sharing = [](Program& all, Routine& f) {
            share_costly_values(f.body, EffectAnalysis(all));
        };
        return count(after(sharing, body), Op::Exp);
    };
    EXPECT_EQ(calls("for i = 0, n independent { y[i] = exp(x[i]); y[i] += 2*exp(x[i]) }"), 1);
    EXPECT_EQ(calls("y[0] = exp(x[0]); x[n] = 2; y[1] = exp(x[0])"), 2);
    EXPECT_EQ(calls("if n > 1 { y[0] = exp(x[0]) }; y[1] = exp(x[0])"), 2);
    EXPECT_EQ(calls("y[0] = exp(x[0]); for i = 0, n { y[1] = exp(x[0]); x[0] = 0.5 }"), 2);
}

void pool(Program& program, Routine& routine) { pool_local_arrays(program, routine.name); }

TEST(Pooling, FreesALocalArrayAfterItsLastUse) {
    const Block body = after(pool, "var w: f64[0:n]; y[1] = 1; w[n] = x[0]; y[0] = w[n]; y[2] = 2");
    ASSERT_EQ(body.size(), 6);
    EXPECT_TRUE(body[1].kind == Kind::Allocate && body[1].pooled);
    EXPECT_TRUE(body[4].kind == Kind::Free && body[4].pooled);
    EXPECT_EQ(scoped_arrays(body).size(), 1);
}

TEST(Pooling, LeavesSmallArraysAndThoseThatEscape) {
    for (const char* body : {"var w: f64[3]; w[1] = x[0]; y[0] = w[1]",
                             "var w: f64[*] pointer; allocate w[0:n] zeroed; y[0] = w[0]; call release(w)"})
        EXPECT_FALSE(any_stmt(after(pool, body, "routine release(p: f64[*] pointer) { free p }"),
                              [](const Stmt& stmt) { return stmt.pooled; }))
            << body;
}

TEST(Preparation, AllPassesTogetherLeaveAPlainLoop) {
    const Block body = after([](Program& program, Routine&) { prepare(program, "f"); },
                             "var w: f64[3]\n"
                             "for i = 0, n - 1 { for k = 0, 2 { w[k] = call at(x, i + k) }\n"
                             "y[i] = w[0] + w[1]*w[2] }",
                             "routine at(a: f64[*], k: i32) -> r: f64 { r = a[k]; return }");
    EXPECT_EQ(count(body, Kind::For), 1);
    EXPECT_EQ(count(body, Kind::Call) + count(body, Kind::Bind) + mentions(body, "w"), 0);
}

TEST(Copying, TakesWhatTheHeadReachesWithVariablesOfItsOwn) {
    const Program source = support::parse(
        "routine g(a: f64 ref) { a = 2*a }\nroutine unused() { }\nroutine f(y: f64 ref) { call g(&y) }");
    VarMap<Var> copies;
    const Program copy = copy_reached(source, "f", copies);
    EXPECT_EQ(copy.routines.size(), 2);
    EXPECT_FALSE(intersects(variables_of(copy.routines.at("f")), variables_of(source.routines.at("f"))));
    EXPECT_TRUE(support::same_results(source, copy, "f"));
}

} // namespace
} // namespace ebbtide::transform
