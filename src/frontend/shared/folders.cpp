#include "frontend/shared/folders.h"

#include <glob.h>
#include <span>

namespace ebbtide::frontend {

std::vector<std::string> folders_matching(std::initializer_list<const char*> patterns) {
    std::vector<std::string> paths;
    for (const char* pattern : patterns) {
        glob_t found{};
        if (glob(pattern, GLOB_ONLYDIR, nullptr, &found) == 0)
            for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) paths.emplace_back(path);
        globfree(&found);
    }
    return paths;
}

} // namespace ebbtide::frontend
