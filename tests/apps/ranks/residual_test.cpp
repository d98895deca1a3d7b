// The messages of the adjoint that ebbtide-flow iterates on. It needs two ranks or more.
#include "evidence.h"
#include "flow/solvers/channel.h"

#include <cmath>
#include <gtest/gtest.h>

namespace flow {
namespace {

class Residual : public testing::Test {
protected:
    Residual() {
        for (int j = 0; j < block.nj; ++j)
            for (int i = 0; i < block.ni; ++i) {
                channel.velocity(i, j) = std::sin(i + 0.3 * j * j);
                seed(i, j) = std::cos(0.7 * i * i + j);
            }
    }
    void original() { residual(block, channel.fluid, channel.velocity.data(), channel.k.data(), r.data()); }
    void adjoint() {
        residual_b(block, channel.fluid, channel.velocity.data(), vb.data(), channel.k.data(), r.data(),
                   seed.data());
    }

    Channel channel{{.points = 25, .width = 1.25}};
    const Block& block = channel.grid.block;
    Field r = channel.grid.at_points(), vb = r, seed = r;
};

TEST_F(Residual, AdjointDoesItsInteriorWhileItsHalosTravel) {
    const std::string posts = evidence::posts(block.point_halo);
    EXPECT_EQ(
        evidence::order_of_events(
            block.point_halo, {2, 2, 0}, [&](std::size_t at) { return r.data()[at]; }, [&] { original(); }),
        posts + "#w");
    EXPECT_EQ(
        evidence::order_of_events(
            block.point_halo, {2, 2, 0}, [&](std::size_t at) { return vb.data()[at]; }, [&] { adjoint(); }),
        posts + "w" + posts + "#w");
}

TEST_F(Residual, AdjointSendsTwiceTheBytes) {
    const double ratio = evidence::ratio_of_bytes([&] { adjoint(); }, [&] { original(); });
    EXPECT_GE(ratio, 2);
    EXPECT_LE(ratio, 2.1);
}

} // namespace
} // namespace flow
