#include "frontend/fortran/catalogue.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace ebbtide::frontend::fortran {
namespace {

bool has_jump(const Node& code) {
    return std::ranges::any_of(std::array{"GotoStmt", "ComputedGotoStmt", "ArithmeticIfStmt", "ErrLabel",
                                          "EndLabel", "EorLabel", "AltReturnSpec"},
                               [&](const char* jump) { return !outermost(code, jump).empty(); });
}

/// `module procedure` repeats no declaration, so its bounds are those of the interface, under its own names.
void inherit_bounds(const Symbol& procedure, Catalogue& catalogue) {
    std::vector<std::pair<const Symbol*, const Symbol*>> pairs = {
        {procedure.interface->result, procedure.result}};
    for (std::size_t k = 0; k < std::min(procedure.members.size(), procedure.interface->members.size()); ++k)
        pairs.emplace_back(procedure.interface->members[k], procedure.members[k]);
    const std::function<void(Node&)> rename = [&](Node& node) {
        for (const auto& [declared, own] : pairs)
            if (declared && node.symbol == declared) node.symbol = own;
        for (Node& inner : node.children) rename(inner);
    };
    for (const auto& [declared, own] : pairs) {
        if (!declared || !catalogue.array_specs.contains(declared)) continue;
        Node& spec = catalogue.made_nodes.emplace_back(*catalogue.array_specs.at(declared));
        rename(spec);
        catalogue.array_specs[own] = &spec;
    }
}

/// A main program need not have a name.
const Symbol* symbol_of(const Node& unit, const Tree& tree, Catalogue& catalogue) {
    if (!is(unit, "MainProgram")) {
        const Symbol* symbol = child(unit.children.front(), "Name")->symbol;
        return symbol && symbol->has("Result") ? symbol->scope->symbol : symbol;
    }
    if (const Node* heading = child(unit, "ProgramStmt")) return child(*heading, "Name")->symbol;
    const auto scope = std::ranges::find_if(
        tree.scopes, [](const Scope& one) { return one.kind == "MainProgram" && !one.symbol; });
    if (scope == tree.scopes.end()) return nullptr;
    return &catalogue.made_symbols.emplace_back(Symbol{.name = unused_name("main", catalogue.names),
                                                       .traits = {"MainProgram"},
                                                       .scope = scope->parent,
                                                       .inner = &*scope});
}

Procedure& add_one(const Symbol* symbol, const Node& node, const Procedure* host, Catalogue& catalogue) {
    Procedure& procedure = catalogue.procedures.emplace_back(Procedure{symbol, &node, host});
    procedure.position = node.position.file ? node.position : node.children.back().position;
    catalogue.by_symbol[symbol] = &procedure;
    if (symbol->interface) catalogue.by_symbol[symbol->interface] = &procedure;
    if (symbol->interface && is(node, "SeparateModuleSubprogram")) inherit_bounds(*symbol, catalogue);
    if (host) {
        procedure.container = host->container;
        procedure.submodule = host->submodule;
    } else if (is_in_module(*symbol)) {
        procedure.container = module_of(*symbol)->name;
        if (symbol->scope->symbol->has("Submodule")) procedure.submodule = symbol->scope->symbol->name;
    } else if (!is(node, "MainProgram")) {
        catalogue.externals[symbol->name] = &procedure;
    }
    if (!host)
        catalogue.keys.insert((procedure.container.empty() ? "" : procedure.container + "::") + symbol->name);
    // One with alternate returns becomes a function that gives the number of the label to go to, or 0.
    if (host || has_result_argument(*symbol) || std::ranges::count(symbol->members, nullptr) > 0) {
        const std::string stem = host ? host->symbol->name + "_" + symbol->name : symbol->name + "_into";
        procedure.lifted_name = unused_name(stem, catalogue.names);
        catalogue.names.insert(procedure.lifted_name);
    }
    return procedure;
}

/// A copy of `unit` with the statements that can run from `entry` on, or from the top if that is null.
const Node& from_entry(const Node& unit, const Node* entry, Catalogue& catalogue) {
    const Node& all = child(unit, "ExecutionPart")->children.front();
    const bool is_among =
        std::ranges::any_of(all.children, [&](const Node& statement) { return &statement == entry; });
    std::vector<Node> kept;
    bool runs = !is_among;
    bool may_jump = false;
    for (const Node& statement : all.children) {
        if (is(statement, "FormatStmt") || (runs && !is(statement, "EntryStmt"))) kept.push_back(statement);
        may_jump = may_jump || (runs && has_jump(statement));
        if (is(statement, "ReturnStmt") && !may_jump) runs = false;
        if (&statement == entry) runs = true;
    }
    Node& copy = catalogue.made_nodes.emplace_back(unit);
    for (Node& part : copy.children)
        if (is(part, "ExecutionPart")) part.children.front().children = kept;
    return copy;
}

void add_procedure(const Node& node, const Procedure* host, const Tree& tree, Catalogue& catalogue) {
    const Symbol* symbol = symbol_of(node, tree, catalogue);
    if (!symbol) return;
    const Nodes entries = outermost(node, "EntryStmt");
    Procedure& procedure =
        add_one(symbol, entries.empty() ? node : from_entry(node, nullptr, catalogue), host, catalogue);
    if (!entries.empty()) procedure.all_entries = &node;
    for (const Node* entry : entries) {
        const Symbol* named = entry->children.front().symbol;
        const auto declared = std::ranges::find_if(tree.symbols, [&](const Symbol& one) {
            return one.has("Entry") && named && one.name == named->name && one.scope == symbol->scope;
        });
        if (declared == tree.symbols.end()) continue;
        Symbol& own = catalogue.made_symbols.emplace_back(*declared);
        own.inner = symbol->inner;
        Procedure& other = add_one(&own, from_entry(node, entry, catalogue), nullptr, catalogue);
        other.all_entries = &node;
        other.position = entry->position;
        catalogue.by_symbol[&*declared] = &other;
    }
    if (const Node* contained = child(node, "InternalSubprogramPart"))
        for (const Node* inner : children(*contained, "InternalSubprogram"))
            if (!is(*inner, "CompilerDirective")) add_procedure(*inner, &procedure, tree, catalogue);
}

void add_type(const Node& definition, Catalogue& catalogue) {
    const Symbol* type = child(definition.children.front(), "Name")->symbol;
    if (type && type->has("Generic")) type = type->target;
    if (!type) return;
    catalogue.types.push_back(type);
    if (const Symbol* parent = parent_type(*type)) catalogue.extensions[parent].push_back(type);
    if (type->has("Sequence") || type->has("BIND_C"))
        catalogue.sequence_types.insert(
            is_in_module(*type) ? catalogue.sequence_types.begin() : catalogue.sequence_types.end(), type);
    for (const Node* generic : outermost(definition, "TypeBoundGenericStmt"))
        if (!outermost(*generic, "GenericSpec::Assignment").empty()) catalogue.assigned_by_call.insert(type);
}

void take_address(const Symbol* symbol, Catalogue& catalogue) {
    if (!symbol || !is_procedure(*symbol) || is_procedure_variable(*symbol) || is_intrinsic(*symbol)) return;
    if (const Procedure* source = source_of(catalogue, *symbol)) symbol = source->symbol;
    if (std::ranges::count(catalogue.address_taken, symbol) == 0) catalogue.address_taken.push_back(symbol);
}

void add_declarations(const Node& node, Catalogue& catalogue) {
    if (is(node, "TypeDeclarationStmt"))
        if (const Node* shared = child(node, "ArraySpec"))
            for (const Node* entity : children(node, "EntityDecl"))
                catalogue.array_specs[entity->children.front().symbol] = shared;
    catalogue.has_locks = catalogue.has_locks || is_lock(node);
    if (is(node, "DerivedTypeDef")) add_type(node, catalogue);
    if (is(node, "SelectTypeConstruct") || is(node, "SelectRankConstruct"))
        for (std::size_t k = 1; k + 1 < node.children.size(); ++k)
            if (const Symbol* name = guarded_symbol(node, node.children[k]))
                catalogue.associated[name] = &node.children.front().children.back();
    const Symbol* named = node.children.empty() ? nullptr : node.children.front().symbol;
    if (!named) return;
    if (const Node* spec = child(node, "ArraySpec")) catalogue.array_specs[named] = spec;
    if (is(node, "StmtFunctionStmt")) catalogue.statement_functions[named] = &node.children.back();
    if (is(node, "Association")) catalogue.associated[named] = &node.children.back();
}

std::size_t size_of(const Usage& usage) {
    return usage.mentions.size() + usage.written.size() + usage.escaped.size() + usage.rebound.size() +
           usage.parts_written.size() + usage.parts_rebound.size() + (usage.writes_indirectly ? 1 : 0) +
           (usage.asks_type ? 1 : 0) + usage.callees.size();
}

/// Returns whether it found anything new.
bool summarise(Procedure& procedure, const Catalogue& catalogue) {
    Usage usage = usage_of(catalogue, *child(*procedure.node, "ExecutionPart"));
    std::vector<const Symbol*> interface = procedure.symbol->members;
    interface.push_back(procedure.symbol->result);
    for (const Symbol* dummy : interface) {
        if (!dummy) continue;
        if (dummy->has("INTENT_OUT")) usage.written.insert(dummy);
        if (dummy->has("INTENT_OUT") && dummy->type.derived)
            usage.parts_written.insert(&root_type(*dummy->type.derived));
        if (dummy->has("INTENT_OUT") && is_handle(*dummy)) usage.rebound.insert(dummy);
        if (catalogue.array_specs.contains(dummy))
            usage.mentions.merge(usage_of(catalogue, *catalogue.array_specs.at(dummy)).mentions);
    }
    // A write through a pointer may reach any target.
    const auto is_pointer = [](const Symbol* symbol) { return symbol->has("POINTER"); };
    if (std::ranges::any_of(usage.written, is_pointer) ||
        std::ranges::any_of(usage.parts_written, is_pointer))
        for (const auto& [symbol, count] : usage.mentions)
            if (symbol->has("TARGET") || symbol->has("POINTER"))
                if (!symbol->has("INTENT_IN") || symbol->has("POINTER")) usage.written.insert(symbol);
    if (size_of(usage) == size_of(procedure.usage)) return false;

    const auto is_own = [&](const Symbol* symbol) { return is_inside(*symbol, *procedure.symbol); };
    Usage outer = usage;
    outer.callees.clear();
    std::erase_if(outer.mentions, [&](const auto& entry) {
        return is_own(entry.first) || !(is_variable(*entry.first) || is_procedure_variable(*entry.first)) ||
               entry.first->has("PARAMETER");
    });
    for (Symbols* symbols : {&outer.written, &outer.escaped, &outer.rebound, &outer.released})
        std::erase_if(*symbols, is_own);
    procedure.usage = std::move(usage);
    procedure.outer_usage = std::move(outer);
    return true;
}

/// Callees first, and then again wherever recursion has left a caller behind.
void summarise_all(Catalogue& catalogue) {
    std::map<const Procedure*, Procedure*> changeable;
    std::map<const Procedure*, std::vector<const Procedure*>> callees;
    for (Procedure& procedure : catalogue.procedures) {
        changeable[&procedure] = &procedure;
        for (const auto& [callee, count] : usage_of(catalogue, *procedure.node).callees)
            callees[&procedure].push_back(callee);
    }
    std::vector<Procedure*> order;
    std::set<const Procedure*> stale;
    std::map<const Procedure*, std::vector<const Procedure*>> callers;
    const std::function<void(const Procedure*)> visit = [&](const Procedure* procedure) {
        if (!stale.insert(procedure).second) return;
        for (const Procedure* callee : callees[procedure]) {
            callers[callee].push_back(procedure);
            visit(callee);
        }
        order.push_back(changeable.at(procedure));
    };
    for (const Procedure& procedure : catalogue.procedures) visit(&procedure);
    while (!stale.empty())
        for (Procedure* procedure : order)
            if (stale.erase(procedure) > 0 && summarise(*procedure, catalogue))
                stale.insert(callers[procedure].begin(), callers[procedure].end());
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
    const Usage of_entries = procedure.all_entries
                                 ? usage_of(catalogue, *child(*procedure.all_entries, "ExecutionPart"))
                                 : Usage();
    bool any = false;
    for (const auto& [symbol, count] : procedure.usage.mentions) {
        if (!is_own_save(symbol)) continue;
        any = true;
        if (symbol->initial && !procedure.usage.may_write(symbol) && !of_entries.may_write(symbol) &&
            !symbol->has("TARGET"))
            catalogue.constant_saves.insert(symbol);
    }
    if (!any || procedure.all_entries || procedure.symbol->has("RECURSIVE") ||
        procedure.symbol->has("MainProgram"))
        return;
    const Node& body = child(*procedure.node, "ExecutionPart")->children.front();
    EntryValues entry{catalogue, has_jump(body)};
    entry.add_block(body, {}, true);
    for (const auto& [symbol, count] : procedure.usage.mentions)
        if (is_own_save(symbol) && entry.overwritten.contains(symbol) && !entry.read.contains(symbol))
            catalogue.needless_saves.insert(symbol);
}

void list_captures(Procedure& procedure, const Catalogue& catalogue) {
    for (const auto& [symbol, count] : procedure.outer_usage.mentions)
        if (is_inside(*symbol, *procedure.host->symbol) && !is_static(catalogue, *symbol) &&
            !(symbol->scope->symbol && symbol->scope->symbol->has("StmtFunction")))
            procedure.captured.push_back(symbol);
    sort_captures(procedure.captured);
}

bool is_procedure_body(const Node& node) {
    return is(node, "SubroutineSubprogram") || is(node, "FunctionSubprogram") ||
           is(node, "SeparateModuleSubprogram") || is(node, "MainProgram");
}

} // namespace

void fill_catalogue(const Tree& tree, Catalogue& catalogue) {
    for (const Symbol& symbol : tree.symbols) {
        catalogue.names.insert(symbol.name);
        if (symbol.has("Generic") && symbol.position.file) catalogue.generics.push_back(&symbol);
    }
    std::vector<const Symbol*> named_as_values;
    for (const Node& file : tree.files)
        walk(file, [&](const Node& node) {
            add_declarations(node, catalogue);
            if (node.symbol && is_procedure(*node.symbol) && is(node, "Expr"))
                named_as_values.push_back(node.symbol);
            return true;
        });
    for (const Node& file : tree.files)
        walk(file, [&](const Node& node) {
            if (is_procedure_body(node)) add_procedure(node, nullptr, tree, catalogue);
            return !is_procedure_body(node);
        });
    for (const Symbol* symbol : named_as_values) take_address(symbol, catalogue);
    for (const Symbol& symbol : tree.symbols)
        if (is_procedure_variable(symbol)) take_address(symbol.target, catalogue);
    summarise_all(catalogue);
    // Hosts come before their internal procedures.
    for (Procedure& procedure : catalogue.procedures) {
        classify_saves(procedure, catalogue);
        if (procedure.host) list_captures(procedure, catalogue);
    }
}

void sort_captures(std::vector<const Symbol*>& captured) {
    std::ranges::sort(captured, {}, [](const Symbol* symbol) {
        return std::tie(symbol->position.line, symbol->position.column, symbol->name);
    });
    captured.erase(std::unique(captured.begin(), captured.end()), captured.end());
}

bool is_static(const Catalogue& catalogue, const Symbol& symbol) {
    if (is_in_module(symbol) || symbol.has("PARAMETER") || catalogue.constant_saves.contains(&symbol))
        return true;
    return symbol.has("Saved") && symbol.scope->kind != "MainProgram" &&
           !catalogue.needless_saves.contains(&symbol);
}

const Procedure* source_of(const Catalogue& catalogue, const Symbol& callee) {
    if (catalogue.by_symbol.contains(&callee)) return catalogue.by_symbol.at(&callee);
    const bool external = !is_intrinsic(callee) && !callee.has("Dummy") && !callee.has("POINTER") &&
                          !callee.has("StmtFunction") && !is_component(callee) && !callee.has("MODULE") &&
                          (callee.has("EXTERNAL") || !is_in_module(callee));
    const auto found = external ? catalogue.externals.find(callee.name) : catalogue.externals.end();
    if (found == catalogue.externals.end()) return nullptr;
    const bool same_name = !callee.has("BIND_C") || callee.binding == found->second->symbol->binding;
    return same_name ? found->second : nullptr;
}

bool has_result_argument(const Symbol& procedure) {
    const Symbol* result = procedure.result;
    return result &&
           (!result->bounds.empty() || is_handle(*result) || result->type.category == Category::Derived ||
            result->type.category == Category::Complex);
}

bool hides_result_shape(const Catalogue& catalogue, const Symbol& procedure) {
    const auto spec = catalogue.array_specs.find(procedure.result);
    if (!procedure.result || is_handle(*procedure.result) || spec == catalogue.array_specs.end())
        return false;
    return std::ranges::any_of(outermost(*spec->second, "Name"), [](const Node* name) {
        const Symbol* read = name->symbol;
        if (!read || read->has("PARAMETER") || read->has("INTRINSIC")) return false;
        return is_component(*read) ? read->has("PRIVATE") : is_in_module(*read) && !is_public(*read);
    });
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
