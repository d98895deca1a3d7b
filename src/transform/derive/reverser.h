// Reverse mode, statement by statement. The parts are in reverse_statements, reverse_storage, reverse_calls,
// reverse_rules, reverse_kernels, messages and steady/reverse.
#pragma once

#include "analysis/liveness.h"
#include "ir/build.h"
#include "transform/derive/availability.h"
#include "transform/derive/chain_rule.h"
#include "transform/derive/derivation.h"
#include "transform/derive/sweeps.h"

namespace ebbtide::transform {

class SteadyLoop;

/// What a parameter of `g_fwd` or `g_bwd` stands for.
struct Slot {
    enum class Role {
        Original,
        Shadow,
        Seed,
        Result, ///< The shadow of a handle that `g` returns.
        Extent, ///< A bound that `g_fwd` gives out and `g_bwd` takes, since it cannot evaluate it again.
        Tape
    } role = Role::Original;
    std::size_t position = 0; ///< Among the parameters of `g`, unless there is a `global`.
    ir::Var global;
    ir::Type type = ir::Type::I32; ///< Of an Extent.
};

struct SplitRoutine {
    std::string forward, reverse; ///< Keys of the program.
    std::vector<Slot> forward_slots, reverse_slots;
};

/// Gives the two halves of a callee, for a caller that changes so much between them.
using Splitter = std::function<const SplitRoutine&(const std::string& key, const Context&, const Losses&)>;

/// What is the same for every statement of one routine.
struct ReversedRoutine {
    Derivation& derivation;
    const ir::Routine& original;
    Shadows& shadows;
    ChainRule& chain;
    const analysis::Liveness& liveness;
    Splitter split;
    ir::VarSet retained; ///< Pooled arrays that the reverse sweep frees, since it reads them.
    ir::VarSet scoped;   ///< Arrays whose shadows exist in the reverse sweep only.
    ir::VarSet computed; ///< What the forward sweep is known to compute, rather than drop as dead.
    ir::VarMap<std::vector<ir::Dimension>> shadow_bounds;
    int loops_around = 0; ///< The most that one of its calls stands in, the callers' included.

    const Losses* lost = nullptr; ///< Null for the head, whose reverse sweep follows at once.
    bool is_concurrent = false;   ///< Other threads may run it at the same time.
    bool is_reread = false;       ///< The code is an iteration at a steady state, which is stored whole.
    ir::VarSet replayed;          ///< What the replays of its time loops take from outside.
    std::vector<ir::Diagnostic> obstacles; ///< Why some of those loops have no checkpoints.
    bool is_stranded = false;              ///< Storage that one of them needs is gone by the reverse sweep.

    /// Whether the reverse sweep gets the variable back by undoing each overwrite.
    bool restores(const ir::Var& var) const;
};

/// Values in memory that will be overwritten are copied to scalars where they are used; scalars and pointers
/// are then saved where they are overwritten. So the reverse sweep never writes the user's data.
class Reverser {
public:
    /// Where saved values go.
    enum class Store {
        Variables, ///< The code runs once, and its reverse follows in the same scope.
        Tape,
        Arrays ///< One element for each iteration of a parallel nest.
    };

    Reverser(ReversedRoutine& routine, const Availability& available, ir::Var tape, Store store)
        : routine_(routine), available_(available), tape_(std::move(tape)), store_(store) {}

    Step reverse(const ir::Block& block, Ending ending);
    /// The routine's body. The reverse sweep starts with `first` and ends with `last`.
    Step reverse_routine(ir::Block first, ir::Block last, Ending ending);

private:
    /// Perfectly nested independent loops with bounds that do not depend on each other.
    struct Nest {
        std::vector<const ir::Stmt*> loops;
        std::vector<ir::Stmt>
            headers; ///< The loops without bodies, with bounds that the reverse sweep can read.
        const ir::Block& body() const { return loops.back()->body; }
    };
    /// One way to reverse a nest, and how many arrays of its size that stores.
    struct Plan {
        Steps steps;
        double arrays_stored = 0;
        double stencils_redone = 0; ///< Their cost, in arrays.
    };

    using Copies = std::map<ir::Expr, ir::Expr, ir::ByStructure>;

    void add_steps(const ir::Stmt& stmt, Steps& steps);
    void add_assignment(const ir::Stmt& stmt, Steps& steps);
    void add_storage(const ir::Stmt& stmt, Steps& steps);
    void add_mirror(ir::Stmt mirror, const ir::Stmt& at, Steps& steps);
    void add_passive(const ir::Stmt& stmt, Steps& steps);
    void add_message(const ir::Stmt& call, Steps& steps);
    void add_rule(const ir::Stmt& call, const ir::Rule& rule, Steps& steps);
    ir::Expr entry_value(const ir::Stmt& call, std::size_t position, const ir::Rule& rule,
                         const ir::Var& parameter, ir::Block& before, Steps& steps);
    ir::Block clear_seed(const ir::Stmt& call, std::size_t position);
    void add_branch(const ir::Stmt& stmt, Steps& steps);
    void add_choice(ir::Expr test, const ir::Stmt& stmt, Step then, Step otherwise, Steps& steps);
    void add_serial_loop(const ir::Stmt& loop, Steps& steps);
    void add_steady_loop(const ir::Stmt& loop, Steps& steps);
    Step reverse_at_solution(ir::Block block, const ir::Stmt& loop, const SteadyLoop& steady);
    void add_watch(const ir::Stmt& watch, Steps& steps);
    void add_call(const ir::Stmt& call, const Context& context, Steps& steps);
    Losses losses_after(const ir::Stmt& call) const;
    bool add_kernel(const ir::Stmt& loop, Steps& steps);

    bool may_often_be_short(const Nest& nest) const;
    void add_with_short_version(const Nest& nest, Steps when_long, Steps& steps);
    std::optional<Plan> store_per_iteration(const Nest& nest, bool keep_library_calls);
    std::optional<Plan> replay_iterations(const Nest& nest, bool whole_arrays_allowed);
    ir::Block replayed_body(const Nest& nest);
    std::optional<ir::Var> add_snapshot(const Nest& nest, const ir::Block& body, const ir::Var& array,
                                        bool whole_allowed, Plan& plan);
    ir::Stmt enclosed(const Nest& nest, ir::Block body) const;
    Step kernel_step(const Nest& nest, ir::Block forward_body, ir::Block reverse_body,
                     const std::string& remark);

    Step forward_step(ir::Stmt stmt) const;
    Step reverse_step(ir::Block reverse) const;
    bool restores(const ir::Var& var) const { return routine_.restores(var); }
    ir::VarSet restorables_in(const ir::VarSet& variables) const;
    /// A new scalar that holds the expression's present value.
    ir::Expr kept(const ir::Expr& value, const std::string& name, const ir::Position& position,
                  Steps& steps) const;
    /// The loop without its body, and with bounds that the reverse sweep can evaluate.
    ir::Stmt header_of(const ir::Stmt& loop, const ir::Stmt& at, Steps& steps) const;
    /// Makes `reverse` read kept copies of the values that `stmt` or later code overwrites, and of
    /// `also_lost`.
    Copies keep_lost_values(ir::Block& reverse, const ir::Stmt& stmt, const ir::VarSet& also_lost,
                            Steps& steps) const;
    /// Zeroes the shadows of what does not outlive an iteration of `loop`.
    ir::Block clear_iteration_shadows(const ir::Stmt& loop);
    std::pair<ir::Stmt, ir::Stmt> save(const ir::Var& var) const;
    bool needs_reversing(const ir::Stmt& stmt) const;

    ReversedRoutine& routine_;
    const Availability& available_;
    ir::Var tape_;
    Store store_;
    Saver save_in_array_;
    bool in_loop_ = false;
    bool in_kernel_ = false;
    bool keeps_library_calls_ = false;
};

} // namespace ebbtide::transform
