// Where a tape carries a derivative, each real on it is followed by its tangent: a value, an array or a
// pointer. So a time loop measures, discards and replays both together.
#include "ir/build.h"
#include "ir/quotes.h"
#include "ir/runtime.h"
#include "transform/derive/shadows.h"
#include "transform/second_order/second_order.h"

#include <algorithm>

namespace ebbtide::transform {

using namespace ir;

namespace {

bool has_reals(const ObjectType& type, std::set<const ObjectType*>& seen) {
    return seen.insert(&type).second && std::ranges::any_of(type.fields, [&](const Var& field) {
               return is_real(field->type) || (field->object && has_reals(*field->object, seen));
           });
}

void refuse_records(const Stmt& stmt, const Expr& saved) {
    std::set<const ObjectType*> seen;
    if (saved->var && saved->var->object && has_reals(*saved->var->object, seen))
        throw Refusal(stmt.position,
                      "the derivatives of the structure " + in_quotes(saved->var->name) +
                          " cannot follow it onto a tape",
                      "take the adjoint of the tangent instead");
}

Expr shadow_on_tape(const Stmt& stmt, const Expr& saved, Shadows& shadows) {
    if (!shadows.is_active(saved->var))
        throw Refusal(stmt.position,
                      in_quotes(saved->var->name) + " is passive, but is saved with derivatives",
                      "freeze it in the first derivative instead");
    return shadows.of(saved);
}

void add_transfer(const Stmt& stmt, Shadows& shadows, Block& out) {
    const bool pushes = stmt.kind == Kind::Push;
    const Expr& saved = pushes ? stmt.value : stmt.target;
    refuse_records(stmt, saved);
    Stmt mirror = stmt;
    Expr& tangent = pushes ? mirror.value : mirror.target;
    if (!is_real(saved->type)) return out.push_back(stmt);
    if (saved->op == Op::Address) {
        tangent = shadow_on_tape(stmt, saved, shadows);
    } else if (shadows.is_active(saved)) {
        tangent = shadows.of(saved);
    } else {
        tangent = load(shadows.temporary(saved->type));
        if (pushes) out.push_back(assign(tangent, number(0, saved->type), stmt.position));
    }
    append(out, pushes ? Block{stmt, mirror} : Block{mirror, stmt});
}

} // namespace

bool add_runtime_tangent(const Stmt& stmt, Shadows& shadows, Block& out) {
    if (stmt.tape) {
        if (shadows.active().contains(stmt.tape)) add_transfer(stmt, shadows, out);
        return shadows.active().contains(stmt.tape);
    }
    if (stmt.runtime == Runtime::None) return false;
    Stmt mirror = stmt;
    if (stmt.runtime == Runtime::OpenJournal) {
        // It will look after an array and its tangent, which lie apart.
        mirror.arguments[1] = neg(apply(Op::Abs, {stmt.arguments[1]}));
        out.push_back(std::move(mirror));
        return true;
    }
    const bool moves_array = stmt.runtime == Runtime::PushArray || stmt.runtime == Runtime::PopArray;
    if (moves_array ? !shadows.active().contains(stmt.arguments[0]->var)
                    : stmt.runtime != Runtime::Touch && stmt.runtime != Runtime::Hold)
        return false;
    refuse_records(stmt, stmt.arguments[1]);
    if (!is_real(stmt.arguments[1]->type) || (!moves_array && !shadows.is_active(stmt.arguments[1])))
        return false;
    for (Expr& argument : mirror.arguments)
        if (argument->op == Op::Address && is_real(argument->type))
            argument = shadow_on_tape(stmt, argument, shadows);
    append(out, stmt.runtime == Runtime::PopArray ? Block{mirror, stmt} : Block{stmt, mirror});
    return true;
}

} // namespace ebbtide::transform
