#include "support/programs.h"

#include "ir/build.h"
#include "ir/verify.h"
#include "ir/walk.h"

#include <cmath>

namespace ebbtide::support {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

/// SplitMix64's finaliser, as a number from 0.5 to 1.5.
double scatter(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return 0.5 + static_cast<double>((bits ^ (bits >> 31)) >> 40) * 0x1p-24;
}

double element(const ir::Data& data, std::int64_t offset) {
    const std::int64_t k = offset - data.first;
    if (k >= 0 && k < std::ssize(data.values)) return data.values[k];
    return data.fill ? data.fill(offset) : 0;
}

bool is_close(double a, double b, double tolerance) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * (1 + std::abs(a));
}

AssertionResult same_values(const ir::Values& expected, ir::Values actual, double tolerance) {
    for (const auto& [name, a] : expected) {
        const ir::Data& b = actual[name];
        const bool reaches_further =
            b.touched.lowest < a.touched.lowest || b.touched.highest > a.touched.highest;
        if (a.fill && !b.touched.empty() && reaches_further)
            return AssertionFailure()
                   << name << " is accessed at " << b.touched.lowest << ":" << b.touched.highest
                   << ", but before only at " << a.touched.lowest << ":" << a.touched.highest;
        for (std::int64_t k = a.first; k < a.first + std::ssize(a.values); ++k)
            if (!is_close(element(a, k), element(b, k), tolerance))
                return AssertionFailure()
                       << name << " has " << element(b, k) << " at offset " << k << ", not " << element(a, k);
    }
    return AssertionSuccess();
}

} // namespace

ir::Program parse(std::string_view text) {
    ir::Program program = ir::parse_program(text);
    if (const AssertionResult result = verifies(program); !result)
        throw std::invalid_argument(result.message());
    return program;
}

ir::Routine parse_routine(std::string_view text) {
    const ir::Program program = parse(text);
    if (program.routines.size() != 1) throw std::invalid_argument("the text must have exactly one routine");
    return program.routines.begin()->second;
}

ir::Program program_of(ir::Routine routine) {
    ir::Program program;
    const std::string key = routine.name;
    program.routines.emplace(key, std::move(routine));
    return program;
}

ir::Var variable(const ir::Routine& routine, const std::string& name) {
    for (const ir::Var& var : ir::variables_of(routine))
        if (var->name == name) return var;
    throw std::invalid_argument(routine.name + " has no variable " + name);
}

AssertionResult verifies(const ir::Program& program) {
    std::string faults;
    for (const std::string& fault : ir::verify(program)) faults += fault + "\n";
    return faults.empty() ? AssertionSuccess() : AssertionFailure() << faults << ir::to_text(program);
}

ir::Values random_inputs(const ir::Routine& routine, ir::Values given, unsigned seed) {
    for (const ir::Var& parameter : routine.parameters) {
        if (given.contains(parameter->name) || !ir::is_real(parameter->type)) continue;
        std::uint64_t stream = seed;
        for (const char c : parameter->name) stream = stream * 1000003 + c;
        ir::Data& data = given[parameter->name];
        data.fill = [stream](std::int64_t offset) { return scatter(stream * 0x9E3779B97F4A7C15 + offset); };
        if (!ir::is_array(parameter)) data = {data.fill(0)};
    }
    return given;
}

AssertionResult same_results(const ir::Program& before, const ir::Program& after, const std::string& key,
                             const ir::Values& given, double tolerance) {
    if (AssertionResult result = verifies(after); !result) return result;
    const ir::Values inputs = random_inputs(before.routines.at(key), given);
    ir::Values expected = inputs;
    const ir::Outcome original = ir::interpret(before, key, expected);
    for (const ir::Order order : {ir::Order::Forward, ir::Order::Reverse, ir::Order::Shuffled}) {
        ir::Values actual = inputs;
        try {
            const ir::Outcome outcome = ir::interpret(after, key, actual, {.order = order, .strict = true});
            if (!is_close(original.result.value_or(0), outcome.result.value_or(0), tolerance))
                return AssertionFailure() << "the result differs\n" << ir::to_text(after);
            if (outcome.live_allocations != original.live_allocations)
                return AssertionFailure() << "another number of allocations is left\n" << ir::to_text(after);
        } catch (const ir::RunError& error) {
            return AssertionFailure() << error.what() << "\n" << ir::to_text(after);
        }
        if (AssertionResult result = same_values(expected, actual, tolerance); !result)
            return result << "\n" << ir::to_text(after);
    }
    return AssertionSuccess();
}

AssertionResult same_results(const ir::Routine& before, const ir::Routine& after, const ir::Values& given,
                             double tolerance) {
    ir::Routine renamed = after;
    renamed.name = before.name;
    return same_results(program_of(before), program_of(renamed), before.name, given, tolerance);
}

} // namespace ebbtide::support
