#include "driver/check/arguments.h"

#include "driver/check/ranks/runtime/ebbtide_rank_protocol.h"
#include "driver/words.h"
#include "ir/build.h"

#include <algorithm>

namespace ebbtide::driver {
using ir::Type;
namespace {

constexpr std::size_t guard_bytes = 1024;
/// As a real it is of ordinary size, so that an addition shows.
constexpr unsigned char guard_pattern = 0x3F;

/// Calls `visit` with `elements` as a pointer to their type.
template <class Visit> void with_elements(Type type, void* elements, const Visit& visit) {
    switch (type) {
    case Type::I8: return visit(static_cast<std::int8_t*>(elements));
    case Type::I16: return visit(static_cast<std::int16_t*>(elements));
    case Type::I32: return visit(static_cast<std::int32_t*>(elements));
    case Type::I64: return visit(static_cast<std::int64_t*>(elements));
    case Type::U8: return visit(static_cast<std::uint8_t*>(elements));
    case Type::U16: return visit(static_cast<std::uint16_t*>(elements));
    case Type::U32: return visit(static_cast<std::uint32_t*>(elements));
    case Type::U64: return visit(static_cast<std::uint64_t*>(elements));
    case Type::F32: return visit(static_cast<float*>(elements));
    default: return visit(static_cast<double*>(elements));
    }
}

std::size_t element_bytes(const Slot& slot) { return ir::bytes_of(passed_type(slot.var)); }

} // namespace

std::array<std::size_t, 2> Arguments::Array::guards(const Slot& slot) const {
    return {offset - guard_bytes, offset + count * element_bytes(slot)};
}

std::size_t argument_count(const std::vector<Slot>& slots) {
    std::size_t count = 0;
    for (const Slot& slot : slots) count += 2 * slot.bounds.size() + (slot.has_derivative() ? 2 : 1);
    return count;
}

Arguments::Arguments(std::vector<Slot> slots, const Vectors& values, const Vectors& derivatives)
    : slots_(std::move(slots)), places_(slots_.size()) {
    constexpr std::size_t page = 4096;
    std::size_t end = sizeof(ebbtide_call) + argument_count(slots_) * sizeof(std::int64_t);
    // The bounds come before all arrays, out of the way of one that is overrun.
    for (std::size_t k = 0; k < slots_.size(); ++k) {
        places_[k].bounds = end;
        end += 2 * slots_[k].bounds.size() * sizeof(std::int32_t);
    }
    for (std::size_t k = 0; k < slots_.size(); ++k) {
        const Slot& slot = slots_[k];
        for (std::size_t d = 0; d < 2 * slot.bounds.size(); ++d)
            offsets_.push_back(static_cast<std::int64_t>(places_[k].bounds + d * sizeof(std::int32_t)));
        while (places_[k].arrays.size() < (slot.has_derivative() ? 2 : 1)) {
            // A derivative may have several directions for each element.
            const bool is_given = !places_[k].arrays.empty() && k < derivatives.size() && slot.size() > 0;
            const std::size_t width =
                is_given ? std::max<std::size_t>(derivatives[k].size() / slot.size(), 1) : 1;
            const Array array{(end / page + 1) * page + guard_bytes, slot.size() * width};
            places_[k].arrays.push_back(array);
            offsets_.push_back(
                static_cast<std::int64_t>(array.offset + slot.before * width * element_bytes(slot)));
            end = array.guards(slot)[1] + guard_bytes;
        }
    }

    const SharedMemory& memory = memory_.emplace(end);
    std::ranges::copy(offsets_, memory.at<std::int64_t>(sizeof(ebbtide_call)));
    for (std::size_t k = 0; k < slots_.size(); ++k) {
        const Slot& slot = slots_[k];
        auto* bound = memory.at<std::int32_t>(places_[k].bounds);
        for (const auto& [lower, upper] : slot.bounds)
            for (const std::int64_t value : {lower, upper}) *bound++ = static_cast<std::int32_t>(value);
        for (const Array& array : places_[k].arrays) {
            for (const std::size_t guard : array.guards(slot))
                std::fill_n(memory.at<unsigned char>(guard), guard_bytes, guard_pattern);
            const Vectors& content = &array == places_[k].arrays.data() ? values : derivatives;
            if (k >= content.size()) continue;
            with_elements(passed_type(slot.var), memory.at<void>(array.offset), [&](auto* elements) {
                std::copy_n(content[k].begin(), std::min(array.count, content[k].size()), elements);
            });
        }
    }
}

std::vector<void*> Arguments::pointers() const {
    std::vector<void*> pointers;
    pointers.reserve(offsets_.size());
    for (const std::int64_t offset : offsets_) pointers.push_back(memory().at<void>(offset));
    return pointers;
}

State Arguments::read() const {
    State state{Vectors(slots_.size()), Vectors(slots_.size())};
    for (const bool of_derivative : {false, true})
        for (std::size_t k = 0; k < slots_.size(); ++k) {
            const Slot& slot = slots_[k];
            if (of_derivative && !slot.has_derivative()) continue;
            const Array& array = places_[k].arrays[of_derivative ? 1 : 0];
            with_elements(passed_type(slot.var), memory().at<void>(array.offset), [&](auto* elements) {
                (of_derivative ? state.derivatives : state.values)[k].assign(elements,
                                                                             elements + array.count);
            });
            for (const std::size_t offset : array.guards(slot))
                if (const auto* guard = memory().at<unsigned char>(offset);
                    state.failure.empty() &&
                    std::count(guard, guard + guard_bytes, guard_pattern) != guard_bytes)
                    state.failure = std::string("wrote outside ") +
                                    (of_derivative ? "the derivative of " : "") + in_quotes(slot.name);
        }
    return state;
}

} // namespace ebbtide::driver
