#include "transform/rules/names.h"

#include "analysis/calls.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <cctype>

namespace ebbtide::transform {
using namespace ir;
namespace {

std::string normalised(std::string name, Language language) {
    for (std::size_t at = name.find("->"); at != std::string::npos; at = name.find("->"))
        name.replace(at, 2, ".");
    std::ranges::replace(name, '%', '.');
    return language == Language::Fortran ? lower_case(std::move(name)) : name;
}

/// Without template arguments and parameters, as the C++ reader matches the names of passive methods.
std::string bare_title(const std::string& key) {
    std::string bare;
    int depth = 0;
    for (const char letter : key) {
        depth += letter == '<' || letter == '(' ? 1 : 0;
        if (depth == 0) bare += letter;
        depth -= (letter == '>' || letter == ')') && depth > 0 ? 1 : 0;
    }
    return bare;
}

} // namespace

std::string lower_case(std::string text) {
    for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return text;
}

std::string without_blanks(std::string text) {
    std::erase_if(text, [](char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; });
    return text;
}

bool is_spelt(const std::string& given, const std::string& name, Language language) {
    return normalised(given, language) == normalised(name, language);
}

std::vector<std::string> routines_named(const Program& program, const std::string& name) {
    std::vector<std::string> keys;
    for (const auto& [key, routine] : program.routines) {
        const std::string spelt = normalised(key, routine.language);
        const std::string given = normalised(name, routine.language);
        const Language language = routine.language;
        const auto is_it = [&](const std::string& own) { return is_spelt(name, own, language); };
        if (spelt == given || spelt.ends_with("::" + given) || spelt.ends_with('/' + given) ||
            (routine.is_passive && (':' + bare_title(key)).ends_with(':' + bare_title(name))) ||
            is_it(routine.name) || std::ranges::any_of(routine.aliases, is_it))
            keys.push_back(key);
    }
    return keys;
}

std::vector<std::string> with_variants(const Program& program, std::vector<std::string> keys) {
    const std::size_t named = keys.size();
    for (const auto& [key, copy] : program.routines) {
        if (copy.origin != Origin::Generated || !copy.position.file || std::ranges::count(keys, key) > 0)
            continue;
        for (std::size_t k = 0; k < named; ++k) {
            const Routine& original = program.routines.at(keys[k]);
            const Position& at = original.position;
            if (!at.file || *at.file != *copy.position.file || at.line != copy.position.line ||
                at.column != copy.position.column || !copy.name.starts_with(original.name))
                continue;
            keys.push_back(key);
            break;
        }
    }
    return keys;
}

VarSet variables_named(const Program& program, const std::vector<std::string>& heads,
                       const std::string& name) {
    const std::size_t split = name.rfind("::");
    const std::string scope = split == std::string::npos ? "" : name.substr(0, split);
    const std::string path = split == std::string::npos ? name : name.substr(split + 2);
    const std::vector<std::string> scopes = scope.empty() ? heads : routines_named(program, scope);
    VarSet near;
    VarSet far;
    std::set<std::string> seen;
    for (const std::string& head : heads)
        for (const std::string& key : analysis::callees_first(program, head)) {
            if (!seen.insert(key).second) continue;
            const Routine& routine = program.routines.at(key);
            const bool in_scope = std::ranges::find(scopes, key) != scopes.end();
            for (const Var& var : variables_of(routine)) {
                const Var& root = root_of(var);
                if (root->generated || !is_spelt(path, var->name, routine.language)) continue;
                const bool is_global = root->scope == Scope::Global || root->scope == Scope::Constant;
                if (in_scope ||
                    (is_global && (scope.empty() || is_spelt(scope, root->container, routine.language))))
                    near.insert(var);
                else if (scope.empty())
                    far.insert(var);
            }
        }
    return near.empty() ? far : near;
}

} // namespace ebbtide::transform
