#include "frontend/clang/flows.h"

#include "frontend/clang/usage.h"
#include "ir/build.h"

#include <algorithm>
#include <span>

namespace ebbtide::frontend::c {
namespace {

constexpr Reach roaming{.roams = true};
constexpr Reach stepping{.roams = true, .steps = true};
constexpr Reach tested{.is_tested = true};

Reach joined(const Reach& a, const Reach& b) {
    return {a.roams || b.roams, a.steps || b.steps, a.is_compared || b.is_compared,
            a.is_tested || b.is_tested};
}

bool is_pointer(const Node* node) { return node && node->type && node->type->kind == Type::Pointer; }
bool is_untyped(const Type& type) { return type.kind == Type::Pointer && type.element->kind == Type::Void; }

bool is_first_element(const Node& node) {
    return is_unary(node, "*") || (node.kind == Syntax::Subscript && is_null_pointer(node[1]));
}

std::string plain_name(const Function& function) {
    return function.name.starts_with("__builtin_") ? function.name.substr(10) : function.name;
}

bool works_on_bytes(const std::string& name) {
    return name == "memcpy" || name == "memmove" || name == "memset";
}

/// What a function of the library does with an argument.
Reach reach_in_library(const std::string& name, const Node& call, const Node& argument) {
    if (name == "free" || name == "realloc" || name == "_mm_free") return roaming;
    if (!works_on_bytes(name) || call.children.size() != 4) return {};
    const Type* pointee = without_casts(argument).type->element;
    return pointee && call[3].kind == Syntax::Integer && call[3].integer == pointee->bytes ? Reach{}
                                                                                           : stepping;
}

} // namespace

Flows::Flows(const std::vector<std::unique_ptr<Unit>>& units, const Linker& linker) : linker_(linker) {
    const auto is_static = [](const Declaration& variable) {
        return variable.kind == Declaration::Global || variable.kind == Declaration::StaticLocal;
    };
    for (const auto& unit : units) {
        for (const Function& function : unit->functions) find_candidates(function.body);
        for (const Declaration& variable : unit->declarations)
            if (is_static(variable)) find_candidates(variable.initialiser);
    }
    for (const auto& unit : units) {
        for (const Function& function : unit->functions) {
            function_ = &function;
            for (const Declaration* parameter : function.parameters)
                if (const Type* written = parameter->written_type;
                    written && written->kind == Type::Array && leaf_of(*written).kind != Type::Scalar)
                    connect(parameter, {roaming});
            visit(function.body);
        }
        for (const Declaration& variable : unit->declarations)
            if (is_static(variable))
                assign(variable.initialiser, *variable.type, {roaming, &linker.definition(variable)});
    }
    spread_reach();
    for (const auto& [address, object] : addresses_) {
        addressed_.insert(object);
        if (reach(address).roams) escaping_.insert(object);
    }
    find_rebinding_functions(units);
}

void Flows::find_candidates(const Node* root) {
    std::set<const Node*> called;
    any_node(root, [&](const Node& node) {
        if (node.kind == Syntax::Call) called.insert(&node[0]);
        if (node.kind != Syntax::Function || called.contains(&node)) return false;
        std::vector<const Function*>& known = candidates_[node.type->spelling];
        const Function* function = &linker_.definition(*node.function);
        const auto is_it = [&](const Function* other) {
            return linker_.key(*other) == linker_.key(*function);
        };
        if (std::ranges::none_of(known, is_it)) known.push_back(function);
        return false;
    });
}

void Flows::visit(const Node* found) {
    if (!found) return;
    const Node& node = *found;
    if (is_pointer(found)) return flow(node, {});
    if (node.kind == Syntax::Call) return visit_call(node);
    if (node.kind == Syntax::Declare) {
        for (const Node* item : node.children)
            if (const Declaration& variable = *item->variable; variable.kind == Declaration::Local)
                assign(variable.initialiser, *variable.type, {{}, &variable});
        return;
    }
    if (node.kind == Syntax::Return)
        return assign(node.children[0], *function_->result,
                      {is_accessor(*function_) ? Reach{} : roaming, function_});
    if (node.kind == Syntax::List) return assign(found, *node.type, {});
    const bool relates = node.kind == Syntax::Binary && is_pointer(&node[0]) && is_pointer(&node[1]) &&
                         node.text != "&&" && node.text != "||" && !is_null_pointer(node[0]) &&
                         !is_null_pointer(node[1]);
    const Reach use = relates ? Reach{.roams = node.text != "==" && node.text != "!=", .is_compared = true}
                      : is_first_element(node) || node.kind == Syntax::Text || node.kind == Syntax::Block
                          ? Reach{}
                      : node.kind == Syntax::Subscript ? stepping
                                                       : tested;
    for (const Node* child : node.children) is_pointer(child) ? flow(*child, {use}) : visit(child);
}

std::vector<const Function*> Flows::callees(const Node& call) const {
    if (call[0].kind == Syntax::Function) return {&linker_.definition(*call[0].function)};
    return candidates(called_type(call));
}

void Flows::visit_call(const Node& call) {
    visit(&call[0]);
    const std::vector<const Function*> functions = callees(call);
    // An accessor is only expanded in its own file.
    if (!call[0].function || !call[0].function->body)
        for (const Function* function : functions) connect(function, {roaming});
    for (std::size_t k = 1; k < call.children.size(); ++k) {
        const Node& argument = call[k];
        if (!is_pointer(&argument)) {
            visit(&argument);
            continue;
        }
        // A scalar that is given to MPI stays one. A struct stays whole: a message may go on to the next
        // field.
        if (const Node& address = without_casts(argument); functions.size() == 1 && !functions[0]->body &&
                                                           functions[0]->name.starts_with("MPI_") &&
                                                           is_unary(address, "&")) {
            if (address[0].kind == Syntax::Variable && address[0].type->kind == Type::Scalar) continue;
            if (const Declaration* whole =
                    address[0].kind == Syntax::Member ? container_of(address[0]) : nullptr)
                addressed_.insert(whole);
        }
        // The argument is a slot of its own, since it may go to several functions.
        const Slot passed = functions.size() == 1 ? nullptr : static_cast<const void*>(&call.children[k]);
        if (passed) flow(argument, {{}, passed});
        for (const Function* function : functions) {
            Sink sink;
            if (function->body && !function->is_variadic && k <= function->parameters.size())
                sink.slot = function->parameters[k - 1];
            else if (!function->body)
                sink.reach = reach_in_library(plain_name(*function), call, argument);
            passed ? connect(passed, sink) : flow(argument, sink);
        }
    }
}

void Flows::assign(const Node* value, const Type& type, Sink sink) {
    if (!value) return;
    if (value->kind != Syntax::List) return is_pointer(value) ? flow(*value, sink) : visit(value);
    const std::vector<Field>& fields = linker_.definition(type).fields;
    for (std::size_t k = 0; k < value->children.size(); ++k) {
        if (k < fields.size())
            assign(value->children[k], *fields[k].type, {roaming, &fields[k]});
        else
            assign(value->children[k], type.kind == Type::Array ? *type.element : type, {roaming, sink.slot});
    }
}

void Flows::flow(const Node& pointer, Sink sink) {
    const auto further = [&](const Reach& more) { return Sink{joined(sink.reach, more), sink.slot}; };
    if (pointer.kind == Syntax::Cast) return flow_cast(pointer, sink);
    if (is_unary(pointer, "&")) return flow_address(pointer, sink);
    if (pointer.kind == Syntax::List) return assign(&pointer, *pointer.type, sink);
    if (pointer.kind == Syntax::Binary) {
        const std::size_t side = pointer.text == "," || is_pointer(&pointer[1]) ? 1 : 0;
        visit(&pointer[1 - side]);
        return flow(pointer[side], pointer.text == "," ? sink : further(stepping));
    }
    if (pointer.kind == Syntax::Conditional) {
        is_pointer(&pointer[0]) ? flow(pointer[0], {tested}) : visit(&pointer[0]);
        flow(pointer[1], further(roaming));
        return flow(pointer[2], further(roaming));
    }
    if (pointer.kind == Syntax::Assign || is_increment(pointer)) {
        const bool is_plain = pointer.text.empty();
        if (pointer.kind == Syntax::Assign)
            assign(&pointer[1], *pointer[1].type, {roaming, slot_of(pointer[0])});
        return flow(pointer[0], further(is_plain ? roaming : stepping));
    }
    const Slot slot = slot_of(pointer);
    const bool is_element = pointer.kind == Syntax::Subscript || is_unary(pointer, "*");
    if (slot && !is_element) connect(slot, sink);
    if (slot && sink.slot && is_untyped(*pointer.type)) {
        void_copies_[slot].push_back(sink.slot);
        void_copies_[sink.slot].push_back(slot);
    }
    if (pointer.kind == Syntax::Call) return visit_call(pointer);
    const Reach use = pointer.kind == Syntax::Subscript && !is_first_element(pointer) ? stepping : Reach{};
    for (const Node* child : pointer.children) is_pointer(child) ? flow(*child, {use}) : visit(child);
}

void Flows::flow_cast(const Node& cast, Sink sink) {
    const Node& operand = cast[0];
    const Type* from = operand.type->element;
    if (from && is_untyped(*cast.type) && from->kind != Type::Void && sink.slot)
        add_type(converted_from_[sink.slot], from);
    if (!is_pointer(&operand)) return visit(&operand);
    if (is_untyped(*operand.type) && !is_untyped(*cast.type)) {
        if (const Slot slot = slot_of(operand)) {
            add_type(converted_to_[slot], cast.type->element);
            if (operand.kind != Syntax::Subscript && !is_unary(operand, "*")) connect(slot, sink);
            sink.slot = nullptr;
        }
    }
    flow(operand, sink);
}

void Flows::flow_address(const Node& address, Sink sink) {
    const Node& object = address[0];
    if (is_first_element(object) && is_pointer(&object[0])) return flow(object[0], sink);
    if (object.kind == Syntax::Subscript && is_pointer(&object[0])) {
        visit(&object[1]);
        return flow(object[0], {joined(sink.reach, stepping), sink.slot});
    }
    connect(&address, sink);
    if (object.kind == Syntax::Variable || object.kind == Syntax::Member)
        addresses_.emplace_back(&address, slot_of(object));
    // Whoever has the address of a pointer may do anything with it.
    is_pointer(&object) ? flow(object, {stepping}) : visit(&object);
}

void Flows::connect(Slot from, const Sink& sink) {
    reach_[from] = joined(reach_[from], sink.reach);
    if (sink.slot) sources_[sink.slot].push_back(from);
}

void Flows::spread_reach() {
    std::vector<Slot> pending;
    pending.reserve(reach_.size());
    for (const auto& [slot, known] : reach_) pending.push_back(slot);
    while (!pending.empty()) {
        const Slot slot = pending.back();
        pending.pop_back();
        for (const Slot source : sources_[slot]) {
            const Reach wider = joined(reach_[source], reach_[slot]);
            if (wider == reach_[source]) continue;
            reach_[source] = wider;
            pending.push_back(source);
        }
    }
}

void Flows::find_rebinding_functions(const std::vector<std::unique_ptr<Unit>>& units) {
    std::map<const Function*, std::vector<const Function*>> callers;
    std::vector<const Function*> pending;
    for (const auto& unit : units)
        for (const Function& function : unit->functions) {
            const bool does_itself = any_node(function.body, [&](const Node& node) {
                if (node.kind == Syntax::Call) {
                    for (const Function* callee : callees(node)) callers[callee].push_back(&function);
                } else if (node.kind == Syntax::Assign || is_increment(node)) {
                    const Declaration* whole = container_of(node[0]);
                    if (whole && (whole->kind == Declaration::Local || whole->kind == Declaration::Parameter))
                        return false;
                }
                return rebinds(node);
            });
            if (does_itself) pending.push_back(&function);
        }
    while (!pending.empty()) {
        const Function* function = pending.back();
        pending.pop_back();
        if (rebinding_.insert(function).second)
            pending.insert(pending.end(), callers[function].begin(), callers[function].end());
    }
}

bool Flows::rebinds(const Node& node) const {
    if (node.kind == Syntax::Assign || is_increment(node))
        return holds_pointers(*node.type) &&
               (node[0].kind != Syntax::Variable || is_addressed(slot_of(node[0])) ||
                node[0].variable->kind == Declaration::Global ||
                node[0].variable->kind == Declaration::StaticLocal);
    if (node.kind != Syntax::Call && node.kind != Syntax::Text) return false;
    const bool exposes_pointers = std::ranges::any_of(node.children, [&](const Node* argument) {
        const Type* pointee = without_casts(*argument).type->element;
        return pointee && !pointee->is_const && is_followed(*without_casts(*argument).type) &&
               holds_pointers(*pointee);
    });
    if (node.kind == Syntax::Text) return exposes_pointers;
    const std::vector<const Function*> functions = callees(node);
    return functions.empty() || std::ranges::any_of(functions, [&](const Function* callee) {
               return callee->body ? rebinds(*callee) : exposes_pointers || !callee->is_system;
           });
}

bool Flows::is_accessor(const Function& function) {
    if (!function.body || function.is_variadic || function.is_passive ||
        function.result->kind != Type::Pointer || is_untyped(*function.result))
        return false;
    const std::vector<const Node*>& items = function.body->children;
    if (items.empty() || items.size() > 8 || items.back()->kind != Syntax::Return ||
        !items.back()->children[0])
        return false;
    return !any_node(function.body, [&](const Node& node) {
        const std::string callee = callee_name(node);
        return (node.kind == Syntax::Return && &node != items.back()) || node.kind == Syntax::For ||
               node.kind == Syntax::Label || node.kind == Syntax::Directive || node.function == &function ||
               (node.variable && node.variable->kind == Declaration::StaticLocal) ||
               callee.find("alloc") != std::string::npos;
    });
}

Reach Flows::reach(Slot slot) const {
    const auto found = reach_.find(slot);
    return found == reach_.end() ? Reach{} : found->second;
}

Slot Flows::slot_of(const Node& pointer) const {
    if (pointer.kind == Syntax::Variable) return &linker_.definition(*pointer.variable);
    if (pointer.kind == Syntax::Member) {
        const std::vector<Field>& fields = linker_.definition(*pointer[0].type).fields;
        return pointer.integer < std::ssize(fields) ? &fields[pointer.integer] : nullptr;
    }
    if (pointer.kind == Syntax::Call)
        return pointer[0].kind == Syntax::Function ? &linker_.definition(*pointer[0].function) : nullptr;
    const bool looks_through = pointer.kind == Syntax::Subscript || is_unary(pointer, "*") ||
                               (pointer.kind == Syntax::Cast && pointer[0].type->kind == Type::Array);
    return looks_through ? slot_of(pointer[0]) : nullptr;
}

void Flows::add_type(Types& types, const Type* type) const {
    const Type& leaf = leaf_of(*type);
    if (std::ranges::none_of(types, [&](const Type* known) { return is_same(*known, leaf); }))
        types.push_back(&leaf);
}

const Type* Flows::converted_to(Slot slot) const {
    const auto found = converted_to_.find(slot);
    return found != converted_to_.end() && found->second.size() == 1 ? found->second[0] : nullptr;
}

const Type* Flows::likely_pointee(Slot slot) const {
    std::set<Slot> seen{slot};
    for (std::vector<Slot> ring{slot}; !ring.empty();) {
        Types types;
        std::vector<Slot> next;
        for (const Slot near : ring) {
            for (const auto* evidence : {&converted_to_, &converted_from_})
                if (const auto found = evidence->find(near); found != evidence->end())
                    for (const Type* type : found->second) add_type(types, type);
            if (const auto copies = void_copies_.find(near); copies != void_copies_.end())
                for (const Slot copy : copies->second)
                    if (seen.insert(copy).second) next.push_back(copy);
        }
        if (!types.empty()) return types.size() == 1 ? types[0] : nullptr;
        ring = std::move(next);
    }
    return nullptr;
}

const std::vector<const Function*>& Flows::candidates(const Type& function) const {
    static const std::vector<const Function*> none;
    const auto found = candidates_.find(function.spelling);
    return found == candidates_.end() ? none : found->second;
}

bool Flows::is_followed(const Type& pointer) const {
    if (pointer.kind != Type::Pointer && pointer.kind != Type::Array) return false;
    const Type& pointee = linker_.definition(*pointer.element);
    return pointee.kind != Type::Void && pointee.kind != Type::Function && !is_incomplete(pointee) &&
           !(pointee.kind == Type::Struct && pointee.spelling.ends_with("_IO_FILE"));
}

bool Flows::holds_pointers(const Type& type) const {
    const Type& leaf = linker_.definition(leaf_of(type));
    if (leaf.kind == Type::Pointer) return is_followed(leaf) || is_untyped(leaf);
    return std::ranges::any_of(leaf.fields, [&](const Field& field) { return holds_pointers(*field.type); });
}

bool Flows::holds_reals(const Type& type) const {
    std::set<const Type*> seen;
    return holds_reals(type, seen);
}

bool Flows::holds_reals(const Type& type, std::set<const Type*>& seen) const {
    if (type.kind == Type::Scalar) return ir::is_real(type.scalar);
    if (type.element) return holds_reals(*type.element, seen);
    const Type& record = linker_.definition(type);
    return seen.insert(&record).second && std::ranges::any_of(record.fields, [&](const Field& field) {
               return holds_reals(*field.type, seen);
           });
}

bool Flows::is_same(const Type& a, const Type& b) const {
    if (a.kind != b.kind) return false;
    if (a.kind == Type::Scalar) return a.scalar == b.scalar;
    if (a.element) return a.count == b.count && is_same(*a.element, *b.element);
    return a.kind == Type::Struct ? &linker_.definition(a) == &linker_.definition(b)
                                  : a.spelling == b.spelling;
}

const Type& called_type(const Node& call) {
    return call[0].type->kind == Type::Pointer ? *call[0].type->element : *call[0].type;
}

} // namespace ebbtide::frontend::c
