// Statements over every element of a variable: through its members, and behind its handles.
#pragma once

#include "ir/ir.h"

#include <functional>

namespace ebbtide::driver {

using Subscripts = std::vector<ir::Expr>;
using Bounds = std::vector<ir::Dimension>;

/// Tells bounds. An extent that the language does not keep, as behind a C pointer, becomes a parameter.
class Extents {
public:
    struct Unknown {
        std::string path;        ///< `m.rho`
        std::size_t ordinal = 0; ///< Which dimension of that field, from 0.
        ir::Var parameter;
    };

    /// With a `guess`, that stands for every unknown extent.
    explicit Extents(ir::Language language, ir::Expr guess = nullptr)
        : language_(language), guess_(std::move(guess)) {}

    /// `model` is the user's variable that `var` is or mirrors.
    ir::Dimension of(const ir::Var& var, const ir::Var& model, std::size_t dimension,
                     const Subscripts& prefix);
    const std::vector<Unknown>& unknown() const { return unknown_; }
    ir::Language language() const { return language_; }

private:
    ir::Expr extent_of(const ir::Var& model, std::size_t dimension);

    ir::Language language_;
    ir::Expr guess_;
    std::vector<Unknown> unknown_;
};

/// A variable that is no member, and those in it that matter. Without members it is its own leaf.
struct Tree {
    ir::Var root;
    std::vector<ir::Var> leaves;

    /// The same members of another variable of its type.
    Tree mirrored_in(const ir::Var& other) const;
};
/// One for each root, in the order of the variables.
std::vector<Tree> trees_of(const std::vector<ir::Var>& leaves);

struct Walk {
    Extents& extents;
    std::function<ir::Block(const ir::Expr& element)> element;
    /// Given a handle and what is done to its elements. By default that is done if it is not null.
    std::function<ir::Block(const ir::Expr& handle, const Bounds& bounds, ir::Block inner)> handle;
    bool backwards = false;
    ir::Var model;                 ///< The root that the walked one mirrors, if any.
    bool model_has_bounds = false; ///< Otherwise the model is not mentioned.

    ir::Block over(const Tree& tree) const;
};

/// Gives `mirror` zeroed elements wherever `model` has the leaves.
ir::Block allocate_like(const Tree& model, const ir::Var& mirror, Extents& extents);
ir::Block fill(const Tree& model, const ir::Var& mirror, double value, Extents& extents);
ir::Block release(const Tree& model, const ir::Var& mirror, Extents& extents);

ir::Stmt allocation(const ir::Expr& handle, Bounds bounds);
ir::Stmt deallocation(const ir::Expr& handle);
/// Whether its elements belong to a C++ container, which only a copy of the owner can allocate.
bool is_contained(const ir::Var& var);
/// Whether it is the size or the capacity of a C++ container, which cannot be assigned.
bool is_container_count(const ir::Var& var);

} // namespace ebbtide::driver
