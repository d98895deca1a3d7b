// Time loops and fixed-point loops that pass messages, written as the compiler writes them.
#include "program.h"

#include <array>
#include <cmath>
#include <cstdlib>
#include <random>
#include <thread>

namespace {

using namespace ranks;
using std::int64_t;
using Reals = std::vector<double>;

const auto world = MPI_COMM_WORLD;
const auto real = MPI_DOUBLE;
constexpr int64_t kilobyte = 1024, all_stored = -1;

struct Model {
    int64_t steps = 40;
    bool is_counted = true, passes_messages = true;
    int state_reals = 100;
    std::function<int(int64_t)> extra_reals = [](int64_t) { return 100; }; ///< That a step stores.
    /// These steps send a message that the next one receives, or the code after the loop.
    std::function<bool(int64_t)> crosses = [](int64_t) { return false; };
    int64_t allocating_step = -1;
    int64_t checkpoints = -1; ///< As from a directive.
    /// The master takes reports as they come, and its result depends on their order.
    bool has_race = false;
    const Model* inner = nullptr;
};

struct Outcome {
    Reals adjoint;
    int64_t replayed = 0, inconsistencies = 0;
    ebbtide_loop_report report = {};
};

class Adjoint {
public:
    Outcome outcome;

    Adjoint(const std::vector<Model>& models, int64_t memory) : memory_(memory) {
        outcome.adjoint = random_reals(4, 5);
        ebbtide_mpi_begin();
        for (const Model& model : models) sweep(model);
        ebbtide_mpi_turn(0);
        for (auto model = models.rbegin(); model != models.rend(); ++model) reverse(*model);
        ebbtide_mpi_end();
        ebbtide_last_loop(&outcome.report);
        ebbtide_close_tape(&tape_);
        for (void* block : blocks_) ebbtide_free(block);
        EXPECT_EQ(ebbtide_bytes_in_use(), 0U);
    }

private:
    const int64_t memory_;
    ebbtide_tape tape_ = {};
    Reals u_ = random_reals(4, 4), padding_ = Reals(20000);
    std::vector<void*> blocks_;
    /// A hash of the races so far, and what it was after each step of the first sweep.
    std::uint64_t history_ = 0;
    std::vector<std::uint64_t> histories_;

    void begin_step(const Model& model, int64_t loop) {
        if (!ebbtide_begin_step(loop, &tape_)) return;
        ebbtide_tape state = {};
        ebbtide_push_array(&state, padding_.data(), 8L * model.state_reals);
        ebbtide_push_array(&state, u_.data(), 32);
        ebbtide_push_long(&state, static_cast<int64_t>(history_));
        ebbtide_keep_checkpoint(loop, &state);
    }

    void race() {
        static std::mt19937 random(rank);
        std::this_thread::sleep_for(std::chrono::microseconds(random() % 100));
        for (int tag = 1; rank > 0 && tag <= 3; ++tag) ebbtide_mpi_send(&rank, 1, MPI_INT, 0, tag, world, "");
        if (rank > 0) return;
        std::array<int, 2> reports{};
        std::array<MPI_Request, 2> requests{};
        MPI_Status status;
        for (int k = 0; k < 2; ++k) {
            ebbtide_mpi_recv(&reports[k], 1, MPI_INT, MPI_ANY_SOURCE, 1, world, &status, "");
            history_ = 31 * history_ + reports[k];
        }
        for (int k = 0; k < 2; ++k)
            ebbtide_mpi_irecv(&reports[k], 1, MPI_INT, MPI_ANY_SOURCE, 2, world, &requests[k], "");
        for (int left_open = 2, index = 0, flag = 0; left_open > 0; left_open -= flag) {
            ebbtide_mpi_testany(2, requests.data(), &index, &flag, &status, "");
            history_ = 31 * history_ + (flag ? 2 * index + reports[index] : 7);
        }
        for (int k = 0; k < 2; ++k) {
            ebbtide_mpi_probe(MPI_ANY_SOURCE, 3, world, &status, "");
            ebbtide_mpi_recv(&reports[k], 1, MPI_INT, status.MPI_SOURCE, 3, world, &status, "");
            history_ = 31 * history_ + reports[k];
        }
    }

    void receive_late() {
        ebbtide_mpi_recv_fwd(&u_[3], 1, real, left, 9, world, MPI_STATUS_IGNORE, 8, "", &tape_);
    }

    void step(const Model& model, int64_t number) {
        if (number > 0 && model.crosses(number - 1)) receive_late();
        if (model.passes_messages) {
            std::array<MPI_Request, 2> requests{};
            ebbtide_mpi_irecv_fwd(&u_[1], &outcome.adjoint[1], 2, real, left, 0, world, &requests[0], 8, "",
                                  &tape_);
            ebbtide_mpi_isend_fwd(&u_[0], 1, real, right, 0, world, &requests[1], 8, "", &tape_);
            ebbtide_mpi_waitall_fwd(2, requests.data(), MPI_STATUSES_IGNORE, "", &tape_);
        }
        if (model.has_race) race();
        if (model.inner) sweep(*model.inner);
        const double angle = u_[1] + u_[3];
        ebbtide_push_double(&tape_, angle);
        u_[0] += 0.1 * std::sin(angle);
        ebbtide_push_array(&tape_, padding_.data(), 8L * model.extra_reals(number));
        if (model.crosses(number)) ebbtide_mpi_send_fwd(&u_[0], 1, real, right, 9, world, 8, "", &tape_);
    }

    void reverse_step(const Model& model, int64_t number) {
        Reals& ub = outcome.adjoint;
        if (model.crosses(number)) ebbtide_mpi_send_bwd(&ub[0], &tape_);
        ebbtide_pop_array(&tape_, padding_.data(), 8L * model.extra_reals(number));
        const double angleb = 0.1 * std::cos(ebbtide_pop_double(&tape_)) * ub[0];
        ub[1] += angleb;
        ub[3] += angleb;
        if (model.inner) reverse(*model.inner);
        if (model.passes_messages) {
            ebbtide_mpi_waitall_bwd(&tape_);
            ebbtide_mpi_isend_bwd(&ub[0], &tape_);
            ebbtide_mpi_irecv_bwd(&tape_);
        }
        if (number > 0 && model.crosses(number - 1)) ebbtide_mpi_recv_bwd(&ub[3], &tape_);
    }

    void sweep(const Model& model) {
        const int64_t loop =
            memory_ == all_stored
                ? 0
                : ebbtide_open_loop(&tape_, model.is_counted ? model.steps : -1, memory_, "model.c:7", 0);
        if (model.passes_messages) ebbtide_mpi_share_loop(loop);
        if (model.checkpoints >= 0) ebbtide_limit_checkpoints(loop, model.checkpoints);
        for (int64_t number = 0; number < model.steps; ++number) {
            begin_step(model, loop);
            step(model, number);
            if (model.has_race) histories_.push_back(history_);
            if (number == model.allocating_step)
                ebbtide_hold(loop, blocks_.emplace_back(ebbtide_allocate(1, 8)));
        }
        ebbtide_end_sweep(loop, &tape_);
        if (model.crosses(model.steps - 1)) receive_late();
        ebbtide_push_long(&tape_, loop);
    }

    void reverse(const Model& model) {
        const int64_t loop = ebbtide_pop_long(&tape_);
        if (model.crosses(model.steps - 1)) ebbtide_mpi_recv_bwd(&outcome.adjoint[3], &tape_);
        for (int64_t number = model.steps - 1; number >= 0; --number) {
            while (ebbtide_must_replay(loop, &tape_)) {
                ebbtide_tape state = {};
                if (ebbtide_rewind(loop, &state)) {
                    history_ = ebbtide_pop_long(&state);
                    ebbtide_pop_array(&state, u_.data(), 32);
                    ebbtide_pop_array(&state, padding_.data(), 8L * model.state_reals);
                }
                begin_step(model, loop);
                step(model, ebbtide_step_number(loop));
                ++outcome.replayed;
                if (model.has_race)
                    outcome.inconsistencies += history_ != histories_[ebbtide_step_number(loop)];
            }
            reverse_step(model, number);
        }
        ebbtide_close_loop(loop);
    }
};

Outcome run_checked(const std::vector<Model>& models, int64_t memory) {
    const Reals expected = Adjoint(models, all_stored).outcome.adjoint;
    const Outcome outcome = Adjoint(models, memory).outcome;
    EXPECT_EQ(outcome.adjoint, expected);
    EXPECT_EQ(outcome.inconsistencies, 0);
    return outcome;
}

std::function<int(int64_t)> always(int reals) {
    return [=](int64_t) { return reals; };
}

TEST(TimeLoops, StoringAllSendsLittleMoreThanTwiceTheOriginal) {
    for (const int64_t steps : {20, 100, 3000}) {
        bytes_sent = 0;
        EXPECT_EQ(Adjoint({{.steps = steps}}, 0).outcome.replayed, 0);
        EXPECT_LE(bytes_sent, 2.1 * 8 * steps);
        EXPECT_GE(bytes_sent, steps * 2 * 8);
    }
}

TEST(TimeLoops, EachRankKeepsToItsBudgetWhateverTheOthersHave) {
    const int64_t memory = std::array{60, 400, 30}[rank] * kilobyte;
    for (const bool is_counted : {true, false}) {
        const Outcome outcome = run_checked({{.steps = 150,
                                              .is_counted = is_counted,
                                              .state_reals = std::array{10, 9000, 50}[rank],
                                              .extra_reals = always(std::array{1500, 10, 100}[rank])}},
                                            memory);
        EXPECT_GT(outcome.replayed, 0);
        EXPECT_LE(outcome.report.peak_bytes, memory);
    }
}

TEST(TimeLoops, TheLargestStepAndTheLargestStateNeedNotFitTogether) {
    const Model model = {
        .steps = 12, .state_reals = rank == 0 ? 7000 : 10, .extra_reals = always(rank == 1 ? 9000 : 10)};
    EXPECT_LE(run_checked({model}, 100 * kilobyte).report.peak_bytes, 100 * kilobyte);
}

TEST(TimeLoops, RandomLoopsGiveTheBitsOfStoringAll) {
    int64_t with_replays = 0;
    for (unsigned seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 common(seed), own(3 * seed + rank + 1000);
        std::vector<Model> inner(3), models(1 + common() % 3);
        for (std::size_t k = 0; k < models.size(); ++k) {
            const int base = static_cast<int>(own() % 600), swing = static_cast<int>(own() % 2 * 40);
            models[k] = {.steps = int64_t(1 + common() % 60),
                         .is_counted = common() % 3 > 0,
                         .passes_messages = common() % 4 > 0,
                         .state_reals = int(own() % 900),
                         .extra_reals = [=](int64_t step) { return base + swing * int(step % 7); }};
            if (!models[k].passes_messages) {
                models[k].steps = int64_t(1 + own() % 60);
            } else if (common() % 3 == 0) {
                const bool is_shared = common() % 2;
                inner[k] = {.steps = int64_t(6 + (is_shared ? common : own)() % 8),
                            .passes_messages = is_shared};
                models[k].inner = &inner[k];
                models[k].steps = 8 + models[k].steps / 6;
            } else if (common() % 5 == 0) {
                models[k].checkpoints = int64_t(common() % 4);
            } else if (common() % 3 == 0 && rank == 1) {
                models[k].allocating_step = 0;
            }
        }
        with_replays += run_checked(models, int64_t(130 + own() % 100) * kilobyte).replayed > 0;
    }
    EXPECT_GT(with_replays, 30);
}

TEST(TimeLoops, ALoopThatOneRankShedsIsReplayedByAll) {
    const Model later = {.steps = 100, .passes_messages = false, .extra_reals = always(rank == 2 ? 1000 : 1)};
    EXPECT_EQ(run_checked({{.steps = 50}}, 100 * kilobyte).replayed, 0);
    EXPECT_GE(run_checked({{.steps = 50}, later}, 100 * kilobyte).report.recomputed, 50);
    run_checked({{.steps = 400, .state_reals = 500}, later}, 100 * kilobyte);
}

TEST(TimeLoops, TheDiskServesIfAllRanksHaveOne) {
    const Model model = {.steps = 120, .state_reals = 1000, .extra_reals = always(1000)};
    ebbtide_set_disk(::testing::TempDir().c_str(), (100 + 50 * rank) * kilobyte);
    const Outcome with_disk = run_checked({model}, 50 * kilobyte);
    EXPECT_GT(with_disk.report.disk_bytes, 0);
    if (rank == 1) ebbtide_set_disk(nullptr, 0);
    EXPECT_GT(run_checked({model}, 50 * kilobyte).replayed, with_disk.replayed);
    ebbtide_set_disk(nullptr, 0);
}

TEST(TimeLoops, ReplaysRepeatWildcardsTestsAndProbes) {
    EXPECT_GT(run_checked({{.steps = 60, .checkpoints = 4, .has_race = true}}, 0).replayed, 60);
}

TEST(TimeLoops, StepsStayStoredWhileMessagesCrossThem) {
    EXPECT_EQ(run_checked({{.crosses = [](int64_t) { return true; }, .checkpoints = 3}}, 0).replayed, 0);
    EXPECT_GT(run_checked({{.crosses = [](int64_t step) { return step < 3; }, .checkpoints = 3}}, 0).replayed,
              0);
    EXPECT_GT(
        run_checked({{.crosses = [](int64_t step) { return step == 39; }, .checkpoints = 0}}, 0).replayed, 0);
}

TEST(TimeLoops, RanksThatDisagreeStoreEveryStep) {
    EXPECT_EQ(run_checked({{.is_counted = rank > 0, .checkpoints = 3}}, 0).replayed, 0);
    ebbtide_mpi_set_team(MPI_COMM_SELF);
    EXPECT_EQ(run_checked({{.checkpoints = 3}}, 0).replayed, 0);
    ebbtide_mpi_set_team(MPI_COMM_NULL);
    EXPECT_EQ(run_checked({{.checkpoints = 3}}, 0).replayed, 0);
    ebbtide_mpi_set_team(world);
}

void sweep_alone(int64_t steps) {
    ebbtide_tape tape = {};
    ebbtide_mpi_begin();
    const int64_t loop = ebbtide_open_loop(&tape, steps, 0, "master.c:3", 0);
    ebbtide_mpi_share_loop(loop);
    for (int64_t k = 0; k < steps; ++k) EXPECT_FALSE(ebbtide_begin_step(loop, &tape));
    ebbtide_end_sweep(loop, &tape);
    ebbtide_close_loop(loop);
    ebbtide_mpi_end();
}

TEST(TimeLoops, AShortLoopNeedsNoOtherRank) {
    if (rank == 0) sweep_alone(26);
}

/// Returns the rounds that it took. The last rank announces no array.
int iterate(double rate, double& sum) {
    ebbtide_mpi_begin();
    const int64_t iteration = ebbtide_open_iteration("steady.c:5", 0, 1, 10, 0, 0, 0);
    ebbtide_mpi_share_iteration(iteration);
    int rounds = 0;
    do {
        sum = rate * sum + 1;
        if (rank < 2) ebbtide_watch(iteration, 0, EBBTIDE_LISTED, 8, &sum, &sum);
        ++rounds;
    } while (!ebbtide_has_converged(iteration));
    ebbtide_close_iteration(iteration);
    ebbtide_mpi_end();
    return rounds;
}

TEST(FixedPoints, AllRanksIterateUntilTheSlowestHasConverged) {
    const double rate = rank == 1 ? 0.9 : 0.1;
    double sum = 0;
    std::array<int, 2> rounds = {iterate(rate, sum)};
    EXPECT_NEAR(sum, 1 / (1 - rate), 1e-10);
    rounds[1] = -rounds[0];
    MPI_Allreduce(MPI_IN_PLACE, rounds.data(), 2, MPI_INT, MPI_MAX, world);
    EXPECT_EQ(rounds[0], -rounds[1]);
}

/// Each has a launch of its own, on two ranks. The rank that finds no fault waits for ever.
class Aborts : public ::testing::Test {
protected:
    std::array<double, 2> x{}, xd{};
    std::array<MPI_Request, 2> r{};
    void SetUp() override { ebbtide_mpi_begin(); }
    void TearDown() override {
        ebbtide_mpi_end();
        MPI_Barrier(world);
    }
};

TEST_F(Aborts, ARequestThatIsNeverCompleted) {
    if (rank == 0) return;
    ebbtide_mpi_isend_d(&x, &xd, 1, real, 0, 0, world, &r[0], 8, "halo.c:10");
    ebbtide_mpi_isend_d(&x, &xd, 1, real, 0, 1, world, &r[1], 8, "halo.c:11");
    ebbtide_mpi_wait_d(&r[1], MPI_STATUS_IGNORE, "halo.c:12");
}

TEST_F(Aborts, APersistentRequestFromOutside) {
    MPI_Send_init(&x, 1, real, 0, 0, world, &r[0]);
    if (rank == 1) ebbtide_mpi_start_d(&r[0], "halo.c:20");
}

TEST_F(Aborts, ADatatypeOfOtherNumbers) {
    if (rank == 1) ebbtide_mpi_send_d(&x, &xd, 2, MPI_FLOAT, 0, 0, world, 8, "halo.c:30");
}

TEST_F(Aborts, AnOperationWithoutARule) {
    if (rank == 1)
        ebbtide_mpi_allreduce_d(MPI_IN_PLACE, nullptr, &x, &xd, 1, MPI_DOUBLE_INT, MPI_MAXLOC, world, 8, "");
}

TEST_F(Aborts, ABudgetThatIsTooSmallOnOneRank) {
    Adjoint({{.extra_reals = always(1000)}}, (rank == 1 ? 6 : 100) * kilobyte);
}

TEST_F(Aborts, MessagesThatCrossDiscardedSteps) {
    Adjoint({{.crosses = [](int64_t step) { return step == 20; }, .checkpoints = 3}}, 0);
}

TEST_F(Aborts, MessagesThatCrossAllStepsOfASmallBudget) {
    Adjoint({{.crosses = [](int64_t) { return true; }}}, 20 * kilobyte);
}

TEST_F(Aborts, ARankThatDoesNotCome) {
    setenv("EBBTIDE_PATIENCE", "1", 1);
    if (rank == 1) sweep_alone(100);
}

TEST_F(Aborts, AnIterationThatDivergesOnOneRank) { iterate(rank == 1 ? 2 : 0.5, x[0]); }

} // namespace
