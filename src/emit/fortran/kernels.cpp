#include "emit/fortran/kernels.h"

#include "emit/fortran/parts.h"
#include "emit/fortran/rows.h"
#include "emit/scopes.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/parallel.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

void for_each_simd_loop(const Stmt& stmt, const std::function<void(const Stmt&)>& visit) {
    if (stmt.parallel.simd) return visit(stmt);
    for (const Block* inner : {&stmt.body, &stmt.otherwise})
        for (const Stmt& nested : *inner) for_each_simd_loop(nested, visit);
}

/// The vectors of assumed shape that a SIMD sum reads from end to end, and that the nest leaves alone. GCC
/// gives such a sum a version for unit strides, and then fails to vectorise that version. As dummies of
/// explicit shape they are copied if they are strided, which costs no more than reading them.
VarSet summed_vectors(const Stmt& nest) {
    VarSet found;
    for_each_simd_loop(nest, [&](const Stmt& loop) {
        if (loop.parallel.simd_sums.empty()) return;
        for (const Var& var : variables_of(loop.body))
            if (var->assumed_shape && var->shape.size() == 1 && is_plain(var) && !var->object &&
                var->alias_class == 0 && same(loop.first, lower_bound(var, 0)) &&
                same(loop.last, upper_bound(var, 0)))
                found.insert(var);
    });
    for_each_stmt(nest.body, [&](const Stmt& stmt) {
        if (stmt.target) found.erase(stmt.target->var);
    });
    return found;
}

bool would_suffer(const Stmt& nest, const Attributes& attributes) {
    const VarSet conditional = read_conditionally(nest);
    bool found = !summed_vectors(nest).empty();
    for_each_simd_loop(nest, [&](const Stmt& loop) {
        for (const Var& var : variables_of(loop.body))
            if (const Part part = parts_of(var).back();
                rank_of(part) > 0 && !var->object && attributes.is_contiguous(var))
                found |= part.storage == Storage::Pointer ||
                         (part.is_handle() && (!is_plain(var) || conditional.contains(var)));
    });
    return found;
}

/// Only arithmetic, and no jump out of it.
bool is_self_contained(const Stmt& nest) {
    std::set<int> labels = {nest.label};
    const auto is_obstacle = [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Exit || stmt.kind == Kind::Cycle) return !labels.contains(stmt.label);
        labels.insert(stmt.label);
        bool found = stmt.kind > Kind::Labelled || std::ranges::any_of(stmt.parallel.privates, is_handle);
        for_each_expr(stmt, [&](const Expr& expr) {
            found |= any_node(expr, [](const Expr& node) {
                return node->op == Op::IsBound || node->op == Op::Text || node->type == Type::Object ||
                       (node->var && root_of(node->var)->is_optional);
            });
        });
        return found;
    };
    return !is_obstacle(nest) && !any_stmt(nest.body, is_obstacle);
}

/// Builds the kernel of one nest, and the arguments of its call.
class Kernel {
public:
    Kernel(const Stmt& nest, VarMap<Use> shared, const std::vector<Row>& rows, const Attributes& attributes)
        : nest_(nest), attributes_(attributes), shared_(std::move(shared)), summed_(summed_vectors(nest)) {
        for (const Row& row : rows) {
            shared_.erase(root_of(row.source->var));
            shared_[row.plain].elements_written = row.is_written;
            rows_[row.plain] = row.source;
        }
        for_each_expr(nest, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->var) shared_.try_emplace(node->var);
            });
        });
        std::erase_if(shared_, [](const auto& entry) { return entry.first->scope == Scope::Constant; });
        for (const auto& [var, use] : shared_)
            if (!is_array(var)) pass_scalar(var, use.writes > 0 || use.elements_written);
        for (const Row& row : rows)
            if (row.source->op != Op::Address) computed_[row.source] = renamed_.at(row.plain);
        for (const auto& [var, use] : shared_)
            if (is_array(var)) pass_array(var, use.elements_written);
        for (const Var& var : variables_of(nest)) {
            if (renamed_.contains(var) || var->scope != Scope::Local || is_handle(var) || var->object ||
                !is_plain(var))
                continue;
            Variable local = *var;
            for (Dimension& d : local.shape) d = {bound(d.lower, var, "first"), bound(d.upper, var, "last")};
            renamed_[var] = make_variable(std::move(local));
        }
    }

    /// Integers, then other scalars, then arrays.
    void finish(Routine& kernel, Stmt& call) {
        std::ranges::stable_sort(passed_, {}, [](const auto& pair) {
            return std::pair(is_array(pair.first), !is_array(pair.first) && !is_integer(pair.first->type));
        });
        for (const auto& [parameter, argument] : passed_) {
            kernel.parameters.push_back(parameter);
            call.arguments.push_back(argument);
        }
        kernel.body.push_back(nest_);
        rename(kernel.body, renamed_);
    }

private:
    bool is_aliased(const Var& var) const {
        return !nest_.parallel.disjoint && var->alias_class != 0 &&
               std::ranges::any_of(shared_, [&](const auto& other) {
                   return other.first != var && may_alias(other.first, var);
               });
    }

    Variable parameter_like(const Var& var, bool written) const {
        return {.name = var->name,
                .type = var->type,
                .scope = Scope::Parameter,
                .storage = Storage::Reference,
                .intent = written ? Intent::InOut : Intent::In,
                .generated = var->generated,
                .alias_class = is_aliased(var) ? var->alias_class : 0};
    }

    Expr argument_for(const Var& var, bool by_value) const {
        const auto row = rows_.find(var);
        if (row == rows_.end()) return by_value ? load(var) : address(var);
        const Expr& source = row->second;
        return by_value && source->op == Op::Address ? load(source->var, source->operands) : source;
    }

    void pass_scalar(const Var& var, bool written) {
        Variable parameter = parameter_like(var, written);
        const bool by_value = !written && parameter.alias_class == 0;
        if (by_value) parameter.storage = Storage::Value;
        passed_.emplace_back(renamed_[var] = make_variable(std::move(parameter)),
                             argument_for(var, by_value));
    }

    void pass_array(const Var& var, bool written) {
        Variable parameter = parameter_like(var, written);
        parameter.assumed_shape = !attributes_.is_contiguous(var) && !summed_.contains(var);
        for (int d = 0; d < static_cast<int>(var->shape.size()); ++d) {
            const bool has_upper =
                !parameter.assumed_shape && (var->shape[d].upper || is_handle(var) || var->assumed_shape);
            parameter.shape.push_back({bound(lower_bound(var, d), var, "first"),
                                       has_upper ? bound(upper_bound(var, d), var, "last") : nullptr});
        }
        passed_.emplace_back(renamed_[var] = make_variable(std::move(parameter)), argument_for(var, false));
    }

    /// `value` in terms of scalars that are passed by value.
    Expr bound(const Expr& value, const Var& array, const std::string& end) {
        const auto is_unfit = [&](const Expr& node) {
            if (!node->var) return false;
            const auto passed = renamed_.find(node->var);
            return is_array(node->var) || node->var->owner || node->op != Op::Load ||
                   (passed != renamed_.end() &&
                    (passed->second->scope != Scope::Parameter || passed->second->storage != Storage::Value));
        };
        if (!any_node(value, is_unfit)) {
            for (const Var& var : variables_of(value))
                if (!renamed_.contains(var)) pass_scalar(var, false);
            return rename(value, renamed_);
        }
        Var& parameter = computed_[value];
        if (!parameter) {
            parameter = temporary(array->name + "_" + end, value->type);
            parameter->scope = Scope::Parameter;
            parameter->intent = Intent::In;
            passed_.emplace_back(parameter, value);
        }
        return load(parameter);
    }

    const Stmt& nest_;
    const Attributes& attributes_;
    VarMap<Use> shared_;
    VarSet summed_;
    VarMap<Expr> rows_; ///< What plain variables stand for.
    VarMap<Var> renamed_;
    std::map<Expr, Var, ByStructure> computed_;
    std::vector<std::pair<Var, Expr>> passed_;
};

bool can_flatten(const Stmt& nest, const Attributes& attributes) {
    if (is_flat(nest)) return true;
    Stmt trial = nest;
    return flatten(trial, attributes).has_value();
}

/// Parents first. A time loop stays, so that each of its nests is a kernel.
void find_nests(Block& block, const Scopes& scopes, const Attributes& attributes, std::vector<Stmt*>& nests) {
    for (Stmt& stmt : block) {
        const bool is_nest = stmt.kind == Kind::For && scopes.owns_index(stmt) &&
                             (runs_in_parallel(stmt) || stmt.parallel.independent || stmt.body.size() == 1);
        if (is_nest && is_self_contained(stmt) && can_flatten(stmt, attributes)) {
            if (would_suffer(stmt, attributes)) nests.push_back(&stmt);
            continue;
        }
        if (stmt.parallel.simd) continue;
        find_nests(stmt.body, scopes, attributes, nests);
        find_nests(stmt.otherwise, scopes, attributes, nests);
    }
}

using Kernels = std::vector<std::pair<std::string, Routine>>;

/// The kernels by key, each with the name that it would like.
Kernels outline(Routine& routine, const std::string& key, const Attributes& attributes) {
    Kernels kernels;
    if (!any_stmt(routine.body, [](const Stmt& stmt) { return stmt.parallel.simd; })) return kernels;
    const Scopes scopes(routine);
    std::vector<Stmt*> nests;
    find_nests(routine.body, scopes, attributes, nests);
    for (std::size_t k = 0; k < nests.size(); ++k) {
        Stmt& nest = *nests[k];
        const Stmt original = {.first = nest.first, .last = nest.last, .step = nest.step};
        const std::optional<std::vector<Row>> rows = flatten(nest, attributes);
        if (!rows) continue;
        Routine kernel = {.name = routine.name + "_loop" + std::to_string(k + 1),
                          .container = routine.container,
                          .language = Language::Fortran,
                          .origin = Origin::Generated,
                          .is_private = true,
                          .position = routine.position,
                          .submodule = routine.submodule};
        const auto account = nest.account;
        Stmt invocation = call(key + " " + kernel.name, {}, nullptr, nest.position);
        Kernel(nest, scopes.shared(nest), *rows, attributes).finish(kernel, invocation);
        // The rung is named once, on the loop itself.
        invocation.remark = nest.remark.substr(0, nest.remark.find(':'));
        invocation.account = account;
        kernels.emplace_back(invocation.callee, std::move(kernel));
        // The owner of a row need not exist if the loop does not run.
        const auto step = integer_value(original.step);
        if (step && std::ranges::any_of(*rows, [](const Row& row) { return !row.source->operands.empty(); }))
            invocation =
                if_then(apply(*step > 0 ? Op::LessEqual : Op::GreaterEqual, {original.first, original.last}),
                        {invocation});
        nest = std::move(invocation);
    }
    return kernels;
}

} // namespace

VarSet read_conditionally(const Stmt& nest) {
    VarSet found;
    for_each_simd_loop(nest, [&](const Stmt& loop) {
        for_each_stmt(loop.body, [&](const Stmt& stmt) {
            if (stmt.kind == Kind::If) collect_variables(stmt, found);
            for_each_node(stmt.value, [&](const Expr& node) {
                if (node->op == Op::Select || node->op == Op::And || node->op == Op::Or)
                    collect_variables(node, found);
            });
        });
    });
    return found;
}

void outline_kernels(Program& program, const std::vector<std::string>& keys, Names& routine_names) {
    const Attributes attributes = find_attributes(program, keys, Contiguity::Actual);
    const auto kernels_of = [&](const std::string& key) {
        return outline(program.routines.at(key), key, attributes);
    };
    for (Kernels& kernels : map_in_parallel(keys, kernels_of))
        for (auto& [key, kernel] : kernels) {
            kernel.name = routine_names.unique(kernel.name);
            program.routines[key] = std::move(kernel);
        }
}

} // namespace ebbtide::emit::fortran
