#include "driver/check/ranks/messages.h"

#include "analysis/calls.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/mpi/operations.h"

#include <algorithm>
#include <array>

namespace ebbtide::driver {
using namespace ir;
using transform::mpi::Operation;
using transform::mpi::operation_named;
namespace {

/// `send` for a call of MPI_Send in any binding; empty for what is not MPI's.
std::string mpi_name(const Program& program, const Stmt& stmt) {
    if (!analysis::calls_routine(stmt)) return "";
    return transform::mpi::operation_name(program.routines.at(stmt.callee));
}

bool is_among(const std::string& name, std::string_view names) {
    return names.find(" " + name + " ") != std::string_view::npos;
}

std::optional<std::size_t> communicator_position(const std::string& name) {
    if (const Operation* operation = operation_named(name); operation && operation->has('m'))
        return operation->find('m');
    for (const char* prefix : {"comm_", "cart", "dist_graph_", "graph", "barrier", "abort"})
        if (name.starts_with(prefix)) return 0;
    return std::nullopt;
}

/// MPI_ANY_SOURCE is a negative constant.
bool has_wildcard_source(const Operation& operation, const Stmt& call) {
    const std::size_t source = operation.arguments.rfind('p');
    const bool receives =
        operation.has('R') || operation.has('B') || operation.role == Communication::Role::Probe;
    return receives && source < call.arguments.size() &&
           (integer_value(call.arguments[source]).value_or(0) < 0 ||
            transform::mpi::constant_name(call.arguments[source]) == "mpi_any_source");
}

/// The variable that `expr` merely hands on, if any.
Var carried_by(const Expr& expr) {
    if (expr->op == Op::Convert) return carried_by(expr->operands[0]);
    return expr->op == Op::Load || expr->op == Op::Address ? expr->var : nullptr;
}

/// Members of one field are different variables in a caller and its callee, so the field stands for them all.
Var key_of(const Var& var) { return var->field ? var->field : var; }

} // namespace

bool calls_mpi(const Problem& problem) {
    return reaches_stmt(*problem.program, problem.key, [&](const Stmt& stmt) {
        const std::string name = mpi_name(*problem.program, stmt);
        if (stmt.snippet) return lower_case(stmt.snippet->text).find("mpi_init") != std::string::npos;
        return !name.empty() && !is_among(name, " wtime wtick abort ");
    });
}

bool takes_any_order(const Problem& problem) {
    return reaches_stmt(*problem.program, problem.key, [&](const Stmt& stmt) {
        const std::string name = mpi_name(*problem.program, stmt);
        if (is_among(name, " waitany waitsome test testall testany testsome iprobe ")) return true;
        const Operation* operation = operation_named(name);
        return operation && has_wildcard_source(*operation, stmt);
    });
}

VarSet communicators_of(const Problem& problem) {
    const Program& program = *problem.program;
    VarSet keys;
    const auto add = [&](const Expr& expr) {
        const Var var = carried_by(expr);
        if (!var) return;
        keys.insert(key_of(var));
        // mpi_f08 wraps the integer in a type.
        if (var->object)
            for (const Var& field : var->object->fields)
                if (lower_case(field->name) == "mpi_val") keys.insert(field);
    };
    for (std::size_t known = 0; true; known = keys.size()) {
        reaches_stmt(program, problem.key, [&](const Stmt& stmt) {
            if (stmt.kind == Kind::Assign && keys.contains(key_of(stmt.target->var))) add(stmt.value);
            if (!analysis::calls_routine(stmt)) return false;
            const std::vector<Var>& parameters = program.routines.at(stmt.callee).parameters;
            const std::optional<std::size_t> position = communicator_position(mpi_name(program, stmt));
            for (std::size_t k = 0; k < stmt.arguments.size(); ++k)
                if (k == position || (k < parameters.size() && keys.contains(parameters[k])))
                    add(stmt.arguments[k]);
            return false;
        });
        if (keys.size() == known) break;
    }
    VarSet communicators;
    for (const Var& var : interface_of(program, problem.key))
        if (is_c_communicator(var) || (is_integer(var->type) && keys.contains(key_of(var))))
            communicators.insert(var);
    return communicators;
}

bool is_c_communicator(const Var& var) {
    if (!var->object || var->object->form != ObjectType::Form::Other) return false;
    return std::ranges::any_of(std::array{"MPI_Comm", "ompi_communicator_t"}, [&](const char* name) {
        return var->object->spelling.text.find(name) != std::string::npos;
    });
}

void give_world(Problem& problem, int world) {
    for (Slot& slot : problem.slots)
        if (slot.is_world) slot.interval = Interval{static_cast<double>(world), static_cast<double>(world)};
}

} // namespace ebbtide::driver
