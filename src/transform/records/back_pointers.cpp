#include "transform/records/back_pointers.h"

#include "analysis/activity.h"
#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/prepare/inline_calls.h"
#include "transform/rules/stop.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool are_alike(const Var& a, const Var& b) {
    return a->object && b->object && !a->object->fields.empty() && !b->object->fields.empty() &&
           a->object->name == b->object->name && a->object->fields.front() == b->object->fields.front();
}

/// Whether it is one record, or a C pointer that may stand for one.
bool is_single(const Var& record, Language language) {
    for (std::size_t d = 0; d < record->shape.size(); ++d)
        if (!record->unit_dimensions.contains(static_cast<int>(d)) &&
            (language != Language::C || record->shape[d].upper))
            return false;
    return true;
}

/// The record that `pointer` seems to lead back to, or null. One that holds the pointer itself is a list's.
Var record_behind(const Var& pointer, Language language) {
    if (!pointer->owner || pointer->field->storage != Storage::Pointer || are_alike(pointer->owner, pointer))
        return nullptr;
    const Var& root = root_of(pointer);
    const bool is_given = root->scope == Scope::Parameter || root->scope == Scope::Global;
    return is_given && are_alike(root, pointer) && is_single(root, language) ? root : nullptr;
}

/// The outermost one on the way to `var`, or null.
Var back_pointer_in(const Var& var, Language language) {
    Var found;
    for (Var step = var; step; step = step->owner)
        if (record_behind(step, language)) found = step;
    return found;
}

class Follower {
public:
    Follower(const Program& program, Routine& head, Var pointer)
        : program_(program), head_(head), pointer_(std::move(pointer)), record_(root_of(pointer_)) {}

    /// Leaves the head as it is if some use cannot be followed.
    void run() {
        Routine followed = head_;
        const auto hides_the_way = [&](const Stmt& stmt) {
            bool found = false;
            for_each_expr(stmt, [&](const Expr& expr) {
                found = found ||
                        any_node(expr, [&](const Expr& node) { return is_behind(node) && !is_past(node); });
            });
            return found;
        };
        while (inline_calls(program_, followed, hides_the_way)) {
        }
        const auto steps_record = [&](const Stmt& stmt) {
            bool found = false;
            for_each_expr(stmt, [&](const Expr& expr) {
                found = found || any_node(expr, [&](const Expr& node) { return leaves_first_record(node); });
            });
            return found;
        };
        if (any_stmt(followed.body, hides_the_way) || any_stmt(followed.body, steps_record)) return;
        add_tests(followed.body);
        for_each_stmt(followed.body, [&](Stmt& stmt) {
            for (const Var& var : std::exchange(stmt.written, {})) stmt.written.insert(direct(var));
            if (!tests_.contains(stmt.value))
                replace_exprs(stmt, [&](const Expr& expr) {
                    return rewrite(expr,
                                   [&](const Expr& node) { return is_behind(node) ? direct(node) : node; });
                });
        });
        for (const Var& var : std::exchange(followed.parameters, {})) {
            const Var kept = is_within(var, pointer_) ? direct(var) : var;
            kept->rebinds_argument |= var->rebinds_argument && is_handle(kept) && kept->owner;
            if (std::ranges::count(followed.parameters, kept) == 0) followed.parameters.push_back(kept);
        }
        head_ = std::move(followed);
    }

private:
    bool is_behind(const Expr& node) const {
        return node->var && (node->var == pointer_ || is_within(node->var, pointer_));
    }
    /// Whether its subscripts go as far as the record that the pointer leads to.
    bool is_past(const Expr& node) const { return node->operands.size() >= pointer_->shape.size(); }

    bool leaves_first_record(const Expr& node) const {
        if (!node->var || root_of(node->var) != record_) return false;
        const auto steps = [&](std::size_t d) {
            return d < node->operands.size() && !is_constant(node->operands[d], 0);
        };
        for (std::size_t d = 0; d < record_->shape.size(); ++d)
            if (steps(d)) return true;
        return is_behind(node) && steps(pointer_->shape.size() - 1);
    }

    Var direct(const Var& var) const {
        return var == pointer_ || is_within(var, pointer_) ? counterpart(var, pointer_, record_) : var;
    }

    Expr direct(const Expr& node) const {
        Node moved = *node;
        moved.var = direct(node->var);
        moved.operands.erase(moved.operands.begin(), moved.operands.begin() + std::ssize(pointer_->shape));
        moved.operands.insert(moved.operands.begin(), record_->shape.size(), integer(0));
        if (node->op == Op::LowerBound || node->op == Op::UpperBound)
            moved.integer += std::ssize(record_->shape) - std::ssize(pointer_->shape);
        return std::make_shared<const Node>(std::move(moved));
    }

    /// The pointers that the statement follows whenever it runs, and that can be named before it.
    std::set<Expr, ByStructure> pointers_of(Stmt& stmt) {
        std::set<Expr, ByStructure> found;
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (is_behind(node))
                    found.insert(address(pointer_, {node->operands.begin(),
                                                    node->operands.begin() + std::ssize(pointer_->shape)}));
            });
        });
        // A test would keep a loop from running in parallel, so it goes before the loop if it can.
        const VarSet changing = is_loop(stmt) ? effects_.of(stmt).writes : VarSet{};
        add_tests(stmt.body, [&](const Expr& pointer) {
            const auto changes = [&](const Expr& subscript) {
                return intersects(variables_of(subscript), changing);
            };
            if (!is_loop(stmt) || std::ranges::any_of(pointer->operands, changes)) return false;
            found.insert(pointer);
            return true;
        });
        add_tests(stmt.otherwise);
        return found;
    }

    void add_tests(Block& block, const std::function<bool(const Expr&)>& goes_outside = nullptr) {
        Block tested;
        std::set<Expr, ByStructure> known = known_;
        for (Stmt& stmt : block) {
            for (const Expr& pointer : pointers_of(stmt)) {
                if (known_.contains(pointer) || (goes_outside && goes_outside(pointer))) continue;
                tested.push_back(test_of(pointer, stmt.position));
                if (std::ranges::all_of(pointer->operands,
                                        [](const Expr& k) { return integer_value(k).has_value(); }))
                    known_.insert(pointer);
            }
            tested.push_back(std::move(stmt));
        }
        known_ = std::move(known);
        block = std::move(tested);
    }

    Stmt test_of(const Expr& pointer, const Position& position) {
        const bool is_c = head_.language == Language::C;
        const Expr differs =
            source_text({is_c ? "(const void *)&$0 != (const void *)&$1" : "loc($0) /= loc($1)"}, Type::Bool,
                        {pointer, address(record_, std::vector(record_->shape.size(), integer(0)))});
        tests_.insert(differs);
        return if_then(differs,
                       {stop_with("this derivative takes " + pointer_->name + " to point back at " +
                                      record_->name + "; if it does not, name it in --wrt or --passive",
                                  head_.language)},
                       {}, position);
    }

    const Program& program_;
    Routine& head_;
    Var pointer_, record_;
    analysis::EffectAnalysis effects_{program_};
    std::set<Expr> tests_;
    std::set<Expr, ByStructure> known_; ///< Those that have been tested on the way to the statement in hand.
};

} // namespace

void follow_back_pointers(Program& program, const std::string& head, const std::set<std::string>& named) {
    Routine& routine = program.routines.at(head);
    VarSet done;
    // Following one may bring another to light.
    for (bool found = true; found;) {
        found = false;
        for (const Var& var : variables_of(routine.body)) {
            const Var pointer = is_real(var->type) ? back_pointer_in(var, routine.language) : nullptr;
            if (!pointer || analysis::is_frozen(pointer) || named.contains(pointer->field->name) ||
                !done.insert(pointer).second)
                continue;
            Follower(program, routine, pointer).run();
            found = true;
            break;
        }
    }
}

void refuse_back_pointers(const Routine& head, const VarSet& listed, const VarSet& active,
                          const VarSet& written) {
    const VarSet reached = variables_of(head.body);
    std::vector<Diagnostic> errors;
    VarSet refused;
    for (const Var& var : reached) {
        const Var pointer = is_real(var->type) ? back_pointer_in(var, head.language) : nullptr;
        const auto is_behind = [&](const Var& other) { return is_within(other, pointer); };
        if (!pointer || analysis::is_frozen(pointer) || std::ranges::any_of(listed, is_behind)) continue;
        const Var twin = counterpart(var, pointer, root_of(var));
        const bool clashes = active.contains(twin) || listed.contains(twin) || written.contains(twin) ||
                             (written.contains(var) && reached.contains(twin));
        if (clashes && refused.insert(pointer).second)
            errors.push_back(
                {head.position, "'" + var->name + "' may be another name for '" + twin->name + "'",
                 "pass '" + root_of(var)->name + "' to the routines that reach it through '" + pointer->name +
                     "'; if that leads to another record, name it in --wrt or --passive"});
    }
    if (!errors.empty()) throw Refusal(std::move(errors));
}

} // namespace ebbtide::transform
