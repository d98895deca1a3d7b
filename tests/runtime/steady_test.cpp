#include "ebbtide_runtime.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <functional>
#include <random>

namespace {

class Steady : public ::testing::Test {
    void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
    void TearDown() override { EXPECT_EQ(ebbtide_bytes_in_use(), 0U); }
};

struct Limits {
    int flags = 0;
    double reduction = 0;
    std::int64_t most_rounds = 0;
};

/// Returns the number of rounds. The elements stand for the listed state, a parameter and work arrays.
template <class Real, std::size_t size, class Round>
std::int64_t iterate(std::array<Real, size>& values, const Round& round, const Limits& limits = {}) {
    const std::int64_t test =
        ebbtide_open_iteration("a.c:7", limits.flags, size, 0, limits.reduction, 0, limits.most_rounds);
    std::int64_t rounds = 0;
    do {
        for (std::size_t k = 0; k < size; ++k)
            ebbtide_watch(test, static_cast<int>(k),
                          k == 0   ? EBBTIDE_LISTED
                          : k == 1 ? EBBTIDE_PARAMETER
                                   : EBBTIDE_ITERATED,
                          sizeof(Real), &values[k], &values[k]);
        round();
        ++rounds;
    } while (ebbtide_has_converged(test) == 0);
    ebbtide_close_iteration(test);
    return rounds;
}

/// The adjoint of `u = rate*u + x`.
template <class Real, std::size_t size> auto contraction(std::array<Real, size>& values, Real rate) {
    return [&values, rate] {
        values[1] += values[0];
        values[0] *= rate;
    };
}

TEST_F(Steady, ReachesItsToleranceWithFewRoundsToSpare) {
    for (const double rate : {0.1, 0.9, -0.9, 0.999, -0.999, 0.99999})
        for (const double reduction : {1e-4, 1e-10}) {
            std::array values{1.0, 0.0};
            const auto rounds =
                static_cast<double>(iterate(values, contraction(values, rate), {.reduction = reduction}));
            EXPECT_NEAR(values[1] * (1 - rate), 1, 2 * reduction) << rate;
            EXPECT_LT(rounds, 4 + (rate > 0 ? 1.2 : 1.7) * std::log(reduction) / std::log(std::abs(rate)))
                << rate;
        }
}

TEST_F(Steady, IsNotFooledByTheTurningPointsOfAnOscillation) {
    for (int tenths = 20; tenths < 3000; tenths += 7) {
        const double angle = 20 * M_PI / tenths;
        const double radius = 0.995;
        const double pull = 1 - 2 * radius * std::cos(angle) + radius * radius;
        std::array values{0.0, 0.0};
        const auto round = [&] {
            const double velocity = radius * radius * (values[0] - values[1]) + pull * (1 - values[0]);
            values = {values[0] + velocity, values[0]};
        };
        iterate(values, round, {.reduction = 1e-8});
        EXPECT_NEAR(values[0], 1, 1e-7) << tenths;
    }
}

TEST_F(Steady, AZeroSeedTakesTwoRounds) {
    std::array values{0.0, 5.0};
    EXPECT_EQ(iterate(values, contraction(values, 0.99)), 2);
}

TEST_F(Steady, ConvergesInSinglePrecision) {
    std::array values{1.0F, 0.0F};
    EXPECT_LT(iterate(values, contraction(values, 0.99F), {.flags = EBBTIDE_SINGLE}), 1700);
    EXPECT_NEAR(values[1], 100, 1e-2);
}

TEST_F(Steady, StopsAtARoundingFloor) {
    std::mt19937 generator; // NOLINT(bugprone-random-generator-seed): the test must repeat
    std::uniform_real_distribution noise(-1e-10, 1e-10);
    std::array values{0.0, 0.0};
    const auto round = [&] { values[0] += values[1] = 0.1 * (1 - values[0]) + noise(generator); };
    EXPECT_LT(iterate(values, round), 1000);
    EXPECT_NEAR(values[0], 1, 1e-8);
}

TEST_F(Steady, DoesNotTakeASlowDriftForNoise) {
    std::array values{1 - 1e-5};
    iterate(values, [&] { values[0] += 1e-5 * (1 - values[0]); }, {.flags = EBBTIDE_TANGENT});
    EXPECT_NEAR(values[0], 1, 1e-9);
}

TEST_F(Steady, AnAdjointThatGrowsForEverInAWorkArrayBecomesNaN) {
    std::array values{1.0, 0.0, 0.0};
    iterate(values, [&] {
        contraction(values, 0.9)();
        values[2] += 1 - values[0];
    });
    EXPECT_NEAR(values[1], 10, 1e-10);
    EXPECT_TRUE(std::isnan(values[2]));
}

TEST_F(Steady, NamesTheLoopThatFails) {
    const auto run = [](double rate, const Limits& limits) {
        std::array values{1.0, 0.0};
        iterate(values, contraction(values, rate), limits);
    };
    const auto fails = ::testing::ExitedWithCode(1);
    EXPECT_EXIT(run(1.5, {}), fails, "a.c:7: the adjoint of this fixed-point loop diverges");
    EXPECT_EXIT(run(1, {}), fails, "makes no progress");
    EXPECT_EXIT(run(-1, {.flags = EBBTIDE_TANGENT}), fails, "the tangent .* makes no progress");
    EXPECT_EXIT(run(NAN, {}), fails, "is not finite");
    EXPECT_EXIT(run(0.99, {.most_rounds = 100}), fails, "has not converged after 100 iterations");
}

TEST_F(Steady, ATapeIsReadAgainAndItsBlocksAreFreedOnce) {
    ebbtide_tape tape{};
    ebbtide_push_int(&tape, -1);
    auto* shadow = static_cast<double*>(ebbtide_allocate_zeroed(9, sizeof(double)));
    constexpr int count = 50000;
    for (int k = 0; k < count; ++k) ebbtide_push_int(&tape, k);
    const std::int64_t reading = ebbtide_begin_rereading(&tape);
    for (const int last : {0, 0, count / 2}) {
        ebbtide_reread(reading, &tape);
        for (int k = count - 1; k >= last; --k) ASSERT_EQ(ebbtide_pop_int(&tape), k);
        EXPECT_EQ(shadow[8]++, 0);
        ebbtide_free(shadow);
    }
    ebbtide_end_rereading(reading, &tape);
    EXPECT_EQ(ebbtide_pop_int(&tape), -1);
    ebbtide_close_tape(&tape);
}

} // namespace
