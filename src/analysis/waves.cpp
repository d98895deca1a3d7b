#include "analysis/waves.h"

#include "analysis/calls.h"
#include "ir/parallel.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::analysis {
using namespace ir;

std::vector<Wave> callers_first_waves(const Program& program, const std::vector<std::string>& callees_first) {
    std::map<std::string, std::size_t> heights;
    std::set<std::string> reach_a_cycle;
    std::vector<Wave> waves;
    for (const std::string& key : callees_first) {
        std::size_t height = 0;
        for_each_stmt(program.routines.at(key).body, [&](const Stmt& stmt) {
            if (!calls_routine(stmt)) return;
            const auto below = heights.find(stmt.callee);
            if (below == heights.end() || reach_a_cycle.contains(stmt.callee)) reach_a_cycle.insert(key);
            if (below != heights.end()) height = std::max(height, below->second + 1);
        });
        // Through a cycle it may reach a routine of any height, so it gets a wave to itself.
        if (reach_a_cycle.contains(key)) height = waves.size();
        while (height < waves.size() && reach_a_cycle.contains(waves[height].front())) ++height;
        if (height == waves.size()) waves.emplace_back();
        waves[height].push_back(key);
        heights[key] = height;
    }
    std::ranges::reverse(waves);
    return waves;
}

void for_each_in_wave(const Wave& wave, const std::function<void(const std::string&)>& work) {
    for_each_in_parallel(wave, work);
}

} // namespace ebbtide::analysis
