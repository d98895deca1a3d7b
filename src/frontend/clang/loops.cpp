#include "frontend/clang/loops.h"

#include "frontend/clang/indices.h"
#include "frontend/clang/induction.h"
#include "frontend/clang/writes.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <span>
#include <utility>

namespace ebbtide::frontend::c {
using namespace ir;
namespace {

/// `index + offset OP bound`, compared in the type of `bound`.
struct Test {
    Op op = Op::Less;
    Expr offset;
    Expr bound;
};

/// What a loop counts.
struct Count {
    Var index;
    std::size_t position_of_step = 0; ///< In the loop's `otherwise`.
    Expr step;
    Expr last;
    bool is_upward = true;
    bool is_unsigned_test = false;
    std::optional<std::int64_t> start; ///< If it is a constant.
    Expr test;
    Expr other_test; ///< The rest of the condition, or null.
};

bool mentions(const Expr& expr, const Var& var) {
    return any_node(expr, [&](const Expr& node) { return node->var == var; });
}

bool is_cycle_of(const Stmt& stmt, int label) { return stmt.kind == Kind::Cycle && stmt.label == label; }

bool can_leave_early(const Stmt& loop) {
    std::set<int> inner;
    return any_stmt(loop.body, [&](const Stmt& stmt) {
        if (stmt.kind != Kind::Exit && stmt.kind != Kind::Cycle) inner.insert(stmt.label);
        const bool jumps = stmt.kind == Kind::Exit || (stmt.kind == Kind::Cycle && stmt.label != loop.label);
        return stmt.kind == Kind::Return || (jumps && !inner.contains(stmt.label));
    });
}

/// The `offset` for which `expr` is `index + offset`, or null.
Expr offset_from(const Expr& expr, const Var& index) {
    if (expr->op == Op::Load && expr->var == index) return integer(0);
    if (expr->op == Op::Convert && is_integer(expr->type) && bytes_of(expr->type) >= bytes_of(index->type))
        return expr->operands[0]->var == index && (is_signed(index->type) || expr->type != Type::I32)
                   ? integer(0)
                   : nullptr;
    if (expr->op != Op::Add && expr->op != Op::Sub) return nullptr;
    const std::size_t side = expr->op == Op::Add && !mentions(expr->operands[0], index) ? 1 : 0;
    const Expr inner = offset_from(expr->operands[side], index);
    const Expr& term = expr->operands[1 - side];
    if (!inner || mentions(term, index)) return nullptr;
    return apply(expr->op, {inner, as_index(term)});
}

std::optional<Test> test_of(const Expr& condition, const Var& index) {
    if (!is_comparison(condition->op) || condition->op == Op::Equal ||
        !is_integer(condition->operands[0]->type))
        return std::nullopt;
    if (const Expr offset = offset_from(condition->operands[0], index))
        return Test{condition->op, offset, condition->operands[1]};
    const Expr offset = offset_from(condition->operands[1], index);
    if (!offset) return std::nullopt;
    const std::map<Op, Op> mirrored{{Op::Less, Op::Greater},
                                    {Op::LessEqual, Op::GreaterEqual},
                                    {Op::Greater, Op::Less},
                                    {Op::GreaterEqual, Op::LessEqual},
                                    {Op::NotEqual, Op::NotEqual}};
    return Test{mirrored.at(condition->op), offset, condition->operands[0]};
}

/// What the statement adds to a local integer, or null.
Expr step_of(const Stmt& stmt) {
    if (stmt.kind != Kind::Assign) return nullptr;
    const Var& index = stmt.target->var;
    if (is_array(index) || index->scope == Scope::Global || index->owner ||
        index->storage != Storage::Value || !is_integer(index->type) || bytes_of(index->type) < 4)
        return nullptr;
    if (!stmt.accumulate)
        return stmt.value->op == Op::Convert ? offset_from(stmt.value->operands[0], index) : nullptr;
    if (index->type == Type::U32 && stmt.value->op == Op::Integer) return convert(stmt.value, Type::I32);
    return as_index(stmt.value);
}

/// Whether an unsigned comparison that holds at first reaches its bound before the index wraps around.
bool stops_before_wrapping(const Test& test, const Stmt& loop, const Count& count) {
    const auto offset = integer_value(test.offset);
    const auto step = integer_value(count.step);
    const auto last = integer_value(count.last);
    const bool is_narrow = count.index->type == Type::U32 || test.bound->type == Type::U32;
    // A stride may be a negative number in disguise, which OpenMP forbids.
    if (!offset || *offset < 0 || (!step && !loop.parallel.independent)) return false;
    if (test.op == Op::NotEqual && !is_narrow) return true;
    if (integer_value(as_index(test.bound)).value_or(0) < 0) return false;
    if (count.is_upward) {
        if (test.op == Op::NotEqual) return count.start == 0 && *offset == 0;
        return !is_narrow || *offset == 0 || count.start.value_or(-1) >= 0;
    }
    if (*offset != 0 || !step) return false;
    if (test.op == Op::NotEqual) return is_constant(test.bound, 0);
    return (step == -1 && test.op == Op::Greater) || (last && *last + *step >= 0);
}

/// Fills in the direction and the last value; false if a For would not run the same iterations.
bool bound_by(const Test& test, const Stmt& loop, Count& count) {
    const auto step = integer_value(count.step);
    if (test.op == Op::NotEqual && step != 1 && step != -1) return false;
    count.is_upward = test.op == Op::NotEqual ? step == 1 : test.op == Op::Less || test.op == Op::LessEqual;
    if (step && (count.is_upward ? *step <= 0 : *step >= 0)) return false;
    const bool is_inclusive = test.op == Op::LessEqual || test.op == Op::GreaterEqual;
    const Type type = count.index->type == Type::I32 ? Type::I32 : Type::I64;
    const Expr limit = sub(convert(as_index(test.bound), type), convert(test.offset, type));
    count.last = is_inclusive ? limit : add(limit, count.is_upward ? -1 : 1);
    count.is_unsigned_test = is_unsigned(test.bound->type) || is_unsigned(count.index->type);
    if (count.is_unsigned_test && !stops_before_wrapping(test, loop, count)) return false;
    // These end in an overflow unless the bound is what it seems, so only another way out can matter.
    const bool trusts_bound =
        test.op == Op::NotEqual || !step || test.bound->type != count.index->type || count.is_unsigned_test;
    return !trusts_bound || (!count.other_test && !can_leave_early(loop));
}

/// Where the last few statements of `before` give `index` its first value; otherwise its end.
Block::iterator find_start(const Var& index, Block& before, const WriteAnalysis& analysis) {
    Writes later;
    for (auto stmt = before.rbegin(); stmt != before.rend() && stmt - before.rbegin() < 8; ++stmt) {
        const bool assigns = stmt->kind == Kind::Assign;
        if (!assigns && (stmt->kind != Kind::Call || stmt->callee.empty() || !analysis.is_pure(stmt->callee)))
            break;
        if (assigns && stmt->target->var == index && !stmt->accumulate && later.leave_alone(stmt->value))
            return std::next(stmt).base();
        if (variables_of(*stmt).contains(index)) break;
        if (stmt->target) later.variables.insert(stmt->target->var);
    }
    return before.end();
}

/// What the loop counts, if its step is at `position` of its `otherwise`.
std::optional<Count> count_of(const Stmt& loop, std::size_t position, Block& before,
                              const WriteAnalysis& analysis) {
    Count count{.position_of_step = position, .step = step_of(loop.otherwise[position])};
    if (!count.step) return std::nullopt;
    count.index = loop.otherwise[position].target->var;
    Expr condition = loop.value;
    for (; condition->op == Op::And; condition = condition->operands[0])
        count.other_test =
            count.other_test ? both(condition->operands[1], count.other_test) : condition->operands[1];
    count.test = condition;
    if (const auto start = find_start(count.index, before, analysis);
        start != before.end() && start->value->op == Op::Integer)
        count.start =
            convert(start->value, bytes_of(count.index->type) == 4 ? Type::I32 : Type::I64)->integer;
    const auto test = test_of(condition, count.index);
    if (!test || !bound_by(*test, loop, count)) return std::nullopt;

    Block others = loop.otherwise;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(position));
    for (std::size_t k = position; k < others.size(); ++k)
        if (variables_of(others[k]).contains(count.index)) return std::nullopt;
    Writes writes;
    analysis.add(loop.body, writes);
    analysis.add(others, writes);
    if (!writes.variables.insert(count.index).second) return std::nullopt;
    // OpenMP evaluates the bounds once.
    if (loop.parallel.independent || (writes.leave_alone(count.last) && writes.leave_alone(count.step)))
        return count;
    return std::nullopt;
}

/// Moves `step` to the end of the body, where `continue` must still lead.
void fold_step_into_body(Stmt& loop) {
    Block step = std::exchange(loop.otherwise, {});
    if (!step.empty() &&
        any_stmt(loop.body, [&](const Stmt& stmt) { return is_cycle_of(stmt, loop.label); })) {
        Stmt region{.kind = Kind::Labelled,
                    .position = loop.position,
                    .body = std::move(loop.body),
                    .label = new_label()};
        for_each_stmt(region.body, [&](Stmt& stmt) {
            if (is_cycle_of(stmt, loop.label))
                stmt = {.kind = Kind::Exit, .position = stmt.position, .label = region.label};
        });
        loop.body.clear();
        loop.body.push_back(std::move(region));
    }
    append(loop.body, std::move(step));
}

void drop_unused_label(Stmt& loop) {
    if (!any_stmt(loop.body, [&](const Stmt& stmt) { return stmt.label == loop.label; })) loop.label = 0;
}

class Counter {
public:
    explicit Counter(const WriteAnalysis& analysis) : analysis_(analysis) {}

    void finish(Block& body) {
        for_each_block(body, [&](Block& block) {
            Block done;
            for (Stmt& stmt : block) {
                if (stmt.kind == Kind::While)
                    finish_loop(std::move(stmt), done);
                else
                    done.push_back(std::move(stmt));
            }
            block = std::move(done);
        });
        if (counters_.empty()) return;
        rewrite(body, [&](const Expr& node) {
            if (node->op != Op::Load && node->op != Op::Address) return node;
            std::vector<Expr> subscripts;
            for (const Expr& subscript : node->operands) subscripts.push_back(as_index(subscript, counters_));
            return rebuild(node, std::move(subscripts));
        });
    }

private:
    /// In `i < min(a, b)` the call goes ahead of the loop, which then has a plain condition again.
    void hoist_calls_in_condition(Stmt& loop, Block& out) const {
        const auto test =
            std::ranges::find_if(loop.body, [](const Stmt& stmt) { return stmt.callee.empty(); });
        if (!is_constant(loop.value, 1) || test == loop.body.end() || test->kind != Kind::If ||
            !test->otherwise.empty() || test->body.size() != 1 || test->body[0].kind != Kind::Exit ||
            test->body[0].label != loop.label)
            return;
        Writes writes;
        analysis_.add(loop.body, writes);
        analysis_.add(loop.otherwise, writes);
        for (const Stmt& call : std::span(loop.body.begin(), test)) {
            const bool is_invariant =
                analysis_.is_pure(call.callee) && call.target && call.target->var->generated &&
                std::ranges::all_of(call.arguments, [&](const Expr& x) { return writes.leave_alone(x); });
            if (!is_invariant) return;
            writes.variables.erase(call.target->var);
        }
        loop.value = negation(test->value);
        out.insert(out.end(), loop.body.begin(), test);
        loop.body.erase(loop.body.begin(), test + 1);
    }

    void finish_loop(Stmt loop, Block& out) {
        hoist_calls_in_condition(loop, out);
        // `while (i < n) { ...; i++; }`
        if (loop.otherwise.empty() &&
            !any_stmt(loop.body, [&](const Stmt& stmt) { return is_cycle_of(stmt, loop.label); }))
            while (!loop.body.empty() && step_of(loop.body.back())) {
                loop.otherwise.insert(loop.otherwise.begin(), std::move(loop.body.back()));
                loop.body.pop_back();
            }
        for (std::size_t k = 0; k < loop.otherwise.size(); ++k)
            if (const auto count = count_of(loop, k, out, analysis_)) {
                make_for(std::move(loop), *count, out);
                return;
            }
        loop.parallel = {};
        fold_step_into_body(loop);
        drop_unused_label(loop);
        out.push_back(std::move(loop));
    }

    void make_for(Stmt loop, const Count& count, Block& out) {
        const Position position = loop.position;
        loop.otherwise.erase(loop.otherwise.begin() + static_cast<std::ptrdiff_t>(count.position_of_step));
        fold_step_into_body(loop);
        if (count.other_test)
            loop.body.insert(loop.body.begin(),
                             if_then(negation(count.other_test),
                                     {{.kind = Kind::Exit, .position = position, .label = loop.label}}, {},
                                     position));
        drop_unused_label(loop);
        Writes writes{.variables = {count.index}};
        analysis_.add(loop.body, writes);
        const auto fixed = [&](const Expr& value, const std::string& role) {
            if (writes.leave_alone(value)) return value;
            Expr copy = load(temporary(count.index->name + role, value->type));
            out.push_back(assign(copy, value, position));
            return copy;
        };
        Expr first = load(count.index);
        if (const auto start = find_start(count.index, out, analysis_); start != out.end()) {
            first = start->value;
            out.erase(start);
        }
        first = fixed(first, "_first");
        const Expr last = fixed(count.last, "_last");
        const Expr step = fixed(count.step, "_step");

        Var index = count.index;
        if (is_unsigned(index->type)) {
            index = make_variable({.name = index->name,
                                   .type = Type::I64,
                                   .generated = index->generated,
                                   .position = index->position});
            counters_.insert(index);
            substitute(loop.body, {{count.index, convert(load(index), count.index->type)}});
        }
        Block counted;
        counted.push_back(for_loop(index, as_index(first), last, step, std::move(loop.body), position));
        counted[0].label = loop.label;
        counted[0].parallel = loop.parallel.independent ? loop.parallel : Parallelism{};
        if (counted[0].label == 0 && !can_leave_early(counted[0]))
            append(counted, substitute_inductions(counted[0], analysis_));

        if (index != count.index && !loop.parallel.independent)
            counted.push_back(assign(load(count.index), load(index), position));

        // C runs no iteration if a stride has the wrong sign, or a negative number is compared as unsigned.
        const bool may_wrap =
            count.is_unsigned_test && (count.is_upward ? count.start.value_or(-1) < 0 : !integer_value(last));
        const Expr runs =
            may_wrap || !integer_value(step) ? substitute(count.test, {{count.index, first}}) : boolean(true);
        if (is_constant(runs, 1))
            append(out, std::move(counted));
        else
            out.push_back(
                if_then(runs, std::move(counted), {assign(load(count.index), first, position)}, position));
    }

    const WriteAnalysis& analysis_;
    VarSet counters_; ///< The signed indices that stand for unsigned ones.
};

} // namespace

void count_loops(Program& program) {
    const WriteAnalysis analysis(program);
    for (auto& [key, routine] : program.routines) Counter(analysis).finish(routine.body);
}

} // namespace ebbtide::frontend::c
