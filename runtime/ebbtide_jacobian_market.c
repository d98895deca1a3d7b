/* Writes a matrix in Matrix Market's coordinate format. */
#define _POSIX_C_SOURCE 200809L
#include "ebbtide_sparsity.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BATCH = 1 << 18 }; /* entries that a rank hands over at once */

/* From `*row` on, while fewer than a batch are listed: the row, column and bits of each entry. */
static void list_entries(const ebbtide_jacobian* jacobian, int64_t* row, Numbers* entries) {
    const int64_t base = jacobian->plan->base;
    for (; *row < jacobian->rows && entries->count / 3 < BATCH; ++*row)
        for (int64_t k = jacobian->row_start[*row] - base; k < jacobian->row_start[*row + 1] - base; k++) {
            int64_t bits;
            memcpy(&bits, &jacobian->value[k], sizeof bits);
            EBBTIDE_APPEND(*entries, jacobian->row_number[*row] - base + 1);
            EBBTIDE_APPEND(*entries, jacobian->column[k] - base + 1);
            EBBTIDE_APPEND(*entries, bits);
        }
}

static int print_entries(FILE* file, const Numbers* entries) {
    for (size_t k = 0; k < entries->count; k += 3) {
        const int64_t* const entry = entries->items + k;
        double value;
        memcpy(&value, &entry[2], sizeof value);
        if (fprintf(file, "%lld %lld %.17g\n", (long long)entry[0], (long long)entry[1], value) < 0)
            return errno;
    }
    return 0;
}

/* `file` is null on all ranks but the first. */
static int print_matrix(const ebbtide_jacobian* jacobian, FILE* file) {
    const Ranks* const team = &jacobian->plan->team;
    Numbers* lists = ebbtide_new_lists(team);
    EBBTIDE_APPEND(lists[0], jacobian->nonzeros);
    lists = ebbtide_exchange(team, lists);
    long long nonzeros = 0;
    for (int rank = 0; rank < team->size && file; rank++) nonzeros += lists[rank].items[0];
    ebbtide_free_lists(team, lists);
    int error = 0;
    if (file && fprintf(file, "%%%%MatrixMarket matrix coordinate real general\n%lld %lld %lld\n",
                        (long long)jacobian->all_rows, (long long)jacobian->columns, nonzeros) < 0)
        error = errno;
    int64_t row = 0;
    for (int rank = 0; rank < team->size; rank++)
        while (ebbtide_most(team, rank == team->rank && row < jacobian->rows)) {
            lists = ebbtide_new_lists(team);
            if (rank == team->rank) list_entries(jacobian, &row, &lists[0]);
            lists = ebbtide_exchange(team, lists);
            if (file && !error) error = print_entries(file, &lists[rank]);
            ebbtide_free_lists(team, lists);
        }
    return error;
}

/* Opens a new file beside `path`, and puts its name in `name`. */
static FILE* open_beside(const char* path, char* name, size_t room) {
    for (int attempt = 0;; attempt++) {
        snprintf(name, room, "%s.%ld.%d.part", path, (long)getpid(), attempt);
        const int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL, 0666);
        if (descriptor >= 0) return fdopen(descriptor, "w");
        if (errno != EEXIST) return NULL;
    }
}

int ebbtide_jacobian_write(const ebbtide_jacobian* jacobian, const char* path) {
    if (jacobian->patterns == 0) return EINVAL;
    const Ranks* const team = &jacobian->plan->team;
    const size_t room = strlen(path) + 64;
    char* const name = ebbtide_zeros(room, 1);
    FILE* const file = team->rank == 0 ? open_beside(path, name, room) : NULL;
    int error = (int)ebbtide_most(team, team->rank == 0 && !file ? errno : 0);
    if (!error) {
        /* The program's locale may write a decimal comma. */
        const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0), theirs = uselocale(plain);
        error = print_matrix(jacobian, file);
        uselocale(theirs);
        if (plain) freelocale(plain);
    }
    if (file) {
        if (!error && (fflush(file) != 0 || fsync(fileno(file)) != 0)) error = errno;
        if (fclose(file) != 0 && !error) error = errno;
        if (!error && rename(name, path) != 0) error = errno;
        if (error) unlink(name);
    }
    free(name);
    return (int)ebbtide_most(team, error);
}

void ebbtide_stop_unwritten(const char* path, int error) {
    ebbtide_stop_with("cannot write '%s': %s", path, strerror(error));
}
