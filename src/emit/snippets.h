// Prints the pieces of the user's own language that the IR carries.
#pragma once

#include "ir/ir.h"

#include <functional>

namespace ebbtide::emit {

using OperandPrinter = std::function<std::string(const ir::Expr&)>;

/// The numbers of the operands that `text` names.
std::set<std::size_t> placeholders_in(const std::string& text);
/// The `text` of a Snippet, or the `access` of a field, with its operands put in. `print` is asked only for
/// those that it names, and must bracket what could bind wrongly.
std::string spelled(const std::string& text, const std::vector<ir::Expr>& operands,
                    const OperandPrinter& print);
/// Those of Opaque statements and of Op::Text, with their operands.
void for_each_snippet(const ir::Block& block,
                      const std::function<void(const ir::Snippet&, const std::vector<ir::Expr>&)>& visit);

} // namespace ebbtide::emit
