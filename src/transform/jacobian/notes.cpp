#include "transform/jacobian/notes.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/communication.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/derive/derive.h"
#include "transform/derive/shadows.h"
#include "transform/jacobian/derivative_variables.h"
#include "transform/jacobian/services.h"

#include <algorithm>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

using Values = std::set<Expr, ByStructure>;

bool is_whole(Type type) { return is_integer(type) || type == Type::Bool; }

bool reads_real(const Expr& node) {
    return is_whole(node->type) && !node->var &&
           std::ranges::any_of(node->operands, [](const Expr& operand) { return is_real(operand->type); });
}

bool is_query(const Expr& node) {
    return node->op == Op::LowerBound || node->op == Op::UpperBound || node->op == Op::IsBound;
}

class Noter {
public:
    Noter(Program& program, const analysis::EffectAnalysis& effects, Language language,
          std::vector<Diagnostic>& warnings)
        : program_(program), effects_(effects), language_(language), warnings_(warnings) {}

    Block notes_on_entry(const Routine& routine, const VarSet& read, bool is_head) {
        rebound_ = effects_.changes_of(routine.body).rebinds;
        Block code = notes_of_storage(routine);
        for (const Var& var : variables_of(routine)) {
            const bool is_given =
                var->scope == Scope::Global || is_head || var->storage == Storage::Reference;
            if (read.contains(var) && is_given && is_whole(var->type) && !is_array(var) && !var->owner)
                append(code, if_present(var, {note(load(var))}));
            if (is_handle(var) || var->scope == Scope::Global || var->owner) continue;
            std::vector<Expr> bounds;
            for (const auto& [lower, upper] : var->shape)
                for (const Expr& bound : {lower, upper})
                    if (bound) add_irregular(bound, bounds);
            for (const Expr& bound : bounds) append(code, if_present(var, {note(bound)}));
        }
        return code;
    }

    Block rewrite(Block block, Values noted) {
        Block out;
        for (Stmt& stmt : block) {
            for (const Expr& value : values_of(stmt)) {
                warn_of_reals(value, stmt.position);
                if (noted.insert(value).second) out.push_back(note(value));
            }
            forget_changed(stmt, noted);
            Block after = results_of(stmt);
            stmt.body = rewrite(std::move(stmt.body), noted);
            stmt.otherwise = rewrite(std::move(stmt.otherwise), noted);
            if (stmt.kind == Kind::While && has_irregular(stmt.value)) {
                warn_of_reals(stmt.value, stmt.position);
                stmt.body.insert(stmt.body.begin(), note(integer(1)));
                after.push_back(note(integer(0)));
            }
            // The rounds of a loop that settles are all alike, so one is enough.
            if (is_service(stmt, Service::NextRound))
                out.push_back(assign(stmt.target, integer(0)));
            else if (!is_service(stmt) && (stmt.kind != Kind::Assign || !is_derivative(stmt.target->var)))
                out.push_back(std::move(stmt));
            append(out, std::move(after));
        }
        return out;
    }

private:
    /// Whether it asks about storage that the routine is given, and leaves in place.
    bool is_fixed_query(const Expr& node) const {
        return is_query(node) && node->operands.empty() && !node->var->owner &&
               node->var->scope != Scope::Local && !rebound_.contains(node->var);
    }

    /// Whether its value may change while all that has been noted stays the same.
    bool is_irregular(const Expr& node) const {
        if (!is_whole(node->type) || node->op == Op::Address || is_fixed_query(node)) return false;
        const Var& var = node->var;
        if (!var) return node->op == Op::Text || reads_real(node);
        if (is_query(node))
            return var->scope != Scope::Local || var->alias_class != 0 || !node->operands.empty() ||
                   var->owner;
        return var->scope != Scope::Constant &&
               (is_array(var) || var->owner || var->is_asynchronous || var->alias_class != 0);
    }

    bool has_irregular(const Expr& expr) const {
        return any_node(expr, [&](const Expr& node) { return is_irregular(node); });
    }

    void add_irregular(const Expr& expr, std::vector<Expr>& found) const {
        const bool is_lazy = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
        if (is_irregular(expr) || (is_lazy && is_whole(expr->type) && has_irregular(expr)))
            return found.push_back(expr);
        // A real matters only through the integers that come of it.
        if (is_real(expr->type) && expr->op != Op::Address && expr->op != Op::Convert &&
            !(expr->var && is_derivative(expr->var)))
            return;
        for (const Expr& operand : expr->operands) add_irregular(operand, found);
    }

    Block notes_of_storage(const Routine& routine) {
        Values queries;
        const auto add = [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (is_fixed_query(node)) queries.insert(node);
            });
        };
        for_each_stmt(routine.body, [&](const Stmt& stmt) { for_each_expr(stmt, add); });
        for (const Var& var : variables_of(routine))
            for (const auto& [lower, upper] : var->shape)
                for (const Expr& bound : {lower, upper}) add(bound);
        Block code;
        for (const Expr& query : queries) {
            Block noting{note(query)};
            if (query->op != Op::IsBound && is_handle(query->var))
                noting = {if_then(is_bound(query->var), std::move(noting))};
            append(code, query->op == Op::IsBound && !is_handle(query->var) ? noting
                                                                            : if_present(query->var, noting));
        }
        return code;
    }

    Stmt note(const Expr& value) {
        return call_service(program_, language_, Service::Note, {convert(value, Type::I64)});
    }

    void warn_of_reals(const Expr& value, const Position& position) {
        const auto is_data = [](const Expr& node) {
            return node->op == Op::Load && is_real(node->type) && node->var->scope != Scope::Constant;
        };
        if (position.file && any_node(value, is_data))
            add_warning(warnings_,
                        {position, "the pattern of the Jacobian depends on the values of reals here",
                         "each call tests them, and finds the pattern again if the outcome differs"});
    }

    std::vector<Expr> values_of(const Stmt& stmt) const {
        std::vector<Expr> values;
        // An element or member is noted where it is read.
        const bool is_stored = stmt.kind == Kind::Assign && !is_derivative(stmt.target->var) &&
                               (is_real(stmt.target->type) || is_irregular(stmt.target));
        if (is_stored || stmt.kind == Kind::While) return values;
        for_each_expr(stmt, [&](const Expr& expr) { add_irregular(expr, values); });
        if (!analysis::calls_routine(stmt)) return values;
        const Routine& callee = program_.routines.at(stmt.callee);
        for (std::size_t k = 0; callee.communication && k < stmt.arguments.size(); ++k)
            if (const Expr& given = stmt.arguments[k];
                given->op == Op::Address && is_whole(given->type) && is_irregular_scalar(given) &&
                callee.parameters[k]->intent == Intent::In && !is_array(callee.parameters[k]))
                values.push_back(load(given->var, given->operands));
        return values;
    }

    static bool is_irregular_scalar(const Expr& place) {
        return place->operands.size() == place->var->shape.size() &&
               (is_array(place->var) || place->var->owner) &&
               std::ranges::count(place->operands, Op::Range, &Node::op) == 0;
    }

    /// The scalars that code without source sets. Those of a request mean nothing.
    Block results_of(const Stmt& stmt) {
        const Routine* callee = analysis::calls_routine(stmt) ? &program_.routines.at(stmt.callee) : nullptr;
        if (callee == nullptr ? stmt.kind != Kind::Opaque : analysis::has_body(*callee) || is_service(stmt))
            return {};
        VarSet results = stmt.written;
        if (callee != nullptr && callee->communication &&
            callee->communication->role != Communication::Role::Query) {
            results.clear();
            for (const Communication::Buffer& buffer : callee->communication->buffers)
                if (const Expr& given = stmt.arguments[buffer.position]; buffer.is_received && given->var)
                    results.insert(given->var);
            // What is still on its way is noted where it is read.
            if (callee->communication->outlives_call) results.clear();
        } else if (callee != nullptr) {
            results = effects_.changes_of(stmt).writes;
        }
        Block code;
        for (const Var& var : results)
            if (is_whole(var->type) && !is_array(var) && !var->owner) code.push_back(note(load(var)));
        return code;
    }

    void forget_changed(const Stmt& stmt, Values& noted) const {
        if (noted.empty() || is_service(stmt)) return;
        const analysis::Effects changes = effects_.changes_of(stmt);
        std::erase_if(noted, [&](const Expr& value) {
            return any_node(value, [&](const Expr& node) {
                return node->var &&
                       (has_alias_in(changes.writes, node->var) || changes.rebinds.contains(node->var) ||
                        changes.rebinds.contains(root_of(node->var)));
            });
        });
    }

    Program& program_;
    const analysis::EffectAnalysis& effects_;
    Language language_;
    std::vector<Diagnostic>& warnings_;
    VarSet rebound_;
};

} // namespace

void note_steering_values(Slice& pattern, std::vector<Diagnostic>& warnings) {
    const analysis::EffectAnalysis effects(pattern.program);
    for (const auto& [key, read] : pattern.on_entry) {
        const auto found = pattern.program.routines.find(key);
        if (found == pattern.program.routines.end()) continue;
        Routine& routine = found->second;
        Noter noter(pattern.program, effects, routine.language, warnings);
        Block body = noter.notes_on_entry(routine, read, !routine.is_private);
        append(body, noter.rewrite(std::move(routine.body), {}));
        routine.body = std::move(body);
    }
}

void shorten_repeated_notes(Program& program) {
    const auto does_more = [](const Stmt& stmt) { return stmt.kind != Kind::If && !is_service(stmt); };
    for (auto& [key, routine] : program.routines)
        for_each_block(routine.body, [&](Block& block) {
            for (Stmt& loop : block)
                if (loop.kind == Kind::For && is_constant(loop.step, 1) && !loop.body.empty() &&
                    !any_stmt(loop.body, does_more) && !variables_of(loop.body).contains(loop.index) &&
                    loop.index->scope == Scope::Local)
                    loop = if_then(apply(Op::LessEqual, {loop.first, loop.last}), std::move(loop.body));
        });
}

} // namespace ebbtide::transform::sparse
