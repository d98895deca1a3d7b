#include "driver/check/inputs.h"

#include "analysis/effects.h"
#include "driver/check/ranks/messages.h"
#include "driver/check/subject.h"
#include "driver/check/values_file.h"
#include "driver/files.h"
#include "driver/report.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"

#include <algorithm>
#include <cmath>

namespace ebbtide::driver {
using namespace ir;
namespace {

std::optional<double> parse_scalar(const std::string& text) {
    const std::string word = lower_case(trimmed(text));
    if (word == "true" || word == ".true.") return 1;
    if (word == "false" || word == ".false.") return 0;
    return parse_number(word);
}

bool names_world(const std::string& text) { return lower_case(trimmed(text)) == "mpi_comm_world"; }

/// `A:B`, or `A` for `A:A`.
std::optional<Interval> parse_interval(const std::string& text) {
    const std::size_t colon = text.find(':');
    const std::optional<double> low = parse_scalar(text.substr(0, colon));
    const std::optional<double> high =
        colon == std::string::npos ? low : parse_scalar(text.substr(colon + 1));
    if (!low || !high || *low > *high || !std::isfinite(*high - *low)) return std::nullopt;
    return Interval{*low, *high};
}

bool fits(double value, Type type) {
    if (is_real(type)) return std::isfinite(as_stored(value, type));
    const double count = type == Type::Bool ? 2 : std::ldexp(1.0, 8 * bytes_of(type));
    const double least = is_signed(type) ? -count / 2 : 0;
    return value == std::trunc(value) && value >= least && value < least + count;
}

[[noreturn]] void refuse_at(const Routine& head, const Slot& slot, const std::string& cause,
                            const std::string& remedy) {
    throw Refusal(slot.var->position.file ? slot.var->position : head.position, cause, remedy);
}

void apply_setting(const Routine& head, const std::string& text, Slot& slot) {
    const Type type = slot.var->type;
    slot.listed.clear();
    slot.interval.reset();
    slot.origin.clear();
    slot.is_world = names_world(text);
    if (slot.is_world && !is_integer(type))
        refuse_at(head, slot, in_quotes(slot.name) + " cannot hold a communicator",
                  "give it a number with --set");
    if (slot.is_world) return;
    std::vector<double> extremes;
    if (text.starts_with('@')) {
        slot.origin = text.substr(1);
        extremes = slot.listed = parse_values(read_file(slot.origin), slot.origin, slot.name, !is_real(type));
    } else {
        slot.interval = parse_interval(text);
        extremes = {slot.interval->low, slot.interval->high};
    }
    for (const double value : extremes)
        if (!fits(value, type))
            refuse_at(head, slot, in_quotes(slot.name) + " cannot hold " + formatted("%.15g", value),
                      is_real(type) ? "give a smaller value with --set"
                                    : "give a whole number in its range with --set");
}

void apply_extents(const Routine& head, const std::string& text, Slot& slot) {
    const bool is_c = head.language == Language::C;
    const std::vector<Dimension>& shape = slot.var->shape;
    if (shape.empty() || shape.front().upper)
        refuse_at(head, slot,
                  in_quotes(slot.name) + (shape.empty() ? " is not an array" : " declares its extents"),
                  "leave it out of --extent; --set gives values to integers");
    slot.bounds = parse_extents(text, is_c ? 0 : 1);
    slot.bounds_given = true;
    if (slot.bounds.size() != shape.size())
        refuse_at(head, slot, in_quotes(slot.name) + " has " + counted(shape.size(), "dimension"),
                  "give --extent one size for each, with commas between them");
    if (!is_c) std::reverse(slot.bounds.begin(), slot.bounds.end());
}

/// Only its own constructors and methods can set up a part of a C++ class.
bool is_in_class(const Var& var) {
    return var->owner && (var->owner->object->must_dissolve ||
                          (is_handle(var->field) && !var->field->access.empty()) || is_in_class(var->owner));
}

/// Whether a global that no flag names needs values. State that the head looks after itself does not.
bool needs_values(const Problem& problem, const Slot& slot) {
    const Var& var = slot.var;
    if (!root_of(var)->host.empty() || is_in_class(var)) return false;
    if (!is_handle(var) && var->links.empty())
        return !slot.written && (var->shape.empty() || var->shape.front().upper);
    return !reaches_stmt(*problem.program, problem.key, [&](const Stmt& stmt) {
        return stmt.kind == Kind::Allocate && (stmt.target->var == var || is_within(var, stmt.target->var));
    });
}

Diagnostic cannot_make_up(const Routine& head, const Var& var) {
    return {var->position.file ? var->position : head.position,
            "a check cannot make up a value for " + in_quotes(var->name),
            "let your own program set it up, with --run 'ARGS' or --driver FILE"};
}

/// Numbers and plain structures of them can be made up; what else the head takes or dispatches on cannot.
void require_plain(const Routine& head, const Var& var, std::vector<Diagnostic>& errors) {
    if (var->type != Type::Object) return;
    const ObjectType& type = *var->object;
    const bool is_argument = var->scope == Scope::Parameter && !var->owner;
    const bool is_plain = type.form == ObjectType::Form::Record || type.form == ObjectType::Form::Complex;
    const bool is_chosen = type.form == ObjectType::Form::Procedure ||
                           (type.is_polymorphic && is_handle(var->field ? var->field : var));
    const bool is_built = type.must_dissolve || (!is_plain && type.form != ObjectType::Form::Character);
    if (is_chosen ? var->scope == Scope::Parameter || type.is_polymorphic : is_built && is_argument)
        errors.push_back(cannot_make_up(head, var));
}

/// Each pointer of a structure, and of a table of pointers, is sized on its own.
void apply_row_extents(const Routine& head, const std::string& text, const Var& var, VarMap<Slot>& slots) {
    const bool is_c = head.language == Language::C;
    std::vector<Bounds> given = parse_extents(text, is_c ? 0 : 1);
    if (!is_c) std::reverse(given.begin(), given.end());
    std::vector<std::size_t> dimensions;
    for (std::size_t k = 0; k < var->shape.size(); ++k)
        if (!var->unit_dimensions.contains(static_cast<int>(k))) dimensions.push_back(k);
    if (given.size() > dimensions.size())
        refuse_at(head, slots[var], in_quotes(var->name) + " has " + counted(dimensions.size(), "dimension"),
                  "give --extent one size for each, with commas between them");
    for (std::size_t k = 0; k < given.size(); ++k) {
        const std::size_t dimension = dimensions[dimensions.size() - given.size() + k];
        const Var holder = holder_of(var, dimension);
        for (auto& [other, slot] : slots)
            if (other == holder || is_within(other, holder)) slot.given_rows[dimension] = given[k];
    }
}

std::vector<Bounds> constant_bounds(const Var& var) {
    std::vector<Bounds> bounds;
    for (const auto& [lower, upper] : var->shape) {
        const bool known = lower && upper && integer_value(lower) && integer_value(upper);
        bounds.push_back(known ? Bounds{*integer_value(lower), *integer_value(upper)} : Bounds{});
    }
    return bounds;
}

std::string describe_values(const Problem& problem, std::size_t index) {
    const Slot& slot = problem.slots[index];
    if (slot.is_world) return "MPI_COMM_WORLD";
    const char* format = is_real(slot.var->type) ? "%g" : "%.0f";
    const std::string origin = slot.origin.empty() ? "" : " (" + slot.origin + ")";
    if (slot.size() == 1 || (slot.interval && slot.interval->low == slot.interval->high))
        return formatted(format, input_at(problem, index, 0)) + origin;
    if (!slot.interval) return counted(slot.listed.size(), "value") + origin;
    return formatted(format, slot.interval->low) + ":" + formatted(format, slot.interval->high) + origin;
}

} // namespace

Assignment parse_assignment(const std::string& flag, const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
        throw UsageError(flag + " " + in_quotes(text) + " is not of the form NAME=VALUE");
    return {trimmed(text.substr(0, equals)), text.substr(equals + 1)};
}

std::vector<Bounds> parse_extents(const std::string& text, std::int64_t base) {
    std::vector<Bounds> bounds;
    for (const std::string& word : split(text, ",x")) {
        const std::optional<Interval> interval = parse_interval(word);
        const bool is_plain = word.find(':') == std::string::npos;
        if (!interval || !fits(interval->low, Type::I32) || !fits(interval->high, Type::I32) ||
            (is_plain && interval->low < 0))
            throw UsageError("--extent needs sizes such as 64 or 8,0:9, not " + in_quotes(text));
        const auto low = static_cast<std::int64_t>(interval->low);
        bounds.push_back(is_plain ? Bounds{base, base + low - 1}
                                  : Bounds{low, static_cast<std::int64_t>(interval->high)});
    }
    return bounds;
}

void require_well_formed(const CheckOptions& options) {
    if (runs_program(options) && !options.settings.empty())
        throw UsageError("--set makes up inputs, and with --run or --driver the program gives them");
    for (const std::string& text : options.settings) {
        const std::string value = parse_assignment("--set", text).value;
        if (!(value.starts_with('@') && value.size() > 1) && !parse_interval(value) && !names_world(value))
            throw UsageError("--set " + in_quotes(text) +
                             " needs a number, a range LOW:HIGH or @FILE after the '='");
    }
    for (const std::string& text : options.extents)
        parse_extents(parse_assignment("--extent", text).value, 0);
}

Problem pose_problem(const Resolved& resolved, const CheckOptions& options) {
    const transform::Request& request = resolved.request;
    const Routine& head = resolved.head();
    Problem problem{resolved.program, request.head, request.keep_value, options.seed};
    const analysis::EffectAnalysis analysis(*resolved.program);
    const analysis::Effects& effects = analysis.of_routine(request.head);
    const VarSet communicators = communicators_of(problem);
    const auto make_slot = [&](const Var& var) {
        return Slot{.var = var,
                    .name = name_for_user(head, var),
                    .wrt = request.wrt.contains(var),
                    .of = request.of.contains(var),
                    .written =
                        var == head.result || effects.writes.contains(var) || effects.rebinds.contains(var),
                    .bounds = constant_bounds(var),
                    .is_world = communicators.contains(var)};
    };

    const std::vector<Var> variables = interface_of(*resolved.program, request.head);
    VarMap<Slot> slots;
    for (const Var& var : variables) slots[var] = make_slot(var);
    VarSet named;
    std::vector<Diagnostic> errors;
    const auto apply_all = [&](const std::string& flag, const std::vector<std::string>& texts,
                               const auto& apply_one) {
        for (const std::string& text : texts)
            collect_refusal(errors, [&] {
                const Assignment assignment = parse_assignment(flag, text);
                const Var var = find_variable(head, variables, assignment.name, flag);
                named.insert(var);
                slots.try_emplace(var, make_slot(var));
                if (flag == "--extent" && (is_scattered(var) || var->type == Type::Object))
                    apply_row_extents(head, assignment.value, var, slots);
                else if (var->type == Type::Object)
                    refuse_at(head, slots[var], in_quotes(var->name) + " is not a number",
                              "give --set the numbers in it, one by one");
                else
                    apply_one(head, assignment.value, slots[var]);
            });
    };
    for (const Var& var : variables)
        if (!is_c_communicator(var)) require_plain(head, var, errors);
    for (const Var& var : variables)
        if (errors.empty() && is_in_class(var) &&
            (var->scope == Scope::Parameter || slots[var].has_derivative()))
            errors.push_back(cannot_make_up(head, var));
    apply_all("--set", options.settings, apply_setting);
    apply_all("--extent", options.extents, apply_extents);
    refuse_if_any(errors);

    for (const Var& var : variables)
        if (const Slot& slot = slots[var];
            (var->type != Type::Object || slot.is_world) &&
            (var->scope != Scope::Global || slot.has_derivative() || named.contains(var) || slot.is_world ||
             needs_values(problem, slot)))
            problem.slots.push_back(slot);
    if (head.result && head.result->shape.empty() && head.result->type != Type::Object)
        problem.slots.push_back(make_slot(head.result));
    return problem;
}

void choose_defaults(Problem& problem, const Vectors& at_start) {
    const auto is_open = [](const Slot& slot) { return slot.listed.empty() && !slot.interval; };
    double least_size = 0;
    for (std::size_t k = 0; k < problem.slots.size(); ++k) {
        Slot& slot = problem.slots[k];
        const Var& var = slot.var;
        if (var == problem.head().result) continue;
        if (is_open(slot) && var->scope == Scope::Global &&
            std::any_of(at_start[k].begin(), at_start[k].end(), [](double value) { return value != 0; })) {
            slot.listed = at_start[k];
            slot.origin = "as the program starts";
        }
        if (is_open(slot) && (!is_integer(var->type) || !is_array(var))) {
            slot.origin = "default";
            slot.interval = is_real(var->type)        ? Interval{0.5, 1.5}
                            : var->type == Type::Bool ? Interval{is_array(var) ? 0.0 : 1.0, 1}
                                                      : Interval{default_size, default_size};
        }
        const double size =
            is_integer(var->type) && !is_array(var) && !slot.is_world ? input_at(problem, k, 0) : 0;
        if (size > 0 && (least_size == 0 || size < least_size)) least_size = size;
    }
    // An array of integers may hold subscripts, which must suit the smallest array.
    const double base = problem.head().language == Language::C ? 0 : 1;
    for (Slot& slot : problem.slots)
        if (is_open(slot) && is_array(slot.var)) {
            const double last = base + (least_size > 0 ? least_size : default_size) - 1;
            slot.origin = "default";
            slot.interval = {base, fits(last, slot.var->type) ? last : default_size};
        }
}

std::string describe_inputs(const std::vector<Problem>& parts) {
    std::string text;
    for (std::size_t k = 0; k < parts.front().slots.size(); ++k) {
        if (parts.front().slots[k].var == parts.front().head().result) continue;
        std::vector<std::string> lines;
        for (const Problem& part : parts) {
            const Slot& slot = part.slots[k];
            lines.push_back("  " + slot.name + shape_text(part, slot) + " = " + describe_values(part, k) +
                            (slot.is_guessed ? ", of a guessed size" : ""));
        }
        if (std::ranges::count(lines, lines.front()) == std::ssize(lines)) lines.resize(1);
        for (std::size_t rank = 0; rank < lines.size(); ++rank)
            text += lines[rank] + (lines.size() > 1 ? " on rank " + std::to_string(rank) : "") + "\n";
    }
    return text;
}

} // namespace ebbtide::driver
