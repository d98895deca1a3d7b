#include "driver/explain/spelling.h"

#include "driver/words.h"
#include "ir/build.h"
#include "ir/ops.h"

#include <algorithm>

namespace ebbtide::driver::explain {
using namespace ir;
namespace {

constexpr int tightest = 100;

class Speller {
public:
    explicit Speller(Language language) : is_fortran_(language == Language::Fortran) {}

    /// In brackets if it binds less tightly than `least`.
    std::string text(const Expr& expr, int least = 0) const {
        if (expr->op == Op::Convert)
            return text(expr->operands[0], expr->operands[0]->type == Type::Bool ? tightest : least);
        const OpInfo& op = info(expr->op);
        if (op.symbol.empty() || (is_integer(expr->type) && expr->op == Op::Div) || expr->op == Op::Rem)
            return primary(expr);
        const std::string symbol = symbol_of(op);
        const std::string gap = expr->op == Op::Mul || expr->op == Op::Div ? "" : " ";
        const std::string whole = op.arity == 1 ? symbol + text(expr->operands[0], tightest)
                                                : text(expr->operands[0], op.precedence) + gap + symbol +
                                                      gap + text(expr->operands[1], op.precedence + 1);
        return op.precedence < least ? "(" + whole + ")" : whole;
    }

private:
    std::string symbol_of(const OpInfo& op) const {
        static const std::map<Op, std::string> fortran = {
            {Op::And, ".and."}, {Op::Or, ".or."}, {Op::Not, ".not. "}, {Op::NotEqual, "/="}};
        return is_fortran_ && fortran.contains(op.op) ? fortran.at(op.op) : std::string(op.symbol);
    }

    std::vector<std::string> operands_of(const Expr& expr) const {
        std::vector<std::string> texts;
        texts.reserve(expr->operands.size());
        for (const Expr& operand : expr->operands) texts.push_back(text(operand));
        return texts;
    }

    std::string place(const Expr& expr) const {
        std::vector<std::string> subscripts;
        for (std::size_t d = 0; d < expr->operands.size(); ++d)
            if (!expr->var->unit_dimensions.contains(static_cast<int>(d)))
                subscripts.push_back(text(expr->operands[d]));
        const Var& owner = expr->var->owner;
        // C reaches the member of a single record through a pointer to it.
        if (!is_fortran_ && owner && is_array(owner) && !subscripts.empty() && subscripts[0] == "0")
            subscripts.erase(subscripts.begin());
        if (subscripts.empty()) return expr->var->name;
        if (!is_fortran_) return expr->var->name + "[" + joined(subscripts, "][") + "]";
        std::ranges::reverse(subscripts);
        return expr->var->name + "(" + joined(subscripts) + ")";
    }

    std::string primary(const Expr& expr) const {
        switch (expr->op) {
        case Op::Integer:
            return expr->type != Type::Bool ? std::to_string(expr->integer)
                   : expr->integer != 0     ? "true"
                                            : "false";
        case Op::Real: return formatted("%g", expr->real);
        case Op::Load:
        case Op::Address: return place(expr);
        case Op::Range: return joined(operands_of(expr), ":");
        case Op::LowerBound:
        case Op::UpperBound:
            return (expr->op == Op::LowerBound ? "lbound(" : "ubound(") + expr->var->name + ", " +
                   std::to_string(std::ssize(expr->var->shape) - expr->integer) + ")";
        case Op::IsBound: return (expr->var->is_optional ? "present(" : "allocated(") + place(expr) + ")";
        case Op::Text: return filled_in(expr->snippet->text, operands_of(expr));
        case Op::Div:
            return "floor(" + text(expr->operands[0], info(Op::Div).precedence) + "/" +
                   text(expr->operands[1], tightest) + ")";
        case Op::Rem: return "mod(" + joined(operands_of(expr)) + ")";
        default: return std::string(info(expr->op).name) + "(" + joined(operands_of(expr)) + ")";
        }
    }

    bool is_fortran_;
};

} // namespace

std::string spelled(const Expr& expr, Language language) { return Speller(language).text(expr); }

} // namespace ebbtide::driver::explain
