#pragma once

#include "common/placed_array.h"

#include <span>

namespace apps {

/// A two-dimensional array in Fortran's order, with subscripts from 0. It starts as zeros.
class Field {
public:
    Field(int ni, int nj);
    Field(const Field& other);
    Field(Field&&) = default;
    Field& operator=(Field other);

    int ni() const { return ni_; }
    int nj() const { return nj_; }
    double* data() { return values_.data(); }
    const double* data() const { return values_.data(); }
    std::span<double> values() { return {data(), size()}; }
    std::span<const double> values() const { return {data(), size()}; }
    double& operator()(int i, int j) { return data()[static_cast<std::size_t>(j) * ni_ + i]; }
    double operator()(int i, int j) const { return data()[static_cast<std::size_t>(j) * ni_ + i]; }

    void fill(double value);
    double largest() const;

private:
    std::size_t size() const { return static_cast<std::size_t>(ni_) * nj_; }

    int ni_, nj_;
    PlacedArray<double> values_;
};

/// Throws unless the machines have room for `shared` doubles that the ranks divide among them, and for the
/// `gathered` ones that the first rank then takes from the others.
void require_memory(double shared, double gathered);

} // namespace apps
