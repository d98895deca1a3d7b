// Restates OpenACC as OpenMP, and puts on each worksharing loop what holds for it.
#include "frontend/fortran/legacy/rewrites.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

Node clause(std::string_view kind, std::vector<Node> children = {}) {
    return {.kinds = {kind}, .children = std::move(children)};
}

/// A loop with this clause is left to dependence analysis.
Node unproven() { return clause("OmpClause::Ordered"); }

bool has_clause(const Node& heading, std::string_view kind) { return !outermost(heading, kind).empty(); }

/// OpenACC gives each iteration its own copy of the scalars that it sets before it reads them.
Node scratch_scalars(const Node& loop, const Node& heading) {
    std::set<const Symbol*> seen;
    for (const Node* name : outermost(heading, "Name")) seen.insert(name->symbol);
    Node privates = clause("OmpClause::Private");
    walk(loop, [&](const Node& node) {
        if (node.symbol) seen.insert(node.symbol);
        if (is(node, "OpenACCAtomicConstruct") || is(node, "AccBeginLoopDirective")) {
            for (const Node* name : outermost(node, "Name")) seen.insert(name->symbol);
            return false;
        }
        if (!is(node, "AssignmentStmt")) return true;
        for (const Node* name : outermost(node.children[1], "Name")) seen.insert(name->symbol);
        const Symbol* target = node.children[0].symbol;
        if (target && target->has("ObjectEntity") && target->bounds.empty() && !is_handle(*target) &&
            !seen.contains(target))
            privates.children.push_back(name_node(*target, node.position));
        return true;
    });
    return privates;
}

Node restated_heading(const Node& heading, std::string_view directive) {
    Node restated{.kinds = {"OmpBeginDirective"}, .position = heading.position};
    restated.children.push_back({.kinds = {"OmpDirective"}, .text = directive});
    static constexpr std::pair<std::string_view, std::string_view> alike[] = {
        {"AccClause::Private", "OmpClause::Private"},
        {"AccClause::Firstprivate", "OmpClause::Firstprivate"},
        {"AccClause::Reduction", "OmpClause::Reduction"}};
    for (const auto& [theirs, ours] : alike)
        for (const Node* given : outermost(heading, theirs))
            restated.children.push_back(clause(ours, given->children));
    for (const Node* given : outermost(heading, "AccClause::Collapse"))
        restated.children.push_back(clause("OmpClause::Collapse", {*outermost(*given, "Expr").front()}));
    return restated;
}

void set_kinds(Node& construct, std::string_view kind) { construct.kinds = {kind, "OpenMPConstruct"}; }

/// `region` is the directive of the compute construct around it, if there is one.
void restate(Node& node, std::string_view region) {
    if (is(node, "Expr")) return;
    if (is(node, "OpenACCAtomicConstruct")) return set_kinds(node, "OpenMPAtomicConstruct");
    const bool is_loop = is(node, "OpenACCCombinedConstruct") || is(node, "OpenACCLoopConstruct");
    if (is_loop || is(node, "OpenACCBlockConstruct")) {
        Node& heading = node.children.front();
        const std::string_view directive = heading.children.front().text;
        const bool shares_out = is(node, "OpenACCLoopConstruct") && region == "parallel";
        if (!directive.starts_with("loop") && directive.find("data") == std::string_view::npos)
            region = directive;
        Node restated = restated_heading(heading, !is_loop     ? (directive == "parallel" ? "parallel" : "")
                                                  : shares_out ? "do"
                                                               : "parallel do");
        const bool is_parallel = region.empty() || region.starts_with("parallel");
        if (const Node* loop = child(node, "DoConstruct")) {
            const bool is_stated = has_clause(heading, "AccClause::Independent") ||
                                   (is_parallel && !has_clause(heading, "AccClause::Seq") &&
                                    !has_clause(heading, "AccClause::Auto"));
            if (!is_stated) restated.children.push_back(unproven());
            if (is_stated && is_parallel) restated.children.push_back(scratch_scalars(*loop, heading));
        }
        heading = std::move(restated);
        set_kinds(node, is_loop ? "OpenMPLoopConstruct" : "OpenMPBlockConstruct");
    } else if (is(node, "OpenACCConstruct")) {
        node = {.kinds = {"ContinueStmt", "Statement"}, .position = node.position};
    }
    for (Node& inner : node.children) restate(inner, region);
}

/// A clause may name a COMMON block for all its variables.
void list_blocks(Node& heading) {
    edit(heading, [](Node& node) {
        const Symbol* block = node.symbol;
        if (!block || block->members.empty() || !block->members.front() ||
            block->members.front()->common != block)
            return true;
        node = clause("OmpObjectList");
        for (const Symbol* member : block->members) node.children.push_back(name_node(*member, {}));
        return false;
    });
}

/// `reductions` are those of the regions around it.
void mark_loops(Node& node, std::vector<Node> reductions, const std::set<const Symbol*>& per_thread) {
    if (is(node, "OpenMPConstruct") && !node.children.empty() && !is(node.children.front(), "Block"))
        list_blocks(node.children.front());
    if (is(node, "OpenMPBlockConstruct"))
        for (const Node* given : outermost(node.children.front(), "OmpClause::Reduction"))
            reductions.push_back(*given);
    if (is(node, "OpenMPLoopConstruct")) {
        std::vector<Node>& clauses = node.children.front().children;
        clauses.insert(clauses.end(), reductions.begin(), reductions.end());
        // On one thread, all iterations share the scratch space that its number selects.
        if (depends_on(node, "ThreadNumber", per_thread)) clauses.push_back(unproven());
    }
    for (Node& inner : node.children)
        if (!is(inner, "Statement")) mark_loops(inner, reductions, per_thread);
}

} // namespace

void restate_directives(Tree& tree) {
    edit_procedures(tree, [](Node& procedure) {
        for (Node& part : procedure.children) {
            if (!is(part, "ExecutionPart")) continue;
            restate(part, "");
            if (!outermost(part, "OpenMPConstruct").empty())
                mark_loops(part, {}, derived_from(part, "ThreadNumber"));
        }
    });
}

} // namespace ebbtide::frontend::fortran
