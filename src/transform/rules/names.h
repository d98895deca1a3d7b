// Finds what a flag names.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

std::string lower_case(std::string text);
std::string without_blanks(std::string text);

/// Whether `given` is `name`, in any case if the language is Fortran, with `.`, `->` and `%` taken alike.
bool is_spelt(const std::string& given, const std::string& name, ir::Language language);

/// The keys of the routines that `g`, `module::g` or `file.c:g` stands for.
std::vector<std::string> routines_named(const ir::Program& program, const std::string& name);

/// `keys`, and the copies that a front end has made of those routines for particular calls.
std::vector<std::string> with_variants(const ir::Program& program, std::vector<std::string> keys);

/// What `x`, `a%b`, `routine::x` or `module::x` stands for in all that the heads reach. A bare name is the
/// heads' own or a global, and only failing those any other routine's.
ir::VarSet variables_named(const ir::Program& program, const std::vector<std::string>& heads,
                           const std::string& name);

} // namespace ebbtide::transform
