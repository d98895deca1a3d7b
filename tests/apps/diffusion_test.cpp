#include "flow/solvers/diffusion.h"

#include <cmath>
#include <gtest/gtest.h>

namespace flow {
namespace {

Diffusion solved(const DiffusionSettings& settings) {
    Diffusion diffusion(settings);
    diffusion.run(true);
    return diffusion;
}

TEST(Diffusion, ConvergesAtSecondOrderToTheSpreadingGaussian) {
    const auto error = [](int cells) {
        return solved({.points = cells + 2, .contrast = 0, .time = 0.25}).error();
    };
    const double coarse = error(50), middle = error(100), fine = error(200);
    EXPECT_NEAR(std::log2(coarse / middle), 2, 0.1);
    EXPECT_NEAR(std::log2(middle / fine), 2, 0.05);
    EXPECT_LT(fine, 2e-4);
}

TEST(Diffusion, ConvergesAtSecondOrderWithAVariableCoefficient) {
    // Each cell's centre is a point of the grid that is three times as fine.
    const auto probe = [](int refinement) {
        const Diffusion diffusion = solved({.points = 25 * refinement + 2, .time = 0.2});
        return diffusion.concentration(14 * refinement + (refinement + 1) / 2,
                                       13 * refinement + (refinement + 1) / 2);
    };
    const double coarse = probe(1), middle = probe(3), fine = probe(9);
    EXPECT_NEAR(std::log((coarse - middle) / (middle - fine)) / std::log(3), 2, 0.2);
}

TEST(Diffusion, KeepsItsMassWhenItReachesTheSides) {
    Diffusion diffusion({.points = 40, .radius = 3, .time = 5});
    const double before = diffusion.mass();
    diffusion.run(true);
    EXPECT_NEAR(diffusion.mass() / before, 1, 1e-12);
}

} // namespace
} // namespace flow
