// Rewrites references to variables as references to the storage that they share.
#include "frontend/fortran/legacy/rewrites.h"

#include <algorithm>
#include <utility>

namespace ebbtide::frontend::fortran {
namespace {

std::int64_t lower_of(const ConstantBounds& bounds) { return bounds.lower.value_or(1); }
std::int64_t extent_of(const ConstantBounds& bounds) {
    return bounds.upper.value_or(0) - lower_of(bounds) + 1;
}

Node operation(std::string_view kind, Node left, Node right) {
    Node node{.kinds = {kind, "Expr"},
              .type = left.type.kind >= right.type.kind ? left.type : right.type,
              .rank = std::max(left.rank, right.rank)};
    node.children.push_back(std::move(left));
    node.children.push_back(std::move(right));
    return node;
}

Node times(std::int64_t factor, Node term) {
    return factor == 1 ? term : operation("Expr::Multiply", integer_node(factor), std::move(term));
}

Node triplet(Node first, Node last, Node step) {
    return {.kinds = {"SubscriptTriplet"}, .children = {std::move(first), std::move(last), std::move(step)}};
}

bool is_whole_range(const Node& subscript) {
    return is(subscript, "SubscriptTriplet") &&
           std::ranges::all_of(subscript.children, [](const Node& part) { return is(part, "Absent"); });
}

/// The subscript in the storage of the element of `symbol` that has these subscripts.
Node place_of(const Symbol& symbol, const View& view, const std::vector<Node>& subscripts) {
    std::int64_t constant = lower_of(view.storage->bounds.front()) + view.start;
    std::int64_t stride = 1;
    std::vector<Node> terms;
    for (std::size_t k = 0; k < subscripts.size(); ++k) {
        terms.push_back(times(stride, subscripts[k]));
        constant -= stride * lower_of(symbol.bounds[k]);
        stride *= extent_of(symbol.bounds[k]);
    }
    Node sum = integer_node(constant);
    for (Node& term : terms) sum = operation("Expr::Add", std::move(term), std::move(sum));
    return sum;
}

/// One subscript of the storage for those of `symbol`, of which one at most is not a scalar.
Node flat_subscript(const Symbol& symbol, const View& view, std::vector<Node> subscripts) {
    std::int64_t stride = 1;
    for (std::size_t k = 0; k < subscripts.size(); stride *= extent_of(symbol.bounds[k++])) {
        if (!is(subscripts[k], "SubscriptTriplet")) continue;
        const std::vector<Node> parts = subscripts[k].children;
        const auto part = [&](std::size_t which, std::int64_t otherwise) {
            return is(parts[which], "Absent") ? integer_node(otherwise) : parts[which];
        };
        subscripts[k] = part(0, lower_of(symbol.bounds[k]));
        Node first = place_of(symbol, view, subscripts);
        subscripts[k] = part(1, symbol.bounds[k].upper.value_or(0));
        return triplet(std::move(first), place_of(symbol, view, subscripts), times(stride, part(2, 1)));
    }
    return place_of(symbol, view, subscripts);
}

std::vector<Node> constant_subscripts(const Symbol& storage, std::int64_t element) {
    std::vector<Node> subscripts;
    for (const ConstantBounds& bounds : storage.bounds) {
        subscripts.push_back(integer_node(lower_of(bounds) + element % extent_of(bounds)));
        element /= extent_of(bounds);
    }
    return subscripts;
}

struct Rewriter {
    const std::map<const Symbol*, View>& views;
    std::vector<ir::Diagnostic> objections;
    /// Whole arrays for which the sequence of their elements will do.
    std::set<const Node*> sequences;

    const View* view_of(const Node& name) const {
        const auto found = name.symbol ? views.find(name.symbol) : views.end();
        return found == views.end() ? nullptr : &found->second;
    }

    void object(const Node& at, const Symbol& symbol, const std::string& objection) {
        objections.push_back(
            {at.position, "'" + symbol.name + "' " + objection,
             "give every name for this storage one type and one shape, or move it to a module"});
    }

    static void become_element(Node& node, const Symbol& storage, std::vector<Node> subscripts) {
        node.kinds.front() = "ArrayElement";
        node.symbol = nullptr;
        node.rank = std::min(node.rank, 1);
        node.children = std::move(subscripts);
        node.children.insert(node.children.begin(), name_node(storage, node.position));
    }

    void rewrite_whole(Node& node, const Symbol& symbol, const View& view) {
        if (symbol.bounds.empty())
            return become_element(node, *view.storage, constant_subscripts(*view.storage, view.start));
        if (symbol.bounds.size() > 1 && !sequences.contains(&node))
            return object(node, symbol,
                          "shares storage with an array of another shape, and is used here in array syntax");
        const std::int64_t first = lower_of(view.storage->bounds.front()) + view.start;
        std::int64_t count = 1;
        for (const ConstantBounds& bounds : symbol.bounds) count *= extent_of(bounds);
        become_element(node, *view.storage,
                       {triplet(integer_node(first), integer_node(first + count - 1), integer_node(1))});
    }

    void rewrite_element(Node& node, const Symbol& symbol, const View& view) {
        std::vector<Node> subscripts(node.children.begin() + 1, node.children.end());
        const auto is_section = [](const Node& subscript) {
            return subscript.rank > 0 || is(subscript, "SubscriptTriplet");
        };
        if (std::ranges::count_if(subscripts, is_section) <= 1)
            return become_element(node, *view.storage, {flat_subscript(symbol, view, std::move(subscripts))});
        if (!std::ranges::all_of(subscripts, is_whole_range)) sequences.erase(&node);
        rewrite_whole(node, symbol, view);
    }

    void note_sequences(const Node& node) {
        if (is(node, "OutputItem") || is(node, "InputItem")) sequences.insert(&node);
        if (is(node, "AssignmentStmt") && !is_call(node) && node.children[1].rank == 0)
            sequences.insert(&node.children[0]);
        const Symbol* callee =
            is(node, "CallStmt") || is(node, "FunctionReference") ? callee_of(node) : nullptr;
        if (!callee) return;
        const Nodes actuals = arguments_of(node);
        if (is_intrinsic(*callee)) {
            static const std::set<std::string_view> whole_array = {"sum", "product", "maxval", "minval",
                                                                   "norm2"};
            if (actuals.size() == 1 && whole_array.contains(callee->name)) sequences.insert(actuals[0]);
            return;
        }
        for (std::size_t k = 0; k < actuals.size() && !callee->has("ELEMENTAL"); ++k) {
            const Symbol* dummy = k < callee->members.size() ? callee->members[k] : nullptr;
            if (!dummy || !(dummy->has("AssumedShape") || dummy->has("AssumedRank") || is_handle(*dummy)))
                sequences.insert(actuals[k]);
        }
    }

    void check_privates(const Node& clause) {
        for (const Node* name : outermost(clause, "Name"))
            if (const View* view = view_of(*name); view && !view->is_same)
                object(*name, *name->symbol,
                       "is private, and part of storage that has another shape elsewhere");
    }

    void rewrite(Node& node, bool is_code) {
        const bool is_clause = node.kinds.front().starts_with("OmpClause::");
        if (is_clause && node.kinds.front().ends_with("rivate")) check_privates(node);
        is_code = (is_code || is(node, "ExecutionPart") || is(node, "Expr")) && !is_clause;
        if (is(node, "EquivalenceStmt") || is(node, "DataStmt")) return;
        if (is_code) note_sequences(node);
        const bool is_element = is(node, "ArrayElement") && is(node.children.front(), "Name");
        Node& name = is_element ? node.children.front() : node;
        const View* view = view_of(name);
        // The name that is subscripted goes with its element.
        for (std::size_t k = view && is_element ? 1 : 0; k < node.children.size(); ++k)
            rewrite(node.children[k], is_code);
        if (node.symbol && node.symbol->has("Namelist"))
            for (const Symbol* member : node.symbol->members)
                if (is_code && views.contains(member) && views.at(member).storage &&
                    views.at(member).storage->name != member->name)
                    object(node, *member, "is in a namelist, and shares its storage with another name");
        if (!view) return;
        const Symbol& symbol = *name.symbol;
        if (!view->objection.empty()) {
            if (is_code) object(name, symbol, view->objection);
        } else if (view->is_same || !is_code) {
            name.symbol = view->storage;
        } else if (node.constant) {
            return;
        } else if (is_element) {
            rewrite_element(node, symbol, *view);
        } else if (is(node, "DataRef")) {
            rewrite_whole(node, symbol, *view);
        } else {
            object(node, symbol, "shares storage with an array, so it cannot be the index of a loop");
        }
    }
};

} // namespace

void apply_views(Tree& tree, const std::map<const Symbol*, View>& views) {
    edit_procedures(tree, [&](Node& procedure) {
        Rewriter rewriter{views};
        for (Node& part : procedure.children)
            if (!is(part, "InternalSubprogramPart")) rewriter.rewrite(part, false);
        reject(procedure, rewriter.objections);
    });
}

} // namespace ebbtide::frontend::fortran
