// Chooses the lowering of each statement; branches, ASSOCIATE and BLOCK.
#include "frontend/fortran/passive.h"

#include <algorithm>
#include <utility>

namespace ebbtide::frontend::fortran {
namespace {

void lower_if_statement(Context& context, const Node& statement) {
    const Expr condition = lower_closed(context, statement.children[0]);
    forget_released(context, statement);
    const Scoped allocated(context.allocated);
    emit(context,
         ir::if_then(condition, block_of(context, [&] { lower_statement(context, statement.children[1]); })));
}

/// `arm` has a statement and a block; so has each of the construct's children from `next` on, but the last.
void lower_if_arms(Context& context, const Node& construct, const Node& arm, std::size_t next) {
    const Node* test = child(arm.children[0], "Expr");
    if (!test) return emit(context, lower_block(context, arm.children[1], &construct.children.back()));
    const Scoped position(context.position, arm.children[0].position);
    Expr condition = ir::boolean(true);
    attempt(context, [&] { condition = lower_closed(context, *test); });
    ir::Block body = lower_block(context, arm.children[1], &construct.children.back());
    ir::Block otherwise = block_of(context, [&] {
        if (next + 1 < construct.children.size())
            lower_if_arms(context, construct, construct.children[next], next + 1);
    });
    emit(context, ir::if_then(condition, std::move(body), std::move(otherwise)));
}

void lower_if(Context& context, const Node& construct) { lower_if_arms(context, construct, construct, 2); }

Expr case_matches(Context& context, const Expr& selector, const Node& range) {
    const auto test = [&](Op op, const Node& bound) {
        if (is(bound, "Absent")) return ir::boolean(true);
        const Expr limit = lower_scalar(context, bound);
        return selector->type == ir::Type::Object ? compare_strings(op, selector, limit)
                                                  : ir::apply(op, {selector, limit});
    };
    if (!is(range, "Range")) return test(Op::Equal, range);
    return ir::both(test(Op::GreaterEqual, range.children[0]), test(Op::LessEqual, range.children[1]));
}

void lower_select(Context& context, const Node& construct) {
    Expr selector = lower_closed(context, *child(construct.children[0], "Expr"));
    if (selector->op > Op::Load && selector->type != ir::Type::Object)
        selector = remember(context, "choice", selector);
    ir::Block branches;
    ir::Block rest;
    for (const Node* arm : children(construct, "CaseConstruct::Case")) {
        const Nodes ranges = outermost(arm->children[0], "CaseValueRange");
        Expr matches = ir::boolean(false);
        for (const Node* range : ranges)
            matches = ir::apply(Op::Or, {matches, case_matches(context, selector, *range)});
        ir::Block body = lower_block(context, arm->children[1], &construct.children.back());
        if (ranges.empty())
            rest = std::move(body);
        else
            branches.push_back(ir::if_then(matches, std::move(body), {}, arm->children[0].position));
    }
    for (; !branches.empty(); branches.pop_back()) {
        branches.back().otherwise = std::exchange(rest, {});
        rest.push_back(std::move(branches.back()));
    }
    emit(context, std::move(rest));
}

void lower_associate(Context& context, const Node& construct) {
    const Usage usage = usage_of(context.global.catalogue, construct.children[1]);
    const Scoped aliases(context.aliases);
    for (const Node* association : children(construct.children[0], "Association")) {
        const Symbol* name = association->children[0].symbol;
        context.aliases[name] = lower_selector(context, association->children[1], name->name, usage);
    }
    emit(context, lower_block(context, construct.children[1], &construct.children.back()));
}

/// The routine is lowered for each rank that it is given, so only one arm is left.
void lower_select_rank(Context& context, const Node& construct) {
    const Value selector = lower_designator(context, construct.children.front().children.back());
    const Node* chosen = nullptr;
    for (const Node* arm : children(construct, "SelectRankConstruct::RankCase")) {
        const Node& rank = arm->children.front().children.front();
        if (rank.constant ? rank.constant->integers.front() == std::ssize(selector.axes)
                          : !chosen && is(rank, "Default"))
            chosen = arm;
    }
    if (!chosen) return;
    const Scoped aliases(context.aliases);
    if (const Symbol* name = guarded_symbol(construct, *chosen)) context.aliases[name] = selector;
    emit(context, lower_block(context, chosen->children.back(), &construct.children.back()));
}

void lower_block_construct(Context& context, const Node& construct) {
    const Node& body = *child(construct, "Block");
    const Usage usage = usage_of(context.global.catalogue, body);
    const std::vector<Var> owned = declare_locals(context, construct.children[1], usage);
    context.to_free.insert(context.to_free.end(), owned.begin(), owned.end());
    emit(context, lower_block(context, body, &construct.children.back()));
}

/// A construct that is no loop becomes Labelled if an EXIT names it.
template <void (*lower)(Context&, const Node&)> void lower_exitable(Context& context, const Node& construct) {
    ir::Stmt labelled{.kind = ir::Kind::Labelled};
    labelled.label = within_construct(
        context, construct, [&] { labelled.body = block_of(context, [&] { lower(context, construct); }); });
    if (labelled.label == 0) return emit(context, std::move(labelled.body));
    emit(context, std::move(labelled));
}

void lower_call_statement(Context& context, const Node& call) {
    const Symbol* callee = callee_of(call);
    if (callee && is_intrinsic(*callee) && callee->name == "move_alloc")
        return lower_move_alloc(context, call);
    const bool is_plain_intrinsic = callee && callee->has("INTRINSIC") && !is_in_module(*callee);
    if (is_plain_intrinsic) return lower_opaque(context, call);
    if (callee && is_intrinsic(*callee))
        unsupported(context, "the intrinsic '" + callee->name + "' is not supported",
                    "call it in a routine of its own");
    lower_call(context, call);
}

void lower_return(Context& context, const Node& statement) {
    // The null symbol is the `*` among the dummy arguments.
    if (!statement.children.empty() && context.variables.contains(nullptr))
        emit(context, ir::assign(ir::load(context.variables.at(nullptr)),
                                 lower_scalar(context, statement.children[0])));
    emit(context, ir::Stmt{.kind = ir::Kind::Return});
}

void lower_nothing(Context&, const Node&) {}

void dispatch(Context& context, const Node& statement) {
    static const std::map<std::string_view, void (*)(Context&, const Node&)> lowerings = {
        {"AssignmentStmt", lower_assignment},
        {"PointerAssignmentStmt", lower_pointer_assignment},
        {"AllocateStmt", lower_allocate},
        {"DeallocateStmt", lower_deallocate},
        {"NullifyStmt", lower_nullify},
        {"WhereStmt", lower_where},
        {"WhereConstruct", lower_where},
        {"ForallStmt", lower_forall},
        {"ForallConstruct", lower_forall},
        {"CallStmt", lower_call_statement},
        {"IfStmt", lower_if_statement},
        {"IfConstruct", lower_exitable<lower_if>},
        {"CaseConstruct", lower_exitable<lower_select>},
        {"AssociateConstruct", lower_exitable<lower_associate>},
        {"BlockConstruct", lower_exitable<lower_block_construct>},
        {"SelectTypeConstruct", lower_exitable<lower_select_type>},
        {"SelectRankConstruct", lower_exitable<lower_select_rank>},
        {"DoConstruct", lower_do},
        {"ExitStmt", lower_jump},
        {"CycleStmt", lower_jump},
        {"GotoStmt", lower_jump},
        {"ComputedGotoStmt", lower_jump},
        {"ArithmeticIfStmt", lower_jump},
        {"ReturnStmt", lower_return},
        {"OpenMPConstruct", lower_openmp},
        {"RejectedStmt", lower_rejected},
        {"ContinueStmt", lower_nothing},
        {"EndDoStmt", lower_nothing},
        {"FormatStmt", lower_nothing},
        {"DataStmt", lower_nothing},
        {"NamelistStmt", lower_nothing},
        {"CompilerDirective", lower_nothing},
    };
    for (const std::string_view kind : statement.kinds)
        if (const auto found = lowerings.find(kind); found != lowerings.end())
            return found->second(context, statement);
    if (is_input_output(statement)) return lower_opaque(context, statement);
    unsupported(context, "this statement is not supported",
                "move it into a routine that carries no derivative");
}

/// Whether it plainly changes no real, and lets no address of one escape.
bool has_passive_effects(const Context& context, const Node& statement) {
    if (!is(statement, "AssignmentStmt") && !is(statement, "CallStmt")) return false;
    const Usage usage = usage_of(context.global.catalogue, statement);
    const auto is_active = [](const Symbol* symbol) {
        return holds_reals(symbol->has("DerivedType") ? DataType{Category::Derived, 0, symbol}
                                                      : symbol->type);
    };
    const auto is_active_whole = [&](const Symbol* symbol) {
        return !symbol->type.derived && is_active(symbol);
    };
    const auto takes_address = [](const auto& entry) {
        return entry.first->name == "loc" || entry.first->name.ends_with("c_loc");
    };
    return usage.rebound.empty() && std::ranges::none_of(usage.written, is_active_whole) &&
           std::ranges::none_of(usage.escaped, is_active_whole) &&
           std::ranges::none_of(usage.parts_written, is_active) &&
           std::ranges::none_of(usage.mentions, takes_address);
}

ir::Block lower_or_keep(Context& context, const Node& statement) {
    try {
        return block_of(context, [&] { dispatch(context, statement); });
    } catch (const ir::Refusal& refusal) {
        if (!has_passive_effects(context, statement)) throw;
        try {
            return block_of(context, [&] { lower_opaque(context, statement); });
        } catch (const ir::Refusal&) {
            throw refusal;
        }
    }
}

} // namespace

void lower_statement(Context& context, const Node& statement) {
    const Scoped position(context.position, statement.position.file ? statement.position : context.position);
    attempt(context, [&] { emit(context, lower_or_keep(context, statement)); });
}

} // namespace ebbtide::frontend::fortran
