#include "transform/prepare/inline_calls.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/views.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::calls_routine;
using analysis::EffectAnalysis;
namespace {

constexpr int most_statements_inlined = 200;

bool in_same_unit(const Routine& a, const Routine& b) {
    const bool same_file = a.position.file && b.position.file && *a.position.file == *b.position.file;
    return same_file && a.container == b.container;
}

/// Whether the callee's statements would mean the same where the caller stands.
bool can_move(const Program& program, const Routine& callee, const Routine& caller) {
    const bool same_unit = in_same_unit(callee, caller);
    const bool tied = any_stmt(callee.body, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Opaque) return !same_unit;
        return calls_routine(stmt) && !same_unit && program.routines.at(stmt.callee).is_private;
    });
    const auto is_hidden = [&](const Var& var) { return var->scope == Scope::Global && var->is_private; };
    return !tied && callee.language == caller.language &&
           (same_unit || std::ranges::none_of(variables_of(callee), is_hidden));
}

/// One call's copy of the callee, with its parameters tied to the arguments.
class Expansion {
public:
    Expansion(const Routine& callee, const Stmt& call) : call_(call) {
        VarMap<Var> renamed;
        copy_ = clone(callee, renamed);
        for (const auto& [original, var] : renamed) {
            var->generated = true;
            var->alias_class = 0;
            locals_.push_back(var);
        }
    }

    std::optional<Block> expand() {
        for (std::size_t k = 0; k < copy_.parameters.size(); ++k)
            if (!is_array(copy_.parameters[k]) && !tie_scalar(copy_.parameters[k], call_.arguments[k]))
                return std::nullopt;
        for (std::size_t k = 0; k < copy_.parameters.size(); ++k)
            if (is_array(copy_.parameters[k]) && !tie_array(copy_.parameters[k], call_.arguments[k]))
                return std::nullopt;
        Block epilogue = manage_automatic_arrays();
        leave_by_label();
        append(prologue_, std::move(copy_.body));
        if (call_.target && copy_.result)
            prologue_.push_back(is_array(copy_.result)
                                    ? ir::bind(call_.target->var, address(copy_.result), call_.position)
                                    : assign(call_.target, load(copy_.result), call_.position));
        append(prologue_, std::move(epilogue));
        return std::move(prologue_);
    }

    /// The arrays that each execution of the copy has to itself.
    VarSet own_arrays() const {
        VarSet arrays;
        for (const Var& var : locals_)
            if (is_array(var) && var->scope == Scope::Local) arrays.insert(var);
        return arrays;
    }

private:
    static void make_local(const Var& var, Storage storage) {
        var->scope = Scope::Local;
        var->storage = storage;
        if (storage == Storage::Value) var->intent = Intent::Unknown;
    }

    void replace_everywhere(const std::function<Expr(const Expr&)>& replace) {
        rewrite(copy_.body, replace);
        for (const Var& var : locals_)
            for (Dimension& dimension : var->shape)
                dimension = {rewrite(dimension.lower, replace), rewrite(dimension.upper, replace)};
    }

    /// The place that an argument names is settled at the call.
    Expr frozen(const Expr& place) {
        const std::function<Expr(const Expr&)> freeze = [&](const Expr& operand) {
            if (operand->op == Op::Integer) return operand;
            if (operand->op == Op::Range)
                return range(freeze(operand->operands[0]), freeze(operand->operands[1]),
                             freeze(operand->operands[2]));
            const Var offset = temporary("offset", operand->type);
            prologue_.push_back(assign(load(offset), operand, call_.position));
            return load(offset);
        };
        std::vector<Expr> operands;
        for (const Expr& operand : place->operands) operands.push_back(freeze(operand));
        return address(place->var, std::move(operands));
    }

    /// Whether the callee cannot change the value.
    bool is_stable(const Expr& value) const {
        return !any_node(value, [&](const Expr& node) {
            const auto passes_it = [&](const Expr& argument) {
                return argument->op == Op::Address && argument->var == node->var;
            };
            const auto sets_it = [&](const Stmt& stmt) {
                return calls_routine(stmt) || stmt.index == node->var || stmt.written.contains(node->var) ||
                       (stmt.target && stmt.target->var == node->var);
            };
            return node->op == Op::Load &&
                   (is_array(node->var) || std::ranges::any_of(call_.arguments, passes_it) ||
                    (node->var->scope == Scope::Global && any_stmt(copy_.body, sets_it)));
        });
    }

    bool tie_scalar(const Var& parameter, const Expr& argument) {
        make_local(parameter, Storage::Value);
        if (argument->op != Op::Address) {
            prologue_.push_back(assign(load(parameter), argument, call_.position));
            // In the caller's terms, an extent can be compared with that of the array that is passed.
            if (is_stable(argument))
                for (const Var& array : copy_.parameters)
                    for (Dimension& dimension : array->shape)
                        for (Expr* bound : {&dimension.lower, &dimension.upper})
                            *bound = substitute(*bound, {{parameter, argument}});
            return true;
        }
        if (parameter->type == Type::Tape) {
            ir::rename(copy_.body, {{parameter, argument->var}});
            return true;
        }
        if (is_handle(parameter)) return false;
        const Expr place = frozen(argument);
        if (place->operands.size() != place->var->shape.size() || place->type != parameter->type ||
            any_stmt(copy_.body, [&](const Stmt& stmt) { return stmt.index == parameter; }))
            return false;
        replace_everywhere([&](const Expr& node) {
            if (node->var != parameter) return node;
            return node->op == Op::Load ? load(place->var, place->operands) : place;
        });
        return true;
    }

    bool tie_array(const Var& parameter, const Expr& argument) {
        if (argument->op != Op::Address) return false;
        if (parameter->rebinds_argument || (is_handle(parameter) && copy_.language == Language::Fortran)) {
            if (!is_handle(argument->var) || !argument->operands.empty()) return false;
            ir::rename(copy_.body, {{parameter, argument->var}});
            return true;
        }
        if (copy_.language == Language::C && parameter->shape.size() == 1) {
            make_local(parameter, Storage::Pointer);
            parameter->shape[0].upper = nullptr;
            prologue_.push_back(ir::bind(parameter, argument, call_.position));
            return true;
        }
        return look_through(parameter, frozen(argument));
    }

    bool look_through(const Var& parameter, const Expr& storage) {
        bool possible = true;
        const std::vector<Dimension> shape = parameter->shape;
        replace_everywhere([&](const Expr& node) {
            if (node->var != parameter) return node;
            if (node->op == Op::UpperBound && parameter->assumed_shape) {
                const int k = static_cast<int>(node->integer);
                return convert(add(extent_through(storage, k), add(shape[k].lower, -1)), node->type);
            }
            const auto subscripts =
                node->op == Op::Load ? subscripts_through(parameter, storage, node->operands) : std::nullopt;
            possible &= subscripts.has_value();
            return subscripts ? load(storage->var, *subscripts) : node;
        });
        return possible;
    }

    /// Their extents were known on entry to the callee, but need not be on entry to the caller.
    Block manage_automatic_arrays() {
        Block frees;
        for (const Var& var : variables_of(copy_.body)) {
            const auto varies = [](const Dimension& d) {
                return !integer_value(d.lower) || !integer_value(d.upper);
            };
            if (var->scope != Scope::Local || var->storage != Storage::Value ||
                !std::ranges::any_of(var->shape, varies) || std::ranges::find(locals_, var) == locals_.end())
                continue;
            var->storage = Storage::Pointer;
            prologue_.push_back(allocate_pooled(var, var->shape, false));
            frees.push_back(free_pooled(var));
        }
        return frees;
    }

    void leave_by_label() {
        if (!copy_.body.empty() && copy_.body.back().kind == Kind::Return) copy_.body.pop_back();
        if (!any_stmt(copy_.body, [](const Stmt& stmt) { return stmt.kind == Kind::Return; })) return;
        Stmt whole{.kind = Kind::Labelled, .position = call_.position, .label = new_label()};
        for_each_stmt(copy_.body, [&](Stmt& stmt) {
            if (stmt.kind != Kind::Return) return;
            stmt.kind = Kind::Exit;
            stmt.label = whole.label;
        });
        whole.body = std::move(copy_.body);
        copy_.body = {std::move(whole)};
    }

    const Stmt& call_;
    Routine copy_;
    std::vector<Var> locals_;
    Block prologue_;
};

using Wanted = std::function<bool(const Stmt&, const Stmt*)>;

bool can_inline(const Program& program, const Stmt& call, const Routine& caller) {
    const Routine& callee = program.routines.at(call.callee);
    return analysis::has_body(callee) && callee.parameters.size() == call.arguments.size() &&
           can_move(program, callee, caller) && !analysis::is_recursive(program, call.callee);
}

void inline_in(Block& block, const Program& program, const Routine& caller, const Wanted& wanted,
               std::vector<Stmt*>& loops) {
    Block result;
    for (Stmt& stmt : block) {
        if (is_loop(stmt)) loops.push_back(&stmt);
        inline_in(stmt.body, program, caller, wanted, loops);
        inline_in(stmt.otherwise, program, caller, wanted, loops);
        if (is_loop(stmt)) loops.pop_back();

        const auto parallel =
            std::ranges::find_if(loops, [](const Stmt* loop) { return loop->parallel.independent; });
        const Stmt* loop = parallel != loops.end() ? *parallel : loops.empty() ? nullptr : loops.back();
        if (calls_routine(stmt) && wanted(stmt, loop) && can_inline(program, stmt, caller)) {
            Expansion expansion(program.routines.at(stmt.callee), stmt);
            if (std::optional<Block> body = expansion.expand()) {
                const VarSet arrays = expansion.own_arrays();
                for (Stmt* outer : loops)
                    if (outer->parallel.independent)
                        outer->parallel.privates.insert(arrays.begin(), arrays.end());
                inline_in(*body, program, caller, wanted, loops);
                append(result, std::move(*body));
                continue;
            }
        }
        result.push_back(std::move(stmt));
    }
    block = std::move(result);
}

bool is_worth_inlining(const Routine& callee, const Stmt* loop) {
    const auto rebinds = [](const Var& parameter) { return parameter->rebinds_argument; };
    if ((callee.result && is_array(callee.result)) || std::ranges::any_of(callee.parameters, rebinds))
        return true;
    int size = 0;
    bool has_long_loop = false;
    for_each_stmt(callee.body, [&](const Stmt& stmt) {
        ++size;
        const bool is_short = integer_value(stmt.first) && integer_value(stmt.last) &&
                              std::abs(stmt.last->integer - stmt.first->integer) < 16;
        has_long_loop |= (is_loop(stmt) && !is_short) || (calls_routine(stmt) && !stmt.target);
    });
    if (loop == nullptr)
        return size <= 3 && !has_long_loop && callee.result && is_integer(callee.result->type);
    return size <= most_statements_inlined && (!has_long_loop || loop->parallel.independent);
}

} // namespace

void pass_unwritten_scalars_by_value(Program& program) {
    const EffectAnalysis effects(program);
    for (auto& [key, routine] : program.routines)
        for_each_stmt(routine.body, [&](Stmt& stmt) {
            if (!calls_routine(stmt)) return;
            const std::vector<Var>& parameters = program.routines.at(stmt.callee).parameters;
            for (std::size_t k = 0; k < std::min(parameters.size(), stmt.arguments.size()); ++k) {
                Expr& argument = stmt.arguments[k];
                if (argument->op == Op::Address && !is_array(parameters[k]) &&
                    argument->operands.size() == argument->var->shape.size() &&
                    analysis::has_body(program.routines.at(stmt.callee)) &&
                    !effects.of_routine(stmt.callee).writes.contains(parameters[k]))
                    argument = load(argument->var, argument->operands);
            }
        });
}

void inline_calls(const Program& program, Routine& caller, const Wanted& wanted) {
    std::vector<Stmt*> loops;
    Block body = caller.body;
    inline_in(body, program, caller, wanted, loops);
    caller.body = std::move(body);
}

void inline_small_routines(Program& program, const std::string& head) {
    for (const std::string& key : analysis::callees_first(program, head)) {
        Routine& routine = program.routines.at(key);
        if (!any_stmt(routine.body, calls_routine)) continue;
        inline_calls(program, routine, [&](const Stmt& call, const Stmt* loop) {
            return is_worth_inlining(program.routines.at(call.callee), loop);
        });
    }
}

} // namespace ebbtide::transform
