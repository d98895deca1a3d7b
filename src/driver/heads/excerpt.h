// Heads that cannot be called from outside: lines of a routine, and internal procedures. Each is lifted into
// a public Generated routine with an `excerpt`, whose parameters are the variables of its host that it
// shares.
#pragma once

#include "ir/ir.h"

#include <optional>

namespace ebbtide::driver {

struct Region {
    std::string file;
    int first = 0;
    int last = 0;
};

/// Nothing unless `text` has the form `file:first-last`.
std::optional<Region> parse_region(const std::string& text);
std::string region_key(const Region& region);
/// Of the lifted form of the internal procedure that has this key.
std::string internal_key(const std::string& key);

/// Adds the lifted routine to the program that holds the file. Variables with `wanted` names become its
/// parameters even if the host does not use them elsewhere. Throws ir::Refusal.
/// Needs: the program as the front ends leave it, with what they could lower of an `unsupported` host.
void lift_region(std::vector<ir::Program>& programs, const Region& region,
                 const std::set<std::string>& wanted);
void lift_internal(ir::Program& program, const std::string& key);

/// The arguments with which the host would call the lifted routine, in its language.
std::vector<std::string> arguments_in_host(const ir::Program& program, const std::string& key);

} // namespace ebbtide::driver
