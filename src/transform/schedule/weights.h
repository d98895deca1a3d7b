// Values as sums of what varies from point to point, under weights that do not.
#pragma once

#include "transform/schedule/nest.h"

namespace ebbtide::transform {

struct Term {
    ir::Expr weight;
    ir::Expr factor;
};

class Weigher {
public:
    /// `body` is what runs at each point of `nest`.
    Weigher(const Nest& nest, const ir::Block& body);

    std::vector<Term> terms_of(const ir::Expr& value) const;

    /// Scalars that terms_of looks through.
    ir::VarMap<std::vector<Term>> definitions;

private:
    bool is_fixed(const ir::Expr& expr) const;

    ir::VarSet varying_;
};

/// Adds the factors of equal weight first, so that each weight is applied once.
ir::Expr sum_of(const std::vector<Term>& terms);

/// Rewrites the last `count` assignments of `body` in that form, with its cheap scalars written out.

void collect_weights(ir::Block& body, std::size_t count, const Nest& nest);

} // namespace ebbtide::transform
