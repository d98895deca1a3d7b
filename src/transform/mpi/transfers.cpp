#include "transform/mpi/transfers.h"

#include "analysis/call_graph.h"
#include "analysis/calls.h"
#include "analysis/effects.h"
#include "analysis/messages.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/mpi/operations.h"
#include "transform/rules/stop.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using Form = Communication::Form;
namespace {

/// The reverse of a call that starts a transfer completes another.
bool makes_progress(const Routine& routine) {
    const auto& call = routine.communication;
    return call && (call->role == Communication::Role::Progress ||
                    (call->outlives_call && call->form == Form::Reverse));
}

bool has_transfers(const Program& program) {
    return std::ranges::any_of(program.routines, [](const auto& entry) {
        return entry.second.communication && entry.second.communication->outlives_call;
    });
}

class Buffers {
public:
    Buffers(const Program& program, const std::string& head)
        : order(analysis::callees_first(program, head)),
          progressing(analysis::routines_reaching(program, makes_progress)) {
        for (const std::string& key : order) {
            const Routine& routine = program.routines.at(key);
            std::map<int, Var> classes;
            for (const Var& var : variables_of(routine)) {
                // The two halves of a routine have their own variables for one shadow.
                if (var->is_asynchronous && var->holds_derivative && var->scope == Scope::Local)
                    filled.insert(var);
                if (var->alias_class != 0) tie(classes.try_emplace(var->alias_class, var).first->second, var);
            }
            for_each_stmt(routine.body, [&](const Stmt& stmt) { add(program, stmt); });
        }
        used.insert(filled.begin(), filled.end());
        spread(used);
        spread(filled);
    }

    std::vector<std::string> order;
    analysis::Keys progressing;
    VarSet used;
    VarSet filled;     ///< Those of them that a transfer writes.
    VarSet persistent; ///< The globals among the buffers of persistent requests.

private:
    void tie(const Var& a, const Var& b) {
        follows_[a].insert(b);
        follows_[b].insert(a);
    }

    void add(const Program& program, const Stmt& stmt) {
        if (stmt.kind == Kind::Bind && stmt.value && stmt.value->var) tie(stmt.target->var, stmt.value->var);
        if (!analysis::calls_routine(stmt)) return;
        const Routine& callee = program.routines.at(stmt.callee);
        if (callee.communication) return add_buffers(stmt, *callee.communication);
        if (!analysis::has_body(callee)) return;
        for (std::size_t k = 0; k < std::min(stmt.arguments.size(), callee.parameters.size()); ++k) {
            const Expr& given = stmt.arguments[k];
            if (!given || given->op != Op::Address) continue;
            follows_[callee.parameters[k]].insert(given->var);
            if (progressing.contains(stmt.callee)) follows_[given->var].insert(callee.parameters[k]);
        }
    }

    void add_buffers(const Stmt& stmt, const Communication& call) {
        if (!call.outlives_call || call.form == Form::Reverse) return;
        for (const Communication::Buffer& buffer : call.buffers) {
            const Expr& given = stmt.arguments[buffer.position];
            if (given->op != Op::Address || !mpi::constant_name(given).empty()) continue;
            (buffer.is_received ? filled : used).insert(given->var);
            if (call.operation.ends_with("_init") && given->var->scope == Scope::Global)
                persistent.insert(given->var);
        }
    }

    void spread(VarSet& variables) {
        std::vector<Var> waiting(variables.begin(), variables.end());
        while (!waiting.empty()) {
            const Var var = waiting.back();
            waiting.pop_back();
            for (const Var& next : follows_[var])
                if (variables.insert(next).second) waiting.push_back(next);
        }
    }

    VarMap<VarSet> follows_;
};

void set_flags(const Buffers& buffers) {
    for (const Var& var : buffers.used) var->is_asynchronous = var->scope != Scope::Constant;
}

} // namespace

void mark_asynchronous(Program& program, const std::string& head) {
    if (has_transfers(program)) set_flags(Buffers(program, head));
}

void mark_transfers(Program& program, const std::string& head) {
    if (!has_transfers(program)) return;
    forget_transfers(program);
    const Buffers buffers(program, head);
    set_flags(buffers);
    const analysis::EffectAnalysis effects(program);
    for (const std::string& key : buffers.order) {
        Routine& routine = program.routines.at(key);
        if (!buffers.progressing.contains(key) || !analysis::has_body(routine)) continue;
        // A buffer that is only sent is at risk only where something writes or frees it.
        const VarSet changed = effects.changes_of(routine.body).writes;
        VarSet in_flight = variables_of(routine.body);
        std::erase_if(in_flight, [&](const Var& var) {
            return !buffers.filled.contains(var) && !(buffers.used.contains(var) && changed.contains(var));
        });
        for_each_stmt(routine.body, [&](Stmt& stmt) {
            if (!analysis::calls_routine(stmt) || !buffers.progressing.contains(stmt.callee)) return;
            stmt.written = in_flight;
            const Communication* call = analysis::communication_of(program, stmt);
            if (call != nullptr && call->operation.starts_with("start"))
                stmt.written.insert(buffers.persistent.begin(), buffers.persistent.end());
        });
    }
}

void forget_transfers(Program& program) {
    if (!has_transfers(program)) return;
    for (auto& [key, routine] : program.routines)
        for_each_stmt(routine.body, [](Stmt& stmt) {
            if (stmt.kind == Kind::Call) stmt.written.clear();
        });
}

Stmt require_contiguous(const Expr& section, const Position& position) {
    const std::string message = "ebbtide: " + place_of(position) +
                                ": a message uses this argument, so it must be contiguous; copy it first";
    return if_then(negation(source_text({"is_contiguous($0)"}, Type::Bool, {section})),
                   {stop_with(message, Language::Fortran)}, {}, position);
}

bool may_be_copied(const Expr& argument, const Var& parameter, Language language) {
    const auto is_range = [](const Expr& operand) { return operand->op == Op::Range; };
    return language == Language::Fortran && argument->op == Op::Address && is_array(parameter) &&
           !parameter->assumed_shape && !is_handle(parameter) &&
           (argument->var->assumed_shape || std::ranges::any_of(argument->operands, is_range));
}

} // namespace ebbtide::transform
