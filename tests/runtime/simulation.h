// A time loop and its reverse, written as the compiler writes them. The arithmetic is a hash, so that any
// value that is replayed wrongly changes the result.
#pragma once

#include "ebbtide_runtime.h"

#include <cstdint>
#include <functional>
#include <vector>

namespace simulation {

using Word = std::uint64_t;

struct Model {
    std::int64_t steps = 10;
    /// What the loop is told: -1 for unknown, 0 for `steps`.
    std::int64_t bound = 0;
    std::int64_t state_words = 100;
    /// What each step stores on the tape, and in a block.
    std::function<std::int64_t(std::int64_t)> tape_words = [](std::int64_t) { return 100; };
    std::int64_t block_words = 0;
    /// Each step reads this much input, and then as much again that is always the same.
    std::int64_t input_words = 0;
    /// Steps reach into two more arrays, through journals.
    bool has_journals = false;
    /// This step allocates storage that the later ones use.
    std::int64_t allocating_step = -1;
    /// Runs within each step, or is recomputed within the reverse of each.
    const Model* inner = nullptr;
    const Model* recomputed = nullptr;
    const char* where = "model.c:7";
};

struct Outcome {
    Word result = 0;
    std::int64_t runs = 0; ///< Of the steps of the outermost loops.
    bool has_replays = false;
    ebbtide_loop_report report = {};
    std::size_t most_in_use = 0; ///< Of the pool, after any step.
};

/// As `memory`: no loop is opened.
constexpr std::int64_t all_stored = -1;

/// Sweeps the loops one after another, and reverses them. The report is of the first.
Outcome run(const std::vector<Model>& models, std::int64_t memory);

} // namespace simulation
