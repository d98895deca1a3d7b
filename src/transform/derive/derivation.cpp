#include "transform/derive/derivation.h"

#include "ir/build.h"
#include "ir/text.h"
#include "ir/walk.h"

#include <algorithm>
#include <tuple>

namespace ebbtide::transform {
using namespace ir;
using analysis::ActivityContext;
namespace {

auto place_of(const Diagnostic& error) {
    const Position& at = error.position;
    return std::tuple(at.file ? *at.file : std::string(), at.line, at.column, error.cause);
}

} // namespace

void Derivation::refuse(const Position& position, const std::string& cause, const std::string& remedy) {
    errors_.push_back({position, cause, remedy});
}

void Derivation::finish() const {
    if (errors_.empty()) return;
    std::vector<Diagnostic> errors = errors_;
    std::ranges::stable_sort(errors, {}, place_of);
    errors.erase(std::ranges::unique(errors, {}, place_of).begin(), errors.end());
    throw Refusal(std::move(errors));
}

std::string Derivation::reserve_key(const std::string& original_key, const std::string& suffix) {
    std::string key = original_key + suffix;
    for (int version = 2; program.routines.contains(key) || !reserved_.insert(key).second; ++version)
        key = original_key + suffix + std::to_string(version);
    return key;
}

std::string Derivation::add_helper(Routine routine, const std::string& original_key,
                                   const std::string& suffix, std::string reserved_key) {
    std::string key = std::move(reserved_key);
    make_generated(routine, suffix);
    routine.is_private = true;
    routine.binds_to_c = false;
    routine.excerpt.reset();
    std::vector<std::string>& versions = versions_[original_key + suffix];
    if (key.empty()) {
        for (const std::string& twin : versions)
            if (to_text(program.routines.at(twin)) == to_text(routine)) return twin;
        key = reserve_key(original_key, suffix);
    }
    VarMap<Var> renamed;
    program.routines.emplace(key, clone(routine, renamed));
    versions.push_back(key);
    return key;
}

void make_generated(Routine& routine, const std::string& suffix) {
    routine.name += suffix;
    routine.origin = Origin::Generated;
    routine.is_passive = false;
    routine.rule.reset();
    routine.binding.clear();
}

std::vector<Var> globals_by_name(const ActivityContext& context) {
    VarSet all = context.inputs;
    all.insert(context.outputs.begin(), context.outputs.end());
    std::vector<Var> globals;
    for (const Var& var : all)
        if (var->scope == Scope::Global && is_real(var->type)) globals.push_back(var);
    std::ranges::stable_sort(globals, {}, [](const Var& var) { return var->name; });
    return globals;
}

bool crosses(const ActivityContext& context, const Var& var) {
    return is_real(var->type) && (context.inputs.contains(var) || context.outputs.contains(var));
}

std::string specialisation(const std::string& key, const Context& context, std::vector<const VarSet*> more) {
    std::string text = key + (context.stops ? "!" : "");
    more.insert(more.end(), {&context.inputs, &context.outputs, &context.frozen, &context.held});
    for (const VarSet* set : more) {
        text += '/';
        for (const Var& var : *set) text += std::to_string(var->id) + ',';
    }
    return text;
}

} // namespace ebbtide::transform
