#pragma once
#include <cmath>
#include <vector>

struct Rod {
    std::vector<double> heat, loss;
    void relax(double dt) {
        for (std::size_t i = 1; i < heat.size(); ++i) heat[i] += dt * loss[i] * std::sin(heat[i - 1]);
    }
};
