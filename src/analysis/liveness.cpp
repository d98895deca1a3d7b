#include "analysis/liveness.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <cstdlib>

namespace ebbtide::analysis {
using namespace ir;
namespace {

/// Each variable's id has a byte of bits.
enum Aspect { Scalar, Handle, Own, Class, ShadowClass };
std::size_t bit_of(int id, Aspect aspect) { return 8 * static_cast<std::size_t>(id) + aspect; }

void read(const Expr& expr, LiveSet& live) {
    for_each_node(expr, [&](const Expr& node) {
        if (!node->var) return;
        if (node->op == Op::Load || node->op == Op::Address) live.add(node->var);
        if (is_array(node->var) || is_handle(node->var)) live.add_handle(node->var);
        for (const Dimension& dimension : node->var->shape) {
            read(dimension.lower, live);
            read(dimension.upper, live);
        }
    });
}

void read_own(const Stmt& stmt, LiveSet& live) {
    for_each_expr(stmt, [&](const Expr& expr) {
        if (&expr != &stmt.target || stmt.accumulate) return read(expr, live);
        if (expr->op == Op::Load || stmt.kind == Kind::Free) live.add_handle(expr->var);
        for (const Expr& subscript : expr->operands) read(subscript, live);
        for (const Dimension& dimension : expr->var->shape) {
            read(dimension.lower, live);
            read(dimension.upper, live);
        }
    });
}

bool matters(const Stmt& stmt, const Effects& own, const LiveSet& live) {
    if (own.observable || stmt.kind == Kind::Free) return true;
    // Pushes and pops must stay in step.
    const auto is_live = [&](const Var& var) { return var->type == Type::Tape || live.has_elements(var); };
    return std::ranges::any_of(own.writes, is_live) ||
           std::ranges::any_of(own.rebinds, [&](const Var& var) { return live.has_handle(var); });
}

} // namespace

std::size_t LiveSet::elements_bit(const Var& var) {
    if (var->alias_class == 0) return bit_of(var->id, is_array(var) ? Own : Scalar);
    return bit_of(std::abs(var->alias_class), var->alias_class > 0 ? Class : ShadowClass);
}

std::size_t LiveSet::handle_bit(const Var& var) { return bit_of(var->id, Handle); }

LiveSet LiveSet::scalars() const {
    constexpr std::uint64_t first_of_each_byte = 0x0101010101010101;
    LiveSet result = *this;
    for (std::uint64_t& word : result.words_)
        word &= first_of_each_byte << Scalar | first_of_each_byte << Handle;
    return result;
}

bool LiveSet::test(std::size_t bit) const {
    return bit / 64 < words_.size() && ((words_[bit / 64] >> (bit % 64)) & 1U) != 0;
}

void LiveSet::set(std::size_t bit, bool value) {
    if (test(bit) == value) return;
    if (bit / 64 >= words_.size()) words_.resize(bit / 64 + 1);
    words_[bit / 64] ^= std::uint64_t{1} << (bit % 64);
}

void LiveSet::add(const Var& var) {
    set(elements_bit(var), true);
    if (is_array(var) || is_handle(var)) add_handle(var);
}

void LiveSet::remove_elements(const Var& var) {
    if (var->alias_class == 0) set(elements_bit(var), false);
}

bool LiveSet::merge(const LiveSet& other) {
    if (other.words_.size() > words_.size()) words_.resize(other.words_.size());
    std::uint64_t added = 0;
    for (std::size_t k = 0; k < other.words_.size(); ++k) {
        added |= other.words_[k] & ~words_[k];
        words_[k] |= other.words_[k];
    }
    return added != 0;
}

Liveness::Liveness(const Block& block, const EffectAnalysis& effects, const VarSet& live_out, Reads reads)
    : effects_(effects), reads_(reads) {
    for (const Var& var : live_out) at_return_.add(var);
    // Each pass visits every loop once and only grows its sets, so the cost is not exponential in depth.
    do {
        changed_ = false;
        LiveSet live = at_return_;
        flow(block, live);
    } while (changed_);
}

bool Liveness::live_after(const Stmt& stmt, const Var& var) const {
    return sets_.at(&stmt).after.has_elements(var);
}

bool Liveness::live_after_iteration(const Stmt& loop, const Var& var) const {
    return sets_.at(&loop).after_iteration.has_elements(var);
}

bool Liveness::flow(const Block& block, LiveSet& live) {
    bool any_useful = false;
    for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
        bool useful = true;
        switch (stmt->kind) {
        case Kind::If: useful = flow_branch(*stmt, live); break;
        case Kind::For:
        case Kind::While: useful = flow_loop(*stmt, live); break;
        case Kind::Labelled:
            labelled_[stmt->label] = &*stmt;
            sets_[&*stmt].after = live;
            useful = flow(stmt->body, live);
            break;
        case Kind::Exit:
        case Kind::Cycle:
            // A jump out of the block that is analysed ends it.
            if (const auto target = labelled_.find(stmt->label); target == labelled_.end())
                live = at_return_;
            else if (stmt->kind == Kind::Exit)
                live = sets_[target->second].after;
            else
                live = sets_[target->second].after_iteration;
            break;
        case Kind::Return: live = at_return_; break;
        default: useful = flow_simple(*stmt, live);
        }
        if (is_jump(*stmt)) sets_[&*stmt].after = live;
        if (useful) useful_.insert(&*stmt);
        any_useful |= useful;
    }
    return any_useful;
}

bool Liveness::flow_branch(const Stmt& stmt, LiveSet& live) {
    LiveSet other = live;
    bool useful = flow(stmt.body, live);
    useful |= flow(stmt.otherwise, other);
    live.merge(other);
    if (useful || reads_ == Reads::All) read_own(stmt, live);
    return useful;
}

bool Liveness::flow_loop(const Stmt& loop, LiveSet& live) {
    if (loop.label != 0) labelled_[loop.label] = &loop;
    Sets& sets = sets_[&loop];
    sets.after = live;
    sets.after_iteration.merge(live);
    LiveSet inside = sets.after_iteration;
    bool useful = flow(loop.body, inside) || reads_ == Reads::All;
    if (loop.kind == Kind::While && useful) read_own(loop, inside);
    if (loop.kind == Kind::For) {
        useful |= live.has_elements(loop.index);
        inside.remove_elements(loop.index);
        live.remove_elements(loop.index);
    }
    // An independent iteration reads no element of a shared array that another wrote.
    const bool independent = loop.parallel.independent && reads_ == Reads::OfUsefulStatements;
    changed_ |= sets.after_iteration.merge(independent ? inside.scalars() : inside);
    live.merge(inside);
    if (useful) read_own(loop, live);
    return useful;
}

bool Liveness::flow_simple(const Stmt& stmt, LiveSet& live) {
    if (stmt.kind == Kind::Call) sets_[&stmt].after = live;
    Effects own;
    if (stmt.kind == Kind::Assign)
        own.writes.insert(stmt.target->var);
    else
        effects_.add_own(stmt, own);
    if (reads_ == Reads::OfUsefulStatements && !matters(stmt, own, live)) return false;

    if (stmt.target && stmt.kind != Kind::Free) {
        const Var& var = stmt.target->var;
        if (!is_array(var) || stmt.kind == Kind::Allocate) live.remove_elements(var);
        if (stmt.target->op == Op::Address) live.remove_handle(var);
    }
    read_own(stmt, live);
    for (const Var& var : own.reads)
        if (stmt.kind == Kind::Call && var->scope == Scope::Global) live.add(var);
    return true;
}

VarSet visible_to_caller(const Routine& routine, const EffectAnalysis& effects) {
    VarSet visible;
    const Effects all = effects.of(routine.body);
    for (const VarSet* named : {&all.reads, &all.writes, &all.rebinds})
        for (const Var& var : *named)
            if (var->scope == Scope::Global) visible.insert(var);
    for (const Var& parameter : routine.parameters)
        if (parameter->storage != Storage::Value) visible.insert(parameter);
    if (routine.result) visible.insert(routine.result);
    return visible;
}

} // namespace ebbtide::analysis
