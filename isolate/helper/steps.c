#include "isolate/helper/steps.h"
#include "isolate/helper/calls.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct lasting {
    storage *buffer; /* or NULL */
    struct lasting *next;
} lasting;

typedef struct held_steps {
    tn_device *device;
    held_operand **moving;
    int32_t moving_count;

    /* A device graph holds addresses, so the Nth scratch buffer of every step is the same one, and
     * lasts as long as the steps do. */
    lasting *scratch;
    const call_origin *last_asker;
    lasting **next_scratch;
    bool is_capturing, is_captured;
    void *captured;

    int32_t count;
    held_call *calls[]; /* NULL for those that the program runs itself */
} held_steps;

static tn_status lasting_scratch(call_origin *origin, size_t bytes, void **buffer)
{
    held_steps *self = ((held_call *)((char *)origin - offsetof(held_call, origin)))->owner;
    lasting **link = self->last_asker == origin ? self->next_scratch : &self->scratch;
    if (!*link && !(*link = calloc(1, sizeof **link))) {
        return out_of_memory();
    }
    self->last_asker = origin;
    self->next_scratch = &(*link)->next;
    storage **slot = &(*link)->buffer;
    bool fits = *slot && (*slot)->entry.bytes >= bytes;
    if (!fits && self->is_capturing) {
        return TN_DECLINED;
    }
    if (!fits && *slot) {
        core->storage_discard(*slot);
    }
    *slot = fits ? *slot : core->storage_new_uncached(self->device, bytes, false);
    *buffer = *slot ? (*slot)->buffer : NULL;
    return *slot ? TN_OK : failed();
}

static void free_steps(held_steps *self)
{
    if (self->is_captured) {
        core->device_sync_quietly(self->device);
        self->device->hardware->graphs.table.release_capture(&self->device->stream->context,
                                                             self->captured);
    }
    for (lasting *each = self->scratch, *next = NULL; each; each = next) {
        next = each->next;
        if (each->buffer) {
            core->storage_discard(each->buffer);
        }
        free(each);
    }
    for (int32_t i = 0; i < self->count; i++) {
        free(self->calls[i]);
    }
    free((void *)self->moving);
    free(self);
}

/* Counts them, and lists them too once there is room for that. */
static void find_moving(held_steps *self)
{
    self->moving_count = 0;
    for (held_call *const *call = self->calls; call < self->calls + self->count; call++) {
        for (int32_t i = 0; *call && i < held_operand_count(*call); i++) {
            held_operand *operand = &(*call)->operands[i];
            if (operand->flags & OPERAND_MOVING && self->moving) {
                self->moving[self->moving_count] = operand;
            }
            self->moving_count += (operand->flags & OPERAND_MOVING) != 0;
        }
    }
}

static bool get_steps(reader *from, held_steps *self, bool scratch_lasts)
{
    for (int32_t i = 0; i < self->count; i++) {
        callee_kind kind = (callee_kind)get_int(from, CALLEE_NONE, CALLEE_GROUP);
        if (kind == CALLEE_NONE) {
            continue;
        }
        held_call *call = self->calls[i] = get_call(from, kind, self->device);
        if (!call) {
            return false;
        }
        call->owner = self;
        call->origin.repeats = true;
        call->origin.scratch = scratch_lasts ? lasting_scratch : NULL;
    }
    find_moving(self);
    self->moving = (held_operand **)calloc((size_t)self->moving_count + 1, sizeof(held_operand *));
    find_moving(self);
    return self->moving;
}

tn_status serve_keep_steps(task *asked, tn_device *device)
{
    bool scratch_lasts = get_bool(&asked->words);
    int32_t count = get_count(&asked->words);
    held_steps *self = calloc(1, sizeof *self + (size_t)count * sizeof(held_call *));
    if (!self) {
        return out_of_memory();
    }
    self->device = device;
    self->count = count;
    if (!get_steps(&asked->words, self, scratch_lasts)) {
        free_steps(self);
        return out_of_memory();
    }
    put_pointer(asked->reply, self);
    return TN_OK; /* NOLINT(clang-analyzer-unix.Malloc): the proxy has it */
}

tn_status serve_run_steps(task *asked, tn_device *device)
{
    (void)device;
    reader *from = &asked->words;
    held_steps *self = get_pointer(from);
    int32_t first = (int32_t)get_int(from, 0, self->count);
    int32_t end = (int32_t)get_int(from, first, self->count);
    bool has_places = get_bool(from);
    for (int32_t i = 0; has_places && i < self->moving_count; i++) {
        get_place(from, self->moving[i]);
    }
    if (!reader_is_done(from)) {
        give_up();
    }
    self->last_asker = NULL;
    return run_calls(asked, self->calls, first, end);
}

static tn_status call_while_capturing(void *work, const tn_context *capturing)
{
    held_steps *self = work;
    self->last_asker = NULL;
    tn_status status = TN_OK;
    for (held_call **call = self->calls; call < self->calls + self->count && !status; call++) {
        note_call((*call)->whom->label.text);
        (*call)->frame.call.context = capturing; /* until kernel_run sets it again */
        status = core->kernel_run_again((*call)->whom->kernel.function, &(*call)->frame);
    }
    return status;
}

tn_status serve_capture(task *asked, tn_device *device)
{
    held_steps *self = get_pointer(&asked->words);
    uint32_t serial = core->this_thread()->error_serial;
    self->is_capturing = true;
    tn_status status = device->hardware->graphs.table.capture(
        &device->stream->context, call_while_capturing, self, &self->captured);
    self->is_capturing = false;
    self->is_captured = status == TN_OK;
    return self->is_captured || status == TN_DECLINED
               ? status
               : core->device_failure(device, status, serial);
}

tn_status serve_replay(task *asked, tn_device *device)
{
    static const label whole = {"a program's device graph"};
    const held_steps *self = get_pointer(&asked->words);
    TRY(device_is_lost(device) ? core->device_check(device) : TN_OK);
    note_call(whole.text);
    for (int32_t i = 0; i < self->count; i++) {
        held_call_count_writes(self->calls[i]);
    }
    uint32_t serial = core->this_thread()->error_serial;
    tn_status status =
        device->hardware->graphs.table.replay(&device->stream->context, self->captured);
    return status == TN_OK ? TN_OK : core->device_failure(device, status, serial);
}

tn_status serve_drop_steps(task *asked, tn_device *device)
{
    (void)device;
    free_steps(get_pointer(&asked->words));
    return TN_OK;
}
