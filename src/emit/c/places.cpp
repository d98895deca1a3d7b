// Variables, members and elements as lvalues and as pointers, and the source text that names them.
#include "emit/c/expressions.h"
#include "emit/c/statics.h"
#include "emit/lower.h"
#include "ir/build.h"
#include "ir/members.h"

#include <algorithm>
#include <cctype>

namespace ebbtide::emit::c {
using namespace ir;
using enum Precedence;
namespace {

Text dereferenced(const Text& pointer) {
    if (pointer.precedence == Unary && pointer.text.starts_with('&'))
        return {pointer.text.substr(1), pointer.text[1] == '*' ? Unary : Postfix};
    return {"*" + bracketed(pointer, Unary), Unary};
}

Text address_of(const Text& object) {
    if (object.precedence == Unary && object.text.starts_with('*'))
        return {object.text.substr(1), object.text[1] == '*' || object.text[1] == '(' ? Unary : Postfix};
    return {"&" + bracketed(object, Unary), Unary};
}

Text cast(const std::string& type, const Text& value) {
    return {"(" + type + ")" + bracketed(value, Unary), Unary};
}

std::size_t links_after(const Var& var, std::size_t dimension) {
    return std::ranges::count_if(
        var->links, [&](const Link& link) { return static_cast<std::size_t>(link.dimension) > dimension; });
}

/// Whether what lies behind these dimensions has one type in C, as far as can be told before run time.
bool have_same_rows(const Var& a, std::size_t from_a, const Var& b, std::size_t from_b) {
    from_a = std::min(from_a, a->shape.size());
    from_b = std::min(from_b, b->shape.size());
    if (a->shape.size() - from_a != b->shape.size() - from_b) return false;
    for (std::size_t k = 0; from_a + k < a->shape.size(); ++k) {
        const bool is_link = level_of(a, from_a + k).first == from_a + k;
        if (is_link != (level_of(b, from_b + k).first == from_b + k)) return false;
        if (is_link || !a->shape[from_a + k].upper || !b->shape[from_b + k].upper) continue;
        const auto given = integer_value(extent_of(a->shape[from_a + k]));
        const auto wanted = integer_value(extent_of(b->shape[from_b + k]));
        if (given && wanted && given != wanted) return false;
    }
    return true;
}

bool is_word(const std::string& text) {
    return std::ranges::all_of(text, [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '_' || letter == ':';
    });
}

} // namespace

std::string with_operands(const std::string& text,
                          const std::function<Text(std::size_t, std::string&)>& operand) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t end = std::min(text.find_first_not_of("0123456789", at + 1), text.size());
        if (text[at] != '$' || end == at + 1) {
            result += text[at];
            at += text[at] == '$' ? 2 : 1;
            continue;
        }
        Text word = operand(std::stoul(text.substr(at + 1, end - at - 1)), result);
        at = end;
        const bool is_postfixed =
            at < text.size() && (std::string_view("[.(").find(text[at]) != std::string_view::npos ||
                                 text.compare(at, 2, "->") == 0);
        if (!is_postfixed && result.ends_with('*') && word.text.starts_with('&') &&
            word.precedence == Unary) {
            result.pop_back();
            word = dereferenced(word);
        }
        const bool stands_alone =
            (result.empty() || result.ends_with('(') || result.ends_with('[') || result.ends_with(", ") ||
             result.ends_with(" = ")) &&
            (at == text.size() || std::string_view(",)];").find(text[at]) != std::string_view::npos);
        result += bracketed(word, stands_alone ? Conditional : is_postfixed ? Postfix : Unary);
    }
    return result;
}

Text Expressions::variable(const Var& var) {
    const std::string scope =
        var->scope == Scope::Global && file_.is_cxx && !var->container.empty() ? var->container + "::" : "";
    const bool is_shared = var->scope == Scope::Global && !var->host.empty();
    Text name{is_shared ? shared_name(var) : scope + names_.of(var)};
    const bool is_reference = var->is_cxx_reference && var->scope == Scope::Parameter;
    if (is_reference) return is_array(var) && !var->rebinds_argument ? address_of(name) : name;
    if (var->rebinds_argument) return dereferenced(name);
    if (is_array(var) || !is_indirect(var)) return name;
    return dereferenced(var->spelling == "void" ? cast(pointer_type(var, 0), name) : name);
}

Text Expressions::field(const Var& member, std::span<const Expr> subscripts) {
    const Var& owner = member->owner;
    const bool is_first = !subscripts.empty() && is_constant(subscripts.back(), 0) &&
                          level_of(owner, subscripts.size() - 1).first == subscripts.size() - 1 &&
                          level_of(owner, subscripts.size() - 1).storage != Storage::Value;
    Text object = is_first ? dereferenced(pointer(address(owner, {subscripts.begin(), subscripts.end()})))
                           : element(owner, subscripts);
    const std::string& access = member->field->access;
    if (access == "$0") return object;
    if (!access.empty())
        return {with_operands(access,
                              [&](std::size_t, std::string&) { return Text{bracketed(object, Postfix)}; }),
                access.starts_with("$0") || access.ends_with(')') ? Postfix : Unary};
    if (object.precedence == Unary && object.text.starts_with('*'))
        return {bracketed(address_of(object), Postfix) + "->" + member->field->name};
    return {bracketed(object, Postfix) + "." + member->field->name};
}

std::string Expressions::subscript(const Expr& index) {
    // Addresses wrap around, so a conversion to 64 bits, signed or not, selects the same element.
    Expr plain = index;
    while (plain->op == Op::Convert && bytes_of(plain->type) == 8 && is_integer(plain->operands[0]->type) &&
           bytes_of(plain->operands[0]->type) >= 4)
        plain = plain->operands[0];
    return plain->op == Op::Integer ? converted(plain) : exact(plain);
}

Text Expressions::element(const Var& var, std::span<const Expr> subscripts) {
    const std::size_t outer = var->owner ? var->owner->shape.size() : 0;
    if (subscripts.size() < outer) {
        std::vector<Expr> first(subscripts.begin(), subscripts.end());
        first.resize(outer, integer(0));
        return element(var, first);
    }
    Text text = var->owner ? field(var, subscripts.first(outer)) : variable(var);
    for (std::size_t d = outer; d < subscripts.size(); ++d) {
        if (is_unwritten(var, d)) continue;
        if (var->spelling == "void" && d + 1 == var->shape.size()) text = cast(pointer_type(var, d), text);
        text = {bracketed(text, Postfix) + "[" + subscript(subscripts[d]) + "]"};
    }
    return text;
}

Text Expressions::lvalue(const Expr& place) { return element(place->var, place->operands); }

Text Expressions::pointer(const Expr& address) {
    const Var& var = address->var;
    const std::size_t outer = var->owner ? var->owner->shape.size() : 0;
    std::span<const Expr> subscripts(address->operands);
    // The first element of a row needs no `&`.
    if (subscripts.size() == var->shape.size() && subscripts.size() > outer &&
        is_constant(subscripts.back(), 0) &&
        std::max(level_of(var, subscripts.size() - 1).first, outer) == subscripts.size() - 1)
        subscripts = subscripts.first(subscripts.size() - 1);
    const std::size_t next = std::max(subscripts.size(), outer);
    const Text text = element(var, subscripts);
    if (next == var->shape.size() || is_unwritten(var, next)) return address_of(text);
    return var->spelling == "void" && next + 1 == var->shape.size() ? cast(pointer_type(var, next), text)
                                                                    : text;
}

Text Expressions::temporary_for(const Var& receiver, const Expr& value) {
    const std::string type = true_type(receiver);
    if (!file_.is_cxx) return {"&(" + type + "){" + converted(value) + "}", Unary};
    return {"const_cast<" + type + " *>(&static_cast<const " + type + " &>(" + exact(value) + "))"};
}

Text Expressions::pointer_for(const Var& receiver, const Expr& argument, std::size_t first) {
    if (argument->op == Op::Absent) return print(argument);
    const bool is_variable = argument->op == Op::Load && argument->type == receiver->type &&
                             (points_to_const(receiver) || receiver->object);
    if (argument->op != Op::Address && !is_variable) return temporary_for(receiver, argument);
    const Var& var = argument->var;
    const std::size_t given = std::max(argument->operands.size(), var->owner ? var->owner->shape.size() : 0);
    const bool starts_rows = var->holds_derivative && level_of(var, given).first != given &&
                             receiver->shape.size() + given == first + var->shape.size() + 1;
    // With a Link more than is left, the receiver takes the address of the handle that the subscripts select.
    const bool is_start =
        given < var->shape.size() && (links_after(receiver, first) > links_after(var, given) || starts_rows);
    Text text = is_start ? address_of(lvalue(argument)) : pointer(argument);
    const std::size_t behind = is_start ? given : given + 1;
    const bool is_const = is_indirect(var) && points_to_const(var);
    const bool keeps_const = links_after(receiver, first) > 0 ? is_const == points_to_const(receiver)
                                                              : !is_const || points_to_const(receiver);
    const bool is_typed_alike = true_type(var) == true_type(receiver) &&
                                (behind >= var->shape.size() || element_type(var) == element_type(receiver));
    if (keeps_const && is_typed_alike && have_same_rows(var, behind, receiver, first + 1)) return text;
    const bool has_rows = receiver->shape.size() > first + 1;
    return cast(has_rows && !file_.is_cxx ? "void *" : pointer_type(receiver, first), text);
}

Text Expressions::handle_for(const Var& parameter, const Expr& handle) {
    const Var& var = handle->var;
    const bool agrees =
        have_same_rows(var, handle->operands.size() + 1, parameter, 1) && level_of(parameter, 0).end <= 1 &&
        points_to_const(parameter) == points_to_const(var) && element_type(parameter) == element_type(var);
    Text text = address_of(lvalue(handle));
    if (agrees) return text;
    return cast(file_.is_cxx
                    ? with_type(parameter, element_type(parameter), with_dimensions(parameter, 0, "*"))
                    : "void *",
                text);
}

Text Expressions::argument_for(const Var& parameter, const Expr& argument) {
    if (argument->op == Op::Absent || (argument->op == Op::Text && parameter->object)) return print(argument);
    const bool is_reference = parameter->is_cxx_reference;
    if (!is_indirect(parameter) ||
        (is_reference && argument->op != Op::Address && points_to_const(parameter)))
        // C++ picks among overloads by the exact type.
        return argument->op == Op::Address ? lvalue(argument)
               : file_.is_cxx              ? print(argument)
                                           : loose(argument);
    const Text text =
        parameter->rebinds_argument ? handle_for(parameter, argument) : pointer_for(parameter, argument);
    return is_reference ? dereferenced(text) : text;
}

Text Expressions::spelled_out(const std::string& text, const std::vector<Expr>& operands) {
    if (text.starts_with("ebbtide_mpi_reach")) {
        file_.runtime_headers.insert("ebbtide_mpi_reach.h");
        file_.needs.parts.emplace("mpi");
    }
    const bool tests_address = text == "&$0 != 0" || text == "&($0) != 0";
    if (tests_address && operands[0]->op == Op::Address) {
        // Inlining may have made it the address of a variable, whose test compilers warn of.
        const Text address = text[1] == '(' ? address_of(lvalue(operands[0])) : pointer(operands[0]);
        const bool is_own =
            level_of(operands[0]->var, operands[0]->var->shape.size()).storage == Storage::Value;
        if (address.text.starts_with('&') || (is_own && text[1] != '(')) return {"1"};
    }
    const std::string result = with_operands(text, [&](std::size_t k, std::string& before) {
        const Expr& operand = operands.at(k);
        if (operand->op != Op::Address) return print(operand);
        if (!before.ends_with('&') || before.ends_with("&&")) return lvalue(operand);
        before.pop_back();
        Text address = pointer(operand);
        if (!before.ends_with('*')) return address;
        before.pop_back();
        return dereferenced(address);
    });
    const bool compares = text.find("= ") != std::string::npos &&
                          text.find_first_of("?|") == std::string::npos &&
                          text.find("&&") == std::string::npos;
    return {result, is_word(result) ? Postfix : compares ? Equality : Conditional};
}

std::string Expressions::from_void(const Expr& handle) {
    if (!file_.is_cxx || handle->var->spelling == "void") return "";
    return "(" + pointer_type(handle->var, handle->operands.size()) + ")";
}

Text Expressions::null_test(const Expr& test) {
    file_.system_headers.insert("stddef.h");
    // Of a member of an array of structures, the handle is that of the array.
    Var holder = test->var;
    while (holder->owner && test->operands.size() < holder->owner->shape.size()) holder = holder->owner;
    const Expr handle = address(holder, test->operands);
    if (handle_at(handle)) return {bracketed(lvalue(handle), Unary) + " != NULL", Equality};
    return {bracketed(pointer(address(root_of(test->var))), Unary) + " != NULL", Equality};
}

} // namespace ebbtide::emit::c
