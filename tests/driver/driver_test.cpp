#include "driver/check/extents.h"
#include "driver/check/inputs.h"
#include "driver/check/precision.h"
#include "driver/check/values_file.h"
#include "driver/commands.h"
#include "driver/manifest.h"
#include "driver/report.h"
#include "ir/text.h"

#include <csignal>
#include <gmock/gmock.h>

namespace ebbtide::driver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using namespace std::string_literals;

/// The rendered refusal that `step` throws.
std::string refusal_of(const std::function<void()>& step) {
    std::vector<ir::Diagnostic> errors;
    collect_refusal(errors, step);
    return render(errors, "error");
}

std::vector<std::string> names_of(const ir::VarSet& variables) {
    std::vector<std::string> names;
    for (const ir::Var& var : variables) names.push_back(var->name);
    std::sort(names.begin(), names.end());
    return names;
}

TEST(ValuesFile, ReadsNumbersAsPeopleSaveThem) {
    for (const std::string& text :
         {"1.5 -2 300"s, "1.5\n-2\n\n300\n"s, "1.5,-2,300,\n"s, "1.5; -2; 300"s, "1,5;-2;3e2\n"s,
          "\xEF\xBB\xBF"
          "1.5\r\n-2\r\n300\r\n"s,
          "1.5\r-2\r300\r"s, "1.5D0\t-2.d0\t+3d+2"s, "Run 7\nx values\n1.5\n-2\n300\n"s,
          "# note\n1.5 ! first\n-2\n300\n"s, "\"1.5\",\"-2\",\"300\""s, "[1.5, -2, 300]"s,
          "t,X\n0,1.5\n1,-2\n2,300\n"s, "t\tx\ns\tm\n0\t1.5\n1\t-2\n2\t300\n"s, ",0\n0,1.5\n1,-2\n2,300\n"s,
          "1.5 \xE2\x88\x92"
          "2 300"s,
          "\xFF\xFE"
          "1\0.\0"
          "5\0 \0-\0"
          "2\0 \0"
          "3\0e\0"
          "2\0"s})
        EXPECT_THAT(parse_values(text, "v.txt", "x", false), ElementsAre(1.5, -2, 300)) << text;
}

TEST(ValuesFile, NamesTheLineThatItCannotRead) {
    for (const auto& [text, message] : std::map<std::string, std::string>{
             {"1\n\n2x\n", "v.txt:3: error: '2x' is not a finite number"},
             {"nan\n1\n", "v.txt:1: error: 'nan' is not a finite number"},
             {"1\n1e999\n", "v.txt:2: error: '1e999' is not a finite number"},
             {"1\n#N/A\n", "v.txt:2: error: '#N/A' is not a finite number"},
             {"x\nn/a\n1\n", "v.txt:2: error: 'n/a' is not a finite number"},
             {"1.0,,2\n", "v.txt:1: error: a value is missing"},
             {"0,5\n1,5\n", "v.txt:1: error: the commas in this file may be decimal commas"},
             {"only words\n", "v.txt: error: no line of this file begins with a number"}}) {
        const std::string& content = text;
        EXPECT_THAT(refusal_of([&] { parse_values(content, "v.txt", "x", false); }), HasSubstr(message));
    }
}

TEST(ValuesFile, IntegersHaveNoDecimalCommaAndNoFraction) {
    EXPECT_THAT(parse_values("0,5\n1,5\n", "v.txt", "k", true), ElementsAre(0, 5, 1, 5));
    EXPECT_THAT(refusal_of([] { parse_values("1\n2.5\n", "v.txt", "k", true); }), HasSubstr("v.txt:2"));
}

TEST(Report, PutsTheCaretUnderTheNameOncePerPlace) {
    const ScratchFolder scratch;
    const Path file = scratch.path() / "a.f90";
    write_file(file, "first\r\n\tcall eos(rho) ! caf\xE9\r\n");
    ir::Diagnostic diagnostic{position_of(file, 2), "no source", "add it"};
    diagnostic.position.column = 7;
    EXPECT_EQ(render({diagnostic, diagnostic}, "error"), file.string() + ":2:7: error: no source\n"
                                                                         "    2 | \tcall eos(rho) ! caf?\n"
                                                                         "      | \t     ^~~\n"
                                                                         "note: add it\n");
}

TEST(Guard, TurnsAnyExceptionIntoAStatus) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(run_guarded([]() -> int { throw std::out_of_range("map::at"); }), exit_refused);
    EXPECT_EQ(run_guarded([]() -> int { throw UsageError("no such flag"); }), exit_usage);
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("ebbtide: internal error: map::at"));
}

TEST(Guard, TurnsACrashIntoAMessage) {
    EXPECT_EXIT(_exit(run_guarded([] { return std::raise(SIGSEGV); })), testing::ExitedWithCode(exit_refused),
                "internal error");
}

TEST(Files, AFailedUpdateChangesNothing) {
    const ScratchFolder scratch;
    const Path& root = scratch.path();
    write_file(root / "kept", "old");
    EXPECT_THAT(refusal_of([&] {
                    update_files({{root / "kept", "new"}, {root / "a/b/new", "new"}, {root / "kept/x", ""}});
                }),
                HasSubstr("cannot be written"));
    EXPECT_EQ(read_file(root / "kept"), "old");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(root), {}), 1);
}

TEST(Manifest, SurvivesWritingAndReading) {
    const ScratchFolder scratch;
    const Input input{{"src/a b.c"}, {"-Iinclude", "-DN=1"}, {{"src/a b.c", {"-DOWN"}}}, {{"dt"}}};
    const Manifest manifest{input.files,
                            input.compile_flags,
                            input.annotations,
                            {{transform::Mode::Adjoint, "f", {"x"}, {}, true}},
                            {{Unit::Role::Replacement, ir::Language::C, "a_b.c", "src/a b.c", {"-DOWN"}}},
                            {{"a_b.c", content_hash("text")}}};
    write_file(scratch.path() / manifest_name, manifest_text(manifest, scratch.path()));
    const Manifest read = read_manifest(scratch.path()).value();
    EXPECT_TRUE(have_same_input(read, input));
    EXPECT_FALSE(have_same_input(read, {input.files, input.compile_flags, {}, input.annotations}));
    EXPECT_EQ(read.derivatives, manifest.derivatives);
    EXPECT_EQ(read.hashes, manifest.hashes);
    EXPECT_EQ(read.units.at(0).replaces, "src/a b.c");
}

TEST(Head, TapenadesFormNamesOutputsThenInputs) {
    const Wish wish = expand_head({.head = " m::f(y z) / (x,k)"});
    EXPECT_EQ(wish.head, "m::f");
    EXPECT_THAT(wish.of, ElementsAre("y", "z"));
    EXPECT_THAT(wish.wrt, ElementsAre("x", "k"));
    for (const char* malformed : {"f(y)", "f)", "f(y)(x)", ")/(x)"})
        EXPECT_THROW(expand_head({.head = malformed}), UsageError);
    EXPECT_THROW(expand_head({.head = "f(y)/(x)", .wrt = {"x"}}), UsageError);
}

TEST(Head, DefaultsAreWhatIsReadAndWhatIsWritten) {
    const std::vector programs{ir::parse_program(R"(
        global gain: f64
        global last: f64
        routine g(u: f64[*]) { u[0] = gain*u[0]; last = 1 }
        routine f(n: i32, a: f64, x: f64[*] in, u: f64[*], y: f64[*]) -> r: f64 {
          call g(u)
          y[0] = a*x[n]
          r = a
        })")};
    const Resolved resolved = resolve(programs, {.head = "f"});
    EXPECT_THAT(names_of(resolved.request.wrt), ElementsAre("a", "gain", "u", "x"));
    EXPECT_THAT(names_of(resolved.request.of), ElementsAre("last", "r", "u", "y"));
    EXPECT_THAT(names_of(resolve(programs, {.head = "f", .of = {"f"}}).request.of), ElementsAre("r"));
}

/// The problem that `check` would pose for routine f.
struct Posed {
    explicit Posed(const char* text, const CheckOptions& options = {})
        : programs{ir::parse_program(text)},
          problem(pose_problem(resolve(programs, {.head = "f", .wrt = {"x"}}), options)) {
        choose_defaults(problem, Vectors(problem.slots.size()));
        find_extents(problem);
    }

    std::vector<ir::Program> programs;
    Problem problem;
};

TEST(Extents, ComeFromDeclarationsAndAccesses) {
    const Posed posed(R"(
        routine f(n: i32, k: i32[n] in, x: f64[*] in, y: f64[*], a: f64[n + 1, 0:2] in) {
          for i = 0, n - 1 { y[2*i - 1] = x[k[i]] + a[i, 0] }
        })",
                      {.settings = {"n=5", "k=40"}});
    const std::vector<Slot>& slots = posed.problem.slots;
    EXPECT_EQ(slots[1].size(), 5);
    EXPECT_EQ(slots[2].size(), 41);
    EXPECT_EQ(slots[3].before, 1);
    EXPECT_EQ(slots[3].size(), 9);
    EXPECT_EQ(slots[4].size(), 18);
    EXPECT_EQ(element_name(posed.problem, 4, 7), "a[2][1]");
}

TEST(Precision, IsSingleOnlyIfDataIsRounded) {
    const auto precision = [](const char* text) { return precision_of(Posed(text).problem).name; };
    EXPECT_EQ(precision("routine f(n: i32, c: f32, x: f64, y: f64[1]) { y[0] = f64(c)*x + f64(f32(n)/3) }"),
              "double");
    EXPECT_EQ(precision("routine f(x: f64, y: f64[1]) { t = f32(x); y[0] = f64(t) }"), "single");
}

} // namespace
} // namespace ebbtide::driver
