#include "transform/rules/skeleton.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

void extend(std::string& list, const std::string& item) { list += (list.empty() ? "" : ", ") + item; }

/// Empty unless it is arithmetic that reads alike in both languages.
std::string bound_text(const Expr& bound) {
    if (!bound) return "";
    const bool is_plain = !any_node(bound, [](const Expr& node) {
        return node->op == Op::Load ? is_array(node->var) || node->var->owner
                                    : node->op != Op::Integer && node->op != Op::Convert &&
                                          (node->op < Op::Neg || node->op > Op::Div);
    });
    if (!is_plain) return "";
    if (bound->op == Op::Integer) return std::to_string(bound->integer);
    if (bound->op == Op::Load) return bound->var->name;
    if (bound->op == Op::Convert) return bound_text(bound->operands[0]);
    const auto part = [&](std::size_t k) {
        const Expr& operand = bound->operands[k];
        return operand->operands.size() < 2 ? bound_text(operand) : "(" + bound_text(operand) + ")";
    };
    if (bound->op == Op::Neg) return "-" + part(0);
    return part(0) +
           (bound->op == Op::Add   ? " + "
            : bound->op == Op::Sub ? " - "
            : bound->op == Op::Mul ? "*"
                                   : "/") +
           part(1);
}

std::string type_text(const Var& var, Language language) {
    if (var->object) return var->object->spelling.text;
    const std::string bytes = std::to_string(bytes_of(var->type));
    if (language == Language::Fortran)
        return var->type == Type::Bool  ? "logical"
               : var->type == Type::I32 ? "integer"
                                        : (is_real(var->type) ? "real(" : "integer(") + bytes + ")";
    if (!var->spelling.empty()) return var->spelling;
    if (is_real(var->type)) return var->type == Type::F32 ? "float" : "double";
    if (var->type == Type::Bool) return "bool";
    const int size = bytes_of(var->type);
    return std::string(is_unsigned(var->type) ? "unsigned " : "") + (size == 1   ? "char"
                                                                     : size == 2 ? "short"
                                                                     : size == 4 ? "int"
                                                                                 : "long");
}

std::string c_declaration(const Var& var) {
    const bool by_value = var->storage == Storage::Value;
    std::string text =
        (var->intent == Intent::In && !by_value ? "const " : "") + type_text(var, Language::C) + " ";
    if (!var->links.empty() || !is_array(var) || (var->shape.size() == 1 && !var->shape[0].upper))
        return text +
               (by_value                ? ""
                : var->is_cxx_reference ? "&"
                                        : std::string(1 + var->links.size(), '*')) +
               var->name;
    text += var->name;
    for (const Dimension& dimension : var->shape)
        text += "[" + (dimension.upper ? bound_text(add(dimension.upper, 1)) : "") + "]";
    return text;
}

std::string fortran_declaration(const Var& var) {
    std::string text = type_text(var, Language::Fortran);
    if (var->scope == Scope::Parameter && var->storage == Storage::Value) text += ", value";
    if (var->intent != Intent::Unknown)
        text += var->intent == Intent::In ? ", intent(in)" : ", intent(inout)";
    if (var->is_optional) text += ", optional";
    std::string dimensions;
    for (std::size_t d = var->shape.size(); d-- > 0;) {
        const std::string lower = is_constant(var->shape[d].lower, 1) ? "" : bound_text(var->shape[d].lower);
        const std::string upper = bound_text(var->shape[d].upper);
        if (var->assumed_shape || is_handle(var))
            extend(dimensions, lower + ":");
        else
            extend(dimensions, (lower.empty() ? "" : lower + ":") + (upper.empty() ? "*" : upper));
    }
    return text + " :: " + var->name + (dimensions.empty() ? "" : "(" + dimensions + ")");
}

std::string task_of(const Routine& routine, const Rule& rule, Mode mode) {
    const auto names = [&](const std::set<int>& positions) {
        std::string list;
        for (const int k : positions)
            extend(list, (k < 0 ? "result" : routine.parameters.at(static_cast<std::size_t>(k))->name) +
                             (mode == Mode::Tangent ? "d" : "b"));
        return list;
    };
    return mode == Mode::Tangent ? "Do what " + routine.name + " does, and set " + names(rule.of) + " from " +
                                       names(rule.wrt) + "."
                                 : "Add to " + names(rule.wrt) + " what " + names(rule.of) + " gives.";
}

} // namespace

Routine signature_for(const Routine& routine, const Rule& rule, Mode mode) {
    const bool tangent = mode == Mode::Tangent;
    Routine derived{.name = routine.name + (tangent ? "_d" : "_b"), .language = routine.language};
    const auto add_derivative = [&](const Var& var, const std::string& name, bool by_value, bool is_changed) {
        const Var derivative = make_variable(*var);
        derivative->name = name + (tangent ? "d" : "b");
        derivative->scope = Scope::Parameter;
        derivative->storage = by_value ? Storage::Value : Storage::Reference;
        derivative->intent = by_value ? Intent::Unknown : is_changed ? Intent::InOut : Intent::In;
        derived.parameters.push_back(derivative);
    };
    for (int k = 0; k < static_cast<int>(routine.parameters.size()); ++k) {
        const Var& parameter = routine.parameters[static_cast<std::size_t>(k)];
        if (parameter->owner) continue;
        derived.parameters.push_back(parameter);
        if (rule.wrt.contains(k) || rule.of.contains(k))
            add_derivative(parameter, parameter->name, tangent && parameter->storage == Storage::Value,
                           !tangent || rule.of.contains(k));
    }
    if (rule.of.contains(-1))
        add_derivative(routine.result, "result", !tangent && routine.language == Language::C, tangent);
    if (tangent) derived.result = routine.result;
    return derived;
}

std::string skeleton_of(const Routine& routine, const Rule& rule, Mode mode) {
    const Routine derived = signature_for(routine, rule, mode);
    const bool is_c = routine.language == Language::C;
    std::string list;
    for (const Var& parameter : derived.parameters)
        extend(list, is_c ? c_declaration(parameter) : parameter->name);
    const std::string opening = derived.name + "(" + list + ")";
    const std::string task = task_of(routine, rule, mode);
    if (is_c)
        return (derived.result ? type_text(derived.result, Language::C) : "void") + " " + opening +
               "\n{\n    /* " + task + " */\n}";
    const std::string kind = derived.result ? "function " : "subroutine ";
    std::string text =
        (derived.result ? type_text(derived.result, Language::Fortran) + " " : "") + kind + opening + "\n";
    // Extents are declared before the arrays that they size.
    for (const bool arrays : {false, true})
        for (const Var& parameter : derived.parameters)
            if (is_array(parameter) == arrays) text += "  " + fortran_declaration(parameter) + "\n";
    return text + "  ! " + task + "\nend " + kind + derived.name;
}

} // namespace ebbtide::transform
