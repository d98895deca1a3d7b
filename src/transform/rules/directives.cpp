#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/rules/conditionals.h"
#include "transform/rules/listing.h"
#include "transform/rules/names.h"
#include "transform/rules/user_rules.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
namespace {

enum class Mark { None, Single, Start, End };

struct Stretch {
    Lines lines;
    bool is_region = false;
    const Directive* flag = nullptr; ///< That asks for it, if no comment does.
};

Mark mark_at(const Listing& listing, int line) {
    const std::string words = lower_case(without_blanks(listing.directive_at(line)));
    if (words.starts_with("do-not-diff-end") || words.starts_with("end-do-not-diff")) return Mark::End;
    if (words.starts_with("do-not-diff-start")) return Mark::Start;
    return words.starts_with("do-not-diff") ? Mark::Single : Mark::None;
}

/// A DO-NOT-DIFF changes the derivative, so one that the preprocessor leaves out must not apply.
bool is_compiled(const Position& at, Mark mark, const Listing& listing, const Program& program,
                 std::vector<Diagnostic>& warnings) {
    if (!listing.is_conditional(at.line)) return true;
    const std::vector<Arm> arms = arms_around(*at.file, at.line, program.reserved_names);
    if (std::ranges::count(arms, Truth::No, &Arm::is_taken) > 0) return false;
    const std::vector<Arm> of_statement =
        arms_around(*at.file, listing.statement_after(at.line).first, program.reserved_names);
    const auto is_doubtful = [&](const Arm& arm) {
        return arm.is_taken == Truth::Perhaps && std::ranges::count(of_statement, arm) == 0;
    };
    if (const auto arm = std::ranges::find_if(arms, is_doubtful); arm != arms.end() && mark != Mark::End)
        warnings.push_back(
            {at,
             "this DO-NOT-DIFF applies, whether or not the condition on line " + std::to_string(arm->line) +
                 " holds",
             "put the statement under that condition too, or use #ifdef with a macro from -D or a header"});
    return true;
}

std::vector<Stretch> directives_in(const std::shared_ptr<const std::string>& path, Language language,
                                   const Program& program, std::vector<Diagnostic>& warnings,
                                   std::vector<Diagnostic>& errors) {
    const Listing listing(*path, language);
    std::vector<Stretch> found;
    int open = 0;
    bool must_close = false;
    for (int line = 1; line <= listing.size(); ++line) {
        const Mark mark = mark_at(listing, line);
        if (mark == Mark::None || !is_compiled({path, line, 1}, mark, listing, program, warnings)) continue;
        if (mark == Mark::End && open == 0)
            errors.push_back({{path, line, 1},
                              "this ends a DO-NOT-DIFF region that has no start",
                              "add $AD DO-NOT-DIFF-START"});
        if (mark == Mark::End && open != 0) found.push_back({{open, line}, true});
        if (must_close && mark != Mark::End) continue;
        if (mark != Mark::End && open != 0) found.push_back({listing.statement_after(open)});
        open = mark == Mark::End ? 0 : line;
        must_close = mark == Mark::Start;
    }
    if (must_close)
        errors.push_back({{path, open, 1}, "this DO-NOT-DIFF region has no end", "add $AD DO-NOT-DIFF-END"});
    else if (open != 0)
        found.push_back({listing.statement_after(open)});
    return found;
}

void add_flagged(const std::string& path, Language language, const std::vector<Directive>& flags,
                 std::vector<Stretch>& found, std::vector<Diagnostic>& errors) {
    std::vector<const Directive*> own;
    for (const Directive& flag : flags)
        if (names_file(*flag.position.file, path)) own.push_back(&flag);
    std::ranges::stable_sort(
        own, {}, [](const Directive* flag) { return std::pair(flag->position.line, flag->word); });
    const Directive* open = nullptr;
    const auto close = [&] {
        if (open && open->word == Word::PassiveStart)
            errors.push_back(
                {open->position, "the DO-NOT-DIFF region from this line has no end", "add DO-NOT-DIFF-END"});
        else if (open)
            found.push_back({Listing(path, language).statement_after(open->position.line), false, open});
    };
    for (const Directive* flag : own) {
        if (flag->word == Word::Passive || flag->word == Word::PassiveStart) {
            close();
            open = flag;
        } else if (flag->word == Word::PassiveEnd && open) {
            found.push_back({{open->position.line, flag->position.line}, true, std::exchange(open, nullptr)});
        } else if (flag->word == Word::PassiveEnd) {
            errors.push_back({flag->position, "the DO-NOT-DIFF region up to this line has no start",
                              "add DO-NOT-DIFF-START"});
        }
    }
    close();
}

class Freezer {
public:
    explicit Freezer(Program& program) : program_(program) {}

    /// Returns whether a sum has become a plain assignment, which a loop around it cannot share out.
    bool freeze(Block& block, const std::function<bool(const Position&)>& is_marked, bool inside) {
        bool breaks_sum = false;
        Block result;
        for (Stmt& stmt : block) {
            const bool marked = inside || is_marked(stmt.position);
            const bool in_body = freeze(stmt.body, is_marked, marked);
            const bool in_otherwise = freeze(stmt.otherwise, is_marked, marked);
            if (in_body) stmt.parallel.independent = false;
            breaks_sum |= in_body || in_otherwise;
            if (marked && analysis::calls_routine(stmt)) stmt.callee = passive_twin(stmt.callee);
            if (marked && stmt.kind == Kind::Assign && is_real(stmt.target->type)) {
                const Var value = temporary("frozen", stmt.target->type);
                value->is_passive = true;
                result.push_back(assign(
                    load(value), stmt.accumulate ? add(stmt.target, stmt.value) : stmt.value, stmt.position));
                breaks_sum |= std::exchange(stmt.accumulate, false);
                stmt.value = load(value);
            }
            Block after = marked && stmt.kind == Kind::Opaque ? through_copies(stmt, result) : Block{};
            result.push_back(std::move(stmt));
            append(result, std::move(after));
        }
        block = std::move(result);
        return breaks_sum;
    }

private:
    /// The same routine of the user's, under a key of its own.
    std::string passive_twin(const std::string& key) {
        if (program_.routines.at(key).is_passive) return key;
        std::string twin = key + " (passive)";
        if (program_.routines.contains(twin)) return twin;
        VarMap<Var> renamed;
        Routine copy = clone(program_.routines.at(key), renamed);
        copy.is_passive = true;
        program_.routines.emplace(twin, std::move(copy));
        return twin;
    }

    /// Makes source text set passive copies of its real scalars.
    static Block through_copies(Stmt& stmt, Block& before) {
        Block after;
        Block text{stmt};
        for (const Var& var : stmt.written) {
            if (!is_real(var->type) || is_array(var) || var->owner || !stmt.snippet->declarations.empty() ||
                var->scope == Scope::Global)
                continue;
            const Var copy = temporary(var->name + "_frozen", var->type);
            copy->is_passive = true;
            before.push_back(assign(load(copy), load(var), stmt.position));
            after.push_back(assign(load(var), load(copy), stmt.position));
            rename(text, {{var, copy}});
        }
        stmt = std::move(text[0]);
        return after;
    }

    Program& program_;
};

int first_line_of(const Routine& routine) {
    int first = std::numeric_limits<int>::max();
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (stmt.position.line > routine.position.line) first = std::min(first, stmt.position.line);
    });
    return routine.first_statement.line > 0 ? routine.first_statement.line : first;
}

} // namespace

void apply_directives(Program& program, const std::vector<Directive>& flags,
                      std::vector<Diagnostic>& warnings) {
    std::set<const Directive*> used;
    std::vector<Diagnostic> errors;
    std::map<std::string, std::vector<Stretch>> by_file;
    const auto any_directive = [&](const Position& position, Language language, const auto& test) {
        if (!position.file) return false;
        const auto [entry, is_new] = by_file.try_emplace(*position.file);
        if (is_new) entry->second = directives_in(position.file, language, program, warnings, errors);
        if (is_new) add_flagged(*position.file, language, flags, entry->second, errors);
        bool is_marked = false;
        for (const Stretch& stretch : entry->second) {
            if (!test(stretch)) continue;
            used.insert(stretch.flag);
            is_marked = true;
        }
        return is_marked;
    };
    std::vector<std::string> marked;
    for (auto& [key, routine] : program.routines) {
        const Position& at = routine.position;
        const auto marks_it = [&, &own = routine](const Stretch& directive) {
            const Lines& lines = directive.lines;
            // In Fortran it may also stand among the declarations.
            return lines.holds(at.line) ||
                   (own.language == Language::Fortran && !directive.is_region && !own.body.empty() &&
                    lines.first > at.line && lines.last < first_line_of(own));
        };
        // An undeclared routine has the position of a call, and a front end's helper that of its cause.
        const bool is_declared_there =
            routine.origin == Origin::External
                ? routine.language == Language::C
                : routine.origin == Origin::User || !routine.host.empty() || !routine.aliases.empty();
        if (is_declared_there && any_directive(at, routine.language, marks_it)) marked.push_back(key);
    }
    for (const std::string& key : with_variants(program, marked)) program.routines.at(key).is_passive = true;
    std::vector<std::string> with_marks;
    for (const auto& [key, routine] : program.routines) {
        const Language language = routine.language;
        if (!routine.is_passive && any_stmt(routine.body, [&](const Stmt& stmt) {
                return any_directive(stmt.position, language,
                                     [&](const Stretch& d) { return d.lines.holds(stmt.position.line); });
            }))
            with_marks.push_back(key);
    }
    if (!errors.empty()) throw Refusal(std::move(errors));
    for (const std::string& key : with_marks) {
        const Language language = program.routines.at(key).language;
        Block body = program.routines.at(key).body;
        const auto is_marked = [&](const Position& position) {
            return any_directive(position, language,
                                 [&](const Stretch& d) { return d.lines.holds(position.line); });
        };
        Freezer(program).freeze(body, is_marked, false);
        program.routines.at(key).body = std::move(body);
    }
    for (const Directive& flag : flags)
        if ((flag.word == Word::Passive || flag.word == Word::PassiveStart) && !used.contains(&flag))
            warnings.push_back(
                {flag.position,
                 "the directive " + flag.name + " for this line marks nothing that a head reaches",
                 "give the first line of a statement or a routine; for a C++ method, use --passive"});
}

} // namespace ebbtide::transform
