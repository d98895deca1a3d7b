#include "ir/build.h"
#include "support/programs.h"
#include "workshop.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <sstream>

namespace ebbtide {
namespace {

using namespace ir;
using emit::OutputFile;
using support::printed_text;
using support::Workshop;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<double> inputs() {
    std::vector<double> x(24);
    for (std::size_t k = 0; k < x.size(); ++k) x[k] = 1 + 0.5 * std::sin(static_cast<double>(k * k + 1));
    return x;
}

std::vector<double> interpreted(const Program& program, std::size_t outputs) {
    Values values = {{"x", inputs()}, {"y", std::vector<double>(outputs)}};
    interpret(program, "f", values);
    return values["y"].values;
}

void expect_same_results(const Program& program, const Workshop& shop) {
    EXPECT_THAT(shop.call(inputs(), std::vector<double>(24)),
                ::testing::Pointwise(::testing::DoubleNear(1e-12), interpreted(program, 24)));
}

std::vector<std::string> lines_of(const std::string& text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

/// A file in programs/ is IR with a head f(x, y) over 24 doubles. It is printed in each language for which it
/// has lines `# c: TEXT` or `# fortran: TEXT`, and must then hold each TEXT, build without a warning, and
/// agree with the interpreter. With `# calls: SYMBOL` it is optimised, and must import that symbol.
struct Sample {
    std::string name;
    std::string language;
};

std::string text_of(const std::string& name) { return support::read_text(EMIT_PROGRAMS "/" + name + ".ir"); }

std::vector<std::string> demands(const std::string& text, const std::string& kind) {
    std::vector<std::string> found;
    for (const std::string& line : lines_of(text))
        if (line.starts_with("# " + kind + ": ")) found.push_back(line.substr(kind.size() + 4));
    return found;
}

std::vector<Sample> samples() {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(EMIT_PROGRAMS))
        names.insert(entry.path().stem());
    std::vector<Sample> all;
    for (const std::string& name : names)
        for (const char* language : {"c", "fortran"})
            if (!demands(text_of(name), language).empty()) all.push_back({name, language});
    return all;
}

Program generated(const std::string& text, Language language) {
    Program program = parse_program(text);
    for (auto& [key, routine] : program.routines) {
        routine.language = language;
        routine.origin = Origin::Generated;
        routine.is_private = key != "f";
    }
    return program;
}

class Samples : public ::testing::TestWithParam<Sample> {};

TEST_P(Samples, ReadWellAndRun) {
    const auto& [name, language] = GetParam();
    const std::string source = text_of(name);
    const Program program = generated(source, language == "c" ? Language::C : Language::Fortran);
    ASSERT_TRUE(support::verifies(program));
    const std::vector<OutputFile> files = emit::emit(program);
    const std::string text = printed_text(files);
    SCOPED_TRACE(text);
    for (const std::string& wanted : demands(source, language))
        EXPECT_NE(text.find(wanted), std::string::npos) << wanted;
    for (const std::string& line : lines_of(text)) EXPECT_LT(line.size(), 100U) << line;

    Workshop shop;
    const std::vector<std::string> symbols = demands(source, "calls");
    shop.build(files, {symbols.empty() ? "-O1" : "-O3", "-fno-math-errno", "-fno-trapping-math",
                       "-fno-thread-jumps", "-fno-tree-pre"});
    expect_same_results(program, shop);
#if defined __x86_64__ && defined __GLIBC__
    for (const std::string& symbol : symbols) EXPECT_TRUE(shop.has_symbol(symbol)) << symbol;
#endif
}

INSTANTIATE_TEST_SUITE_P(Emit, Samples, ::testing::ValuesIn(samples()),
                         [](const auto& info) { return info.param.name + "_" + info.param.language; });

/// Trees of mixed types, whose values differ in their last bits if a bracket or a conversion is lost.
class RandomExpressions {
public:
    explicit RandomExpressions(Var x) : x_(std::move(x)) {}

    Expr number(int depth) {
        static const Type types[] = {Type::I32, Type::I64, Type::F32, Type::F64};
        const Type type = types[pick(4)];
        if (depth == 0 && pick(2) == 0)
            return ir::number(is_real(type) ? (pick(19) - 9) / (pick(2) ? 1 : 10.0) : pick(9) - 4, type);
        if (depth == 0) return convert(mul(load(x_, {integer(pick(24))}), real(3.3)), type);
        const Expr a = number(pick(depth)), b = number(depth - 1);
        switch (pick(10)) {
        case 0: return add(a, b);
        case 1: return sub(a, b);
        case 2: return sub(b, a);
        case 3: return mul(a, b);
        case 4: return divide(a, add(apply(Op::Abs, {b}), ir::number(1, b->type)));
        case 5: return neg(b);
        case 6: return convert(b, type);
        case 7: return apply(pick(2) ? Op::Min : Op::Max, {a, b});
        case 8: return mul(b, a);
        default: return select(truth(depth - 1), a, b);
        }
    }

private:
    int pick(int count) { return static_cast<int>(random_() % count); }

    Expr truth(int depth) {
        if (depth > 0 && pick(3) == 0)
            return apply(pick(2) ? Op::And : Op::Or, {truth(depth - 1), truth(depth - 1)});
        if (depth > 0 && pick(4) == 0) return negation(truth(depth - 1));
        const Expr varying = mul(load(x_, {integer(pick(24))}), real(2));
        return apply(static_cast<Op>(static_cast<int>(Op::Less) + pick(6)),
                     {pick(2) ? varying : convert(varying, Type::I32), number(depth)});
    }

    Var x_;
    std::mt19937 random_{7};
};

TEST(Emit, ExpressionsKeepTheirBits) {
    for (const Language language : {Language::C, Language::Fortran}) {
        Program program = generated("routine f(x: f64[24] in, y: f64[300]) {}", language);
        Routine& f = program.routines.at("f");
        RandomExpressions random(f.parameters[0]);
        for (int k = 0; k < 300; ++k)
            f.body.push_back(assign(load(f.parameters[1], {integer(k)}), random.number(4)));
        Workshop shop;
        // Some of the trees are constant, which gfortran remarks on.
        shop.build(emit::emit(program), {"-O0", language == Language::C ? "-Wall" : "-Wno-integer-division"});
        const std::vector<double> compiled = shop.call(inputs(), std::vector<double>(300));
        const std::vector<double> expected = interpreted(program, 300);
        for (int k = 0; k < 300; ++k) EXPECT_EQ(compiled[k], expected[k]) << to_text(f.body[k].value);
    }
}

Program placed(const std::string& text, const std::string& path) {
    Program program = parse_program(text);
    for (auto& [key, routine] : program.routines) routine.position = {std::make_shared<std::string>(path), 1};
    return program;
}

emit::Options reading(const std::string& text) {
    return {.read_source = [text](const std::string&) { return text; }};
}

TEST(Layout, ANewFileHasAHeaderAndNoRuntimeThatItDoesNotNeed) {
    const std::vector<OutputFile> files = emit::emit(placed(R"(
        file "my code/heat.c"
        global gain: f64
        routine scale(a: f64) -> r: f64 { r = 2*a }
        routine f_b(x: f64[*] in, xb: f64 ref) generated { xb = call scale(gain*x[0]) })",
                                                            "my code/heat.c"));
    ASSERT_EQ(files.size(), 2U);
    EXPECT_EQ(files[0].name, "heat_b.h");
    EXPECT_THAT(files[0].text, HasSubstr("void f_b(const double *x, double *xb);"));
    EXPECT_EQ(files[1].name, "heat_b.c");
    EXPECT_EQ(files[1].replaces, "");
    EXPECT_THAT(files[1].text, HasSubstr("extern double gain;\ndouble scale(double a);"));
}

TEST(Layout, StaticPartsMakeAReplacementThatIgnoresLineEnds) {
    const Program program = placed(R"(
        file "a.c"
        global gain: f64 private
        routine "a.c:twice"(a: f64) private name "twice" -> r: f64 { r = 2*a }
        routine f(x: f64[24] in, y: f64[24]) generated { y[0] = call "a.c:twice"(gain*x[0]) })",
                                   "a.c");
    const std::string clean = "static double gain = 3;\nstatic double twice(double a) { return 2 * a; }\n";
    const std::vector<OutputFile> files = emit::emit(program, reading(clean));
    EXPECT_EQ(files.back().replaces, "a.c");
    EXPECT_TRUE(files.back().text.starts_with(clean));
    const std::string untidy =
        "\xEF\xBB\xBFstatic double gain = 3;\r\nstatic double twice(double a) { return 2 * a; }";
    EXPECT_EQ(emit::emit(program, reading(untidy)).back().text, files.back().text);
    Workshop shop;
    shop.build(files);
    EXPECT_EQ(shop.call({5}, {0})[0], 30);
}

TEST(Layout, AFixedFormModuleGainsItsDerivativesAndCallsExternalOnes) {
    const Program program = placed(R"(
        file "m.f" fortran fixed module "m" 3 7
        global gain: f64[1:2] module "m" private
        routine outer_d(a: f64) fortran generated private -> r: f64 { r = a + 1 }
        routine "m::g_d"(x: f64[1:24] in, y: f64[1:24]) fortran generated private module "m" name "g_d" {
          var p: f64[:] pointer
          bind p = &gain
          for i = 1, 24 independent threads private(a_rather_long_name, another_rather_long_name) {
            var a_rather_long_name, another_rather_long_name: f64
            a_rather_long_name = call outer_d(x[i])
            another_rather_long_name = a_rather_long_name*p[2]
            y[i] = a_rather_long_name*another_rather_long_name + a_rather_long_name*another_rather_long_name
          }
        }
        routine f(x: f64[1:24] in, y: f64[1:24]) fortran generated { call "m::g_d"(x, y) })",
                                   "m.f");
    const std::vector<OutputFile> files = emit::emit(program, reading(R"(      MODULE M
      REAL(8), PRIVATE :: GAIN(2) = 3
      CONTAINS
      SUBROUTINE G
      GAIN = 0
      END SUBROUTINE
      END MODULE
)"));
    const OutputFile& replacement = files[files.size() - 2];
    SCOPED_TRACE(printed_text(files));
    EXPECT_EQ(replacement.name, "m_ad.f");
    EXPECT_EQ(replacement.replaces, "m.f");
    EXPECT_THAT(replacement.text, HasSubstr("public :: g_d\n      CONTAINS\n"));
    for (const std::string& line : lines_of(replacement.text)) EXPECT_LE(line.size(), 72U) << line;
    Workshop shop;
    shop.build(files);
    EXPECT_EQ(shop.call(std::vector<double>(24, 1), std::vector<double>(24))[23], 24);
}

TEST(Layout, APrivateVariableOfAnotherModuleIsRefused) {
    const Program program = parse_program(R"(
        global gain: f64 module "m" private
        routine f(y: f64 ref) fortran generated { y = gain })");
    EXPECT_THROW(emit::emit(program), Refusal);
}

TEST(Layout, AModuleThatEndsAfterAnotherStatementIsRefused) {
    const Program program = placed(R"(
        file "m.f90" fortran module "m" 2 4
        routine f_d(y: f64 ref) fortran generated module "m" { y = 1 })",
                                   "m.f90");
    const std::string start = "module m\ncontains; subroutine f\n";
    EXPECT_NO_THROW(emit::emit(program, reading(start + "end subroutine\nend module; ! a; b\n")));
    EXPECT_THROW(emit::emit(program, reading(start + "\nend subroutine; end module\n")), Refusal);
}

TEST(Text, KeptStatementsFollowTheirRenamedVariablesAndFitTheirLines) {
    for (const Language language : {Language::C, Language::Fortran}) {
        Program program = generated(R"(routine f(x: f64[24] in, y: f64[24]) {
            var sin: f64
            opaque "$0" reads(&sin) writes(sin)
            y[0] = sin(sin) })",
                                    language);
        const std::string words(150, 'w');
        program.routines.at("f").body[0].snippet = std::make_shared<const Snippet>(
            Snippet{language == Language::C ? "$0 = sizeof \"sin " + words + "\" - 1"
                                            : "$0 = len('sin " + words + "')"});
        const std::vector<OutputFile> files = emit::emit(program, reading(""));
        EXPECT_THAT(printed_text(files), HasSubstr("sin2 ="));
        Workshop shop;
        shop.build(files);
        EXPECT_DOUBLE_EQ(shop.call({0}, {0})[0], std::sin(154.0));
    }
}

TEST(Comments, AFileNameCannotEndThem) {
    for (const Language language : {Language::C, Language::Fortran}) {
        Program program = generated("routine f(x: f64[24] in, y: f64[24]) { y[0] = x[0] }", language);
        Routine& f = program.routines.at("f");
        f.position = f.body[0].position = {std::make_shared<std::string>("/home/me/a\nb \"c\\"), 3};
        const std::vector<OutputFile> files = emit::emit(program);
        EXPECT_THAT(printed_text(files), HasSubstr("a_b \"c_:3\n"));
        EXPECT_THAT(printed_text(files), Not(HasSubstr("/home")));
        Workshop shop;
        shop.build(files);
        expect_same_results(program, shop);
    }
}

TEST(Kinds, AreWrittenOutWhenFlagsChangeTheDefaults) {
    const Program program =
        generated("routine f(x: f64[24] in, y: f64[24]) { y[0] = max(0.1*x[0], 2.0) }", Language::Fortran);
    const std::vector<OutputFile> files = emit::emit(program, {.changed_default_kinds = true});
    EXPECT_THAT(printed_text(files), HasSubstr("max(0.1_8*x(0), 2.0_8)"));
    Workshop shop;
    shop.build(files, {"-fdefault-real-8", "-fdefault-integer-8"});
    expect_same_results(program, shop);
}

} // namespace
} // namespace ebbtide
