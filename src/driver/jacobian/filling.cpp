#include "driver/jacobian/filling.h"

#include "driver/heads/paths.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "transform/derive/shadows.h"
#include "transform/jacobian/services.h"
#include "transform/rules/stop.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

/// The derivatives that one routine is given, with the code around their use.
struct Seeds {
    Derived routine;
    int directions = 1;
    VarMap<Var> locals; ///< By listed root.
    Block allocating, freeing;
};

class Filler {
public:
    Filler(const JacobianParts& parts, const Wish& wish, Var jacobian, Extents& extents)
        : parts_(parts), head_(parts.source.head()), language_(head_.language),
          jacobian_(std::move(jacobian)), extents_(extents),
          inputs_(in_order(parts.source.request.wrt, wish.wrt)),
          outputs_(in_order(parts.source.request.of, wish.of)) {}

    Block fill(const std::string& name) {
        const std::string literal = transform::string_literal(name, language_);
        const Snippet text = language_ == Language::C
                                 ? Snippet{literal}
                                 : Snippet{literal + "//c_null_char", {{"iso_c_binding", "c_null_char"}}};
        Block code{runtime("jacobian_begin", {source_text(text, Type::Object), integer(parts_.directions),
                                              integer(parts_.is_single ? 1 : 0)})};
        if (parts_.passes_messages) code.push_back(runtime("mpi_share_jacobian"));
        for (const std::vector<Tree>* side : {&inputs_, &outputs_})
            for (const Tree& tree : *side) append(code, count(tree, side == &outputs_));

        append(code, pass(parts_.key, 1, "Note all that the pattern depends on.", [](const Seeds& key) {
                   return Block{call_derivative(key.routine, {}, key.locals)};
               }));
        const Expr is_stale = load(temporary("is_stale", Type::I32));
        code.push_back(runtime("jacobian_is_stale", {}, is_stale));
        Block finding = pass(parts_.pattern, 1, "Find the pattern, and colour it.",
                             [&](const Seeds& sets) { return evaluate(sets); });
        finding.push_back(runtime("jacobian_colour"));
        code.push_back(if_then(apply(Op::NotEqual, {is_stale, integer(0)}), std::move(finding)));

        append(code, pass(parts_.columns, parts_.directions, "All columns of a colour share one direction.",
                          [&](const Seeds& columns) { return Block{for_each_pass(columns)}; }));
        return code;
    }

private:
    std::vector<Tree> in_order(const VarSet& variables, const std::vector<std::string>& names) const {
        std::vector<Tree> trees =
            listed_trees({parts_.source.program, {.head = parts_.source.request.head, .wrt = variables}});
        std::ranges::stable_sort(trees, {}, [&](const Tree& tree) {
            const auto names_it = [&](const std::string& name) {
                const std::string given = root_name(name), own = name_for_user(head_, tree.root);
                return given == own || (language_ == Language::Fortran && lower_case(given) == own);
            };
            return std::ranges::find_if(names, names_it) - names.begin();
        });
        return trees;
    }

    Stmt runtime(const std::string& name, std::vector<Expr> arguments = {}, Expr result = nullptr) const {
        arguments.insert(arguments.begin(), address(jacobian_));
        return transform::sparse::call_runtime(parts_.printed, language_, name, std::move(arguments),
                                               std::move(result));
    }

    Bounds bounds_of(const Var& array) const {
        Bounds bounds;
        for (std::size_t d = 0; d < array->shape.size(); ++d)
            bounds.push_back(extents_.of(array, array, d, {}));
        return bounds;
    }

    Expr elements_of(const Var& array) const {
        Expr count = integer(1, Type::I64);
        for (const auto& [lower, upper] : bounds_of(array))
            count = mul(count, convert(apply(Op::Max, {add(sub(upper, lower), 1), integer(0)}), Type::I64));
        return count;
    }

    Block if_there(const Var& var, Block code) const {
        if (language_ == Language::Fortran && is_handle(var))
            code = {if_then(is_bound(var), std::move(code))};
        return transform::if_present(var, std::move(code));
    }

    Block count(const Tree& tree, bool is_output) const {
        const Expr side = integer(is_output ? 1 : 0);
        if (is_plain(tree))
            return if_there(tree.root, {runtime("jacobian_count", {side, elements_of(tree.root)})});
        const Expr total = load(temporary("elements", Type::I64));
        Block code{assign(total, integer(0))};
        const Walk counting{extents_, [&](const Expr&) { return Block{accumulate(total, integer(1))}; }};
        append(code, transform::if_present(tree.root, counting.over(tree)));
        code.push_back(runtime("jacobian_count", {side, total}));
        return code;
    }

    void add_plain(const Var& root, const std::string& name, Seeds& all) {
        const Var local = all.locals[root] = temporary(name, root->type);
        local->shape = root->shape;
        const int first = language_ == Language::C ? 0 : 1;
        Bounds bounds = bounds_of(root);
        if (all.directions > 1)
            for (Bounds* shape : {&local->shape, &bounds})
                shape->push_back({integer(first), integer(first + all.directions - 1)});
        if (!is_array(root)) return;
        local->storage = Storage::Pointer;
        // In C a routine may reach beyond the extent that it declares, or that its caller gives.
        if (language_ == Language::C)
            return all.allocating.push_back(
                runtime("jacobian_room", {integer(std::ssize(all.locals) - 1)}, address(local)));
        local->shape.assign(bounds.size(), {});
        if (is_handle(root) || root->is_optional) all.allocating.push_back(ir::bind(local, nullptr));
        append(all.allocating, if_there(root, {allocate_pooled(local, std::move(bounds), false)}));
        append(all.freeing, if_there(root, {free_pooled(local)}));
    }

    Block pass(const std::string& key, int directions, const std::string& remark,
               const std::function<Block(const Seeds&)>& use) {
        Seeds all{{parts_.source, parts_.printed, key}, directions};
        const VarMap<Var> parameters = derivative_parameters(all.routine);
        for (const Tree& tree : listed_trees(parts_.source)) {
            const std::string name = name_for_user(head_, tree.root) + "d";
            if (is_plain(tree)) {
                add_plain(tree.root, name, all);
                continue;
            }
            const Var local = all.locals[tree.root] =
                local_like(tree.root, name, parameters.at(tree.root), language_);
            append(all.allocating, transform::if_present(tree.root, allocate_like(tree, local, extents_)));
            append(all.freeing, transform::if_present(tree.root, release(tree, local, extents_)));
        }
        Block code = all.allocating;
        append(code, use(all));
        append(code, all.freeing);
        code.front().remark = remark;
        return code;
    }

    /// Hands the runtime the derivatives of the tree's leaves, in the order of their elements.
    Block hand_over(const std::string& verb, const Tree& tree, const Seeds& all) const {
        const Var& local = all.locals.at(tree.root);
        const auto run_of = [&](const Expr& first, const Expr& elements) {
            return Block{runtime("jacobian_" + verb, {first, elements, integer(bytes_of(first->type))})};
        };
        if (!is_plain(tree)) {
            const auto one = [&](const Expr& element) {
                return run_of(address(element->var, element->operands), integer(1, Type::I64));
            };
            const Walk walk{.extents = extents_, .element = one, .model = tree.root};
            return transform::if_present(tree.root, walk.over(tree.mirrored_in(local)));
        }
        Subscripts first;
        for (const Dimension& dimension : bounds_of(tree.root)) first.push_back(dimension.lower);
        if (all.directions > 1) first.push_back(integer(language_ == Language::C ? 0 : 1));
        const Expr elements = elements_of(tree.root);
        Block code = run_of(address(local, first), elements);
        // An empty array has no first element to name.
        if (language_ == Language::Fortran && !integer_value(elements))
            code = {if_then(apply(Op::Greater, {elements, integer(0)}), std::move(code))};
        return if_there(tree.root, std::move(code));
    }

    Block evaluate(const Seeds& all) const {
        Block code;
        for (Tree tree : outputs_) {
            // The tangent clears an output whose extent it knows.
            const bool is_cleared = is_plain(tree) && has_known_extent(tree.root, language_);
            std::erase_if(tree.leaves,
                          [&](const Var& leaf) { return parts_.source.request.wrt.contains(leaf); });
            if (!tree.leaves.empty() && (!is_cleared || !is_array(tree.root)))
                append(code, hand_over("clear", tree, all));
        }
        for (const Tree& tree : inputs_) append(code, hand_over("seed", tree, all));
        code.push_back(call_derivative(all.routine, {}, all.locals));
        for (const Tree& tree : outputs_) append(code, hand_over("harvest", tree, all));
        return code;
    }

    Stmt for_each_pass(const Seeds& all) const {
        const Expr more = load(temporary("more", Type::I32));
        const int label = new_label();
        Block body{runtime("jacobian_next", {}, more),
                   if_then(apply(Op::Equal, {more, integer(0)}), {{.kind = Kind::Exit, .label = label}})};
        append(body, evaluate(all));
        Stmt loop = while_loop(boolean(true), std::move(body));
        loop.label = label;
        return loop;
    }

    const JacobianParts& parts_;
    const Routine& head_;
    Language language_;
    Var jacobian_;
    Extents& extents_;
    std::vector<Tree> inputs_, outputs_;
};

} // namespace

Var jacobian_variable(Language language, Scope scope) {
    const Snippet spelling =
        language == Language::C
            ? Snippet{.text = "struct ebbtide_jacobian",
                      .declarations = {"#include \"ebbtide_jacobian.h\"\n"}}
            : Snippet{"type(ebbtide_jacobian)", {{transform::sparse::fortran_module, "ebbtide_jacobian"}}};
    const bool is_parameter = scope == Scope::Parameter;
    return make_variable({.name = "jacobian",
                          .type = Type::Object,
                          .scope = scope,
                          .storage = is_parameter ? Storage::Reference : Storage::Value,
                          .intent = is_parameter ? Intent::InOut : Intent::Unknown,
                          .generated = true,
                          .object = std::make_shared<const ObjectType>(
                              ObjectType{.name = "ebbtide_jacobian", .spelling = spelling})});
}

bool is_plain(const Tree& tree) {
    return is_real(tree.root->type) && tree.root->links.empty() && tree.root->unit_dimensions.empty();
}

Block fill_jacobian(const JacobianParts& parts, const Wish& wish, const std::string& name,
                    const Var& jacobian, Extents& extents) {
    return Filler(parts, wish, jacobian, extents).fill(name);
}

} // namespace ebbtide::driver
