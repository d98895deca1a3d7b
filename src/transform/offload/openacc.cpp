// A kernel as the user's own loops, under a directive.
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/offload/kernel.h"
#include "transform/rules/stop.h"

#include <algorithm>

namespace ebbtide::transform::device {
using namespace ir;
namespace {

class Directive {
public:
    explicit Directive(std::string construct) : text_(std::move(construct)) {}

    void add(const std::string& clause, const std::vector<Expr>& items, const std::string& ending = "") {
        for (std::size_t k = 0; k < items.size(); ++k) {
            text_ += (k == 0 ? " " + clause + "($" : ", $") + std::to_string(operands_.size()) + ending +
                     (k + 1 == items.size() ? ")" : "");
            operands_.push_back(items[k]);
        }
    }

    void govern(Stmt& loop) const {
        loop.snippet = std::make_shared<const Snippet>(Snippet{text_});
        loop.arguments = operands_;
    }

private:
    std::string text_;
    std::vector<Expr> operands_;
};

/// Operands last, unlike ir::rewrite, so that `replace` sees nodes as the kernel knows them.
Expr rewrite_outermost(const Expr& node, const std::function<Expr(const Expr&)>& replace) {
    const Expr replaced = replace(node);
    std::vector<Expr> operands = replaced->operands;
    for (Expr& operand : operands) operand = rewrite_outermost(operand, replace);
    return operands == replaced->operands ? replaced : rebuild(replaced, std::move(operands));
}

/// Compilers do not follow a record to the device, so a plain pointer stands for an array in one.
Var plain_array_for(const View& view, Block& host) {
    if (!view.array->owner && view.prefix.empty()) return view.array;
    if (!view.is_contiguous() && view.array->owner && view.prefix.size() < view.array->owner->shape.size())
        throw Obstacle{"OpenACC cannot be given " + in_quotes(view.array->name) +
                       ", a member of an array of structures"};
    const std::vector<Dimension>& shape = view.array->shape;
    if (view.prefix.size() == shape.size())
        throw Obstacle{"it sets " + in_quotes(view.array->name) + " in a structure"};
    const Var pointer =
        temporary_array(view.array->field ? view.array->field->name : view.array->name + "_row",
                        view.array->type, {shape.begin() + std::ssize(view.prefix), shape.end()});
    pointer->intent = view.array->intent == Intent::In && !view.array->owner ? Intent::In : Intent::Unknown;
    host.push_back(bind(pointer, address(view.array, view.prefix)));
    return pointer;
}

Stmt as_one_loop(Block code, const Kernel& kernel, int& depth) {
    if (!kernel.is_parallel()) {
        const Position position = code.front().position;
        code = as_block(for_loop(temporary("once", Type::I32), integer(1), integer(1), nullptr,
                                 std::move(code), position));
    }
    for (const Stmt* level = code.data(); level && level->parallel.threads; level = level->body.data())
        ++depth;
    Stmt loop = std::move(code.front());
    for_each_stmt(loop.body, [&](Stmt& stmt) { stmt.parallel = {.independent = stmt.parallel.threads}; });
    loop.parallel.threads = true;
    loop.remark = kernel.remark();
    return loop;
}

} // namespace

Block compute_construct(const Kernel& kernel, const std::string& name, const Setting& setting) {
    const bool is_c = setting.routine.language == Language::C;
    Block copies, afterwards;
    std::map<Expr, Expr, ByStructure> scalars;
    std::vector<Expr> present, results;
    const auto copy_of = [&](const Expr& value, const std::string& wish) {
        copies.push_back(assign(load(temporary(wish, value->type)), value));
        return scalars[value] = copies.back().target;
    };
    for (const auto& [value, parameter] : kernel.numbers) {
        const bool is_plain = value->op == Op::Load && !is_array(value->var) && !value->var->owner &&
                              value->var->scope != Scope::Global &&
                              (!is_c || value->var->storage == Storage::Value);
        const auto is_used = [&, &value = value](const Stmt& stmt) {
            bool found = false;
            for_each_expr(stmt, [&](const Expr& expr) {
                found |= any_node(expr, [&](const Expr& node) { return same(node, value); });
            });
            return found;
        };
        if (!is_plain && any_stmt(kernel.code, is_used)) copy_of(value, parameter->name);
    }
    for (const auto& [scalar, parameter] : kernel.results) {
        results.push_back(copy_of(load(scalar), parameter->name));
        afterwards.push_back(assign(load(scalar), results.back()));
    }
    Block host = before_host_code(copies, setting);
    append(host, std::move(copies));
    append(host, announce_arrays(kernel, setting));
    std::map<const Kernel::Array*, Var> arrays;
    for (const Kernel::Array& array : kernel.arrays) {
        const Var plain = arrays[&array] = plain_array_for(array.view, host);
        const bool is_named_whole = is_c || plain != array.view.array ||
                                    (array.view.whole() && (plain->scope != Scope::Parameter ||
                                                            !integer_value(plain->shape[0].upper)));
        present.push_back(is_named_whole ? address(plain) : array.view.origin);
    }

    Block code = kernel.code;
    const auto replace = [&](const Expr& node) {
        if (const auto scalar = scalars.find(node); scalar != scalars.end()) return scalar->second;
        const Kernel::Array* array = kernel.array_of(node);
        return array ? load(arrays.at(array),
                            {node->operands.begin() + std::ssize(array->view.prefix), node->operands.end()})
                     : node;
    };
    for_each_stmt(code, [&](Stmt& stmt) {
        replace_exprs(stmt, [&](const Expr& expr) { return rewrite_outermost(expr, replace); });
        if (stmt.index) stmt.index = replace(load(stmt.index))->var;
    });
    int depth = 0;
    Stmt loop = as_one_loop(std::move(code), kernel, depth);
    Directive directive(depth == 0   ? "serial loop"
                        : depth == 1 ? "parallel loop"
                                     : "parallel loop collapse(" + std::to_string(depth) + ")");
    const Expr queue = load(temporary("queue", Type::I32));
    directive.add("present", present, is_c ? "[:0]" : "");
    directive.add("copy", results);
    directive.add(results.empty() ? "async" : "wait", {queue});
    directive.govern(loop);
    const std::string literal = string_literal(name, setting.routine.language) + (is_c ? "" : "//achar(0)");
    host.push_back(call(Runtime::KernelQueue, {source_text({literal}, Type::Object)}, queue));
    host.push_back(std::move(loop));
    append(host, std::move(afterwards));
    return host;
}

} // namespace ebbtide::transform::device
