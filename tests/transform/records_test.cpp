#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "support/programs.h"
#include "transform/prepare/prepare.h"
#include "transform/records/spread_members.h"
#include "transform/schedule/schedule.h"

#include <gmock/gmock.h>

namespace ebbtide::transform {
namespace {
using namespace ir;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string types = R"(
type state { rho: f64 = 1; mom: f64 = 0.5; unused: i32 }
type block { id: i32; cell: state[:] allocatable; source: f64[:] pointer }
type node { value: f64; next: node[0:0] pointer unit 0 }
)";

Program spread(const std::string& routines) {
    Program program = parse_program(types + routines);
    spread_members(program, {"f"});
    EXPECT_TRUE(support::verifies(program)) << to_text(program);
    return program;
}

/// Also requires that `prepare` keeps the results, and that the text form holds everything.
std::vector<double> results(const std::string& routines) {
    const Program program = spread(routines);
    Values values{{"x", {2, 3, 5, 7}}, {"y", {0, 0, 0, 0}}};
    EXPECT_EQ(interpret(program, "f", values).live_allocations, 0);
    EXPECT_TRUE(support::same_results(program, support::parse(to_text(program)), "f"));
    Program prepared = spread(routines);
    prepare(prepared, "f");
    mark_parallel_loops(prepared);
    EXPECT_TRUE(support::same_results(program, prepared, "f")) << to_text(prepared);
    return values.at("y").values;
}

std::string prepared_text(const std::string& routines) {
    Program program = spread(routines);
    prepare(program, "f");
    mark_parallel_loops(program);
    return to_text(program.routines.at("f").body);
}

const std::string mesh = R"(
routine advance(self: block) fortran {
  for i = lbound(self->cell, 0), ubound(self->cell, 0) { self->cell->rho[i] += self->cell->mom[i]*self->source[i] }
}
routine f(x, y: f64[1:4]) fortran {
  var mesh: block[1:2]
  allocate mesh
  for b = 1, 2 {
    allocate &mesh->cell[b][1:2]
    bind &mesh->source[b] = &x[b:4:2]
  }
  call advance(&mesh[2])
  mesh[1] = mesh[2]
  call advance(&mesh[1])
  for b = 1, 2 { for i = 1, 2 { y[2*b + i - 2] = mesh->cell->rho[b, i] } }
  free mesh
})";

TEST(Records, AreAllocatedCopiedAndFreedMemberByMember) {
    EXPECT_THAT(results(mesh), ElementsAre(4, 8, 2.5, 4.5));
}

TEST(Records, PassOnlyTheMembersThatAreUsed) {
    const Program program = spread(mesh);
    std::vector<std::string> names;
    for (const Var& parameter : program.routines.at("advance").parameters) names.push_back(parameter->name);
    EXPECT_THAT(names, testing::UnorderedElementsAre("self", "self.cell", "self.cell.rho", "self.cell.mom",
                                                     "self.source"));
}

const std::string small_record = R"(
routine scale(s: state, a: f64) { s->rho = s->rho*a }
routine f(x, y: f64[4]) {
  var s, t: state
  for i = 0, 3 + i32(x[0] < 0) {
    allocate s
    s->mom = x[i]
    call scale(&s, x[i])
    t = s
    y[i] = t->rho + t->mom
  }
})";

TEST(Records, DissolveSoThatLoopsStayParallel) {
    EXPECT_THAT(results(small_record), ElementsAre(4, 6, 10, 14));
    EXPECT_THAT(prepared_text(small_record), testing::AllOf(HasSubstr("independent"), Not(HasSubstr("->"))));
}

TEST(Records, StayWholeWhereTextSeesThem) {
    const std::string text = prepared_text(R"ir(
routine f(x, y: f64[4]) { var s: state; s->mom = x[0]; opaque "dump(&$0)" reads(&s); y[0] = x[1] })ir");
    EXPECT_THAT(text, HasSubstr("s->mom = x[0]"));
}

const std::string pointed_at = R"(
routine f(x, y: f64[4]) {
  var cells: state[*] pointer
  var p: state[*] pointer
  allocate cells[0:3]
  for i = 0, 3 { bind p = &cells[3 - i]; p->mom[0] = x[i] }
  for i = 0, 3 { y[i] = cells->mom[i] + cells->rho[i] }
  free cells
})";

TEST(Records, PointersToThemReachTheirMembers) {
    EXPECT_THAT(results(pointed_at), ElementsAre(8, 6, 4, 3));
    EXPECT_THAT(prepared_text(pointed_at), Not(HasSubstr("bind")));
}

TEST(Records, AListHasNoFixedMembers) {
    const Program program = spread(R"(
routine f(first: node, y: f64[1]) {
  var p: node[0:0] pointer unit 0
  bind p = &first->next
  while is_bound(p) { y[0] += p->value[0]; bind p = &p->next[0] }
})");
    ASSERT_EQ(program.routines.at("f").unsupported.size(), 1U);
    EXPECT_THAT(program.routines.at("f").unsupported[0].cause, HasSubstr("chain of records"));
}

/// The table is too long to be split into pointers.
std::string rows(const std::string& set_row, const std::string& release) {
    return "routine f(x, y: f64[4]) {\n var rows: f64[10, *] inner pointer 1\n var both: f64[4]\n"
           "for j = 0, 1 { " +
           set_row +
           " }\n"
           "for j = 0, 1 independent { for i = 0, 1 { rows[j, i] = x[2*j + i] } }\n"
           "for k = 0, 3 { y[k] = rows[1 - k/2, k % 2] }\n" +
           release + "}";
}

TEST(Rows, AreApartOnlyIfEachIsAllocated) {
    const std::string apart = rows("allocate &rows[j][0:1]", "for j = 0, 1 { free &rows[j] }");
    const std::string shared = rows("bind &rows[j] = &both[2*j]", "");
    EXPECT_THAT(results(apart), ElementsAre(5, 7, 2, 3));
    EXPECT_THAT(results(shared), ElementsAre(5, 7, 2, 3));
    EXPECT_THAT(prepared_text(apart), Not(HasSubstr("may overlap")));
    EXPECT_THAT(prepared_text(shared), HasSubstr("the rows of 'rows' may overlap"));
}

} // namespace
} // namespace ebbtide::transform
