/* Streams and events. Work waits in its queue until the host, or another stream, needs it done. */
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
} stream;

/* A point in a stream's work. */
typedef struct mark {
    uint64_t serial, queued;
} mark;

typedef struct event {
    sim_object object;
    mark mark;
    bool captured; /* it was last recorded in a capture */
} event;

static stream *streams;

static void run_until(stream *queue, uint64_t done)
{
    queue->visitors++;
    while (queue->done < done) {
        if (queue->running) {
            sim_pause();
            continue;
        }
        item *next = queue->first;
        queue->first = next->next;
        queue->running = true;
        next->work(queue->object.context, next->payload);
        queue->running = false;
        queue->done++;
        free(next);
    }
    queue->visitors--;
}

static void reach_mark(sim_context *waiter, void *payload)
{
    (void)waiter;
    const mark *wanted = payload;
    for (stream *queue = streams; queue; queue = queue->sibling) {
        if (queue->object.serial == wanted->serial) {
            run_until(queue, wanted->queued);
        }
    }
}

void sim_drain(const sim_context *context)
{
    for (stream *queue = streams; queue; queue = queue->sibling) {
        if (queue->object.context == context) {
            run_until(queue, queue->queued);
        }
    }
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
    return code ? code : sim_capture_status(stream_handle);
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
    item *added = sim_host_memory(sizeof *added + bytes);
    stream *queue = stream_handle;
    added->next = NULL;
    added->work = work;
    memcpy(added->payload, payload, bytes);
    *(queue->first ? &queue->last->next : &queue->first) = added;
    queue->last = added;
    if (++queue->queued - queue->done > MOST_QUEUED) {
        run_until(queue, queue->done + 1);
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

/* Work that is asked about moves on by one step, so that a loop of queries ends. */
int sim_stream_query(void *stream_handle)
{
    stream *queue = stream_handle;
    const int code = check_observable(queue);
    if (code != SIM_OK || queue->done == queue->queued) {
        return code;
    }
    run_until(queue, queue->done + 1);
    return SIM_NOT_READY;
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
        run_until(stream_handle, ((stream *)stream_handle)->queued);
    }
    return code;
}

int sim_event_create(sim_context *context, void *event_out)
{
    return sim_create(context, SIM_EVENT, sizeof(event), event_out);
}

int sim_event_destroy(void *event_handle)
{
    if (sim_check(event_handle, SIM_EVENT, NULL) == SIM_INVALID_HANDLE) {
        sim_misuse("an event that does not exist was destroyed");
    }
    sim_destroy(event_handle);
    return SIM_OK;
}

/* The event and the stream must be of one context. */
int sim_event_record(void *event_handle, void *stream_handle)
{
    const stream *queue = stream_handle;
    int code = sim_check(queue, SIM_STREAM, NULL);
    code = code ? code : sim_check(event_handle, SIM_EVENT, queue->object.context);
    if (code == SIM_OK) {
        event *recorded = event_handle;
        recorded->mark = (mark){queue->object.serial, queue->queued};
        recorded->captured = sim_capturing(queue) != NULL;
    }
    return code;
}

/* An event that was never recorded is done. */
int sim_event_sync(void *event_handle)
{
    event *awaited = event_handle;
    int code = sim_check(awaited, SIM_EVENT, NULL);
    if (code == SIM_OK && awaited->captured) {
        sim_forbid_in_context(awaited->object.context, SIM_CAPTURED_EVENT);
        return SIM_CAPTURED_EVENT;
    }
    code = code ? code : sim_unsafe_call(awaited->object.context);
    if (code == SIM_OK) {
        reach_mark(NULL, &awaited->mark);
    }
    return code;
}

/* These may be of two contexts. It waits for the record that came last before this call. */
int sim_event_wait(void *stream_handle, void *event_handle)
{
    stream *queue = stream_handle;
    int code = sim_check(queue, SIM_STREAM, NULL);
    code = code ? code : sim_check(event_handle, SIM_EVENT, NULL);
    if (code == SIM_OK && ((event *)event_handle)->captured) {
        sim_misuse("a capture spread to a second stream, which the stand-in does not run");
    }
    code = code ? code : sim_forbid_on_stream(queue, SIM_CAPTURE_ISOLATION);
    return code ? code
                : sim_enqueue(queue->object.context, queue, reach_mark,
                              &((event *)event_handle)->mark, sizeof(mark));
}

typedef struct transfer {
    sim_side to, from;
    size_t bytes;
} transfer;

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

/* It goes by the legacy stream, which does not wait for the others, since they do not block. */
int sim_download_now(const sim_context *context, void *to, const void *from, size_t bytes)
{
    const void *source = sim_reach(context, from, bytes, false);
    const int code =
        source ? sim_forbid_in_context(context, SIM_CAPTURE_IMPLICIT) : SIM_INVALID_VALUE;
    if (code == SIM_OK) {
        memcpy(to, source, bytes);
    }
    return code;
}
