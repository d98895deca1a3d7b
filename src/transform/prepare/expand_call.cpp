#include "transform/prepare/expand_call.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/prepare/rebase.h"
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
        for (const bool arrays : {false, true})
            for (std::size_t k = 0; k < copy_.parameters.size(); ++k)
                if (const Var& parameter = copy_.parameters[k];
                    is_array(parameter) == arrays && !tie(parameter, call_.arguments[k]))
                    return std::nullopt;
        if (std::ranges::any_of(locals_, [](const Var& var) { return var->object && is_automatic(var); }))
            return std::nullopt;
        Block epilogue = manage_automatic_arrays();
        leave_by_label();
        append(prologue_, std::move(copy_.body));
        if (call_.target && copy_.result)
            prologue_.push_back(is_array(copy_.result)
                                    ? Stmt{.kind = Kind::Bind,
                                           .position = call_.position,
                                           .target = call_.target,
                                           .value = address(copy_.result)}
                                    : assign(call_.target, load(copy_.result), call_.position));
        append(prologue_, std::move(epilogue));
        return std::move(prologue_);
    }

    /// The arrays and Objects that each execution of the copy has to itself.
    VarSet own_arrays() const {
        VarSet arrays;
        for (const Var& var : locals_)
            if ((is_array(var) || var->object || var->owner) && var->scope == Scope::Local)
                arrays.insert(var);
        return arrays;
    }

private:
    static bool is_automatic(const Var& var) {
        const auto varies = [](const Dimension& d) {
            return !integer_value(d.lower) || !integer_value(d.upper);
        };
        return var->scope == Scope::Local && var->storage == Storage::Value &&
               std::any_of(var->shape.begin(),
                           var->shape.begin() + static_cast<std::ptrdiff_t>(level_of(var, 0).end), varies);
    }

    static void make_local(const Var& var, Storage storage) {
        var->is_optional = var->is_cxx_reference = false;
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
        for (const Expr& operand : place->operands) {
            // The members of a record share its subscripts.
            Expr& known = frozen_[operand];
            if (!known) known = freeze(operand);
            operands.push_back(known);
        }
        return address(place->var, std::move(operands));
    }

    /// Text is given a variable or an element as it is declared, so only a whole pointer can stand in for it.
    bool is_named_in_text(const Var& parameter) const {
        if (copy_.language == Language::C && is_array(parameter) && level_of(parameter, 0).end == 1 &&
            !parameter->rebinds_argument)
            return false;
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

    bool tie(const Var& parameter, const Expr& argument) {
        if (argument->op == Op::Absent) return parameter->is_optional && leave_out(parameter);
        if (parameter->is_optional && !settle_presence(parameter, argument)) return false;
        const bool is_record = parameter->owner || (parameter->object && !parameter->object->fields.empty());
        if (is_record)
            return argument->op == Op::Address && !is_downcast(parameter, argument) &&
                   stand_for(parameter, argument);
        if (parameter->object && copy_.language == Language::Fortran) return false;
        if (parameter->object && argument->op == Op::Address && parameter->storage == Storage::Value)
            return tie_scalar(parameter, load(argument->var, argument->operands));
        return is_array(parameter) ? tie_array(parameter, argument) : tie_scalar(parameter, argument);
    }

    /// Only a `select type` around the call makes the extension's members visible.
    static bool is_downcast(const Var& parameter, const Expr& argument) {
        const auto& given = argument->var->object;
        return parameter->object && given &&
               (parameter->object->fields.size() > given->fields.size() ||
                (given->is_polymorphic && parameter->object->name != given->name));
    }

    /// What still names it is in branches that are never taken.
    bool leave_out(const Var& parameter) {
        if (is_array(parameter) || parameter->object || parameter->owner || is_named_in_text(parameter))
            return false;
        replace_everywhere([&](const Expr& node) {
            if (node->var != parameter) return node;
            return node->op == Op::IsBound   ? boolean(false)
                   : node->op == Op::Address ? absent(node->type)
                                             : node;
        });
        make_local(parameter, Storage::Value);
        return true;
    }

    bool settle_presence(const Var& parameter, const Expr& argument) {
        const bool may_be_absent =
            argument->op == Op::Address && (argument->var->is_optional || handle_at(argument));
        if (parameter->owner) return true;
        if (may_be_absent || is_handle(parameter)) return false;
        replace_everywhere([&](const Expr& node) {
            return node->var == parameter && node->op == Op::IsBound && node->operands.empty() ? boolean(true)
                                                                                               : node;
        });
        return true;
    }

    /// Puts the argument wherever the parameter is named.
    bool stand_for(const Var& parameter, const Expr& argument) {
        const bool is_own_pointer = is_handle(parameter) && !parameter->rebinds_argument;
        if (any_stmt(copy_.body, [&](const Stmt& stmt) {
                const bool sets_it = stmt.target && stmt.target->var == parameter &&
                                     stmt.target->op == Op::Address && stmt.target->operands.empty();
                return stmt.index == parameter || (is_own_pointer && sets_it);
            }))
            return false;
        const Expr place = frozen(argument);
        bool possible = true;
        replace_everywhere([&](const Expr& node) {
            if (node->var != parameter) return node;
            const Expr direct = rebased(node, place);
            possible &= direct != nullptr;
            return direct ? direct : node;
        });
        ir::rename(copy_.body, {{parameter, argument->var}});
        return possible;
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
            if (!handle_at(argument)) return false;
            if (!argument->operands.empty()) return stand_for(parameter, argument);
            ir::rename(copy_.body, {{parameter, argument->var}});
            return true;
        }
        if (copy_.language == Language::C && level_of(parameter, 0).end == 1) {
            make_local(parameter, Storage::Pointer);
            parameter->shape[0].upper = nullptr;
            prologue_.push_back(ir::bind(parameter, argument, call_.position));
            return true;
        }
        return is_structured(parameter, argument) ? stand_for(parameter, argument)
                                                  : look_through(parameter, frozen(argument));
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
            if (!is_automatic(var) || std::ranges::find(locals_, var) == locals_.end()) continue;
            var->storage = Storage::Pointer;
            std::vector<Dimension> bounds = var->shape;
            bounds.resize(level_of(var, 0).end);
            prologue_.push_back(allocate_pooled(var, std::move(bounds), false));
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
    std::map<Expr, Expr, ByStructure> frozen_;
};

} // namespace

std::optional<ExpandedCall> expand_call(const Routine& callee, const Stmt& call) {
    Expansion expansion(callee, call);
    std::optional<Block> body = expansion.expand();
    if (!body) return std::nullopt;
    return ExpandedCall{std::move(*body), expansion.own_arrays()};
}

} // namespace ebbtide::transform
