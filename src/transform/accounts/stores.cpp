#include "transform/accounts/stores.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

Sweep sweep_of(const Stmt& stmt) { return stmt.account ? stmt.account->sweep : Sweep::Boundary; }

/// A Fortran pointer to an array is a descriptor, here of the size that gfortran gives it.
std::int64_t bytes_of_handle(const Var& var, std::size_t dimension, Language language) {
    constexpr std::int64_t address = 8, descriptor = 40, each_dimension = 24;
    const Level level = level_of(var, dimension);
    std::int64_t rank = 0;
    for (std::size_t d = level.first; d < level.end; ++d)
        rank += var->unit_dimensions.contains(static_cast<int>(d)) ? 0 : 1;
    return language == Language::C || rank == 0 ? address : descriptor + each_dimension * rank;
}

class Finder {
public:
    Finder(const Routine& routine, Mode mode) : language_(routine.language), mode_(mode) {
        Context whole;
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            note_service(stmt);
            if (sweep_of(stmt) == Sweep::Forward) note_release(stmt, whole.released);
        });
        find(routine.body, whole);
    }

    Stores stores;

private:
    struct Context {
        VarSet released; ///< The arrays and tapes that the present sweep itself gives back.
        bool is_step_replay = false;
    };

    void note_service(const Stmt& stmt) {
        if (stmt.runtime == Runtime::Record) logs_.insert(stmt.arguments[1]->var);
        if (stmt.runtime == Runtime::BeginStep) answers_[stmt.target->var] = Holding::Checkpoint;
        if (stmt.runtime == Runtime::HasReplays) answers_[stmt.target->var] = Holding::SetAside;
        if (stmt.runtime == Runtime::OpenJournal &&
            is_constant(stmt.arguments[0], static_cast<int>(JournalMode::Clear)))
            clearing_journals_.insert(stmt.target->var);
    }

    static void note_release(const Stmt& stmt, VarSet& released) {
        if (stmt.kind == Kind::Free) released.insert(stmt.target->var);
        if (stmt.kind == Kind::Pop) released.insert(stmt.tape);
        if (stmt.runtime == Runtime::PutBack) released.insert(stmt.arguments[0]->var);
    }

    Holding holding_of(const Stmt& stmt, const Var& place, const Context& context) const {
        if (logs_.contains(place)) return Holding::Log;
        if (sweep_of(stmt) == Sweep::Boundary) return Holding::Boundary;
        const bool is_released =
            std::ranges::any_of(context.released, [&](const Var& var) { return may_alias(var, place); });
        if (mode_ == Mode::Tangent || is_released ||
            (sweep_of(stmt) != Sweep::Forward && !context.is_step_replay))
            return Holding::Work;
        return place->type == Type::Tape ? Holding::Tape : Holding::Array;
    }

    Store allocation(const Stmt& stmt, const Context& context) const {
        const Var& var = stmt.target->var;
        Store store{holding_of(stmt, var, context), stmt.target};
        if (stmt.unbounded) return store;
        constexpr std::int64_t bytes_of_logical = 4;
        const std::size_t end = level_of(var, stmt.target->operands.size()).end;
        store.unit = end < var->shape.size()     ? bytes_of_handle(var, end, language_)
                     : var->type == Type::Object ? 0
                     : var->type == Type::Bool && language_ == Language::Fortran ? bytes_of_logical
                                                                                 : bytes_of(var->type);
        for (const auto& [lower, upper] : stmt.bounds)
            store.extents.push_back(add(sub(convert(upper, Type::I64), convert(lower, Type::I64)), 1));
        return store;
    }

    std::optional<Store> store_of(const Stmt& stmt, const Context& context) const {
        if (stmt.kind == Kind::Allocate && stmt.pooled && !is_implied(stmt)) return allocation(stmt, context);
        if (stmt.kind == Kind::Push && !is_implied(stmt)) {
            const Expr& value = stmt.value;
            return Store{holding_of(stmt, stmt.tape, context), value,
                         value->op == Op::Address
                             ? bytes_of_handle(value->var, value->operands.size(), language_)
                         : value->type == Type::Object ? 0
                                                       : bytes_of(value->type)};
        }
        const std::vector<Expr>& given = stmt.arguments;
        if (stmt.runtime == Runtime::PushArray)
            return Store{holding_of(stmt, given[0]->var, context), address(given[1]->var), 1, {given[2]}};
        if (stmt.runtime == Runtime::Keep) return Store{Holding::Work, address(given[2]->var)};
        if (stmt.runtime == Runtime::Touch &&
            !clearing_journals_.contains(given[0]->var ? given[0]->var : given[1]->var))
            return Store{Holding::Boundary, address(given[1]->var)};
        return std::nullopt;
    }

    std::optional<Holding> asked_by(const Stmt& stmt) const {
        if (stmt.kind == Kind::If)
            for (const Var& var : variables_of(stmt.value))
                if (answers_.contains(var)) return answers_.at(var);
        return std::nullopt;
    }

    void find(const Block& block, const Context& context, std::optional<Holding> asked = std::nullopt) {
        for (const Stmt& stmt : block) {
            if (std::optional<Store> store = store_of(stmt, context)) {
                store->holding = asked.value_or(store->holding);
                stores.emplace(&stmt, std::move(*store));
            }
            if (replays_steps(stmt)) {
                Context replay{.is_step_replay = true};
                for_each_stmt(stmt.body, [&](const Stmt& inner) { note_release(inner, replay.released); });
                find(stmt.body, replay);
                continue;
            }
            find(stmt.body, context, asked ? asked : asked_by(stmt));
            find(stmt.otherwise, context, asked);
        }
    }

    Language language_;
    Mode mode_;
    VarSet logs_, clearing_journals_;
    VarMap<Holding> answers_; ///< The scalars in which the runtime asks for something to be stored.
};

} // namespace

Stores find_stores(const Routine& routine, Mode mode) { return Finder(routine, mode).stores; }

bool replays_steps(const Stmt& stmt) {
    return stmt.kind == Kind::While && !stmt.body.empty() && stmt.body.back().runtime == Runtime::MustReplay;
}

std::vector<std::string> derived_routines(const Program& program, const std::string& head) {
    std::vector<std::string> keys = analysis::callees_first(program, head);
    std::erase_if(keys, [&](const std::string& key) {
        const Routine& routine = program.routines.at(key);
        if (key == head) return false;
        if (routine.origin != Origin::Generated || routine.body.empty() || !routine.body.front().account)
            return true;
        // A rule's routine has not been through derivation, so it is still a part of its own.
        const Account& account = *routine.body.front().account;
        return account.part < 0 || account.ledger->parts[account.part].routine == key;
    });
    return keys;
}

} // namespace ebbtide::transform
