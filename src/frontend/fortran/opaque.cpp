// Statements that stay as text: one line of free form.
#include "frontend/fortran/passive.h"
#include "frontend/fortran/snippets.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

std::string_view keyword_of(const Node& statement) {
    static const std::map<std::string_view, std::string_view> keywords = {
        {"PrintStmt", "print"},     {"WriteStmt", "write"},         {"ReadStmt", "read"},
        {"OpenStmt", "open"},       {"CloseStmt", "close"},         {"FlushStmt", "flush"},
        {"RewindStmt", "rewind"},   {"BackspaceStmt", "backspace"}, {"EndfileStmt", "end file"},
        {"InquireStmt", "inquire"}, {"StopStmt", "stop"},           {"CallStmt", "call"},
        {"WaitStmt", "wait"}};
    for (const std::string_view kind : statement.kinds)
        if (keywords.contains(kind)) return keywords.at(kind);
    return {};
}

/// Fixed form has lost its blanks, and a label may come first.
std::string_view after_keyword(std::string_view text, std::string_view keyword) {
    text.remove_prefix(text.find_first_not_of("0123456789 "));
    for (const char letter : keyword)
        if (letter != ' ') text.remove_prefix(text.find(letter) + 1);
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    return text.substr(0, text.find_last_not_of(" ;\n") + 1);
}

/// The items in the parentheses that `text` starts with, or else its first item.
std::vector<std::string_view> control_list(std::string_view text) {
    std::vector<std::string_view> items;
    const bool is_list = text.starts_with('(');
    std::size_t start = is_list ? 1 : 0;
    int depth = 0;
    for (std::size_t k = start; k < text.size(); ++k) {
        const char character = text[k];
        if (character == '\'' || character == '"') k = std::min(text.find(character, k + 1), text.size());
        if (depth == 0 && (character == ',' || character == ')')) {
            items.push_back(text.substr(start, k - start));
            if (character == ')' || !is_list) return items;
            start = k + 1;
        }
        depth += character == '(' ? 1 : character == ')' ? -1 : 0;
    }
    items.push_back(text.substr(start));
    return items;
}

std::string without_blanks(std::string_view text) {
    std::string tight(text);
    std::erase(tight, ' ');
    return tight;
}

/// Puts the text of a FORMAT statement in place of its label.
void write_in_format(Context& context, const Node& statement, std::string_view text, SnippetWriter& writer) {
    const Nodes formats = outermost(statement, "Format");
    if (formats.empty() || !is(*formats.front(), "Label")) return;
    const std::uint64_t label = formats.front()->label;
    const std::vector<std::string_view> items = control_list(text);
    for (std::size_t k = 0; k < items.size() && context.formats.contains(label); ++k) {
        const std::string item = without_blanks(items[k]);
        const bool is_named = item.starts_with("fmt=");
        const bool is_in_place =
            k == (text.starts_with('(') ? 1U : 0U) && item.find('=') == std::string::npos;
        if (is_named || is_in_place)
            return writer.replace(items[k].substr(items[k].find_first_of("0123456789")),
                                  string_literal(context.formats.at(label)));
    }
    unsupported(context, "the FORMAT of this statement was not found", "write the format as a string");
}

/// `err=`, `end=` and `eor=` become tests of the statement's IOSTAT.
struct Branches {
    Context& context;
    const Node& statement;
    Expr status;
    bool has_own_status = false;

    void remove_from(std::string_view text, SnippetWriter& writer) {
        if (!text.starts_with('(') ||
            (outermost(statement, "ErrLabel").empty() && outermost(statement, "EndLabel").empty() &&
             outermost(statement, "EorLabel").empty()))
            return;
        const std::vector<std::string_view> items = control_list(text);
        for (const std::string_view item : items)
            if (without_blanks(item).starts_with("iostat="))
                for (const Node* variable : outermost(statement, "Variable"))
                    if (variable->text.data() > item.data() &&
                        variable->text.data() < item.data() + item.size())
                        status = lower_scalar(context, *variable);
        has_own_status = status != nullptr;
        bool needs_status = !has_own_status;
        if (needs_status) status = ir::load(ir::temporary("status", ir::Type::I32));
        for (const std::string_view item : items) {
            const std::string tight = without_blanks(item);
            if (!tight.starts_with("err=") && !tight.starts_with("end=") && !tight.starts_with("eor="))
                continue;
            // The comma that goes with it is the one before, unless it is the first.
            const char* const start = item.data() - (item.data() == items.front().data() ? 0 : 1);
            if (needs_status)
                writer.replace(item, " iostat=" + writer.operand(ir::address(status->var), true));
            else
                writer.replace({start, item.size() + 1}, "");
            needs_status = false;
        }
    }

    void emit_tests() const {
        if (!status) return;
        const auto status_is = [&](Op op, int value) {
            return ir::apply(op, {status, ir::integer(value, status->type)});
        };
        const auto branch = [&](const char* kind, const Expr& test) {
            for (const Node* label : outermost(statement, kind))
                emit(context, ir::if_then(test, jump_to(context, jump_targets(*label).front())));
        };
        branch("EndLabel", status_is(Op::Equal, -1));
        branch("EorLabel", status_is(Op::Equal, -2));
        branch("ErrLabel", status_is(Op::Greater, 0));
        if (has_own_status) return;
        const ir::Stmt stop =
            ir::opaque({"error stop 'input or output failed'"}, {}, {}, ir::Effect::Output, context.position);
        emit(context, ir::if_then(status_is(Op::NotEqual, 0), {stop}));
    }
};

/// Whether nothing that it is given can come back through a later statement.
bool keeps_nothing(const Symbol& callee) {
    static const std::set<std::string_view> also = {"exit",  "abort", "flush",  "getarg",   "getenv",
                                                    "sleep", "srand", "fdate",  "idate",    "itime",
                                                    "dtime", "etime", "hostnm", "backtrace"};
    if (callee.name == "execute_command_line" || callee.name == "system") return false;
    return is_intrinsic(callee) || is_from_ieee_module(callee) || also.contains(callee.name);
}

ir::Effect effect_of(const Node& statement, const SnippetWriter& writer) {
    if (is(statement, "CallStmt"))
        return keeps_nothing(*callee_of(statement)) ? ir::Effect::Output : ir::Effect::External;
    if (is(statement, "PrintStmt") || is(statement, "StopStmt") || is(statement, "FlushStmt"))
        return ir::Effect::Output;
    if (writer.calls_library() || is(statement, "CarriesReals")) return ir::Effect::External;
    if (keyword_of(statement).empty()) return ir::Effect::None;
    const Nodes units = outermost(statement, "IoUnit");
    if (units.empty()) return ir::Effect::External;
    const Node& unit = *units.front();
    if (unit.type.category == Category::Character) return ir::Effect::None;
    const Constant* number = unit.children.empty() ? nullptr : unit.children[0].constant.get();
    const bool on_screen = is(unit, "Star") || (number && (number->integers == std::vector<std::int64_t>{6} ||
                                                           number->integers == std::vector<std::int64_t>{0}));
    return on_screen && is(statement, "WriteStmt") ? ir::Effect::Output : ir::Effect::External;
}

} // namespace

bool is_input_output(const Node& statement) {
    return !keyword_of(statement).empty() && !is(statement, "CallStmt");
}

void lower_opaque(Context& context, const Node& statement) {
    std::string keyword(keyword_of(statement));
    if (keyword == "stop" && after_keyword(statement.text, "").starts_with("error")) keyword = "error stop";
    const std::string_view text = after_keyword(statement.text, keyword);
    SnippetWriter writer(context);
    Branches branches{context, statement};
    if (is_input_output(statement)) {
        write_in_format(context, statement, text, writer);
        branches.remove_from(text, writer);
    }
    const std::string rest = writer.rewritten(statement, text);
    emit(context, writer.statement(keyword + (keyword.empty() || rest.empty() ? "" : " ") + rest,
                                   effect_of(statement, writer)));
    branches.emit_tests();
}

Value opaque_call(Context& context, const Node& call) {
    if (is(call, "CallStmt") || is(call, "AssignmentStmt")) {
        lower_opaque(context, call);
        return {};
    }
    SnippetWriter writer(context);
    const std::string text = writer.rewritten(call, call.text);
    const std::string name = callee_of(call)->name + "_result";
    const Value model{.type = type_of(context, call),
                      .axes = std::vector<Axis>(call.rank),
                      .object = object_type(context, call.type)};
    Value result = call.rank > 0 ? new_handle(context, name, model, ir::Storage::Allocatable)
                                 : new_variable(context, name, model.type, model.object);
    const std::string target = writer.operand(address_of(result), true);
    const bool is_pure = callee_of(call)->has("PURE") || !writer.calls_library();
    emit(context,
         writer.statement(target + " = " + text, is_pure ? ir::Effect::Output : ir::Effect::External));
    return result;
}

Expr opaque_function(Context& context, std::string_view name, ir::Type type, const Exprs& arguments) {
    const Var result = ir::temporary(std::string(name) + "_result", type);
    std::string text = "$0 = " + std::string(name);
    Exprs operands = {ir::address(result)};
    for (const Expr& argument : arguments) {
        text += (operands.size() == 1 ? "($" : ", $") + std::to_string(operands.size());
        operands.push_back(argument);
    }
    emit(context, ir::opaque({text + ")"}, std::move(operands), {result}, ir::Effect::None));
    return ir::load(result);
}

void lower_rejected(Context& context, const Node& statement) {
    const std::string& reason = statement.constant->text;
    const std::size_t end = reason.rfind('\n');
    unsupported(context, reason.substr(0, end), reason.substr(end + 1));
}

} // namespace ebbtide::frontend::fortran
