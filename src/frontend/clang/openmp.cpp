// OpenMP and OpenACC: the code is lowered as one thread runs it, and shared loops are marked independent
// where the directive proves that they are.
#include "frontend/clang/lower.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

bool has_word(const Node& directive, const std::string& word) {
    return (" " + directive.text + " ").find(" " + word + " ") != std::string::npos;
}

const Node* find_clause(const Node& directive, const std::string& name) {
    for (const Node* clause : std::span(directive.children).subspan(1))
        if (clause->text == name) return clause;
    return nullptr;
}

std::vector<const Declaration*> listed(const Node& directive, const std::set<std::string>& clauses) {
    std::vector<const Declaration*> variables;
    for (const Node* clause : std::span(directive.children).subspan(1)) {
        if (!clauses.contains(clause->text)) continue;
        for (const Node* item : clause->children)
            // The first variable of an item such as `a[0:n]` is the one that it lists.
            any_node(item, [&](const Node& node) {
                if (node.variable) variables.push_back(node.variable);
                return node.variable != nullptr;
            });
    }
    return variables;
}

/// The loops that the directive applies to, outermost first.
std::vector<const Node*> loops_of(const Node& directive) {
    std::vector<const Node*> loops;
    const bool has_loops = has_word(directive, "for") || has_word(directive, "simd") ||
                           has_word(directive, "loop") || has_word(directive, "distribute") ||
                           has_word(directive, "taskloop");
    const Node* collapse = find_clause(directive, "collapse");
    const std::size_t depth = !has_loops ? 0 : collapse ? (*collapse)[0].integer : 1;
    for (const Node* next = &directive[0]; loops.size() < depth;) {
        while (next->kind == Syntax::Block && next->children.size() == 1) next = next->children[0];
        if (next->kind != Syntax::For) break;
        loops.push_back(next);
        next = next->children[3];
    }
    return loops;
}

void add_variables(Lowering& l, const Place& place, ir::VarSet& found) {
    if (place.kind == Place::Offset) found.insert(pointer_in(l, place).var);
    if (place.at.var) found.insert(place.at.var);
    for (const Place& field : place.fields) add_variables(l, field, found);
}

bool may_change(Lowering& l, const Node& body, const Declaration& variable) {
    if (variable.type->kind == Type::Array)
        return !variable.type->is_const && !l.usage[&variable].is_only_indexed;
    return is_record(*variable.type) || l.usage[&variable].address_taken ||
           any_node(&body, [&](const Node& node) {
               return (node.kind == Syntax::Assign || is_increment(node)) && node[0].variable == &variable;
           });
}

bool has_handles(const Var& record) {
    return record->object && std::ranges::any_of(record->object->fields, [](const Var& field) {
               return ir::is_handle(field) || !field->links.empty() || has_handles(field);
           });
}

bool sets_pointers_of_record(const ir::Stmt& stmt) {
    return (stmt.kind == ir::Kind::Assign || stmt.kind == ir::Kind::Allocate) &&
           has_handles(stmt.target->var);
}

/// Whether it is in the set, or is a field of something there. What a field points at is not part of it.
bool is_among(const Var& var, const ir::VarSet& variables) {
    return variables.contains(var) || (var->owner && !ir::is_handle(var->field) &&
                                       var->field->links.empty() && is_among(var->owner, variables));
}

/// Whether the loop only reads each of `carried` and each shared scalar, or only accumulates into it.
bool keeps_iterations_apart(const ir::Stmt& loop, const ir::VarSet& carried) {
    ir::VarSet read;
    ir::VarSet accumulated;
    ir::VarSet changed;
    bool rebinds = false;
    const auto note = [&](const Expr& node) {
        if (node->var) (node->op == Op::Address ? changed : read).insert(node->var);
    };
    ir::for_each_stmt(loop.body, [&](const ir::Stmt& stmt) {
        // A private handle may point at shared elements, which a list of privates cannot express.
        rebinds = rebinds || stmt.kind == ir::Kind::Bind ||
                  (stmt.kind == ir::Kind::Call && stmt.target && stmt.target->op == Op::Address) ||
                  sets_pointers_of_record(stmt);
        ir::for_each_expr(stmt, [&](const Expr& expr) {
            if (&expr != &stmt.target) return ir::for_each_node(expr, note);
            (stmt.accumulate ? accumulated : changed).insert(expr->var);
            for (const Expr& subscript : expr->operands) ir::for_each_node(subscript, note);
        });
    });
    const auto is_watched = [&](const Var& var) {
        return !is_among(var, loop.parallel.privates) &&
               ((!ir::is_array(var) && !var->object) || is_among(var, carried));
    };
    return !rebinds && std::ranges::none_of(changed, is_watched) &&
           std::ranges::none_of(accumulated,
                                [&](const Var& var) { return is_watched(var) && read.contains(var); });
}

void settle(ir::Stmt& loop, const ir::VarSet& carried) {
    const bool steps_own_index = std::ranges::all_of(loop.otherwise, [&](const ir::Stmt& step) {
        return step.target && loop.parallel.privates.contains(step.target->var);
    });
    loop.parallel.independent = steps_own_index && keeps_iterations_apart(loop, carried);
    const ir::VarSet mentioned = ir::variables_of(loop.body);
    std::erase_if(loop.parallel.privates, [&](const Var& var) {
        return !loop.parallel.independent || (!ir::is_array(var) && !var->object) || !mentioned.contains(var);
    });
}

/// Allocating, testing and freeing an array passes no value through its elements.
void add_unshared_mentions(const Block& block, const std::map<int, ir::VarSet>& shared, ir::VarSet& found) {
    for (const ir::Stmt& stmt : block) {
        if (stmt.kind == ir::Kind::While && shared.contains(stmt.label)) continue;
        const bool is_storage = stmt.kind == ir::Kind::Allocate || stmt.kind == ir::Kind::Free;
        ir::for_each_expr(stmt, [&](const Expr& expr) {
            if (is_storage && &expr == &stmt.target) return;
            ir::for_each_node(expr, [&](const Expr& node) {
                if (node->var && node->op != Op::IsBound) ir::collect_variables(node, found);
            });
        });
        add_unshared_mentions(stmt.body, shared, found);
        add_unshared_mentions(stmt.otherwise, shared, found);
    }
}

/// A thread's own variable is private to an iteration if the region touches it in shared loops only.
/// If threads know their numbers, any other may hold one, and keep apart what one thread alone does not.
void settle_team(const std::map<int, ir::VarSet>& shared, const ir::VarSet& own, const ir::VarSet& carried,
                 bool tells_threads_apart, Block& region) {
    ir::VarSet outside = carried;
    add_unshared_mentions(region, shared, outside);
    ir::for_each_stmt(region, [&](ir::Stmt& loop) {
        if (loop.kind != ir::Kind::While || !shared.contains(loop.label)) return;
        ir::VarSet watched = shared.at(loop.label);
        watched.insert(carried.begin(), carried.end());
        const ir::VarSet mentioned = ir::variables_of(loop.body);
        const auto may_hold_number = [&](const Var& var) {
            return outside.contains(var) && mentioned.contains(var);
        };
        if (tells_threads_apart && std::ranges::any_of(own, may_hold_number)) {
            loop.parallel = {};
            return;
        }
        for (const Var& var : own)
            (outside.contains(var) || watched.contains(var) ? watched : loop.parallel.privates).insert(var);
        settle(loop, watched);
    });
}

bool has_order(Lowering& l, const Node& directive) {
    if (find_clause(directive, "ordered") || find_clause(directive, "safelen")) return true;
    return any_node(&directive[0], [&](const Node& node) {
        if (node.kind == Syntax::Directive && has_word(node, "atomic"))
            return !l.accumulating_atomics.contains(&node);
        return synchronises(node) || (node.function && l.linker.synchronises(*node.function));
    });
}

bool tells_threads_apart(const Lowering& l, const Node& directive) {
    return any_node(&directive[0], [&](const Node& node) {
        return (node.function &&
                (node.function->name == "omp_get_thread_num" || l.linker.synchronises(*node.function))) ||
               (node.variable && node.variable->is_thread_local);
    });
}

/// One thread would do only its own share of work that is divided by some other count.
void refuse_fixed_shares(const Node& region) {
    const auto calls = [&](const std::string& name) {
        return any_node(&region[0], [&](const Node& node) { return callee_name(node) == name; });
    };
    const auto shares_work = [](const Node& node) {
        return node.kind == Syntax::Directive && (has_word(node, "for") || has_word(node, "loop") ||
                                                  has_word(node, "sections") || has_word(node, "task"));
    };
    if (calls("omp_get_thread_num") && !calls("omp_get_num_threads") && !any_node(&region, shares_work))
        refuse(region.position,
               "this region divides its work by 'omp_get_thread_num' without asking how many threads it has",
               "call 'omp_get_num_threads' inside the region, or let '#pragma omp for' share the loop");
}

/// A loop of `acc kernels` is left to the compiler unless it says otherwise.
bool is_independent_acc_loop(const Lowering& l, const Node& directive) {
    if (find_clause(directive, "independent")) return true;
    const bool is_in_parallel =
        has_word(directive, "parallel") || (!has_word(directive, "kernels") && l.in_acc_parallel);
    return is_in_parallel && !find_clause(directive, "seq") && !find_clause(directive, "auto");
}

/// OpenACC gives each thread its own index of every loop.
std::vector<const Node*> loops_with_own_index(const Node& directive) {
    if (!has_word(directive, "acc") || !has_word(directive, "loop")) return loops_of(directive);
    std::vector<const Node*> loops;
    any_node(&directive[0], [&](const Node& node) {
        const Declaration* index =
            node.kind == Syntax::For && node.children[0] && node[0].kind == Syntax::Assign
                ? node[0][0].variable
                : nullptr;
        const auto declares_it = [&](const Node& other) {
            return other.kind == Syntax::Declare &&
                   std::ranges::any_of(other.children,
                                       [&](const Node* item) { return item->variable == index; });
        };
        if (index && !any_node(&directive[0], declares_it)) loops.push_back(&node);
        return false;
    });
    return loops;
}

void lower_atomic(Lowering& l, const Node& directive, Block& out) {
    Block update = lower_block(l, &directive[0]);
    if (!update.empty() && update.back().accumulate && !find_clause(directive, "capture"))
        l.accumulating_atomics.insert(&directive);
    ir::append(out, std::move(update));
}

/// Gives the region its own copies. `carried` receives the variables that pass values between iterations.
std::map<const Declaration*, Place> privatise(Lowering& l, const Node& directive, ir::VarSet& carried,
                                              Block& out) {
    std::map<const Declaration*, Place> outer;
    const auto kept = listed(directive, {"lastprivate", "linear", "reduction"});
    const auto is_kept = [&](const Declaration* variable) { return std::ranges::count(kept, variable) > 0; };
    const auto renew = [&](const Declaration* variable) {
        if (is_kept(variable) || !outer.emplace(variable, place_of(l, *variable, l.position)).second)
            return false;
        l.places[variable] = make_storage(l, *variable, out);
        return true;
    };
    for (const Declaration* variable : kept) add_variables(l, place_of(l, *variable, l.position), carried);
    for (const Declaration* variable : listed(directive, {"firstprivate"})) {
        const std::size_t before = l.locals.size();
        if (!may_change(l, directive[0], *variable) || !renew(variable)) continue;
        carried.insert(l.locals.begin() + static_cast<std::ptrdiff_t>(before), l.locals.end());
        copy_object(l, l.places.at(variable), outer.at(variable), *variable->type, out);
    }
    for (const Declaration* variable : listed(directive, {"private"})) renew(variable);
    // The index of a `simd` loop keeps its last value, and a loop that is not shared is as it stands.
    if (!has_word(directive, "simd") &&
        (!has_word(directive, "acc") || is_independent_acc_loop(l, directive)))
        for (const Node* loop : loops_with_own_index(directive))
            if (const Node* start = loop->children[0];
                start && start->kind == Syntax::Assign && (*start)[0].variable)
                renew((*start)[0].variable);
    return outer;
}

} // namespace

void lower_directive(Lowering& l, const Node& directive, Block& out) {
    if (!directive.children[0]) return;
    if (has_word(directive, "atomic")) return lower_atomic(l, directive, out);
    const bool is_acc = has_word(directive, "acc");
    const bool starts_team =
        has_word(directive, "parallel") || has_word(directive, "teams") || has_word(directive, "kernels");
    if (starts_team) attempt(l, [&] { refuse_fixed_shares(directive); });
    const bool shares_loops = !is_acc || is_independent_acc_loop(l, directive);
    const int is_acc_loop = is_acc && shares_loops && has_word(directive, "loop") ? 1 : 0;
    const auto first_own = static_cast<std::ptrdiff_t>(l.locals.size());
    Block region;
    ir::VarSet carried;
    l.scopes.emplace_back();
    const auto outer_places = privatise(l, directive, carried, region);
    std::map<int, ir::VarSet> shared;
    if (starts_team) std::swap(shared, l.shared_loops);
    if (starts_team) l.teams.push_back(static_cast<std::size_t>(first_own));
    const bool was_in_acc_parallel = l.in_acc_parallel;
    if (starts_team) l.in_acc_parallel = is_acc && has_word(directive, "parallel");
    l.open_acc_loops += is_acc_loop;
    lower_statement(l, directive[0], region);
    l.open_acc_loops -= is_acc_loop;
    l.in_acc_parallel = was_in_acc_parallel;
    if (starts_team) l.teams.pop_back();
    if (starts_team) std::swap(shared, l.shared_loops);
    // Each gang has its own copy of these, so the iterations that one gang runs may share them.
    if (is_acc_loop != 0 && !starts_team && l.open_acc_loops == 0 && !l.teams.empty())
        carried.insert(l.locals.begin() + static_cast<std::ptrdiff_t>(l.teams.back()),
                       l.locals.begin() + first_own);
    close_scope(l, region);
    for (const auto& [variable, place] : outer_places) l.places[variable] = place;

    const ir::VarSet own(l.locals.begin() + first_own, l.locals.end());
    std::set<int> labels;
    if (shares_loops && !has_order(l, directive))
        for (const Node* loop : loops_of(directive)) labels.insert(l.loop_labels[loop]);
    ir::for_each_stmt(region, [&](ir::Stmt& loop) {
        if (loop.kind != ir::Kind::While || !labels.contains(loop.label)) return;
        std::ranges::copy_if(own, std::inserter(loop.parallel.privates, loop.parallel.privates.end()),
                             [&](const Var& var) { return !carried.contains(var); });
        // A loop that no team of this function claims stays serial: its arguments may be a thread's own.
        if (starts_team || is_acc || directive.text == "simd")
            settle(loop, carried);
        else
            l.shared_loops[loop.label] = carried;
    });
    if (starts_team) settle_team(shared, own, carried, tells_threads_apart(l, directive), region);
    ir::append(out, std::move(region));
}

} // namespace ebbtide::frontend::c
