#include "emit/snippets.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <cctype>

namespace ebbtide::emit {

std::set<std::size_t> placeholders_in(const std::string& text) {
    std::set<std::size_t> found;
    for (std::size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at + 2))
        if (std::isdigit(static_cast<unsigned char>(text[at + 1])) != 0)
            found.insert(std::stoul(text.substr(at + 1, 9)));
    return found;
}

std::string spelled(const std::string& text, const std::vector<ir::Expr>& operands,
                    const OperandPrinter& print) {
    std::vector<std::string> words(operands.size());
    for (const std::size_t k : placeholders_in(text))
        if (k < operands.size()) words[k] = print(operands[k]);
    return ir::filled_in(text, words);
}

void for_each_snippet(const ir::Block& block,
                      const std::function<void(const ir::Snippet&, const std::vector<ir::Expr>&)>& visit) {
    ir::for_each_stmt(block, [&](const ir::Stmt& stmt) {
        if (stmt.snippet) visit(*stmt.snippet, stmt.arguments);
        ir::for_each_expr(stmt, [&](const ir::Expr& expr) {
            ir::for_each_node(expr, [&](const ir::Expr& node) {
                if (node->snippet) visit(*node->snippet, node->operands);
            });
        });
    });
}

} // namespace ebbtide::emit
