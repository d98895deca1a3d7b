// Writes what gfortran's module files hold as Fortran declarations.
#pragma once

#include "frontend/fortran/library/module_file.h"
#include "frontend/fortran/survey.h"

#include <deque>
#include <set>

namespace ebbtide::frontend::fortran {

/// Each entity is declared once, in a module that stands for the one that it comes from, so that it is the
/// same entity through whichever module file it is reached.
class Declarations {
public:
    explicit Declarations(const Survey& survey) : survey_(survey) {}

    /// Declares the entity, with all that it needs. Returns the statement that makes it known as `local`.
    std::string use(const ModuleFile& file, long id, const std::string& local);
    /// Whether the derived types of this procedure's arguments are all declared already.
    bool has_types_of(const ModuleFile& file, long procedure) const;
    /// One text for each module.
    std::vector<std::string> texts() const;

    /// What Flang is not told, by the stand-in module and the name there.
    struct Facts {
        std::string origin;
        std::string binding;
        bool is_external = false;
        std::set<std::string> private_components;
    };
    using Key = std::pair<std::string, std::string>;
    std::map<Key, Facts> facts;
    Key key_of(const Entity& entity) const;

private:
    struct Module {
        std::map<Key, std::string> aliases;
        std::string types, rest;
    };
    struct Place {
        const ModuleFile& file;
        std::string module;
    };

    void declare(const ModuleFile& file, long id);
    std::string name_in(const Place& place, long id, bool is_needed_first);
    std::string type_text(const Place& place, const Entity& entity, bool is_needed_first);
    std::optional<std::string> value_text(const Place& place, const Item& value);
    std::string object_text(const Place& place, Entity entity, const std::string& name);
    std::string procedure_text(const Place& place, const Entity& procedure);
    std::string bindings_text(const Place& place, const Entity& type);
    std::string derived_type_text(const Place& place, const Entity& type);

    const Survey& survey_;
    std::map<std::string, Module> modules_;
    std::deque<std::pair<const ModuleFile*, long>> waiting_;
};

/// One that Flang has itself.
bool is_intrinsic_module(std::string_view name);

} // namespace ebbtide::frontend::fortran
