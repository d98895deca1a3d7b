// Procedures as values: arguments and pointers.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

ir::Snippet naming(const Context& context, const Symbol& procedure) {
    const Procedure* source = source_of(context.global.catalogue, procedure);
    if ((source && source->host) || is_intrinsic(procedure))
        unsupported(context,
                    "'" + procedure.name +
                        "' is an internal or intrinsic procedure that is used as a value, which is not "
                        "supported here",
                    "wrap it in a module procedure");
    const Symbol& defined = source ? *source->symbol : procedure;
    if (!is_in_module(defined)) {
        const DataType& result = defined.result ? defined.result->type : defined.type;
        const char* word = result.category == Category::Real      ? "real"
                           : result.category == Category::Integer ? "integer"
                                                                  : "logical";
        const std::string type =
            ir_type(result) ? std::string(word) + "(" + std::to_string(result.kind) + "), " : "";
        return {defined.name, {}, {type + "external :: " + defined.name}};
    }
    return {import_of(defined).name, {import_of(defined)}};
}

/// The dummy procedures that `callee` can call: its own, then its host's.
std::vector<const Symbol*> procedure_dummies(const Procedure& callee) {
    std::vector<const Symbol*> dummies = callee.symbol->members;
    dummies.insert(dummies.end(), callee.captured.begin(), callee.captured.end());
    std::erase_if(dummies, [](const Symbol* dummy) {
        return !dummy || !is_procedure(*dummy) || dummy->has("POINTER");
    });
    return dummies;
}

/// `dummy` as it would be declared for the rank of `actual`; null if that is not known.
const Symbol* with_rank(Context& context, const Symbol& dummy, const Node& actual) {
    const auto outer = context.procedure.ranked.find(actual.symbol);
    const int rank = outer == context.procedure.ranked.end() ? actual.rank
                                                             : static_cast<int>(outer->second->bounds.size());
    if (rank < 0 || is_handle(dummy)) return nullptr;
    Symbol made = dummy;
    made.traits.erase("AssumedRank");
    if (rank > 0) made.traits.insert("AssumedShape");
    made.bounds.assign(rank, {});
    made.interface = &dummy;
    std::deque<Symbol>& all = context.global.catalogue.made_symbols;
    const auto known = std::ranges::find_if(
        all, [&](const Symbol& one) { return one.interface == &dummy && std::ssize(one.bounds) == rank; });
    return known == all.end() ? &all.emplace_back(std::move(made)) : &*known;
}

bool needs_its_module(const Procedure& procedure) {
    const auto is_hidden = [](const Symbol* symbol) {
        return symbol && is_in_module(*symbol) && !symbol->has("PARAMETER") && !symbol->has("INTRINSIC") &&
               !is_public(*symbol);
    };
    bool needs = procedure.host != nullptr;
    walk(*procedure.node, [&](const Node& node) {
        const Symbol* symbol = node.symbol == procedure.symbol ? nullptr : node.symbol;
        needs = needs || is_hidden(symbol) || is_hidden(node.procedure) ||
                (symbol && (is_component(*symbol) ? symbol->has("PRIVATE")
                                                  : symbol->has("Saved") && !is_in_module(*symbol)));
        return !needs;
    });
    return needs;
}

} // namespace

std::optional<const Symbol*> known_procedure(const Context& context, const Node& expr) {
    const Symbol* symbol = expr.symbol;
    if (symbol && symbol->has("Generic")) {
        const auto specific = std::ranges::find(symbol->members, symbol->name, &Symbol::name);
        symbol = specific == symbol->members.end() ? nullptr : *specific;
    }
    if (!symbol || !is_procedure(*symbol)) return std::nullopt;
    if (context.procedure.given.contains(symbol)) return context.procedure.given.at(symbol);
    if (is_procedure_variable(*symbol)) return std::nullopt;
    const Procedure* source = source_of(context.global.catalogue, *symbol);
    return source ? source->symbol : symbol;
}

Expr procedure_operand(Context& context, const Node& expr) {
    if (is_null(expr)) return ir::source_text({"null()"}, ir::Type::Object);
    if (const auto known = known_procedure(context, expr))
        return *known ? ir::source_text(naming(context, **known), ir::Type::Object)
                      : ir::absent(ir::Type::Object);
    if (!base_symbol(expr))
        unsupported(context, expr, "a function that returns a procedure is not supported",
                    "set the pointer in a subroutine");
    return address_of(lower_designator(context, expr));
}

Expr stands_for(Context& context, const Node& call, const Symbol& procedure) {
    const Node* bound = bound_designator(call);
    const Expr pointer =
        address_of(lower_designator(context, bound ? *bound : call.children.front().children.front()));
    const Expr named = ir::source_text(naming(context, procedure), ir::Type::Object);
    if (callee_of(call)->has("POINTER"))
        return ir::source_text({"associated($0, $1)"}, ir::Type::Bool, {pointer, named});
    return ir::source_text({"c_associated(c_funloc($0), c_funloc($1))",
                            {{"iso_c_binding", "c_associated"}, {"iso_c_binding", "c_funloc"}}},
                           ir::Type::Bool, {pointer, named});
}

void point_procedure(Context& context, const Value& pointer, const Node* target) {
    const Expr value =
        target ? procedure_operand(context, *target) : ir::source_text({"null()"}, ir::Type::Object);
    emit(context, ir::opaque({"$0 => $1"}, {address_of(pointer), value}, {pointer.var}, ir::Effect::None));
}

const Procedure& specialise(Context& context, const Procedure& callee, const Nodes& actuals) {
    std::map<const Symbol*, const Symbol*> given;
    std::vector<const Symbol*> key;
    std::string name = callee.lifted_name.empty() ? callee.symbol->name : callee.lifted_name;
    for (const Symbol* dummy : procedure_dummies(callee)) {
        const std::size_t place =
            std::ranges::find(callee.symbol->members, dummy) - callee.symbol->members.begin();
        std::optional<const Symbol*> known;
        if (place < callee.symbol->members.size())
            known = place < actuals.size() && actuals[place] ? known_procedure(context, *actuals[place])
                                                             : nullptr;
        else if (context.procedure.given.contains(dummy))
            known = context.procedure.given.at(dummy);
        if (!known) continue;
        given[dummy] = *known;
        key.insert(key.end(), {dummy, *known});
        if (*known) name += "_" + (*known)->name;
    }
    std::map<const Symbol*, const Symbol*> ranked;
    for (std::size_t k = 0; k < actuals.size(); ++k) {
        const Symbol* dummy = callee.symbol->members[k];
        const Symbol* fixed = dummy && dummy->has("AssumedRank") && actuals[k]
                                  ? with_rank(context, *dummy, *actuals[k])
                                  : nullptr;
        if (!fixed) continue;
        ranked[dummy] = fixed;
        key.insert(key.end(), {dummy, fixed});
        name += "_rank" + std::to_string(fixed->bounds.size());
    }
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the catalogue owns it.
    if (key.empty()) return callee;
    Catalogue& catalogue = context.global.catalogue;
    // An internal procedure among them may in turn call what its host was given.
    std::vector<const Symbol*> captured = callee.captured;
    for (std::size_t k = 1; k < key.size(); k += 2) {
        const Procedure* source = key[k] && is_procedure(*key[k]) ? source_of(catalogue, *key[k]) : nullptr;
        if (!source) continue;
        for (const Symbol* symbol : source->captured) {
            captured.push_back(symbol);
            const auto outer = context.procedure.given.find(symbol);
            if (outer != context.procedure.given.end() && given.insert(*outer).second)
                key.insert(key.end(), {symbol, outer->second});
        }
    }
    const auto [entry, is_new] = context.global.specialised.try_emplace({&callee, key}, callee);
    Procedure& copy = entry->second;
    if (is_new) {
        std::erase_if(captured, [&](const Symbol* symbol) { return given.contains(symbol); });
        sort_captures(captured);
        copy.captured = std::move(captured);
        copy.general = &callee;
        copy.given = std::move(given);
        copy.ranked = std::move(ranked);
        copy.lifted_name = unused_name(name, catalogue.names);
        catalogue.names.insert(copy.lifted_name);
        // Beside the caller, so that the callee's module need not use the caller's.
        if (!needs_its_module(callee)) {
            copy.container = context.procedure.container;
            copy.submodule = context.procedure.submodule;
            copy.position = context.procedure.position;
        }
        lower_procedure(context.global, copy);
    }
    // What cannot be lowered can still be called as it is.
    const auto lowered = context.global.program.routines.find(routine_key(copy));
    const bool failed =
        lowered != context.global.program.routines.end() && !lowered->second.unsupported.empty();
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the catalogue owns both
    return failed && callee.lifted_name.empty() && copy.captured.empty() ? callee : copy;
}

} // namespace ebbtide::frontend::fortran
