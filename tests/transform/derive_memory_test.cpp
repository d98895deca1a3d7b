// Derivatives through handles that outlive a routine, inner handles, records and passive code.
#include "derive_support.h"

namespace ebbtide::transform::derive_tests {
namespace {

TEST(Handles, GlobalsThatCalleesAllocateSwapAndFree) {
    const std::string before = R"(
        global u: f64[:] allocatable
        global v: f64[:] allocatable
        routine start(m: i32, a: f64[*]) fortran {
            allocate u[-1:m - 2]; for i = 0, m - 1 { u[i - 1] = a[i] } }
        routine grow() fortran {
            allocate v[lbound(u, 0):ubound(u, 0) + 1]
            for i = lbound(u, 0), ubound(u, 0) { v[i + 1] = sin(u[i])*u[-1] }
            v[-1] = u[0]*u[1]
            free u; bind u = &v }
        routine f(n: i32, x: f64[n], y: f64[n]) fortran {
            call start(n, x); call grow(); for s = 1, 2 { call grow() }
            for i = 0, n - 1 { y[i] = u[i]*u[i + 2] }
            free u }
    )";
    expect_right(before);
}

TEST(Handles, ParametersAndResultsOfRecursiveRoutines) {
    const std::string before = R"(
        routine square(k: i32, m: i32, p: f64[*] pointer rebinds) {
            var q: f64[*] pointer
            allocate q[m]; for i = 0, m - 1 { q[i] = p[i]*p[m - 1 - i] }
            free p; bind p = &q
            if k > 0 { call square(k - 1, m, p) } }
        routine skip(k: i32, a: f64[*]) -> r: f64[*] pointer {
            if k == 0 { bind r = &a } else { a[1] = a[1]*a[0]; r = call skip(k - 1, &a[1]) } }
    )";
    const std::string start = "var w, p: f64[*] pointer; allocate w[n]; for i = 0, n - 1 { w[i] = x[i] }\n";
    for (const char* body :
         {"call square(1, n, w); for i = 0, n - 1 { y[i] = sin(w[i]) }; free w",
          "p = call skip(2, w); y[0] = p[0]*p[1]; p = call skip(1, p); y[1] = p[0]*p[2]; free w"})
        expect_right(kernel(start + body, before));
}

TEST(Handles, RowsOfATable) {
    const std::string before = R"(
        routine turn(m: i32, t: f64[*, *] inner pointer 1) {
            var first: f64[*] pointer
            for i = 0, m - 1 { t[0, i] = t[0, i]*t[1, m - 1 - i] }
            bind first = &t[0]; bind &t[0] = &t[1]; bind &t[1] = &first }
    )";
    for (const char* body : {
             "for j = 0, 1 { allocate &rows[j][0:3]; for i = 0, 3 { rows[j, i] = x[4*j + i] } }\n"
             "call turn(4, rows); call turn(4, rows); call turn(3, rows)\n"
             "for i = 0, n - 1 { y[i] = sin(rows[i/4, i%4]) }; for j = 0, 1 { free &rows[j] }",
             "for i = 0, n - 1 { y[i] = x[i] }; for j = 0, 1 { bind &rows[j] = &y[4 - 4*j] }\n"
             "for s = 1, n - 5 { call turn(4, rows) }",
         })
        expect_right(kernel("var rows: f64[*, *] pointer inner pointer 1; allocate rows[2]\n" +
                                std::string(body) + "; free rows",
                            before, "n"));
}

TEST(Handles, PointersToScalarsAndToACalleesOwnArrays) {
    const std::string before = R"(
        global g: f64
        routine mix(m: i32, a: f64[*], c: f64) -> r: f64 {
            var s: f64; var t: f64[3]; var p: f64[*] pointer
            s = a[0]; r = 0; for i = 0, 2 { t[i] = a[i] }
            for i = 0, m - 1 {
                if i%4 == 0 { bind p = &s } else if i%4 == 1 { bind p = &g } else if i%4 == 2 { bind p = &t[1] }
                else { bind p = &c }
                p[0] = p[0]*a[i]; r += s*g + t[1]*c } }
    )";
    expect_right(kernel("g = x[1]; y[0] = call mix(n, x, x[2]); y[1] = call mix(n - 1, &x[1], g*g)", before));
}

TEST(Handles, AnExtentThatChangesAfterTheCall) {
    const std::string before = R"(
        global m: i32
        routine fold(a: f64[2, m], b: f64[*]) { for i = 0, m - 1 { b[i] = b[i]*a[0, i]*a[1, i] } }
    )";
    expect_right(kernel("m = 4; call fold(x, y); m = 3; call fold(x, y); m = 1", before));
}

TEST(Handles, OptionalArguments) {
    const std::string before = R"(
        routine scale(m: i32, a: f64[m], b: f64[m], w: f64[m] optional, c: f64 ref optional) fortran {
            for i = 0, m - 1 {
                if is_bound(w) { w[i] = a[i]*a[i]; b[i] = b[i]*w[i] }
                if is_bound(c) { b[i] = b[i]*c*c }
                b[i] = b[i]*a[i] } }
    )";
    expect_right(
        kernel("var t: f64[n]; call scale(n, x, y, absent(f64), x[0]); call scale(n, x, y, t, absent(f64))",
               before));
}

TEST(Records, WithAllocatablePartsThroughCalls) {
    expect_right(R"(
        type layer { gain: f64 = 1; w: f64[:] allocatable }
        routine apply(l: layer ref, m: i32, a: f64[m]) fortran {
            var t: f64[:] allocatable
            allocate t[1:m]
            for i = 1, m { a[i - 1] = sin(a[i - 1]*l->w[i])*l->gain; t[i] = a[i - 1] }
            free l->w; bind l->w = &t; l->gain = l->gain*a[0] }
        routine run(m: i32, x: f64[m], y: f64[m]) fortran {
            var net: layer[2]
            allocate net
            for k = 0, 1 { allocate &net->w[k][1:m]; for i = 1, m { net->w[k, i] = x[i - 1] + k } }
            for s = 0, m - 5 { call apply(&net[s%2], m, y) }
            free net }
        routine f(n: i32, x: f64[n], y: f64[n]) fortran { call run(n, x, y); call run(n, x, y) }
    )");
}

/// The gradient of `y[0]` at x = (2, 3), in both modes.
void expect_slopes(const std::string& text, const Vector& gradient) {
    SCOPED_TRACE(text);
    EXPECT_EQ(run_adjoint(derived(text, Mode::Adjoint), {2, 3}, {1, 0})["xb"], gradient);
    const Derived tangent = derived(text, Mode::Tangent);
    EXPECT_EQ(run_tangent(tangent, {2, 3}, {1, 0})["yd"][0], gradient[0]);
    EXPECT_EQ(run_tangent(tangent, {2, 3}, {0, 1})["yd"][0], gradient[1]);
}

TEST(Passive, VariablesAndWhatRoutinesWrite) {
    expect_slopes(kernel("var c: f64 passive; c = x[0]; y[0] = c*x[1]"), {0, 2});
    expect_slopes(kernel("var t: f64[n]; t[0] = x[0]; t[1] = x[1]; call edge(t); y[0] = t[0]*t[1]",
                         "routine edge(a: f64[*]) passive { a[0] = 2*a[1] }"),
                  {0, 6});
}

bool is_refused(const std::string& body) {
    const std::string unseen = R"(
        global u: f64[8]
        routine put(a: f64) external
        routine get() external -> r: f64
        routine fill(a: f64[*]) external
        routine mpi_barrier(c: i32) external
        routine mpi_irecv(a: f64[*]) external
        routine mpi_send(a: f64[*]) external
        routine dump(a: f64[*]) external passive
    )";
    const std::string text = kernel("var c: f64; " + body, unseen);
    parse_program(text); // A fault in the test is no refusal.
    try {
        derived(text, Mode::Adjoint);
    } catch (const Refusal&) {
        return true;
    }
    return false;
}

TEST(UnseenCode, IsRefusedOnlyWhereAValueCanComeBack) {
    EXPECT_FALSE(is_refused("c = call get(); y[0] = c*x[0]; call put(y[0])"));
    EXPECT_TRUE(is_refused("call put(x[0]); c = call get(); y[0] = c*x[0]"));
    EXPECT_TRUE(is_refused("for s = 1, n { c = call get(); y[0] = c*x[0]; call put(y[0]) }"));

    EXPECT_FALSE(is_refused("u[0] = x[0]; call mpi_barrier(0); call dump(u); y[0] = u[0]"));
    EXPECT_TRUE(is_refused("u[0] = x[0]; call put(1.0); y[0] = u[0]"));

    EXPECT_FALSE(is_refused(
        "var t: f64[n]; opaque \"read\" reads(&t) writes(t) external; t[0] = t[0]*x[0]; y[0] = t[0]*t[1]"));
    EXPECT_TRUE(is_refused("var t: f64[n]; t[0] = x[0]; call fill(t); y[0] = t[0]*t[1]"));
    EXPECT_TRUE(is_refused("var t: f64[n]; call mpi_irecv(t); call mpi_send(x); y[0] = t[0]"));
}

TEST(Warnings, SayWhereTheChainBreaks) {
    const Derived code = derived(
        kernel("t = 2*x[0]\ny[0] = call steps(t)", "routine steps(a: f64) -> r: f64 {\nr = floor(a) }"),
        Mode::Tangent);
    ASSERT_FALSE(code.warnings.empty());
    EXPECT_EQ(code.warnings[0].position.line, 2);
    EXPECT_NE(code.warnings[0].remedy.find("'a' is rounded"), std::string::npos);
}

} // namespace
} // namespace ebbtide::transform::derive_tests
