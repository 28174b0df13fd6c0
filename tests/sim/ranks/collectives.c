/* A collective as work on a stream. Like NCCL's kernel, it holds up the stream until its peers
 * come, however long that is. An abort ends it with no sign of failure and with rubbish in its
 * output. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ranks/ranks.h"

enum { RUBBISH = 0x3c };

int sim_unfinished_collectives;
static _Thread_local bool is_proxy;

typedef struct work {
    sim_rank *rank;
    sim_collective call;
} work;

/* The bytes that go to one peer, or come from one. Even none take a chunk, with the signature. */
typedef struct flow {
    char *data;
    size_t bytes, chunks, moved;
} flow;

static flow flow_of(const void *data, size_t bytes)
{
    return (flow){(char *)data, bytes, bytes / SIM_CHUNK + 1, 0};
}

static size_t chunk_bytes(const flow *of)
{
    return of->moved + 1 < of->chunks ? SIM_CHUNK : of->bytes % SIM_CHUNK;
}

/* These two take one step. They return whether the flow has yet to end, which for a send is when
 * the peer has taken its last chunk. */
static bool push(sim_channel *channel, flow *out, const sim_signature *signature, sim_seat *peer)
{
    if (!channel->full && out->moved < out->chunks) {
        if (out->bytes > 0) {
            memcpy(channel->data, out->data + out->moved * SIM_CHUNK, chunk_bytes(out));
        }
        channel->signature = *signature;
        out->moved++;
        channel->full = true;
        sim_ring(&peer->bell);
    }
    return out->moved < out->chunks || (out->chunks > 0 && channel->full);
}

/* Ranks that make different calls wait for ever. */
static bool pull(sim_channel *channel, flow *in, const sim_signature *signature, sim_seat *peer)
{
    if (in->moved < in->chunks && channel->full &&
        memcmp(&channel->signature, signature, sizeof *signature) == 0) {
        if (in->bytes > 0) {
            memcpy(in->data + in->moved * SIM_CHUNK, channel->data, chunk_bytes(in));
        }
        in->moved++;
        channel->full = false;
        sim_ring(&peer->bell);
    }
    return in->moved < in->chunks;
}

/* False if the rank was aborted first. NCCL learns of a peer's end only from the network. */
static bool exchange(sim_rank *rank, const sim_signature *signature, flow *out, flow *in)
{
    sim_meeting *meeting = rank->meeting;
    sim_seat *seats = meeting->seats, *own = &seats[rank->number];
    const bool notices = !getenv("TENON_SIM_NCCL_SILENT");
    const int lane = signature->type == SIM_SEND, self = rank->number;
    unsigned waiting = 1;
    while (!rank->closed) {
        const unsigned seen = own->bell;
        waiting = 0;
        for (int peer = 0; peer < rank->count; peer++) {
            const bool was_gone = notices && sim_rank_is_gone(rank, peer);
            const bool sends =
                push(&meeting->channels[lane][self][peer], &out[peer], signature, &seats[peer]);
            const bool receives =
                pull(&meeting->channels[lane][peer][self], &in[peer], signature, &seats[peer]);
            waiting |= (unsigned)(sends || receives) << peer;
            if ((sends || receives) && was_gone && rank->error == SIM_NCCL_OK) {
                rank->error =
                    sim_warn(SIM_NCCL_REMOTE_ERROR, "rank %d closed its connection", peer);
            }
        }
        const unsigned newly = waiting & ~atomic_exchange(&own->waits_for, waiting);
        for (int peer = 0; peer < rank->count; peer++) {
            if (newly >> peer & 1) {
                sim_ring(&seats[peer].knock);
            }
        }
        if (waiting == 0) {
            break;
        }
        sim_sleep_on(&own->bell, seen);
    }
    own->waits_for = 0;
    return waiting == 0;
}

/* Every rank hears from every other, and reduces in the order of the ranks. */
static bool perform(sim_rank *rank, const sim_collective *call, const char *input, char *output)
{
    sim_signature signature = call->signature;
    const sim_call_type type = signature.type;
    const size_t bytes = signature.count * sim_nccl_dtype_bytes(signature.dtype);
    flow out[SIM_MOST_DEVICES] = {{0}}, in[SIM_MOST_DEVICES] = {{0}};
    if (type == SIM_SEND || type == SIM_RECEIVE) {
        signature.type = SIM_SEND;
        (type == SIM_SEND ? out : in)[call->peer] = flow_of(input ? input : output, bytes);
        return exchange(rank, &signature, out, in);
    }
    const bool reduces = type == SIM_ALL_REDUCE || type == SIM_REDUCE_SCATTER;
    char *parts = reduces ? sim_host_memory((size_t)rank->count * bytes + 1) : output;
    for (int peer = 0; peer < rank->count; peer++) {
        const size_t at = (size_t)peer * bytes;
        if (type == SIM_BROADCAST) {
            out[peer] = flow_of(input, rank->number == signature.root ? bytes : 0);
            in[peer] = flow_of(output, peer == signature.root ? bytes : 0);
        } else {
            out[peer] = flow_of(input + (type == SIM_REDUCE_SCATTER ? at : 0), bytes);
            in[peer] = flow_of(parts + at, bytes);
        }
    }
    const bool finished = exchange(rank, &signature, out, in);
    if (reduces) {
        for (int peer = 1; peer < rank->count && finished; peer++) {
            sim_reduce(&signature, parts, parts + (size_t)peer * bytes);
        }
        memcpy(output, parts, bytes);
        free(parts);
    }
    return finished;
}

static void *reach(const sim_context *context, const void *address, size_t bytes, size_t unit)
{
    void *reached = bytes > 0 ? sim_reach(context, address, bytes, false) : NULL;
    if (bytes > 0 && (!reached || (uintptr_t)address % unit != 0)) {
        sim_misuse("a collective's %zu bytes at %p are misaligned, or in no buffer of its device",
                   bytes, address);
    }
    return reached;
}

typedef struct operands {
    char *input, *output;
    size_t input_bytes, output_bytes;
} operands;

/* The two may overlap only as the manual's calls in place do. */
static operands operands_of(const sim_rank *rank, const sim_context *context,
                            const sim_collective *call)
{
    const sim_call_type type = call->signature.type;
    const size_t unit = sim_nccl_dtype_bytes(call->signature.dtype);
    const size_t bytes = call->signature.count * unit, all = bytes * (size_t)rank->count;
    const bool has_input =
        type == SIM_BROADCAST ? rank->number == call->signature.root : type != SIM_RECEIVE;
    operands found = {.input_bytes = type == SIM_REDUCE_SCATTER ? all : bytes * has_input,
                      .output_bytes = type == SIM_ALL_GATHER ? all : bytes * (type != SIM_SEND)};
    found.input = reach(context, call->input, found.input_bytes, unit);
    found.output = reach(context, call->output, found.output_bytes, unit);
    const uintptr_t from = (uintptr_t)found.input, to = (uintptr_t)found.output;
    const size_t own = (size_t)rank->number * bytes;
    const bool in_place =
        from + (type == SIM_REDUCE_SCATTER ? own : 0) == to + (type == SIM_ALL_GATHER ? own : 0);
    if (!in_place && from < to + found.output_bytes && to < from + found.input_bytes) {
        sim_misuse("a collective's input and output overlap, and it is not in place");
    }
    return found;
}

static void run(sim_context *context, void *payload)
{
    const work *queued = payload;
    sim_rank *rank = queued->rank;
    const operands found = operands_of(rank, context, &queued->call);
    sim_unlock();
    if (!perform(rank, &queued->call, found.input, found.output) && found.output) {
        memset(found.output, RUBBISH, found.output_bytes);
    }
    sim_lock();
    rank->unfinished--;
    sim_unfinished_collectives--;
    rank->is_driven = is_proxy;
    sim_rank_release(rank);
}

bool sim_hand_to_proxy(sim_work function, const void *payload)
{
    sim_rank *rank = function == run ? ((const work *)payload)->rank : NULL;
    if (rank) {
        rank->is_driven = true;
    }
    return rank && !rank->closed;
}

int sim_rank_enqueue(sim_rank *rank, const sim_context *context, const sim_collective *call)
{
    if (sim_capturing(call->stream)) {
        sim_misuse("a collective was captured, which the stand-in does not run");
    }
    if (rank->unfinished > 0 && rank->stream != call->stream) {
        sim_misuse("a communicator has calls on two streams, which the stand-in does not order");
    }
    if (sim_check_stream(context, call->stream) != SIM_OK) {
        return sim_warn(SIM_NCCL_DRIVER_ERROR, "the stream is not of the communicator's device");
    }
    operands_of(rank, context, call);
    rank->references++;
    rank->unfinished++;
    sim_unfinished_collectives++;
    rank->stream = call->stream;
    sim_enqueue(context, call->stream, run, &(work){rank, *call}, sizeof(work));
    sim_ring(&rank->meeting->seats[rank->number].knock);
    return SIM_NCCL_OK;
}

static bool is_awaited(const sim_rank *rank)
{
    unsigned awaited = 0;
    for (int peer = 0; peer < rank->count; peer++) {
        awaited |= peer == rank->number ? 0 : rank->meeting->seats[peer].waits_for;
    }
    return awaited >> rank->number & 1;
}

/* A rank's stream also runs when a peer waits for it, which may be in another process. It then goes
 * on running now and then, since a GPU would not stop between a call and what is queued after it.
 */
static void *proxy(void *argument)
{
    sim_rank *rank = argument;
    atomic_uint *knock = &rank->meeting->seats[rank->number].knock;
    is_proxy = true;
    for (unsigned seen = 0; !rank->closed; sim_sleep_on(knock, seen)) {
        const bool was_quiet = seen == *knock;
        seen = *knock;
        sim_lock();
        if (!rank->closed &&
            ((rank->unfinished > 0 && is_awaited(rank)) || (rank->is_driven && was_quiet))) {
            sim_stream_run(rank->stream);
        }
        sim_unlock();
    }
    sim_lock();
    sim_rank_release(rank);
    sim_unlock();
    return NULL;
}

void sim_rank_start_proxy(sim_rank *rank)
{
    pthread_t thread;
    rank->references++;
    if (pthread_create(&thread, NULL, proxy, rank) != 0) {
        sim_misuse("no thread could be started");
    }
    pthread_detach(thread);
}
