// The builders' folding, and the walks.
#include "ir/build.h"
#include "ir/ops.h"
#include "ir/walk.h"
#include "support/programs.h"

#include <rapidcheck.h>

#include <cmath>

namespace ebbtide::ir {
namespace {

template <class T> T pick(const std::vector<T>& choices) {
    return choices[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, choices.size()))];
}

Expr unfolded(Op op, Type type, std::vector<Expr> operands) {
    return std::make_shared<const Node>(Node{.op = op, .type = type, .operands = std::move(operands)});
}

Expr random_expr(const Routine& routine, Type type, int depth) {
    const auto below = [&](Type operand) { return random_expr(routine, operand, depth - 1); };
    const Type other = pick<Type>({Type::I32, Type::I64, Type::U32, Type::F32, Type::F64});
    const int form = pick<int>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
    if (type == Type::Bool) {
        if (depth <= 0) return boolean(form < 5);
        if (form < 2) return unfolded(Op::Not, type, {below(type)});
        if (form < 4) return unfolded(pick<Op>({Op::And, Op::Or}), type, {below(type), below(type)});
        return unfolded(
            pick<Op>({Op::Less, Op::LessEqual, Op::Greater, Op::GreaterEqual, Op::Equal, Op::NotEqual}), type,
            {below(other), below(other)});
    }
    if (depth <= 0 || form == 0) {
        if (pick<int>({0, 1}) == 0)
            return load(support::variable(routine, std::string(name_of(type)) + "_value"));
        return number(pick<double>({0, 1, -1, 2, -3, 0.5, 0.1, 7}), type);
    }
    if (form == 1) return unfolded(pick<Op>({Op::Neg, Op::Abs}), type, {below(type)});
    // A real that is out of an integer's range has no defined conversion.
    if (form == 2 && (is_real(type) || !is_real(other))) return unfolded(Op::Convert, type, {below(other)});
    if (form == 3) return unfolded(Op::Select, type, {below(Type::Bool), below(type), below(type)});
    return unfolded(pick<Op>({Op::Add, Op::Add, Op::Sub, Op::Sub, Op::Mul, Op::Mul, Op::Div, Op::Rem,
                              Op::Modulo, Op::Min, Op::Max, Op::Pow}),
                    type, {below(type), below(type)});
}

Expr folded(const Expr& expr) {
    std::vector<Expr> operands;
    operands.reserve(expr->operands.size());
    for (const Expr& operand : expr->operands) operands.push_back(folded(operand));
    return rebuild(expr, operands);
}

/// Nothing if it divides by zero, where folding may change the sign of the zero and so of an infinity.
std::optional<double> value_of(const Expr& expr, Routine routine, Values values) {
    routine.result = temporary("result", expr->type);
    routine.body = {assign(load(routine.result), expr)};
    try {
        const double result = *interpret(support::program_of(routine), "f", values).result;
        return std::isfinite(result) ? std::optional(result) : std::nullopt;
    } catch (const RunError&) {
        return std::nullopt;
    }
}

TEST(Fold, ChangesNoValueAndItsTextReadsBack) {
    const Routine routine = support::parse_routine(
        "routine f(i32_value: i32, i64_value: i64, u32_value: u32, f32_value: f32, f64_value: f64) {}");
    EXPECT_TRUE(rc::check([&] {
        Values values;
        for (const Var& parameter : routine.parameters)
            values[parameter->name] = {pick<double>({0, 1, -2.3, 5.7, 1000})};
        for (int k = 0; k < 20; ++k) {
            const Expr raw =
                random_expr(routine, pick<Type>({Type::Bool, Type::I32, Type::U32, Type::F32, Type::F64}), 3);
            const Expr simpler = folded(raw);
            const std::string both_texts = to_text(raw) + " became " + to_text(simpler);
            if (!same(parse_expr(to_text(simpler), variables_of(routine)), simpler))
                RC_FAIL(both_texts + ", which reads back otherwise");
            if (any_node(raw, [&](const Expr& node) { return !value_of(node, routine, values); })) continue;
            if (value_of(simpler, routine, values) != value_of(raw, routine, values)) RC_FAIL(both_texts);
        }
    }));
}

TEST(Fold, SimplifiesWhatIsExactAndNoMore) {
    const VarSet variables{temporary("x", Type::F64), temporary("y", Type::F64), temporary("i", Type::I32)};
    const std::pair<const char*, const char*> cases[] = {{"x*1 + 0", "x"},
                                                         {"(i + 1) - 3", "i - 2"},
                                                         {"x - -y", "x + y"},
                                                         {"-x*-y", "x*y"},
                                                         {"i - i", "0"},
                                                         {"!(i < 2)", "i >= 2"},
                                                         {"f64(f32(x))", "f64(f32(x))"},
                                                         {"x*0", "x*0.0"},
                                                         {"x - x", "x - x"},
                                                         {"1.0/3", "1.0/3.0"},
                                                         {"!(x < y)", "!(x < y)"},
                                                         {"(x + 1) - 1", "x + 1.0 - 1.0"}};
    for (const auto& [source, result] : cases) EXPECT_EQ(to_text(parse_expr(source, variables)), result);
}

constexpr const char* sample = R"(global g: f64
    routine f(n: i32, k: i32, x: f64[n]) { l: for i = 0, k private(t) { t = x[i + k]; if t > g { exit l } } })";

TEST(Walk, SubstituteFoldsAgain) {
    Routine routine = support::parse_routine(sample);
    substitute(routine.body, {{support::variable(routine, "k"), integer(0)}});
    EXPECT_EQ(to_text(routine.body[0].body[0]), "t = x[i]\n");
    EXPECT_TRUE(is_constant(routine.body[0].last, 0));
}

TEST(Walk, RenameReachesIndicesAndPrivates) {
    Routine routine = support::parse_routine(sample);
    rename(routine.body, {{support::variable(routine, "i"), temporary("j", Type::I32)},
                          {support::variable(routine, "t"), temporary("u", Type::F64)}});
    EXPECT_TRUE(to_text(routine.body).starts_with("L1: for j = 0, k private(u) {\n  u = x[j + k]\n"));
}

TEST(Walk, VariablesIncludeThoseOfShapes) {
    const Routine routine = support::parse_routine(sample);
    EXPECT_TRUE(variables_of(routine.body).contains(support::variable(routine, "n")));
}

TEST(Walk, ACloneSharesOnlyGlobals) {
    const Routine routine = support::parse_routine(sample);
    VarMap<Var> renamed;
    const Routine copy = clone(routine, renamed);
    EXPECT_EQ(to_text(copy), to_text(routine));
    EXPECT_NE(copy.body[0].label, routine.body[0].label);
    for (const Var& var : variables_of(copy))
        EXPECT_EQ(variables_of(routine).contains(var), var->name == "g");
}

TEST(Walk, BlocksComeInnermostFirstAndStatementsOutermost) {
    Routine routine = support::parse_routine(sample);
    std::vector<Kind> firsts;
    for_each_block(routine.body, [&](Block& block) { firsts.push_back(block[0].kind); });
    EXPECT_EQ(firsts, (std::vector{Kind::Exit, Kind::Assign, Kind::For}));
    std::vector<Kind> kinds;
    for_each_stmt(routine.body, [&](Stmt& stmt) { kinds.push_back(stmt.kind); });
    EXPECT_EQ(kinds, (std::vector{Kind::For, Kind::Assign, Kind::If, Kind::Exit}));
}

} // namespace
} // namespace ebbtide::ir
