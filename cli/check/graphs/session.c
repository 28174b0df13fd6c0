#include "check/graphs/session.h"

#include "frame/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { REFILLED_RUN = 2 };

session *session_new(const graph_spec *spec, bool into)
{
    session *s = must(calloc(1, sizeof *s));
    s->spec = *spec;
    s->device = spec->pair->device;
    s->data_seed = spec->seed;
    s->into = into;
    return s;
}

session *session_like(const session *model, tn_device *device)
{
    session *s = session_new(&model->spec, model->into);
    s->device = device;
    s->data_seed = model->data_seed;
    s->clock = model->clock;
    s->ports = model->ports;
    memset(s->ports.states, 0, sizeof s->ports.states);
    return s;
}

void session_free(session *s)
{
    tn_program_release(s->program);
    free(s);
}

static tn_status draw(session *s, tn_graph *graph)
{
    sketch *pass = must(calloc(1, sizeof *pass));
    pass->spec = &s->spec;
    pass->device = s->device;
    pass->graph = graph;
    pass->noise = s->noise;
    pass->ports = &s->ports;
    tn_status status = sketch_draw(pass);
    s->is_whole = !pass->abandoned;
    free(pass);
    return status;
}

bool spec_is_offered(const graph_spec *spec)
{
    tn_scope *scope = tn_scope_begin();
    session *s = session_new(spec, false);
    s->device = spec->pair->reference;
    tn_graph *graph = tn_graph_new(s->device);
    /* A failure is for the case to report. */
    bool offered = !graph || draw(s, graph) != TN_OK || s->is_whole;
    tn_graph_release(graph);
    session_free(s);
    tn_scope_end(scope);
    return offered;
}

tn_status session_compile(session *s, uint32_t flags)
{
    tn_device_precision_since(s->device, &s->clock);
    tn_graph *graph = tn_graph_new(s->device);
    if (graph && draw(s, graph) == TN_OK) {
        const tn_compile_options options = {.size = sizeof options, .flags = flags};
        s->program = tn_graph_compile(graph, &options);
    }
    tn_graph_release(graph);
    return s->program ? TN_OK : tn_last_status();
}

static void watch(session *s, const tn_tensor *tensor, const char *what, int32_t number)
{
    s->witnesses[s->witness_count++] = (witness){tensor, what, number, s->runs};
}

static tn_status change_sources(session *s, rng *data)
{
    tn_status status = TN_OK;
    for (int32_t i = 0; i < s->ports.input_count && status == TN_OK; i++) {
        placed_tensor *input = &s->ports.inputs[i];
        if (s->runs == REFILLED_RUN) {
            status = placed_refill(input, data);
            continue;
        }
        layout kind = s->runs == 0          ? LAYOUT_DENSE
                      : rng_one_in(data, 4) ? LAYOUT_OFFSET
                                            : layout_draw(data, false);
        status = placed_make(input, s->device, kind, data);
        watch(s, input->base, "the buffer of input", i);
    }
    for (int32_t i = 0; i < s->ports.state_count && status == TN_OK; i++) {
        if (s->runs == REFILLED_RUN && rng_one_in(data, 2)) {
            status = placed_refill(&s->ports.states[i], data);
        }
    }
    return status;
}

static bool are_alike(const tensor_spec *a, const tensor_spec *b)
{
    return a->dtype == b->dtype && a->shape.rank == b->shape.rank &&
           memcmp(a->shape.dims, b->shape.dims, (size_t)a->shape.rank * sizeof(int64_t)) == 0;
}

/* Any views, and in the last run the inputs themselves where those fit. */
static tn_status make_destinations(session *s, rng *data, tn_tensor **destinations)
{
    bool taken[MAX_PORTS] = {false};
    for (int32_t i = 0; i < s->ports.output_count; i++) {
        placed_tensor place = {.spec = s->ports.outputs[i].spec};
        for (int32_t j = 0; j < s->ports.input_count && s->runs == SESSION_RUNS - 1; j++) {
            const placed_tensor *input = &s->ports.inputs[j];
            if (!place.view && !taken[j] && input->place.kind != LAYOUT_BROADCAST &&
                are_alike(&input->spec, &place.spec)) {
                place = *input;
                place.view = rng_one_in(data, 2) ? tn_flip(input->view, TN_ALL_AXES) : input->view;
                taken[j] = true;
            }
        }
        layout kind = rng_one_in(data, 2) ? LAYOUT_DENSE : layout_draw(data, true);
        if (!place.base && placed_make(&place, s->device, kind, data) != TN_OK) {
            return tn_last_status();
        }
        destinations[i] = place.view;
        watch(s, place.base, "the buffer of output", i);
    }
    return TN_OK;
}

static tn_status replay(const session *s, tn_tensor **outputs, bool into)
{
    const graph_ports *ports = &s->ports;
    const tn_tensor *inputs[MAX_PORTS];
    for (int32_t i = 0; i < ports->input_count; i++) {
        inputs[i] = ports->inputs[i].view;
    }
    return into ? tn_program_run_into(s->program, inputs, ports->input_count, outputs,
                                      ports->output_count)
                : tn_program_run(s->program, inputs, ports->input_count, outputs, MAX_PORTS);
}

static tn_status run_eagerly(session *s, tn_tensor **outputs)
{
    tn_status status = draw(s, NULL);
    for (int32_t i = 0; i < s->ports.output_count && status == TN_OK; i++) {
        if (s->into) {
            status = tn_assign(outputs[i], s->ports.outputs[i].view);
        } else {
            outputs[i] = s->ports.outputs[i].view;
        }
    }
    return status;
}

tn_status session_run(session *s)
{
    rng data = rng_seeded("run", s->data_seed + (uint64_t)s->runs);
    tn_tensor *outputs[MAX_PORTS] = {NULL};
    tn_status status = change_sources(s, &data);
    if (status == TN_OK && s->into) {
        status = make_destinations(s, &data, outputs);
    }
    if (status == TN_OK) {
        status = s->program ? replay(s, outputs, s->into) : run_eagerly(s, outputs);
    }
    for (int32_t i = 0; i < s->ports.output_count && !s->into; i++) {
        watch(s, outputs[i], "output", i);
    }
    for (int32_t i = 0; i < s->ports.state_count && s->runs == SESSION_RUNS - 1; i++) {
        watch(s, s->ports.states[i].base, "the buffer of state", i);
    }
    s->runs++;
    return status;
}

tn_status session_repeat(session *s)
{
    tn_tensor *outputs[MAX_PORTS];
    tn_status status = replay(s, outputs, false);
    for (int32_t i = 0; i < s->ports.output_count && status == TN_OK; i++) {
        tn_release(outputs[i]);
    }
    return status;
}

tn_status session_finish(session *s)
{
    tn_status status = TN_OK;
    while (s->runs < SESSION_RUNS && status == TN_OK) {
        status = session_run(s);
    }
    return status;
}

static tn_status read_witnesses(const session *s, tn_host_buffer **buffers)
{
    for (int32_t i = 0; i < s->witness_count; i++) {
        buffers[i] = tn_to_host_buffer(s->witnesses[i].tensor);
        if (!buffers[i]) {
            return tn_last_status();
        }
    }
    return TN_OK;
}

static tn_status run_reference(void *context, tn_noise *noise, tn_host_buffer **results)
{
    const session *model = context;
    session *s = session_like(model, model->spec.pair->reference);
    s->noise = noise;
    tn_scope *scope = tn_scope_begin();
    bool ran = scope && session_finish(s) == TN_OK && read_witnesses(s, results) == TN_OK;
    tn_scope_end(scope);
    session_free(s);
    return ran ? TN_OK : tn_set_error(TN_ERR_PLUGIN, "the reference failed: %s", tn_last_error());
}

static tn_status describe(const witness *wrong, const tn_difference *found)
{
    int digits = tn_tensor_dtype(wrong->tensor) == TN_F64 ? 17 : 9;
    return tn_set_error(TN_ERR_PLUGIN,
                        "wrong value in %s %d of run %d, at element %" PRId64
                        ": expected %.*g, got %.*g; %" PRId64 " of %" PRId64 " are wrong",
                        wrong->what, wrong->number, wrong->run + 1, found->first, digits,
                        found->expected.real, digits, found->got.real, found->count,
                        tn_tensor_count(wrong->tensor));
}

/* Of the program's steps, and of the ops that were run or folded while it was made. */
static tn_precision level_used(const session *s)
{
    uint64_t clock = s->clock;
    tn_precision eager = tn_device_precision_since(s->device, &clock);
    tn_program_info info = {.size = sizeof info};
    bool is_known = s->program && tn_program_describe(s->program, &info) == TN_OK;
    return is_known && info.precision > eager ? info.precision : eager;
}

tn_status session_judge(const session *s)
{
    enum { MOST = sizeof s->witnesses / sizeof s->witnesses[0] };
    tn_host_buffer *buffers[MOST] = {NULL};
    tn_host_view got[MOST];
    tn_status status = read_witnesses(s, buffers);
    for (int32_t i = 0; i < s->witness_count && status == TN_OK; i++) {
        got[i] = tn_host_buffer_view(buffers[i]);
    }
    const tn_chain chain = {.size = sizeof chain,
                            .result_count = s->witness_count,
                            .got = got,
                            .run = run_reference,
                            .context = (void *)s,
                            .precision = level_used(s)};
    tn_difference found = {.size = sizeof found};
    int32_t wrong = -1;
    if (status == TN_OK) {
        status = tn_compare_chain(&chain, &wrong, &found);
    }
    for (int32_t i = 0; i < s->witness_count; i++) {
        tn_host_buffer_release(buffers[i]);
    }
    return status == TN_OK && wrong >= 0 ? describe(&s->witnesses[wrong], &found) : status;
}
