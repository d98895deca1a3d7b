#include "analysis/scratch.h"

#include "analysis/accesses.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <utility>

namespace ebbtide::analysis {
using namespace ir;
namespace {

constexpr std::int64_t most_elements = 512;
constexpr std::size_t most_accesses = 1000;

using Element = std::vector<std::int64_t>;

/// 0 unless the variable has a small, constant size.
std::int64_t element_count(const Var& var) {
    std::int64_t count = 1;
    for (const auto& [lower, upper] : var->shape) {
        if (!integer_value(lower) || !integer_value(upper)) return 0;
        count *= std::clamp<std::int64_t>(upper->integer - lower->integer + 1, 0, most_elements + 1);
        if (count > most_elements) return 0;
    }
    return count;
}

/// Adds the elements that `access` reaches for certain while its enclosures from `depth` on run.
void add_elements(const Access& access, std::size_t depth, VarMap<Expr>& indices,
                  std::set<Element>& elements) {
    const auto value = [&](const Expr& expr) { return integer_value(substitute(expr, indices)); };
    if (depth == access.enclosures.size()) {
        Element element;
        for (const Expr& subscript : access.subscripts) {
            if (!value(subscript)) return;
            element.push_back(*value(subscript));
        }
        elements.insert(std::move(element));
        return;
    }
    const Enclosure& loop = access.enclosures[depth];
    const auto first = value(loop.first), last = value(loop.last), step = value(loop.step);
    if (!first || !last || !step || std::abs(*step) != 1 || std::abs(*last - *first) > most_elements) return;
    for (std::int64_t at = *first; (*last - at) * *step >= 0 && elements.size() <= most_elements;
         at += *step) {
        const std::size_t before = elements.size();
        indices[loop.index] = integer(at, loop.index->type);
        add_elements(access, depth + 1, indices, elements);
        if (elements.size() == before && at == *first && depth + 1 < access.enclosures.size()) break;
    }
    indices.erase(loop.index);
}

bool is_written_first(const std::vector<Access>& accesses, const Access& read) {
    std::set<Element> written;
    VarMap<Expr> indices;
    for (const Access* write = accesses.data(); write != &read; ++write) {
        if (write->mode != Mode::Write) continue;
        const auto own = std::ranges::mismatch(write->enclosures, read.enclosures, {}, &Enclosure::serial,
                                               &Enclosure::serial)
                             .in1;
        const auto equal = [](const Expr& a, const Expr& b) { return a && same(a, b); };
        if (own == write->enclosures.end() && std::ranges::equal(write->subscripts, read.subscripts, equal))
            return true;
        add_elements(*write, own - write->enclosures.begin(), indices, written);
    }
    if (std::cmp_equal(written.size(), element_count(read.var))) return true;
    std::set<Element> wanted;
    add_elements(read, read.enclosures.size(), indices, wanted);
    return !wanted.empty() && written.contains(*wanted.begin());
}

bool names_itself(const Stmt& stmt, const Var& var) {
    bool found = stmt.index == var || stmt.written.contains(var);
    for_each_expr(stmt, [&](const Expr& expr) {
        found |= any_node(expr, [&](const Expr& node) { return node->var == var; });
    });
    return found;
}

bool names(const Stmt& stmt, const Var& var) {
    const auto test = [&](const Stmt& inner) { return names_itself(inner, var); };
    return test(stmt) || any_stmt(stmt.body, test) || any_stmt(stmt.otherwise, test);
}

bool is_bound_first(const Block& block, const Var& handle) {
    for (const Stmt& stmt : block) {
        if (!names(stmt, handle)) continue;
        const bool sets =
            (stmt.kind == Kind::Allocate || stmt.kind == Kind::Bind) && stmt.target->var == handle;
        if (names_itself(stmt, handle)) return sets && !variables_of(stmt.value).contains(handle);
        if (!is_bound_first(stmt.body, handle) || !is_bound_first(stmt.otherwise, handle)) return false;
    }
    return true;
}

class Finder {
public:
    explicit Finder(const Program& program) : program_(program) {}

    std::map<const Stmt*, VarSet> found;

    /// No value of the `candidates` is read across the ends of any statement around `block`.
    void search(const Block& block, VarSet candidates) {
        std::vector<VarSet> named;
        for (const Stmt& stmt : block) {
            VarSet& own = named.emplace_back(variables_of(stmt));
            std::erase_if(own, [&](const Var& var) { return !candidates.contains(var); });
            for (const Var& var : own)
                if (!is_self_contained(stmt, var)) candidates.erase(var);
        }
        for (std::size_t k = 0; k < block.size(); ++k) {
            const Stmt& stmt = block[k];
            std::erase_if(named[k], [&](const Var& var) { return !candidates.contains(var); });
            if (named[k].empty()) continue;
            for (const Var& var : named[k])
                if (stmt.kind == Kind::For && defines_first(stmt, var)) found[&stmt].insert(var);
            search(stmt.body, named[k]);
            search(stmt.otherwise, named[k]);
        }
    }

private:
    bool defines_first(const Stmt& loop, const Var& var) const {
        if (loop.parallel.privates.contains(var)) return true;
        if (is_handle(var)) return !names_itself(loop, var) && is_bound_first(loop.body, var);
        if (element_count(var) == 0 || var->alias_class != 0) return false;
        const std::vector<Access> accesses = accesses_of(program_, loop.body, var);
        return !names_itself(loop, var) && accesses.size() <= most_accesses &&
               std::ranges::all_of(accesses, [&](const Access& access) {
                   return access.mode == Mode::Write || is_written_first(accesses, access);
               });
    }

    /// Whether the statement reads nothing of `var` that was there before it.
    bool is_self_contained(const Stmt& stmt, const Var& var) const {
        if (names_itself(stmt, var)) return false;
        if (!names(stmt, var) || (stmt.kind == Kind::For && defines_first(stmt, var))) return true;
        const auto contained = [&](const Stmt& inner) { return is_self_contained(inner, var); };
        return std::ranges::all_of(stmt.body, contained) && std::ranges::all_of(stmt.otherwise, contained);
    }

    const Program& program_;
};

} // namespace

std::map<const Stmt*, VarSet> find_scratch(const Program& program, const Routine& routine) {
    VarSet candidates;
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (stmt.target && (stmt.target->op == Op::Address ||
                            (is_array(stmt.target->var) && element_count(stmt.target->var) > 0)))
            candidates.insert(stmt.target->var);
        for (const Expr& argument : stmt.arguments)
            if (argument->op == Op::Address) candidates.insert(argument->var);
        candidates.insert(stmt.parallel.privates.begin(), stmt.parallel.privates.end());
    });
    std::erase_if(candidates,
                  [&](const Var& var) { return var->scope != Scope::Local || var == routine.result; });
    Finder finder(program);
    finder.search(routine.body, candidates);
    return std::move(finder.found);
}

} // namespace ebbtide::analysis
