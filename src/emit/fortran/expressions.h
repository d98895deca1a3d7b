// Expressions as Fortran text.
#pragma once

#include "emit/names.h"

namespace ebbtide::emit::fortran {

enum class Precedence { Equivalence, Or, And, Not, Relation, Sum, Product, Power, Primary };

struct Text {
    std::string text;
    Precedence precedence = Precedence::Primary;
};

class Expressions {
public:
    Expressions(Names& names, bool explicit_kinds) : names_(names), explicit_kinds_(explicit_kinds) {}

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
    std::string type_name(ir::Type type) const;
    /// Notes that it is used, and gives it back.
    const std::string& intrinsic(const std::string& name) { return *intrinsics.insert(name).first; }

    ir::Position position; ///< For errors.
    /// gfortran joins sin(x) and cos(x) into a call that it cannot vectorise, but not sin(x) and cos((x)).
    bool keeps_cosines_apart = false;
    std::set<std::string> intrinsics;

private:
    Text print(const ir::Expr& expr);
    Text loose(const ir::Expr& expr);
    Text literal(const ir::Expr& constant, bool exactly);
    Text element(const ir::Expr& access);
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
    bool explicit_kinds_;
    bool is_compact_ = false;
};

} // namespace ebbtide::emit::fortran
