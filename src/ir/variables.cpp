#include "ir/variables.h"

#include <mutex>

namespace ebbtide::ir {
namespace {

/// A link in the list of all variables.
struct Listed : Variable, std::enable_shared_from_this<Listed> {
    static inline std::mutex lock;
    static inline Listed* newest = nullptr;
    Listed* older = nullptr;
    Listed* newer = nullptr;

    explicit Listed(Variable properties) : Variable(std::move(properties)) {
        const std::scoped_lock guard(lock);
        older = newest;
        if (older != nullptr) older->newer = this;
        newest = this;
    }
    Listed(const Listed&) = delete;
    Listed& operator=(const Listed&) = delete;
    ~Listed() {
        const std::scoped_lock guard(lock);
        if (older != nullptr) older->newer = newer;
        (newer != nullptr ? newer->older : newest) = older;
    }
};

const struct AtExit {
    ~AtExit() { release_variables(); }
} at_exit;

} // namespace

Var new_variable(Variable properties) { return std::make_shared<Listed>(std::move(properties)); }

void release_variables() {
    std::vector<Var> living;
    {
        const std::scoped_lock guard(Listed::lock);
        for (Listed* var = Listed::newest; var != nullptr; var = var->older)
            if (Var owned = var->weak_from_this().lock()) living.push_back(std::move(owned));
    }
    for (const Var& var : living) *var = {};
}

} // namespace ebbtide::ir
