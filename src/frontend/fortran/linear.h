// Integer expressions as sums of multiples, so that subscripts and extents cancel and can be compared.
#pragma once

#include "ir/build.h"

namespace ebbtide::frontend::fortran {

struct Linear {
    std::vector<std::pair<ir::Expr, std::int64_t>> terms; ///< In order of appearance, with no factor of 0.
    std::int64_t constant = 0;
};

Linear linear_form(const ir::Expr& expr);
/// With like terms collected: `(i - 1) + (n - (n - 2))` is `i + 1`.
ir::Expr tidy(const ir::Expr& expr);
/// `a - b`, if that is a constant.
std::optional<std::int64_t> difference(const ir::Expr& a, const ir::Expr& b);
bool provably_equal(const ir::Expr& a, const ir::Expr& b);
/// The length of `first:last:step`, which may be negative where the range is empty.
ir::Expr trip_count(const ir::Expr& first, const ir::Expr& last, const ir::Expr& step);
/// An extent as `size` reports it. A declared extent such as `n` is taken not to be negative.
ir::Expr clamped(const ir::Expr& extent);
/// An upper bound without the clamp of `clamped`, where `first:last` is empty with or without it.
ir::Expr unclamped(const ir::Expr& first, const ir::Expr& last);

} // namespace ebbtide::frontend::fortran
