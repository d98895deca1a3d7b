// `usage_of`: what a subtree mentions and changes.
#include "frontend/fortran/catalogue.h"

namespace ebbtide::frontend::fortran {
namespace {

struct UsageFinder {
    const Catalogue& catalogue;
    Usage usage;

    void add(const Node& root) {
        walk(root, [&](const Node& node) {
            if (is(node, "Keyword") || is(node, "DataStmt")) return false;
            if (node.symbol) mention(node.symbol);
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

    void note(Symbols& symbols, const Node& designator) const {
        const Symbol* symbol = base_symbol(designator);
        while (catalogue.associated.contains(symbol)) symbol = catalogue.associated.at(symbol);
        if (symbol) symbols.insert(symbol);
    }

    void rebind(const Node& handle, bool release) {
        note(usage.written, handle);
        note(usage.rebound, handle);
        if (release) note(usage.released, handle);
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
        const Symbol* target = kind == "AssignmentStmt" ? node.children.front().symbol : nullptr;
        if (target && target->has("ALLOCATABLE")) usage.rebound.insert(target);
    }

    void add_call(const Node& call) {
        const Symbol* callee = callee_of(call);
        const Procedure* source = callee ? source_of(catalogue, *callee) : nullptr;
        const Nodes actuals = arguments_of(call);
        if (callee && (is_intrinsic(*callee) || callee->has("StmtFunction"))) {
            if (!is(call, "CallStmt")) return;
            for (const Node* actual : actuals) {
                note(usage.written, *actual);
                if (callee->name == "move_alloc") rebind(*actual, true);
            }
            return;
        }
        const Symbol* interface = source ? source->symbol : callee;
        for (std::size_t k = 0; k < actuals.size(); ++k) {
            const bool known = interface && k < interface->members.size();
            if (actuals[k]) add_argument(*actuals[k], known ? interface->members[k] : nullptr, source);
        }
        if (source) add_outer(source->outer_usage);
    }

    void add_argument(const Node& actual, const Symbol* dummy, const Procedure* source) {
        if (dummy && (dummy->has("VALUE") || (dummy->has("INTENT_IN") && !dummy->has("POINTER")))) return;
        if (source ? source->usage.written.contains(dummy) : dummy && dummy->has("INTENT_OUT"))
            note(usage.written, actual);
        if (!source || source->usage.escaped.contains(dummy)) note(usage.escaped, actual);
        if (dummy && is_handle(*dummy) && (!source || source->usage.rebound.contains(dummy)))
            rebind(actual, true);
    }

    void add_outer(const Usage& outer) {
        for (const auto& [symbol, count] : outer.mentions) ++usage.mentions[symbol];
        usage.written.insert(outer.written.begin(), outer.written.end());
        usage.escaped.insert(outer.escaped.begin(), outer.escaped.end());
        usage.rebound.insert(outer.rebound.begin(), outer.rebound.end());
        usage.released.insert(outer.rebound.begin(), outer.rebound.end());
    }
};

} // namespace

Usage usage_of(const Catalogue& catalogue, const Node& node) {
    UsageFinder finder{catalogue};
    finder.add(node);
    return std::move(finder.usage);
}

} // namespace ebbtide::frontend::fortran
