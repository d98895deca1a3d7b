// Operations of StableHLO, as text.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit::stablehlo {

using Shape = std::vector<std::int64_t>;

struct Tensor {
    std::string name; ///< Empty for none.
    ir::Type type = ir::Type::F64;
    Shape shape;

    bool operator==(const Tensor&) const = default;
};

std::int64_t size_of(const Shape& shape);
std::string type_of(const Tensor& tensor);

/// One region. It skips operations that change nothing, and makes each of the others once.
class Builder {
public:
    /// For a region inside this one.
    Builder inner() const;
    /// Takes up the numbering of an inner region that is finished.
    void follow(const Builder& inner) { next_ = inner.next_; }
    Tensor new_tensor(ir::Type type, Shape shape);
    /// `text` may have several lines, and defines `name`.
    void add_verbatim(const std::string& name, const std::string& text);
    /// Indented, without what `results` do not need.
    std::string text(const std::vector<Tensor>& results, const std::string& margin) const;
    int operations() const { return next_; }

    Tensor constant(double value, ir::Type type);
    Tensor integer(std::int64_t value, ir::Type type = ir::Type::I64);
    Tensor table(const std::vector<ir::Expr>& values, ir::Type type);
    Tensor filled(double value, ir::Type type, const Shape& shape);
    Tensor iota(std::int64_t count);
    /// Element by element, on operands of one type and shape: `add`, `chlo.erf`.
    Tensor map(const std::string& op, const std::vector<Tensor>& operands);
    Tensor compare(const std::string& direction, const Tensor& a, const Tensor& b);
    Tensor select(const Tensor& test, const Tensor& then, const Tensor& otherwise);
    Tensor convert(const Tensor& value, ir::Type type);

    Tensor reshape(const Tensor& value, const Shape& shape);
    /// Dimension k of `value` becomes dimension `places[k]`.
    Tensor broadcast(const Tensor& value, const Shape& shape, const Shape& places);
    /// Dimension `order[k]` of `value` becomes dimension k.
    Tensor transpose(const Tensor& value, const Shape& order);
    Tensor reverse(const Tensor& value, const Shape& dimensions);
    Tensor reduce(const std::string& op, const Tensor& value, const Tensor& start, const Shape& dimensions);
    /// The box at `start`; what lies outside `value` is zero.
    Tensor window(const Tensor& value, const Shape& start, const Shape& shape);
    Tensor dynamic_slice(const Tensor& flat, const Tensor& start, std::int64_t count);
    Tensor update(const Tensor& whole, const Tensor& part, const std::vector<Tensor>& start);
    Tensor gather(const Tensor& flat, const Tensor& offsets);
    /// Offsets outside `flat` are passed over.
    Tensor scatter(const Tensor& flat, const Tensor& offsets, const Tensor& values, bool adds);

private:
    Tensor add(const std::string& operation, ir::Type type, Shape shape);
    Tensor add_typed(const std::string& operation, const std::vector<Tensor>& operands, ir::Type type,
                     const Shape& shape);

    struct Line {
        std::string name, text;
    };
    std::vector<Line> lines_;
    std::map<std::string, std::string> known_;
    std::map<std::string, Tensor> reshaped_from_;
    int next_ = 0;
};

} // namespace ebbtide::emit::stablehlo
