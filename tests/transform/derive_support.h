// Derives a kernel in IR text, and runs it in the interpreter.
#pragma once

#include "ir/build.h"
#include "support/programs.h"
#include "transform/derive/derive.h"
#include "transform/prepare/prepare.h"
#include "transform/records/spread_members.h"
#include "transform/schedule/schedule.h"

#include <cmath>
#include <numeric>

namespace ebbtide::transform::derive_tests {
using namespace ir;
using Vector = std::vector<double>;

constexpr int size = 8;

/// `f(n, x, y)`, which is derived with respect to `x`, of `y`.
inline std::string kernel(const std::string& body, const std::string& before = "",
                          const std::string& extent = "*") {
    return before + "\nroutine f(n: i32, x: f64[" + extent + "], y: f64[" + extent + "]) {\n" + body + "\n}";
}

struct Derived {
    Program program;
    std::string key;
    std::vector<Diagnostic> warnings;
    const Block& body() const { return program.routines.at(key).body; }
};

inline Program spread(const std::string& text) {
    Program program = parse_program(text);
    spread_members(program, {"f"});
    EXPECT_TRUE(support::verifies(program));
    return program;
}

inline Derived derived(const std::string& text, Mode mode, bool keep_value = false) {
    Derived result{spread(text)};
    const Routine& head = result.program.routines.at("f");
    const Request request{
        mode, "f", {support::variable(head, "x")}, {support::variable(head, "y")}, keep_value};
    prepare(result.program, "f");
    mark_parallel_loops(result.program);
    result.key = derive(result.program, request, result.warnings);
    tidy(result.program, result.key);
    EXPECT_TRUE(support::verifies(result.program));
    return result;
}

/// Unequal values from 0.55 to 1.45.
inline Vector sample(double phase) {
    Vector values(size);
    for (int k = 0; k < size; ++k) values[k] = 1 + 0.45 * std::sin(phase + 2.4 * k);
    return values;
}

inline double dot(const Vector& a, const Vector& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

inline Vector plus(Vector a, double factor, const Vector& b) {
    for (std::size_t k = 0; k < a.size(); ++k) a[k] += factor * b[k];
    return a;
}

struct Result {
    Values values;
    Outcome outcome;
    const Vector& operator[](const std::string& name) const { return values.at(name).values; }
};

/// Independent loops run shuffled, so that a wrong claim of independence or privacy shows.
inline Result execute(const Program& program, const std::string& key, const Vector& x, Values more = {}) {
    more.insert({{"n", {static_cast<double>(x.size())}}, {"x", x}, {"y", Vector(x.size(), 0.25)}});
    const Outcome outcome = interpret(program, key, more, {.order = Order::Shuffled, .strict = true});
    // The runtime frees what is left in a scope, which the interpreter skips.
    if (to_text(program).find("ebbtide_close_scope") == std::string::npos) {
        EXPECT_EQ(outcome.live_allocations, 0);
    }
    return {std::move(more), outcome};
}

inline Result run_tangent(const Derived& code, const Vector& x, const Vector& direction) {
    return execute(code.program, code.key, x, {{"xd", direction}, {"yd", Vector(x.size())}});
}

inline Result run_adjoint(const Derived& code, const Vector& x, const Vector& seed, double start = 0) {
    return execute(code.program, code.key, x, {{"xb", Vector(x.size(), start)}, {"yb", seed}});
}

/// Tangent against differences, adjoint against tangent, and all that the caller is promised.
inline void expect_right(const std::string& text) {
    SCOPED_TRACE(text);
    const Program original = spread(text);
    const Vector x = sample(0.3);
    const Vector direction = sample(1);
    const Vector seed = sample(2);
    const Result plain = execute(original, "f", x);
    const auto along = [&](double step) {
        return dot(execute(original, "f", plus(x, step, direction))["y"], seed);
    };
    const double difference = (along(1e-6) - along(-1e-6)) / 2e-6;
    const double scale = 1 + std::abs(difference);

    const Result tangent = run_tangent(derived(text, Mode::Tangent), x, direction);
    const double slope = dot(tangent["yd"], seed);
    EXPECT_NEAR(slope, difference, 1e-6 * scale);
    EXPECT_NEAR(dot(tangent["y"], seed), dot(plain["y"], seed), 1e-12 * scale);
    EXPECT_EQ(tangent["x"], x);
    EXPECT_EQ(tangent["xd"], direction);

    for (const bool keep_value : {false, true}) {
        const Derived code = derived(text, Mode::Adjoint, keep_value);
        SCOPED_TRACE(to_text(code.program));
        const Result adjoint = run_adjoint(code, x, seed, 3);
        EXPECT_NEAR(dot(plus(adjoint["xb"], -3, Vector(size, 1)), direction), slope, 1e-11 * scale);
        EXPECT_NEAR(dot(adjoint["x"], seed), dot(keep_value ? plain["x"] : x, seed), 1e-12 * scale);
        if (keep_value) {
            EXPECT_NEAR(dot(adjoint["y"], seed), dot(plain["y"], seed), 1e-12 * scale);
        }
    }
}

} // namespace ebbtide::transform::derive_tests
