// Calls, frames, and the run's own arguments.
#include "ir/build.h"
#include "ir/interpreter/machine.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <utility>

namespace ebbtide::ir::interpreter {
namespace {

constexpr int deepest_call = 500;

bool has_descriptor(const Var& var) {
    return var->assumed_shape || (is_handle(var) && is_array(var) && !var->shape[0].lower);
}

} // namespace

Machine::Frame::~Frame() {
    for (std::size_t k = hidden.size(); k-- > 0;) machine.slots[hidden[k].first] = hidden[k].second;
}

View& Machine::Frame::own(const Var& var, View view) {
    view.identity = ++machine.identities;
    share(var, &owned.emplace_back(std::move(view)));
    return owned.back();
}

void Machine::Frame::share(const Var& var, View* view) {
    if (var->id >= std::ssize(machine.slots)) machine.slots.resize(var->id + 1);
    hidden.emplace_back(var->id, machine.slots[var->id]);
    machine.slots[var->id] = view;
}

const Routine& Machine::runnable(const std::string& key) const {
    const auto found = program.routines.find(key);
    if (found == program.routines.end()) fail(Fault::Arguments, "there is no routine '" + key + "'");
    const Routine& routine = found->second;
    if (routine.origin == Origin::External)
        fail(Fault::Unsupported, "the source of '" + routine.name + "' was not given");
    if (!routine.unsupported.empty())
        fail(Fault::Unsupported,
             "'" + routine.name + "' cannot be interpreted: " + routine.unsupported.front().cause);
    return routine;
}

void Machine::call(const Stmt& stmt) {
    const Routine& callee = runnable(stmt.callee);
    std::vector<Argument> arguments;
    arguments.reserve(stmt.arguments.size());
    for (std::size_t k = 0; k < stmt.arguments.size(); ++k)
        arguments.push_back(argument(stmt.arguments[k], callee.parameters[k]));
    View result = invoke(callee, arguments);
    current = &stmt;
    for (std::size_t k = 0; k < arguments.size(); ++k)
        if (arguments[k].copied_from && callee.parameters[k]->intent != Intent::In)
            copy(arguments[k].view, *arguments[k].copied_from, callee.parameters[k]->name);
    if (!stmt.target) return;
    if (stmt.target->op == Op::Load) return store(*stmt.target, result.buffer->cells[0]);
    if (result.buffer)
        reshape(result, level_shape(stmt.target->var, stmt.target->operands.size()), stmt.target->var);
    set_handle(*stmt.target, std::move(result));
}

Machine::Argument Machine::argument(const Expr& given, const Var& parameter) {
    if (!given || given->op == Op::Absent) return {};
    if (given->op != Op::Address) return {new_elements(parameter->type, {}, evaluate(*given))};
    if (handle_at(given) && (parameter->rebinds_argument || parameter->storage == Storage::Allocatable))
        return {.handle =
                    given->operands.empty() ? &slot(given->var) : &handle_of(*given, given->operands.size())};
    View view = designated(*given, parameter->shape.size());
    if (!view.buffer || has_descriptor(parameter) || !parameter->links.empty() || view.is_contiguous())
        return {std::move(view)};
    Argument packed{.view = new_elements(parameter->type, view.axes, {}), .copied_from = view};
    copy(view, packed.view, given->var->name);
    return packed;
}

void Machine::copy(const View& from, const View& to, const std::string& name) {
    const std::vector<std::int64_t> sources = from.offsets();
    const std::vector<std::int64_t> targets = to.offsets();
    for (std::size_t k = 0; k < sources.size(); ++k)
        element(to, targets[k], true, name) = element(from, sources[k], false, name);
}

View Machine::invoke(const Routine& routine, const std::vector<Argument>& arguments) {
    if (++depth > deepest_call)
        fail(Fault::Limit, "calls nest more than " + std::to_string(deepest_call) + " deep");
    const Language outer = std::exchange(language, routine.language);
    const auto [entry, is_new] = locals.try_emplace(&routine);
    if (is_new) {
        VarSet mentioned = variables_of(routine);
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            mentioned.insert(stmt.parallel.privates.begin(), stmt.parallel.privates.end());
            mentioned.insert(stmt.parallel.simd_sums.begin(), stmt.parallel.simd_sums.end());
        });
        for (const Var& var : mentioned)
            if (var->scope == Scope::Local) entry->second.push_back(var);
    }

    Frame frame(*this);
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        if (arguments[k].handle)
            frame.share(routine.parameters[k], arguments[k].handle);
        else
            frame.own(routine.parameters[k], arguments[k].view);
    }
    // Bounds may ask for the extents of assumed-shape arrays, and read the elements of others.
    for (const bool described : {true, false})
        for (const Var& parameter : routine.parameters)
            if (has_descriptor(parameter) == described && slot(parameter).buffer)
                reshape(slot(parameter), level_shape(parameter, 0), parameter);
    for (const Var& var : entry->second)
        frame.own(var, is_handle(var)
                           ? View{}
                           : new_elements(var->type, axes_of(level_shape(var, 0)), undefined(var->type)));

    execute(routine.body);

    for (const Var& var : entry->second) {
        if (is_handle(var) || var == routine.result) continue;
        if (var->type == Type::Tape) expect_empty(var);
        slot(var).buffer->life = Buffer::Life::Ended;
    }
    language = outer;
    --depth;
    return routine.result ? slot(routine.result) : View{};
}

View& Machine::first_use(const Var& outer) {
    if (outer->scope < Scope::Global)
        fail(Fault::Arguments, "'" + outer->name + "' is read before it exists");
    View view;
    if (outer->scope == Scope::Constant) {
        view = new_elements(outer->type, axes_of(outer->shape), {});
        for (std::size_t k = 0; k < outer->values.size() && k < view.buffer->cells.size(); ++k)
            view.buffer->cells[k] = evaluate(*outer->values[k]);
    } else {
        // A global that has the name of a parameter, or of another global, is told apart by its module.
        const std::string qualified = outer->container + "::" + outer->name;
        const auto named = values.find(outer->name);
        const bool is_taken = named != values.end() && attached.contains(&named->second);
        Data& data = values[is_taken || values.contains(qualified) ? qualified : outer->name];
        if (!is_handle(outer) && data.values.empty() && !data.fill) {
            std::vector<Axis> axes = axes_of(level_shape(outer, 0));
            data.values.resize(std::max<std::int64_t>(0, pack(axes)));
        }
        view = attach(outer, data);
        if (view.buffer) reshape(view, level_shape(outer, 0), outer);
    }
    view.identity = ++identities;
    if (outer->id >= std::ssize(slots)) slots.resize(outer->id + 1);
    slots[outer->id] = &outer_views.emplace_back(std::move(view));
    return outer_views.back();
}

View Machine::attach(const Var& var, Data& data) {
    data.touched = data.written = {};
    attached[&data] = nullptr;
    if (is_handle(var) && data.values.empty() && data.extents.empty() && !data.fill) return {};
    View view = new_elements(var->type, {}, {});
    Buffer& buffer = *view.buffer;
    buffer.data = &data;
    buffer.first = data.first;
    buffer.cells.clear();
    for (const double value : data.values) buffer.cells.push_back(to_cell(value, var->type));
    for (const std::int64_t extent : data.extents) view.axes.push_back({1, extent});
    if (view.axes.empty() && var->shape.size() == 1)
        view.axes.push_back({1, data.values.empty() && data.fill ? -1 : std::ssize(data.values)});
    if (has_descriptor(var) && view.axes.size() != var->shape.size())
        fail(Fault::Arguments, "'" + var->name + "' needs " + std::to_string(var->shape.size()) + " extents");
    pack(view.axes);
    attached[&data] = view.buffer;
    return view;
}

void Machine::report() {
    for (const auto& [data, buffer] : attached) {
        if (!buffer) continue;
        data->values.clear();
        data->first = buffer->first;
        for (const Cell& cell : buffer->cells) data->values.push_back(to_double(cell, buffer->type));
    }
}

Outcome Machine::run(const std::string& key) {
    try {
        const Routine& routine = runnable(key);
        language = routine.language;
        std::vector<Argument> arguments;
        for (const Var& parameter : routine.parameters) {
            if (parameter->type == Type::Tape ||
                (parameter->type == Type::Object && !values.contains(parameter->name))) {
                arguments.push_back({new_elements(parameter->type, {}, {})});
                continue;
            }
            const auto given = values.find(parameter->name);
            if (given == values.end())
                fail(Fault::Arguments, "no value is given for '" + parameter->name + "'");
            View view = attach(parameter, given->second);
            // What the routine does to its copy of a by-value scalar is not the caller's business.
            if (parameter->storage == Storage::Value && !is_array(parameter))
                view = new_elements(parameter->type, {}, view.buffer->at(0, false, parameter->name));
            arguments.push_back({std::move(view)});
        }
        const View result = invoke(routine, arguments);
        if (!journals.empty()) fail(Fault::Unbalanced, "a journal is left open");
        if (routine.result && !is_handle(routine.result))
            outcome.result = to_double(result.buffer->cells[0], routine.result->type);
    } catch (RunError& error) {
        if (current) error.position = current->position;
        report();
        throw;
    }
    report();
    return outcome;
}

} // namespace ebbtide::ir::interpreter

namespace ebbtide::ir {

Outcome interpret(const Program& program, const std::string& routine, Values& values,
                  const RunOptions& options) {
    return interpreter::Machine(program, values, options).run(routine);
}

} // namespace ebbtide::ir
