// Expressions and declarators as C text.
#pragma once

#include "emit/languages.h"
#include "emit/names.h"

namespace ebbtide::emit::c {

/// What the routines of one file share, and what they need at its top.
struct File {
    Job& job;
    Names names;                          ///< Of file scope.
    bool is_replacement;                  ///< Follows the user's text, which may have a `bool` of its own.
    std::set<std::string> variable_names; ///< They would hide a helper of the same name.
    std::set<std::string> system_headers;
    std::set<std::string> runtime_headers;
    std::map<std::string, std::string> helper_names; ///< By the name that was wished for.
    std::vector<std::string> helpers;                ///< Their definitions.
};

enum class Precedence {
    Comma,
    Conditional,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Relation,
    Shift,
    Sum,
    Product,
    Unary,
    Postfix
};

struct Text {
    std::string text;
    Precedence precedence = Precedence::Postfix;
};

/// Needs IR as lower_to_c leaves it.
class Expressions {
public:
    Expressions(File& file, Names& names) : file_(file), names_(names) {}

    /// With exactly its type.
    std::string exact(const ir::Expr& expr) { return print(expr).text; }
    /// Where C converts it to its type anyway: an assignment, an argument, a subscript.
    std::string converted(const ir::Expr& expr) { return loose(expr).text; }
    /// The same, as the right operand of a product.
    std::string factor(const ir::Expr& expr);
    /// An Address, or the value of a scalar, as a pointer that C lets `receiver` take.
    std::string pointer_for(const ir::Var& receiver, const ir::Expr& argument);
    std::string pointer(const ir::Expr& address);

    std::string type_name(ir::Type type);
    std::string element_type(const ir::Var& var);
    /// `const double *x`, `double a[n][3]`. `name` may be empty.
    std::string declarator(const ir::Var& var, const std::string& name);
    /// Whether the expressions to come stand in a `simd` loop, and whether that loop takes a sine.
    void set_vector_context(bool in_simd, bool has_sine);

    ir::Position position; ///< For errors.

private:
    Text print(const ir::Expr& expr);
    Text loose(const ir::Expr& expr);
    std::pair<Text, Text> operand_pair(const ir::Expr& a, const ir::Expr& b, bool compares);
    Text literal(const ir::Expr& constant, bool exactly);
    Text element(const ir::Expr& access);
    Text binary(const ir::Expr& expr, const std::string& symbol, Precedence precedence);
    Text negated(const ir::Expr& operand);
    Text conditional(const ir::Expr& expr);
    Text function(const ir::Expr& expr);
    Text call(const std::string& name, const ir::Expr& expr);
    std::string integer_helper(ir::Op op, ir::Type type);
    std::string maths_function(const ir::Expr& expr);

    File& file_;
    Names& names_;
    bool in_simd_ = false;
    bool has_sine_ = false;
};

/// Whether the variable's name is a pointer or an array in C, not the value itself.
bool is_indirect(const ir::Var& var);

} // namespace ebbtide::emit::c
