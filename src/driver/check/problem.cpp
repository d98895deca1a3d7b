#include "driver/check/problem.h"

#include "driver/words.h"
#include "ir/build.h"

#include <algorithm>
#include <cmath>

namespace ebbtide::driver {
namespace {

/// SplitMix64's finaliser.
std::uint64_t mixed(std::uint64_t bits) {
    bits += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

} // namespace

std::size_t Slot::size() const {
    std::int64_t count = 1;
    for (const Bounds& dimension : bounds) count *= dimension.extent();
    return before + count;
}

double uniform(std::uint64_t seed, std::uint64_t stream, std::int64_t offset) {
    return std::ldexp(static_cast<double>(mixed(mixed(mixed(seed) + stream) + offset) >> 11), -53);
}

double as_stored(double value, ir::Type type) {
    return type == ir::Type::F32 ? static_cast<float>(value) : value;
}

double input_at(const Problem& problem, std::size_t slot, std::int64_t offset) {
    const Slot& input = problem.slots[slot];
    if (!input.listed.empty())
        return as_stored(
            input.listed[std::clamp<std::int64_t>(offset + input.before, 0, std::ssize(input.listed) - 1)],
            input.var->type);
    const auto [low, high] = input.interval.value_or(Interval{});
    // Sizes, subscripts and passive scalars may decide what the ranks must do together.
    const bool is_own = ir::is_real(input.var->type) && (input.wrt || ir::is_array(input.var));
    const double fraction = uniform(problem.seed, slot + (is_own ? problem.rank << 20 : 0), offset);
    if (ir::is_real(input.var->type)) return as_stored(low + fraction * (high - low), input.var->type);
    return low + std::floor(fraction * (high - low + 1));
}

ir::Var holder_of(const ir::Var& var, std::size_t dimension) {
    return var->owner && var->owner->shape.size() > dimension ? holder_of(var->owner, dimension) : var;
}

std::string shape_text(const Problem& problem, const Slot& slot) {
    if (!slot.parts.empty()) {
        const std::string first = shape_text(problem, slot.parts.front());
        const auto is_alike = [&](const Slot& part) { return shape_text(problem, part) == first; };
        return std::ranges::all_of(slot.parts, is_alike) ? first
                                                         : ", " + counted(slot.size(), "element") + " in all";
    }
    if (slot.is_ragged) return ", " + counted(slot.size(), "element");
    std::vector<std::string> extents;
    extents.reserve(slot.bounds.size());
    for (std::size_t k = 0; k < slot.bounds.size(); ++k)
        if (problem.is_live || !slot.var->unit_dimensions.contains(static_cast<int>(k)))
            extents.push_back(std::to_string(slot.bounds[k].extent()));
    if (extents.empty()) return "";
    if (problem.head().language == ir::Language::C) return "[" + joined(extents, "][") + "]";
    std::reverse(extents.begin(), extents.end());
    return "(" + joined(extents, ",") + ")";
}

namespace {

std::string name_in(const Problem& problem, const Slot& array, std::size_t index) {
    for (std::size_t rank = 0; rank < array.parts.size(); index -= array.parts[rank++].size())
        if (index < array.parts[rank].size())
            return name_in(problem, array.parts[rank], index) + " on rank " + std::to_string(rank);
    if (array.bounds.empty()) return array.name;
    if (array.is_ragged) return "element " + std::to_string(index + 1) + " of " + array.name;
    std::int64_t rest = static_cast<std::int64_t>(index) - array.before;
    std::vector<std::string> subscripts; // Fastest first.
    for (std::size_t k = array.bounds.size(); k-- > 1;) {
        const std::int64_t extent = std::max<std::int64_t>(array.bounds[k].extent(), 1);
        subscripts.push_back(std::to_string(array.bounds[k].lower + rest % extent));
        rest /= extent;
    }
    subscripts.push_back(std::to_string(array.bounds[0].lower + rest));
    if (problem.head().language == ir::Language::Fortran)
        return array.name + "(" + joined(subscripts, ",") + ")";
    std::reverse(subscripts.begin(), subscripts.end());
    return array.name + "[" + joined(subscripts, "][") + "]";
}

} // namespace

std::string element_name(const Problem& problem, std::size_t slot, std::size_t index) {
    return name_in(problem, problem.slots[slot], index);
}

} // namespace ebbtide::driver
