// A plain copy of Flang's parse tree. The names of kinds are Flang's own: see parse-tree.h.
#pragma once

#include "ir/diagnostic.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace ebbtide::frontend::fortran {

struct Constant;
struct Symbol;

enum class Category { None, Integer, Real, Logical, Character, Complex, Derived };

struct DataType {
    Category category = Category::None;
    int kind = 0;
    const Symbol* derived = nullptr; ///< The declared type; null for `class(*)` and `type(*)`.
    bool is_polymorphic = false;
    std::optional<std::int64_t> length; ///< Of a character type, if it is a constant.
    bool operator==(const DataType&) const = default;
};

/// A union or statement that has one child is merged with it, so a node may have several kinds.
struct Node {
    std::vector<std::string_view> kinds; ///< Innermost first. `Absent` stands for a part of `a:b:c` left out.
    std::vector<Node> children;
    std::string_view text; ///< Preprocessed, on one line, and in lower case outside character literals.
    ir::Position position;
    std::uint64_t label = 0; ///< Of a statement, or the value of a `Label`.
    const Symbol* symbol = nullptr;

    DataType type;
    int rank = 0;
    std::shared_ptr<const Constant> constant;
    const Symbol* procedure = nullptr; ///< What a call, a defined operation or assignment resolves to.
};

} // namespace ebbtide::frontend::fortran
