// Strings carry no derivative, so work on them stays in the words of the source.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

Expr text(std::string words, ir::Type type, const Exprs& elements) {
    Exprs operands;
    operands.reserve(elements.size());
    for (const Expr& item : elements) operands.push_back(operand_of(item));
    return ir::source_text({std::move(words)}, type, std::move(operands));
}

/// These look at the type of their argument, not at each element.
bool is_type_inquiry(std::string_view name) { return name == "len" || name == "new_line"; }

Value lower_intrinsic(Context& context, const Node& call, const std::string& name) {
    static const std::set<std::string_view> known = {
        "achar",    "adjustl",  "adjustr", "char", "iachar", "ichar",  "index", "len",
        "len_trim", "lge",      "lgt",     "lle",  "llt",    "lnblnk", "max",   "merge",
        "min",      "new_line", "repeat",  "scan", "trim",   "verify"};
    if (!known.contains(name))
        unsupported(context, call, "the intrinsic '" + name + "' is not supported on strings",
                    "write it as a loop");
    std::string words = name;
    std::vector<Value> operands;
    for (const Node* actual : children(call.children.front(), "ActualArgSpec")) {
        const Node* keyword = child(*actual, "Keyword");
        words += operands.empty() ? "(" : ", ";
        if (keyword) words.append(keyword->children.front().text).append("=");
        words += "$" + std::to_string(operands.size());
        Value operand = lower_value(context, actual->children.back());
        if (is_type_inquiry(name) && operand.is_array())
            operand = scalar_value(operand_of(stored(context, operand)));
        operands.push_back(std::move(operand));
    }
    const ir::Type type = type_of(context, call);
    return elementwise(operands, type,
                       [words = words + ")", type](const Exprs& x) { return text(words, type, x); });
}

} // namespace

std::string string_literal(std::string_view characters) {
    std::string literal = "'";
    bool is_joined = false;
    for (const char character : characters) {
        const auto code = static_cast<unsigned char>(character);
        if (code < ' ' || character == '\\') {
            literal += "'//achar(" + std::to_string(code) + ")//'";
            is_joined = true;
        } else {
            literal.append(character == '\'' || character == '$' ? 2 : 1, character);
        }
    }
    return is_joined ? "(" + literal + "')" : literal + "'";
}

Expr operand_of(const Expr& element) {
    return element->op == Op::Load && element->type == ir::Type::Object
               ? ir::address(element->var, element->operands)
               : element;
}

Expr operand_of(const Value& value) {
    return value.is_array() ? address_of(value) : operand_of(element(value));
}

Value lower_substring(Context& context, const Node& substring, const Usage* lifetime) {
    const Node& parent = substring.children.front();
    Value base = lower_designator(context, parent, lifetime);
    if (!base.var || !base.regular) base = copy_of(context, base, "text");
    std::string words = "$0(";
    Exprs limits;
    for (const Node& limit : substring.children.back().children) {
        if (!is(limit, "Absent")) {
            const Expr value = lower_scalar(context, limit);
            limits.push_back(lifetime ? held_through(context, *lifetime, "place", value) : value);
            words += "$" + std::to_string(limits.size());
        }
        words += &limit == &substring.children.back().children.front() ? ":" : ")";
    }
    Value part{.type = ir::Type::Object,
               .axes = base.axes,
               .var = base.var,
               .object = object_type(context, {Category::Character, 1})};
    part.at = [base, words, limits](const Exprs& offsets) {
        Exprs operands = {element(base, offsets)};
        operands.insert(operands.end(), limits.begin(), limits.end());
        return text(words, ir::Type::Object, operands);
    };
    return part;
}

Value lower_string_operation(Context& context, const Node& expr) {
    const auto join = [](const Exprs& x) { return text("($0 // $1)", ir::Type::Object, x); };
    Value value =
        is(expr, "Expr::Concat")
            ? elementwise({lower_value(context, expr.children[0]), lower_value(context, expr.children[1])},
                          ir::Type::Object, join)
            : lower_intrinsic(context, expr, callee_of(expr)->name);
    value.object = object_type(context, expr.type);
    return value;
}

Expr compare_strings(Op op, const Expr& left, const Expr& right) {
    static const std::map<Op, std::string> signs = {{Op::Less, "<"},    {Op::LessEqual, "<="},
                                                    {Op::Equal, "=="},  {Op::NotEqual, "/="},
                                                    {Op::Greater, ">"}, {Op::GreaterEqual, ">="}};
    return text("($0 " + signs.at(op) + " $1)", ir::Type::Bool, {left, right});
}

bool is_odd_logical(const Context& context, const DataType& type) {
    return type.category == Category::Logical && type.kind != context.global.logical_kind;
}

Value as_logical(const Value& value) {
    if (value.type != ir::Type::Object) return value;
    return elementwise({value}, ir::Type::Bool,
                       [](const Exprs& x) { return text("logical($0)", ir::Type::Bool, x); });
}

void assign_string(Context& context, const Expr& target, const Expr& value) {
    const bool is_substring = target->op == Op::Text;
    Exprs operands = is_substring ? target->operands : Exprs{operand_of(target)};
    const std::string words =
        (is_substring ? target->snippet->text : "$0") + " = $" + std::to_string(operands.size());
    const Var written = operands.front()->var;
    operands.push_back(operand_of(value));
    emit(context, ir::opaque({words}, std::move(operands), {written}, ir::Effect::None));
}

} // namespace ebbtide::frontend::fortran
