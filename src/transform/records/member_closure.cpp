#include "transform/records/member_closure.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
namespace {

constexpr int most_repeats_in_path = 2;

bool has_no_end(const Var& var) {
    std::map<const Variable*, int> repeats;
    for (Var step = var; step->owner; step = step->owner)
        if (++repeats[step->field.get()] > most_repeats_in_path) return true;
    return false;
}

/// `to` needs every member that `from` has.
struct Need {
    Var from, to;
    Routine* routine = nullptr;
    Position position;
    bool only_if_seen_whole = false; ///< If `to` is used as a whole, so that its other members matter too.
};

class Closure {
public:
    Closure(Program& program, const std::vector<std::string>& keys) : program_(program) {
        for (const std::string& key : keys) {
            Routine& routine = program.routines.at(key);
            if (analysis::has_body(routine))
                for_each_stmt(std::as_const(routine.body), [&](const Stmt& stmt) { scan(stmt, routine); });
            else
                seen_whole_.insert(routine.parameters.begin(), routine.parameters.end());
        }
    }

    /// False if a routine had to be given up.
    bool solve(VarSet& made) {
        for (bool changed = true; changed;) {
            changed = false;
            for (const Need& need : needs_) {
                if (need.only_if_seen_whole) {
                    if (!seen_whole_.contains(root_of(need.to))) continue;
                    changed |= seen_whole_.insert(root_of(need.from)).second;
                }
                for (const Var& var : members_of(need.from)) {
                    const Var twin = counterpart(var, need.from, need.to);
                    if (has_no_end(twin)) return give_up(need);
                    changed |= made.insert(twin).second;
                }
            }
        }
        return true;
    }

private:
    static bool give_up(const Need& need) {
        need.routine->unsupported.push_back(
            {need.position,
             "'" + root_of(need.to)->name + "' follows a chain of records that has no fixed length",
             "keep the numbers of a list or tree in arrays, and link them by index; for a pointer back to an "
             "owner, such as a captured 'this', pass the owner or its members instead"});
        return false;
    }

    void scan(const Stmt& stmt, Routine& routine) {
        const auto see_whole = [&](const Expr& expr) {
            if (is_record(expr)) seen_whole_.insert(root_of(expr->var));
        };
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->op == Op::Text) std::ranges::for_each(node->operands, see_whole);
            });
        });
        if (stmt.kind == Kind::Assign || stmt.kind == Kind::Bind) {
            if (!is_record(stmt.target) || !is_record(stmt.value)) return;
            see_whole(stmt.target);
            see_whole(stmt.value);
            needs_.push_back({stmt.target->var, stmt.value->var, &routine, stmt.position});
            needs_.push_back({stmt.value->var, stmt.target->var, &routine, stmt.position});
        } else if (analysis::calls_routine(stmt) && passes_records_plainly(program_, stmt)) {
            const std::vector<Var>& parameters = program_.routines.at(stmt.callee).parameters;
            for (std::size_t k = 0; k < stmt.arguments.size(); ++k) {
                if (!is_record(stmt.arguments[k])) continue;
                const Var& given = stmt.arguments[k]->var;
                needs_.push_back({parameters[k], given, &routine, stmt.position});
                needs_.push_back({given, parameters[k], &routine, stmt.position, true});
            }
        } else if (stmt.kind == Kind::Call || stmt.kind == Kind::Opaque) {
            std::ranges::for_each(stmt.arguments, see_whole);
        } else if (stmt.kind == Kind::Free ||
                   (stmt.kind == Kind::Allocate && stmt.target->var->scope != Scope::Local)) {
            see_whole(stmt.target);
        }
    }

    Program& program_;
    std::vector<Need> needs_;
    VarSet seen_whole_;
};

} // namespace

bool has_fields(const Var& var) { return var && var->object && !var->object->fields.empty(); }

bool is_record(const Expr& expr) {
    return expr && (expr->op == Op::Address || expr->op == Op::Load) && expr->var->object &&
           (has_fields(expr->var) || expr->var->object->form == ObjectType::Form::Record);
}

bool passes_records_plainly(const Program& program, const Stmt& call) {
    const std::vector<Var>& parameters = program.routines.at(call.callee).parameters;
    const auto own =
        std::ranges::count_if(parameters, [](const Var& parameter) { return !parameter->owner; });
    if (own != std::ssize(call.arguments)) return false;
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
        const Expr& argument = call.arguments[k];
        const bool is_left_out = !argument || argument->op == Op::Absent;
        if (!is_left_out && is_record(argument) != is_record(address(parameters[k]))) return false;
    }
    return true;
}

VarSet close_members(Program& program, const std::vector<std::string>& keys) {
    while (true) {
        VarSet made;
        if (Closure(program, keys).solve(made)) return made;
    }
}

} // namespace ebbtide::transform
