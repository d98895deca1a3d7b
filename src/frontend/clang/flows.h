// Where the pointers of a whole program go, which decides how they and what they point to are represented.
#pragma once

#include "frontend/clang/linker.h"

namespace ebbtide::frontend::c {

/// What may happen to a pointer, here or wherever it is copied or passed to.
struct Reach {
    /// It is more than another name for one object: it is stepped, reassigned, stored or freed.
    bool roams = false;
    bool steps = false;
    bool is_compared = false; ///< With another pointer, or subtracted.
    bool is_tested = false;   ///< For null.
    bool operator==(const Reach&) const = default;
};

/// What holds a pointer: a Declaration, a Field, the Function that returns it, or the `&` Node that makes it.
using Slot = const void*;

class Flows {
public:
    Flows(const std::vector<std::unique_ptr<Unit>>& units, const Linker& linker);

    Reach reach(Slot slot) const;
    /// Of a variable or field: whether its address is taken, and whether that pointer roams.
    bool is_addressed(Slot slot) const { return addressed_.contains(slot); }
    bool escapes(Slot slot) const { return escaping_.contains(slot); }
    /// Null if it has none. An element of an array of pointers shares the array's.
    Slot slot_of(const Node& pointer) const;

    /// The one type that a `void *` is itself converted to a pointer to, or null.
    const Type* converted_to(Slot slot) const;
    /// The one type that the nearest conversions, to or from it or its copies, speak for; or null.
    const Type* likely_pointee(Slot slot) const;

    /// The functions of this type whose address is taken.
    const std::vector<const Function*>& candidates(const Type& function) const;
    /// Whether the node itself, or what it calls, may change a pointer that is no plain local variable.
    bool rebinds(const Node& node) const;
    bool rebinds(const Function& function) const { return rebinding_.contains(&function); }
    /// Whether it is a few statements that end in the return of a pointer, and so is expanded in place.
    static bool is_accessor(const Function& function);

    /// False for a pointer that is just a value: to `void`, a function, a FILE or an incomplete struct.
    bool is_followed(const Type& pointer) const;
    bool holds_pointers(const Type& type) const;
    /// Also behind pointers.
    bool holds_reals(const Type& type) const;
    bool is_same(const Type& a, const Type& b) const;

private:
    struct Sink {
        Reach reach;
        Slot slot = nullptr;
    };
    using Types = std::vector<const Type*>;

    void find_candidates(const Node* root);
    void visit(const Node* node);
    void visit_call(const Node& call);
    void assign(const Node* value, const Type& type, Sink sink);
    void flow(const Node& pointer, Sink sink);
    void flow_address(const Node& address, Sink sink);
    void flow_cast(const Node& cast, Sink sink);
    void connect(Slot from, const Sink& sink);
    void spread_reach();
    void find_rebinding_functions(const std::vector<std::unique_ptr<Unit>>& units);
    std::vector<const Function*> callees(const Node& call) const;
    void add_type(Types& types, const Type* type) const;
    bool holds_reals(const Type& type, std::set<const Type*>& seen) const;

    const Linker& linker_;
    const Function* function_ = nullptr; ///< The one that is being visited.
    std::map<Slot, Reach> reach_;
    std::map<Slot, std::vector<Slot>> sources_;
    std::vector<std::pair<Slot, Slot>> addresses_; ///< Each `&`, and its variable or field.
    std::set<Slot> addressed_, escaping_;
    std::map<Slot, Types> converted_to_, converted_from_;
    std::map<Slot, std::vector<Slot>> void_copies_;
    std::map<std::string, std::vector<const Function*>> candidates_;
    std::set<const Function*> rebinding_;
};

/// The type of the function that a Call calls.
const Type& called_type(const Node& call);

} // namespace ebbtide::frontend::c
