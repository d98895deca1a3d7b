// Watches a program's MPI calls through the profiling interface.
#pragma once

#include <functional>

namespace pmpi {

struct Event {
    /// `Wait` is any attempt to complete a transfer. A call that sends and blocks gives both.
    enum Kind { Send, Receive, Wait, Collective } kind;
    /// That this rank sends, or puts into the collective.
    long bytes = 0;
};
using Listener = std::function<void(Event)>;

/// It is told of each event before MPI is.
void set_listener(Listener listener);

struct Traffic {
    long messages = 0, bytes = 0;
};

/// What this rank sends during `job`, collectives included.
Traffic traffic_of(const std::function<void()>& job);

} // namespace pmpi
