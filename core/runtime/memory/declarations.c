#include "runtime/memory/declarations.h"
#include "base/error.h"

#include <stdlib.h>

struct declaration {
    struct declaration *next, **link; /* of the same storage; `link` is what points to it */
    tn_device *device;
    uint64_t thread;
};

declaration *declaration_begin(storage *state)
{
    declaration *self = malloc(sizeof *self);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to declare state");
    }
    thread_state *thread = this_thread();
    thread->number = thread->number ? thread->number : thread_unique_number();
    hardware *on = state->device->hardware;
    lock_acquire(&on->declarations_lock);
    *self = (declaration){.next = state->root->declarations,
                          .link = &state->root->declarations,
                          .device = state->device,
                          .thread = thread->number};
    if (self->next) {
        self->next->link = &self->next;
    }
    *self->link = self;
    on->declaration_count++;
    hardware_set_flag(on, DEVICE_DECLARED, true);
    lock_release(&on->declarations_lock);
    return self;
}

void declaration_end(declaration *self)
{
    hardware *on = self->device->hardware;
    lock_acquire(&on->declarations_lock);
    *self->link = self->next;
    if (self->next) {
        self->next->link = self->link;
    }
    if (--on->declaration_count == 0) {
        hardware_set_flag(on, DEVICE_DECLARED, false);
    }
    lock_release(&on->declarations_lock);
    free(self);
}

tn_status storage_check_undeclared(const storage *self)
{
    uint64_t thread = this_thread()->number;
    if (!thread || !(device_flags(self->device) & DEVICE_DECLARED)) {
        return TN_OK;
    }
    hardware *on = self->device->hardware;
    lock_acquire(&on->declarations_lock);
    const declaration *found = self->root->declarations;
    while (found && found->thread != thread) {
        found = found->next;
    }
    lock_release(&on->declarations_lock);
    return found ? fail(TN_ERR_INVALID_ARGUMENT,
                        "the tensor's storage is the state of a graph that is being recorded, and "
                        "a result from this handle would be frozen; use the traced handle that "
                        "tn_graph_state gave, or compile or release the graph first")
                 : TN_OK;
}
