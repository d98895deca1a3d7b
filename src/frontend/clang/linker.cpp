#include "frontend/clang/linker.h"

#include "frontend/clang/usage.h"

namespace ebbtide::frontend::c {
namespace {

int completeness(const Declaration& variable) {
    return variable.initialiser ? 2 : variable.is_defined ? 1 : 0;
}

const std::string& link_name(const Function& function) {
    return function.key.empty() ? function.name : function.key;
}

std::string link_name(const Declaration& global) { return global.container + "::" + global.name; }

/// Files may use one tag for different structs.
std::string fingerprint(const Type& record) {
    std::string text = record.spelling;
    for (const Field& field : record.fields) {
        text += " " + field.name;
        for (const Type* part = field.type; part; part = part->element)
            text += ":" + std::to_string(part->kind) + "," + std::to_string(static_cast<int>(part->scalar)) +
                    "," + std::to_string(part->count);
    }
    return text;
}

} // namespace

Linker::Linker(const std::vector<std::unique_ptr<Unit>>& units, ir::Program& program) : program(program) {
    std::vector<ir::Diagnostic> errors;
    for (const auto& unit : units) {
        for (const Function& function : unit->functions) {
            keys_[&function] = (function.is_static ? unit->path + ":" : "") + link_name(function);
            units_[&function] = unit.get();
            if (function.is_static || !function.body) continue;
            const auto [first, is_new] = functions_.emplace(link_name(function), &function);
            if (!is_new && function.name != "main")
                errors.push_back(
                    {function.position,
                     "'" + function.name + "' is also defined in " + *first->second->position.file,
                     "give only the files that are linked into one program"});
        }
        for (const Declaration& variable : unit->declarations) {
            variable_names_.insert(variable.name);
            if (variable.kind != Declaration::Global || variable.is_static) continue;
            const Declaration*& best = variables_[link_name(variable)];
            if (!best || completeness(variable) > completeness(*best)) best = &variable;
        }
    }
    if (!errors.empty()) throw ir::Refusal(std::move(errors));
    link_structs(units);
    find_synchronising_functions(units);
}

void Linker::link_structs(const std::vector<std::unique_ptr<Unit>>& units) {
    std::map<std::string, const Type*> by_fingerprint;
    std::map<std::string, std::set<const Type*>> by_tag;
    for (const bool incomplete : {false, true})
        for (const auto& unit : units)
            for (const Type& type : unit->types) {
                if (type.kind != Type::Struct || is_incomplete(type) != incomplete) continue;
                std::set<const Type*>& tagged = by_tag[type.spelling];
                const Type* first = by_fingerprint.try_emplace(fingerprint(type), &type).first->second;
                if (!incomplete) tagged.insert(first);
                structs_[&type] = tagged.size() == 1 ? *tagged.begin() : first;
            }
}

const Type& Linker::definition(const Type& type) const {
    const auto found = structs_.find(&type);
    return found == structs_.end() ? type : *found->second;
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
    const auto found = functions_.find(link_name(function));
    return function.is_static || found == functions_.end() ? function : *found->second;
}

const Declaration& Linker::definition(const Declaration& global) const {
    return global.kind != Declaration::Global || global.is_static ? global
                                                                  : *variables_.at(link_name(global));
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

bool is_incomplete(const Type& type) {
    return type.kind == Type::Struct && type.fields.empty() && type.bytes == 0;
}

bool synchronises(const Node& node) {
    if (node.kind == Syntax::Directive)
        return node.text == "critical" || node.text == "ordered" || node.text == "atomic" ||
               node.text == "scan" || node.text == "flush" || node.text == "acc atomic";
    if (node.kind == Syntax::Function)
        return node.function->name.starts_with("omp_") && node.function->name != "omp_get_wtime";
    return node.kind == Syntax::Variable && node.variable->is_thread_local;
}

} // namespace ebbtide::frontend::c
