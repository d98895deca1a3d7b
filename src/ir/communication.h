// What one call of MPI does. Each call has an External routine of its own, which holds this.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {

struct Communication {
    enum class Role {
        Message,    ///< Between two ranks.
        Collective, ///< Among all of a communicator.
        Progress,   ///< Starts or completes requests.
        Probe,      ///< Looks at a message, and leaves it.
        Remote,     ///< Reaches another rank's memory, about which nothing is known.
        Query,      ///< Has no effect but its results, so it may be repeated or dropped.
        Release,    ///< Frees a datatype or a communicator.
        Frame       ///< The runtime's own: it begins or ends a derivative, or shares a loop.
    };
    /// The user's call, or one of those in runtime/ebbtide_mpi.h.
    enum class Form { Original, Plain, Tangent, Forward, Reverse };

    struct Buffer {
        std::size_t position = 0; ///< Among the arguments.
        bool is_sent = false;
        bool is_received = false;
        /// How many elements are reached, in terms of the routine's parameters; null if that is not known.
        Expr reach;
    };

    std::string operation; ///< In lower case, without `mpi_`.
    Role role = Role::Query;
    Form form = Form::Original;
    std::vector<Buffer> buffers;
    bool outlives_call = false; ///< Its buffers are in use until a request is completed.
    bool takes_any_tag = false;
    /// Each stands for the values in messages that may be matched with one another, so that both ends agree
    /// on whether a derivative travels. A collective that only meets itself has none.
    VarSet channels;
    /// Channels whose waits may meet its request, so that the runtime must know it even if it is passive.
    VarSet neighbours;
    bool is_always_derived = false; ///< So are the routines that reach it.
    std::string obstacle;           ///< Why no derivative can pass, or empty.
};

/// The type of a parameter that takes one of MPI's handles or constants as it is.
inline std::shared_ptr<const ObjectType> any_handle(Type type) {
    static const auto handle = std::make_shared<const ObjectType>(ObjectType{.name = "handle"});
    return type == Type::Object ? handle : nullptr;
}

} // namespace ebbtide::ir
