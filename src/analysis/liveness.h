// Which values may still be read.
#pragma once

#include "analysis/effects.h"

#include <unordered_map>
#include <unordered_set>

namespace ebbtide::analysis {

/// A set of values: the elements of a variable and of its aliases are one, and a handle is another.
class LiveSet {
public:
    bool has_elements(const ir::Var& var) const { return test(elements_bit(var)); }
    bool has_handle(const ir::Var& var) const { return test(handle_bit(var)); }
    void add(const ir::Var& var);
    void add_handle(const ir::Var& var) { set(handle_bit(var), true); }
    /// Nothing happens if an alias may still read them.
    void remove_elements(const ir::Var& var);
    void remove_handle(const ir::Var& var) { set(handle_bit(var), false); }
    /// Returns whether anything was new.
    bool merge(const LiveSet& other);
    /// The scalars and handles alone.
    LiveSet scalars() const;

private:
    static std::size_t elements_bit(const ir::Var& var);
    static std::size_t handle_bit(const ir::Var& var);
    bool test(std::size_t bit) const;
    void set(std::size_t bit, bool value);

    std::vector<std::uint64_t> words_;
};

/// Statements are known by address, so the block must not move while this is asked.
class Liveness {
public:
    enum class Reads {
        All,
        OfUsefulStatements ///< A read by a statement whose own result is dead does not count.
    };

    /// `live_out` is what is read after `block`. Needs: `alias_class`, for answers about arrays.
    Liveness(const ir::Block& block, const EffectAnalysis& effects, const ir::VarSet& live_out,
             Reads reads = Reads::All);

    /// `stmt` is a loop, a call or a jump.
    bool live_after(const ir::Stmt& stmt, const ir::Var& var) const;
    /// Whether the next iteration, or what follows the loop, may read what an iteration leaves in `var`.
    bool live_after_iteration(const ir::Stmt& loop, const ir::Var& var) const;
    /// Whether the statement has an effect that matters. Meaningful with Reads::OfUsefulStatements.
    bool is_useful(const ir::Stmt& stmt) const { return useful_.contains(&stmt); }

private:
    struct Sets {
        LiveSet after;
        LiveSet after_iteration;
    };
    bool flow(const ir::Block& block, LiveSet& live);
    bool flow_branch(const ir::Stmt& stmt, LiveSet& live);
    bool flow_loop(const ir::Stmt& loop, LiveSet& live);
    bool flow_simple(const ir::Stmt& stmt, LiveSet& live);

    const EffectAnalysis& effects_;
    Reads reads_;
    LiveSet at_return_;
    std::unordered_map<const ir::Stmt*, Sets> sets_;
    std::unordered_map<int, const ir::Stmt*> labelled_;
    std::unordered_set<const ir::Stmt*> useful_;
    bool changed_ = false;
};

/// What a caller can read after `routine`: its result, the globals it names, and what it has by reference.
ir::VarSet visible_to_caller(const ir::Routine& routine, const EffectAnalysis& effects);

} // namespace ebbtide::analysis
