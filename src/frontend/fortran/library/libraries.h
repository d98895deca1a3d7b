// Modules that come only as gfortran's `.mod` files, which Flang cannot read.
#pragma once

#include "frontend/fortran/library/declarations.h"
#include "frontend/fortran/tree.h"
#include "ir/ir.h"

namespace ebbtide::frontend::fortran {

class Libraries {
public:
    /// Looks in `folders` for each module that the program uses and does not define.
    Libraries(const Survey& survey, const std::vector<std::string>& folders);

    /// Equivalent modules as Fortran, without what the program never names.
    const std::vector<std::string>& sources() const { return sources_; }
    /// After Flang has analysed that: gives each of its symbols the module and name under which gfortran
    /// knows it, and the trait `Library`.
    void restore_names(Tree& tree) const;

private:
    void add_module(const std::string& name, const ModuleFile& file);
    std::string generic_text(const std::string& module, const ModuleFile& file, const std::string& name,
                             std::string& uses);

    const Survey& survey_;
    Declarations declarations_;
    std::map<std::string, ModuleFile> files_;
    std::map<std::string, std::string> uses_;
    std::map<Declarations::Key, ir::Import> imports_;
    std::vector<std::string> sources_;
    int aliases_ = 0;
};

} // namespace ebbtide::frontend::fortran
