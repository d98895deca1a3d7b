// Saves a head's hidden state on a tape, and restores it.
#include "analysis/effects.h"
#include "driver/support/helpers.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/runtime.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

/// The variables that one pair of routines can name.
struct Home {
    Routine beside;
    std::vector<Var> leaves;
};

class State {
public:
    explicit State(const Derived& derived)
        : derived_(derived), extents_(derived.head().language),
          effects_(
              analysis::EffectAnalysis(*derived.source.program).of_routine(derived.source.request.head)) {}

    std::vector<std::string> add(std::vector<Diagnostic>& warnings) {
        const std::vector<Home> homes = find_homes(warnings);
        if (homes.empty()) return {};
        std::vector<std::pair<Block, Block>> bodies;
        bodies.reserve(homes.size());
        for (const Home& home : homes) bodies.push_back(save_and_restore(home.leaves));

        Block saving{call(Runtime::CloseTape, {address(tape_)})};
        Block restoring;
        for (std::size_t k = 0; k < homes.size(); ++k) {
            auto& [save, restore] = bodies[k];
            if (homes[k].beside.is_private) {
                const std::string part = "_part" + std::to_string(k);
                save = {call_of(add_one(homes[k].beside, "_save" + part, std::move(save)))};
                restore = {call_of(add_one(homes[k].beside, "_restore" + part, std::move(restore)))};
            }
            append(saving, std::move(save));
            restoring.insert(restoring.begin(), restore.begin(), restore.end());
        }
        const Routine beside = routine_beside(derived_.head(), "");
        const std::string save = add_one(beside, "_save_state", std::move(saving));
        // Reading empties a tape, and the state may be wanted again.
        restoring.push_back(call_of(save));
        return {save, add_one(beside, "_restore_state", std::move(restoring))};
    }

private:
    bool is_changed(const Var& var) const {
        return effects_.writes.contains(var) || effects_.rebinds.contains(var);
    }

    /// Records and strings cannot go on a tape, so neither can an array of them that comes and goes.
    bool can_save(const Var& var) const {
        for (Var outer = var->owner; outer; outer = outer->owner)
            if (effects_.rebinds.contains(outer) && is_handle(outer->field ? outer->field : outer))
                return false;
        return !var->object && !var->is_thread_local;
    }

    std::vector<Home> find_homes(std::vector<Diagnostic>& warnings) {
        const Routine& head = derived_.head();
        const std::vector<Var> variables =
            interface_of(*derived_.source.program, derived_.source.request.head);
        const VarMap<Var> copies = printed_globals(derived_.printed, variables);
        std::map<std::string, Home> homes;
        for (const Var& var : variables) {
            if (var->scope != Scope::Global || !is_changed(var) ||
                (var->object && !var->object->fields.empty()))
                continue;
            if (!can_save(var)) {
                warnings.push_back(
                    {var->position, head.name + "_save_state leaves out " + in_quotes(var->name),
                     "it saves numbers, but not those of each thread or of records that the head allocates"});
                continue;
            }
            const Var& root = root_of(var);
            const bool is_hidden = root->is_private || !root->host.empty();
            const std::string file = root->position.file ? *root->position.file : "";
            Home& home = homes[!is_hidden ? "" : file + ":" + root->container + ":" + root->host];
            home.beside = routine_beside(head, "");
            if (is_hidden) {
                const auto host = derived_.source.program->routines.find(root->host);
                home.beside = host != derived_.source.program->routines.end()
                                  ? routine_beside(host->second, "")
                                  : routine_beside({.container = root->container,
                                                    .language = head.language,
                                                    .position = root->position},
                                                   "");
                home.beside.is_private = true;
            }
            home.leaves.push_back(copies.contains(root) ? counterpart(var, root, copies.at(root)) : var);
            if (effects_.rebinds.contains(var)) rebound_.insert(home.leaves.back());
            if (is_freed(var)) freed_.insert(home.leaves.back());
        }
        std::vector<Home> all;
        all.reserve(homes.size());
        for (auto& [key, home] : homes) all.push_back(std::move(home));
        return all;
    }

    bool is_freed(const Var& var) const {
        return effects_.rebinds.contains(var) &&
               reaches_stmt(*derived_.source.program, derived_.source.request.head, [&](const Stmt& stmt) {
                   // A callee may free it under another name.
                   return stmt.kind == Kind::Free && !stmt.pooled && stmt.target->type == var->type &&
                          (stmt.target->var == var || stmt.target->var->scope == Scope::Parameter);
               });
    }

    /// Otherwise a pointer is only pointed back.
    bool is_reallocated(const Expr& handle) const {
        return freed_.contains(handle->var) ||
               level_of(handle->var, handle->operands.size()).storage == Storage::Allocatable;
    }

    Block save_handle(const Expr& handle, const Bounds& bounds, Block inner) const {
        const Expr exists = is_bound(handle->var, handle->operands);
        const bool is_rebound = rebound_.contains(handle->var);
        if (is_rebound && is_reallocated(handle))
            for (const auto& [lower, upper] : bounds)
                for (const Expr& bound : {lower, upper})
                    inner.push_back(push(tape_, convert(bound, Type::I64)));
        Block block{if_then(exists, std::move(inner))};
        if (is_rebound) block.push_back(push(tape_, is_reallocated(handle) ? exists : handle));
        return block;
    }

    Block restore_handle(const Expr& handle, const Bounds& bounds, Block inner) const {
        const Expr exists = is_bound(handle->var, handle->operands);
        if (!rebound_.contains(handle->var)) return {if_then(exists, std::move(inner))};
        if (!is_reallocated(handle)) return {pop(tape_, handle), if_then(exists, std::move(inner))};
        Block allocating;
        Bounds saved(bounds.size());
        for (auto dimension = saved.rbegin(); dimension != saved.rend(); ++dimension)
            for (Expr* bound : {&dimension->upper, &dimension->lower}) {
                *bound = load(temporary(bound == &dimension->upper ? "last" : "first", Type::I64));
                allocating.push_back(pop(tape_, *bound));
            }
        allocating.push_back(allocation(handle, saved));
        append(allocating, std::move(inner));
        const Expr existed = load(temporary("existed", Type::Bool));
        const bool is_c = extents_.language() == Language::C;
        return {deallocation(handle), pop(tape_, existed),
                if_then(existed, std::move(allocating),
                        is_c ? Block{{.kind = Kind::Bind, .target = handle}} : Block{})};
    }

    std::pair<Block, Block> save_and_restore(const std::vector<Var>& leaves) {
        const Walk save{extents_, [&](const Expr& element) { return Block{push(tape_, element)}; },
                        std::bind_front(&State::save_handle, this)};
        const Walk restore{extents_, [&](const Expr& element) { return Block{pop(tape_, element)}; },
                           std::bind_front(&State::restore_handle, this), true};
        Block saving, restoring;
        for (const Tree& tree : trees_of(leaves)) {
            append(saving, save.over(tree));
            const Block more = restore.over(tree);
            restoring.insert(restoring.begin(), more.begin(), more.end());
        }
        return {std::move(saving), std::move(restoring)};
    }

    std::vector<Var> parameters() const {
        std::vector<Var> all{tape_};
        for (const Extents::Unknown& extent : extents_.unknown()) all.push_back(extent.parameter);
        return all;
    }

    std::string add_one(Routine routine, const std::string& ending, Block body) const {
        routine.name = derived_.head().name + ending;
        routine.parameters = parameters();
        routine.body = std::move(body);
        return add_routine(derived_, routine);
    }

    Stmt call_of(const std::string& key) const {
        std::vector<Expr> arguments;
        for (const Var& parameter : parameters()) arguments.push_back(argument_for(parameter, parameter));
        return call(key, std::move(arguments));
    }

    const Derived& derived_;
    Extents extents_;
    analysis::Effects effects_;
    VarSet rebound_, freed_;
    Var tape_ = make_variable({.name = "state",
                               .type = Type::Tape,
                               .scope = Scope::Parameter,
                               .storage = Storage::Reference,
                               .intent = Intent::InOut,
                               .generated = true});
};

} // namespace

std::vector<std::string> add_state_helpers(const Derived& derived, std::vector<Diagnostic>& warnings) {
    return State(derived).add(warnings);
}

} // namespace ebbtide::driver
