#include "transform/jacobian/services.h"

#include "ir/build.h"
#include "ir/ops.h"

#include <algorithm>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

const std::string key_prefix = "<sparsity> ";

std::string name_of(Service service) {
    constexpr const char* names[] = {"note",         "unite",       "overwrite",  "open_branch", "other_arm",
                                     "close_branch", "open_rounds", "next_round", "close_rounds"};
    return names[static_cast<int>(service)];
}

} // namespace

Stmt call_runtime(Program& program, Language language, const std::string& name, std::vector<Expr> arguments,
                  Expr result) {
    // With a rule it is known to leave the program's globals alone.
    Routine routine{.name = "ebbtide_" + name,
                    .container = language == Language::Fortran ? fortran_module : "",
                    .language = language,
                    .origin = Origin::External,
                    .rule = Rule{}};
    std::string key = key_prefix + name + (language == Language::C ? " c" : " fortran");
    std::string list;
    for (const Expr& argument : arguments) {
        const bool is_storage = argument->op == Op::Address;
        list += (list.empty() ? "$" : ", $") + std::to_string(routine.parameters.size());
        routine.parameters.push_back(
            make_variable({.name = "a" + std::to_string(routine.parameters.size()),
                           .type = argument->type,
                           .scope = Scope::Parameter,
                           .storage = is_storage ? Storage::Reference : Storage::Value,
                           .object = is_storage ? argument->var->object : nullptr}));
        if (argument->type == Type::Object && !is_storage)
            routine.parameters.back()->object = std::make_shared<const ObjectType>();
        key += " " + std::string(ir::name_of(argument->type));
    }
    if (result) routine.result = temporary("result", result->type);
    if (result && result->op == Op::Address) {
        routine.result = temporary_array("result", result->type, {{integer(0), nullptr}});
        routine.result->spelling = "void";
    }
    // A file that has the matrix has the header too; for the others C's printer writes a prototype.
    if (language == Language::C && !arguments.empty() && arguments[0]->type == Type::Object)
        routine.call_text = routine.name + "(" + list + ")";
    program.routines.try_emplace(key, std::move(routine));
    return call(key, std::move(arguments), std::move(result));
}

Stmt call_service(Program& program, Language language, Service service, std::vector<Expr> arguments,
                  Expr result) {
    return call_runtime(program, language, name_of(service), std::move(arguments), std::move(result));
}

bool is_service(const Stmt& stmt) { return stmt.callee.starts_with(key_prefix); }

bool is_service(const Stmt& stmt, Service service) {
    return is_service(stmt) && stmt.callee.starts_with(key_prefix + name_of(service) + " ");
}

} // namespace ebbtide::transform::sparse
