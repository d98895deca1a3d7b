#include "driver/support/caller.h"

#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <tuple>

namespace ebbtide::driver {
using namespace ir;
namespace {

std::vector<Var> own_parameters(const Routine& routine) {
    std::vector<Var> own = routine.parameters;
    std::erase_if(own, [](const Var& parameter) { return parameter->owner != nullptr; });
    return own;
}

/// For each parameter of the derivative: the head's variable, and whether it holds that one's derivative.
std::vector<std::pair<Var, bool>> meanings_of(const Derived& derived) {
    const std::vector<Tree> trees = listed_trees(derived.source);
    std::vector<std::pair<Var, bool>> meanings;
    auto tree = trees.begin();
    for (const Var& parameter : own_parameters(derived.head())) {
        meanings.emplace_back(parameter, false);
        if (tree != trees.end() && tree->root == parameter) meanings.emplace_back(tree++->root, true);
    }
    for (; tree != trees.end(); ++tree) meanings.emplace_back(tree->root, true);
    if (meanings.size() != own_parameters(derived.derivative()).size())
        throw std::logic_error("the signature of " + derived.derivative().name +
                               " does not follow from the flags");
    return meanings;
}

/// A local cannot take its type or length from an argument.
std::shared_ptr<const ObjectType> declarable(const std::shared_ptr<const ObjectType>& type) {
    ObjectType fixed = *type;
    std::string& text = fixed.spelling.text;
    if (text.starts_with("class(") && text != "class(*)") text.replace(0, 5, "type");
    if (const std::size_t star = text.find('*'); text.starts_with("character") && star != std::string::npos)
        text.replace(star, 1, "16");
    fixed.is_polymorphic = false;
    return text == type->spelling.text ? type : std::make_shared<const ObjectType>(std::move(fixed));
}

} // namespace

std::string Derived::suffix() const { return source.request.mode == transform::Mode::Tangent ? "d" : "b"; }

std::vector<Tree> listed_trees(const Resolved& source) {
    std::vector<Var> leaves(source.request.wrt.begin(), source.request.wrt.end());
    leaves.insert(leaves.end(), source.request.of.begin(), source.request.of.end());
    std::vector<Tree> trees = trees_of(leaves);
    const Routine& head = source.head();
    std::ranges::sort(trees, {}, [&](const Tree& tree) {
        return std::tuple(std::ranges::find(head.parameters, tree.root) - head.parameters.begin(),
                          tree.root == head.result, tree.root->name, tree.root->id);
    });
    return trees;
}

VarMap<Var> derivative_parameters(const Derived& derived) {
    VarMap<Var> parameters;
    auto parameter = derived.derivative().parameters.begin();
    for (const auto& [var, is_derivative] : meanings_of(derived)) {
        if (is_derivative) parameters[var] = *parameter;
        ++parameter;
    }
    return parameters;
}

Stmt call_derivative(const Derived& derived, const VarMap<Var>& primal, const VarMap<Var>& derivative) {
    const Routine& callee = derived.derivative();
    std::vector<Expr> arguments;
    for (const auto& [var, is_derivative] : meanings_of(derived)) {
        const Var given = is_derivative ? derivative.at(var) : primal.contains(var) ? primal.at(var) : var;
        arguments.push_back(argument_for(callee.parameters[arguments.size()], given));
    }
    // The hidden ones are never printed.
    while (arguments.size() < callee.parameters.size())
        arguments.push_back(absent(callee.parameters[arguments.size()]->type));
    const bool uses_result = callee.result && callee.language == Language::Fortran;
    return call(derived.key, std::move(arguments),
                uses_result ? load(temporary("value", callee.result->type)) : nullptr);
}

Expr argument_for(const Var& parameter, const Var& var) {
    if (!is_array(parameter) && var->unit_dimensions.contains(0)) return address(var, {integer(0)});
    const bool by_value = parameter->storage == Storage::Value && !is_array(parameter) && !parameter->object;
    return by_value ? load(var) : address(var);
}

Var variable_like(const Var& model, const std::string& name, Scope scope) {
    return make_variable({.name = name,
                          .type = model->type,
                          .scope = scope,
                          .storage = is_handle(model)        ? model->storage
                                     : scope == Scope::Local ? Storage::Value
                                                             : Storage::Reference,
                          .shape = model->shape,
                          .assumed_shape = model->assumed_shape && scope == Scope::Parameter,
                          .generated = true,
                          .spelling = model->spelling,
                          .object = model->object,
                          .links = model->links,
                          .unit_dimensions = model->unit_dimensions,
                          .is_target = model->is_target});
}

Var local_like(const Var& model, const std::string& name, const Var& parameter, Language language) {
    Var local = variable_like(model, name, Scope::Local);
    if (is_array(local))
        local->storage = language == Language::C ? Storage::Pointer
                         : is_handle(parameter)  ? parameter->storage
                                                 : Storage::Allocatable;
    if (local->object && !is_handle(parameter)) local->object = declarable(local->object);
    return local;
}

Routine routine_beside(const Routine& head, const std::string& name) {
    return {.name = name,
            .container = head.container,
            .language = head.language,
            .origin = Origin::Generated,
            .position = head.position,
            .submodule = head.submodule};
}

std::string add_routine(const Derived& derived, const Routine& routine) {
    for (const auto& [key, other] : derived.source.program->routines)
        if (!routine.is_private && other.origin == Origin::User && other.name == routine.name &&
            other.container == routine.container)
            throw Refusal(other.position,
                          "the name " + in_quotes(other.name) + " is needed for a generated routine",
                          "leave this file out, or rename the routine");
    const std::string key =
        (routine.container.empty() ? "" : routine.container + "::") + routine.name + " support";
    VarMap<Var> renamed;
    derived.printed.routines[key] = clone(routine, renamed);
    return key;
}

VarMap<Var> printed_globals(const Program& printed, const std::vector<Var>& source) {
    const auto identity = [](const Var& var) {
        return std::tuple(var->name, var->container, var->host, var->position.file ? *var->position.file : "",
                          var->position.line);
    };
    std::map<decltype(identity(nullptr)), Var> known;
    for (const auto& [key, routine] : printed.routines)
        for (const Var& var : variables_of(routine))
            if (var->scope == Scope::Global) known.emplace(identity(var), var);
    VarMap<Var> copies;
    for (const Var& var : source)
        if (var->scope == Scope::Global && known.contains(identity(var)))
            copies[var] = known.at(identity(var));
    return copies;
}

} // namespace ebbtide::driver
