#include "frontend/fortran/snippets.h"

#include <algorithm>
#include <utility>

namespace ebbtide::frontend::fortran {
namespace {

/// Flang keeps no text for some designators, nor for the object of a bound call.
std::string_view text_of(const Node& designator) {
    if (!designator.text.empty()) return designator.text;
    const std::string_view base = text_of(designator.children.front());
    if (is(designator, "StructureComponent")) {
        const std::string_view name = designator.children.back().text;
        return {base.begin(), name.end()};
    }
    const char* end = base.data() + base.size();
    for (int depth = 0; *end != '\n' && (*end != ')' || depth > 1); ++end)
        depth += *end == '(' ? 1 : *end == ')' ? -1 : 0;
    return {base.begin(), end + 1};
}

bool is_designator(const Node& node) {
    return base_symbol(node) != nullptr && !is(node, "Keyword") && !is(node, "KindParam");
}

bool is_implied_do(const Node& node) { return node.kinds.front().ends_with("ImpliedDo"); }

std::string literal(const Constant& constant, const DataType& type, bool is_kind) {
    if (type.category == Category::Character) return string_literal(constant.text);
    const std::int64_t value = constant.integers.front();
    const std::string kind = type.kind != 4 && !is_kind ? "_" + std::to_string(type.kind) : "";
    if (type.category == Category::Logical) return (value != 0 ? ".true." : ".false.") + kind;
    return value < 0 ? "(" + std::to_string(value) + kind + ")" : std::to_string(value) + kind;
}

std::optional<std::string> intrinsic_type(const DataType& type) {
    static const std::map<Category, std::string> names = {{Category::Integer, "integer"},
                                                          {Category::Real, "real"},
                                                          {Category::Logical, "logical"},
                                                          {Category::Complex, "complex"}};
    if (names.contains(type.category)) return names.at(type.category) + "(" + std::to_string(type.kind) + ")";
    if (type.length) return "character(" + std::to_string(*type.length) + ")";
    return std::nullopt;
}

bool needs_interface(const Symbol& procedure) {
    const auto is_special = [](const Symbol* dummy) {
        return dummy && (is_handle(*dummy) || dummy->has("AssumedShape") || dummy->has("AssumedRank") ||
                         dummy->has("VALUE") || dummy->has("OPTIONAL") || dummy->type.is_polymorphic);
    };
    return procedure.has("BIND_C") || procedure.has("ELEMENTAL") ||
           std::ranges::any_of(procedure.members, is_special) ||
           (procedure.result && (!procedure.result->bounds.empty() || is_handle(*procedure.result)));
}

/// Its result says nothing of the value that it holds, and so would hide a derivative.
bool hides_value(const std::string& intrinsic) {
    return intrinsic == "transfer" || intrinsic.ends_with("c_f_pointer");
}

bool takes_address(const std::string& intrinsic) {
    return intrinsic == "loc" || intrinsic.ends_with("c_loc");
}

} // namespace

std::string SnippetWriter::rewritten(const Node& node, std::string_view text) {
    const Scoped outer(varying_);
    add(node);
    std::string result;
    const char* next = text.data();
    for (const auto& [start, edit] : std::exchange(edits_, {})) {
        if (start < next || start + edit.first > text.data() + text.size())
            unsupported(context_, "this statement cannot be kept as text",
                        "move it into a routine of its own");
        result.append(ir::escaped({next, start})).append(edit.second);
        next = start + edit.first;
    }
    return result + ir::escaped({next, text.data() + text.size()});
}

std::string SnippetWriter::operand(const Expr& expr, bool is_written) {
    const auto found =
        std::ranges::find_if(operands_, [&](const Expr& known) { return ir::same(known, expr); });
    const auto place = found - operands_.begin();
    if (found == operands_.end()) operands_.push_back(expr);
    if (is_written && expr->var) written_.insert(expr->var);
    return "$" + std::to_string(place);
}

ir::Stmt SnippetWriter::statement(std::string text, ir::Effect effect) {
    snippet_.text = std::move(text);
    return ir::opaque(snippet_, operands_, written_, effect, context_.position);
}

bool SnippetWriter::varies(const Node& node) const {
    bool found = false;
    for (const Node& part : node.children)
        walk(part, [&](const Node& inner) {
            found = found || (is(inner, "Designator") && varying_.contains(base_symbol(inner)));
            return !found;
        });
    return found;
}

void SnippetWriter::add(const Node& node) {
    if (is(node, "Keyword")) return;
    if (is_implied_do(node))
        for (const Node& part : node.children)
            if (const Node* index = is(part, "Name")                 ? &part
                                    : is(part, "AcImpliedDoControl") ? child(part, "Name")
                                                                     : nullptr)
                if (!is(*index, "Designator")) varying_.insert(index->symbol);
    if (is_call(node) && add_library_call(node)) return;
    if (is_call(node) && !is(node, "AssignmentStmt")) return add_call(node);
    if (is_call(node))
        unsupported(context_, "a defined assignment is not supported here", "call its subroutine by name");
    if (node.symbol && node.symbol->has("Namelist")) return add_namelist(node);
    if (node.symbol && node.symbol->has("PARAMETER")) return replace(node.text, constant(node));
    if (is_designator(node)) {
        const bool is_index = is(node, "Name") && !is(node, "Designator") && varying_.contains(node.symbol);
        const bool is_handle = is(node, "AllocateObject") || is(node, "PointerObject");
        const bool is_written = is_index || is_handle || is(node, "Variable");
        replace(text_of(node), designator(node, is_written));
        if (is(node, "InputItem") && node.type.category == Category::Integer)
            varying_.insert(base_symbol(node));
        return;
    }
    if (node.symbol && node.symbol->has("DerivedType") && !import(*node.symbol, node.text))
        unsupported(context_, node, "the type '" + node.symbol->name + "' cannot be named in this statement",
                    "use a variable of that type");
    if (node.symbol && is_procedure(*node.symbol))
        return name_procedure(node, *node.symbol, node.symbol->type);
    for (const Node& inner : node.children) add(inner);
}

bool SnippetWriter::import(const Symbol& symbol, std::string_view local) {
    if (!is_in_module(symbol) ||
        (symbol.has("ProcEntity") && symbol.has("EXTERNAL") && !has_interface(symbol)))
        return false;
    ir::Import import = import_of(symbol);
    import.is_private = import.is_private && !symbol.has("Library");
    import.local = local == import.name ? "" : std::string(local);
    if (std::ranges::count(snippet_.imports, import) == 0) snippet_.imports.push_back(std::move(import));
    return true;
}

std::string SnippetWriter::constant(const Node& name) {
    const Symbol& symbol = *name.symbol;
    const Category category = symbol.type.category;
    const bool is_plain =
        category == Category::Integer || category == Category::Logical || category == Category::Character;
    const bool is_kind = is(name, "KindParam");
    if (symbol.has("Library") && !is_kind && import(symbol, name.text)) return std::string(name.text);
    if (is_plain && symbol.initial && symbol.bounds.empty())
        return literal(*symbol.initial, symbol.type, is_kind);
    if (category != Category::Real && import(symbol, name.text)) return std::string(name.text);
    return value(lower_designator(context_, name), false);
}

/// One through an operator or a binding, which keeps its form. Returns false for any other call.
bool SnippetWriter::add_library_call(const Node& call) {
    const Node* bound = bound_designator(call);
    if (!bound && (is(call, "CallStmt") || is(call, "FunctionReference"))) return false;
    const std::vector<Target> targets = targets_of(context_.global.catalogue, call);
    const auto is_library = [](const Target& target) { return target.procedure->has("Library"); };
    if (targets.empty() || !std::ranges::all_of(targets, is_library)) return false;
    calls_library_ = true;
    const Symbol& callee = *callee_of(call);
    if (!bound) import(callee, callee.import_name);
    if (bound && !passed_index(callee)) add(bound->children.front());
    const Nodes actuals = arguments_of(call);
    for (std::size_t k = 0; k < actuals.size(); ++k)
        if (actuals[k])
            add_argument(*actuals[k], k < callee.members.size() ? callee.members[k] : nullptr, true);
    return true;
}

void SnippetWriter::add_call(const Node& call) {
    const Symbol* callee = callee_of(call);
    const bool is_named =
        (is(call, "CallStmt") || is(call, "FunctionReference")) && callee && !bound_designator(call);
    const bool can_stay = is_named && !callee->has("StmtFunction") && !is_procedure_variable(*callee);
    const bool can_be_lowered = !is(call, "CallStmt") && !varies(call);
    if (!can_stay && !can_be_lowered)
        unsupported(context_, call, "this call is not supported in this statement",
                    "store its result in a variable first");
    if (!can_stay) return replace(call.text, value(stored(context_, lower_value(context_, call)), false));
    if (can_be_lowered && source_of(context_.global.catalogue, *callee) && hoist(call)) return;
    const bool is_standard = is_intrinsic(*callee) || is_from_ieee_module(*callee);
    calls_library_ = calls_library_ || !is_standard;
    const Node& name = call.children.front().children.front();
    name_procedure(name, *callee, call.type);
    const Nodes actuals = arguments_of(call);
    for (std::size_t k = 0; k < actuals.size(); ++k) {
        if (!actuals[k]) continue;
        if (hides_value(callee->name) && (holds_reals(actuals[k]->type) || holds_reals(call.type)))
            unsupported(context_, call,
                        "'" + std::string(name.text) + "' of real data could hide a derivative",
                        "move it into a routine that carries no derivative");
        if (takes_address(callee->name)) calls_library_ = true;
        const bool may_write = !is_standard || is(call, "CallStmt") || takes_address(callee->name);
        add_argument(*actuals[k],
                     !is_intrinsic(*callee) && k < callee->members.size() ? callee->members[k] : nullptr,
                     may_write);
    }
}

/// Calls the function before the statement, if the IR can express that.
bool SnippetWriter::hoist(const Node& call) {
    const std::size_t statements = context_.out->size();
    const std::size_t temporaries = context_.to_free.size();
    try {
        replace(call.text, value(stored(context_, lower_value(context_, call)), false));
        return true;
    } catch (const ir::Refusal&) {
        context_.out->resize(statements);
        context_.to_free.resize(temporaries);
        return false;
    }
}

void SnippetWriter::add_argument(const Node& actual, const Symbol* dummy, bool may_write) {
    if (is(actual, "AltReturnSpec"))
        unsupported(context_, "an alternate return is not supported", "return a code in an argument");
    if (!may_write || !is_designator(actual) || base_symbol(actual)->has("PARAMETER")) return add(actual);
    const bool is_input =
        dummy && (dummy->has("VALUE") || (dummy->has("INTENT_IN") && !dummy->has("POINTER")));
    if (dummy && is_handle(*dummy) && !dummy->has("INTENT_IN"))
        forget_bounds(context_, lower_designator(context_, actual).var);
    if (!is_input || varies(actual) || base_symbol(actual)->has("Library"))
        return replace(text_of(actual), designator(actual, !is_input));
    // An element may stand for the array from there on, so it needs its Address even if it is only read.
    const Value storage = lower_designator(context_, actual);
    replace(text_of(actual), storage.regular && storage.type != ir::Type::Object
                                 ? operand(address_of(storage))
                                 : value(storage, false));
}

void SnippetWriter::name_procedure(const Node& name, const Symbol& procedure, const DataType& result) {
    if (is_procedure_variable(procedure))
        return replace(name.text, operand(procedure_operand(context_, name)));
    if (const Procedure* source = source_of(context_.global.catalogue, procedure)) {
        if (source->host)
            unsupported(context_, name,
                        "the internal procedure '" + procedure.name + "' is not supported in this statement",
                        "make it a module procedure");
        // The statement calls it, or gives it to a routine that may.
        std::vector<const Symbol*> reached;
        reached.reserve(source->outer_usage.mentions.size());
        for (const auto& [symbol, count] : source->outer_usage.mentions) reached.push_back(symbol);
        sort_captures(reached);
        for (const Symbol* symbol : reached)
            operand(ir::address(variable(context_, *symbol)), source->outer_usage.may_write(symbol));
    }
    // Flang puts the specific procedure in place of a generic name, which only a library's symbols bear.
    const bool is_generic_name =
        name.text != procedure.name && !procedure.has("Library") && !is_intrinsic(procedure);
    if (is_from_ieee_module(procedure)) {
        snippet_.imports.push_back({"ieee_arithmetic", std::string(name.text)});
        return;
    }
    if (is_generic_name) replace(name.text, procedure.name);
    if (procedure.has("INTRINSIC") && !is_in_module(procedure)) return;
    if (import(procedure, is_generic_name ? procedure.name : name.text) || is_intrinsic(procedure)) return;
    const std::optional<std::string> type = intrinsic_type(result);
    if (needs_interface(procedure) || (!type && result.category != Category::None))
        unsupported(context_, name,
                    "'" + procedure.name + "' needs its interface here, which is not in a module",
                    "move the interface block into a module");
    const std::string declaration =
        (type ? *type + ", external :: " : "external :: ") + ir::escaped(procedure.name);
    if (std::ranges::count(snippet_.declarations, declaration) == 0)
        snippet_.declarations.push_back(declaration);
}

void SnippetWriter::add_namelist(const Node& name) {
    std::string members;
    for (const Node& member : name.children) {
        const Var var = lower_designator(context_, member).var;
        if (!var)
            unsupported(context_, name, "'" + member.symbol->name + "' is not supported in a namelist",
                        "use a variable that the routine assigns");
        members += (members.empty() ? "" : ", ") + operand(ir::address(var), is(member, "Variable"));
    }
    replace(name.text, name.symbol->name);
    if (!import(*name.symbol, name.symbol->name))
        snippet_.declarations.push_back("namelist /" + name.symbol->name + "/ " + members);
}

std::string SnippetWriter::value(const Value& value, bool is_written) {
    const bool changes = is_written && value.var && value.var->scope != ir::Scope::Constant &&
                         (value.var->intent != ir::Intent::In || value.var->owner) &&
                         !context_.active_indices.contains(value.var);
    if (changes) written_.insert(value.var);
    if (value.is_array() && !value.regular) {
        if (changes)
            unsupported(context_, "a vector subscript is not supported in this statement",
                        "use an implied DO");
        return operand(address_of(copy_of(context_, value, "shown")));
    }
    if (value.regular && (changes || value.is_array() || value.is_handle)) return operand(address_of(value));
    const Expr scalar = operand_of(value);
    const bool is_bare = scalar->op == Op::Load || scalar->op == Op::Address || scalar->op == Op::Text;
    return is_bare ? operand(scalar) : "(" + operand(scalar) + ")";
}

std::string SnippetWriter::designator(const Node& node, bool is_written) {
    if (node.symbol && node.symbol->scope->kind == "ImpliedDos") {
        if (!context_.aliases.contains(node.symbol))
            context_.aliases[node.symbol] = whole(ir::temporary(node.symbol->name, ir::Type::I32));
        return value(context_.aliases.at(node.symbol), true);
    }
    // A library's own variables, such as MPI_IN_PLACE, are part of its state and not of the program's.
    if (node.symbol && node.symbol->has("Library") && !holds_reals(node.symbol->type) &&
        !is_handle(*node.symbol) && calls_library_ && is(node, "ActualArg") &&
        import(*node.symbol, node.symbol->name))
        return node.symbol->name;
    if (varies(node)) return spelled_out(node, is_written);
    if (const Symbol* base = base_symbol(node);
        base->has("PARAMETER") && base->type.category != Category::Real)
        return spelled_out(node, false);
    const Value storage = lower_designator(context_, node);
    // Its value before the statement will not do.
    if (!is_written && storage.regular && varying_.contains(base_symbol(node)))
        return operand(address_of(storage));
    return value(storage, is_written);
}

/// A designator as the source has it, with its whole variable as the operand.
std::string SnippetWriter::spelled_out(const Node& node, bool is_written) {
    if (node.symbol) return constant(node);
    const Node& base = node.children.front();
    if (base.symbol && base.symbol->has("AssocEntity") && !lower_designator(context_, base).whole)
        unsupported(context_, node, "an associate name is not supported in an implied DO",
                    "use the variable itself");
    std::string text = designator(base, is_written);
    if (is(node, "StructureComponent")) return text + "%" + std::string(node.children.back().text);
    if (is(node, "Substring")) {
        text += "(" + expression(node.children.back().children.front());
        return text + ":" + expression(node.children.back().children.back()) + ")";
    }
    for (std::size_t k = 1; k < node.children.size(); ++k)
        text += (k == 1 ? "(" : ", ") + expression(node.children[k]);
    return text + ")";
}

/// A subscript. Those that stand for a view of shared storage have no text.
std::string SnippetWriter::expression(const Node& expr) {
    if (is(expr, "Absent")) return "";
    if (is(expr, "SubscriptTriplet")) {
        std::string text = expression(expr.children[0]) + ":";
        text += expression(expr.children[1]);
        return is(expr.children[2], "Absent") ? text : text + ":" + expression(expr.children[2]);
    }
    if (!expr.text.empty()) {
        const Scoped outer(edits_, {});
        return rewritten(expr, expr.text);
    }
    if (expr.children.empty()) return literal(*expr.constant, expr.type, false);
    const std::string left = "(" + expression(expr.children[0]);
    return left + (is(expr, "Expr::Add") ? ") + (" : ")*(") + expression(expr.children[1]) + ")";
}

} // namespace ebbtide::frontend::fortran
