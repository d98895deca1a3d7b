// How often steps are recomputed, against optima that dynamic programming finds.
#include "simulation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

extern "C" {
#include "ebbtide_schedule.h"
}

namespace {

using simulation::Model;
using std::int64_t;

constexpr int most_steps = 160;
constexpr int64_t impossible = 1 << 30;

/// The least recomputation with this many checkpoints, and one stored step at a time.
int64_t binomial_optimum(int64_t steps, int64_t checkpoints) {
    static const auto table = [] {
        std::vector costs(most_steps + 1, std::vector<int64_t>(most_steps + 1, impossible));
        for (std::vector<int64_t>& row : costs) row[1] = 0;
        for (int c = 1; c <= most_steps; ++c)
            for (int n = 2; n <= most_steps; ++n)
                for (int k = 1; k < n; ++k)
                    costs[c][n] = std::min(costs[c][n], k + costs[c - 1][n - k] + costs[c][k]);
        return costs;
    }();
    return table[std::min<int64_t>(checkpoints, most_steps)][steps];
}

/// The same, for each step count, if memory can hold checkpoints and steps in any mixture.
std::vector<int64_t> mixed_optima(int64_t memory, int64_t step, int64_t state) {
    std::vector<int64_t> costs(most_steps + 1, impossible), deeper;
    for (int64_t room = step + (memory - step) % state; room <= memory; room += state) {
        deeper = costs;
        for (int n = 1; n <= most_steps; ++n) {
            costs[n] = n * step <= room ? 0 : impossible;
            for (int k = 1; k < n; ++k) costs[n] = std::min(costs[n], k + deeper[n - k] + costs[k]);
        }
    }
    return costs;
}

Model model_of(int64_t steps, int64_t step_words, int64_t state_words) {
    return {.steps = steps, .state_words = state_words, .tape_words = [=](int64_t) { return step_words; }};
}

struct Case {
    Model model;
    int64_t memory, checkpoints, mixed_optimum;
};

/// Steps that store far less than a state, about as much, and far more.
std::vector<Case> cases() {
    std::vector<Case> all;
    for (const int64_t step_words : {8, 50, 110, 250, 900}) {
        const ebbtide_loop_report sizes = simulation::run({model_of(2, step_words, 50)}, 1 << 20).report;
        for (const int64_t checkpoints : {1, 2, 3, 5, 8, 20})
            for (const int64_t spare : {int64_t{0}, sizes.state_bytes - 1}) {
                const int64_t memory = sizes.step_bytes + checkpoints * sizes.state_bytes + spare;
                const std::vector<int64_t> optima = mixed_optima(memory, sizes.step_bytes, sizes.state_bytes);
                for (const int64_t steps : {2, 3, 4, 7, 10, 21, 36, 57, 100, 160})
                    all.push_back({model_of(steps, step_words, 50), memory, checkpoints, optima[steps]});
            }
    }
    return all;
}

TEST(Schedule, RecomputesNoMoreThanTheBinomialOptimum) {
    int64_t recomputed = 0, least = 0;
    for (const auto& [model, memory, checkpoints, mixed_optimum] : cases()) {
        const simulation::Outcome outcome = simulation::run({model}, memory);
        SCOPED_TRACE(std::to_string(model.steps) + " steps of " + std::to_string(outcome.report.step_bytes) +
                     " in " + std::to_string(memory));
        ASSERT_EQ(outcome.report.recomputed, outcome.runs - model.steps);
        ASSERT_LE(outcome.report.peak_bytes, memory);
        ASSERT_LE(outcome.report.recomputed, binomial_optimum(model.steps, checkpoints));
        // Giving up the first checkpoint is a risk that the schedule does not take to store every step.
        if (mixed_optimum > 0) {
            EXPECT_LE(outcome.report.recomputed, mixed_optimum + mixed_optimum / 10 + 2);
        }
        recomputed += outcome.report.recomputed;
        least += mixed_optimum;
    }
    EXPECT_LE(recomputed, least + least / 100);
}

TEST(Schedule, AnUnknownStepCountCostsLittleMore) {
    for (auto [model, memory, checkpoints, mixed_optimum] : cases()) {
        const int64_t offline = simulation::run({model}, memory).runs;
        model.bound = -1;
        const simulation::Outcome online = simulation::run({model}, memory);
        SCOPED_TRACE(std::to_string(model.steps) + " steps of " + std::to_string(online.report.step_bytes) +
                     " in " + std::to_string(memory));
        ASSERT_LE(online.report.peak_bytes, memory);
        EXPECT_LE(online.runs, offline + std::max(offline / 4, model.steps));
    }
}

TEST(Schedule, AnEarlyExitCostsAtMostOneMoreSweep) {
    for (const int64_t steps : {3, 40, 150})
        for (const int64_t bound : {200, 1000, 1000000000}) {
            Model model = model_of(steps, 100, 50);
            const int64_t known = simulation::run({model}, 8000).runs;
            model.bound = bound;
            EXPECT_LE(simulation::run({model}, 8000).runs, steps == 3 ? steps : known + steps);
        }
}

TEST(Schedule, VaryingStepsDoHardlyWorseThanIfAllWereTheLargest) {
    const std::function<int64_t(int64_t)> shapes[] = {
        [](int64_t t) { return t * 7919 % 200; }, [](int64_t t) { return 1 + t; },
        [](int64_t t) { return 200 - t; }, [](int64_t t) { return t % 20 == 19 ? 200 : 10; },
        [](int64_t t) { return t < 80 ? 10 : 200; }};
    for (const auto& shape : shapes)
        for (const int64_t memory : {4000, 6000, 10000, 30000}) {
            const simulation::Outcome outcome =
                simulation::run({{.steps = most_steps, .state_words = 50, .tape_words = shape}}, memory);
            const int64_t checkpoints = (memory - outcome.report.step_bytes) / outcome.report.state_bytes;
            EXPECT_LE(outcome.report.recomputed, binomial_optimum(most_steps, checkpoints) * 21 / 20)
                << &shape - shapes << " " << memory;
        }
}

TEST(Schedule, ABillionStepsTakeFewDecisions) {
    for (const int64_t end : {int64_t{1000000000}, int64_t{-1}}) {
        std::vector<Place> places(1000);
        Plan plan = {.limit = 1 << 20,
                     .largest_step = 40,
                     .state_bytes = 4000,
                     .mean_step = 40,
                     .end = end,
                     .longest_run = EBBTIDE_NEVER,
                     .places = places.data(),
                     .is_eager = true};
        int64_t checkpoints = 0;
        while (plan.step < 1000000000) {
            const Decision decision = ebbtide_decide(&plan);
            ASSERT_NE(decision.action, Decision::SPILL);
            if (decision.action == Decision::DROP) {
                places.erase(places.begin() + decision.index);
                places.emplace_back();
                plan.count--;
            } else if (decision.action == Decision::SAVE) {
                places[plan.count++] = {plan.step++, plan.state_bytes};
                plan.stop = -1;
                checkpoints++;
            } else if (decision.action == Decision::RUN) {
                plan.step = std::min<int64_t>(plan.stop, 1000000000);
            }
            plan.run_start = plan.step;
            plan.checkpoint_bytes = plan.count * plan.state_bytes;
        }
        EXPECT_LE(checkpoints, end < 0 ? 20000 : 262);
    }
}

} // namespace
