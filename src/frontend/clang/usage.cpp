#include "frontend/clang/usage.h"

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
    bool is_privatised = false;
};

class Survey {
public:
    explicit Survey(const Function& function) {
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
        return std::move(usage_);
    }

private:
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
        if (!type.element) return type.kind == Type::Scalar;
        const bool is_local_array = type.kind == Type::Array && base.kind == Declaration::Local;
        return (is_local_array ? *type.element : leaf_of(*type.element)).kind == Type::Scalar;
    }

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
        if (is_automatic && variable.type->kind == Type::Pointer &&
            leaf_of(*variable.type->element).kind == Type::Scalar)
            walkers_.push_back(&variable);
        in_scope_.push_back(&variable);
    }

    void note_value(const Declaration& variable, const Node* value) {
        lives_[&variable].assignments.push_back(now());
        if (value && variable.type->kind == Type::Pointer)
            lives_[&variable].sources.push_back(pointed_into(*value));
    }

    /// `is_read` is false if the element is assigned, or its address taken.
    void visit_object(const Node& object, bool is_read) {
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
        if (node[0].kind != Syntax::Variable) return;
        usage_[node[0].variable].is_assigned = true;
        note_value(*node[0].variable, node.text.empty() ? value : nullptr);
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
        const Node& node = *found;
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
        if (callee_name(node) == "free" && node.children.size() == 2)
            if (const Declaration* freed = pointed_into(node[1])) usage_[freed].is_freed = true;
        for (const Node* child : node.children) {
            if (node.kind == Syntax::Clause && node.text.ends_with("private") && child && child->variable)
                lives_[child->variable].is_privatised = true;
            visit(child);
        }
    }

    Usage usage_;
    std::map<const Declaration*, Lifetime> lives_;
    std::vector<const Declaration*> walkers_; ///< The pointers that may yet become offsets.
    std::vector<const Declaration*> in_scope_;
    int clock_ = 0;
    int loop_depth_ = 0;
    bool has_goto_ = false;
};

} // namespace

Usage usage_of(const Function& function) { return Survey(function).finish(); }

bool any_node(const Node* node, const std::function<bool(const Node&)>& test) {
    if (!node) return false;
    if (test(*node)) return true;
    return std::ranges::any_of(node->children, [&](const Node* child) {
        if (node->kind != Syntax::Declare) return any_node(child, test);
        return child->variable->kind == Declaration::Local && any_node(child->variable->initialiser, test);
    });
}

bool is_increment(const Node& node) {
    return node.kind == Syntax::Unary && (node.text.ends_with("++") || node.text.ends_with("--"));
}

const Node& without_casts(const Node& node) {
    return node.kind == Syntax::Cast ? without_casts(node[0]) : node;
}

bool is_null_pointer(const Node& node) {
    const Node& value = without_casts(node);
    return value.kind == Syntax::Integer && value.integer == 0;
}

const Type& leaf_of(const Type& type) { return type.kind == Type::Array ? leaf_of(*type.element) : type; }

std::string callee_name(const Node& node) {
    return node.kind == Syntax::Call && node[0].kind == Syntax::Function ? node[0].function->name : "";
}

} // namespace ebbtide::frontend::c
