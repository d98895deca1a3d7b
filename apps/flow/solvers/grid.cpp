#include "flow/solvers/grid.h"

#include "common/error.h"
#include "common/ranks.h"

#include <fmt/core.h>

namespace flow {
namespace {

constexpr halo::Triple one_point{1, 1, 0};

halo::Part cut(int ni, int nj) {
    const halo::Grid grid{.points = {ni - 2, nj - 2, 1}, .widest = one_point};
    halo::Part part{};
    if (halo_cut_grid(grid, apps::fortran_communicator(), apps::rank(), apps::rank_count(), part))
        return part;
    int fewer = apps::rank_count() - 1;
    while (!halo_cut_grid(grid, 0, 0, fewer, part)) --fewer;
    throw apps::UsageError(
        fmt::format("the grid's {} x {} inner points cannot be cut into blocks for {} ranks; "
                    "take {} ranks, or more points",
                    ni - 2, nj - 2, apps::rank_count(), fewer));
}

Block make_block(const Line& across, const Line& up, Grid::Sides sides) {
    const halo::Part part = cut(across.count(), up.count());
    const auto side = [&](Side outer, int direction, int place) {
        return part.place[direction] == place ? outer : Side::Neighbour;
    };
    Block block{part.points[0] + 2,       part.points[1] + 2,
                across.spacing(),         up.spacing(),
                side(sides.left, 0, 0),   side(sides.right, 0, part.blocks[0] - 1),
                side(sides.bottom, 1, 0), side(sides.top, 1, part.blocks[1] - 1)};
    halo_plan_halo(part, {.below = one_point, .above = one_point}, block.point_halo);
    halo_plan_halo(part, {.below = one_point}, block.vertex_halo);
    halo_split_box(part, block.point_halo.inner, one_point, block.points);
    return block;
}

} // namespace

Line::Line(int count, double length, Side first, Side last) : length(length) {
    const double before = first == Side::Mirror ? 0.5 : 0, after = last == Side::Mirror ? 0.5 : 0;
    const double h = length / (count - 1 - before - after);
    for (int k = 0; k < count; ++k) points.push_back((k - before) * h);
    for (int k = 0; k < count - 1; ++k) vertices.push_back((k + 0.5 - before) * h);
    faces.assign(count - 1, 1 / (h * h));
    if (first == Side::Mirror) faces.front() = 0;
    if (last == Side::Mirror) faces.back() = 0;
}

Grid::Grid(int ni, int nj, double width, double height, Sides sides)
    : across(ni, width, sides.left, sides.right), up(nj, height, sides.bottom, sides.top),
      block(make_block(across, up, sides)), i0(block.point_halo.part.before[0]),
      j0(block.point_halo.part.before[1]), sides(sides) {}

std::string Grid::text() const {
    const halo::Triple& blocks = block.point_halo.part.blocks;
    const std::string points = fmt::format("{} x {}", across.count(), up.count());
    return apps::rank_count() == 1 ? points
                                   : fmt::format("{}, in {} x {} blocks", points, blocks[0], blocks[1]);
}

Field Grid::gather(Field field) const {
    if (apps::rank_count() == 1) return field;
    const int fewer = block.ni - field.ni();
    Field whole = apps::is_first_rank() ? Field(across.count() - fewer, up.count() - fewer) : Field(0, 0);
    halo_gather_field(fewer == 0 ? block.point_halo : block.vertex_halo, field.data(), whole.data());
    return whole;
}

} // namespace flow
