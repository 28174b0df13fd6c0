#include "isolate/proxy/steps.h"
#include "graph/run/workspace.h"
#include "isolate/proxy/calls.h"

#include <stdlib.h>

typedef struct remote_step {
    const callee *whom; /* NULL for a step that this process runs */
    tn_precision level; /* that its call is counted at */
    int32_t end;        /* of the stretch of steps from here on that the helper has */
    /* One more than the device's epoch, if that stretch may be posted; else anything less. */
    uint64_t safe_in;
} remote_step;

typedef struct remote_steps {
    remote_device *on;
    uint64_t token;
    int32_t count, counted;
    const tn_operand **moving;
    int32_t moving_count;
    bool has_sent_places; /* in this run */
    bool replay_waits;
    remote_step steps[];
} remote_steps;

static remote_step describe_step(const step_call *call)
{
    const void *data = call->frame.call.data;
    if (call->function == core->precision_run_counted) {
        const kernel *counted = data;
        return counted->uncounted == remote_call
                   ? (remote_step){.whom = counted->uncounted_data, .level = counted->precision}
                   : (remote_step){0};
    }
    return (remote_step){.whom = call->function == remote_call ? data : NULL};
}

typedef struct moving_search {
    const workspace *space;
    remote_steps *self;
    int32_t next; /* of the workspace's moving operands, which lie in one array in this order */
} moving_search;

static bool note_if_moving(void *context, const tn_operand *operand)
{
    moving_search *search = context;
    const moving_operand *items = search->space->moving.items;
    int32_t count = operand ? search->space->moving.count : 0;
    while (search->next < count && items[search->next].operand < operand) {
        search->next++;
    }
    bool moves = search->next < count && items[search->next].operand == operand;
    if (moves) {
        search->self->moving[search->self->moving_count++] = operand;
    }
    return moves;
}

static tn_status send_steps(remote_steps *self, const workspace *space)
{
    channel *to = self->on->channel;
    writer *words = remote_begin(self->on, REQUEST_KEEP_STEPS);
    put_word(words, space->calls[0].origin.scratch != NULL);
    put_int(words, self->count);
    moving_search search = {space, self, 0};
    for (int32_t i = 0; i < self->count; i++) {
        if (self->steps[i].whom) {
            put_call(words, self->steps[i].whom, &space->calls[i].frame, note_if_moving, &search);
        } else {
            put_int(words, CALLEE_NONE);
        }
    }
    reader reply;
    tn_status status = channel_call(to, &reply);
    self->token = get_word(&reply);
    bool makes_sense = status == TN_OK ? reader_is_done(&reply) : status != TN_DECLINED;
    return channel_end(to, makes_sense ? status : channel_reject(to));
}

static void free_steps(remote_steps *self)
{
    if (self) {
        free((void *)self->moving);
    }
    free(self);
}

static tn_status keep_steps(workspace *space, remote_device *on)
{
    int32_t count = space->program->steps.count;
    remote_steps *self = calloc(1, sizeof *self + (size_t)count * sizeof(remote_step));
    if (!self || !(self->moving = (const tn_operand **)calloc((size_t)space->moving.count + 1,
                                                              sizeof(tn_operand *)))) {
        free_steps(self);
        return out_of_memory();
    }
    self->on = on;
    self->count = count;
    for (int32_t i = count - 1, end = count; i >= 0; i--) {
        self->steps[i] = describe_step(&space->calls[i]);
        self->steps[i].end = end = self->steps[i].whom ? end : i;
        self->counted += self->steps[i].level != TN_PRECISION_STRICT;
    }
    tn_status status = send_steps(self, space);
    if (status != TN_OK) {
        free_steps(self);
        return status;
    }
    space->isolated = self;
    return TN_OK;
}

static void begin_run(remote_steps *self, int32_t first)
{
    writer *words = remote_begin(self->on, REQUEST_RUN_STEPS);
    put_word(words, self->token);
    put_int(words, first);
    put_int(words, self->steps[first].end);
    put_word(words, !self->has_sent_places);
    for (int32_t i = 0; i < self->moving_count && !self->has_sent_places; i++) {
        put_pointer(words, self->moving[i]->buffer);
        put_int(words, self->moving[i]->offset);
    }
    self->has_sent_places = true;
}

static bool any_waits(const remote_steps *self, int32_t first)
{
    for (int32_t i = first; i < self->steps[first].end; i++) {
        if (self->steps[i].whom->always_waits) {
            return true;
        }
    }
    return false;
}

static bool may_post(const remote_steps *self, int32_t first)
{
    return self->steps[first].safe_in == self->on->epoch + 1;
}

static tn_status run_stretch(remote_steps *self, int32_t first, outcome *seen)
{
    remote_device *on = self->on;
    remote_step *start = &self->steps[first];
    begin_run(self, first);
    if (may_post(self, first)) {
        tn_status status = channel_post(on->channel, true);
        *seen = (outcome){.step = status == TN_OK ? start->end : first};
        return channel_end(on->channel, status);
    }
    uint64_t epoch = on->epoch;
    tn_status status = await_outcome(on, first, start->end, seen);
    if (status == TN_OK && outcome_is_safe(on, seen) && !any_waits(self, first)) {
        start->safe_in = epoch + 1;
    }
    return channel_end(on->channel, status);
}

static void count_levels(const remote_steps *self, int32_t first, int32_t end)
{
    for (int32_t i = first; i < end && self->counted > 0; i++) {
        if (self->steps[i].level != TN_PRECISION_STRICT) {
            core->precision_count(self->on->device, self->steps[i].level);
        }
    }
}

static tn_status run_from(remote_steps *self, int32_t *step)
{
    int32_t first = *step;
    outcome seen;
    tn_status status = run_stretch(self, first, &seen);
    for (int32_t retried = -1;
         status == TN_ERR_OUT_OF_MEMORY && seen.step != retried &&
         make_room_for_scratch(self->on, self->steps[seen.step].whom, &seen);) {
        retried = seen.step;
        status = run_stretch(self, retried, &seen);
    }
    count_levels(self, first, seen.step);
    *step = seen.step;
    return status;
}

tn_status remote_run_steps(workspace *space, int32_t *step)
{
    tn_device *device = space->program->graph->device;
    uint32_t serial = core->this_thread()->error_serial;
    tn_status status =
        space->isolated ? TN_OK : keep_steps(space, remote_of(&device->hardware->context));
    remote_steps *self = space->isolated;
    if (self) {
        self->has_sent_places &= *step > 0;
        status = self->steps[*step].whom ? run_from(self, step) : TN_OK;
    }
    return status <= TN_DECLINED ? status : core->device_failure(device, status, serial);
}

void remote_drop_steps(workspace *space)
{
    remote_steps *self = space->isolated;
    saved_error earlier = core->error_suspend();
    put_word(remote_begin(self->on, REQUEST_DROP_STEPS), self->token);
    channel_end(self->on->channel, channel_post(self->on->channel, false));
    core->error_resume(earlier, true);
    free_steps(self);
}

/* The steps have run once, on the buffers that they keep from now on. */
tn_status remote_capture(const tn_context *at, tn_work_fn function, void *work, void **captured)
{
    (void)function;
    remote_device *on = remote_of(at);
    remote_steps *self = ((workspace *)work)->isolated;
    if (!self || self->steps[0].end < self->count) {
        return TN_DECLINED;
    }
    *captured = self;
    put_word(remote_begin(on, REQUEST_CAPTURE), self->token);
    tn_status status = channel_call_for_status(on->channel);
    /* Its scratch is there to stay, so only its indices can be refused. */
    self->replay_waits = any_waits(self, 0);
    return channel_end(on->channel, status);
}

tn_status remote_replay(const tn_context *at, void *captured)
{
    remote_device *on = remote_of(at);
    const remote_steps *self = captured;
    put_word(remote_begin(on, REQUEST_REPLAY), self->token);
    return channel_end(on->channel, self->replay_waits ? channel_call_for_status(on->channel)
                                                       : channel_post(on->channel, true));
}

/* It goes with the steps. */
void remote_release_capture(const tn_context *at, void *captured)
{
    (void)at, (void)captured;
}
