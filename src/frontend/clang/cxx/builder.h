// Makes nodes of C's tree, folding what cancels: `*&x`, a comparison of constants.
#pragma once

#include "frontend/clang/cxx/layout.h"

namespace ebbtide::frontend::cxx {

using Code = const c::Node*;
using Codes = std::vector<Code>;
using c::Syntax;

class Builder {
public:
    Builder(const Tree& tree, c::Unit& owner) : types(tree, owner), owner_(owner) {}

    c::Node* make(Syntax kind, const c::Type* type = nullptr, Codes children = {}, std::string text = "");
    c::Declaration* declaration(c::Declaration properties) {
        return &owner_.declarations.emplace_back(std::move(properties));
    }
    /// `node` with other children.
    Code rebuild(const c::Node& node, Codes children);

    Code integer(std::int64_t value, ir::Type type = ir::Type::I64);
    Code zero(const c::Type* type);
    Code name(const c::Declaration* variable);
    Code cast(Code value, const c::Type* type);
    Code binary(const std::string& op, Code left, Code right, const c::Type* type = nullptr);
    Code address(Code place);
    Code pointee(Code pointer);
    /// Of an array, or of what a pointer leads to.
    Code element(Code elements, Code index);
    /// Null if the object has no such field. A null `field` is the number of its class.
    Code member(Code object, const Field* field);
    /// The part of a variable that stands for one of its fields.
    c::Declaration* part_of(const c::Declaration& whole, std::int64_t index);
    /// Passive source. Among the `parts`, other text is spliced in, and an Address stands for its place.
    Code text(const std::string& pattern, const Codes& parts, const c::Type* type,
              ir::Effect effect = ir::Effect::None);

    Code assign(Code target, Code value);
    Code declare(const c::Declaration* variable) { return make(Syntax::Declare, nullptr, {name(variable)}); }
    Code block(Codes items) { return make(Syntax::Block, nullptr, std::move(items)); }
    Code choice(Code condition, Codes then, Codes otherwise = {});
    /// `value`, after statements that run only when it is evaluated.
    Code after(Codes statements, Code value);
    /// Of a function of the C library.
    Code call(const std::string& name, const c::Type* result, Codes arguments);

    Layouts types;
    ir::Position position;

private:
    Code folded(const c::Node& node);

    c::Unit& owner_;
    std::map<std::string, const c::Function*> library_;
    std::map<std::pair<const c::Declaration*, std::int64_t>, c::Declaration*> parts_;
};

bool is_unary(Code node, const char* op);
bool is_decay(Code node);
/// A variable or a field of one, which is the same place whenever it is evaluated.
bool is_static_place(Code node);
/// A number, a function, or the address of a static place.
bool is_fixed_value(Code node);
bool has_effects(Code node);
/// Of a function of the maths library.
bool is_pure_call(const c::Node& node);

} // namespace ebbtide::frontend::cxx
