// The variables that hold derivatives.
#pragma once

#include "transform/derive/request.h"

#include <functional>

namespace ebbtide::transform {

/// What decides how one routine's shadows are declared.
struct ShadowPlan {
    ir::Language language = ir::Language::C;
    ir::VarSet active;
    bool stops = false; ///< The routine is passive: whatever it assigns has no derivative.
    /// Parameters and globals whose shadows are held by pointers of Ebbtide's, as those of locals are.
    ir::VarSet held;
    ir::VarSet rebound;    ///< Parameters and globals that the routine sets for its caller.
    ir::VarSet pointed_at; ///< See Pointees::elements.
    /// No handles themselves, but their shadows are allocated on entry, and last through both sweeps.
    ir::VarSet pooled;
    /// Their shadows have one more dimension, of one element: a scalar in the pool, or a handle that is
    /// pointed at.
    ir::VarSet boxed;
    ir::VarSet start_at_zero; ///< Unseen code fills these, and their aliases, with values that are passive.
};

/// The shadows of one routine's active variables. Each is made on first use, as a local with its original's
/// shape, no owner, and pointers for handles; whoever builds the signature turns some into parameters.
class Shadows {
public:
    Shadows(ShadowPlan plan, Mode mode) : plan_(std::move(plan)), mode_(mode) {}

    const ShadowPlan& plan() const { return plan_; }
    const ir::VarSet& active() const { return plan_.active; }
    bool is_active(const ir::Var& var) const;
    /// Whether the expression has a derivative.
    bool is_active(const ir::Expr& expr) const;

    const ir::Var& of(const ir::Var& var);
    /// The same Load or Address, of the shadow.
    ir::Expr of(const ir::Expr& place);
    /// The shadow, as a parameter that is passed as the original is, or by reference if `by_reference`.
    const ir::Var& as_parameter(const ir::Var& var, bool by_reference);
    /// Of a variable in ShadowPlan::pooled.
    ir::Stmt allocation(const ir::Var& var);
    /// An Allocate, Free or Bind, as it is done to the shadows.
    ir::Stmt mirrored(const ir::Stmt& stmt);
    /// Zeroes the shadow of a Load, or of the Address of an element or of an array with known extent.
    ir::Stmt cleared(const ir::Expr& place);
    /// Null if `var` is no shadow.
    ir::Var original_of(const ir::Var& var) const;

    /// A scalar for an intermediate derivative.
    ir::Var temporary(ir::Type type);
    /// A local pointer that can stand for the shadow of the handle at this Address.
    ir::Var spare_handle(const ir::Expr& handle);
    /// Whether it is a shadow or such a scalar.
    bool holds_derivative(const ir::Var& var) const;
    std::string suffix() const { return mode_ == Mode::Tangent ? "d" : "b"; }

private:
    ShadowPlan plan_;
    Mode mode_;
    ir::VarMap<ir::Var> shadows_;
    ir::VarMap<ir::Var> originals_;
    ir::VarSet temporaries_;
};

/// A local pointer with the dimensions of `var` from `first` on.
ir::Var row_pointer(const ir::Var& var, std::size_t first);

/// Its name, with nothing in it that a member's has and an identifier cannot.
std::string plain_name(const ir::Var& var);

/// Whether one of `variables` may share elements with `var`.
bool has_alias_in(const ir::VarSet& variables, const ir::Var& var);

/// Whether the routine that names it has no caller to share it with.
bool is_own(const ir::Var& var);

/// Whether the statement allocates, frees or binds a handle, rather than begin or end a record's life.
bool sets_handle(const ir::Stmt& stmt);

/// `code`, skipped where `var` is an optional argument, or part of one, that is absent.
ir::Block if_present(const ir::Var& var, ir::Block code);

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
