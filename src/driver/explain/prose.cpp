#include "driver/explain/prose.h"

#include "driver/explain/rung_words.h"
#include "driver/options.h"
#include "driver/words.h"

#include <algorithm>

namespace ebbtide::driver::explain {
using ir::Rung;
using ir::Sweep;
using transform::Holding;
using transform::Mode;
using Treatment = Section::Treatment;
namespace {

/// Long lists are cut; the JSON has them whole.
Words shortened(Words words, std::size_t most) {
    if (words.size() <= most + 1) return words;
    const std::size_t more = words.size() - most;
    words.resize(most);
    words.push_back("and " + std::to_string(more) + " more");
    return words;
}

std::string listed(const Words& words) { return joined(shortened(words, 16)); }

std::string place_of(const ir::Position& position) {
    return position.file ? *position.file + ":" + std::to_string(position.line) : "";
}

std::string amount(const Bytes& bytes) {
    static const char* const hedges[] = {"", "at most ", "about "};
    return hedges[static_cast<int>(bytes.accuracy)] + bytes.formula +
           (bytes.formula == "1" ? " byte" : " bytes");
}

bool any_section(const std::vector<Section>& sections, bool (*test)(const Section&)) {
    return std::ranges::any_of(
        sections, [&](const Section& section) { return test(section) || any_section(section.loops, test); });
}

class Writer {
public:
    explicit Writer(const Explanation& explanation)
        : explanation_(explanation), is_adjoint_(explanation.mode == Mode::Adjoint) {}

    std::vector<Paragraph> run() {
        add_summary();
        std::map<std::string, Words> others;
        for (const Section& routine : explanation_.routines) {
            const bool has_state = !routine.hidden.empty() && routine.treatment != Treatment::WithoutSource &&
                                   routine.treatment != Treatment::Messages;
            if (routine.treatment == Treatment::Derived || has_state || !routine.vanished_loops.empty())
                add_section(routine, nullptr, 0);
            else if (Words& names = others[treatment_of(routine)];
                     std::ranges::count(names, routine.name) == 0)
                names.push_back(routine.name);
        }
        Words lines;
        for (const auto& [treatment, names] : others) lines.push_back(listed(names) + ": " + treatment);
        if (!lines.empty()) paragraphs_.push_back({"Other routines"});
        say("Treatment", lines);
        return std::move(paragraphs_);
    }

private:
    void say(const std::string& label, Words lines) {
        if (!lines.empty()) paragraphs_.back().facts.push_back({label, std::move(lines)});
    }

    void say(const std::string& label, const std::string& line) {
        if (!line.empty()) say(label, Words{line});
    }

    /// A line of the section's own file needs no name.
    std::string line_of(const ir::Position& position) const {
        const ir::Position& own = paragraphs_.back().section->position;
        return !position.file || (own.file && *own.file == *position.file)
                   ? "line " + std::to_string(position.line)
                   : place_of(position);
    }

    static void add_symbols(const Bytes& bytes, Words& lines) {
        for (const auto& [name, meaning] : bytes.symbols)
            if (const std::string line = "where " + name + " is " + meaning;
                std::ranges::count(lines, line) == 0)
                lines.push_back(line);
    }

    static void find_serial(const Section& section, Words& places) {
        const bool is_serial = std::ranges::any_of(section.runs, [](const Run& run) {
            return run.sweep == Sweep::Reverse && run.within == 0 && run.rung == Rung::Serial;
        });
        const std::string place = place_of(section.position);
        if (is_serial && section.is_independent && std::ranges::count(places, place) == 0)
            places.push_back(place);
        if (is_serial || section.runs.empty() || section.kind == Section::Kind::Routine)
            for (const Section& loop : section.loops) find_serial(loop, places);
    }

    void add_summary() {
        paragraphs_.push_back({"The " + mode_name(explanation_.mode) + " of " + explanation_.head});
        const std::string inputs = listed(explanation_.inputs), outputs = listed(explanation_.outputs);
        say("Call", explanation_.heading);
        if (!is_adjoint_) {
            say("Computes", "how a small change of " + inputs + " changes " + outputs + ". It runs " +
                                explanation_.head +
                                " once, and beside each variable x that carries a derivative it computes the "
                                "change, xd. It stores nothing for later.");
        } else {
            say("Computes",
                "how sensitive a weighted sum of " + outputs + " is to every element of " + inputs +
                    ". A forward sweep runs " + explanation_.head +
                    ", and stores what will be needed. A reverse sweep then goes back through it, and beside "
                    "each variable x that carries a derivative it adds up the sensitivity, xb.");
            const Bytes& stored = explanation_.stored;
            Words lines{stored.formula == "0" ? "nothing between the sweeps"
                                              : amount(stored) + " between the sweeps"};
            if (any_section(explanation_.routines,
                            [](const Section& loop) { return !loop.checkpoint_limit.empty(); }))
                lines[0] += ", if all were kept; directives ask for checkpoints, so less is held at once";
            else if (any_section(explanation_.routines,
                                 [](const Section& loop) { return loop.is_time_loop; }))
                lines[0] += ", if every time step fits in memory";
            if (explanation_.totals.contains(Holding::Tape))
                lines.emplace_back("single values go on a stack, the tape; the others in arrays");
            add_symbols(stored, lines);
            if (!stored.conditions.empty()) lines.push_back("for " + listed(stored.conditions));
            say("Stores", lines);
            Words serial;
            for (const Section& routine : explanation_.routines) find_serial(routine, serial);
            if (!serial.empty())
                say("Look at", listed(serial) + ": parallel in the original, but serial in reverse");
        }
        for (const ir::Diagnostic& warning : explanation_.warnings)
            say("Warning", (warning.position.file ? place_of(warning.position) + ": " : "") + warning.cause +
                               (warning.remedy.empty() ? "" : "; " + warning.remedy));
    }

    static std::string title_of(const std::vector<const Section*>& nest) {
        const Section& section = *nest.front();
        Words indices;
        indices.reserve(nest.size());
        for (const Section* loop : nest) indices.push_back(loop->name);
        const std::string what = section.kind == Section::Kind::Routine ? "Routine " + section.name
                                 : section.kind == Section::Kind::Counted
                                     ? (nest.size() > 1 ? "Loops over " : "Loop over ") + joined(indices)
                                 : section.kind == Section::Kind::While          ? "Loop with a test"
                                 : section.dependence.starts_with("a directive") ? "Checkpointed piece"
                                                                                 : "Loop over an array";
        return what + (section.position.file ? ", " + place_of(section.position) : "") +
               (section.written_in.empty() ? "" : ", inlined from " + section.written_in);
    }

    static std::string treatment_of(const Section& routine) {
        switch (routine.treatment) {
        case Treatment::Derived:
            return routine.generated.empty() ? "differentiated, and nothing of it is needed"
                                             : "differentiated, as " + listed(routine.generated);
        case Treatment::Unchanged: return "carries no derivative, and is called as it is";
        case Treatment::Passive: return "marked passive: what it writes has no derivative";
        case Treatment::ByRule: return "its derivative comes from a rule, not from its source";
        case Treatment::WithoutSource:
            return "without source that can be read; carries no derivative, and is called as it is";
        case Treatment::Messages:
            return "passes messages, and the runtime passes their derivatives (docs/mpi.md)";
        case Treatment::Inlined:
            return "inlined into " + listed(routine.generated) + ", where its loops are described";
        default:
            return "no call of it is left: its formula was written into its callers, or nothing needs it";
        }
    }

    void say_carriers(const Section& section, const Section* outer) {
        const auto same_name = [](const Carrier& a, const Carrier& b) { return a.name == b.name; };
        if (outer != nullptr && outer->kind != Section::Kind::Routine &&
            std::ranges::equal(section.carriers, outer->carriers, same_name))
            return;
        if (section.carriers.empty()) return say("Derivative", "none passes through it");
        Words names, chains;
        std::vector<const Carrier*> longest_first;
        for (const Carrier& carrier : section.carriers) {
            names.push_back(carrier.name);
            longest_first.push_back(&carrier);
        }
        std::ranges::stable_sort(longest_first, std::greater{},
                                 [](const Carrier* carrier) { return carrier->chain.size(); });
        std::set<std::string> shown;
        for (const Carrier* carrier : longest_first) {
            if (shown.contains(carrier->name)) continue;
            Words links;
            for (const Link& link : carrier->chain) {
                shown.insert(link.variable);
                links.push_back(links.empty() ? link.variable
                                              : link.variable + " (" + line_of(link.position) +
                                                    (link.callee.empty() ? "" : ", in " + link.callee) + ")");
            }
            chains.push_back(links.empty() ? carrier->name + " depends on no input, so its derivative is zero"
                             : links.size() == 1 ? carrier->name + " passes through unchanged"
                                                 : joined(links, " -> "));
        }
        say("Derivative", "carried by " + listed(names));
        say("Chains", shortened(chains, 8));
    }

    void say_runs(const Section& loop, const Section& outer) {
        if (!loop.is_independent)
            say("Original",
                "its iterations must run in order" + (loop.dependence.empty() ? "" : ": " + loop.dependence));
        for (const auto& [sweep, label] : {std::pair(Sweep::Forward, is_adjoint_ ? "Forward" : "Runs"),
                                           {Sweep::Replay, "Replayed"},
                                           {Sweep::Reverse, "Reverse"}}) {
            const auto in_sweep = [&](const Run& run) { return run.sweep == sweep; };
            std::set<std::string> routines;
            for (const Run& run : loop.runs)
                if (in_sweep(run)) routines.insert(run.routine);
            Words lines;
            for (Run run : loop.runs) {
                if (!in_sweep(run)) continue;
                // "Original" has said why.
                if (!loop.is_independent && run.rung == Rung::Serial && run.obstacles.size() == 1 &&
                    (loop.dependence.empty() || run.obstacles[0].second == loop.dependence))
                    run.obstacles.clear();
                for (std::string& line : describe_run(run, routines.size() > 1))
                    lines.push_back(std::move(line));
            }
            const bool is_missed =
                outer.kind == Section::Kind::Routine || std::ranges::any_of(outer.runs, in_sweep);
            if (lines.empty() && is_missed && sweep == Sweep::Forward)
                lines.emplace_back(
                    "not run as a loop: its results are not needed, or are computed where they are read");
            say(label, lines);
        }
    }

    void say_hidden(const Section& section, const Section* outer) {
        const auto is_same = [](const HiddenVariable& a, const HiddenVariable& b) {
            return a.name == b.name && a.is_written == b.is_written;
        };
        if (outer != nullptr && outer->kind != Section::Kind::Routine &&
            outer->has_side_effects == section.has_side_effects &&
            std::ranges::equal(section.hidden, outer->hidden, is_same))
            return;
        std::map<std::pair<bool, std::string>, Words> groups;
        for (const HiddenVariable& var : section.hidden)
            groups[{!var.is_written, var.home}].push_back(
                var.name + (var.carries_derivative ? " (with a derivative)" : ""));
        Words lines;
        for (const auto& [group, names] : groups)
            lines.push_back(group.second + (group.first ? ": reads " : ": may change ") + listed(names));
        lines = shortened(lines, 8);
        if (section.has_side_effects)
            lines.emplace_back(
                "does input or output, may stop, or calls code without source; that happens once");
        if (lines.empty() && outer == nullptr) lines.emplace_back("none: it uses only its arguments");
        say("Hidden state", lines);
    }

    std::string line_of(const Stored& stored) const {
        const bool is_brief = stored.holding == Holding::Work;
        const std::optional<Bytes>& bytes = is_brief ? stored.each : stored.total;
        const std::string what =
            stored.is_call
                ? "what " + stored.name +
                      (stored.holding == Holding::Tape ? " puts on the tape" : " keeps in arrays")
                : stored.name +
                      (stored.holds.empty()
                           ? ""
                           : (stored.holds.starts_with("copied ") ? ", " : ", which is ") + stored.holds);
        return what + " (" + line_of(stored.position) +
               (stored.holding == Holding::Tape && !stored.is_call ? ", on the tape" : "") +
               "): " + (bytes ? amount(*bytes) : "as much as is reached when it runs");
    }

    Words lines_of(const Section& section, const std::set<Holding>& holdings) const {
        Words lines, symbols;
        for (const Stored& stored : section.stored) {
            // A callee lists its own work arrays.
            if (!holdings.contains(stored.holding) || (stored.is_call && stored.holding == Holding::Work))
                continue;
            const std::string line = line_of(stored);
            const bool is_reused = stored.holding == Holding::Work || stored.holding == Holding::SetAside;
            if (!is_reused || std::ranges::count(lines, line) == 0) lines.push_back(line);
            if (stored.total)
                add_symbols(stored.holding == Holding::Work ? *stored.each : *stored.total, symbols);
        }
        lines = shortened(lines, 12);
        lines.insert(lines.end(), symbols.begin(), symbols.end());
        return lines;
    }

    void say_storage(const Section& section, const Section* outer) {
        Words lines = lines_of(section, {Holding::Tape, Holding::Array});
        const auto count = std::ranges::count_if(section.stored, [](const Stored& stored) {
            return stored.holding == Holding::Tape || stored.holding == Holding::Array;
        });
        const bool has_inner =
            std::ranges::any_of(section.loops, [](const Section& loop) { return !loop.totals.empty(); });
        for (const auto& [routine, total] : section.totals) {
            if (count == 1 && !has_inner) break;
            lines.push_back("in all, for each call of " + routine + ": " + amount(total));
            add_symbols(total, lines);
        }
        const bool is_outermost = outer == nullptr || outer->kind == Section::Kind::Routine;
        if (lines.empty() && is_adjoint_ && is_outermost && !section.carriers.empty())
            lines.emplace_back("nothing");
        say("Stores", lines);
        say("Logs", lines_of(section, {Holding::Log}));
        say("Scratch", lines_of(section, {Holding::Work}));
        say("Whole call", lines_of(section, {Holding::Boundary}));
        if (section.is_steady)
            say("Steady state",
                "only the solution is differentiated, so the iterations that lead to it store nothing");
        if (!section.is_time_loop) return;
        const std::string budget = explanation_.memory > 0
                                       ? std::to_string(explanation_.memory) + " bytes (--memory)"
                                       : "half of the free memory";
        lines = {"steps are stored while they fit in " + budget +
                 "; the others are run again from checkpoints, which are copies of the state"};
        if (section.checkpoint_limit == "0")
            lines = {"as its directive asks, what it stores is freed at its end, and it runs again before "
                     "its reverse"};
        else if (!section.checkpoint_limit.empty())
            lines = {"as its directive asks, one step is stored at a time; the others are run again from at "
                     "most " +
                     section.checkpoint_limit + " checkpoints, which are copies of the state"};
        if (section.step) lines.push_back("each step: " + amount(*section.step));
        if (section.checkpoint) lines.push_back("each checkpoint: " + amount(*section.checkpoint));
        if (section.step) add_symbols(*section.step, lines);
        say(section.checkpoint_limit == "0" ? "Piece" : "Time loop", lines);
        say("Checkpoint", lines_of(section, {Holding::Checkpoint}));
        say("If replayed", lines_of(section, {Holding::SetAside}));
    }

    void say_recomputed(const std::vector<const Section*>& nest) {
        Words names, arrays;
        for (const Section* section : nest) {
            for (const Recomputed& again : section->recomputed)
                names.push_back((again.is_call ? "the call of " : "") + again.name + " (" +
                                line_of(again.position) + ")");
            for (const std::string& array : section->reread)
                if (std::ranges::count(arrays, array) == 0) arrays.push_back(array);
        }
        say("Recomputes", listed(names));
        if (!arrays.empty()) say("Reads again", listed(arrays) + " (still in memory, so no copy is needed)");
    }

    /// Whether its one inner loop has nothing to tell that it has not.
    static bool has_plain_row(const Section& loop) {
        if (loop.kind != Section::Kind::Counted || !loop.is_independent || loop.loops.size() != 1)
            return false;
        const Section& row = loop.loops.front();
        const auto is_plain = [](const Run& run) {
            return run.within != 0 || (run.rung == Rung::Parallel && !run.has_threads && run.notes.empty());
        };
        return row.kind == Section::Kind::Counted && row.is_independent && row.stored.empty() &&
               row.written_in == loop.written_in && std::ranges::all_of(row.runs, is_plain);
    }

    void add_section(const Section& section, const Section* outer, int depth) {
        std::vector<const Section*> nest{&section};
        while (has_plain_row(*nest.back())) nest.push_back(&nest.back()->loops.front());
        paragraphs_.push_back({title_of(nest), depth, &section, {nest.begin() + 1, nest.end()}});
        if (outer == nullptr) say("Treatment", treatment_of(section));
        Words lines;
        for (const int line : section.vanished_loops) lines.push_back(std::to_string(line));
        if (!lines.empty())
            say("Unrolled", (lines.size() == 1 ? "the loop at line " : "the loops at lines ") +
                                listed(lines) +
                                ": written out, or dropped as unused, before differentiation");
        if (outer == nullptr && section.treatment != Treatment::Derived) {
            if (!section.hidden.empty()) say_hidden(section, outer);
            return;
        }
        say_carriers(section, outer);
        if (outer != nullptr) say_runs(section, *outer);
        say_hidden(section, outer);
        say_storage(section, outer);
        say_recomputed(nest);
        for (const Section& loop : nest.back()->loops) add_section(loop, &section, depth + 1);
    }

    const Explanation& explanation_;
    bool is_adjoint_;
    std::vector<Paragraph> paragraphs_;
};

} // namespace

std::vector<Paragraph> paragraphs_of(const Explanation& explanation) { return Writer(explanation).run(); }

} // namespace ebbtide::driver::explain
