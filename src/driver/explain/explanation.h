// What `explain` says of one derivative, as plain data.
#pragma once

#include "driver/explain/formula.h"
#include "emit/origins.h"
#include "transform/accounts/stores.h"

namespace ebbtide::driver::explain {

using Words = std::vector<std::string>;

/// A variable of a chain, and the statement that gives it its derivative. The first has none.
struct Link {
    std::string variable;
    ir::Position position;
    std::string callee;
    bool operator==(const Link& other) const {
        return variable == other.variable && position.line == other.position.line;
    }
};

struct Carrier {
    std::string name;
    std::vector<Link> chain; ///< From an input through it to an output. Empty if no input reaches it.
};

struct HiddenVariable {
    std::string name;
    std::string home; ///< "module grid", "COMMON /state/", "saved in step" or "global".
    bool is_read = false, is_written = false, carries_derivative = false;
};

/// How a loop runs in one sweep.
struct Run {
    ir::Sweep sweep = ir::Sweep::Forward;
    std::string routine; ///< The generated one.
    ir::Rung rung = ir::Rung::Serial;
    std::vector<std::pair<ir::Rung, std::string>> obstacles; ///< Best rung first.
    std::vector<ir::Rung> parts;
    bool has_threads = false, has_simd = false;
    std::string threads_if;
    Words notes;
    int within = 0; ///< If it has no loop of its own, the line of the one that does its work.
    bool operator==(const Run&) const = default;
};

struct Bytes {
    std::string formula = "0";
    Accuracy accuracy = Accuracy::Exact;
    Words conditions;
    std::map<std::string, std::string> symbols;
    bool operator==(const Bytes&) const = default;
};

struct Stored {
    transform::Holding holding;
    std::string name, holds;
    std::string routine; ///< The generated one.
    ir::Position position;
    bool is_call = false;
    std::optional<Bytes> each, total; ///< Nothing if only the run can tell.
};

struct Recomputed {
    std::string name;
    ir::Position position;
    bool is_call = false;
};

/// A routine or a loop. `stored` and `recomputed` leave out those of the loops inside it; all else has them.
struct Section {
    enum class Kind { Routine, Counted, While, ArrayStatement } kind = Kind::Routine;
    enum class Treatment {
        Derived,
        Unchanged,
        Passive,
        ByRule,
        WithoutSource,
        Messages,
        Inlined,
        Dropped
    } treatment{};
    std::string name; ///< Of the routine, or of the loop's index.
    ir::Position position;
    std::string written_in; ///< Of a loop that was inlined.
    Words generated;        ///< Of a routine: its derivatives; or those into which it was inlined.
    std::vector<int> vanished_loops;

    bool is_independent = false;
    std::string dependence; ///< Why it is not.
    bool is_time_loop = false, is_steady = false;
    /// Of a time loop: the most checkpoints that a directive allows, or "0" for a checkpointed piece.
    std::string checkpoint_limit;
    std::vector<Carrier> carriers;
    std::vector<Run> runs;
    std::vector<HiddenVariable> hidden;
    bool has_side_effects = false;
    std::vector<Stored> stored;
    std::map<std::string, Bytes> totals; ///< By generated routine: what it leaves for the reverse sweep.
    std::optional<Bytes> step, checkpoint;
    std::vector<Recomputed> recomputed;
    Words reread;
    std::set<std::pair<std::string, int>> lines; ///< Of its own statements.
    std::vector<Section> loops;
};

struct GeneratedFile {
    std::string name;
    std::vector<emit::MarkedLine> lines;
};

struct Explanation {
    transform::Mode mode = transform::Mode::Adjoint;
    std::string head, heading;
    Words inputs, outputs;
    std::int64_t memory = 0;
    std::map<transform::Holding, Bytes> totals; ///< For one call, with every step stored.
    Bytes stored;                               ///< The tape and the arrays together.
    std::vector<Section> routines;
    std::vector<ir::Diagnostic> warnings;

    Words sources; ///< By the numbers that generated lines have.
    std::vector<GeneratedFile> files;
};

std::string as_text(const std::vector<Explanation>& explanations);
std::string as_json(const std::vector<Explanation>& explanations);
std::string as_html(const std::vector<Explanation>& explanations);

} // namespace ebbtide::driver::explain
