#include "transform/rules/reversals.h"

#include "analysis/accesses.h"
#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/quotes.h"
#include "ir/reversal.h"
#include "ir/walk.h"
#include "transform/rules/checkpoint_count.h"
#include "transform/rules/listing.h"
#include "transform/rules/names.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

struct Mark : Directive {
    Lines lines;                 ///< Of the statement that follows; of a piece, all that it holds.
    bool is_conditional = false; ///< The preprocessor may have dropped it, so it need not fit.

    bool holds(const Position& at) const {
        return at.file && lines.holds(at.line) && *at.file == *position.file;
    }
};

void change(Stmt& stmt, const std::function<void(Reversal&)>& edit) {
    Reversal reversal = stmt.reversal ? *stmt.reversal : Reversal{};
    edit(reversal);
    stmt.reversal = std::make_shared<const Reversal>(std::move(reversal));
}

/// The outermost statements that pass `test`.
void find_outermost(Block& block, const std::function<bool(const Stmt&)>& test, std::vector<Stmt*>& found) {
    for (Stmt& stmt : block) {
        if (test(stmt)) {
            found.push_back(&stmt);
            continue;
        }
        find_outermost(stmt.body, test, found);
        find_outermost(stmt.otherwise, test, found);
    }
}

class Marker {
public:
    Marker(Program& program, const std::vector<std::string>& heads, std::vector<Diagnostic>& warnings)
        : program_(program), warnings_(warnings) {
        std::set<std::string> keys;
        for (const std::string& head : heads)
            for (const std::string& key : analysis::callees_first(program, head)) keys.insert(key);
        for (const std::string& key : keys) {
            Routine& routine = program.routines.at(key);
            if (!analysis::can_rewrite(routine) || !routine.position.file) continue;
            std::set<const std::string*> seen;
            const auto note = [&](const Position& at) {
                if (!at.file || !seen.insert(at.file.get()).second) return;
                std::vector<Routine*>& routines = by_file_[*at.file];
                if (routines.empty() || routines.back() != &routine) routines.push_back(&routine);
            };
            note(routine.position);
            for_each_stmt(routine.body, [&](const Stmt& stmt) { note(stmt.position); });
        }
    }

    void run(const std::vector<Directive>& flags) {
        for (const Directive& flag : flags) require_file(flag);
        for (const auto& [path, routines] : by_file_) {
            std::vector<Mark> open, pieces;
            for (const Mark& mark : marks_in(path, routines[0]->language, flags)) apply(mark, open, pieces);
            for (const Mark& mark : open) misplaced(mark, "has no end", "add CHECKPOINT-END");
            // Last, since a piece's loop is not the user's.
            for (const Mark& piece : pieces) enclose(piece);
        }
        if (!errors_.empty()) throw Refusal(std::move(errors_));
    }

private:
    void require_file(const Directive& flag) {
        const auto is_it = [&](const std::string& path) { return names_file(*flag.position.file, path); };
        if (std::ranges::any_of(by_file_, [&](const auto& entry) { return is_it(entry.first); })) return;
        if (std::ranges::none_of(program_.files, is_it, &SourceFile::path))
            errors_.push_back(
                {flag.position,
                 "the directive " + flag.name + " names this file, which is not among the sources",
                 "name it as the list of sources does"});
    }

    static std::vector<Mark> marks_in(const std::string& path, Language language,
                                      const std::vector<Directive>& flags) {
        const Listing listing(path, language);
        const auto file = std::make_shared<const std::string>(path);
        std::vector<Mark> marks;
        for (int line = 1; line <= listing.size(); ++line) {
            const std::string text = listing.directive_at(line);
            if (without_blanks(text).empty()) continue;
            const Directive directive = parse_directive(text, {file, line, 1});
            // `$ADJ` and `$address` are not ours.
            if (directive.word != Word::Unknown || text[0] == ' ' || text[0] == '\t')
                marks.push_back({directive, listing.statement_after(line), listing.is_conditional(line)});
        }
        for (const Directive& flag : flags) {
            if (!names_file(*flag.position.file, path)) continue;
            marks.push_back({flag, listing.statement_after(flag.position.line)});
            marks.back().position.file = file;
        }
        std::ranges::stable_sort(marks, {}, [](const Mark& mark) {
            return std::pair(mark.position.line, mark.word == Word::PieceEnd);
        });
        return marks;
    }

    const std::vector<Routine*>& routines_at(const Mark& mark) const {
        return by_file_.at(*mark.position.file);
    }

    /// Whether it stands in a routine that the heads reach, or just before one.
    bool is_reached(const Mark& mark) const {
        return std::ranges::any_of(routines_at(mark), [&](const Routine* routine) {
            return mark.holds(routine->position) ||
                   (*routine->position.file == *mark.position.file &&
                    routine->position.line <= mark.position.line &&
                    mark.position.line <= routine->end.line) ||
                   any_stmt(routine->body, [&](const Stmt& stmt) { return mark.holds(stmt.position); });
        });
    }

    void misplaced(const Mark& mark, const std::string& fault, const std::string& remedy) {
        const bool is_in_reach = is_reached(mark);
        if (mark.is_flag && is_in_reach)
            errors_.push_back(
                {mark.position, "the directive " + mark.name + " for this line " + fault, remedy});
        else if (mark.is_flag)
            warnings_.push_back({mark.position, "the directive " + mark.name +
                                                    " is ignored, since no head reaches this line"});
        else if (is_in_reach && !mark.is_conditional)
            warnings_.push_back(
                {mark.position, "this " + mark.name + " is ignored, since it " + fault, remedy});
    }

    void apply(Mark mark, std::vector<Mark>& open, std::vector<Mark>& pieces) {
        switch (mark.word) {
        case Word::Independent:
        case Word::Binomial: return mark_loops(mark);
        case Word::NoCheckpoint: return mark_calls(mark);
        case Word::PieceStart: return open.push_back(std::move(mark));
        case Word::Checkpoint: return pieces.push_back(std::move(mark));
        case Word::PieceEnd:
            if (open.empty()) return misplaced(mark, "has no start", "add CHECKPOINT-START");
            pieces.push_back(open.back());
            pieces.back().lines = {open.back().position.line, mark.position.line};
            return open.pop_back();
        case Word::Needless:
            if (mark.is_flag || is_reached(mark))
                warnings_.push_back({mark.position, "Tapenade's " + mark.name + " has no effect in Ebbtide"});
            return;
        case Word::Unknown:
            return (is_reached(mark) && !mark.is_conditional ? errors_ : warnings_)
                .push_back(unknown_directive(mark));
        default: return; // See apply_directives and mark_fixed_points.
        }
    }

    void mark_loops(const Mark& mark) {
        bool is_used = false;
        for (Routine* routine : routines_at(mark)) {
            // The loops of array syntax are not the user's.
            const auto is_it = [&](const Stmt& stmt) {
                return is_loop(stmt) && mark.holds(stmt.position) &&
                       (!stmt.index || !stmt.index->generated || routine->language == Language::C);
            };
            std::vector<Stmt*> loops;
            find_outermost(routine->body, is_it, loops);
            for (Stmt* loop : loops) {
                if (loop->position.line != loops[0]->position.line ||
                    loop->position.column != loops[0]->position.column)
                    continue;
                is_used = true;
                if (loop->directive)
                    misplaced(mark, "stands before a fixed-point loop", "remove one of the two directives");
                else if (mark.word == Word::Independent)
                    change(*loop, [](Reversal& reversal) { reversal.is_independent = true; });
                else
                    change(*loop, [&](Reversal& reversal) { count_checkpoints(mark, *routine, reversal); });
            }
        }
        if (!is_used)
            misplaced(mark, "is not followed by a loop", "put it just before the loop's first line");
    }

    void count_checkpoints(const Mark& mark, const Routine& routine, Reversal& reversal) {
        reversal.is_checkpointed = true;
        if (read_checkpoint_count(mark, routine, reversal)) return;
        (mark.is_flag ? errors_ : warnings_)
            .push_back({mark.position,
                        "the number of checkpoints cannot be read from this BINOMIAL-CKP" +
                            std::string(mark.is_flag ? "" : ", so the memory budget decides"),
                        "write BINOMIAL-CKP STEPS CHECKPOINTS FIRST, where CHECKPOINTS is a number from 1, a "
                        "constant of this "
                        "file, or an integer argument"});
    }

    /// In Fortran it may also stand among the declarations.
    static bool is_about(const Mark& mark, const Routine& routine) {
        return mark.holds(routine.position) ||
               (routine.language == Language::Fortran && *routine.position.file == *mark.position.file &&
                mark.lines.first > routine.position.line && mark.lines.last < routine.first_statement.line);
    }

    void mark_calls(const Mark& mark) {
        std::set<const Routine*> callees;
        for (const Routine* routine : routines_at(mark))
            if (is_about(mark, *routine)) callees.insert(routine);
        bool is_used = !callees.empty();
        const auto split = [&](Stmt& stmt) {
            if (!analysis::calls_routine(stmt)) return;
            change(stmt, [](Reversal& reversal) { reversal.is_split = true; });
            is_used = true;
        };
        if (!callees.empty())
            for (auto& [key, caller] : program_.routines)
                for_each_stmt(caller.body, [&](Stmt& stmt) {
                    if (analysis::calls_routine(stmt) && callees.contains(&program_.routines.at(stmt.callee)))
                        split(stmt);
                });
        for (Routine* routine : routines_at(mark)) {
            std::vector<Stmt*> marked;
            find_outermost(
                routine->body, [&](const Stmt& stmt) { return mark.holds(stmt.position); }, marked);
            for (Stmt* stmt : marked) {
                split(*stmt);
                for_each_stmt(stmt->body, split);
                for_each_stmt(stmt->otherwise, split);
            }
        }
        if (!is_used) misplaced(mark, "is not followed by a call or a routine", "put it just before one");
    }

    void enclose(const Mark& piece) {
        bool is_used = false;
        for (Routine* routine : routines_at(piece))
            if (!piece.holds(routine->position) || routine->excerpt)
                is_used |= enclose_in(routine->body, piece);
        if (!is_used)
            misplaced(piece, "encloses no statement", "put it before the first statement of the piece");
    }

    bool enclose_in(Block& block, const Mark& piece) {
        const auto is_inside = [&](const Stmt& stmt) { return piece.holds(stmt.position); };
        const auto first = std::ranges::find_if(block, is_inside);
        if (first == block.end()) {
            bool is_used = false;
            for (Stmt& stmt : block)
                for (Block* inner : {&stmt.body, &stmt.otherwise}) is_used |= enclose_in(*inner, piece);
            return is_used;
        }
        const auto end = std::find_if(block.rbegin(), block.rend(), is_inside).base();
        Stmt loop = for_loop(temporary("once", Type::I32), integer(1), integer(1), nullptr, {first, end},
                             first->position);
        if (analysis::leaves(loop)) {
            misplaced(piece, "encloses a jump out of the piece", "end the piece before the jump");
            return true;
        }
        loop.reversal = std::make_shared<const Reversal>(Reversal{.is_checkpointed = true, .is_piece = true});
        *first = std::move(loop);
        block.erase(first + 1, end);
        return true;
    }

    Program& program_;
    std::vector<Diagnostic>& warnings_;
    std::vector<Diagnostic> errors_;
    std::map<std::string, std::vector<Routine*>> by_file_; ///< Those that have code from it.
};

} // namespace

void mark_reversals(Program& program, const std::vector<std::string>& heads,
                    const std::vector<Directive>& flags, std::vector<Diagnostic>& warnings) {
    Marker(program, heads, warnings).run(flags);
}

} // namespace ebbtide::transform
