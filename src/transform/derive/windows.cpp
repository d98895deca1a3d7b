#include "transform/derive/windows.h"

#include "analysis/calls.h"
#include "analysis/regions.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/ops.h"
#include "ir/walk.h"
#include "transform/derive/extents.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

Expr length_of(const Dimension& dimension) {
    return apply(Op::Max, {add(sub(dimension.upper, dimension.lower), 1), integer(0)});
}

/// How many elements the parameter declares, in the caller's terms, or null.
Expr declared_count(const Routine& callee, const Stmt& call, const Var& parameter) {
    VarMap<Expr> values;
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
        const Expr& given = call.arguments[k];
        if (!is_array(callee.parameters[k]) && is_integer(given->type))
            values[callee.parameters[k]] =
                given->op == Op::Address ? load(given->var, given->operands) : given;
    }
    Expr count = integer(1, Type::I64);
    for (const Dimension& dimension : parameter->shape) {
        // Old Fortran declares `x(1)` for any length.
        if (!dimension.lower || !dimension.upper ||
            (callee.language == Language::Fortran && same(dimension.lower, dimension.upper)))
            return nullptr;
        const Expr length = length_of(dimension);
        const auto is_foreign = [&](const Var& var) {
            return var->scope == Scope::Parameter && !values.contains(var);
        };
        if (std::ranges::any_of(variables_of(length), is_foreign)) return nullptr;
        count = mul(count, substitute(length, values));
    }
    return count;
}

/// Those of its one Allocate, if they hold throughout the routine.
std::vector<Dimension> allocated_bounds(const Derivation& derivation, const Routine& caller, const Var& var) {
    std::vector<const Stmt*> settings;
    for_each_stmt(caller.body, [&](const Stmt& stmt) {
        if (!stmt.body.empty() || !stmt.otherwise.empty() || stmt.kind == Kind::Free) return;
        if (derivation.effects.of(stmt).rebinds.contains(var) && (stmt.kind != Kind::Bind || stmt.value))
            settings.push_back(&stmt);
    });
    if (!is_own(var) || !var->links.empty() || settings.size() != 1 || settings[0]->kind != Kind::Allocate)
        return {};
    VarSet read = variables_of(*settings[0]);
    read.erase(var);
    return intersects(read, derivation.effects.of(caller.body).writes) ? std::vector<Dimension>{}
                                                                       : settings[0]->bounds;
}

/// The bounds of the last level. The first upper one may be null.
std::vector<Dimension> bounds_around(const Derivation& derivation, const Routine& caller,
                                     const Expr& argument, const Level& level) {
    const Var& var = argument->var;
    const bool is_measured = can_measure(var, level, caller.language);
    if (std::vector<Dimension> bounds =
            is_measured ? std::vector<Dimension>{} : allocated_bounds(derivation, caller, var);
        !bounds.empty())
        return bounds;
    std::vector<Dimension> whole = Extent{var}.bounds(level, argument->operands);
    if (!is_measured) whole[0].upper = var->shape[level.first].upper;
    return whole;
}

bool narrow_to_section(Window& window, const std::vector<Expr>& subscripts) {
    for (std::size_t d = 0; d < subscripts.size(); ++d) {
        if (!is_range(subscripts[d])) {
            window.box[d] = {subscripts[d], subscripts[d]};
            continue;
        }
        const std::vector<Expr>& parts = subscripts[d]->operands;
        const Expr rises = apply(Op::Greater, {parts[2], integer(0)});
        window.box[d] = {select(rises, parts[0], parts[1]), select(rises, parts[1], parts[0])};
    }
    window.is_given = [subscripts](const std::vector<Expr>& at) {
        Expr test = boolean(true);
        for (std::size_t d = 0; d < subscripts.size(); ++d) {
            const std::vector<Expr>& parts = subscripts[d]->operands;
            if (is_range(subscripts[d]) && !is_constant(parts[2], 1))
                test = both(test,
                            apply(Op::Equal, {apply(Op::Rem, {sub(at[d], parts[0]), parts[2]}), integer(0)}));
        }
        return test;
    };
    return window.box[0].upper != nullptr;
}

/// The elements that follow `start` in memory: `count` of them, or if that is null, all.
bool narrow_to_run(Window& window, const std::vector<Expr>& start, const Expr& count) {
    std::vector<Dimension>& box = window.box;
    box[0].lower = start[0];
    if (!count) return box[0].upper != nullptr;
    const auto position = [box](const std::vector<Expr>& at) {
        Expr flat = convert(sub(at[0], box[0].lower), Type::I64);
        for (std::size_t d = 1; d < box.size(); ++d)
            flat = add(mul(flat, length_of(box[d])), sub(at[d], box[d].lower));
        return flat;
    };
    Expr stride = integer(1, Type::I64);
    for (std::size_t d = 1; d < box.size(); ++d) stride = mul(stride, length_of(box[d]));
    const Expr begin = position(start);
    const Expr end = add(begin, count);
    const Expr last =
        convert(add(start[0], divide(add(end, -1), apply(Op::Max, {stride, integer(1)}))), start[0]->type);
    box[0].upper = box[0].upper ? apply(Op::Min, {last, box[0].upper}) : last;
    window.is_given = [=](const std::vector<Expr>& at) {
        if (at.size() == 1) return boolean(true);
        return both(apply(Op::GreaterEqual, {position(at), begin}), apply(Op::Less, {position(at), end}));
    };
    return true;
}

} // namespace

Expr Window::element(const std::vector<Expr>& subscripts) const {
    std::vector<Expr> all(argument->operands.begin(), argument->operands.begin() + static_cast<long>(first));
    all.insert(all.end(), subscripts.begin(), subscripts.end());
    return load(argument->var, std::move(all));
}

Var Window::stand_in(const std::string& suffix) const {
    return temporary_array(plain_name(argument->var) + suffix, argument->type, box);
}

Expr Window::passed(const Var& stand_in) const {
    return address(stand_in,
                   {argument->operands.begin() + static_cast<long>(first), argument->operands.end()});
}

bool is_single(const Program& program, const Stmt& call, std::size_t position) {
    const Expr& argument = call.arguments[position];
    return argument->op != Op::Address || !is_array(argument->var) ||
           !is_array(program.routines.at(call.callee).parameters[position]);
}

std::optional<Window> window_of(Derivation& derivation, const Routine& caller, const Stmt& call,
                                std::size_t position) {
    const Routine& callee = derivation.program.routines.at(call.callee);
    const Expr& argument = call.arguments[position];
    const Var& var = argument->var;
    const Var& parameter = callee.parameters[position];
    const Level level = level_of(var, var->shape.size() - 1);
    if (is_array(var) && argument->operands.size() >= level.first) {
        Window window{argument, level.first, bounds_around(derivation, caller, argument, level)};
        std::vector<Expr> subscripts(argument->operands.begin() + static_cast<long>(level.first),
                                     argument->operands.end());
        const bool is_start =
            subscripts.size() == window.box.size() && std::ranges::none_of(subscripts, is_range);
        const Expr count = parameter->assumed_shape ? nullptr : declared_count(callee, call, parameter);
        if (subscripts.empty() && count)
            for (const Dimension& dimension : window.box) subscripts.push_back(dimension.lower);
        const bool is_run = is_start || (count && argument->operands.size() == level.first);
        if (is_run ? narrow_to_run(window, subscripts, count) : narrow_to_section(window, subscripts))
            return window;

        const auto region = level.first == 0 && window.box.size() == 1 && analysis::has_body(callee)
                                ? analysis::accessed_region(derivation.program, caller.language, {call}, var,
                                                            analysis::Accesses::All, analysis::Fit::Inside)
                                : std::nullopt;
        if (region) {
            Dimension& all = window.box[0];
            all.upper = select(region->nonempty, region->box[0].upper, add(all.lower, -1));
            all.lower =
                select(region->nonempty, apply(Op::Min, {region->box[0].lower, all.lower}), all.lower);
            window.is_given = [](const std::vector<Expr>&) { return boolean(true); };
            return window;
        }
    }
    derivation.refuse(call.position,
                      "the rule for '" + callee.name + "' needs the extent of '" + var->name +
                          "', which cannot be told",
                      "declare the extent of the parameter '" + parameter->name + "', as in `double " +
                          parameter->name + "[n]`");
    return std::nullopt;
}

std::vector<Expr> member_arguments(Derivation& derivation, const Stmt& call, const Routine& derived,
                                   const std::vector<Expr>& given) {
    std::vector<Expr> arguments;
    for (const Var& parameter : derived.parameters) {
        if (!parameter->owner) continue;
        const auto root = std::ranges::find(derived.parameters, root_of(parameter));
        const Expr& record = given.at(static_cast<std::size_t>(root - derived.parameters.begin()));
        if (record->op != Op::Address) {
            arguments.push_back(absent(parameter->type));
            continue;
        }
        const Var part = counterpart(parameter, *root, record->var);
        if (part->scope == Scope::Parameter && !variables_of(call).contains(part))
            derivation.refuse(call.position,
                              "'" + derived.name + "' uses '" + parameter->name +
                                  "', and the routine that it stands for does not",
                              "pass that value to both as an argument of its own");
        arguments.push_back(address(part, record->operands));
    }
    return arguments;
}

Expr zeros_for(Derivation& derivation, const Routine& caller, const Stmt& call, std::size_t position,
               const Var& parameter, Block& before, Block& after) {
    const Expr& argument = call.arguments[position];
    if (parameter->is_optional || argument->op == Op::Absent) return absent(argument->type);
    if (is_single(derivation.program, call, position)) {
        const Var zero = temporary("unused", argument->type);
        before.push_back(assign(load(zero), number(0, zero->type), call.position));
        return address(zero);
    }
    const std::optional<Window> window = window_of(derivation, caller, call, position);
    if (!window) return argument;
    Window fixed = *window;
    freeze(fixed.box, before);
    const Var zeros = fixed.stand_in("_zeros");
    before.push_back(allocate_pooled(zeros, fixed.box, true));
    after.push_back(free_pooled(zeros));
    return fixed.passed(zeros);
}

} // namespace ebbtide::transform
