#include "flow/solvers/inversion.h"

#include <cmath>
#include <gtest/gtest.h>
#include <numeric>
#include <random>

namespace flow {
namespace {

const SolverSettings tight{.tolerance = 1e-10, .is_quiet = true};

std::vector<double> random_direction(std::size_t count) {
    std::mt19937 generator(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
    std::vector<double> direction(count);
    for (double& value : direction) value = 2.0 * generator() / std::mt19937::max() - 1;
    return direction;
}

double dot(std::span<const double> a, std::span<const double> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

template <class Function> double central_difference(const Function& function, double step) {
    return (function(step) - function(-step)) / (2 * step);
}

Gradients discharge_gradients(Channel& channel, const SolverSettings& solver) {
    channel.solve(solver);
    Adjoint adjoint(channel);
    adjoint.solve(discharge_gradient(channel), solver);
    return adjoint.gradients();
}

void expect_sensitivity_to_k(const ChannelSettings& settings, const SolverSettings& solver = tight) {
    Channel channel(settings);
    const Field k = channel.k = synthetic_consistency(channel);
    const Gradients gradients = discharge_gradients(channel, solver);
    const std::vector<double> direction = random_direction(k.values().size());
    const auto discharge_at = [&](double step) {
        for (std::size_t p = 0; p < direction.size(); ++p)
            channel.k.data()[p] = k.data()[p] + step * direction[p];
        channel.solve(tight);
        return channel.total_discharge();
    };
    EXPECT_NEAR(dot(gradients.k.values(), direction) / central_difference(discharge_at, 1e-3), 1, 1e-5);
}

TEST(Sensitivity, AgreesWithFiniteDifferences) { expect_sensitivity_to_k({}); }

TEST(Sensitivity, AgreesOnCellsThatAreNotSquare) {
    expect_sensitivity_to_k({.points = 13, .width = 1.7, .slope = 40, .exponent = 0.5});
}

TEST(Sensitivity, AgreesInASlab) { expect_sensitivity_to_k({.points = 20, .is_slab = true}); }

TEST(Sensitivity, AgreesByThePlainMethod) {
    expect_sensitivity_to_k({.points = 10}, {.method = "plain", .tolerance = 1e-10, .is_quiet = true});
}

// A change of k adds a known viscosity, and the sensitivity to k is tested above.
TEST(Sensitivity, ToTheViscosityFollowsTheChainRule) {
    Channel channel({.points = 24});
    const Gradients gradients = discharge_gradients(channel, tight);
    for (std::size_t p = 0; p < channel.k.values().size(); ++p) {
        const double eta = channel.eta.data()[p],
                     deta_dk = eta * (1 - eta / channel.fluid.eta_reg) / channel.k.data()[p];
        EXPECT_NEAR(gradients.eta.data()[p] * deta_dk, gradients.k.data()[p], 1e-15);
    }
}

Observations synthetic_observations(const ChannelSettings& settings, int boreholes) {
    Channel real(settings);
    real.k = synthetic_consistency(real);
    real.solve({.is_quiet = true});
    return sample_velocity(real, boreholes);
}

TEST(Inversion, GradientAgreesWithFiniteDifferences) {
    const ChannelSettings settings{.points = 20, .width = 1.3};
    Channel channel(settings);
    Inversion inversion(channel, synthetic_observations(settings, 5), {.controls = 6, .smoothing = 1e-2},
                        tight);
    const std::vector<double> direction = random_direction(inversion.unknowns());
    std::vector<double> gradient(direction.size());
    const auto cost_at = [&](double step) {
        std::vector<double> log_k(direction.size());
        for (std::size_t p = 0; p < direction.size(); ++p) log_k[p] = 0.1 * std::sin(p) + step * direction[p];
        return inversion.cost(log_k.data(), gradient.data());
    };
    const double expected = central_difference(cost_at, 1e-4);
    cost_at(0);
    EXPECT_NEAR(dot(gradient, direction) / expected, 1, 1e-5);
}

TEST(Inversion, CutsTheMisfitAHundredfoldAndNearsTheTruth) {
    const ChannelSettings settings{.points = 28};
    Channel channel(settings);
    const Field truth = synthetic_consistency(channel);
    const auto distance = [&] {
        double sum = 0;
        for (std::size_t p = 0; p < truth.values().size(); ++p)
            sum += std::pow(channel.k.data()[p] - truth.data()[p], 2);
        return std::sqrt(sum);
    };
    const double first_distance = distance();
    Inversion inversion(channel, synthetic_observations(settings, 12), {}, {.is_quiet = true});
    inversion.run();
    EXPECT_LT(inversion.final_misfit, inversion.misfits[0] / 100);
    EXPECT_LT(distance(), 0.6 * first_distance);
}

TEST(Inversion, KeepsToItsBoundsAndItsEvaluations) {
    const ChannelSettings settings{.points = 12};
    Channel channel(settings);
    Inversion inversion(channel, synthetic_observations(settings, 6),
                        {.controls = 5, .bound = 1.05, .evaluations = 12}, {.is_quiet = true});
    inversion.run();
    EXPECT_LE(inversion.misfits.size(), 12);
    EXPECT_GT(inversion.unknowns_at_bounds, 0);
    for (const double k : channel.k.values()) EXPECT_LE(std::abs(std::log(k)), std::log(1.05) + 1e-12);
}

} // namespace
} // namespace flow
