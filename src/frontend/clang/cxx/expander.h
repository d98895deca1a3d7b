// Turns one C++ function into C's tree. Methods, operators, lambdas and the library's code are expanded where
// they are called, so a reference is only another name for a place. The comments name each group's file.
//
// Statements go to `out_`, and the code that is returned holds after them. What cannot be expanded throws
// ir::Refusal, which becomes a node of the kind Other at the enclosing statement.
#pragma once

#include "frontend/clang/cxx/builder.h"

#include <functional>
#include <span>

namespace ebbtide::frontend::cxx {

/// How a function of C stands for one of C++.
enum class Form {
    Callable,      ///< With the signature of the original, which can be called in its place.
    Inner,         ///< Only generated code has it. Objects go by pointer, and a result is the last.
    InnerBorrowed, ///< The same, for objects that may be the caller's own.
};

/// What the functions of a program share.
class Translation {
public:
    Translation(const Tree& tree, std::vector<std::unique_ptr<c::Unit>>& units);

    /// Without its body.
    c::Function& declared(const Function& function, Form form);
    /// Gives it a body, and likewise what that calls.
    void define(const c::Function& function);
    const c::Declaration* outer_variable(const Variable& variable);
    /// Needs: only numbers and lists.
    Code constant(const Node& value);

    Builder build;

private:
    c::Unit& unit_of(const std::string& file);
    void add_parameters(const Function& from, Form form, c::Function& to);

    std::vector<std::unique_ptr<c::Unit>>& units_;
    std::map<std::string, int> title_counts_;
    std::map<std::pair<const Function*, Form>, c::Function*> functions_;
    std::map<const c::Function*, std::pair<const Function*, Form>> undefined_;
    std::map<const Variable*, const c::Declaration*> variables_;
};

/// Whether calls of it stay calls, as in C.
bool stays_a_routine(const Function& function, const Layouts& types);

class Expander {
public:
    explicit Expander(Translation& translation) : translation_(translation), b_(translation.build) {}
    void expand(const Function& from, Form form, c::Function& to);

private:
    /// Where a function leaves its result.
    struct Result {
        enum { None, Value, Object, Address, Place, Returned } kind = None;
        /// A variable for the Value or Address; the Object; the Place, once the only `return` has named it.
        Code at = nullptr;
    };
    struct Living {
        Code place = nullptr;
        const Type* type = nullptr;
    };
    /// One call that is being expanded.
    struct Frame {
        const Function* function = nullptr;
        Code self = nullptr;
        Result result;
        std::map<const Variable*, Code> places;
        std::size_t first_scope = 0;
        std::size_t block_scope = 0; ///< Where variables and prolonged temporaries end.
        std::vector<std::size_t> break_scopes, continue_scopes;
        std::string label; ///< Of its end, and the stem of its own labels.
        Code index = nullptr;
    };
    using Arguments = std::span<const Node* const>;

    // statements.cpp
    [[noreturn]] void refuse(const std::string& cause, const std::string& remedy) const;
    void emit(Code statement);
    Codes collect(const std::function<void()>& step);
    /// With the temporaries that it makes ended.
    void scoped(const std::function<void()>& step);
    void end_scopes(std::size_t kept);
    /// A full expression, as one node.
    Code evaluated(const Node& node);
    Code full_value(const Node& node);
    void statement(const Node& node);
    void dispatch(const Node& node);
    Code nested(const Node* node);
    Code loop_body(const Node& node, bool is_loop);
    void block(const Node& node);
    void declare(const Variable& variable);
    void declare_static(const Variable& variable);
    const c::Type* local_type(const Type& type);
    void leave(const Node& node);
    void directive(const Node& node);
    void count_to(Code first, Code end, const std::function<void(Code)>& body);

    // expressions.cpp
    Frame& frame() { return frames_.back(); }
    Code temporary(const std::string& name, const c::Type* type);
    Code saved(Code value, const std::string& name = "value");
    /// The same place, whatever is assigned afterwards.
    Code stable(Code place);
    void store(Code target, Code value);
    bool is_borrowed(Code code) const;
    Code member(Code object, const Field* field);
    Code variable(const Variable& variable);
    Code function_value(const Node& node);
    Code assignment(const Node& node);
    Code chosen(const Node& node, const c::Type* type, const std::function<Code(const Node&)>& branch);
    Code logical(const Node& node);
    Code converted(const Node& node);
    Code place(const Node& node);
    Code read(const Node& node);
    Code value(const Node& node);
    void discard(const Node& node);

    // objects.cpp
    Code materialise(const Node& node, std::size_t scope, const std::string& name);
    void initialise(Code target, const Type& type, const Node& value);
    void initialise_field(Code object, const Field& field, const Node& value);
    void initialise_elements(Code target, const Type& type, const Node& value, Code count);
    void initialise_aggregate(Code target, const Class& record, const Node& list);
    void construct(Code target, const Type& type, const Node& node);
    Code extent_of(Code array);
    static void each_field(const Class& record, const std::function<void(const Field&)>& visit);
    /// In a constructor: from here on the object is of its class.
    void note_class();
    void zero(Code target, const Type& type);
    void copy(Code target, Code source, const Type& type);
    /// As an implicit copy constructor would.
    void duplicate(Code target, Code source, const Type& type);
    void destroy(Code object, const Type& type);
    void destroy(Code object, const Class& record);
    void destroy_any(Code object, const Type& type);
    Code allocated(const Type& element, Code count);
    void release(Code pointer);
    Code new_object(const Node& node);
    void delete_object(const Node& node);

    // calls.cpp
    /// Gives a value, a place or null, as the node has. An object is built in `target`.
    Code call(const Node& node, Code target = nullptr, bool is_read = false);
    Code call_through(const Node& node, Code target, bool is_read);
    Code bound(const Node& argument, const Type& wanted, const std::string& name);
    Codes bind_all(Arguments arguments, const Type& callable, const Function* names);
    Result prepare_result(const Type& type, Code target, bool is_read, const Function* only);
    Code finish(const Result& result);
    void invoke(const Function& function, Code self, const Codes& arguments, Result& result);
    void expand_body(const Function& function, Code self, const Codes& arguments, Result& result);
    bool is_recursive(const Function& function) const;
    Code routine_call(const Function& function, Form form, Codes arguments);
    Code kept_call(const Node& node);
    void hand_back(const Function& from, Form form, const c::Function& to, Codes arguments);
    void call_routine(const Function& function, Code self, const Codes& arguments, Result& result);
    void by_class(Code object, const Class& base, const std::function<const void*(const Class&)>& group,
                  const std::function<void(const Class&)>& act);
    Code is_of_class(Code object, const std::vector<const Class*>& classes);

    // intrinsics.cpp
    /// False unless the call is of a function of the library that is not expanded from its source.
    bool intrinsic(const Node& node, Code& result);
    Code extremum(const Node& node);
    /// Whether it picks one of several numbers in memory at run time, as `?:` and std::min do.
    static bool chooses_variable(const Node& node);
    Code chosen_place(const Node& node);
    Code copy_range(const Node& node);
    Code stop(const std::string& message);
    void keep_size(Code holds);

    // passive.cpp
    Code operand(const Node& node, const Type* wanted);
    Code as_text(const Node& node, Code object = nullptr);
    Code foreign_reference(Code text);
    void initialise_foreign(Code target, const Type& type, const Node& value);

    Translation& translation_;
    Builder& b_;
    Codes* out_ = nullptr;
    std::deque<Frame> frames_;
    std::vector<std::vector<Living>> scopes_;
    /// Variables that are, or lead to, memory of the head's caller; and fields that do, by their variable.
    std::set<std::pair<const c::Declaration*, const Field*>> borrowed_;
    std::set<const Field*> borrowing_fields_;
    std::set<const Class*> being_destroyed_;
    std::vector<ir::Diagnostic> refusals_;
    ir::Position next_statement_; ///< In the innermost block.
    int expansions_ = 0;
};

} // namespace ebbtide::frontend::cxx
