// The probe: a routine beside the head, with the head's parameters, that the head calls on entry. It takes
// steps as runtime/ebbtide_probe.c tells it to. It is built as IR, so the printers see to structures, privacy
// and linkage.
#pragma once

#include "driver/check/signature.h"

namespace ebbtide::driver {

inline constexpr const char* probe_name = "ebbtide_probe_routine";

namespace step {
inline constexpr int original = 1;
inline constexpr int tangent = 2;
inline constexpr int adjoint = 3;
/// Makes the derivative arguments. Needs: a visit of the values of each slot that has a derivative.
inline constexpr int prepare = 4;
inline int values_of(std::size_t slot) { return 5 + 2 * static_cast<int>(slot); }
/// Not for one that `has_twin`.
inline int derivatives_of(std::size_t slot) { return values_of(slot) + 1; }
inline std::size_t slot_of(std::int64_t step) { return (step - values_of(0)) / 2; }
} // namespace step

/// What the program's text says of the rows at a pointer.
enum class Hint {
    None,
    Cover,   ///< The head keeps within these, which may be more than there are.
    Inside,  ///< It keeps within these, and they exist.
    Declared ///< These are all.
};

/// A place in a slot's subscripts where the probe asks how many rows there are.
struct Question {
    std::optional<std::size_t> dimension; ///< None for a structure as a whole.
    ir::Var holder;                       ///< The slot's variable, or the owner that has this dimension.
    bool holds_pointers = false;
};
/// By level, outermost first.
std::vector<Question> questions_of(const Problem& problem, const ir::Var& var);

/// Whether its derivative lies in the runtime's copy of its memory, and not in a variable of the probe.
bool has_twin(const Problem& problem, const Slot& slot);
/// Whether the head may give it other bounds. The step `prepare` then takes those from the answers of level
/// 0.
bool is_sized_by_head(const Problem& problem, const Slot& slot);

/// The variables with derivatives, and whatever else the probe can safely watch. Throws ir::Refusal.
Problem pose_live_problem(const Resolved& resolved, const CheckOptions& options);

/// `tangent` and `adjoint` are keys of `program`, which also holds the head.
void add_probe(ir::Program& program, const Problem& problem, const std::string& tangent,
               const std::string& adjoint);
/// Adds `ebbtide_head`, a public routine that calls the head.
void add_public_head(ir::Program& program, const Resolved& head);
/// A public generated routine without a body, beside the head and with copies of its parameters.
ir::Routine routine_like(const ir::Routine& head, const std::string& name, ir::VarMap<ir::Var>& copies);
} // namespace ebbtide::driver
