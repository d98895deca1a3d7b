// Calls of the C library that stay as text: printing, stopping, files and strings.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

const std::set<std::string> only_output{"printf", "puts",  "putchar", "perror",       "exit",
                                        "_Exit",  "abort", "trap",    "__assert_fail"};
const std::set<std::string> stream_output{"fprintf", "fputs", "fputc", "putc", "fflush"};

std::string string_literal(const std::string& bytes) {
    std::string text = "\"";
    for (const char byte : bytes) {
        const auto code = static_cast<unsigned char>(byte);
        if (byte == '\n')
            text += "\\n";
        else if (byte == '"' || byte == '\\' || (byte == '?' && text.back() == '?'))
            text += {'\\', byte};
        else if (code >= ' ' && code <= '~')
            text += byte;
        else
            text += {'\\', static_cast<char>('0' + code / 64), static_cast<char>('0' + code / 8 % 8),
                     static_cast<char>('0' + code % 8)};
    }
    return text + "\"";
}

/// A global such as `stderr`, which any function of the file can name.
const Declaration* stream_of(const Node& argument) {
    const bool is_stream =
        argument.kind == Syntax::Variable && argument.variable->kind == Declaration::Global &&
        argument.type->kind == Type::Pointer && argument.type->element->spelling == "struct _IO_FILE";
    return is_stream ? argument.variable : nullptr;
}

bool is_console(const Node* argument) {
    const Declaration* stream = stream_of(*argument);
    return stream && (stream->name == "stdout" || stream->name == "stderr");
}

/// Whether a routine of the IR can have this parameter.
bool is_numeric(const Declaration* parameter) {
    const Type& type = *parameter->type;
    return type.kind == Type::Scalar || (type.kind == Type::Pointer && ir::is_real(type.element->scalar));
}

/// Each argument goes through a variable with a name of its own, which no later renaming can capture.
std::string argument_text(Lowering& l, const Node& argument, bool may_write, ir::Stmt& opaque, Block& out) {
    const Node* source = &without_casts(argument);
    if (source->kind == Syntax::Other && source->text == "PredefinedExpr") source = source->children[0];
    if (source->kind == Syntax::String) return string_literal(source->text);
    if (const Declaration* stream = stream_of(*source)) return stream->name;
    const bool is_pointer = argument.type->kind == Type::Pointer;
    if (is_pointer && is_null_pointer(argument)) return "(void *)0";
    if (argument.kind == Syntax::Integer && argument.type->scalar == ir::Type::I32)
        return std::to_string(argument.integer);

    const std::string name = l.linker.unique_name(source->variable ? source->variable->name : "argument");
    ir::Variable properties;
    Expr value;
    if (is_pointer) {
        value = address_of(lower_pointer(l, argument, out));
        may_write = may_write && !argument.type->element->is_const;
        properties = {.type = value->type,
                      .storage = ir::Storage::Pointer,
                      .shape = {{ir::integer(0), nullptr}},
                      .intent = may_write ? ir::Intent::Unknown : ir::Intent::In,
                      .spelling = value->var->spelling};
    } else {
        value = lower_value(l, argument, out);
        properties = variable_of(l, *argument.type, {});
    }
    properties.name = name;
    properties.generated = true;
    const Var carrier = make_local(l, properties);
    out.push_back(is_pointer ? ir::bind(carrier, value, l.position)
                             : ir::assign(ir::load(carrier), value, l.position));
    opaque.arguments.push_back(ir::address(carrier));
    if (is_pointer && may_write) opaque.written.insert(carrier);
    return name;
}

} // namespace

bool lower_opaque(Lowering& l, const Node& call, const Expr& target, Block& out) {
    const std::string name = library_name(l, call);
    if (name.empty()) return false;
    const Function& callee = *call[0].function;
    const bool prints = only_output.contains(name) || stream_output.contains(name);
    if (!prints && !callee.is_variadic && std::ranges::all_of(callee.parameters, is_numeric) &&
        callee.result->kind != Type::Pointer)
        return false;
    if (target && target->op == Op::Address)
        refuse(call.position, "the pointer that '" + name + "' returns cannot be followed",
               "move the call to a function of its own that carries no derivative");

    const auto arguments = std::span(call.children).subspan(1);
    const bool is_output =
        only_output.contains(name) || (prints && std::ranges::any_of(arguments, is_console));
    ir::Stmt opaque{.kind = ir::Kind::Opaque,
                    .position = l.position,
                    .effect = is_output ? ir::Effect::Output : ir::Effect::External};
    std::string list;
    for (const Node* argument : arguments)
        list += (list.empty() ? "" : ", ") + argument_text(l, *argument, !prints, opaque, out);
    std::string text = callee.name + "(" + list + ");";
    if (target) {
        target->var->name = l.linker.unique_name(target->var->name);
        text = target->var->name + " = " + text;
        opaque.written.insert(target->var);
    }
    opaque.snippet = std::make_shared<const ir::Snippet>(ir::Snippet{ir::escaped(text)});
    out.push_back(std::move(opaque));
    return true;
}

bool is_assertion(const Node& node) {
    if (node.kind != Syntax::If && node.kind != Syntax::Conditional) return false;
    const Node* failure = node.children[2];
    if (failure && failure->kind == Syntax::Block && failure->children.size() == 1)
        failure = failure->children[0];
    return failure && callee_name(*failure) == "__assert_fail";
}

} // namespace ebbtide::frontend::c
