#include "graph/registers.h"

#include <string.h>

/* One try, with some of the loads done in advance. Arrays go by the number of a draft. */
typedef struct allocation {
    const gpu_draft *drafts;
    int32_t count, preloaded;
    int32_t preloads[GPU_FUSED_PRELOADED];
    bool is_preloaded[GPU_MOST_DRAFTS];
    int32_t latest[GPU_MOST_DRAFTS];    /* whose value the machine holds when the draft begins */
    int32_t last_read[GPU_MOST_DRAFTS]; /* the last draft that needs it from a register, or 0 */
    uint8_t register_of[GPU_MOST_DRAFTS];
    int32_t busy_until[GPU_FUSED_REGISTERS];
} allocation;

bool gpu_port_is_uniform(const gpu_chain *chain, const gpu_port *port)
{
    int32_t axis = 0;
    while (axis < chain->space.rank && port->strides[axis] == 0) {
        axis++;
    }
    return axis == chain->space.rank;
}

/* A uniform operand is one load for all lanes, and not worth a register from the start. */
static void choose_preloads(allocation *self, const gpu_chain *chain, int32_t most)
{
    for (int32_t i = 0; i < self->count && self->preloaded < most; i++) {
        const gpu_step *step = &self->drafts[i].step;
        if (step->kind == GPU_STEP_LOAD && !gpu_port_is_uniform(chain, &chain->ports[step->op])) {
            self->is_preloaded[i] = true;
            self->register_of[i] = (uint8_t)self->preloaded;
            self->preloads[self->preloaded++] = i;
        }
    }
}

static void find_lifetimes(allocation *self)
{
    int32_t latest = GPU_NO_INPUT;
    for (int32_t i = 0; i < self->count; i++) {
        const gpu_draft *draft = &self->drafts[i];
        self->latest[i] = latest;
        for (int32_t side = 0; side < 2; side++) {
            if (draft->inputs[side] >= 0 && draft->inputs[side] != latest) {
                self->last_read[draft->inputs[side]] = i;
            }
        }
        if (draft->step.kind == GPU_STEP_STORE || draft->step.kind == GPU_STEP_CONDITION) {
            latest = draft->inputs[0];
        } else if (!self->is_preloaded[i]) {
            latest = i;
        }
    }
    for (int32_t number = 0; number < self->preloaded; number++) {
        self->busy_until[number] = self->last_read[self->preloads[number]];
    }
}

static uint8_t slot_of(const allocation *self, int32_t reader, int32_t input)
{
    if (input < 0) {
        return input == GPU_NO_INPUT ? GPU_SLOT_NONE : GPU_SLOT_IMMEDIATE;
    }
    return input == self->latest[reader] ? GPU_SLOT_LATEST : self->register_of[input];
}

/* A step reads before it writes, so it may take the register of an input that dies there. */
static bool keep_result(allocation *self, int32_t draft)
{
    uint8_t number = 0;
    while (number < GPU_FUSED_REGISTERS && self->busy_until[number] > draft) {
        number++;
    }
    if (number == GPU_FUSED_REGISTERS) {
        return false;
    }
    self->register_of[draft] = number;
    self->busy_until[number] = self->last_read[draft];
    return true;
}

static bool write_steps(allocation *self, gpu_chain *chain)
{
    chain->step_count = 0;
    for (int32_t i = 0; i < self->count; i++) {
        if (self->is_preloaded[i]) {
            continue;
        }
        const bool is_kept = self->last_read[i] > 0;
        if (chain->step_count == GPU_FUSED_STEPS || (is_kept && !keep_result(self, i))) {
            return false;
        }
        gpu_step *step = &chain->steps[chain->step_count++];
        *step = self->drafts[i].step;
        step->first = slot_of(self, i, self->drafts[i].inputs[0]);
        step->second = slot_of(self, i, self->drafts[i].inputs[1]);
        step->keep = is_kept ? self->register_of[i] : GPU_SLOT_NONE;
    }
    return true;
}

static void put_preloaded_ports_first(const allocation *self, gpu_chain *chain)
{
    gpu_port before[GPU_FUSED_OPERANDS];
    int32_t places[GPU_FUSED_OPERANDS];
    memcpy(before, chain->ports, (size_t)chain->port_count * sizeof before[0]);
    memset(places, -1, sizeof places);
    for (int32_t number = 0; number < self->preloaded; number++) {
        places[self->drafts[self->preloads[number]].step.op] = number;
    }
    for (int32_t port = 0, next = self->preloaded; port < chain->port_count; port++) {
        places[port] = places[port] < 0 ? next++ : places[port];
        chain->ports[places[port]] = before[port];
    }
    for (gpu_step *step = chain->steps; step < chain->steps + chain->step_count; step++) {
        if (step->kind == GPU_STEP_LOAD || step->kind == GPU_STEP_STORE) {
            step->op = (uint8_t)places[step->op];
        }
    }
    chain->preloaded = self->preloaded;
}

/* Loads that are under way together hide each other's delay, but they hold registers for longer. */
bool gpu_assign_registers(gpu_chain *chain, const gpu_draft *drafts, int32_t count)
{
    for (int32_t most = GPU_FUSED_PRELOADED; most >= 0;) {
        allocation self = {.drafts = drafts, .count = count};
        choose_preloads(&self, chain, most);
        find_lifetimes(&self);
        if (write_steps(&self, chain)) {
            put_preloaded_ports_first(&self, chain);
            return true;
        }
        most = self.preloaded - 1;
    }
    return false;
}
