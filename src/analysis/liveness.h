// Which values may still be read.
#pragma once

#include "analysis/effects.h"

#include <unordered_map>

namespace ebbtide::analysis {

/// The elements of a variable and of its aliases count as one value, and a handle as another. A statement
/// remembers only the values that it names, so the cost is linear in the size of the block.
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

    /// `stmt` is a loop or a call that names `var`, or a jump inside a loop whose index it is.
    bool live_after(const ir::Stmt& stmt, const ir::Var& var) const;
    /// Whether the next iteration, or what follows the loop, may read what an iteration leaves in `var`.
    bool live_after_iteration(const ir::Stmt& loop, const ir::Var& var) const;
    /// Whether the block, or what follows it, may read the value or the elements that it starts with.
    bool live_on_entry(const ir::Var& var) const;
    /// The same, of where a handle points.
    bool handle_live_on_entry(const ir::Var& var) const;
    /// Whether the statement has an effect that matters. Meaningful with Reads::OfUsefulStatements.
    bool is_useful(const ir::Stmt& stmt) const { return records_.at(&stmt).useful; }

private:
    using Values = std::vector<int>;
    using Snapshot = std::vector<char>; ///< One flag for each of a statement's `named`.
    struct Record {
        Values uses, kills, results;
        Values named; ///< Sorted; with those of the statements inside.
        Snapshot after, after_iteration;
        bool essential = false;
        bool useful = false;
    };

    int value_of(std::int64_t key, bool is_array);
    int elements_of(const ir::Var& var);
    int handle_of(const ir::Var& var);
    void add_uses(const ir::Expr& expr, Values& uses);
    void add_bounds(const ir::Var& var, Values& uses);
    void describe(const ir::Block& block, const EffectAnalysis& effects, Values& indices, Values& named);
    void describe_simple(const ir::Stmt& stmt, const EffectAnalysis& effects, Record& record);

    bool flow(const ir::Block& block);
    void flow_branch(const ir::Stmt& stmt, Record& record);
    void flow_loop(const ir::Stmt& loop, Record& record);
    void flow_jump(const ir::Stmt& jump, Record& record);
    Snapshot snapshot(const Record& record) const;
    void revive(const Record& record, const Snapshot& flags);
    void set(const Values& values, bool live);
    bool lookup(const Record& record, const Snapshot& flags, const ir::Var& var) const;

    Reads reads_;
    std::unordered_map<std::int64_t, int> values_;
    std::vector<char> live_, is_array_;
    Values at_return_;
    std::unordered_map<const ir::Stmt*, Record> records_;
    std::unordered_map<int, const Record*> labelled_;
    bool changed_ = false;
};

/// What a caller can read after `routine`: its result, the globals it may set, and what it has by reference.
ir::VarSet visible_to_caller(const ir::Routine& routine, const EffectAnalysis& effects);

} // namespace ebbtide::analysis
