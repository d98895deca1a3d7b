// The Fortran kernels in kernels/, and the adjoints that the build makes of them (see CMakeLists.txt).
// An adjoint adds to the derivatives of its inputs, and uses up the seed of its output. A total that every
// rank holds is seeded on one of them.
#pragma once

#include "halo/halo.h"

namespace flow {

enum class Side : int { Wall, Mirror, Neighbour };

struct Block {
    int ni, nj; ///< With the halo.
    double di, dj;
    Side left, right, bottom, top;
    halo::Plan point_halo, vertex_halo;
    halo::Split points;
};

struct Fluid {
    double exponent, eta_reg, force;
};

extern "C" {

// blocks.f90
void fill_sides(const Block&, double* u);
void share_vertices_b(const Block&, double* u, double* ub);

// diffusion.f90
void diffusion_step(const Block&, double dt, const double* c, const double* d, double* c_new);

// stokes.f90
void viscosity(const Block&, const Fluid&, const double* v, const double* k, double* eta);
void viscosity_b(const Block&, const Fluid&, const double* v, const double* k, double* kb, double* eta,
                 double* etab);
void momentum_b(const Block&, const Fluid&, const double* v, const double* eta, double* etab, double* r,
                double* rb);
void residual(const Block&, const Fluid&, const double* v, const double* k, double* r);
void residual_b(const Block&, const Fluid&, const double* v, double* vb, const double* k, double* r,
                double* rb);
void relax_viscosity(const Block&, const Fluid&, double weight, const double* v, const double* k,
                     double* eta);
void relax_stresses(const Block&, double weight, const double* v, const double* eta, double* tau_xy,
                    double* tau_xz);
void push_velocity(const Block&, const Fluid&, double scale, const double* face_i, const double* face_j,
                   const double* eta, const double* tau_xy, const double* tau_xz, double* v);
void local_steps(const Block&, const double* face_i, const double* face_j, const double* eta, double* step);

// iteration.f90
void push_adjoint(const Block&, double damping, double scale, const double* step, const double* r,
                  double* change, double* seed, double* psi);
void survey(const Block&, const double* step, const double* u, const double* r, double* u_before,
            double* r_before, double* rows);

// objectives.f90
void discharge(const Block&, const double* v, double& total);
void discharge_b(const Block&, const double* v, double* vb, double& total, double& totalb);
void misfit(const Block&, int count, const double* at_i, const double* at_j, const double* observed,
            double* v, double* modelled, double& total);
void misfit_b(const Block&, int count, const double* at_i, const double* at_j, const double* observed,
              double* v, double* vb, double* modelled, double& total, double& totalb);
void consistency(const Block&, int mi, int mj, const double* at_i, const double* at_j, const double* log_k,
                 double* k);
void consistency_b(const Block&, int mi, int mj, const double* at_i, const double* at_j, const double* log_k,
                   double* log_kb, double* k, double* kb);
void roughness(int mi, int mj, const double* u, double& total);
void roughness_b(int mi, int mj, const double* u, double* ub, double& total, double& totalb);
}

} // namespace flow
