#include "driver/check/live/visits.h"

#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

Expr wide(const Expr& value) { return convert(value, Type::I64); }
Expr small(std::size_t value) { return integer(static_cast<std::int64_t>(value)); }
std::string name_of(Type real) { return real == Type::F32 ? "float" : "double"; }

class Visitor {
public:
    Visitor(const ProbeCalls& calls, Visit& visit) : calls_(calls), visit_(visit), var_(visit.var) {}

    Block run() {
        Block block;
        if (!visit_.questions.empty() && !visit_.questions.front().dimension) ask(0, {}, block);
        append(block, rows({}));
        const Var& root = root_of(var_);
        if (!root->is_optional) return block;
        return {if_then(is_c() ? source_text({"&$0 != 0"}, Type::Bool, {address(root)}) : is_bound(root),
                        std::move(block))};
    }

private:
    bool is_c() const { return calls_.language == Language::C; }

    Stmt element(const std::vector<Expr>& subscripts) const {
        if (is_real(var_->type)) return calls_.call(name_of(var_->type), {address(var_, subscripts)});
        const Expr value = load(var_, subscripts);
        return calls_.call("whole", {var_->type == Type::Bool ? select(value, real(1), real(0))
                                                              : convert(value, Type::F64)});
    }

    Stmt question(std::size_t level, const std::vector<Expr>& prefix, Hint hint,
                  const Dimension& rows) const {
        const Var& holder = visit_.questions[level].holder;
        const std::vector<Expr> known{integer(static_cast<int>(hint)), wide(rows.lower), wide(rows.upper)};
        if (is_c())
            return opaque({"ebbtide_probe_ask($0, &$1, sizeof *(&$1), $2, $3, $4);"},
                          {small(level), address(holder, prefix), known[0], known[1], known[2]}, {},
                          Effect::Output);
        // It counts rows from the first that is declared.
        std::vector<Expr> first;
        Expr bytes = integer(var_ == holder ? bytes_of(var_->type) : 0, Type::I64);
        first.reserve(var_->shape.size());
        for (const Dimension& dimension : var_->shape) {
            if (!first.empty() && dimension.upper)
                bytes = mul(bytes, wide(add(sub(dimension.upper, dimension.lower), 1)));
            first.push_back(dimension.lower ? dimension.lower : integer(1));
        }
        return calls_.call("ask_" + name_of(var_->type),
                           {small(level), address(var_, first), bytes, known[0],
                            sub(known[1], wide(first[0])), sub(known[2], wide(first[0]))});
    }

    Dimension ask(std::size_t level, const std::vector<Expr>& prefix, Block& block) {
        const std::optional<std::size_t> dimension = visit_.questions[level].dimension;
        const Dimension none{integer(0), integer(-1)};
        const Expr base = is_c() ? integer(0) : var_->shape[0].lower;
        if (!dimension || var_->unit_dimensions.contains(static_cast<int>(*dimension)))
            block.push_back(question(level, prefix, Hint::Declared, {integer(0), integer(0)}));
        else if (const Expr& upper = var_->shape[*dimension].upper)
            block.push_back(question(level, prefix, Hint::Declared, {integer(0), upper}));
        else if (*dimension == 0 && visit_.hint != Hint::None)
            block.push_back(if_then(visit_.region.nonempty ? visit_.region.nonempty : boolean(true),
                                    {question(level, prefix, visit_.hint, visit_.region.box[0])},
                                    {question(level, prefix, Hint::Inside, none)}));
        else
            block.push_back(question(level, prefix, Hint::None, none));
        const Var first = temporary("first", Type::I64);
        const Var last = temporary("last", Type::I64);
        for (const Var& answer : {first, last})
            block.push_back(calls_.call("answer", {small(level)}, answer));
        Dimension found{add(load(first), wide(base)), add(load(last), wide(base))};
        if (dimension == 0) visit_.outermost = found;
        return found;
    }

    Block rows(const std::vector<Expr>& prefix) {
        const std::size_t k = prefix.size();
        if (k == var_->shape.size()) return {element(prefix)};
        const auto dimension = static_cast<int>(k);
        const Var holder = holder_of(var_, k);

        Block block;
        const auto asked = std::ranges::find(visit_.questions, std::optional(k), &Question::dimension);
        const bool is_asked = asked != visit_.questions.end();
        Dimension bounds;
        if (is_asked) bounds = ask(asked - visit_.questions.begin(), prefix, block);
        std::vector<Expr> subscripts = prefix;
        if (var_->unit_dimensions.contains(dimension)) {
            subscripts.push_back(integer(0));
            Block inner = rows(subscripts);
            if (is_asked)
                inner = {if_then(apply(Op::LessEqual, {bounds.lower, bounds.upper}), std::move(inner))};
            append(block, std::move(inner));
        } else {
            if (!is_asked)
                bounds = {lower_bound(holder, dimension, prefix), upper_bound(holder, dimension, prefix)};
            const Var index = temporary("i", Type::I64);
            subscripts.push_back(load(index));
            block.push_back(calls_.call("loop", {small(k), wide(bounds.lower), wide(bounds.upper)}));
            block.push_back(for_loop(index, bounds.lower, bounds.upper, nullptr, rows(subscripts)));
        }
        if (is_c() || !handle_at(address(holder, prefix))) return block;
        return {if_then(is_bound(holder, prefix), std::move(block))};
    }

    const ProbeCalls& calls_;
    Visit& visit_;
    const Var& var_;
};

} // namespace

Stmt ProbeCalls::call(const std::string& name, std::vector<Expr> arguments, const Var& result) const {
    const std::string symbol = "ebbtide_probe_" + name;
    if (language == Language::C) {
        std::vector<std::string> words;
        words.reserve(arguments.size());
        for (Expr& argument : arguments) {
            const bool is_address = argument->op == Op::Address;
            words.push_back((is_address ? "&$" : "$") + std::to_string(words.size()));
            if (is_address) argument = load(argument->var, argument->operands);
        }
        const std::string target = result ? "$" + std::to_string(arguments.size()) + " = " : "";
        if (result) arguments.push_back(load(result));
        return opaque({target + symbol + "(" + joined(words) + ");"}, std::move(arguments),
                      result ? VarSet{result} : VarSet{}, Effect::Output);
    }
    Routine routine{.name = symbol, .language = language, .origin = Origin::External, .binds_to_c = true};
    for (const Expr& argument : arguments)
        routine.parameters.push_back(
            make_variable({.name = "a" + std::to_string(routine.parameters.size()),
                           .type = argument->type,
                           .scope = Scope::Parameter,
                           .storage = argument->op == Op::Address ? Storage::Reference : Storage::Value}));
    if (result) routine.result = temporary("answer", result->type);
    program.routines.emplace(symbol, std::move(routine));
    return ir::call(symbol, std::move(arguments), result ? load(result) : nullptr);
}

Block visit_elements(const ProbeCalls& calls, Visit& visit) { return Visitor(calls, visit).run(); }

} // namespace ebbtide::driver
