#include "frontend/frontend.h"
#include "ir/build.h"
#include "ir/interpreter.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "ir/walk.h"

#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include <dlfcn.h>
#include <unistd.h>

namespace ebbtide {
namespace {
namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class AgainstTheCompiler : public testing::TestWithParam<std::string> {};

TEST_P(AgainstTheCompiler, GivesTheSameResults) {
    const ir::Program program = frontend::read_c({{C_PROGRAMS "/" + GetParam() + ".c"}, {}});
    ASSERT_THAT(ir::verify(program), IsEmpty());
    void* library = dlopen(C_PROGRAMS_LIBRARY, RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    constexpr int n = 24;
    std::vector<double> x(n);
    for (int i = 0; i < n; ++i) x[i] = 1 + 0.5 * std::sin(4 + 0.7 * i);
    int compared = 0;
    for (const auto& [key, routine] : program.routines) {
        if (!key.starts_with("run_")) continue;
        SCOPED_TRACE(ir::to_text(routine));
        std::vector<double> expected(n, 0.25);
        const ir::Values inputs{{"n", {n}}, {"x", x}, {"y", expected}};
        reinterpret_cast<void (*)(int, const double*, double*)>(dlsym(library, key.c_str()))(n, x.data(),
                                                                                             expected.data());
        ir::Values values = inputs;
        try {
            EXPECT_EQ(ir::interpret(program, key, values, {.order = ir::Order::Shuffled}).live_allocations,
                      0);
        } catch (const ir::RunError& error) {
            ADD_FAILURE() << error.what() << " at line " << error.position.line;
        }
        for (int i = 0; i < n; ++i)
            EXPECT_NEAR(values.at("y").values[i], expected[i], 1e-13 * std::abs(expected[i]))
                << "y[" << i << "]";
        ++compared;
    }
    EXPECT_GT(compared, 4);
}

INSTANTIATE_TEST_SUITE_P(C, AgainstTheCompiler, testing::Values("expressions", "pointers", "control"));

class CReader : public testing::Test {
protected:
    void SetUp() override { fs::create_directories(folder); }
    void TearDown() override { fs::remove_all(folder); }

    std::string write(const std::string& name, const std::string& text) const {
        std::ofstream(folder / name, std::ios::binary) << text;
        return folder / name;
    }

    ir::Routine read(const std::string& text, const std::vector<std::string>& flags = {}) const {
        const ir::Program program = frontend::read_c({{write("a.c", text)}, flags});
        // The members of a parameter are listed only once the head is known.
        EXPECT_THAT(ir::verify(program),
                    testing::Each(testing::ContainsRegex("\\.[a-z]+' is a parameter of another")));
        return program.routines.at("f");
    }

    /// `body` starts on line 2.
    ir::Routine kernel(const std::string& body, const std::string& before = "") const {
        return read(
            before + "void f(int n, int *k, const double *x, double *y) {\n" + body + "\n}\n",
            {"-include", "stdio.h", "-include", "stdlib.h", "-include", "string.h", "-include", "omp.h"});
    }

    ir::Stmt first(ir::Kind kind, const std::string& body, const std::string& before = "") const {
        const ir::Routine routine = kernel(body, before);
        ir::Stmt found{.kind = ir::Kind::Return};
        const bool exists = ir::any_stmt(routine.body, [&](const ir::Stmt& stmt) {
            if (stmt.kind == kind) found = stmt;
            return stmt.kind == kind;
        });
        EXPECT_TRUE(exists) << ir::to_text(routine);
        return found;
    }

    static std::vector<ir::Diagnostic> errors(const frontend::Sources& sources) {
        try {
            frontend::read_c(sources);
        } catch (const ir::Refusal& refusal) {
            return refusal.errors;
        }
        return {};
    }

    const fs::path folder = fs::temp_directory_path() / ("ebbtide c reader " + std::to_string(getpid()));
};

TEST_F(CReader, CountsCanonicalLoops) {
    const std::string before = "int g; static int least(int a, int b) { return a < b ? a : b; }";
    for (const std::string header :
         {"int i = 0; i + 3 < n; i += 4", "int i = 0; i != n; ++i", "int i = 0; n > i; i = i + 1",
          "int i = n; i >= 0; i--", "int i = 0; i < n; i += k[0]", "size_t i = 0; i < n; i++",
          "unsigned i = n; i > 0; i--", "long i = k[0]; i < k[1]; i++", "int i = 0; i < g; i++",
          "size_t i = n; i-- > 0;", "int i = n; i--;", "int i = 0; i < least(n, 8); i++",
          "int i = 0; i < n && x[i] > 0; i++", "int i = 0; i < sizeof(int); i++"}) {
        SCOPED_TRACE(header);
        first(ir::Kind::For, "for (" + header + ") y[i] = least(n, 2);", before);
    }
    first(ir::Kind::For, "for (double *p = y; p < y + n; p++) *p = 0;");
}

TEST_F(CReader, LeavesOtherLoopsUncounted) {
    for (const std::string loop :
         {"for (int i = 0; i < n; i++) n--;", "for (int i = 0; i < k[0]; i++) other[i] = 0;",
          "for (int i = 0; i < g; i++) unknown();", "for (int i = 1; i < n; i *= 2) y[i] = 0;",
          "for (size_t i = n; i > 0; i -= 2) y[i] = 0;", "for (int i = 0; i < x[0]; i++) y[i] = 0;"}) {
        SCOPED_TRACE(loop);
        first(ir::Kind::While, loop, "int g, other[9]; void unknown(void);");
    }
}

TEST_F(CReader, GivesUnsignedIndicesSignedSubscripts) {
    const ir::Stmt loop = first(ir::Kind::For, "for (size_t i = 1; i < 9; i++) y[i] = x[i - 1];");
    EXPECT_TRUE(ir::same(loop.body.at(0).value->operands.at(0), ir::add(ir::load(loop.index), -1)));
}

TEST_F(CReader, TurnsWalkingPointersIntoSubscripts) {
    EXPECT_EQ(first(ir::Kind::For, "for (int i = 0; i < n; i++) *y++ = *x++;").body.size(), 1);
    const ir::Routine rows = read(R"(void f(int n, double a[n][n]) {
        #pragma omp parallel for
        for (int j = 0; j < n; j++) { double *row = a[j]; row[0] *= 2; } })");
    EXPECT_TRUE(rows.body.back().parallel.independent);
}

TEST_F(CReader, AccumulatesOnlyWhereThatIsTheSame) {
    for (const std::string sum : {"y[0] += x[0];", "y[0] -= x[0];", "y[0] = x[0] + y[0];"})
        EXPECT_TRUE(kernel(sum).body.at(0).accumulate) << sum;
    for (const std::string other : {"y[0] += y[n];", "y[0] = x[0] - y[0];", "single += x[0];"})
        EXPECT_FALSE(kernel(other, "float single;").body.at(0).accumulate) << other;
}

TEST_F(CReader, CountsAllocatedElements) {
    const ir::Stmt allocation = first(ir::Kind::Allocate, "float *p = malloc(sizeof *p * n);");
    EXPECT_EQ(ir::to_text(allocation.bounds.at(0).upper), "n - 1");
}

TEST_F(CReader, MarksSharedLoopsIndependent) {
    const ir::Stmt outer = first(ir::Kind::For, R"(double a[2], sum = 0; int i;
        #pragma omp parallel for collapse(2) private(a) reduction(+ : sum)
        for (i = 0; i < n; i++) for (int j = 0; j < n; j++) { double b[n]; b[0] = a[0] = x[j]; sum += a[0] * b[0]; })");
    std::vector<std::string> privates;
    for (const ir::Var& var : outer.parallel.privates) privates.push_back(var->name);
    EXPECT_TRUE(outer.parallel.independent);
    EXPECT_TRUE(outer.body.at(0).parallel.independent);
    EXPECT_THAT(privates, UnorderedElementsAre("a", "b"));
    EXPECT_TRUE(first(ir::Kind::For, R"(double t;
        #pragma omp parallel private(t)
        #pragma omp for
        for (int i = 0; i < n; i++) { t = x[i];
            #pragma omp atomic
            y[k[i]] += t; })")
                    .parallel.independent);
}

TEST_F(CReader, DoesNotTrustLoopsThatCarryValues) {
    const std::string loop = "\nfor (int i = 0; i < n; i++) {";
    const std::string before = "static void locked(double *y) {\n#pragma omp critical\n*y *= 2; }";
    for (const std::string& body : std::vector<std::string>{
             "parallel for reduction(max : s)" + loop + "s = x[i] > s ? x[i] : s; }",
             "parallel for lastprivate(s)" + loop + "s = x[i]; }",
             "parallel for firstprivate(s)" + loop + "y[i] = s *= 2; }",
             "parallel for" + loop + "locked(y); }",
             "parallel for" + loop + "\n#pragma omp atomic\ny[0] *= x[i]; }",
             "simd safelen(4)" + loop + "y[i + 4] = y[i]; }", "for" + loop + "y[0] = x[i]; }",
             "parallel\n{ double *t = malloc(8); *t = 1;\n#pragma omp for" + loop +
                 "*t = x[i]; y[i] = *t; } free(t); }"})
        EXPECT_FALSE(first(ir::Kind::For, "double s = 1;\n#pragma omp " + body, before).parallel.independent)
            << body;
}

TEST_F(CReader, DoesNotTrustLoopsThatKnowTheirThread) {
    EXPECT_FALSE(first(ir::Kind::For, R"(
        #pragma omp parallel
        { double *mine = y + omp_get_thread_num();
          #pragma omp for
          for (int i = 0; i < n; i++) *mine = *mine * x[i]; })")
                     .parallel.independent);
}

TEST_F(CReader, ReadsOpenAccAsParallelism) {
    const auto is_independent = [&](const std::string& directives,
                                    const std::string& body = "y[k[i]] = x[i];") {
        return first(ir::Kind::For, "double t[2], s = 0; int j;\n#pragma acc " + directives +
                                        "\nfor (int i = 0; i < n; i++) {" + body + "}")
            .parallel.independent;
    };
    EXPECT_TRUE(is_independent("parallel loop"));
    EXPECT_TRUE(is_independent("kernels\n#pragma acc loop independent"));
    EXPECT_TRUE(is_independent("parallel\n#pragma acc loop gang"));
    EXPECT_TRUE(is_independent("parallel loop private(t) reduction(+:s)",
                               "for (j = 0; j < 2; j++) s += t[j] = x[i];"));
    EXPECT_FALSE(is_independent("kernels loop"));
    EXPECT_FALSE(is_independent("parallel loop seq"));
    EXPECT_FALSE(is_independent("parallel private(t)\n#pragma acc loop gang", "t[0] = x[i]; y[i] = t[0];"));
}

TEST_F(CReader, KeepsFieldsOfOneStructPlain) {
    const ir::Routine routine = read(R"(typedef struct { int n; double *u; } grid;
        static double *at(const grid *g, int i) { return &g->u[i]; }
        static void halve(grid *g, int i) { *at(g, i) /= 2; }
        void f(grid *g) { double *u = g->u; for (int i = 0; i < g->n; i++) { *at(g, i) += u[0]; halve(g, i); } })");
    EXPECT_THAT(routine.parameters.at(0)->shape, IsEmpty());
    ASSERT_EQ(routine.body.size(), 1);
    ASSERT_EQ(routine.body[0].kind, ir::Kind::For);
    EXPECT_FALSE(
        ir::any_stmt(routine.body, [](const ir::Stmt& stmt) { return stmt.kind == ir::Kind::Bind; }));
}

TEST_F(CReader, DoesNotCountToAFieldThatACalleeChanges) {
    first(ir::Kind::While, "list a = {n}; for (int i = 0; i < a.n; i++) drop(&a);",
          "typedef struct { int n; } list; static void drop(list *a) { a->n--; }");
}

TEST_F(CReader, KeepsDeclaredExtentsThatAreNotHints) {
    const auto upper = [&](const std::string& text) {
        return read(text).parameters.back()->shape.at(0).upper;
    };
    EXPECT_EQ(ir::to_text(upper("void f(int n, double a[n]) { a[0] = 1; }")), "n - 1");
    EXPECT_EQ(ir::integer_value(upper("void f(double a[3]) { for (int i = 0; i < 3; i++) a[i] = 1; }")), 2);
    EXPECT_EQ(upper("void f(int n, double a[3]) { a[n] = 1; }"), nullptr);
    EXPECT_EQ(upper("void f(double a[3]) { a[3] = 1; }"), nullptr);
}

TEST_F(CReader, LinksFiles) {
    write("shared.h", "extern double gain[]; void g(void); static inline int one(void) { return ONE; }");
    const std::string a =
        write("a.c", "#include <shared.h>\n#include <stdlib.h>\nvoid f(void) { gain[one()] = rand(); g(); }");
    const std::string b = write("b.c", "#include <shared.h>\ndouble gain[4]; void g(void) { gain[0] = 2; }");
    const ir::Program program = frontend::read_c({{a, b}, {"-I", folder, "-DONE=1", "-fdefault-real-8"}});
    std::vector<std::string> keys;
    keys.reserve(program.routines.size());
    for (const auto& [key, routine] : program.routines) keys.push_back(key);
    EXPECT_THAT(keys, UnorderedElementsAre("f", "g", "rand", a + ":one", b + ":one"));
    EXPECT_EQ(program.routines.at("rand").origin, ir::Origin::External);
    const ir::Var gain = program.routines.at("g").body.at(0).target->var;
    EXPECT_TRUE(ir::variables_of(program.routines.at("f")).contains(gain));
    EXPECT_EQ(ir::integer_value(gain->shape.at(0).upper), 3);
    EXPECT_THAT(program.reserved_names, testing::IsSupersetOf({"ONE", "gain", "size_t", "RAND_MAX"}));
}

TEST_F(CReader, ReadsTypeGenericMaths) {
    const ir::Expr value = read("#include <tgmath.h>\nvoid f(float *y) { *y = sqrt(*y); }").body.at(0).value;
    EXPECT_EQ(value->op, ir::Op::Sqrt);
    EXPECT_EQ(value->type, ir::Type::F32);
}

TEST_F(CReader, IgnoresEncodingAndLineEnds) {
    EXPECT_EQ(
        ir::to_text(read("\xEF\xBB\xBF/* caf\xE9 */\r\nvoid f(double *y)\r\n{\r\n\t*y *= \\\r\n2;\r\n}")),
        ir::to_text(read("void f(double *y) { *y *= 2; }")));
}

TEST_F(CReader, KeepsOutputAsText) {
    const ir::Stmt print = first(ir::Kind::Opaque, R"(fprintf(stderr, "\"%g\"\n", x[0]);)");
    ASSERT_EQ(print.arguments.size(), 1);
    EXPECT_EQ(print.snippet->text, R"(fprintf(stderr, "\"%g\"\n", $0);)");
    EXPECT_EQ(print.effect, ir::Effect::Output);
    EXPECT_EQ(first(ir::Kind::Opaque, "fwrite(x, 8, 1, file);", "FILE *file;").effect, ir::Effect::External);
    EXPECT_EQ(first(ir::Kind::Opaque, R"(scanf("%lf", y);)").written.size(), 1);
}

TEST_F(CReader, NotesWhatItCannotLower) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"union { double a; long b; } u = {x[0]}; y[0] = u.a;", "union"},
        {"y[0] = *(const long *)x;", "bytes of one type"},
        {"memcpy(k, x, 8);", "bytes of one type"},
        {"struct { double a, b; } s = {1, 2}; y[0] = (&s.a)[n];", "may run into the next"},
        {"struct { double a, b; } s; memset(&s.a, 0, 16);", "may run into the next"},
        {"struct pair { double a, b; } *s = (struct pair *)y;", "bytes of one type"},
        {"void *p = n ? (void *)y : (void *)k; *(double *)p = 1;", "bytes of one type"},
        {"struct { int n; double a[]; } *s = malloc(64);", "size of each element"},
        {"double *p = y, **all[] = {&p}, ***kept = all;", "cannot be followed"},
        {"y = realloc(y, 64);", "length is not known"},
        {"while (n--) y = __builtin_alloca(8);", "in a loop"},
        {"static double s; struct { double s; } t = {1}; s += t.s;", "has its name"},
        {R"(_Pragma("omp parallel") y[omp_get_thread_num()] = 0;)", "how many threads"},
        {"long double s = x[0];", "long double"},
        {"goto in; while (n--) { in: y[n] = 0; }", "jumps into"},
        {"__asm__(\"nop\");", "not supported"}};
    for (const auto& [body, cause] : cases) {
        const ir::Routine routine = kernel(body);
        ASSERT_EQ(routine.unsupported.size(), 1) << body;
        EXPECT_THAT(routine.unsupported[0].cause, HasSubstr(cause));
        EXPECT_EQ(routine.unsupported[0].position.line, 2) << body;
        EXPECT_FALSE(routine.unsupported[0].remedy.empty());
    }
    EXPECT_EQ(kernel("y[0] = *(const long *)x;\nif (n) y[1] = *(double *)k;").unsupported.size(), 2);
}

TEST_F(CReader, RefusesBadFiles) {
    const std::string path =
        write("bad.c", "#define BAD(a) (a * )\nint f(void) {\n  return BAD(1); }\nint g = h;");
    const auto found = errors({{path}, {}});
    ASSERT_EQ(found.size(), 2);
    EXPECT_EQ(*found[0].position.file, path);
    EXPECT_THAT((std::vector{found[0].position.line, found[0].position.column}), ElementsAre(3, 10));
    EXPECT_THAT(errors({{folder / "missing.c"}, {}}).at(0).cause, HasSubstr("cannot be read"));
    EXPECT_THAT(errors({{write("binary.c", {'a', '\0'})}, {}}).at(0).cause, HasSubstr("not text"));
    EXPECT_THAT(errors({{write("1.c", "void f(void) {}"), write("2.c", "void f(void) {}")}, {}}).at(0).cause,
                HasSubstr("also defined"));
    EXPECT_THAT(errors({{write("3.c", "")}, {"-std=c42"}}).at(0).cause, HasSubstr("c42"));
}

} // namespace
} // namespace ebbtide
