#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/tidy.h"
#include "transform/prepare/write_clock.h"

namespace ebbtide::transform {
using namespace ir;
using analysis::EffectAnalysis;
using analysis::Effects;
namespace {

/// Longer expressions are harder to read than two statements.
constexpr int most_nodes_merged = 60;

int size_of(const Expr& expr) {
    int size = 0;
    for_each_node(expr,
                  [&](const Expr& node) { size += node->op == Op::Load || is_real(node->type) ? 1 : 0; });
    return size;
}

bool is_local_scalar(const Var& var) {
    return !is_array(var) && var->scope == Scope::Local && var->alias_class == 0;
}

class Merger {
public:
    Merger(const Block& body, const EffectAnalysis& effects, const VarSet& live_out) : effects_(effects) {
        for (const Var& var : live_out) mentions_[var] = 2;
        for_each_stmt(body, [&](const Stmt& stmt) {
            for_each_expr(stmt, [&](const Expr& expr) {
                for_each_node(expr, [&](const Expr& node) {
                    if (node->var) ++mentions_[node->var];
                });
            });
        });
        for (const Var& var : variables_of(body))
            for (const auto& [lower, upper] : var->shape)
                for (const Expr& bound : {lower, upper})
                    for (const Var& named : variables_of(bound)) mentions_[named] += 2;
    }

    void run(Block& block) {
        Block result;
        VarMap<Pending> pending;
        std::vector<bool> merged;
        for (Stmt& stmt : block) {
            if (stmt.kind == Kind::Assign) {
                use_zeros(stmt);
                if (stmt.accumulate && is_constant(stmt.value, 0)) continue;
                absorb_definition(stmt, result, pending, merged);
                if (!result.empty() && !merged.back() && absorb_single_use(result.back(), stmt)) {
                    pending.erase(result.back().target->var);
                    merged.back() = true;
                }
            }
            const Effects effects = effects_.of(stmt);
            for (const Var& var : effects.reads) pending.erase(var);
            if (is_loop(stmt)) clock_.note(effects);
            for (Block* inner : {&stmt.body, &stmt.otherwise}) {
                if (inner->empty()) continue;
                run(*inner);
                clock_.note(effects_.of(*inner));
            }
            if (stmt.kind != Kind::Assign && (!stmt.body.empty() || !stmt.otherwise.empty()) &&
                has_jump(stmt))
                pending.clear();
            const int before = clock_.now();
            clock_.note(effects);
            if (stmt.kind == Kind::Assign && !stmt.accumulate && is_local_scalar(stmt.target->var)) {
                pending[stmt.target->var] = {result.size(), before, clock_.now()};
                if (is_constant(stmt.value, 0) && is_real(stmt.value->type))
                    zero_since_[stmt.target->var] = clock_.now();
            }
            result.push_back(std::move(stmt));
            merged.push_back(false);
        }
        block.clear();
        for (std::size_t k = 0; k < result.size(); ++k)
            if (!merged[k]) block.push_back(std::move(result[k]));
    }

private:
    /// An assignment to a scalar that nothing has read yet.
    struct Pending {
        std::size_t position = 0;
        int before = 0;
        int after = 0;
    };

    static bool has_jump(const Stmt& stmt) {
        const auto jumps = [](const Stmt& inner) {
            return inner.kind == Kind::Exit || inner.kind == Kind::Cycle || inner.kind == Kind::Return;
        };
        return any_stmt(stmt.body, jumps) || any_stmt(stmt.otherwise, jumps);
    }

    bool is_zero(const Var& var) const {
        const auto found = zero_since_.find(var);
        return found != zero_since_.end() && clock_.unchanged(var, found->second);
    }

    void use_zeros(Stmt& stmt) const {
        if (stmt.accumulate && is_zero(stmt.target->var)) stmt.accumulate = false;
        if (stmt.value->op == Op::Load && is_zero(stmt.value->var)) stmt.value = number(0, stmt.value->type);
    }

    /// `s = a; ...; s += b` becomes `...; s = a + b`.
    void absorb_definition(Stmt& stmt, const Block& earlier, VarMap<Pending>& pending,
                           std::vector<bool>& merged) const {
        const Var& var = stmt.target->var;
        const auto found = pending.find(var);
        if (!stmt.accumulate || found == pending.end()) return;
        const auto [position, before, after] = found->second;
        const Expr& first = earlier[position].value;
        if (!clock_.unchanged(var, after) || !clock_.unchanged(first, before) ||
            variables_of(stmt.value).contains(var) ||
            size_of(first) + size_of(stmt.value) > most_nodes_merged)
            return;
        stmt.value = add(first, stmt.value);
        stmt.accumulate = false;
        merged[position] = true;
    }

    bool absorb_single_use(const Stmt& definition, Stmt& stmt) const {
        if (definition.kind != Kind::Assign || definition.accumulate) return false;
        const Var& var = definition.target->var;
        if (!is_local_scalar(var) || !var->generated || mentions_.at(var) != 2 || stmt.target->var == var ||
            !variables_of(stmt.value).contains(var) ||
            size_of(definition.value) + size_of(stmt.value) > most_nodes_merged)
            return false;
        stmt.value = substitute(stmt.value, {{var, definition.value}});
        return true;
    }

    const EffectAnalysis& effects_;
    WriteClock clock_;
    VarMap<int> mentions_;
    VarMap<int> zero_since_;
};

} // namespace

void merge_assignments(Block& body, const EffectAnalysis& effects, const VarSet& live_out) {
    Merger(body, effects, live_out).run(body);
}

} // namespace ebbtide::transform
