#include "transform/directions/varying.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {

using namespace ir;

namespace {

bool is_address(const Expr& expr) { return expr && expr->op == Op::Address; }

/// Whether the node's value differs between the directions if its variable does.
bool depends_on_variable(const Expr& node) {
    if (node->op == Op::Load) return true;
    if (!node->var || !node->var->owner || node->op == Op::Address) return false;
    // Each structure has its own handles and extents, but all lie in one array.
    const std::size_t shared = root_of(node->var)->shape.size();
    if (node->op != Op::IsBound) return static_cast<std::size_t>(node->integer) >= shared;
    return shared == 0 || node->operands.size() >= shared;
}

void add_sources(const Expr& expr, std::vector<Var>& sources) {
    for_each_node(expr, [&](const Expr& node) {
        if (depends_on_variable(node)) sources.push_back(root_of(node->var));
    });
}

VarSet reached_from(VarSet seen, const VarMap<std::vector<Var>>& edges) {
    for (std::vector<Var> waiting(seen.begin(), seen.end()); !waiting.empty();) {
        const auto next = edges.find(waiting.back());
        waiting.pop_back();
        if (next == edges.end()) continue;
        for (const Var& var : next->second)
            if (seen.insert(var).second) waiting.push_back(var);
    }
    return seen;
}

class Flows {
public:
    explicit Flows(const Program& program) : program_(program) {}

    void add(const Routine& routine) {
        assignments_.clear();
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (stmt.target) ++assignments_[stmt.target->var];
        });
        for (const Var& var : variables_of(routine))
            if (var->holds_derivative && !is_integer(var->type)) seeds_.insert(root_of(var));
        add(routine.body, {});
    }

    void mark() const {
        for (const Var& var : reached_from(seeds_, values_)) {
            if (!var->generated || var->scope == Scope::Global)
                throw Refusal(var->position,
                              "the value of " + in_quotes(var->name) + " would differ between the directions",
                              "leave out --directions, and call the derivative once for each");
            var->holds_derivative = true;
        }
    }

    /// Needs: `mark`.
    VarSet pointers_into_structures() const {
        VarSet members;
        for (const auto& [var, others] : storage_)
            if (var->owner && is_varying(var) && is_real(var->type)) members.insert(var);
        VarSet pointers = reached_from(members, storage_);
        std::erase_if(pointers, [](const Var& var) { return var->owner != nullptr; });
        for (const Var& var : pointers)
            if (var->scope != Scope::Local || var->storage != Storage::Pointer)
                throw Refusal(
                    places_.at(var),
                    "the directions of a structure's member of unknown extent lie apart, and cannot "
                    "be reached through " +
                        in_quotes(var->name) + " here",
                    "make the head a routine that takes this member as an array of its own");
        return pointers;
    }

private:
    void add(const Block& block, const std::vector<Var>& control) {
        for (const Stmt& stmt : block) {
            if (is_direction_loop(stmt)) continue;
            if (stmt.kind == Kind::Assign) add_assignment(stmt, control);
            if (stmt.kind == Kind::Bind && is_address(stmt.value))
                share(stmt.target->var, stmt.value->var, stmt);
            if (analysis::calls_routine(stmt)) add_call(stmt);
            if (stmt.body.empty() && stmt.otherwise.empty()) continue;
            std::vector<Var> inside = control;
            for (const Expr& steering : {stmt.value, stmt.first, stmt.last, stmt.step})
                add_sources(steering, inside);
            add(stmt.body, inside);
            add(stmt.otherwise, inside);
        }
    }

    void add_assignment(const Stmt& stmt, const std::vector<Var>& control) {
        const Var& target = stmt.target->var;
        // A value that merely has a name is the same in whichever directions need it.
        const bool is_name = target->generated && target->scope == Scope::Local && !is_array(target) &&
                             !stmt.accumulate && assignments_[target] == 1;
        std::vector<Var> sources = is_name ? std::vector<Var>{} : control;
        add_sources(stmt.value, sources);
        for (const Expr& subscript : stmt.target->operands) add_sources(subscript, sources);
        for (const Var& source : sources) values_[source].push_back(root_of(target));
    }

    void add_call(const Stmt& call) {
        const Routine& callee = program_.routines.at(call.callee);
        if (callee.origin != Origin::Generated) return;
        for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k) {
            const Expr& argument = call.arguments[k];
            const Var& parameter = callee.parameters[k];
            if (is_address(argument)) {
                // A single member is copied around the call.
                share(parameter, argument->var, call, is_array(parameter));
                continue;
            }
            std::vector<Var> sources;
            add_sources(argument, sources);
            for (const Var& source : sources) values_[source].push_back(parameter);
        }
    }

    void share(const Var& a, const Var& b, const Stmt& stmt, bool has_same_layout = true) {
        for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
            values_[root_of(from)].push_back(root_of(to));
            if (!has_same_layout) continue;
            storage_[from].push_back(to);
            places_.try_emplace(from, stmt.position);
        }
    }

    const Program& program_;
    VarSet seeds_;
    VarMap<std::vector<Var>> values_;  ///< Where the values of each variable go.
    VarMap<std::vector<Var>> storage_; ///< What may stand for the same elements.
    VarMap<Position> places_;
    VarMap<int> assignments_;
};

} // namespace

Dimension direction_range(int directions, Language language) {
    const int first = language == Language::Fortran ? 1 : 0;
    return {integer(first), integer(first + directions - 1)};
}

Stmt for_each_direction(const Dimension& range, Block body) {
    const Var index = temporary("nd", Type::I32);
    index->holds_derivative = true;
    const Position position = body.empty() ? Position{} : body.front().position;
    return for_loop(index, range.lower, range.upper, nullptr, std::move(body), position);
}

bool is_direction_loop(const Stmt& stmt) { return stmt.index && stmt.index->holds_derivative; }

bool is_varying(const Var& var) { return root_of(var)->holds_derivative; }

bool reads_direction(const Expr& node) {
    return node->var && is_varying(node->var) && depends_on_variable(node);
}

bool is_varying(const Expr& expr) { return any_node(expr, reads_direction); }

bool has_varying_control(const Stmt& stmt) {
    return (stmt.kind == Kind::If || is_loop(stmt)) && (is_varying(stmt.value) || is_varying(stmt.first) ||
                                                        is_varying(stmt.last) || is_varying(stmt.step));
}

VarSet mark_varying(Program& program) {
    Flows flows(program);
    for (const auto& [key, routine] : program.routines)
        if (routine.origin == Origin::Generated) flows.add(routine);
    flows.mark();
    return flows.pointers_into_structures();
}

} // namespace ebbtide::transform
