// The pieces of original code from which both derivatives of a fixed-point loop are made.
//
// The loop runs as it stands. Further iterations follow at its solution, with no side effects, and are
// undone: the rest of the one that it left, a period of whole ones, and another up to where it left. The
// derivative of that period is repeated until it changes nothing.
#pragma once

#include "transform/derive/saved_state.h"
#include "transform/derive/steady/carried.h"
#include "transform/derive/steady/slice.h"

namespace ebbtide::transform {

/// Whether the loop is marked, and sets a variable that carries a derivative.
bool is_steady(const ir::Stmt& loop, const Derivation& derivation, const Shadows& shadows);

/// Those of `arrays` whose frees may wait for the reverse sweep. A fixed-point loop frees its own as it goes,
/// and a zeroed block is zeroed again for each reading of a stored iteration, as a shadow must be.
ir::VarSet retainable(ir::VarSet arrays, const ir::Program& program, const ir::Block& body);

class SteadyLoop {
public:
    /// `liveness` knows `loop`. Notes in `derivation` what cannot be done.
    SteadyLoop(Derivation& derivation, ir::Language language, const ir::Stmt& loop, Shadows& shadows,
               const analysis::Liveness& liveness);

    /// The loop itself. It leaves `passes()` at the number of iterations that it began.
    ir::Block solve() const;
    ir::Block rest_of_iteration() const;
    /// With calls of Runtime::Watch on the original arrays.
    ir::Block iteration() const;
    /// Runs `pass`, which is made from `iteration`, for one period, and leaves its length in `period()`.
    ir::Block for_one_period(ir::Block pass) const;
    ir::Block back_to_way_out() const;

    /// Code to go around those further iterations that leaves all values as they were. It nests.
    Transfer undoing() const;
    ir::Stmt finish_undoing() const;
    /// Generated code, less the side effects of its callees.
    ir::Block quietly(ir::Block code) const;

    ir::Block open_test(const ir::Expr& passes) const;
    /// Sets `converged()`, after a round.
    ir::Block test() const;
    ir::Stmt close_test() const;
    /// A call of Runtime::Watch from `iteration`, on the shadows.
    static ir::Stmt on_shadows(ir::Stmt watch, Shadows& shadows);

    /// Ends the program with a message that names the loop.
    ir::Stmt failure(const std::string& message) const;

    const Handles& handles() const { return handles_; }
    const ir::VarSet& live() const { return live_; } ///< Of what it sets: read by what follows an iteration.
    bool has_period() const { return !period_rule_.is_one(); }
    ir::Expr passes() const;
    ir::Expr period() const;
    ir::Expr converged() const;
    const ir::Var& tester() const { return tester_; }

private:
    /// For a variable that a test may leave alone: whether it was set in the loop, and in the period.
    struct Updates {
        ir::Var in_loop, in_period;
    };

    void find_watched();
    void refuse_moving_storage() const;
    ir::Block advance(std::int64_t passes) const;
    ir::Block statements(std::size_t first, std::size_t end) const;
    ir::Block keeping(ir::Block code) const;
    ir::Expr left_by(std::int64_t first, std::int64_t last) const;
    bool is_listed(const ir::Var& var) const;
    std::vector<ir::Expr> watch_arguments(const ir::Var& var) const;

    Derivation& derivation_;
    ir::Language language_;
    const ir::Stmt& loop_;
    Shadows& shadows_;

    Stages stages_;
    std::int64_t first_inner_way_ = 1; ///< The first way out that has statements before it.
    analysis::Effects effects_;        ///< Of `stages_`.
    ir::VarSet live_;
    Handles handles_;
    Period period_rule_;
    ir::VarMap<int> watched_; ///< With their groups.
    ir::VarMap<Updates> updates_;

    ir::Var passes_, period_, converged_, tester_, kept_;
    ir::Var index_; ///< Stands for the loop's, if the further iterations need it.
};

} // namespace ebbtide::transform
