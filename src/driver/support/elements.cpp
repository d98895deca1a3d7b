#include "driver/support/elements.h"

#include "ir/build.h"
#include "ir/members.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

constexpr std::string_view container_access = ".data()";

std::size_t outer_rank(const Var& var) { return var->owner ? var->owner->shape.size() : 0; }

class Walker {
public:
    Walker(const Walk& walk, const Tree& tree) : walk_(walk), tree_(tree) {}

    Block over(const Var& var, const Subscripts& prefix) const {
        if (prefix.size() == var->shape.size())
            return var->object ? over_members(var, prefix) : element(var, prefix);
        const Var model = walk_.model ? counterpart(var, tree_.root, walk_.model) : var;
        Bounds bounds;
        std::vector<Var> indices;
        Subscripts subscripts = prefix;
        for (std::size_t k = prefix.size(); k < level_of(var, prefix.size()).end; ++k) {
            const bool is_unit = var->unit_dimensions.contains(static_cast<int>(k));
            indices.push_back(
                is_unit ? nullptr
                        : temporary("i", walk_.extents.language() == Language::C ? Type::I64 : Type::I32));
            subscripts.push_back(is_unit ? integer(0) : load(indices.back()));
        }
        Block inner = over(var, subscripts);
        // An extent that is not needed must not become a parameter.
        if (!inner.empty() || walk_.element)
            for (std::size_t k = prefix.size(); k < subscripts.size(); ++k)
                bounds.push_back(walk_.extents.of(walk_.model_has_bounds ? model : var, model, k, prefix));
        for (std::size_t k = bounds.size(); k-- > 0;)
            if (indices[k] && !inner.empty()) inner = {loop(indices[k], bounds[k], std::move(inner))};

        const Expr place = address(var, prefix);
        if (!handle_at(place) || is_contained(var)) return inner;
        if (walk_.handle) return walk_.handle(place, bounds, std::move(inner));
        return inner.empty() ? inner : Block{if_then(is_bound(var, prefix), std::move(inner))};
    }

private:
    Stmt loop(const Var& index, const Dimension& bounds, Block body) const {
        return walk_.backwards ? for_loop(index, bounds.upper, bounds.lower, integer(-1), std::move(body))
                               : for_loop(index, bounds.lower, bounds.upper, nullptr, std::move(body));
    }

    Block element(const Var& var, const Subscripts& subscripts) const {
        return walk_.element ? walk_.element(load(var, subscripts)) : Block{};
    }

    Block over_members(const Var& owner, const Subscripts& subscripts) const {
        std::vector<Var> members;
        for (const Var& leaf : tree_.leaves)
            for (Var var = leaf; var->owner; var = var->owner)
                if (var->owner == owner && std::ranges::count(members, var) == 0) members.push_back(var);
        std::ranges::sort(members, {}, [](const Var& var) { return var->field->id; });
        if (walk_.backwards) std::ranges::reverse(members);
        Block block;
        for (const Var& var : members) append(block, over(var, subscripts));
        return block;
    }

    const Walk& walk_;
    const Tree& tree_;
};

} // namespace

Dimension Extents::of(const Var& var, const Var& model, std::size_t dimension, const Subscripts& prefix) {
    const auto index = static_cast<int>(dimension);
    const Dimension& declared = var->shape[dimension];
    if (var->unit_dimensions.contains(index)) return {integer(0), integer(0)};
    if (declared.lower && declared.upper) return declared;
    const Storage storage = level_of(var, dimension).storage;
    if (language_ == Language::Fortran &&
        (var->assumed_shape || storage == Storage::Pointer || storage == Storage::Allocatable))
        return {lower_bound(var, index, prefix), upper_bound(var, index, prefix)};
    const Expr lower = declared.lower ? declared.lower : integer(0);
    if (is_contained(var) && dimension == outer_rank(var)) {
        const std::string& access = var->field->access;
        const std::string size =
            "(long)" + access.substr(0, access.size() - container_access.size()) + ".size()";
        return {lower, add(source_text({size}, Type::I64, {address(var->owner, prefix)}), -1)};
    }
    return {lower, add(add(lower, extent_of(model, dimension)), -1)};
}

Expr Extents::extent_of(const Var& model, std::size_t dimension) {
    if (guess_) return guess_;
    const std::size_t ordinal = dimension - outer_rank(model);
    for (const Unknown& known : unknown_)
        if (known.path == model->name && known.ordinal == ordinal) return load(known.parameter);
    std::string name = model->owner ? model->name.substr(root_of(model)->name.size() + 1) : model->name;
    std::ranges::replace_if(name, [](char letter) { return letter == '.' || letter == '%'; }, '_');
    const bool is_c = language_ == Language::C;
    const Var parameter =
        make_variable({.name = "n_" + name + (ordinal > 0 ? std::to_string(ordinal + 1) : ""),
                       .type = is_c ? Type::I64 : Type::I32,
                       .scope = Scope::Parameter,
                       .storage = is_c ? Storage::Value : Storage::Reference,
                       .intent = is_c ? Intent::Unknown : Intent::In,
                       .generated = true,
                       .spelling = is_c ? "long" : ""});
    unknown_.push_back({model->name, ordinal, parameter});
    return load(parameter);
}

Tree Tree::mirrored_in(const Var& other) const {
    Tree mirror{other};
    for (const Var& leaf : leaves) mirror.leaves.push_back(counterpart(leaf, root, other));
    return mirror;
}

std::vector<Tree> trees_of(const std::vector<Var>& leaves) {
    std::vector<Tree> trees;
    for (const Var& leaf : leaves) {
        auto tree = std::ranges::find(trees, root_of(leaf), &Tree::root);
        if (tree == trees.end()) tree = trees.insert(tree, {root_of(leaf)});
        if (std::ranges::count(tree->leaves, leaf) == 0) tree->leaves.push_back(leaf);
    }
    return trees;
}

Block Walk::over(const Tree& tree) const { return Walker(*this, tree).over(tree.root, {}); }

Block allocate_like(const Tree& model, const Var& mirror, Extents& extents) {
    const auto zero = [](const Expr& element) { return Block{assign(element, number(0, element->type))}; };
    const auto allocate = [&](const Expr& handle, const Bounds& bounds, Block inner) {
        const Expr original = address(counterpart(handle->var, mirror, model.root), handle->operands);
        Block block{allocation(handle, bounds)};
        if (handle->var->object && original->var->object->is_polymorphic) block[0].value = original;
        append(block, std::move(inner));
        if (!handle_at(original)) return block;
        const bool is_pointer = level_of(handle->var, handle->operands.size()).storage == Storage::Pointer;
        return Block{if_then(is_bound(original->var, original->operands), std::move(block),
                             is_pointer ? Block{{.kind = Kind::Bind, .target = handle}} : Block{})};
    };
    const auto has_container = [](const Var& leaf) {
        for (Var var = leaf; var; var = var->owner)
            if (is_contained(var)) return true;
        return false;
    };
    Block block;
    if (!is_array(mirror) && std::ranges::any_of(model.leaves, has_container))
        block.push_back({.kind = Kind::Assign, .target = load(mirror), .value = load(model.root)});
    append(block, Walk{extents, zero, allocate, false, model.root, true}.over(model.mirrored_in(mirror)));
    return block;
}

Block fill(const Tree& model, const Var& mirror, double value, Extents& extents) {
    const auto set = [&](const Expr& element) {
        return Block{assign(element, number(value, element->type))};
    };
    return Walk{.extents = extents, .element = set, .model = model.root}.over(model.mirrored_in(mirror));
}

Block release(const Tree& model, const Var& mirror, Extents& extents) {
    const auto free = [&](const Expr& handle, const Bounds&, Block inner) {
        if (!inner.empty()) inner = {if_then(is_bound(handle->var, handle->operands), std::move(inner))};
        inner.push_back(deallocation(handle));
        if (extents.language() == Language::C && handle->var->scope != Scope::Local)
            inner.push_back({.kind = Kind::Bind, .target = handle});
        return inner;
    };
    return Walk{.extents = extents, .handle = free, .model = model.root}.over(model.mirrored_in(mirror));
}

Stmt allocation(const Expr& handle, Bounds bounds) {
    return {.kind = Kind::Allocate, .target = handle, .bounds = std::move(bounds)};
}

Stmt deallocation(const Expr& handle) { return {.kind = Kind::Free, .target = handle}; }

bool is_contained(const Var& var) { return var->field && var->field->access.ends_with(container_access); }

bool is_container_count(const Var& var) {
    return var->field &&
           (var->field->access.ends_with(".size()") || var->field->access.ends_with(".capacity()"));
}

} // namespace ebbtide::driver
