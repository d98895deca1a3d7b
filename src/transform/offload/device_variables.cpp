// Generated kernels stand in a file of their own, from which a `__constant__` or `__device__` variable cannot
// be named. So a routine works on a copy, which it hands to them as it would any other variable.
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/offload/kernel.h"

#include <algorithm>

namespace ebbtide::transform::device {
using namespace ir;
namespace {

bool has_part_of(const VarSet& variables, const Var& whole) {
    return std::ranges::any_of(variables, [&](const Var& var) { return root_of(var) == whole; });
}

VarSet device_variables_of(const Block& body) {
    VarSet found;
    for (const Var& var : variables_of(body))
        if (root_of(var)->scope == Scope::Global && root_of(var)->is_on_device) found.insert(root_of(var));
    return found;
}

class Copy {
public:
    Copy(const Var& symbol, const analysis::EffectAnalysis& effects) : symbol_(symbol), effects_(effects) {
        own_ = make_variable({.name = symbol->name + "_copy",
                              .type = symbol->type,
                              .shape = symbol->shape,
                              .generated = true,
                              .spelling = symbol->spelling,
                              .object = symbol->object});
    }

    void use_in(Block& body) {
        const bool is_written = has_part_of(effects_.changes_of(body).writes, symbol_);
        VarMap<Var> renamed;
        for (const Var& var : variables_of(body))
            if (root_of(var) == symbol_) parts_.insert(renamed[var] = counterpart(var, symbol_, own_));
        parts_.insert(own_);
        rename(body, renamed);
        for_each_block(body, [&](Block& block) {
            Block result;
            for (Stmt& stmt : block) {
                const analysis::Effects callee =
                    stmt.kind == Kind::Call ? effects_.of(stmt) : analysis::Effects{};
                const bool changes = has_part_of(callee.writes, symbol_);
                if (is_written && (changes || has_part_of(callee.reads, symbol_))) result.push_back(store());
                result.push_back(std::move(stmt));
                if (changes) result.push_back(fetch());
            }
            block = std::move(result);
        });
        body.insert(body.begin(), fetch());
        if (is_written) body.push_back(store());
    }

private:
    Stmt transfer(const std::string& opening, const VarSet& written) const {
        return opaque({.text = opening + ", sizeof($1));"}, {address(own_), address(symbol_)}, written,
                      Effect::Output);
    }

    std::string start() const { return is_array(own_) ? "$0" : "&$0"; }
    Stmt fetch() const { return transfer("cudaMemcpyFromSymbol(" + start() + ", $1", parts_); }
    Stmt store() const { return transfer("cudaMemcpyToSymbol($1, " + start(), {}); }

    Var symbol_, own_;
    VarSet parts_;
    const analysis::EffectAnalysis& effects_;
};

/// The copy lies on the stack.
bool can_be_copied(const Var& symbol) {
    constexpr std::int64_t most_elements = 1 << 14;
    std::int64_t count = 1;
    for (const Dimension& dimension : symbol->shape)
        count *=
            (dimension.upper ? integer_value(dimension.upper) : std::nullopt).value_or(most_elements) + 1;
    return !is_handle(symbol) && symbol->links.empty() && count <= most_elements;
}

} // namespace

void copy_device_variables(Program& program) {
    const analysis::EffectAnalysis effects(program);
    VarMap<std::vector<Block*>> users;
    for (auto& [key, routine] : program.routines)
        if (routine.origin == Origin::Generated)
            for (const Var& symbol : device_variables_of(routine.body))
                users[symbol].push_back(&routine.body);
    for (const auto& [symbol, bodies] : users) {
        const auto refuse = [&, &symbol = symbol](const std::string& what) {
            throw Refusal(symbol->position, "the device's variable " + in_quotes(symbol->name) + " " + what,
                          "pass it to the kernels as an argument, or choose another --target");
        };
        if (!can_be_copied(symbol)) refuse("is a pointer or too large, and generated CUDA cannot reach it");
        // A checkpoint would restore one routine's copy, and not the others'.
        const auto changes_it = [&, &symbol = symbol](const Block* body) {
            return has_part_of(effects.changes_of(*body).writes, symbol);
        };
        const auto keeps_it = [&, &symbol = symbol](const Block* body) {
            return any_stmt(*body, [&](const Stmt& stmt) {
                return service_named(stmt.callee) && has_part_of(variables_of(stmt), symbol);
            });
        };
        if (bodies.size() > 1 && std::ranges::any_of(bodies, changes_it) &&
            std::ranges::any_of(bodies, keeps_it))
            refuse("changes within a time loop, and several routines use it");
        for (Block* body : bodies) Copy(symbol, effects).use_in(*body);
    }
}

} // namespace ebbtide::transform::device
