#include "driver/check/ranks/joint.h"

#include "driver/check/ranks/messages.h"
#include "ir/build.h"

#include <algorithm>

namespace ebbtide::driver {

Problem join_problems(const std::vector<Problem>& parts, const Vectors& values) {
    Problem joint = parts.front();
    if (parts.size() == 1) return joint;
    joint.has_races = takes_any_order(joint);
    for (std::size_t k = 0; k < joint.slots.size(); ++k) {
        Slot& slot = joint.slots[k];
        std::size_t size = 0;
        for (const Problem& part : parts) {
            const Slot& own = slot.parts.emplace_back(part.slots[k]);
            for (const std::size_t i : own.unset) slot.unset.insert(size + i);
            slot.is_guessed |= own.is_guessed;
            size += own.size();
        }
        slot.before = 0;
        slot.bounds = {{1, static_cast<std::int64_t>(size)}};
        slot.is_replicated = !ir::is_array(slot.var) && k < values.size() && size == parts.size() &&
                             std::ranges::count(values[k], values[k].front()) == std::ssize(parts);
    }
    return joint;
}

Vectors join_vectors(std::vector<Vectors> parts) {
    Vectors joint = std::move(parts.front());
    for (std::size_t rank = 1; rank < parts.size(); ++rank)
        for (std::size_t k = 0; k < joint.size(); ++k)
            joint[k].insert(joint[k].end(), parts[rank][k].begin(), parts[rank][k].end());
    return joint;
}

State join_states(std::vector<State> parts) {
    State joint;
    std::vector<Vectors> values;
    std::vector<Vectors> derivatives;
    for (State& part : parts) {
        if (joint.failure.empty() && !part.failure.empty())
            joint.failure =
                (parts.size() > 1 ? "on rank " + std::to_string(values.size()) + " " : "") + part.failure;
        joint.is_in_team |= part.is_in_team;
        values.push_back(std::move(part.values));
        derivatives.push_back(std::move(part.derivatives));
    }
    joint.values = join_vectors(std::move(values));
    joint.derivatives = join_vectors(std::move(derivatives));
    return joint;
}

std::vector<Slot> slots_of(const Problem& joint, std::size_t rank) {
    std::vector<Slot> slots;
    slots.reserve(joint.slots.size());
    for (const Slot& slot : joint.slots) slots.push_back(slot.parts.empty() ? slot : slot.parts[rank]);
    return slots;
}

Vectors part_of(const Problem& joint, const Vectors& vectors, std::size_t rank) {
    Vectors part(vectors.size());
    for (std::size_t k = 0; k < vectors.size(); ++k) {
        const std::vector<Slot>& parts = joint.slots[k].parts;
        if (parts.empty() || vectors[k].empty()) {
            part[k] = vectors[k];
            continue;
        }
        const std::size_t width = vectors[k].size() / joint.slots[k].size(); // Several directions.
        const double* first = vectors[k].data();
        for (std::size_t before = 0; before < rank; ++before) first += parts[before].size() * width;
        part[k].assign(first, first + parts[rank].size() * width);
    }
    return part;
}

} // namespace ebbtide::driver
