// Scopes, with the destructors at each way out of them.
#include "frontend/clang/cxx/expander.h"

#include "frontend/clang/usage.h"

#include <algorithm>
#include <utility>

namespace ebbtide::frontend::cxx {
namespace {

bool never_ends(const Node& node) {
    if (node.kind == Kind::Block) return !node.children.empty() && never_ends(*node.children.back());
    return node.kind == Kind::Throw || (node.kind == Kind::Call && node.function->never_returns);
}

bool is_jump(Code code) {
    return code->kind == Syntax::Goto || code->kind == Syntax::Return || code->kind == Syntax::Break ||
           code->kind == Syntax::Continue;
}

const Node* first_variable(const Node* node) {
    if (!node || node->kind == Kind::Variable || node->kind == Kind::Member) return node;
    for (const Node* child : node->children)
        if (const Node* found = first_variable(child)) return found;
    return nullptr;
}

bool is_formula(const Variable& variable);

bool has_fixed_value(const Node* node) {
    if (!node) return true;
    if (node->kind == Kind::Variable) return node->variable->is_constant || is_formula(*node->variable);
    const bool is_maths = node->function && node->function->is_library && !node->function->is_foreign &&
                          !node->children.empty() && node->type->kind == Type::Scalar;
    return node->kind != Kind::This && node->kind != Kind::CallThrough && (!node->function || is_maths) &&
           std::ranges::all_of(node->children, has_fixed_value);
}

/// Static constant numbers that could as well be computed at each call, such as `sqrt(3.0)`.
bool is_formula(const Variable& variable) {
    const Type* leaf = variable.type;
    while (leaf->kind == Type::Array) leaf = leaf->element;
    return variable.kind == Variable::StaticLocal && leaf->kind == Type::Scalar &&
           (leaf->is_const || variable.type->is_const) && variable.initialiser &&
           has_fixed_value(variable.initialiser);
}

} // namespace

void Expander::refuse(const std::string& cause, const std::string& remedy) const {
    throw ir::Refusal(b_.position, cause, remedy);
}

void Expander::emit(Code statement) {
    if (!statement || (statement->type && !has_effects(statement))) return;
    if (statement->kind == Syntax::Text) {
        const bool is_chain = statement->real != 0;
        const std::string& text = statement->text;
        c::Node* alone = b_.make(Syntax::Text, b_.types.nothing(), statement->children,
                                 is_chain ? text.substr(1, text.size() - 2) : text);
        alone->integer = statement->integer;
        statement = alone;
    }
    out_->push_back(statement);
}

Codes Expander::collect(const std::function<void()>& step) {
    Codes codes;
    Codes* outer = std::exchange(out_, &codes);
    try {
        step();
    } catch (const ir::Refusal&) {
        out_ = outer;
        throw;
    }
    out_ = outer;
    return codes;
}

void Expander::end_scopes(std::size_t kept) {
    for (std::size_t k = scopes_.size(); k > kept; --k)
        for (std::size_t j = scopes_[k - 1].size(); j > 0; --j) {
            const Living living = scopes_[k - 1][j - 1];
            destroy(living.place, *living.type);
        }
}

void Expander::scoped(const std::function<void()>& step) {
    scopes_.emplace_back();
    step();
    if (out_->empty() || !is_jump(out_->back())) end_scopes(scopes_.size() - 1);
    scopes_.pop_back();
}

Code Expander::full_value(const Node& node) {
    Code result = nullptr;
    scoped([&] {
        result = value(node);
        if (!scopes_.back().empty()) result = saved(result);
    });
    return result;
}

Code Expander::evaluated(const Node& node) {
    Code result = nullptr;
    Codes before = collect([&] { result = full_value(node); });
    return b_.after(std::move(before), result);
}

void Expander::count_to(Code first, Code end, const std::function<void(Code)>& body) {
    const c::Type* wide = b_.types.scalar(ir::Type::I64);
    Code index = nullptr;
    Codes start = collect([&] {
        index = temporary("k", wide);
        store(index, first);
    });
    Codes steps = collect([&] { scoped([&] { body(index); }); });
    if (steps.empty()) return;
    emit(b_.make(Syntax::For, nullptr,
                 {b_.block(std::move(start)), b_.binary("<", index, b_.cast(end, wide)),
                  b_.make(Syntax::Unary, wide, {index}, "++"), b_.block(std::move(steps))}));
}

void Expander::statement(const Node& node) {
    const ir::Position outer = b_.position;
    if (node.position.file) b_.position = node.position;
    const std::size_t scopes = scopes_.size(), frames = frames_.size(), block_scope = frame().block_scope;
    try {
        dispatch(node);
    } catch (const ir::Refusal& refusal) {
        scopes_.resize(scopes);
        frames_.resize(frames);
        frame().block_scope = block_scope;
        for (const ir::Diagnostic& error : refusal.errors) {
            c::Node* marker = b_.make(Syntax::Other);
            marker->integer = static_cast<std::int64_t>(refusals_.size());
            refusals_.push_back(error);
            emit(marker);
        }
    }
    b_.position = outer;
}

/// C needs no scope for it: its variables are told apart by their declarations, not their names.
void Expander::block(const Node& node) {
    const std::size_t outer = std::exchange(frame().block_scope, scopes_.size());
    scoped([&] {
        if (node.kind != Kind::Block) return statement(node);
        for (std::size_t k = 0; k < node.children.size(); ++k) {
            next_statement_ = k + 1 < node.children.size() ? node[k + 1].position : ir::Position{};
            statement(node[k]);
        }
    });
    frame().block_scope = outer;
}

Code Expander::nested(const Node* node) {
    return node ? b_.block(collect([&] { block(*node); })) : nullptr;
}

Code Expander::loop_body(const Node& node, bool is_loop) {
    frame().break_scopes.push_back(scopes_.size());
    if (is_loop) frame().continue_scopes.push_back(scopes_.size());
    const Code body = nested(&node);
    frame().break_scopes.pop_back();
    if (is_loop) frame().continue_scopes.pop_back();
    return body;
}

void Expander::declare(const Variable& variable) {
    const Type& type = *variable.type;
    if (variable.is_constant || variable.kind == Variable::Global) return;
    const bool is_shared = variable.kind == Variable::StaticLocal && !is_formula(variable);
    if (is_shared && frames_.size() > 1)
        refuse("'" + variable.name + "' is static inside a method, a template or a function of objects",
               "move it to namespace scope, or make it a member or a constexpr");
    if (is_shared) return declare_static(variable);
    Code& target = frame().places[&variable];
    if (type.kind == Type::Reference)
        return scoped([&] {
            // Unlike a parameter, it lives long enough to see its number change.
            const bool is_chosen = chooses_variable(*variable.initialiser);
            target = is_chosen ? chosen_place(*variable.initialiser)
                               : bound(*variable.initialiser, type, variable.name);
        });
    const bool is_result = variable.is_returned && frame().result.kind == Result::Object;
    if (is_result) {
        target = frame().result.at;
    } else {
        std::string name =
            variable.name.substr(std::min(variable.name.find_first_not_of('_'), variable.name.size()));
        c::Declaration* local = b_.declaration({.name = name.empty() ? "parts" : name,
                                                .type = local_type(type),
                                                .position = b_.position,
                                                .is_generated = frames_.size() > 1 || name != variable.name});
        emit(b_.declare(local));
        target = b_.name(local);
    }
    if (variable.initialiser) scoped([&] { initialise(target, type, *variable.initialiser); });
    if (!is_result && needs_destruction(type)) scopes_[frame().block_scope].push_back({target, &type});
}

/// Its first value must be known before the program runs, as in C.
void Expander::declare_static(const Variable& variable) {
    const Type& type = *variable.type;
    const Node* given = variable.initialiser;
    const ir::Position next_statement = next_statement_;
    Code first = nullptr;
    const Codes before =
        collect([&] { first = given && type.kind == Type::Scalar ? full_value(*given) : nullptr; });
    if (given && (!first || !before.empty() || c::any_node(first, [](const c::Node& part) {
            return part.kind == Syntax::Variable && !part.type->is_const;
        })))
        refuse("the static '" + variable.name + "' gets its first value when the program runs",
               "move it to namespace scope");
    const bool is_local = type.is_const && first;
    const c::Declaration* kept =
        b_.declaration({.kind = is_local ? c::Declaration::Local : c::Declaration::StaticLocal,
                        .name = variable.name,
                        .type = b_.types.of(type),
                        .initialiser = is_local ? nullptr : first,
                        .is_static = !is_local,
                        .is_defined = true,
                        .is_thread_local = variable.is_thread_local,
                        .position = variable.position,
                        .next_statement = next_statement});
    emit(b_.declare(kept));
    frame().places[&variable] = b_.name(kept);
    if (is_local) store(b_.name(kept), first);
}

const c::Type* Expander::local_type(const Type& type) {
    if (type.kind == Type::Foreign && !type.is_assignable)
        refuse("a variable of the type '" + type.spelling + "' is not supported",
               "move its use to a function of its own that carries no derivative");
    if (type.kind == Type::Pointer && type.element->kind == Type::Array && type.element->bytes == 0)
        return b_.types.pointer_to(local_type(*type.element));
    if (type.kind != Type::Array || type.bytes > 0) return b_.types.of(type);
    // The extent must be a variable that stays, whatever is simplified.
    Code extent = nullptr;
    if (type.extent) {
        const Code length = full_value(*type.extent);
        const c::Declaration* kept = b_.declaration(
            {.name = "extent", .type = length->type, .initialiser = nullptr, .position = b_.position});
        emit(b_.declare(kept));
        store(extent = b_.name(kept), length);
    }
    return b_.types.array_of(local_type(*type.element), type.count, extent);
}

void Expander::leave(const Node& node) {
    const Node* given = node.children[0];
    Result& result = frame().result;
    const Type& type = *frame().function->type->element;
    Code returned = nullptr;
    scoped([&] {
        if (!given) return;
        switch (result.kind) {
        case Result::None: return discard(*given);
        case Result::Value: return store(result.at, read(*given));
        case Result::Address: return store(result.at, b_.address(place(*given)));
        case Result::Place: result.at = place(*given); break;
        case Result::Returned:
            returned = type.kind == Type::Reference ? b_.address(place(*given)) : value(*given);
            break;
        case Result::Object:
            const bool is_built = (given->kind == Kind::Construct || given->kind == Kind::Copy) &&
                                  given->children.size() == 1 && (*given)[0].kind == Kind::Variable &&
                                  (*given)[0].variable->is_returned;
            if (!is_built) initialise(result.at, type, *given);
            return;
        }
        const bool ends_objects = std::ranges::any_of(std::span(scopes_).subspan(frame().first_scope),
                                                      [](const auto& scope) { return !scope.empty(); });
        if (ends_objects && returned) returned = saved(returned);
        if (result.kind == Result::Place && (ends_objects || has_effects(result.at)))
            result.at = stable(result.at);
    });
    end_scopes(frame().first_scope);
    emit(result.kind == Result::Returned ? b_.make(Syntax::Return, nullptr, {returned})
                                         : b_.make(Syntax::Goto, nullptr, {}, frame().label));
}

void Expander::directive(const Node& node) {
    static const std::set<std::string> listing{"private", "firstprivate", "lastprivate", "linear",
                                               "reduction"};
    Codes parts{nullptr};
    for (const Node* clause : Arguments(node.children).subspan(1)) {
        Codes items;
        for (const Node* item : clause->children) {
            if (clause->text == "collapse") items.push_back(value(*item));
            const Node* named = listing.contains(clause->text) ? first_variable(item) : nullptr;
            // OpenACC's clauses may name a variable that the loop itself declares.
            if (!named || (named->variable && named->variable->kind == Variable::Local &&
                           !named->variable->is_constant && !frame().places.contains(named->variable)))
                continue;
            const Code listed = place(*named);
            if (clause->text != "reduction" &&
                (listed->kind != Syntax::Variable ||
                 (named->type->kind == Type::Record && !named->type->record->is_plain)))
                refuse("'" + clause->text + "' names an object or a member, which is not supported",
                       "declare a variable of the thread's own inside the parallel region");
            items.push_back(listed);
        }
        parts.push_back(b_.make(Syntax::Clause, nullptr, std::move(items), clause->text));
    }
    parts[0] = nested(node.children[0]);
    emit(b_.make(Syntax::Directive, nullptr, std::move(parts), node.text));
}

void Expander::dispatch(const Node& node) {
    switch (node.kind) {
    case Kind::Block: return block(node);
    case Kind::Return: return leave(node);
    case Kind::Directive: return directive(node);
    case Kind::Declare:
        for (const Node* item : node.children) declare(*item->variable);
        return;
    case Kind::Initialise:
        return scoped([&] {
            if (node.field) return initialise_field(frame().self, *node.field, node[0]);
            initialise(frame().self, *node.operand_type, node[0]);
            note_class();
        });
    case Kind::If: {
        const Code condition = full_value(node[0]);
        if (condition->kind != Syntax::Integer)
            return emit(b_.make(Syntax::If, nullptr,
                                {condition, nested(node.children[1]), nested(node.children[2])}));
        if (const Node* taken = node.children[condition->integer != 0 ? 1 : 2]) block(*taken);
        return;
    }
    case Kind::For: {
        const std::size_t outer = std::exchange(frame().block_scope, scopes_.size());
        scoped([&] {
            Codes start = collect([&] {
                if (node.children[0] && node[0].kind == Kind::Block)
                    for (const Node* item : node[0].children) statement(*item);
                else if (node.children[0])
                    statement(node[0]);
            });
            const Code condition = node.children[1] ? evaluated(node[1]) : nullptr;
            Codes step = collect([&] {
                if (node.children[2]) statement(node[2]);
            });
            emit(b_.make(Syntax::For, nullptr,
                         {b_.block(std::move(start)), condition, b_.after(std::move(step), nullptr),
                          loop_body(node[3], true)}));
        });
        frame().block_scope = outer;
        return;
    }
    case Kind::Do: return emit(b_.make(Syntax::Do, nullptr, {loop_body(node[0], true), evaluated(node[1])}));
    case Kind::Switch:
        return emit(b_.make(Syntax::Switch, nullptr, {full_value(node[0]), loop_body(node[1], false)}));
    case Kind::Case:
        return emit(b_.make(
            Syntax::Case, nullptr,
            {node.children[0] ? value(node[0]) : nullptr, node.children[1] ? value(node[1]) : nullptr}));
    case Kind::Break:
    case Kind::Continue:
        end_scopes((node.kind == Kind::Break ? frame().break_scopes : frame().continue_scopes).back());
        return emit(b_.make(node.kind == Kind::Break ? Syntax::Break : Syntax::Continue));
    case Kind::Goto:
        if (std::ranges::any_of(std::span(scopes_).subspan(frame().first_scope + 1),
                                [](const auto& scope) { return !scope.empty(); }))
            refuse("this 'goto' may leave the scope of an object that has a destructor",
                   "use 'break' or 'return' instead");
        [[fallthrough]];
    case Kind::Label:
        return emit(b_.make(node.kind == Kind::Goto ? Syntax::Goto : Syntax::Label, nullptr, {},
                            node.text + " in " + frame().label));
    case Kind::Try:
        if (!std::ranges::all_of(Arguments(node.children).subspan(1),
                                 [](const Node* handler) { return never_ends(*handler); }))
            refuse("the program goes on after this 'try' has caught an exception",
                   "catch it outside the head, or end the handler with 'throw' or 'exit'");
        return block(node[0]);
    default: return scoped([&] { discard(node); });
    }
}

} // namespace ebbtide::frontend::cxx
