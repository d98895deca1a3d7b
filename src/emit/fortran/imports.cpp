#include "emit/fortran/imports.h"

#include <algorithm>

namespace ebbtide::emit::fortran {

using ir::Import;

const std::string& Imports::expect(const Import& import) {
    const auto [entry, is_new] = locals_.try_emplace({import.module, import.name});
    std::string& local = entry->second;
    if (!is_new) return local;
    local = import.local.empty() || is_host(import.module) ? import.name : import.local;
    // Operators of one name merge.
    if (local.empty() || local.ends_with(')')) return local;
    if (!is_host(import.module) && !import.module.empty() && !names_.is_available(local))
        local = names_.unique(local);
    names_.forbid(local);
    return local;
}

const std::string& Imports::use(const Import& import) {
    const std::string& local = expect(import);
    use_as(import, local);
    return local;
}

void Imports::use_as(const Import& import, const std::string& local) {
    const Import named = {import.module, import.name, local, import.is_private};
    if (!import.module.empty() && std::ranges::count(used_, named) == 0) used_.push_back(named);
}

std::string Imports::localised(const ir::Snippet& snippet, const std::string& text) {
    std::map<std::string, std::string> renamed;
    for (const Import& import : snippet.imports) {
        const std::string& written = import.local.empty() ? import.name : import.local;
        if (const std::string& local = use(import); local != written) renamed[written] = local;
    }
    if (renamed.empty()) return text;
    return with_words_replaced(text, ir::Language::Fortran, [&](const std::string& word) {
        const auto found = renamed.find(lower_case(word));
        return found == renamed.end() ? word : found->second;
    });
}

void Imports::write(Writer& out) const {
    std::map<std::string, std::set<std::string>> lists;
    for (const Import& import : used_)
        if (!is_host(import.module) && import.module != "ebbtide_runtime")
            lists[import.module].insert(import.local == import.name ? import.name
                                                                    : import.local + " => " + import.name);
    for (auto [module, names] : lists) {
        if (names.erase("") > 0) out.line("use " + module);
        if (!names.empty()) out.line("use " + module + ", only: " + join({names.begin(), names.end()}));
    }
}

} // namespace ebbtide::emit::fortran
