#include "steps.h"
#include "admit.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/scratch.h"

/* What is decided about one term. */
typedef struct placement {
    int32_t uses, stage;
    int32_t position, last_use; /* in the order of the terms that need a step */
    int32_t slot;
    bool borrowed; /* its slot is a register that is free after its last use */
} placement;

typedef struct schedule {
    cpu_chain *chain;
    const chain_term *terms;
    int32_t term_count, count;
    placement *placed;
    int32_t *order;      /* `count` terms */
    int32_t *free_slots; /* a stack */
    int32_t free_count, instruction_count, run_start;
} schedule;

static bool needs_step(const chain_term *term)
{
    return term->kind > TERM_PORT;
}

static bool is_live(const schedule *self, int32_t term)
{
    return self->placed[term].uses > 0 || self->terms[term].kind == TERM_WRITE;
}

static void count_uses(schedule *self)
{
    for (int32_t t = self->term_count - 1; t >= 0; t--) {
        for (int32_t i = 0; is_live(self, t) && i < self->terms[t].input_count; i++) {
            self->placed[self->terms[t].inputs[i]].uses++;
        }
    }
}

/* Arithmetic has the odd stages, and each term the earliest that it can, which makes the runs of
 * arithmetic as few and as long as can be. The writes come last. Returns their stage. */
static int32_t find_stages(schedule *self)
{
    int32_t last = 0;
    for (int32_t t = 0; t < self->term_count; t++) {
        const chain_term *term = &self->terms[t];
        int32_t stage = 0;
        for (int32_t i = 0; i < term->input_count; i++) {
            stage = (int32_t)cpu_max(stage, self->placed[term->inputs[i]].stage);
        }
        stage += stage % 2 != (term->kind == TERM_ARITHMETIC);
        last = (int32_t)cpu_max(last, stage);
        self->placed[t].stage = stage;
    }
    for (int32_t t = 0; t < self->term_count; t++) {
        if (self->terms[t].kind == TERM_WRITE) {
            self->placed[t].stage = last + 1;
        }
    }
    return last + 1;
}

/* A counting sort by stage, which borrows the stack of free slots. */
static void find_order(schedule *self)
{
    const int32_t stages = find_stages(self) + 1;
    int32_t *starts = self->free_slots;
    for (int32_t t = 0; t < self->term_count; t++) {
        starts[self->placed[t].stage + 1] += needs_step(&self->terms[t]) && is_live(self, t);
    }
    for (int32_t stage = 0; stage < stages; stage++) {
        starts[stage + 1] += starts[stage];
    }
    self->count = starts[stages];
    for (int32_t t = 0; t < self->term_count; t++) {
        if (needs_step(&self->terms[t]) && is_live(self, t)) {
            self->order[self->placed[t].position = starts[self->placed[t].stage]++] = t;
        }
    }
    for (int32_t position = 0; position < self->count; position++) {
        const chain_term *term = &self->terms[self->order[position]];
        for (int32_t i = 0; i < term->input_count; i++) {
            self->placed[term->inputs[i]].last_use = position;
        }
    }
}

/* Gives their slots to the terms that need no step. */
static void place_given(schedule *self)
{
    cpu_chain *chain = self->chain;
    for (int32_t t = 0; t < self->term_count; t++) {
        const chain_term *term = &self->terms[t];
        int32_t slot = CHAIN_NONE;
        if (term->kind == TERM_PORT) {
            slot = term->port;
        } else if (term->kind == TERM_SOURCE) {
            slot = chain->port_count;
        } else if (term->kind == TERM_IMMEDIATE && is_live(self, t)) {
            slot = chain->port_count + 1 + chain->immediate_count;
            chain->immediates[chain->immediate_count++] = term->bits;
        }
        self->placed[t].slot = slot;
    }
}

static bool is_streamed(const cpu_chain *chain, const chain_port *port)
{
    return chain->streams && port->dense && !port->read;
}

/* Whether a term may be computed straight into a port: nothing later needs what that holds now,
 * which may be the source. Only arithmetic may write over its own input. */
static bool may_overwrite(const schedule *self, int32_t port, int32_t term)
{
    const int32_t end = self->placed[term].position + (self->terms[term].kind == TERM_ARITHMETIC);
    for (int32_t t = 0; t < self->term_count; t++) {
        const chain_term *old = &self->terms[t];
        const bool there =
            old->kind == TERM_SOURCE || (old->kind == TERM_PORT && old->port == port);
        if (there && is_live(self, t) && self->placed[t].last_use >= end) {
            return false;
        }
    }
    return true;
}

static void place_in_ports(schedule *self)
{
    for (int32_t t = self->term_count - 1; t >= 0; t--) {
        const chain_term *write = &self->terms[t];
        if (write->kind != TERM_WRITE) {
            continue;
        }
        const chain_port *port = &self->chain->ports[write->port];
        placement *result = &self->placed[write->inputs[0]];
        if (port->dense && !is_streamed(self->chain, port) && result->slot == CHAIN_NONE &&
            may_overwrite(self, write->port, write->inputs[0])) {
            result->slot = write->port;
        }
    }
}

/* Whether the term at this position goes on with the run of arithmetic before it. */
static bool continues_run(const schedule *self, int32_t position)
{
    if (position == 0 || position == self->count) {
        return false;
    }
    const chain_term *before = &self->terms[self->order[position - 1]];
    const chain_term *term = &self->terms[self->order[position]];
    return before->kind == TERM_ARITHMETIC && term->kind == TERM_ARITHMETIC &&
           before->dtype == term->dtype;
}

/* A broadcast is likely to be the same for the next block. */
static bool is_worth_keeping(const cpu_chain *chain, const chain_term *term)
{
    if (term->kind != TERM_GATHER) {
        return term->kind == TERM_SPREAD;
    }
    const chain_port *port = &chain->ports[term->port];
    const chain_grid *grid = &chain->grid;
    int32_t next = 0;
    while (next + 1 < grid->rank &&
           grid->tiles[grid->order[next]] == grid->dims[grid->order[next]]) {
        next++;
    }
    return !port->written && port->strides[grid->order[next]] == 0;
}

/* Returns which kept register the term has, or CHAIN_NONE. */
static int32_t place_in_register(schedule *self, int32_t number)
{
    cpu_chain *chain = self->chain;
    const chain_term *term = &self->terms[number];
    placement *placed = &self->placed[number];
    const bool kept = chain->kept_count < CHAIN_MOST_KEPT && is_worth_keeping(chain, term);
    /* A run of arithmetic reads a scalar again for each strip, so nothing may take its place. */
    placed->borrowed = !kept && !term->uniform;
    placed->slot = !kept && self->free_count > 0
                       ? self->free_slots[--self->free_count]
                       : chain->port_count + 1 + chain->immediate_count + chain->register_count++;
    const int64_t bytes = cpu_round_up(chain->grid.block_size * cpu_dtype_size(term->dtype), 64);
    chain->register_bytes = cpu_max(chain->register_bytes, bytes);
    return kept ? chain->kept_count++ : CHAIN_NONE;
}

static void release_inputs(schedule *self, const chain_term *term, int32_t position)
{
    for (int32_t i = 0; i < term->input_count; i++) {
        placement *input = &self->placed[term->inputs[i]];
        if (input->borrowed && input->last_use == position) {
            input->borrowed = false;
            self->free_slots[self->free_count++] = input->slot;
        }
    }
}

/* `held` is the term that is in the strip, or CHAIN_NONE. */
static arithmetic_instruction instruction_for(const schedule *self, const chain_term *term,
                                              int32_t held)
{
    int32_t own = term->inputs[0], other = term->inputs[term->input_count > 1];
    bool swapped = term->swapped;
    if (term->input_count == 2 && own != held && (other == held || self->terms[own].uniform)) {
        other = own;
        own = term->inputs[1];
        swapped = true;
    }
    const bool scaled = term->input_count == 3;
    int form = scaled ? FORM_SCALED : self->terms[other].uniform ? FORM_SCALAR : FORM_BLOCK;
    form += swapped && !arithmetic_commutes(term->op) ? FORM_LEFT_BLOCK : 0;
    return (arithmetic_instruction){
        .code = (int16_t)ARITHMETIC_CODE(term->op, form),
        .load = (int16_t)(own == held ? CHAIN_NONE : self->placed[own].slot),
        .operand = (int16_t)self->placed[other].slot,
        .factor = (int16_t)(scaled ? self->placed[term->inputs[2]].slot : CHAIN_NONE),
        .store = CHAIN_NONE,
    };
}

/* Whether the next instruction alone needs this term, and can take it from the strip. */
static bool stays_in_strip(const schedule *self, int32_t position)
{
    const int32_t number = self->order[position];
    if (!continues_run(self, position + 1) || self->placed[number].uses > 1) {
        return false;
    }
    const chain_term *next = &self->terms[self->order[position + 1]];
    return next->inputs[0] == number || (next->input_count == 2 && next->inputs[1] == number);
}

static void end_run(schedule *self, tn_dtype dtype)
{
    cpu_chain *chain = self->chain;
    arithmetic_instruction *run = &chain->instructions[self->run_start];
    chain->instructions[self->instruction_count++] = (arithmetic_instruction){0};
    (dtype == TN_F32 ? chain_link_arithmetic_f32 : chain_link_arithmetic_f64)(run);
    chain->steps[chain->step_count++] =
        (chain_step){.kind = STEP_ARITHMETIC, .dtype = dtype, .run = run};
    self->run_start = self->instruction_count;
}

static void add_arithmetic(schedule *self, int32_t position)
{
    const int32_t number = self->order[position];
    const chain_term *term = &self->terms[number];
    arithmetic_instruction *instruction = &self->chain->instructions[self->instruction_count++];
    *instruction = instruction_for(
        self, term, continues_run(self, position) ? self->order[position - 1] : CHAIN_NONE);
    release_inputs(self, term, position);
    if (!stays_in_strip(self, position)) {
        if (self->placed[number].slot == CHAIN_NONE) {
            place_in_register(self, number);
        }
        instruction->store = (int16_t)self->placed[number].slot;
    }
    if (!continues_run(self, position + 1)) {
        end_run(self, term->dtype);
    }
}

static const tn_call *new_call(cpu_chain *chain, const tn_node *node)
{
    chain_call *made = calloc(1, sizeof *made);
    if (!made) {
        return NULL;
    }
    memcpy(&made->attrs, node->attrs, (size_t)cpu_min(node->attrs->size, sizeof made->attrs));
    made->input.dtype = node->dtype;
    made->inputs[0] = made->inputs[1] = &made->input;
    made->call = (tn_call){.op = node->op, .attrs = &made->attrs, .inputs = made->inputs};
    made->next = chain->calls;
    chain->calls = made;
    return &made->call;
}

/* Most loops look at no call, and pow's only asks whether its exponent is an immediate. */
static const tn_call *call_for(cpu_chain *chain, const tn_node *node)
{
    static const tn_operand block;
    static const tn_operand *const blocks[] = {&block, &block};
    static const tn_call plain = {.inputs = blocks};
    return chain_role_of(node->op) == CHAIN_MAP_WITH_ATTRIBUTES ? new_call(chain, node) : &plain;
}

static chain_step_kind step_kind_of(const cpu_chain *chain, const chain_term *term)
{
    switch (term->kind) {
    case TERM_LOOP:
        return STEP_LOOP;
    case TERM_CONVERT:
        return STEP_CONVERT;
    case TERM_SPREAD:
        return STEP_SPREAD;
    case TERM_GATHER:
        return STEP_GATHER;
    default:
        return is_streamed(chain, &chain->ports[term->port]) ? STEP_STREAM : STEP_SCATTER;
    }
}

static bool add_step(schedule *self, int32_t position)
{
    const int32_t number = self->order[position];
    const chain_term *term = &self->terms[number];
    chain_step step = {
        .kind = step_kind_of(self->chain, term),
        .dtype = term->dtype,
        .from = self->terms[term->inputs[0]].dtype,
        .uniform = term->uniform,
        .saturate = term->saturate,
        .kept = CHAIN_NONE,
        .in = {(int16_t)term->port},
        .loop = term->loop,
        .call = term->node ? call_for(self->chain, term->node) : NULL,
    };
    for (int32_t i = 0; i < term->input_count; i++) {
        step.in[i] = (int16_t)self->placed[term->inputs[i]].slot;
    }
    if (term->kind != TERM_WRITE && self->placed[number].slot == CHAIN_NONE) {
        step.kept = (int16_t)place_in_register(self, number);
    }
    step.out = (int16_t)(term->kind == TERM_WRITE ? term->port : self->placed[number].slot);
    release_inputs(self, term, position);
    if (term->kind != TERM_WRITE || step.in[0] != step.out) {
        self->chain->steps[self->chain->step_count++] = step;
    }
    return step.call || !term->node;
}

static bool allocate_steps(const schedule *self)
{
    size_t immediates = 1, steps = 1, instructions = 1;
    for (int32_t t = 0; t < self->term_count; t++) {
        immediates += self->terms[t].kind == TERM_IMMEDIATE;
    }
    for (int32_t position = 0; position < self->count; position++) {
        steps += !continues_run(self, position);
        instructions += self->terms[self->order[position]].kind == TERM_ARITHMETIC;
    }
    cpu_chain *chain = self->chain;
    chain->immediates = malloc(immediates * sizeof *chain->immediates);
    chain->steps = malloc(steps * sizeof *chain->steps);
    chain->instructions = malloc((instructions + steps) * sizeof *chain->instructions);
    return chain->immediates && chain->steps && chain->instructions;
}

static bool add_steps(schedule *self, int32_t reduced, const tn_node *reduction)
{
    if (reduction) {
        self->placed[reduced].uses++;
    }
    count_uses(self);
    find_order(self);
    if (reduction) {
        self->placed[reduced].last_use = self->count + 1;
    }
    if (!allocate_steps(self)) {
        return false;
    }
    place_given(self);
    place_in_ports(self);
    for (int32_t position = 0; position < self->count; position++) {
        if (self->terms[self->order[position]].kind == TERM_ARITHMETIC) {
            add_arithmetic(self, position);
        } else if (!add_step(self, position)) {
            return false;
        }
    }
    if (reduction) {
        self->chain->reduction.slot = self->placed[reduced].slot;
        self->chain->reduction.call = new_call(self->chain, reduction);
    }
    return !reduction || self->chain->reduction.call;
}

bool chain_make_steps(cpu_chain *chain, const chain_terms *terms, const tn_node *reduction)
{
    chain_free_steps(chain);
    const size_t count = (size_t)terms->count;
    schedule self = {
        .chain = chain,
        .terms = terms->items,
        .term_count = terms->count,
        .placed = calloc(count, sizeof *self.placed),
        .order = calloc(count, sizeof *self.order),
        .free_slots = calloc(count + 3, sizeof *self.free_slots),
    };
    const bool made =
        self.placed && self.order && self.free_slots && add_steps(&self, terms->reduced, reduction);
    free(self.placed);
    free(self.order);
    free(self.free_slots);
    return made;
}

void chain_free_steps(cpu_chain *chain)
{
    free(chain->immediates);
    free(chain->steps);
    free(chain->instructions);
    chain->immediates = NULL;
    chain->steps = NULL;
    chain->instructions = NULL;
    while (chain->calls) {
        chain_call *call = chain->calls;
        chain->calls = call->next;
        free(call);
    }
    chain->immediate_count = chain->register_count = chain->kept_count = chain->step_count = 0;
    chain->register_bytes = 0;
}
