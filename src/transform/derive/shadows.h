// The variables that hold derivatives.
#pragma once

#include "transform/derive/request.h"

#include <functional>

namespace ebbtide::transform {

/// The shadows of one routine's active variables. Each is made on first use, as a local with its
/// original's shape; whoever builds the signature turns some into parameters.
class Shadows {
public:
    Shadows(ir::VarSet active, Mode mode) : active_(std::move(active)), mode_(mode) {}

    const ir::VarSet& active() const { return active_; }
    bool is_active(const ir::Var& var) const { return active_.contains(var); }
    /// Whether the expression has a derivative.
    bool is_active(const ir::Expr& expr) const;

    const ir::Var& of(const ir::Var& var);
    /// The same Load or Address, of the shadow.
    ir::Expr of(const ir::Expr& place);
    /// The shadow, as a parameter that is passed as the original is, or by reference if `by_reference`.
    const ir::Var& as_parameter(const ir::Var& var, bool by_reference);
    /// Null if `var` is no shadow.
    ir::Var original_of(const ir::Var& var) const;

    /// A scalar for an intermediate derivative.
    ir::Var temporary(ir::Type type);
    /// Whether it is a shadow or such a scalar.
    bool holds_derivative(const ir::Var& var) const;
    std::string suffix() const { return mode_ == Mode::Tangent ? "d" : "b"; }

private:
    ir::VarSet active_;
    Mode mode_;
    ir::VarMap<ir::Var> shadows_;
    ir::VarMap<ir::Var> originals_;
    ir::VarSet temporaries_;
};

/// Independent loops over `box` around the statement that `body` makes from the subscripts. With an empty
/// box, that statement alone.
ir::Stmt for_each_element(const std::vector<ir::Dimension>& box, ir::Language language,
                          const std::function<ir::Stmt(const std::vector<ir::Expr>&)>& body);

/// The bounds of the whole of `var`. Needs: ir::has_known_extent.
std::vector<ir::Dimension> whole_extent(const ir::Var& var);

/// Sets every element of a scalar or of an array with known extent to zero.
ir::Stmt zero_fill(const ir::Var& var, ir::Language language);

/// Brings `privates` up to date in a derived copy of `original`: the shadows of its privates are private, and
/// so is every scalar or handle that derivation has added to the body.
void extend_privates(ir::Stmt& derived, const ir::Stmt& original, const Shadows& shadows);

} // namespace ebbtide::transform
