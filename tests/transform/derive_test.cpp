#include "derive_support.h"
#include "ir/ops.h"
#include "ir/walk.h"
#include "transform/derive/checkpoints.h"

#include <algorithm>

namespace ebbtide::transform::derive_tests {
namespace {

std::string pointwise(const std::string& value) {
    return kernel("for i = 0, n - 2 { a = x[i]; b = x[i + 1]; y[i] = " + value + " }");
}

TEST(Rules, EveryOperationOfReals) {
    for (int k = static_cast<int>(Op::Sqrt); k <= static_cast<int>(Op::Rint); ++k) {
        const OpInfo& op = info(static_cast<Op>(k));
        const std::string first = op.op == Op::Acosh ? "(1 + a" : "(0.6*a";
        const std::string others = op.arity == 1 ? ")" : op.arity == 2 ? ", b)" : ", b, a*b)";
        expect_right(pointwise("b*" + std::string(op.name) + first + others));
    }
    for (const char* value : {"-a + b",
                              "a - b",
                              "a*b",
                              "a*a",
                              "a/b",
                              "rem(5*a, b)",
                              "rem(-5*a, b)",
                              "modulo(-5*a, b)",
                              "pow(a, b)",
                              "pow(-a, 3)",
                              "pow(a, -2)",
                              "pow(a - 1, i)",
                              "pow(-a, 2.0)",
                              "pow(a, 1.5)",
                              "pow(2.0, a)",
                              "min(a, b)",
                              "max(a, b)",
                              "abs(a - 1)",
                              "copysign(a - 1, b - 1)",
                              "select(a > b, a*a, b)",
                              "a*f64(i32(3*b))"})
        expect_right(pointwise(value));
}

/// Both modes must give exactly `gradient` for `y[0]`.
void expect_gradient(const std::string& body, const Vector& x, const Vector& gradient) {
    SCOPED_TRACE(body);
    const auto unit = [&](std::size_t k) {
        Vector vector(x.size());
        vector[k] = 1;
        return vector;
    };
    EXPECT_EQ(run_adjoint(derived(kernel(body), Mode::Adjoint), x, unit(0))["xb"], gradient);
    const Derived tangent = derived(kernel(body), Mode::Tangent);
    for (std::size_t k = 0; k < x.size(); ++k)
        EXPECT_EQ(run_tangent(tangent, x, unit(k))["yd"][0], gradient[k]);
}

TEST(Rules, ConversionsBetweenPrecisionsPassTheDerivative) {
    expect_gradient("y[0] = f64(f32(x[0])*f32(x[1]))", {2, 3}, {3, 2});
}

TEST(Kinks, AreFiniteAtZero) {
    for (const char* value : {"sqrt(x[0])", "cbrt(x[0])", "pow(x[0], 0.5)", "pow(x[0], x[1] + 2)",
                              "pow(x[0], n - 2)", "hypot(x[0], x[1])", "atan2(x[0], x[1])",
                              "sqrt(x[0]*x[0] + x[1]*x[1])", "asin(1 + x[0])", "acosh(1 + x[0])"})
        expect_gradient("y[0] = " + std::string(value), {0, 0}, {0, 0});
    expect_gradient("y[0] = abs(x[0]) + pow(x[1], f64(n - 1))", {0, 0}, {1, 1});
}

TEST(Kinks, ATieCreditsOneElement) {
    expect_gradient("m = x[0]; for i = 1, n - 1 { m = max(m, x[i]) }; y[0] = m", {1, 2, 2, 2}, {0, 1, 0, 0});
    expect_gradient("y[0] = min(x[0], x[1])", {1, 1}, {1, 0});
}

TEST(Kinks, WhatIsDiscardedGivesNoNaN) {
    for (const char* body :
         {"y[0] = select(x[1] > 0, log(x[1]), 2*x[0])", "t = 1/x[1]; y[0] = 2*x[0]; if x[1] > 0 { y[0] = t }",
          "y[0] = max(2*x[0], log(x[1]))", "y[0] = 2*x[0]; y[1] = x[0]/x[1] + log(x[1])",
          "t = log(x[1]); y[1] = t*x[0]; y[0] = 2*x[0]"})
        expect_gradient(body, {1, 0}, {2, 0});
}

TEST(Derivatives, OfControlFlow) {
    for (const char* body : {
             "t = x[0]; t = t*t; y[0] = t*x[1]; t = sin(t); y[1] = t*t",
             "p = 1.0; for i = n - 1, 0, -3 { p = p*x[i]; y[i] = p }",
             "t = x[0]; for i = 0, n - 1 { if x[i] > 1 { t = t*x[i] }; y[i] = t*t }",
             "t = x[0]; k = 0; while t < 9 { t = t*(1 + x[k]); k = k + 1 }; y[k] = t",
             "t = 1.0; l: for i = 0, n - 1 { t = t*x[i]; if i == 4 { exit l }; t = t*t }; y[i] = t",
             "l: for i = 0, n - 1 { if x[i] < 1 { cycle l }; if i > 5 { return }; y[i] = x[i]*x[0] }",
             "m = n; for s = 1, 3 { for i = 0, m - 1 { y[i] = y[i]*x[i + s - 1] }; m = m/2 }",
             "for i = 0, n - 1 { y[i] = x[i] }; for i = 0, n - 1 { y[i] = y[i]*y[(3*i)%n] }",
             "s = 0.0; for i = 0, n - 1 { s += x[i]*x[i] }; for i = 0, n - 1 { y[i] = x[i]/s }",
             "for j = 0, n - 1 { p = 1.0; for i = 0, j { p = sin(p + x[i]) }; y[j] = p }",
         })
        expect_right(kernel(body));
}

TEST(Derivatives, OfWorkArraysAndPointers) {
    for (const char* body : {
             "var w: f64[n]; for s = 1, 3 { for i = 0, n - 1 { w[i] = x[i]*y[i] }\n"
             "for i = 1, n - 1 { y[i] = sin(w[i - 1]) + w[i] } }",
             "var w: f64[*] pointer; for s = 1, 3 { allocate w[s] zeroed\n"
             "for i = 0, n - 1 { w[i%s] += x[i] }; y[s] = w[0]*w[s - 1]; free w }",
             "var w: f64[n]; var a, b, c: f64[*] pointer; bind a = &y; bind b = &w\n"
             "for i = 0, n - 1 { a[i] = x[i] }\n"
             "for s = 1, 4 { for i = 0, n - 1 { b[i] = sin(a[i]*a[n - 1 - i]) }\n"
             "bind c = &a; bind a = &b; bind b = &c }",
             "var p: f64[*] pointer; bind p = &x; for i = 0, n - 2 { y[i] = p[0]*p[1]; bind p = &p[1] }",
         })
        expect_right(kernel(body));
}

TEST(Derivatives, OfCalls) {
    const std::string callees = R"(
        global g: f64[8]
        global c: f64
        routine times(m: i32, a: f64[*], b: f64[*]) { for i = 0, m - 1 { b[i] = a[m - 1 - i]*b[i] + a[i] } }
        routine norm(m: i32, a: f64[*]) -> r: f64 { r = 0; while m > 0 { m = m - 1; r += a[m]*a[m] } }
        routine square(s: f64 ref, v: f64) { v = v*v; s = s*s*v }
        routine scale(m: i32, a: f64[*]) { for i = 0, m - 1 { g[i] = c*a[i]; a[i] = g[i]*g[0] }; c = c*c }
    )";
    for (const char* body : {
             "for s = 1, 2 { call times(n, x, y) }",
             "call times(n, x, y); call times(n - 1, y, &y[1])",
             "call times(n, x, y); y[0] = call norm(n, y); y[1] = call norm(2, &x[3])",
             "s = x[0]; call square(&s, s*x[1]); y[0] = s; call square(&y[0], x[2])",
             "c = x[0]; call times(n, x, y); call scale(n, y); call scale(n, y)",
         })
        expect_right(kernel(body, callees));
}

TEST(Derivatives, OfOverwrittenInputs) {
    for (const char* extent : {"n", "*"})
        for (const char* body :
             {"for i = 1, n - 1 { x[i] = x[i]*x[i - 1]; y[i] = x[i]*x[i] }",
              "k = 1; for i = 0, n - 1 { k = (3*k + 1)%n; x[k] = sin(x[k]); y[i] = x[k] }"})
            expect_right(kernel(body, "", extent));
}

TEST(Derivatives, TheTangentOverwritesAnOutputThatIsAddedTo) {
    for (const char* extent : {"n", "*"}) {
        const Derived code =
            derived(kernel("for i = 0, n - 1 { y[i] += 2*x[i] }", "", extent), Mode::Tangent);
        EXPECT_EQ(execute(code.program, code.key, {1, 1}, {{"xd", {1, 2}}, {"yd", {7, 7}}})["yd"],
                  (Vector{2, 4}));
    }
}

int allocations(const Block& block) {
    int found = 0;
    for_each_stmt(block, [&](const Stmt& stmt) { found += stmt.kind == Kind::Allocate ? 1 : 0; });
    return found;
}

TEST(Storage, NoneForAStencilWhoseInputSurvives) {
    for (const char* value : {"x[i - 1] - 2*x[i] + x[i + 1]", "sin(x[i - 1])*x[i + 1]"}) {
        const Derived code =
            derived(kernel("for i = 1, n - 2 { y[i] = " + std::string(value) + " }"), Mode::Adjoint);
        EXPECT_EQ(allocations(code.body()), 0);
        EXPECT_EQ(run_adjoint(code, sample(0), sample(1)).outcome.pushes, 0);
    }
}

/// How many arrays one step of a time loop with this update stores.
int stored_each_step(const std::string& update) {
    const Derived code = derived(kernel("var w: f64[n]; for i = 0, n - 1 { y[i] = x[i] }\n"
                                        "for s = 1, n { for i = 1, n - 2 { w[i] = " +
                                        update + " }; for i = 1, n - 2 { y[i] = w[i] } }"),
                                 Mode::Adjoint);
    int stored = 0;
    for_each_stmt(code.body(), [&](const Stmt& loop) {
        // A replay stores the same again, in place of a step that was discarded.
        const auto count = [&](const Stmt& stmt) { stored += is_replay(stmt) ? 0 : allocations({stmt}); };
        if (is_loop(loop) && !is_replay(loop)) std::ranges::for_each(loop.body, count);
        if (loop.parallel.independent) {
            EXPECT_FALSE(any_stmt(loop.body, [](const Stmt& stmt) { return stmt.tape != nullptr; }));
        }
    });
    EXPECT_LT(run_adjoint(code, sample(0), sample(1)).outcome.pushes, size * (size - 2));
    return stored;
}

TEST(Storage, ATimeLoopStoresAtMostItsState) {
    EXPECT_EQ(stored_each_step("y[i - 1] - 2*y[i] + y[i + 1]"), 0);
    EXPECT_EQ(stored_each_step("y[i - 1]*y[i]*y[i + 1]"), 1);
}

TEST(Storage, AParallelNestIsParallelInReverse) {
    const Derived code =
        derived(kernel("for i = 0, n - 1 { t = sin(x[i]); t = t*t; y[i] = y[i]*t }"), Mode::Adjoint);
    EXPECT_TRUE(any_stmt(code.body(), is_loop));
    EXPECT_FALSE(any_stmt(code.body(), [](const Stmt& s) { return is_loop(s) && !s.parallel.independent; }));
}

TEST(SideEffects, HappenOnce) {
    const Derived code = derived(kernel("for i = 0, n - 1 { y[i] = call g(n, x[i]) }",
                                        "global calls: i32\nroutine g(m: i32, a: f64) -> r: f64 {\n"
                                        "calls += 1; r = 1; for k = 1, m { r = r*a } }"),
                                 Mode::Adjoint);
    EXPECT_EQ(run_adjoint(code, sample(0), sample(1))["calls"], Vector{size});
}

const std::string underivable = R"(routine unseen(a: f64) external -> r: f64
routine also_unseen(a: f64) external -> r: f64)";

TEST(Refusals, AreAllListedInTheOrderOfTheSource) {
    const std::string text = kernel("y[0] = call unseen(x[0])\n"
                                    "y[1] = call also_unseen(x[1])\n"
                                    "var t: f64; opaque \"read\" reads(&x) writes(t) external; y[2] = t",
                                    underivable);
    for (const Mode mode : {Mode::Tangent, Mode::Adjoint}) {
        std::vector<int> lines;
        try {
            derived(text, mode);
        } catch (const Refusal& refusal) {
            for (const Diagnostic& error : refusal.errors) {
                lines.push_back(error.position.line);
                EXPECT_FALSE(error.remedy.empty());
            }
        }
        EXPECT_EQ(lines, (std::vector{4, 5, 6}));
    }
}

TEST(Refusals, SpareCodeThatCarriesNoDerivative) {
    expect_right(kernel("y[0] = 2*x[0]; opaque \"print\" reads(&y)"));
    const std::string passive_call = kernel("var c: f64; c = call unseen(2.0); y[0] = c*x[0]", underivable);
    for (const Mode mode : {Mode::Tangent, Mode::Adjoint}) EXPECT_NO_THROW(derived(passive_call, mode));
}

TEST(Refusals, ABrokenChainIsAWarning) {
    EXPECT_EQ(derived(kernel("y[0] = floor(x[0])"), Mode::Adjoint).warnings.size(), 2);
    EXPECT_TRUE(derived(kernel("y[0] = x[0]"), Mode::Adjoint).warnings.empty());
}

} // namespace
} // namespace ebbtide::transform::derive_tests
