#include "transform/derive/open_requests.h"

#include "analysis/calls.h"
#include "analysis/messages.h"
#include "ir/build.h"
#include "ir/reversal.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// Counts the calls that start requests against those that complete them, in the order of the text.
class RequestCounter {
public:
    explicit RequestCounter(const Program& program) : program_(program) {}

    int after_routine(const std::string& key, int open) {
        const auto [known, is_new] = results_.try_emplace({key, open}, open);
        if (is_new) known->second = after(program_.routines.at(key).body, open);
        return known->second;
    }

    std::set<const Stmt*> crossed;

private:
    int after(const Block& block, int open) {
        for (const Stmt& stmt : block) open = after(stmt, open);
        return open;
    }

    int after(const Stmt& stmt, int open) {
        constexpr int many = 64;
        if (const Communication* call = analysis::communication_of(program_, stmt)) {
            const std::string& name = call->operation;
            if (name.starts_with("start") || (call->outlives_call && !name.ends_with("_init")))
                return std::min(open + 1, many);
            if (call->role != Communication::Role::Progress) return open;
            return name.ends_with("all") ? 0 : std::max(open - 1, 0);
        }
        if (analysis::calls_routine(stmt)) return after_routine(stmt.callee, open);
        const int inside = after(stmt.body, open);
        if (is_checkpointed(stmt) && (open > 0 || inside > 0)) crossed.insert(&stmt);
        // A loop that completes requests goes on until it has them all.
        if (is_loop(stmt) && !is_piece(stmt) && inside < open) return 0;
        // A start and its wait usually stand under the same test.
        return stmt.otherwise.empty() ? inside : std::max(inside, after(stmt.otherwise, open));
    }

    const Program& program_;
    std::map<std::pair<std::string, int>, int> results_;
};

} // namespace

std::set<const Stmt*> checkpoints_across_requests(const Program& program, const std::string& head) {
    RequestCounter counter(program);
    counter.after_routine(head, 0);
    return counter.crossed;
}

} // namespace ebbtide::transform
