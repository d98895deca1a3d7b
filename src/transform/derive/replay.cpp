#include "transform/derive/replay.h"

#include "analysis/calls.h"
#include "analysis/liveness.h"
#include "analysis/messages.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/saved_state.h"
#include "transform/mpi/forms.h"
#include "transform/prepare/dead_code.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// Whether the statement itself has a side effect, rather than one in a routine with source that it calls.
bool is_side_effect(const Program& program, const Stmt& stmt) {
    if (stmt.kind == Kind::Opaque) return stmt.effect != Effect::None;
    if (!analysis::calls_routine(stmt)) return false;
    if (const Communication* call = analysis::communication_of(program, stmt))
        return call->operation == "comm_free";
    const auto callee = program.routines.find(stmt.callee);
    return callee != program.routines.end() && !analysis::has_body(callee->second) && !callee->second.rule;
}

/// Whether it is a passive call of MPI. A replay repeats those that it needs, or that other ranks do.
bool is_passive_message(const Program& program, const Stmt& stmt) {
    const Communication* call = analysis::communication_of(program, stmt);
    return call != nullptr && call->form == Communication::Form::Original && !is_side_effect(program, stmt);
}

bool needs_attention(const Program& program, const Stmt& stmt) {
    return is_side_effect(program, stmt) || is_passive_message(program, stmt);
}

void replace_each(Block& block, const std::function<std::optional<Block>(Stmt&)>& replacement) {
    for_each_block(block, [&](Block& inner) {
        Block result;
        for (Stmt& stmt : inner) {
            if (std::optional<Block> other = replacement(stmt))
                append(result, std::move(*other));
            else
                result.push_back(std::move(stmt));
        }
        inner = std::move(result);
    });
}

bool is_record(const Expr& expr) {
    return expr && expr->var && expr->var->object && !expr->var->object->fields.empty();
}

/// Whether a replay may run code that is given a whole record, and so may read a field which nothing names.
bool reads_whole_records(const Program& program) {
    return std::ranges::any_of(program.routines, [&](const auto& entry) {
        return any_stmt(entry.second.body, [&](const Stmt& stmt) {
            if (is_side_effect(program, stmt)) return false;
            const auto callee = program.routines.find(stmt.callee);
            const bool is_unseen = stmt.kind == Kind::Opaque ||
                                   (callee != program.routines.end() && !analysis::has_body(callee->second));
            bool reads = is_unseen && std::ranges::any_of(stmt.arguments, is_record);
            for_each_expr(stmt, [&](const Expr& expr) {
                reads |= any_node(expr, [](const Expr& node) {
                    return node->op == Op::Text && std::ranges::any_of(node->operands, is_record);
                });
            });
            return reads;
        });
    });
}

/// Assigning a whole record only adds the fields which nothing names to the statements for its members. A
/// checkpoint cannot hold those if there are handles among the fields, and a replay does not need them.
void drop_whole_assignments(const Program& program, Block& code, Language language) {
    const auto is_whole = [&](const Stmt& stmt) {
        if (stmt.kind != Kind::Assign || !is_record(stmt.target) || !is_record(stmt.value)) return false;
        const ObjectType& type = *stmt.target->var->object;
        return !type.is_polymorphic && !type.has_hidden_fields && !can_transfer(stmt.target->var, language);
    };
    if (language != Language::Fortran || !any_stmt(code, is_whole) || reads_whole_records(program)) return;
    for_each_block(code, [&](Block& block) { std::erase_if(block, is_whole); });
}

} // namespace

/// Each side effect first becomes a pure stand-in for each variable that it writes, so that removing dead
/// code shows which of them are needed. A statement and its stand-ins share a label.
class Replays::Maker {
public:
    Maker(Replays& replays, Language language, Var loop)
        : replays_(replays), language_(language), loop_(std::move(loop)) {}

    Replay run(Block code, const VarSet& live_out) {
        for_each_stmt(code, [&](Stmt& stmt) {
            if (replays_.has_side_effects(stmt)) sites_[stmt.label = new_label()] = stmt;
        });
        Replay replay{.first = code, .again = std::move(code)};
        if (loop_) drop_whole_assignments(replays_.derivation_.program, replay.again, language_);
        replace_each(replay.again, [&](const Stmt& stmt) {
            return is_site(stmt) ? std::optional(stand_ins(stmt)) : std::nullopt;
        });
        remove_dead_code(replay.again, replays_.effects_, live_out);
        const VarSet named = variables_of(replay.again);
        for (const auto& [var, position] : redirected_)
            if (named.contains(var)) refuse_input(var, position);

        replace_each(replay.again, [&](const Stmt& stmt) {
            return is_site(stmt) ? std::optional(repeated(stmt)) : std::nullopt;
        });
        replace_each(replay.first, [&](Stmt& stmt) {
            return is_site(stmt) ? std::optional(logged(std::move(stmt))) : std::nullopt;
        });
        refresh_labels(replay.again);
        replay.logs = logs_;
        replay.is_changed = logs_ || is_changed_;
        return replay;
    }

private:
    bool is_site(const Stmt& stmt) const { return sites_.contains(stmt.label); }
    bool is_own_effect(const Stmt& site) const { return is_side_effect(replays_.derivation_.program, site); }

    bool is_message(const Stmt& site) const { return is_passive_message(replays_.derivation_.program, site); }

    /// The runtime must see every message between two ranks, to know where a step may be cut and what it met.
    Block repeatable_message(Stmt site) {
        Program& program = replays_.derivation_.program;
        site.label = 0;
        if (!has_plain_form(*analysis::communication_of(program, site))) return {std::move(site)};
        is_changed_ = true;
        Block plain = in_form(program, site, Communication::Form::Plain);
        replays_.effects_of(plain);
        return plain;
    }

    [[noreturn]] static void refuse_input(const Var& var, const Position& position) {
        throw Refusal(position, "what this statement does to '" + var->name + "' cannot be recorded",
                      "move it out of the loop, or let it fill an array of known extent");
    }

    Stmt redirected_call(Stmt call, std::string Versions::* version) {
        const Versions& versions = replays_.versions_of(call);
        call.label = 0;
        call.callee = versions.*version;
        if (versions.logs && loop_) call.arguments.push_back(load(loop_));
        return call;
    }

    Block stand_ins(const Stmt& site) {
        Block block;
        if (is_own_effect(site)) {
            const analysis::Effects effects = replays_.effects_.of(site);
            for (const Var& var : effects.rebinds) redirected_.emplace(var, site.position);
            for (const Var& var : effects.writes) {
                // The members of a record stand for it.
                if (var->object && !var->object->fields.empty()) continue;
                if (site.kind == Kind::Call && (!site.target || site.target->var != var) &&
                    replays_.is_declared_extent(var))
                    continue;
                block.push_back(opaque({}, {address(var)}, {var}, Effect::None));
            }
        } else {
            const Stmt again = is_message(site) ? site : redirected_call(site, &Versions::again);
            const analysis::Effects effects = replays_.effects_.of(again);
            const bool is_matched = analysis::reaches_communication(replays_.derivation_.program, again,
                                                                    analysis::has_counterpart);
            std::vector<Expr> read;
            for (const Var& var : effects.reads) read.push_back(address(var));
            for (const Var& var : effects.writes) read.push_back(address(var));
            block.push_back(opaque({}, std::move(read), effects.writes,
                                   effects.rebinds.empty() && !is_matched ? Effect::None : Effect::Output));
        }
        for (Stmt& stmt : block) stmt.label = site.label;
        return block;
    }

    void require_log(const Position& position) {
        if (!loop_)
            throw Refusal(position, "this statement takes input that the derivative would need again",
                          "move it out of the loop");
        logs_ = true;
    }

    Block repeated(const Stmt& stand_in) {
        const Stmt& site = sites_.at(stand_in.label);
        Block& logging = logging_[site.label];
        if (is_message(site)) return repeatable_message(site);
        if (!is_own_effect(site)) {
            is_changed_ |= replays_.versions_of(site).first != site.callee;
            if (replays_.versions_of(site).logs) require_log(site.position);
            return {redirected_call(site, &Versions::again)};
        }
        require_log(site.position);
        const Var& var = *stand_in.written.begin();
        const bool is_element =
            site.target && site.target->op == Op::Load && site.target->var == var &&
            std::ranges::none_of(site.arguments, [&](const Expr& given) { return given->var == var; });
        if (!can_transfer(var, language_) || !(is_element || has_true_extent(var, language_)))
            refuse_input(var, site.position);
        Transfer input = is_element ? Transfer{{push(entry_, site.target)}, {pop(entry_, site.target)}}
                                    : transfer_elements(entry_, {var}, language_);
        append(logging, std::move(input.push));
        logging.push_back(call(Runtime::Record, {load(loop_), address(entry_)}));
        Block recalling{call(Runtime::Recall, {load(loop_), address(entry_)})};
        recalling[0].position = site.position;
        recalling[0].remark = var->name + ", as it was read the first time";
        append(recalling, std::move(input.pop));
        return recalling;
    }

    Block logged(Stmt site) {
        const auto logging = logging_.find(std::exchange(site.label, 0));
        if (logging == logging_.end()) return {std::move(site)};
        if (is_message(site)) return repeatable_message(std::move(site));
        if (!is_own_effect(site)) return {redirected_call(std::move(site), &Versions::first)};
        Block block{std::move(site)};
        append(block, std::move(logging->second));
        return block;
    }

    Replays& replays_;
    Language language_;
    Var loop_;
    Var entry_ = temporary("input", Type::Tape);
    std::map<int, Stmt> sites_;
    std::map<int, Block> logging_; ///< For each site that the replay needs.
    VarMap<Position> redirected_;  ///< Handles that a side effect may set.
    bool logs_ = false;
    bool is_changed_ = false;
};

Replays& Replays::of(Derivation& derivation) {
    if (!derivation.replays) derivation.replays = std::make_shared<Replays>(derivation);
    return *derivation.replays;
}

Replay Replays::make(Block code, const VarSet& live_out, Language language, const Var& loop) {
    effects_of(code);
    return Maker(*this, language, loop).run(std::move(code), live_out);
}

const analysis::EffectAnalysis& Replays::effects_of(const Block& code) {
    const Program& program = derivation_.program;
    std::set<std::string> seen;
    const std::function<void(const Stmt&)> require_finished = [&](const Stmt& stmt) {
        if (!analysis::calls_routine(stmt) || finished_.contains(stmt.callee) ||
            !seen.insert(stmt.callee).second)
            return;
        if (!program.routines.contains(stmt.callee))
            throw Refusal(stmt.position, "this call may lead back to the routine that holds the loop",
                          "move the loop out of the recursion");
        for_each_stmt(program.routines.at(stmt.callee).body, require_finished);
    };
    for_each_stmt(code, require_finished);
    for (const std::string& key : seen) effects_.learn(program, key);
    finished_.merge(seen);
    return effects_;
}

bool Replays::has_side_effects(const std::string& key) {
    if (const auto known = side_effects_.find(key); known != side_effects_.end()) return known->second;
    const Program& program = derivation_.program;
    return side_effects_[key] =
               effects_.of_routine(key).observable &&
               std::ranges::any_of(analysis::callees_first(program, key), [&](const std::string& reached) {
                   return any_stmt(program.routines.at(reached).body,
                                   [&](const Stmt& stmt) { return needs_attention(program, stmt); });
               });
}

bool Replays::has_side_effects(const Stmt& stmt) {
    return needs_attention(derivation_.program, stmt) ||
           (analysis::calls_routine(stmt) && has_side_effects(stmt.callee));
}

bool Replays::is_declared_extent(const Var& var) {
    if (is_array(var) || !is_integer(var->type)) return false;
    if (!declared_extents_) {
        VarSet& extents = declared_extents_.emplace();
        for (const auto& [key, routine] : derivation_.program.routines)
            for (const Var& array : variables_of(routine))
                for (std::size_t d = 0; !is_handle(array) && d < array->shape.size(); ++d)
                    for (const Expr& bound : {array->shape[d].lower, array->shape[d].upper})
                        collect_variables(bound, extents);
    }
    return declared_extents_->contains(var);
}

/// The globals that anything but a side effect reads.
const VarSet& Replays::quietly_read() {
    if (quietly_read_) return *quietly_read_;
    VarSet& read = quietly_read_.emplace();
    for (const auto& [key, routine] : derivation_.program.routines)
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (is_side_effect(derivation_.program, stmt)) return;
            // A total that is only added to, as a timer's is, does not need itself.
            const std::function<void(const Expr&)> add_terms = [&](const Expr& sum) {
                if (sum->op != Op::Add && sum->op != Op::Sub) {
                    if (!same(sum, stmt.target)) collect_variables(sum, read);
                    return;
                }
                std::ranges::for_each(sum->operands, add_terms);
            };
            if (stmt.kind == Kind::Assign && !is_array(stmt.target->var)) return add_terms(stmt.value);
            for_each_expr(stmt, [&](const Expr& expr) { collect_variables(expr, read); });
        });
    return read;
}

const Replays::Versions& Replays::versions_of(const Stmt& call) {
    const std::string& key = call.callee;
    if (const auto known = versions_.find(key); known != versions_.end()) return known->second;
    if (analysis::is_recursive(derivation_.program, key))
        throw Refusal(call.position, "this routine is recursive and has side effects",
                      "move its input and output out of the recursion");
    Routine routine = derivation_.program.routines.at(key);
    VarSet live_out = analysis::visible_to_caller(routine, effects_);
    std::erase_if(live_out, [&](const Var& var) {
        return var->scope == Scope::Global && var->alias_class == 0 && !quietly_read().contains(var);
    });
    const Var loop = temporary("loop", Type::I64);
    loop->scope = Scope::Parameter;
    Replay replay = make(std::move(routine.body), live_out, routine.language, loop);
    if (replay.logs) routine.parameters.push_back(loop);
    // What only a side effect defined must stay as it is.
    for (Var& parameter : routine.parameters)
        if (parameter->intent == Intent::Out) parameter->intent = Intent::InOut;

    const auto add = [&](Block body, const std::string& suffix) {
        routine.body = std::move(body);
        std::string added = derivation_.add_helper(routine, key, suffix, "");
        effects_.learn(derivation_.program, added);
        return added;
    };
    return versions_[key] = {replay.is_changed ? add(std::move(replay.first), "_logged") : key,
                             add(std::move(replay.again), "_again"), replay.logs};
}

} // namespace ebbtide::transform
