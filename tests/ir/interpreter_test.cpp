#include "support/programs.h"

#include <gmock/gmock.h>

namespace ebbtide::ir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

/// Runs `body` on x = 1, 2, 3, 4 and returns x.
std::vector<double> run(const std::string& body, const RunOptions& options = {},
                        const std::string& others = "", const std::string& language = "") {
    Values values{{"x", {1, 2, 3, 4}}};
    interpret(support::parse(others + "\nroutine f(x: f64[4]) " + language + " {\n" + body + "\n}"), "f",
              values, options);
    return values["x"].values;
}

std::string fault_of(const std::string& body, const RunOptions& options = {}) {
    try {
        run(body, options, "routine outside() external");
    } catch (const RunError& error) {
        return error.what();
    }
    return "none";
}

TEST(Interpreter, RunsLoopsAndJumps) {
    EXPECT_THAT(run("for i = 3, 0, -2 { x[i] += 10 }; x[0] = i"), ElementsAre(-1, 12, 3, 14));
    EXPECT_THAT(run("l: for i = 0, 3 { if i == 0 { cycle l }; if i == 2 { exit l }; x[i] = 0 }; x[3] = i"),
                ElementsAre(1, 0, 3, 2));
    EXPECT_THAT(
        run("d: { while true { x[0] = 2*x[0]; if x[0] > 9 { exit d } }; x[1] = 0 }; return; x[2] = 0"),
        ElementsAre(16, 2, 3, 4));
}

TEST(Interpreter, ComputesInTheTypeOfEachOperation) {
    EXPECT_THAT(
        run("a = f32(x[0])/3; x[0] = a; k = -7; x[1] = k/2; x[2] = modulo(k, 3); c = u8(k); x[3] = c + 10"),
        ElementsAre(static_cast<double>(1.0F / 3), -3, 2, 3));
    EXPECT_THAT(run("var t: f64; x[0] = max(t, 0)")[0], IsNan());
}

TEST(Interpreter, PassesSectionsSequencesAndReferences) {
    const std::string callees = R"(
        routine last(v: f64[1:] assumed) fortran -> r: f64 { r = v[ubound(v, 0)] }
        routine clear(a: f64[1:m, 1:1], m: i32) fortran { a[m, 1] = 0 }
        routine twice(s: f64 ref) fortran { s = 2*s })";
    EXPECT_THAT(
        run("x[0] = call last(&x[3:0:-2]); call twice(&x[1]); call twice(x[2])", {}, callees, "fortran"),
        ElementsAre(2, 4, 3, 4));
    EXPECT_THAT(run("call clear(&x[0:3:2], 2)", {}, callees, "fortran"), ElementsAre(1, 2, 0, 4));
    EXPECT_THAT(run("call clear(&x[2], 2)", {}, callees, "fortran"), ElementsAre(1, 2, 3, 0));
}

TEST(Interpreter, RecursesAndKeepsGlobals) {
    const Program program = support::parse(R"(
        global calls: i32
        const w: f64[2] = (1, 10)
        routine f(n: i32) -> r: f64 { calls += 1; r = w[1]; if n > 0 { r = call f(n - 1); r = r*n } })");
    Values values{{"n", {3}}};
    EXPECT_EQ(interpret(program, "f", values).result, 60);
    EXPECT_THAT(values["calls"].values, ElementsAre(4));
}

TEST(Interpreter, FollowsHandles) {
    EXPECT_THAT(run(R"(var p, q: f64[*] pointer; var t: tape
                       bind p = &x[2]; push t, &p; call make(p); x[0] = p[1]; bind q = p
                       pop t, &p; p[-1] = 9; free q)",
                    {}, "routine make(h: f64[*] pointer rebinds) { allocate h[2] zeroed }"),
                ElementsAre(0, 9, 3, 4));
    EXPECT_THAT(run(R"(var a, b: f64[:] allocatable; var p: f64[:] pointer
                       allocate a[5:6]; bind b = a; x[0] = select(is_bound(a), 0, lbound(b, 0)); free b
                       bind p[7:] = &x[1:3:2]; p[8] = 0)",
                    {}, "", "fortran"),
                ElementsAre(5, 2, 3, 0));
}

TEST(Interpreter, KeepsJournals) {
    const std::string rest =
        ", 8); runtime touch(j, &x[1], &x[2]); x[1] += 10; runtime touch(j, &x[0], &x[1]);"
        "x[3] = x[1]; runtime close_journal(j)";
    const std::string open = "var j: i64; j = runtime open_journal(";
    EXPECT_THAT(run(open + "0" + rest), ElementsAre(1, 2, 3, 12));
    EXPECT_THAT(run(open + "1" + rest), ElementsAre(0, 10, 0, 10));
    EXPECT_THAT(run(open + "2" + rest), ElementsAre(1, 12, 3, 10));
}

TEST(Interpreter, ReportsFaults) {
    const std::pair<const char*, const char*> cases[] = {
        {"x[4] = 0", "offset 4 of storage that has 4"},
        {"var a: f64[2, 2]; a[0, 2] = 0", "subscript 2 of 'a' is outside 0:1 in dimension 1"},
        {"var p: f64[*] pointer; p[0] = 0", "'p' is null"},
        {"var p: f64[*] pointer; allocate p[1]; free p; p[0] = 0", "after its elements were freed"},
        {"var p: f64[*] pointer; allocate p[1]; free p; free p", "freed twice"},
        {"var p: f64[*] pointer; allocate p[1] pooled; free p", "another pool"},
        {"var t: tape; pop t, x[0]", "empty tape"},
        {"var t: tape; push t, 1; pop t, x[0]", "a value of type i32"},
        {"var t: tape; push t, 1", "ends with 1 values"},
        {"var j: i64; j = runtime open_journal(0, 8)", "left open"},
        {"k = 0; k = 1/k", "divided by zero"},
        {"while true {}", "within 1000 steps"},
        {"call f(x)", "calls nest"},
        {"call outside()", "source of 'outside'"},
        {"opaque \"read\" external", "cannot be interpreted"},
        {"opaque \"print\"", "none"},
    };
    for (const auto& [body, fault] : cases)
        EXPECT_THAT(fault_of(body, {.step_limit = 1000}), HasSubstr(fault)) << body;
}

TEST(Interpreter, ReordersOnlyIndependentLoopsAndPoisonsPrivates) {
    const RunOptions reverse{.order = Order::Reverse};
    EXPECT_THAT(run("for i = 1, 3 { x[i] = x[i - 1] }", reverse), ElementsAre(1, 1, 1, 1));
    EXPECT_THAT(run("for i = 1, 3 independent { x[i] = x[i - 1] }", reverse), ElementsAre(1, 1, 2, 3));
    EXPECT_THAT(run("for i = 0, 3 independent { x[i] += i }", {.order = Order::Shuffled}),
                ElementsAre(1, 3, 5, 7));
    EXPECT_THAT(run("t = 1.0; for i = 0, 0 independent private(t) { x[0] = t; t = 5 }; x[1] = t", reverse),
                ElementsAre(IsNan(), IsNan(), 3, 4));
}

TEST(Interpreter, FindsRaces) {
    const std::pair<const char*, const char*> cases[] = {
        {"for i = 0, 2 threads { x[i] = x[i + 1] }",
         "iterations 0 and 1 of the threads loop over 'i' race on 'x'"},
        {"for i = 0, 3 simd { x[0] += 1 }", "race on 'x'"},
        {"for i = 0, 3 threads { t = x[i]; x[i] = t }", "race on 't'"},
        {"for i = 0, 3 threads { for k = 0, 1 { x[i] += 1 } }", "race on 'k'"},
        {"for i = 0, 3 threads private(t, k) { t = x[i]; for k = 0, 1 { x[i] += t } }", "none"},
        {"s = 0.0; for i = 0, 3 simd sums(s) { s += x[i] }", "none"},
        {"for i = 0, 3 threads if(x[0] > 5) { x[0] += 1 }", "none"},
    };
    for (const auto& [body, fault] : cases)
        EXPECT_THAT(fault_of(body, {.strict = true}), HasSubstr(fault)) << body;
}

TEST(Interpreter, DiscoversExtents) {
    Values values{{"x", {}}};
    values["x"].fill = [](std::int64_t offset) { return static_cast<double>(offset); };
    interpret(support::parse("routine f(x: f64[*]) { x[1] = x[3] + x[-1] }"), "f", values);
    const Data& x = values["x"];
    EXPECT_THAT(x.values, ElementsAre(-1, 0, 2, 2, 3));
    EXPECT_THAT(
        (std::vector{x.first, x.touched.lowest, x.touched.highest, x.written.lowest, x.written.highest}),
        ElementsAre(-1, -1, 3, 1, 1));
}

TEST(Support, SameResultsTellsRightFromWrong) {
    const auto with = [](const std::string& body) {
        return support::parse_routine("routine f(x, y: f64[*]) { " + body + " }");
    };
    const Routine original = with("for i = 1, 5 { y[i] = y[i - 1] + x[i] }");
    EXPECT_TRUE(support::same_results(original, with("for i = 0, 4 { y[i + 1] = x[i + 1] + y[i] }")));
    EXPECT_FALSE(support::same_results(original, with("for i = 1, 4 { y[i] = y[i - 1] + x[i] }")));
    EXPECT_FALSE(support::same_results(original, with("for i = 1, 6 { y[i] = y[i - 1] + x[i] }")));
    EXPECT_FALSE(
        support::same_results(original, with("for i = 1, 5 independent { y[i] = y[i - 1] + x[i] }")));
}

} // namespace
} // namespace ebbtide::ir
