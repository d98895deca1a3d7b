// The halo library in single precision, on however many ranks run this. Small whole numbers keep linear
// results exact.
#include "common/ranks.h"
#include "evidence.h"

#include <algorithm>
#include <cmath>
#include <gtest/gtest.h>
#include <numeric>
#include <random>

namespace halo {

extern "C" {
void halo_exchange_now_b(const Plan&, Real* u, Real* ub);
void overlapped(const Plan&, const Shape&, const Split&, Real* u, Real* v);
void overlapped_b(const Plan&, const Shape&, const Split&, Real* u, Real* ub, Real* v, Real* vb);
void blocking_b(const Plan&, const Shape&, Real* u, Real* ub, Real* v, Real* vb);
void march(const Plan&, const Shape&, const Split&, int steps, Real* u);
void march_d(const Plan&, const Shape&, const Split&, int steps, Real* u, Real* ud);
void march_b(const Plan&, const Shape&, const Split&, int steps, Real* u, Real* ub);
}

namespace {

using evidence::for_each_point;
using Values = std::vector<Real>;

struct Case {
    const char* name;
    Triple points, periodic;
    Shape shape;
};

const Case plane{"Plane", {23, 19, 1}, {}, {{1, 1, 0}, {1, 1, 0}}};
const Case solid{"Solid", {17, 11, 13}, {}, {{1, 1, 1}, {1, 1, 1}, 1, 2}};
const Case cases[] = {
    plane,
    solid,
    {"WideHalo", {9, 7, 11}, {}, {{2, 2, 2}, {2, 2, 2}}},
    {"Torus", {11, 13, 1}, {1, 1, 0}, {{3, 2, 0}, {3, 2, 0}}},
    {"BlocksAsThinAsTheirHalo", {17, 3, 1}, {}, {{2, 2, 0}, {2, 2, 0}}},
    {"Staggered", {7, 9, 5}, {0, 1, 0}, {{2, 1, 0}, {1, 2, 1}, 1, 3}},
    {"PeriodicSolid", {5, 7, 5}, {1, 1, 1}, {{1, 1, 1}, {1, 1, 1}}},
    {"FacesOnly", {9, 11, 13}, {1, 0, 0}, {{4, 4, 4}, {4, 4, 4}, 0, 2}},
};

struct Block {
    Shape shape;
    Grid grid;
    Plan plan{};
    Split split{};

    explicit Block(const Case& of, int rank = apps::rank(), int ranks = apps::rank_count())
        : shape(of.shape), grid{of.points, {}, of.periodic} {
        for (int d = 0; d < 3; ++d) grid.widest[d] = std::max(shape.below[d], shape.above[d]);
        Part part{};
        if (!halo_cut_grid(grid, apps::fortran_communicator(), rank, ranks, part))
            throw std::logic_error("no room");
        halo_plan_halo(part, shape, plan);
        halo_split_box(part, plan.inner, grid.widest, split);
    }

    std::size_t points() const { return std::size_t{1} * plan.extent[0] * plan.extent[1] * plan.extent[2]; }
    Values zeros() const { return Values(points() * plan.fields); }

    /// In `box`, a number that tells the field and the point of the grid; elsewhere zero.
    Values labels(const Box& box) const {
        Values values = zeros();
        for_each_point(plan, box, [&](const Triple& subscripts, std::size_t at) {
            int label = 0;
            for (int d = 0; d < 3; ++d) {
                const int place = plan.part.before[d] + subscripts[d] - plan.inner.first[d];
                label =
                    40 * label + 5 + (grid.periodic[d] ? (place + grid.points[d]) % grid.points[d] : place);
            }
            for (int field = 0; field < plan.fields; ++field)
                values[at + field * points()] = 4 * label + field;
        });
        return values;
    }

    /// The same on any cut, and zero in the halo.
    Values waves(double frequency) const {
        Values values = labels(plan.inner);
        for (Real& value : values) value = std::sin(frequency * value);
        return values;
    }

    Values random(int seed) const {
        std::mt19937 generator(seed + 10 * apps::rank());
        Values values = zeros();
        for (Real& value : values) value = 1 + generator() % 7;
        return values;
    }

    /// `whole` is the same grid in one block.
    Values gathered(const Values& values, const Block& whole) const {
        Values all = whole.zeros();
        halo_gather_field(plan, values.data(), all.data());
        return all;
    }
};

double dot(const Values& a, const Values& b) {
    return apps::sum_over_ranks(std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
}

class Halo : public testing::TestWithParam<Case> {
protected:
    const Block block{GetParam()}, whole{GetParam(), 0, 1};
};
INSTANTIATE_TEST_SUITE_P(, Halo, testing::ValuesIn(cases), [](const auto& test) { return test.param.name; });

TEST_P(Halo, IsFilledFromTheNeighbours) {
    Values u = block.labels(block.plan.owned), expected = block.labels(block.plan.whole);
    if (!block.shape.corners)
        for_each_point(block.plan, block.plan.whole, [&](const Triple& subscripts, std::size_t at) {
            int outside = 0;
            for (int d = 0; d < 3; ++d)
                outside +=
                    subscripts[d] < block.plan.inner.first[d] || subscripts[d] > block.plan.inner.last[d];
            for (; outside > 1 && at < u.size(); at += block.points()) expected[at] = u[at];
        });
    halo_exchange_now(block.plan, u.data());
    EXPECT_EQ(u, expected);
}

TEST_P(Halo, BlocksMakeUpTheGrid) {
    const Values all = block.gathered(block.labels(block.plan.owned), whole);
    EXPECT_TRUE(!apps::is_first_rank() || all == whole.labels(whole.plan.owned));
}

TEST_P(Halo, RimsAndInteriorHoldEachPointOnce) {
    std::vector<int> visits(block.points());
    const auto add = [&](const Box& box, int count) {
        for_each_point(block.plan, box, [&](const Triple&, std::size_t at) { visits[at] += count; });
    };
    add(block.plan.inner, -1);
    add(block.split.interior, 1);
    for (int rim = 0; rim < block.split.rims; ++rim) add(block.split.rim[rim], 1);
    EXPECT_EQ(visits, std::vector<int>(block.points()));
}

TEST_P(Halo, AdjointOfTheExchangeIsItsTranspose) {
    const Values x = block.random(1), y = block.random(2);
    Values u = x, ub = y;
    halo_exchange_now_b(block.plan, u.data(), ub.data());
    halo_exchange_now(block.plan, u.data());
    EXPECT_EQ(dot(u, y), dot(x, ub));
}

TEST_P(Halo, AdjointOfAnOverlappedStencilIsItsTranspose) {
    const Values x = block.random(1), y = block.random(2);
    Values u = x, ub = block.zeros(), v = ub, vb = y;
    overlapped_b(block.plan, block.shape, block.split, u.data(), ub.data(), v.data(), vb.data());
    EXPECT_EQ(u, x);
    v = block.zeros();
    overlapped(block.plan, block.shape, block.split, u.data(), v.data());
    EXPECT_EQ(dot(v, y), dot(x, ub));
}

TEST_P(Halo, TimeStepsHaveTheGradientOfOneBlock) {
    const auto gradient = [](const Block& of) {
        Values u = of.waves(1), ub = of.waves(2);
        march_b(of.plan, of.shape, of.split, 3, u.data(), ub.data());
        return ub;
    };
    const Values ub = gradient(block), all = block.gathered(ub, whole), expected = gradient(whole);
    double error = 0;
    for (std::size_t at = 0; apps::is_first_rank() && at < all.size(); ++at)
        error += std::pow(all[at] - expected[at], 2) / all.size();
    EXPECT_LT(std::sqrt(error), 1e-5);

    Values u = block.waves(1), ud = block.waves(2);
    march_d(block.plan, block.shape, block.split, 3, u.data(), ud.data());
    EXPECT_NEAR(dot(ud, block.waves(2)) / dot(block.waves(2), ub), 1, 1e-5);
}

TEST(Cut, HasTheSmallestFacesThatFit) {
    const auto blocks = [](Triple points, int widest, int ranks) {
        Part part{};
        return halo_cut_grid({points, {widest, widest, widest}, {}}, 0, 0, ranks, part) ? part.blocks
                                                                                        : Triple{};
    };
    EXPECT_EQ(blocks({100, 100, 100}, 4, 1000), (Triple{10, 10, 10}));
    EXPECT_EQ(blocks({100, 100, 1}, 1, 2), (Triple{1, 2, 1}));
    EXPECT_EQ(blocks({300, 100, 1}, 1, 12), (Triple{6, 2, 1}));
    EXPECT_EQ(blocks({11, 11, 1}, 4, 3), Triple{});
}

TEST(Messages, AreInFlightWhileTheAdjointDoesItsInterior) {
    if (apps::rank_count() == 1) GTEST_SKIP();
    for (const Block& block : {Block(plane), Block(solid)}) {
        const auto order = [&](bool is_overlapped) {
            Values u = block.random(1), ub = block.zeros(), v = ub, vb = block.random(2);
            Triple beyond_the_rim = block.grid.widest;
            for (int& depth : beyond_the_rim) depth *= 2;
            return evidence::order_of_events(
                block.plan, beyond_the_rim, [&](std::size_t at) { return ub[at]; },
                [&] {
                    if (is_overlapped)
                        overlapped_b(block.plan, block.shape, block.split, u.data(), ub.data(), v.data(),
                                     vb.data());
                    else
                        blocking_b(block.plan, block.shape, u.data(), ub.data(), v.data(), vb.data());
                });
        };
        const std::string posts = evidence::posts(block.plan);
        EXPECT_EQ(order(true), posts + "w" + posts + "#w");
        // The same evidence shows it when there is no overlap.
        EXPECT_EQ(order(false), posts + "w#" + posts + "w");
    }
}

TEST(Messages, OfStoredTimeStepsAreTwiceTheOriginals) {
    if (apps::rank_count() == 1) GTEST_SKIP();
    for (const Block& block : {Block(plane), Block(solid)}) {
        Values u = block.waves(1), ub = block.waves(2);
        const double ratio = evidence::ratio_of_bytes(
            [&] { march_b(block.plan, block.shape, block.split, 20, u.data(), ub.data()); },
            [&] { march(block.plan, block.shape, block.split, 20, u.data()); });
        EXPECT_GE(ratio, 2);
        EXPECT_LE(ratio, 2.1);
    }
}

} // namespace
} // namespace halo
