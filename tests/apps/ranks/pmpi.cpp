#include "pmpi.h"

#include <mpi.h>

namespace pmpi {
namespace {

Listener& listener() {
    static Listener current;
    return current;
}

void tell(Event::Kind kind, int count = 0, MPI_Datatype type = MPI_BYTE) {
    int size = 0;
    PMPI_Type_size(type, &size);
    if (listener()) listener()({kind, long{count} * size});
}

} // namespace

void set_listener(Listener fresh) { listener() = std::move(fresh); }

Traffic traffic_of(const std::function<void()>& job) {
    Traffic traffic;
    set_listener([&](Event event) {
        traffic.messages += event.kind == Event::Send || event.kind == Event::Collective;
        traffic.bytes += event.bytes;
    });
    job();
    set_listener({});
    return traffic;
}

} // namespace pmpi

using pmpi::Event;
using pmpi::tell;

extern "C" {

int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
    tell(Event::Send, count, type);
    return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
    tell(Event::Receive);
    return PMPI_Irecv(data, count, type, peer, tag, comm, request);
}

int MPI_Send(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    tell(Event::Send, count, type);
    tell(Event::Wait);
    return PMPI_Send(data, count, type, peer, tag, comm);
}

int MPI_Recv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status* status) {
    tell(Event::Receive);
    tell(Event::Wait);
    return PMPI_Recv(data, count, type, peer, tag, comm, status);
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
    tell(Event::Wait);
    return PMPI_Wait(request, status);
}

int MPI_Test(MPI_Request* request, int* is_done, MPI_Status* status) {
    tell(Event::Wait);
    return PMPI_Test(request, is_done, status);
}

int MPI_Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
    tell(Event::Wait);
    return PMPI_Waitall(count, requests, statuses);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    tell(Event::Collective, count, type);
    return PMPI_Bcast(data, count, type, root, comm);
}

int MPI_Reduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
    tell(Event::Collective, count, type);
    return PMPI_Reduce(in, out, count, type, op, root, comm);
}

int MPI_Allreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    tell(Event::Collective, count, type);
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Iallreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                   MPI_Request* request) {
    tell(Event::Collective, count, type);
    return PMPI_Iallreduce(in, out, count, type, op, comm, request);
}

// Open MPI's Fortran calls do not pass through the C ones.
using Int = MPI_Fint*;
void pmpi_isend_(void*, Int, Int, Int, Int, Int, Int, Int);
void pmpi_irecv_(void*, Int, Int, Int, Int, Int, Int, Int);
void pmpi_waitall_(Int, Int, Int, Int);
void pmpi_bcast_(void*, Int, Int, Int, Int, Int);
void pmpi_allreduce_(void*, void*, Int, Int, Int, Int, Int);

void mpi_isend_(void* data, Int count, Int type, Int peer, Int tag, Int comm, Int request, Int error) {
    tell(Event::Send, *count, PMPI_Type_f2c(*type));
    pmpi_isend_(data, count, type, peer, tag, comm, request, error);
}

void mpi_irecv_(void* data, Int count, Int type, Int peer, Int tag, Int comm, Int request, Int error) {
    tell(Event::Receive);
    pmpi_irecv_(data, count, type, peer, tag, comm, request, error);
}

void mpi_waitall_(Int count, Int requests, Int statuses, Int error) {
    tell(Event::Wait);
    pmpi_waitall_(count, requests, statuses, error);
}

void mpi_bcast_(void* data, Int count, Int type, Int root, Int comm, Int error) {
    tell(Event::Collective, *count, PMPI_Type_f2c(*type));
    pmpi_bcast_(data, count, type, root, comm, error);
}

void mpi_allreduce_(void* in, void* out, Int count, Int type, Int op, Int comm, Int error) {
    tell(Event::Collective, *count, PMPI_Type_f2c(*type));
    pmpi_allreduce_(in, out, count, type, op, comm, error);
}
}
