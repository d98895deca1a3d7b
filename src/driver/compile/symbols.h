// The symbols that an object file or a program defines.
#pragma once

#include "driver/files.h"

#include <cstdint>

namespace ebbtide::driver {

struct Symbol {
    std::string name;
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    bool is_data = false;
    bool is_global = false;
    std::size_t entry = 0; ///< Where its entry lies in the file.
};

/// Empty unless the file is 64-bit ELF.
std::vector<Symbol> symbols_of(const Path& file);
/// The symbol of the routine that its source calls `name`, in any language and scope, if the file exports
/// one.
std::optional<std::string> find_routine_symbol(const Path& file, const std::string& name);
bool defines_main(const Path& object);
/// Lets the object be linked with others that have a main program, and lets the linker drop its own.
void retire_main(const Path& object);
/// C++'s spelling of a linker's name; others stay as they are.
std::string demangled(const std::string& symbol);

} // namespace ebbtide::driver
