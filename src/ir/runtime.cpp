#include "ir/runtime.h"

#include <algorithm>

namespace ebbtide::ir {
namespace {

const std::vector<Service>& services() {
    using enum Passing;
    static const std::vector<Service> table = {
        {Runtime::None, "none", "", {}},
        {Runtime::CloseTape, "close_tape", "tape", {Tape}},
        {Runtime::PushArray, "push_array", "tape", {Tape, Read, I64}},
        {Runtime::PopArray, "pop_array", "tape", {Tape, Written, I64}},
        {Runtime::Prefetch, "prefetch", "tape", {Read, I64}},

        {Runtime::OpenJournal, "open_journal", "journal", {I32, I32}, Type::I64},
        {Runtime::Touch, "touch", "journal", {I64, Read, Read}},
        {Runtime::CloseJournal, "close_journal", "journal", {I64}},

        {Runtime::OpenLoop, "open_loop", "loop", {Tape, I64, I64, Text, I32}, Type::I64},
        {Runtime::BeginStep, "begin_step", "loop", {I64, Tape}, Type::I32},
        {Runtime::KeepCheckpoint, "keep_checkpoint", "loop", {I64, Tape}},
        {Runtime::Hold, "hold", "loop", {I64, Read}},
        {Runtime::Record, "record", "loop", {I64, Tape}},
        {Runtime::EndSweep, "end_sweep", "loop", {I64, Tape}},
        {Runtime::HasReplays, "has_replays", "loop", {I64}, Type::I32},
        {Runtime::MustReplay, "must_replay", "loop", {I64, Tape}, Type::I32},
        {Runtime::Rewind, "rewind", "loop", {I64, Tape}, Type::I32},
        {Runtime::StepNumber, "step_number", "loop", {I64}, Type::I64},
        {Runtime::Recall, "recall", "loop", {I64, Tape}},
        {Runtime::LoopJournal, "loop_journal", "loop", {I64, I32, I32}, Type::I64},
        {Runtime::LimitCheckpoints, "limit_checkpoints", "loop", {I64, I64}},
        {Runtime::CloseLoop, "close_loop", "loop", {I64}},

        {Runtime::Keep, "keep", "steady", {Tape, I32, Read, Read}},
        {Runtime::PutBack, "put_back", "steady", {Tape}},
        {Runtime::Locate, "locate", "steady", {Read}, Type::I64},
        {Runtime::Stop, "stop", "steady", {Text}},
        {Runtime::StoreAll, "store_all", "steady", {I32}},
        {Runtime::BeginRereading, "begin_rereading", "steady", {Tape}, Type::I64},
        {Runtime::Reread, "reread", "steady", {I64, Tape}},
        {Runtime::EndRereading, "end_rereading", "steady", {I64, Tape}},
        {Runtime::OpenIteration, "open_iteration", "steady", {Text, I32, I32, I64, F64, F64, I64}, Type::I64},
        {Runtime::Watch, "watch", "steady", {I64, I32, I32, I32, Read, Read}},
        {Runtime::WatchValue, "watch_value", "steady", {I64, I32, I32, F64}},
        {Runtime::HasConverged, "has_converged", "steady", {I64}, Type::I32},
        {Runtime::CloseIteration, "close_iteration", "steady", {I64}},

        {Runtime::ProfileOpen, "profile_open", "profile", {Text, I32}, Type::I32},
        {Runtime::ProfileName, "profile_name", "profile", {I32, Text}},
        {Runtime::ProfileEnter, "profile_enter", "profile", {I32, I32}},
        {Runtime::ProfileLeave, "profile_leave", "profile", {}},
        {Runtime::ProfileStore, "profile_store", "profile", {I32, I32, I64}},
        {Runtime::ProfileClose, "profile_close", "profile", {}},

        {Runtime::FlushDenormals, "flush_denormals", "denormals", {}},
        {Runtime::RestoreDenormals, "restore_denormals", "denormals", {}},
        {Runtime::CaptureArray, "capture_array", "tunable", {Read, I64, I64, I32}},
        {Runtime::Stride, "stride", "tunable", {Read, Read, I32}, Type::I64},

        {Runtime::BeginCuda, "cuda_begin", "cuda", {}},
        {Runtime::BeginOpenCl, "opencl_begin", "opencl", {}},
        {Runtime::BeginOpenAcc, "openacc_begin", "openacc", {}},
        {Runtime::EndDevice, "device_end", "device", {}},
        {Runtime::DeviceDeclare, "device_declare", "device", {Read, I64, I32}},
        {Runtime::DeviceForget, "device_forget", "device", {Read}},
        {Runtime::DeviceKnows, "device_knows", "device", {Read}, Type::I32},
        {Runtime::DeviceStride, "device_stride", "device", {Read, Read, I32}, Type::I64},
        {Runtime::DeviceLend, "device_lend", "device", {Read, I64, I64, I32}},
        {Runtime::DeviceRelease, "device_release", "device", {Read, I64, I64, I32}},
        {Runtime::KernelReads, "kernel_reads", "device", {Read, I64, I64, I32}},
        {Runtime::KernelWrites, "kernel_writes", "device", {Read, I64, I64, I32}},
        {Runtime::KernelQueue, "kernel_queue", "device", {Text}, Type::I32},
        {Runtime::HostReads, "host_reads", "device", {Read, I64, I64, I32}},
        {Runtime::HostWrites, "host_writes", "device", {Read, I64, I64, I32}},
        {Runtime::HostUses, "host_uses", "device", {Read, I32}},
        {Runtime::HostUsesAll, "host_uses_all", "device", {}},
    };
    return table;
}

} // namespace

const Service& info(Runtime service) { return *std::ranges::find(services(), service, &Service::id); }

std::optional<Runtime> service_named(std::string_view name) {
    const auto found = std::ranges::find(services(), name, &Service::name);
    return found == services().end() ? std::nullopt : std::optional(found->id);
}

std::optional<Type> type_of(Passing passing) {
    switch (passing) {
    case Passing::I32: return Type::I32;
    case Passing::I64: return Type::I64;
    case Passing::F64: return Type::F64;
    default: return std::nullopt;
    }
}

std::vector<Var> written_by_service(const Stmt& call) {
    std::vector<Var> written;
    const std::vector<Passing>& parameters = info(call.runtime).parameters;
    for (std::size_t k = 0; k < parameters.size(); ++k)
        if (parameters[k] == Passing::Tape || parameters[k] == Passing::Written)
            written.push_back(call.arguments[k]->var);
    return written;
}

} // namespace ebbtide::ir
