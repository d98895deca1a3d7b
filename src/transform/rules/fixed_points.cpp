#include "transform/rules/fixed_points.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/loop_directive.h"
#include "ir/walk.h"
#include "transform/rules/directive_words.h"
#include "transform/rules/listing.h"
#include "transform/rules/names.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <regex>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// A comment or a flag.
struct Mark {
    Position position;
    Lines lines; ///< In which the loop starts.
    LoopDirective directive;
    bool is_conditional = false; ///< The preprocessor may have dropped it, so it need not fit.
    bool is_used = false;
};

/// Fortran's `1.d-8` too. Nothing unless it is finite and above 0.
std::optional<double> positive_number(std::string text) {
    std::ranges::replace(text, 'd', 'e');
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool is_whole = error == std::errc() && end == text.data() + text.size();
    return is_whole && value > 0 && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

void set_option(Mark& mark, const std::string& name, const std::string& text,
                std::vector<Diagnostic>& errors) {
    constexpr double largest_count = 1e18;
    const double value = positive_number(text).value_or(0);
    const auto require = [&](bool holds, const std::string& wanted) {
        if (!holds) errors.push_back({mark.position, name + " cannot be '" + text + "'", "give " + wanted});
        return holds ? value : 0;
    };
    if (name == "adj_reduction")
        mark.directive.reduction = require(value > 0 && value < 1, "a number between 0 and 1, such as 1e-8");
    else if (name == "adj_residual")
        mark.directive.residual = require(value > 0, "a number above 0, such as 1e-10");
    else if (name == "max_iterations")
        mark.directive.most_iterations = static_cast<std::int64_t>(require(
            value >= 1 && value <= largest_count && value == std::floor(value), "a count, such as 100000"));
    else
        errors.push_back({mark.position, "FP-LOOP has no option '" + name + "'",
                          "the options are adj_reduction, adj_residual and max_iterations"});
}

/// Reads `"u, v(1:n)" w adj_reduction = 1e-6`. A subscript stands for its whole array.
void read_words(std::string text, Mark& mark, std::vector<Diagnostic>& errors) {
    static const std::regex subscript(R"(\([^()]*\)|\[[^\[\]]*\])");
    static const std::regex word(R"(([^\s,;:"'=*&]+(?:::[^\s,;:"'=*&]+)*)(?:\s*(=)\s*["']?([^\s,;"']*))?)");
    while (std::regex_search(text, subscript)) text = std::regex_replace(text, subscript, "");
    for (std::sregex_iterator next(text.begin(), text.end(), word), end; next != end; ++next) {
        if ((*next)[2].matched)
            set_option(mark, lower_case((*next)[1]), lower_case((*next)[3]), errors);
        else
            mark.directive.state.push_back((*next)[1]);
    }
}

std::vector<Mark> marks_in(const std::shared_ptr<const std::string>& path, Language language,
                           std::vector<Diagnostic>& errors) {
    const Listing listing(*path, language);
    std::vector<Mark> marks;
    const std::string keyword = "fp-loop";
    for (int line = 1; line <= listing.size(); ++line) {
        const std::string text = listing.directive_at(line);
        const std::size_t start = text.find_first_not_of(" \t");
        if (start == std::string::npos || lower_case(text.substr(start, keyword.size())) != keyword) continue;
        marks.push_back({{path, line, 1}, listing.statement_after(line), {}, listing.is_conditional(line)});
        read_words(text.substr(start + keyword.size()), marks.back(), errors);
    }
    return marks;
}

std::vector<Mark> marks_of(const std::vector<std::string>& flags, std::vector<Diagnostic>& errors) {
    static const std::regex form(R"((.+?):([1-9]\d{0,8})([\s:,].*)?)");
    std::vector<Mark> marks;
    for (const std::string& flag : flags) {
        std::smatch parts;
        if (!std::regex_match(flag, parts, form)) {
            errors.push_back({{},
                              "--fixed-point '" + flag + "' names no line",
                              "write FILE:LINE, with the line on which the loop starts"});
            continue;
        }
        const int line = std::stoi(parts[2]);
        marks.push_back({{std::make_shared<const std::string>(parts[1]), line, 1}, {line, line}});
        read_words(parts[3], marks.back(), errors);
    }
    return marks;
}

/// The first loop that starts in these lines, and its copies. Those of array syntax are not the user's.
void find_loops(Block& block, const Mark& mark, Language language, std::vector<Stmt*>& found) {
    for (Stmt& stmt : block) {
        const Position& at = stmt.position;
        const bool is_it = is_loop(stmt) && at.file && mark.lines.holds(at.line) &&
                           (!stmt.index || !stmt.index->generated || language == Language::C) &&
                           names_file(*mark.position.file, *at.file);
        if (!is_it) {
            find_loops(stmt.body, mark, language, found);
            find_loops(stmt.otherwise, mark, language, found);
        } else if (found.empty() ||
                   (found[0]->position.line == at.line && found[0]->position.column == at.column)) {
            found.push_back(&stmt);
        }
    }
}

bool is_in_code(const std::string& identifier, const std::string& path) {
    static const std::regex word(R"(\w+)");
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        line.erase(std::min({line.find("//"), line.find("/*"), line.size()}));
        const std::sregex_token_iterator first(line.begin(), line.end(), word);
        if (std::find(first, {}, identifier) != std::sregex_token_iterator()) return true;
    }
    return false;
}

/// Whether `name` starts with a variable of the routine, or with a global that it reaches. The front end of
/// C++ has renamed members and inlined methods by now, so there any identifier of the loop's file will do.
bool is_known(const Program& program, const std::string& key, const Stmt& loop, const std::string& name) {
    const std::size_t scope = name.rfind("::");
    const std::string path = scope == std::string::npos ? name : name.substr(scope + 2);
    const std::string root = path.substr(0, path.find_first_of("%.-"));
    const Routine& routine = program.routines.at(key);
    const auto is_it = [&](const Var& var) { return is_spelt(root, var->name, routine.language); };
    if (std::ranges::any_of(variables_of(routine), is_it)) return true;
    if (routine.language == Language::C && std::ranges::any_of(program.files, &SourceFile::is_cxx))
        return is_in_code(root, *loop.position.file);
    return std::ranges::any_of(analysis::callees_first(program, key), [&](const std::string& callee) {
        return std::ranges::any_of(variables_of(program.routines.at(callee)),
                                   [&](const Var& var) { return var->scope == Scope::Global && is_it(var); });
    });
}

void apply(Mark& mark, Program& program, const std::string& key, std::vector<Diagnostic>& errors) {
    std::vector<Stmt*> loops;
    find_loops(program.routines.at(key).body, mark, program.routines.at(key).language, loops);
    for (Stmt* loop : loops) {
        for (const std::string& name : mark.directive.state)
            if (!mark.is_used && !mark.is_conditional && !is_known(program, key, *loop, name))
                errors.push_back(
                    {mark.position,
                     "the state '" + name + "' is not a variable of this fixed-point loop's routine",
                     "name the variables that the loop iterates"});
        mark.is_used = true;
        loop->directive = std::make_shared<const LoopDirective>(mark.directive);
        loop->parallel = {};
    }
}

/// Front ends leave out what no head reaches, so a comment is known to be misplaced only in a routine that
/// they kept.
bool spans(const Routine& routine, const Mark& mark) {
    const int first = routine.position.line;
    return *routine.position.file == *mark.position.file && mark.lines.last >= first &&
           (mark.lines.holds(first) || mark.position.line < routine.end.line ||
            any_stmt(
                routine.body,
                [&](const Stmt& stmt) {
                    return stmt.position.file == routine.position.file &&
                           stmt.position.line > mark.position.line;
                }));
}

} // namespace

void mark_fixed_points(std::vector<Program>& programs, const std::vector<std::string>& flags) {
    std::vector<Diagnostic> errors;
    std::vector<Mark> named = marks_of(flags, errors);
    std::map<std::string, std::vector<Mark>> comments;
    std::set<const Mark*> in_a_routine;
    for (Program& program : programs)
        for (auto& [key, routine] : program.routines) {
            if (!analysis::has_body(routine) || !routine.position.file) continue;
            std::map<std::string, std::shared_ptr<const std::string>> files{
                {*routine.position.file, routine.position.file}};
            for_each_stmt(routine.body, [&](const Stmt& stmt) {
                if (is_loop(stmt) && stmt.position.file)
                    files.emplace(*stmt.position.file, stmt.position.file);
            });
            for (const auto& [path, file] : files) {
                const auto [entry, is_new] = comments.try_emplace(path);
                if (is_new) entry->second = marks_in(file, routine.language, errors);
                for (Mark& mark : entry->second) {
                    apply(mark, program, key, errors);
                    if (routine.origin == Origin::User && spans(routine, mark)) in_a_routine.insert(&mark);
                }
            }
            for (Mark& mark : named) apply(mark, program, key, errors);
        }
    for (const auto& [path, marks] : comments)
        for (const Mark& mark : marks)
            if (!mark.is_used && !mark.is_conditional && in_a_routine.contains(&mark))
                errors.push_back(
                    {mark.position, "this FP-LOOP directive is not followed by a loop",
                     "put it just before the loop, or before the label that a GOTO goes back to"});
    for (const Mark& mark : named)
        if (!mark.is_used)
            errors.push_back({mark.position, "--fixed-point names this line, but no loop starts here",
                              "give the first line of a loop in the head or in a routine that it calls"});
    if (!errors.empty()) throw Refusal(std::move(errors));
}

} // namespace ebbtide::transform
