// What can be told of the heads before the driver resolves them.
#include "frontend/fortran/legacy/rewrites.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {

bool is_region(const std::string& head) {
    const std::size_t colon = head.find_last_not_of("0123456789-");
    return colon != std::string::npos && head[colon] == ':' && head.find('-', colon) != std::string::npos;
}

bool is_head(const Symbol& procedure, const std::vector<std::string>& heads) {
    return procedure.has("Subprogram") && std::ranges::any_of(heads, [&](const std::string& head) {
               std::string name = head.substr(0, head.find('('));
               std::erase(name, ' ');
               std::ranges::transform(name, name.begin(),
                                      [](unsigned char letter) { return std::tolower(letter); });
               return name == procedure.name || name.ends_with(":" + procedure.name);
           });
}

} // namespace ebbtide::frontend::fortran
