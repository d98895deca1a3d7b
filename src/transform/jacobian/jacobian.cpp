#include "transform/jacobian/jacobian.h"

#include "transform/derive/derive.h"
#include "transform/jacobian/chosen_indices.h"
#include "transform/jacobian/counters.h"
#include "transform/jacobian/derivative_variables.h"
#include "transform/jacobian/notes.h"
#include "transform/jacobian/restore_state.h"
#include "transform/jacobian/set_arithmetic.h"
#include "transform/jacobian/side_effects.h"

namespace ebbtide::transform {
using namespace ir;
using namespace sparse;
namespace {

Program finished(Program program, const std::string& head) {
    detach(program, head);
    restore_state(program, head);
    return program;
}

} // namespace

void keep_only_derivatives(Program& program, const std::string& head, const std::set<std::string>& rules,
                           std::vector<Diagnostic>& warnings) {
    Forks none;
    Needs needs;
    try {
        needs = find_needs(program, head, Goal::Derivatives, none, rules);
    } catch (const Refusal&) {
        // The input may serve only a stop, as the status of a file does. The original still tests it.
        drop_stops_on_data(program, head);
        needs = find_needs(program, head, Goal::Derivatives, none, rules);
    }
    for (const Diagnostic& warning : needs.warnings) add_warning(warnings, warning);
    program = finished(slice(program, head, needs, "_columns").program, head);
}

PatternRoutines make_pattern_routines(Program tangent, const std::string& head, const VarSet& inputs,
                                      const std::vector<Position>& fixed_points,
                                      std::vector<Diagnostic>& warnings) {
    // The tangents of rules are called by name now, and may call their originals.
    for (auto& [key, routine] : tangent.routines)
        if (routine.rule) routine.rule = Rule{};
    mark_derivatives(tangent, head);
    drop_stops_on_data(tangent, head);
    count_on_every_path(tangent);
    branch_on_chosen_indices(tangent, head, inputs);
    Forks forks = find_forks(tangent, head, inputs);
    Slice pattern;
    do {
        pattern = slice(tangent, head, find_needs(tangent, head, Goal::Sets, forks), "_sets");
    } while (drop_endless_forks(pattern.program, forks));
    require_settling(pattern.program, forks, fixed_points);
    compute_with_sets(pattern.program, head, forks);

    Slice noting = pattern;
    note_steering_values(noting, warnings);
    Forks none;
    Slice key = slice(noting.program, head, find_needs(noting.program, head, Goal::Notes, none), "_key");
    shorten_repeated_notes(key.program);
    return {finished(std::move(pattern.program), head), finished(std::move(key.program), head)};
}

} // namespace ebbtide::transform
