#include "flow/solvers/grid.h"

namespace flow {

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
      block{ni, nj, across.spacing(), up.spacing(), sides.left, sides.right, sides.bottom, sides.top} {}

} // namespace flow
