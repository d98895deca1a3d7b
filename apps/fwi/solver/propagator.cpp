#include "fwi/solver/propagator.h"

#include "common/device_choice.h"
#include "common/error.h"
#include "common/ranks.h"
#include "fwi/solver/taps.h"

#include <algorithm>
#include <cmath>
#include <ebbtide_mpi.h>
#include <ebbtide_runtime.h>

namespace fwi {

extern "C" {
void expand_tilted_b(long cells, const float* tilted, float* tilted_b, float* general, float* general_b);
void tie_shear_speed_b(long cells, float ratio, float* model, float* model_b);
}

namespace {

constexpr double unit_density = 2000, water_impedance = 1.5e6;

std::function<void(int)> step_watcher;

/// While it lives, the steps are reported, and the processor skips the denormal numbers ahead of each wave.
class Running {
public:
    Running(const Watcher& watcher, int steps, double share) {
        step_watcher = [&watcher, steps, share](int step) { watcher(share * step / steps); };
        ebbtide_flush_denormals();
    }
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() {
        ebbtide_restore_denormals();
        step_watcher = nullptr;
    }
};

apps::PlacedArray<float> zeros(std::size_t size) {
    apps::PlacedArray<float> array(size);
    std::fill_n(array.data(), size, 0.0F);
    return array;
}

void require_finite(double value) {
    if (!std::isfinite(value))
        throw apps::Error("the waves have grown without bound, as sharp contrasts of density can make them; "
                          "give a shorter --time-step");
}

} // namespace

void note_step(int step) { step_watcher(step); }

double impedance_of(const Trace& trace) {
    return trace.component == Component::Pressure ? water_impedance : 1;
}

/// A shot's source and receivers, as the kernels take them.
class Propagator::Gear {
public:
    Gear(const Propagator& owner, const ShotLayout& layout)
        : force_(list(owner, owner.scheme_.velocities, TapList::Use::Source)),
          moment_(list(owner, owner.scheme_.stresses, TapList::Use::Source)),
          geophones_(list(owner, owner.scheme_.velocities, TapList::Use::Receiver)),
          hydrophones_(list(owner, owner.scheme_.stresses, TapList::Use::Receiver)) {
        const Job& job = owner.job_;
        const std::vector<Site> none;
        const auto sites_of = [&](Component component) -> auto& {
            return owner.scheme_.sites[static_cast<int>(component)];
        };
        const bool explodes = job.source == Component::Pressure;
        force_.add_trace(layout.source, explodes ? none : sites_of(job.source), 1);
        moment_.add_trace(layout.source, explodes ? sites_of(job.source) : none, -1);
        const double unit_stress = unit_density * job.model.spacing / job.grid.time_step;
        for (const Trace& trace : layout.traces) {
            const std::vector<Site>& sites = sites_of(trace.component);
            const double mean = 1 / static_cast<double>(sites.size());
            const bool is_pressure = trace.component == Component::Pressure;
            geophones_.add_trace(trace.receiver, is_pressure ? none : sites, mean);
            hydrophones_.add_trace(trace.receiver, is_pressure ? sites : none,
                                   -mean / 2 * unit_stress / water_impedance);
        }
        shot = {job.steps(),           job.grid.steps_per_sample,
                job.survey().samples,  static_cast<int>(layout.traces.size()),
                owner.wavelet_.data(), force_.taps(),
                moment_.taps(),        force_.buoyancies(),
                geophones_.taps(),     hydrophones_.taps()};
    }

    Shot shot{};

private:
    static TapList list(const Propagator& owner, int components, TapList::Use use) {
        return {owner.job_, owner.scheme_, owner.block_, owner.resources_.x0, components, use};
    }

    TapList force_, moment_, geophones_, hydrophones_;
};

Propagator::Propagator(const Job& job, const Resources& resources)
    : job_(job), resources_(resources), scheme_(scheme_for(job.model)),
      x_absorber_(job, 0, resources.x0, resources.nx), y_absorber_(job, 1, 0, job.grid.shape.ny),
      z_absorber_(job, 2, 0, job.grid.shape.nz) {
    const Grid& grid = job.grid;
    block_ = {resources.nx,
              grid.shape.ny,
              grid.shape.nz,
              grid.shape.is_2d() ? 0 : reach,
              grid.has_free_surface ? 1 : 0,
              x_absorber_.layers(),
              y_absorber_.layers(),
              z_absorber_.layers(),
              apps::split_ranks(resources.ranks),
              resources.ranks,
              resources.rank > 0 ? resources.rank - 1 : MPI_PROC_NULL,
              resources.rank + 1 < resources.ranks ? resources.rank + 1 : MPI_PROC_NULL,
              resources.ranks > 1 ? reach : 0};
    if (apps::rank_count() > 1) ebbtide_mpi_set_team(MPI_Comm_f2c(block_.team));
    ebbtide_set_memory(resources.budget);
    const Shape& model = job.model.shape;
    placement_ = {model.nx,
                  model.ny,
                  model.nz,
                  block_.nx,
                  block_.ny,
                  block_.nz,
                  resources.x0 - grid.before[0],
                  -grid.before[1],
                  -grid.before[2],
                  unit_density,
                  static_cast<float>(unit_density * std::pow(job.model.spacing / grid.time_step, 2))};
    for (const double value : job.wavelet.values) loudest_ = std::max(loudest_, std::abs(value));
    set_corner(0);
}

double Propagator::unit() const {
    const double step = job_.grid.time_step, spacing = job_.model.spacing;
    const double of_force =
        loudest_ * step / (unit_density * std::pow(spacing, job_.model.shape.dimensions()));
    return job_.source == Component::Pressure ? of_force * step / spacing : of_force;
}

void Propagator::set_corner(double frequency) {
    // A force acts between two velocities, half a step before the stresses' source.
    const double lead = job_.source == Component::Pressure ? 0 : 0.5;
    wavelet_.resize(job_.steps());
    for (int t = 0; t < job_.steps(); ++t)
        wavelet_[t] = static_cast<float>(job_.wavelet.at((t - lead) * job_.grid.time_step) / loudest_);
    if (frequency > 0) low_pass(wavelet_, job_.grid.time_step, frequency);
}

void Propagator::set_model(const Model& model) {
    model_ = &model;
    if (medium_.size() == 0)
        medium_ = zeros(medium_size(scheme_.properties, block_.nx, block_.ny, block_.nz));
    medium_b_ = {};
    scheme_.lay(placement_,
                model.symmetry == Symmetry::Tilted ? model.general_values().data() : model.values.data(),
                medium_.data());
}

std::vector<float> Propagator::record(const ShotLayout& layout, const Watcher& watcher) {
    const Gear gear(*this, layout);
    const long traces = gear.shot.traces, samples = gear.shot.samples;
    std::vector<float> rows(traces * samples), values(rows.size());
    {
        const Running running(watcher, job_.steps(), 1);
        scheme_.forward(block_, gear.shot, medium_.data(), rows.data());
    }
    for (long trace = 0; trace < traces; ++trace) {
        const double factor = unit() * impedance_of(layout.traces[trace]);
        for (long sample = 0; sample < samples; ++sample) {
            values[trace * samples + sample] = static_cast<float>(factor * rows[sample * traces + trace]);
            require_finite(values[trace * samples + sample]);
        }
    }
    return values;
}

double Propagator::add_gradient(const ShotLayout& layout, std::span<const float> observed, double weight,
                                const Watcher& watcher) {
    constexpr double forward_share = 0.35;
    const Gear gear(*this, layout);
    const long traces = gear.shot.traces, samples = gear.shot.samples;
    std::vector<float> rows(observed.size());
    for (long trace = 0; trace < traces; ++trace) {
        const double factor = unit() * impedance_of(layout.traces[trace]);
        for (long sample = 0; sample < samples; ++sample)
            rows[sample * traces + trace] = static_cast<float>(observed[trace * samples + sample] / factor);
    }
    if (medium_b_.size() == 0) medium_b_ = zeros(medium_.size());
    const double factor = 2 * weight * unit() * unit();
    // Every rank of the team holds the misfit, so only one is seeded.
    double misfit = 0, seed = resources_.rank == 0 ? factor : 0;
    const Running running(watcher, job_.steps(), forward_share);
    scheme_.gradient(block_, gear.shot, medium_.data(), medium_b_.data(), rows.data(), &misfit, &seed);
    require_finite(misfit);
    return factor * misfit;
}

std::vector<float> Propagator::take_gradient() {
    const Model& model = *model_;
    const bool is_tilted = model.symmetry == Symmetry::Tilted;
    std::vector<float> values = is_tilted ? model.general_values() : model.values, gradient(values.size());
    if (medium_b_.size() == 0) medium_b_ = zeros(medium_.size());
    std::vector<float> unused(medium_.size());
    scheme_.lay_b(placement_, values.data(), gradient.data(), unused.data(), medium_b_.data());
    medium_b_ = {};
    if (is_tilted) {
        std::vector<float> tilted_b(model.values.size());
        expand_tilted_b(model.shape.cells(), model.values.data(), tilted_b.data(), values.data(),
                        gradient.data());
        gradient = std::move(tilted_b);
        values = model.values;
    }
    if (model.shear_ratio != 0)
        tie_shear_speed_b(model.shape.cells(), static_cast<float>(model.shear_ratio), values.data(),
                          gradient.data());
    return gradient;
}

} // namespace fwi
