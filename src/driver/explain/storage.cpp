#include "driver/explain/storage.h"

#include "analysis/accesses.h"
#include "analysis/calls.h"
#include "driver/explain/spelling.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/prepare/loop_indices.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace ebbtide::driver::explain {
using namespace ir;
using analysis::Polynomial;
using transform::Holding;
using Items = std::vector<Item>;
using Description = std::pair<std::string, Position>;
namespace {

struct Shared {
    const Program& program;
    transform::Mode mode;
    Glossary& glossary;
    analysis::EffectAnalysis effects;
    std::set<std::string> derived;
    VarSet set_by_name; ///< Code without source is taken to write every global, but it seldom changes a size.
    std::map<std::string, Storage> done;
    std::map<std::string, std::vector<std::pair<std::string, Expr>>>
        handed_over; ///< By the original routine.
};

bool is_occasional(Holding holding) { return holding == Holding::Checkpoint || holding == Holding::SetAside; }

/// 1 where the test holds, and otherwise 0.
Polynomial indicator(const Expr& test) {
    return Polynomial(
        std::make_shared<const Node>(Node{.op = Op::Convert, .type = Type::I64, .operands = {test}}));
}

Expr test_of(const Polynomial& factor) {
    const std::vector<Expr> atoms = atoms_of(factor);
    const bool is_indicator = factor.terms.size() == 1 && atoms.size() == 1 && atoms[0]->op == Op::Convert &&
                              atoms[0]->operands[0]->type == Type::Bool;
    return is_indicator ? atoms[0]->operands[0] : nullptr;
}

class Measurer {
public:
    Measurer(Shared& shared, const Routine& routine)
        : shared_(shared), routine_(routine), stores_(transform::find_stores(routine, shared.mode)),
          written_(shared.effects.changes_of(routine.body).writes), known_(shared.glossary, unknowns_) {}

    Storage run() {
        storage_.items = walk(routine_.body);
        for (Item& item : storage_.items)
            if (const auto known = contents_.find(item.name);
                known != contents_.end() && item.holding == Holding::Array && item.holds.empty())
                std::tie(item.holds, item.position) = known->second;
        return std::move(storage_);
    }

private:
    analysis::Effects changes_of(const Stmt& stmt) const {
        analysis::Effects changes = shared_.effects.changes_of(stmt);
        std::erase_if(changes.writes, [&](const Var& var) {
            return var->scope == Scope::Global && !shared_.set_by_name.contains(var);
        });
        return changes;
    }

    /// Whether a test is one of options and sizes, and so comes out the same throughout a call.
    bool is_fixed(const Expr& test) const {
        return !any_node(test, [&](const Expr& node) {
            if (!node->var) return node->op == Op::Text;
            if (node->var->scope == Scope::Local) return true;
            if (node->op == Op::IsBound) return !node->var->is_optional;
            const bool is_element =
                !std::ranges::all_of(node->operands, [](const Expr& at) { return at->op == Op::Integer; });
            return node->op == Op::Load && (is_element || ((is_real(node->type) || is_array(node->var)) &&
                                                           written_.contains(node->var)));
        });
    }

    /// The factor for a test, as `value_of` gives it. One of data may hold every time.
    Polynomial weight_of(const Expr& test, Formula& formula) const {
        if (const auto value = integer_value(test)) return *value;
        if (is_fixed(test)) return indicator(test);
        formula.loosen(Accuracy::AtMost);
        return 1;
    }

    /// What a value is to the user, and where it is computed.
    Description description_of(const Expr& value, const Position& position) const {
        const auto known = value->op == Op::Load ? definitions_.find(value->var) : definitions_.end();
        if (known == definitions_.end()) return {spelled(value, routine_.language), position};
        return {spelled(known->second->value, routine_.language), known->second->account->position};
    }

    void note_definition(const Stmt& stmt) {
        const Var& target = stmt.target->var;
        const Expr& value = stmt.value;
        if (!target->generated || !stmt.account || stmt.accumulate || value->op == Op::Integer ||
            value->op == Op::Real)
            return;
        if (!is_array(target))
            definitions_[target] = &stmt;
        else if (stmt.account->sweep == Sweep::Forward)
            contents_.try_emplace(target->name,
                                  value->op == Op::Load && is_array(value->var)
                                      ? Description{"copied from " + value->var->name, stmt.account->position}
                                      : description_of(value, stmt.account->position));
    }

    /// The reverse half of a routine begins by popping what the forward half pushed last, such as its bounds.
    void pass_between_halves(const Stmt& stmt) {
        const Expr& place = stmt.kind == Kind::Push ? stmt.value : stmt.target;
        if (!stmt.account || place->op != Op::Load || !is_integer(place->type) || !place->operands.empty() ||
            stmt.tape->scope != Scope::Parameter)
            return;
        auto& handed = shared_.handed_over[stmt.account->ledger->parts[stmt.account->part].routine];
        if (stmt.kind == Kind::Push) handed.emplace_back(place->var->name, known_.value_of(place));
        if (stmt.kind == Kind::Push || handed.empty() || handed.back().first != place->var->name) return;
        VarMap<Var> own;
        for (const Var& theirs : variables_of(handed.back().second))
            for (const Var& ours : routine_.parameters)
                if (theirs->scope == Scope::Parameter && ours->name == theirs->name &&
                    ours->shape.size() == theirs->shape.size())
                    own[theirs] = ours;
        known_.set(place->var, rename(handed.back().second, own));
        handed.pop_back();
    }

    Item item_of(const Stmt& stmt, const transform::Store& store) const {
        const Expr& what = store.what;
        Item item{store.holding, stmt.account,
                  what->var ? what->var->name : spelled(what, routine_.language)};
        item.position = stmt.account->position;
        item.is_bookkeeping =
            stmt.kind == Kind::Push &&
            (what->op == Op::Address || (is_integer(what->type) && (!what->var || what->var->generated)));
        if (what->op == Op::Load && definitions_.contains(what->var))
            std::tie(item.holds, item.position) = description_of(what, {});
        if (stmt.kind == Kind::Allocate && what->var->holds_derivative) item.holds = "a derivative";
        item.is_measured = store.unit != 0;
        item.each = constant_formula(store.unit);
        for (const Expr& extent : store.extents) {
            const Polynomial length = known_.large(extent, item.each);
            item.each.multiply(constant_value(length).value_or(0) < 0 ? 0 : length);
            if (store.unit > 1 || stmt.kind == Kind::Allocate) item.each.require(length);
        }
        item.total = item.each;
        item.piles_up = store.holding == Holding::Work && stmt.kind != Kind::Allocate;
        return item;
    }

    Formula at_call(const Formula& formula, const Stmt& call) {
        const Routine& callee = shared_.program.routines.at(call.callee);
        VarMap<Expr> arguments;
        for (std::size_t k = 0; k < std::min(callee.parameters.size(), call.arguments.size()); ++k)
            arguments[callee.parameters[k]] = call.arguments[k];
        Formula extra;
        Formula result = mapped(formula, [&](const Polynomial& p) {
            if (const Expr test = test_of(p))
                return weight_of(known_.value_of(in_terms_of_call(test, arguments)), extra);
            return known_.large(in_terms_of_call(to_expr(p, Type::I64), arguments), extra);
        });
        result.loosen(extra.accuracy);
        for (const Polynomial& condition : extra.conditions) result.require(condition);
        // What is still the callee's own may differ from call to call.
        const VarSet theirs = variables_in(formula);
        for (const Var& var : variables_in(result))
            if (theirs.contains(var) && var->scope != Scope::Global && var->scope != Scope::Constant)
                unknowns_.push_back(var);
        return result;
    }

    void add_call(const Stmt& call, Items& items) {
        const std::string& name = shared_.program.routines.at(call.callee).name;
        std::map<Holding, Formula> totals;
        if (const auto callee = shared_.done.find(call.callee); callee != shared_.done.end()) {
            for (const Item& item : callee->second.items)
                if (!is_occasional(item.holding)) totals[item.holding].add(item.total);
        } else if (std::ranges::any_of(
                       call.arguments,
                       [](const Expr& given) { return given && given->type == Type::Tape; }) &&
                   call.account->sweep == Sweep::Forward) {
            Formula& unknown = totals[Holding::Tape] = constant_formula(1);
            unknown.multiply(Polynomial(load(shared_.glossary.symbol(
                "recursion", "the bytes that a recursive call of " + name + " stores"))));
        }
        for (const auto& [holding, total] : totals) {
            const bool is_brief = lasts_until_reverse(holding) && call.account->sweep != Sweep::Forward;
            const Formula each = at_call(total, call);
            if (!each.terms.empty())
                items.push_back({is_brief ? Holding::Work : holding, call.account, name, "", true, true,
                                 call.account->position, false, each, each});
        }
    }

    /// Such a test chooses between versions of a loop, or skips what is empty or not there.
    static bool is_generated(const Stmt& branch) {
        if (!branch.account || !branch.position.file || branch.account->sweep == Sweep::Boundary) return true;
        const Position& around = branch.account->ledger->parts[branch.account->part].position;
        return around.line == branch.position.line && around.column == branch.position.column;
    }

    Items walk_branch(const Stmt& branch) {
        const Expr test = known_.value_of(branch.value);
        Formula assumed;
        const bool is_settled = is_generated(branch) && KnownSizes::holds_when_large(test, assumed);
        KnownSizes other = known_;
        Items items = walk(branch.body);
        for (Item& item : items)
            for (const Polynomial& condition : assumed.conditions) item.total.require(condition);
        if (is_settled) return items;
        std::swap(known_, other);
        const std::size_t in_first_arm = items.size();
        std::ranges::move(walk(branch.otherwise), std::back_inserter(items));
        known_.join(other, branch.position);
        for (std::size_t k = 0; k < items.size(); ++k) {
            Formula& total = items[k].total;
            const bool is_asked = is_occasional(items[k].holding) && !is_fixed(test) && !branch.position.file;
            if (!is_asked) total.multiply(weight_of(k < in_first_arm ? test : negation(test), total));
        }
        return items;
    }

    Iterations iterations_of(const Stmt& loop, const std::string& where, Formula& assumed) {
        if (loop.kind == Kind::For)
            return {loop.index, known_.large(loop.first, assumed), known_.large(loop.step, assumed),
                    known_.large(transform::trip_count(loop), assumed)};
        unknowns_.push_back(shared_.glossary.symbol("passes_" + where,
                                                    "how often the loop at line " + where + " goes round"));
        return {nullptr, 0, 1, Polynomial(load(unknowns_.back()))};
    }

    Items walk_loop(const Stmt& loop) {
        const Position& position = loop.account ? loop.account->position : loop.position;
        const std::string where = std::to_string(position.line);
        Formula assumed;
        Iterations iterations = iterations_of(loop, where, assumed);
        if (constant_value(iterations.count).value_or(0) < 0) iterations.count = 0;
        const std::size_t first_unknown = unknowns_.size();
        const analysis::Effects changes = changes_of(loop);
        known_.forget(changes, position);
        if (loop.index) known_.enter_loop(loop.index);
        Items items = walk(loop.body);
        const VarSet unknown(unknowns_.begin() + static_cast<std::ptrdiff_t>(first_unknown), unknowns_.end());
        known_.forget(changes, position);

        iterations.varies = [&](const Expr& node) {
            return node->var &&
                   (unknown.contains(node->var) ||
                    (node->op == Op::Load && is_array(node->var) && changes.writes.contains(node->var)));
        };
        iterations.name_sum = [&](const Polynomial& each) {
            std::string meaning =
                "the sum of " + to_text(each, routine_.language) + " over the loop at line " + where;
            for (const Var& var : variables_of(to_expr(each, Type::I64)))
                if (shared_.glossary.meanings.contains(var))
                    meaning += "; " + var->name + " is " + shared_.glossary.meanings.at(var);
            unknowns_.push_back(shared_.glossary.symbol("sum_" + where, meaning));
            return load(unknowns_.back());
        };
        const bool is_time_loop = std::ranges::any_of(
            loop.body, [](const Stmt& stmt) { return stmt.runtime == Runtime::BeginStep; });
        const bool only_copies =
            std::ranges::all_of(items, [](const Item& item) { return is_occasional(item.holding); }) &&
            !any_stmt(loop.body, [](const Stmt& stmt) {
                return stmt.runtime == Runtime::BeginStep || stmt.runtime == Runtime::HasReplays;
            });
        const bool may_end_early = loop.kind == Kind::For && any_stmt(loop.body, is_jump);
        Formula step;
        for (Item& item : items) {
            if (is_occasional(item.holding) && !only_copies) continue;
            if (lasts_until_reverse(item.holding)) step.add(item.total);
            // Arrays that are swapped or allocated anew are taken to keep their sizes.
            if (intersects(variables_in(item.total), changes.rebinds)) item.total.loosen(Accuracy::About);
            item.total = summed(item.total, iterations);
            for (const Polynomial& condition : assumed.conditions) item.total.require(condition);
            if (may_end_early) item.total.loosen(Accuracy::AtMost);
            item.piles_up &= loop.account && loop.account->sweep != Sweep::Reverse;
            if (item.piles_up) item.each = item.total;
        }
        if (is_time_loop && loop.account) storage_.steps[loop.account->part] = std::move(step);
        return items;
    }

    Items walk(const Block& block) {
        Items items;
        for (const Stmt& stmt : block) {
            if (transform::replays_steps(stmt)) {
                known_.forget(changes_of(stmt), stmt.position);
            } else if (stmt.kind == Kind::If || is_loop(stmt) || stmt.kind == Kind::Labelled) {
                std::ranges::move(stmt.kind == Kind::If ? walk_branch(stmt)
                                  : is_loop(stmt)       ? walk_loop(stmt)
                                                        : walk(stmt.body),
                                  std::back_inserter(items));
            } else {
                if (const auto store = stores_.find(&stmt); store != stores_.end() && stmt.account)
                    items.push_back(item_of(stmt, store->second));
                if (stmt.account && shared_.derived.contains(stmt.callee)) add_call(stmt, items);
                if (stmt.kind == Kind::Assign) note_definition(stmt);
                known_.pass(stmt, changes_of(stmt));
                if (&block == &routine_.body && stmt.tape) pass_between_halves(stmt);
            }
        }
        return items;
    }

    Shared& shared_;
    const Routine& routine_;
    const transform::Stores stores_;
    const VarSet written_;
    std::vector<Var> unknowns_; ///< In the order in which the walk has met them.
    KnownSizes known_;
    VarMap<const Stmt*> definitions_;
    std::map<std::string, Description> contents_;
    Storage storage_;
};

VarSet set_by_name(const Program& program) {
    VarSet set;
    for (const auto& [key, routine] : program.routines)
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (stmt.target) set.insert(stmt.target->var);
            set.insert(stmt.written.begin(), stmt.written.end());
            for (const Expr& argument : stmt.arguments)
                if (argument && argument->op == Op::Address) set.insert(argument->var);
        });
    return set;
}

} // namespace

std::map<std::string, Storage> measure_storage(const Program& program, const std::string& head,
                                               transform::Mode mode, Glossary& glossary) {
    const std::vector<std::string> keys = transform::derived_routines(program, head);
    Shared shared{program,
                  mode,
                  glossary,
                  analysis::EffectAnalysis(program),
                  {keys.begin(), keys.end()},
                  set_by_name(program)};
    for (const std::string& key : keys) {
        Storage storage = Measurer(shared, program.routines.at(key)).run();
        shared.done[key] = std::move(storage);
    }
    return std::move(shared.done);
}

} // namespace ebbtide::driver::explain
