// Recursion in a call graph.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace ebbtide::ir {

/// The callees of each routine, by key. One without an entry calls nothing.
using CallGraph = std::map<std::string, std::vector<std::string>>;

/// The routines that can reach themselves, in time linear in the graph.
std::set<std::string> keys_on_cycles(const CallGraph& graph);

} // namespace ebbtide::ir
