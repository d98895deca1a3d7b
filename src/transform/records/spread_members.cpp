#include "transform/records/spread_members.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/records/lifetimes.h"
#include "transform/records/member_closure.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using analysis::calls_routine;
using analysis::has_body;
namespace {

std::vector<std::string> reached_from(const Program& program, const std::vector<std::string>& heads) {
    std::vector<std::string> keys;
    std::set<std::string> seen;
    for (const std::string& head : heads)
        for (const std::string& key : analysis::callees_first(program, head))
            if (seen.insert(key).second) keys.push_back(key);
    return keys;
}

/// A result has no room for members, so a routine that returns a pointer to records gets a twin that sets a
/// parameter.
void return_records_by_parameter(Program& program, const std::vector<std::string>& keys) {
    std::vector<std::string> waiting = keys;
    while (!waiting.empty()) {
        Routine& caller = program.routines.at(waiting.back());
        waiting.pop_back();
        for_each_stmt(caller.body, [&](Stmt& call) {
            if (!calls_routine(call) || !is_record(call.target)) return;
            const Routine& callee = program.routines.at(call.callee);
            if (!has_body(callee) || !callee.result) return;
            const std::string key = call.callee + "_into";
            if (!program.routines.contains(key)) {
                VarMap<Var> renamed;
                Routine twin = clone(callee, renamed);
                std::vector<Var> family = members_of(twin.result);
                family.push_back(twin.result);
                for (const Var& var : family) {
                    var->scope = Scope::Parameter;
                    if (var->storage == Storage::Value) var->storage = Storage::Reference;
                    var->rebinds_argument = is_handle(var);
                }
                twin.parameters.push_back(std::exchange(twin.result, nullptr));
                twin.name += "_into";
                twin.origin = Origin::Generated;
                twin.is_private = true;
                twin.call_text = twin.binding = "";
                program.routines.emplace(key, std::move(twin));
                waiting.push_back(key);
            }
            call.callee = key;
            call.arguments.push_back(address(call.target->var, call.target->operands));
            call.target = nullptr;
        });
    }
}

void add_members_of(const Expr& record, std::vector<Expr>& operands) {
    if (!is_record(record)) return;
    for (const Var& var : members_of(record->var)) operands.push_back(address(var));
}

void add_members(VarSet& variables) {
    for (const Var& owner : VarSet(variables))
        for (const Var& var : members_of(owner)) variables.insert(var);
}

class Spreader {
public:
    Spreader(const Program& program, Routine& routine) : program_(program), routine_(routine) {}

    void run() {
        rewrite(routine_.body,
                [&](const Expr& node) { return node->op == Op::Text ? spread_text(node) : node; });
        for_each_block(routine_.body, [&](Block& block) {
            Block out;
            for (Stmt& stmt : block) spread(std::move(stmt), out);
            block = std::move(out);
        });
    }

private:
    Expr spread_text(const Expr& text) {
        std::vector<Expr> operands = text->operands;
        for (const Expr& operand : text->operands) add_members_of(operand, operands);
        if (is_real(text->type) &&
            std::ranges::any_of(operands, [](const Expr& e) { return is_real(e->type); }))
            routine_.unsupported.push_back(
                {routine_.position, "'" + text->snippet->text + "' computes a real from a whole record",
                 "use its components"});
        return rebuild(text, std::move(operands));
    }

    void spread(Stmt stmt, Block& out) {
        add_members(stmt.parallel.privates);
        if (stmt.kind == Kind::Call && calls_routine(stmt)) return spread_call(std::move(stmt), out);
        if (stmt.kind == Kind::Opaque) {
            for (const Expr& argument : std::vector(stmt.arguments)) add_members_of(argument, stmt.arguments);
            add_members(stmt.written);
        } else if (is_record(stmt.target)) {
            return append(out, memberwise(stmt, routine_.language));
        } else if ((stmt.kind == Kind::Allocate || stmt.kind == Kind::Free) &&
                   stmt.target->type == Type::Object && !handle_at(stmt.target)) {
            return;
        }
        out.push_back(std::move(stmt));
    }

    void spread_call(Stmt call, Block& out) {
        const Routine& callee = program_.routines.at(call.callee);
        Stmt unseen = opaque({}, {}, {}, Effect::External, call.position);
        if (passes_records_plainly(program_, call)) {
            for (std::size_t k = call.arguments.size(); k < callee.parameters.size(); ++k)
                call.arguments.push_back(hidden_argument(call, callee, callee.parameters[k]));
        } else {
            for (const Expr& argument : call.arguments) add_members_of(argument, unseen.arguments);
        }
        add_members_of(call.target, unseen.arguments);
        for (const Expr& argument : unseen.arguments) unseen.written.insert(argument->var);
        out.push_back(std::move(call));
        if (!unseen.arguments.empty()) out.push_back(std::move(unseen));
    }

    static Expr hidden_argument(const Stmt& call, const Routine& callee, const Var& parameter) {
        const Var& root = root_of(parameter);
        const Expr& given =
            call.arguments[std::ranges::find(callee.parameters, root) - callee.parameters.begin()];
        return is_record(given) ? address(counterpart(parameter, root, given->var), given->operands)
                                : absent(parameter->type);
    }

    const Program& program_;
    Routine& routine_;
};

bool sets_inner_handle(const Routine& routine, const Var& var) {
    const auto is_inner = [&](const Expr& expr) {
        return expr && expr->var == var && !expr->operands.empty() && handle_at(expr);
    };
    return any_stmt(routine.body, [&](const Stmt& stmt) {
        return is_inner(stmt.target) || (stmt.kind == Kind::Bind && stmt.value && stmt.value->var == var) ||
               std::ranges::any_of(stmt.arguments, [&](const Expr& given) {
                   return given && given->var == var && !var->links.empty();
               });
    });
}

/// Whether a routine sets a handle in a record is not declared.
bool mark_rebinding_members(const Program& program, const Routine& routine) {
    bool changed = false;
    const auto mark = [&](const Expr& handle) {
        if (!handle || handle->op != Op::Address || !handle->operands.empty()) return;
        const Var& var = handle->var;
        if (var->owner && var->scope == Scope::Parameter && is_handle(var))
            changed |= !std::exchange(var->rebinds_argument, true);
    };
    if (!has_body(routine))
        for (const Var& var : routine.parameters)
            if (const Var& root = root_of(var);
                root->intent != Intent::In && root->storage == Storage::Reference && !is_array(root))
                mark(address(var));
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        mark(stmt.target);
        // Through a pointer to its record, the handle can be set under another name.
        if (analysis::moves_allocation(stmt) ||
            (stmt.kind == Kind::Bind && is_implied(stmt) && sets_inner_handle(routine, stmt.target->var)))
            mark(stmt.value);
        if (!calls_routine(stmt)) return;
        const std::vector<Var>& parameters = program.routines.at(stmt.callee).parameters;
        for (std::size_t k = 0; k < std::min(parameters.size(), stmt.arguments.size()); ++k)
            if (parameters[k]->rebinds_argument) mark(stmt.arguments[k]);
    });
    return changed;
}

} // namespace

void spread_members(Program& program, const std::vector<std::string>& heads) {
    return_records_by_parameter(program, reached_from(program, heads));
    const VarSet kept_alive = close_members(program, reached_from(program, heads));
    const std::vector<std::string> keys = reached_from(program, heads);
    for (const std::string& key : keys) {
        Routine& routine = program.routines.at(key);
        for (const Var& parameter : std::vector(routine.parameters))
            for (const Var& var : members_of(parameter)) routine.parameters.push_back(var);
    }
    for (const std::string& key : keys)
        if (Routine& routine = program.routines.at(key); has_body(routine)) Spreader(program, routine).run();
    for (bool changed = true; changed;) {
        changed = false;
        for (const std::string& key : keys)
            changed |= mark_rebinding_members(program, program.routines.at(key));
    }
}

} // namespace ebbtide::transform
