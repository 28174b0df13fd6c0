#include "run/run.h"
#include "run/guard.h"
#include "run/loops.h"
#include "threads.h"

#include <tenon/plugin_contents.h>
#include <tenon/plugin_services.h>

/* All that one run has for itself. The arrays have an element for each region. */
typedef struct runner {
    const tn_call *call;
    const plan *plan;
    tn_backend *backend;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    char **addresses;
    bound *bounds;
    void *scratchpad;
    float *unfused;
    void *packing; /* where a weight is packed if the core keeps no copy */
} runner;

/* oneDNN's number for a role. */
static int argument_of(const step *each, role of)
{
    const bool is_norm = each->kind == dnnl_layer_normalization;
    int32_t post_op = 0;
    switch (of) {
    case SOURCE:
        return DNNL_ARG_SRC;
    case SECOND:
        return is_norm                     ? DNNL_ARG_SCALE
               : each->kind == dnnl_binary ? DNNL_ARG_SRC_1
                                           : DNNL_ARG_WEIGHTS;
    case BIAS:
        return is_norm ? DNNL_ARG_SHIFT : DNNL_ARG_BIAS;
    case RESIDUAL:
        while (each->post_ops[post_op].algorithm) {
            post_op++;
        }
        return DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_op) | DNNL_ARG_SRC_1;
    default:
        return DNNL_ARG_DST;
    }
}

/* oneDNN's memory objects hold an address, so each run makes its own. */
static tn_status execute(const runner *self, const step *each, const_dnnl_primitive_t primitive,
                         const_dnnl_memory_desc_t scratchpad, void *const *data)
{
    dnnl_exec_arg_t arguments[ROLE_COUNT + 1] = {0};
    dnnl_status_t answer = dnnl_success;
    int count = 0;
    for (role i = SOURCE; i < ROLE_COUNT && answer == dnnl_success; i++) {
        if (data[i] && !(i == RESIDUAL && step_accumulates(each))) {
            arguments[count].arg = argument_of(each, i);
            answer = dnnl_memory_create(&arguments[count++].memory, each->tensors[i].desc,
                                        self->engine, data[i]);
        }
    }
    if (answer == dnnl_success && dnnl_memory_desc_get_size(scratchpad) > 0) {
        arguments[count].arg = DNNL_ARG_SCRATCHPAD;
        answer = dnnl_memory_create(&arguments[count++].memory, scratchpad, self->engine,
                                    self->scratchpad);
    }
    if (answer == dnnl_success) {
        threads_use(each->threads);
        answer = dnnl_primitive_execute(primitive, self->stream, count, arguments);
    }
    while (count > 0) {
        dnnl_memory_destroy(arguments[--count].memory);
    }
    return onednn_status(answer, "run a primitive");
}

/* Few runs need this primitive, so it is made only now. oneDNN's own cache then keeps it. */
static tn_status execute_bare(const runner *self, const step *each, void *const *data, void *result)
{
    dnnl_primitive_t primitive = NULL;
    threads_use(each->threads);
    threads_hold_forks();
    tn_status status =
        onednn_status(dnnl_primitive_create(&primitive, each->bare), "make a primitive");
    threads_allow_forks();
    if (status == TN_OK) {
        void *const operands[ROLE_COUNT] = {data[SOURCE], data[SECOND], data[BIAS], NULL, result};
        status = execute(self, each, primitive,
                         dnnl_primitive_desc_query_md(each->bare, dnnl_query_scratchpad_md, 0),
                         operands);
        dnnl_primitive_destroy(primitive);
    }
    return status;
}

static tn_status run_slowly(const runner *self, const step *each, void *const *data)
{
    float *unfused = !each->bare              ? data[SOURCE]
                     : step_accumulates(each) ? self->unfused
                                              : data[RESULT];
    const tn_status status = each->bare ? execute_bare(self, each, data, unfused) : TN_OK;
    if (status == TN_OK && each->loop) {
        each->loop(each, data);
    }
    if (status == TN_OK && each->post_op_count > 0) {
        loop_post_ops(each, unfused, data);
    }
    return status;
}

static void find_data(const runner *self, const step *each, void **data)
{
    for (role i = SOURCE; i < ROLE_COUNT; i++) {
        const tensor *used = &each->tensors[i];
        char *start = used->region ? self->addresses[used->region->number] : NULL;
        data[i] = start ? start + used->offset : used->region ? self->packing : NULL;
    }
}

static tn_status run_step(const runner *self, const step *each)
{
    const int64_t start = onednn_host->services->trace_clock(self->backend);
    void *data[ROLE_COUNT];
    find_data(self, each, data);
    const bool is_safe = !self->plan->is_guarded || guard_admits(each, data, self->bounds);
    if (each->key && data[RESULT] != self->packing) {
        return TN_OK;
    }
    const bool is_quick = each->primitive && is_safe;
    const tn_status status = is_quick ? execute(self, each, each->primitive, each->scratchpad, data)
                                      : run_slowly(self, each, data);
    if (start) {
        const tn_trace_event event = {.size = sizeof event,
                                      .name = each->name,
                                      .detail = is_safe ? each->implementation : "the slow path",
                                      .start_ns = start};
        onednn_host->services->add_trace_event(self->backend, &event);
    }
    return status;
}

typedef struct packing_job {
    const runner *runner;
    const step *step;
} packing_job;

static tn_status pack(const tn_call *call, const tn_attachment *wanted, void *buffer)
{
    (void)call;
    const packing_job *job = wanted->context;
    void *const data[ROLE_COUNT] = {[SOURCE] = tn_operand_data(wanted->source), [RESULT] = buffer};
    return execute(job->runner, job->step, job->step->primitive, job->step->scratchpad, data);
}

static tn_status attach(const runner *self, const step *each, void **packed)
{
    const tn_operand *whole = self->call->inputs[each->tensors[SOURCE].region->place];
    tn_operand source = each->copy.from;
    source.buffer = whole->buffer;
    source.offset += whole->offset;
    const tn_attachment wanted = {.size = sizeof wanted,
                                  .replaces_source = true,
                                  .source = &source,
                                  .key = each->key,
                                  .key_bytes = each->key_bytes,
                                  .bytes = each->tensors[RESULT].region->bytes,
                                  .fill = pack,
                                  .context = &(packing_job){self, each}};
    return onednn_host->contents->attach(self->call, &wanted, packed);
}

/* This comes before the first step, since a run that is short of memory may be made again. */
static tn_status find_packed_weights(runner *self)
{
    size_t largest_missing = 0;
    for (const step *each = self->plan->steps; each; each = each->next) {
        const region *weight = each->tensors[RESULT].region;
        void *packed = NULL;
        const tn_status status = each->key ? attach(self, each, &packed) : TN_OK;
        if (status != TN_OK) {
            return status;
        }
        if (packed) {
            self->addresses[weight->number] = packed;
        } else if (each->key && weight->bytes > largest_missing) {
            largest_missing = weight->bytes;
        }
    }
    return largest_missing ? onednn_host->scratch(self->call, largest_missing, &self->packing)
                           : TN_OK;
}

static char *address_of(const tn_call *call, const region *each, char *arena)
{
    switch (each->kind) {
    case REGION_ARENA:
        return arena + each->place;
    case REGION_INPUT:
        return tn_operand_data(call->inputs[each->place]);
    case REGION_OUTPUT:
        return tn_operand_data(call->outputs[each->place]);
    case REGION_SCALAR:
        return (char *)&each->scalar;
    case REGION_PACKED:
        break;
    }
    return NULL;
}

static tn_status find_memory(runner *self)
{
    const plan *made = self->plan;
    const size_t regions = (size_t)made->region_count;
    const size_t blocks = made->arena_bytes + made->scratchpad_bytes + made->unfused_bytes;
    void *memory = NULL;
    const tn_status status = onednn_host->scratch(
        self->call, blocks + regions * (sizeof *self->bounds + sizeof *self->addresses), &memory);
    if (status != TN_OK) {
        return status;
    }
    char *arena = memory;
    self->scratchpad = arena + made->arena_bytes;
    self->unfused = (float *)(arena + made->arena_bytes + made->scratchpad_bytes);
    self->bounds = (bound *)(arena + blocks);
    self->addresses = (char **)(self->bounds + regions);
    for (const region *each = made->regions; each; each = each->next) {
        self->addresses[each->number] = address_of(self->call, each, arena);
        self->bounds[each->number] = guard_first_bound(each);
    }
    return find_packed_weights(self);
}

tn_status onednn_run(const tn_call *call)
{
    const onednn_instance *instance = call->context->instance;
    const int32_t callers_threads = threads_current();
    runner self = {
        .call = call, .plan = call->data, .backend = instance->backend, .engine = instance->engine};
    tn_status status = onednn_status(
        dnnl_stream_create(&self.stream, self.engine, dnnl_stream_default_flags), "make a stream");
    status = status == TN_OK ? find_memory(&self) : status;
    for (const step *each = self.plan->steps; each && status == TN_OK; each = each->next) {
        status = run_step(&self, each);
    }
    dnnl_stream_destroy(self.stream);
    threads_use(callers_threads);
    return status;
}
