// Steps and tolerances that suit the arithmetic of a head.
#pragma once

#include "driver/check/problem.h"

namespace ebbtide::driver {

struct Precision {
    std::string name;
    double epsilon = 0;
    std::vector<double> steps; ///< Of central differences, relative to the inputs, largest first.
    double nudge = 0;          ///< How far a nearby point is, likewise.
    double value_tolerance = 0;
    double difference_tolerance = 0;
    double dot_tolerance = 0;
    double faintest = 0; ///< The least share of the outputs' change in which an input's errors still show.
    double widest_weighting = 0; ///< How much a small output may be magnified in the dot product.
    /// If the head has fixed-point loops: the largest error at which their adjoints may stop.
    std::optional<double> iteration_error;
};

/// Single if the head, or anything that it calls, rounds its data to single precision. The dot product
/// allows for the iterations of fixed-point loops.
Precision precision_of(const Problem& problem);

} // namespace ebbtide::driver
