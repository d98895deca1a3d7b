#include "transform/derive/saved_state.h"

#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/shadows.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

using Subscripts = Extent::Subscripts;

/// A tape is filled in order, and emptied in the opposite one.
Transfer in_order(Block push, Block pop) {
    for_each_stmt(push, [](Stmt& stmt) { stmt.parallel = {}; });
    for_each_stmt(pop, [](Stmt& stmt) {
        if (stmt.kind != Kind::For) return;
        stmt.parallel = {};
        std::swap(stmt.first, stmt.last);
        stmt.step = neg(stmt.step);
    });
    return {std::move(push), std::move(pop)};
}

Expr wide(const Expr& value) { return convert(value, Type::I64); }

Expr length_of(const Dimension& dimension) {
    return add(sub(wide(dimension.upper), wide(dimension.lower)), 1);
}

Expr bytes_in(const std::vector<Dimension>& box, Type type) {
    Expr bytes = integer(bytes_of(type), Type::I64);
    for (const Dimension& dimension : box)
        bytes = mul(bytes, box.size() == 1 ? length_of(dimension)
                                           : apply(Op::Max, {length_of(dimension), integer(0, Type::I64)}));
    return bytes;
}

/// Whether the elements of the last level are numbers of a known size that lie side by side.
bool is_one_block(const Var& var, Language language) {
    const Level last = levels_of(var).back();
    if (last.first == last.end || var->type == Type::Object ||
        (var->type == Type::Bool && language == Language::Fortran))
        return false;
    return (!var->owner || last.first == var->owner->shape.size()) &&
           var->unit_dimensions.lower_bound(static_cast<int>(last.first)) == var->unit_dimensions.end();
}

/// A Fortran argument that only might change may be a constant, in memory that cannot be written.
Block pop_if_changed(const Var& tape, const Expr& place) {
    const Expr saved = load(temporary(place->var->name + "_saved", place->type));
    Expr is_same = apply(Op::Equal, {saved, place});
    if (is_real(place->type)) {
        // Compilers warn of `==` between reals, and it takes -0 for 0.
        const auto sign = [](const Expr& value) {
            return apply(Op::CopySign, {real(1, value->type), value});
        };
        is_same = both(both(apply(Op::LessEqual, {saved, place}), apply(Op::GreaterEqual, {saved, place})),
                       apply(Op::Greater, {mul(sign(saved), sign(place)), real(0, place->type)}));
    }
    return {pop(tape, saved), if_then(negation(is_same), {assign(place, saved)})};
}

/// Of one row, which exists.
Transfer transfer_row(const Var& tape, const Var& var, const Subscripts& row,
                      const std::vector<Dimension>& box, Language language) {
    if (is_one_block(var, language)) {
        const std::vector<Expr> arguments{address(tape), address(var, row), bytes_in(box, var->type)};
        return {{call(Runtime::PushArray, arguments)}, {call(Runtime::PopArray, arguments)}};
    }
    if (language == Language::Fortran && var->scope == Scope::Parameter && !is_array(var) && !var->owner &&
        var->storage != Storage::Value && var->type != Type::Object && var->intent != Intent::Out)
        return {{push(tape, load(var))}, pop_if_changed(tape, load(var))};
    const auto each = [&](Stmt (*move)(Var, Expr)) {
        return Block{for_each_element(box, language, [&](const Subscripts& at) {
            Subscripts all = row;
            all.insert(all.end(), at.begin(), at.end());
            return move(tape, load(var, all));
        })};
    };
    return {each(push), each(pop)};
}

bool is_plain(const ObjectType& type, Language language) {
    using Form = ObjectType::Form;
    // Open MPI's handles are pointers, but what they point at is no state of the program's.
    if (type.form == Form::Other) return type.name.starts_with("ompi_") && type.spelling.text.ends_with('*');
    if (type.form == Form::Character)
        return language == Language::Fortran && type.spelling.text.find_first_of(":*$") == std::string::npos;
    if ((type.form != Form::Record && type.form != Form::Complex) || type.is_polymorphic ||
        type.has_hidden_fields || type.must_dissolve)
        return false;
    return std::ranges::all_of(type.fields, [&](const Var& field) {
        return !is_handle(field) && (!field->object || is_plain(*field->object, language));
    });
}

} // namespace

void Transfer::add(Transfer later) {
    append(push, std::move(later.push));
    append(later.pop, std::move(pop));
    pop = std::move(later.pop);
}

bool can_transfer(const Var& var, Language language) {
    if (var->is_thread_local || var->spelling == "void") return false;
    return var->type != Type::Object || (var->object && is_plain(*var->object, language));
}

bool has_true_extent(const Var& var, Language language) {
    const Var& root = root_of(var);
    const bool is_placeholder = root->scope == Scope::Parameter && is_array(root) && !root->assumed_shape &&
                                !root->unit_dimensions.contains(0) && root->shape[0].upper &&
                                is_constant(root->shape[0].upper, 1) &&
                                same(root->shape[0].lower, root->shape[0].upper);
    return !is_placeholder && can_measure(var, language);
}

Transfer transfer_elements(const Var& tape, const Extent& extent, Language language) {
    const Level last = levels_of(extent.var).back();
    const auto half = [&](Block Transfer::* which) {
        return extent.each_row(last, [&](const Subscripts& row) {
            return transfer_row(tape, extent.var, row, extent.bounds(last, row), language).*which;
        });
    };
    return in_order(half(&Transfer::push), half(&Transfer::pop));
}

Transfer transfer_run(const Var& tape, const Var& array, const std::vector<Dimension>& box) {
    Subscripts first;
    Expr distance = integer(0, Type::I64);
    for (std::size_t d = 0; d < box.size(); ++d) {
        first.push_back(box[d].lower);
        if (d > 0) distance = mul(distance, length_of(array->shape[d]));
        distance = add(distance, sub(wide(box[d].upper), wide(box[d].lower)));
    }
    const std::vector<Expr> arguments{address(tape), address(array, first),
                                      mul(integer(bytes_of(array->type), Type::I64), add(distance, 1))};
    return {{call(Runtime::PushArray, arguments)}, {call(Runtime::PopArray, arguments)}};
}

Block for_each_handle(const Var& var, Language language, const std::function<Block(const Expr&)>& visit) {
    if (!var->owner) return if_present(var, visit(address(var)));
    Block code = Extent{var->owner}.each_element(language, [&](const Subscripts& element) {
        return Stmt{.kind = Kind::Labelled, .body = visit(address(var, element))};
    });
    for_each_block(code, [](Block& block) {
        if (block.size() == 1 && block[0].kind == Kind::Labelled) block = Block(std::move(block[0].body));
        for (Stmt& stmt : block) stmt.parallel = {};
    });
    return code;
}

Transfer transfer_handles(const Var& tape, const Var& var, Language language,
                          const std::function<Expr(const Expr&)>& place) {
    const auto each = [&](Stmt (*move)(Var, Expr)) {
        return for_each_handle(var, language,
                               [&](const Expr& handle) { return Block{move(tape, place(handle))}; });
    };
    return in_order(each(push), each(pop));
}

bool has_fixed_table(const Var& var) {
    const std::vector<Level> levels = levels_of(var);
    return levels.size() == 2 && levels[1].storage == Storage::Pointer && !is_handle(var) &&
           can_measure(var, levels[0], Language::C);
}

Transfer transfer_rows(const Var& tape, const Var& var, const std::function<Expr(const Expr&)>& place) {
    const std::vector<Dimension> table = Extent{var}.bounds(levels_of(var)[0], {});
    const auto each = [&](Stmt (*move)(Var, Expr)) {
        return Block{for_each_element(
            table, Language::C, [&](const Subscripts& row) { return move(tape, place(address(var, row))); })};
    };
    return in_order(each(push), each(pop));
}

Transfer transfer_allocation(const Var& tape, const Var& var, Language language) {
    const Level last = levels_of(var).back();
    const auto save = [&](const Expr& handle) {
        const Subscripts& row = handle->operands;
        const std::vector<Dimension> box = Extent{var}.bounds(last, row);
        Block saving = transfer_row(tape, var, row, box, language).push;
        for (const auto& [lower, upper] : box)
            for (const Expr& bound : {lower, upper}) saving.push_back(push(tape, wide(bound)));
        return Block{if_then(is_bound(var, row), std::move(saving)), push(tape, is_bound(var, row))};
    };
    const auto restore = [&](const Expr& handle) {
        const Subscripts& row = handle->operands;
        const std::vector<Dimension> now = Extent{var}.bounds(last, row);
        std::vector<Dimension> box(now.size());
        Block restoring;
        Expr fits = boolean(true);
        for (std::size_t d = box.size(); d-- > 0;) {
            box[d] = {load(temporary("first", Type::I64)), load(temporary("last", Type::I64))};
            append(restoring, {pop(tape, box[d].upper), pop(tape, box[d].lower)});
            for (Expr Dimension::* bound : {&Dimension::lower, &Dimension::upper})
                fits = both(fits, apply(Op::Equal, {box[d].*bound, wide(now[d].*bound)}));
        }
        const Stmt release{.kind = Kind::Free, .target = handle};
        restoring.push_back(if_then(is_bound(var, row), {if_then(negation(fits), {release})}));
        restoring.push_back(if_then(negation(is_bound(var, row)),
                                    {{.kind = Kind::Allocate, .target = handle, .bounds = box}}));
        append(restoring, transfer_row(tape, var, row, box, language).pop);
        const Expr existed = load(temporary("existed", Type::Bool));
        return Block{pop(tape, existed), if_then(existed, std::move(restoring), {release})};
    };
    return in_order(for_each_handle(var, language, save), for_each_handle(var, language, restore));
}

} // namespace ebbtide::transform
