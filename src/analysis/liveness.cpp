#include "analysis/liveness.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::analysis {
using namespace ir;
namespace {

enum Aspect { Elements, Handle, Class, Aspects };
std::int64_t key_of(int id, Aspect aspect) { return std::int64_t{Aspects} * id + aspect; }
std::int64_t elements_key(const Var& var) {
    return var->alias_class == 0 ? key_of(var->id, Elements) : key_of(var->alias_class, Class);
}

bool is_compound(const Stmt& stmt) {
    return is_loop(stmt) || stmt.kind == Kind::If || stmt.kind == Kind::Labelled;
}

} // namespace

Liveness::Liveness(const Block& block, const EffectAnalysis& effects, const VarSet& live_out, Reads reads)
    : reads_(reads) {
    for (const Var& var : live_out) {
        at_return_.push_back(elements_of(var));
        at_return_.push_back(handle_of(var));
    }
    Values indices;
    Values named;
    describe(block, effects, indices, named);
    // Each pass visits every loop once and only grows its sets, so the cost is not exponential in depth.
    do {
        changed_ = false;
        live_.assign(values_.size(), 0);
        set(at_return_, true);
        flow(block);
    } while (changed_);
}

int Liveness::value_of(std::int64_t key, bool is_array) {
    const auto [entry, is_new] = values_.try_emplace(key, static_cast<int>(values_.size()));
    if (is_new) is_array_.push_back(is_array ? 1 : 0);
    return entry->second;
}

int Liveness::elements_of(const Var& var) { return value_of(elements_key(var), is_array(var)); }
int Liveness::handle_of(const Var& var) { return value_of(key_of(var->id, Handle), false); }

void Liveness::add_bounds(const Var& var, Values& uses) {
    for (Var owner = var->owner; owner; owner = owner->owner)
        if (is_handle(owner) || !owner->links.empty()) {
            uses.push_back(handle_of(owner));
            if (!owner->links.empty()) uses.push_back(elements_of(owner));
        }
    for (const Dimension& dimension : var->shape) {
        add_uses(dimension.lower, uses);
        add_uses(dimension.upper, uses);
    }
}

void Liveness::add_uses(const Expr& expr, Values& uses) {
    if (!expr) return;
    if (expr->op == Op::Load || expr->op == Op::Address || (expr->var && !expr->operands.empty()))
        uses.push_back(elements_of(expr->var));
    if (expr->var && is_handle(expr->var)) uses.push_back(handle_of(expr->var));
    if (expr->var) add_bounds(expr->var, uses);
    for (const Expr& operand : expr->operands) add_uses(operand, uses);
}

void Liveness::describe(const Block& block, const EffectAnalysis& effects, Values& indices, Values& named) {
    for (const Stmt& stmt : block) {
        Record& record = records_[&stmt];
        for_each_expr(stmt, [&](const Expr& expr) {
            if (&expr != &stmt.target || stmt.accumulate) return add_uses(expr, record.uses);
            const bool goes_through =
                expr->op == Op::Load || stmt.kind == Kind::Free || !expr->operands.empty();
            if (goes_through && is_handle(expr->var)) record.uses.push_back(handle_of(expr->var));
            // Inner handles count as elements.
            if (goes_through && !expr->var->links.empty()) record.uses.push_back(elements_of(expr->var));
            for (const Expr& subscript : expr->operands) add_uses(subscript, record.uses);
            add_bounds(expr->var, record.uses);
        });
        if (stmt.index) record.kills.push_back(elements_of(stmt.index));
        if (is_compound(stmt)) {
            if (stmt.label != 0) labelled_[stmt.label] = &record;
            if (stmt.index) indices.push_back(record.kills[0]);
            describe(stmt.body, effects, indices, record.named);
            describe(stmt.otherwise, effects, indices, record.named);
            if (stmt.index) indices.pop_back();
        } else if (is_jump(stmt)) {
            record.named = indices;
        } else {
            describe_simple(stmt, effects, record);
        }
        for (const Values* own : {&record.uses, &record.kills, &record.results})
            record.named.insert(record.named.end(), own->begin(), own->end());
        std::ranges::sort(record.named);
        record.named.erase(std::ranges::unique(record.named).begin(), record.named.end());
        named.insert(named.end(), record.named.begin(), record.named.end());
    }
}

void Liveness::describe_simple(const Stmt& stmt, const EffectAnalysis& effects, Record& record) {
    if (stmt.target && stmt.kind != Kind::Free && stmt.target->operands.empty()) {
        const Var& var = stmt.target->var;
        if (var->alias_class == 0 && (!is_array(var) || stmt.kind == Kind::Allocate))
            record.kills.push_back(elements_of(var));
        if (stmt.target->op == Op::Address) record.kills.push_back(handle_of(var));
    }
    if (stmt.kind == Kind::Assign) return record.results.push_back(elements_of(stmt.target->var));
    Effects own;
    effects.add_own(stmt, own);
    record.essential = own.observable || stmt.kind == Kind::Free;
    for (const Var& var : own.writes) {
        record.results.push_back(elements_of(var));
        record.essential |= var->type == Type::Tape; // Pushes and pops must stay in step.
    }
    for (const Var& var : own.rebinds) record.results.push_back(handle_of(var));
    for (const Var& var : own.reads)
        if (stmt.kind == Kind::Call && (var->scope == Scope::Global || stmt.written.contains(var)))
            add_uses(address(var), record.uses);
}

Liveness::Snapshot Liveness::snapshot(const Record& record) const {
    Snapshot flags;
    flags.reserve(record.named.size());
    for (const int value : record.named) flags.push_back(live_[value]);
    return flags;
}

void Liveness::revive(const Record& record, const Snapshot& flags) {
    for (std::size_t k = 0; k < flags.size(); ++k)
        if (flags[k] != 0) live_[record.named[k]] = 1;
}

void Liveness::set(const Values& values, bool live) {
    for (const int value : values) live_[value] = live ? 1 : 0;
}

bool Liveness::lookup(const Record& record, const Snapshot& flags, const Var& var) const {
    const auto value = values_.find(elements_key(var));
    if (value == values_.end()) return true;
    const auto place = std::ranges::lower_bound(record.named, value->second);
    return place == record.named.end() || *place != value->second || flags[place - record.named.begin()] != 0;
}

bool Liveness::live_after(const Stmt& stmt, const Var& var) const {
    const Record& record = records_.at(&stmt);
    return lookup(record, record.after, var);
}

bool Liveness::live_after_iteration(const Stmt& loop, const Var& var) const {
    const Record& record = records_.at(&loop);
    return lookup(record, record.after_iteration, var);
}

bool Liveness::live_on_entry(const Var& var) const {
    const auto value = values_.find(elements_key(var));
    return value != values_.end() && live_[value->second] != 0;
}

bool Liveness::handle_live_on_entry(const Var& var) const {
    const auto value = values_.find(key_of(var->id, Handle));
    return value != values_.end() && live_[value->second] != 0;
}

bool Liveness::flow(const Block& block) {
    bool any_useful = false;
    for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
        Record& record = records_.at(&*stmt);
        if (is_compound(*stmt) || stmt->kind == Kind::Call) record.after = snapshot(record);
        if (stmt->kind == Kind::If) {
            flow_branch(*stmt, record);
        } else if (is_loop(*stmt)) {
            flow_loop(*stmt, record);
        } else if (stmt->kind == Kind::Labelled) {
            record.useful = flow(stmt->body);
        } else if (is_jump(*stmt)) {
            flow_jump(*stmt, record);
        } else {
            record.useful = reads_ == Reads::All || record.essential ||
                            std::ranges::any_of(record.results, [&](int value) { return live_[value] != 0; });
            if (record.useful) set(record.kills, false);
        }
        if (record.useful) set(record.uses, true);
        any_useful |= record.useful;
    }
    return any_useful;
}

void Liveness::flow_branch(const Stmt& stmt, Record& record) {
    record.useful = flow(stmt.body) || reads_ == Reads::All;
    const Snapshot before_body = snapshot(record);
    set(record.named, false);
    revive(record, record.after);
    record.useful |= flow(stmt.otherwise);
    revive(record, before_body);
}

void Liveness::flow_loop(const Stmt& loop, Record& record) {
    revive(record, record.after_iteration);
    record.after_iteration = snapshot(record);
    record.useful =
        flow(loop.body) || reads_ == Reads::All || (loop.index && lookup(record, record.after, loop.index));
    if (loop.kind == Kind::While && record.useful) set(record.uses, true);
    set(record.kills, false);
    // An independent iteration reads no element of a shared array that another wrote.
    const bool independent = loop.parallel.independent && reads_ == Reads::OfUsefulStatements;
    for (std::size_t k = 0; k < record.named.size(); ++k) {
        const int value = record.named[k];
        if (live_[value] == 0 || record.after_iteration[k] != 0 || (independent && is_array_[value] != 0))
            continue;
        record.after_iteration[k] = 1;
        changed_ = true;
    }
    revive(record, record.after);
    set(record.kills, false);
}

/// What is live past the jump stays so, which errs on the safe side; the jump's own record is exact.
void Liveness::flow_jump(const Stmt& jump, Record& record) {
    const Snapshot past = snapshot(record);
    set(record.named, false);
    const auto target = labelled_.find(jump.label);
    if (target == labelled_.end())
        set(at_return_, true);
    else
        revive(*target->second,
               jump.kind == Kind::Exit ? target->second->after : target->second->after_iteration);
    record.after = snapshot(record);
    revive(record, past);
    record.useful = true;
}

VarSet visible_to_caller(const Routine& routine, const EffectAnalysis& effects) {
    VarSet visible;
    const auto add = [&](const Var& var) {
        if (var && var->scope == Scope::Global) visible.insert(var);
    };
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        add(stmt.index);
        if (stmt.target) add(stmt.target->var);
        if (!calls_routine(stmt) && stmt.kind != Kind::Opaque && stmt.kind != Kind::Bind) return;
        const Effects own = effects.of(stmt);
        for (const VarSet* named : {&own.reads, &own.writes, &own.rebinds})
            std::ranges::for_each(*named, add);
    });
    for (const Var& parameter : routine.parameters)
        if (parameter->storage != Storage::Value) visible.insert(parameter);
    if (routine.result) visible.insert(routine.result);
    return visible;
}

} // namespace ebbtide::analysis
