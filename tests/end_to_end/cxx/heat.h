#pragma once

#include <string>
#include <vector>

namespace heat {
struct Grid {
    int n;
    double dx;
};

class Solver {
public:
    explicit Solver(const Grid& grid);
    void step(double dt);
    double energy() const;
    std::vector<double>& temperature() { return u_; }
    double conductivity = 0.7;

private:
    double flux(int i) const;
    const Grid& grid_;
    std::string name_ = "rod";
    int steps_ = 0;
    std::vector<double> u_, next_;
};

std::vector<double> squares(const std::vector<double>& x);
} // namespace heat
