/* Streams. Work waits in its queue until the host, or another stream, needs it done. A copy reads
 * and writes its memory only then, pinned memory too. */
#include <stdlib.h>
#include <string.h>

#include "machine/machine.h"

/* A real driver's queue is finite too. */
enum { MOST_QUEUED = 4096 };

typedef struct item {
    struct item *next;
    sim_work work;
    _Alignas(16) char payload[];
} item;

typedef struct stream {
    sim_object object;
    struct stream *sibling;
    item *first, *last;
    uint64_t queued, done;
    bool running; /* an item, which may have let go of the lock to wait for another rank */
    int visitors; /* the threads in run_until */
    int64_t time; /* at which its queued work ends */
    bool is_blocking, is_legacy;
} stream;

typedef struct transfer {
    sim_side to, from;
    size_t bytes;
} transfer;

static stream *streams;

/* The state of the generator that lets streams run ahead, or 0. */
static uint64_t shuffle;

void sim_shuffle(uint64_t seed)
{
    shuffle = seed * 0x9e3779b97f4a7c15;
}

__attribute__((constructor)) static void shuffle_as_told(void)
{
    const char *seed = getenv("TENON_SIM_SHUFFLE");
    sim_shuffle(seed ? strtoull(seed, NULL, 10) : 0);
}

static uint64_t draw(uint64_t limit)
{
    shuffle ^= shuffle << 13;
    shuffle ^= shuffle >> 7;
    shuffle ^= shuffle << 17;
    return (shuffle >> 20) % limit;
}

static void run_until(stream *queue, uint64_t done)
{
    queue->visitors++;
    while (queue->done < done && (queue->running || queue->first)) {
        if (queue->running) {
            sim_pause();
            continue;
        }
        item *next = queue->first;
        queue->first = next->next;
        queue->last = queue->last == next ? NULL : queue->last;
        queue->running = true;
        next->work(queue->object.context, next->payload);
        queue->running = false;
        queue->done++;
        free(next);
    }
    queue->visitors--;
}

/* NULL once the stream is destroyed, which finishes its work. */
static stream *stream_of(sim_mark mark)
{
    stream *queue = streams;
    while (queue && queue->object.serial != mark.serial) {
        queue = queue->sibling;
    }
    return queue;
}

static void reach_mark(sim_context *waiter, void *payload)
{
    (void)waiter;
    const sim_mark *wanted = payload;
    stream *queue = stream_of(*wanted);
    if (queue) {
        run_until(queue, wanted->queued);
    }
}

static sim_mark end_of(const stream *queue)
{
    return (sim_mark){queue->object.serial, queue->queued, queue->time};
}

void sim_wait_for_mark(sim_mark mark)
{
    reach_mark(NULL, &mark);
    sim_host_reaches(mark.time, true);
}

bool sim_is_reached(sim_mark mark)
{
    const stream *queue = stream_of(mark);
    return !queue || queue->done >= mark.queued;
}

int sim_poll_mark(sim_mark mark)
{
    if (sim_is_reached(mark)) {
        sim_host_reaches(mark.time, false);
        return SIM_OK;
    }
    stream *queue = stream_of(mark);
    if (!queue->running && !sim_hand_to_proxy(queue->first->work, queue->first->payload)) {
        run_until(queue, queue->done + 1);
    }
    return SIM_NOT_READY;
}

/* A missing wait shows when the newest work runs before older work of another stream, so that is
 * what is favoured. Any stream may also take a step. */
static void run_ahead(stream *newest)
{
    if (draw(4) == 0) {
        run_until(newest, newest->queued);
    }
    for (stream *queue = streams; queue; queue = queue->sibling) {
        if (queue->first && draw(16) == 0) {
            run_until(queue, queue->done + 1);
        }
    }
}

void sim_drain(const sim_context *context)
{
    for (stream *queue = streams; queue && shuffle; queue = queue->sibling) {
        if (queue->object.context == context && draw(2) == 0) {
            run_until(queue, queue->queued);
        }
    }
    for (stream *queue = streams; queue; queue = queue->sibling) {
        if (queue->object.context == context) {
            run_until(queue, queue->queued);
            sim_host_reaches(queue->time, false);
        }
    }
    sim_host_reaches(0, true);
}

static void append(stream *queue, sim_work work, const void *payload, size_t bytes)
{
    item *added = sim_host_memory(sizeof *added + bytes);
    added->next = NULL;
    added->work = work;
    memcpy(added->payload, payload, bytes);
    *(queue->last ? &queue->last->next : &queue->first) = added;
    queue->last = added;
    if (++queue->queued - queue->done > MOST_QUEUED) {
        run_until(queue, queue->done + 1);
    }
}

static void follow(stream *queue, sim_mark mark)
{
    queue->time = mark.time > queue->time ? mark.time : queue->time;
    append(queue, reach_mark, &mark, sizeof mark);
}

/* Comes before anything is put on a stream. */
static void follow_implicitly(stream *queue)
{
    for (const stream *other = streams; other && queue->is_blocking; other = other->sibling) {
        if (other->object.context == queue->object.context && other->is_blocking && other->first &&
            other->is_legacy != queue->is_legacy) {
            follow(queue, end_of(other));
        }
    }
}

sim_mark sim_mark_stream(void *stream_handle)
{
    stream *queue = stream_handle;
    follow_implicitly(queue);
    queue->time = sim_schedule(queue->time, SIM_IDLES, 0);
    return end_of(queue);
}

void sim_hold_until(void *stream_handle, sim_mark mark)
{
    follow_implicitly(stream_handle);
    follow(stream_handle, mark);
}

int sim_stream_create(sim_context *context, void *stream_out)
{
    stream *made = NULL;
    const int code = sim_create(context, SIM_STREAM, sizeof *made, &made);
    if (code == SIM_OK) {
        made->sibling = streams;
        streams = made;
        memcpy(stream_out, &made, sizeof(void *));
    }
    return code;
}

int sim_stream_create_blocking(sim_context *context, void *stream_out)
{
    const int code = sim_stream_create(context, stream_out);
    if (code == SIM_OK) {
        streams->is_blocking = true;
    }
    return code;
}

void *sim_resolve_stream(sim_context *context, void *stream_handle)
{
    enum { PER_THREAD = 2 };
    static stream *legacy[2][SIM_MOST_DEVICES];
    static _Thread_local stream *per_thread[2][SIM_MOST_DEVICES];
    if ((uintptr_t)stream_handle > PER_THREAD || !context) {
        return stream_handle;
    }
    const bool is_legacy = (uintptr_t)stream_handle != PER_THREAD;
    stream **slot = &(is_legacy ? legacy : per_thread)[context->vendor][context->index];
    if (!*slot && sim_stream_create_blocking(context, slot) == SIM_OK) {
        (*slot)->object.is_default = true;
        (*slot)->is_legacy = is_legacy;
    }
    return *slot;
}

int sim_stream_destroy(void *stream_handle)
{
    if (sim_check(stream_handle, SIM_STREAM, NULL) == SIM_INVALID_HANDLE) {
        sim_misuse("a stream that does not exist was destroyed");
    }
    if (sim_capturing(stream_handle)) {
        sim_misuse("a stream was destroyed while it was capturing");
    }
    stream *queue = stream_handle, **link = &streams;
    run_until(queue, queue->queued);
    while (queue->visitors > 0) {
        sim_pause();
    }
    while (*link != queue) {
        link = &(*link)->sibling;
    }
    *link = queue->sibling;
    sim_destroy(queue);
    return SIM_OK;
}

int sim_check_stream(const sim_context *context, const void *stream_handle)
{
    int code = context ? SIM_OK : SIM_INVALID_CONTEXT;
    code = code || stream_handle ? code : sim_forbid_in_context(context, SIM_CAPTURE_IMPLICIT);
    code = code ? code : sim_check(stream_handle, SIM_STREAM, context);
    if (code == SIM_OK && stream_handle && ((const stream *)stream_handle)->is_legacy) {
        return sim_forbid_in_context(context, SIM_CAPTURE_IMPLICIT);
    }
    return code ? code : sim_capture_status(stream_handle);
}

static void *reach(sim_side side, size_t bytes)
{
    return sim_reach(side.context, side.address, bytes, side.pinned);
}

static void run_copy(sim_context *context, void *payload)
{
    (void)context;
    const transfer *copy = payload;
    void *to = reach(copy->to, copy->bytes);
    const void *from = reach(copy->from, copy->bytes);
    if (!to || !from) {
        sim_misuse("a buffer was freed while a copy on it was queued");
    }
    memcpy(to, from, copy->bytes);
}

static int64_t schedule(int64_t free_from, sim_work work, const void *payload)
{
    if (work != run_copy) {
        return sim_schedule(free_from, SIM_COMPUTES, 0);
    }
    const transfer *copy = payload;
    const sim_activity activity = copy->from.pinned ? SIM_UPLOADS
                                  : copy->to.pinned ? SIM_DOWNLOADS
                                                    : SIM_COPIES;
    return sim_schedule(free_from, activity, copy->bytes);
}

int sim_enqueue(const sim_context *context, void *stream_handle, sim_work work, const void *payload,
                size_t bytes)
{
    const int code = sim_check_stream(context, stream_handle);
    if (code != SIM_OK) {
        return code;
    }
    sim_graph *graph = sim_capturing(stream_handle);
    if (graph) {
        sim_graph_add(graph, work, payload, bytes);
        return SIM_OK;
    }
    stream *queue = stream_handle;
    follow_implicitly(queue);
    queue->time = schedule(queue->time, work, payload);
    append(queue, work, payload, bytes);
    if (shuffle && sim_unfinished_collectives == 0) {
        run_ahead(queue);
    }
    return SIM_OK;
}

int sim_enqueue_kernel(const sim_context *context, void *stream_handle, sim_work work,
                       const void *payload, size_t bytes)
{
    const int code = sim_enqueue(context, stream_handle, work, payload, bytes);
    sim_launched.kernels += code == SIM_OK && !sim_capturing(stream_handle);
    return code;
}

/* Whether the host may wait for a stream, or ask how far it is. */
static int check_observable(const stream *queue)
{
    int code = sim_check(queue, SIM_STREAM, NULL);
    code = code ? code : sim_forbid_on_stream(queue, SIM_CAPTURE_UNSUPPORTED);
    return code ? code : sim_unsafe_call(queue->object.context);
}

int sim_stream_query(void *stream_handle)
{
    const int code = check_observable(stream_handle);
    return code ? code : sim_poll_mark(end_of(stream_handle));
}

int sim_context_sync(const sim_context *context)
{
    int code = sim_usable(context);
    code = code ? code : sim_forbid_in_context(context, SIM_CAPTURE_UNSUPPORTED);
    if (code == SIM_OK) {
        sim_drain(context);
    }
    return code;
}

int sim_stream_sync(void *stream_handle)
{
    const int code = check_observable(stream_handle);
    if (code == SIM_OK) {
        sim_wait_for_mark(sim_mark_stream(stream_handle));
    }
    return code;
}

void sim_stream_run(void *stream_handle)
{
    if (check_observable(stream_handle) == SIM_OK) {
        sim_mark end = sim_mark_stream(stream_handle);
        reach_mark(NULL, &end);
    }
}

/* Pageable host memory is refused, since a copy on it is not asynchronous. */
int sim_copy(const sim_context *context, sim_side to, sim_side from, size_t bytes,
             void *stream_handle)
{
    if (!reach(to, bytes) || !reach(from, bytes)) {
        return sim_invalidate(stream_handle, SIM_INVALID_VALUE);
    }
    sim_need_buffer(stream_handle, to.address);
    sim_need_buffer(stream_handle, from.address);
    return sim_enqueue(context, stream_handle, run_copy, &(transfer){to, from, bytes},
                       sizeof(transfer));
}

/* It goes by the legacy stream, and so waits for the blocking streams alone. */
int sim_download_now(sim_context *context, void *to, const void *from, size_t bytes)
{
    const void *source = sim_reach(context, from, bytes, false);
    int code = source ? sim_usable(context) : SIM_INVALID_VALUE;
    code = code ? code : sim_forbid_in_context(context, SIM_CAPTURE_IMPLICIT);
    if (code == SIM_OK) {
        sim_wait_for_mark(sim_mark_stream(sim_resolve_stream(context, NULL)));
        memcpy(to, source, bytes);
    }
    return code;
}
