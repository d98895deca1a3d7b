// Types and declarators.
#include "emit/c/expressions.h"

#include "emit/lower.h"
#include "ir/build.h"
#include "ir/members.h"

namespace ebbtide::emit::c {
using namespace ir;
namespace {

bool starts_handle(const Var& var, std::size_t dimension) {
    const Level level = level_of(var, dimension);
    return level.first == dimension &&
           (level.storage == Storage::Pointer || level.storage == Storage::Allocatable);
}

} // namespace

bool is_indirect(const Var& var) { return is_array(var) || var->storage != Storage::Value; }

bool points_to_const(const Var& var) { return var->intent == Intent::In || var->scope == Scope::Constant; }

bool is_unwritten(const Var& var, std::size_t dimension) {
    const bool is_users = var->owner || (var->scope == Scope::Global && !var->generated);
    return is_users && var->unit_dimensions.contains(static_cast<int>(dimension)) &&
           !starts_handle(var, dimension);
}

std::string Expressions::type_name(Type type) {
    switch (type) {
    case Type::Bool:
        if (file_.is_cxx) return "bool";
        if (file_.is_replacement) return "_Bool";
        file_.system_headers.insert("stdbool.h");
        return "bool";
    case Type::I8: return "signed char";
    case Type::I16: return "short";
    case Type::I32: return "int";
    case Type::I64: return "long";
    case Type::U8: return "unsigned char";
    case Type::U16: return "unsigned short";
    case Type::U32: return "unsigned";
    case Type::U64:
        if (file_.dialect == Dialect::OpenCl) return "unsigned long";
        file_.system_headers.insert("stddef.h");
        return "size_t";
    case Type::F32: return "float";
    case Type::F64: return "double";
    case Type::Object: return "void *";
    case Type::Tape: break;
    }
    file_.runtime_headers.insert("ebbtide_runtime.h");
    file_.needs.tapes = true;
    return "ebbtide_tape";
}

std::string Expressions::true_type(const Var& var) {
    if (var->object) return filled_in(var->object->spelling.text, {});
    return var->spelling.empty() || var->spelling == "void" ? type_name(var->type) : var->spelling;
}

std::string Expressions::element_type(const Var& var) {
    return var->spelling == "void" ? "void" : true_type(var);
}

std::string Expressions::with_dimensions(const Var& var, std::size_t first, std::string name) {
    for (std::size_t d = first; d < var->shape.size(); ++d) {
        const Dimension& dimension = var->shape[d];
        if (starts_handle(var, d)) {
            name.insert(0, "*");
        } else if (!is_unwritten(var, d)) {
            if (name.starts_with('*') || name.starts_with('&')) name = "(" + name.append(")");
            name += "[" + (dimension.upper ? converted(extent_of(dimension)) : "") + "]";
        }
    }
    return name;
}

std::string Expressions::with_type(const Var& var, const std::string& type, const std::string& declarator) {
    const bool is_const = points_to_const(var) && (is_indirect(var) || var->scope == Scope::Global);
    // A pointer to a function has its name in the middle.
    if (const std::size_t middle = type.find("(*)"); middle != std::string::npos)
        return type.substr(0, middle + 2) + (is_const ? "const " : "") + declarator + type.substr(middle + 2);
    if (type.ends_with('*')) return type + (is_const ? "const " : "") + declarator;
    return (is_const ? "const " : "") + type + (declarator.empty() ? "" : " ") + declarator;
}

std::string Expressions::declarator(const Var& var, const std::string& name) {
    const std::string type = element_type(var);
    const std::string indirection = var->is_cxx_reference && var->scope == Scope::Parameter ? "&" : "*";
    if (var->rebinds_argument) return with_type(var, type, with_dimensions(var, 0, indirection + name));
    const bool is_passed_as_pointer = var->scope == Scope::Parameter && !is_handle(var) && is_indirect(var);
    if (!is_passed_as_pointer)
        return with_type(var, type,
                         with_dimensions(var, 0, is_handle(var) && !is_array(var) ? "*" + name : name));
    const bool has_rows = level_of(var, 0).end > 1 && indirection == "*";
    return with_type(var, type, with_dimensions(var, 1, has_rows ? name + "[]" : indirection + name));
}

std::string Expressions::part_declarator(const Var& var, std::size_t first, const std::string& name) {
    return with_type(var, true_type(var), with_dimensions(var, first, name));
}

std::string Expressions::pointer_type(const Var& var, std::size_t dimension) {
    return part_declarator(var, dimension + 1, "*");
}

} // namespace ebbtide::emit::c
