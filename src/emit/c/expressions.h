// Expressions and declarators as C text.
#pragma once

#include "emit/languages.h"
#include "emit/names.h"

#include <span>

namespace ebbtide::emit::c {

/// The language of a file of kernels.
enum class Dialect { Host, Cuda, OpenCl };

/// What the routines of one file share, and what they need at its top.
struct File {
    const Job& job;
    RuntimeNeeds& needs;
    Names names;                          ///< Of file scope.
    bool is_replacement;                  ///< Follows the user's text, which may have a `bool` of its own.
    std::set<std::string> variable_names; ///< They would hide a helper of the same name.
    std::set<std::string> system_headers;
    std::set<std::string> runtime_headers;
    std::map<std::string, std::string> helper_names; ///< By the name that was wished for.
    std::vector<std::string> helpers;                ///< Their definitions.
    bool is_cxx = false;
    Dialect dialect = Dialect::Host;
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

    // places.cpp
    /// The scalar, array or handle that a Load or an Address names.
    Text lvalue(const ir::Expr& place);
    /// Where an Address starts: an array or a handle stands for its first element.
    Text pointer(const ir::Expr& address);
    /// An Address, or the value of a scalar, as a pointer that the dimensions of `receiver` from `first` on
    /// can stand behind.
    Text pointer_for(const ir::Var& receiver, const ir::Expr& argument, std::size_t first = 0);
    /// Whatever `parameter` takes.
    Text argument_for(const ir::Var& parameter, const ir::Expr& argument);
    /// The text of a Snippet with its operands. `&$0` is the pointer that an Address stands for.
    Text spelled_out(const std::string& text, const std::vector<ir::Expr>& operands);
    /// What converts a `void *` for the handle that an Address names: nothing, except in C++.
    std::string from_void(const ir::Expr& handle);

    // declarators.cpp
    std::string type_name(ir::Type type);
    std::string element_type(const ir::Var& var);
    /// `const double *x`, `double a[n][3]`. `name` may be empty.
    std::string declarator(const ir::Var& var, const std::string& name);
    /// The same for what `first` subscripts select. Its elements are never `void`.
    std::string part_declarator(const ir::Var& var, std::size_t first, const std::string& name);
    /// Of a pointer that steps along this dimension.
    std::string pointer_type(const ir::Var& var, std::size_t dimension);

    /// Whether the expressions to come stand in a `simd` loop, and whether that loop takes a sine.
    void set_vector_context(bool in_simd, bool has_sine);

    ir::Position position; ///< For errors.

private:
    Text print(const ir::Expr& expr);
    Text loose(const ir::Expr& expr);
    std::pair<Text, Text> operand_pair(const ir::Expr& a, const ir::Expr& b, bool compares);
    Text literal(const ir::Expr& constant, bool exactly);
    Text element(const ir::Var& var, std::span<const ir::Expr> subscripts);
    Text variable(const ir::Var& var);
    Text field(const ir::Var& member, std::span<const ir::Expr> subscripts);
    std::string subscript(const ir::Expr& index);
    Text null_test(const ir::Expr& test);
    Text handle_for(const ir::Var& parameter, const ir::Expr& handle);
    Text temporary_for(const ir::Var& receiver, const ir::Expr& value);
    std::string with_dimensions(const ir::Var& var, std::size_t first, std::string name);
    std::string with_type(const ir::Var& var, const std::string& type, const std::string& declarator);
    std::string true_type(const ir::Var& var);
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
bool points_to_const(const ir::Var& var);
/// Whether the source declares a scalar where the IR has this dimension.
bool is_unwritten(const ir::Var& var, std::size_t dimension);
std::string bracketed(const Text& operand, Precedence at_least);
/// `text` with `$0`... replaced. `operand` sees what has been written so far, and may take back a `&`.
std::string with_operands(const std::string& text,
                          const std::function<Text(std::size_t, std::string&)>& operand);

} // namespace ebbtide::emit::c
