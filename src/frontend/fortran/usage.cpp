// `usage_of`: what a subtree mentions and changes.
#include "frontend/fortran/catalogue.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

struct UsageFinder {
    const Catalogue& catalogue;
    Usage usage;

    void add(const Node& root) {
        walk(root, [&](const Node& node) {
            if (is(node, "Keyword") || is(node, "DataStmt")) return false;
            if (node.symbol && !is_component(*node.symbol)) mention(node.symbol);
            if (node.symbol && is_procedure(*node.symbol) && is(node, "Expr"))
                if (const Procedure* passed = source_of(catalogue, *node.symbol)) ++usage.callees[passed];
            if (is_call(node)) add_call(node);
            add_definitions(node);
            return true;
        });
    }

    void mention(const Symbol* symbol) {
        if (usage.mentions[symbol]++ > 0) return;
        for (const auto* definitions : {&catalogue.array_specs, &catalogue.statement_functions})
            if (const auto found = definitions->find(symbol); found != definitions->end())
                add(*found->second);
    }

    /// With associate names followed to their selectors.
    std::vector<const Symbol*> full_path(const Node& designator) const {
        std::vector<const Symbol*> path = path_of(designator);
        if (path.empty() || !catalogue.associated.contains(path.front())) return path;
        std::vector<const Symbol*> start = full_path(*catalogue.associated.at(path.front()));
        if (!start.empty()) start.insert(start.end(), path.begin() + 1, path.end());
        return start;
    }

    /// `in_parts` says that a callee's summary tells which components of a record change.
    void note(Symbols& symbols, const Node& designator, bool in_parts = false) {
        const std::vector<const Symbol*> path = full_path(designator);
        if (path.empty()) return;
        symbols.insert(path.front());
        const Symbol& last = *path.back();
        if (last.type.derived && in_parts) return;
        if (path.size() > 1) usage.parts_written.insert(&last);
        if (last.type.derived) usage.parts_written.insert(&root_type(*last.type.derived));
        if (last.type.derived || (last.has("POINTER") && last.type.category != Category::Real))
            usage.writes_indirectly = true;
    }

    void note_rebound(const Node& handle, bool release) {
        const std::vector<const Symbol*> path = full_path(handle);
        if (path.empty()) return;
        (path.size() > 1 ? usage.parts_rebound : usage.rebound).insert(path.back());
        if (release && path.size() == 1) usage.released.insert(path.back());
    }

    void rebind(const Node& handle, bool release) {
        note(usage.written, handle);
        note_rebound(handle, release);
    }

    void add_definitions(const Node& node) {
        const std::string_view kind = node.kinds.front();
        if (is(node, "Variable") && !is(node, "Selector")) note(usage.written, node);
        if (kind == "LoopControl" || kind == "ConcurrentControl") note(usage.written, node.children.front());
        if (kind == "OutputImpliedDo" || kind == "InputImpliedDo") note(usage.written, *child(node, "Name"));
        if (kind == "PointerAssignmentStmt" || kind == "Allocation") rebind(node.children.front(), false);
        if (kind == "DeallocateStmt" || kind == "NullifyStmt")
            for (const Node& object : node.children)
                if (!is(object, "StatOrErrmsg")) rebind(object, true);
        if (kind == "AssignmentStmt" && !is(node.children.front(), "ArrayElement"))
            if (const Symbol* target = last_symbol(node.children.front());
                target && target->has("ALLOCATABLE"))
                note_rebound(node.children.front(), false);
        const bool takes_type = kind == "AssignmentStmt" || kind == "PointerAssignmentStmt" ||
                                kind == "AllocOpt::Source" || kind == "AllocOpt::Mold" ||
                                kind == "ComponentDataSource";
        if (kind == "SelectTypeStmt" || (takes_type && node.children.back().type.is_polymorphic))
            usage.asks_type = true;
    }

    void add_call(const Node& call) {
        const Symbol* callee = callee_of(call);
        const Nodes actuals = arguments_of(call);
        if (callee && (is_intrinsic(*callee) || callee->has("StmtFunction"))) {
            if (callee->name == "same_type_as" || callee->name == "extends_type_of") usage.asks_type = true;
            if (!is(call, "CallStmt")) return;
            for (const Node* actual : actuals) {
                if (!actual) continue;
                note(usage.written, *actual);
                if (callee->name == "move_alloc") rebind(*actual, true);
            }
            return;
        }
        const std::vector<Target> targets = targets_of(catalogue, call);
        if (targets.empty() || is_procedure_variable(*callee)) add_arguments(actuals, callee, nullptr);
        for (const Target& target : targets) {
            const Procedure* source = source_of(catalogue, *target.procedure);
            add_arguments(actuals, source ? source->symbol : target.procedure, source);
            if (source) ++usage.callees[source];
            usage.asks_type = usage.asks_type || !target.types.empty();
        }
    }

    void add_arguments(const Nodes& actuals, const Symbol* interface, const Procedure* source) {
        for (std::size_t k = 0; k < actuals.size(); ++k) {
            const bool known = interface && k < interface->members.size();
            if (actuals[k]) add_argument(*actuals[k], known ? interface->members[k] : nullptr, source);
        }
    }

    void add_argument(const Node& actual, const Symbol* dummy, const Procedure* source) {
        if (!source && dummy && dummy->type.is_polymorphic) usage.asks_type = true;
        // What a pointer in a record points at may change, whatever the intent of the record.
        const bool is_followed = source && dummy && dummy->type.derived;
        if (dummy && !is_followed &&
            (dummy->has("VALUE") || (dummy->has("INTENT_IN") && !dummy->has("POINTER"))))
            return;
        if (source ? source->usage.written.contains(dummy) : dummy && dummy->has("INTENT_OUT"))
            note(usage.written, actual, is_followed);
        if (!source || source->usage.escaped.contains(dummy)) note(usage.escaped, actual, is_followed);
        if (dummy && is_handle(*dummy) && (!source || source->usage.rebound.contains(dummy)))
            rebind(actual, true);
    }

    void add_outer(const Usage& outer, int calls) {
        for (const auto& [symbol, count] : outer.mentions) usage.mentions[symbol] += calls;
        usage.written.insert(outer.written.begin(), outer.written.end());
        usage.escaped.insert(outer.escaped.begin(), outer.escaped.end());
        usage.rebound.insert(outer.rebound.begin(), outer.rebound.end());
        usage.released.insert(outer.rebound.begin(), outer.rebound.end());
        usage.parts_written.insert(outer.parts_written.begin(), outer.parts_written.end());
        usage.parts_rebound.insert(outer.parts_rebound.begin(), outer.parts_rebound.end());
        usage.writes_indirectly = usage.writes_indirectly || outer.writes_indirectly;
        usage.asks_type = usage.asks_type || outer.asks_type;
    }
};

} // namespace

Usage usage_of(const Catalogue& catalogue, const Node& node) {
    UsageFinder finder{catalogue};
    finder.add(node);
    for (const auto& [callee, calls] : finder.usage.callees) finder.add_outer(callee->outer_usage, calls);
    return std::move(finder.usage);
}

} // namespace ebbtide::frontend::fortran
