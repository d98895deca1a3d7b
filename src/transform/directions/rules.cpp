// A rule's derivative takes one direction, so each is copied to plain arrays for it.
#include "analysis/calls.h"
#include "analysis/effects.h"
#include "analysis/regions.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/derive/extents.h"
#include "transform/derive/hidden_globals.h"
#include "transform/derive/shadows.h"
#include "transform/directions/directions.h"
#include "transform/directions/varying.h"

#include <algorithm>

namespace ebbtide::transform {

using namespace ir;

namespace {

using Box = std::vector<Dimension>;

/// Old Fortran declares `x(1)` for any length.
bool declares_extent(const Var& var, Language language) {
    return var->links.empty() && can_measure(var, language) &&
           (language == Language::C || !is_array(var) || !var->shape[0].upper ||
            !same(var->shape[0].lower, var->shape[0].upper));
}

class Repeater {
public:
    Repeater(const Program& program, const analysis::EffectAnalysis& effects, const std::string& original,
             const std::string& key, const Request& request)
        : program_(program), original_(program.routines.at(original)), key_(key),
          derivative_(program.routines.at(key)), effects_(effects.of_routine(key)), request_(request) {
        Routine heading = derivative_;
        heading.body.clear();
        wrapper_ = clone(heading, own_);
    }

    Routine build() {
        const Routine& home =
            derivative_.origin == Origin::External ? program_.routines.at(request_.head) : derivative_;
        wrapper_ = {.name = derivative_.name,
                    .container = home.container,
                    .language = home.language,
                    .origin = Origin::Generated,
                    .is_private = true,
                    .parameters = wrapper_.parameters,
                    .result = wrapper_.result,
                    .position = home.position,
                    .submodule = home.submodule};
        for (const Var& parameter : wrapper_.parameters) {
            parameter->generated |= !parameter->owner;
            const bool is_value = !is_array(parameter) && parameter->type != Type::Object &&
                                  !parameter->owner && parameter->storage == Storage::Value;
            last_.push_back(is_value ? load(parameter) : address(parameter));
        }
        earlier_ = last_;
        wrapper_.body = add_parameters() ? repeated() : Block{call_with(last_)};
        // So that derivation sees which globals it reads.
        std::vector<Expr> globals;
        for (const Var& var : variables_of(derivative_))
            if (var->scope == Scope::Global) globals.push_back(address(var));
        if (!globals.empty()) wrapper_.body.push_back(opaque({}, std::move(globals), {}, Effect::None));
        return std::move(wrapper_);
    }

private:
    /// False if an extent is unknown. Widening then refuses the call, if the derivative makes it.
    bool add_parameters() {
        const Rule& rule = *original_.rule;
        std::vector<std::size_t> positions; // Of the original's parameters, among the derivative's.
        std::size_t next = 0;
        for (int k = 0; k < std::ssize(original_.parameters) && !original_.parameters[k]->owner; ++k) {
            positions.push_back(next);
            from_original_[original_.parameters[k]] = wrapper_.parameters.at(next);
            next += rule.wrt.contains(k) || rule.of.contains(k) ? 2 : 1;
        }
        const std::vector<Expr> as_given = last_;
        bool is_known = true;
        for (int k = 0; k < std::ssize(positions); ++k) {
            const std::size_t position = positions[k];
            const bool is_listed = rule.wrt.contains(k) || rule.of.contains(k);
            std::optional<Box> values = box_of(position, original_.parameters[k]);
            if (is_listed) {
                wrapper_.parameters[position + 1]->holds_derivative = true;
                const std::optional<Box> box = box_of(position + 1, original_.parameters[k]);
                if (box) add_derivative(position + 1, *box, rule.wrt.contains(k), rule.of.contains(k));
                if (!values) values = box;
                is_known &= box.has_value();
            }
            if (values) spare_value(position, *values);
        }
        if (rule.of.contains(-1)) {
            wrapper_.parameters.at(next)->holds_derivative = true;
            add_derivative(next, {}, false, true);
        }
        if (!is_known) last_ = as_given;
        return is_known;
    }

    /// The elements of a parameter that may be reached, in the wrapper's terms.
    std::optional<Box> box_of(std::size_t position, const Var& in_original) const {
        const Var& parameter = derivative_.parameters[position];
        const auto in_wrapper = [](Box box, const VarMap<Var>& names) {
            for (auto& [lower, upper] : box) {
                lower = rename(lower, names);
                upper = rename(upper, names);
            }
            return box;
        };
        const auto reached = [&](const Routine& routine, const Var& array) -> std::optional<Box> {
            if (!analysis::has_body(routine) || !array->links.empty()) return std::nullopt;
            const auto region = analysis::accessed_region(program_, routine.language, routine.body, array,
                                                          analysis::Accesses::All, analysis::Fit::Inside);
            if (!region) return std::nullopt;
            Box box = array->shape;
            box[0] = {select(region->nonempty, region->box[0].lower, box[0].lower),
                      select(region->nonempty, region->box[0].upper, add(box[0].lower, -1))};
            return box;
        };
        if (parameter->type == Type::Object) return std::nullopt;
        if (declares_extent(parameter, derivative_.language))
            return in_wrapper(whole_extent(parameter), own_);
        const bool is_alike = in_original->shape.size() == parameter->shape.size() &&
                              same(in_original->shape[0].lower, parameter->shape[0].lower);
        if (is_alike && declares_extent(in_original, original_.language) && !in_original->assumed_shape)
            return in_wrapper(whole_extent(in_original), from_original_);
        if (const auto box = reached(derivative_, parameter)) return in_wrapper(*box, own_);
        if (const auto box = is_alike ? reached(original_, in_original) : std::nullopt)
            return in_wrapper(*box, from_original_);
        return std::nullopt;
    }

    /// Plain storage for the box of `var`. It stays null where that is absent.
    Var buffer_for(const Var& var, Box box, const std::string& suffix) {
        const std::string name = plain_name(var) + suffix;
        if (box.empty() && !var->is_optional) return temporary(name, var->type);
        const bool is_single = box.empty();
        if (is_single) box = {{integer(0), integer(0)}};
        // The callee counts from its own lower bound.
        if (const Expr first = is_single ? nullptr : var->shape[0].lower; first && !same(first, box[0].lower))
            box[0] = {apply(Op::Min, {box[0].lower, first}), apply(Op::Max, {box[0].upper, first})};
        const Var buffer = temporary_array(name, var->type, box);
        if (is_single && wrapper_.language == Language::Fortran) buffer->unit_dimensions = {0};
        if (var->is_optional) opening_.push_back(ir::bind(buffer, nullptr));
        append(opening_, if_present(var, {allocate_pooled(buffer, box, false)}));
        closing_.push_back(free_pooled(buffer));
        return buffer;
    }

    static Expr element_of(const Var& buffer, const std::vector<Expr>& at) {
        return load(buffer, at.empty() && is_array(buffer) ? std::vector{integer(0)} : at);
    }

    Expr passed(const Var& buffer, const Var& parameter) const {
        if (!is_array(buffer)) return parameter->storage == Storage::Value ? load(buffer) : address(buffer);
        if (!is_array(parameter)) return address(buffer, {integer(0)});
        const Expr& first = parameter->shape[0].lower;
        if (!first || same(first, buffer->shape[0].lower) || wrapper_.language == Language::Fortran)
            return address(buffer);
        return address(buffer, {first});
    }

    Block each_element(const Var& var, const Box& box,
                       const std::function<Stmt(const std::vector<Expr>&)>& body) const {
        Block code{for_each_element(box, wrapper_.language, body)};
        for_each_stmt(code, [](Stmt& stmt) { stmt.parallel = {}; });
        return if_present(var, std::move(code));
    }

    /// Arguments may interleave, as the blocks of one matrix do. So increments are added, and of the rest
    /// only what has changed goes back.
    void add_derivative(std::size_t position, const Box& box, bool is_input, bool is_output) {
        const Var& all = wrapper_.parameters[position];
        const bool is_tangent = request_.mode == Mode::Tangent;
        const Var one = buffer_for(all, box, "_one");
        earlier_[position] = last_[position] = passed(one, all);
        const bool only_adds = !is_tangent && !is_output;
        append(gather_, each_element(all, box, [&](const std::vector<Expr>& at) {
                   return assign(element_of(one, at), only_adds ? number(0, all->type) : load(all, at));
               }));
        if (only_adds)
            return append(add_back_, each_element(all, box, [&](const std::vector<Expr>& at) {
                              return accumulate(load(all, at), element_of(one, at));
                          }));
        if (!is_output || (!is_tangent && !is_input)) return;
        if (box.empty()) return append(scatter_, if_present(all, {assign(load(all), element_of(one, {}))}));
        const Var entry = buffer_for(all, box, "_entry");
        append(gather_, each_element(all, box, [&](const std::vector<Expr>& at) {
                   return assign(load(entry, at), load(one, at));
               }));
        append(scatter_, each_element(all, box, [&](const std::vector<Expr>& at) {
                   const Expr is_same = both(apply(Op::LessEqual, {load(one, at), load(entry, at)}),
                                             apply(Op::GreaterEqual, {load(one, at), load(entry, at)}));
                   return if_then(negation(is_same), {assign(load(all, at), load(one, at))});
               }));
    }

    /// Only the last call may change the caller's values; the others get a copy.
    void spare_value(std::size_t position, const Box& box) {
        const Var& parameter = wrapper_.parameters[position];
        if (!effects_.writes.contains(derivative_.parameters[position]) || parameter->intent == Intent::In ||
            is_handle(parameter))
            return;
        const Var copy = buffer_for(parameter, box, "_copy");
        earlier_[position] = passed(copy, parameter);
        append(copying_, each_element(parameter, box, [&](const std::vector<Expr>& at) {
                   return assign(element_of(copy, at), load(parameter, at));
               }));
    }

    /// Counters and other state advance once.
    Block put_back_globals() {
        VarSet named;
        for (const std::string& key : analysis::callees_first(program_, key_))
            named.merge(variables_of(program_.routines.at(key)));
        Block code;
        for (const Var& var : effects_.writes) {
            if (var->scope != Scope::Global || !named.contains(var) || var->owner || var->object ||
                is_handle(var) || !declares_extent(var, wrapper_.language) ||
                is_hidden_from(var, derivative_))
                continue;
            const Box box = whole_extent(var);
            const Var copy = buffer_for(var, box, "_entry");
            append(opening_, each_element(var, box, [&](const std::vector<Expr>& at) {
                       return assign(load(copy, at), load(var, at));
                   }));
            append(code, each_element(var, box, [&](const std::vector<Expr>& at) {
                       return assign(load(var, at), load(copy, at));
                   }));
        }
        return code;
    }

    Stmt call_with(std::vector<Expr> arguments) const {
        return call(key_, std::move(arguments), wrapper_.result ? load(wrapper_.result) : nullptr);
    }

    Block repeated() {
        const Dimension range = direction_range(request_.directions, wrapper_.language);
        Stmt loop = for_each_direction(range, std::move(gather_));
        loop.remark = derivative_.name + " takes one direction at a time";
        const bool has_copies = !copying_.empty();
        Block rehearsal = std::move(copying_);
        rehearsal.push_back(call_with(earlier_));
        append(rehearsal, put_back_globals());
        loop.body.push_back(has_copies || rehearsal.size() > 1
                                ? if_then(apply(Op::Less, {load(loop.index), range.upper}),
                                          std::move(rehearsal), {call_with(last_)})
                                : call_with(last_));
        append(loop.body, std::move(scatter_));
        append(loop.body, std::move(add_back_));
        opening_.push_back(std::move(loop));
        append(opening_, std::move(closing_));
        return std::move(opening_);
    }

    const Program& program_;
    const Routine& original_;
    std::string key_;
    const Routine& derivative_;
    const analysis::Effects& effects_;
    const Request& request_;
    VarMap<Var> own_, from_original_; ///< The wrapper's parameters, by the derivative's and the original's.
    Routine wrapper_;
    std::vector<Expr> earlier_, last_; ///< The arguments of the calls.
    Block opening_, gather_, copying_, scatter_, add_back_, closing_;
};

} // namespace

void repeat_rules(Program& program, const Request& request) {
    const analysis::EffectAnalysis effects(program);
    std::map<std::string, Routine> wrappers;
    for (auto& [key, routine] : program.routines) {
        if (!routine.rule) continue;
        std::string& derivative =
            request.mode == Mode::Tangent ? routine.rule->tangent : routine.rule->adjoint;
        if (!program.routines.contains(derivative)) continue;
        Routine wrapper = Repeater(program, effects, key, derivative, request).build();
        derivative += " for each direction";
        wrappers.emplace(derivative, std::move(wrapper));
    }
    program.routines.merge(wrappers);
}

} // namespace ebbtide::transform
