// Expressions and assignments with complex numbers. A complex variable is an Object with two members.
#include "frontend/fortran/complex/arithmetic.h"
#include "frontend/fortran/passive.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

/// A complex scalar or array that is not stored: a rule for its parts.
struct Number {
    Value shape; ///< Only its axes, and the type of a part.
    std::function<Parts(const Exprs&)> at;

    Parts element(const Exprs& offsets) const { return at(shape.is_array() ? offsets : Exprs()); }
};
using Numbers = std::vector<Number>;
using AllParts = std::vector<Parts>;

bool is_complex(const Node& expr) { return expr.type.category == Category::Complex; }

ir::Type part_type(const Context& context, const DataType& type) {
    if (type.category == Category::Integer) return ir::Type::F64;
    if (type.kind != 4 && type.kind != 8)
        unsupported(context, "complex numbers of kind " + std::to_string(type.kind) + " are not supported",
                    "use kind 4 or 8");
    return type.kind == 4 ? ir::Type::F32 : ir::Type::F64;
}

Parts in_type(const Parts& parts, ir::Type type) {
    return {ir::convert(parts.re, type), ir::convert(parts.im, type)};
}

Parts parts_of(const Expr& item) {
    if (item->op == Op::Select) {
        const Parts then = parts_of(item->operands[1]);
        const Parts otherwise = parts_of(item->operands[2]);
        return {ir::select(item->operands[0], then.re, otherwise.re),
                ir::select(item->operands[0], then.im, otherwise.im)};
    }
    if (item->type != ir::Type::Object) return {item, ir::number(0, item->type)};
    const std::vector<Var>& fields = item->var->object->fields;
    return {field_of(item, fields[0]), field_of(item, fields[1])};
}

Number number_of(const Value& value) {
    Number number{as_expression(value),
                  [at = value.at](const Exprs& offsets) { return parts_of(at(offsets)); }};
    if (value.object) number.shape.type = value.object->fields[0]->type;
    return number;
}

/// As `elementwise`. The operands are converted to `type` first, if one is given.
Number combine(const Numbers& operands, ir::Type type, const std::function<Parts(const AllParts&)>& operation,
               bool converts = true) {
    std::vector<Value> shapes;
    for (const Number& operand : operands)
        if (operand.shape.is_array()) shapes.push_back(operand.shape);
    Number result{shapes.empty() ? Value{.type = type} : elementwise(shapes, type, {})};
    result.at = [operands, type, operation, converts](const Exprs& offsets) {
        AllParts parts;
        for (const Number& operand : operands)
            parts.push_back(converts ? in_type(operand.element(offsets), type) : operand.element(offsets));
        return operation(parts);
    };
    if (shapes.empty()) result.at = [parts = result.at({})](const Exprs&) { return parts; };
    return result;
}

Value real_value(const Number& number, ir::Type type, const std::function<Expr(const Parts&)>& pick) {
    Value value = number.shape;
    value.type = type;
    value.object = nullptr;
    value.at = [at = number.at, type, pick](const Exprs& offsets) {
        return ir::convert(pick(at(offsets)), type);
    };
    return value.is_array() ? value : scalar_value(value.at({}));
}

Expr real_part(const Parts& z) { return z.re; }

void assign_parts(Context& context, const Parts& target, const Parts& value) {
    // The imaginary part may read the real part that is being replaced.
    const bool clashes = may_use(context, value.im, target.re->var);
    const Expr im = clashes ? remember(context, "im", value.im) : value.im;
    assign_element(context, target.re, ir::convert(value.re, target.re->type));
    assign_element(context, target.im, ir::convert(im, target.im->type));
}

void copy_number(Context& context, const Value& target, const Number& source) {
    loop_nest(context, target.axes, [&](const Exprs& offsets) {
        const Parts value = source.element(offsets);
        assign_parts(context, parts_of(element(target, offsets)), value);
    });
}

Value new_complex(Context& context, const std::vector<Axis>& axes, ir::Type part) {
    const Object object = object_type(context, {Category::Complex, ir::bytes_of(part)});
    return axes.empty() ? new_variable(context, "z", ir::Type::Object, object)
                        : new_array(context, "z", ir::Type::Object, axes, object);
}

Value stored_as(Context& context, const Number& number, ir::Type part) {
    Value storage = new_complex(context, number.shape.axes, part);
    copy_number(context, storage, number);
    return storage;
}

/// The generic name of the intrinsic function that `expr` calls; otherwise empty.
std::string_view intrinsic_name(const Node& expr) {
    static const std::map<std::string_view, std::string_view> generic = {
        {"csqrt", "sqrt"}, {"zsqrt", "sqrt"}, {"cdsqrt", "sqrt"},  {"cexp", "exp"},     {"clog", "log"},
        {"csin", "sin"},   {"ccos", "cos"},   {"dconjg", "conjg"}, {"dcmplx", "cmplx"}, {"cabs", "abs"},
        {"zabs", "abs"},   {"cdabs", "abs"},  {"dimag", "aimag"},  {"imag", "aimag"},   {"dreal", "real"},
        {"dble", "real"},  {"int", "real"}};
    const Symbol* callee = is(expr, "FunctionReference") ? callee_of(expr) : nullptr;
    if (!callee || !is_intrinsic(*callee)) return {};
    const auto found = generic.find(callee->name);
    return found == generic.end() ? callee->name : found->second;
}

template <class T> std::vector<T> without(std::vector<T> items, std::size_t place) {
    items.erase(items.begin() + static_cast<std::ptrdiff_t>(place));
    return items;
}

struct Lowering {
    Context& context;
    ComplexArithmetic arithmetic{context};

    Number lower(const Node& expr) const {
        if (std::optional<Number> computed = is_complex(expr) ? compute(expr) : std::nullopt)
            return std::move(*computed);
        return number_of(lower_value(context, expr));
    }

    /// Nothing for what the general lowering has in storage: variables, constructors, the results of calls.
    std::optional<Number> compute(const Node& expr) const {
        const ir::Type type = part_type(context, expr.type);
        if (expr.constant && expr.rank == 0 && !has_implied_index(expr)) {
            Parts parts{ir::real(expr.constant->reals[0], type), ir::real(expr.constant->reals[1], type)};
            return Number{{.type = type}, [parts](const Exprs&) { return parts; }};
        }
        if (!intrinsic_name(expr).empty()) return function(expr, intrinsic_name(expr), type);
        if (is_call(expr) || !expr.kinds.front().starts_with("Expr::")) return std::nullopt;
        const Node& left = expr.children.front();
        const Node& right = expr.children.back();
        if (is(expr, "Expr::Parentheses") || is(expr, "Expr::UnaryPlus")) return lower(left);
        if (is(expr, "Expr::Negate"))
            return combine({lower(left)}, type,
                           [](const AllParts& z) { return ComplexArithmetic::negate(z[0]); });
        const bool is_whole_power = is(expr, "Expr::Power") && right.type.category == Category::Integer;
        const auto operation = [math = arithmetic, kind = expr.kinds.front(),
                                is_whole_power](const AllParts& z) -> Parts {
            if (kind == "Expr::Add") return ComplexArithmetic::add(z[0], z[1]);
            if (kind == "Expr::Subtract")
                return ComplexArithmetic::add(z[0], ComplexArithmetic::negate(z[1]));
            if (kind == "Expr::Multiply") return math.multiply(z[0], z[1]);
            if (kind == "Expr::Divide") return math.divide(z[0], z[1]);
            if (kind == "Expr::Power")
                return is_whole_power ? math.whole_power(z[0], z[1].re) : math.power(z[0], z[1]);
            return {z[0].re, z[1].re};
        };
        return combine({lower(left), lower(right)}, type, operation, !is_whole_power);
    }

    static bool has_implied_index(const Node& expr) {
        return std::ranges::any_of(outermost(expr, "Name"), [](const Node* name) {
            return name->symbol && name->symbol->scope->kind == "ImpliedDos";
        });
    }

    std::optional<Number> function(const Node& call, std::string_view name, ir::Type type) const {
        if (ComplexArithmetic::has_function(name))
            return combine(
                {lower(*arguments_of(call, {}).front())}, type,
                [math = arithmetic, name](const AllParts& z) { return math.function(name, z[0]); });
        if (name == "cmplx") {
            const Nodes given = arguments_of(call, {"x", "y", "kind"});
            if (!given[1]) return combine({lower(*given[0])}, type, [](const AllParts& z) { return z[0]; });
            return combine({lower(*given[0]), lower(*given[1])}, type,
                           [](const AllParts& z) { return Parts{z[0].re, z[1].re}; });
        }
        if (name == "merge") {
            const Nodes given = arguments_of(call, {"tsource", "fsource", "mask"});
            const auto choose = [](const AllParts& z) {
                return Parts{ir::select(z[2].re, z[0].re, z[1].re), ir::select(z[2].re, z[0].im, z[1].im)};
            };
            return combine({lower(*given[0]), lower(*given[1]), lower(*given[2])}, type, choose, false);
        }
        if (name == "sum" || name == "product") return reduction(call, name == "product", type);
        if (name == "matmul") return matrix_product(call, type);
        if (name != "dot_product") return std::nullopt;
        const Nodes given = arguments_of(call, {"vector_a", "vector_b"});
        const Number terms =
            combine({lower(*given[0]), lower(*given[1])}, type, [math = arithmetic](const AllParts& z) {
                return math.multiply(ComplexArithmetic::conjugate(z[0]), z[1]);
            });
        return reduce(terms, std::nullopt, std::nullopt, false);
    }

    /// Two real arrays or scalars, which start as `re` and 0.
    Number totals(const std::vector<Axis>& axes, ir::Type type, double re) const {
        const auto part = [&](const char* name, double start) {
            Value value =
                axes.empty() ? whole(ir::temporary(name, type)) : new_array(context, name, type, axes);
            copy_elements(context, value, scalar_value(ir::real(start, type)));
            return value;
        };
        const Value real = part("total_re", re);
        const Value imaginary = part("total_im", 0);
        return {as_expression(real), [real, imaginary](const Exprs& offsets) {
                    return Parts{real.at(offsets), imaginary.at(offsets)};
                }};
    }

    void accumulate(const Parts& total, const Parts& term) const {
        emit(context, ir::accumulate(total.re, term.re));
        emit(context, ir::accumulate(total.im, term.im));
    }

    Number reduce(const Number& array, const std::optional<Value>& mask, std::optional<std::size_t> dim,
                  bool multiplies) const {
        Number result = totals(dim ? without(array.shape.axes, *dim) : std::vector<Axis>(), array.shape.type,
                               multiplies ? 1 : 0);
        loop_nest(context, array.shape.axes, [&](const Exprs& offsets) {
            masked(context, mask, offsets, [&] {
                const Parts item = array.at(offsets);
                const Parts total = result.at(dim ? without(offsets, *dim) : Exprs());
                multiplies ? assign_parts(context, total, arithmetic.multiply(total, item))
                           : accumulate(total, item);
            });
        });
        return result;
    }

    Number reduction(const Node& call, bool multiplies, ir::Type type) const {
        Nodes given = arguments_of(call, {"array", "dim", "mask"});
        if (given[1] && given[1]->type.category == Category::Logical) std::swap(given[1], given[2]);
        Number array = lower(*given[0]);
        array.shape.type = type;
        std::optional<std::size_t> dim;
        if (given[1] && call.rank > 0) dim = lower_dim(context, *given[1]);
        std::optional<Value> mask;
        if (given[2]) mask = lower_value(context, *given[2]);
        return reduce(array, mask, dim, multiplies);
    }

    Number matrix_product(const Node& call, ir::Type type) const {
        const Nodes given = arguments_of(call, {"matrix_a", "matrix_b"});
        const Number a = number_of(stored(context, lower_value(context, *given[0])));
        const Number b = number_of(stored(context, lower_value(context, *given[1])));
        const std::size_t inner = a.shape.axes.size() - 1;
        std::vector<Axis> axes = a.shape.axes;
        if (b.shape.axes.size() == 2) axes.push_back(b.shape.axes[1]);
        Number product = totals(without(axes, inner), type, 0);
        loop_nest(context, axes, [&](const Exprs& offsets) {
            const auto split = offsets.begin() + static_cast<std::ptrdiff_t>(inner);
            const Parts left = in_type(a.at({offsets.begin(), split + 1}), type);
            const Parts right = in_type(b.at({split, offsets.end()}), type);
            accumulate(product.at(without(offsets, inner)), arithmetic.multiply(left, right));
        });
        return product;
    }

    /// A real or logical result from complex operands.
    std::optional<Value> measure(const Node& expr) const {
        const bool is_equal = is(expr, "Expr::EQ");
        if ((is_equal || is(expr, "Expr::NE")) && !is_call(expr) &&
            std::ranges::any_of(expr.children, is_complex)) {
            const auto compare = [](const AllParts& z) {
                return Parts{ir::apply(Op::Equal, {z[0].re, z[1].re}),
                             ir::apply(Op::Equal, {z[0].im, z[1].im})};
            };
            const Number tests =
                combine({lower(expr.children[0]), lower(expr.children[1])}, ir::Type::F64, compare, false);
            return real_value(tests, ir::Type::Bool, [is_equal](const Parts& same) {
                return is_equal ? ir::both(same.re, same.im) : ir::negation(ir::both(same.re, same.im));
            });
        }
        const std::string_view name = intrinsic_name(expr);
        if (name != "real" && name != "aimag" && name != "abs") return std::nullopt;
        const Node& operand = *arguments_of(expr, {name == "aimag" ? "z" : "a"}).front();
        if (!is_complex(operand)) return std::nullopt;
        return real_value(lower(operand), type_of(context, expr), [name](const Parts& z) {
            return name == "abs" ? ComplexArithmetic::modulus(z) : name == "real" ? z.re : z.im;
        });
    }
};

bool is_whole_allocatable(const Node& target) {
    return !is(target, "ArrayElement") && last_symbol(target) && last_symbol(target)->has("ALLOCATABLE");
}

} // namespace

std::optional<Value> lower_with_complex(Context& context, const Node& expr) {
    const Lowering lowering{context};
    if (!is_complex(expr)) {
        if (expr.constant && !Lowering::has_implied_index(expr)) return std::nullopt;
        return lowering.measure(expr);
    }
    if ((is(expr, "Designator") || is(expr, "DataRef")) && !expr.constant) return std::nullopt;
    const std::optional<Number> number = lowering.compute(expr);
    if (!number) return std::nullopt;
    return stored_as(context, *number, part_type(context, expr.type));
}

bool lower_complex_assignment(Context& context, const Node& assignment) {
    const Node& left = assignment.children[0];
    const Node& right = assignment.children[1];
    if (!is_complex(left) && !is_complex(right)) return false;
    if (left.type.category == Category::Derived) return false;
    const Value target = lower_designator(context, left);
    const Scoped no_destination(context.destination_of, nullptr);
    const Number source = Lowering{context}.lower(right);
    const bool reallocates =
        target.is_handle && is_whole_allocatable(left) && (right.rank > 0 || left.rank == 0);
    if (!is_complex(left)) {
        const Value real = real_value(source, target.type, real_part);
        reallocates ? assign_allocatable(context, target, real, left.type, false)
                    : assign_value(context, target, real);
        return true;
    }
    const ir::Type type = part_type(context, left.type);
    if (reallocates && !source.shape.same_shape.contains(handle_address(target))) {
        assign_allocatable(context, target, stored_as(context, source, type), left.type, true);
        return true;
    }
    ir::Block nest = block_of(context, [&] { copy_number(context, target, source); });
    const auto overlaps = [&](const Var& field) {
        return may_overlap(context, nest, ir::member(target.var, field));
    };
    if (target.is_array() && std::ranges::any_of(target.object->fields, overlaps)) {
        const Value held = new_complex(context, target.axes, type);
        copy_number(context, held, source);
        copy_number(context, target, number_of(held));
    } else {
        emit(context, std::move(nest));
    }
    return true;
}

Value converted(Context& context, const Value& value, const DataType& to) {
    const bool from_complex = has_form(value.object, ir::ObjectType::Form::Complex);
    if (to.category != Category::Complex)
        return from_complex ? real_value(number_of(value), ir_type(to).value_or(ir::Type::F64), real_part)
                            : value;
    const ir::Type type = part_type(context, to);
    return from_complex && value.object->fields[0]->type == type ? value
                                                                 : stored_as(context, number_of(value), type);
}

} // namespace ebbtide::frontend::fortran
