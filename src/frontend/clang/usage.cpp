#include "frontend/clang/usage.h"

#include "frontend/clang/flows.h"

#include <algorithm>
#include <limits>

namespace ebbtide::frontend::c {
namespace {

bool is_pointer(const Node& node) { return node.type->kind == Type::Pointer; }

const Declaration* pointed_into(const Node& pointer);

/// The variable that an lvalue is part of, or the pointer through which it is reached.
const Declaration* owner_of(const Node& object) {
    if (object.kind == Syntax::Variable)
        return object.type->kind == Type::Pointer ? nullptr : object.variable;
    const bool is_element =
        object.kind == Syntax::Subscript || (object.kind == Syntax::Unary && object.text == "*");
    return is_element ? pointed_into(object[0]) : nullptr;
}

/// The variable that a pointer's value is derived from; null if that is not one known variable.
const Declaration* pointed_into(const Node& pointer) {
    if (pointer.type->kind == Type::Array) return owner_of(pointer);
    if (!is_pointer(pointer)) return nullptr;
    switch (pointer.kind) {
    case Syntax::Variable: return pointer.variable;
    case Syntax::Cast:
    case Syntax::Assign: return pointed_into(pointer[0]);
    case Syntax::Binary:
        return pointed_into(pointer.text == "," || is_pointer(pointer[1]) ? pointer[1] : pointer[0]);
    case Syntax::Unary:
        return pointer.text == "&"     ? owner_of(pointer[0])
               : is_increment(pointer) ? pointed_into(pointer[0])
                                       : nullptr;
    default: return nullptr;
    }
}

/// Whether the lvalue is a variable or a field, reached through no pointer but parameters.
bool is_fixed_path(const Node& object, Usage& usage) {
    if (object.kind == Syntax::Member) return is_fixed_path(object[0], usage);
    if (!is_unary(object, "*")) return object.kind == Syntax::Variable;
    const Declaration* pointer = object[0].variable;
    return pointer && pointer->kind == Declaration::Parameter && !usage[pointer].is_assigned &&
           !usage[pointer].address_taken;
}

/// A moment in the text of the function.
struct Site {
    int order = 0;
    int loop_depth = 0;
};

struct Lifetime {
    Site declared;
    int scope_end = std::numeric_limits<int>::max();
    std::vector<Site> assignments;           ///< The initialiser included.
    std::vector<const Declaration*> sources; ///< Of a pointer: pointed_into of each value that it is given.
    std::vector<const Node*> values;         ///< What it or its elements are set to; null for a step.
    bool is_privatised = false;
};

class Survey {
public:
    Survey(const Function& function, const Flows& flows) : flows_(flows) {
        for (const Declaration* parameter : function.parameters) note_declared(*parameter);
        visit(function.body);
    }

    Usage finish() {
        std::erase_if(walkers_, [&](const Declaration* pointer) {
            const Use& use = usage_[pointer];
            return use.address_taken || use.is_freed ||
                   (pointer->kind == Declaration::Parameter && !use.is_assigned);
        });
        // A pointer that drops out becomes a base for those that are derived from it.
        for (std::size_t before = 0; before != walkers_.size();) {
            before = walkers_.size();
            const std::set<const Declaration*> candidates(walkers_.begin(), walkers_.end());
            for (const Declaration* pointer : walkers_) usage_[pointer].base = only_base(pointer, candidates);
            const auto failed = [&](const Declaration* pointer) { return usage_[pointer].base == nullptr; };
            const auto is_first_cause = [&](const Declaration* pointer) {
                return failed(pointer) &&
                       std::ranges::none_of(lives_[pointer].sources, [&](const Declaration* source) {
                           return source != pointer && candidates.contains(source) && failed(source);
                       });
            };
            if (std::erase_if(walkers_, is_first_cause) == 0) std::erase_if(walkers_, failed);
        }
        for (const Declaration* pointer : local_pointers_) {
            usage_[pointer].is_undisturbed = is_undisturbed(*pointer);
            find_targets(*pointer);
        }
        return std::move(usage_);
    }

private:
    bool is_undisturbed(const Declaration& pointer) {
        const Lifetime& life = lives_[&pointer];
        if (life.assignments.empty()) return false;
        const int start = life.assignments.front().order;
        const auto next = std::ranges::upper_bound(rebindings_, start);
        if (next != rebindings_.end() && *next <= life.scope_end) return false;
        return !any_node(pointer.initialiser, [&](const Node& node) {
            return node.variable && flows_.holds_pointers(*node.type) &&
                   std::ranges::any_of(lives_[node.variable].assignments, [&](const Site& site) {
                       return site.order > start && site.order <= life.scope_end;
                   });
        });
    }

    bool add_targets(const Node* value, std::vector<const Node*>& targets) {
        if (!value) return false;
        if (is_null_pointer(*value)) return true;
        const auto add = [&](const Node* part) { return add_targets(part, targets); };
        if (value->kind == Syntax::List)
            return std::ranges::all_of(value->children, [&](const Node* item) { return !item || add(item); });
        if (value->kind == Syntax::Conditional) return add(&(*value)[1]) && add(&(*value)[2]);
        targets.push_back(value);
        return is_unary(*value, "&") && is_fixed_path((*value)[0], usage_);
    }

    void find_targets(const Declaration& variable) {
        const Type& leaf = leaf_of(*variable.type);
        Use& use = usage_[&variable];
        const bool is_table = variable.type->kind == Type::Array;
        if (leaf.element->kind != Type::Pointer || use.address_taken ||
            (is_table && (use.is_passed_on || variable.type->element != &leaf)))
            return;
        std::vector<const Node*> targets;
        if (std::ranges::all_of(lives_[&variable].values,
                                [&](const Node* value) { return add_targets(value, targets); }))
            use.targets = std::move(targets);
    }

    const Declaration* only_base(const Declaration* pointer, const std::set<const Declaration*>& candidates) {
        std::set<const Declaration*> bases;
        std::set<const Declaration*> seen{pointer};
        for (std::vector<const Declaration*> pending{pointer}; !pending.empty();) {
            const Declaration* next = pending.back();
            pending.pop_back();
            const bool walks = candidates.contains(next);
            if (!walks || next->kind == Declaration::Parameter) bases.insert(next);
            if (!walks) continue;
            for (const Declaration* source : lives_[next].sources)
                if (seen.insert(source).second) pending.push_back(source);
        }
        const Declaration* base = bases.size() == 1 ? *bases.begin() : nullptr;
        if (!base || !is_flat(*base)) return nullptr;
        return candidates.contains(base) || stays_put(*base, lives_[pointer]) ? base : nullptr;
    }

    /// Whether one integer can tell its elements apart. A local grid may be a thread's own, and has no flat
    /// view.
    static bool is_flat(const Declaration& base) {
        const Type& type = *base.type;
        if (type.kind != Type::Array && type.kind != Type::Pointer) return is_element(type);
        const bool is_local_array = type.kind == Type::Array && base.kind == Declaration::Local;
        return is_element(is_local_array ? *type.element : leaf_of(*type.element));
    }

    static bool is_element(const Type& type) { return type.kind == Type::Scalar || is_record(type); }

    /// Whether `base` names the same elements for as long as `pointer` holds a value.
    bool stays_put(const Declaration& base, const Lifetime& pointer) {
        const Lifetime& life = lives_[&base];
        if (life.is_privatised && base.kind != Declaration::Parameter) return false;
        if (base.type->kind != Type::Pointer) return true;
        if (base.kind == Declaration::Global || usage_[&base].address_taken) return false;
        const int first_value = pointer.assignments.empty() ? 0 : pointer.assignments.front().order;
        return std::ranges::all_of(life.assignments, [&](const Site& site) {
            if (site.order < pointer.declared.order || site.order > pointer.scope_end) return true;
            return site.order < first_value && site.loop_depth == pointer.declared.loop_depth && !has_goto_;
        });
    }

    Site now() { return {++clock_, loop_depth_}; }

    void note_declared(const Declaration& variable) {
        lives_[&variable].declared = now();
        usage_[&variable];
        const bool is_automatic =
            variable.kind == Declaration::Local || variable.kind == Declaration::Parameter;
        if (is_automatic && variable.type->kind == Type::Pointer && flows_.is_followed(*variable.type) &&
            is_element(leaf_of(*variable.type->element)))
            walkers_.push_back(&variable);
        if (variable.kind == Declaration::Local && leaf_of(*variable.type).kind == Type::Pointer)
            local_pointers_.push_back(&variable);
        in_scope_.push_back(&variable);
    }

    void note_value(const Declaration& variable, const Node* value) {
        lives_[&variable].assignments.push_back(now());
        if (value && variable.type->kind == Type::Pointer)
            lives_[&variable].sources.push_back(pointed_into(*value));
    }

    /// `is_read` is false if the element is assigned, or its address taken.
    void visit_object(const Node& object, bool is_read) {
        if (object.kind == Syntax::Member && !is_read) return visit_object(object[0], false);
        if (object.kind != Syntax::Subscript) {
            visit(&object);
            return;
        }
        visit(&object[1]);
        const bool decays = object[0].kind == Syntax::Cast && object[0][0].type->kind == Type::Array;
        const Node& array = decays ? object[0][0] : object[0];
        if (array.kind != Syntax::Variable) {
            visit_object(array, is_read);
            return;
        }
        Use& use = usage_[array.variable];
        use.is_only_indexed &= is_read;
        use.has_varying_subscript |= object[1].kind != Syntax::Integer;
        if (object[1].kind == Syntax::Integer)
            use.largest_constant_subscript = std::max(use.largest_constant_subscript, object[1].integer);
    }

    void visit_assignment(const Node& node) {
        const Node* value = node.kind == Syntax::Assign ? &node[1] : nullptr;
        visit(value);
        visit_object(node[0], false);
        if (!node.text.empty()) value = nullptr;
        const Declaration* whole = container_of(node[0]);
        if (whole) lives_[whole].values.push_back(value);
        if (whole && is_record(*whole->type)) usage_[whole].is_assigned = true;
        if (node[0].kind != Syntax::Variable) return;
        usage_[whole].is_assigned = true;
        usage_[whole].keeps_array &= !value;
        note_value(*whole, value);
    }

    void visit_address(const Node& object) {
        visit_object(object, false);
        const Node* whole = &object;
        while (whole->kind == Syntax::Member) whole = whole->children[0];
        if (whole->kind == Syntax::Variable) usage_[whole->variable].address_taken = true;
        if (const Declaration* owner = owner_of(object)) usage_[owner].is_passed_on = true;
    }

    void visit_declarations(const Node& node) {
        for (const Node* item : node.children) {
            const Declaration& variable = *item->variable;
            for (const Type* type = variable.type; type; type = type->element) visit(type->extent);
            note_declared(variable);
            if (variable.kind != Declaration::Local || !variable.initialiser) continue;
            visit(variable.initialiser);
            note_value(variable, variable.initialiser);
            lives_[&variable].values.push_back(variable.initialiser);
        }
    }

    void visit_scope(const Node& node) {
        const std::size_t outer = in_scope_.size();
        const int is_loop = node.kind != Syntax::Block ? 1 : 0;
        for (std::size_t k = 0; k < node.children.size(); ++k) {
            const int repeats = node.kind == Syntax::For && k == 0 ? 0 : is_loop;
            loop_depth_ += repeats;
            visit(node.children[k]);
            loop_depth_ -= repeats;
        }
        for (; in_scope_.size() > outer; in_scope_.pop_back()) lives_[in_scope_.back()].scope_end = clock_;
    }

    void visit(const Node* found) {
        if (!found) return;
        visit_parts(*found);
        if (flows_.rebinds(*found)) rebindings_.push_back(now().order);
    }

    void visit_parts(const Node& node) {
        if (node.kind == Syntax::Assign || is_increment(node)) return visit_assignment(node);
        if (node.kind == Syntax::Unary && node.text == "&") return visit_address(node[0]);
        if (node.kind == Syntax::Subscript) return visit_object(node, node.type->kind != Type::Array);
        if (node.kind == Syntax::Declare) return visit_declarations(node);
        if (node.kind == Syntax::Block || node.kind == Syntax::For || node.kind == Syntax::Do)
            return visit_scope(node);
        has_goto_ |= node.kind == Syntax::Goto;
        if (node.kind == Syntax::Variable) {
            usage_[node.variable].is_only_indexed = false;
            usage_[node.variable].is_passed_on = true;
        }
        // An array in a struct that is used as a pointer is the address of part of that struct.
        if (node.kind == Syntax::Cast && node[0].type->kind == Type::Array)
            if (const Declaration* whole = container_of(node[0]); whole && is_record(*whole->type))
                usage_[whole].address_taken = true;
        if (node.kind == Syntax::Call)
            for (const Node* argument : node.children)
                if (argument->variable) usage_[argument->variable].is_argument = true;
        const std::string callee = callee_name(node);
        if ((callee == "free" || callee == "realloc") && node.children.size() > 1)
            if (const Declaration* freed = pointed_into(node[1])) usage_[freed].is_freed = true;
        for (const Node* child : node.children) {
            if (node.kind == Syntax::Clause && node.text.ends_with("private") && child && child->variable)
                lives_[child->variable].is_privatised = true;
            visit(child);
        }
    }

    const Flows& flows_;
    Usage usage_;
    std::vector<int> rebindings_; ///< When a pointer that is no plain local may change.
    std::vector<const Declaration*> local_pointers_;
    std::map<const Declaration*, Lifetime> lives_;
    std::vector<const Declaration*> walkers_; ///< The pointers that may yet become offsets.
    std::vector<const Declaration*> in_scope_;
    int clock_ = 0;
    int loop_depth_ = 0;
    bool has_goto_ = false;
};

} // namespace

Usage usage_of(const Function& function, const Flows& flows) { return Survey(function, flows).finish(); }

} // namespace ebbtide::frontend::c
