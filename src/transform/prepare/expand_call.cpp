#include "transform/prepare/expand_call.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/views.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::calls_routine;
namespace {

/// One call's copy of the callee, with its parameters tied to the arguments.
class Expansion {
public:
    Expansion(const Routine& callee, const Stmt& call) : call_(call) {
        VarMap<Var> renamed;
        copy_ = clone(callee, renamed);
        for (const auto& [original, var] : renamed) {
            var->generated = true;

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

    /// Source text cannot be made to name the caller's variable instead.
    bool is_named_in_text(const Var& parameter) const {
        return any_stmt(copy_.body, [&](const Stmt& stmt) {
            return stmt.kind == Kind::Opaque && variables_of(stmt).contains(parameter);
        });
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
        if (is_handle(parameter) || is_named_in_text(parameter)) return false;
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
        if (argument->op != Op::Address || is_named_in_text(parameter)) return false;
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

} // namespace

std::optional<ExpandedCall> expand_call(const Routine& callee, const Stmt& call) {
    Expansion expansion(callee, call);
    std::optional<Block> body = expansion.expand();
    if (!body) return std::nullopt;
    return ExpandedCall{std::move(*body), expansion.own_arrays()};
}

} // namespace ebbtide::transform
