#include "frontend/clang/linker.h"

#include "frontend/clang/usage.h"

namespace ebbtide::frontend::c {
namespace {

int completeness(const Declaration& variable) {
    return variable.initialiser ? 2 : variable.is_defined ? 1 : 0;
}

} // namespace

Linker::Linker(const std::vector<std::unique_ptr<Unit>>& units, ir::Program& program) : program(program) {
    std::vector<ir::Diagnostic> errors;
    for (const auto& unit : units) {
        for (const Function& function : unit->functions) {
            keys_[&function] = function.is_static ? unit->path + ":" + function.name : function.name;
            if (function.is_static || !function.body) continue;
            const auto [first, is_new] = functions_.emplace(function.name, &function);
            if (!is_new && function.name != "main")
                errors.push_back(
                    {function.position,
                     "'" + function.name + "' is also defined in " + *first->second->position.file,
                     "give only the files that are linked into one program"});
        }
        for (const Declaration& variable : unit->declarations) {
            variable_names_.insert(variable.name);
            if (variable.kind != Declaration::Global || variable.is_static) continue;
            const Declaration*& best = variables_[variable.name];
            if (!best || completeness(variable) > completeness(*best)) best = &variable;
        }
    }
    if (!errors.empty()) throw ir::Refusal(std::move(errors));
    find_synchronising_functions(units);
}

void Linker::find_synchronising_functions(const std::vector<std::unique_ptr<Unit>>& units) {
    std::map<const Function*, std::vector<const Function*>> callers;
    std::vector<const Function*> pending;
    for (const auto& unit : units)
        for (const Function& function : unit->functions) {
            const bool does_itself = any_node(function.body, [&](const Node& node) {
                if (node.function) callers[&definition(*node.function)].push_back(&function);
                return c::synchronises(node);
            });
            if (does_itself) pending.push_back(&function);
        }
    while (!pending.empty()) {
        const Function* function = pending.back();
        pending.pop_back();
        if (synchronising_.insert(function).second)
            pending.insert(pending.end(), callers[function].begin(), callers[function].end());
    }
}

const Function& Linker::definition(const Function& function) const {
    const auto found = functions_.find(function.name);
    return function.is_static || found == functions_.end() ? function : *found->second;
}

const Declaration& Linker::definition(const Declaration& global) const {
    return global.kind != Declaration::Global || global.is_static ? global : *variables_.at(global.name);
}

const std::string& Linker::key(const Function& function) const { return keys_.at(&function); }

bool Linker::synchronises(const Function& function) const {
    return synchronising_.contains(&definition(function));
}

std::string Linker::unique_name(const std::string& stem) {
    for (;;) {
        std::string name = stem + "_" + std::to_string(++names_made_);
        if (!program.reserved_names.contains(name) && !variable_names_.contains(name)) return name;
    }
}

bool synchronises(const Node& node) {
    if (node.kind == Syntax::Directive)
        return node.text == "critical" || node.text == "ordered" || node.text == "atomic" ||
               node.text == "scan" || node.text == "flush";
    if (node.kind == Syntax::Function)
        return node.function->name.starts_with("omp_") && node.function->name != "omp_get_wtime";
    return node.kind == Syntax::Variable && node.variable->is_thread_local;
}

} // namespace ebbtide::frontend::c
