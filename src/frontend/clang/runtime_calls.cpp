#include "frontend/clang/runtime_calls.h"

#include "ir/members.h"
#include "ir/runtime.h"

namespace ebbtide::frontend::c {
namespace {

constexpr std::string_view prefix = "ebbtide_";

/// Without the prefix; empty if it has none.
std::string runtime_name(const Node& call) {
    const std::string name = callee_name(call);
    return name.starts_with(prefix) ? name.substr(prefix.size()) : "";
}

Var tape_of(Lowering& l, const Node& call, Block& out) { return lower_pointer(l, call[1], out).var; }

ir::Stmt placed(const Lowering& l, ir::Stmt stmt) {
    stmt.position = l.position;
    return stmt;
}

bool is_local_handle(const Expr& address) {
    return address->operands.empty() && ir::is_handle(address->var) && !address->var->owner &&
           address->var->scope == ir::Scope::Local;
}

/// The handle has the name of the pointer, by which the pop that belongs to it is found.
void push_pointer(Lowering& l, const Node& call, Block& out) {
    const Var tape = tape_of(l, call, out);
    const Node& source = without_casts(call[2]);
    const Pointer pointer = lower_pointer(l, call[2], out);
    Var handle = pointer.var;
    const bool is_itself = source.kind == Syntax::Variable && source.variable->name == handle->name &&
                           is_at_start(pointer) && is_local_handle(ir::address(handle));
    if (!is_itself) {
        handle = l.locals.emplace_back(bound_handle(l, pointer, "", out));
        handle->name = source.kind == Syntax::Variable ? source.variable->name
                       : pointer.var->field            ? pointer.var->field->name
                                                       : pointer.var->name;
    }
    out.push_back(placed(l, ir::push(tape, ir::address(handle))));
}

void lower_service(Lowering& l, const Node& call, const ir::Service& service, const Expr& target,
                   Block& out) {
    std::vector<Expr> arguments;
    for (const ir::Passing passing : service.parameters) {
        const Node& given = call[arguments.size() + 1];
        if (const std::optional<ir::Type> type = ir::type_of(passing)) {
            arguments.push_back(ir::convert(lower_value(l, given, out), *type));
        } else if (passing != ir::Passing::Text) {
            const Pointer pointer = lower_pointer(l, given, out);
            arguments.push_back(ir::address(pointer.var, pointer.subscripts));
        } else if (const Node& text = without_casts(given); text.kind == Syntax::String) {
            arguments.push_back(ir::source_text({ir::escaped(string_literal(text.text))}, ir::Type::Object));
        } else {
            refuse(given.position, "this argument of Ebbtide's runtime is not a string literal",
                   "write it out");
        }
    }
    const Expr answer =
        !service.result ? nullptr
        : target && target->type == *service.result
            ? target
            : ir::load(make_local(l, {.name = "answer", .type = *service.result, .generated = true}));
    out.push_back(placed(l, ir::call(service.id, std::move(arguments), answer)));
    if (target && answer && answer != target) store(l, target, answer, out);
}

} // namespace

std::string runtime_library_name(const std::string& name) {
    static const std::set<std::string> maths{"fmin", "fmax", "cos", "fminf", "fmaxf", "cosf"};
    static const std::set<std::string> pool{"allocate", "allocate_zeroed", "allocate_aligned", "reserve",
                                            "free",     "unreserve"};
    if (!name.starts_with(prefix)) return "";
    const std::string rest = name.substr(prefix.size());
    return maths.contains(rest) ? rest : pool.contains(rest) ? name : "";
}

bool lower_runtime_call(Lowering& l, const Node& call, const Expr& target, Block& out) {
    static const std::set<std::string> numbers{"double", "float", "long", "int", "short", "byte"};
    const std::string name = runtime_name(call);
    const bool moves_number = numbers.contains(name.substr(name.find('_') + 1));
    if (name == "push_pointer") {
        push_pointer(l, call, out);
    } else if (moves_number && name.starts_with("push_")) {
        const Var tape = tape_of(l, call, out);
        out.push_back(placed(l, ir::push(tape, lower_value(l, call[2], out))));
    } else if (moves_number && name.starts_with("pop_")) {
        const bool is_direct = target && target->type == call.type->scalar;
        const Expr popped =
            is_direct
                ? target
                : ir::load(make_local(l, {.name = "popped", .type = call.type->scalar, .generated = true}));
        out.push_back(placed(l, ir::pop(tape_of(l, call, out), popped)));
        if (target && !is_direct) store(l, target, popped, out);
    } else if (name == "prefetch") {
        return true;
    } else if (name == "open_scope" || name == "close_scope") {
        out.push_back(ir::opaque({callee_name(call) + "();"}, {}, {}, ir::Effect::Output, l.position));
    } else if (const std::optional<ir::Runtime> service = ir::service_named(name);
               service && ir::info(*service).parameters.size() + 1 == call.children.size()) {
        lower_service(l, call, ir::info(*service), target, out);
    } else {
        return false;
    }
    return true;
}

bool lower_popped_pointer(Lowering& l, const Node& call, const Place& handle, Block& out) {
    if (runtime_name(call) != "pop_pointer") return false;
    const Var tape = tape_of(l, call, out);
    const Expr place = handle_address(handle);
    if (is_local_handle(place)) {
        out.push_back(placed(l, ir::pop(tape, place)));
        return true;
    }
    const Var popped = make_local(l, handle_for(handle.at, ""));
    popped->name = place->var->field ? place->var->field->name : place->var->name;
    out.push_back(placed(l, ir::pop(tape, ir::address(popped))));
    set_pointer(l, handle, start_of(popped), out);
    return true;
}

} // namespace ebbtide::frontend::c
