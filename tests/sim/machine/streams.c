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
    uint64_t serial; /* no two streams share one, even at one address */
    uint64_t queued, done;
} stream;

/* A point in a stream's work. */
typedef struct mark {
    uint64_t serial, queued;
} mark;

typedef struct event {
    sim_object object;
    mark mark;
} event;

static stream *streams;

static void run_until(stream *queue, uint64_t done)
{
    while (queue->first && queue->done < done) {
        item *next = queue->first;
        queue->first = next->next;
        queue->done++;
        next->work(queue->object.context, next->payload);
        free(next);
    }
}

static void reach_mark(sim_context *waiter, void *payload)
{
    (void)waiter;
    const mark *wanted = payload;
    for (stream *queue = streams; queue; queue = queue->sibling) {
        if (queue->serial == wanted->serial) {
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
    static uint64_t serial;
    stream *made = NULL;
    const int code = sim_create(context, SIM_STREAM, sizeof *made, &made);
    if (code == SIM_OK) {
        made->serial = ++serial;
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
    stream *queue = stream_handle, **link = &streams;
    run_until(queue, queue->queued);
    while (*link != queue) {
        link = &(*link)->sibling;
    }
    *link = queue->sibling;
    sim_destroy(queue);
    return SIM_OK;
}

int sim_enqueue(const sim_context *context, void *stream_handle, sim_work work, const void *payload,
                size_t bytes)
{
    const int code = context ? sim_check(stream_handle, SIM_STREAM, context) : SIM_INVALID_CONTEXT;
    item *added = code == SIM_OK ? malloc(sizeof *added + bytes) : NULL;
    if (!added) {
        return code == SIM_OK ? SIM_OUT_OF_MEMORY : code;
    }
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

int sim_stream_sync(void *stream_handle)
{
    const int code = sim_check(stream_handle, SIM_STREAM, NULL);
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
        ((event *)event_handle)->mark = (mark){queue->serial, queue->queued};
    }
    return code;
}

/* An event that was never recorded is done. */
int sim_event_sync(void *event_handle)
{
    const int code = sim_check(event_handle, SIM_EVENT, NULL);
    if (code == SIM_OK) {
        reach_mark(NULL, &((event *)event_handle)->mark);
    }
    return code;
}

/* These may be of two contexts. It waits for the record that came last before this call. */
int sim_event_wait(void *stream_handle, void *event_handle)
{
    stream *queue = stream_handle;
    int code = sim_check(queue, SIM_STREAM, NULL);
    code = code ? code : sim_check(event_handle, SIM_EVENT, NULL);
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
        return SIM_INVALID_VALUE;
    }
    return sim_enqueue(context, stream_handle, run_copy, &(transfer){to, from, bytes},
                       sizeof(transfer));
}
