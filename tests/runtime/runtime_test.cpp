#include "ebbtide_runtime.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <thread>
#include <vector>

namespace {

constexpr std::int64_t megabyte = 1 << 20;

class Runtime : public ::testing::Test {
    void SetUp() override {
        GTEST_FLAG_SET(death_test_style, "threadsafe");
        ebbtide_trim();
    }
    void TearDown() override { EXPECT_EQ(ebbtide_bytes_in_use(), 0U); }
};

TEST_F(Runtime, BlocksAreAlignedAndLargeEnough) {
    for (std::int64_t bytes = -3; bytes < 4 * megabyte; bytes += 1 + std::abs(bytes) / 37) {
        void* block = ebbtide_allocate(bytes, 1);
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % 64, 0U);
        const auto given = static_cast<std::int64_t>(ebbtide_bytes_in_use());
        EXPECT_GE(given, bytes);
        EXPECT_LE(given, std::max<std::int64_t>(64, bytes * 5 / 4));
        ebbtide_free(block);
    }
    ebbtide_free(nullptr);
}

TEST_F(Runtime, ASecondCallGetsTheBlocksOfTheFirstInDifferentCacheSets) {
    const std::size_t of_other_threads = ebbtide_bytes_kept();
    std::set<void*> first, second;
    for (std::set<void*>* call : {&first, &second}) {
        for (int k = 0; k < 20; ++k) call->insert(ebbtide_allocate(2 * megabyte, 8));
        for (void* block : *call) ebbtide_free(block);
    }
    EXPECT_EQ(first, second);
    std::set<std::uintptr_t> offsets;
    for (void* block : first) offsets.insert(reinterpret_cast<std::uintptr_t>(block) % 4096);
    EXPECT_EQ(offsets.size(), 20U);
    ebbtide_trim();
    EXPECT_EQ(ebbtide_bytes_kept(), of_other_threads);
}

TEST_F(Runtime, ChangingSizesDoNotPileUp) {
    for (std::int64_t size = 1; size <= 64; ++size) ebbtide_free(ebbtide_allocate(size, megabyte));
    EXPECT_LE(ebbtide_bytes_kept(), 132U * megabyte);
}

TEST_F(Runtime, AReusedBlockIsZeroed) {
    for (const std::int64_t count : {std::int64_t{5}, megabyte + 3}) {
        auto* used = static_cast<int*>(ebbtide_allocate(count, sizeof(int)));
        std::fill_n(used, count, 7);
        ebbtide_free(used);
        auto* zeroed = static_cast<int*>(ebbtide_allocate_zeroed(count, sizeof(int)));
        EXPECT_EQ(zeroed, used);
        EXPECT_EQ(std::count(zeroed, zeroed + count, 0), count);
        ebbtide_free(zeroed);
    }
}

TEST_F(Runtime, FailuresEndWithAMessage) {
    EXPECT_EXIT(ebbtide_allocate(std::int64_t{1} << 62, 8), ::testing::ExitedWithCode(1), "out of memory");
    EXPECT_EXIT(ebbtide_allocate(std::int64_t{1} << 50, 8), ::testing::ExitedWithCode(1), "out of memory");
    ebbtide_tape tape = {};
    EXPECT_EXIT(ebbtide_pop_int(&tape), ::testing::ExitedWithCode(1), "popped more");
}

TEST_F(Runtime, TapesOfSeveralThreadsReturnMixedValuesAcrossChunks) {
    std::vector<int> faults(4);
    std::vector<std::thread> threads;
    threads.reserve(faults.size());
    for (int& wrong : faults)
        threads.emplace_back([&wrong] {
            ebbtide_tape tape = {};
            for (const int length : {100000, 1, 700}) {
                for (int k = 0; k < length; ++k) {
                    ebbtide_push_double(&tape, k + 0.5);
                    ebbtide_push_byte(&tape, static_cast<std::int8_t>(k % 100));
                    ebbtide_push_pointer(&tape, &wrong);
                }
                for (int k = length - 1; k >= length / 3; --k) {
                    wrong += ebbtide_pop_pointer(&tape) != &wrong;
                    wrong += ebbtide_pop_byte(&tape) != k % 100;
                    wrong += ebbtide_pop_double(&tape) != k + 0.5;
                }
                ebbtide_close_tape(&tape);
            }
        });
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(faults, std::vector<int>(4));
}

/// Touches 1000 elements from the middle outwards, and adds 1 to each just after.
template <class Real> std::vector<Real> journalled(ebbtide_journal_mode mode) {
    std::vector<Real> array(1200);
    std::iota(array.begin(), array.end(), Real(0));
    const std::int64_t journal = ebbtide_open_journal(mode, sizeof(Real));
    ebbtide_touch(journal, &array[9], &array[8]);
    for (int k = 0; k < 500; ++k)
        for (Real* element : {&array[600 + k], &array[599 - k]}) {
            ebbtide_touch(journal, element, element);
            *element += 1;
        }
    ebbtide_touch(journal, &array[100], &array[1099]);
    ebbtide_touch(0, &array[0], &array[0]);
    ebbtide_close_journal(journal);
    return array;
}

TEST_F(Runtime, JournalsTreatEachElementOnce) {
    const auto restored = journalled<double>(EBBTIDE_RESTORE), cleared = journalled<double>(EBBTIDE_CLEAR);
    const auto added = journalled<double>(EBBTIDE_SET_ASIDE);
    const auto added_floats = journalled<float>(EBBTIDE_SET_ASIDE);
    for (int k = 0; k < 1200; ++k) {
        const bool touched = k >= 100 && k < 1100;
        ASSERT_EQ(restored[k], k);
        ASSERT_EQ(cleared[k], touched ? 1 : k);
        ASSERT_EQ(added[k], touched ? k + 1 : k);
        ASSERT_EQ(added_floats[k], added[k]);
    }
}

TEST_F(Runtime, AScatteredJournalLeavesWhatLiesBetweenAlone) {
    for (const ebbtide_journal_mode mode : {EBBTIDE_RESTORE, EBBTIDE_CLEAR, EBBTIDE_SET_ASIDE}) {
        std::vector<double> array(30000, 5);
        const std::int64_t journal = ebbtide_open_journal(mode, -static_cast<int>(sizeof(double)));
        for (int pass = 0; pass < 2; ++pass)
            for (std::size_t k = 0; k < array.size(); k += 3) {
                ebbtide_touch(journal, &array[k], &array[k + 1]);
                for (std::size_t m = 0; m < 3; ++m) array[k + m] += 1;
            }
        ebbtide_close_journal(journal);
        const double touched = mode == EBBTIDE_RESTORE ? 5 : mode == EBBTIDE_CLEAR ? 2 : 7;
        for (std::size_t k = 0; k < array.size(); ++k) ASSERT_EQ(array[k], k % 3 == 2 ? 7 : touched);
    }
}

TEST_F(Runtime, AScopeFreesWhatIsLeftInIt) {
    void* outer = ebbtide_allocate(10, 8);
    const std::size_t before = ebbtide_bytes_in_use();
    ebbtide_open_scope();
    std::vector<void*> blocks(5);
    for (void*& block : blocks) block = ebbtide_allocate(100, 8);
    for (const int k : {4, 0, 2}) ebbtide_free(blocks[k]);
    ebbtide_open_scope();
    ebbtide_allocate(1, 8);
    ebbtide_free(blocks[1]);
    ebbtide_close_scope();
    EXPECT_GT(ebbtide_bytes_in_use(), before);
    ebbtide_close_scope();
    EXPECT_EQ(ebbtide_bytes_in_use(), before);
    ebbtide_free(outer);
}

} // namespace
