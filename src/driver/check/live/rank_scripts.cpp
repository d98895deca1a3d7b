#include "driver/check/live/rank_scripts.h"

#include "driver/check/live/probe.h"
#include "driver/words.h"

#include <algorithm>
#include <cmath>

namespace ebbtide::driver {

int step_of(Entry entry) {
    return entry == Entry::Original  ? step::original
           : entry == Entry::Tangent ? step::tangent
                                     : step::adjoint;
}

RankScripts::RankScripts(StoppedProgram& program, Problem& problem, Survey surveyed)
    : survey(std::move(surveyed)), program_(program), problem_(problem), places_{0} {
    for (const Slot& slot : problem.slots)
        places_.push_back(places_.back() + slot.size() * (slot.has_derivative() ? 2 : 1));
    Script script{.values = places_.back()};
    for (std::size_t k = 0; k < problem.slots.size(); ++k)
        if (problem.slots[k].size() > 0) add_transfer(script, EBBTIDE_FETCH, k, false);
    program.run_alone(problem.rank, script);
    if (!script.failure.empty()) throw ir::Refusal({}, "the program's copy " + script.failure, "");
    for (std::size_t k = 0; k < problem.slots.size(); ++k) {
        std::vector<double>& values = on_arrival.emplace_back(fetched(k, false));
        for (std::size_t i = 0; i < values.size(); ++i)
            if (!std::isfinite(values[i])) {
                problem.slots[k].unset.insert(i);
                values[i] = 0;
            }
    }
}

std::size_t RankScripts::place_of(std::size_t slot, bool of_derivative) const {
    return places_[slot] + (of_derivative ? problem_.slots[slot].size() : 0);
}

std::span<double> RankScripts::shared(std::size_t slot, bool of_derivative) const {
    return program_.values(problem_.rank, place_of(slot, of_derivative), problem_.slots[slot].size());
}

std::vector<double> RankScripts::fetched(std::size_t slot, bool of_derivative) const {
    const std::span<double> values = shared(slot, of_derivative);
    return {values.begin(), values.end()};
}

Instruction& RankScripts::add_transfer(Script& script, ebbtide_action action, std::size_t slot,
                                       bool of_derivative) const {
    const bool is_twin = of_derivative && has_twin(problem_, problem_.slots[slot]);
    if (is_twin) action = action == EBBTIDE_STORE ? EBBTIDE_STORE_TWIN : EBBTIDE_FETCH_TWIN;
    Instruction& transfer = of_derivative && !is_twin ? script.add(action, step::derivatives_of(slot))
                                                      : survey.add_visit(script, action, slot);
    transfer.at = static_cast<std::int64_t>(place_of(slot, of_derivative));
    transfer.count = static_cast<std::int64_t>(problem_.slots[slot].size());
    return transfer;
}

void RankScripts::add_preparation(Script& script) const {
    for (const Twin& twin : survey.twins)
        script.add(twin.holds_pointers ? EBBTIDE_TWIN_COPY : EBBTIDE_TWIN_ZEROS, 0, twin.end - twin.start)
            .at = twin.start;
    script.add(EBBTIDE_RELOCATE);
    std::vector<std::int64_t> bounds;
    for (std::size_t k = 0; k < problem_.slots.size(); ++k) {
        const Slot& slot = problem_.slots[k];
        if (slot.has_derivative() && !survey.answers[k].empty() && !has_twin(problem_, slot))
            survey.add_visit(script, EBBTIDE_STEP, k);
        for (std::size_t d = 0; is_sized_by_head(problem_, slot) && d < slot.var->shape.size(); ++d) {
            const Bounds known = slot.is_ragged ? Bounds{} : slot.bounds[d];
            bounds.insert(bounds.end(), {known.lower, known.upper});
        }
    }
    script.add(EBBTIDE_STEP, step::prepare);
    script.answer(0, bounds);
}

void RankScripts::add_inputs(Script& script, Entry entry, const Vectors& values,
                             const Vectors& derivatives) const {
    script.values = places_.back();
    for (std::size_t k = 0; k < problem_.slots.size(); ++k) {
        const Slot& slot = problem_.slots[k];
        if (slot.wrt) {
            std::ranges::copy(values[k], shared(k, false).begin());
            for (const std::size_t i : slot.unset) shared(k, false)[i] = std::nan("");
            add_transfer(script, EBBTIDE_STORE, k, false);
        }
        if (!slot.has_derivative() || entry == Entry::Original) continue;
        if (k < derivatives.size() && !derivatives[k].empty())
            std::ranges::copy(derivatives[k], shared(k, true).begin());
        else
            std::ranges::fill(shared(k, true), 0);
        add_transfer(script, EBBTIDE_STORE, k, true);
    }
}

Script RankScripts::call(Entry entry, const Vectors& values, const Vectors& derivatives,
                         Wanted wanted) const {
    const std::vector<Slot>& slots = problem_.slots;
    Script script;
    if (entry != Entry::Original) add_preparation(script);
    add_inputs(script, entry, values, derivatives);
    script.add(EBBTIDE_STEP, step_of(entry));
    for (std::size_t k = 0; k < slots.size(); ++k) {
        if (slots[k].size() == 0 || !wanted(slots[k])) continue;
        add_transfer(script, EBBTIDE_FETCH, k, false);
        if (slots[k].has_derivative() && entry != Entry::Original)
            add_transfer(script, EBBTIDE_FETCH, k, true);
    }
    return script;
}

State RankScripts::result(const Script& script, Entry entry, Wanted wanted) const {
    const std::vector<Slot>& slots = problem_.slots;
    State state{.values = Vectors(slots.size()),
                .derivatives = Vectors(slots.size()),
                .is_in_team = script.is_in_team};
    for (std::size_t k = 0; k < slots.size(); ++k) {
        if (!wanted(slots[k])) continue;
        std::vector<double>& after = state.values[k] = fetched(k, false);
        for (const std::size_t i : slots[k].unset)
            if (!std::isfinite(after[i])) after[i] = 0;
        if (slots[k].has_derivative() && entry != Entry::Original) state.derivatives[k] = fetched(k, true);
    }
    for (const Instruction& fetch : script.instructions) {
        if (fetch.action != EBBTIDE_FETCH || fetch.seen == fetch.count) continue;
        const std::size_t k = step::slot_of(fetch.step);
        if (fetch.step == step::values_of(k) && (slots[k].wrt || entry != Entry::Adjoint))
            state.failure = "left " + in_quotes(slots[k].name) + " with another size";
    }
    for (const Twin& twin : survey.twins)
        if (twin.start == script.overrun)
            state.failure = "wrote outside the derivative of " + in_quotes(slots[twin.slot].name);
    return state;
}

Script RankScripts::calls(Entry entry, const Vectors& derivatives, int rounds, std::int64_t repeats) const {
    Script script;
    if (entry != Entry::Original) add_preparation(script);
    for (int round = 0; round < rounds; ++round) {
        add_inputs(script, entry, on_arrival, derivatives);
        script.add(EBBTIDE_STEP, step_of(entry), repeats);
    }
    return script;
}

} // namespace ebbtide::driver
