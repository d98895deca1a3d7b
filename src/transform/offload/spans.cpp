// Which elements of each array a kernel may use.
#include "analysis/accesses.h"
#include "ir/build.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/offload/kernel.h"
#include "transform/prepare/dead_code.h"
#include "transform/schedule/grid.h"

#include <algorithm>

namespace ebbtide::transform::device {
using namespace ir;
using namespace analysis;
namespace {

/// The rim of a gather uses all that its interior does, and has guards that can be solved.
Block without_interiors(Block code) {
    for_each_block(code, [](Block& block) {
        if (block.size() == 1 && !block[0].otherwise.empty() && block[0].otherwise[0].remark == rim_remark)
            block = Block(std::move(block[0].otherwise));
    });
    return code;
}

/// A copy of the kernel that only notes the offsets of one array's elements.
class Inspector {
public:
    Inspector(const Kernel& kernel, const Kernel::Array& array, Span span)
        : kernel_(kernel), array_(array), span_(std::move(span)) {}

    Block make(const Setting& setting) {
        Block code = with_notes(without_interiors(kernel_.code));
        // Its scalars must not disturb the host's.
        VarMap<Var> own;
        Block start;
        for (const Var& var : setting.effects.changes_of(code).writes) {
            if (is_array(var) || var == span_.first->var || var == span_.last->var) continue;
            own[var] = temporary(var->field ? var->field->name : var->name, var->type);
            start.push_back(assign(load(own[var]), load(var)));
        }
        rename(code, own);
        append(start, std::move(code));
        remove_dead_code(start, setting.effects, {span_.first->var, span_.last->var});
        for (const Var& var : setting.effects.changes_of(start).writes)
            if (std::ranges::any_of(kernel_.arrays,
                                    [&](const Kernel::Array& one) { return one.view.array == var; }))
                throw Obstacle{"the extent of " + in_quotes(array_.view.array->name) +
                               " is not declared, and its subscripts depend on what the loop writes"};
        return start;
    }

private:
    void note(const Expr& node, Block& out) const {
        for (std::size_t k = 0; k < node->operands.size(); ++k) {
            Block inside;
            note(node->operands[k], is_lazy_operand(node, k) ? inside : out);
            const bool needs_truth = k == 1 && node->op != Op::Or;
            if (!inside.empty())
                out.push_back(if_then(needs_truth ? node->operands[0] : negation(node->operands[0]),
                                      std::move(inside)));
        }
        if (kernel_.array_of(node) != &array_) return;
        const Expr offset = convert(array_.view.offset(node->operands), Type::I64);
        const Stmt lowering = assign(span_.first, apply(Op::Min, {span_.first, offset}));
        for (auto earlier = out.rbegin(); earlier != out.rend() && earlier->kind == Kind::Assign; ++earlier) {
            if (same(earlier->value, lowering.value)) return;
            if (variables_of(offset).contains(earlier->target->var)) break;
        }
        out.push_back(lowering);
        out.push_back(assign(span_.last, apply(Op::Max, {span_.last, offset})));
    }

    Block with_notes(const Block& block) const {
        Block result;
        for (const Stmt& stmt : block) {
            for_each_expr(stmt, [&](const Expr& expr) { note(expr, result); });
            Stmt& copy = result.emplace_back(stmt);
            copy.parallel = {};
            copy.remark.clear();
            copy.body = with_notes(stmt.body);
            copy.otherwise = with_notes(stmt.otherwise);
            if (stmt.kind == Kind::While) note(stmt.value, copy.body);
        }
        return result;
    }

    const Kernel& kernel_;
    const Kernel::Array& array_;
    Span span_;
};

/// Old Fortran declares `x(1)` or `x(nmax)` for an array of any length.
bool has_doubtful_extent(const Var& var) {
    return var->scope == Scope::Parameter && !var->owner && integer_value(var->shape.front().upper);
}

} // namespace

std::optional<Span> span_by_formula(const Kernel& kernel, const Kernel::Array& array,
                                    const Setting& setting) {
    std::optional<Span> whole = array.view.whole();
    if (whole && !has_doubtful_extent(array.view.array)) return whole;
    const auto region = accessed_region(setting.program, Language::C, without_interiors(kernel.flat),
                                        array.parameter, Accesses::All, Fit::Inside);
    if (!region) return whole && !is_constant(whole->last, 0) ? whole : std::nullopt;
    VarMap<Expr> values;
    for (const auto& [value, parameter] : kernel.numbers)
        values[parameter] = value->type == Type::Bool ? select(value, integer(1), integer(0)) : value;
    const Span span = only_if(region->nonempty, {convert(region->box[0].lower, Type::I64),
                                                 convert(region->box[0].upper, Type::I64)});
    const auto is_on_device = [&](const Var& var) {
        return !values.contains(var) && var->scope != Scope::Constant;
    };
    if (std::ranges::any_of(variables_of(add(span.first, span.last)), is_on_device)) return std::nullopt;
    return Span{substitute(span.first, values), substitute(span.last, values)};
}

Block measure_span(const Kernel& kernel, const Kernel::Array& array, const Span& span,
                   const Setting& setting) {
    const Expr far = integer(std::int64_t{1} << 62, Type::I64);
    Block measure{assign(span.first, far), assign(span.last, neg(far))};
    append(measure, Inspector(kernel, array, span).make(setting));
    return measure;
}

Block measure_on_host(const Kernel& kernel, const Kernel::Array& array, const Span& span,
                      const Setting& setting) {
    const Block inspection = measure_span(kernel, array, span, setting);
    Block measure = before_host_code(inspection, setting);
    append(measure, inspection);
    return measure;
}

Block announce_arrays(const Kernel& kernel, const Setting& setting) {
    Block measures, calls;
    for (const Kernel::Array& array : kernel.arrays) {
        const View& view = array.view;
        std::optional<Span> span = span_by_formula(kernel, array, setting);
        if (!span) {
            const std::string& name = array.parameter->name;
            span = {load(temporary(name + "_first", Type::I64)), load(temporary(name + "_last", Type::I64))};
            const Expr is_known = load(temporary("is_known", Type::I32));
            Block measure = measure_on_host(kernel, array, *span, setting);
            measures.insert(measures.end(),
                            {assign(span->first, integer(0)), assign(span->last, integer(0))});
            append(measures,
                   view.where_bound({call(Runtime::DeviceKnows, {view.origin}, is_known),
                                     if_then(apply(Op::Equal, {is_known, integer(0)}), std::move(measure))}));
        }
        append(calls, view.where_bound({view.tell(
                          array.is_written ? Runtime::KernelWrites : Runtime::KernelReads, *span)}));
    }
    append(measures, std::move(calls));
    return measures;
}

} // namespace ebbtide::transform::device
