/* Follows the commands of `check`. */
#define _GNU_SOURCE
#include "ebbtide_rank.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRY_SECONDS = 30 };

int ebbtide_rank_is_copy;
static const char* folder;
static int channel;
static int to_parent;
static int is_alone;

const char* ebbtide_rank_path(const char* name) {
    static char path[4200];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

void ebbtide_rank_require(int succeeded, const char* what) {
    if (succeeded) return;
    perror(what);
    _exit(126);
}

void* ebbtide_rank_map(const char* name) {
    const int file = open(ebbtide_rank_path(name), O_RDWR);
    void* start = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ebbtide_rank_require(start != MAP_FAILED, "ebbtide: the memory of the check");
    close(file);
    return start;
}

/* Out of the way of the numbers that the program may expect its own files to get. */
static int set_aside(int file) {
    const int moved = fcntl(file, F_DUPFD_CLOEXEC, 100);
    close(file);
    return moved;
}

__attribute__((constructor(102))) static void join(void) {
    folder = getenv("EBBTIDE_RANK_FOLDER");
    ebbtide_rank_require(folder != NULL, "ebbtide: only `ebbtide check` can run this program");
    /* The folder's own path may be too long for a socket's address. */
    const int place = open(folder, O_PATH);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/socket", place);
    channel = set_aside(socket(AF_UNIX, SOCK_STREAM, 0));
    ebbtide_rank_require(connect(channel, (struct sockaddr*)&address, sizeof address) == 0,
                         "ebbtide: all ranks must run on the machine of `ebbtide check`");
    close(place);
}

void ebbtide_rank_reply(struct ebbtide_reply reply) {
    if (send(channel, &reply, sizeof reply, MSG_NOSIGNAL) != sizeof reply) _exit(0);
}

static void reply(int kind, int status) {
    ebbtide_rank_reply((struct ebbtide_reply){.kind = kind, .status = status});
}

/* Negative once the other end is closed. */
static int read_byte(int file) {
    char byte;
    ssize_t got;
    do got = read(file, &byte, 1);
    while (got < 0 && errno == EINTR);
    return got == 1 ? byte : -1;
}

static int wait_for(pid_t copy) {
    int status = 0;
    while (waitpid(copy, &status, 0) < 0) ebbtide_rank_require(errno == EINTR, "ebbtide: waitpid");
    return status;
}

static void watch(pid_t copy, int from_copy) {
    struct pollfd files[] = {{from_copy, POLLIN, 0}, {channel, POLLIN, 0}};
    int status = 0;
    /* A process that the copy has started may keep the pipe open. */
    while (poll(files, 2, 200) <= 0)
        if (waitpid(copy, &status, WNOHANG) == copy) {
            reply(EBBTIDE_ENDED, status);
            return;
        }
    if (files[0].revents && read_byte(from_copy) < 0) {
        reply(EBBTIDE_ENDED, wait_for(copy));
        return;
    }
    if (files[0].revents) reply(EBBTIDE_RETURNED, 0);
    read_byte(channel);
    kill(copy, SIGKILL);
    status = wait_for(copy);
    if (!files[0].revents) reply(EBBTIDE_ENDED, status);
}

/* Returns whether this is the copy. */
static int fork_copy(int command) {
    int ends[2];
    ebbtide_rank_require(pipe(ends) == 0, "ebbtide: pipe");
    const pid_t copy = fork();
    ebbtide_rank_require(copy >= 0, "ebbtide: fork");
    if (copy > 0) {
        close(ends[1]);
        watch(copy, ends[0]);
        close(ends[0]);
        return 0;
    }
    ebbtide_rank_is_copy = 1;
    close(channel);
    close(ends[0]);
    to_parent = set_aside(ends[1]);
    ebbtide_rank_isolate(ebbtide_rank_path("output"));
    is_alone = command == EBBTIDE_GO_ALONE;
    if (!is_alone) ebbtide_rank_replace_shared();
    if (command != EBBTIDE_TRY_COPIES) return 1;
    alarm(TRY_SECONDS);
    ebbtide_rank_try_messages();
    ebbtide_rank_done();
}

void ebbtide_rank_serve(void) {
    signal(SIGCHLD, SIG_DFL);
    alarm(0);
    struct ebbtide_reply arrival = {.kind = EBBTIDE_ARRIVED};
    if (ebbtide_rank_start_mpi) ebbtide_rank_start_mpi(&arrival);
    ebbtide_rank_reply(arrival);
    for (struct pollfd file = {channel, POLLIN, 0}; ebbtide_rank_progress && poll(&file, 1, 1) <= 0;)
        ebbtide_rank_progress();

    for (int command; (command = read_byte(channel)) >= 0;) {
        if (command == EBBTIDE_PREPARE) ebbtide_rank_save_shared();
        if (command == EBBTIDE_PREPARE || command == EBBTIDE_FREEZE)
            reply(EBBTIDE_READY, 0);
        else if (command != EBBTIDE_END && fork_copy(command))
            return;
    }
    _exit(0);
}

void ebbtide_rank_done(void) {
    alarm(0);
    ebbtide_rank_require(write(to_parent, "", 1) == 1, "ebbtide: the pipe of the check");
    /* What it has sent may not all have left yet. It is killed once the other ranks are done too. */
    while (!is_alone) {
        ebbtide_rank_progress();
        usleep(1000);
    }
    _exit(0);
}
