// Runs a routine with its sizes known and its data as tensors. All iterations of a parallel loop run at once,
// so each of its statements is a few operations; a branch on data runs both ways under a mask.
#pragma once

#include "emit/stablehlo/builder.h"

#include <functional>
#include <variant>

namespace ebbtide::emit::stablehlo {

using Levels = std::vector<int>; ///< Of the open parallel loops, from 0 for the outermost; ascending.

/// An integer or truth value that is affine in the counters of the open loops, which run from 0.
struct Affine {
    std::int64_t constant = 0;
    std::map<int, std::int64_t> slopes; ///< By level; none is 0.
    Tensor shift;                       ///< An I64 scalar that is known only at run time, or none.
    std::optional<std::pair<std::int64_t, std::int64_t>> shift_range;

    bool is_constant() const { return slopes.empty() && shift.name.empty(); }
    bool operator==(const Affine&) const = default;
};

/// A tensor with a dimension for each of these levels.
struct Field {
    Tensor tensor;
    Levels levels;
    bool operator==(const Field&) const = default;
};

using Value = std::variant<Affine, Field>;

struct Pointer {
    int buffer = -1;
    Affine base; ///< Of the element at the lower bounds.
    Shape lower, stride;
    Shape extent; ///< -1 where it is not known.
    bool operator==(const Pointer&) const = default;
};

struct Scalar {
    Value value;
    std::size_t depth = 0; ///< Each iteration of this many open loops has its own.
    bool operator==(const Scalar&) const = default;
};

/// What a tape holds: a number, a handle, or an array's contents.
using Saved = std::variant<Value, Pointer, Tensor>;

struct State {
    ir::VarMap<Scalar> scalars;
    ir::VarMap<Pointer> pointers;
    std::vector<Tensor> buffers;
    ir::VarMap<std::vector<Saved>> tapes;
};

/// How far the accesses of a buffer go.
struct Reach {
    std::int64_t end = 0, widest_stride = 1;
    bool is_bounded = true;
};

/// Thrown where something has to be known now, and is not. A loop around it may then be unrolled.
struct NotKnown {
    ir::Position position;
    std::string what;
};

class Tracer {
public:
    explicit Tracer(const ir::Program& program) : program_(program) {}

    // statements.cpp
    void run(const ir::Block& block);
    /// Points `var` at a buffer, with its declared shape.
    void lay_out(const ir::Var& var, Pointer pointer, const std::vector<ir::Dimension>& shape);

    // expressions.cpp
    Value evaluate(const ir::Expr& expr);
    std::int64_t known(const ir::Expr& expr, const std::string& what);
    Tensor tensor_of(const Value& value, ir::Type type, const Levels& levels);

    Builder out;
    State state;
    std::map<int, Reach> reaches; ///< By buffer.
    ir::Position position;

private:
    [[noreturn]] void refuse(const std::string& cause, const std::string& remedy) const;
    Levels all_levels() const;
    Shape shape_of(const Levels& levels) const;

    // expressions.cpp
    std::optional<std::pair<std::int64_t, std::int64_t>> range_of(const Affine& affine) const;
    Affine combined(const Affine& a, std::int64_t factor, const Affine& b);
    std::optional<Value> evaluate_affine(const ir::Expr& expr, const std::vector<Value>& operands);
    Tensor apply(const ir::Expr& expr, const std::vector<Tensor>& operands);
    Value query(const ir::Expr& expr);
    Value both(const Value& a, const Value& b);

    // memory.cpp
    const Pointer& pointer_of(const ir::Var& var);
    Value offset_of(const ir::Expr& element);
    Value read(const ir::Expr& element);
    void write(const ir::Expr& element, const Value& value, bool adds);
    void write_each(int buffer, const Value& offset, const Value& value, bool adds);
    Value without_levels(const Value& value, ir::Type type, const Levels& kept, bool adds);
    void note_reach(int buffer, const Value& offset);
    /// A copy for each iteration of the open loops.
    void allocate(const ir::Var& var, const std::vector<ir::Dimension>& bounds);

    // statements.cpp
    void run(const ir::Stmt& stmt);
    void assign(const ir::Expr& target, const Value& value, bool adds);
    void branch(const ir::Stmt& stmt);
    void under(const Value& test, const std::function<void()>& act);
    Pointer storage_at(const ir::Expr& address);
    void write_back(const ir::Expr& target, const ir::Var& parameter);
    void call(const ir::Stmt& stmt);
    void service(const ir::Stmt& stmt);
    void transfer(const ir::Stmt& stmt);
    void transfer_array(const ir::Stmt& stmt, std::vector<Saved>& tape);

    // loops.cpp
    void loop(const ir::Stmt& stmt);
    void at_once(const ir::Stmt& loop);
    /// Returns false if it gave up after `most_turns`.
    bool unrolled(const ir::Stmt& loop, std::int64_t most_turns);
    void as_while(const ir::Stmt& loop);
    class WhileLoop;

    const ir::Program& program_;
    Shape counts_; ///< Of each open parallel loop.
    Value mask_ = Affine{1};
    const ir::Stmt* jump_ = nullptr; ///< The one that is under way.
    int open_whiles_ = 0;
    std::set<std::string> open_calls_;
};

Levels levels_of(const Value& value);
Levels joined(const Levels& a, const Levels& b);
std::optional<std::int64_t> constant_of(const Value& value);

} // namespace ebbtide::emit::stablehlo
