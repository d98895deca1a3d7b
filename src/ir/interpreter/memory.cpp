#include "ir/interpreter/memory.h"

#include "ir/build.h"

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
    const std::shared_ptr<Buffer>& buffer = first.buffer;
    if (buffer != last.buffer) fail(Fault::BadHandle, "a range of '" + name + "' spans two arrays");
    if (last.base < first.base) return;
    if (!buffer) fail(Fault::BadHandle, "'" + name + "' is null");
    if (bytes_of(buffer->type) != element_bytes)
        fail(Fault::Unbalanced, "'" + name + "' is touched in a journal for elements of another size");
    for (std::int64_t offset = first.base; offset <= last.base; ++offset) {
        Cell& cell = buffer->at(offset, mode != JournalMode::Restore, name);
        const bool is_new = entries.try_emplace({buffer->identity, offset}, Entry{buffer, cell}).second;
        if (is_new && mode != JournalMode::Restore) cell = to_cell(0, buffer->type);
    }
}

void Journal::close() {
    if (mode == JournalMode::Clear) return;
    for (const auto& [place, entry] : entries) {
        Cell& cell = entry.buffer->at(place.second, true, "an array in a journal");
        cell = mode == JournalMode::Restore ? entry.saved : sum(cell, entry.saved, entry.buffer->type);
    }
}

} // namespace ebbtide::ir::interpreter
