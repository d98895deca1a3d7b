// Runs one shot on a rank's block, forwards or for its gradient.
#pragma once

#include "common/placed_array.h"
#include "fwi/solver/absorber.h"
#include "fwi/solver/resources.h"
#include "fwi/solver/scheme.h"

#include <functional>

namespace fwi {

/// Called during a shot with the share of its work that is done.
using Watcher = std::function<void(double)>;

class Propagator {
public:
    /// Every rank must make one at the same time.
    Propagator(const Job& job, const Resources& resources);
    Propagator(const Propagator&) = delete;
    Propagator& operator=(const Propagator&) = delete;

    /// The model has the job's shape and symmetry, and must outlive its use here. Clears the gradient.
    void set_model(const Model& model);
    /// Filters the wavelet; 0 does not.
    void set_corner(double frequency);

    /// Trace by trace, on every rank of the team.
    std::vector<float> record(const ShotLayout& layout, const Watcher& watcher);

    /// The misfit is the sum of squared differences from `observed`, with pressures in units of water's
    /// impedance. Returns `weight` times that, and adds its gradient to the one that is kept.
    double add_gradient(const ShotLayout& layout, std::span<const float> observed, double weight,
                        const Watcher& watcher);

    /// This rank's part of the gradient, laid out as the model's values.
    std::vector<float> take_gradient();

    const Scheme& scheme() const { return scheme_; }

private:
    class Gear;
    /// What 1 in a kernel's traces is in m/s.
    double unit() const;

    const Job& job_;
    Resources resources_;
    Scheme scheme_;
    Absorber x_absorber_, y_absorber_, z_absorber_;
    Block block_;
    Placement placement_;
    const Model* model_ = nullptr;
    std::vector<float> wavelet_;
    double loudest_ = 0;
    apps::PlacedArray<float> medium_, medium_b_;
};

/// What a trace's values are divided by in a misfit.
double impedance_of(const Trace& trace);

} // namespace fwi
