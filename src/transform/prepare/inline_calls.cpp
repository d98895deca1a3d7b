#include "transform/prepare/inline_calls.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/reversal.h"
#include "ir/walk.h"
#include "transform/mpi/transfers.h"
#include "transform/prepare/expand_call.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using analysis::calls_routine;
using analysis::EffectAnalysis;
namespace {

constexpr int most_statements_inlined = 400;
constexpr int longest_short_loop = 16;

bool is_header(const std::string& path) {
    return path.compare(path.rfind('.') + 1, 1, "h") == 0 || path.ends_with(".cuh");
}

/// Whether `b` sees what `a` sees. One that a header defines was included by its caller's file.
bool in_same_unit(const Routine& a, const Routine& b) {
    const bool same_file = a.position.file && b.position.file && *a.position.file == *b.position.file;
    const bool is_in_header = a.language == Language::C && a.position.file && is_header(*a.position.file);
    return (same_file &&
            (a.language == Language::C || (a.container == b.container && a.submodule == b.submodule))) ||
           (is_in_header && (a.is_private || a.origin == Origin::Generated));
}

/// Whether the callee's statements would mean the same where the caller stands.
bool can_move(const Program& program, const Routine& callee, const Routine& caller) {
    const bool same_unit = in_same_unit(callee, caller);
    const bool is_foreign_c = !same_unit && callee.language == Language::C;
    // C text may need its file's headers and macros.
    const auto is_bound_to_file = [&](const Snippet& text) {
        const auto is_private = [](const Import& import) { return import.is_private; };
        return is_foreign_c || (!same_unit && std::ranges::any_of(text.imports, is_private));
    };
    const bool tied = any_stmt(callee.body, [&](const Stmt& stmt) {
        if (stmt.snippet && (is_bound_to_file(*stmt.snippet) || !stmt.snippet->declarations.empty()))
            return true;
        bool has_tied_text = false;
        for_each_expr(stmt, [&](const Expr& expr) {
            has_tied_text |= any_node(
                expr, [&](const Expr& node) { return node->snippet && is_bound_to_file(*node->snippet); });
        });
        return has_tied_text ||
               (calls_routine(stmt) && !same_unit && program.routines.at(stmt.callee).is_private);
    });
    const auto is_hidden = [&](const Var& var) {
        if (!var->host.empty()) return true;
        if (same_unit) return false;
        if (var->object && !var->object->must_dissolve && is_bound_to_file(var->object->spelling))
            return true;
        return (var->scope == Scope::Global && var->is_private) ||
               (var->field && var->field->is_private && callee.language == Language::Fortran);
    };
    return !tied && callee.language == caller.language &&
           std::ranges::none_of(variables_of(callee), is_hidden);
}

bool can_inline(const Program& program, const Stmt& call) {
    const Routine& callee = program.routines.at(call.callee);
    // A message needs the contiguous copy that the call would make.
    for (std::size_t k = 0; k < std::min(callee.parameters.size(), call.arguments.size()); ++k)
        if (const Var& parameter = callee.parameters[k];
            parameter->is_asynchronous && may_be_copied(call.arguments[k], parameter, callee.language))
            return false;
    return analysis::can_rewrite(callee) &&
           std::ranges::none_of(callee.parameters, [](const Var& var) { return var->is_passive; }) &&
           callee.parameters.size() == call.arguments.size() && !analysis::is_recursive(program, call.callee);
}

/// Where a call stands.
enum class Setting { Straight, SerialLoop, ParallelLoop };

/// Gives the routine to put in the place of a call, or null.
using Chooser = std::function<const Routine*(const Stmt& call, Setting)>;

/// Returns the arrays that the inlined code brought with it.
VarSet inline_in(Block& block, const Program& program, const Routine& caller, const Chooser& choose,
                 Setting setting) {
    VarSet brought;
    Block result;
    for (Stmt& stmt : block) {
        const Setting own = stmt.parallel.independent || is_said_independent(stmt) ? Setting::ParallelLoop
                            : is_loop(stmt) && !is_piece(stmt)                     ? Setting::SerialLoop
                                                                                   : setting;
        VarSet inside = inline_in(stmt.body, program, caller, choose, std::max(own, setting));
        inside.merge(inline_in(stmt.otherwise, program, caller, choose, setting));
        if (stmt.parallel.independent) stmt.parallel.privates.insert(inside.begin(), inside.end());
        brought.merge(inside);

        const Routine* callee = calls_routine(stmt) ? choose(stmt, setting) : nullptr;
        if (callee != nullptr && can_inline(program, stmt) && can_move(program, *callee, caller)) {
            if (std::optional<ExpandedCall> expanded = expand_call(*callee, stmt)) {
                brought.merge(expanded->own_arrays);
                brought.merge(inline_in(expanded->body, program, caller, choose, setting));
                append(result, std::move(expanded->body));
                continue;
            }
        }
        result.push_back(std::move(stmt));
    }
    block = std::move(result);
    return brought;
}

void inline_chosen(const Program& program, Routine& caller, const Chooser& choose, Setting setting) {
    Block body = caller.body;
    inline_in(body, program, caller, choose, setting);
    caller.body = std::move(body);
}

struct Measure {
    int statements = 0;
    bool has_long_loop = false;
    bool calls_subroutine = false;
};

Measure measure(const Routine& routine) {
    Measure result;
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        const bool is_short = integer_value(stmt.first) && integer_value(stmt.last) &&
                              std::abs(stmt.last->integer - stmt.first->integer) < longest_short_loop;
        ++result.statements;
        result.has_long_loop |= is_loop(stmt) && !is_short;
        result.calls_subroutine |= calls_routine(stmt) && !stmt.target;
    });
    return result;
}

/// Whether the routine has loops, but only of a few iterations wherever it or its callees have them: it is
/// the body of a loop of its user's.
bool is_pointwise(const Program& program, const std::string& head) {
    const std::vector<std::string> order = analysis::callees_first(program, head);
    const std::vector<Var>& given = program.routines.at(head).parameters;
    VarSet may_be_large(given.begin(), given.end());
    const auto is_small = [&](const Expr& expr) {
        return expr && !any_node(expr, [&](const Expr& node) {
                   return node->var ? node->var->scope != Scope::Parameter || may_be_large.contains(node->var)
                                    : std::abs(node->integer) >= longest_short_loop;
               });
    };
    int statements = 0;
    bool has_loop = false;
    for (auto key = order.rbegin(); key != order.rend(); ++key)
        if (any_stmt(program.routines.at(*key).body, [&](const Stmt& stmt) {
                has_loop |= is_loop(stmt);
                if (calls_routine(stmt)) {
                    const std::vector<Var>& parameters = program.routines.at(stmt.callee).parameters;
                    for (std::size_t k = 0; k < std::min(parameters.size(), stmt.arguments.size()); ++k)
                        if (!is_small(stmt.arguments[k])) may_be_large.insert(parameters[k]);
                }
                return ++statements > most_statements_inlined ||
                       (is_loop(stmt) && !(is_small(stmt.first) && is_small(stmt.last)));
            }))
            return false;
    return has_loop;
}

/// Once the methods of a C++ class are inlined, its objects are plain arrays and numbers.
bool is_class_member(const Routine& routine) {
    return std::ranges::any_of(routine.parameters,
                               [](const Var& var) { return var->object && var->object->must_dissolve; });
}

/// Picks the routines that are worth inlining, each with its own calls already inlined for that setting.
class SmallRoutines {
public:
    explicit SmallRoutines(const Program& program) : program_(program) {}

    const Routine* operator()(const Stmt& call, Setting setting) {
        // In straight code only those are inlined that have to be.
        if (is_split(call)) setting = Setting::Straight;
        const auto [entry, is_new] = choices_.try_emplace({call.callee, setting});
        if (is_new) entry->second = choice(program_.routines.at(call.callee), setting);
        return entry->second ? &*entry->second : nullptr;
    }

private:
    std::optional<Routine> choice(const Routine& callee, Setting setting) {
        if (!analysis::can_rewrite(callee)) return std::nullopt;
        const auto rebinds = [](const Var& parameter) {
            return parameter->rebinds_argument && !parameter->owner;
        };
        if ((callee.result && is_array(callee.result)) || std::ranges::any_of(callee.parameters, rebinds))
            return callee;
        const auto fits = [&](const Measure& size) {
            if (setting == Setting::Straight)
                return (size.statements <= 3 && !size.has_long_loop && callee.result &&
                        is_integer(callee.result->type)) ||
                       (is_class_member(callee) && size.statements <= most_statements_inlined);
            return size.statements <= most_statements_inlined &&
                   (!size.has_long_loop || is_class_member(callee) || setting == Setting::ParallelLoop);
        };
        if (!fits(measure(callee))) return std::nullopt;
        Routine flat = callee;
        inline_chosen(program_, flat, std::ref(*this), setting);
        const Measure size = measure(flat);
        return fits(size) &&
                       (!size.calls_subroutine || is_class_member(callee) || setting == Setting::ParallelLoop)
                   ? std::optional(std::move(flat))
                   : std::nullopt;
    }

    const Program& program_;
    std::map<std::pair<std::string, Setting>, std::optional<Routine>> choices_;
};

} // namespace

void pass_unwritten_scalars_by_value(Program& program) {
    const EffectAnalysis effects(program);
    for (auto& [key, routine] : program.routines)
        for_each_stmt(routine.body, [&](Stmt& stmt) {
            if (!calls_routine(stmt)) return;
            const std::vector<Var>& parameters = program.routines.at(stmt.callee).parameters;
            for (std::size_t k = 0; k < std::min(parameters.size(), stmt.arguments.size()); ++k) {
                Expr& argument = stmt.arguments[k];
                if (argument->op == Op::Address && !is_array(parameters[k]) && !parameters[k]->owner &&
                    argument->type != Type::Object && argument->type != Type::Tape &&
                    !argument->var->is_optional && !parameters[k]->is_asynchronous &&
                    argument->operands.size() == argument->var->shape.size() &&
                    analysis::can_rewrite(program.routines.at(stmt.callee)) &&
                    !effects.of_routine(stmt.callee).writes.contains(parameters[k]))
                    argument = load(argument->var, argument->operands);
            }
        });
}

bool inline_calls(const Program& program, Routine& caller, const std::function<bool(const Stmt&)>& wanted) {
    const auto choose = [&](const Stmt& call, Setting) {
        return wanted(call) ? &program.routines.at(call.callee) : nullptr;
    };
    const auto callees = [&] {
        std::multiset<std::string> keys;
        for_each_stmt(std::as_const(caller.body), [&](const Stmt& stmt) {
            if (calls_routine(stmt)) keys.insert(stmt.callee);
        });
        return keys;
    };
    const std::multiset<std::string> before = callees();
    inline_chosen(program, caller, choose, Setting::Straight);
    return callees() != before;
}

void inline_small_routines(Program& program, const std::string& head) {
    SmallRoutines small(program);
    if (is_pointwise(program, head))
        inline_chosen(program, program.routines.at(head), std::ref(small), Setting::ParallelLoop);
    for (const std::string& key : analysis::callees_first(program, head))
        if (Routine& routine = program.routines.at(key); any_stmt(routine.body, calls_routine))
            inline_chosen(program, routine, std::ref(small), Setting::Straight);
}

} // namespace ebbtide::transform
