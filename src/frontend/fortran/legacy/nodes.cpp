// Making and changing nodes.
#include "frontend/fortran/legacy/rewrites.h"

#include <utility>

namespace ebbtide::frontend::fortran {

void edit(Node& node, const std::function<bool(Node&)>& visit) {
    if (!visit(node)) return;
    for (Node& inner : node.children) edit(inner, visit);
}

void edit_procedures(Tree& tree, const std::function<void(Node&)>& visit) {
    for (Node& file : tree.files)
        edit(file, [&](Node& node) {
            if (child(node, "ExecutionPart")) visit(node);
            return !is(node, "ExecutionPart") && !is(node, "SpecificationPart");
        });
}

void edit_own(Node& procedure, const std::function<bool(Node&)>& visit) {
    for (Node& part : procedure.children)
        if (!is(part, "InternalSubprogramPart")) edit(part, visit);
}

Node name_node(const Symbol& symbol, const ir::Position& position) {
    return {.kinds = {"Name", "DataRef"},
            .position = position,
            .symbol = &symbol,
            .type = symbol.type,
            .rank = static_cast<int>(symbol.bounds.size())};
}

Node integer_node(std::int64_t value) {
    return {.kinds = {"IntLiteralConstant", "Expr"},
            .type = {Category::Integer, value == static_cast<std::int32_t>(value) ? 4 : 8},
            .constant = std::make_shared<const Constant>(Constant{.integers = {value}})};
}

void reject(Node& procedure, const std::vector<ir::Diagnostic>& reasons) {
    for (Node& part : procedure.children) {
        if (!is(part, "ExecutionPart") || reasons.empty()) continue;
        std::vector<Node>& statements = part.children.front().children;
        std::vector<Node> code;
        if (!statements.empty() && !is(statements.front(), "RejectedStmt"))
            code = std::exchange(statements, {});
        for (const auto& [position, cause, remedy] : reasons)
            statements.push_back({.kinds = {"RejectedStmt", "Statement"},
                                  .children = std::exchange(code, {}),
                                  .position = position,
                                  .constant = std::make_shared<const Constant>(
                                      Constant{.text = (cause + '\n').append(remedy)})});
    }
}

} // namespace ebbtide::frontend::fortran
