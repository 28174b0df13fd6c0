/* Events. Each holds the point at which it was last recorded. */
#include "machine/machine.h"

typedef struct event {
    sim_object object;
    sim_mark mark; /* all zeros until it is recorded, which counts as reached */
    bool untimed;
    bool captured; /* it was last recorded in a capture */
} event;

static bool drops_waits;

void sim_drop_waits(int dropping)
{
    drops_waits = dropping;
}

int sim_event_create(sim_context *context, void *event_out)
{
    return sim_create(context, SIM_EVENT, sizeof(event), event_out);
}

/* An event for other processes cannot be timed. */
int sim_event_create_with_flags(sim_context *context, unsigned flags, void *event_out)
{
    const bool untimed = flags & SIM_EVENT_UNTIMED;
    int code = flags > 7 || (flags & SIM_EVENT_SHARED && !untimed) ? SIM_INVALID_VALUE : SIM_OK;
    code = code ? code : sim_event_create(context, event_out);
    if (code == SIM_OK) {
        (*(event **)event_out)->untimed = untimed;
    }
    return code;
}

/* The waits that are queued for it stay. */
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
    const sim_object *stream = stream_handle;
    int code = sim_check(stream, SIM_STREAM, NULL);
    code = code ? code : sim_check(event_handle, SIM_EVENT, stream->context);
    if (code == SIM_OK) {
        event *recorded = event_handle;
        recorded->mark = sim_mark_stream(stream_handle);
        recorded->captured = sim_capturing(stream) != NULL;
    }
    return code;
}

/* Whether the host may wait for an event, or ask about it. */
static int check_observable(const event *observed)
{
    const int code = sim_check(observed, SIM_EVENT, NULL);
    if (code == SIM_OK && observed->captured) {
        sim_forbid_in_context(observed->object.context, SIM_CAPTURED_EVENT);
        return SIM_CAPTURED_EVENT;
    }
    return code ? code : sim_unsafe_call(observed->object.context);
}

int sim_event_sync(void *event_handle)
{
    const int code = check_observable(event_handle);
    if (code == SIM_OK) {
        sim_wait_for_mark(((event *)event_handle)->mark);
    }
    return code;
}

int sim_event_query(void *event_handle)
{
    const int code = check_observable(event_handle);
    return code ? code : sim_poll_mark(((event *)event_handle)->mark);
}

/* Both must be of one context, timed, recorded and reached. It does not wait. */
int sim_event_elapsed(float *milliseconds, void *start_handle, void *end_handle)
{
    const event *start = start_handle, *end = end_handle;
    int code = sim_check(start, SIM_EVENT, NULL);
    code = code ? code : sim_check(end, SIM_EVENT, start->object.context);
    if (code != SIM_OK) {
        return code;
    }
    if (start->untimed || end->untimed || start->mark.serial == 0 || end->mark.serial == 0) {
        return SIM_INVALID_HANDLE;
    }
    if (start->captured || end->captured) {
        return SIM_CAPTURED_EVENT;
    }
    if (!sim_is_reached(start->mark) || !sim_is_reached(end->mark)) {
        return SIM_NOT_READY;
    }
    *milliseconds = (float)((double)(end->mark.time - start->mark.time) / 1e6);
    return SIM_OK;
}

/* These may be of two contexts. It waits for the record that came last before this call. */
int sim_event_wait(void *stream_handle, void *event_handle)
{
    const event *awaited = event_handle;
    int code = sim_check(stream_handle, SIM_STREAM, NULL);
    code = code ? code : sim_check(awaited, SIM_EVENT, NULL);
    if (code == SIM_OK && awaited->captured) {
        sim_misuse("a capture spread to a second stream, which the stand-in does not run");
    }
    code = code ? code : sim_forbid_on_stream(stream_handle, SIM_CAPTURE_ISOLATION);
    if (code == SIM_OK && !drops_waits) {
        sim_hold_until(stream_handle, awaited->mark);
    }
    return code;
}
