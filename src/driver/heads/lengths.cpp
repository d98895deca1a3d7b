#include "driver/heads/lengths.h"

#include "driver/words.h"
#include "ir/walk.h"

#include <algorithm>
#include <regex>

namespace ebbtide::driver {
using namespace ir;
namespace {

/// Messages write `m.n` for a member behind a pointer too, so that is taken as well.
std::optional<std::string> in_c(const Program& program, const Routine& head, const std::string& formula) {
    static const std::regex path(R"(\b([A-Za-z_]\w*)(\.|->)?((\w|\.|->)*))");
    const VarSet used = variables_of(head);
    std::string text, rest = formula;
    for (std::smatch found; std::regex_search(rest, found, path); rest = found.suffix()) {
        const std::string name = found[1];
        const auto is_it = [&](const Var& var) { return var->name == name && var->scope != Scope::Local; };
        const auto root = std::ranges::find_if(used, is_it);
        if (root == used.end() && !program.reserved_names.contains(name)) return std::nullopt;
        const bool is_pointer =
            root != used.end() && (*root)->storage != Storage::Value && !(*root)->is_cxx_reference;
        text += found.prefix().str() + name + (found[2].matched && is_pointer ? "->" : found[2].str()) +
                found[3].str();
    }
    return text + rest;
}

} // namespace

std::map<std::string, std::string> given_lengths(const Program& program, const Routine& head,
                                                 const std::vector<std::string>& extents) {
    std::map<std::string, std::string> lengths;
    for (const std::string& text : extents) {
        const std::size_t equals = text.find('=');
        if (head.excerpt || equals == std::string::npos ||
            text.find_first_of(",:", equals) != std::string::npos)
            continue;
        if (const auto length = in_c(program, head, text.substr(equals + 1)))
            lengths[dotted_path(text.substr(0, equals))] = *length;
    }
    return lengths;
}

} // namespace ebbtide::driver
