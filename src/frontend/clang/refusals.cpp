#include "frontend/clang/lower.h"

namespace ebbtide::frontend::c {

void refuse(const ir::Position& position, const std::string& cause, const std::string& remedy) {
    throw ir::Refusal(position, cause, remedy);
}

void refuse_type(const ir::Position& position, const Type& type, const std::string& subject) {
    const Type* inner = &type;
    while (inner->element && inner->kind != Type::Complex) inner = inner->element;
    const auto fail = [&](const std::string& problem, const std::string& remedy) {
        refuse(position, subject + " has type '" + type.spelling + "', and " + problem, remedy);
    };
    if (inner->kind == Type::Union)
        fail("a value that passes through a union has no derivative",
             "compute it with arithmetic, or give each member a variable of its own");
    if (inner->kind == Type::Struct)
        fail("this use of such a struct is not supported", "work on its fields, or pass them separately");
    if (inner->kind == Type::Void)
        fail("the type that it points to is not known", "declare it as a pointer to its elements");
    if (inner->kind == Type::Scalar && type.element)
        fail("the length of its rows is not a constant", "use one array, as a[i * m + j]");
    refuse(position, subject + " has type '" + type.spelling + "', which is not supported here",
           "use float, double or an integer type of at most 64 bits");
}

void refuse_punning(const Node& node) {
    refuse(node.position, "the bytes of one type are used as another here, which has no derivative",
           "convert the values instead, with a cast or an assignment");
}

} // namespace ebbtide::frontend::c
