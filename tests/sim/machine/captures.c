/* Stream capture: which streams record their work, and what may not be done meanwhile. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "machine/machine.h"

typedef struct capture {
    struct capture *next;
    const sim_object *stream;
    sim_capture_mode mode;
    pthread_t thread;
    bool invalidated;
    sim_graph *graph;
} capture;

static capture *captures;
static _Thread_local sim_capture_mode thread_modes[2];

static capture *capture_of(const void *stream_handle)
{
    capture *found = captures;
    while (found && found->stream != stream_handle) {
        found = found->next;
    }
    return found;
}

static bool is_this_threads(const capture *running)
{
    return pthread_equal(running->thread, pthread_self());
}

int sim_capture_begin(void *stream_handle, sim_capture_mode mode)
{
    int code = stream_handle ? sim_check(stream_handle, SIM_STREAM, NULL) : SIM_CAPTURE_UNSUPPORTED;
    if (code == SIM_OK && (mode > SIM_RELAXED || capture_of(stream_handle))) {
        code = mode > SIM_RELAXED ? SIM_INVALID_VALUE : SIM_ILLEGAL_STATE;
    }
    const sim_object *stream = stream_handle;
    sim_graph *graph = NULL;
    code = code ? code : sim_graph_create(stream->context, &graph);
    if (code == SIM_OK) {
        capture *begun = sim_host_memory(sizeof *begun);
        *begun = (capture){captures, stream, mode, pthread_self(), false, graph};
        captures = begun;
    }
    return code;
}

int sim_capture_end(void *stream_handle, int failure, void *graph_out)
{
    capture *ended = capture_of(stream_handle), **link = &captures;
    memset(graph_out, 0, sizeof(void *));
    if (!ended) {
        return SIM_ILLEGAL_STATE;
    }
    if (ended->mode != SIM_RELAXED && !is_this_threads(ended)) {
        ended->invalidated = true;
        return SIM_CAPTURE_WRONG_THREAD;
    }
    while (*link != ended) {
        link = &(*link)->next;
    }
    *link = ended->next;
    const int code = failure == SIM_OK && ended->invalidated ? SIM_CAPTURE_INVALIDATED : failure;
    if (code == SIM_OK) {
        memcpy(graph_out, &ended->graph, sizeof(void *));
    } else {
        sim_graph_destroy(ended->graph, SIM_GRAPH);
    }
    free(ended);
    return code;
}

sim_capture_mode sim_exchange_capture_mode(sim_vendor vendor, sim_capture_mode mode)
{
    const sim_capture_mode before = thread_modes[vendor];
    thread_modes[vendor] = mode;
    return before;
}

sim_graph *sim_capturing(const void *stream_handle)
{
    const capture *running = capture_of(stream_handle);
    return running ? running->graph : NULL;
}

int sim_capture_status(const void *stream_handle)
{
    const capture *running = capture_of(stream_handle);
    return running && running->invalidated ? SIM_CAPTURE_INVALIDATED : SIM_OK;
}

int sim_capture_state(const void *stream_handle, int *state)
{
    const capture *running = capture_of(stream_handle);
    *state = running ? 1 + running->invalidated : 0;
    return sim_check(stream_handle, SIM_STREAM, NULL);
}

int sim_invalidate(const void *stream_handle, int code)
{
    capture *running = capture_of(stream_handle);
    if (running && code != SIM_OK) {
        running->invalidated = true;
    }
    return code;
}

int sim_forbid_on_stream(const void *stream_handle, int code)
{
    return capture_of(stream_handle) ? sim_invalidate(stream_handle, code) : SIM_OK;
}

int sim_forbid_in_context(const sim_context *context, int code)
{
    int result = SIM_OK;
    for (const capture *running = captures; running; running = running->next) {
        if (running->stream->context == context) {
            result = sim_invalidate(running->stream, code);
        }
    }
    return result;
}

int sim_unsafe_call(const sim_context *context)
{
    int result = SIM_OK;
    for (const capture *running = captures; running && context; running = running->next) {
        const sim_capture_mode mine = thread_modes[context->vendor];
        const bool forbids = is_this_threads(running)
                                 ? running->mode != SIM_RELAXED && mine != SIM_RELAXED
                                 : running->mode == SIM_GLOBAL && mine == SIM_GLOBAL;
        if (forbids && running->stream->context->vendor == context->vendor) {
            result = sim_invalidate(running->stream, SIM_CAPTURE_UNSUPPORTED);
        }
    }
    return result;
}
