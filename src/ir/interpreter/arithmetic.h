// The operations of the IR on single values.
#pragma once

#include "ir/interpreter.h"

namespace ebbtide::ir::interpreter {

/// `real` for the real types, and `integer` for all others.
union Cell {
    std::int64_t integer;
    double real;
};

/// The machine adds the position.
[[noreturn]] void fail(Fault fault, const std::string& message);

/// What a variable holds before it is assigned.
Cell undefined(Type type);
Cell to_cell(double value, Type type);
double to_double(Cell cell, Type type);
Cell sum(Cell a, Cell b, Type type);
/// Any operation from Op::Convert on, given the values of its operands.
Cell compute(const Node& node, const Cell* operands);

} // namespace ebbtide::ir::interpreter
