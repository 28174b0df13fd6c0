#include "engine.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_RANKS = 8 };

const tn_host *host;
TN_API call_counts threads_counts;

/* The ranks that have one id. */
typedef struct room {
    struct room *next;
    tn_communicator_id id;
    int32_t members, arrivals;
    bool has_failed;
    const tn_collective *calls[MOST_RANKS], *sends[MOST_RANKS];
} room;

typedef struct member {
    room *room;
    int32_t rank, rank_count;
    double timeout_seconds;
} member;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static room *rooms;

static bool has_fault(const char *name)
{
    const char *fault = getenv("THREADS_FAULT");
    return fault && strcmp(fault, name) == 0;
}

static struct timespec deadline_of(const member *self)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    int64_t nanoseconds = time.tv_nsec + (int64_t)(self->timeout_seconds * 1e9);
    return (struct timespec){time.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

/* With the lock held. One rank that gives up ends the room, since its call is then gone. */
static tn_status wait_for_change(const member *self, const struct timespec *deadline)
{
    if (!self->room->has_failed && pthread_cond_timedwait(&changed, &lock, deadline) == 0) {
        return TN_OK;
    }
    self->room->has_failed = true;
    pthread_cond_broadcast(&changed);
    return host->fail(TN_ERR_PEER, "a rank did not come within %g s", self->timeout_seconds);
}

/* Waits for every rank. With `patiently`, they are known to be on their way. */
static tn_status meet(const member *self, bool patiently)
{
    room *shared = self->room;
    struct timespec deadline = deadline_of(self);
    deadline.tv_sec += patiently ? 3600 : 0;
    pthread_mutex_lock(&lock);
    int32_t all_here = (shared->arrivals / self->rank_count + 1) * self->rank_count;
    tn_status status = shared->has_failed ? wait_for_change(self, &deadline) : TN_OK;
    shared->arrivals += status == TN_OK;
    pthread_cond_broadcast(&changed);
    while (status == TN_OK && shared->arrivals < all_here) {
        status = wait_for_change(self, &deadline);
    }
    status = shared->arrivals < all_here ? status : TN_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

static tn_status start(const tn_context *at)
{
    (void)at;
    return has_fault("absent") ? host->fail(TN_ERR_NO_DEVICE, "libthreads is not installed")
                               : TN_OK;
}

static tn_status make_id(const tn_context *at, tn_communicator_id *id)
{
    static atomic_int made;
    (void)at;
    memcpy(id->bytes, &(int){++made}, sizeof(int));
    return TN_OK;
}

static void leave(const tn_context *at, void *group, bool broken)
{
    member *self = group;
    (void)at;
    threads_counts.broken_leaves += broken;
    pthread_mutex_lock(&lock);
    self->room->has_failed |= broken; /* as when a connection closes, the others stop waiting */
    pthread_cond_broadcast(&changed);
    if (--self->room->members == 0) {
        room **link = &rooms;
        while (*link != self->room) {
            link = &(*link)->next;
        }
        *link = self->room->next;
        free(self->room);
    }
    pthread_mutex_unlock(&lock);
    free(self);
}

static room *enter_room(const tn_communicator_id *id)
{
    pthread_mutex_lock(&lock);
    room *found = rooms;
    while (found && memcmp(&found->id, id, sizeof *id) != 0) {
        found = found->next;
    }
    if (!found && (found = malloc(sizeof *found))) {
        *found = (room){.next = rooms, .id = *id};
        rooms = found;
    }
    if (found) {
        found->members++;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static tn_status join(const tn_context *at, tn_membership *given, void **group)
{
    if (given->rank_count > MOST_RANKS) {
        return host->fail(TN_ERR_INVALID_ARGUMENT, "it takes at most %d ranks", MOST_RANKS);
    }
    member *self = malloc(sizeof *self);
    room *shared = self ? enter_room(given->id) : NULL;
    if (!shared) {
        free(self);
        return host->fail(TN_ERR_OUT_OF_MEMORY, "no memory is left for a rank");
    }
    *self = (member){shared, given->rank, given->rank_count, given->timeout_seconds};
    tn_status status = meet(self, false);
    if (status != TN_OK) {
        leave(at, self, false);
        return status;
    }
    *group = self;
    return TN_OK;
}

static const char *input_of(const tn_collective *call)
{
    return (const char *)call->input + (has_fault("input_offset") ? 0 : call->input_offset);
}

static char *output_of(const tn_collective *call)
{
    return (char *)call->output + (has_fault("output_offset") ? 0 : call->output_offset);
}

static tn_status pass(const member *self, const tn_collective *call)
{
    const tn_collective **sends = self->room->sends;
    struct timespec deadline = deadline_of(self);
    tn_status status = TN_OK;
    pthread_mutex_lock(&lock);
    if (call->kind == TN_COLLECTIVE_SEND) {
        sends[self->rank] = call;
        pthread_cond_broadcast(&changed);
        while (status == TN_OK && sends[self->rank]) {
            status = wait_for_change(self, &deadline);
        }
        sends[self->rank] = NULL;
    } else {
        while (status == TN_OK && !(sends[call->peer] && sends[call->peer]->peer == self->rank)) {
            status = wait_for_change(self, &deadline);
        }
        if (status == TN_OK) {
            memcpy(output_of(call), input_of(sends[call->peer]),
                   (size_t)call->count - (!call->is_message && has_fault("short_receive")));
            sends[call->peer] = NULL;
            pthread_cond_broadcast(&changed);
        }
    }
    pthread_mutex_unlock(&lock);
    return status;
}

static int element_bytes(tn_dtype dtype)
{
#define BYTES(id, name, number, kind, bits, is_signed) [TN_##id] = (bits) / 8,
    static const int bytes[] = {TN_DTYPE_TABLE(BYTES)};
    return bytes[dtype];
}

/* An element has its bits in the low end of a word. */
typedef union element {
    uint64_t word;
    double f64;
    float f32;
} element;

static element combine_floats(const tn_collective *call, element a, element b)
{
    int shift = call->dtype == TN_BF16 ? 16 : 0;
    a.word <<= shift;
    b.word <<= shift;
    double x = call->dtype == TN_F64 ? a.f64 : a.f32, y = call->dtype == TN_F64 ? b.f64 : b.f32;
    const double results[] = {[TN_REDUCE_SUM] = x + y, x * y, x > y ? x : y, x < y ? x : y};
    element result = {0};
    if (call->dtype == TN_F64) {
        result.f64 = results[call->reduction];
    } else {
        result.f32 = (float)results[call->reduction];
    }
    return (element){result.word >> shift};
}

static element combine(const tn_collective *call, element a, element b)
{
    if (TN_DTYPE_BIT(call->dtype) & TN_DTYPES_FLOAT) {
        return combine_floats(call, a, b);
    }
    bool is_signed = TN_DTYPE_BIT(call->dtype) & TN_DTYPES_SIGNED && !has_fault("unsigned");
    uint64_t sign = is_signed ? (uint64_t)1 << (8 * element_bytes(call->dtype) - 1) : 0;
    bool is_less = (a.word ^ sign) < (b.word ^ sign);
    const uint64_t results[] = {[TN_REDUCE_SUM] = a.word + b.word,
                                a.word * b.word,
                                is_less ? b.word : a.word,
                                is_less ? a.word : b.word};
    return (element){results[call->reduction]};
}

static void reduce(const member *self, const tn_collective *call)
{
    size_t bytes = (size_t)element_bytes(call->dtype), count = (size_t)call->count;
    size_t first = call->kind == TN_COLLECTIVE_REDUCE_SCATTER ? (size_t)self->rank * count : 0;
    const char *inputs[MOST_RANKS];
    char *output = output_of(call);
    for (int32_t rank = 0; rank < self->rank_count; rank++) {
        inputs[rank] = input_of(self->room->calls[rank]) + first * bytes;
    }
    for (size_t i = 0; i < count; i++) {
        element total = {0}, next = {0};
        for (int32_t rank = 0; rank < self->rank_count; rank++) {
            memcpy(&next, inputs[rank] + i * bytes, bytes);
            total = rank ? combine(call, total, next) : next;
        }
        memcpy(output + i * bytes, &total, bytes);
    }
}

static void fill_output(const member *self, const tn_collective *call)
{
    const tn_collective *const *calls = self->room->calls;
    size_t bytes = (size_t)call->count;
    if (call->kind == TN_COLLECTIVE_BROADCAST) {
        memcpy(output_of(call), input_of(calls[call->peer]), bytes);
    } else if (call->kind == TN_COLLECTIVE_ALL_GATHER) {
        bool reverses = !call->is_message && has_fault("reversed");
        for (int32_t rank = 0; rank < self->rank_count; rank++) {
            memcpy(output_of(call) + (size_t)rank * bytes,
                   input_of(calls[reverses ? self->rank_count - 1 - rank : rank]), bytes);
        }
    } else {
        reduce(self, call);
    }
}

static tn_status run(const tn_context *at, void *group, const tn_collective *call)
{
    const member *self = group;
    (void)at;
    if (call->dtype == TN_F16) {
        return host->fail(TN_ERR_UNSUPPORTED_DTYPE, "it does not reduce f16");
    }
    if (!call->is_message && has_fault("cable")) {
        return host->fail(TN_ERR_IO, "the cable is cut");
    }
    ++*(call->is_message ? &threads_counts.messages : &threads_counts.payloads);
    if (call->kind == TN_COLLECTIVE_SEND || call->kind == TN_COLLECTIVE_RECEIVE) {
        return pass(self, call);
    }
    self->room->calls[self->rank] = call;
    tn_status status = meet(self, false);
    if (status == TN_OK) {
        fill_output(self, call);
        status = meet(self, true);
    }
    return status;
}

tn_collective_engine threads_engine = {.size = sizeof threads_engine,
                                       .name = "threads",
                                       .start = start,
                                       .make_id = make_id,
                                       .join = join,
                                       .leave = leave,
                                       .run = run};
