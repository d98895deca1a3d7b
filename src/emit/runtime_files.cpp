#include "emit/runtime_files.h"

#include "emit/writer.h"
#include "ir/build.h"

namespace ebbtide::emit {
namespace {

OutputFile embedded(const std::string& name) {
    static const std::map<std::string, const char*> texts = {
#include "runtime_text.inc"
    };
    const bool fortran = name.find(".f90") != std::string::npos;
    return {.name = name,
            .text = texts.at(name),
            .language = fortran ? ir::Language::Fortran : ir::Language::C,
            .is_header = name.ends_with(".h"),
            .is_runtime = true};
}

std::string family_of(ir::Type type) { return ir::is_real(type) ? "real" : "integer"; }

/// Keeps or drops what stands between each line `opening` and the next line @END@.
std::string with_sections(std::string text, const std::string& opening, bool keep) {
    const std::string closing = "@END@\n";
    for (std::size_t start = text.find(opening); start != std::string::npos; start = text.find(opening)) {
        const std::size_t inside = start + opening.size() + 1;
        const std::size_t end = text.find(closing, inside);
        text.replace(start, end + closing.size() - start, keep ? text.substr(inside, end - inside) : "");
    }
    return text;
}

OutputFile array_module(const ArrayKind& kind) {
    std::vector<std::string> deferred, from_lower, bounds;
    for (int d = 1; d <= kind.rank; ++d) {
        deferred.emplace_back(":");
        from_lower.push_back((d % 4 == 0 ? "&\n      lower(" : "lower(") + std::to_string(d) + "):");
        bounds.push_back(from_lower.back() + "upper(" + std::to_string(d) + ")");
    }
    const bool scalar = kind.rank == 0;
    const std::string sized = family_of(kind.type) + "(" + std::to_string(ir::bytes_of(kind.type)) + ")";
    const std::map<std::string, std::string> values = {
        {"@MODULE@", module_of(kind)},
        {"@TYPE@", kind.type == ir::Type::Bool ? "logical" : sized},
        {"@RANK@", std::to_string(kind.rank)},
        {"@DEFERRED@", scalar ? "" : "(" + join(deferred) + ")"},
        {"@FROM_LOWER@", scalar ? "" : "(" + join(from_lower) + ")"},
        {"@BOUNDS@", scalar ? "" : "(" + join(bounds) + ")"},
        {"@EXTENTS@", scalar ? "" : ", extents"}};
    OutputFile file = embedded("ebbtide_array.f90.in");
    file.name = module_of(kind) + ".f90";
    file.text = with_sections(file.text, "@IF_LOGICAL@", kind.type == ir::Type::Bool);
    file.text = with_sections(file.text, "@IF_NUMBER@", kind.type != ir::Type::Bool);
    for (const auto& [placeholder, value] : values) file.text = replace_all(file.text, placeholder, value);
    return file;
}

} // namespace

void RuntimeNeeds::add(const RuntimeNeeds& more) {
    pool |= more.pool;
    tapes |= more.tapes;
    parts.insert(more.parts.begin(), more.parts.end());
    vector_maths |= more.vector_maths;
    fortran_module |= more.fortran_module;
    arrays.insert(more.arrays.begin(), more.arrays.end());
}

std::string runtime_text(const std::string& name) { return embedded(name).text; }

std::string module_of(const ArrayKind& kind) {
    const std::string sized = family_of(kind.type) + std::to_string(ir::bytes_of(kind.type));
    return "ebbtide_" + (kind.type == ir::Type::Bool ? "logical" : sized) + "_" + std::to_string(kind.rank) +
           "d";
}

std::vector<OutputFile> runtime_files(const RuntimeNeeds& needs) {
    const bool fortran = needs.fortran_module || !needs.arrays.empty();
    const bool loops = needs.parts.contains("loop");
    const bool steady = needs.parts.contains("steady");
    const bool mpi = needs.parts.contains("mpi");
    const bool device = needs.parts.contains("device");
    const bool tunable = needs.parts.contains("tunable");
    const bool jacobians = needs.parts.contains("jacobian") || needs.parts.contains("jacobians");
    const bool tapes =
        jacobians || needs.tapes || needs.parts.contains("tape") || steady || loops || fortran || mpi;
    const bool journals = needs.parts.contains("journal") || loops;
    std::vector<OutputFile> files;
    if (needs.parts.contains("emulator"))
        for (const char* name : {"ebbtide_cuda.h", "ebbtide_cuda_intrinsics.h", "ebbtide_cuda_threads.h"})
            files.push_back(embedded(name));
    if (needs.vector_maths) files.push_back(embedded("ebbtide_math.h"));
    if (needs.pool || tapes || journals || device || tunable || needs.parts.contains("profile"))
        for (const std::string part : {"runtime.h", "internal.h", "arenas.h", "pool.c"})
            files.push_back(embedded("ebbtide_" + part));
    if (tapes) files.push_back(embedded("ebbtide_tape.c"));
    if (journals) files.push_back(embedded("ebbtide_journal.c"));
    if (loops)
        for (const std::string part : {"loop.h", "schedule.h", "agreement.c", "budget.c", "checkpoints.c",
                                       "disk.c", "ledger.c", "log.c", "loop.c", "regions.c", "schedule.c"})
            files.push_back(embedded("ebbtide_" + part));
    if (steady)
        for (const char* name : {"ebbtide_convergence.c", "ebbtide_steady.c"})
            files.push_back(embedded(name));
    if (needs.parts.contains("profile"))
        for (const char* name : {"ebbtide_profile.h", "ebbtide_profile.c", "ebbtide_profile_report.c"})
            files.push_back(embedded(name));
    if (mpi) {
        files.push_back(embedded("ebbtide_mpi.h"));
        for (const std::string part :
             {"internal.h", "choices.c", "collectives.c", "completion.c", "exchange.c", "layout.c",
              "messages.c", "reach.h", "records.c", "requests.c", "reverse.c", "staging.c", "team.c",
              "transfer.c", "weights.c"})
            files.push_back(embedded("ebbtide_mpi_" + part));
    }
    if (device)
        for (const std::string part :
             {".h", "_backend.h", "_internal.h", ".c", "_mirrors.c", "_streams.c", "_checkpoints.c"})
            files.push_back(embedded("ebbtide_device" + part));
    if (needs.parts.contains("cuda"))
        for (const char* name : {"ebbtide_device_cuda.h", "ebbtide_device_cuda.cu"})
            files.push_back(embedded(name));
    if (needs.parts.contains("opencl"))
        for (const char* name : {"ebbtide_device_opencl.h", "ebbtide_device_opencl.c"})
            files.push_back(embedded(name));
    if (needs.parts.contains("opencl") || tunable)
        for (const char* name : {"ebbtide_opencl_api.h", "ebbtide_opencl_api.c"})
            files.push_back(embedded(name));
    if (needs.parts.contains("denormals") || tunable) files.push_back(embedded("ebbtide_denormals.c"));
    if (tunable)
        for (const std::string part :
             {"tunable.h", "tuning.h", "json.h", "blueprint.c", "capture.c", "formula.c", "json.c",
              "platform_cpu.c", "platform_cuda.c", "platform_opencl.c", "text.c", "tunable.c",
              "tunable_cpu.c", "wisdom.c"})
            files.push_back(embedded("ebbtide_" + part));
    if (tunable && device) files.push_back(embedded("ebbtide_tunable_device.c"));
    if (needs.parts.contains("openacc")) files.push_back(embedded("ebbtide_device_openacc.c"));
    if (jacobians)
        for (const std::string part :
             {"jacobian.h", "sparsity.h", "jacobian.c", "jacobian_layout.c", "jacobian_market.c",
              "sparsity_colours.c", "sparsity_lists.c", "sparsity_ranks.c", "sparsity_sets.c"})
            files.push_back(embedded("ebbtide_" + part));
    if (needs.parts.contains("mpi_jacobian")) files.push_back(embedded("ebbtide_mpi_jacobian.c"));
    if (needs.parts.contains("jacobians")) files.push_back(embedded("ebbtide_jacobians.f90"));
    if (fortran) files.push_back(embedded("ebbtide_runtime.f90"));
    if (fortran && device) files.push_back(embedded("ebbtide_devices.f90"));
    if (fortran && mpi)
        for (const char* name : {"ebbtide_mpi_fortran.c", "ebbtide_mpi.f90"}) files.push_back(embedded(name));
    for (const ArrayKind& kind : needs.arrays) files.push_back(array_module(kind));
    return files;
}

} // namespace ebbtide::emit
