// Calls of MPI's modules. Their buffers may have any type, so each call gets a routine that fits it.
#include "frontend/fortran/calls.h"
#include "ir/communication.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

/// MPI's constants keep their names, and its sentinels are no variables of the program's.
Expr library_name(const Node& actual) {
    const Symbol* symbol = actual.symbol;
    if (!symbol || !symbol->has("Library") || !is_in_module(*symbol)) return nullptr;
    ir::Import import = import_of(*symbol);
    import.is_private = false;
    const bool is_number = actual.rank == 0 && actual.type.category == Category::Integer;
    return ir::source_text({.text = import.name, .imports = {import}},
                           is_number ? ir_type(actual.type).value_or(ir::Type::I32) : ir::Type::Object);
}

Expr pass_to_mpi(Context& context, const Value& actual, bool is_input, Arguments& arguments) {
    if (actual.var && actual.scattered) {
        const Value copy = copy_of(context, actual, "buffer");
        if (!is_input) arguments.copies.emplace_back(actual, copy);
        return address_of(copy);
    }
    if (actual.is_array()) return address_of(actual.regular ? actual : copy_of(context, actual, "buffer"));
    const bool is_fixed =
        actual.var && !ir::is_array(actual.var) &&
        (actual.var->scope == ir::Scope::Constant || context.active_indices.contains(actual.var));
    return actual.regular && !is_fixed ? address_of(actual) : operand_of(element(actual));
}

} // namespace

bool is_message_call(Context& context, const Call& call) {
    if (call.source || call.is_function() || !call.callee.has("Library") ||
        !call.callee.name.starts_with("mpi_") || !public_name(call))
        return false;
    const auto given = std::ranges::find(call.actuals, nullptr);
    return std::all_of(given, call.actuals.end(), std::logical_not{}) &&
           std::all_of(call.actuals.begin(), given,
                       [&](const Node* actual) {
                           return is(*actual, "Expr") && !names_procedure(*actual) &&
                                  (ir_type(actual->type) || object_type(context, actual->type));
                       }) &&
           std::ranges::none_of(call.callee.members,
                                [](const Symbol* dummy) { return dummy && is_handle(*dummy); });
}

void lower_message_call(Context& context, const Call& call) {
    Arguments arguments;
    std::vector<Var> parameters;
    for (std::size_t k = 0; k < call.actuals.size() && call.actuals[k]; ++k) {
        const Node& node = *call.actuals[k];
        const Expr constant = library_name(node);
        const bool is_input = constant || (call.dummy(k) && call.dummy(k)->has("INTENT_IN"));
        const Value actual = constant ? Value{} : lower_storage(context, node);
        const Expr given = constant ? constant : pass_to_mpi(context, actual, is_input, arguments);
        ir::Variable parameter{.name = "arg" + std::to_string(k + 1),
                               .type = given->type,
                               .scope = ir::Scope::Parameter,
                               .storage = ir::Storage::Reference,
                               .intent = is_input ? ir::Intent::In : ir::Intent::Unknown,
                               .object = given->op == Op::Address ? given->var->object
                                                                  : ir::any_handle(given->type)};
        // An element stands for those that follow it only where the dummy is a buffer or an array.
        const bool takes_many =
            !call.dummy(k) || call.dummy(k)->has("IgnoresType") || !call.dummy(k)->bounds.empty();
        if (actual.is_array() || (takes_many && starts_sequence(actual)))
            parameter.shape = {{ir::integer(1), nullptr}};
        parameters.push_back(ir::make_variable(std::move(parameter)));
        arguments.list.push_back(given);
    }
    emit(context, ir::call(declare_external(context, call, std::move(parameters)), std::move(arguments.list),
                           nullptr, call.node.position));
    for (const auto& [actual, copy] : arguments.copies) copy_elements(context, actual, copy);
}

} // namespace ebbtide::frontend::fortran
