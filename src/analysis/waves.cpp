#include "analysis/waves.h"

#include "analysis/calls.h"
#include "ir/walk.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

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
    constexpr std::size_t keys_worth_a_thread = 16;
    const std::size_t threads =
        std::min<std::size_t>(std::thread::hardware_concurrency(), wave.size() / keys_worth_a_thread);
    std::atomic<std::size_t> next = 0;
    const auto take_keys = [&] {
        for (std::size_t k = next++; k < wave.size(); k = next++) work(wave[k]);
    };
    std::vector<std::future<void>> helpers;
    for (std::size_t k = 1; k < threads; ++k) helpers.push_back(std::async(std::launch::async, take_keys));
    take_keys();
    for (std::future<void>& helper : helpers) helper.get();
}

} // namespace ebbtide::analysis
