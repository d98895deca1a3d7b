/* What the probe, a routine that is generated beside the head, calls. It includes nothing, since it precedes
 * the user's own text. */
#ifndef EBBTIDE_PROBE_H
#define EBBTIDE_PROBE_H
#ifdef __cplusplus
extern "C" {
#endif

/* Returns 0 at every arrival but the one to check. There the program stops for good, and this returns 1 in a
 * copy of it for each script that `check` sends. */
int ebbtide_probe_arrive(void);
/* The step that the probe is to take. It does not return at the end of the script. */
int ebbtide_probe_next(void);

/* One call for each element of a variable. */
void ebbtide_probe_float(const volatile float* element);
void ebbtide_probe_double(const volatile double* element);
void ebbtide_probe_whole(double value);
/* Before each loop over a dimension. */
void ebbtide_probe_loop(int dimension, long first, long last);
/* Asks which rows there are at `start`. Then two answers follow: the first and the last. */
void ebbtide_probe_ask(int level, const volatile void* start, long row_bytes, int hint, long first,
                       long last);
long ebbtide_probe_answer(int level);
/* The same place in a copy of the memory around it, which holds derivatives. */
void* ebbtide_probe_twin(const volatile void* place);

#ifdef __cplusplus
}
#endif
#endif
