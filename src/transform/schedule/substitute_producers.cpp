#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/fusion.h"
#include "transform/schedule/slice.h"
#include "transform/schedule/stencil.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

/// What all the copies of a value may cost together: about as much as a trip to memory and back.
constexpr std::int64_t highest_cost = 48;
/// How many statements after the producer the last reader may stand. It keeps the pass linear.
constexpr std::size_t farthest = 48;

/// An array whose element at each point of a nest is one expression.
struct Producer {
    Nest nest;
    Expr element;
    Expr value;
};

/// The value that the nest's only write to `array` stores, without private scalars.
std::optional<Producer> producer_of(const Nest& nest, const Var& array) {
    const Stmt* write = nullptr;
    int writes = 0;
    for_each_stmt(nest.body, [&](const Stmt& stmt) {
        if (stmt.target && stmt.target->var == array) write = &stmt, ++writes;
    });
    if (writes != 1 || write->accumulate || !is_plain(nest.body)) return std::nullopt;
    VarMap<Expr> values;
    Expr value;
    for (const Stmt& stmt : slice(nest.body, nest.privates, {write})) {
        if (stmt.kind != Kind::Assign) return std::nullopt;
        value = substitute(stmt.accumulate ? add(stmt.target, stmt.value) : stmt.value, values);
        values[stmt.target->var] = value;
        if (cost_of(value) > highest_cost) return std::nullopt;
    }
    const VarSet assigned = assigned_in(nest.body);
    for (const Expr& subscript : write->target->operands)
        if (intersects(variables_of(subscript), assigned)) return std::nullopt;
    if (intersects(variables_of(value), assigned)) return std::nullopt;
    return Producer{nest, write->target, value};
}

/// The producer's value for the element that `read` names, if that is provably one of its points.
Expr value_at(const Producer& producer, const Expr& read, const Facts& facts) {
    const Nest& nest = producer.nest;
    const auto point = point_of(producer.element, nest, read);
    if (!point) return nullptr;
    VarMap<Expr> indices;
    for (std::size_t k = 0; k < nest.indices.size(); ++k) {
        const Polynomial& at = (*point)[k];
        if (!facts.proves_nonnegative(at - nest.box.lower[k]) ||
            !facts.proves_nonnegative(nest.box.upper[k] - at))
            return nullptr;
        indices[nest.indices[k]] = to_expr(at, nest.indices[k]->type);
    }
    return tidy_subscripts(substitute(producer.value, indices));
}

/// Replaces the reads of one array in copies of its consumers.
struct Substitution {
    const Producer& producer;
    std::int64_t cost = 0;
    bool failed = false;

    void visit(Stmt& stmt, const Facts& facts, std::size_t depth) {
        const Var& array = producer.element->var;
        failed |= stmt.target && stmt.target->var == array;
        replace_exprs(stmt, [&](const Expr& expr) {
            return rewrite(expr, [&](const Expr& node) {
                if (node->var != array || failed) return node;
                // A deeper reader would compute each element many times.
                const bool once = node->op == Op::Load && depth <= producer.nest.indices.size();
                const Expr value = once ? value_at(producer, node, facts) : nullptr;
                cost += cost_of(value);
                failed |= !value || cost > highest_cost;
                return value ? value : node;
            });
        });
        failed |= stmt.written.contains(array);
        Facts inside = facts;
        if (stmt.kind == Kind::For) enter(inside, enclosure_of(stmt));
        for (Block* block : {&stmt.body, &stmt.otherwise})
            for (Stmt& inner : *block) visit(inner, inside, depth + (is_loop(stmt) ? 1 : 0));
    }
};

class Substituter {
public:
    Substituter(Block& block, const EffectAnalysis& effects, const Site& site)
        : block_(block), effects_(effects), site_(site), dropped_(block.size()), frees_after_(block.size()) {
        for (std::size_t k = 0; k < block.size(); ++k) note_uses(k);
    }

    void run(const VarSet& temporaries) {
        for (std::size_t k = 0; k < block_.size(); ++k)
            for (const Var& array : block_[k].parallel.independent ? assigned_in(block_[k].body) : VarSet{})
                if (temporaries.contains(array) && !dropped_[k]) try_substituting(k, array);
        Block result;
        for (std::size_t k = 0; k < block_.size(); ++k) {
            if (!dropped_[k]) result.push_back(std::move(block_[k]));
            append(result, std::move(frees_after_[k]));
        }
        block_ = std::move(result);
    }

private:
    void note_uses(std::size_t k) {
        for (const Var& var : variables_of(block_[k])) users_[var].insert(k);
    }

    /// Whether what the value reads stays as it is up to statement `last`, if its Frees wait until then.
    bool inputs_hold(const VarSet& inputs, std::size_t first, std::size_t last) const {
        for (std::size_t k = first; k <= last; ++k) {
            const Stmt& stmt = block_[k];
            if (dropped_[k] || (stmt.kind == Kind::Free && stmt.target->var->alias_class == 0)) continue;
            Effects effects = effects_.of(stmt);
            effects.writes.merge(effects.rebinds);
            for (const Var& written : effects.writes)
                if (std::ranges::any_of(inputs, [&](const Var& input) { return may_alias(input, written); }))
                    return false;
            if (leaves(stmt)) return false;
        }
        return true;
    }

    void postpone_frees(const VarSet& inputs, std::size_t first, std::size_t last) {
        const auto frees_input = [&](const Stmt& stmt) {
            return stmt.kind == Kind::Free && inputs.contains(stmt.target->var);
        };
        for (std::size_t k = first; k < last; ++k) {
            if (!dropped_[k] && frees_input(block_[k])) {
                frees_after_[last].push_back(block_[k]);
                dropped_[k] = true;
            }
            std::ranges::copy_if(frees_after_[k], std::back_inserter(frees_after_[last]), frees_input);
            std::erase_if(frees_after_[k], frees_input);
        }
    }

    void try_substituting(std::size_t at, const Var& array) {
        std::vector<std::size_t> consumers;
        for (const std::size_t k : users_[array]) {
            if (k == at || dropped_[k] ||
                (manages(block_[k], array) && (k < at || block_[k].kind == Kind::Free)))
                continue;
            if (k < at || k > at + farthest) return;
            consumers.push_back(k);
        }
        auto nest = consumers.empty() ? std::nullopt : nest_at(block_[at]);
        const auto producer = nest ? producer_of(*nest, array) : std::nullopt;
        const auto reads_it = [&](const Stmt& stmt) { return variables_of(stmt.value).contains(array); };
        if (!producer || any_stmt(nest->body, reads_it)) return;
        VarSet inputs = variables_of(producer->value);
        for (const Var& var : variables_of(producer->element)) inputs.insert(var);
        for (const auto* ends : {&nest->box.lower, &nest->box.upper})
            for (const Polynomial& end : *ends) collect_variables(to_expr(end, Type::I64), inputs);
        for (const Var& index : nest->indices) inputs.erase(index);
        inputs.erase(array);
        if (!inputs_hold(inputs, at, consumers.back())) return;

        Substitution substitution{*producer};
        Block rewritten;
        for (const std::size_t k : consumers)
            substitution.visit(rewritten.emplace_back(block_[k]), site_.facts, 0);
        if (substitution.failed) return;
        for (std::size_t k = 0; k < consumers.size(); ++k) {
            block_[consumers[k]] = std::move(rewritten[k]);
            add_remark(block_[consumers[k]], array->name + " is computed in place");
            note_uses(consumers[k]);
        }
        postpone_frees(inputs, at, consumers.back());
        drop(at, *nest, array);
    }

    void drop(std::size_t at, Nest nest, const Var& array) {
        for (const std::size_t k : users_[array]) dropped_[k] = dropped_[k] || manages(block_[k], array);
        Statements others;
        for_each_stmt(std::as_const(nest.body), [&](const Stmt& stmt) {
            if (stmt.target && stmt.target->var != array && !nest.privates.contains(stmt.target->var))
                others.insert(&stmt);
        });
        dropped_[at] = others.empty();
        nest.body = slice(nest.body, nest.privates, others);
        block_[at] = loop_of(nest, site_, block_[at].remark);
    }

    Block& block_;
    const EffectAnalysis& effects_;
    const Site& site_;
    std::vector<bool> dropped_;
    std::vector<Block> frees_after_;
    VarMap<std::set<std::size_t>> users_;
};

} // namespace

void substitute_producers(Block& block, const VarSet& temporaries, const EffectAnalysis& effects,
                          const Site& site) {
    if (!temporaries.empty()) Substituter(block, effects, site).run(temporaries);
}

} // namespace ebbtide::transform
