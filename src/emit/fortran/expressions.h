// Expressions as Fortran text.
#pragma once

#include "emit/fortran/imports.h"
#include "emit/fortran/parts.h"

namespace ebbtide::emit::fortran {

enum class Precedence { Equivalence, Or, And, Not, Relation, Sum, Product, Power, Primary };

struct Text {
    std::string text;
    Precedence precedence = Precedence::Primary;
};

/// Storage as Fortran names it.
struct Place {
    std::string text;
    std::vector<std::size_t> dimensions; ///< Those of the variable that make it an array.
    Part part;                           ///< Its last one.
    bool is_whole = true;                ///< That has no subscripts, and so keeps its bounds.
    bool is_component = false;           ///< Of each element of an array.
};

/// Whether the last subscript of an Address is where a dimension of its receiver starts.
enum class Start {
    None,
    Element, ///< That is a unit dimension.
    Section
};
/// The receiver's dimensions count `from` there.
Start start_for(const ir::Expr& address, const ir::Var& receiver, std::size_t from = 0);

class Expressions {
public:
    Expressions(Names& names, Imports& imports, bool explicit_kinds)
        : names_(names), imports_(imports), explicit_kinds_(explicit_kinds) {}

    /// With exactly its type and kind.
    std::string exact(const ir::Expr& expr) { return print(expr).text; }
    /// Where Fortran converts it to its type anyway.
    std::string converted(const ir::Expr& expr) { return loose(expr).text; }
    /// The same, without spaces: in subscripts and bounds.
    std::string compact(const ir::Expr& expr);
    /// `target + value`, in the order that keeps the bits.
    std::string sum(const ir::Expr& target, const ir::Expr& value);
    /// `(0:n, m)`, fastest first, with `no_upper` for a missing upper bound.
    std::string bounds(const std::vector<ir::Dimension>& shape, const std::string& no_upper);
    /// Of a Load or an Address.
    Place place(const ir::Expr& access, Start start = Start::None);
    /// `text` belongs to `source`, whose imports and declarations are noted.
    std::string snippet(const ir::Snippet& source, const std::string& text,
                        const std::vector<ir::Expr>& operands);
    std::string type_name(ir::Type type) const;
    /// Notes that it is used, and gives it back.
    const std::string& intrinsic(const std::string& name) { return *intrinsics.insert(name).first; }

    ir::Position position; ///< For errors.
    /// gfortran joins sin(x) and cos(x) into a call that it cannot vectorise, but not sin(x) and cos((x)).
    bool keeps_cosines_apart = false;
    std::set<std::string> intrinsics;
    std::vector<std::string> declarations; ///< Of the snippets so far.

private:
    Text print(const ir::Expr& expr);
    Text loose(const ir::Expr& expr);
    Text literal(const ir::Expr& constant, bool exactly);
    std::string subscript(const ir::Expr& given);
    std::string with_part(const std::string& before, const Part& part);
    /// The part that has this dimension, in the element that the operands of `query` select.
    std::string whole_part(const ir::Expr& query, std::size_t dimension);
    void require_true_names(const std::string& namelist, const std::vector<ir::Expr>& operands,
                            const std::string& declaration);
    Text bound(const ir::Expr& query);
    Text presence(const ir::Expr& query);
    Text binary(const ir::Expr& a, const ir::Expr& b, const std::string& symbol, Precedence precedence);
    Text equality(const ir::Expr& expr);
    Text power(const ir::Expr& expr);
    Text negated(const ir::Expr& operand);
    Text merge(const ir::Expr& expr);
    Text conversion(const ir::Expr& expr);
    Text function(const ir::Expr& expr);
    Text call(const std::string& name, const std::vector<std::string>& arguments);
    Text call_with_kind(const std::string& name, std::vector<std::string> arguments, ir::Type type);

    Names& names_;
    Imports& imports_;
    bool explicit_kinds_;
    bool is_compact_ = false;
};

} // namespace ebbtide::emit::fortran
