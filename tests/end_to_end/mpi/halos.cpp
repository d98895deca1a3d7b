#include <mpi.h>

#include <array>
#include <vector>

class Ring {
public:
    explicit Ring(int width) : out_(width), in_(width) {
        int rank = 0, size = 0;
        MPI_Comm_rank(comm_, &rank);
        MPI_Comm_size(comm_, &size);
        next_ = (rank + 1) % size;
        last_ = (rank + size - 1) % size;
    }

    void start(const std::vector<double>& u) {
        for (std::size_t i = 0; i < out_.size(); ++i) out_[i] = u[u.size() - out_.size() + i];
        MPI_Irecv(in_.data(), static_cast<int>(in_.size()), MPI_DOUBLE, last_, 0, comm_, &requests_[0]);
        MPI_Isend(&out_[0], static_cast<int>(out_.size()), MPI_DOUBLE, next_, 0, comm_, &requests_[1]);
    }

    void finish(std::vector<double>& u) {
        MPI_Waitall(2, requests_.data(), MPI_STATUSES_IGNORE);
        for (std::size_t i = 0; i < in_.size(); ++i) u[i] *= in_[i];
    }

private:
    MPI_Comm comm_ = MPI_COMM_WORLD;
    int next_ = 0, last_ = 0;
    std::vector<double> out_, in_;
    std::array<MPI_Request, 2> requests_{};
};

extern "C" void with_classes(int n, const double* x, double* y) {
    std::vector<double> u(x, x + n);
    Ring ring(3);
    for (int step = 0; step < 10; ++step) {
        ring.start(u);
        for (int i = n - 1; i > 2; --i) u[i] += 0.1 * u[i] * (u[i - 1] - u[i]);
        ring.finish(u);
        for (int i = 0; i < 3; ++i) u[i] = 1 + 0.1 * u[i];
    }
    std::vector<double> ends(n, 1.0);
    std::vector<MPI_Request> pending;
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int peer = 0; peer < size; ++peer) {
        pending.emplace_back();
        MPI_Irecv(&ends[peer], 1, MPI_DOUBLE, peer, 1, MPI_COMM_WORLD, &pending.back());
        MPI_Request request;
        MPI_Isend(&u.back(), 1, MPI_DOUBLE, peer, 1, MPI_COMM_WORLD, &request);
        pending.push_back(request);
    }
    std::vector<MPI_Status> statuses(pending.size());
    MPI_Waitall(static_cast<int>(pending.size()), pending.data(), statuses.data());
    for (int i = 0; i < n; ++i) y[i] = u[i] * ends[i] * statuses[0].MPI_TAG;
}
