#include "driver/check/directions.h"

#include "driver/check/promises.h"
#include "driver/check/signature.h"
#include "driver/words.h"
#include "ir/build.h"
#include "transform/directions/directions.h"

#include <algorithm>
#include <cmath>

namespace ebbtide::driver {

using namespace ir;

namespace {

/// The heading that `derivative` had before it was widened.
Routine narrowed(const Problem& problem, const Routine& derivative) {
    Routine narrow{.name = derivative.name,
                   .language = derivative.language,
                   .origin = Origin::Generated,
                   .result = derivative.result};
    for (const auto& [argument, parameter] : match_arguments(problem, derivative, true)) {
        narrow.parameters.push_back(make_variable(*parameter));
        if (argument.is_derivative) narrow.parameters.back()->shape.pop_back();
    }
    return narrow;
}

class DirectionRunner : public Runner {
public:
    DirectionRunner(const Runner& wide, int directions)
        : Runner(wide.problem), wide_(wide), count_(directions) {}

    State call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const override {
        if (entry == Entry::Original) return wide_.call(entry, values, derivatives, threads);
        State state = wide_.call(entry, values, spread(derivatives, 0), threads);
        state.derivatives = direction_of(state.derivatives, 0);
        return state;
    }

    /// Moves every direction's input to the next place, where it must give the same result.
    Finding compare_places(Entry entry, const Vectors& point, const Vectors& incoming,
                           double tolerance) const {
        const bool is_tangent = entry == Entry::Tangent;
        Finding finding{.test = is_tangent ? "tangent's directions agree" : "adjoint's directions agree",
                        .error = 0.0,
                        .tolerance = tolerance};
        const State before = wide_.call(entry, point, spread(incoming, 0));
        const State after = wide_.call(entry, point, spread(incoming, 1));
        const auto fail = [&](const std::string& note) {
            finding.verdict = Verdict::Failed;
            finding.notes = {note};
            return finding;
        };
        if (!before.failure.empty() || !after.failure.empty())
            return fail("the derivative " + (before.failure.empty() ? after : before).failure);
        for (std::size_t place = 0; place < count_; ++place) {
            const Vectors expected = direction_of(before.derivatives, place);
            const Vectors found = direction_of(after.derivatives, (place + 1) % count_);
            for (std::size_t k = 0; k < expected.size(); ++k) {
                if (!(is_tangent ? problem.slots[k].of : problem.slots[k].wrt)) continue;
                const double typical = root_mean_square(expected[k]);
                for (std::size_t i = 0; i < expected[k].size(); ++i) {
                    if (found[k][i] == expected[k][i]) continue;
                    const double error =
                        std::abs(found[k][i] - expected[k][i]) / (std::abs(expected[k][i]) + typical);
                    finding.error = std::fmax(*finding.error, error);
                    if (!(error <= tolerance))
                        return fail("from one input, directions " + std::to_string(place + 1) + " and " +
                                    std::to_string((place + 1) % count_ + 1) +
                                    " give different derivatives of " + element_name(problem, k, i));
                }
            }
        }
        return finding;
    }

private:
    /// `own` goes to place `shift`, and random multiples of its elements to the others; the third is zero.
    Vectors spread(Vectors own, std::size_t shift) const {
        constexpr int first_round = 1000;
        own.resize(problem.slots.size());
        Vectors wide(own.size());
        for (std::size_t k = 0; k < own.size(); ++k)
            if (problem.slots[k].has_derivative()) wide[k].resize(count_ * problem.slots[k].size());
        for (std::size_t place = 0; place < count_; ++place) {
            if (place == 2) continue;
            const Vectors one =
                place == 0 ? own
                           : randomised(problem, own, Draw::Direction, first_round + static_cast<int>(place));
            for (std::size_t k = 0; k < one.size(); ++k)
                for (std::size_t i = 0; i < one[k].size() && !wide[k].empty(); ++i)
                    wide[k][i * count_ + (place + shift) % count_] = one[k][i];
        }
        return wide;
    }

    Vectors direction_of(const Vectors& wide, std::size_t place) const {
        Vectors one(wide.size());
        for (std::size_t k = 0; k < wide.size(); ++k)
            for (std::size_t i = place; i < wide[k].size(); i += count_) one[k].push_back(wide[k][i]);
        return one;
    }

    const Runner& wide_;
    std::size_t count_;
};

} // namespace

void add_wide_entries(Program& program, const Problem& problem, const std::string& tangent,
                      const std::string& adjoint, int directions) {
    Program narrow;
    narrow.routines[problem.key] = program.routines.at(problem.key);
    narrow.routines[problem.key].origin = Origin::User;
    for (const std::string& key : {tangent, adjoint})
        narrow.routines[key] = narrowed(problem, program.routines.at(key));
    add_entries(narrow, problem, tangent, adjoint);
    transform::widen_derivatives(narrow, directions);
    program.routines.merge(narrow.routines);
}

std::vector<Finding> test_directions(const Runner& runner, const Precision& precision, const Vectors& point,
                                     int directions, bool has_adjoint) {
    const Problem& problem = runner.problem;
    const DirectionRunner one(runner, directions);
    std::vector<Finding> findings = test_promises(one, precision, point, has_adjoint);
    if (std::ranges::count(findings, Verdict::Failed, &Finding::verdict) > 0) return findings;

    Vectors seed(problem.slots.size());
    for (std::size_t k = 0; k < seed.size(); ++k)
        if (problem.slots[k].of) seed[k].assign(problem.slots[k].size(), 1);
    const Vectors direction = randomised(problem, input_scales(problem, point), Draw::Direction);
    findings.push_back(one.compare_places(Entry::Tangent, point, direction, precision.dot_tolerance));
    if (has_adjoint)
        findings.push_back(one.compare_places(Entry::Adjoint, point, randomised(problem, seed, Draw::Seed),
                                              precision.dot_tolerance));
    return findings;
}

} // namespace ebbtide::driver
