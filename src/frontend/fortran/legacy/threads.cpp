// The program as it runs on one thread.
#include "frontend/fortran/legacy/rewrites.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

using Symbols = std::set<const Symbol*>;

bool replace_query(Node& call) {
    const Symbol* callee = is(call, "FunctionReference") ? callee_of(call) : nullptr;
    if (!callee || (callee->name != "omp_get_thread_num" && callee->name != "omp_get_num_threads"))
        return false;
    if (call.type.category != Category::Integer) return false;
    const bool is_number = callee->name == "omp_get_thread_num";
    Node constant = integer_node(is_number ? 0 : 1);
    constant.kinds = {is_number ? "ThreadNumber" : "ThreadCount"};
    for (const std::string_view kind : call.kinds)
        if (kind != "FunctionReference" && kind != "Call") constant.kinds.push_back(kind);
    constant.text = call.text;
    constant.position = call.position;
    constant.type = call.type;
    call = std::move(constant);
    return true;
}

/// Where a thread's share of the work follows from its number, but not from the size of its team.
std::vector<ir::Diagnostic> fixed_shares(const Node& code) {
    const Symbols numbers = derived_from(code, "ThreadNumber");
    const Symbols counts = derived_from(code, "ThreadCount");
    const bool shares_loops = !outermost(code, "OpenMPLoopConstruct").empty();
    std::vector<ir::Diagnostic> found;
    const auto check = [&](const Node& node) {
        if (!depends_on(node, "ThreadNumber", numbers) || depends_on(node, "ThreadCount", counts)) return;
        found.push_back(
            {node.position,
             "this gives each thread a share of the work that does not follow from omp_get_num_threads",
             "share out the work with '!$omp do', or compute the shares from omp_get_num_threads()"});
    };
    walk(code, [&](const Node& node) {
        // What a worksharing loop does with the number only chooses scratch space.
        if (is(node, "OpenMPLoopConstruct")) return false;
        if (is(node, "LoopControl") || is(node, "SubscriptTriplet") || is(node, "SelectCaseStmt"))
            check(node);
        if (is(node, "CallStmt") && !shares_loops) check(node);
        if (is(node, "AssignmentStmt") && node.children.front().type.category == Category::Real &&
            !shares_loops && counts.empty())
            check(node);
        // `if (id == 0)` is a master section; any other number leaves work undone.
        if (is(node, "Expr::EQ") && std::ranges::none_of(node.children, [](const Node& side) {
                return side.constant && !is(side, "ThreadNumber") &&
                       side.constant->integers == std::vector<std::int64_t>{0};
            }))
            check(node);
        return found.empty();
    });
    return found;
}

} // namespace

bool depends_on(const Node& code, std::string_view kind, const Symbols& derived) {
    bool found = false;
    walk(code, [&](const Node& node) {
        found = found || is(node, kind) || derived.contains(node.symbol);
        return !found;
    });
    return found;
}

Symbols derived_from(const Node& code, std::string_view kind) {
    Symbols derived;
    for (bool grew = !outermost(code, kind).empty(); grew;) {
        const std::size_t known = derived.size();
        walk(code, [&](const Node& node) {
            const auto add = [&](const Node& target) {
                const Symbol* symbol = base_symbol(target);
                if (symbol && target.type.category != Category::Real &&
                    symbol->type.category != Category::Real)
                    derived.insert(symbol);
            };
            const bool sets = is(node, "AssignmentStmt") || node.kinds.front() == "LoopControl";
            if (sets && depends_on(node, kind, derived)) add(node.children.front());
            if ((is(node, "PointerAssignmentStmt") || is(node, "Association")) &&
                depends_on(node, kind, derived))
                if (const Symbol* name = base_symbol(node.children.front())) derived.insert(name);
            if (is(node, "CallStmt") && depends_on(node, kind, derived))
                for (const Node* actual : arguments_of(node))
                    if (actual) add(*actual);
            return !is(node, "Expr");
        });
        grew = derived.size() > known;
    }
    return derived;
}

bool assume_one_thread(Tree& tree) {
    if (std::ranges::none_of(tree.symbols,
                             [](const Symbol& symbol) { return symbol.name.starts_with("omp_get_"); }))
        return false;
    bool any = false;
    edit_procedures(tree, [&](Node& procedure) {
        bool found = false;
        edit_own(procedure, [&](Node& node) {
            found = replace_query(node) || found;
            return true;
        });
        if (found) reject(procedure, fixed_shares(*child(procedure, "ExecutionPart")));
        any = any || found;
    });
    return any;
}

} // namespace ebbtide::frontend::fortran
