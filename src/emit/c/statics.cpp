#include "emit/c/statics.h"

#include "emit/c/statements.h"

namespace ebbtide::emit::c {
using namespace ir;

std::string shared_name(const Var& local) {
    std::string name = "ebbtide_" + local->name + "_" + std::to_string(local->position.line);
    if (!local->object) return name;
    // It cannot be static, since its type is not known at the top of the file.
    unsigned hash = 0;
    for (const char letter : local->host.substr(local->host.rfind('/') + 1))
        hash = hash * 31 + static_cast<unsigned char>(letter);
    return name + "_" + std::to_string(hash % 100000);
}

SharedStatics share_statics(const VarSet& variables, File& file) {
    SharedStatics shared;
    Expressions text(file, file.names);
    const auto resume = [](int line) { return "#line " + std::to_string(line) + "\n"; };
    for (const Var& var : variables) {
        if (var->scope != Scope::Global || var->host.empty() || var->owner) continue;
        const std::string name = shared_name(var);
        const std::string declarator = text.declarator(var, name);
        std::string opening = "(void)" + var->name + ";\n";
        if (var->object) {
            opening += "extern " + declarator + ";\n";
            shared.definitions += declarator + ";\n";
        } else {
            const std::string value = var->values.empty() ? "" : " = " + table(var, text);
            const std::string header = var->type == Type::U64 ? "#include <stddef.h>\n" : "";
            shared.insertions.push_back({1, 0, header + "static " + declarator + value + ";\n" + resume(1)});
        }
        const Position& start = var->position;
        shared.insertions.push_back(
            {start.line, start.column,
             opening + "#define " + var->name + " " + name + "\n" + resume(start.line)});
        const int end_line = std::stoi(var->access);
        shared.insertions.push_back({end_line, std::stoi(var->access.substr(var->access.find(':') + 1)),
                                     "\n#undef " + var->name + "\n" + resume(end_line)});
    }
    return shared;
}

} // namespace ebbtide::emit::c
