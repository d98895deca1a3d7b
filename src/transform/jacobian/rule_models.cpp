#include "transform/jacobian/rule_models.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/saved_state.h"
#include "transform/derive/shadows.h"

#include <algorithm>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

using Subscripts = std::vector<Expr>;

/// Whether it hands reals to a routine without source, or is one.
bool is_unreadable(const Program& program, const std::string& key) {
    return std::ranges::any_of(analysis::callees_first(program, key), [&](const std::string& reached) {
        const Routine& routine = program.routines.at(reached);
        return !analysis::has_body(routine) && (reached == key || routine.rule);
    });
}

class Modeller {
public:
    Modeller(const std::string& key, const Routine& original, const Routine& tangent)
        : key_(key), original_(original), rule_(*original.rule), tangent_(tangent) {
        auto parameter = tangent.parameters.begin();
        for (int k = 0; k < std::ssize(original.parameters); ++k) {
            const Var& own = original.parameters[k];
            values_[own] = *parameter++;
            if (rule_.wrt.contains(k) || rule_.of.contains(k)) derivatives_[own] = *parameter++;
        }
    }

    std::optional<Block> body() const {
        const bool is_blas = key_.starts_with("blas/");
        const std::string name = is_blas ? key_.substr(key_.rfind('_') + 1) : "";
        std::optional<Block> code = name == "axpy" || name == "scal" || name == "copy" || name == "swap"
                                        ? elementwise(name)
                                    : name == "gemv" ? matrix_vector()
                                    : name == "gemm" ? matrix_matrix()
                                                     : dense();
        if (!code) return code;
        std::vector<Expr> arguments;
        for (const Var& own : original_.parameters) {
            const Var& ours = values_.at(own);
            arguments.push_back(ours->storage == Storage::Value && !is_array(ours) ? load(ours)
                                                                                   : address(ours));
        }
        code->push_back(call(key_, std::move(arguments), tangent_.result ? load(tangent_.result) : nullptr));
        return code;
    }

private:
    const Var& named(const std::string& name) const {
        return *std::ranges::find(original_.parameters, name, &Variable::name);
    }
    Expr value(const std::string& name) const { return load(values_.at(named(name))); }
    Expr derivative(const std::string& name, Subscripts at = {}) const {
        return load(derivatives_.at(named(name)), std::move(at));
    }

    Expr in_vector(const std::string& name, const Expr& i, const Expr& length) const {
        const Expr step = value("inc" + name);
        const Expr start = select(apply(Op::Less, {step, integer(0)}), sub(integer(1), length), integer(0));
        return derivative(name, {mul(add(i, start), step)});
    }

    Expr in_matrix(const std::string& name, Expr i, Expr j, const Expr& is_transposed) const {
        const bool is_row_major = key_[key_.rfind(':') - 2] == 'r';
        if (is_row_major) std::swap(i, j);
        const Expr leading = value("ld" + name);
        return derivative(name, {select(is_transposed, add(j, mul(i, leading)), add(i, mul(j, leading)))});
    }

    static Block loop(const Expr& count, const std::function<Block(const Expr&)>& body) {
        const Var index = temporary("i", count->type);
        return {for_loop(index, integer(0), add(count, -1), nullptr, body(load(index)))};
    }

    static Block add_to(const Expr& sum, const std::vector<Expr>& terms) {
        Block code;
        for (const Expr& term : terms) append(code, if_present(term->var, {accumulate(sum, term)}));
        return code;
    }

    /// The factor is a loop's count, so that it is followed: a test of it would be taken both ways.
    Block begin_product(const Expr& element) const {
        const Expr beta = value("beta");
        const Expr is_kept = apply(Op::Ceil, {apply(Op::Min, {apply(Op::Abs, {beta}), real(1, beta->type)})});
        Block code = loop(sub(integer(1), convert(is_kept, Type::I32)),
                          [&](const Expr&) { return Block{assign(element, real(0))}; });
        append(code, add_to(element, {derivative("alpha"), derivative("beta")}));
        return code;
    }

    Block elementwise(const std::string& name) const {
        const Expr n = value("n");
        return loop(n, [&](const Expr& i) {
            const Expr x = in_vector("x", i, n);
            if (name == "scal") return add_to(x, {derivative("alpha")});
            const Expr y = in_vector("y", i, n), kept = load(temporary("kept", x->type));
            if (name == "swap") return Block{assign(kept, x), assign(x, y), assign(y, kept)};
            Block code = name == "copy" ? Block{assign(y, real(0))} : add_to(y, {derivative("alpha")});
            append(code, add_to(y, {x}));
            return code;
        });
    }

    Block matrix_vector() const {
        const Expr t = value("t"), rows = select(t, value("n"), value("m")),
                   columns = select(t, value("m"), value("n"));
        return {if_then(apply(Op::Greater, {columns, integer(0)}), loop(rows, [&](const Expr& i) {
                            const Expr y = in_vector("y", i, rows);
                            Block code = begin_product(y);
                            append(code, loop(columns, [&](const Expr& j) {
                                       return add_to(y,
                                                     {in_matrix("a", i, j, t), in_vector("x", j, columns)});
                                   }));
                            return code;
                        }))};
    }

    Block matrix_matrix() const {
        return loop(value("n"), [&](const Expr& j) {
            return loop(value("m"), [&](const Expr& i) {
                const Expr c = in_matrix("c", i, j, boolean(false));
                Block code = begin_product(c);
                append(code, loop(value("k"), [&](const Expr& l) {
                           return add_to(
                               c, {in_matrix("a", i, l, value("ta")), in_matrix("b", l, j, value("tb"))});
                       }));
                return code;
            });
        });
    }

    /// An array that the rule writes may keep some of its elements.
    std::optional<Block> dense() const {
        Type type = Type::F32;
        for (const auto& [own, shadow] : derivatives_) {
            if (!has_true_extent(own, original_.language) || !own->links.empty() || is_handle(own) ||
                own->assumed_shape)
                return std::nullopt;
            type = std::max(type, own->type);
        }
        const Expr all = load(temporary("all", type));
        Block reading{assign(all, real(0))}, writing;
        for (int k = 0; k < std::ssize(original_.parameters); ++k) {
            const Var& own = original_.parameters[k];
            if (!derivatives_.contains(own)) continue;
            const Var& shadow = derivatives_.at(own);
            if (shadow->shape.size() != own->shape.size()) return std::nullopt;
            std::vector<Dimension> box = own->shape;
            for (std::size_t d = 0; d < box.size(); ++d) {
                const Expr& first = shadow->shape[d].lower;
                box[d] = {first, add(first, rename(sub(box[d].upper, box[d].lower), values_))};
            }
            const auto each = [&](const std::function<Stmt(const Expr&)>& visit) {
                return if_present(shadow,
                                  {for_each_element(box, original_.language, [&](const Subscripts& at) {
                                      return visit(load(shadow, at));
                                  })});
            };
            if (rule_.wrt.contains(k))
                append(reading, each([&](const Expr& element) { return accumulate(all, element); }));
            const auto set = is_array(own) && own->intent != Intent::Out ? accumulate : assign;
            if (rule_.of.contains(k))
                append(writing, each([&](const Expr& element) { return set(element, all, {}); }));
        }
        if (rule_.of.contains(-1)) writing.push_back(assign(load(tangent_.parameters.back()), all));
        append(reading, std::move(writing));
        return reading;
    }

    const std::string& key_;
    const Routine& original_;
    const Rule& rule_;
    const Routine& tangent_;
    VarMap<Var> values_, derivatives_; ///< The tangent's parameters, by the original's.
};

} // namespace

void model_unreadable_rules(Program& program) {
    std::map<std::string, Block> models;
    for (const auto& [key, routine] : program.routines) {
        if (!routine.rule || !program.routines.contains(routine.rule->tangent) ||
            !is_unreadable(program, routine.rule->tangent))
            continue;
        const Routine& tangent = program.routines.at(routine.rule->tangent);
        std::set<int> listed = routine.rule->wrt;
        listed.insert(routine.rule->of.begin(), routine.rule->of.end());
        if (tangent.parameters.size() != routine.parameters.size() + listed.size()) continue;
        if (std::optional<Block> body = Modeller(key, routine, tangent).body())
            models[routine.rule->tangent] = std::move(*body);
    }
    for (auto& [key, body] : models) {
        Routine& tangent = program.routines.at(key);
        tangent.body = std::move(body);
        tangent.origin = Origin::Generated;
        tangent.unsupported.clear();
    }
}

} // namespace ebbtide::transform::sparse
