#include "simulation.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <regex>
#include <thread>

#include <sys/resource.h>
#include <unistd.h>

extern "C" std::int64_t ebbtide_free_memory(const char* root);

namespace {

using simulation::all_stored;
using simulation::Model;
using simulation::Outcome;
using simulation::run;
using std::int64_t;
using ::testing::ExitedWithCode;

constexpr int64_t kilobyte = 1024, megabyte = 1 << 20;

class Loops : public ::testing::Test {
protected:
    /// Death tests run this program again, which then finds the same folder.
    const std::filesystem::path folder = [] {
        const std::string own = ::testing::TempDir() + "ebbtide-loops-" + std::to_string(getpid());
        setenv("LOOP_TEST_FOLDER", own.c_str(), 0);
        return std::string(getenv("LOOP_TEST_FOLDER"));
    }();

    void SetUp() override {
        GTEST_FLAG_SET(death_test_style, "threadsafe");
        std::filesystem::create_directory(folder);
        ebbtide_trim();
    }
    void TearDown() override {
        ebbtide_set_memory(0);
        ebbtide_set_disk(nullptr, 0);
        std::filesystem::remove_all(folder);
        EXPECT_EQ(ebbtide_bytes_in_use(), 0U);
    }

    void write(const std::string& name, const std::string& text) const {
        std::filesystem::create_directories((folder / name).parent_path());
        std::ofstream(folder / name) << text;
    }

    /// The message of a refusal.
    std::string refusal(const std::vector<Model>& models, int64_t memory) const {
        EXPECT_EXIT(
            (void)(std::freopen((folder / "message").c_str(), "w", stderr) && run(models, memory).runs),
            ExitedWithCode(1), "");
        std::string text;
        std::getline(std::ifstream(folder / "message"), text, '\0');
        return text;
    }
};

Outcome run_checked(const std::vector<Model>& models, int64_t memory) {
    const simulation::Word expected = run(models, all_stored).result;
    const Outcome outcome = run(models, memory);
    EXPECT_EQ(outcome.result, expected);
    return outcome;
}

int64_t least_in(const std::string& message) {
    std::smatch match;
    if (!std::regex_search(message, match, std::regex("the least that works is ([0-9.]+)(K?):"))) return 0;
    return static_cast<int64_t>(std::stod(match[1]) * (match[2] == "K" ? kilobyte : 1));
}

TEST_F(Loops, ArraysCrossChunksAndMixWithScalars) {
    ebbtide_tape tape = {};
    const std::vector<int64_t> sizes = {0, 1, 4063, 5, 9 * megabyte + 1, 4096};
    const auto pattern = [](int64_t size) {
        std::string text(size, 0);
        for (int64_t k = 0; k < size; k += 7) text[k] = static_cast<char>(k % 251 + 1);
        return text;
    };
    for (const int64_t size : sizes) {
        ebbtide_push_array(&tape, pattern(size).data(), size);
        ebbtide_push_long(&tape, size);
    }
    ebbtide_push_array(&tape, nullptr, -8);
    for (std::size_t k = 0; k < sizes.size(); ++k) {
        std::string text(ebbtide_pop_long(&tape), 'x');
        ebbtide_pop_array(&tape, text.data(), std::ssize(text));
        EXPECT_TRUE(text == pattern(std::ssize(text)));
    }
    ebbtide_close_tape(&tape);
}

TEST_F(Loops, WhatFitsTheDefaultBudgetIsNotCopied) {
    for (const int64_t bound : {0, -1}) {
        const Outcome outcome =
            run_checked({{.steps = 300, .bound = bound, .input_words = 5, .has_journals = true}}, 0);
        EXPECT_EQ(outcome.report.checkpoints, 0);
        EXPECT_EQ(outcome.runs, 300);
        EXPECT_FALSE(outcome.has_replays);
    }
}

TEST_F(Loops, WhatFitsAGivenBudgetIsNotRecomputed) {
    const Outcome outcome = run_checked({{.steps = 100}}, 100 * kilobyte);
    EXPECT_EQ(outcome.report.checkpoints, 1);
    EXPECT_EQ(outcome.runs, 100);
    // Even if no checkpoint fits.
    EXPECT_EQ(run_checked({{.steps = 100, .state_words = 50000}}, 100 * kilobyte).report.checkpoints, 0);
}

TEST_F(Loops, RandomLoopsGiveTheResultOfStoringAll) {
    int64_t with_replays = 0;
    for (unsigned seed = 0; seed < 120; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
        const auto model = [&](int64_t most_steps, bool is_outermost) {
            const int64_t steps = below(most_steps), words = 1 + below(1500), stride = below(3) * 7919;
            const int64_t bounds[] = {0, -1, steps + below(100)};
            return Model{.steps = steps,
                         .bound = bounds[below(3)],
                         .state_words = 1 + below(1000),
                         .tape_words = [=](int64_t t) { return (words - 1 + t * stride) % words; },
                         .block_words = below(2) * below(1000),
                         .input_words = is_outermost ? below(2) * below(20) : 0,
                         .has_journals = is_outermost && seed % 4 == 1,
                         .allocating_step = is_outermost && steps > 0 && seed % 5 == 2 ? 0 : -1};
        };
        const Model inner = model(8, false);
        std::vector<Model> models;
        for (int64_t count = 1 + below(3); count > 0; --count) {
            models.push_back(model(seed % 3 == 0 ? 20 : 80, true));
            if (seed % 3 == 0) (seed % 2 == 0 ? models.back().inner : models.back().recomputed) = &inner;
        }
        ebbtide_set_disk(seed % 7 == 0 ? folder.c_str() : nullptr, 60 * kilobyte);
        with_replays += run_checked(models, std::ssize(models) * (seed % 4 == 1 ? 200 : 120) * kilobyte)
                            .report.recomputed > 0;
    }
    EXPECT_GE(with_replays, 60);
}

TEST_F(Loops, ALaterLoopTakesRoomFromAnEarlierOne) {
    const Model model = {.steps = 60, .block_words = 1000};
    const int64_t memory = run({model}, megabyte).report.peak_bytes + 100;
    EXPECT_EQ(run_checked({model}, memory).runs, 60);
    ebbtide_trim();
    const Outcome three = run({model, model, model}, memory);
    EXPECT_LE(three.runs, 2 * 3 * 60);
    EXPECT_LE(three.most_in_use, memory + memory / 2); // with the tape's last chunks
    EXPECT_EQ(three.result, run({model, model, model}, all_stored).result);
}

TEST_F(Loops, AThousandWaitingLoopsShrinkToACheckpointEach) {
    const Outcome outcome =
        run_checked(std::vector<Model>(1000, {.steps = 10, .state_words = 4}), 2 * megabyte);
    EXPECT_GT(outcome.runs, 15000);
    EXPECT_LE(outcome.runs, 20000);
}

TEST_F(Loops, InnerLoopsShareTheBudget) {
    const Model inner = {.steps = 50, .block_words = 1000};
    const Outcome outcome = run_checked({{.steps = 20, .inner = &inner}}, 200 * kilobyte);
    EXPECT_LE(outcome.report.peak_bytes, 200 * kilobyte);
    EXPECT_LE(outcome.runs, 2 * 20);
}

TEST_F(Loops, ThePoolKeepsNoMoreThanTheBudgetWhenSizesAlternate) {
    // Small blocks and large ones come from different arenas.
    const Model model = {.steps = 400, .state_words = 3 * megabyte / 8, .block_words = 25000};
    const Outcome outcome = run({model}, 20 * megabyte);
    EXPECT_LE(outcome.report.peak_bytes, 20 * megabyte);
    EXPECT_LE(outcome.most_in_use,
              (20 + 4 + 4) * megabyte); // with the state itself, and the pool's allowance
}

TEST_F(Loops, TheLeastBudgetThatIsNamedWorks) {
    const Model inner = {.steps = 6};
    const Model growing = {.steps = 30, .tape_words = [](int64_t t) { return 20 * t; }, .where = "grows.c:3"};
    const std::vector<Model> tight[] = {{{.steps = 30}},
                                        {growing},
                                        {{.steps = 200, .input_words = 20}},
                                        {{.steps = 30, .has_journals = true}},
                                        {{.steps = 30, .allocating_step = 0}},
                                        {{.steps = 5, .state_words = 9000}}};
    for (const std::vector<Model>& models : tight) {
        const std::string message = refusal(models, 1500);
        EXPECT_NE(message.find(std::string(models[0].where) + ": this loop cannot be reversed in 1.5K"),
                  message.npos)
            << message;
        run_checked(models, least_in(message));
        EXPECT_EQ(least_in(refusal(models, least_in(message) * 9 / 10)), least_in(message));
    }
    for (const std::vector<Model>& models :
         {std::vector{inner, growing, inner}, {{.steps = 9, .inner = &inner}}})
        run_checked(models, least_in(refusal(models, 1500)));
}

TEST_F(Loops, ALogThatOutgrowsTheBudgetIsNamedAndRepeatsAreNotInIt) {
    // Each step records 800 bytes that change, and 800 that do not.
    EXPECT_NE(refusal({{.steps = 100, .input_words = 100}}, 20 * kilobyte).find("the log of its input 81.3K"),
              std::string::npos);
}

TEST_F(Loops, AStepThatAllocatesStaysStoredOrIsRefused) {
    EXPECT_GT(run_checked({{.steps = 100, .allocating_step = 3}}, 10 * kilobyte).report.recomputed, 0);
    EXPECT_EXIT(run({{.steps = 100, .allocating_step = 50}}, 10 * kilobyte), ExitedWithCode(1),
                "model.c:7: step 51 of this loop allocates storage that outlives it.*about 99.1K");
    EXPECT_EQ(run_checked({{.steps = 100, .allocating_step = 50}}, 99 * kilobyte).report.recomputed, 0);
}

TEST_F(Loops, AJournalOutlivesTheStepsThatTouchIt) {
    std::vector<double> array(5000, 1);
    const int64_t whole = ebbtide_open_journal(EBBTIDE_RESTORE, 8),
                  scattered = ebbtide_open_journal(EBBTIDE_RESTORE, -8);
    ebbtide_open_scope();
    ebbtide_touch(whole, &array[0], &array[2499]);
    ebbtide_touch(scattered, &array[2500], &array[4999]);
    const std::size_t touched = ebbtide_bytes_in_use();
    ebbtide_close_scope();
    EXPECT_GT(ebbtide_bytes_in_use(), touched - 200);
    std::ranges::fill(array, 2);
    ebbtide_close_journal(whole);
    ebbtide_close_journal(scattered);
    EXPECT_EQ(array, std::vector<double>(5000, 1));
}

TEST_F(Loops, ThreadsHaveABudgetEach) {
    const std::vector<Model> models = {{.steps = 200, .block_words = 50}, {.steps = 50, .bound = -1}};
    const Outcome alone = run_checked(models, 20 * kilobyte);
    std::vector<Outcome> outcomes(4);
    {
        std::vector<std::jthread> threads;
        threads.reserve(outcomes.size());
        for (Outcome& outcome : outcomes) threads.emplace_back([&] { outcome = run(models, 20 * kilobyte); });
    }
    for (const Outcome& outcome : outcomes) {
        EXPECT_EQ(outcome.result, alone.result);
        EXPECT_EQ(outcome.runs, alone.runs);
    }
}

TEST_F(Loops, TheDiskSavesRecomputationAndLeavesNoFile) {
    for (const int64_t bound : {0, -1}) {
        const Model model = {
            .steps = 300, .bound = bound, .state_words = 2000, .tape_words = [](int64_t) { return 1000; }};
        ebbtide_set_disk(nullptr, 0);
        const int64_t in_memory = run({model}, 60 * kilobyte).runs;
        ebbtide_set_disk(folder.c_str(), 100 * kilobyte);
        const Outcome small = run_checked({model}, 60 * kilobyte);
        EXPECT_LE(small.report.disk_bytes, 100 * kilobyte);
        EXPECT_LT(small.runs, in_memory * 3 / 4);
        ebbtide_set_disk(folder.c_str(), 0);
        EXPECT_LE(run_checked({model}, 60 * kilobyte).runs, 2 * 300 + 10);
        EXPECT_EQ(run({model}, megabyte).report.disk_bytes, 0);
    }
    const Model watched = {.steps = 100, .tape_words = [&](int64_t) {
                               return std::filesystem::is_empty(folder) ? 100 : throw 0;
                           }};
    EXPECT_GT(run({watched}, 3000).report.disk_bytes, 0);
}

TEST_F(Loops, AFullDiskOrABadFolderIsAnError) {
    const auto fill = [&] {
        const rlimit limit = {10000, 10000};
        setrlimit(RLIMIT_FSIZE, &limit);
        run({{.steps = 100}}, 3000);
    };
    ebbtide_set_disk(folder.c_str(), 0);
    EXPECT_EXIT(fill(), ExitedWithCode(1), "model.c:7: cannot write a checkpoint in '.*File too large");
    write("file", "");
    for (const auto& [name, cause] : {std::pair{"missing", "No such file"}, {"file", "Not a directory"}}) {
        ebbtide_set_disk((folder / name).c_str(), 0);
        EXPECT_EXIT(run({{}}, 3000), ExitedWithCode(1),
                    std::string("cannot keep checkpoints in '.*") + cause);
    }
}

/// The environment is read once, so this is for a new process.
[[noreturn]] void report_with(const char* name, const char* value, int64_t memory) {
    setenv("EBBTIDE_REPORT", "1", 1);
    setenv(name, value, 1);
    const bool is_right = run({{.steps = 100}}, memory).result == run({{.steps = 100}}, all_stored).result;
    std::exit(is_right ? 0 : 2);
}

TEST_F(Loops, TheProgramOverridesTheEnvironmentWhichOverridesTheFlag) {
    EXPECT_EXIT(report_with("EBBTIDE_MEMORY", "", 9 * kilobyte), ExitedWithCode(0),
                "model.c:7: 100 steps, [0-9]+ recomputed, [0-9]+ checkpoints; step 800, state 1.4K, peak .*, "
                "budget 9K, disk 0");
    EXPECT_EXIT(report_with("EBBTIDE_MEMORY", "1.5G", 9 * kilobyte), ExitedWithCode(0),
                " 0 recomputed.*budget 1.5G");
    EXPECT_EXIT(report_with("EBBTIDE_MEMORY", "least", 0), ExitedWithCode(0), " [1-9][0-9][0-9] recomputed");
    EXPECT_EXIT(report_with("EBBTIDE_DISK", folder.c_str(), 3000), ExitedWithCode(0), "disk [1-9]");
    ebbtide_set_memory(20 * kilobyte);
    EXPECT_EXIT(report_with("EBBTIDE_MEMORY", "400mb", 9 * kilobyte), ExitedWithCode(0), "budget 20K");
}

TEST_F(Loops, BadSizesAreErrors) {
    for (const char* value : {"lots", "-4M", "0", "4X", "4M4", "1e9", "M", "99999999999T"})
        EXPECT_EXIT(report_with("EBBTIDE_MEMORY", value, 0), ExitedWithCode(1),
                    "EBBTIDE_MEMORY is '.*', which is not a size");
    EXPECT_EXIT(report_with("EBBTIDE_DISK_SIZE", "big", 0), ExitedWithCode(1), "EBBTIDE_DISK_SIZE is 'big'");
    EXPECT_EXIT(ebbtide_set_memory(-1), ExitedWithCode(1), "negative size");
}

TEST_F(Loops, TheDefaultBudgetIsSharedByRanksAndNeverAnError) {
    EXPECT_EXIT(report_with("OMPI_COMM_WORLD_LOCAL_SIZE", "2000000000", 0), ExitedWithCode(0),
                " [1-9][0-9]+ recomputed");
}

TEST_F(Loops, FreeMemoryRespectsCgroups) {
    write("proc/meminfo", "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable:    8000 kB\n");
    EXPECT_EQ(ebbtide_free_memory(folder.c_str()), 8000 * kilobyte);
    write("proc/self/cgroup", "0::/job/step\n");
    write("sys/fs/cgroup/job/step/memory.max", "max\n");
    write("sys/fs/cgroup/job/memory.max", "5000\n");
    write("sys/fs/cgroup/job/memory.current", "3000\n");
    write("sys/fs/cgroup/job/memory.stat", "anon 1\ninactive_file 500\n");
    EXPECT_EQ(ebbtide_free_memory(folder.c_str()), 2500);
    write("proc/self/cgroup", "4:memory:/not/mounted\n1:cpu:/\n");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "900\n");
    write("sys/fs/cgroup/memory/memory.usage_in_bytes", "200\n");
    EXPECT_EQ(ebbtide_free_memory(folder.c_str()), 700);
}

} // namespace
