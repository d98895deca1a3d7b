// Effects, liveness, aliases and activity.
#include "analysis/activity.h"
#include "analysis/aliases.h"
#include "analysis/liveness.h"
#include "analysis/piecewise.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "support/programs.h"

namespace ebbtide::analysis {
namespace {
using namespace ir;
using Names = std::set<std::string>;

Names names(const VarSet& variables) {
    Names result;
    for (const Var& var : variables) result.insert(var->name);
    return result;
}

/// `f(n, x, y)` and what is known about it.
struct Analysed {
    explicit Analysed(const std::string& body, const std::string& before = "")
        : program(support::parse(before + "\nroutine f(n: i32, x: f64[*], y: f64[*]) {\n" + body + "\n}")),
          f(program.routines.at("f")), effects(program) {
        annotate_aliases(program, "f");
    }
    Var var(const std::string& name, const std::string& routine = "f") const {
        return support::variable(program.routines.at(routine), name);
    }
    Liveness liveness(Liveness::Reads reads = Liveness::Reads::All) const {
        return {f.body, effects, visible_to_caller(f, effects), reads};
    }
    Names active() const {
        return names(ActivityAnalysis(program, "f", effects).solve("f", {{var("x")}, {var("y")}}).active);
    }

    Program program;
    const Routine& f;
    EffectAnalysis effects;
};

TEST(Effects, OfAssignments) {
    const Analysed code("y[n] = x[0]; y[0] += 1");
    EXPECT_EQ(names(code.effects.of(code.f.body[0]).reads), (Names{"n", "x"}));
    EXPECT_EQ(names(code.effects.of(code.f.body[0]).writes), Names{"y"});
    EXPECT_EQ(names(code.effects.of(code.f.body[1]).reads), Names{"y"});
}

TEST(Effects, OfACallFollowPointersGlobalsAndRecursion) {
    const Analysed code("call g(n, x, y)", R"(
        global calls: i32
        routine g(m: i32, a: f64[*], b: f64[*]) {
          var p: f64[*] pointer
          bind p = &b[1]; p[0] = a[0]; m = m - 1; calls += 1
        }
        routine swap(m: i32, a: f64[*], b: f64[*]) { b[0] = 1; if m > 0 { call swap(m - 1, b, a) } })");
    const Effects call = code.effects.of(code.f.body[0]);
    EXPECT_EQ(names(call.writes), (Names{"calls", "y"}));
    EXPECT_FALSE(call.observable);
    EXPECT_EQ(names(code.effects.of_routine("swap").writes), (Names{"a", "b"}));
}

TEST(Effects, UnseenCodeMayWriteAllButItsInputs) {
    const Analysed code("call g(x, y); y[0] = c",
                        "global c: f64\nroutine g(a: f64[*] in, b: f64[*]) external");
    const Effects call = code.effects.of(code.f.body[0]);
    EXPECT_EQ(names(call.writes), (Names{"c", "y"}));
    EXPECT_TRUE(call.observable);
}

TEST(Liveness, TellsWhatAnIterationHandsOn) {
    const Analysed code(
        "s = 0.0; u = 0.0; v = 0.0\n"
        "for i = 0, n { t = x[i]; if t > 1 { v = t }; y[i] = s + v; s = t; u = t }; y[0] = u");
    const Liveness liveness = code.liveness();
    const Stmt& loop = code.f.body[3];
    for (const char* name : {"s", "u", "v"}) EXPECT_TRUE(liveness.live_after_iteration(loop, code.var(name)));
    EXPECT_FALSE(liveness.live_after_iteration(loop, code.var("t")));
    EXPECT_TRUE(liveness.live_after(loop, code.var("u")));
    EXPECT_FALSE(liveness.live_after(loop, code.var("s")));
}

TEST(Liveness, FollowsJumpsAndSeesThroughUselessReads) {
    const Analysed code("t = 1.0; u = 1.0; b: { if n > 0 { exit b }; t = 2.0 }; y[0] = t; v = u");
    const Liveness liveness = code.liveness(Liveness::Reads::OfUsefulStatements);
    EXPECT_TRUE(liveness.is_useful(code.f.body[0]));
    EXPECT_FALSE(liveness.is_useful(code.f.body[1]));
}

TEST(Aliases, SwappedBuffersShareAClassAndAreApartInEachLoop) {
    const Analysed code(
        "var a, b, c: f64[*] pointer; bind a = &x; bind b = &y\n"
        "for s = 1, n { for i = 0, n { b[i] = a[i] }; bind c = &a; bind a = &b; bind b = &c }\n"
        "for i = 0, n { x[i] = a[i + 1] }");
    EXPECT_TRUE(may_alias(code.var("a"), code.var("b")));
    EXPECT_TRUE(code.f.body[2].body[0].parallel.disjoint);
    EXPECT_FALSE(code.f.body[2].parallel.disjoint);
    EXPECT_FALSE(code.f.body[3].parallel.disjoint);
}

TEST(Aliases, ACalleeLearnsWhichArgumentsOverlap) {
    const Analysed code("call g(y, &y[1], x); call h(w)", R"(
        global w: f64[2]
        routine g(a: f64[*], b: f64[*], c: f64[*]) { a[0] = b[0] + c[0] }
        routine h(a: f64[*]) { a[0] = w[1] })");
    EXPECT_TRUE(may_alias(code.var("a", "g"), code.var("b", "g")));
    EXPECT_FALSE(may_alias(code.var("a", "g"), code.var("c", "g")));
    EXPECT_TRUE(may_alias(code.var("a", "h"), code.var("w", "h")));
    EXPECT_FALSE(may_alias(code.var("x"), code.var("y")));
}

TEST(Activity, NeedsAPathFromAnInputToAnOutput) {
    const Analysed code("t = x[0]; unused = t; fixed = 2.0; steers = x[1]; rounded = x[2]\n"
                        "if steers > 0 { y[0] = t*fixed*floor(rounded) }");
    EXPECT_EQ(code.active(), (Names{"t", "x", "y"}));
}

TEST(Activity, FollowsEachArgumentOfACallApart) {
    const Analysed code("var u, v: f64; call g(x[0], 1.0, &u, &v); y[0] = u*v",
                        "routine g(a, b, c: f64 ref, d: f64 ref) { c = a; d = b }");
    EXPECT_EQ(code.active(), (Names{"u", "x", "y"}));
}

TEST(Activity, PassesThroughPointersAndFiles) {
    EXPECT_EQ(
        Analysed("var w: f64[2]; var p: f64[*] pointer; bind p = &w; p[0] = x[0]; y[0] = w[0]").active(),
        (Names{"p", "w", "x", "y"}));
    EXPECT_TRUE(Analysed("var t: f64; opaque \"write\" reads(&x) external\n"
                         "opaque \"read\" writes(t) external; y[0] = t")
                    .active()
                    .contains("t"));
}

TEST(Pieces, OneForEachArmOfAClampOrWrap) {
    const auto pieces = [](const std::string& subscript) {
        const Analysed code("for i = 0, n - 1 { y[i] = x[" + subscript + "] }");
        Names found;
        for (const Access& piece : affine_pieces(accesses_of(code.program, code.f.body, code.var("x")).at(0)))
            found.insert(to_text(piece.subscripts.at(0)));
        return found;
    };
    EXPECT_EQ(pieces("min(max(i, 1), n)"), (Names{"1", "i", "n"}));
    EXPECT_EQ(pieces("select(i == 0, n, i)"), (Names{"i", "n"}));
    EXPECT_EQ(pieces("(i + 1)%n"), Names{"remainder"});
    EXPECT_EQ(pieces("min(n, 3)").size(), 1);
}

} // namespace
} // namespace ebbtide::analysis
