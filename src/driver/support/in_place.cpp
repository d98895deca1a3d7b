#include "driver/support/in_place.h"

#include "driver/heads/excerpt.h"
#include "driver/heads/paths.h"
#include "driver/report.h"
#include "driver/words.h"
#include "emit/in_place.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <utility>

namespace ebbtide::driver {
using namespace ir;
using transform::Mode;
namespace {

std::string hook_key(const std::string& name) { return name + " hook"; }

/// How the user's routine declares `var`: as plainly as the language allows. With the argument's subscripts.
std::pair<Var, Subscripts> plain_parameter(const Var& var, Language language) {
    const Var parameter = variable_like(var, var->name, Scope::Parameter);
    parameter->storage = Storage::Reference;
    parameter->is_target = parameter->generated = false;
    parameter->unit_dimensions.clear();
    if (!is_array(var) || !var->links.empty()) return {parameter, {}};
    if (var->unit_dimensions.contains(0)) {
        parameter->shape.clear();
        return {parameter, {integer(0)}};
    }
    parameter->assumed_shape = language == Language::Fortran && has_known_extent(var, language);
    parameter->shape.assign(parameter->assumed_shape ? var->shape.size() : 1,
                            {integer(language == Language::C ? 0 : 1), nullptr});
    const bool is_flattened = language == Language::C && var->shape.size() > 1;
    return {parameter, is_flattened ? Subscripts(var->shape.size(), integer(0)) : Subscripts{}};
}

/// The members on the way to the leaves, owners first.
VarSet members_in(const Tree& tree) {
    VarSet members;
    for (const Var& leaf : tree.leaves)
        for (Var var = leaf; var->owner; var = var->owner) members.insert(var);
    return members;
}

void put_hidden_last(std::vector<Var>& parameters) {
    std::ranges::stable_partition(parameters, [](const Var& var) { return !var->owner; });
}

} // namespace

InPlace::InPlace(Program& program, Resolved source, Wish wish)
    : source_(std::move(source)), head_(source_), wish_(std::move(wish)), extents_(source_.head().language),
      inputs_(in_users_order(source_.request.wrt, wish_.wrt)),
      outputs_(in_users_order(source_.request.of, wish_.of)) {
    if (wish_.mode == Mode::Adjoint) add_seeded_head(program);
}

std::vector<Tree> InPlace::in_users_order(const VarSet& variables,
                                          const std::vector<std::string>& names) const {
    std::vector<Tree> trees =
        listed_trees({source_.program, {.head = source_.request.head, .wrt = variables}});
    std::ranges::stable_sort(trees, {}, [&](const Tree& tree) {
        const auto names_it = [&](const std::string& name) {
            return lower_case(root_name(name)) == lower_case(tree.root->name);
        };
        return std::ranges::find_if(names, names_it) - names.begin();
    });
    return trees;
}

Stmt InPlace::call_hook(Hook& hook, const std::string& name, const std::vector<Tree>& trees,
                        const VarMap<Var>& derivatives, bool with_values) const {
    const Language language = source_.head().language;
    hook = {{.name = name,
             .language = language,
             .origin = Origin::External,
             .position = source_.head().position,
             .is_passive = true}};
    VarMap<Expr> arguments;
    const auto pass = [&](const Tree& tree, const Var& model, Intent intent) {
        // A derivative is declared as its original is.
        const auto [parameter, subscripts] = plain_parameter(model, language);
        parameter->name = tree.root->name;
        parameter->intent = intent;
        hook.routine.parameters.push_back(parameter);
        arguments[parameter] = address(tree.root, subscripts);
        for (const Var& var : members_in(tree)) {
            const Var& hidden = hook.routine.parameters.emplace_back(counterpart(var, tree.root, parameter));
            hidden->intent = intent;
            arguments[hidden] = address(var, subscripts);
        }
        return tree.mirrored_in(parameter);
    };
    for (const Tree& tree : trees) {
        if (with_values) pass(tree, tree.root, Intent::In);
        hook.derivatives.push_back(pass(tree.mirrored_in(derivatives.at(tree.root)), tree.root,
                                        &hook == &seed ? Intent::InOut : Intent::In));
    }
    put_hidden_last(hook.routine.parameters);
    Stmt stmt = call(hook_key(name), {}, nullptr, source_.head().position);
    for (const Var& parameter : hook.routine.parameters) stmt.arguments.push_back(arguments.at(parameter));
    return stmt;
}

/// The seeds are known only once the outputs are. So the head goes on to call `seed`, and to sum the products
/// of outputs and seeds; the gradient of that sum is the adjoint that is wanted.
void InPlace::add_seeded_head(Program& program) {
    Routine seeded = source_.head();
    const Position end = seeded.end.file ? seeded.end : seeded.position;
    const int done = new_label();
    bool returns = false;
    for_each_stmt(seeded.body, [&](Stmt& stmt) {
        if (stmt.kind != Kind::Return) return;
        stmt = {.kind = Kind::Exit, .position = stmt.position, .label = done};
        returns = true;
    });
    if (returns)
        seeded.body = {
            {.kind = Kind::Labelled, .position = seeded.position, .body = seeded.body, .label = done}};

    cost_ = make_variable({.name = "seeded_sum",
                           .scope = Scope::Parameter,
                           .storage = Storage::Reference,
                           .intent = Intent::InOut,
                           .generated = true});
    Block before, summing{assign(load(cost_), real(0))}, after;
    VarMap<Var> seeds;
    for (const Tree& tree : outputs_) {
        const bool is_plain =
            !tree.root->object && tree.root->links.empty() && tree.root->unit_dimensions.empty();
        const Var weights =
            variable_like(tree.root, tree.root->name + "_seed", is_plain ? Scope::Local : Scope::Parameter);
        weights->is_passive = true;
        seeds[tree.root] = weights;
        if (!is_plain) {
            weights->rebinds_argument = is_handle(weights) && seeded.language == Language::Fortran;
            seed_parameters_[tree.root] = seeded.parameters.emplace_back(weights);
            for (const Var& var : members_in(tree.mirrored_in(weights))) seeded.parameters.push_back(var);
        } else if (is_array(weights)) {
            weights->storage = Storage::Pointer;
            Bounds bounds;
            for (std::size_t k = 0; k < weights->shape.size(); ++k)
                bounds.push_back(extents_.of(tree.root, tree.root, k, {}));
            before.push_back(allocate_pooled(weights, bounds, true));
            after.push_back(free_pooled(weights));
        } else {
            before.push_back(assign(load(weights), number(0, weights->type)));
        }
        const auto weigh = [&](const Expr& output) {
            return Block{accumulate(
                load(cost_),
                mul(output, load(counterpart(output->var, tree.root, weights), output->operands)))};
        };
        append(summing, Walk{extents_, weigh}.over(tree));
    }
    before.push_back(call_hook(seed, "seed", outputs_, seeds, true));
    for (Block* part : {&before, &summing, &after}) {
        for_each_stmt(*part, [&](Stmt& stmt) { stmt.position = end; });
        append(seeded.body, std::move(*part));
    }
    for (const Extents::Unknown& extent : extents_.unknown()) seeded.parameters.push_back(extent.parameter);
    seeded.parameters.push_back(cost_);
    for (const Var& var : variables_of(seeded.body))
        if (var->scope == Scope::Parameter && std::ranges::count(seeded.parameters, var) == 0)
            seeded.parameters.push_back(var);
    put_hidden_last(seeded.parameters);

    transform::Request& request = head_.request;
    request.head += " seeded";
    // The host goes on afterwards.
    request.keep_value = true;
    std::erase_if(request.of, [&](const Var& var) { return !request.wrt.contains(var); });
    request.of.insert(cost_);
    program.routines[hook_key("seed")] = seed.routine;
    program.routines[request.head] = std::move(seeded);
}

std::vector<std::string> InPlace::extent_arguments() const {
    std::vector<std::string> arguments;
    std::vector<Diagnostic> errors;
    for (const Extents::Unknown& extent : extents_.unknown()) {
        std::vector<std::string> given;
        for (const std::string& text : wish_.extents)
            if (const std::size_t equals = text.find('=');
                equals != std::string::npos &&
                lower_case(dotted_path(text.substr(0, equals))) == lower_case(extent.path))
                given = split(text.substr(equals + 1), ",");
        if (extent.ordinal >= given.size())
            errors.push_back({source_.head().position,
                              "the derivative of " + in_quotes(extent.path) +
                                  " must be allocated, but its extent cannot be told",
                              "give it in terms of the host's variables, as in --extent '" + extent.path +
                                  (extent.ordinal > 0 ? "=ny,nx'" : "=n'") +
                                  "; of an array of rows, that is the number of rows"});
        else
            arguments.push_back(extents_.language() == Language::C ? given[extent.ordinal]
                                                                   : "int(" + given[extent.ordinal] + ", 4)");
    }
    refuse_if_any(errors);
    return arguments;
}

std::string InPlace::finish(const Derived& derived, bool changed_default_kinds) {
    const Routine& lifted = source_.head();
    const bool is_adjoint = wish_.mode == Mode::Adjoint;
    Block body, freeing;
    const auto add_local = [&](const Tree& model, const std::string& name, const Var& parameter) {
        Var local = local_like(model.root, name, parameter, lifted.language);
        append(body, allocate_like(model, local, extents_));
        append(freeing, release(model, local, extents_));
        return local;
    };
    VarMap<Var> primal, derivative;
    for (const Tree& tree : outputs_)
        if (const auto found = seed_parameters_.find(tree.root); found != seed_parameters_.end())
            primal[found->second] = add_local(tree, found->second->name, found->second);
    const VarMap<Var> parameters = derivative_parameters(derived);
    for (const Tree& tree : listed_trees(head_))
        derivative[tree.root] = add_local(tree, tree.root->name + derived.suffix(), parameters.at(tree.root));

    if (is_adjoint) {
        primal[cost_] = temporary(cost_->name, cost_->type);
        body.push_back(assign(load(primal[cost_]), real(0)));
        body.push_back(assign(load(derivative.at(cost_)), real(1)));
    } else {
        body.push_back(call_hook(seed, "seed", inputs_, derivative, true));
        derived.printed.routines[hook_key("seed")] = seed.routine;
    }
    body.push_back(call_derivative(derived, primal, derivative));
    body.push_back(call_hook(harvest, "harvest", is_adjoint ? inputs_ : outputs_, derivative, !is_adjoint));
    derived.printed.routines[hook_key("harvest")] = harvest.routine;
    append(body, std::move(freeing));

    Routine caller = routine_beside(lifted, lifted.name + "_" + mode_name(wish_.mode));
    for (const Var& parameter : lifted.parameters)
        if (!parameter->owner) caller.parameters.push_back(parameter);
    for (const Extents::Unknown& extent : extents_.unknown()) caller.parameters.push_back(extent.parameter);
    caller.body = std::move(body);
    caller.excerpt = lifted.excerpt;
    std::string key = add_routine(derived, caller);

    std::vector<std::string> arguments = arguments_in_host(*source_.program, source_.request.head);
    for (std::string& extent : extent_arguments()) arguments.push_back(std::move(extent));
    emit::call_in_place(derived.printed, key, arguments, {.changed_default_kinds = changed_default_kinds});
    return key;
}

} // namespace ebbtide::driver
