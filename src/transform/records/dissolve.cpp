#include "transform/records/dissolve.h"

#include "analysis/calls.h"
#include "analysis/variable_groups.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/records/member_closure.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool is_record_variable(const Var& var) { return var->object && is_record(address(var)); }

/// Groups the outermost records that stand for one another, and finds the groups that must stay whole.
class Survey {
public:
    Survey(const Program& program, const std::vector<std::string>& keys) : program_(program) {
        for (const std::string& key : keys) {
            const Routine& routine = program.routines.at(key);
            const VarSet variables = variables_of(routine);
            const bool has_state =
                std::ranges::any_of(variables, [](const Var& var) { return !var->host.empty(); });
            const bool is_fixed = !analysis::can_rewrite(routine);
            const bool keeps_signature =
                is_fixed || key == keys.back() || (has_state && routine.origin == Origin::User);
            for (const Var& var : variables) note(var, is_fixed, keeps_signature);
            if (!is_fixed) for_each_stmt(routine.body, [&](const Stmt& stmt) { scan(stmt); });
        }
        for (VarSet* marked : {&pinned_, &linked_, &forced_})
            for (const Var& var : VarSet(*marked)) marked->insert(groups_.leader(var));
    }

    bool dissolves(const Var& var) {
        const Var& root = root_of(var);
        if (!is_record_variable(root)) return false;
        const Var leader = groups_.leader(root);
        return !pinned_.contains(leader) && (!linked_.contains(leader) || forced_.contains(leader));
    }

private:
    void note(const Var& var, bool is_fixed, bool keeps_signature) {
        const Var& root = root_of(var);
        if (!is_record_variable(root)) return;
        const bool is_outer = root->scope == Scope::Global || root->scope == Scope::Constant;
        const bool is_polymorphic = var->object && var->object->is_polymorphic && !var->object->must_dissolve;
        if (is_fixed || is_outer || (keeps_signature && root->scope == Scope::Parameter) || is_polymorphic)
            pinned_.insert(root);
        if (!var->links.empty()) linked_.insert(root);
        if (var->object && var->object->must_dissolve) forced_.insert(root);
    }

    void pin(const Expr& expr) {
        if (is_record(expr)) pinned_.insert(root_of(expr->var));
    }

    void join(const Expr& a, const Expr& b) {
        if (is_record(a) && is_record(b))
            groups_.join(root_of(a->var), root_of(b->var));
        else if (b && b->op != Op::Absent)
            pin(a);
    }

    void scan(const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->op == Op::Text)
                    for (const Expr& operand : node->operands) pin(operand);
            });
        });
        if (stmt.kind == Kind::Assign || stmt.kind == Kind::Bind || stmt.kind == Kind::Allocate)
            return join(stmt.target, stmt.value);
        if (stmt.kind == Kind::Call) pin(stmt.target);
        const Routine* callee = analysis::calls_routine(stmt) ? &program_.routines.at(stmt.callee) : nullptr;
        const bool lines_up = callee != nullptr && callee->parameters.size() == stmt.arguments.size();
        for (std::size_t k = 0; k < stmt.arguments.size(); ++k) {
            if (lines_up) join(address(callee->parameters[k]), stmt.arguments[k]);
            if (!lines_up || !is_record_variable(callee->parameters[k])) pin(stmt.arguments[k]);
        }
    }

    const Program& program_;
    analysis::VariableGroups groups_;
    VarSet pinned_, linked_, forced_;
};

/// What is left of a record is its bounds and whether it is there, which bytes of its shape can tell.
void make_plain(const Var& var, Language language) {
    if (is_record_variable(var)) {
        var->type = Type::I8;
        var->object = nullptr;
        var->spelling.clear();
        if (var->scope == Scope::Parameter && var->storage == Storage::Value)
            var->storage = Storage::Reference;
    }
    if (language == Language::C && var->scope == Scope::Parameter && is_handle(var) && !var->rebinds_argument)
        var->intent = Intent::Unknown;
    if (var->scope == Scope::Local && var->storage == Storage::Value) var->intent = Intent::Unknown;
    var->is_cxx_reference = false;
    var->access.clear();
    var->owner = var->field = nullptr;
}

void refuse_if_undeclarable(const Var& var, const Routine& routine, std::vector<Diagnostic>& errors) {
    if (var->scope == Scope::Local && var->storage == Storage::Value && !var->owner &&
        is_record_variable(var) && var->object->must_dissolve)
        errors.push_back({var->position.file ? var->position : routine.position,
                          "'" + var->name + "' is an object of class '" + var->object->name +
                              "', and shares code with one that comes from outside, or is given to a library",
                          "create it before the head is called, or pass its numbers instead"});
}

} // namespace

void dissolve_records(Program& program, const std::string& head) {
    const std::vector<std::string> keys = analysis::callees_first(program, head);
    Survey survey(program, keys);
    VarMap<Language> dissolved;
    std::vector<Diagnostic> errors;
    for (const std::string& key : keys) {
        Routine& routine = program.routines.at(key);
        for (const Var& var : variables_of(routine)) {
            if (survey.dissolves(var))
                dissolved[var] = routine.language;
            else if (analysis::can_rewrite(routine) && (key == head || routine.origin == Origin::Generated))
                refuse_if_undeclarable(var, routine, errors);
        }
    }
    if (!errors.empty()) throw Refusal(std::move(errors));
    if (dissolved.empty()) return;

    const auto is_gone = [&](const Expr& expr) { return is_record(expr) && dissolved.contains(expr->var); };
    std::set<std::string> changed_signatures;
    for (const std::string& key : keys) {
        Routine& routine = program.routines.at(key);
        for_each_block(routine.body, [&](Block& block) {
            std::erase_if(
                block, [&](const Stmt& stmt) { return stmt.kind == Kind::Assign && is_gone(stmt.target); });
            for (Stmt& stmt : block)
                if (stmt.kind == Kind::Allocate && is_gone(stmt.target)) stmt.value = nullptr;
        });
        if (std::ranges::any_of(routine.parameters, [&](const Var& var) { return dissolved.contains(var); }))
            changed_signatures.insert(key);
    }
    for (const auto& [var, language] : dissolved) make_plain(var, language);
    for (const std::string& key : keys) {
        Routine& routine = program.routines.at(key);
        rewrite(routine.body, [&](const Expr& node) {
            const bool is_stale = node->op == Op::Address && node->type != node->var->type;
            return is_stale ? address(node->var, node->operands) : node;
        });
        if (!changed_signatures.contains(key)) continue;
        routine.origin = Origin::Generated;
        routine.is_private = true;
        routine.binds_to_c = false;
        routine.binding = routine.call_text = "";
    }
}

} // namespace ebbtide::transform
