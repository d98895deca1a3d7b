// Values, and the elements that accesses reach.
#include "ir/build.h"
#include "ir/interpreter/machine.h"
#include "ir/members.h"

#include <algorithm>

namespace ebbtide::ir::interpreter {
namespace {

/// Whether these bounds fix where each element is, given the first.
bool fixes_layout(const std::vector<Dimension>& bounds) {
    for (std::size_t k = 0; k < bounds.size(); ++k)
        if (!bounds[k].lower || (k > 0 && !bounds[k].upper)) return false;
    return true;
}

void check_subscript(const Axis& axis, std::int64_t subscript, const Var& var, std::size_t dimension) {
    if (!axis.checked || axis.extent < 0 || (subscript >= axis.lower && subscript < axis.lower + axis.extent))
        return;
    fail(Fault::OutOfBounds, "subscript " + std::to_string(subscript) + " of '" + var->name +
                                 "' is outside " + std::to_string(axis.lower) + ":" +
                                 std::to_string(axis.lower + axis.extent - 1) +
                                 (var->shape.size() > 1 ? " in dimension " + std::to_string(dimension) : ""));
}

/// Wraps around, since an undefined subscript is huge.
std::int64_t advance(std::int64_t offset, const Axis& axis, std::int64_t subscript) {
    return static_cast<std::int64_t>(offset +
                                     (static_cast<std::uint64_t>(subscript) - axis.lower) * axis.stride);
}

} // namespace

Cell Machine::evaluate(const Node& node) {
    switch (node.op) {
    case Op::Integer: return {node.integer};
    case Op::Real: return {.real = node.real};
    case Op::Load: return element(node, false);
    case Op::IsBound: return {handle_of(node, node.operands.size()).buffer != nullptr};
    case Op::LowerBound:
    case Op::UpperBound: return bound(node);
    case Op::Text:
        if (node.type != Type::Object)
            fail(Fault::Unsupported, "`" + node.snippet->text + "` cannot be interpreted");
        return {static_cast<std::int64_t>(std::hash<std::string>()(node.snippet->text))};
    default: break;
    }
    Cell operands[3] = {evaluate(*node.operands[0])};
    if (language == Language::C || !options.strict) {
        const bool holds = operands[0].integer != 0;
        if (node.op == Op::Select) return evaluate(*node.operands[holds ? 1 : 2]);
        if (node.op == (holds ? Op::Or : Op::And)) return operands[0];
    }
    for (std::size_t k = 1; k < node.operands.size(); ++k) operands[k] = evaluate(*node.operands[k]);
    return compute(node, operands);
}

Cell Machine::bound(const Node& query) {
    const View& view = handle_of(query, query.operands.size());
    if (!view.buffer) fail(Fault::BadHandle, "'" + query.var->name + "' is null, so it has no bounds");
    const Axis& axis = view.axes[query.integer - query.operands.size()];
    if (query.op == Op::UpperBound && axis.extent < 0)
        fail(Fault::OutOfBounds, "'" + query.var->name + "' has no upper bound");
    if (axis.extent == 0) return {query.op == Op::LowerBound ? 1 : 0};
    return {query.op == Op::LowerBound ? axis.lower : axis.lower + axis.extent - 1};
}

std::vector<Dimension> Machine::level_shape(const Var& var, std::size_t first) {
    const auto begin = var->shape.begin();
    return {begin + static_cast<std::ptrdiff_t>(first),
            begin + static_cast<std::ptrdiff_t>(level_of(var, first).end)};
}

View& Machine::handle_of(const Node& access, std::size_t depth) {
    const Var& var = access.var;
    View* view = access.op == Op::IsBound && depth == 0 ? &slot(var) : &view_of(var);
    for (std::size_t first = 0; first < depth; first = level_of(var, first).end) {
        if (!view->buffer) fail(Fault::BadHandle, "'" + var->name + "' is null");
        std::int64_t offset = view->base;
        for (std::size_t k = first; k < level_of(var, first).end; ++k) {
            const std::int64_t subscript = whole(access.operands[k]);
            check_subscript(view->axes[k - first], subscript, var, k);
            offset = advance(offset, view->axes[k - first], subscript);
        }
        Buffer& table = *view->buffer;
        table.at(offset, false, var->name);
        table.handles.resize(table.cells.size());
        view = &table.handles[offset - table.first];
        if (view->identity == 0) view->identity = ++identities;
        note(view->identity, 0, false, var->name);
    }
    return *view;
}

View& Machine::slot(const Var& var) {
    const auto id = static_cast<std::size_t>(var->id);
    return id < slots.size() && slots[id] ? *slots[id] : first_use(var);
}

View& Machine::view_of(const Var& var) {
    View& view = slot(var);
    if (!is_handle(var) || !view.buffer) return view;
    note(view.identity, 0, false, var->name);
    if (!var->links.empty()) return view;
    const std::vector<Dimension>& shape = var->shape;
    const bool can_change =
        shape.size() > 1 || (!shape.empty() && (shape[0].upper || !integer_value(shape[0].lower)));
    if (can_change && fixes_layout(shape)) reshape(view, shape, var);
    return view;
}

Cell& Machine::element(const Node& access, bool writes) {
    const std::size_t first = access.var->links.empty() ? 0 : access.var->links.back().dimension;
    const View& view = handle_of(access, first);
    if (!view.buffer) fail(Fault::BadHandle, "'" + access.var->name + "' is null");
    std::int64_t offset = view.base;
    for (std::size_t k = first; k < access.operands.size(); ++k) {
        const std::int64_t subscript = whole(access.operands[k]);
        check_subscript(view.axes[k - first], subscript, access.var, k);
        offset = advance(offset, view.axes[k - first], subscript);
    }
    return element(view, offset, writes, access.var->name);
}

Cell& Machine::element(const View& view, std::int64_t offset, bool writes, const std::string& name) {
    if (!detectors.empty()) note(view.buffer->identity, offset, writes, name);
    return view.buffer->at(offset, writes, name);
}

void Machine::note(std::int64_t identity, std::int64_t offset, bool writes, const std::string& name) {
    for (RaceDetector& detector : detectors) detector.note(identity, offset, writes, name);
}

View Machine::designated(const Node& address, std::size_t rank) {
    const std::size_t given = address.operands.size();
    const std::size_t left = address.var->shape.size() - given;
    const bool has_range =
        std::ranges::any_of(address.operands, [](const Expr& e) { return e->op == Op::Range; });
    const bool is_start = given > 0 && !has_range && (left == 0 || rank == left + 1);
    const std::size_t depth = level_of(address.var, is_start || has_range ? given - 1 : given).first;
    const View& all = handle_of(address, depth);
    if (given == depth || !all.buffer) return all;
    View part{all.buffer, all.base};
    for (std::size_t k = 0; k < given - depth; ++k) {
        const Expr& subscript = address.operands[depth + k];
        const bool is_range = subscript->op == Op::Range;
        const std::int64_t first = whole(is_range ? subscript->operands[0] : subscript);
        part.base = advance(part.base, all.axes[k], first);
        if (!is_range) continue;
        const std::int64_t stride = whole(subscript->operands[2]);
        if (stride == 0)
            fail(Fault::Arithmetic, "a section of '" + address.var->name + "' has a stride of zero");
        const std::int64_t extent =
            std::max<std::int64_t>(0, (whole(subscript->operands[1]) - first + stride) / stride);
        if (extent > 0)
            for (const std::int64_t end : {first, first + (extent - 1) * stride})
                check_subscript(all.axes[k], end, address.var, k);
        part.axes.push_back({1, extent, stride * all.axes[k].stride});
    }
    if (!is_start)
        part.axes.insert(part.axes.end(), all.axes.begin() + static_cast<std::ptrdiff_t>(given - depth),
                         all.axes.end());
    return part;
}

std::vector<Axis> Machine::axes_of(const std::vector<Dimension>& bounds) {
    std::vector<Axis> axes;
    for (const Dimension& dimension : bounds) {
        const std::int64_t lower = dimension.lower ? whole(dimension.lower) : 1;
        axes.push_back(
            {lower, dimension.upper ? std::max<std::int64_t>(0, whole(dimension.upper) - lower + 1) : -1});
    }
    return axes;
}

void Machine::reshape(View& view, const std::vector<Dimension>& bounds, const Var& var) {
    std::vector<Axis> axes = axes_of(bounds);
    const bool has_descriptor =
        language == Language::Fortran && (var->assumed_shape || is_handle(var) || !var->links.empty());
    const bool is_open = !bounds.empty() && (!bounds[0].upper || !view.is_contiguous());
    if (has_descriptor && is_open && view.axes.size() == axes.size()) {
        for (std::size_t k = 0; k < axes.size(); ++k) {
            if (bounds[k].lower || var->assumed_shape) view.axes[k].lower = axes[k].lower;
            if (bounds[k].upper) view.axes[k].extent = axes[k].extent;
            view.axes[k].checked = true;
        }
        return;
    }
    if (!fixes_layout(bounds)) fail(Fault::BadHandle, "'" + var->name + "' is given storage of another rank");
    pack(axes);
    if (!axes.empty()) axes[0].checked = has_descriptor || var->scope != Scope::Parameter;
    view.axes = std::move(axes);
}

View Machine::new_elements(Type type, std::vector<Axis> axes, Cell initial) {
    const std::int64_t count = std::max<std::int64_t>(0, pack(axes));
    auto buffer = std::make_shared<Buffer>();
    buffer->identity = ++identities;
    buffer->type = type;
    buffer->cells.assign(count, initial);
    return {std::move(buffer), 0, std::move(axes)};
}

} // namespace ebbtide::ir::interpreter
