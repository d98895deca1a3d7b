// What READ and WRITE statements do that their text does not show.
#include "frontend/fortran/legacy/rewrites.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

struct InternalTransfer {
    Node* statement;
    const Node* procedure;
    const Symbol* text;
};

void list_namelist(Node& statement) {
    const bool reads = is(statement, "ReadStmt");
    edit(statement, [&](Node& node) {
        if (!node.symbol || !node.symbol->has("Namelist")) return true;
        for (const Symbol* member : node.symbol->members) {
            Node& listed = node.children.emplace_back(name_node(*member, node.position));
            listed.kinds.insert(listed.kinds.end(), {"Designator", reads ? "Variable" : "Expr"});
        }
        return false;
    });
}

bool transfers_reals(const Node& statement) {
    bool found = false;
    walk(statement, [&](const Node& node) {
        const Category category = node.type.category;
        found = found || category == Category::Real || category == Category::Complex ||
                category == Category::Derived;
        return category == Category::None;
    });
    return found;
}

const Symbol* internal_file(const Node& statement) {
    const Node* unit = child(statement, "IoUnit");
    return unit && unit->type.category == Category::Character ? base_symbol(*unit) : nullptr;
}

/// Whether `text` goes anywhere but into I/O statements.
bool is_handed_on(const InternalTransfer& written) {
    bool found = written.text->has("Dummy") || written.text->has("Result") || is_in_module(*written.text);
    walk(*written.procedure, [&](const Node& node) {
        if (!is(node, "AssignmentStmt") && !is(node, "CallStmt")) return !found;
        for (const Node* name : outermost(node, "Name")) found = found || name->symbol == written.text;
        return false;
    });
    return found;
}

bool may_read_back(const InternalTransfer& written, const InternalTransfer& read) {
    const bool may_receive =
        read.procedure == written.procedure || read.text->has("Dummy") || is_in_module(*read.text);
    return written.text == read.text || (may_receive && is_handed_on(written));
}

} // namespace

void annotate_transfers(Tree& tree) {
    std::vector<InternalTransfer> reads, writes;
    edit_procedures(tree, [&](Node& procedure) {
        edit_own(procedure, [&](Node& node) {
            if (!is(node, "ReadStmt") && !is(node, "WriteStmt"))
                return !is(node, "Expr") && !is(node, "SpecificationPart");
            list_namelist(node);
            if (internal_file(node) && transfers_reals(node))
                (is(node, "ReadStmt") ? reads : writes).push_back({&node, &procedure, internal_file(node)});
            return false;
        });
    });
    for (const InternalTransfer& written : writes)
        for (const InternalTransfer& read : reads)
            if (may_read_back(written, read))
                for (Node* statement : {written.statement, read.statement})
                    if (!is(*statement, "CarriesReals")) statement->kinds.emplace_back("CarriesReals");
}

} // namespace ebbtide::frontend::fortran
