#include "emit/lower.h"

#include "emit/scopes.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit {
namespace {

using namespace ir;

struct Sum {
    std::vector<std::pair<Expr, int>> terms;
    std::int64_t constant = 0;
};

void add_terms(const Expr& expr, int sign, Sum& sum) {
    if (expr->op == Op::Integer) {
        sum.constant += sign * expr->integer;
    } else if (expr->op == Op::Add || expr->op == Op::Sub) {
        add_terms(expr->operands[0], sign, sum);
        add_terms(expr->operands[1], expr->op == Op::Add ? sign : -sign, sum);
    } else {
        const auto opposite = std::ranges::find_if(
            sum.terms, [&](const auto& term) { return term.second == -sign && same(term.first, expr); });
        if (opposite == sum.terms.end())
            sum.terms.emplace_back(expr, sign);
        else
            sum.terms.erase(opposite);
    }
}

Var local_twin(const Var& var, Storage storage) {
    Variable twin = *var;
    twin.scope = Scope::Local;
    twin.storage = storage;
    twin.intent = Intent::Unknown;
    twin.assumed_shape = twin.rebinds_argument = twin.is_optional = twin.is_cxx_reference = false;
    twin.common = nullptr;
    twin.generated = true;
    return make_variable(std::move(twin));
}

bool rebinds(const Block& block, const Var& handle) {
    return any_stmt(block, [&](const Stmt& stmt) {
        return stmt.target && stmt.kind != Kind::Free && stmt.target->var == handle &&
               stmt.target->op == Op::Address && stmt.target->operands.empty();
    });
}

/// The twins, and the members of theirs that stand for those in `block`.
VarMap<Var> with_members(VarMap<Var> twins, const Block& block) {
    for (const Var& var : variables_of(block))
        for (Var owner = var->owner; owner && !twins.contains(var); owner = owner->owner)
            if (const auto twin = twins.find(owner); twin != twins.end())
                twins[var] = counterpart(var, owner, twin->second);
    return twins;
}

/// A private member can have a twin unless the loop also reaches it through an owner. Then the whole record
/// must be private. False if it cannot be.
bool privatise_owners(Stmt& loop) {
    VarSet named;
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->op == Op::Load || node->op == Op::Address) named.insert(node->var);
            });
        });
    });
    const auto has_owner_in = [](const VarSet& set, const Var& var) {
        return std::ranges::any_of(set, [&](const Var& owner) { return is_within(var, owner); });
    };
    VarSet& privates = loop.parallel.privates;
    for (const Var& var : privates_of(loop)) {
        if (!var->owner || has_owner_in(privates, var)) continue;
        if (!has_owner_in(named, var) && var->links.empty()) continue;
        const Var& root = root_of(var);
        const auto is_shared = [&](const Var& other) {
            return is_within(other, root) && other->type != Type::Object && !privates.contains(other);
        };
        if (root->scope != Scope::Local || is_handle(root) || std::ranges::any_of(named, is_shared))
            return false;
        privates.insert(root);
    }
    const VarSet listed = privates;
    std::erase_if(privates, [&](const Var& var) { return has_owner_in(listed, var); });
    return std::ranges::none_of(loop.parallel.simd_sums,
                                [&](const Var& sum) { return has_owner_in(named, sum); });
}

/// OpenMP would copy the pointer alone, or the whole array onto a thread's small stack.
void give_own_elements(Stmt& loop, const Var& array, Language language, VarMap<Var>& twins) {
    if (!has_known_extent(array, language))
        throw Refusal(loop.position,
                      "each thread needs a copy of '" + array->name + "', whose size is unknown",
                      "declare it as an array inside the loop");
    const Var twin = local_twin(array, Storage::Pointer);
    rename(loop.body, with_members({{array, twin}}, loop.body));
    loop.parallel.privates.erase(array);
    twins[twin] = twin;
    if (loop.label != 0) {
        // A Cycle must not skip the Free.
        const int label = new_label();
        for_each_stmt(loop.body, [&](Stmt& stmt) {
            if (stmt.kind == Kind::Cycle && stmt.label == loop.label)
                stmt = {.kind = Kind::Exit, .label = label};
        });
        loop.body = {Stmt{.kind = Kind::Labelled, .body = std::move(loop.body), .label = label}};
    }
    loop.body.insert(loop.body.begin(), allocate_pooled(twin, bounds_of(array), false));
    loop.body.push_back(free_pooled(twin));
}

void localise(Stmt loop, const Routine& routine, Block& result) {
    const auto is_foreign = [&](const Var& var) {
        return var->scope != Scope::Local || var == routine.result || var->owner;
    };
    if (!privatise_owners(loop)) {
        loop.parallel = {};
        return result.push_back(std::move(loop));
    }
    const VarSet mentioned = variables_of(loop.body);
    VarMap<Var> twins;
    for (const Var& var : privates_of(loop)) {
        if (var->owner && !mentioned.contains(var)) loop.parallel.privates.erase(var);
        if (!mentioned.contains(var)) continue;
        const bool is_set_inside = is_handle(var) && rebinds(loop.body, var);
        if (is_array(var) && !is_set_inside && (var->storage == Storage::Pointer || is_foreign(var)))
            give_own_elements(loop, var, routine.language, twins);
        else if (is_foreign(var))
            twins[var] = local_twin(var, is_set_inside ? var->storage : Storage::Value);
    }
    for (const auto& [var, twin] : twins) loop.parallel.privates.insert(var);
    if (is_foreign(loop.index)) twins[loop.index] = local_twin(loop.index, Storage::Value);

    Block after;
    for (const Var& sum : loop.parallel.simd_sums) {
        if (sum->storage == Storage::Value && !sum->owner) continue;
        const Var part = twins[sum] = temporary(sum->name + "_part", sum->type);
        result.push_back(assign(load(part), number(0, sum->type)));
        after.push_back(accumulate(load(sum), load(part)));
    }
    Block renamed;
    renamed.push_back(std::move(loop));
    if (!twins.empty()) rename(renamed, with_members(twins, renamed));
    append(result, std::move(renamed));
    append(result, std::move(after));
}

void find_distant_jumps(const Block& block, int innermost_loop, DistantJumps& found) {
    for (const Stmt& stmt : block) {
        if (stmt.kind == Kind::Exit && stmt.label != innermost_loop) found.exits.insert(stmt.label);
        if (stmt.kind == Kind::Cycle && stmt.label != innermost_loop) found.cycles.insert(stmt.label);
        find_distant_jumps(stmt.body, is_loop(stmt) ? stmt.label : innermost_loop, found);
        find_distant_jumps(stmt.otherwise, innermost_loop, found);
    }
}

} // namespace

void localise_privates(Routine& routine) {
    for_each_block(routine.body, [&](Block& block) {
        if (std::ranges::none_of(block, runs_in_parallel)) return;
        Block result;
        for (Stmt& stmt : block) {
            if (runs_in_parallel(stmt))
                localise(std::move(stmt), routine, result);
            else
                result.push_back(std::move(stmt));
        }
        block = std::move(result);
    });
}

Expr difference(const Expr& a, const Expr& b, std::int64_t constant) {
    if (constant == 0 && is_constant(b, 0)) return a;
    const bool narrow =
        a->type == Type::I32 && (b->type == Type::I32 || is_constant(b, 0) || is_constant(b, 1));
    const Type type = narrow ? Type::I32 : Type::I64;
    Sum sum = {.constant = constant};
    add_terms(convert(a, type), 1, sum);
    add_terms(convert(b, type), -1, sum);
    Expr result = integer(0, type);
    for (const auto& [term, sign] : sum.terms) result = sign > 0 ? add(result, term) : sub(result, term);
    return add(result, sum.constant);
}

Expr extent_of(const Dimension& dimension) { return difference(dimension.upper, dimension.lower, 1); }

Expr element_count(const std::vector<Dimension>& bounds) {
    Expr count = integer(1, Type::I64);
    for (const Dimension& dimension : bounds) count = mul(count, convert(extent_of(dimension), Type::I64));
    return count;
}

bool is_complete(const std::vector<Dimension>& bounds) {
    return std::ranges::all_of(bounds, [](const Dimension& d) { return d.lower && d.upper; });
}

bool is_section(const Expr& address) {
    return std::ranges::any_of(address->operands,
                               [](const Expr& subscript) { return subscript->op == Op::Range; });
}

bool is_element_address(const Expr& expr) {
    return expr && expr->op == Op::Address && !expr->operands.empty() && !is_section(expr);
}

bool takes_sine(const Block& block) {
    return any_stmt(block, [](const Stmt& stmt) {
        return any_node(stmt.value, [](const Expr& node) { return node->op == Op::Sin; });
    });
}

bool calls_vector_maths(const Expr& node) {
    if (node->op == Op::Pow) return is_real(node->type) && !is_constant(node->operands[1], 2);
    return node->op >= Op::Cbrt && node->op <= Op::Erfc && node->op != Op::Fma;
}

std::vector<Dimension> bounds_of(const Var& array) {
    std::vector<Dimension> bounds;
    bounds.reserve(array->shape.size());
    for (int d = 0; d < static_cast<int>(array->shape.size()); ++d)
        bounds.push_back({lower_bound(array, d), upper_bound(array, d)});
    return bounds;
}

bool widens(Type from, Type to) {
    if (is_real(to)) return is_integer(from) || (from == Type::F32 && to == Type::F64);
    if (!is_integer(from) || to == Type::Bool || bytes_of(to) < 4) return false;
    return bytes_of(from) < bytes_of(to) ? to != Type::U32
                                         : bytes_of(from) == bytes_of(to) && is_unsigned(to);
}

Expr unwidened(const Expr& expr) {
    return expr->op == Op::Convert && widens(expr->operands[0]->type, expr->type) ? expr->operands[0] : expr;
}

DistantJumps distant_jumps(const Block& body) {
    DistantJumps found;
    find_distant_jumps(body, 0, found);
    return found;
}

void cannot_print(const Position& position, const std::string& what, Language language) {
    throw Refusal(position,
                  "internal error: " + what + " cannot be written in " +
                      (language == Language::C ? "C" : "Fortran"),
                  "please report this, with the input");
}

} // namespace ebbtide::emit
