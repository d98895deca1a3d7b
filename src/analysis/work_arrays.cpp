#include "analysis/work_arrays.h"

#include "analysis/accesses.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::analysis {
using namespace ir;
namespace {

using Bounds = std::vector<Dimension>;

/// Whether the innermost loops around `write`, from `depth` on, take it over exactly these bounds.
bool sweeps(const Access& write, std::size_t depth, const Bounds& bounds) {
    if (write.mode != Mode::Write || write.enclosures.size() != depth + bounds.size()) return false;
    std::set<int> used;
    for (std::size_t d = 0; d < bounds.size(); ++d) {
        const auto fits = [&](const Enclosure& loop) {
            if (!loop.index || !loop.first || !loop.last || !write.subscripts[d] ||
                !is_constant(loop.step, 1))
                return false;
            const Polynomial shift = Polynomial(write.subscripts[d]) - Polynomial(load(loop.index));
            return Polynomial(loop.first) + shift == Polynomial(bounds[d].lower) &&
                   Polynomial(loop.last) + shift == Polynomial(bounds[d].upper) &&
                   used.insert(loop.serial).second;
        };
        if (std::none_of(write.enclosures.begin() + static_cast<std::ptrdiff_t>(depth),
                         write.enclosures.end(), fits))
            return false;
    }
    return true;
}

bool is_inside(const Access& access, const Access& other, std::size_t depth) {
    return access.enclosures.size() >= depth &&
           (depth == 0 || access.enclosures[depth - 1].serial == other.enclosures[depth - 1].serial);
}

class Finder {
public:
    Finder(const Program& program, const Routine& routine, const EffectAnalysis& effects)
        : program_(program) {
        VarMap<int> settings;
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            Effects own;
            effects.add_own(stmt, own);
            if (stmt.kind != Kind::Free && (stmt.kind != Kind::Bind || stmt.value))
                for (const Var& var : own.rebinds) ++settings[var];
            for (const Var& var : own.writes) last_write_[var] = &stmt;
            order_[&stmt] = static_cast<int>(order_.size());
        });
        // At the top of the routine, an allocation is made once.
        for (const Stmt& stmt : routine.body)
            if (stmt.kind == Kind::Allocate && stmt.pooled && stmt.target->var->scope == Scope::Local &&
                stmt.target->var->alias_class == 0 && stmt.target->var->links.empty() &&
                settings[stmt.target->var] == 1 && has_lasting_bounds(stmt))
                candidates_[stmt.target->var] = stmt.bounds;
    }

    std::map<const Stmt*, WorkArrays> run(const Block& body) {
        if (!candidates_.empty()) search(body, candidates_);
        return std::move(found_);
    }

private:
    bool has_lasting_bounds(const Stmt& allocation) const {
        VarSet read;
        for (const auto& [lower, upper] : allocation.bounds)
            for (const Expr& bound : {lower, upper}) collect_variables(bound, read);
        return std::ranges::all_of(read, [&](const Var& var) {
            const auto write = last_write_.find(var);
            return !is_handle(var) && var->alias_class == 0 &&
                   (write == last_write_.end() || order_.at(write->second) < order_.at(&allocation));
        });
    }

    /// No value of the `candidates` is read across the ends of any statement around `block`.
    void search(const Block& block, WorkArrays candidates) {
        std::vector<VarSet> named;
        named.reserve(block.size());
        for (const Stmt& stmt : block) {
            const bool manages = stmt.kind == Kind::Allocate || stmt.kind == Kind::Free ||
                                 (stmt.kind == Kind::Bind && !stmt.value);
            for (const Var& var : named.emplace_back(manages ? VarSet{} : variables_of(stmt)))
                if (candidates.contains(var) && !is_self_contained(stmt, var, candidates.at(var)))
                    candidates.erase(var);
        }
        for (std::size_t k = 0; k < block.size(); ++k) {
            WorkArrays own;
            for (const Var& var : named[k])
                if (candidates.contains(var)) own[var] = candidates.at(var);
            if (own.empty()) continue;
            if (block[k].kind == Kind::For) found_[&block[k]] = own;
            search(block[k].body, own);
            search(block[k].otherwise, own);
        }
    }

    bool is_self_contained(const Stmt& stmt, const Var& array, const Bounds& bounds) const {
        bool in_header = false;
        for_each_expr(stmt, [&](const Expr& expr) { in_header |= variables_of(expr).contains(array); });
        return !in_header && stmt.kind != Kind::Opaque && defines_first(program_, stmt.body, array, bounds) &&
               defines_first(program_, stmt.otherwise, array, bounds);
    }

    const Program& program_;
    WorkArrays candidates_;
    VarMap<const Stmt*> last_write_;
    std::map<const Stmt*, int> order_;
    std::map<const Stmt*, WorkArrays> found_;
};

} // namespace

bool defines_first(const Program& program, const Block& code, const Var& array, const Bounds& bounds) {
    const std::vector<Access> accesses = accesses_of(program, code, array);
    for (auto next = accesses.begin(); next != accesses.end();) {
        const Access& write = *next++;
        if (write.enclosures.size() < bounds.size()) return false;
        const std::size_t depth = write.enclosures.size() - bounds.size();
        if (!sweeps(write, depth, bounds)) return false;
        // Until the sweep is over, only the element that was just written is known.
        for (; next != accesses.end() && is_inside(*next, write, depth + 1); ++next)
            if (!is_inside(*next, write, write.enclosures.size()) ||
                !std::ranges::equal(next->subscripts, write.subscripts, same))
                return false;
        while (next != accesses.end() && is_inside(*next, write, depth)) ++next;
    }
    return true;
}

std::map<const Stmt*, WorkArrays> find_work_arrays(const Program& program, const Routine& routine,
                                                   const EffectAnalysis& effects) {
    return Finder(program, routine, effects).run(routine.body);
}

} // namespace ebbtide::analysis
