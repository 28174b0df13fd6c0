/* An engine for collectives: an optional capability, since 1.1. Read <tenon/plugin.h> first.
 *
 *     static tn_status join(const tn_context *at, tn_membership *member, void **group)
 *     {
 *         return checked(acme_join(member->id, member->rank, member->rank_count, group));
 *     }
 *
 *     static tn_status run(const tn_context *at, void *group, const tn_collective *call)
 *     {
 *         if (call->kind == TN_COLLECTIVE_ALL_REDUCE) {
 *             char *from = (char *)call->input + call->input_offset;
 *             char *to = (char *)call->output + call->output_offset;
 *             return checked(acme_all_reduce(group, at->stream, from, to, call->count, call->dtype,
 *                                            call->reduction));
 *         }
 *         ...
 *     }
 *
 *     static const tn_collective_engine engine = {
 *         .size = sizeof engine, .name = "acme-link", .make_id = make_id, .join = join,
 *         .leave = leave, .run = run,
 *     };
 *
 * A backend sets tn_plugin.collectives to that table, and the engine serves its own devices. An
 * engine with `host_memory` may instead be a library of its own, which serves every backend. Its
 * tn_plugin has only `size`, `abi`, `description` and `collectives`, and `at` is always NULL.
 *
 * The core checks the arguments, compares each call between the ranks before it runs it, and
 * divides for a mean. After `run` has failed, other than with TN_ERR_UNSUPPORTED_DTYPE, the core
 * calls only `leave` for that group. A peer that is late or gone is TN_ERR_PEER.
 *
 * One thread at a time uses a group. Several threads may start the engine, join, or use different
 * groups at once, and the ranks of one group may be threads of one process.
 */
#ifndef TENON_PLUGIN_COLLECTIVE_H
#define TENON_PLUGIN_COLLECTIVE_H

#include <tenon/collective.h>
#include <tenon/plugin.h>

TN_BEGIN_DECLS

/* One rank's place in a group. */
typedef struct tn_membership {
    uint32_t size;
    /* For an engine with `make_id`, these three are given. Any other gets no id, joins the
     * processes that its launcher started, and sets the two numbers. */
    const tn_communicator_id *id;
    int32_t rank, rank_count;
    double timeout_seconds; /* the longest that joining, or any later call, may wait for a peer */
} tn_membership;

/* Each comment gives the number of elements in the input and in the output, for N ranks. */
typedef enum tn_collective_kind {
    TN_COLLECTIVE_NONE = 0,
    TN_COLLECTIVE_ALL_REDUCE = 1,     /* count -> count */
    TN_COLLECTIVE_ALL_GATHER = 2,     /* count -> N * count */
    TN_COLLECTIVE_REDUCE_SCATTER = 3, /* N * count -> count */
    TN_COLLECTIVE_BROADCAST = 4,      /* count, on the root alone -> count, on every rank */
    TN_COLLECTIVE_SEND = 5,           /* count -> nothing */
    TN_COLLECTIVE_RECEIVE = 6         /* nothing -> count */
} tn_collective_kind;

/* The most bytes that one rank gives to a message. */
#define TN_MAX_COLLECTIVE_MESSAGE 256

/* One call of `run`. */
typedef struct tn_collective {
    uint32_t size;
    tn_collective_kind kind;
    /* The two reductions have f16, bf16, f32, f64, or a signed or unsigned int of 8, 32 or 64 bits.
     * The other kinds move bytes, and have u8. */
    tn_dtype dtype;
    tn_reduce_op reduction; /* never the mean */
    int32_t peer;           /* the root, or the other end; never this rank for a send or receive */
    int64_t count;          /* at least 1, and it may pass 2^31 */
    /* Buffers of the device, with offsets in bytes, which do not overlap. The call is queued on
     * at->stream. For a message, and for an engine with `host_memory`, they are addresses in this
     * process, and the call is complete when it returns. */
    void *input, *output;
    size_t input_offset, output_offset;
    /* It is the core's own small all-gather, send or receive, by which the ranks compare a call. */
    bool is_message;
} tn_collective;

/* tn_plugin.collectives. The host copies the table, but not its name. */
typedef struct tn_collective_engine {
    uint32_t size;
    const char *name; /* for the config's key `collectives` */
    bool host_memory; /* the core brings the elements to the host, and back */

    /* Optional. Opens the vendor's library, or fails with TN_ERR_NO_DEVICE and what to do. It comes
     * before `make_id` and `join`, and may be called more than once. */
    tn_status (*start)(const tn_context *at);

    /* Optional. Makes the id by which a new group's ranks meet. Under a launcher, the core has it
     * made on rank 0, and sends it to the others through the MPI engine. */
    tn_status (*make_id)(const tn_context *at, tn_communicator_id *id);

    /* Required. Returns when every rank has joined, and sets `*group` to an object of the engine's
     * own. A group is used with one stream. */
    tn_status (*join)(const tn_context *at, tn_membership *member, void **group);

    /* Required. Finishes the group's queued work, and frees the group. If that is `broken`, it
     * waits for no peer. */
    void (*leave)(const tn_context *at, void *group, bool broken);

    /* Required. TN_ERR_UNSUPPORTED_DTYPE, before anything is sent, refuses a reduction. */
    tn_status (*run)(const tn_context *at, void *group, const tn_collective *call);
} tn_collective_engine;

TN_END_DECLS
#endif
