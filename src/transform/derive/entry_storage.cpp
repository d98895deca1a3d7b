#include "transform/derive/entry_storage.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// What happens to the handle first.
enum class First { Set, Nothing, Use };

class Search {
public:
    explicit Search(const Program& program) : program_(program) {}

    First in_routine(const std::string& key, const Var& handle) {
        const auto [known, is_new] = results_.try_emplace({key, handle->id}, First::Use);
        if (!is_new) return known->second;
        const auto names_it = [&](const std::string& reached) {
            return variables_of(program_.routines.at(reached).body).contains(handle);
        };
        // A routine that calls itself counts as a use, so those that have nothing to do with it are passed
        // over.
        const bool is_involved = !analysis::is_recursive(program_, key) ||
                                 std::ranges::any_of(analysis::callees_first(program_, key), names_it);
        known->second = is_involved ? in_block(program_.routines.at(key).body, handle) : First::Nothing;
        return known->second;
    }

private:
    First in_block(const Block& block, const Var& handle) {
        for (const Stmt& stmt : block)
            if (const First first = in_statement(stmt, handle); first != First::Nothing) return first;
        return First::Nothing;
    }

    First in_statement(const Stmt& stmt, const Var& handle) {
        const auto is_whole = [&](const Expr& expr) {
            return expr && expr->op == Op::Address && expr->var == handle && expr->operands.empty();
        };
        const Routine* callee = analysis::calls_routine(stmt) ? &program_.routines.at(stmt.callee) : nullptr;
        const bool is_followed = callee != nullptr && analysis::has_body(*callee) &&
                                 callee->parameters.size() == stmt.arguments.size();
        First first =
            is_followed && handle->scope == Scope::Global ? in_routine(stmt.callee, handle) : First::Nothing;
        VarSet reached;
        const auto note = [&](const Expr& node) {
            if (node->op == Op::Load || node->op == Op::Address || (node->var && !node->operands.empty()))
                reached.insert(node->var);
        };
        for_each_expr(stmt, [&](const Expr& expr) {
            if (&expr == &stmt.target && is_whole(expr)) return;
            for (std::size_t k = 0; is_followed && k < stmt.arguments.size(); ++k) {
                if (&expr != &stmt.arguments[k] || !is_whole(expr) ||
                    !callee->parameters[k]->rebinds_argument)
                    continue;
                const First inner = in_routine(stmt.callee, callee->parameters[k]);
                first = first == First::Nothing ? inner : std::max(first, inner);
                return;
            }
            for_each_node(expr, note);
        });
        if (reached.contains(handle) || first == First::Use) return First::Use;
        if (is_whole(stmt.target) && stmt.kind != Kind::Free) return First::Set;
        if (stmt.kind == Kind::If)
            return std::max(in_block(stmt.body, handle), in_block(stmt.otherwise, handle));
        return stmt.body.empty() ? first : std::max(in_block(stmt.body, handle), First::Nothing);
    }

    const Program& program_;
    std::map<std::pair<std::string, int>, First> results_;
};

} // namespace

bool uses_entry_storage(const Program& program, const std::string& key, const Var& handle) {
    return !is_handle(handle) || Search(program).in_routine(key, handle) == First::Use;
}

} // namespace ebbtide::transform
