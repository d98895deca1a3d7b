#include "frontend/clang/messages.h"
#include "ir/communication.h"

#include <algorithm>
#include <cctype>

namespace ebbtide::frontend::c {
namespace {

/// Open MPI's macros are the addresses of objects whose names follow theirs.
std::string macro_for(const Node& argument) {
    static const std::set<std::string> plain = {"double",  "float",      "int",      "long",   "char",
                                                "byte",    "packed",     "op_sum",   "op_max", "op_min",
                                                "op_prod", "comm_world", "comm_self"};
    const std::string prefix = "ompi_mpi_";
    const Node& node = without_casts(argument);
    if (!is_unary(node, "&") || !node[0].variable || !node[0].variable->name.starts_with(prefix)) return "";
    std::string name = node[0].variable->name.substr(prefix.size());
    if (!plain.contains(name)) return "";
    if (name.starts_with("op_")) name.erase(0, name.find('_') + 1);
    for (char& letter : name) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    return "MPI_" + name;
}

/// A number that is cast to a pointer: 1 in Open MPI, -1 in MPICH.
bool is_sentinel(const Node& argument) {
    const Node* node = &argument;
    while (node->kind == Syntax::Cast) node = node->children[0];
    return argument.type->kind == Type::Pointer && node->kind == Syntax::Integer && node->integer != 0;
}

bool is_status(const Type& pointer) { return pointer.element->spelling.find("tatus") != std::string::npos; }

/// `struct { double value; int rank; }` is local to its function, so generated code declares a twin.
void declare_twin(const Type& type, const ir::ObjectType& object) {
    const std::string name = "struct ebbtide_" + object.name;
    std::string fields;
    std::int64_t bytes = 0, alignment = 1;
    for (const Field& field : type.fields) {
        const Type* leaf = field.type;
        std::string extents;
        for (; leaf->kind == Type::Array && leaf->count > 0; leaf = leaf->element)
            extents += "[" + std::to_string(leaf->count) + "]";
        if (leaf->kind != Type::Scalar || field.is_bit_field || !field.access.empty()) return;
        fields += " " + leaf->spelling + " " + field.name + extents + ";";
        bytes = (bytes + leaf->bytes - 1) / leaf->bytes * leaf->bytes + field.type->bytes;
        alignment = std::max(alignment, leaf->bytes);
    }
    // An attribute has changed its layout.
    if (type.kind != Type::Struct || (bytes + alignment - 1) / alignment * alignment != type.bytes) return;
    auto& twin = const_cast<ir::ObjectType&>(object);
    twin.spelling = {.text = name, .declarations = {name + " {" + fields + " };\n"}};
    twin.must_dissolve = false;
}

class MessageCall {
public:
    MessageCall(Lowering& l, const Function& callee, const Expr& target)
        : l_(l), callee_(callee), target_(target) {}

    /// `root ? MPI_IN_PLACE : data` becomes two calls.
    void lower(std::vector<const Node*> arguments, Block& out) {
        for (const Node*& argument : arguments) {
            const Node& choice = without_casts(*argument);
            if (choice.kind != Syntax::Conditional || (!is_sentinel(choice[1]) && !is_sentinel(choice[2])))
                continue;
            const Expr test = ir::convert(lower_condition(l_, choice[0], out), ir::Type::Bool);
            Block then, otherwise;
            argument = choice.children[1];
            lower(arguments, then);
            argument = choice.children[2];
            lower(arguments, otherwise);
            return out.push_back(ir::if_then(test, std::move(then), std::move(otherwise), l_.position));
        }
        ir::Routine routine{
            .name = callee_.name, .origin = ir::Origin::External, .position = callee_.position};
        std::vector<Expr> given;
        for (std::size_t k = 0; k < arguments.size(); ++k) {
            const Type& declared = *callee_.parameters[k]->type;
            given.push_back(argument_for(*arguments[k], declared, out));
            routine.parameters.push_back(parameter_for(given.back(), *callee_.parameters[k]));
            routine.call_text += (k == 0 ? "$" : ", $") + std::to_string(k);
        }
        routine.call_text = callee_.name + "(" + routine.call_text + ")";
        routine.result = ir::temporary("code", ir::Type::I32);
        out.push_back(ir::call(declare(std::move(routine)), std::move(given), target_, l_.position));
    }

private:
    Expr named(const std::string& macro) const {
        return ir::source_text(snippet_of(l_, macro), ir::Type::Object);
    }

    Expr argument_for(const Node& node, const Type& declared, Block& out) {
        if (declared.kind == Type::Scalar) return ir::convert(lower_value(l_, node, out), declared.scalar);
        if (const std::string macro = macro_for(node); !macro.empty()) return named(macro);
        if (declared.kind == Type::Pointer && is_status(declared) &&
            (is_null_pointer(node) || is_sentinel(node)))
            return named(callee_.name.ends_with("all") || callee_.name.ends_with("some")
                             ? "MPI_STATUSES_IGNORE"
                             : "MPI_STATUS_IGNORE");
        if (is_null_pointer(node)) return ir::absent(ir::Type::Object);
        if (is_sentinel(node) && declared.element->kind == Type::Void) return named("MPI_IN_PLACE");
        const Node& bare = without_casts(node);
        const Node& source = bare.type->kind == Type::Pointer && pointee_of(l_, bare) ? bare : node;
        if (!pointee_of(l_, source)) return as_operand(lower_object(l_, source, out));
        const Pointer pointer = lower_pointer(l_, source, out);
        if (pointer.subscripts.size() < pointer.var->shape.size())
            refuse(node.position,
                   "'" + callee_.name + "' is given the address of a pointer, which it may set",
                   "move the call to a function that carries no derivative");
        if (const Var& var = pointer.var; var->object && var->object->must_dissolve)
            declare_twin(l_.linker.definition(*l_.layouts.element_type(var, var->shape.size())),
                         *var->object);
        is_pointer_ = true;
        return ir::address(pointer.var, pointer.subscripts);
    }

    Var parameter_for(const Expr& given, const Declaration& declared) {
        ir::Variable parameter{.name = declared.name, .type = given->type, .scope = ir::Scope::Parameter};
        parameter.object = ir::any_handle(given->type);
        if (std::exchange(is_pointer_, false)) {
            parameter.storage = ir::Storage::Reference;
            parameter.spelling = given->var->spelling;
            parameter.object = given->var->object;
            if (ir::is_array(given->var)) parameter.shape = {{ir::integer(0), nullptr}};
            if (declared.type->element->is_const) parameter.intent = ir::Intent::In;
        }
        return ir::make_variable(std::move(parameter));
    }

    std::string declare(ir::Routine routine) const {
        const auto are_alike = [](const Var& a, const Var& b) {
            return a->type == b->type && a->object == b->object && a->spelling == b->spelling &&
                   a->storage == b->storage && a->shape.size() == b->shape.size();
        };
        for (std::string key = routine.name + "'";; key += "'") {
            const ir::Routine& known = l_.linker.program.routines.try_emplace(key, routine).first->second;
            if (std::ranges::equal(known.parameters, routine.parameters, are_alike)) return key;
        }
    }

    Lowering& l_;
    const Function& callee_;
    const Expr& target_;
    bool is_pointer_ = false; ///< Of the argument that was lowered last.
};

} // namespace

bool lower_message_call(Lowering& l, const Node& call, const Expr& target, Block& out) {
    const Function& callee = l.linker.definition(*call[0].function);
    const auto is_plain = [](const Declaration* parameter) {
        const Type& type = *parameter->type;
        return type.kind == Type::Scalar ||
               (type.kind == Type::Pointer && type.element->kind != Type::Function);
    };
    const bool is_mpi = callee.name.starts_with("MPI_") && !callee.name.starts_with("MPI_Init");
    if (!is_mpi || callee.body || callee.is_variadic || callee.result->kind != Type::Scalar ||
        callee.result->scalar != ir::Type::I32 || callee.parameters.size() + 1 != call.children.size() ||
        !std::ranges::all_of(callee.parameters, is_plain))
        return false;
    MessageCall(l, callee, target).lower({call.children.begin() + 1, call.children.end()}, out);
    return true;
}

} // namespace ebbtide::frontend::c
