// What stays as text: printing, stopping, files, strings, clocks and variadic functions.
#include "frontend/clang/lower.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

const std::set<std::string> only_output{"printf", "puts",  "putchar", "perror",       "exit",
                                        "_Exit",  "abort", "trap",    "__assert_fail"};
const std::set<std::string> stream_output{"fprintf", "fputs", "fputc", "putc", "fflush"};
const std::set<std::string> clocks{"time", "clock_gettime", "gettimeofday", "getrusage", "timespec_get"};
const std::set<std::string> pure{"strcmp", "strncmp", "strcasecmp", "strncasecmp", "strlen", "memcmp"};

bool is_console(const Node* argument) {
    const Declaration* stream = argument->variable;
    return stream && stream->kind == Declaration::Global &&
           (stream->name == "stdout" || stream->name == "stderr");
}

/// Whether a routine of the IR should stand for a function of a system library: one that computes.
bool is_numeric(const Function& function) {
    bool has_pointers = false;
    bool has_arrays_of_reals = false;
    for (const Declaration* parameter : function.parameters) {
        const Type& type = *parameter->type;
        if (type.kind == Type::Scalar) continue;
        if (type.kind != Type::Pointer || type.element->kind != Type::Scalar) return false;
        has_pointers = true;
        has_arrays_of_reals |= ir::is_real(type.element->scalar);
    }
    return has_pointers == has_arrays_of_reals &&
           (function.result->kind == Type::Scalar || function.result->kind == Type::Void);
}

/// Gathers the operands of one statement.
class Operands {
public:
    Operands(Lowering& l, Block& out) : l_(l), out_(out) {}

    std::string text_of(const Node& node, bool may_write) {
        const Node* source = &without_casts(node);
        if (source->kind == Syntax::Other && source->text == "PredefinedExpr") source = source->children[0];
        if (source->kind == Syntax::String) return ir::escaped(string_literal(source->text));
        const Type& type = *node.type;
        if (type.kind == Type::Scalar) {
            const bool is_ambiguous =
                type.spelling.ends_with("long long") || (l_.unit.is_cxx && type.spelling == "char");
            const std::string value = add(outside_arrays(lower_value(l_, node, out_)));
            return is_ambiguous ? "(" + type.spelling + ")" + value : value;
        }
        if (type.kind != Type::Pointer && type.kind != Type::Function)
            return add(record_address(l_, lower_record(l_, node, out_), type, out_));
        if (is_null_pointer(node)) return l_.unit.is_cxx ? "nullptr" : "(void *)0";
        const Node& given = source->type->kind == Type::Pointer && pointee_of(l_, *source) ? *source : node;
        if (!pointee_of(l_, given)) return object(given);
        const std::string pointer = this->pointer(given, may_write && !type.element->is_const);
        const Type& pointee = *pointee_of(l_, given);
        const bool is_retyped =
            type.element->kind == Type::Void
                ? node.kind == Syntax::Cast && !type.element->is_const
                : type.element->spelling != pointee.spelling || pointee.kind == Type::Array;
        return is_retyped ? "(" + ir::escaped(type.spelling) + ")" + pointer : pointer;
    }

    /// A function of the program may reach globals that are not among its arguments.
    void add_globals_of(const Function& function, std::set<const Function*>& seen) {
        if (!seen.insert(&function).second) return;
        const Usage usage = usage_of(function, l_.flows);
        any_node(function.body, [&](const Node& node) {
            if (node.function) add_globals_of(l_.linker.definition(*node.function), seen);
            if (node.kind == Syntax::Call && !node[0].function)
                for (const Function* callee : l_.flows.candidates(called_type(node)))
                    add_globals_of(*callee, seen);
            if (node.variable && node.variable->kind == Declaration::Global && !node.variable->is_system)
                add_global(*node.variable, usage, &l_.linker.unit_of(function) == &l_.unit);
            return false;
        });
    }

    void finish(const std::string& text, ir::Effect effect, const Expr& target) {
        std::string statement = text + ";";
        if (target) {
            const bool is_handle = target->op == Op::Address;
            if (is_handle && (ir::is_real(target->type) ||
                              (target->var->object && l_.flows.holds_reals(*l_.layouts.element_type(
                                                          target->var, target->var->shape.size())))))
                refuse(l_.position,
                       "this pointer to reals comes from code that is not given, so it cannot be followed",
                       "add that file to the command, or move the call to a function that carries no "
                       "derivative");
            const std::string place = add(ir::address(target->var, target->operands));
            const bool needs_cast = is_handle && l_.unit.is_cxx;
            statement = place + " = " + (needs_cast ? "(__typeof__(" + place + "))" : "") + statement;
            written_.insert(target->var);
        }
        out_.push_back(ir::opaque(snippet_of(l_, statement), operands_, written_, effect, l_.position));
    }

private:
    std::string add(Expr operand) {
        operands_.push_back(std::move(operand));
        return "$" + std::to_string(operands_.size() - 1);
    }

    /// Passes can follow the elements that an assignment reads more closely than those of a text.
    Expr outside_arrays(const Expr& value) {
        const bool reads_reals = ir::any_node(value, [](const Expr& node) {
            return node->op == Op::Load && ir::is_array(node->var) && ir::is_real(node->type);
        });
        return reads_reals ? saved(l_, value, "value", out_) : value;
    }

    std::string object(const Node& node) {
        const Expr value = lower_object(l_, node, out_);
        // A callback such as that of `qsort` runs during the call.
        std::set<const Function*> seen;
        if (const Function* callback = known_function(l_, without_casts(node)))
            add_globals_of(*callback, seen);
        return value->op == Op::Text && value->operands.empty() ? value->snippet->text
                                                                : add(as_operand(value));
    }

    std::string pointer(const Node& node, bool may_write) {
        const Pointer pointer = lower_pointer(l_, node, out_);
        const Var& var = pointer.var;
        const bool is_to_pointer = pointer.subscripts.size() < var->shape.size();
        if (may_write && is_to_pointer && l_.flows.holds_reals(*pointee_of(l_, node)))
            refuse(node.position,
                   "code that is not given may set this pointer to reals, so it cannot be followed",
                   "add that file to the command, or move the call to a function that carries no derivative");
        if (may_write && var->scope != ir::Scope::Constant) written_.insert(var);
        const std::string operand = add(ir::address(var, pointer.subscripts));
        return is_to_pointer ? "&(" + operand + ")" : "&" + operand;
    }

    void add_global(const Declaration& global, const Usage& usage, bool is_in_this_file) {
        if (global.is_static && !is_in_this_file && !l_.flows.holds_reals(*global.type)) return;
        const Var var = place_of(l_, global, l_.position).at.var;
        if (!var || var->scope != ir::Scope::Global) return;
        const auto use = usage.find(&global);
        const bool is_only_read =
            global.type->is_const || use == usage.end() || use->second.is_only_indexed ||
            (!use->second.is_assigned && !use->second.address_taken &&
             !l_.flows.holds_pointers(*global.type) && global.type->kind != Type::Array);
        if (!is_only_read) written_.insert(var);
        if (globals_.insert(var).second) add(ir::address(var));
    }

    Lowering& l_;
    Block& out_;
    std::vector<Expr> operands_;
    ir::VarSet written_, globals_;
};

ir::Effect effect_of(const std::string& name, std::span<const Node* const> arguments) {
    if (pure.contains(name)) return ir::Effect::None;
    const bool is_output = only_output.contains(name) || clocks.contains(name) ||
                           (stream_output.contains(name) && std::ranges::any_of(arguments, is_console));
    return is_output ? ir::Effect::Output : ir::Effect::External;
}

} // namespace

ir::Snippet snippet_of(const Lowering& l, std::string text) {
    return {.text = std::move(text), .file = std::make_shared<const std::string>(l.unit.path)};
}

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

bool lower_opaque(Lowering& l, const Node& call, const Expr& target, Block& out) {
    const Function& callee = l.linker.definition(*call[0].function);
    const std::string name = library_name(l, call);
    const bool prints = only_output.contains(name) || stream_output.contains(name);
    const bool stays = name.empty()
                           ? !callee.body && ends_in_void(*callee.result) && callee.result->kind != Type::Void
                           : prints || !is_numeric(callee);
    if (!stays && !callee.is_variadic) return false;

    const auto arguments = std::span(call.children).subspan(1);
    Operands operands(l, out);
    std::string list;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        const bool is_formatted = name.ends_with("printf") && k >= callee.parameters.size();
        list += (k == 0 ? "" : ", ") + operands.text_of(*arguments[k], !prints && !is_formatted);
    }
    std::set<const Function*> seen;
    operands.add_globals_of(callee, seen);
    const std::string scope = callee.container.empty() ? "" : callee.container + "::";
    operands.finish(scope + callee.name + "(" + list + ")", effect_of(name, arguments), target);
    return true;
}

void lower_text(Lowering& l, const Node& node, const std::string& text, ir::Effect effect, const Expr& target,
                Block& out) {
    Operands operands(l, out);
    std::vector<std::string> words;
    words.reserve(node.children.size());
    for (const Node* child : node.children)
        words.push_back(operands.text_of(*child, node.kind == Syntax::Text));
    // The words are in the notation of a Snippet already, and its `$$` must stay so.
    std::string doubled = text;
    for (std::size_t at = doubled.find("$$"); at != std::string::npos; at = doubled.find("$$", at + 4))
        doubled.insert(at, "$$");
    if (doubled.ends_with(';')) doubled.pop_back();
    operands.finish(ir::filled_in(doubled, words), effect, target);
}

bool is_assertion(const Node& node) {
    if (node.kind != Syntax::If && node.kind != Syntax::Conditional) return false;
    const Node* failure = node.children[2];
    if (failure && failure->kind == Syntax::Block && failure->children.size() == 1)
        failure = failure->children[0];
    return failure && callee_name(*failure) == "__assert_fail";
}

} // namespace ebbtide::frontend::c
