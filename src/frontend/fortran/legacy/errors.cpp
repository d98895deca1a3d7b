// What Flang's errors affect.
#include "frontend/fortran/legacy/rewrites.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

using Errors = std::vector<ir::Diagnostic>;

bool says(const std::string& cause, std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(
        phrases, [&](std::string_view phrase) { return cause.find(phrase) != std::string::npos; });
}

/// Finds errors by the lines that nodes start on.
class ErrorIndex {
public:
    explicit ErrorIndex(const Errors& errors) : errors_(errors) {
        for (std::size_t k = 0; k < errors.size(); ++k) by_line_.emplace(errors[k].position.line, k);
    }

    void add_own(const Node& node, std::set<std::size_t>& found) const {
        const auto [first, last] = by_line_.equal_range(node.position.line);
        for (auto entry = first; entry != last; ++entry)
            if (node.position.file && *node.position.file == *errors_[entry->second].position.file)
                found.insert(entry->second);
    }

    std::set<std::size_t> within(const Node& code) const {
        std::set<std::size_t> found;
        walk(code, [&](const Node& node) {
            add_own(node, found);
            return true;
        });
        return found;
    }

private:
    const Errors& errors_;
    std::multimap<int, std::size_t> by_line_;
};

/// The errors of each declaration outside procedures, by what it declares.
using Faulty = std::map<const Symbol*, std::set<std::size_t>>;

Faulty faulty_declarations(const Tree& tree, const ErrorIndex& index) {
    Faulty faulty;
    for (const Node& file : tree.files)
        walk(file, [&](const Node& node) {
            if (child(node, "ExecutionPart") || is(node, "UseStmt") || is(node, "ImplicitStmt")) return false;
            if (!is(node, "Statement") && !is(node, "DerivedTypeDef") && !is(node, "InterfaceBody"))
                return true;
            const std::set<std::size_t> found = index.within(node);
            if (found.empty() || is(node, "ModuleStmt") || is(node, "SubmoduleStmt")) return false;
            walk(node, [&](const Node& part) {
                if (part.symbol) faulty[part.symbol].insert(found.begin(), found.end());
                return !is(part, "Expr") && !is(part, "DeclarationTypeSpec");
            });
            return false;
        });
    return faulty;
}

/// A call that Flang has not understood may write any argument.
void assume_arguments_written(Node& procedure) {
    edit_own(procedure, [](Node& node) {
        if (is(node, "ActualArgSpec") && !node.children.empty())
            node.children.back().kinds.emplace_back("Variable");
        return true;
    });
}

} // namespace

std::string remedy_for_error(const std::string& cause) {
    if (says(cause, {"module file"}))
        return "add the source of that module to the command, or name the folder of its .mod file with -I";
    if (says(cause, {"INCLUDE", "#include"})) return "name its folder with -I";
    return "correct the source, or give the flags that it is compiled with";
}

bool is_harmless(const ir::Diagnostic& error) {
    return says(error.cause, {"is greater than upper bound 1 for dimension", "are not distinguishable",
                              "Multiple initialization of COMMON block"});
}

bool has_error_in_directive(const Node& file, const Errors& errors) {
    const ErrorIndex index(errors);
    bool found = false;
    walk(file, [&](const Node& node) {
        const bool is_directive = std::ranges::any_of(node.kinds, [](std::string_view kind) {
            return kind.starts_with("OpenMP") || kind.starts_with("OpenACC");
        });
        if (is_directive)
            for (const std::size_t k : index.within(node)) found = found || !is_harmless(errors[k]);
        return !found && !is_directive;
    });
    return found;
}

bool confine_errors(Tree& tree) {
    const ErrorIndex index(tree.errors);
    const Faulty faulty = faulty_declarations(tree, index);
    std::set<std::size_t> confined;
    for (const auto& [symbol, errors] : faulty) confined.insert(errors.begin(), errors.end());
    std::map<const Node*, std::set<std::size_t>> inherited;
    edit_procedures(tree, [&](Node& procedure) {
        std::set<std::size_t> found = inherited[&procedure];
        edit_own(procedure, [&](const Node& node) {
            index.add_own(node, found);
            for (const Symbol* symbol : {node.symbol, node.procedure, node.type.derived})
                if (const auto entry = faulty.find(symbol); entry != faulty.end())
                    found.insert(entry->second.begin(), entry->second.end());
            return true;
        });
        if (found.empty()) return;
        // They share the host's declarations.
        if (const Node* contained = child(procedure, "InternalSubprogramPart"))
            for (const Node& inner : contained->children) inherited[&inner] = found;
        confined.insert(found.begin(), found.end());
        // Without a module, nearly every statement is in error.
        const auto is_cascade = [&](std::size_t k) { return !says(tree.errors[k].cause, {"module file"}); };
        if (!std::ranges::all_of(found, is_cascade)) std::erase_if(found, is_cascade);
        Errors reasons;
        reasons.reserve(found.size());
        for (const std::size_t k : found)
            reasons.push_back(
                {tree.errors[k].position, tree.errors[k].cause, remedy_for_error(tree.errors[k].cause)});
        assume_arguments_written(procedure);
        reject(procedure, reasons);
    });
    return confined.size() == tree.errors.size();
}

} // namespace ebbtide::frontend::fortran
