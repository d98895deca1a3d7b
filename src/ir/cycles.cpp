#include "ir/cycles.h"

#include <algorithm>
#include <limits>

namespace ebbtide::ir {
namespace {

/// Tarjan's search for strongly connected components.
class Search {
public:
    explicit Search(const CallGraph& graph) : graph_(graph) {}

    /// The lowest place on the stack that `key` reaches.
    std::size_t visit(const std::string& key) {
        const auto [place, is_new] = places_.try_emplace(key, stack_.size());
        if (!is_new) return place->second;
        stack_.push_back(key);
        std::size_t lowest = finished;
        if (const auto callees = graph_.find(key); callees != graph_.end())
            for (const std::string& callee : callees->second) lowest = std::min(lowest, visit(callee));
        const std::size_t own = place->second;
        if (lowest < own) return lowest;
        for (; stack_.size() > own; stack_.pop_back()) {
            if (lowest == own) found.insert(stack_.back());
            places_.at(stack_.back()) = finished;
        }
        return finished;
    }

    std::set<std::string> found;

private:
    static constexpr std::size_t finished = std::numeric_limits<std::size_t>::max();

    const CallGraph& graph_;
    std::map<std::string, std::size_t> places_;
    std::vector<std::string> stack_;
};

} // namespace

std::set<std::string> keys_on_cycles(const CallGraph& graph) {
    Search search(graph);
    for (const auto& [key, callees] : graph) search.visit(key);
    return std::move(search.found);
}

} // namespace ebbtide::ir
