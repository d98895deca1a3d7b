#include "transform/derive/boundary.h"

#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/entry_storage.h"
#include "transform/derive/hidden_globals.h"
#include "transform/derive/rehearsal.h"
#include "transform/derive/row_tables.h"
#include "transform/derive/swapped_arrays.h"
#include "transform/rules/stop.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using Subscripts = Extent::Subscripts;
namespace {

bool is_behind_pointer(const Var& var) { return is_handle(var) || !var->links.empty(); }

/// Makes a Reference parameter of a copy of a global, or of a parameter that the head may set.
void pass_by_reference(const Var& var) {
    const std::size_t rank = level_of(var, 0).end;
    for (std::size_t d = 0; d < rank; ++d) {
        if (var->shape[d].lower) continue;
        var->shape[d] = {integer(1), nullptr};
        var->assumed_shape = true;
    }
    var->storage = Storage::Reference;
    var->rebinds_argument = false;
}

Var parameter_like(const Var& var, const std::string& suffix) {
    Var copy = make_variable({.name = var->name + suffix,
                              .type = var->type,
                              .scope = Scope::Parameter,
                              .storage = var->storage,
                              .shape = var->shape,
                              .intent = Intent::InOut,
                              .assumed_shape = var->assumed_shape,
                              .generated = true,
                              .position = var->position,
                              .object = var->object,
                              .links = var->links,
                              .unit_dimensions = var->unit_dimensions,
                              .is_optional = var->is_optional,
                              .is_cxx_reference = var->is_cxx_reference,
                              .holds_derivative = true});
    const bool is_pointer_argument =
        var->scope == Scope::Parameter && var->type == Type::Object && is_handle(var);
    if (var->scope == Scope::Global || (is_handle(var) && !is_pointer_argument)) pass_by_reference(copy);
    return copy;
}

Stmt runtime_statement(const std::string& name, Language language) {
    if (language == Language::C) return opaque({.text = name + "();"}, {}, {}, Effect::Output);
    return opaque({.text = "call " + name + "()", .imports = {{"ebbtide_runtime", name}}}, {}, {},
                  Effect::Output);
}

Expr extents_differ(const std::vector<Dimension>& a, const std::vector<Dimension>& b, bool or_bounds) {
    Expr differ = boolean(false);
    const auto length = [](const Dimension& d) {
        return apply(Op::Max, {sub(d.upper, d.lower), integer(-1)});
    };
    for (std::size_t d = 0; d < a.size(); ++d) {
        if (same(a[d].lower, b[d].lower) && same(a[d].upper, b[d].upper)) continue;
        differ = apply(Op::Or, {differ, apply(Op::NotEqual, {length(a[d]), length(b[d])})});
        if (or_bounds && !same(a[d].lower, b[d].lower))
            differ = apply(Op::Or, {differ, apply(Op::NotEqual, {a[d].lower, b[d].lower})});
    }
    return differ;
}

/// Fortran's tables of handles do not come from the pool, so closing a scope would miss them.
Block free_tables(const Var& var) {
    const std::vector<Level> levels = levels_of(var);
    Block code;
    for (std::size_t k = levels.size() - 1; k-- > 0;)
        append(code, Extent{var}.each_row(levels[k], [&](const Subscripts& row) {
            return Block{{.kind = Kind::Free, .target = address(var, row), .pooled = true}};
        }));
    return code;
}

} // namespace

Boundary::Boundary(Derivation& derivation, const Request& request)
    : derivation_(derivation), request_(request), head_(derivation.program.routines.at(request.head)),
      effects_(derivation.effects.of(head_.body)), listed_(request.wrt), context_{{request.wrt, request.of}} {
    listed_.insert(request.of.begin(), request.of.end());
    const Pointees& pointees = derivation.pointees.at(request.head);
    for (const Var& var : listed_) {
        if (is_copied(var) || pointees.handles.contains(var)) continue;
        if (request.wrt.contains(var)) given_.inputs.insert(var);
        if (request.of.contains(var)) given_.outputs.insert(var);
    }
    for (const VarSet* named : {&effects_.reads, &effects_.writes, &effects_.rebinds})
        for (const Var& var : *named)
            if (!is_own(var) && is_array(var) && !crosses(given_, var)) context_.held.insert(var);
}

bool Boundary::moves(const Var& var) const {
    if (effects_.rebinds.contains(var) || derivation_.effects.of_routine(request_.head).rebinds.contains(var))
        return true;
    // Through a pointer to the record that it is in.
    if (var->links.empty() && !derivation_.pointees.at(request_.head).handles.contains(var)) return false;
    return any_stmt(head_.body, [&](const Stmt& stmt) {
        const bool is_outermost = sets_handle(stmt) && stmt.target->operands.empty();
        return !is_outermost && stmt.body.empty() && stmt.otherwise.empty() && stmt.kind != Kind::Assign &&
               has_alias_in(derivation_.effects.of(stmt).rebinds, var);
    });
}

bool Boundary::is_copied(const Var& var) const {
    if (!is_array(var) || is_own(var)) return false;
    const bool is_awkward =
        is_scattered(var) || (var->owner && request_.directions > 1) ||
        derivation_.pointees.at(request_.head).handles.contains(var) ||
        (is_handle(var) && head_.language == Language::Fortran && is_hidden_from(var, head_));
    return moves(var) || (is_awkward && can_measure(var, head_.language));
}

const Var& Boundary::structure_for(const Var& root) {
    Var& structure = structures_[root];
    if (structure) return structure;
    structure = parameter_like(root, request_.mode == Mode::Tangent ? "d" : "b");
    for (const Var& var : listed_) {
        if (root_of(var) != root) continue;
        if (request_.mode == Mode::Adjoint && structure->storage == Storage::Value && !is_behind_pointer(var))
            structure->storage = Storage::Reference;
        structure->is_target |= derivation_.pointees.at(request_.head).elements.contains(var);
    }
    if (structure->storage == Storage::Value) structure->intent = Intent::Unknown;
    return structure;
}

Var Boundary::supplied_for(const Var& var, Shadows& shadows) {
    if (!var->owner) return parameter_like(var, shadows.suffix());
    return counterpart(var, root_of(var), structure_for(root_of(var)));
}

/// The caller's array must have the extents of `extent`. An allocatable can be given them.
Block Boundary::fit(const Var& var, const Extent& extent, bool may_allocate) const {
    Block code;
    for (const Level& level : levels_of(var)) {
        if (!can_measure(var, level, head_.language)) continue;
        append(code, extent.each_row(level, [&](const Subscripts& row) -> Block {
            const Subscripts own_row = extent.in(var, row);
            const Expr handle = address(var, own_row);
            const std::vector<Dimension> wanted = extent.bounds(level, row);
            Stmt allocation{.kind = Kind::Allocate, .target = handle, .bounds = wanted, .zeroed = true};
            const bool allocates = may_allocate && level.storage == Storage::Allocatable &&
                                   level.end == var->shape.size() && !is_implied(allocation);
            const Expr differ = extents_differ(Extent{var}.bounds(level, own_row), wanted, allocates);
            const Stmt stop = stop_with("the extents of '" + var->name + "' do not match those of '" +
                                            extent.var->name + "' in the derivative of " + head_.name,
                                        head_.language);
            Block mend = allocates ? Block{{.kind = Kind::Free, .target = handle}, allocation} : Block{stop};
            Block check = is_constant(differ, 0) ? Block{} : Block{if_then(differ, std::move(mend))};
            if (!handle_at(handle)) return check;
            // An extent that was frozen is empty where there was no array.
            const Expr is_wanted =
                extent.names_var ? boolean(true) : apply(Op::LessEqual, {wanted[0].lower, wanted[0].upper});
            Block missing{allocates ? allocation : stop};
            if (!extent.names_var) missing = {if_then(is_wanted, std::move(missing))};
            return {if_then(negation(is_bound(var, own_row)), std::move(missing), std::move(check))};
        }));
    }
    return code;
}

/// The shape that a moved array had on entry, for use on return. `copy` was allocated like it.
std::optional<Extent> Boundary::extent_on_entry(const Extent& now, const Expr& copy) {
    const Var& var = now.var;
    if (!moves(var) || !now.names_var) return now;
    if (var->links.empty()) {
        std::vector<Dimension> box = now.bounds(level_of(var, 0), {});
        Block measuring;
        freeze(box, measuring);
        for (const Stmt& stmt : measuring) {
            const auto is_its_upper = [&](const Dimension& d) { return d.upper == stmt.target; };
            frame_.entry.push_back(
                assign(stmt.target, integer(std::ranges::any_of(box, is_its_upper) ? -1 : 0)));
        }
        append(frame_.entry, now.each_row(level_of(var, 0), [&](const Subscripts&) { return measuring; }));
        // A unit dimension cannot be empty, so there the copy must tell.
        if (var->unit_dimensions.empty()) return Extent{var, std::move(box), false};
    }
    if (head_.language == Language::Fortran) {
        if (copy->operands.empty()) return Extent{copy->var};
        const Var view = row_pointer(copy->var, copy->operands.size());
        if (copy->var->alias_class == 0) copy->var->alias_class = -copy->var->id;
        view->alias_class = copy->var->alias_class;
        frame_.exit.push_back(ir::bind(view, copy));
        return Extent{view};
    }
    derivation_.refuse(
        var->position, "'" + var->name + "' is an input, and '" + head_.name + "' moves its rows",
        "call it from a routine that takes the values as a plain array, and make that the head");
    return std::nullopt;
}

void Boundary::restore_input(const Extent& now) {
    const Var& var = now.var;
    const Var saved = row_pointer(var, 0);
    saved->name = plain_name(var) + "_entry";
    allocate_like(now, address(saved), false, frame_);
    append(frame_.entry, now.each_element(head_.language, [&](const Subscripts& at) {
        return assign(load(saved, at), load(var, at), head_.position);
    }));
    const std::optional<Extent> then = extent_on_entry(now, address(saved));
    if (!then) return;
    if (moves(var)) append(frame_.exit, fit(var, *then, true));
    append(frame_.exit, then->each_element(head_.language, [&](const Subscripts& at) {
        return assign(load(var, moves(var) ? then->in(var, at) : at), load(saved, at), head_.position);
    }));
    if (head_.language == Language::Fortran) append(frame_.release, free_tables(saved));
    restored_.insert(var);
}

void Boundary::add_copy(const Var& var, Shadows& shadows) {
    const Language language = head_.language;
    std::optional<Extent> now = Extent{var};
    if (!can_measure(var, language)) {
        now = reached_extent(derivation_.program, head_, var, frame_.entry);
        if (!now) now = extent_of_swapped(derivation_.program, request_, var, frame_.entry);
        if (!now)
            return derivation_.refuse(
                var->position,
                "'" + head_.name + "' allocates, frees or redirects '" + var->name +
                    "', whose extent cannot be told",
                "if it only swaps arrays of one length, give that in C, in terms of the arguments: --extent "
                "'" +
                    var->name +
                    "=LENGTH'; otherwise call it from a routine that copies from and to "
                    "arrays of its own, and make that the head");
        part_rows(*now, frame_.entry);
        derivation_.warnings.push_back(
            {var->position,
             "'" + var->name +
                 "' is redirected and has no declared extent, so its derivative covers only the "
                 "stretch of it that '" +
                 head_.name + "' reaches",
             "elements beyond that keep their derivatives, and are not restored"});
    }
    const bool is_input = request_.wrt.contains(var);
    const bool is_output = request_.of.contains(var);
    const bool tangent = request_.mode == Mode::Tangent;
    const bool is_changed = has_alias_in(effects_.writes, var) ||
                            (moves(var) && levels_of(var).back().storage == Storage::Allocatable);
    if (is_input && is_changed && (tangent ? !is_output : !request_.keep_value)) restore_input(*now);
    if (!shadows.is_active(var)) return;

    const Var& theirs = supplied_.at(var);
    using Move = std::function<Stmt(const Expr& ours, const Expr& theirs)>;
    const auto exchange = [&](Block& code, const Extent& extent, const Move& move) {
        append(code, extent.each_element(language, [&](const Subscripts& at) {
            Stmt stmt = move(shadows.of(load(var, at)), load(theirs, extent.in(theirs, at)));
            stmt.position = head_.position;
            return stmt;
        }));
    };
    allocate_like(*now, shadows.of(address(var)), moves(var), frame_);
    if (tangent && is_input) {
        append(frame_.entry, fit(theirs, *now, false));
        exchange(frame_.entry, *now, [](const Expr& a, const Expr& b) { return assign(a, b); });
    }
    if (tangent && is_output) {
        append(frame_.exit, fit(theirs, *now, true));
        exchange(frame_.exit, *now, [](const Expr& a, const Expr& b) { return assign(b, a); });
    }
    if (tangent) return;
    if (is_output) {
        append(frame_.turn, fit(theirs, *now, false));
        exchange(frame_.turn, *now, [](const Expr& a, const Expr& b) { return accumulate(a, b); });
    }
    if (const auto then = is_input ? extent_on_entry(*now, shadows.of(address(var))) : std::nullopt) {
        append(frame_.exit, fit(theirs, *then, is_output));
        exchange(frame_.exit, *then,
                 [&](const Expr& a, const Expr& b) { return is_output ? assign(b, a) : accumulate(b, a); });
    }
}

void Boundary::add_work(const Var& var, Shadows& shadows) {
    const Program& program = derivation_.program;
    const Expr shadow = shadows.of(address(var));
    const bool is_moved = moves(var);
    frame_.needs_scope |= is_moved && request_.mode == Mode::Tangent;
    if (is_moved && shadow->operands.empty() && !uses_entry_storage(program, request_.head, var))
        return frame_.entry.push_back(ir::bind(shadow->var, nullptr));
    if (can_measure(var, head_.language) || head_.language != Language::C)
        return add_work_shadow(derivation_, head_, var, is_moved, shadows, frame_);
    if ((is_moved || (var->links.empty() && !shadow->operands.empty())) &&
        reserve_work_shadow(program, var, is_moved, shadows, frame_))
        return;
    std::optional<Extent> box;
    if (!var->links.empty())
        box = is_moved ? extent_of_swapped(program, request_, var, frame_.entry)
                       : covering_extent(program, head_, var, frame_.entry);
    if (!box) return add_work_shadow(derivation_, head_, var, is_moved, shadows, frame_);
    part_rows(*box, frame_.entry);
    allocate_like(*box, shadow, is_moved, frame_);
}

std::vector<Var> Boundary::signature() const {
    std::vector<Var> parameters;
    const auto add_derivative = [&](const Var& var) {
        if (structures_.contains(var)) parameters.push_back(structures_.at(var));
        if (supplied_.contains(var) && !var->owner) parameters.push_back(supplied_.at(var));
    };
    for (const Var& parameter : head_.parameters) {
        parameters.push_back(parameter);
        add_derivative(parameter);
    }
    VarSet globals;
    for (const Var& var : listed_)
        if (var->scope == Scope::Global) globals.insert(root_of(var));
    std::vector<Var> by_name(globals.begin(), globals.end());
    std::ranges::stable_sort(by_name, {}, [](const Var& var) { return var->name; });
    std::ranges::for_each(by_name, add_derivative);
    if (head_.result) add_derivative(head_.result);
    for (const auto& [root, structure] : structures_)
        for (const Var& part : members_of(structure)) parameters.push_back(part);
    return parameters;
}

Routine Boundary::finish(DerivedHead derived, Shadows& shadows) {
    VarMap<Var> in_structures;
    for (const Var& var : listed_) {
        const auto found = derived.derivatives.find(var);
        const bool is_given = found != derived.derivatives.end();
        const Var& theirs = supplied_[var] =
            is_given && !var->owner ? found->second : supplied_for(var, shadows);
        if (!is_given || !var->owner) continue;
        theirs->alias_class = found->second->alias_class;
        in_structures[found->second] = theirs;
    }
    for (const Var& var : shadows.plan().boxed) {
        if (is_own(var)) continue;
        frame_.entry.push_back(shadows.allocation(var));
        frame_.needs_scope = true;
    }
    for (const Var& var : listed_) {
        if (is_copied(var)) {
            add_copy(var, shadows);
        } else if (!crosses(given_, var) && shadows.is_active(var)) {
            const Var& box = shadows.of(var);
            if (box->alias_class == 0) box->alias_class = -box->id;
            supplied_.at(var)->alias_class = box->alias_class;
            frame_.entry.push_back({.kind = Kind::Bind,
                                    .target = shadows.of(address(var)),
                                    .value = address(supplied_.at(var))});
        }
    }
    for (const Var& var : shadows.active())
        if (shadows.is_active(var) && is_array(var) && !is_own(var) && !listed_.contains(var))
            add_work(var, shadows);

    for (const Var& var : context_.held) {
        if (head_.language != Language::Fortran || !shadows.is_active(var) ||
            (listed_.contains(var) && !is_copied(var)))
            continue;
        std::vector<Level> tables = levels_of(var);
        tables.pop_back();
        // After a tangent, a pointer to a table may share it with another. An adjoint has undone that.
        const auto is_pointer = [](const Level& level) { return level.storage == Storage::Pointer; };
        if (request_.mode == Mode::Adjoint || !moves(var) || std::ranges::none_of(tables, is_pointer))
            append(frame_.release, free_tables(shadows.of(var)));
    }

    Routine routine = std::move(derived.routine);
    Block body;
    if (frame_.needs_scope) body.push_back(runtime_statement("ebbtide_open_scope", head_.language));
    for (Block* part :
         {&frame_.entry, &routine.body, &frame_.turn, &derived.reverse, &frame_.exit, &frame_.release})
        append(body, std::move(*part));
    if (frame_.needs_scope) body.push_back(runtime_statement("ebbtide_close_scope", head_.language));
    rename(body, in_structures);
    routine.body = std::move(body);
    routine.parameters = signature();
    return routine;
}

Var Boundary::shadow_in_place(const Var& var) const { return is_copied(var) ? nullptr : supplied_.at(var); }

VarSet Boundary::structures() const {
    VarSet all;
    for (const auto& [root, structure] : structures_) all.insert(structure);
    return all;
}

} // namespace ebbtide::transform
