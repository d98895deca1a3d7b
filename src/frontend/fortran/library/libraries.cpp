#include "frontend/fortran/library/libraries.h"

#include "frontend/fortran/query.h"

#include <algorithm>
#include <filesystem>

namespace ebbtide::frontend::fortran {
namespace {

bool is_operator(const std::string& generic) { return generic.ends_with(')'); }

} // namespace

Libraries::Libraries(const Survey& survey, const std::vector<std::string>& folders)
    : survey_(survey), declarations_(survey) {
    for (const std::string& name : survey.missing_modules())
        for (const std::string& folder : folders) {
            const std::filesystem::path path = std::filesystem::path(folder) / (name + ".mod");
            std::error_code ignored;
            if (is_intrinsic_module(name) || !std::filesystem::is_regular_file(path, ignored)) continue;
            if (!files_.try_emplace(name, path).first->second.is_read()) files_.erase(name);
            break;
        }
    for (const auto& [name, file] : files_) add_module(name, file);
    // Operators come last, since they are wanted only for the types that are.
    std::map<std::string, std::string> generics;
    for (const bool operators : {false, true})
        for (const auto& [module, file] : files_)
            for (const auto& [name, specifics] : file.generics)
                if (operators ? is_operator(name) : survey.words.contains(name))
                    generics[module] += generic_text(module, file, name, uses_[module]);
    sources_ = declarations_.texts();
    for (const auto& [module, file] : files_)
        sources_.push_back("module " + module + "\n" + uses_[module] + generics[module] + "end module\n");
}

void Libraries::add_module(const std::string& name, const ModuleFile& file) {
    for (const auto& [spelling, id] : file.names) {
        std::string local = spelling;
        if (local.empty()) continue;
        local[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(local[0])));
        if (!survey_.words.contains(local)) continue;
        const Entity entity = file.entity(id);
        const std::string_view flavour = entity.flavour();
        const bool is_specific = flavour == "PROCEDURE" && !file.generics.contains(local) &&
                                 !entity.attributes.has("GENERIC") && !entity.origin.starts_with('(');
        if (!is_specific && flavour != "PARAMETER" && flavour != "VARIABLE" && flavour != "DERIVED") continue;
        uses_[name] += declarations_.use(file, id, local);
        imports_.try_emplace(declarations_.key_of(entity), ir::Import{name, local});
    }
}

std::string Libraries::generic_text(const std::string& module, const ModuleFile& file,
                                    const std::string& name, std::string& uses) {
    std::string specifics;
    const std::vector<long>& ids = file.generics.at(name);
    for (const long id : std::set<long>(ids.begin(), ids.end())) {
        const Entity specific = file.entity(id);
        if (specific.flavour() != "PROCEDURE" || (is_operator(name) && !declarations_.has_types_of(file, id)))
            continue;
        const std::string alias = "ebbtide_" + std::to_string(aliases_++);
        uses += declarations_.use(file, id, alias);
        specifics += (specifics.empty() ? "" : ", ") + alias;
        // A specific may be private, so it is called by its generic name.
        imports_.try_emplace(declarations_.key_of(specific), ir::Import{module, name});
    }
    if (specifics.empty()) return {};
    return "private " + specifics + "\ninterface " + name + "\nprocedure " + specifics + "\nend interface\n";
}

void Libraries::restore_names(Tree& tree) const {
    std::map<std::string, const Scope*> scopes;
    for (const Scope& scope : tree.scopes)
        if (scope.kind == "Module" && scope.symbol) scopes[scope.symbol->name] = &scope;
    std::set<const Symbol*> private_components;
    for (Symbol& symbol : tree.symbols) {
        if (symbol.scope->kind != "Module") continue;
        if (files_.contains(symbol.scope->symbol->name)) symbol.traits.insert("Library");
        const auto found = declarations_.facts.find({symbol.scope->symbol->name, symbol.name});
        if (found == declarations_.facts.end()) continue;
        const auto& [key, facts] = *found;
        const ir::Import import =
            imports_.contains(key) ? imports_.at(key) : ir::Import{facts.origin, symbol.name};
        symbol.import_module = import.module;
        symbol.import_name = import.name;
        if (!is_operator(import.name)) symbol.name = import.name;
        if (scopes.contains(import.module)) symbol.scope = scopes.at(import.module);
        symbol.traits.insert("Library");
        // Only an operator or a binding leads to it, so a call must stay as it is written.
        if (is_procedure(symbol) && (!imports_.contains(key) || is_operator(import.name)))
            symbol.traits.insert("PRIVATE");
        if (!facts.is_external) symbol.traits.erase("EXTERNAL");
        if (!facts.binding.empty()) {
            symbol.traits.insert("BIND_C");
            symbol.binding = facts.binding;
        }
        for (const Symbol* component : symbol.members)
            if (component && facts.private_components.contains(component->name))
                private_components.insert(component);
    }
    for (Symbol& symbol : tree.symbols)
        if (private_components.contains(&symbol)) symbol.traits.insert("PRIVATE");
}

} // namespace ebbtide::frontend::fortran
