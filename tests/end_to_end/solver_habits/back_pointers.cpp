// --head Solver::advance --wrt U,gamma_ --of U --run ''
#include <cmath>
#include <memory>
#include <vector>
class Solver;
struct Boundary {
    Solver& s;
    explicit Boundary(Solver& s) : s(s) {}
    void apply();
};
struct Flux {
    const Solver* s;
    double at(int i) const;
};
class Solver {
public:
    explicit Solver(int n);
    void advance(int steps);
    std::vector<double> U;
    double gamma_ = 1.4;
    Flux* flux;
    std::vector<std::unique_ptr<Boundary>> bcs;
};
void Boundary::apply() { s.U.front() = s.U[1] * s.U[2]; }
double Flux::at(int i) const { return s->gamma_ * s->U[i] * s->U[i + 1]; }
Solver::Solver(int n) : U(n), flux(new Flux{this}) {
    bcs.emplace_back(new Boundary(*this));
    for (int i = 0; i < n; i++) U[i] = 1 + 0.1 * std::sin(i);
}
void Solver::advance(int steps) {
    for (int s = 0; s < steps; ++s) {
        std::vector<double> F(U.size());
        for (size_t i = 0; i + 1 < U.size(); ++i) F[i] = flux->at(i);
        for (size_t i = 1; i + 1 < U.size(); ++i) U[i] += 0.1 * (F[i - 1] - F[i]);
        for (auto& b : bcs) b->apply();
    }
}
int main() {
    Solver s(12);
    s.advance(3);
}
