// Finds the statements of a region in its host's IR, and the variables that live across its edges.
#include "analysis/calls.h"
#include "analysis/liveness.h"
#include "driver/files.h"
#include "driver/heads/excerpt.h"
#include "driver/heads/find_routine.h"
#include "driver/heads/lift.h"
#include "driver/heads/region_lines.h"
#include "driver/report.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <utility>

namespace ebbtide::driver {
using namespace ir;
namespace {

std::pair<Program*, const SourceFile*> find_file(std::vector<Program>& programs, const std::string& name) {
    std::vector<std::pair<Program*, const SourceFile*>> found;
    std::vector<std::string> paths;
    std::vector<std::string> all;
    for (Program& program : programs)
        for (const SourceFile& file : program.files) {
            if (is_same_file(file.path, name)) return {&program, &file};
            all.push_back(file.path);
            if (!names_file(name, file.path)) continue;
            found.emplace_back(&program, &file);
            paths.push_back(file.path);
        }
    if (found.empty())
        throw Refusal({}, "the head lies in " + in_quotes(name) + ", which is not among the source files",
                      suggestion(name, all, "They are"));
    if (found.size() > 1)
        throw Refusal({}, "the file " + in_quotes(name) + " is ambiguous", "name one of " + joined(paths));
    return found.front();
}

/// The last routine that begins before the lines; of the versions of one, that which the user wrote.
std::string find_host(const Program& program, const SourceFile& file, const Region& region) {
    const auto rank = [](const Routine& routine) {
        return std::pair(routine.position.line, routine.origin == Origin::User);
    };
    const std::string* host = nullptr;
    for (const auto& [key, routine] : program.routines) {
        const Position& at = routine.position;
        if (routine.origin == Origin::External || routine.excerpt || !at.file || *at.file != file.path ||
            at.line > region.first || (routine.end.line > 0 && routine.end.line < region.first))
            continue;
        if (!host || rank(routine) > rank(program.routines.at(*host))) host = &key;
    }
    const std::string remedy = "name lines among the executable statements of one routine or main program";
    if (!host) throw Refusal(position_of(file.path, region.first), "this line lies in no routine", remedy);
    const Routine& routine = program.routines.at(*host);
    if (routine.position.line == region.first || (routine.end.line > 0 && routine.end.line <= region.last))
        throw Refusal(routine.position.line == region.first ? routine.position : routine.end,
                      "the lines of the head take in the beginning or end of " + in_quotes(routine.name),
                      remedy);
    return *host;
}

class Cutter {
public:
    Cutter(Program& program, const SourceFile& file, const std::string& host, Lines lines)
        : program_(program), file_(file), host_key_(host), host_(program.routines.at(host)), lines_(lines),
          rest_(host_.body) {}

    Lift cut(const std::set<std::string>& wanted) {
        std::vector<Diagnostic> errors;
        for (const Diagnostic& error : host_.unsupported)
            if (is_inside(error.position)) errors.push_back(error);
        refuse_if_any(host_.body.empty() ? host_.unsupported : errors);
        Stmt& wrapper = enclose(rest_);
        require_no_exit(wrapper.body);

        const analysis::EffectAnalysis effects(program_);
        const analysis::Liveness liveness(rest_, effects, analysis::visible_to_caller(host_, effects));
        VarSet live;
        for (const Var& var : variables_of(wrapper.body))
            if (!var->owner && (is_array(var) || var->object || liveness.live_after_iteration(wrapper, var)))
                live.insert(var);
        Lift lift{.routine = heading()};
        Block& body = lift.routine.body = std::exchange(wrapper.body, {});
        move_frees(body);
        const VarSet outside = variables_of(rest_);
        const std::string unread = text_left_out();
        for (const Var& var : variables_of(body)) {
            if (var->owner || var->scope == Scope::Constant) continue;
            const bool is_wanted =
                wanted.contains(var->name) || has_word(unread, var->name) || is_pointed_at(var);
            collect_refusal(errors, [&] {
                if (is_shared(var, body, live.contains(var) || (is_wanted && is_users(var)),
                              outside.contains(var)))
                    lift.shared.push_back(var);
            });
        }
        refuse_if_any(errors);
        require_no_overlap(host_.body, lift.shared,
                           [&](const Stmt& stmt) { return !is_inside(stmt.position); });
        if (file_.language == Language::C) add_allocated_bounds(lift, effects);
        // Shapes read the integers.
        std::ranges::stable_sort(lift.shared, {}, [](const Var& var) {
            return std::tuple(is_array(var) || !is_integer(var->type), var->position.line,
                              var->position.column);
        });
        return lift;
    }

private:
    enum class Place { Unknown, Inside, Outside, Both };

    bool is_here(const Position& position) const { return position.file && *position.file == file_.path; }
    bool is_inside(const Position& position) const {
        return is_here(position) && position.line >= lines_.first && position.line <= lines_.last;
    }
    bool is_in_host(const Position& position) const {
        return is_here(position) && position.line >= host_.position.line &&
               (host_.end.line == 0 || position.line <= host_.end.line);
    }
    Position at_line(int line) const { return position_of(file_.path, line); }

    Place place_of(const Stmt& stmt) const {
        // A Labelled block is the front end's, and only as long as its jumps need.
        const bool has_place = stmt.kind != Kind::Labelled && is_in_host(stmt.position);
        if (has_place && is_inside(stmt.position)) return Place::Inside;
        Place place = has_place ? Place::Outside : Place::Unknown;
        for (const Block* block : {&stmt.body, &stmt.otherwise})
            for (const Stmt& inner : *block) {
                const Place other = place_of(inner);
                if (other != Place::Unknown)
                    place = place == Place::Unknown || place == other ? other : Place::Both;
            }
        return place;
    }

    [[noreturn]] void refuse_tangle(const Stmt& stmt) const {
        throw Refusal(stmt.position.file ? stmt.position : at_line(lines_.first),
                      "the lines of the head cannot be parted from this statement",
                      "take in the whole construct, with every jump and its label");
    }

    /// Puts the region's statements in a loop, so that what is live after an iteration crosses an edge.
    Stmt& enclose(Block& block) {
        std::vector<std::size_t> inside;
        Stmt* around = nullptr;
        for (std::size_t k = 0; k < block.size(); ++k) {
            const Place place = place_of(block[k]);
            if (place == Place::Inside) inside.push_back(k);
            if (place == Place::Both && around) refuse_tangle(block[k]);
            if (place == Place::Both) around = &block[k];
        }
        if (around && !inside.empty()) refuse_tangle(*around);
        if (around) return enclose_within(*around);
        if (inside.empty())
            throw Refusal(at_line(lines_.first), "the lines of the head compute nothing",
                          "name executable statements that are compiled with these flags");
        require_clear_edges(block, inside.front(), inside.back());
        const auto first = block.begin() + static_cast<std::ptrdiff_t>(inside.front());
        const auto end = block.begin() + static_cast<std::ptrdiff_t>(inside.back()) + 1;
        *first = while_loop(load(temporary("again", Type::Bool)), Block(first, end));
        block.erase(first + 1, end);
        return block[inside.front()];
    }

    Stmt& enclose_within(Stmt& around) {
        const auto holds = [&](const Block& block) {
            return any_stmt(block, [&](const Stmt& stmt) { return is_inside(stmt.position); });
        };
        if (around.parallel.independent)
            throw Refusal(around.position, "the lines of the head lie within this parallel loop",
                          "take in the whole loop");
        if (holds(around.body) && holds(around.otherwise)) refuse_tangle(around);
        return enclose(holds(around.body) ? around.body : around.otherwise);
    }

    /// C++ calls are expanded in place, and keep the positions of their callees.
    void require_clear_edges(const Block& block, std::size_t first, std::size_t last) const {
        if (!file_.is_cxx) return;
        const auto is_foreign = [&](const Stmt& stmt, int earliest) {
            return stmt.position.file && (!is_in_host(stmt.position) || stmt.position.line < earliest);
        };
        if (first > 0 && is_foreign(block[first - 1], first > 1 ? block[first - 2].position.line : 0))
            refuse_tangle(block[first - 1]);
        if (last + 1 < block.size() && block[last + 1].kind != Kind::Free &&
            is_foreign(block[last + 1], lines_.last))
            refuse_tangle(block[last + 1]);
    }

    void require_no_exit(const Block& body) const {
        std::set<int> labels;
        std::vector<Diagnostic> errors;
        for_each_stmt(body, [&](const Stmt& stmt) {
            if (!is_jump(stmt)) labels.insert(stmt.label);
            if (is_jump(stmt) && (stmt.kind == Kind::Return || !labels.contains(stmt.label)))
                errors.push_back({stmt.position, "this jump leaves the lines of the head",
                                  "end them before it, or take in the whole construct that it leaves"});
        });
        refuse_if_any(errors);
    }

    Routine heading() const {
        const std::string stem = host_.name.empty() ? "main" : host_.name;
        return {.name = stem + "_" + std::to_string(lines_.first) + "_" + std::to_string(lines_.last),
                .container = host_.container,
                .language = host_.language,
                .position = at_line(lines_.first),
                .submodule = host_.submodule,
                .first_statement = at_line(lines_.first),
                .end = at_line(lines_.last),
                .excerpt = Excerpt{host_key_, at_line(lines_.first), at_line(lines_.last)}};
    }

    /// Fortran's implicit scalars have the position of their first use.
    bool is_declared_inside(const Var& var) const {
        return var->scope == Scope::Local && is_inside(var->position) &&
               (file_.language == Language::C || is_array(var) || var->object);
    }

    /// What the region declares is freed where the host's block ends.
    void move_frees(Block& body) {
        const VarSet named = variables_of(body);
        VarSet freed;
        for_each_block(rest_, [&](Block& block) {
            std::erase_if(block, [&](const Stmt& stmt) {
                if (stmt.kind != Kind::Free || !named.contains(stmt.target->var) ||
                    !is_declared_inside(stmt.target->var) || stmt.target->var->storage == Storage::Pointer)
                    return false;
                if (freed.insert(stmt.target->var).second) body.push_back(stmt);
                return true;
            });
        });
    }

    /// The host's lines that its IR lacks, which may read anything that they name.
    std::string text_left_out() const {
        std::set<int> lowered{lines_.first};
        for_each_stmt(host_.body, [&](const Stmt& stmt) {
            if (is_here(stmt.position)) lowered.insert(stmt.position.line);
        });
        std::vector<bool> is_left_out(1);
        const std::string source = read_file(file_.path);
        is_left_out.resize(2 + std::ranges::count(source, '\n'));
        for (const Diagnostic& error : host_.unsupported) {
            if (!is_here(error.position)) continue;
            const auto next = lowered.upper_bound(error.position.line);
            const int end = next == lowered.end() ? static_cast<int>(is_left_out.size()) : *next;
            const int start = next == lowered.begin() ? error.position.line : *std::prev(next);
            for (int line = start; line < end; ++line) is_left_out[line] = true;
        }
        std::string text;
        std::size_t line = 1;
        for (const char letter : source) {
            if (is_left_out[line]) text += letter;
            if (letter == '\n') ++line;
        }
        return file_.language == Language::Fortran ? lower_case(text) : text;
    }

    bool is_pointed_at(const Var& var) const {
        return var->is_target || any_stmt(rest_, [&](const Stmt& stmt) {
                   return stmt.kind == Kind::Bind && stmt.value && stmt.value->var == var;
               });
    }

    /// Whether the host's text has a variable of that name. C's front end copies a by-value parameter whose
    /// address is taken, and may split a structure into variables with longer names.
    bool is_users(const Var& var) const {
        if (file_.language == Language::Fortran) return !var->generated;
        const auto is_its_original = [&](const Var& parameter) {
            return !parameter->generated && parameter->name == var->name &&
                   parameter->position.line == var->position.line;
        };
        return var->generated ? std::ranges::any_of(host_.parameters, is_its_original)
                              : after_declared_name(var).has_value();
    }

    bool is_shared(const Var& var, const Block& body, bool is_live, bool is_named_outside) const {
        if (var->scope == Scope::Global) return is_hosts_own(program_, var, host_key_, body);
        if (is_users(var) && !is_declared_inside(var)) return is_live || var->scope == Scope::Parameter;
        if (!is_live || !(is_named_outside || var->scope == Scope::Parameter)) return false;
        if (is_users(var))
            throw Refusal(var->position,
                          in_quotes(var->name) + " is declared in the lines of the head, and used after them",
                          "begin them after its declaration, or end them after its last use");
        throw Refusal(var->position.file ? var->position : at_line(lines_.first),
                      "the lines of the head share " + in_quotes(var->name) + " with the rest of " +
                          in_quotes(host_.name) + ", and it is no variable that can be passed",
                      "take in the statement that sets up the pointer, association or C++ object, and all "
                      "its uses; or move the lines into a routine");
    }

    /// The handles whose storage the statement only passes round, as a swap does; none if it does more.
    VarSet swapped_by(const Stmt& stmt) const {
        const auto is_whole = [](const Expr& expr) {
            return expr && handle_at(expr) && expr->operands.empty();
        };
        const auto passes_on = [&](const Stmt& step) {
            return step.kind == Kind::Bind && is_whole(step.target) && is_whole(step.value) &&
                   step.bounds.empty() && step.value->var->scope != Scope::Global;
        };
        if (passes_on(stmt)) return {stmt.target->var, stmt.value->var};
        if (!analysis::calls_routine(stmt)) return {};
        const Block& callee = program_.routines.at(stmt.callee).body;
        const bool swaps = !callee.empty() && std::ranges::all_of(callee, passes_on) &&
                           std::ranges::all_of(stmt.arguments, is_whole);
        return swaps ? variables_of(stmt) : VarSet{};
    }

    /// Null unless `handle`, and each that it is swapped with, is allocated alike before the region.
    const Stmt* common_allocation(const Var& handle, const analysis::EffectAnalysis& effects) const {
        std::vector<Var> group{handle};
        const Stmt* first = nullptr;
        const auto fits = [&](const Stmt& stmt) {
            if (stmt.kind != Kind::Allocate || !is_here(stmt.position) ||
                stmt.position.line >= lines_.first || !stmt.target->operands.empty())
                return false;
            const Stmt* other = first;
            if (!first || stmt.position.line < first->position.line) first = &stmt;
            return !other || std::ranges::equal(other->bounds, stmt.bounds, [](const auto& a, const auto& b) {
                return same(a.lower, b.lower) && same(a.upper, b.upper);
            });
        };
        for (std::size_t k = 0; k < group.size(); ++k) {
            const Var one = group[k];
            const auto spoils = [&](const Stmt& stmt) {
                analysis::Effects own;
                effects.add_own(stmt, own);
                const bool clears = stmt.kind == Kind::Free || (stmt.kind == Kind::Bind && !stmt.value);
                if (!own.rebinds.contains(one) || clears) return false;
                const VarSet others = swapped_by(stmt);
                for (const Var& other : others)
                    if (std::ranges::count(group, other) == 0) group.push_back(other);
                return others.empty() && !fits(stmt);
            };
            if (any_stmt(host_.body, spoils) || (k > 0 && one->scope != Scope::Local) ||
                has_word(text_left_out(), one->name + " ="))
                return nullptr;
        }
        return group.size() == 1 || handle->scope == Scope::Local ? first : nullptr;
    }

    /// Whether `var` can be passed, and is last set before `line`, outside any loop.
    bool is_settled_by(const Var& var, int line, const analysis::EffectAnalysis& effects) const {
        if (var->generated || var->owner || is_array(var)) return var->scope == Scope::Constant;
        return !any_stmt(host_.body, [&](const Stmt& stmt) {
            return (is_loop(stmt) || stmt.position.line >= line) && effects.of(stmt).writes.contains(var);
        });
    }

    /// A C pointer declares no extent, but the host's `malloc` may tell it.
    void add_allocated_bounds(Lift& lift, const analysis::EffectAnalysis& effects) const {
        for (const Var& handle : std::vector(lift.shared)) {
            const Stmt* allocation = is_handle(handle) ? common_allocation(handle, effects) : nullptr;
            if (!allocation) continue;
            VarSet needed;
            for (const auto& [lower, upper] : allocation->bounds)
                for (const Expr& bound : {lower, upper}) collect_variables(bound, needed);
            if (!std::ranges::all_of(needed, [&](const Var& var) {
                    return is_settled_by(var, allocation->position.line, effects);
                }))
                continue;
            lift.bounds[handle] = allocation->bounds;
            for (const Var& var : needed)
                if ((var->scope == Scope::Local || var->scope == Scope::Parameter) &&
                    std::ranges::count(lift.shared, var) == 0)
                    lift.shared.push_back(var);
        }
    }

    Program& program_;
    const SourceFile& file_;
    std::string host_key_;
    const Routine& host_;
    Lines lines_;
    Block rest_; ///< A copy of the host's body, from which the region is taken.
};

} // namespace

std::optional<Region> parse_region(const std::string& text) {
    const std::size_t colon = text.rfind(':');
    const std::size_t dash = text.rfind('-');
    if (colon == std::string::npos || dash == std::string::npos || dash < colon) return std::nullopt;
    Region region{text.substr(0, colon)};
    const auto read = [&](std::size_t first, std::size_t end, int& number) {
        const auto [stop, error] = std::from_chars(text.data() + first, text.data() + end, number);
        return error == std::errc() && stop == text.data() + end;
    };
    if (!read(colon + 1, dash, region.first) || !read(dash + 1, text.size(), region.last))
        return std::nullopt;
    return region;
}

std::string region_key(const Region& region) {
    return region.file + " " + std::to_string(region.first) + "-" + std::to_string(region.last);
}

void lift_region(std::vector<Program>& programs, const Region& region, const std::set<std::string>& wanted) {
    const auto [program, file] = find_file(programs, region.file);
    if (program->routines.contains(region_key(region))) return;
    if (region.first < 1 || region.last < region.first)
        throw Refusal(position_of(file->path), "the lines of the head run backwards, or from 0",
                      "write FILE:FIRST-LAST");
    const std::string host = find_host(*program, *file, region);
    const Routine& routine = program->routines.at(host);
    const Lines lines = require_whole_statements(*file, routine, {region.first, region.last});
    if (file->language == Language::Fortran && lines.first < routine.first_statement.line)
        throw Refusal(position_of(file->path, lines.first),
                      "the lines of the head begin among the declarations",
                      "begin them at line " + std::to_string(routine.first_statement.line) + " or later");
    add_lifted(*program, region_key(region), Cutter(*program, *file, host, lines).cut(wanted));
}

} // namespace ebbtide::driver
