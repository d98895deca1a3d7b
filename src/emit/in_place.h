// Makes the user's text call a generated routine instead of running some of its own lines.
#pragma once

#include "emit/emit.h"

namespace ebbtide::emit {

/// Adds insertions to the file in which the `excerpt` of routine `key` lies. One without a last line is the
/// body of an internal procedure. `arguments` are in the words of its host.
void call_in_place(ir::Program& program, const std::string& key, const std::vector<std::string>& arguments,
                   const Options& options);

/// Makes `original` begin by calling routine `key` with these `arguments`, and return what that returns.
void call_on_entry(ir::Program& program, const std::string& key, const ir::Routine& original,
                   const std::vector<std::string>& arguments, const Options& options);

} // namespace ebbtide::emit
