// Work on many items at once, with results that do not depend on the number of cores.
#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <type_traits>
#include <vector>

namespace ebbtide::ir {

/// Calls `work` for each index below `count`, on all cores if there are more than a few. If calls throw, it
/// throws what the lowest index did, as a loop would. Variables made by different calls have ids in no fixed
/// order, so they must not meet in a set whose order shows in the output.
void for_each_index(std::size_t count, const std::function<void(std::size_t)>& work);

template <class Items, class Work> void for_each_in_parallel(Items&& items, const Work& work) {
    std::vector<decltype(&*std::begin(items))> all;
    all.reserve(std::size(items));
    for (auto& item : items) all.push_back(&item);
    for_each_index(all.size(), [&](std::size_t k) { work(*all[k]); });
}

/// The results are in the order of the items.
template <class Items, class Work> auto map_in_parallel(Items&& items, const Work& work) {
    using Result = std::decay_t<decltype(work(*std::begin(items)))>;
    static_assert(!std::is_same_v<Result, bool>, "threads cannot share a vector<bool>");
    std::vector<decltype(&*std::begin(items))> all;
    all.reserve(std::size(items));
    for (auto& item : items) all.push_back(&item);
    std::vector<Result> results(all.size());
    for_each_index(all.size(), [&](std::size_t k) { results[k] = work(*all[k]); });
    return results;
}

} // namespace ebbtide::ir
