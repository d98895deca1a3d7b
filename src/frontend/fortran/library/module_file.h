// gfortran's `.mod` files: gzipped lists in parentheses. Lists are split only when they are looked at.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ebbtide::frontend::fortran {

/// A list, a word, or a string in quotes. Whatever is asked of it that it lacks comes back empty, so that
/// a damaged file does no harm.
struct Item {
    std::string_view text;

    bool is_list() const { return text.starts_with('('); }
    std::vector<Item> items() const;
    Item operator[](std::size_t k) const;
    bool is_empty() const { return (*this)[0].text.empty(); }
    bool has(std::string_view word) const;
    std::string unquoted() const;
    long number() const;
};

/// A symbol of a module file, or a component of a type.
struct Entity {
    std::string name;   ///< A type's starts with a capital.
    std::string origin; ///< The module that declares it.
    std::string binding;
    Item attributes, components, type, dummies, value, shape, bindings;
    bool is_private = false;

    std::string_view flavour() const { return attributes[0].text; }
};

Entity component_of(const Item& item);

class ModuleFile {
public:
    /// Holds nothing if the file is not one of gfortran's. Throws ir::Refusal if it is in a format unknown
    /// here.
    explicit ModuleFile(const std::string& path);
    ModuleFile(const ModuleFile&) = delete;
    ModuleFile& operator=(const ModuleFile&) = delete;

    bool is_read() const { return !text_.empty(); }
    Entity entity(long id) const;

    std::map<std::string, long> names;                 ///< What a `use` statement can name.
    std::map<std::string, std::vector<long>> generics; ///< Also `operator(==)` and `assignment(=)`.

private:
    struct Entry {
        Item name, origin, binding, body;
    };
    std::string text_;
    std::map<long, Entry> entries_;
};

} // namespace ebbtide::frontend::fortran
