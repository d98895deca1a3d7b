// What generated code can ask of the runtime library.
#pragma once

#include "ir/ir.h"

#include <string_view>

namespace ebbtide::ir {

/// Services of the runtime library; its headers describe each.
enum class Runtime {
    None,
    CloseTape,
    PushArray,
    PopArray,
    Prefetch,
    OpenJournal,
    Touch,
    CloseJournal,
    OpenLoop,
    BeginStep,
    KeepCheckpoint,
    Hold,
    Record,
    EndSweep,
    HasReplays,
    MustReplay,
    Rewind,
    StepNumber,
    Recall,
    LoopJournal,
    LimitCheckpoints,
    CloseLoop,
    Keep,
    PutBack,
    Locate,
    Stop,
    StoreAll,
    BeginRereading,
    Reread,
    EndRereading,
    OpenIteration,
    Watch,
    WatchValue,
    HasConverged,
    CloseIteration,
    ProfileOpen,
    ProfileName,
    ProfileEnter,
    ProfileLeave,
    ProfileStore,
    ProfileClose,
    FlushDenormals,
    RestoreDenormals,
    CaptureArray,
    Stride,
    BeginCuda,
    BeginOpenCl,
    BeginOpenAcc,
    EndDevice,
    DeviceDeclare,
    DeviceForget,
    DeviceKnows,
    DeviceStride,
    DeviceLend,
    DeviceRelease,
    KernelReads,
    KernelWrites,
    KernelQueue,
    HostReads,
    HostWrites,
    HostUses,
    HostUsesAll,
};

/// What a service takes: a number by value, the Op::Text of a string, or an Address.
enum class Passing { I32, I64, F64, Text, Tape, Read, Written };

struct Service {
    Runtime id;
    std::string_view name; ///< In the text form; with `ebbtide_` before it, in C and Fortran.
    std::string_view part; ///< Of the runtime, which a program that calls it must link.
    std::vector<Passing> parameters;
    std::optional<Type> result = {};
};

const Service& info(Runtime service);
std::optional<Runtime> service_named(std::string_view name);
/// Of those that are numbers.
std::optional<Type> type_of(Passing passing);
/// Whether it tells a device's runtime who uses which data. Such calls mean nothing on the host alone.
inline bool serves_device(Runtime service) { return service >= Runtime::BeginCuda; }
/// The tapes and arrays that a call changes.
std::vector<Var> written_by_service(const Stmt& call);

/// What DeviceDeclare says that an array holds.
enum class Contents { Undefined, Zeros, Values };

/// What a journal does with each element the first time that it is touched, and when it is closed.
enum class JournalMode {
    Restore,  ///< Saves it; puts it back.
    Clear,    ///< Zeroes it; nothing.
    SetAside, ///< Saves and zeroes it; adds it back.
};

} // namespace ebbtide::ir
