#pragma once

#include "common/field.h"
#include "flow/kernels.h"

#include <vector>

namespace flow {

using apps::Field;

/// One direction of the grid. The domain begins at 0.
struct Line {
    double length;
    std::vector<double> points;   ///< With the halo.
    std::vector<double> vertices; ///< Between the points.
    std::vector<double> faces;    ///< For each vertex: 1/h², or 0 on a mirror.

    /// A wall lies on the outermost point, and a mirror halfway to the next.
    Line(int count, double length, Side first, Side last);
    double spacing() const { return points[1] - points[0]; }
    /// The place's subscript in Fortran, with its fraction.
    double subscript(double place) const { return 1 + (place - points[0]) / spacing(); }
};

/// The whole domain, as one block.
struct Grid {
    Line across, up;
    Block block;

    struct Sides {
        Side left, right, bottom, top;
    };
    Grid(int ni, int nj, double width, double height, Sides sides);
    Field at_points() const { return {block.ni, block.nj}; }
    Field at_vertices() const { return {block.ni - 1, block.nj - 1}; }
    /// The size of this many arrays.
    double bytes(double arrays) const { return arrays * block.ni * block.nj * sizeof(double); }
};

} // namespace flow
