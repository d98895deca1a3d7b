// The halo library as C++ sees it. The Fortran files beside this one explain the types; docs/halo.md is the
// manual.
#pragma once

#include <array>

namespace halo {

#ifdef HALO_SINGLE
using Real = float;
#else
using Real = double;
#endif
using Triple = std::array<int, 3>;

struct Grid {
    Triple points, widest, periodic;
};

struct Part {
    Grid grid;
    int comm, rank;
    Triple blocks, place, before, points;
};

struct Box {
    Triple first, last;
};

struct Shape {
    Triple below, above;
    int corners = 1, fields = 1;
};

struct Message {
    Box box;
    int peer, tag, first, last;
};

struct Plan {
    Part part;
    Triple below, above, extent;
    int fields;
    Box whole, inner, owned;
    int sends, receives, sent_values, received_values;
    std::array<Message, 26> send, receive;
};

struct Split {
    Box interior;
    int rims;
    std::array<Box, 6> rim;
};

extern "C" {
/// `comm` is a handle of Fortran's.
int halo_cut_grid(const Grid&, int comm, int rank, int ranks, Part&);
void halo_plan_halo(const Part&, const Shape&, Plan&);
void halo_split_box(const Part&, const Box&, const Triple& depth, Split&);
void halo_exchange_now(const Plan&, Real* u);
void halo_gather_field(const Plan&, const Real* u, Real* whole);
}

} // namespace halo
