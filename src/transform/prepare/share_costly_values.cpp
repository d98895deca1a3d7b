#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/tidy.h"
#include "transform/prepare/write_clock.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::EffectAnalysis;
namespace {

std::string name_for(Op op) {
    switch (op) {
    case Op::Div: return "ratio";
    case Op::Pow: return "power";
    case Op::Sqrt:
    case Op::Cbrt:
    case Op::Hypot: return "root";
    default: return "term";
    }
}

bool is_guard(const Expr& selection) {
    const Expr& test = selection->operands[0];
    return (test->op == Op::Or || is_comparison(test->op)) && !any_node(test, [](const Expr& node) {
               return is_comparison(node->op) && !is_real(node->operands[0]->type);
           });
}

/// A value that is computed for certain by one statement, and perhaps again by later ones.
struct Occurrence {
    int time = 0;
    int uses = 1;
    Var holder;
};

/// Two walks in the same order: the first counts the uses of each value, the second replaces them.
class Sharer {
public:
    explicit Sharer(const EffectAnalysis& effects) : effects_(effects) {}

    void run(Block& body) {
        walk(body);
        if (std::ranges::all_of(occurrences_, [](const Occurrence& one) { return one.uses == 1; })) return;
        replacing_ = true;
        next_ = 0;
        walk(body);
    }

private:
    void walk(Block& block) {
        Block result;
        std::vector<Expr> made_here;
        for (Stmt& stmt : block) {
            if (stmt.kind == Kind::Assign) stmt.value = visit(stmt.value, true, stmt, result, made_here);
            if (!replacing_ && is_loop(stmt)) clock_.note(effects_.changes_of(stmt));
            if (is_loop(stmt)) loops_.push_back(&stmt);
            walk(stmt.body);
            walk(stmt.otherwise);
            if (is_loop(stmt)) loops_.pop_back();
            if (!replacing_) {
                analysis::Effects own;
                effects_.add_changes(stmt, own);
                clock_.note(own);
            }
            if (replacing_) result.push_back(std::move(stmt));
        }
        for (const Expr& node : made_here) available_.erase(node);
        if (replacing_) block = std::move(result);
    }

    /// `certain` is false under a lazy operator, where a value may be reused but not computed ahead.
    Expr visit(const Expr& node, bool certain, const Stmt& stmt, Block& out, std::vector<Expr>& made_here) {
        if (node->op < Op::Convert) return node;
        certain &= is_real(node->type);
        const int number = is_costly(node) ? identify(node, certain, made_here) : -1;
        if (number >= 0 &&
            (replacing_ ? occurrences_[number].holder != nullptr : occurrences_[number].uses > 1))
            return replacing_ ? load(occurrences_[number].holder) : node;

        // The user's own selections of reals are branches by now; those that are left only guard against NaN.
        const bool lazy =
            (node->op == Op::Select && !is_guard(node)) || node->op == Op::And || node->op == Op::Or;
        std::vector<Expr> operands;
        operands.reserve(node->operands.size());
        for (const Expr& operand : node->operands)
            operands.push_back(visit(operand, certain && (!lazy || operands.empty()), stmt, out, made_here));
        Expr rebuilt = operands == node->operands ? node : rebuild(node, std::move(operands));
        if (!replacing_ || number < 0 || occurrences_[number].uses == 1) return rebuilt;

        const Var holder = occurrences_[number].holder = temporary(name_for(node->op), node->type);
        for (Stmt* loop : loops_)
            if (loop->parallel.independent || loop->parallel.threads || loop->parallel.simd)
                loop->parallel.privates.insert(holder);
        out.push_back(assign(load(holder), rebuilt, stmt.position));
        return load(holder);
    }

    /// The occurrence that this node belongs to, or -1.
    int identify(const Expr& node, bool certain, std::vector<Expr>& made_here) {
        if (replacing_) return trace_[next_++];
        int number = -1;
        if (const auto found = available_.find(node);
            found != available_.end() && clock_.unchanged(node, occurrences_[found->second].time)) {
            number = found->second;
            ++occurrences_[number].uses;
        } else if (certain) {
            number = available_[node] = static_cast<int>(occurrences_.size());
            occurrences_.push_back({clock_.now()});
            made_here.push_back(node);
        }
        trace_.push_back(number);
        return number;
    }

    const EffectAnalysis& effects_;
    WriteClock clock_;
    std::map<Expr, int, ByStructure> available_;
    std::vector<Occurrence> occurrences_;
    std::vector<int> trace_;
    std::size_t next_ = 0;
    bool replacing_ = false;
    std::vector<Stmt*> loops_;
};

} // namespace

bool is_library_call(const Expr& node) {
    if (node->op == Op::Pow) return is_real(node->operands[1]->type) && !is_constant(node->operands[1], 2);
    return node->op == Op::Cbrt || node->op == Op::Hypot || (node->op >= Op::Exp && node->op <= Op::Erfc);
}

bool is_costly(const Expr& node) {
    if (node->op == Op::Div)
        return is_real(node->type) && any_node(node, [](const Expr& part) { return part->var != nullptr; });
    return node->op == Op::Sqrt || is_library_call(node);
}

void share_costly_values(Block& body, const EffectAnalysis& effects) { Sharer(effects).run(body); }

} // namespace ebbtide::transform
