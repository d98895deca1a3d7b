// OpenMP and DO CONCURRENT: the meaning on one thread, plus what the user says about independence.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

/// The directive with its clauses, or the DO CONCURRENT statement with its locality.
const Node& heading_of(const Node& construct) { return construct.children.front(); }

bool directive_has(const Node& construct, std::string_view word) {
    if (!is(construct, "OpenMPConstruct") || construct.children.empty() ||
        heading_of(construct).children.empty())
        return false;
    return heading_of(construct).children.front().text.find(word) != std::string_view::npos;
}

bool is_concurrent(const Node& node) {
    return is(node, "DoConstruct") && child(heading_of(node), "LoopControl::Concurrent");
}

bool has_data_clauses(const Node& node) {
    return is(node, "OpenMPLoopConstruct") || is(node, "OpenMPBlockConstruct") ||
           is(node, "OpenMPSectionsConstruct") || is_concurrent(node);
}

std::vector<const Symbol*> listed(const Node& construct, std::initializer_list<std::string_view> clauses) {
    std::vector<const Symbol*> symbols;
    for (const std::string_view kind : clauses)
        for (const Node* clause : outermost(heading_of(construct), kind))
            for (const Node* name : outermost(*clause, "Name"))
                if (name->symbol && is_variable(*name->symbol)) symbols.push_back(name->symbol);
    return symbols;
}

bool default_is(const Node& construct, std::string_view sharing) {
    const Nodes defaults = outermost(heading_of(construct), "OmpClause::Default");
    return !defaults.empty() && defaults[0]->text.find(sharing) != std::string_view::npos;
}

void note_exposed(const Context& context, const Node& code, Symbols hidden, Symbols& exposed) {
    const auto expose = [&](const Symbol* symbol) {
        if (symbol && !hidden.contains(symbol)) exposed.insert(symbol);
    };
    if (has_data_clauses(code)) {
        const Privates privates = privates_of(code);
        std::ranges::for_each(privates.initialised, expose);
        hidden.insert(privates.symbols.begin(), privates.symbols.end());
    }
    if (do_index(code)) {
        const Node& control = *child(heading_of(code), "LoopControl");
        for (const Node* bound : children(control, "Expr")) note_exposed(context, *bound, hidden, exposed);
        hidden.insert(do_index(code));
    }
    for (const Node& part : code.children)
        walk(part, [&](const Node& node) {
            if (has_data_clauses(node) || do_index(node)) {
                note_exposed(context, node, hidden, exposed);
                return false;
            }
            if (!is(node, "AllocateObject")) expose(node.symbol);
            const Symbol* callee = is_call(node) ? callee_of(node) : nullptr;
            if (const Procedure* source = callee ? source_of(context.global.catalogue, *callee) : nullptr)
                exposed.insert(source->captured.begin(), source->captured.end());
            return true;
        });
    expose(code.symbol);
}

bool outer_value_matters(const Context& context, const Symbol* symbol, const Var& var) {
    return context.exposed.contains(symbol) || context.active_indices.contains(var) ||
           symbol->has("TARGET") || var->scope != ir::Scope::Local || symbol->has("Result");
}

Var private_copy(Context& context, const Var& outer, bool initialised) {
    const Value value = whole(outer);
    ir::Variable properties{
        .name = outer->name, .type = outer->type, .shape = outer->shape, .position = outer->position};
    properties.object = outer->object;
    properties.unit_dimensions = outer->unit_dimensions;
    properties.is_target = outer->is_target;
    if (ir::is_handle(outer) || outer->assumed_shape) {
        properties.storage = outer->assumed_shape ? ir::Storage::Allocatable : outer->storage;
        if (value.is_array()) properties.shape.assign(outer->shape.size(), {});
    }
    Var copy = ir::make_variable(std::move(properties));
    if (copy->storage == ir::Storage::Pointer) {
        if (initialised) emit(context, ir::bind(copy, ir::address(outer)));
        return copy;
    }
    if (value.is_array() && !value.axes.back().extent)
        unsupported(context, "the extent of the private array '" + outer->name + "' is not known",
                    "use a local array");
    if (outer->object &&
        (outer->object->is_polymorphic || outer->object->spelling.text.find('*') != std::string::npos))
        unsupported(context,
                    "the type of the private variable '" + outer->name + "' is known only at run time",
                    "use a local variable");
    ir::Block start = block_of(context, [&] {
        if (ir::is_handle(copy))
            emit(context, allocation(whole(copy), dimensions_of(value.axes)));
        else
            begin_life(context, whole(copy));
        if (initialised) copy_elements(context, whole(copy), value);
    });
    if (ir::is_handle(outer))
        emit(context, ir::if_then(ir::is_bound(outer), std::move(start)));
    else
        emit(context, std::move(start));
    if (needs_release(copy)) context.to_free.push_back(copy);
    return copy;
}

bool is_part_of(const Var& part, const Var& var) { return part == var || ir::is_within(part, var); }

bool names(const Expr& expr, const Var& var) {
    return ir::any_node(expr, [&](const Expr& node) {
        return node->var && (is_part_of(node->var, var) || is_part_of(var, node->var));
    });
}

bool is_only_accumulated(const ir::Block& body, const Var& var) {
    return !ir::any_stmt(body, [&](const ir::Stmt& stmt) {
        bool used = stmt.index == var;
        ir::for_each_expr(stmt, [&](const Expr& expr) {
            used = used || (names(expr, var) &&
                            !(stmt.accumulate && expr == stmt.target && is_part_of(expr->var, var)));
        });
        return used;
    });
}

/// DO CONCURRENT lets iterations share an array as scratch, which the IR's independence does not.
bool is_written_by_index(const ir::Stmt& loop, const Var& array) {
    return !ir::any_stmt(loop.body, [&](const ir::Stmt& stmt) {
        Exprs places = stmt.arguments;
        places.push_back(stmt.target);
        return std::ranges::any_of(places, [&](const Expr& place) {
            return place && place->var == array && !mentions(place, loop.index);
        });
    });
}

/// Whether each member of `record` that the loop assigns is an array, or a sum.
bool assigns_only_arrays(const ir::Stmt& loop, const Var& record) {
    return !ir::any_stmt(loop.body, [&](const ir::Stmt& stmt) {
        if (ir::intersects(stmt.written, {record})) return true;
        if (!stmt.target || !is_part_of(stmt.target->var, record)) return false;
        const bool is_fixed = std::ranges::all_of(stmt.target->operands, [](const Expr& subscript) {
            return ir::integer_value(subscript).has_value();
        });
        return is_fixed && !is_only_accumulated(loop.body, stmt.target->var);
    });
}

/// What the `critical` and `atomic` constructs in it may write.
Symbols written_under_lock(const Context& context, const Node& construct) {
    Symbols written;
    walk(construct, [&](const Node& node) {
        if (!is_lock(node)) return true;
        Usage usage = usage_of(context.global.catalogue, node);
        written.merge(usage.written);
        written.merge(usage.escaped);
        return false;
    });
    return written;
}

struct LoopFacts {
    const Node& construct;
    Usage usage;
    Symbols own;     ///< Private to each iteration.
    Symbols exposed; ///< Around the construct.
    Symbols locked;
};

/// Whether what the loop does to `symbol` fits the IR's independence. Lists it if it is a private array.
bool fits_independence(Context& context, const LoopFacts& facts, const Symbol* symbol, ir::Stmt& loop) {
    if (symbol->scope->kind == "Forall" || symbol->scope->kind == "ImpliedDos") return true;
    if (!context.variables.contains(symbol))
        return !is_concurrent(facts.construct) && !facts.locked.contains(symbol);
    const Var var = context.variables.at(symbol);
    if (loop.parallel.privates.contains(var)) return true;
    const auto mentions_in = [&](const Usage& usage) {
        return usage.mentions.contains(symbol) ? usage.mentions.at(symbol) : 0;
    };
    const bool is_local = var->scope == ir::Scope::Local && !symbol->has("Result");
    // A thread's own variable carries values between its iterations if the region uses it elsewhere.
    const bool per_thread = context.privates.contains(symbol) && !facts.own.contains(symbol);
    const bool confined = context.region && directive_has(facts.construct, "do") &&
                          mentions_in(*context.region) == mentions_in(facts.usage);
    if (per_thread && facts.exposed.contains(symbol) && !confined) return is_only_accumulated(loop.body, var);
    if (per_thread || facts.own.contains(symbol)) {
        if (ir::is_array(var) || var->object) loop.parallel.privates.insert(var);
        return true;
    }
    if (is_only_accumulated(loop.body, var)) return true;
    if (facts.locked.contains(symbol)) return false;
    if (std::ranges::count(listed(facts.construct, {"OmpClause::Reduction", "LocalitySpec::Reduce"}),
                           symbol) > 0)
        return false;
    if (has_form(var->object, ir::ObjectType::Form::Record))
        return !is_concurrent(facts.construct) && !facts.usage.rebound.contains(symbol) &&
               assigns_only_arrays(loop, var);
    if (!symbol->bounds.empty())
        return !facts.usage.rebound.contains(symbol) &&
               (!is_concurrent(facts.construct) || is_written_by_index(loop, var));
    if (is_local && !facts.exposed.contains(symbol)) return true;
    // Under `simd` or DO CONCURRENT, a scalar that nothing else uses is scratch without a clause.
    return is_local && mentions_in(facts.usage) == mentions_in(context.procedure.usage);
}

/// Whether the construct lets iterations depend on each other in ways that its variables do not show.
bool may_be_ordered(const Context& context, const Node& construct, const Usage& usage) {
    for (const char* clause :
         {"OmpClause::Ordered", "OmpClause::Safelen", "OmpClause::Linear", "OmpClause::Lastprivate"})
        if (!outermost(heading_of(construct), clause).empty()) return true;
    for (const Symbol* symbol : privates_of(construct).initialised)
        if (usage.may_write(symbol)) return true;
    // Each thread has its own, which lasts from one of its iterations to the next.
    bool ordered = std::ranges::any_of(
        usage.mentions, [](const auto& entry) { return entry.first->has("OmpThreadprivate"); });
    walk(construct, [&](const Node& node) {
        const Symbol* callee = is_call(node) ? callee_of(node) : nullptr;
        const bool may_lock = callee && !is_intrinsic(*callee) && !callee->has("PURE") &&
                              !callee->has("ELEMENTAL") &&
                              (context.global.catalogue.has_locks || callee->name.starts_with("omp_"));
        ordered =
            ordered || (is_lock(node) && is(node, "OmpBlockDirective")) || may_lock || is_input_output(node);
        return !ordered;
    });
    return ordered;
}

/// Allocating or freeing an array between the loops of a region passes no value through its elements.
void discount_allocations(const Node& block, Usage& region) {
    walk(block, [&](const Node& node) {
        if (is(node, "OpenMPLoopConstruct")) return false;
        if (is(node, "AllocateStmt")) return outermost(node, "AllocOpt::Source").empty();
        if (!is(node, "AllocateObject")) return true;
        --region.mentions[base_symbol(node)];
        return false;
    });
}

std::size_t collapsed_depth(const Node& construct) {
    for (const Node* clause : outermost(heading_of(construct), "OmpClause::Collapse"))
        if (const auto& depth = clause->children.front().constant) return depth->integers.front();
    return 1;
}

void lower_contents(Context& context, const Node& construct) {
    for (const Node& part : construct.children)
        walk(part, [&](const Node& node) {
            if (is(node, "Block"))
                emit(context, lower_block(context, node));
            else if (is(node, "AssignmentStmt") || is(node, "DoConstruct"))
                lower_statement(context, node);
            else
                return true;
            return false;
        });
}

std::optional<Op> reduction_operator(const Node& clause) {
    const auto head = clause.text.substr(0, clause.text.find(':'));
    for (const auto& [word, op] : {std::pair("max", Op::Max), std::pair("min", Op::Min),
                                   std::pair("*", Op::Mul), std::pair("+", Op::Add), std::pair("-", Op::Add)})
        if (head.find(word) != std::string_view::npos) return op;
    return std::nullopt;
}

/// A region may assign its copy of a reduction variable, which is then combined with the outer value.
void with_reductions(Context& context, const Node& construct, const Action& lower) {
    const Nodes clauses = outermost(heading_of(construct), "OmpClause::Reduction");
    if (clauses.empty()) return lower();
    ir::Block region = block_of(context, lower);
    ir::Block combining;
    for (const Node* clause : clauses)
        for (const Node* name : outermost(*clause, "Name")) {
            const std::optional<Op> op = reduction_operator(*clause);
            if (!op || !name->symbol || !is_variable(*name->symbol)) continue;
            const Value own = whole(variable(context, *name->symbol));
            if (own.object || (op == Op::Add && is_only_accumulated(region, own.var))) continue;
            const Value outer = copy_of(context, own, own.var->name + "_outer");
            if (op == Op::Add || op == Op::Mul)
                copy_elements(context, own, scalar_value(ir::number(op == Op::Mul ? 1 : 0, own.type)));
            const Value both =
                elementwise({outer, own}, own.type, [op](const Exprs& x) { return ir::apply(*op, x); });
            for (ir::Stmt& stmt : block_of(context, [&] { copy_elements(context, own, both); }))
                combining.push_back(std::move(stmt));
        }
    emit(context, std::move(region));
    emit(context, std::move(combining));
}

} // namespace

Privates privates_of(const Node& construct) {
    Privates privates{listed(construct, {"OmpClause::Private", "LocalitySpec::Local"})};
    for (const Symbol* symbol : listed(construct, {"OmpClause::Firstprivate", "LocalitySpec::LocalInit"})) {
        privates.symbols.push_back(symbol);
        privates.initialised.insert(symbol);
    }
    const bool all = default_is(construct, "private");
    if (directive_has(construct, "parallel"))
        walk(construct, [&](const Node& node) {
            if (do_index(node)) privates.symbols.push_back(do_index(node));
            const Symbol* symbol = node.symbol;
            if (!all || !symbol || !symbol->has("ObjectEntity") || symbol->has("PARAMETER") ||
                is_component(*symbol) || symbol->has("OmpThreadprivate"))
                return !is(node, "Keyword");
            privates.symbols.push_back(symbol);
            if (default_is(construct, "firstprivate")) privates.initialised.insert(symbol);
            return true;
        });
    const Node* loop = is(construct, "OpenMPLoopConstruct") ? child(construct, "DoConstruct") : nullptr;
    if (loop && do_index(*loop) && !directive_has(construct, "simd"))
        privates.symbols.push_back(do_index(*loop));

    const auto shared = listed(construct, {"OmpClause::Shared", "OmpClause::Reduction",
                                           "OmpClause::Lastprivate", "OmpClause::Linear"});
    Symbols seen(shared.begin(), shared.end());
    std::erase_if(privates.symbols, [&](const Symbol* symbol) {
        return !seen.insert(symbol).second || symbol->scope->kind == "Forall" ||
               symbol->scope->kind == "ImpliedDos";
    });
    return privates;
}

Symbols exposed_in(const Context& context, const Node& code) {
    Symbols exposed;
    note_exposed(context, code, {}, exposed);
    return exposed;
}

void with_privates(Context& context, const Node& construct, const Action& lower) {
    const Privates privates = privates_of(construct);
    const Usage usage = usage_of(context.global.catalogue, construct);
    const Scoped known_privates(context.privates);
    std::vector<std::pair<const Symbol*, Var>> replaced;
    for (const Symbol* symbol : privates.symbols) {
        if (!usage.may_write(symbol)) continue;
        context.privates.insert(symbol);
        // One that a BLOCK inside declares is new anyway.
        if (symbol->scope->kind == "BlockConstruct" && !context.variables.contains(symbol)) continue;
        const Var outer = variable(context, *symbol);
        if (!outer_value_matters(context, symbol, outer)) continue;
        const Var copy = private_copy(context, outer, privates.initialised.contains(symbol));
        context.symbols[copy] = symbol;
        context.variables[symbol] = copy;
        replaced.emplace_back(symbol, outer);
    }
    attempt(context, lower);
    for (const auto& [symbol, outer] : replaced) context.variables[symbol] = outer;
}

void lower_parallel_loop(Context& context, const Node& construct, std::size_t depth, const Action& lower) {
    const std::vector<const Symbol*> own = privates_of(construct).symbols;
    const LoopFacts facts{construct,
                          usage_of(context.global.catalogue, construct),
                          {own.begin(), own.end()},
                          context.exposed,
                          written_under_lock(context, construct)};
    with_privates(context, construct, [&] {
        const std::size_t known_arrays = context.inner_arrays.size();
        const std::size_t known_statements = context.out->size();
        lower();
        if (context.out->size() == known_statements || may_be_ordered(context, construct, facts.usage))
            return;
        ir::Stmt* loop = &context.out->back();
        for (std::size_t level = 0; level < depth && loop->kind == ir::Kind::For; ++level) {
            const ir::VarSet inside = ir::variables_of(loop->body);
            for (std::size_t k = known_arrays; k < context.inner_arrays.size(); ++k)
                if (inside.contains(context.inner_arrays[k]))
                    loop->parallel.privates.insert(context.inner_arrays[k]);
            const auto fits = [&](const Symbol* symbol) {
                return fits_independence(context, facts, symbol, *loop);
            };
            loop->parallel.independent = std::ranges::all_of(facts.usage.written, fits) &&
                                         std::ranges::all_of(facts.usage.escaped, fits);
            if (!loop->parallel.independent) loop->parallel = {};
            if (loop->body.size() != 1) break;
            loop = &loop->body.front();
        }
    });
}

void lower_openmp(Context& context, const Node& construct) {
    if (!has_data_clauses(construct)) return lower_contents(context, construct);
    if (directive_has(construct, "task"))
        unsupported(context, "OpenMP tasks are not supported",
                    "use '!$omp parallel do', or give -fno-openmp");
    const Node* loop = is(construct, "OpenMPLoopConstruct") ? child(construct, "DoConstruct") : nullptr;
    const bool starts_threads = directive_has(construct, "parallel");
    // Outside a region that is in view, every local is a thread's own without being listed.
    const bool orphaned = !starts_threads && !context.in_parallel && directive_has(construct, "do");
    const Scoped in_parallel(context.in_parallel, context.in_parallel || starts_threads);
    const auto lower_inside = [&] {
        const Scoped exposed(context.exposed);
        for (const Symbol* symbol : privates_of(construct).symbols) context.exposed.erase(symbol);
        for (const Node& part : construct.children)
            if (&part != &heading_of(construct)) context.exposed.merge(exposed_in(context, part));
        lower_contents(context, construct);
    };
    Usage region;
    if (const Node* block = starts_threads ? child(construct, "Block") : nullptr) {
        region = usage_of(context.global.catalogue, *block);
        discount_allocations(*block, region);
        for (const Symbol* symbol : privates_of(construct).initialised) ++region.mentions[symbol];
    }
    const Scoped in_region(context.region, starts_threads ? &region : context.region);
    if (!loop)
        return with_reductions(context, construct, [&] { with_privates(context, construct, lower_inside); });
    if (orphaned) return with_privates(context, construct, lower_inside);
    lower_parallel_loop(context, construct, collapsed_depth(construct), lower_inside);
}

} // namespace ebbtide::frontend::fortran
