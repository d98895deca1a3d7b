#include "driver/check/ranks/ranks_runner.h"

#include "driver/check/arguments.h"
#include "driver/check/ranks/joint.h"
#include "driver/words.h"

#include <deque>

namespace ebbtide::driver {
namespace {

/// It follows a definition of PARAMETERS and ARGUMENTS. The linker joins its four routines to the entries.
constexpr const char* main_program = R"(
#include "ebbtide_rank.h"
#include <omp.h>
#include <unistd.h>
typedef void Entry(PARAMETERS);
Entry ebbtide_entry0, ebbtide_entry1, ebbtide_entry2, ebbtide_entry3;
int main(void) {
    Entry* const entries[] = {ebbtide_entry0, ebbtide_entry1, ebbtide_entry2, ebbtide_entry3};
    ebbtide_rank_serve();
    char* memory = ebbtide_rank_map("values");
    const struct ebbtide_call* call = (const struct ebbtide_call*)memory;
    const int64_t* offsets = (const int64_t*)(call + 1);
    omp_set_dynamic(0);
    omp_set_num_threads((int)call->threads);
    alarm((unsigned)call->seconds);
    entries[call->entry](ARGUMENTS);
    ebbtide_rank_done();
}
)";

} // namespace

std::unique_ptr<StoppedRanks> start_callers(Bundle bundle, const Problem& problem, const Options& options,
                                            const Path& scratch) {
    std::vector<std::string> arguments(argument_count(problem.slots));
    for (std::size_t k = 0; k < arguments.size(); ++k)
        arguments[k] = "memory + offsets[" + std::to_string(k) + "]";
    const std::string name = "ebbtide_rank_main.c";
    bundle.texts[name] = "#define PARAMETERS " + joined(std::vector<std::string>(arguments.size(), "void*")) +
                         "\n#define ARGUMENTS " + joined(arguments) + main_program;
    ProgramPlan plan{.main = bundle.manifest.units.size(), .link_flags = options.link_flags};
    bundle.manifest.units.push_back({Unit::Role::Runtime, ir::Language::C, name});
    add_rank_runtime(bundle, true);
    for (const Entry entry : {Entry::Start, Entry::Original, Entry::Tangent, Entry::Adjoint})
        plan.aliases["ebbtide_entry" + std::to_string(static_cast<int>(entry))] = entry_name(entry);

    auto ranks = std::make_unique<StoppedRanks>(Launch{.program = build_program(bundle, plan, scratch),
                                                       .ranks = options.check.ranks,
                                                       .has_mpi = true,
                                                       .timeout_seconds = options.check.timeout_seconds});
    if (const std::optional<Absence> absence = ranks->start())
        throw ir::Refusal({},
                          "MPI did not start: rank " + std::to_string(absence->rank) + " " +
                              (absence->ending.empty() ? "did not follow the others" : absence->ending) +
                              last_output(absence->printed),
                          "see that MPIEXEC, or else mpirun, belongs to the compilers' MPI");
    return ranks;
}

State RanksRunner::call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const {
    std::deque<Arguments> arguments;
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        const SharedMemory& memory =
            arguments
                .emplace_back(slots_of(problem, rank), part_of(problem, values, rank),
                              part_of(problem, derivatives, rank))
                .memory();
        *memory.at<ebbtide_call>(0) = {static_cast<std::int64_t>(entry), threads, timeout_seconds_};
        memory.publish(ranks_.folder(rank) / "values");
    }
    const std::optional<RankFailure> failure = ranks_.run();
    std::vector<State> states;
    states.reserve(arguments.size());
    for (const Arguments& own : arguments) states.push_back(own.read());
    State state = join_states(std::move(states));
    if (failure) state.failure = failure->text;
    return state;
}

} // namespace ebbtide::driver
