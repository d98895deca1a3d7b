// What the files of a program share: each name's definition, and the routines and globals made so far.
#pragma once

#include "frontend/clang/syntax.h"

namespace ebbtide::frontend::c {

class Linker {
public:
    /// Throws ir::Refusal if two files define one function.
    Linker(const std::vector<std::unique_ptr<Unit>>& units, ir::Program& program);

    /// The one in any file that has a body or an initial value; otherwise the argument.
    const Function& definition(const Function& function) const;
    const Declaration& definition(const Declaration& global) const;
    /// The one Type that stands for this struct in all files. It has its fields if any file gives them.
    const Type& definition(const Type& type) const;
    const Unit& unit_of(const Function& function) const { return *units_.at(&function); }
    /// In Program::routines.
    const std::string& key(const Function& function) const;
    /// Whether its result may depend on the order in which threads call it.
    bool synchronises(const Function& function) const;
    /// A name that nothing else in the program has.
    std::string unique_name(const std::string& stem);

    ir::Program& program;
    std::map<const Declaration*, ir::Var> globals; ///< By definition.

private:
    void link_structs(const std::vector<std::unique_ptr<Unit>>& units);
    void find_synchronising_functions(const std::vector<std::unique_ptr<Unit>>& units);

    std::map<std::string, const Function*> functions_;
    std::map<std::string, const Declaration*> variables_;
    std::map<const Function*, std::string> keys_;
    std::map<const Function*, const Unit*> units_;
    std::map<const Type*, const Type*> structs_;
    std::set<const Function*> synchronising_;
    std::set<std::string> variable_names_;
    int names_made_ = 0;
};

/// Whether the node itself orders threads, or tells them apart. An `atomic` directive does.
bool synchronises(const Node& node);
/// A struct that is declared, but not defined.
bool is_incomplete(const Type& type);

} // namespace ebbtide::frontend::c
