#include "compiler_flags.h"

#include "driver/project/build_flags.h"

#include <algorithm>
#include <set>
#include <utility>

namespace ebbtide::cli {
using Words = std::vector<std::string>;

Words take_compiler_flags(Words& words) {
    const Words with_paths{"-isystem", "-iquote", "-idirafter", "-include", "-imacros"};
    const std::set<std::string> whole{"-cpp", "-nocpp", "-ansi", "-pthread"};
    Words flags;
    Words others;
    for (auto word = words.begin(); word != words.end(); ++word) {
        const bool has_next = word + 1 != words.end();
        const auto begins = [&](const std::string& name) { return word->starts_with(name); };
        if (*word == "--") {
            others.insert(others.end(), word, words.end());
            break;
        }
        if (*word == "--run" && has_next) {
            others.push_back(*word);
            others.push_back(*++word);
        } else if (std::ranges::count(with_paths, *word) > 0) {
            if (has_next) {
                flags.push_back(*word + *(word + 1));
                ++word;
            } else {
                others.push_back(*word);
            }
        } else if (std::ranges::any_of(with_paths, begins) || (begins("-f") && word->size() > 2) ||
                   begins("-std=") || whole.contains(*word)) {
            flags.push_back(*word);
        } else if (!driver::is_idle_flag(*word)) {
            others.push_back(*word);
        }
    }
    words = std::move(others);
    return flags;
}

} // namespace ebbtide::cli
