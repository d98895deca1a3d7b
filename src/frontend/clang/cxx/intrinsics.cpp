// Functions of the library whose source is missing, or would give poor code.
#include "frontend/clang/cxx/expander.h"

#include <algorithm>

namespace ebbtide::frontend::cxx {
namespace {

/// `&x` under the conversions to `void *`.
const Node* addressed(const Node& node) {
    if (node.kind == Kind::Cast) return addressed(node[0]);
    return node.kind == Kind::Unary && node.text == "&" ? node.children[0] : nullptr;
}

bool is_extremum(const Node& call) {
    const std::string& name = call.function->name;
    const std::size_t count = call.children.size();
    if (!call.function->is_library || call.function->self || call.type->kind != Type::Scalar) return false;
    if (name == "clamp") return count == 3;
    return (name == "min" || name == "max") &&
           (count == 2 ? call[1].type->kind == Type::Scalar
                       : count == 1 && call[0].text == "initializer_list");
}

} // namespace

Code Expander::stop(const std::string& message) {
    const c::Type* letters = b_.types.array_of(b_.types.scalar(ir::Type::I8),
                                               static_cast<std::int64_t>(message.size()) + 1, nullptr);
    const std::string place = b_.position.file ? b_.position.file->substr(b_.position.file->rfind('/') + 1) +
                                                     ":" + std::to_string(b_.position.line) + ": "
                                               : "";
    return b_.text("std::fputs($0, stderr), std::abort()",
                   {b_.make(Syntax::String, letters, {}, place + message + "\n")}, b_.types.nothing(),
                   ir::Effect::Output);
}

void Expander::keep_size(Code holds) {
    emit(b_.choice(b_.make(Syntax::Unary, holds->type, {holds}, "!"),
                   {stop("a derivative cannot resize a vector that it is given")}));
}

/// std::min, max and clamp of numbers, with the ties of the library.
Code Expander::extremum(const Node& node) {
    const c::Type* type = b_.types.of(*node.type);
    const auto pick = [&](bool is_max, Code a, Code b) {
        const Code first = saved(a, "first"), second = saved(b, "second");
        return b_.make(
            Syntax::Conditional, type,
            {is_max ? b_.binary("<", first, second) : b_.binary("<", second, first), second, first});
    };
    const std::string& name = node.function->name;
    const bool is_list = node.children.size() == 1;
    const Arguments items = is_list ? Arguments(node[0][0][0][0].children) : Arguments(node.children);
    Code best = read(*items[0]);
    for (std::size_t k = 1; k < items.size(); ++k) {
        best = saved(best, "first");
        best = pick(name == "max" || (name == "clamp" && k == 1), best, read(*items[k]));
    }
    const Code result = temporary(name == "max" ? "larger" : "smaller", type);
    store(result, best);
    return result;
}

bool Expander::chooses_variable(const Node& node) {
    if (!node.is_place || node.type->kind != Type::Scalar) return false;
    if (node.kind != Kind::Call) return node.kind == Kind::Conditional;
    return is_extremum(node) && std::ranges::none_of(node.children, [](const Node* operand) {
               return operand->kind == Kind::Temporary;
           });
}

Code Expander::chosen_place(const Node& node) {
    if (!chooses_variable(node) || node.kind == Kind::Conditional) return stable(place(node));
    const std::string& name = node.function->name;
    const Code best = temporary("chosen", b_.types.pointer_to(b_.types.of(*node.type)));
    store(best, b_.address(chosen_place(node[0])));
    for (std::size_t k = 1; k < node.children.size(); ++k) {
        const Code other = chosen_place(node[k]);
        const bool is_max = name == "max" || (name == "clamp" && k == 1);
        emit(b_.choice(is_max ? b_.binary("<", b_.pointee(best), other)
                              : b_.binary("<", other, b_.pointee(best)),
                       collect([&] { store(best, b_.address(other)); })));
    }
    return b_.pointee(best);
}

/// std::copy between pointers, for which the library would call memmove.
Code Expander::copy_range(const Node& node) {
    const c::Type* wide = b_.types.scalar(ir::Type::I64);
    const Code first = saved(value(node[0]), "first"), second = value(node[1]);
    const Code count =
        saved(node[1].type->kind == Type::Pointer ? b_.binary("-", second, first, wide) : second, "count");
    const Code to = saved(value(node[2]), "to");
    count_to(b_.integer(0), count,
             [&](Code k) { copy(b_.element(to, k), b_.element(first, k), *node[2].type->element); });
    return b_.binary("+", to, count, to->type);
}

bool Expander::intrinsic(const Node& node, Code& result) {
    static const std::set<std::string> identities{"move", "forward", "move_if_noexcept", "as_const"};
    const Function& function = *node.function;
    const std::string& name = function.name;
    const std::size_t count = node.children.size();
    if (function.self) return false;
    const auto is_pointer = [&](std::size_t k) { return node[k].type->kind == Type::Pointer; };
    if (count == 1 && identities.contains(name)) {
        result = place(node[0]);
    } else if (count == 1 && name.ends_with("addressof")) {
        result = b_.address(place(node[0]));
    } else if (count == 1 && name.ends_with("launder")) {
        result = value(node[0]);
    } else if (name.ends_with("is_constant_evaluated") || name == "__builtin_constant_p") {
        result = b_.integer(0, node.type->scalar);
    } else if (name == "__ebbtide_allocate") {
        result = allocated(*node.type->element, value(node[0]));
    } else if (count == 1 && name.find("operator_new") != std::string::npos) {
        result = b_.call("malloc", b_.types.of(*node.type), {value(node[0])});
    } else if (name == "__ebbtide_free" || name.find("operator_delete") != std::string::npos) {
        release(value(node[0]));
    } else if (name == "__ebbtide_is_borrowed") {
        result = b_.integer(is_borrowed(place(node[0])) ? 1 : 0, ir::Type::Bool);
    } else if (name == "__ebbtide_keep_size") {
        keep_size(value(node[0]));
    } else if (name == "__ebbtide_stop") {
        emit(stop(node[0][0].text));
    } else if (is_extremum(node)) {
        result = extremum(node);
    } else if ((name == "copy" || name == "copy_n") && count == 3 && is_pointer(0) && is_pointer(2) &&
               node[2].type->element->kind == Type::Scalar) {
        result = copy_range(node);
    } else if (name == "__builtin_memcpy" && addressed(node[0]) && addressed(node[1]) &&
               node[2].kind == Kind::Integer && node[2].integer == addressed(node[0])->type->bytes &&
               addressed(node[0])->type->spelling == addressed(node[1])->type->spelling) {
        // How an implicit assignment copies an array.
        const Code target = stable(place(*addressed(node[0])));
        copy(target, stable(place(*addressed(node[1]))), *addressed(node[0])->type);
        result = b_.address(target);
    } else {
        return false;
    }
    return true;
}

} // namespace ebbtide::frontend::cxx
