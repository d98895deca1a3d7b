// Which variables the probe watches, and what it must ask about them.
#include "analysis/calls.h"
#include "analysis/effects.h"
#include "driver/check/inputs.h"
#include "driver/check/live/probe.h"
#include "driver/check/live/runtime/ebbtide_probe_script.h"
#include "driver/report.h"
#include "driver/sources.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

bool in_one_file(const Position& a, const Position& b) { return a.file && b.file && *a.file == *b.file; }

/// The fields that code beside the head is sure to be able to name.
VarSet visible_fields(const Problem& problem) {
    const Routine& head = problem.head();
    const bool has_access_rules = !head.call_text.empty();
    VarSet fields;
    for (const std::string& key : analysis::callees_first(*problem.program, problem.key)) {
        const Routine& routine = problem.program->routines.at(key);
        if (key != problem.key && (has_access_rules || !in_one_file(routine.position, head.position)))
            continue;
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            for_each_expr(stmt, [&](const Expr& expr) {
                for_each_node(expr, [&](const Expr& node) {
                    if (node->op != Op::Load) return;
                    for (Var var = node->var; var->owner; var = var->owner) fields.insert(var->field);
                });
            });
        });
    }
    return fields;
}

bool can_watch(const Problem& problem, const Var& var, const VarSet& fields) {
    const Routine& head = problem.head();
    const bool is_c = head.language == Language::C;
    const Var& root = root_of(var);
    if (var->type == Type::Object || var->type == Type::Tape || root->generated || !root->host.empty() ||
        root->is_thread_local || root->common)
        return false;
    if (root->scope == Scope::Global && (root->is_private || is_c) &&
        !(is_c ? in_one_file(root->position, head.position) : root->container == head.container))
        return false;
    for (Var part = var; part->owner; part = part->owner) {
        const bool is_own = std::ranges::count(part->owner->object->fields, part->field) > 0;
        if (!is_own || (is_c ? !fields.contains(part->field) : part->field->is_private)) return false;
    }
    const std::size_t questions = questions_of(problem, var).size();
    // Fortran can ask only about reals.
    return questions <= EBBTIDE_LEVELS && (is_c || questions == 0 || is_real(var->type));
}

void apply_extents(Problem& problem, const std::vector<Var>& variables, const std::string& text) {
    const Routine& head = problem.head();
    const auto [name, value] = parse_assignment("--extent", text);
    const Var var = find_variable(head, variables, name, "--extent");
    const bool is_c = head.language == Language::C;
    std::vector<Bounds> given = parse_extents(value, is_c ? 0 : 1);
    if (!is_c) std::ranges::reverse(given);
    std::vector<std::size_t> open;
    for (const Question& question : questions_of(problem, var))
        if (question.dimension && !var->shape[*question.dimension].upper) open.push_back(*question.dimension);
    const Position& position = var->position.file ? var->position : head.position;
    if (open.empty())
        throw Refusal(position, in_quotes(name) + " has no extent that is left open",
                      "leave it out of --extent");
    const bool is_whole = given.size() == var->shape.size();
    if (!is_whole && given.size() > open.size())
        throw Refusal(position, in_quotes(name) + " has " + counted(var->shape.size(), "dimension"),
                      "give --extent one size for each, with commas between them");
    // Fewer sizes are those of the innermost pointers.
    if (!is_whole) open.erase(open.begin(), open.end() - std::ssize(given));
    for (Slot& slot : problem.slots)
        if (slot.var == var || is_within(slot.var, var))
            for (std::size_t k = 0; k < open.size(); ++k)
                slot.given_rows[open[k]] = given[is_whole ? open[k] : k];
}

} // namespace

std::vector<Question> questions_of(const Problem& problem, const Var& var) {
    const Var& root = root_of(var);
    if (problem.head().language == Language::Fortran) {
        if (is_array(root) && !is_handle(root) && !root->assumed_shape && !root->shape[0].upper)
            return {{0, root}};
        return {};
    }
    std::vector<Question> questions;
    if (root != var && !is_array(root)) questions.push_back({std::nullopt, root, true});
    for (std::size_t k = 0; k < var->shape.size(); k = level_of(var, k).end) {
        const Var holder = holder_of(var, k);
        if (holder == root || handle_at(address(holder, std::vector(k, integer(0)))))
            questions.push_back({k, holder, holder != var || level_of(var, k).end < var->shape.size()});
    }
    return questions;
}

bool has_twin(const Problem& problem, const Slot& slot) {
    return problem.head().language == Language::C && slot.has_derivative() &&
           (is_array(slot.var) || slot.var->owner);
}

bool is_sized_by_head(const Problem& problem, const Slot& slot) {
    return problem.head().language == Language::Fortran && slot.of && !slot.wrt && is_handle(slot.var) &&
           slot.var->links.empty() && slot.var->unit_dimensions.empty() &&
           !(slot.var->owner && is_array(slot.var->owner));
}

Problem pose_live_problem(const Resolved& resolved, const CheckOptions& options) {
    const transform::Request& request = resolved.request;
    const Routine& head = resolved.head();
    Problem problem{resolved.program, request.head, request.keep_value, options.seed};
    problem.is_live = true;
    const analysis::EffectAnalysis analysis(*resolved.program);
    const analysis::Effects& effects = analysis.of_routine(request.head);
    std::vector<Var> variables = interface_of(*resolved.program, request.head);
    if (head.result) variables.push_back(head.result);
    for (const VarSet& listed : {request.wrt, request.of})
        for (const Var& var : listed)
            if (!std::ranges::count(variables, var)) variables.push_back(var);

    const VarSet fields = visible_fields(problem);
    for (const Var& var : variables) {
        const Slot slot{.var = var,
                        .name = name_for_user(head, var),
                        .wrt = request.wrt.contains(var),
                        .of = request.of.contains(var),
                        .written = var == head.result || effects.writes.contains(var) ||
                                   effects.rebinds.contains(var)};
        if (var == head.result && (is_array(var) || var->type == Type::Object)) {
            if (!slot.of) continue;
            throw Refusal(head.position,
                          "the result of " + in_quotes(head.name) + " is not a number, and cannot be checked",
                          "check a routine that calls it");
        }
        if (slot.has_derivative() || var == head.result ||
            (!effects.rebinds.contains(var) && can_watch(problem, var, fields)))
            problem.slots.push_back(slot);
    }
    std::vector<Diagnostic> errors;
    for (const std::string& text : options.extents)
        collect_refusal(errors, [&] { apply_extents(problem, variables, text); });
    refuse_if_any(errors);
    return problem;
}

} // namespace ebbtide::driver
