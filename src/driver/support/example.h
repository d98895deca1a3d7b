// The files of --example.
#pragma once

#include "driver/support/example_file.h"
#include "driver/support/helpers.h"
#include "driver/support/in_place.h"

namespace ebbtide::driver {

/// A main program that calls the derivative on made-up data. If it needs private parts, its work is done by a
/// routine that is added beside the derivative. Throws ir::Refusal.
Example example_program(const Derived& derived, const std::vector<StructureHelpers>& helpers,
                        bool changed_default_kinds);
/// Makes statements from the made-up arguments of the head, and the extent of an array that declares none.
using ExampleUse = std::function<ir::Block(std::vector<ir::Expr> arguments, const ir::Expr& extent)>;
/// The same, with those in place of the call.
Example example_program(const Derived& derived, const ExampleUse& use, bool changed_default_kinds);
/// A `seed` and a `harvest` to begin with.
Example example_hooks(const Derived& derived, const InPlace& in_place, bool changed_default_kinds);

} // namespace ebbtide::driver
