// An affine subscript is a slice of its buffer; any other is a gather or a scatter.
#include "emit/stablehlo/tracer.h"
#include "ir/build.h"
#include "ir/quotes.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace ebbtide::emit::stablehlo {
using namespace ir;
namespace {

/// The elements of an affine access, as a box in the buffer cut into rows.
class Box {
public:
    /// Nothing if the steps of an inner loop run into those of an outer one.
    static std::optional<Box> of(const Affine& offset, const Shape& counts) {
        Box box;
        box.base_ = offset.constant;
        for (const auto& [level, slope] : offset.slopes) box.order_.push_back(level);
        std::ranges::stable_sort(box.order_, std::greater<>(),
                                 [&](int level) { return std::abs(offset.slopes.at(level)); });
        for (const int level : box.order_) {
            const std::int64_t slope = offset.slopes.at(level), stride = std::abs(slope);
            if (!box.strides_.empty() &&
                (box.strides_.back() % stride != 0 || counts[level] * stride > box.strides_.back()))
                return std::nullopt;
            if (slope < 0) box.reversed_.push_back(std::ssize(box.strides_));
            if (slope < 0) box.base_ += slope * (counts[level] - 1);
            box.strides_.push_back(stride);
            box.counts_.push_back(counts[level]);
        }
        box.shape_ = box.counts_;
        if (box.strides_.empty() || box.strides_.back() != 1) {
            box.strides_.push_back(1);
            box.shape_.push_back(1);
        }
        return box;
    }

    Tensor read(Builder& out, const Tensor& buffer, const Affine& offset) const {
        const Cut cut = cut_of(out, buffer, offset);
        return to_levels(out, out.window(cut.rows, cut.corner, shape_));
    }

    /// The buffer with `values` added to these elements, or in their place where `mask` holds.
    Tensor write(Builder& out, const Tensor& buffer, const Affine& offset, const Tensor& values,
                 const Tensor& mask, bool adds) const {
        const Cut cut = cut_of(out, buffer, offset);
        Shape back = cut.corner;
        std::ranges::transform(back, back.begin(), std::negate<>());
        const auto placed = [&](const Tensor& part) {
            return out.window(from_levels(out, part), back, cut.rows.shape);
        };
        std::vector<Tensor> corner;
        for (const std::int64_t start : cut.corner) corner.push_back(out.integer(start));
        const bool is_inside = cut.corner[0] >= 0 && cut.corner[0] + shape_[0] <= cut.rows.shape[0];
        Tensor rows =
            adds ? out.map("add", {cut.rows, placed(values)})
            : mask.name.empty() && is_inside
                ? out.update(cut.rows, from_levels(out, values), corner)
                : out.select(placed(mask.name.empty() ? out.filled(1, Type::Bool, values.shape) : mask),
                             placed(values), cut.rows);
        if (cut.start.name.empty()) return rows;
        rows = out.update(cut.flat, out.reshape(rows, {size_of(rows.shape)}), {cut.start});
        return out.window(rows, {cut.margin}, {size_of(buffer.shape)});
    }

private:
    struct Cut {
        Tensor rows;
        Shape corner;
        /// Unless the rows are all of the buffer: they start here in `flat`, which is the buffer after a
        /// margin.
        Tensor flat, start;
        std::int64_t margin = 0;
    };

    Cut cut_of(Builder& out, const Tensor& buffer, const Affine& offset) const {
        const std::int64_t size = size_of(buffer.shape), row = strides_.front();
        Shape rows{size / row}, corner{(base_ - (base_ % row + row) % row) / row};
        bool fits = offset.shift.name.empty() && size % row == 0;
        for (std::size_t d = 1; d < strides_.size(); ++d) {
            rows.push_back(strides_[d - 1] / strides_[d]);
            corner.push_back((base_ - corner[0] * row) / strides_[d] % rows[d]);
            fits &= corner[d] + shape_[d] <= rows[d];
        }
        if (fits) return {out.reshape(buffer, rows), corner};
        rows[0] = shape_[0];
        const std::int64_t length = size_of(rows);
        const auto [low, high] = offset.shift.name.empty()
                                     ? std::pair<std::int64_t, std::int64_t>{}
                                     : offset.shift_range.value_or(std::pair(-length - base_, size - base_));
        const std::int64_t margin = std::max<std::int64_t>(-(base_ + low), 0);
        const Tensor flat = out.window(out.reshape(buffer, {size}), {-margin},
                                       {margin + std::max(size, base_ + high + length)});
        const Tensor fixed = out.integer(base_ + margin);
        const Tensor start = offset.shift.name.empty() ? fixed : out.map("add", {offset.shift, fixed});
        const Tensor part = offset.shift.name.empty() ? out.window(flat, {base_ + margin}, {length})
                                                      : out.dynamic_slice(flat, start, length);
        return {out.reshape(part, rows), Shape(rows.size()), flat, start, margin};
    }

    /// For each level in ascending order, its place by stride.
    Shape places() const {
        Shape places(order_.size());
        std::iota(places.begin(), places.end(), 0);
        std::ranges::sort(places, {}, [&](std::int64_t place) { return order_[place]; });
        return places;
    }

    Tensor to_levels(Builder& out, const Tensor& box) const {
        return out.transpose(out.reverse(out.reshape(box, counts_), reversed_), places());
    }

    Tensor from_levels(Builder& out, const Tensor& field) const {
        const Shape forward = places();
        Shape inverse(forward.size());
        for (std::size_t k = 0; k < forward.size(); ++k) inverse[forward[k]] = static_cast<std::int64_t>(k);
        return out.reshape(out.reverse(out.transpose(field, inverse), reversed_), shape_);
    }

    std::int64_t base_ = 0;
    Levels order_; ///< By falling stride.
    Shape strides_, counts_, reversed_;
    Shape shape_; ///< `counts_`, and a last 1 if the smallest stride skips elements.
};

std::optional<Box> box_of(const Value& offset, const Shape& counts) {
    const auto* affine = std::get_if<Affine>(&offset);
    return affine ? Box::of(*affine, counts) : std::nullopt;
}

} // namespace

void Tracer::allocate(const Var& var, const std::vector<Dimension>& bounds) {
    lay_out(var, {.buffer = static_cast<int>(state.buffers.size())}, bounds);
    Pointer& pointer = state.pointers.at(var);
    if (std::ranges::count(pointer.extent, -1) > 0)
        throw NotKnown{position, "the extent of " + in_quotes(var->name)};
    Shape shape = counts_;
    std::int64_t stride = size_of(pointer.extent);
    for (std::size_t level = counts_.size(); level-- > 0; stride *= counts_[level])
        if (counts_[level] > 1 && stride > 0) pointer.base.slopes[static_cast<int>(level)] = stride;
    shape.insert(shape.end(), pointer.extent.begin(), pointer.extent.end());
    state.buffers.push_back(var->scope == Scope::Constant ? out.table(var->values, var->type)
                                                          : out.filled(0, var->type, shape));
    if (var->scope == Scope::Constant) pointer.base = {};
}

const Pointer& Tracer::pointer_of(const Var& var) {
    if (!var->links.empty())
        refuse(in_quotes(var->name) + " is a table of pointers", "keep its rows in one array");
    if (!state.pointers.contains(var) && var->storage == Storage::Value) {
        // An automatic array that no open loop has a copy of.
        const Shape open = std::exchange(counts_, {});
        allocate(var, var->shape);
        counts_ = open;
    }
    if (!state.pointers.contains(var) || state.pointers.at(var).buffer < 0)
        refuse(in_quotes(var->name) + " points at nothing here", "check the values of --set");
    return state.pointers.at(var);
}

Value Tracer::offset_of(const Expr& element) {
    const Pointer pointer = pointer_of(element->var);
    Affine sum = pointer.base;
    Levels levels;
    std::vector<std::pair<Value, std::int64_t>> irregular;
    for (std::size_t d = 0; d < element->operands.size(); ++d) {
        const Expr& given = element->operands[d];
        const Value subscript = evaluate(given->op == Op::Range ? given->operands[0] : given);
        sum.constant -= pointer.lower[d] * pointer.stride[d];
        if (const auto* affine = std::get_if<Affine>(&subscript))
            sum = combined(sum, pointer.stride[d], *affine);
        else
            irregular.emplace_back(subscript, pointer.stride[d]);
        levels = joined(levels, levels_of(subscript));
    }
    if (irregular.empty()) return sum;
    levels = joined(levels, levels_of(sum));
    Tensor total = tensor_of(sum, Type::I64, levels);
    for (const auto& [subscript, stride] : irregular)
        total = out.map("add", {total, out.map("multiply", {tensor_of(subscript, Type::I64, levels),
                                                            tensor_of(Affine{stride}, Type::I64, levels)})});
    return Field{total, levels};
}

void Tracer::note_reach(int buffer, const Value& offset) {
    Reach& reach = reaches[buffer];
    const auto* affine = std::get_if<Affine>(&offset);
    const auto range = affine ? range_of(*affine) : std::nullopt;
    reach.is_bounded &= range.has_value();
    if (!range) return;
    reach.end = std::max(reach.end, range->second + 1);
    if (affine->slopes.size() < 2) return;
    for (const auto& [level, slope] : affine->slopes)
        reach.widest_stride = std::max(reach.widest_stride, std::abs(slope));
}

Value Tracer::read(const Expr& element) {
    const Var& var = element->var;
    if (var->scope == Scope::Constant && !is_array(var)) return evaluate(var->values.front());
    if (!is_array(var)) {
        const auto scalar = state.scalars.find(var);
        if (scalar != state.scalars.end()) return scalar->second.value;
        return is_real(var->type) ? Value(Field{out.constant(0, var->type), {}}) : Affine{};
    }
    const Value offset = offset_of(element);
    if (const auto place = constant_of(offset);
        place && var->scope == Scope::Constant && *place >= 0 && *place < std::ssize(var->values))
        return evaluate(var->values[*place]);
    const int buffer = pointer_of(var).buffer;
    note_reach(buffer, offset);
    const Tensor contents = state.buffers[buffer];
    const Levels levels = levels_of(offset);
    const std::optional<Box> box = box_of(offset, counts_);
    const Tensor values = size_of(contents.shape) == 0 ? out.filled(0, var->type, shape_of(levels))
                          : box                        ? box->read(out, contents, std::get<Affine>(offset))
                                : out.gather(out.reshape(contents, {size_of(contents.shape)}),
                                             tensor_of(offset, Type::I64, levels));
    if (levels.empty() && is_signed(var->type) && bytes_of(var->type) >= 4)
        return Affine{.shift = out.convert(values, Type::I64)};
    return Field{values, levels};
}

/// What the iterations along the other levels come to together: their sum, or the value that any of them
/// stores.
Value Tracer::without_levels(const Value& value, Type type, const Levels& kept, bool adds) {
    const Levels from = adds ? all_levels() : joined(kept, joined(levels_of(value), levels_of(mask_)));
    Shape dropped;
    for (std::size_t d = 0; d < from.size(); ++d)
        if (std::ranges::count(kept, from[d]) == 0) dropped.push_back(static_cast<std::int64_t>(d));
    Tensor all = tensor_of(value, type, from);
    if (dropped.empty() && !adds) return Field{all, kept};
    const Tensor neutral =
        adds || type == Type::Bool || is_unsigned(type) ? out.constant(0, type)
        : is_real(type)
            ? out.constant(-std::numeric_limits<double>::infinity(), type)
            : out.integer(std::numeric_limits<std::int64_t>::min() >> (64 - 8 * bytes_of(type)), type);
    if (!constant_of(mask_))
        all = out.select(tensor_of(mask_, Type::Bool, from), all, out.broadcast(neutral, all.shape, {}));
    return Field{out.reduce(adds ? "add" : "maximum", all, neutral, dropped), kept};
}

void Tracer::write_each(int buffer, const Value& offset, const Value& value, bool adds) {
    Tensor& contents = state.buffers[buffer];
    const Type type = contents.type;
    const Levels levels =
        adds ? all_levels() : joined(levels_of(offset), joined(levels_of(value), levels_of(mask_)));
    const std::int64_t size = size_of(contents.shape);
    Tensor offsets = tensor_of(offset, Type::I64, levels);
    if (!constant_of(mask_))
        offsets = out.select(tensor_of(mask_, Type::Bool, levels), offsets,
                             tensor_of(Affine{size}, Type::I64, levels));
    contents = out.scatter(out.reshape(contents, {size}), offsets, tensor_of(value, type, levels), adds);
}

void Tracer::write(const Expr& element, const Value& value, bool adds) {
    const Value offset = offset_of(element);
    const int buffer = pointer_of(element->var).buffer;
    note_reach(buffer, offset);
    if (size_of(state.buffers[buffer].shape) == 0) return;
    const std::optional<Box> box = box_of(offset, counts_);
    if (!box) return write_each(buffer, offset, value, adds);
    const Levels levels = levels_of(offset);
    const Tensor values =
        tensor_of(without_levels(value, element->type, levels, adds), element->type, levels);
    const Tensor mask = adds || constant_of(mask_)
                            ? Tensor{}
                            : tensor_of(without_levels(mask_, Type::Bool, levels, false), Type::Bool, levels);
    state.buffers[buffer] =
        box->write(out, state.buffers[buffer], std::get<Affine>(offset), values, mask, adds);
}

} // namespace ebbtide::emit::stablehlo
