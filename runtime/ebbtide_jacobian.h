/* Sparse Jacobians. docs/jacobians.md has the manual. */
#ifndef EBBTIDE_JACOBIAN_H
#define EBBTIDE_JACOBIAN_H

#include <stdint.h>

#ifdef __cplusplus
#include <string>
#include <system_error>
extern "C" {
#endif

/* A matrix in CSR form, with all that is needed to fill it again. All zeros is an empty one. The arrays keep
 * their places for as long as `patterns` stays the same. It serves one thread at a time. */
typedef struct ebbtide_jacobian {
    int64_t rows;       /* of this rank */
    int64_t all_rows;   /* of all ranks */
    int64_t columns;    /* of all ranks */
    int64_t nonzeros;   /* of this rank */
    int64_t* row_start; /* rows + 1 */
    int64_t* column;    /* ascending in each row */
    double* value;
    int64_t* row_number; /* of each row, among all */
    int64_t colours;     /* how many directions of the tangent fill it */
    int64_t patterns;    /* how often the pattern has been found */
    int64_t base;        /* the first index, in all of these: 0, or by default in Fortran 1 */
    struct ebbtide_jacobian_plan* plan;
} ebbtide_jacobian;

/* Leaves it empty, and ready for use. */
void ebbtide_jacobian_free(ebbtide_jacobian* jacobian);
/* The column of each element of the inputs, and the row of each element of the outputs. A number below `base`
 * leaves the element out. Inputs may share a column. The numbers are copied; null brings back the default. */
void ebbtide_jacobian_number_columns(ebbtide_jacobian* jacobian, int64_t count, const int64_t* numbers);
void ebbtide_jacobian_number_rows(ebbtide_jacobian* jacobian, int64_t count, const int64_t* numbers);
/* Matrix Market. Returns 0, or an errno and leaves an earlier file as it was. If the head passes messages,
 * all ranks call it, and the first writes the whole matrix. */
int ebbtide_jacobian_write(const ebbtide_jacobian* jacobian, const char* path);
/* If `on`, each call spends one more tangent to test the matrix, and stops the program if they differ. */
void ebbtide_jacobian_verify(ebbtide_jacobian* jacobian, int32_t on);

/* The rest is for generated code.
 *
 *     ebbtide_jacobian_begin(jacobian, ...);
 *     ebbtide_jacobian_count(...) for each input and output;
 *     KEY, which calls ebbtide_note;
 *     if (ebbtide_jacobian_is_stale(jacobian)) { SEED; PATTERN; HARVEST; ebbtide_jacobian_colour(jacobian); }
 *     while (ebbtide_jacobian_next(jacobian)) { SEED; TANGENT; HARVEST; }
 *
 * The tangent has `directions` reals for each element. `is_single` says that a float may hold a derivative.
 */
void ebbtide_jacobian_begin(ebbtide_jacobian* jacobian, const char* name, int32_t directions,
                            int32_t is_single);
/* After begin, if the head passes messages. */
void ebbtide_mpi_share_jacobian(ebbtide_jacobian* jacobian);
void ebbtide_jacobian_count(ebbtide_jacobian* jacobian, int32_t is_output, int64_t elements);
int32_t ebbtide_jacobian_is_stale(ebbtide_jacobian* jacobian);
void ebbtide_jacobian_colour(ebbtide_jacobian* jacobian);
int32_t ebbtide_jacobian_next(ebbtide_jacobian* jacobian);
/* Each takes the derivatives of the next elements. */
void ebbtide_jacobian_seed(ebbtide_jacobian* jacobian, void* first, int64_t elements, int32_t real_bytes);
void ebbtide_jacobian_clear(ebbtide_jacobian* jacobian, void* first, int64_t elements, int32_t real_bytes);
void ebbtide_jacobian_harvest(ebbtide_jacobian* jacobian, const void* first, int64_t elements,
                              int32_t real_bytes);
/* As ebbtide_reserve, but kept until ebbtide_jacobian_is_stale finds a change. */
void* ebbtide_jacobian_room(ebbtide_jacobian* jacobian, int32_t number);

/* A value on which the pattern depends. */
void ebbtide_note(int64_t value);

/* In a pattern routine each derivative names a set of columns, and 0 the empty one. */
double ebbtide_unite(double a, double b, double c, double d);
/* What an element holds once `set` is assigned to it, in code that may or may not run. */
double ebbtide_overwrite(double old, double set);
/* Both arms of a branch run, each on the sets from before it; afterwards an element has those of both. */
void ebbtide_open_branch(int32_t both_can_run);
void ebbtide_other_arm(void);
void ebbtide_close_branch(void);
/* A loop that data may end. `may_end` makes the next round one that may not run. If the loop `settles`, all
 * its rounds are alike, and ebbtide_next_round returns 0 once they add nothing. */
void ebbtide_open_rounds(int32_t settles);
int32_t ebbtide_next_round(int32_t may_end);
void ebbtide_close_rounds(void);

#ifdef __cplusplus
}

namespace ebbtide {

/* One that frees itself. */
struct Jacobian : ebbtide_jacobian {
    Jacobian() : ebbtide_jacobian() {}
    Jacobian(const Jacobian&) = delete;
    Jacobian& operator=(const Jacobian&) = delete;
    ~Jacobian() { ebbtide_jacobian_free(this); }

    void write(const std::string& path) const {
        if (const int error = ebbtide_jacobian_write(this, path.c_str()))
            throw std::system_error(error, std::generic_category(), "cannot write " + path);
    }
};

} // namespace ebbtide
#endif
#endif
