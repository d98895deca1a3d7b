// Turns source text into a Snippet that means the same in any routine.
#pragma once

#include "frontend/fortran/lowering.h"

namespace ebbtide::frontend::fortran {

class SnippetWriter {
public:
    explicit SnippetWriter(Context& context) : context_(context) {}

    /// `text`, which is all or the end of that of `node`, with operands in place of its variables.
    std::string rewritten(const Node& node, std::string_view text);
    /// Has the next `rewritten` put `with` in place of `part`, which holds no variable.
    void replace(std::string_view part, std::string with) {
        edits_[part.data()] = {part.size(), std::move(with)};
    }
    /// The placeholder for an Address or a value.
    std::string operand(const Expr& expr, bool is_written = false);
    ir::Stmt statement(std::string text, ir::Effect effect);

    bool calls_library() const { return calls_library_; }

private:
    using Edits = std::map<const char*, std::pair<std::size_t, std::string>>;

    void add(const Node& node);
    bool add_library_call(const Node& call);
    void add_call(const Node& call);
    bool hoist(const Node& call);
    void add_argument(const Node& actual, const Symbol* dummy, bool may_write);
    void name_procedure(const Node& name, const Symbol& procedure, const DataType& result);
    void add_namelist(const Node& name);
    bool import(const Symbol& symbol, std::string_view local);
    std::string constant(const Node& name);
    std::string designator(const Node& node, bool is_written);
    std::string spelled_out(const Node& node, bool is_written);
    std::string expression(const Node& expr);
    std::string value(const Value& value, bool is_written);
    bool varies(const Node& node) const;

    Context& context_;
    Edits edits_;
    ir::Snippet snippet_;
    Exprs operands_;
    ir::VarSet written_;
    /// Those that the statement sets before it uses them in subscripts: implied DO indices, and what it
    /// reads.
    Symbols varying_;
    bool calls_library_ = false;
};

} // namespace ebbtide::frontend::fortran
