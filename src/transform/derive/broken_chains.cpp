#include "transform/derive/broken_chains.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// A place where a derivative ends. The more deliberate a use, the more it tells.
struct Break {
    enum Rank { None, DeadEnd, Output, Test, Rounding, Frozen } rank = None;
    Position position;
    std::string reason;
};

class BreakFinder {
public:
    explicit BreakFinder(const Derivation& derivation) : derivation_(derivation) {}

    void search(const std::string& key, const analysis::ActivityContext& context) {
        if (!seen_.insert(specialisation(key, Context{context})).second) return;
        const VarSet varied = derivation_.activity.solve(key, context).varied;
        for_each_stmt(derivation_.program.routines.at(key).body, [&](const Stmt& stmt) {
            for_each_expr(stmt, [&](const Expr& expr) {
                for_each_node(expr, [&](const Expr& node) { look_at(node, stmt, varied); });
            });
            look_at(stmt, varied);
        });
    }

    Break found;

private:
    static Var source_in(const Expr& expr, const VarSet& varied) {
        for (const Var& var : analysis::differentiable_reads(expr))
            if (varied.contains(var)) return var;
        return nullptr;
    }

    void note(Break::Rank rank, const Stmt& stmt, const Var& var, const std::string& what) {
        if (rank < found.rank || (rank == found.rank && rank != Break::DeadEnd) || !stmt.position.file)
            return;
        found = {rank, stmt.position, (var->generated ? "the value" : "'" + var->name + "'") + " " + what};
    }

    void look_at(const Expr& node, const Stmt& stmt, const VarSet& varied) {
        for (std::size_t k = 0; k < node->operands.size(); ++k) {
            const Var var =
                analysis::passes_derivative(node, k) ? nullptr : source_in(node->operands[k], varied);
            if (!var) continue;
            if (is_comparison(node->op) || node->op == Op::CopySign || node->op == Op::Text)
                note(Break::Test, stmt, var, "is only tested");
            else
                note(Break::Rounding, stmt, var, "is rounded to a whole number");
        }
    }

    void look_at(const Stmt& stmt, const VarSet& varied) {
        if (const Var var = stmt.kind == Kind::Assign ? source_in(stmt.value, varied) : nullptr) {
            const Var& target = stmt.target->var;
            if (!analysis::is_frozen(target))
                note(Break::DeadEnd, stmt, var, "goes into a value that no output depends on");
            else
                note(Break::Frozen, stmt, var,
                     target->generated ? "is used in code that is passive"
                                       : "goes into '" + target->name + "', which is passive");
        }
        const Routine* callee =
            analysis::calls_routine(stmt) ? &derivation_.program.routines.at(stmt.callee) : nullptr;
        const bool is_followed =
            callee != nullptr && analysis::has_body(*callee) && !callee->is_passive && !callee->rule;
        if (is_followed) {
            const analysis::ActivityContext context = derivation_.activity.inputs_of(stmt, varied);
            if (!context.inputs.empty()) search(stmt.callee, context);
            return;
        }
        for (const Expr& argument : stmt.arguments) {
            const Var var = source_in(argument, varied);
            if (!var) continue;
            if (callee != nullptr && callee->is_passive)
                note(Break::Frozen, stmt, var, "is given to '" + callee->name + "', which is passive");
            else
                note(Break::Output, stmt, var, "is given to code from which nothing returns to an output");
        }
    }

    const Derivation& derivation_;
    std::set<std::string> seen_;
};

/// Those of `listed` that are not in `fine`, less the members of a record that has a member there.
VarSet without(const VarSet& listed, const VarSet& fine) {
    VarSet fine_records;
    for (const Var& var : listed)
        if (fine.contains(var)) fine_records.insert(root_of(var));
    VarSet rest;
    for (const Var& var : listed) {
        const auto is_listed = [&](const Var& part) { return !is_real(part->type) || listed.contains(part); };
        const bool is_listed_whole = var->owner && std::ranges::all_of(members_of(root_of(var)), is_listed);
        if (!fine.contains(var) && !(is_listed_whole && fine_records.contains(root_of(var))))
            rest.insert(var);
    }
    return rest;
}

} // namespace

void warn_of_broken_chains(Derivation& derivation, const Request& request) {
    const analysis::Activity activity = derivation.activity.solve(request.head, {request.wrt, request.of});
    const Position& head = derivation.program.routines.at(request.head).position;
    for (const Var& var : without(request.wrt, activity.useful)) {
        BreakFinder finder(derivation);
        finder.search(request.head, {{var}, {}});
        const Break& found = finder.found;
        derivation.warnings.push_back(
            {found.rank == Break::None ? head : found.position,
             "no output depends smoothly on '" + var->name + "', so its derivative is zero",
             analysis::is_frozen(var)    ? "it is passive"
             : found.rank == Break::None ? "it is unused, or its value is discarded"
                                         : "the chain breaks here: " + found.reason});
    }
    for (const Var& var : without(request.of, activity.varied))
        derivation.warnings.push_back(
            {head, "'" + var->name + "' depends smoothly on no input, so its derivative is zero",
             "check --wrt and --of"});
}

} // namespace ebbtide::transform
