#include "driver/check/extents.h"

#include "analysis/regions.h"
#include "driver/check/inputs.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/interpreter.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <cmath>

namespace ebbtide::driver {
using namespace ir;
namespace {

constexpr double most_elements = 1 << 27;

/// The caller chooses every extent, and the routine can ask for them.
bool is_shaped_by_caller(const Problem& problem, const Var& var) {
    if (is_scattered(var) || !var->unit_dimensions.empty()) return false;
    return var->assumed_shape ||
           (is_handle(var) && is_array(var) && problem.head().language == Language::Fortran);
}

[[noreturn]] void refuse_extent(const Problem& problem, const Slot& slot, const std::string& reason) {
    throw Refusal(slot.var->position.file ? slot.var->position : problem.head().position,
                  "the size of " + in_quotes(slot.name) + " cannot be found: " + reason,
                  "give it with --extent " + slot.name +
                      "=N, give other inputs with --set, or check real data with --run or --driver");
}

/// The value of an integer or Bool expression on entry, if the inputs settle it.
std::optional<std::int64_t> evaluate(const Problem& problem, const Expr& expr) {
    if (!expr) return std::nullopt;
    return integer_value(rewrite(expr, [&](const Expr& node) {
        const auto slot = std::find_if(problem.slots.begin(), problem.slots.end(),
                                       [&](const Slot& candidate) { return candidate.var == node->var; });
        if (slot == problem.slots.end()) return node;
        if (node->op == Op::LowerBound) return integer(slot->bounds[node->integer].lower, node->type);
        if (node->op == Op::UpperBound) return integer(slot->bounds[node->integer].upper, node->type);
        if (node->op != Op::Load || node->operands.size() > 1) return node;
        const std::optional<std::int64_t> offset =
            node->operands.empty() ? 0 : integer_value(add(node->operands[0], -slot->bounds[0].lower));
        return offset ? number(input_at(problem, slot - problem.slots.begin(), *offset), node->type) : node;
    }));
}

std::int64_t largest_size(const Problem& problem) {
    std::int64_t largest = default_size;
    for (std::size_t k = 0; k < problem.slots.size(); ++k)
        if (const Var& var = problem.slots[k].var; is_integer(var->type) && !is_array(var))
            largest = std::max(largest,
                               static_cast<std::int64_t>(std::min(input_at(problem, k, 0), most_elements)));
    return largest;
}

/// No analysis reaches behind a table of pointers. C's rows get room for a few ghost cells.
void shape_rows(const Problem& problem, Slot& slot) {
    const std::int64_t size = largest_size(problem);
    for (std::size_t k = 0; k < slot.bounds.size(); ++k) {
        const std::optional<std::int64_t> first = evaluate(problem, slot.var->shape[k].lower);
        const std::optional<std::int64_t> last = evaluate(problem, slot.var->shape[k].upper);
        if (slot.var->unit_dimensions.contains(static_cast<int>(k)))
            slot.bounds[k] = {0, 0};
        else if (first && last)
            slot.bounds[k] = {*first, *last};
        else if (slot.given_rows.contains(k))
            slot.bounds[k] = slot.given_rows.at(k);
        else
            slot.bounds[k] = problem.head().language == Language::C ? Bounds{0, size + 3} : Bounds{1, size};
    }
    slot.bounds_given = true;
}

/// Arrays that must conform get the same shape: that of one which was given, or else the largest integer's.
void shape_assumed_arrays(Problem& problem) {
    std::map<std::size_t, std::vector<Bounds>> given; // By rank.
    for (Slot& slot : problem.slots) {
        if (!is_shaped_by_caller(problem, slot.var)) continue;
        if (!slot.bounds_given && slot.bounds.size() == 1 && !slot.listed.empty()) {
            slot.bounds = {{1, std::ssize(slot.listed)}};
            slot.bounds_given = true;
        }
        if (slot.bounds_given) given.emplace(slot.bounds.size(), slot.bounds);
    }
    for (Slot& slot : problem.slots) {
        if (!is_shaped_by_caller(problem, slot.var) || slot.bounds_given) continue;
        const std::size_t rank = slot.bounds.size();
        slot.bounds =
            given.contains(rank) ? given[rank] : std::vector(rank, Bounds{1, largest_size(problem)});
    }
}

void apply_declaration(const Problem& problem, Slot& slot) {
    for (std::size_t k = 0; k < slot.bounds.size(); ++k) {
        const auto& [lower, upper] = slot.var->shape[k];
        Bounds& bounds = slot.bounds[k];
        const std::optional<std::int64_t> first = evaluate(problem, lower);
        const std::optional<std::int64_t> last = evaluate(problem, upper);
        if ((lower && !first) || (upper && !last))
            throw Refusal(slot.var->position,
                          "the bounds of " + in_quotes(slot.name) + " cannot be worked out",
                          "give the variables in them with --set");
        if (!first && !is_handle(slot.var)) continue;
        if (first && bounds.lower < *first && problem.head().language == Language::C && k == 0)
            slot.before = *first - bounds.lower; // --extent p=-1:9
        else if (first)
            bounds.upper += *first - bounds.lower;
        bounds = {first.value_or(bounds.lower), last.value_or(bounds.upper)};
    }
}

std::int64_t row_size(const Slot& slot) {
    std::int64_t size = 1;
    for (std::size_t k = 1; k < slot.bounds.size(); ++k) size *= slot.bounds[k].extent();
    return std::max<std::int64_t>(size, 1);
}

/// Gives the slowest dimension room for `span`, and for one row at least.
void cover(Slot& slot, const Span& span) {
    slot.before = std::max<std::int64_t>(-span.lowest, 0);
    slot.bounds[0].upper = slot.bounds[0].lower + std::max<std::int64_t>(span.highest, 0) / row_size(slot);
}

/// Costs the same at any size, and holds whichever way the branches go.
bool cover_region(const Problem& problem, Slot& slot) {
    const Routine& head = problem.head();
    const std::optional<analysis::Region> region = analysis::accessed_region(
        *problem.program, head.language, head.body, slot.var, analysis::Accesses::All, analysis::Fit::Cover);
    if (!region) return false;
    const std::optional<std::int64_t> first = evaluate(problem, region->box[0].lower);
    const std::optional<std::int64_t> last = evaluate(problem, region->box[0].upper);
    if (!first || !last || std::abs(*first) > most_elements || std::abs(*last) > most_elements) return false;
    const std::int64_t base = slot.bounds[0].lower;
    cover(slot, {(*first - base) * row_size(slot), (*last - base) * row_size(slot)});
    return true;
}

/// The inputs for the interpreter. The arrays of `growing` have as many elements as the run asks for.
Values interpreter_inputs(const Problem& problem, const std::set<std::size_t>& growing) {
    Values values;
    for (std::size_t k = 0; k < problem.slots.size(); ++k) {
        const Slot& slot = problem.slots[k];
        if (slot.var == problem.head().result || values.contains(slot.var->name)) continue;
        Data& data = values[slot.var->name];
        if (growing.contains(k)) {
            data.fill = [&problem, k](std::int64_t offset) { return input_at(problem, k, offset); };
            continue;
        }
        data.first = -slot.before;
        data.values.resize(slot.size());
        for (std::int64_t at = 0; at < std::ssize(data.values); ++at)
            data.values[at] = input_at(problem, k, at - slot.before);
        if (is_shaped_by_caller(problem, slot.var))
            for (const Bounds& bounds : slot.bounds) data.extents.push_back(bounds.extent());
    }
    return values;
}

Diagnostic as_diagnostic(const RunError& error) {
    return {error.position, std::string("the original goes wrong at these inputs: ") + error.what(),
            "give inputs that suit it with --set and --extent"};
}

/// Sizes multiply, so their product is likely to be enough.
void guess_extent(const Problem& problem, Slot& slot) {
    double count = 1;
    for (std::size_t k = 0; k < problem.slots.size(); ++k)
        if (const Var& var = problem.slots[k].var; is_integer(var->type) && !is_array(var))
            count *= std::max(input_at(problem, k, 0), 1.0);
    slot.is_guessed = slot.listed.empty();
    cover(slot, {0, (slot.is_guessed ? static_cast<std::int64_t>(std::clamp(count, 256.0, 65536.0))
                                     : std::ssize(slot.listed)) -
                        1});
}

void cover_run(Problem& problem, const std::set<std::size_t>& growing) {
    Values values = interpreter_inputs(problem, growing);
    try {
        interpret(*problem.program, problem.key, values);
    } catch (const RunError& error) {
        if (error.fault == Fault::OutOfBounds || error.fault == Fault::Arithmetic)
            throw Refusal({as_diagnostic(error)});
        if (error.fault == Fault::Limit)
            refuse_extent(problem, problem.slots[*growing.begin()], error.what());
        // The interpreter cannot run the user's own text.
        for (const std::size_t k : growing) guess_extent(problem, problem.slots[k]);
        return;
    }
    for (const std::size_t k : growing) {
        Slot& slot = problem.slots[k];
        cover(slot, values.at(slot.var->name).touched);
        // A file may hold more than is used.
        if (slot.listed.size() > slot.size())
            cover(slot, {-slot.before, std::ssize(slot.listed) - slot.before - 1});
    }
}

void require_modest_size(const Problem& problem) {
    double total = 0;
    for (const Slot& slot : problem.slots) {
        double count = 1;
        for (const Bounds& bounds : slot.bounds)
            count *= std::max(static_cast<double>(bounds.upper) - static_cast<double>(bounds.lower) + 1, 1.0);
        total += count + static_cast<double>(slot.before);
        if (total > most_elements)
            throw Refusal(slot.var->position,
                          in_quotes(slot.name) + " would have " + formatted("%.3g", count) +
                              " elements, which is more than a check can hold",
                          "give smaller sizes with --set; a check needs few elements");
    }
}

} // namespace

void find_extents(Problem& problem) {
    shape_assumed_arrays(problem);
    for (Slot& slot : problem.slots)
        if (is_shaped_by_caller(problem, slot.var)) apply_declaration(problem, slot);
    for (Slot& slot : problem.slots)
        if (is_scattered(slot.var) || !slot.var->unit_dimensions.empty())
            shape_rows(problem, slot);
        else if (!is_shaped_by_caller(problem, slot.var))
            apply_declaration(problem, slot);
    require_modest_size(problem);

    // Accesses through another pointer are not in an array's region.
    const bool regions_suffice = !reaches_stmt(*problem.program, problem.key,
                                               [](const Stmt& stmt) { return stmt.kind == Kind::Bind; });
    std::set<std::size_t> growing;
    for (std::size_t k = 0; k < problem.slots.size(); ++k) {
        Slot& slot = problem.slots[k];
        const bool is_open = is_array(slot.var) && !slot.var->shape[0].upper && !slot.bounds_given &&
                             !is_shaped_by_caller(problem, slot.var);
        // A region may be too wide, and a file is judged by what is really used.
        if (is_open && !(regions_suffice && slot.listed.empty() && cover_region(problem, slot)))
            growing.insert(k);
    }
    require_modest_size(problem);
    if (!growing.empty()) cover_run(problem, growing);
    require_modest_size(problem);

    for (const Slot& slot : problem.slots)
        if (!slot.listed.empty() && slot.listed.size() != slot.size())
            throw Refusal(slot.var->position,
                          in_quotes(slot.name) + " needs " + counted(slot.size(), "value") + ", but " +
                              in_quotes(slot.origin) + " has " + std::to_string(slot.listed.size()),
                          "give the sizes that suit the file with --set");
}

bool grow_guesses(Problem& problem) {
    bool grew = false;
    for (Slot& slot : problem.slots)
        if (slot.is_guessed && slot.size() <= 1 << 18) {
            cover(slot, {0, 4 * static_cast<std::int64_t>(slot.size()) - 1});
            grew = true;
        }
    return grew;
}

std::optional<Diagnostic> find_overrun(const Problem& problem) {
    // The interpreter knows nothing of state that the slots leave out, nor of a handle's own lower bounds.
    for (const Var& var : interface_of(*problem.program, problem.key)) {
        const bool has_slot = std::any_of(problem.slots.begin(), problem.slots.end(),
                                          [&](const Slot& slot) { return slot.var == var; });
        if (!has_slot) return std::nullopt;
    }
    for (const Slot& slot : problem.slots)
        for (const Bounds& bounds : slot.bounds)
            if (is_handle(slot.var) && is_shaped_by_caller(problem, slot.var) && bounds.lower != 1)
                return std::nullopt;
    Values values = interpreter_inputs(problem, {});
    try {
        interpret(*problem.program, problem.key, values, {.step_limit = 2'000'000});
    } catch (const RunError& error) {
        if (error.fault == Fault::OutOfBounds) return as_diagnostic(error);
    }
    return std::nullopt;
}

} // namespace ebbtide::driver
