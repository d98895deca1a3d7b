#include "driver/check/ranks/launcher.h"

#include "driver/process.h"
#include "driver/words.h"

#include <algorithm>
#include <array>
#include <sched.h>
#include <unistd.h>

namespace ebbtide::driver {
namespace {

std::optional<int> number_in(const std::string& variable) {
    const char* text = std::getenv(variable.c_str());
    char* end = nullptr;
    const long number = text ? std::strtol(text, &end, 10) : 0;
    if (!text || end == text || *end != '\0' || number < 0 || number > 1 << 30) return std::nullopt;
    return static_cast<int>(number);
}

/// Those of the compiler wrappers, such as OMPI_CC, are the user's.
bool describes_job(const std::string& variable) {
    constexpr std::array prefixes{"OMPI_MCA_",  "OMPI_COMM_",  "OMPI_APP_", "OMPI_ARGV",      "OMPI_COMMAND",
                                  "OMPI_FILE_", "OMPI_FIRST_", "OMPI_NUM_", "OMPI_UNIVERSE_", "OMPI_WORLD_",
                                  "PMIX_",      "PMI_",        "PRTE_",     "HYDI_",          "MPI_LOCAL"};
    return std::ranges::any_of(prefixes, [&](const char* prefix) { return variable.starts_with(prefix); });
}

} // namespace

std::optional<Place> leave_launched_job() {
    std::optional<Place> place;
    for (const std::string prefix : {"PMI_", "OMPI_COMM_WORLD_"})
        if (const auto rank = number_in(prefix + "RANK"), ranks = number_in(prefix + "SIZE"); rank && ranks)
            place = {*rank, *ranks};
    if (!place) return place;
    std::vector<std::string> variables;
    for (char* const* entry = environ; *entry; ++entry) variables.emplace_back(*entry);
    for (const std::string& variable : variables)
        if (describes_job(variable)) unsetenv(variable.substr(0, variable.find('=')).c_str());
    // The launcher may have bound this rank to one core, and it now works for all.
    if (cpu_set_t cores; sched_getaffinity(getppid(), sizeof cores, &cores) == 0)
        sched_setaffinity(0, sizeof cores, &cores);
    return place;
}

std::vector<std::string> launcher_command(int ranks) {
    const char* named = std::getenv("MPIEXEC");
    const std::optional<std::vector<std::string>> words = shell_words(named ? named : "");
    if (!words) throw ir::Refusal({}, "a quote is left open in MPIEXEC", "");
    std::vector<std::string> command = *words;
    if (command.empty()) command = {"mpirun"};
    const Path program = find_program(command.front());
    if (program.empty() || access(program.c_str(), X_OK) != 0)
        throw ir::Refusal({}, "MPI's launcher " + in_quotes(command.front()) + " was not found",
                          "install MPI, or name its launcher in MPIEXEC");
    command.front() = program;
    command.insert(command.end(), {"-n", std::to_string(ranks)});
    return command;
}

void set_up_mpi_environment(const std::string& scratch) {
    constexpr std::pair<const char*, const char*> settings[] = {
        // As root, and on fewer cores than ranks.
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_MCA_mpi_yield_when_idle", "1"},
        {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
        {"PRTE_MCA_hwloc_default_binding_policy", "none"},
        // Through shared memory alone, which the copies can have a duplicate of.
        {"OMPI_MCA_pml", "ob1"},
        {"OMPI_MCA_btl", "self,vader"},
        {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
        {"OMPI_MCA_smsc", "^cma,xpmem,knem"},
        {"OMPI_MCA_coll", "^hcoll,ucc,xhc"},
        {"OMPI_MCA_osc", "^ucx"},
        {"OMPI_MCA_mpi_add_procs_cutoff", "1024"},
        {"OMPI_MCA_mpi_warn_on_fork", "0"},
        {"MPIR_CVAR_CH4_CMA_ENABLE", "0"},
        {"MPIR_CVAR_CH4_XPMEM_ENABLE", "0"},
        {"MPIR_CVAR_NOLOCAL", "0"},
        {"UCX_TLS", "self,posix"},
        // MPI would start the drivers to list their devices, and the copies would lack the drivers' threads.
        {"HWLOC_COMPONENTS", "-opencl,-cuda,-nvml"},
        // A crash is `check`'s to report, and the end of the job need not wait.
        {"OMPI_MCA_opal_signal", ""},
        {"UCX_HANDLE_ERRORS", "none"},
        {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
        {"OMPI_MCA_ess_singleton_isolated", "1"}};
    for (const auto& [name, value] : settings) setenv(name, value, 1);
    // The ranks never reach MPI_Finalize, which would remove these files.
    for (const char* name : {"OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_orte_tmpdir_base"})
        setenv(name, scratch.c_str(), 1);
}

std::string rank_in_shell() {
    return "${OMPI_COMM_WORLD_RANK:-${PMIX_RANK:-${PMI_RANK:-${PALS_RANKID:-${SLURM_PROCID:?no variable "
           "gives the rank}}}}}";
}

} // namespace ebbtide::driver
