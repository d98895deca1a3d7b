#include "driver/support/example.h"

#include "analysis/calls.h"
#include "driver/sources.h"
#include "driver/support/example_file.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
using transform::Mode;
namespace {

constexpr int every_integer = 4;
/// Room behind a C pointer for products of several such integers, and for a few rows of pointers.
constexpr int many_numbers = 4096;
constexpr int many_rows = 16;

/// Prints the sum of the leaves.
Block print_sum(const Tree& tree, Extents& extents) {
    const Expr total = load(temporary("total", Type::F64));
    Block block{assign(total, real(0))};
    append(block,
           Walk{extents, [&](const Expr& element) { return Block{accumulate(total, element)}; }}.over(tree));
    const std::string label = "sum of " + escaped(tree.root->name) + " =";
    const std::string text = extents.language() == Language::C ? "printf(\"" + label + " %g\\n\", $0);"
                                                               : "print *, '" + label + "', $0";
    Snippet printing{text};
    if (extents.language() == Language::C) printing.declarations = {"#include <stdio.h>"};
    block.push_back(opaque(std::move(printing), {total}, {}, Effect::Output));
    return block;
}

Block remarked(Block block, const std::string& remark) {
    if (!block.empty()) block.front().remark = remark;
    return block;
}

class ExampleRoutine {
public:
    ExampleRoutine(const Derived& derived, const std::vector<StructureHelpers>& helpers)
        : derived_(derived), head_(derived.head()), helpers_(helpers),
          variables_(interface_of(*derived.source.program, derived.source.request.head)),
          extents_(head_.language, integer(guessed_extent())) {}

    Routine make(const ExampleUse& use) {
        Routine routine = with_data();
        std::vector<Expr> arguments;
        for (const Var& parameter : head_.parameters)
            if (!parameter->owner) arguments.push_back(argument_for(parameter, locals_.at(parameter)));
        append(routine.body, use(std::move(arguments), integer(guessed_extent())));
        return routine;
    }

    Routine make() {
        Routine routine = with_data();
        const transform::Request& request = derived_.source.request;
        const bool is_adjoint = request.mode == Mode::Adjoint;
        const VarMap<Var> parameters = derivative_parameters(derived_);
        Block allocating, seeding, printing, freeing;
        VarMap<Var> derivatives;
        for (const Tree& listed : listed_trees(derived_.source)) {
            const Tree tree = here(listed);
            const Var local = local_like(tree.root, name_for_user(head_, listed.root) + derived_.suffix(),
                                         parameters.at(listed.root), head_.language);
            derivatives[listed.root] = local;
            const auto helper = std::ranges::find(helpers_, listed.root, &StructureHelpers::root);
            const bool has_helpers =
                helper != helpers_.end() && is_handle(helper->mirror) == is_handle(local) &&
                helper->mirror->storage == (is_handle(local) ? local->storage : Storage::Reference);
            append(allocating, has_helpers ? call_helper(*helper, helper->allocate, local)
                                           : allocate_like(tree, local, extents_));
            append(freeing,
                   has_helpers ? call_helper(*helper, helper->free, local) : release(tree, local, extents_));
            if (const Tree seeded = among(listed, is_adjoint ? request.of : request.wrt);
                !seeded.leaves.empty())
                append(seeding, fill(here(seeded), local, 1, extents_));
            if (const Tree found = among(listed, is_adjoint ? request.wrt : request.of);
                !found.leaves.empty())
                append(printing, print_sum(found.mirrored_in(local), extents_));
        }
        append(routine.body, remarked(std::move(allocating), "Derivatives begin at zero."));
        append(routine.body,
               remarked(std::move(seeding), is_adjoint ? "The weight of each output." : "The direction."));
        append(routine.body, remarked({call_derivative(derived_, locals_, derivatives)},
                                      "The " + mode_name(request.mode) + "."));
        append(routine.body, std::move(printing));
        append(routine.body, std::move(freeing));
        return routine;
    }

private:
    Routine with_data() {
        Routine routine = routine_beside(head_, derived_.derivative().name + "_example");
        routine.binds_to_c = head_.language == Language::C;
        declare_arguments();
        routine.body = remarked(set_up(), "Made-up data. Put your own set-up here.");
        return routine;
    }

    int guessed_extent() const {
        const auto is_nested = [&](const Var& var) {
            return var->shape.size() > 1 && is_scattered(var) && !has_known_extent(var, head_.language);
        };
        if (head_.language == Language::Fortran) return many_numbers;
        std::size_t depth = 1;
        for (const Var& var : variables_)
            if (is_nested(var)) depth = std::max(depth, var->shape.size());
        return depth == 1 ? many_numbers : depth == 2 ? many_rows * many_rows : many_rows;
    }

    static Tree among(Tree tree, const VarSet& chosen) {
        std::erase_if(tree.leaves, [&](const Var& leaf) { return !chosen.contains(leaf); });
        return tree;
    }

    Tree here(const Tree& tree) const {
        return locals_.contains(tree.root) ? tree.mirrored_in(locals_.at(tree.root)) : tree;
    }

    void declare_arguments() {
        for (const Var& parameter : head_.parameters) {
            if (parameter->owner) continue;
            const auto& type = parameter->object;
            if (type && (type->form == ObjectType::Form::Procedure || type->spelling.text == "class(*)"))
                throw Refusal(parameter->position,
                              "an example cannot make up the argument " + in_quotes(parameter->name),
                              "leave out --example; --helpers gives the other routines");
            locals_[parameter] = local_like(parameter, parameter->name, parameter, head_.language);
            locals_[parameter]->generated = false;
        }
        for (const auto& [parameter, local] : locals_)
            for (Dimension& dimension : local->shape)
                dimension = {rename(dimension.lower, locals_), rename(dimension.upper, locals_)};
        for (const auto& [parameter, local] : locals_)
            if (is_array(local) && !is_handle(parameter) && !local->shape[0].upper &&
                head_.language == Language::Fortran)
                for (Dimension& dimension : local->shape)
                    if (!dimension.upper)
                        dimension.upper = add(dimension.lower,
                                              (parameter->assumed_shape ? every_integer : many_numbers) - 1);
    }

    /// A Fortran array in a module or record may have a halo.
    Bounds made_up_bounds(const Expr& handle, Bounds bounds) const {
        for (std::size_t k = 0; k < bounds.size(); ++k) {
            if (bounds[k].upper->op != Op::UpperBound) continue;
            const bool has_halo = handle->var->scope == Scope::Global && !handle->var->object;
            bounds[k] = {integer(has_halo ? -2 : 1), integer(has_halo ? 2 * every_integer : every_integer)};
        }
        return bounds;
    }

    /// The declared type may be abstract, so this is an extension that the head dispatches to, or null.
    Expr dynamic_type_for(const Var& handle) const {
        if (!handle->object || !handle->object->is_polymorphic) return nullptr;
        const Program& program = *derived_.source.program;
        Expr found;
        reaches_stmt(program, derived_.source.request.head, [&](const Stmt& stmt) {
            if (!analysis::calls_routine(stmt)) return false;
            const std::vector<Var>& parameters = program.routines.at(stmt.callee).parameters;
            for (std::size_t k = 0; k < std::min(parameters.size(), stmt.arguments.size()) && !found; ++k) {
                const Var& given = stmt.arguments[k]->var;
                const auto& taken = parameters[k]->object;
                if (!given || !given->object || !taken || given->object->name != handle->object->name ||
                    taken->name == handle->object->name ||
                    taken->fields.size() < handle->object->fields.size())
                    continue;
                Snippet type = taken->spelling;
                type.text = split(type.text, "()").back();
                if (type.text != "*") found = source_text(std::move(type), Type::Object);
            }
            return found != nullptr;
        });
        return found;
    }

    bool is_ours_to_allocate(const Var& global) const {
        const bool is_near = head_.language == Language::C
                                 ? global->position.file && head_.position.file &&
                                       *global->position.file == *head_.position.file
                                 : global->container == head_.container;
        return global->host.empty() && (!global->is_private || is_near);
    }

    Block set_up() {
        std::vector<Var> leaves;
        for (const Var& var : variables_)
            if (!var->object || var->object->fields.empty() || is_array(var)) leaves.push_back(var);
        for (const Tree& tree : listed_trees(derived_.source))
            if (tree.root != head_.result)
                leaves.insert(leaves.end(), tree.leaves.begin(), tree.leaves.end());
        std::erase_if(leaves, is_container_count);
        std::vector<Tree> trees = trees_of(leaves);
        // Bounds read the scalars.
        std::ranges::stable_partition(trees, [](const Tree& tree) { return !is_array(tree.root); });

        const auto made_up = [](const Expr& element) {
            const int whole = element->operands.empty() ||
                                      !is_array(element->var->field ? element->var->field : element->var)
                                  ? every_integer
                                  : 1;
            return Block{assign(element, element->type == Type::Bool
                                             ? boolean(false)
                                             : number(is_real(element->type) ? 0.5 : whole, element->type))};
        };
        const auto allocate = [&](const Expr& handle, const Bounds& bounds, Block inner) {
            inner.insert(inner.begin(), allocation(handle, made_up_bounds(handle, bounds)));
            inner.front().value = dynamic_type_for(handle->var);
            if (handle->var->scope != Scope::Global) return inner;
            return Block{if_then(negation(is_bound(handle->var, handle->operands)), std::move(inner))};
        };
        Block block;
        for (Tree tree : trees) {
            if (tree.root->scope == Scope::Global) {
                // Other globals keep the values that the program gives them.
                std::erase_if(tree.leaves,
                              [](const Var& leaf) { return !is_handle(leaf) && leaf->links.empty(); });
                if (tree.leaves.empty() || !is_ours_to_allocate(tree.root)) continue;
            }
            append(block, resize_containers(here(tree)));
            append(block, Walk{extents_, made_up, allocate}.over(here(tree)));
        }
        return block;
    }

    Block resize_containers(const Tree& tree) const {
        Block block;
        for (const Var& leaf : tree.leaves) {
            if (!is_contained(leaf) || is_array(leaf->owner)) continue;
            const std::string container = leaf->field->access.substr(0, leaf->field->access.rfind('.'));
            block.push_back(opaque({container + ".resize(" + std::to_string(guessed_extent()) + ");"},
                                   {address(leaf->owner)}, {leaf}, Effect::None));
        }
        return block;
    }

    Block call_helper(const StructureHelpers& all, const Helper& helper, const Var& local) const {
        std::vector<Expr> arguments;
        arguments.reserve(helper.meanings.size());
        for (const Var& var : helper.meanings)
            arguments.push_back(var == all.mirror       ? address(local)
                                : locals_.contains(var) ? argument_for(var, locals_.at(var))
                                                        : integer(guessed_extent(), var->type));
        return {call(helper.key, std::move(arguments))};
    }

    const Derived& derived_;
    const Routine& head_;
    const std::vector<StructureHelpers>& helpers_;
    std::vector<Var> variables_;
    Extents extents_;
    VarMap<Var> locals_; ///< By parameter of the head.
};

Example program_around(const Derived& derived, const Routine& routine, bool changed_default_kinds) {
    Example example = example_file(derived, routine.name);
    const std::optional<std::string> apart =
        printed_apart(derived, example, {routine}, changed_default_kinds);
    const bool is_c = routine.language == Language::C;
    const std::string notice =
        routine.name + " needs private parts, so it stands beside " + derived.derivative().name + ".";
    if (!apart) add_routine(derived, routine);
    if (apart)
        example.text = *apart + "\n";
    else if (is_c)
        example.text = "/* " + notice + " */\n" + (is_cxx(example.name) ? "extern \"C\" " : "") + "void " +
                       routine.name + "(void);\n\n";
    else
        example.text = "! " + notice + "\n";

    const bool needs_module = !apart && !routine.container.empty();
    if (is_c)
        example.text += "int main(void)\n{\n    " + routine.name + "();\n    return 0;\n}\n";
    else
        example.text +=
            "program example\n" +
            (needs_module ? "  use " + routine.container + ", only: " + routine.name + "\n" : "") +
            "  implicit none\n  call " + routine.name + "()\nend program example\n";
    return example;
}

} // namespace

Example example_program(const Derived& derived, const std::vector<StructureHelpers>& helpers,
                        bool changed_default_kinds) {
    return program_around(derived, ExampleRoutine(derived, helpers).make(), changed_default_kinds);
}

Example example_program(const Derived& derived, const ExampleUse& use, bool changed_default_kinds) {
    return program_around(derived, ExampleRoutine(derived, {}).make(use), changed_default_kinds);
}

Example example_hooks(const Derived& derived, const InPlace& in_place, bool changed_default_kinds) {
    // Of a C array the hooks know only that it has a first element.
    Extents extents(derived.head().language, integer(1));
    std::vector<Routine> hooks{in_place.seed.routine, in_place.harvest.routine};
    for (const Tree& tree : in_place.seed.derivatives)
        append(hooks[0].body, fill(tree, tree.root, 1, extents));
    for (const Tree& tree : in_place.harvest.derivatives) append(hooks[1].body, print_sum(tree, extents));
    hooks[0].body = remarked(hooks[0].body, "They arrive as zeros. Put your own seeds here.");
    hooks[1].body = remarked(hooks[1].body, "They are freed after this call.");
    for (Routine& hook : hooks) hook.origin = Origin::Generated;

    Example example = example_file(derived, derived.derivative().name + "_example");
    example.is_program = false;
    const std::optional<std::string> text = printed_apart(derived, example, hooks, changed_default_kinds);
    if (!text)
        throw Refusal(derived.head().position,
                      "an example cannot name the types that 'seed' and 'harvest' take",
                      "leave out --example, and write them where those types are known");
    example.text += *text;
    return example;
}

} // namespace ebbtide::driver
