// What a piece of C's tree reads and writes, with memory told apart by type and by field.
#pragma once

#include "frontend/clang/cxx/builder.h"

namespace ebbtide::frontend::cxx {

/// How a whole function uses one variable.
struct Census {
    int reads = 0;
    bool is_exposed = false;    ///< Its address is taken, or a clause or a type names it.
    bool is_used_whole = false; ///< Other than through one of its fields.
};
using Censuses = std::map<const c::Declaration*, Census>;

Censuses take_census(Code body);

struct Footprint {
    std::set<const c::Declaration*> variables;
    /// By the type that is accessed: the field or variable, or null for any element of that type.
    std::set<std::pair<int, const void*>> memory;
    bool is_all_memory = false;

    bool meets(const Footprint& other) const;
};

struct Accesses {
    const Layouts& types;
    const Censuses& censuses;
    Footprint reads, writes;

    void add(Code node);

private:
    void add_place(Code place, Footprint* touched);
};

} // namespace ebbtide::frontend::cxx
