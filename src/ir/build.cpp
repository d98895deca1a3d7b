#include "ir/build.h"

#include "ir/members.h"
#include "ir/variables.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <tuple>

namespace ebbtide::ir {
namespace {

int next_serial() {
    static std::atomic<int> serial;
    return ++serial;
}

Expr make(Node node) { return std::make_shared<const Node>(std::move(node)); }

std::int64_t wrapped(std::int64_t value, Type type) {
    switch (type) {
    case Type::I8: return static_cast<std::int8_t>(value);
    case Type::I16: return static_cast<std::int16_t>(value);
    case Type::I32: return static_cast<std::int32_t>(value);
    case Type::U8: return static_cast<std::uint8_t>(value);
    case Type::U16: return static_cast<std::uint16_t>(value);
    case Type::U32: return static_cast<std::uint32_t>(value);
    default: return value;
    }
}

int compare(const Expr& a, const Expr& b) {
    if (a == b) return 0;
    if (!a || !b) return a ? 1 : -1;
    const auto key = [](const Node& node) {
        return std::tuple(node.op, node.type, node.var ? node.var->id : 0, node.integer,
                          std::bit_cast<std::int64_t>(node.real), node.operands.size());
    };
    if (const auto order = key(*a) <=> key(*b); order != 0) return order < 0 ? -1 : 1;
    if (a->snippet != b->snippet) {
        const auto order = std::tie(a->snippet->text, a->snippet->imports) <=>
                           std::tie(b->snippet->text, b->snippet->imports);
        if (order != 0) return order < 0 ? -1 : 1;
    }
    for (std::size_t k = 0; k < a->operands.size(); ++k)
        if (const int order = compare(a->operands[k], b->operands[k])) return order;
    return 0;
}

Expr bound_query(Op op, const Var& var, int dimension, std::vector<Expr> subscripts) {
    subscripts.resize(std::min(subscripts.size(), level_of(var, dimension).first));
    return make({.op = op, .operands = std::move(subscripts), .var = var, .integer = dimension});
}

} // namespace

int bytes_of(Type type) {
    switch (type) {
    case Type::Bool:
    case Type::I8:
    case Type::U8: return 1;
    case Type::I16:
    case Type::U16: return 2;
    case Type::I32:
    case Type::U32:
    case Type::F32: return 4;
    default: return 8;
    }
}

Var make_variable(Variable properties) {
    properties.id = next_serial();
    properties.owner = properties.field = nullptr;
    properties.members.clear();
    return new_variable(std::move(properties));
}

Var temporary(std::string name, Type type) {
    return make_variable({.name = std::move(name), .type = type, .generated = true});
}

Var temporary_array(std::string name, Type type, std::vector<Dimension> shape) {
    Var var = temporary(std::move(name), type);
    var->storage = Storage::Pointer;
    var->shape = std::move(shape);
    return var;
}

int new_label() { return next_serial(); }

Expr integer(std::int64_t value, Type type) {
    return make({.op = Op::Integer, .type = type, .integer = wrapped(value, type)});
}

Expr real(double value, Type type) {
    return make(
        {.op = Op::Real, .type = type, .real = type == Type::F32 ? static_cast<float>(value) : value});
}

Expr boolean(bool value) { return integer(value ? 1 : 0, Type::Bool); }

Expr number(double value, Type type) {
    return is_real(type) ? real(value, type) : integer(static_cast<std::int64_t>(value), type);
}

Expr load(Var var, std::vector<Expr> subscripts) {
    const Type type = var->type;
    return make({.op = Op::Load, .type = type, .operands = std::move(subscripts), .var = std::move(var)});
}

Expr address(Var var, std::vector<Expr> subscripts) {
    const Type type = var->type;
    return make({.op = Op::Address, .type = type, .operands = std::move(subscripts), .var = std::move(var)});
}

Expr range(Expr first, Expr last, Expr step) {
    const Type type = first->type;
    return make(
        {.op = Op::Range, .type = type, .operands = {std::move(first), std::move(last), std::move(step)}});
}

Expr lower_bound(const Var& var, int dimension, std::vector<Expr> subscripts) {
    const Expr& declared = var->shape[dimension].lower;
    return declared ? declared : bound_query(Op::LowerBound, var, dimension, std::move(subscripts));
}

Expr upper_bound(const Var& var, int dimension, std::vector<Expr> subscripts) {
    const Expr& declared = var->shape[dimension].upper;
    return declared ? declared : bound_query(Op::UpperBound, var, dimension, std::move(subscripts));
}

Expr is_bound(Var handle, std::vector<Expr> subscripts) {
    return make(
        {.op = Op::IsBound, .type = Type::Bool, .operands = std::move(subscripts), .var = std::move(handle)});
}

Expr source_text(Snippet snippet, Type type, std::vector<Expr> operands) {
    return make({.op = Op::Text,
                 .type = type,
                 .operands = std::move(operands),
                 .snippet = std::make_shared<const Snippet>(std::move(snippet))});
}

Expr absent(Type type) { return make({.op = Op::Absent, .type = type}); }

std::string escaped(const std::string& text) {
    std::string result;
    for (const char c : text) result.append(c == '$' ? 2 : 1, c);
    return result;
}

std::string filled_in(const std::string& text, const std::vector<std::string>& operands) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
        if (text[at++] != '$') {
            result += text[at - 1];
            continue;
        }
        const std::size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
        result += end == at ? "$" : operands.at(std::stoul(text.substr(at, end - at)));
        at = std::max(end, at + 1);
    }
    return result;
}

bool has_known_extent(const Var& var, Language language) {
    if (!var->links.empty()) return false;
    if (language == Language::Fortran && (var->assumed_shape || is_handle(var))) return true;
    return std::ranges::all_of(var->shape, [](const Dimension& d) { return d.lower && d.upper; });
}

Expr rebuild(const Expr& node, std::vector<Expr> operands) {
    if (node->op == Op::Convert) return convert(operands[0], node->type);
    if (node->op >= Op::Select) return apply(node->op, std::move(operands));
    Node copy = *node;
    copy.operands = std::move(operands);
    return make(std::move(copy));
}

Expr neg(Expr a) { return apply(Op::Neg, {std::move(a)}); }
Expr add(Expr a, Expr b) { return apply(Op::Add, {std::move(a), std::move(b)}); }
Expr sub(Expr a, Expr b) { return apply(Op::Sub, {std::move(a), std::move(b)}); }
Expr mul(Expr a, Expr b) { return apply(Op::Mul, {std::move(a), std::move(b)}); }
Expr divide(Expr a, Expr b) { return apply(Op::Div, {std::move(a), std::move(b)}); }
Expr add(const Expr& a, std::int64_t constant) {
    return constant < 0 ? sub(a, integer(-constant, a->type)) : add(a, integer(constant, a->type));
}
Expr select(Expr condition, Expr then, Expr otherwise) {
    return apply(Op::Select, {std::move(condition), std::move(then), std::move(otherwise)});
}
Expr negation(Expr condition) { return apply(Op::Not, {std::move(condition)}); }
Expr both(Expr a, Expr b) { return apply(Op::And, {std::move(a), std::move(b)}); }

std::optional<std::int64_t> integer_value(const Expr& expr) {
    if (expr && expr->op == Op::Integer) return expr->integer;
    return std::nullopt;
}

bool is_constant(const Expr& expr, double value) {
    return expr && ((expr->op == Op::Integer && static_cast<double>(expr->integer) == value) ||
                    (expr->op == Op::Real && expr->real == value));
}

bool same(const Expr& a, const Expr& b) { return compare(a, b) == 0; }
bool ByStructure::operator()(const Expr& a, const Expr& b) const { return compare(a, b) < 0; }

Stmt assign(Expr target, Expr value, Position position) {
    const Type type = target->type;
    return {.position = std::move(position),
            .target = std::move(target),
            .value = convert(std::move(value), type)};
}

Stmt accumulate(Expr target, Expr value, Position position) {
    Stmt stmt = assign(std::move(target), std::move(value), std::move(position));
    stmt.accumulate = true;
    return stmt;
}

Stmt if_then(Expr condition, Block body, Block otherwise, Position position) {
    return {.kind = Kind::If,
            .position = std::move(position),
            .value = std::move(condition),
            .body = std::move(body),
            .otherwise = std::move(otherwise)};
}

Stmt for_loop(Var index, Expr first, Expr last, Expr step, Block body, Position position) {
    const Type type = index->type;
    return {.kind = Kind::For,
            .position = std::move(position),
            .body = std::move(body),
            .index = std::move(index),
            .first = convert(std::move(first), type),
            .last = convert(std::move(last), type),
            .step = step ? convert(std::move(step), type) : integer(1, type)};
}

Stmt while_loop(Expr condition, Block body, Position position) {
    return {.kind = Kind::While,
            .position = std::move(position),
            .value = std::move(condition),
            .body = std::move(body)};
}

Stmt call(std::string callee, std::vector<Expr> arguments, Expr result, Position position) {
    return {.kind = Kind::Call,
            .position = std::move(position),
            .target = std::move(result),
            .callee = std::move(callee),
            .arguments = std::move(arguments)};
}

Stmt call(Runtime service, std::vector<Expr> arguments, Expr result) {
    return {.kind = Kind::Call,
            .target = std::move(result),
            .runtime = service,
            .arguments = std::move(arguments)};
}

Stmt allocate_pooled(Var handle, std::vector<Dimension> bounds, bool zeroed) {
    return {.kind = Kind::Allocate,
            .target = address(std::move(handle)),
            .bounds = std::move(bounds),
            .zeroed = zeroed,
            .pooled = true};
}

Stmt free_pooled(Var handle) {
    return {.kind = Kind::Free, .target = address(std::move(handle)), .pooled = true};
}

Stmt bind(Var handle, Expr storage, Position position) {
    return {.kind = Kind::Bind,
            .position = std::move(position),
            .target = address(std::move(handle)),
            .value = std::move(storage)};
}

Stmt push(Var tape, Expr value) {
    return {.kind = Kind::Push, .value = std::move(value), .tape = std::move(tape)};
}
Stmt pop(Var tape, Expr target) {
    return {.kind = Kind::Pop, .target = std::move(target), .tape = std::move(tape)};
}

Stmt opaque(Snippet snippet, std::vector<Expr> arguments, VarSet written, Effect effect, Position position) {
    return {.kind = Kind::Opaque,
            .position = std::move(position),
            .arguments = std::move(arguments),
            .snippet = std::make_shared<const Snippet>(std::move(snippet)),
            .written = std::move(written),
            .effect = effect};
}

void append(Block& block, Block more) {
    if (block.capacity() == 0) return block.swap(more);
    block.insert(block.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

} // namespace ebbtide::ir
