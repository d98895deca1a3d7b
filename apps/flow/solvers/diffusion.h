// A Gaussian that spreads in a square with closed sides.
#pragma once

#include "flow/solvers/grid.h"

namespace flow {

struct DiffusionSettings {
    int points = 256;
    double size = 10;
    double radius = 1;
    double diffusivity = 1;
    double contrast = 0.8;
    double time = 1;
    int steps = 0; ///< If not 0, it holds in place of `time`.
    double cfl = 0.975;
};

class Diffusion {
public:
    explicit Diffusion(const DiffusionSettings& settings);

    void run(bool is_quiet);
    /// The solution at the end in an endless plane, without contrast.
    double gaussian(double x, double y, double at_time) const;
    /// The largest difference from that.
    double error() const;
    double mass() const;

    const DiffusionSettings settings;
    const Grid grid;
    Field concentration, diffusivity;
    int steps = 0;
    double time = 0;
    double seconds = 0;
};

} // namespace flow
