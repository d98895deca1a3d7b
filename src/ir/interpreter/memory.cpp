#include "ir/interpreter/memory.h"

#include "ir/build.h"
#include "ir/runtime.h"

#include <algorithm>

namespace ebbtide::ir::interpreter {
namespace {

constexpr std::int64_t most_elements = std::int64_t{1} << 26;

void widen(Span& span, std::int64_t offset) {
    span = span.empty() ? Span{offset, offset}
                        : Span{std::min(span.lowest, offset), std::max(span.highest, offset)};
}

void grow(Buffer& buffer, std::int64_t offset, const std::string& name) {
    if (!buffer.data || !buffer.data->fill)
        fail(Fault::OutOfBounds, "'" + name + "' is accessed at offset " + std::to_string(offset) +
                                     " of storage that has " + std::to_string(buffer.cells.size()) +
                                     " elements");
    if (offset < -most_elements || offset > most_elements)
        fail(Fault::Limit, "'" + name + "' would have to grow to offset " + std::to_string(offset));
    const auto filled = [&](std::int64_t k) { return to_cell(buffer.data->fill(k), buffer.type); };
    for (std::int64_t k = buffer.first + std::ssize(buffer.cells); k <= offset; ++k)
        buffer.cells.push_back(filled(k));
    std::vector<Cell> before;
    for (std::int64_t k = offset; k < buffer.first; ++k) before.push_back(filled(k));
    buffer.cells.insert(buffer.cells.begin(), before.begin(), before.end());
    buffer.first -= std::ssize(before);
}

} // namespace

void View::point_at(View other) {
    other.identity = identity;
    *this = std::move(other);
}

bool View::is_contiguous() const {
    std::int64_t stride = 1;
    for (std::size_t k = axes.size(); k-- > 0; stride *= axes[k].extent)
        if (axes[k].stride != stride && axes[k].extent != 1) return false;
    return true;
}

std::vector<std::int64_t> View::offsets() const {
    std::vector<std::int64_t> result{base};
    for (const Axis& axis : axes) {
        std::vector<std::int64_t> finer;
        for (const std::int64_t start : result)
            for (std::int64_t k = 0; k < axis.extent; ++k) finer.push_back(start + k * axis.stride);
        result = std::move(finer);
    }
    return result;
}

Cell& Buffer::at(std::int64_t offset, bool writes, const std::string& name) {
    if (life == Life::Ended) fail(Fault::BadHandle, "'" + name + "' is used after its elements were freed");
    if (offset < first || offset >= first + static_cast<std::int64_t>(cells.size()))
        grow(*this, offset, name);
    if (data) widen(data->touched, offset);
    if (data && writes) widen(data->written, offset);
    return cells[offset - first];
}

std::int64_t pack(std::vector<Axis>& axes) {
    std::int64_t count = 1;
    for (std::size_t k = axes.size(); k-- > 0;) {
        axes[k].stride = count;
        if (axes[k].extent < 0) return -1;
        if (axes[k].extent > most_elements || count * axes[k].extent > most_elements)
            fail(Fault::Limit, "an array has more than " + std::to_string(most_elements) + " elements");
        count *= axes[k].extent;
    }
    return count;
}

void RaceDetector::note(std::int64_t identity, std::int64_t offset, bool writes, const std::string& name) {
    if (exempt.contains(identity)) return;
    Use& use = uses.try_emplace({identity, offset}, Use{iteration}).first->second;
    if (use.iteration != iteration) use.other_iteration = iteration;
    use.written = use.written || writes;
    if (!use.written || !use.other_iteration) return;
    fail(Fault::Race, "iterations " + std::to_string(use.iteration) + " and " +
                          std::to_string(*use.other_iteration) + " of the " +
                          (loop->parallel.threads ? "threads" : "simd") + " loop over '" + loop->index->name +
                          "' race on '" + name + "' at offset " + std::to_string(offset));
}

void Journal::touch(const View& first, const View& last, const std::string& name) {
    if (first.buffer == last.buffer && last.base < first.base) return;
    if (!first.buffer) fail(Fault::BadHandle, "'" + name + "' is null");
    if (!buffer) buffer = first.buffer;
    if (buffer != first.buffer || buffer != last.buffer)
        fail(Fault::Unbalanced, "'" + name + "' is touched in the journal of another array");
    if (bytes_of(buffer->type) != element_bytes)
        fail(Fault::Unbalanced, "'" + name + "' is touched in a journal for elements of another size");
    const auto enter = [&](std::int64_t offset) {
        Cell& cell = buffer->at(offset, mode != JournalMode::Restore, name);
        saved.emplace_back(offset, cell);
        if (mode != JournalMode::Restore) cell = to_cell(0, buffer->type);
    };
    if (covered.empty()) covered = {first.base, first.base - 1};
    while (covered.highest < last.base) enter(++covered.highest);
    while (covered.lowest > first.base) enter(--covered.lowest);
}

void Journal::close() {
    if (mode == JournalMode::Clear) return;
    for (const auto& [offset, former] : saved) {
        Cell& cell = buffer->at(offset, true, "an array in a journal");
        cell = mode == JournalMode::Restore ? former : sum(cell, former, buffer->type);
    }
}

} // namespace ebbtide::ir::interpreter
