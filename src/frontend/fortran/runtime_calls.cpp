#include "frontend/fortran/runtime_calls.h"

#include "ir/runtime.h"

namespace ebbtide::frontend::fortran {
namespace {

constexpr std::string_view prefix = "ebbtide_";

Var tape_of(Context& context, const Node& argument) { return lower_designator(context, argument).var; }

bool is_local_handle(const Value& handle) {
    return handle.prefix.empty() && !handle.var->owner && handle.var->scope == ir::Scope::Local;
}

/// A local pointer that stands for `handle` on the tape. Its name leads from a push to its pop.
Value stand_in(Context& context, const Value& handle) {
    const Value model{
        .type = handle.type, .axes = std::vector<Axis>(handle.axes.size()), .object = handle.object};
    return new_handle(context, handle.var->field ? handle.var->field->name : handle.var->name, model,
                      ir::Storage::Pointer);
}

void move_handle(Context& context, const Nodes& arguments, bool pushes) {
    const Var tape = tape_of(context, *arguments[0]);
    const Value handle = lower_designator(context, *arguments[1]);
    const bool is_own = is_local_handle(handle);
    const Value moved = is_own ? handle : stand_in(context, handle);
    if (pushes && !is_own) emit(context, binding(moved, handle_address(handle)));
    if (!pushes) forget_bounds(context, handle.var);
    emit(context, (pushes ? ir::push : ir::pop)(tape, handle_address(moved)));
    if (!pushes && !is_own) emit(context, binding(handle, handle_address(moved)));
}

void allocate(Context& context, const Node& call, const Nodes& arguments) {
    const Value handle = lower_designator(context, *arguments[0]);
    Bounds bounds;
    if (handle.is_array()) {
        const Exprs lower = lower_items(context, *arguments[1]);
        const Exprs upper = lower_items(context, *arguments[2]);
        for (std::size_t k = lower.size(); k-- > 0;) bounds.push_back({lower[k], upper.at(k)});
    }
    const Expr zeroed = arguments.size() > 3 && arguments[3] ? lower_scalar(context, *arguments[3]) : nullptr;
    if (zeroed && zeroed->op != Op::Integer)
        unsupported(context, call, "whether this allocation is zeroed varies", "give .true. or .false.");
    allocate_pooled(context, handle, bounds, zeroed && zeroed->integer != 0);
}

/// Of the modules for arrays, such as ebbtide_real8_2d.
bool lower_array_call(Context& context, const Node& call, const std::string& name, const Nodes& arguments) {
    if (name == "allocate_32" || name == "allocate_64") {
        allocate(context, call, arguments);
    } else if (name == "free_array") {
        const Value handle = lower_designator(context, *arguments[0]);
        context.allocated.erase(handle.var);
        ir::Stmt freeing = release(handle);
        freeing.pooled = true;
        emit(context, std::move(freeing));
    } else if (name == "point") {
        const Value handle = lower_designator(context, *arguments[0]);
        const Value storage = lower_designator(context, *arguments[1]);
        ir::Stmt pointing = binding(handle, target_address(context, storage));
        pointing.bounds.assign(handle.axes.size(), {ir::integer(1), nullptr});
        forget_bounds(context, handle.var);
        emit(context, std::move(pointing));
    } else if (name == "push_handle" || name == "pop_handle") {
        move_handle(context, arguments, name == "push_handle");
    } else {
        return false;
    }
    return true;
}

Value lower_service(Context& context, const ir::Service& service, const Nodes& given) {
    Exprs arguments;
    for (const ir::Passing passing : service.parameters) {
        const Node& node = *given[arguments.size()];
        if (const std::optional<ir::Type> type = ir::type_of(passing)) {
            arguments.push_back(ir::convert(lower_scalar(context, node), *type));
        } else if (passing == ir::Passing::Text) {
            arguments.push_back(ir::source_text({ir::escaped(std::string(node.text))}, ir::Type::Object));
        } else {
            const Value storage = lower_designator(context, node);
            arguments.push_back(storage.is_handle ? handle_address(storage) : address_of(storage));
        }
    }
    const Expr answer = service.result ? ir::load(ir::temporary("answer", *service.result)) : nullptr;
    emit(context, ir::call(service.id, std::move(arguments), answer));
    return answer ? scalar_value(answer) : Value();
}

} // namespace

std::optional<Value> lower_runtime_call(Context& context, const Node& call, const Symbol& callee) {
    static const std::set<std::string> numbers{"logical", "double", "float", "long", "int", "short", "byte"};
    const Symbol* module = module_of(callee);
    const bool has_prefix = callee.name.starts_with(prefix);
    if (!module || !module->name.starts_with(prefix) || module->name.starts_with("ebbtide_mpi"))
        return std::nullopt;
    const std::string name = has_prefix ? callee.name.substr(prefix.size()) : callee.name;
    const Nodes arguments = arguments_of(call);
    if (module->name != "ebbtide_runtime")
        return lower_array_call(context, call, name, arguments) ? std::optional(Value()) : std::nullopt;

    const bool uses_tape = name.starts_with("push_") || name.starts_with("pop_");
    if (uses_tape && numbers.contains(name.substr(name.rfind('_') + 1)) && arguments.size() == 2) {
        const Var tape = tape_of(context, *arguments[0]);
        emit(context, name.starts_with("push_")
                          ? ir::push(tape, lower_scalar(context, *arguments[1]))
                          : ir::pop(tape, element(lower_designator(context, *arguments[1]))));
        return Value();
    }
    if (name == "prefetch") return Value();
    if (name == "open_scope" || name == "close_scope") {
        emit(context,
             ir::opaque({.text = "call " + callee.name + "()", .imports = {{module->name, callee.name}}}, {},
                        {}, ir::Effect::Output));
        return Value();
    }
    const std::optional<ir::Runtime> service = ir::service_named(name);
    if (!service || ir::info(*service).parameters.size() != arguments.size()) return std::nullopt;
    return lower_service(context, ir::info(*service), arguments);
}

} // namespace ebbtide::frontend::fortran
