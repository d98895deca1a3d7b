// The statements that fit on one line.
#pragma once

#include "emit/c/expressions.h"

namespace ebbtide::emit::c {

class Statements {
public:
    Statements(File& file, Expressions& text) : file_(file), text_(text) {}

    /// Without its semicolon; empty if C has nothing to do. A `declarator` stands in place of the target.
    std::string print(const ir::Stmt& stmt, const std::string& declarator = "");
    std::string opaque(const ir::Stmt& stmt);

private:
    std::string runtime(const std::string& function, bool& need);
    std::string assignment(const ir::Stmt& stmt);
    std::string call(const ir::Stmt& stmt);
    std::string service(const ir::Stmt& stmt);
    std::string allocation(const ir::Stmt& stmt);
    std::string clearing(const ir::Expr& object);
    std::string release(const ir::Stmt& stmt);
    std::string push(const ir::Stmt& stmt);
    std::string pop(const ir::Stmt& stmt);

    File& file_;
    Expressions& text_;
};

/// An Allocate of an Object that is no handle.
bool begins_life(const ir::Stmt& stmt);
/// A parameter of `routine` as C declares it: a Fortran array is a pointer to its first element.
ir::Var as_c_sees(const ir::Var& parameter, const ir::Routine& routine);
/// The initialiser for a variable's `values`.
std::string table(const ir::Var& var, Expressions& text);

} // namespace ebbtide::emit::c
