#include "driver/compile/symbols.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <cxxabi.h>
#include <elf.h>

namespace ebbtide::driver {
namespace {

/// Zeros if it lies outside.
template <class T> T record_at(const std::string& bytes, std::size_t at) {
    T record{};
    if (at < bytes.size() && sizeof record <= bytes.size() - at)
        std::memcpy(&record, bytes.data() + at, sizeof record);
    return record;
}

bool is_main(const Symbol& symbol) { return symbol.is_global && symbol.name == "main"; }

} // namespace

std::vector<Symbol> symbols_of(const Path& file) {
    const std::string bytes = read_file(file);
    const auto header = record_at<Elf64_Ehdr>(bytes, 0);
    if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) return {};
    const auto section = [&](std::size_t k) {
        return record_at<Elf64_Shdr>(bytes, header.e_shoff + k * sizeof(Elf64_Shdr));
    };
    std::vector<Symbol> symbols;
    for (std::size_t k = 0, count = header.e_shnum ? header.e_shnum : section(0).sh_size; k < count; ++k) {
        const Elf64_Shdr table = section(k);
        if (table.sh_type != SHT_SYMTAB) continue;
        const std::size_t names = section(table.sh_link).sh_offset;
        for (std::size_t at = table.sh_offset; at < table.sh_offset + table.sh_size;
             at += sizeof(Elf64_Sym)) {
            const auto entry = record_at<Elf64_Sym>(bytes, at);
            if (entry.st_shndx == SHN_UNDEF || names + entry.st_name >= bytes.size()) continue;
            symbols.push_back({bytes.c_str() + names + entry.st_name, entry.st_value, entry.st_size,
                               ELF64_ST_TYPE(entry.st_info) == STT_OBJECT,
                               ELF64_ST_BIND(entry.st_info) == STB_GLOBAL, at});
        }
    }
    return symbols;
}

std::optional<std::string> find_routine_symbol(const Path& file, const std::string& name) {
    for (const Symbol& symbol : symbols_of(file)) {
        if (!symbol.is_global || symbol.is_data || symbol.name.find(name) == std::string::npos) continue;
        std::string own = demangled(symbol.name);
        own.resize(std::min(own.find('('), own.size()));
        while (own.ends_with('_')) own.pop_back();
        for (const char* scope : {"_MOD_", "P", "::"})
            if (own == name || own.ends_with(scope + name)) return symbol.name;
    }
    return std::nullopt;
}

bool defines_main(const Path& object) { return std::ranges::any_of(symbols_of(object), is_main); }

void retire_main(const Path& object) {
    for (const Symbol& symbol : symbols_of(object)) {
        if (!is_main(symbol)) continue;
        std::string bytes = read_file(object);
        // Without its first letter it is no longer the one that starts a program.
        auto entry = record_at<Elf64_Sym>(bytes, symbol.entry);
        ++entry.st_name;
        entry.st_info = ELF64_ST_INFO(STB_WEAK, STT_FUNC);
        entry.st_other = STV_HIDDEN;
        std::memcpy(bytes.data() + symbol.entry, &entry, sizeof entry);
        write_file(object, bytes);
    }
}

std::string demangled(const std::string& symbol) {
    if (!symbol.starts_with("_Z")) return symbol;
    char* text = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
    std::string name = text ? text : symbol;
    std::free(text);
    return name;
}

} // namespace ebbtide::driver
