#include "graph/compile/memory_plan.h"

#include <stdlib.h>

/* Class N has the sizes from 2^N up to 2^(N+1). */
enum { SIZE_CLASSES = 64, NONE = -1 };

typedef struct lifetime {
    int32_t first, last; /* steps, counted from 1; 0 for a value that needs no buffer */
    int32_t next_born;   /* the next value of its class to begin its life */
    int32_t next_dying;  /* another value whose life ends at the same step */
} lifetime;

typedef struct planner {
    tn_program *program;
    lifetime *lives;
    int32_t *dying_at;       /* for each step, the first value whose life ends there */
    LIST(int32_t) births;    /* the values, in the order in which their lives begin */
    LIST(int32_t) next_free; /* for each free buffer, the one of its class that was freed before */
    int32_t first_free[SIZE_CLASSES], next_born[SIZE_CLASSES];
} planner;

static size_t bytes_of(const planner *self, int32_t value)
{
    return layout_bytes(self->program->graph->values.items[value].layout);
}

static int class_of(size_t bytes)
{
    return SIZE_CLASSES - 1 - __builtin_clzll(bytes | 1);
}

static tn_status touch(planner *self, const tn_view *views, int32_t count, int32_t step)
{
    for (const tn_view *view = views; view < views + count; view++) {
        if (view->value == TN_NO_VALUE ||
            self->program->graph->values.items[view->value].kind != VALUE_TEMPORARY) {
            continue;
        }
        lifetime *life = &self->lives[view->value];
        if (!life->first) {
            life->first = step;
            TRY(LIST_PUSH(self->births, view->value));
        }
        life->last = step;
    }
    return TN_OK;
}

/* A step that may run its node as an eager op needs the node's own operands. */
static tn_status find_lifetimes(planner *self)
{
    for (int32_t i = 0; i < self->program->steps.count; i++) {
        const program_step *step = &self->program->steps.items[i];
        const graph_node *node = step_nodes(self->program, step)[0];
        TRY(touch(self, step->views, step_view_count(step), i + 1));
        if (step->kind == STEP_KERNEL || step->kind == STEP_EAGER) {
            TRY(touch(self, node->views, node_view_count(node), i + 1));
        }
    }
    for (int i = 0; i < SIZE_CLASSES; i++) {
        self->first_free[i] = self->next_born[i] = NONE;
    }
    for (int32_t step = 0; step <= self->program->steps.count; step++) {
        self->dying_at[step] = NONE;
    }
    for (int32_t i = self->births.count - 1; i >= 0; i--) {
        int32_t value = self->births.items[i];
        lifetime *life = &self->lives[value];
        int32_t *next_of_class = &self->next_born[class_of(bytes_of(self, value))];
        life->next_born = *next_of_class;
        life->next_dying = self->dying_at[life->last];
        *next_of_class = self->dying_at[life->last] = value;
    }
    return TN_OK;
}

/* The class from which a value takes a free buffer, or NONE. It borrows a larger one only until a
 * value of that size will want it, and otherwise enlarges a smaller one. */
static int choose_class(const planner *self, int own, const lifetime *life)
{
    for (int each = own; each < SIZE_CLASSES; each++) {
        int32_t rival = self->next_born[each];
        if (self->first_free[each] != NONE &&
            (each == own || rival == NONE || self->lives[rival].first > life->last)) {
            return each;
        }
    }
    for (int each = own - 1; each >= 0; each--) {
        if (self->first_free[each] != NONE) {
            return each;
        }
    }
    return NONE;
}

static tn_status place_value(planner *self, int32_t value)
{
    tn_program *program = self->program;
    size_t bytes = bytes_of(self, value);
    int own = class_of(bytes);
    self->next_born[own] = self->lives[value].next_born;
    int chosen = choose_class(self, own, &self->lives[value]);
    if (chosen == NONE) {
        program->buffer_of[value] = program->buffer_bytes.count;
        TRY(LIST_PUSH(self->next_free, NONE));
        return LIST_PUSH(program->buffer_bytes, bytes);
    }
    int32_t buffer = program->buffer_of[value] = self->first_free[chosen];
    self->first_free[chosen] = self->next_free.items[buffer];
    size_t *size = &program->buffer_bytes.items[buffer];
    *size = bytes > *size ? bytes : *size;
    return TN_OK;
}

/* The buffer that was freed last is reused first, since it is likeliest to be in a cache. */
static tn_status place_all(planner *self)
{
    tn_program *program = self->program;
    int32_t born = 0;
    for (int32_t step = 1; step <= program->steps.count; step++) {
        for (; born < self->births.count && self->lives[self->births.items[born]].first == step;
             born++) {
            TRY(place_value(self, self->births.items[born]));
        }
        for (int32_t value = self->dying_at[step]; value != NONE;
             value = self->lives[value].next_dying) {
            int32_t buffer = program->buffer_of[value];
            int32_t *first = &self->first_free[class_of(program->buffer_bytes.items[buffer])];
            self->next_free.items[buffer] = *first;
            *first = buffer;
        }
    }
    return TN_OK;
}

tn_status memory_plan_make(tn_program *program)
{
    size_t count = (size_t)program->graph->values.count;
    planner self = {.program = program,
                    .lives = array_new(count, sizeof(lifetime)),
                    .dying_at = array_new((size_t)program->steps.count + 1, sizeof(int32_t))};
    program->buffer_of = array_new(count, sizeof *program->buffer_of);
    tn_status status = self.lives && self.dying_at && program->buffer_of ? TN_OK : failed();
    for (size_t i = 0; i < count && status == TN_OK; i++) {
        program->buffer_of[i] = NO_BUFFER;
    }
    status = status == TN_OK ? find_lifetimes(&self) : status;
    status = status == TN_OK ? place_all(&self) : status;
    free(self.lives);
    free(self.dying_at);
    free(self.births.items);
    free(self.next_free.items);
    return status;
}
