// Statements that stay as text: one line of free form that names nothing but intrinsics and its variables.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

std::string_view keyword_of(const Node& statement) {
    static const std::map<std::string_view, std::string_view> keywords = {
        {"PrintStmt", "print"},     {"WriteStmt", "write"},         {"ReadStmt", "read"},
        {"OpenStmt", "open"},       {"CloseStmt", "close"},         {"FlushStmt", "flush"},
        {"RewindStmt", "rewind"},   {"BackspaceStmt", "backspace"}, {"EndfileStmt", "end file"},
        {"InquireStmt", "inquire"}, {"StopStmt", "stop"},           {"CallStmt", "call"}};
    for (const std::string_view kind : statement.kinds)
        if (keywords.contains(kind)) return keywords.at(kind);
    return {};
}

std::string in_quotes(std::string_view text) {
    std::string literal = "'";
    for (const char character : text) literal.append(character == '\'' ? 2 : 1, character);
    return literal + "'";
}

/// A variable whose name no other has. It is set to `value`, if there is one.
Var named_copy(Context& context, const std::string& stem, ir::Type type, const Expr& value) {
    std::string name = unused_name(stem, context.global.catalogue.names);
    for (int number = 2; context.names_in_text.contains(name); ++number)
        name = unused_name(stem + "_" + std::to_string(number), context.global.catalogue.names);
    context.names_in_text.insert(name);
    Var var = ir::temporary(name, type);
    if (value) emit(context, ir::assign(ir::load(var), value));
    return var;
}

/// Where the label of the format stands in `text`, which is what follows the keyword.
std::string_view find_format_label(std::string_view text, std::uint64_t label) {
    int depth = 0;
    std::string before; // Without blanks.
    for (std::size_t k = 0; k < text.size(); ++k) {
        const bool starts_item = before.empty() || before.ends_with(",") || before.ends_with("fmt=");
        const std::string_view digits = text.substr(k, text.find_first_not_of("0123456789", k) - k);
        if (depth <= 1 && starts_item && !digits.empty() &&
            std::strtoull(std::string(digits).c_str(), nullptr, 10) == label)
            return digits;
        depth += text[k] == '(' ? 1 : text[k] == ')' ? -1 : 0;
        if (text[k] != ' ') before.push_back(text[k]);
    }
    return {};
}

struct Rewriter {
    Context& context;
    const Usage& usage;
    std::string_view text; ///< After the keyword.
    std::map<const char*, std::pair<std::size_t, std::string>> edits;
    ir::VarSet named;

    void replace(std::string_view part, std::string with) {
        edits[part.data()] = {part.size(), std::move(with)};
    }

    void name_variable(const Node& node, const Var& var) {
        named.insert(var);
        replace(node.text, var->name);
    }

    void add_name(const Node& name) {
        const Symbol& symbol = *name.symbol;
        if (!is_constant(context, symbol) || !symbol.initial || !symbol.bounds.empty() ||
            symbol.type.category == Category::Real)
            return name_variable(name, variable(context, symbol));
        if (symbol.type.category == Category::Character)
            return replace(name.text, in_quotes(symbol.initial->text));
        const std::int64_t value = symbol.initial->integers.front();
        if (symbol.type.category == Category::Logical)
            return replace(name.text, value != 0 ? ".true." : ".false.");
        const bool wide = symbol.type.kind == 8 && !is(name, "KindParam");
        const std::string digits = std::to_string(value) + (wide ? "_8" : "");
        replace(name.text, value < 0 ? "(" + digits + ")" : digits);
    }

    /// Whether the text of this part would mean nothing in another routine.
    bool is_foreign(const Node& node) const {
        const Symbol* base = base_symbol(node);
        if (base) return base->has("AssocEntity");
        const Symbol* callee = is_call(node) ? callee_of(node) : nullptr;
        return is_call(node) && (!callee || !callee->has("INTRINSIC") || is_in_module(*callee));
    }

    void add(const Node& node, bool in_implied_do) {
        if (is(node, "Keyword") || is(node, "ProcedureDesignator")) return;
        if (is(node, "ErrLabel") || is(node, "EndLabel") || is(node, "EorLabel") || is(node, "AltReturnSpec"))
            unsupported(context, "a jump out of an I/O statement or a call is not supported",
                        "test IOSTAT instead");
        if (is(node, "Format") && is(node, "Label")) {
            const std::string_view label = find_format_label(text, node.label);
            if (label.empty() || !context.formats.contains(node.label))
                unsupported(context, "the FORMAT of this statement was not found",
                            "write the format as a string");
            return replace(label, in_quotes(context.formats.at(node.label)));
        }
        if (is_foreign(node)) {
            const bool may_be_written =
                base_symbol(node) && (!usage.written.empty() || !usage.escaped.empty());
            if (in_implied_do || node.rank > 0 || may_be_written)
                unsupported(context, node,
                            "'" + std::string(node.text) + "' is not supported in this statement",
                            "use a variable in its place");
            return name_variable(
                node, named_copy(context, "shown", type_of(context, node), lower_scalar(context, node)));
        }
        if (node.symbol) return add_name(node);
        for (const Node& inner : node.children)
            add(inner, in_implied_do || node.kinds.front().ends_with("ImpliedDo"));
    }

    std::string result() const {
        std::string rewritten;
        const char* next = text.data();
        for (const auto& [start, edit] : edits) {
            rewritten.append(next, start).append(edit.second);
            next = start + edit.first;
        }
        return rewritten.append(next, text.data() + text.size());
    }
};

/// Fixed form has lost its blanks, and a label may come first.
std::string_view after_keyword(std::string_view text, std::string_view keyword) {
    text.remove_prefix(text.find_first_not_of("0123456789 "));
    for (const char letter : keyword)
        if (letter != ' ') text.remove_prefix(text.find(letter) + 1);
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    return text.substr(0, text.find_last_not_of(" ;\n") + 1);
}

ir::Effect effect_of(const Node& statement) {
    if (is(statement, "CallStmt")) {
        const std::string& name = callee_of(statement)->name;
        const bool harmless = name == "cpu_time" || name == "system_clock" || name == "date_and_time" ||
                              name == "exit" || name == "abort" || name == "flush";
        return harmless ? ir::Effect::Output : ir::Effect::External;
    }
    if (is(statement, "PrintStmt") || is(statement, "StopStmt") || is(statement, "FlushStmt"))
        return ir::Effect::Output;
    const Node* unit = is(statement, "WriteStmt") ? child(statement, "IoUnit") : nullptr;
    const Constant* number = unit && !unit->children.empty() ? unit->children[0].constant.get() : nullptr;
    const bool on_screen =
        (unit && is(*unit, "Star")) || (number && (number->integers == std::vector<std::int64_t>{6} ||
                                                   number->integers == std::vector<std::int64_t>{0}));
    return on_screen ? ir::Effect::Output : ir::Effect::External;
}

} // namespace

bool is_input_output(const Node& statement) {
    return !keyword_of(statement).empty() && !is(statement, "CallStmt");
}

void lower_opaque(Context& context, const Node& statement) {
    std::string_view keyword = keyword_of(statement);
    if (keyword == "stop" && after_keyword(statement.text, "").starts_with("error")) keyword = "error stop";
    const Usage usage = usage_of(context.global.catalogue, statement);
    Rewriter rewriter{context, usage, after_keyword(statement.text, keyword)};
    for (const Node& part : statement.children) rewriter.add(part, false);
    const std::string text = std::string(keyword) + (rewriter.text.empty() ? "" : " " + rewriter.result());
    ir::Stmt opaque = ir::opaque({ir::escaped(text)}, {}, {}, effect_of(statement));
    for (const Var& var : rewriter.named) {
        opaque.arguments.push_back(ir::address(var));
        const bool changeable = var->scope != ir::Scope::Constant && var->intent != ir::Intent::In &&
                                !context.active_indices.contains(var) && context.symbols.contains(var);
        if (changeable && usage.may_write(context.symbols.at(var))) opaque.written.insert(var);
    }
    emit(context, std::move(opaque));
}

Expr opaque_function(Context& context, std::string_view name, ir::Type type, const Exprs& arguments) {
    const Var result = named_copy(context, std::string(name) + "_result", type, nullptr);
    std::string text = result->name + " = " + std::string(name);
    Exprs operands;
    for (const Expr& argument : arguments) {
        const Var copy = named_copy(context, std::string(name) + "_argument", argument->type, argument);
        text += (operands.empty() ? "(" : ", ") + copy->name;
        operands.push_back(ir::address(copy));
    }
    emit(context, ir::opaque({text + ")"}, std::move(operands), {result}, ir::Effect::Output));
    return ir::load(result);
}

} // namespace ebbtide::frontend::fortran
