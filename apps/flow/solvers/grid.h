#pragma once

#include "common/field.h"
#include "flow/kernels.h"

#include <string>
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
    int count() const { return static_cast<int>(points.size()); }
    double spacing() const { return points[1] - points[0]; }
    /// The place's subscript in Fortran, with its fraction.
    double subscript(double place) const { return 1 + (place - points[0]) / spacing(); }
};

/// The whole domain, and this rank's block of it.
struct Grid {
    Line across, up;
    Block block;
    int i0, j0; ///< What turns a subscript of the block into one of the lines.

    struct Sides {
        Side left, right, bottom, top;
    };
    Sides sides;

    /// Throws if the grid cannot be cut into a block for each rank.
    Grid(int ni, int nj, double width, double height, Sides sides);
    Field at_points() const { return {block.ni, block.nj}; }
    Field at_vertices() const { return {block.ni - 1, block.nj - 1}; }
    const double* faces_across() const { return across.faces.data() + i0; }
    const double* faces_up() const { return up.faces.data() + j0; }
    /// The size of this many arrays over the whole domain.
    double bytes(double arrays) const { return arrays * across.count() * up.count() * sizeof(double); }
    /// Such as "64 x 64, in 2 x 3 blocks".
    std::string text() const;

    /// A field at the points or at the vertices over the whole domain, on the first rank. It is empty on the
    /// others. For output, once the solves are over.
    Field gather(Field field) const;
};

} // namespace flow
