#include "program.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace ranks {

int rank, size, left, right;
std::int64_t bytes_sent;

void Program::see(const MPI_Status& status, MPI_Datatype type) {
    int count = 0;
    if (mode == Tangent)
        ebbtide_mpi_get_count_d(&status, type, &count, "program.c:2");
    else
        MPI_Get_count(&status, type, &count);
    seen.insert(seen.end(), {status.MPI_SOURCE, status.MPI_TAG, count});
}

void Program::free(MPI_Datatype* type) const {
    if (mode == Adjoint)
        ebbtide_mpi_type_free(type);
    else
        MPI_Type_free(type);
}

std::vector<double> random_reals(int count, unsigned seed) {
    std::mt19937 random(100 * seed + rank);
    std::vector<double> reals(count);
    for (double& real : reals) real = std::uniform_real_distribution(0.5, 1.5)(random);
    return reals;
}

Program run(const Body& body, Program::Mode mode, std::vector<double> values,
            std::vector<double> derivatives) {
    Program p;
    p.mode = mode;
    p.values = std::move(values);
    p.derivatives = std::move(derivatives);
    MPI_Barrier(MPI_COMM_WORLD);
    ebbtide_mpi_begin();
    body(p);
    if (mode == Program::Adjoint) ebbtide_mpi_turn(1);
    for (; !p.reverses.empty(); p.reverses.pop_back()) p.reverses.back()();
    ebbtide_mpi_end();
    ebbtide_close_tape(&p.tape);
    EXPECT_EQ(ebbtide_bytes_in_use(), 0U);
    return p;
}

static double dot(const std::vector<double>& a, const std::vector<double>& b) {
    double sum = std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static void verify_directions(const Body& body, const Program& alone, const std::vector<double>& x,
                              const std::vector<double>& seed, int directions) {
    const auto widened = [&](const std::vector<double>& reals) {
        std::vector<double> wide;
        for (const double real : reals)
            for (int d = 0; d < directions; ++d) wide.push_back(std::ldexp(real, d));
        return wide;
    };
    const Program wide = run(body, alone.mode, x, widened(seed));
    EXPECT_EQ(wide.values, alone.values);
    EXPECT_EQ(wide.seen, alone.seen);
    EXPECT_THAT(wide.derivatives, ::testing::Pointwise(::testing::DoubleEq(), widened(alone.derivatives)));
}

void verify(const Body& body, int length, int directions) {
    const auto x = random_reals(length, 1), xd = random_reals(length, 2), yb = random_reals(length, 3);
    const double step = 1e-7;
    std::vector<double> moved = x;
    for (int k = 0; k < length; ++k) moved[k] += step * xd[k];
    const Program original = run(body, Program::Original, x, {}),
                  near = run(body, Program::Original, moved, {});
    const Program tangent = run(body, Program::Tangent, x, xd), adjoint = run(body, Program::Adjoint, x, yb);
    EXPECT_EQ(tangent.values, original.values);
    EXPECT_EQ(adjoint.values, original.values);
    EXPECT_EQ(tangent.seen, original.seen);
    EXPECT_EQ(adjoint.seen, original.seen);
    double worst = 0;
    for (int k = 0; k < length; ++k)
        worst =
            std::max(worst, std::abs((near.values[k] - original.values[k]) / step - tangent.derivatives[k]));
    EXPECT_LT(worst, 1e-5);
    EXPECT_NEAR(dot(adjoint.derivatives, xd) / dot(tangent.derivatives, yb), 1, 1e-12);
    verify_directions(body, tangent, x, xd, directions);
    verify_directions(body, adjoint, x, yb, directions);
}

} // namespace ranks

static void count_sent(int count, MPI_Datatype type) {
    int bytes = 0;
    PMPI_Type_size(type, &bytes);
    ranks::bytes_sent += std::int64_t{count} * bytes;
}

int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
    count_sent(count, type);
    return PMPI_Isend(buffer, count, type, dest, tag, comm, request);
}

int MPI_Allreduce(const void* send, void* recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    count_sent(count, type);
    return PMPI_Allreduce(send, recv, count, type, op, comm);
}

int MPI_Iallreduce(const void* send, void* recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                   MPI_Request* request) {
    count_sent(count, type);
    return PMPI_Iallreduce(send, recv, count, type, op, comm, request);
}

int MPI_Exscan(const void* send, void* recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    count_sent(count, type);
    return PMPI_Exscan(send, recv, count, type, op, comm);
}

int main(int count, char** words) {
    using namespace ranks;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    ::testing::InitGoogleTest(&count, words);
    const int status = RUN_ALL_TESTS();
    MPI_Finalize();
    return status;
}
