#include "flow/solvers/channel.h"

#include <cmath>
#include <gtest/gtest.h>
#include <numbers>

namespace flow {
namespace {

using std::numbers::pi;

Channel solved(const ChannelSettings& settings, const std::string& method = "accelerated") {
    Channel channel(settings);
    channel.solve({.method = method, .is_quiet = true});
    return channel;
}

/// The Fourier series for a Newtonian fluid in a duct whose middle is the channel's top left corner.
double duct_velocity(const Channel& channel, double y, double z) {
    const double a = channel.settings.depth, b = channel.settings.width;
    const double eta = 1 / (1 / channel.settings.consistency + 1 / channel.settings.eta_reg);
    double sum = 0;
    for (int m = 1; m < 200; m += 2) {
        const double wave = m * pi / (2 * a);
        sum += std::sin(wave * z) * (1 - std::cosh(wave * y) / std::cosh(wave * b)) / (m * m * m);
    }
    return 16 * a * a * channel.fluid.force / (eta * pi * pi * pi) * sum;
}

double duct_error(int points) {
    const Channel channel = solved({.points = points, .width = 1.5, .exponent = 1, .consistency = 2});
    double error = 0;
    for (int j = 0; j < channel.velocity.nj(); ++j)
        for (int i = 0; i < channel.velocity.ni(); ++i) {
            const double exact =
                duct_velocity(channel, channel.grid.across.points[i], channel.grid.up.points[j]);
            error = std::max(error, std::abs(channel.velocity(i, j) - exact));
        }
    return error / channel.velocity.largest();
}

TEST(Channel, MatchesTheNewtonianDuctAtSecondOrder) {
    const double coarse = duct_error(17), fine = duct_error(33);
    EXPECT_LT(fine, 5e-4);
    EXPECT_NEAR(std::log2(coarse / fine), 2, 0.2);
}

TEST(Channel, MatchesTheSlab) {
    for (const double n : {1.0 / 3, 0.5}) {
        const Channel slab = solved(
            {.depth = 2, .exponent = n, .consistency = 1.5, .weight = 3, .eta_reg = 1e10, .is_slab = true});
        const double surface =
            std::pow(3 * std::sin(pi / 12) / 1.5, 1 / n) * std::pow(2, 1 / n + 1) / (1 / n + 1);
        for (int j = 0; j < 63; ++j)
            EXPECT_NEAR(slab.velocity(1, j) / surface,
                        1 - std::pow(1 - slab.grid.up.points[j] / 2, 1 / n + 1), 5e-4);
    }
}

// The reference values are those of the Galileo23 GPU master class (Räss and Utkin), whose spacing is
// 1/points.
TEST(Channel, PlainMethodMatchesTheReference) {
    EXPECT_NEAR(solved({.points = 32, .spacing = "nominal"}, "plain").velocity.largest() / 6.414e-4, 1, 2e-3);
}

TEST(Channel, AcceleratedMethodMatchesTheReference) {
    EXPECT_NEAR(solved({.slope = 30, .spacing = "nominal"}).velocity.largest() / 4.987e-3, 1, 2e-3);
}

TEST(Channel, AcceleratedIterationsGrowLinearlyWithTheSide) {
    const auto iterations = [](int points) {
        return Channel({.points = points}).solve({.is_quiet = true}).count();
    };
    EXPECT_NEAR(std::log(iterations(128) / iterations(32)) / std::log(4), 1, 0.2);
}

TEST(Channel, FlowsOnTheGentlestSlope) {
    const auto speed = [](double slope) {
        return solved({.points = 12, .slope = slope, .exponent = 1}).velocity.largest();
    };
    EXPECT_NEAR(speed(1e-9) / speed(0.1), 1e-8, 1e-12);
}

TEST(Channel, GivesTheSameFlowInOtherUnits) {
    // Lengths in units of 300, stresses of 9000*300, and times of 1e6.
    const double stress = 9000.0 * 300;
    const Channel glacier = solved({.points = 24,
                                    .width = 300,
                                    .depth = 300,
                                    .consistency = stress * 100,
                                    .weight = 9000,
                                    .eta_reg = stress * 1e10});
    EXPECT_NEAR(glacier.velocity.largest() / (300 / 1e6) / solved({.points = 24}).velocity.largest(), 1,
                1e-4);
}

} // namespace
} // namespace flow
