// --head Solver::advance --wrt u --of u --run ''
#include <cmath>
#include <iostream>
#include <mutex>
#include <vector>
struct Logger {
    static Logger& get() {
        static Logger only;
        return only;
    }
    template <class... A> void info(const A&... a) {
        std::lock_guard<std::mutex> lock(guard);
        (std::cout << ... << a) << std::endl;
    }
    std::mutex guard;
};
struct Solver {
    std::vector<double> u{1, 2, 3, 4};
    double weight(int i) const {
        static const double root = std::sqrt(3.0), points[2] = {-1 / root, 1 / root};
        return points[i % 2] * u[i];
    }
    void sweep();
    void advance();
};
void Solver::sweep() {
    static int calls = 0;
    calls++;
    for (int i = 1; i < 4; i++) u[i] += calls * weight(i - 1) * u[i];
}
void Solver::advance() {
    for (int step = 0; step < 2; step++) {
        sweep();
        Logger::get().info("step ", step, " u ", u[1]);
    }
}
int main() { Solver().advance(); }
