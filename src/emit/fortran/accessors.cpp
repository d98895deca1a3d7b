#include "emit/fortran/accessors.h"

#include "emit/fortran/parts.h"
#include "emit/fortran/source_file.h"
#include "emit/names.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

Var object_parameter(const Var& hidden, const Program& program) {
    std::shared_ptr<const ObjectType> type = hidden->owner->object;
    // The owner may be of an extension that the field's module does not know.
    if (!hidden->field->host.empty() && hidden->field->host != type->name)
        if (auto declarer = declarer_of(hidden->field, program)) type = std::move(declarer);
    return make_variable({.name = "object",
                          .type = Type::Object,
                          .scope = Scope::Parameter,
                          .storage = Storage::Reference,
                          .generated = true,
                          .object = std::move(type)});
}

} // namespace

std::shared_ptr<const ObjectType> declarer_of(const Var& field, const Program& program) {
    std::shared_ptr<const ObjectType> oldest;
    for (const auto& [key, routine] : program.routines)
        for (const Var& var : variables_of(routine)) {
            const auto& type = var->object;
            if (!type || std::ranges::count(type->fields, field) == 0) continue;
            if (field->host.empty() ? !oldest || type->fields.size() < oldest->fields.size()
                                    : type->name == field->host)
                oldest = type;
        }
    if (!oldest && field->host.empty()) return nullptr;
    ObjectType type =
        oldest
            ? *oldest
            : ObjectType{.form = ObjectType::Form::Record,
                         .name = field->host,
                         .spelling = {"(" + field->host + ")", {{field->container, field->host, "", true}}},
                         .fields = {field},
                         .has_hidden_fields = true};
    type.spelling.text = "class" + type.spelling.text.substr(type.spelling.text.find('('));
    type.is_polymorphic = true;
    return std::make_shared<const ObjectType>(std::move(type));
}

Var handle_like(const Var& hidden, Storage storage) {
    const Var& pattern = hidden->owner ? hidden->field : hidden;
    Variable twin = {.name = hidden->name,
                     .type = hidden->type,
                     .storage = storage,
                     .shape = pattern->shape,
                     .generated = true,
                     .alias_class = hidden->alias_class,
                     .object = hidden->object,
                     .unit_dimensions = pattern->unit_dimensions};
    if (!is_handle(pattern)) {
        twin.shape.insert(twin.shape.begin(), {integer(0), integer(0)});
        twin.unit_dimensions = {0};
    }
    return make_variable(std::move(twin));
}

Routine& Accessors::add(const std::string& key, const std::string& wish, const std::string& module,
                        const Position& position) {
    // The text may be a replacement already.
    std::string text;
    for (const SourceFile& file : job_.program.files)
        if (std::ranges::count(file.modules, module, &ModuleLayout::name) > 0)
            text = original_text(job_, file.path);
    const std::string stem = fitted_name("ebbtide_" + wish);
    std::string name = stem;
    for (int suffix = 2; mentions(text, name) || !names_.insert(name).second; ++suffix)
        name = stem + "_" + std::to_string(suffix);
    const ModuleLayout* layout = layout_of(job_.program, module);
    const bool is_submodule = layout && !layout->ancestor.empty();
    return job_.program.routines[key] = {.name = name,
                                         .container = is_submodule ? layout->ancestor : module,
                                         .language = Language::Fortran,
                                         .origin = Origin::Generated,
                                         .is_private = true,
                                         .position = position,
                                         .submodule = is_submodule ? module : ""};
}

std::string Accessors::of(const Var& hidden, Verb verb) {
    const Var& pattern = hidden->owner ? hidden->field : hidden;
    const Var object = hidden->owner ? object_parameter(hidden, job_.program) : nullptr;
    const std::string wish = std::string(verb == Verb::Reach  ? "reach_"
                                         : verb == Verb::Take ? "take_"
                                                              : "give_") +
                             (object ? object->object->name + "_" : "") + pattern->name;
    std::string key = pattern->container + " " + wish;
    if (job_.program.routines.contains(key)) return key;

    const bool moves = verb != Verb::Reach && pattern->storage == Storage::Allocatable;
    const Var own = object ? member(object, pattern) : hidden;
    const Var handle = handle_like(own, moves ? Storage::Allocatable : Storage::Pointer);
    handle->name = "handle";
    handle->scope = Scope::Parameter;
    handle->rebinds_argument = true;
    Routine& routine =
        add(key, wish, unit_of(job_.program, pattern->container, pattern->position), pattern->position);
    if (object) routine.parameters.push_back(object);
    routine.parameters.push_back(handle);
    routine.body = {verb == Verb::Give ? ir::bind(own, address(handle)) : ir::bind(handle, address(own))};
    if (verb == Verb::Reach && pattern->storage == Storage::Allocatable)
        routine.body = {if_then(is_bound(own), routine.body, {ir::bind(handle, nullptr)})};
    return key;
}

std::string Accessors::wrapper_of(const std::string& key) {
    std::string wrapper = key + " wrapper";
    if (job_.program.routines.contains(wrapper)) return wrapper;
    Routine callee = job_.program.routines.at(key);
    callee.body.clear();
    VarMap<Var> renamed;
    const Routine copy = clone(callee, renamed);
    Routine& routine = add(wrapper, "call_" + callee.name,
                           callee.submodule.empty() ? callee.container : callee.submodule, callee.position);
    routine.parameters = copy.parameters;
    routine.result = copy.result;
    std::vector<Expr> arguments;
    arguments.reserve(copy.parameters.size());
    for (const Var& parameter : copy.parameters)
        arguments.push_back(parameter->storage == Storage::Value && !is_array(parameter)
                                ? load(parameter)
                                : address(parameter));
    const Expr result = !copy.result             ? nullptr
                        : is_handle(copy.result) ? address(copy.result)
                                                 : load(copy.result);
    routine.body = {call(key, std::move(arguments), result)};
    return wrapper;
}

} // namespace ebbtide::emit::fortran
