#include "program.h"

#include <algorithm>
#include <array>

namespace {

using namespace ranks;

const auto world = MPI_COMM_WORLD;
const auto real = MPI_DOUBLE;
MPI_Status* const ignore = MPI_STATUS_IGNORE;

TEST(Messages, EveryModeOfSending) {
    std::vector<char> attached(3 * (MPI_BSEND_OVERHEAD + 16 * sizeof(double)));
    MPI_Buffer_attach(attached.data(), static_cast<int>(attached.size()));
    verify([](Program& p) {
        std::array<MPI_Request, 12> r{};
        for (int k = 0; k < 8; ++k) CALL(Irecv, irecv, At{40 + 10 * k}, 10, real, left, k, world, &r[k]);
        MPI_Barrier(world);
        CALL(Send, send, At{0}, 10, real, right, 0, world);
        CALL(Ssend, ssend, At{1}, 9, real, right, 1, world);
        CALL(Bsend, bsend, At{2}, 10, real, right, 2, world);
        CALL(Rsend, rsend, At{3}, 0, real, right, 3, world);
        CALL(Isend, isend, At{4}, 10, real, right, 4, world, &r[8]);
        CALL(Issend, issend, At{15}, 10, real, right, 5, world, &r[9]);
        CALL(Ibsend, ibsend, At{26}, 10, real, right, 6, world, &r[10]);
        CALL(Irsend, irsend, At{7}, 3, real, right, 7, world, &r[11]);
        std::array<MPI_Status, 12> statuses{};
        CALL(Waitall, waitall, 12, r.data(), statuses.data());
        for (int k = 0; k < 8; ++k) p.see(statuses[k]);
        p.seen.push_back(static_cast<int>(std::ranges::count(r, MPI_REQUEST_NULL)));
    });
    void* buffer = nullptr;
    int bytes = 0;
    MPI_Buffer_detach(static_cast<void*>(&buffer), &bytes);
}

TEST(Messages, SwapsWithOpenEndsAndLargeBuffers) {
    verify(
        [](Program& p) {
            MPI_Status status;
            const int below = rank > 0 ? left : MPI_PROC_NULL, above = right > 0 ? right : MPI_PROC_NULL;
            CALL(Sendrecv, sendrecv, At{0}, 20000, real, above, 1, At{20000}, 25000, real, below, 1, world,
                 &status);
            p.see(status);
            CALL(Sendrecv_replace, sendrecv_replace, At{10000}, 20001, real, left, 2, MPI_ANY_SOURCE, 2,
                 world, &status);
            p.see(status);
            CALL(Sendrecv, sendrecv, At{0}, 24, MPI_BYTE, rank, 3, At{5}, 80, MPI_BYTE, rank, 3, world,
                 &status);
            p.see(status, MPI_BYTE);
        },
        45000);
}

TEST(Messages, PassiveBuffersSendZerosAndDropWhatArrives) {
    const Body body = [](Program& p) {
        CALL(Sendrecv, sendrecv, At{0, false}, 1, real, right, 0, At{1}, 1, real, left, 0, world, ignore);
        CALL(Sendrecv, sendrecv, At{2}, 1, real, right, 0, At{3, false}, 1, real, left, 0, world, ignore);
    };
    for (const auto mode : {Program::Tangent, Program::Adjoint})
        EXPECT_EQ(run(body, mode, {1, 2, 3, 4}, {5, 6, 7, 8}).derivatives, (std::vector<double>{5, 0, 7, 8}));
}

TEST(Messages, EqualEnvelopesCompleteInAnyOrder) {
    std::array<int, 4> order = {0, 1, 2, 3};
    do {
        verify([&](Program& p) {
            std::array<MPI_Request, 4> sends{}, receives{};
            for (int k = 0; k < 4; ++k) {
                CALL(Irecv, irecv, At{60 + 5 * k}, 5, real, k % 2 ? left : MPI_ANY_SOURCE,
                     k == 2 ? MPI_ANY_TAG : 7, world, &receives[k]);
                CALL(Issend, issend, At{5 * k}, 5, real, right, 7, world, &sends[k]);
            }
            for (int k = 0; k < 4; ++k) {
                CALL(Wait, wait, &receives[order[k]], ignore);
                // The reverse of this blocks, while adjoints are held back.
                CALL(Allreduce, allreduce, At{100}, At{101}, 1, real, MPI_SUM, world);
            }
            for (int k = 0; k < 4; ++k) CALL(Wait, wait, &sends[order[(k + rank + 1) % 4]], ignore);
        });
    } while (std::ranges::next_permutation(order).found);
}

TEST(Messages, ProbesAndWildcardsFindTheOriginalCounts) {
    verify(
        [](Program& p) {
            if (rank > 0) {
                MPI_Send(&rank, 1, MPI_INT, 0, 99, world);
                CALL(Send, send, At{0}, 2 + rank, real, 0, rank, world);
            }
            std::vector<int> counts(size);
            for (int k = 0; rank == 0 && k < 2 * (size - 1); ++k) {
                MPI_Status status;
                int flag = 0, number = 0;
                while (!flag)
                    (p.mode == Program::Tangent ? ebbtide_mpi_iprobe_d : ebbtide_mpi_iprobe)(
                        MPI_ANY_SOURCE, MPI_ANY_TAG, world, &flag, &status, "");
                const int source = status.MPI_SOURCE, tag = status.MPI_TAG;
                p.see(status, tag == 99 ? MPI_INT : real);
                counts[source] += p.seen.back();
                p.seen.clear();
                if (tag == 99)
                    MPI_Recv(&number, 1, MPI_INT, source, tag, world, ignore);
                else
                    CALL(Recv, recv, At{10 * source}, 10, real, MPI_ANY_SOURCE, tag, world, &status);
            }
            p.seen = counts;
        },
        120, 1);
}

TEST(Requests, EveryWaitAndTestTakesMixedArrays) {
    for (int way = 0; way < 6; ++way)
        verify([&](Program& p) {
            SCOPED_TRACE(way);
            std::array<MPI_Request, 8> r{};
            std::array<int, 8> indices{};
            int number = 0, flag = 0, done = 0;
            MPI_Request copied = MPI_REQUEST_NULL;
            MPI_Isend(&rank, 1, MPI_INT, right, 5, world, &r[0]);
            CALL(Irecv, irecv, At{50}, 9, real, left, 1, world, &r[1]);
            r[2] = MPI_REQUEST_NULL;
            CALL(Isend, isend, At{0}, 7, real, right, 1, world, &copied);
            r[3] = copied;
            CALL(Isend, isend, At{5}, 7, real, left, 2, world, &r[4]);
            CALL(Irecv, irecv, At{70}, 9, real, right, 2, world, &r[5]);
            CALL(Irecv, irecv, At{90}, 9, real, MPI_PROC_NULL, 2, world, &r[6]);
            ebbtide_mpi_irecv(&number, 1, MPI_INT, left, 5, world, &r[7], "");
            while (std::ranges::count(r, MPI_REQUEST_NULL) < 8) {
                if (way == 0) CALL(Waitany, waitany, 8, r.data(), indices.data(), ignore);
                if (way == 1) CALL(Testany, testany, 8, r.data(), indices.data(), &flag, ignore);
                if (way == 2) CALL(Waitsome, waitsome, 8, r.data(), &done, indices.data(), ignore);
                if (way == 3) CALL(Testsome, testsome, 8, r.data(), &done, indices.data(), ignore);
                if (way == 4) CALL(Testall, testall, 8, r.data(), &flag, ignore);
                if (way == 5) CALL(Test, test, &r[done++ % 8], &flag, ignore);
            }
            CALL(Testany, testany, 8, r.data(), indices.data(), &flag, ignore);
            CALL(Waitsome, waitsome, 8, r.data(), &done, &indices[1], ignore);
            p.seen = {number, indices[0], flag, done};
        });
}

TEST(Requests, PersistentOnesStartAgainAndSendsMayBeFreed) {
    verify([](Program& p) {
        std::array<MPI_Request, 4> r{};
        CALL(Recv_init, recv_init, At{10}, 10, real, MPI_ANY_SOURCE, 0, world, &r[0]);
        CALL(Send_init, send_init, At{0}, 8, real, right, 0, world, &r[1]);
        CALL(Recv_init, recv_init, At{3}, 10, real, right, 1, world, &r[2]);
        CALL(Ssend_init, ssend_init, At{14}, 10, real, left, 1, world, &r[3]);
        for (int round = 0; round < 3; ++round) {
            CALL(Startall, startall, 2, r.data());
            CALL(Waitall, waitall, 4, r.data(), ignore);
            CALL(Start, start, &r[3]);
            CALL(Start, start, &r[2]);
            CALL(Waitall, waitall, 4, r.data(), ignore);
        }
        for (MPI_Request& request : r) CALL(Request_free, request_free, &request);
        CALL(Isend, isend, At{0}, 30, real, right, 4, world, &r[0]);
        CALL(Request_free, request_free, &r[0]);
        CALL(Recv, recv, At{60}, 30, real, left, 4, world, ignore);
        p.seen.push_back(static_cast<int>(std::ranges::count(r, MPI_REQUEST_NULL)));
    });
}

/// Each lies within 60 reals.
std::vector<MPI_Datatype> derived_types() {
    std::vector<MPI_Datatype> t(11);
    const std::array<int, 3> lengths = {2, 1, 3}, places = {9, 0, 4}, sizes = {3, 4, 2}, parts = {2, 2, 1},
                             starts = {1, 1, 1};
    const std::array<MPI_Aint, 3> addresses = {160, 8, 48};
    MPI_Type_vector(4, 1, 5, real, &t[0]);
    MPI_Type_create_hvector(3, 2, 56, real, &t[1]);
    MPI_Type_indexed(3, lengths.data(), places.data(), real, &t[2]);
    MPI_Type_create_hindexed(3, lengths.data(), addresses.data(), real, &t[3]);
    MPI_Type_create_indexed_block(3, 2, places.data(), real, &t[4]);
    MPI_Type_create_subarray(3, sizes.data(), parts.data(), starts.data(), MPI_ORDER_C, real, &t[5]);
    MPI_Type_create_subarray(3, sizes.data(), parts.data(), starts.data(), MPI_ORDER_FORTRAN, real, &t[6]);
    MPI_Type_create_resized(t[0], 0, 8, &t[7]);
    MPI_Type_contiguous(3, t[7], &t[8]);
    const std::array<MPI_Datatype, 2> members = {real, t[7]};
    const std::array<int, 2> counts = {2, 1};
    MPI_Type_create_struct(2, counts.data(), addresses.data(), members.data(), &t[9]);
    MPI_Type_create_resized(real, 0, 24, &t[10]);
    for (MPI_Datatype& type : t) MPI_Type_commit(&type);
    return t;
}

TEST(Datatypes, DerivedOnesSendAndReceiveWholeOrInPart) {
    for (std::size_t k = 0; k < 11; ++k)
        verify([&](Program& p) {
            SCOPED_TRACE(k);
            std::vector<MPI_Datatype> types = derived_types();
            MPI_Status status;
            CALL(Sendrecv, sendrecv, At{0}, 2, types[k], right, 0, At{60}, 50, real, left, 0, world, &status);
            p.see(status);
            CALL(Sendrecv, sendrecv, At{60}, k == 10 ? 1 : 5, real, right, 0, At{1}, 2, types[k], left, 0,
                 world, &status);
            p.see(status, types[k]);
            CALL(Bcast, bcast, At{2}, 2, types[k], 1, world);
            for (MPI_Datatype& type : types) p.free(&type);
        });
}

TEST(Datatypes, AnElementThatIsSentTwiceGetsBothAdjoints) {
    verify([](Program& p) {
        MPI_Datatype type = MPI_DATATYPE_NULL;
        MPI_Type_create_indexed_block(5, 1, std::array{3, 3, 3, 1, 3}.data(), real, &type);
        MPI_Type_commit(&type);
        CALL(Sendrecv, sendrecv, At{0}, 1, type, right, 0, At{10}, 5, real, left, 0, world, ignore);
        p.free(&type);
    });
}

TEST(Datatypes, IntegersInRecordsTravelWithoutDerivatives) {
    MPI_Datatype record = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(2, std::array{1, 1}.data(), std::array<MPI_Aint, 2>{0, 8}.data(),
                           std::array{MPI_INT64_T, real}.data(), &record);
    MPI_Type_commit(&record);
    const Body body = [&](Program& p) {
        MPI_Status status;
        CALL(Sendrecv, sendrecv, At{0}, 1, record, rank, 0, At{2}, 2, record, rank, 0, world, &status);
        p.see(status, record);
    };
    const std::vector<double> numbers = {1, 2, 3, 4, 5, 6};
    const Program tangent = run(body, Program::Tangent, numbers, numbers);
    EXPECT_EQ(tangent.values, (std::vector<double>{1, 2, 1, 2, 5, 6}));
    EXPECT_EQ(tangent.derivatives, (std::vector<double>{1, 2, 3, 2, 5, 6}));
    EXPECT_EQ(tangent.seen.back(), 1);
    EXPECT_EQ(run(body, Program::Adjoint, numbers, numbers).derivatives,
              (std::vector<double>{1, 6, 3, 0, 5, 6}));
    MPI_Type_free(&record);
}

TEST(Datatypes, RecordsHaveAnArrayOfDerivativesForEachField) {
    struct Particle {
        int id;
        float shade;
        std::array<double, 2> place;
        double passive, mass;
    };
    MPI_Datatype named = MPI_DATATYPE_NULL, raw = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(3, std::array{1, 1, 4}.data(), std::array<MPI_Aint, 3>{0, 4, 8}.data(),
                           std::array{MPI_INT, MPI_FLOAT, real}.data(), &named);
    MPI_Type_contiguous(sizeof(Particle), MPI_BYTE, &raw);
    for (MPI_Datatype* type : {&named, &raw}) {
        MPI_Type_commit(type);
        std::array<Particle, 4> p = {{{}, {}, {}, {rank, 2, {3, 4}, 5, 6}}};
        std::vector<double> place = {0, 0, 0, 0, 0, 0, 1.0 + rank, 9}, mass = {0, 0, 0, 10.0 * rank};
        const auto map = [&](std::size_t k) {
            void* first = ebbtide_mpi_field(ebbtide_mpi_records(sizeof(Particle)), 8, 2, &place[2 * k]);
            return ebbtide_mpi_field(first, ebbtide_mpi_offset(&p[k], &p[k].mass), 1, &mass[k]);
        };
        ebbtide_tape tape = {};
        ebbtide_mpi_begin();
        EXPECT_EQ(map(3), map(3));
        ebbtide_mpi_allgather_d(&p[3], map(3), 1, *type, &p[0], map(0), 1, *type, world, 8, "");
        EXPECT_EQ(p[2].id, 2);
        EXPECT_EQ(place, (std::vector<double>{1, 9, 2, 9, 3, 9, 1.0 + rank, 9}));
        EXPECT_EQ(mass, (std::vector<double>{0, 10, 20, 10.0 * rank}));
        ebbtide_mpi_sendrecv_fwd(&p[0], 2, *type, right, 0, &p[2], 2, *type, left, 0, world, ignore, 8, "",
                                 &tape);
        ebbtide_mpi_sendrecv_bwd(map(0), map(2), &tape);
        EXPECT_EQ(place, (std::vector<double>{4, 18, 3.0 + right, 18, 0, 0, 0, 0}));
        EXPECT_EQ(mass, (std::vector<double>{20, 10.0 + 10 * right, 0, 0}));
        ebbtide_mpi_end();
        ebbtide_close_tape(&tape);
        MPI_Type_free(type);
    }
}

const std::array<int, 3> counts = {2, 0, 5}, displs = {9, 1, 3};

TEST(Collectives, MovementsApartAndInPlace) {
    for (const bool apart : {true, false})
        for (int root = 0; root < size; ++root) {
            const bool is_root = rank == root;
            const At from = apart ? At{0} : in_place, root_from = is_root ? from : At{0};
            const At root_to = is_root && !apart ? in_place : At{0}, only_root = is_root ? At{40} : nowhere;
            const auto root_type = is_root ? real : MPI_DATATYPE_NULL;
            const int *own = is_root ? counts.data() : nullptr, *places = is_root ? displs.data() : nullptr;
            verify([&](Program& p) {
                CALL(Gather, gather, root_from, 4, real, only_root, 4, root_type, root, world);
            });
            verify([&](Program& p) {
                CALL(Scatter, scatter, only_root, 4, root_type, root_to, 4, real, root, world);
            });
            verify([&](Program& p) {
                CALL(Gatherv, gatherv, root_from, counts[rank], real, only_root, own, places, root_type, root,
                     world);
            });
            verify([&](Program& p) {
                CALL(Scatterv, scatterv, only_root, own, places, root_type, root_to, counts[rank], real, root,
                     world);
            });
            if (root > 0) continue;
            verify([&](Program& p) { CALL(Allgather, allgather, from, 4, real, At{40}, 4, real, world); });
            verify([&](Program& p) { CALL(Alltoall, alltoall, from, 4, real, At{40}, 4, real, world); });
            verify([&](Program& p) {
                CALL(Allgatherv, allgatherv, from, counts[rank], real, At{40}, counts.data(), displs.data(),
                     real, world);
            });
            verify([&](Program& p) {
                const std::array<int, 3> pairs = {rank, rank + 1, rank + 2}, apart_at = {20, 0, 10};
                CALL(Alltoallv, alltoallv, from, pairs.data(), displs.data(), real, At{40}, pairs.data(),
                     apart_at.data(), real, world);
            });
        }
}

TEST(Collectives, ReductionsApartAndInPlace) {
    for (const bool apart : {true, false})
        for (const MPI_Op op : {MPI_SUM, MPI_MAX, MPI_MIN, MPI_PROD}) {
            const At from = apart ? At{0} : in_place;
            verify([&](Program& p) {
                CALL(Reduce, reduce, rank == 1 ? from : At{0}, rank == 1 ? At{40} : nowhere, 11, real, op, 1,
                     world);
            });
            verify([&](Program& p) { CALL(Allreduce, allreduce, from, At{40}, 11, real, op, world); });
            verify([&](Program& p) { CALL(Scan, scan, from, At{40}, 11, real, op, world); });
            verify([&](Program& p) { CALL(Exscan, exscan, from, At{40}, 11, real, op, world); });
            verify([&](Program& p) {
                CALL(Reduce_scatter, reduce_scatter, from, At{40}, counts.data(), real, op, world);
            });
            verify([&](Program& p) {
                CALL(Reduce_scatter_block, reduce_scatter_block, from, At{40}, 3, real, op, world);
            });
        }
}

TEST(Collectives, ATieCreditsTheLowestRankAlone) {
    const Body body = [](Program& p) {
        CALL(Allreduce, allreduce, in_place, At{0}, 2, real, MPI_MAX, world);
    };
    const std::vector<double> values = {4, rank == 0 ? 1.0 : 2.0}, own = {10.0 + rank, 20.0 + rank};
    EXPECT_EQ(run(body, Program::Tangent, values, own).derivatives, (std::vector<double>{10, 21}));
    EXPECT_EQ(run(body, Program::Adjoint, values, own).derivatives,
              (std::vector<double>{rank == 0 ? 33.0 : 0, rank == 1 ? 63.0 : 0}));
}

} // namespace
