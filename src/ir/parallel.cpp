#include "ir/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <pthread.h>
#include <thread>

namespace ebbtide::ir {
namespace {

constexpr std::size_t items_worth_a_thread = 4;
/// Long expressions are walked recursively. Only the pages that are used cost memory.
constexpr std::size_t stack_bytes = std::size_t{1} << 28;

struct Queue {
    const std::function<void(std::size_t)>& work;
    std::vector<std::exception_ptr> failures; ///< One for each item.
    std::atomic<std::size_t> next = 0;
};

void* drain(void* data) {
    Queue& queue = *static_cast<Queue*>(data);
    for (std::size_t k = queue.next++; k < queue.failures.size(); k = queue.next++) {
        try {
            queue.work(k);
        } catch (...) {
            queue.failures[k] = std::current_exception();
            // All earlier items have been taken already.
            queue.next = queue.failures.size();
        }
    }
    return nullptr;
}

} // namespace

void for_each_index(std::size_t count, const std::function<void(std::size_t)>& work) {
    static const std::size_t cores = std::thread::hardware_concurrency();
    Queue queue{work, std::vector<std::exception_ptr>(count)};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    std::vector<pthread_t> helpers;
    // The threads that exist do the share of any that cannot be started.
    for (std::size_t k = 1; k < std::min(cores, count / items_worth_a_thread); ++k)
        if (pthread_t helper{}; pthread_create(&helper, &attributes, drain, &queue) == 0)
            helpers.push_back(helper);
    pthread_attr_destroy(&attributes);
    drain(&queue);
    for (const pthread_t helper : helpers) pthread_join(helper, nullptr);
    for (const std::exception_ptr& failure : queue.failures)
        if (failure) std::rethrow_exception(failure);
}

} // namespace ebbtide::ir
