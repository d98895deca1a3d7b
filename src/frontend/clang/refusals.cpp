#include "frontend/clang/lower.h"

namespace ebbtide::frontend::c {

void refuse(const ir::Position& position, const std::string& cause, const std::string& remedy) {
    throw ir::Refusal(position, cause, remedy);
}

void refuse_type(const ir::Position& position, const Type& type, const std::string& subject) {
    const Type* inner = &type;
    int indirections = 0;
    for (; inner->element; inner = inner->element) ++indirections;
    const auto fail = [&](const std::string& problem, const std::string& remedy) {
        refuse(position, subject + " has type '" + type.spelling + "', and " + problem, remedy);
    };
    if (inner->kind == Type::Union)
        fail("a value that passes through a union has no derivative",
             "compute it with arithmetic, or give each member a variable of its own");
    if (inner->kind == Type::Struct)
        fail("a struct is supported only as a local variable or a constant",
             "pass its fields as separate scalars and arrays");
    if (inner->kind == Type::Function)
        fail("function pointers are not supported", "call the function by its name");
    if (inner->kind == Type::Void)
        fail("the type that it points to is not known", "declare it as a pointer to its elements");
    if (inner->kind == Type::Scalar && indirections > 1)
        fail("arrays of pointers are not supported",
             "use one array, as a[i * m + j] or through 'double (*a)[m]'");
    refuse(position, subject + " has type '" + type.spelling + "', which is not supported here",
           "use float, double or an integer type of at most 64 bits");
}

void refuse_punning(const Node& node) {
    refuse(node.position, "the bytes of one type are used as another here, which has no derivative",
           "convert the values instead, with a cast or an assignment");
}

} // namespace ebbtide::frontend::c
