#include "frontend/fortran/catalogue.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace ebbtide::frontend::fortran {
namespace {

void add_procedure(const Node& node, const Procedure* host, Catalogue& catalogue) {
    const Symbol* symbol = child(node.children.front(), "Name")->symbol;
    if (symbol && symbol->has("Result")) symbol = symbol->scope->symbol;
    if (!symbol) return;
    Procedure& procedure = catalogue.procedures.emplace_back(Procedure{symbol, &node, host});
    catalogue.by_symbol[symbol] = &procedure;
    if (host)
        procedure.container = host->container;
    else if (is_in_module(*symbol))
        procedure.container = symbol->scope->symbol->name;
    else
        catalogue.externals[symbol->name] = &procedure;
    if (host || has_array_result(*symbol)) {
        const std::string stem = host ? host->symbol->name + "_" + symbol->name : symbol->name + "_into";
        procedure.lifted_name = unused_name(stem, catalogue.names);
        catalogue.names.insert(procedure.lifted_name);
    }
    if (const Node* contained = child(node, "InternalSubprogramPart"))
        for (const Node* inner : children(*contained, "InternalSubprogram"))
            if (!is(*inner, "CompilerDirective")) add_procedure(*inner, &procedure, catalogue);
}

void add_declarations(const Node& node, Catalogue& catalogue) {
    if (is(node, "TypeDeclarationStmt"))
        if (const Node* shared = child(node, "ArraySpec"))
            for (const Node* entity : children(node, "EntityDecl"))
                catalogue.array_specs[entity->children.front().symbol] = shared;
    catalogue.has_locks = catalogue.has_locks || is_lock(node);
    const Symbol* named = node.children.empty() ? nullptr : node.children.front().symbol;
    if (!named) return;
    if (const Node* spec = child(node, "ArraySpec")) catalogue.array_specs[named] = spec;
    if (is(node, "StmtFunctionStmt")) catalogue.statement_functions[named] = &node.children.back();
    if (is(node, "Association")) catalogue.associated[named] = base_symbol(node.children.back());
}

std::size_t size_of(const Usage& usage) {
    return usage.mentions.size() + usage.written.size() + usage.escaped.size() + usage.rebound.size();
}

/// Returns whether it found anything new.
bool summarise(Procedure& procedure, const Catalogue& catalogue) {
    Usage usage = usage_of(catalogue, *child(*procedure.node, "ExecutionPart"));
    std::vector<const Symbol*> interface = procedure.symbol->members;
    interface.push_back(procedure.symbol->result);
    for (const Symbol* dummy : interface) {
        if (!dummy) continue;
        if (dummy->has("INTENT_OUT")) usage.written.insert(dummy);
        if (dummy->has("INTENT_OUT") && is_handle(*dummy)) usage.rebound.insert(dummy);
        if (catalogue.array_specs.contains(dummy))
            usage.mentions.merge(usage_of(catalogue, *catalogue.array_specs.at(dummy)).mentions);
    }
    // A write through a pointer may reach any target.
    if (std::ranges::any_of(usage.written, [](const Symbol* symbol) { return symbol->has("POINTER"); }))
        for (const auto& [symbol, count] : usage.mentions)
            if (symbol->has("TARGET") || symbol->has("POINTER"))
                if (!symbol->has("INTENT_IN") || symbol->has("POINTER")) usage.written.insert(symbol);
    if (size_of(usage) == size_of(procedure.usage)) return false;

    const auto is_own = [&](const Symbol* symbol) { return is_inside(*symbol, *procedure.symbol); };
    Usage outer = usage;
    std::erase_if(outer.mentions, [&](const auto& entry) {
        return is_own(entry.first) || !is_variable(*entry.first) || entry.first->has("PARAMETER");
    });
    for (Symbols* symbols : {&outer.written, &outer.escaped, &outer.rebound}) std::erase_if(*symbols, is_own);
    procedure.usage = std::move(usage);
    procedure.outer_usage = std::move(outer);
    return true;
}

/// The variable that `statement` gives a value, or storage, without reading the old one; or null.
const Symbol* overwritten_by(const Node& statement, const Catalogue& catalogue) {
    const bool binds = is(statement, "PointerAssignmentStmt");
    if (!do_index(statement) && !binds && !is(statement, "AssignmentStmt")) return nullptr;
    const Symbol* symbol = do_index(statement) ? do_index(statement) : statement.children.front().symbol;
    if (!symbol || is_handle(*symbol) != binds || symbol->has("TARGET")) return nullptr;
    const Node& definition = do_index(statement) ? statement.children.front() : statement;
    return usage_of(catalogue, definition).mentions[symbol] == 1 ? symbol : nullptr;
}

/// The pointers to which `statement` gives new storage without looking at the old.
Symbols allocated_by(const Node& statement, const Catalogue& catalogue) {
    Symbols pointers;
    if (!is(statement, "AllocateStmt")) return pointers;
    Usage usage = usage_of(catalogue, statement);
    for (const Symbol* symbol : usage.rebound)
        if (symbol->has("POINTER") && usage.mentions[symbol] == 1 &&
            std::ranges::any_of(outermost(statement, "AllocateObject"),
                                [&](const Node* object) { return object->symbol == symbol; }))
            pointers.insert(symbol);
    return pointers;
}

bool has_jump(const Node& code) {
    return std::ranges::any_of(std::array{"GotoStmt", "ComputedGotoStmt", "ArithmeticIfStmt"},
                               [&](const char* jump) { return !outermost(code, jump).empty(); });
}

/// Finds the variables whose values on entry a procedure may use.
struct EntryValues {
    const Catalogue& catalogue;
    bool has_jumps = false;
    Symbols overwritten;
    Symbols read;

    /// `set` have been overwritten on the way here. A jump may pass over what follows it.
    void add_block(const Node& block, Symbols set, bool runs_in_order) {
        for (const Node& statement : block.children) {
            if (runs_in_order) {
                Symbols fresh = allocated_by(statement, catalogue);
                if (const Symbol* symbol = overwritten_by(statement, catalogue)) fresh.insert(symbol);
                overwritten.insert(fresh.begin(), fresh.end());
                set.merge(fresh);
            }
            add(statement, set);
            runs_in_order = runs_in_order && !(has_jumps && has_jump(statement));
        }
    }

    void add(const Node& code, const Symbols& set) {
        if (is(code, "Block")) return add_block(code, set, !has_jumps);
        if (!outermost(code, "Block").empty()) {
            for (const Node& part : code.children) add(part, set);
            return;
        }
        for (const auto& [symbol, count] : usage_of(catalogue, code).mentions)
            if (!set.contains(symbol)) read.insert(symbol);
    }
};

void classify_saves(const Procedure& procedure, Catalogue& catalogue) {
    const auto is_own_save = [&](const Symbol* symbol) {
        return symbol && symbol->has("Saved") && is_inside(*symbol, *procedure.symbol);
    };
    bool any = false;
    for (const auto& [symbol, count] : procedure.usage.mentions) {
        if (!is_own_save(symbol)) continue;
        any = true;
        if (symbol->initial && !procedure.usage.may_write(symbol) && !symbol->has("TARGET"))
            catalogue.constant_saves.insert(symbol);
    }
    if (!any || procedure.symbol->has("RECURSIVE")) return;
    const Node& body = child(*procedure.node, "ExecutionPart")->children.front();
    EntryValues entry{catalogue, has_jump(body)};
    entry.add_block(body, {}, true);
    for (const auto& [symbol, count] : procedure.usage.mentions)
        if (is_own_save(symbol) && entry.overwritten.contains(symbol) && !entry.read.contains(symbol))
            catalogue.needless_saves.insert(symbol);
}

void list_captures(Procedure& procedure, const Catalogue& catalogue) {
    for (const auto& [symbol, count] : procedure.outer_usage.mentions)
        if (is_inside(*symbol, *procedure.host->symbol) && !catalogue.constant_saves.contains(symbol) &&
            !symbol->scope->symbol->has("StmtFunction"))
            procedure.captured.push_back(symbol);
    std::ranges::sort(procedure.captured, {}, [](const Symbol* symbol) {
        return std::tie(symbol->position.line, symbol->position.column, symbol->name);
    });
}

} // namespace

void fill_catalogue(const Tree& tree, Catalogue& catalogue) {
    for (const Symbol& symbol : tree.symbols) catalogue.names.insert(symbol.name);
    for (const Node& file : tree.files)
        for (const Node& unit : file.children) {
            walk(unit, [&](const Node& node) {
                add_declarations(node, catalogue);
                return true;
            });
            if (is(unit, "MainProgram") || is(unit, "Submodule")) continue;
            walk(unit, [&](const Node& node) {
                if (!is(node, "SubroutineSubprogram") && !is(node, "FunctionSubprogram")) return true;
                add_procedure(node, nullptr, catalogue);
                return false;
            });
        }
    for (bool grew = true; grew;) {
        grew = false;
        for (Procedure& procedure : catalogue.procedures) grew = summarise(procedure, catalogue) || grew;
    }
    // Hosts come before their internal procedures.
    for (Procedure& procedure : catalogue.procedures) {
        classify_saves(procedure, catalogue);
        if (procedure.host) list_captures(procedure, catalogue);
    }
}

const Procedure* source_of(const Catalogue& catalogue, const Symbol& callee) {
    if (catalogue.by_symbol.contains(&callee)) return catalogue.by_symbol.at(&callee);
    const bool external = !is_intrinsic(callee) && !callee.has("Dummy") && !callee.has("POINTER") &&
                          !callee.has("StmtFunction") && (callee.has("EXTERNAL") || !is_in_module(callee));
    const auto found = external ? catalogue.externals.find(callee.name) : catalogue.externals.end();
    if (found == catalogue.externals.end()) return nullptr;
    const bool same_name = !callee.has("BIND_C") || callee.binding == found->second->symbol->binding;
    return same_name ? found->second : nullptr;
}

bool has_array_result(const Symbol& procedure) {
    return procedure.result && !procedure.result->bounds.empty();
}

bool is_lock(const Node& node) {
    return is(node, "OpenMPCriticalConstruct") || is(node, "OpenMPAtomicConstruct") ||
           (is(node, "OmpBlockDirective") && node.text.starts_with("ordered"));
}

std::string unused_name(const std::string& stem, const std::set<std::string>& taken) {
    // Fortran allows 63 characters, and derivatives add suffixes.
    const std::string start = stem.substr(0, 48);
    std::string name = start;
    for (int number = 2; taken.contains(name); ++number) name = start + std::to_string(number);
    return name;
}

} // namespace ebbtide::frontend::fortran
