/* How ranks find each other, and learn that one is gone. As with NCCL, the process that made an id
 * must live until all have joined, and an id serves one group. */
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "ranks/ranks.h"

#define PREFIX "tenon-sim-ranks-"

typedef struct address {
    int process, file;
    char name[64];
} address;

static char warning[256];

int sim_warn(int result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning, sizeof warning - 1, format, arguments);
    va_end(arguments);
    return result;
}

const char *sim_last_warning(void)
{
    return warning;
}

void sim_ring(atomic_uint *bell)
{
    ++*bell;
    syscall(SYS_futex, bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void sim_sleep_on(atomic_uint *bell, unsigned seen)
{
    syscall(SYS_futex, bell, FUTEX_WAIT, seen, &(struct timespec){.tv_nsec = 20000000}, NULL, 0);
}

int sim_meeting_make(sim_id *id)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    address made = {.process = getpid()};
    snprintf(made.name, sizeof made.name, PREFIX "%lld-%ld-", (long long)now.tv_sec, now.tv_nsec);
    made.file = memfd_create(made.name, MFD_CLOEXEC);
    if (made.file < 0 || ftruncate(made.file, sizeof(sim_meeting)) != 0) {
        return sim_warn(SIM_NCCL_SYSTEM_ERROR, "no file could be made for the ranks to meet in");
    }
    memset(id, 0, sizeof *id);
    memcpy(id, &made, sizeof made);
    return SIM_NCCL_OK;
}

/* False unless the id's maker still has the file open. Any other file is left alone. */
static bool locate(const sim_id *id, address *found, char path[64])
{
    char target[128] = "";
    memcpy(found, id, sizeof *found);
    found->name[sizeof found->name - 1] = '\0';
    snprintf(path, 64, "/proc/%d/fd/%d", found->process, found->file);
    return strncmp(found->name, PREFIX, strlen(PREFIX)) == 0 &&
           readlink(path, target, sizeof target - 1) > 0 && strstr(target, found->name);
}

static void retire(const sim_id *id)
{
    address found;
    char path[64];
    if (locate(id, &found, path) && found.process == getpid()) {
        close(found.file);
    }
}

/* A rank holds a lock on its own byte of the file, which its death releases. */
static struct flock byte_of(int number)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = number, .l_len = 1};
}

bool sim_rank_is_gone(const sim_rank *rank, int peer)
{
    const sim_presence presence = rank->meeting->seats[peer].presence;
    struct flock lock = byte_of(peer);
    return presence == SIM_GONE ||
           (presence != SIM_ABSENT && peer != rank->number &&
            fcntl(rank->file, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK);
}

/* Ranks that differ on their number, or share a rank, wait for ever. */
static void take_seat(sim_rank *rank, int device)
{
    sim_meeting *meeting = rank->meeting;
    struct flock lock = byte_of(rank->number);
    int count = 0;
    atomic_compare_exchange_strong(&meeting->rank_count, &count, rank->count);
    if (meeting->rank_count != rank->count || fcntl(rank->file, F_OFD_SETLK, &lock) != 0) {
        meeting->confused = true;
        return;
    }
    meeting->seats[rank->number].device = device;
    meeting->seats[rank->number].presence = SIM_PRESENT;
}

int sim_rank_join(const sim_id *id, int number, int count, int device, sim_rank **rank)
{
    address found;
    char path[64];
    const int file = locate(id, &found, path) ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0) {
        return sim_warn(SIM_NCCL_SYSTEM_ERROR, "nothing waits for ranks at this id");
    }
    sim_meeting *meeting = mmap(NULL, sizeof *meeting, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (meeting == MAP_FAILED) {
        sim_misuse("out of host memory");
    }
    *rank = sim_host_memory(sizeof **rank);
    **rank = (sim_rank){meeting, *id, file, number, count, .references = 1};
    if (meeting->complete) {
        sim_rank_release(*rank);
        return sim_warn(SIM_NCCL_SYSTEM_ERROR, "this id has served a group already");
    }
    take_seat(*rank, device);
    return SIM_NCCL_OK;
}

int sim_rank_poll_join(sim_rank *rank)
{
    sim_meeting *meeting = rank->meeting;
    bool any_gone = false;
    for (int peer = 0; peer < rank->count && !meeting->complete; peer++) {
        if (meeting->confused || meeting->seats[peer].presence == SIM_ABSENT) {
            return SIM_NCCL_IN_PROGRESS;
        }
        any_gone = any_gone || sim_rank_is_gone(rank, peer);
    }
    if (any_gone && !meeting->complete) {
        return sim_warn(SIM_NCCL_REMOTE_ERROR, "a rank went away before all had joined");
    }
    meeting->complete = true;
    retire(&rank->id);
    for (int first = 0; first < rank->count; first++) {
        for (int second = first + 1; second < rank->count; second++) {
            if (meeting->seats[first].device == meeting->seats[second].device) {
                return sim_warn(SIM_NCCL_INVALID_USAGE, "ranks %d and %d both have device %d",
                                first, second, meeting->seats[first].device);
            }
        }
    }
    return SIM_NCCL_OK;
}

void sim_rank_close(sim_rank *rank)
{
    sim_seat *seats = rank->meeting->seats;
    rank->closed = true;
    seats[rank->number].presence = SIM_GONE;
    retire(&rank->id);
    sim_ring(&seats[rank->number].knock);
    for (int peer = 0; peer < rank->count; peer++) {
        sim_ring(&seats[peer].bell);
    }
}

void sim_rank_release(sim_rank *rank)
{
    if (--rank->references == 0) {
        munmap(rank->meeting, sizeof *rank->meeting);
        close(rank->file);
        free(rank);
    }
}
