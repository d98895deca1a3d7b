// Work on all cores, and the search for recursion.
#include "ir/cycles.h"
#include "ir/parallel.h"

#include <gmock/gmock.h>

#include <numeric>
#include <stdexcept>

namespace ebbtide::ir {
namespace {

TEST(Parallel, KeepsTheOrderOfTheItems) {
    std::vector<int> items(1000);
    std::iota(items.begin(), items.end(), 0);
    EXPECT_EQ(map_in_parallel(items, [](int item) { return item; }), items);
}

TEST(Parallel, ThrowsWhatALoopWould) {
    const auto fail_from_40 = [](std::size_t k) {
        if (k >= 40) throw std::runtime_error(std::to_string(k));
    };
    EXPECT_THAT([&] { for_each_index(1000, fail_from_40); },
                testing::ThrowsMessage<std::runtime_error>(testing::StrEq("40")));
}

TEST(Cycles, LeaveOutWhatOnlyLeadsToOneOrFromOne) {
    const CallGraph graph{{"a", {"b", "self"}}, {"b", {"c", "d"}},     {"c", {"b", "between"}},
                          {"d", {"c", "leaf"}}, {"between", {"self"}}, {"self", {"self", "leaf"}}};
    EXPECT_THAT(keys_on_cycles(graph), testing::ElementsAre("b", "c", "d", "self"));
}

} // namespace
} // namespace ebbtide::ir
