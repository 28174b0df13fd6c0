/* How the proxy and its helper talk.
 *
 * Requests go through a ring in shared memory, so that one which needs no answer costs no system
 * call. The helper serves them in order. All that it has to say goes through the socket, where the
 * proxy parses a private copy. Of the shared memory the proxy reads only downloaded bytes, and the
 * hints below, on which no size or address depends.
 *
 * A token is a pointer of the helper's. The proxy hands it back, and never follows it.
 */
#ifndef ISOLATE_PROTOCOL_H
#define ISOLATE_PROTOCOL_H

#include "isolate/wire/words.h"

#include <stdatomic.h>

#define HELPER_FILE "tenon-isolate"

enum { SOCKET_DESCRIPTOR = 3, MEMORY_DESCRIPTOR = 4 }; /* in the helper */

enum {
    CONTROL_BYTES = 64 << 10, /* a whole number of pages of any size */
    RING_BYTES = 2 << 20,
    /* A request that is no longer than this is written at once, and served where it lies. */
    MOST_WHOLE_BYTES = RING_BYTES / 2,
    /* A transfer goes in pieces of this size. The helper reports each time that it has consumed as
     * much, which tells the proxy that the ring has room again. */
    PIECE_BYTES = RING_BYTES / 4,
    LABEL_BYTES = 112,
    MOST_SPARES = 256
};

/* The words of each request follow the colon, and those of its reply follow the arrow. */
typedef enum request_kind {
    REQUEST_NONE,
    REQUEST_LOAD, /* the build, the backend, whether to send events, the config -> backend_facts */
    REQUEST_OPEN, /* -> device_facts */
    REQUEST_AT_EXIT,    /* -> nothing */
    REQUEST_RELEASE,    /* the helper releases its runtime, and ends */
    REQUEST_EXIT,       /* the helper ends as a program does that has kept its runtime */
    REQUEST_ALLOCATE,   /* bytes, how many -> a count of at least 1, and that many tokens */
    REQUEST_MAP_FILE,   /* offset, bytes, and a descriptor on the socket -> 1, token */
    REQUEST_LEAVE_FILE, /* a file's device, inode and size -> nothing */
    REQUEST_FREE,       /* buffer */
    REQUEST_FORGET,     /* buffer, whose attachments are of no more use */
    REQUEST_UPLOAD,     /* buffer, offset, a count of bytes, the bytes */
    REQUEST_DOWNLOAD,   /* buffer, offset, a count of bytes, room for them -> nothing */
    REQUEST_COPY,       /* buffer and offset to write, buffer and offset to read, bytes */
    REQUEST_SYNC,       /* -> nothing */
    REQUEST_TRIM,       /* -> nothing */
    REQUEST_LIMITS,     /* the memory limit, the attachment budget */
    REQUEST_STATS,      /* -> held, peak and attached bytes */
    REQUEST_CALL,       /* a call -> outcome */
    REQUEST_INFER,      /* the number of a custom op, attributes, inputs, types -> types */
    REQUEST_CLAIM,      /* an offer -> the group of each node, or -1 */
    REQUEST_COMPILE,    /* whether to use the cache, a group -> token, whether it was cached */
    REQUEST_DROP_GROUP, /* group */
    REQUEST_KEEP_STEPS, /* whether scratch must last, a count, each step's call -> token */
    REQUEST_RUN_STEPS,  /* steps, first, end, where the moving operands are -> outcome */
    REQUEST_CAPTURE,    /* steps -> nothing */
    REQUEST_REPLAY,     /* steps -> nothing */
    REQUEST_DROP_STEPS, /* steps */
    REQUEST_KIND_COUNT
} request_kind;

typedef struct request_header {
    uint64_t seal;  /* request_seal of its place, so that the helper notices a damaged ring */
    uint64_t bytes; /* with this header; a whole number of words */
    uint16_t kind;
    uint16_t is_awaited; /* without this it gets no reply, and a failure is a notice */
    int32_t device;
} request_header;

#define PROTOCOL_MARK UINT64_C(0x9e54656e6f6e21c7)

static inline uint64_t request_seal(uint64_t position, uint64_t bytes)
{
    return PROTOCOL_MARK ^ position ^ bytes << 32;
}

typedef enum callee_kind { CALLEE_NONE, CALLEE_KERNEL, CALLEE_CUSTOM_OP, CALLEE_GROUP } callee_kind;

typedef enum message_kind {
    MESSAGE_NONE,
    MESSAGE_REPLY,    /* a status, its text, and then what the request gives */
    MESSAGE_PROGRESS, /* nothing but the header */
    MESSAGE_LOG,      /* level, text */
    MESSAGE_EVENT,    /* name, detail, row, start, end */
    /* These two are about a request that was not awaited. Each starts with the device, and the
     * number of the kernel or -1. */
    MESSAGE_FAILED,   /* status, text */
    MESSAGE_DECLINED, /* the op, and how often the helper composed and fell back in its place */
    MESSAGE_KIND_COUNT
} message_kind;

typedef struct message_header {
    uint64_t mark;     /* PROTOCOL_MARK */
    uint64_t number;   /* of the messages before it */
    uint64_t consumed; /* the place in the ring up to which all requests are done */
    uint32_t kind;
    uint32_t words; /* that follow */
} message_header;

/* A dozing helper looks at the ring now and then, so work that is not urgent need not wake it. */
typedef enum helper_state { HELPER_AWAKE, HELPER_DOZING, HELPER_ASLEEP } helper_state;

/* How the helper ended, for a proxy whose program has taken the exit status away. */
enum { ENDED_BY_SIGNAL = 1 << 8, ENDED_BY_EXIT = 2 << 8, ENDING_NUMBER = 0xff };

/* The exit code of a helper that could not start its thread. */
enum { EXIT_TOO_SCARCE = 75 };

/* The start of the shared memory. Each cache line has one writer. */
typedef struct control {
    _Alignas(64) _Atomic uint64_t written; /* places count bytes, and do not wrap round */
    _Atomic uint64_t mark;                 /* PROTOCOL_MARK */
    atomic_int caller_cpu;

    _Alignas(64) atomic_uint state; /* a helper_state, and the futex that the helper sleeps on */
    atomic_int helper_cpu;

    _Alignas(64) _Atomic uint64_t messages; /* how many were sent */

    _Alignas(64) _Atomic uint64_t calls; /* goes up whenever a call begins or a request ends */
    atomic_uint request;                 /* the request_kind that is being served */
    atomic_uint load_stage;
    atomic_uint ending;
    char op[LABEL_BYTES]; /* what ran last */
} control;

/* The ring is mapped twice in a row, so that no request is split by its end. */
typedef struct shared_memory {
    control *control;
    char *ring;
} shared_memory;

/* False, with errno set, on failure. A child of fork does not get the mapping. */
bool shared_memory_map(shared_memory *self, int descriptor);
void shared_memory_unmap(shared_memory *self);

static inline void *ring_at(const shared_memory *self, uint64_t position)
{
    return self->ring + position % RING_BYTES;
}

int64_t nanoseconds_now(void);

/* Spins for at most that long, and gives whether `word` moved on from `value`. It does not spin on
 * the CPU that the other process was last seen on, where it would only keep that one waiting. */
bool changes_within(_Atomic uint64_t *word, uint64_t value, int64_t nanoseconds,
                    const atomic_int *others_cpu);

#endif
