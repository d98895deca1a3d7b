#include "evidence.h"

#include "common/ranks.h"
#include "pmpi.h"

#include <gtest/gtest.h>
#include <utility>

namespace evidence {

void for_each_point(const halo::Plan& plan, const halo::Box& box,
                    const std::function<void(const halo::Triple&, std::size_t)>& visit) {
    for (int k = box.first[2]; k <= box.last[2]; ++k)
        for (int j = box.first[1]; j <= box.last[1]; ++j)
            for (int i = box.first[0]; i <= box.last[0]; ++i)
                visit({i, j, k}, i - 1 + plan.extent[0] * (j - 1 + plan.extent[1] * (k - 1)));
}

std::string order_of_events(const halo::Plan& plan, const halo::Triple& depth,
                            const std::function<double(std::size_t)>& watched,
                            const std::function<void()>& job) {
    halo::Split split{};
    halo_split_box(plan.part, plan.inner, depth, split);
    std::vector<std::pair<std::size_t, double>> last_seen;
    for_each_point(plan, split.interior,
                   [&](const halo::Triple&, std::size_t at) { last_seen.emplace_back(at, watched(at)); });

    std::string order;
    const auto look = [&] {
        std::size_t changed = 0;
        for (auto& [at, value] : last_seen) changed += std::exchange(value, watched(at)) != watched(at);
        if (changed > 0) order += changed == last_seen.size() ? '#' : '?';
    };
    pmpi::set_listener([&](pmpi::Event event) {
        look();
        if (event.kind == pmpi::Event::Send)
            order += 's';
        else if (event.kind == pmpi::Event::Receive)
            order.insert(order.find_last_not_of('s') + 1, "r");
        else if (!order.ends_with('w'))
            order += 'w';
    });
    job();
    pmpi::set_listener({});
    look();
    return order;
}

std::string posts(const halo::Plan& plan) {
    return std::string(plan.receives, 'r') + std::string(plan.sends, 's');
}

double ratio_of_bytes(const std::function<void()>& adjoint, const std::function<void()>& original) {
    const double first = apps::sum_over_ranks(pmpi::traffic_of(original).bytes);
    return apps::sum_over_ranks(pmpi::traffic_of(adjoint).bytes) / first;
}

} // namespace evidence

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    apps::start_ranks();
    return apps::finish_ranks(RUN_ALL_TESTS(), "a test has failed");
}
