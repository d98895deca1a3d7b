/* Ranks the sites of a profile, and writes them as a table or as JSON. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* open_memstream */
#endif
#include "ebbtide_profile.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Neither a pipe nor a launcher cuts a write of ONE_WRITE bytes, so ranks cannot garble each other's tables.
 */
enum { ONE_WRITE = 4096, MOST_ROWS = 20, FORMAT = 1 };

typedef struct {
    const char* name;
    int64_t nanoseconds[EBBTIDE_SWEEPS], all_nanoseconds;
    int64_t bytes, replayed_bytes;
} Row;

/* -1 without a launcher. */
static long rank_of_process(void) {
    static const char* const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
                                        "MV2_COMM_WORLD_RANK",  "PALS_RANKID", "SLURM_PROCID"};
    const char* text = NULL;
    for (size_t k = 0; !text && k < sizeof names / sizeof *names; k++) text = getenv(names[k]);
    if (!text && getenv("WORLD_SIZE")) text = getenv("RANK"); /* torchrun */
    char* end = NULL;
    const long rank = text ? strtol(text, &end, 10) : -1;
    return text && end != text && !*end && rank >= 0 ? rank : -1;
}

static int by_time(const void* a, const void* b) {
    const Row *first = a, *second = b;
    if (first->all_nanoseconds != second->all_nanoseconds)
        return first->all_nanoseconds > second->all_nanoseconds ? -1 : 1;
    return strcmp(first->name, second->name);
}

static void add_row(Row* sum, const Row* row) {
    for (int sweep = 0; sweep < EBBTIDE_SWEEPS; sweep++) sum->nanoseconds[sweep] += row->nanoseconds[sweep];
    sum->all_nanoseconds += row->all_nanoseconds;
    sum->bytes += row->bytes;
    sum->replayed_bytes += row->replayed_bytes;
}

static Row row_of(const Profile* profile, int site) {
    Row row = {.name = profile->names[site] ? profile->names[site] : "?"};
    for (int sweep = 0; sweep < EBBTIDE_SWEEPS; sweep++) {
        for (const ProfileSheet* sheet = profile->sheets; sheet; sheet = sheet->next) {
            if (sheet->is_busy) continue;
            const ProfileCell* cell = &sheet->cells[EBBTIDE_SWEEPS * site + sweep];
            row.nanoseconds[sweep] += cell->nanoseconds;
            *(sweep == EBBTIDE_REPLAYED ? &row.replayed_bytes : &row.bytes) += cell->bytes;
        }
        /* The sampled sites inside it may have been overestimated. */
        if (row.nanoseconds[sweep] < 0) row.nanoseconds[sweep] = 0;
        row.all_nanoseconds += row.nanoseconds[sweep];
    }
    return row;
}

/* The sites that were reached, slowest first. The caller frees them. */
static Row* ranked_rows(const Profile* profile, int* count) {
    Row* rows = ebbtide_profile_memory((size_t)profile->sites, sizeof(Row));
    *count = 0;
    for (int site = 0; site < profile->sites; site++) {
        const Row row = row_of(profile, site);
        if (row.all_nanoseconds || row.bytes || row.replayed_bytes) rows[(*count)++] = row;
    }
    qsort(rows, (size_t)*count, sizeof(Row), by_time);
    return rows;
}

static void print_amount(FILE* out, int64_t amount, double step, const char* const units[4]) {
    double value = (double)amount;
    int unit = 0;
    for (; unit < 3 && value >= 1000; unit++) value /= step;
    if (amount == 0)
        fprintf(out, "%10s", "-");
    else
        fprintf(out, "%7.*f %-2s", unit == 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2, value, units[unit]);
}

static void print_row(FILE* out, const Row* row, int64_t all_nanoseconds) {
    static const char* const times[] = {"ns", "us", "ms", "s"};
    static const char* const sizes[] = {"B", "KB", "MB", "GB"};
    fprintf(out, "%5.1f%%",
            100.0 * (double)row->all_nanoseconds / (double)(all_nanoseconds ? all_nanoseconds : 1));
    for (int sweep = 0; sweep < EBBTIDE_SWEEPS; sweep++)
        print_amount(out, row->nanoseconds[sweep], 1000, times);
    print_amount(out, row->bytes, 1024, sizes);
    print_amount(out, row->replayed_bytes, 1024, sizes);
    fprintf(out, "  %s\n", row->name);
}

static void print_table(FILE* out, const Profile* profile, long rank, int most_rows) {
    int count = 0;
    Row* rows = ranked_rows(profile, &count);
    Row all = {.name = "in all"}, others = {.name = "all others; EBBTIDE_PROFILE=FILE lists them"};
    const Row* largest = rows;
    for (int k = 0; k < count; k++) {
        add_row(&all, &rows[k]);
        if (k >= most_rows) add_row(&others, &rows[k]);
        if (rows[k].bytes > largest->bytes) largest = &rows[k];
    }
    fprintf(out, "ebbtide: profile of %s", profile->head);
    if (rank >= 0) fprintf(out, " on rank %ld", rank);
    fprintf(out, ", %" PRId64 " call%s\n", profile->calls, profile->calls == 1 ? "" : "s");
    fprintf(out, "%6s%10s%10s%10s%10s%10s  %s\n", "time", "forward", "replayed", "reverse", "stored", "again",
            "where");
    for (int k = 0; k < count && k < most_rows; k++) print_row(out, &rows[k], all.all_nanoseconds);
    if (count > most_rows) print_row(out, &others, all.all_nanoseconds);
    print_row(out, &all, all.all_nanoseconds);
    if (all.bytes > 0)
        fprintf(out, "most is stored by %s: %.0f%%\n", largest->name,
                100.0 * (double)largest->bytes / (double)all.bytes);
    free(rows);
}

/* How many bytes the character at `text` has in UTF-8, or 0 if it is none. */
static int length_of_character(const unsigned char* text) {
    const int length = *text < 0x80   ? 1
                       : *text < 0xC2 ? 0
                       : *text < 0xE0 ? 2
                       : *text < 0xF0 ? 3
                       : *text < 0xF5 ? 4
                                      : 0;
    for (int k = 1; k < length; k++)
        if ((text[k] & 0xC0) != 0x80) return 0;
    return length;
}

static void print_string(FILE* out, const char* text) {
    fputc('"', out);
    for (const unsigned char* at = (const unsigned char*)text; *at;) {
        const int length = length_of_character(at);
        if (length == 0 || *at < ' ' || *at == '"' || *at == '\\')
            fprintf(out, "\\u%04x", *at++);
        else
            for (int k = 0; k < length; k++) fputc(*at++, out);
    }
    fputc('"', out);
}

static void print_json(FILE* out, const Profile* profiles, long rank) {
    fprintf(out, "{\"format\": %d, ", FORMAT);
    if (rank >= 0) fprintf(out, "\"rank\": %ld, ", rank);
    fputs("\"derivatives\": [", out);
    for (const Profile* profile = profiles; profile; profile = profile->next) {
        fputs(profile == profiles ? "\n {\"name\": " : ",\n {\"name\": ", out);
        print_string(out, profile->head);
        fprintf(out, ", \"calls\": %" PRId64 ", \"ns\": %" PRId64 ", \"sites\": [", profile->calls,
                profile->nanoseconds);
        int count = 0;
        Row* rows = ranked_rows(profile, &count);
        for (const Row* row = rows; row < rows + count; row++) {
            fputs(row == rows ? "\n  {\"where\": " : ",\n  {\"where\": ", out);
            print_string(out, row->name);
            fprintf(out,
                    ", \"forward_ns\": %" PRId64 ", \"replayed_ns\": %" PRId64 ", \"reverse_ns\": %" PRId64
                    ", \"stored_bytes\": %" PRId64 ", \"stored_again_bytes\": %" PRId64 "}",
                    row->nanoseconds[EBBTIDE_FORWARD], row->nanoseconds[EBBTIDE_REPLAYED],
                    row->nanoseconds[EBBTIDE_REVERSE], row->bytes, row->replayed_bytes);
        }
        free(rows);
        fputs("]}", out);
    }
    fputs("]}\n", out);
}

/* Rank 3 writes `run.3.json` for `run.json`. The file appears whole or not at all. */
static bool write_file(const char* given, const Profile* profiles, long rank) {
    const char *slash = strrchr(given, '/'), *dot = strrchr(slash ? slash : given, '.');
    const char* suffix = dot ? dot : given + strlen(given);
    const size_t room = strlen(given) + 64;
    char *path = ebbtide_profile_memory(2, room), *draft = path + room;
    if (rank < 0)
        snprintf(path, room, "%s", given);
    else
        snprintf(path, room, "%.*s.%ld%s", (int)(suffix - given), given, rank, suffix);
    snprintf(draft, room, "%s.%ld.%ld", given, rank + 1, (long)getpid());
    /* A rename would replace a device, such as /dev/stdout, or a link. */
    struct stat status;
    const bool is_in_place = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    FILE* out = is_in_place ? fopen(path, "a") : fopen(draft, "wx");
    bool is_written = out != NULL;
    if (out) {
        if (strcmp(suffix, ".json") == 0)
            print_json(out, profiles, rank);
        else
            for (const Profile* profile = profiles; profile; profile = profile->next)
                print_table(out, profile, rank, profile->sites);
        is_written = !ferror(out);
        is_written = fclose(out) == 0 && is_written && (is_in_place || rename(draft, path) == 0);
    }
    if (!is_written)
        fprintf(stderr, "ebbtide: cannot write the profile to '%s': %s\n", path, strerror(errno));
    if (!is_written && out && !is_in_place) remove(draft);
    free(path);
    return is_written;
}

void ebbtide_write_profiles(const Profile* profiles) {
    const long rank = rank_of_process();
    const char* file = getenv("EBBTIDE_PROFILE");
    if (file && *file && write_file(file, profiles, rank)) return;
    for (int most_rows = MOST_ROWS; most_rows > 0; most_rows--) {
        char* text = NULL;
        size_t bytes = 0;
        FILE* out = open_memstream(&text, &bytes);
        if (!out) return;
        for (const Profile* profile = profiles; profile; profile = profile->next)
            print_table(out, profile, rank, most_rows);
        const bool fits = fclose(out) == 0 && (rank < 0 || bytes <= ONE_WRITE || most_rows == 1);
        if (fits) {
            fflush(stderr);
            fwrite(text, 1, bytes, stderr);
            fflush(stderr);
        }
        free(text);
        if (fits) return;
    }
}
