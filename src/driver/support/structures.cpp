#include "driver/support/helpers.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

Helper add_helper(const Derived& derived, const std::string& name, std::vector<Var> parameters, Block body,
                  const Extents& extents) {
    Routine routine = routine_beside(derived.head(), name);
    routine.parameters = std::move(parameters);
    routine.body = std::move(body);
    // The head's parameters that declare the bounds go first, as C needs.
    const VarSet named = variables_of(routine);
    std::vector<Var> sizes;
    for (const Var& var : derived.head().parameters)
        if (!var->owner && named.contains(var) && std::ranges::count(routine.parameters, var) == 0)
            sizes.push_back(var);
    routine.parameters.insert(routine.parameters.begin(), sizes.begin(), sizes.end());
    for (const Extents::Unknown& extent : extents.unknown()) routine.parameters.push_back(extent.parameter);
    return {add_routine(derived, routine), routine.parameters};
}

StructureHelpers helpers_for(const Derived& derived, const Tree& tree) {
    const Language language = derived.head().language;
    const Var& root = tree.root;
    const Var mirror = variable_like(root, root->name + derived.suffix(), Scope::Parameter);
    mirror->intent = Intent::InOut;
    if (language == Language::C && root->scope == Scope::Parameter && !root->rebinds_argument &&
        root->links.empty())
        mirror->storage = Storage::Reference;
    else if (language == Language::C && is_array(root) && !root->links.empty())
        mirror->storage = Storage::Pointer;
    mirror->rebinds_argument = is_handle(mirror);

    const auto name = [&](const char* verb) { return derived.derivative().name + verb + root->name; };
    Extents to_allocate(language), to_zero(language), to_free(language);
    Block allocating = allocate_like(tree, mirror, to_allocate);
    Block zeroing = fill(tree, mirror, 0, to_zero);
    Block freeing = release(tree, mirror, to_free);
    const std::vector<Var> both =
        root->scope == Scope::Global ? std::vector{mirror} : std::vector{root, mirror};
    return {root, mirror, add_helper(derived, name("_allocate_"), both, std::move(allocating), to_allocate),
            add_helper(derived, name("_zero_"), {mirror}, std::move(zeroing), to_zero),
            add_helper(derived, name("_free_"), {mirror}, std::move(freeing), to_free)};
}

} // namespace

std::vector<StructureHelpers> add_structure_helpers(const Derived& derived) {
    std::vector<StructureHelpers> all;
    for (const Tree& tree : listed_trees(derived.source)) {
        const auto& type = tree.root->object;
        if ((type && type->form != ObjectType::Form::Complex) || !tree.root->links.empty())
            all.push_back(helpers_for(derived, tree));
    }
    return all;
}

} // namespace ebbtide::driver
