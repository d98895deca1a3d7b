#include "emit/stablehlo/builder.h"

#include "emit/writer.h"
#include "ir/build.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <numeric>
#include <sstream>

namespace ebbtide::emit::stablehlo {
using namespace ir;
namespace {

std::string listed(const Shape& numbers) {
    std::vector<std::string> words;
    for (const std::int64_t number : numbers) words.push_back(std::to_string(number));
    return "[" + join(words) + "]";
}

std::string names_of(const std::vector<Tensor>& tensors) {
    std::vector<std::string> names;
    std::ranges::transform(tensors, std::back_inserter(names), &Tensor::name);
    return join(names);
}

std::string real_literal(double value, Type type) {
    if (std::isfinite(value)) {
        std::string digits = shortest_digits(value, type);
        if (digits.find('.') == std::string::npos)
            digits.insert(std::min(digits.find('e'), digits.size()), ".0");
        return digits;
    }
    std::ostringstream bits;
    bits << "0x" << std::hex << std::uppercase
         << (type == Type::F32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                               : std::bit_cast<std::uint64_t>(value));
    return bits.str();
}

std::string integer_literal(std::int64_t value, Type type) {
    if (type == Type::Bool) return value != 0 ? "true" : "false";
    return type == Type::U64 ? std::to_string(static_cast<std::uint64_t>(value)) : std::to_string(value);
}

void add_names_in(const std::string& text, std::set<std::string>& names) {
    for (std::size_t at = 0; (at = text.find('%', at)) != std::string::npos;) {
        const std::size_t start = at++;
        while (at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0) ++at;
        names.insert(text.substr(start, at - start));
    }
}

} // namespace

std::int64_t size_of(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
}

std::string type_of(const Tensor& tensor) {
    std::string text = "tensor<";
    for (const std::int64_t extent : tensor.shape) text += std::to_string(extent) + "x";
    if (tensor.type == Type::Bool) return text + "i1>";
    return text +
           (is_real(tensor.type)     ? "f"
            : is_signed(tensor.type) ? "i"
                                     : "ui") +
           std::to_string(8 * bytes_of(tensor.type)) + ">";
}

Builder Builder::inner() const {
    Builder region;
    region.next_ = next_;
    return region;
}

Tensor Builder::new_tensor(Type type, Shape shape) {
    return {"%" + std::to_string(next_++), type, std::move(shape)};
}

void Builder::add_verbatim(const std::string& name, const std::string& text) {
    lines_.push_back({name, text});
}

std::string Builder::text(const std::vector<Tensor>& results, const std::string& margin) const {
    std::set<std::string> needed;
    add_names_in(names_of(results), needed);
    std::vector<const Line*> kept;
    for (auto line = lines_.rbegin(); line != lines_.rend(); ++line) {
        if (!needed.contains(line->name)) continue;
        add_names_in(line->text, needed);
        kept.push_back(&*line);
    }
    std::string text;
    for (auto line = kept.rbegin(); line != kept.rend(); ++line)
        text += margin + replace_all((*line)->text, "\n", "\n" + margin) + "\n";
    return text;
}

Tensor Builder::add(const std::string& operation, Type type, Shape shape) {
    if (const auto known = known_.find(operation); known != known_.end())
        return {known->second, type, std::move(shape)};
    Tensor result = new_tensor(type, std::move(shape));
    known_[operation] = result.name;
    add_verbatim(result.name, result.name + " = " + operation);
    return result;
}

Tensor Builder::add_typed(const std::string& operation, const std::vector<Tensor>& operands, Type type,
                          const Shape& shape) {
    std::vector<std::string> types;
    std::ranges::transform(operands, std::back_inserter(types), type_of);
    return add(operation + " : (" + join(types) + ") -> " + type_of({"", type, shape}), type, shape);
}

Tensor Builder::constant(double value, Type type) {
    if (!is_real(type)) return integer(static_cast<std::int64_t>(value), type);
    return add("stablehlo.constant dense<" + real_literal(value, type) + "> : " + type_of({"", type, {}}),
               type, {});
}

Tensor Builder::integer(std::int64_t value, Type type) {
    return add("stablehlo.constant dense<" + integer_literal(value, type) + "> : " + type_of({"", type, {}}),
               type, {});
}

Tensor Builder::table(const std::vector<Expr>& values, Type type) {
    std::vector<std::string> words;
    words.reserve(values.size());
    for (const Expr& value : values)
        words.push_back(is_real(type) ? real_literal(value->real, type)
                                      : integer_literal(value->integer, type));
    const Shape shape{std::ssize(values)};
    return add("stablehlo.constant dense<[" + join(words) + "]> : " + type_of({"", type, shape}), type,
               shape);
}

Tensor Builder::filled(double value, Type type, const Shape& shape) {
    return broadcast(constant(value, type), shape, {});
}

Tensor Builder::iota(std::int64_t count) {
    return add("stablehlo.iota dim = 0 : " + type_of({"", Type::I64, {count}}), Type::I64, {count});
}

Tensor Builder::map(const std::string& op, const std::vector<Tensor>& operands) {
    const Tensor& first = operands.front();
    const bool is_chlo = op.starts_with("chlo.");
    return add((is_chlo ? "" : "stablehlo.") + op + " " + names_of(operands) + " : " + type_of(first) +
                   (is_chlo ? " -> " + type_of(first) : ""),
               first.type, first.shape);
}

Tensor Builder::compare(const std::string& direction, const Tensor& a, const Tensor& b) {
    return add_typed("stablehlo.compare " + direction + ", " + names_of({a, b}), {a, b}, Type::Bool, a.shape);
}

Tensor Builder::select(const Tensor& test, const Tensor& then, const Tensor& otherwise) {
    return add("stablehlo.select " + names_of({test, then, otherwise}) + " : " + type_of(test) + ", " +
                   type_of(then),
               then.type, then.shape);
}

Tensor Builder::convert(const Tensor& value, Type type) {
    return value.type == type ? value
                              : add_typed("stablehlo.convert " + value.name, {value}, type, value.shape);
}

Tensor Builder::reshape(const Tensor& value, const Shape& shape) {
    const auto earlier = reshaped_from_.find(value.name);
    Tensor source = earlier == reshaped_from_.end() ? value : earlier->second;
    if (source.shape == shape) return source;
    Tensor result = add_typed("stablehlo.reshape " + source.name, {source}, source.type, shape);
    reshaped_from_[result.name] = source;
    return result;
}

Tensor Builder::broadcast(const Tensor& value, const Shape& shape, const Shape& places) {
    if (value.shape.size() == shape.size()) return value;
    return add_typed("stablehlo.broadcast_in_dim " + value.name + ", dims = " + listed(places), {value},
                     value.type, shape);
}

Tensor Builder::transpose(const Tensor& value, const Shape& order) {
    if (std::ranges::is_sorted(order)) return value;
    Shape shape;
    for (const std::int64_t from : order) shape.push_back(value.shape[from]);
    return add_typed("stablehlo.transpose " + value.name + ", dims = " + listed(order), {value}, value.type,
                     shape);
}

Tensor Builder::reverse(const Tensor& value, const Shape& dimensions) {
    if (dimensions.empty()) return value;
    return add("stablehlo.reverse " + value.name + ", dims = " + listed(dimensions) + " : " + type_of(value),
               value.type, value.shape);
}

Tensor Builder::reduce(const std::string& op, const Tensor& value, const Tensor& start,
                       const Shape& dimensions) {
    if (dimensions.empty()) return value;
    Shape shape;
    for (std::int64_t d = 0; d < std::ssize(value.shape); ++d)
        if (std::ranges::count(dimensions, d) == 0) shape.push_back(value.shape[d]);
    return add_typed("stablehlo.reduce(" + value.name + " init: " + start.name + ") applies stablehlo." + op +
                         " across dimensions = " + listed(dimensions),
                     {value, start}, value.type, shape);
}

Tensor Builder::window(const Tensor& value, const Shape& start, const Shape& shape) {
    Shape inside, low, high;
    std::vector<std::string> ranges;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        const std::int64_t from = std::max<std::int64_t>(start[d], 0),
                           to = std::min(start[d] + shape[d], value.shape[d]);
        if (to <= from) return filled(0, value.type, shape);
        inside.push_back(to - from);
        low.push_back(from - start[d]);
        high.push_back(start[d] + shape[d] - to);
        ranges.push_back(std::to_string(from) + ":" + std::to_string(to));
    }
    Tensor part = inside == value.shape
                      ? value
                      : add_typed("stablehlo.slice " + value.name + " [" + join(ranges) + "]", {value},
                                  value.type, inside);
    if (inside == shape) return part;
    const Tensor zero = constant(0, value.type);
    return add_typed("stablehlo.pad " + names_of({part, zero}) + ", low = " + listed(low) +
                         ", high = " + listed(high) + ", interior = " + listed(Shape(shape.size())),
                     {part, zero}, value.type, shape);
}

Tensor Builder::dynamic_slice(const Tensor& flat, const Tensor& start, std::int64_t count) {
    return add_typed("stablehlo.dynamic_slice " + names_of({flat, start}) + ", sizes = " + listed({count}),
                     {flat, start}, flat.type, {count});
}

Tensor Builder::update(const Tensor& whole, const Tensor& part, const std::vector<Tensor>& start) {
    if (part.shape == whole.shape) return part;
    std::vector<Tensor> operands{whole, part};
    operands.insert(operands.end(), start.begin(), start.end());
    return add_typed("stablehlo.dynamic_update_slice " + names_of(operands), operands, whole.type,
                     whole.shape);
}

Tensor Builder::gather(const Tensor& flat, const Tensor& offsets) {
    return add_typed("\"stablehlo.gather\"(" + names_of({flat, offsets}) +
                         ") {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], "
                         "start_index_map = [0], index_vector_dim = " +
                         std::to_string(offsets.shape.size()) + ">, slice_sizes = array<i64: 1>}",
                     {flat, offsets}, flat.type, offsets.shape);
}

Tensor Builder::scatter(const Tensor& flat, const Tensor& offsets, const Tensor& values, bool adds) {
    const std::string scalar = type_of({"", flat.type, {}});
    const std::string region = "({\n^bb0(%old: " + scalar + ", %new: " + scalar + "):\n" +
                               (adds ? "  %sum = stablehlo.add %old, %new : " + scalar + "\n" : "") +
                               "  stablehlo.return " + (adds ? "%sum" : "%new") + " : " + scalar + "\n})";
    return add_typed("\"stablehlo.scatter\"(" + names_of({flat, offsets, values}) + ") " + region +
                         " {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], "
                         "scatter_dims_to_operand_dims = [0], index_vector_dim = " +
                         std::to_string(offsets.shape.size()) + ">}",
                     {flat, offsets, values}, flat.type, flat.shape);
}

} // namespace ebbtide::emit::stablehlo
