#include "transform/schedule/schedule.h"

#include "ir/walk.h"
#include "support/programs.h"

#include <gmock/gmock.h>
#include <random>

namespace ebbtide::transform {
namespace {
using namespace ir;
using ::testing::HasSubstr;
using ::testing::Not;

/// The routines of a test: `body` has flat arrays x, y, u, v, matrices a, b, an index array, and a scalar s.
Program program_with(const std::string& body, const std::string& callees = "") {
    return support::parse(
        callees +
        "\nroutine f(n, m, ld: i32, h: f64, x, y, u, v: f64[*], a, b: f64[-4:m + 4, -4:n + 4],"
        " at: i32[*] in, s: f64 ref) generated {\n" +
        body + "\n}");
}

/// On empty, thin and ordinary grids, and with rows that overlap.
void expect_same_results(const Program& before, const Program& after) {
    std::vector<double> scattered(64);
    for (std::size_t k = 0; k < scattered.size(); ++k) scattered[k] = static_cast<double>(k * k % 5);
    for (const auto& [n, m, ld] :
         {std::array{0., 0., 0.}, {1, 6, 1}, {6, 1, 9}, {2, 2, 2}, {3, 5, 3}, {5, 4, 2}, {10, 19, 15}})
        ASSERT_TRUE(support::same_results(before, after, "f",
                                          {{"n", {n}}, {"m", {m}}, {"ld", {ld}}, {"at", scattered}}, 1e-11))
            << "n = " << n << ", m = " << m;
}

/// For each loop in order, P if it is independent and S if not.
std::string marks(const std::string& body, const std::string& callees = "") {
    const Program before = program_with(body, callees);
    Program after = before;
    mark_parallel_loops(after);
    expect_same_results(before, after);
    std::string found;
    for_each_stmt(after.routines.at("f").body, [&](const Stmt& stmt) {
        if (stmt.kind != Kind::For) return;
        found += stmt.parallel.independent ? 'P' : 'S';
        EXPECT_EQ(stmt.remark.empty(), stmt.parallel.independent);
    });
    return found;
}

/// The text after both passes, which are checked against the interpreter.
std::string scheduled(const std::string& body, const std::string& callees = "", long grain = 2) {
    const Program before = program_with(body, callees);
    Program after = before;
    mark_parallel_loops(after);
    schedule_loops(after, {grain});
    expect_same_results(before, after);
    return to_text(after);
}

std::string over_grid(const std::string& body) {
    return "for j = 1, m - 2 { for i = 1, n - 2 {\n" + body + "\n} }\n";
}

auto is_threaded(const std::string& rung) {
    return ::testing::AllOf(HasSubstr("// " + rung), HasSubstr(" threads"), HasSubstr(" simd"),
                            Not(HasSubstr("serial")));
}

TEST(MarkParallel, ProvesDistinctElements) {
    EXPECT_EQ(marks(over_grid("y[j*n + i] = x[j*n + i + 1]")), "PP");
    EXPECT_EQ(marks(over_grid("y[i*m + j] = y[i*m + j]*2")), "PP");
    EXPECT_EQ(marks(over_grid("a[j, i] = a[j - 1, i]")), "SP");
    EXPECT_EQ(marks(over_grid("y[j*n + i] = y[j*n + i - 1]")), "PS");
    EXPECT_EQ(marks("for i = 1, n, 2 { y[i] = y[i - 1] + y[i + 1] }"), "P");
    EXPECT_EQ(marks("for i = 0, n - 1 { y[i + n] = y[i] }"), "P");
    EXPECT_EQ(marks("for j = 0, m - 1 { for i = 0, n - 1 { if i < n - 1 { y[j*(n - 1) + i] = x[i] } } }"),
              "PP");
    EXPECT_EQ(marks("for k = 0, n - 1 { for j = k + 1, n - 1 { for i = k + 1, n - 1 {"
                    " y[j*n + i] = y[j*n + i] - 0.01*y[j*n + k]*y[k*n + i] } } }"),
              "SPP");
}

TEST(MarkParallel, KeepsDependentLoopsInOrder) {
    for (const char* body :
         {"y[i] = y[i + 1]", "y[i/2] = x[i]", "y[at[i]] = x[i]", "y[i] = y[n - i]", "y[0] = x[i]",
          "y[i] += 1\n x[i] = y[i + 1]", "y[i + n] = y[i]", "s = max(s, x[i])", "s = x[i]",
          "s += x[i]\n y[i] = s", "if x[i] > 1 { return }\n y[i] = 0", "opaque \"print\""})
        EXPECT_EQ(marks(std::string("for i = 0, n {\n") + body + "\n}"), "S") << body;
    EXPECT_EQ(marks("t = 0.0\n for i = 0, n { if x[i] > 1 { t = x[i] }\n y[i] = t }"), "S");
    EXPECT_EQ(marks("var p, q: f64[*] pointer alias 1\n bind p = &x[0]\n bind q = &x[1]\n for i = 0, n { "
                    "p[i] = q[i] }"),
              "S");
}

TEST(MarkParallel, KeepsALoopThatResumesItsIndex) {
    EXPECT_EQ(marks("i = 1\n for i = i + 1, n { for k = 1, m { y[k] = y[k - 1] } }"), "SS");
}

TEST(MarkParallel, PrivatisesAScalarThatAFixedOptionSets) {
    EXPECT_EQ(marks("t = 0.0\n for i = 0, n { if m > 2 { t = x[i] }\n y[i] = t }"), "P");
    EXPECT_EQ(marks("t = 0.0\n for i = 0, n { if m > 2 { t = x[i] }\n y[i] = t\n if h > 1 { t = 1 } }"), "S");
    const std::string loop = "\n for i = 0, n { if m > 2 { t = x[i] }\n y[i] = t }\n";
    EXPECT_EQ(marks("t = 0.0" + loop + "t = 0.0" + loop), "PP");
    EXPECT_EQ(marks("t = 0.0" + loop + "t = 1.0" + loop), "SS");
}

TEST(MarkParallel, KeepsALoopOverThreadLocalStateInOrder) {
    Program program = program_with("for i = 0, n independent { y[i] = h*x[i] }");
    support::variable(program.routines.at("f"), "h")->is_thread_local = true;
    mark_parallel_loops(program);
    EXPECT_FALSE(program.routines.at("f").body.front().parallel.independent);
}

TEST(MarkParallel, AccumulationsCommute) {
    EXPECT_EQ(marks("for i = 0, n { y[i] += x[i]\n y[i + 1] += x[i]\n u[at[i]] += 1\n s += x[i] }"), "P");
}

TEST(MarkParallel, TestsAnUnknownStrideAtRunTime) {
    EXPECT_EQ(marks("for j = 0, m - 1 { for i = 0, n - 1 { y[j*ld + i] = x[i] + j } }"), "PPSS");
    EXPECT_EQ(marks("for i = 0, n - 1 { y[i*ld] = x[i] }"), "PS");
}

TEST(MarkParallel, PrivatisesOnlyWhatEachIterationDefines) {
    const std::string fill = "var t: f64[3]\n for i = 0, n { for k = 0, ";
    EXPECT_EQ(marks(fill + "2 { t[k] = x[i + k] }\n y[i] = t[i%3] }"), "PP");
    EXPECT_EQ(marks(fill + "1 { t[k] = x[i + k] }\n y[i] = t[2]\n t[2] = x[i] }"), "SP");
    EXPECT_EQ(marks(fill + "2 { t[k] = x[i + k] }\n y[i] = t[1] }\n s = t[0]"), "SP");
    const std::string out = "routine g(p: f64, q: f64 ref) { if p > 1 { q = p } else { q = 0 } }";
    EXPECT_EQ(marks("var t: f64\n for i = 0, n { call g(x[i], &t)\n y[i] = t }", out), "P");
    EXPECT_EQ(marks("var t: f64\n t = 0\n for i = 0, n { y[i] = t\n call g(x[i], &t) }", out), "S");
}

TEST(MarkParallel, FollowsTheFlagOfASearch) {
    const auto search = [](const std::string& found, const std::string& otherwise) {
        return marks("k = 0\n for i = 0, n { done = false\n l: for q = 0, m { if x[i + q] > 1 { " + found +
                     "\n done = true }\n if done { exit l } }\n if !done { " + otherwise +
                     " }\n y[i] = u[k] }");
    };
    EXPECT_EQ(search("k = q", "k = m"), "PS");
    EXPECT_EQ(search("k = k + q", "k = m"), "SS");
    EXPECT_EQ(search("if q > 0 { k = q }", "k = m"), "SS");
    EXPECT_EQ(search("k = q", "if h > 1 { k = m }"), "SS");
    EXPECT_EQ(search("k = q", "k = k + 1"), "SS");
}

TEST(MarkParallel, LooksIntoCalls) {
    const std::string row = "routine row(k: i32, w: f64[k]) { for q = 0, k - 1 { w[q] = w[q]*w[q] + 1 } }";
    EXPECT_EQ(marks("for j = 0, m - 1 { call row(n, &y[j*n]) }", row), "P");
    EXPECT_EQ(marks("for j = 0, m - 1 { call row(n + 1, &y[j*n]) }", row), "S");
}

TEST(MarkParallel, TrustsADirectiveForArraysOnly) {
    EXPECT_EQ(marks("for i = 0, n independent { y[i*i] = x[i] }"), "P");
    EXPECT_EQ(marks("for i = 0, n independent { s = max(s, x[i]) }"), "S");
    EXPECT_EQ(marks("t = 0.0\n for i = 0, n independent { t = x[i] }\n s = t"), "S");
}

TEST(Threads, CutsOneLoopIntoFixedBlocks) {
    EXPECT_THAT(scheduled("for i = 0, n { y[i] = x[i] }", "", 4),
                HasSubstr("for i = 4*i_block, min(4*i_block + 3, n)"));
    EXPECT_THAT(scheduled("for i = n, 0, -3 { y[i] = x[i] }"), is_threaded("parallel"));
    EXPECT_THAT(scheduled("for i = 0, n, ld + 1 independent { s += x[i] }"), HasSubstr(" threads"));
    EXPECT_THAT(scheduled("for i = 0, 99 { y[i] = x[i] }", "", 4096), Not(HasSubstr("threads")));
}

TEST(Threads, NameAFunctionThatTheBoundsRepeat) {
    EXPECT_THAT(scheduled("for i = max(m, 2), n { y[i] = x[i] }"), HasSubstr("i_bound = max(m, 2)"));
}

TEST(Threads, SumsInParts) {
    for (const std::string& body : {over_grid("s += x[j*n + i]"), over_grid("y[0] += x[i]\n y[1] += x[j]"),
                                    std::string("for j = m, 0, -1 { for i = 0, j { s += x[i] } }")})
        EXPECT_THAT(scheduled(body), AllOf(is_threaded("parallel"), HasSubstr("_parts"), HasSubstr("sums(")));
}

TEST(Threads, KeepTheSumOfARowThatEndsEarly) {
    EXPECT_THAT(
        scheduled("l: for j = 0, m { s += h\n if x[j] > 1 { cycle l }\n for i = 0, n { s += u[i] } }"),
        is_threaded("parallel"));
}

TEST(Threads, DoNotNestThroughCalls) {
    const std::string text =
        scheduled("for j = 0, m - 1 { call row(n, &y[j*n]) }",
                  "routine row(k: i32, w: f64[k]) generated { for q = 0, k - 1 { w[q] = 1 } }");
    EXPECT_THAT(text, HasSubstr("threads"));
    EXPECT_THAT(text.substr(text.find("routine row")), AllOf(HasSubstr("simd"), Not(HasSubstr("threads"))));
}

TEST(Gather, SumsTheShiftedIncrements) {
    EXPECT_THAT(
        scheduled(
            "for i = 1, n - 2 { y[i - 1] += u[i]*x[i]\n y[i] += -2*u[i]*x[i]\n y[i + 1] += u[i]*x[i] }"),
        AllOf(is_threaded("gather"),
              HasSubstr("y[i] += u[i + 1]*x[i + 1] + u[i - 1]*x[i - 1] - 2.0*(u[i]*x[i])")));
}

TEST(Gather, AppliesEachWeightOnce) {
    EXPECT_THAT(scheduled("for i = 1, n { t = x[i]/h\n y[i - 1] += 0.5*u[i]*t\n y[i] += -(v[i]*(t*0.5)) }"),
                HasSubstr("y[i] += 0.5/h*(u[i + 1]*x[i + 1] - v[i]*x[i])"));
}

TEST(Gather, HandlesEachLayout) {
    for (const std::string& body :
         {over_grid("t = x[j*n + i]\n y[j*n + i + 1] += t*u[i]\n y[(j - 1)*n + i] += t*u[j]\n v[j*n + i] += "
                    "t\n s += t"),
          over_grid("a[j + 1, i] += b[j, i]\n a[j, i - 1] += x[i]\n y[j*(n - 1) + i] += x[j]\n y[j*(n - 1) + "
                    "i - 1] += h"),
          over_grid("y[j*ld + i] += x[i]\n y[(j + 1)*ld + i + 1] += x[j]"),
          over_grid("a[j, i] += x[i]\n a[j, i + 1] += x[j]"),
          over_grid("a[j, i] += x[i]\n a[j + 1, i] += x[j]"),
          over_grid("y[2*(j*n + i)] += x[i]\n y[2*(j*n + i) + 1] += h\n y[2*((j + 1)*n + i)] += x[j]"),
          std::string("for j = 1, m { t = x[j]\n for i = n, 1, -1 { a[j, i] += t\n a[j - 1, i] += x[i] } }"),
          std::string("for i = 1, n, 2 { y[i - 1] += x[i]\n y[i] += u[i]\n y[i + 1] += v[i] }"),
          std::string("for i = 1, n { if x[i] > 1 { y[i - 1] += x[i] } else { y[i + 1] += u[i] } }"),
          std::string("for i = 1, n { t = x[i]\n y[i] += t\n t = u[i]\n if t > 1 { y[i + 1] += t } }")})
        EXPECT_THAT(scheduled(body), is_threaded("gather")) << body;
}

TEST(Gather, ClearsTheSeedAfterwards) {
    const std::string text =
        scheduled("for i = 1, n { t = x[i]\n x[i] = 0\n y[i - 1] += t*u[i]\n y[i] += t*v[i] }");
    EXPECT_THAT(text, is_threaded("gather"));
    EXPECT_GT(text.find("x[i] = 0"), text.find("the rim"));
}

TEST(Gather, TellsComponentsApart) {
    for (const char* body : {"for i = 1, n { t = x[2*i]\n x[2*i] = 0\n w = x[2*i + 1]\n x[2*i + 1] = 0\n y[i "
                             "- 1] += t\n y[i] += w }",
                             "for i = 1, n { t = a[1, i]\n a[1, i] = 0\n a[0, i - 1] += t\n a[0, i] += h*t }",
                             "for i = 1, n, 2 { t = y[i]\n y[i] = 0\n y[i - 1] += t\n y[i + 1] += t }"})
        EXPECT_THAT(scheduled(body), is_threaded("gather")) << body;
    EXPECT_THAT(scheduled("for i = 1, n { x[i] = u[i]\n y[i - 1] += x[i]\n y[i] += x[i] }"),
                is_threaded("partials"));
}

TEST(Gather, PeelsBoundaryConditions) {
    for (const char* body : {"if i < n - 1 { y[j*n + i + 1] += x[i] }\n y[j*n + i] += h\n if j != 0 { y[(j - "
                             "1)*n + i] += x[j] }",
                             "y[((j + 1)%m)*n + i] += x[i]\n y[j*n + (i + n - 1)%n] += x[j]",
                             "a[max(j - 1, 0), i] += x[i]\n a[j, min(i + 2, n - 1)] += x[j]",
                             "k = i + 1\n if k == n { k = 0 }\n a[j, k] += x[i]\n a[j + 1, i] += x[k]"})
        EXPECT_THAT(scheduled(std::string("for j = 0, m - 1 { for i = 0, n - 1 {\n") + body + "\n} }"),
                    AllOf(is_threaded("gather"), HasSubstr("boundary condition")));
}

TEST(Gather, MovesTheScalarsOfARowInside) {
    EXPECT_THAT(scheduled("for j = 0, m { k = j - 1\n if k < 0 { k = m }\n for i = 0, n { a[k, i] += x[i]\n "
                          "a[j, i] += h } }"),
                is_threaded("gather"));
}

TEST(Partials, StoreACostlyValueOnce) {
    const std::string text = scheduled(
        over_grid("t = sin(pow(x[j*n + i], h))\n x[j*n + i] = 0\n y[j*n + i] += u[i]\n y[j*n + i + 1] "
                  "+= t/h\n y[j*n + i - 1] += -t/h\n"
                  "w = 2*t\n y[(j + 1)*n + i] += w\n y[(j - 1)*n + i] += w\n s += t"));
    EXPECT_THAT(text, is_threaded("partials, then gather"));
    EXPECT_EQ(text.find("pow("), text.rfind("pow("));
    EXPECT_EQ(text.find("allocate t_partial"), text.rfind("allocate t_partial"));
}

TEST(Partials, HandleBranchesAndReassignedScalars) {
    for (const std::string& body :
         {over_grid("t = exp(sin(x[i + j]))*exp(cos(h*i))*log(2 + sin(u[j]))\n if t > 3 { y[j*n + i + 1] += "
                    "t } else { y[(j - 1)*n + i] += "
                    "t*t }\n y[j*n + i] += t"),
          over_grid("t = exp(sin(x[i]))*cos(u[i])\n w = 2*t\n a[j + 1, i] += t\n t = t*t\n a[j, i + 1] += "
                    "t\n a[j - 1, "
                    "i] += w\n a[j, i - 1] += t"),
          std::string(
              "for i = 1, n { t = exp(sin(x[i]))*cos(u[i])\n y[i - 1] += t\n y[i + 2] += t\n y[i] += t*t }")})
        EXPECT_THAT(scheduled(body), is_threaded("partials, then gather")) << body;
}

TEST(Partials, LeaveManyOtherUpdatesToANestOfTheirOwn) {
    const auto updating = [](int elements) {
        std::string body = "t = exp(sin(x[j*n + i]))*exp(cos(h*i))\n a[j + 1, i] += t\n a[j - 1, i] += t\n"
                           "a[j, i + 1] += t\n a[j, i - 1] += t\n";
        for (int k = 0; k < elements; ++k) body += "y[12*(j*n + i) + " + std::to_string(k) + "] += u[i]\n";
        const std::string text = scheduled(over_grid(body + "x[j*n + i] = 0"));
        EXPECT_THAT(text, is_threaded("partials, then gather"));
        return text.find("y[", text.find("allocate")) > text.find("gathers the partials");
    };
    EXPECT_TRUE(updating(12));
    EXPECT_FALSE(updating(3));
}

TEST(Colours, ScatterWithinBlocks) {
    EXPECT_THAT(scheduled("for j = 1, m { for i = 0, min(j, n) { a[j - 1, i] += x[i]\n a[j + 1, i + 1] += "
                          "x[j]\n s += h } }"),
                is_threaded("coloured blocks"));
    EXPECT_THAT(scheduled("for i = 0, n { call g(&y[i], x[i]) }",
                          "routine g(w: f64[*], p: f64) generated { w[0] += p\n w[3] += p }"),
                AllOf(HasSubstr("coloured blocks"), HasSubstr("threads")));
}

TEST(Colours, AreAsWideAsAConvolution) {
    EXPECT_THAT(scheduled("for i = 0, n { for k = 0, m - 1 { y[i + k] += u[k]*x[i] } }"),
                is_threaded("coloured blocks"));
}

TEST(Interchange, KeepsATransposedProductParallel) {
    EXPECT_THAT(
        scheduled("for j = 0, m { t = y[j]\n for i = 0, n { x[i] += a[j, i]*t\n b[j, i] += u[i]*t } }"),
        is_threaded("gather: the loop over i goes outermost"));
    EXPECT_THAT(
        scheduled(over_grid("x[i] += a[j, i]\n y[j] += a[j, i]\n b[j + 1, i] += h\n b[j, i] += u[i]")),
        is_threaded("gather"));
    EXPECT_THAT(scheduled("for i = 0, n { y[i] += x[i]\n y[n - i] += u[i] }"), HasSubstr("threads"));
}

TEST(Copies, SumWhatEveryIterationAddsTo) {
    EXPECT_THAT(scheduled("for j = 0, m { t = 0.0\n for i = 0, n { t += x[i]*x[j] }\n"
                          " for i = 0, n { y[2*i] += t\n y[2*j] += x[i]\n a[1, i] += t\n s += t } }"),
                AllOf(is_threaded("partials, then gather"), HasSubstr("y_parts"), HasSubstr("a_parts")));
}

TEST(Copies, SumTrianglesCyclesAndSmallTables) {
    for (const char* body :
         {"for k = i + 1, n { y[k] += x[i]\n y[i] += x[k] }",
          "for k = 0, i { y[k] += x[i - k]\n y[i - k] += x[k] }", "for k = 0, n { y[(i*k)%(n + 1)] += x[k] }",
          "y[i%3] += x[i]", "w[at[i]] += x[i]\n w[at[i] + 1] += h"})
        EXPECT_THAT(scheduled(std::string("var w: f64[6]\n for k = 0, 5 { w[k] = 0 }\n for i = 0, n {\n") +
                              body + "\n}\n for k = 0, 5 { u[k] = w[k] }"),
                    AllOf(HasSubstr("its own copy"), HasSubstr("threads")))
            << body;
}

TEST(Inspection, ColoursWhatNoProofReaches) {
    for (const char* body :
         {"y[at[i]] += x[i]", "y[i] += x[i]\n y[at[i]] += h\n u[i/3] += h\n s += x[i]",
          "for k = -m, m { y[min(max(i + 3*k, 0), n)] += x[i] }",
          "for k = 0, m { for q = -2, 2 { y[((i + q + 2)%(n + 1))*(m + 1) + k] += x[k] } }",
          "for k = at[i], at[i + 1] { a[0, min(i + at[k], n)] += x[k] }",
          "k = i\n while k > 0 && x[k] > 1 { k = k - 1 }\n y[k] += h",
          "t = x[i]\n x[i] = 0\n if t > 1 { y[i/2] += t } else { y[i/2 + ld] += h }",
          "if x[i] > 1 { cycle l }\n for k = m, 0, -2 { y[i/2 - k + m] += h }",
          "q: for k = 0, m { if x[i + k] > 1 { exit q } }\n y[i + k] += h"})
        EXPECT_THAT(scheduled(std::string("l: for i = 0, n {\n") + body + "\n}"),
                    AllOf(HasSubstr("by inspection"), HasSubstr("threads")))
            << body;
}

TEST(Inspection, MeasuresAnEvenRowAtItsEnds) {
    EXPECT_THAT(scheduled("for j = 0, m { for i = 0, j { y[at[0]*j + i] += h\n y[ld + j - i] += x[i] } }"),
                AllOf(HasSubstr("by inspection"), HasSubstr("max(y_high")));
}

TEST(Serial, IsLeftWhereSubscriptsCannotBeToldBeforehand) {
    for (const char* body : {"k = i32(x[i])\n x[i] = 0\n y[i + k] += h", "x[i] = u[i]\n y[i32(x[i])] += h"})
        EXPECT_THAT(scheduled(std::string("for i = 0, n {\n") + body + "\n}"),
                    AllOf(HasSubstr("serial: iterations may add to the same element of 'y'"),
                          Not(HasSubstr("threads")), Not(HasSubstr("simd"))));
    EXPECT_THAT(scheduled("var p, q: f64[*] pointer alias 1\n bind p = &x[0]\n bind q = &x[1]\n for i = 0, n "
                          "{ p[i] += h\n q[i] += u[i] }"),
                Not(HasSubstr("// parallel")));
}

std::string with_temporary(const std::string& allocation, const std::string& loops) {
    return "var t: f64[:] pointer\n allocate t[0:n] " + allocation + " pooled\n" + loops + "\n free t pooled";
}

TEST(Fusion, DropsZerosThatAreOverwritten) {
    const std::string reader = "\n for i = 0, n { y[i] = y[i + 1] + t[i] }";
    EXPECT_THAT(
        scheduled(with_temporary("zeroed", "for i = 0, n { t[i] += exp(x[i])\n t[i] += h }" + reader)),
        Not(HasSubstr("zeroed")));
    EXPECT_THAT(
        scheduled(with_temporary("zeroed", "for i = 1, n { t[i] += x[i]\n t[i - 1] += u[i] }" + reader)),
        Not(HasSubstr("zeroed")));
    for (const char* partly :
         {"for i = 1, n { t[i] += x[i] }", "for i = 0, n { if x[i] > 1 { t[i] += x[i] } }",
          "for i = 2, n { t[i] += x[i]\n t[i - 1] += u[i] }", "t[0] = 1\n for i = 0, n { t[i] += x[i] }"})
        EXPECT_THAT(scheduled(with_temporary("zeroed", partly + reader)), HasSubstr("zeroed")) << partly;
}

TEST(Fusion, SubstitutesACheapProducer) {
    const std::string producer = "for i = 0, n { w = x[i + 1] - x[i]\n t[i] = h*w }\n";
    EXPECT_THAT(scheduled(with_temporary("", producer + "for i = 1, n { y[i] = t[i] - t[i - 1] }")),
                Not(HasSubstr("allocate")));
    EXPECT_THAT(
        scheduled(
            "var t: f64[*] pointer\n allocate t[0:m*n] pooled\n"
            "for j = 0, m - 1 { for i = 0, n - 2 { t[j*(n - 1) + i] = x[j*n + i + 1] - x[j*n + i] } }\n" +
            over_grid("y[j*n + i] = t[j*(n - 1) + i] - t[(j - 1)*(n - 1) + i - 1]") + "free t pooled"),
        Not(HasSubstr("allocate")));
    for (const std::string& loops :
         {producer + "for i = 1, n { x[i] = t[i] - t[i - 1] }", producer + "h = 2\n s = t[0]",
          producer + "for i = 0, n { y[i] = t[at[i]%(n + 1)] }",
          std::string("for i = 1, n { t[i] = x[i] }\n for i = 1, n { y[i] = t[i - 1] }"),
          std::string("for i = 0, n { t[i] = exp(x[i]) }\n for i = 1, n { y[i] = t[i] - t[i - 1] }")})
        EXPECT_THAT(scheduled(with_temporary("zeroed", loops)), HasSubstr("allocate t")) << loops;
}

TEST(Fusion, JoinsNestsOverOneBox) {
    EXPECT_THAT(scheduled(with_temporary(
                    "", "for i = 0, n { t[i] = exp(sin(x[i])) }\n for k = 0, n { y[k] = t[k]*t[k] }")),
                AllOf(HasSubstr("fused with"), Not(HasSubstr("allocate"))));
    EXPECT_THAT(scheduled(over_grid("a[j, i] = x[i]") + over_grid("b[j, i] = a[j, i]")),
                HasSubstr("fused with"));
    for (const std::string& loops :
         {over_grid("a[j, i] = x[i]") + over_grid("b[j, i] = a[j, i + 1]"),
          over_grid("a[j, i] = b[j + 1, i]") + over_grid("b[j, i] = x[i]"),
          std::string("for i = 0, n { s += x[i] }\n for i = 0, n { y[i] = x[i]/s }"),
          std::string("for i = 0, n { y[i] = x[i] }\n for i = 1, n { u[i] = y[i] }")})
        EXPECT_THAT(scheduled(loops), Not(HasSubstr("fused"))) << loops;
}

TEST(Pipeline, InterleavesNestsThatShareNearbyRows) {
    const std::string first = over_grid("a[j, i] = x[i] + b[j + 1, i]");
    const std::string second = "for j = 0, m { for i = 0, n { b[j, i] = a[j - 1, i]*a[j + 1, i] } }\n";
    const std::string third =
        over_grid("t = exp(sin(b[j, i]))*cos(u[i])\n a[j + 1, i] += t\n a[j - 1, i] += t\n a[j, i + 1] += t");
    for (const std::string& loops : {first + second, first + second + third, third + second})
        EXPECT_THAT(scheduled(loops), HasSubstr("seams")) << loops;
    for (const std::string& loops :
         {first + over_grid("b[j, i] = a[m - j, i]"), first + over_grid("b[j, i] = a[1, i]"),
          first + "s = a[1, 1]\n" + second})
        EXPECT_THAT(scheduled(loops), Not(HasSubstr("seams"))) << loops;
}

/// Writes nests that mix layouts, shifts, steps, guards and private scalars. Most are independent.
class RandomNests {
public:
    explicit RandomNests(unsigned seed) : random_(seed) {}

    std::string program() {
        std::string text = "var t: f64[:, :] pointer\n allocate t[" +
                           any({"-4:m + 4, -4:n + 4", "-2:m + 2, -2:n + 2"}) + "] zeroed pooled\n";
        flat_ = any({"(J)*n + I", "(J)*ld + I", "(I)*m + J", "2*((J)*n + I)", "(J)*16 + I"});
        new_header();
        for (int count = 1 + below(3); count > 0; --count) text += nest();
        return text + any({"", "s += t[0, 0]\n"}) + "free t pooled";
    }

private:
    int below(int limit) { return static_cast<int>(random_() % limit); }
    std::string any(const std::vector<std::string>& choices) {
        return choices[below(static_cast<int>(choices.size()))];
    }

    void new_header() {
        header_ = "for j = " + any({"0, m - 1", "1, m - 2", "1, m - 2", "m - 1, 0, -1", "0, m, 2"}) +
                  " {\n q = u[j]\n for i = " +
                  any({"0, n - 1", "0, n - 1", "1, n - 2", "n - 2, 1, -1", "1, n - 1, 2", "0, min(j, n)"}) +
                  " {\n";
    }

    std::string near(const std::string& index, const std::string& length) {
        if (!shifts_) return index;
        if (below(16) == 0)
            return any({"0", "max(" + index + " - 1, 0)", "(" + index + " + 1)%(" + length + " + 1)"});
        return index + any({"", "", " + 1", " - 1", " + 2"});
    }

    std::string element(const std::string& array) {
        const std::string row = near("j", "m");
        const std::string column = near("i", "n");
        if (array == "a" || array == "b" || array == "t") return array + "[" + row + ", " + column + "]";
        std::string subscript = flat_;
        subscript.replace(subscript.find('J'), 1, row);
        subscript.replace(subscript.find('I'), 1, column);
        return array + "[" + subscript + "]";
    }

    std::string value() {
        const std::string operand = below(2) == 0 ? any({"p", "p", "q"}) : element(any(read_));
        return any({"", "h*", "-2*", "p*", "exp(sin(p))*"}) + operand;
    }

    std::string statement() {
        switch (below(12)) {
        case 0: return "p = " + value();
        case 1: return "s += " + value();
        case 2:
            return "if " + any({"p > 1", "i < n - 1", "j == 0", "i > 0 && j > 0", "h > 1"}) + " {\n" +
                   statement() + "\n}";
        case 3: return any({"b[j, i] = ", "t[j, i] = "}) + value();
        case 4: return "for k = 0, 1 {\n" + statement_in_loop() + "\n}";
        default: return element(any(written_)) + " += " + value();
        }
    }

    std::string statement_in_loop() {
        return any({"p += k", "a[j + k, i] += p", "v[k] += p", element(any(written_)) + " += p"});
    }

    std::string nest() {
        if (below(3) == 0) new_header();
        shifts_ = below(3) > 0;
        const bool produces = below(2) == 0;
        read_ = produces ? std::vector<std::string>{"x", "b"} : std::vector<std::string>{"x", "t"};
        if (below(4) == 0) read_.emplace_back("a");
        written_ = produces ? std::vector<std::string>{"t", "y"} : std::vector<std::string>{"y", "a"};
        std::string text = header_ + "p = " + any({element("x"), "b[j, i]"}) + "\n";
        for (int count = 1 + below(5); count > 0; --count) text += statement() + "\n";
        return text + "} }\n";
    }

    std::mt19937 random_;
    std::string flat_, header_;
    std::vector<std::string> read_, written_;
    bool shifts_ = false;
};

TEST(Schedule, TakesTheInnerLoopsStrideForTheShorter) {
    EXPECT_THAT(scheduled("for k = 0, m { for j = 0, 5 { y[k*ld + j*n] += x[k] } }"),
                HasSubstr("ld >= 5*n + 1"));
}

TEST(Schedule, TheRimSumsManyIncrementsBeforeItStores) {
    std::string body;
    for (int term = 0; term < 4; ++term)
        body += "a[j, i] += b[j, i]\n a[j, i + 1] += b[j, i]\n a[j - 1, i] += b[j, i]\n";
    const std::string text = scheduled(over_grid(body));
    EXPECT_THAT(text, ::testing::AllOf(HasSubstr("the rim"), HasSubstr("if a_sum != 0")));
}

TEST(Schedule, ALoopInATimeLoopHasAVersionWithoutThreads) {
    EXPECT_THAT(scheduled("for t = 1, m { for i = 0, n { y[i] = y[i]*x[i] } }"),
                HasSubstr("too short for threads"));
}

TEST(Schedule, OnlyASumWithinTwoLoopsHasAVersionWithoutSimd) {
    const std::string sum = "for j = 0, m { p = 0.0\n for i = 0, n { p += x[i]*y[j] }\n y[j] = p/64 }";
    EXPECT_THAT(scheduled("for t = 1, 2 { " + sum + " }"), HasSubstr("too short for SIMD"));
    EXPECT_THAT(scheduled(sum), Not(HasSubstr("too short for SIMD")));
}

TEST(Schedule, IterationsInTurnShareAWorkArrayOfOneSize) {
    const auto allocates_first = [](const std::string& last) {
        const std::string text =
            scheduled("var w: f64[*] pointer\n for j = 0, m independent private(w) { allocate w[0:" + last +
                          "] zeroed pooled\n for i = 1, " + last +
                          " { w[i] += w[i - 1] + x[j] }\n y[j] = w[" + last + "]\n free w pooled }",
                      "", 1 << 20);
        return text.find("allocate w") < text.find("for j =");
    };
    EXPECT_TRUE(allocates_first("3"));
    EXPECT_FALSE(allocates_first("j"));
}

TEST(Schedule, KeepsTheResultsOfRandomNests) {
    for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
        const std::string body = RandomNests(seed + 40 * ::testing::GTEST_FLAG(random_seed)).program();
        SCOPED_TRACE(body);
        scheduled(body);
    }
}

} // namespace
} // namespace ebbtide::transform
