#include "plugins/stream_programs.h"

enum { ROWS = 8, COLUMNS = 32, COUNT = ROWS * COLUMNS, SLOTS = 6, BUFFERS = 2 };
#define SHAPE TN_SHAPE(ROWS, COLUMNS)

/* Several slots may hold one storage, on any of the streams. Sines keep the values small and make
 * each depend on what came before. */
typedef struct world {
    tn_device *const *streams;
    uint64_t random, hash;
    int stream; /* of the present step */
    tn_tensor *slots[SLOTS], *quantized, *state, *constant, *indices;
    tn_host_buffer *buffers[BUFFERS];
    tn_program *programs[PROGRAM_STREAMS];
} world;

static int draw(world *w, int limit)
{
    w->random = w->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((w->random >> 33) % (uint64_t)limit);
}

static void draw_values(world *w, float *values)
{
    for (int i = 0; i < COUNT; i++) {
        values[i] = (float)(draw(w, 2001) - 1000) / 1000;
    }
}

static bool absorb(world *w, const float *values)
{
    for (size_t i = 0; values && i < COUNT * sizeof *values; i++) {
        w->hash = (w->hash ^ ((const unsigned char *)values)[i]) * 1099511628211U;
    }
    return values != NULL;
}

static bool absorb_tensor(world *w, const tn_tensor *tensor)
{
    float values[COUNT];
    return tn_to_bytes(tensor, values, sizeof values) == TN_OK && absorb(w, values);
}

static tn_tensor *here(const world *w, const tn_tensor *tensor)
{
    return tn_to_device(tensor, w->streams[w->stream]);
}

static tn_tensor *any(world *w)
{
    return here(w, w->slots[draw(w, SLOTS)]);
}

static tn_tensor *fresh(world *w)
{
    float values[COUNT];
    draw_values(w, values);
    return tn_from_bytes(values, sizeof values, SHAPE,
                         TN_OPTIONS(.device = w->streams[w->stream], .dtype = TN_F32));
}

/* Takes the tensor out of the step's scope, and releases the one whose place it takes. */
static bool keep(tn_tensor **place, tn_tensor *tensor)
{
    if (!tensor) {
        return false;
    }
    tn_release(*place);
    *place = tn_keep(tensor);
    return true;
}

static bool put(world *w, tn_tensor *tensor)
{
    return keep(&w->slots[draw(w, SLOTS)], tensor);
}

static bool create(world *w)
{
    return put(w, fresh(w));
}

static bool share(world *w)
{
    return put(w, any(w));
}

static bool combine(world *w)
{
    const tn_tensor *a = any(w), *b = any(w);
    return put(w, tn_sin(tn_add(tn_mul_scalar(a, TN_FLOAT(3)), b)));
}

static bool multiply(world *w)
{
    const tn_tensor *a = any(w), *b = any(w);
    return put(w, tn_sin(tn_matmul(tn_linear(a, b, TN_NO_TENSOR), a)));
}

static bool reduce(world *w)
{
    const tn_tensor *a = any(w), *b = any(w);
    return put(w, tn_sin(tn_add(a, tn_sum(b, TN_LIST(1), true))));
}

static bool pick(world *w)
{
    return put(w, tn_take(any(w), here(w, w->indices), 0));
}

static bool fall_back(world *w)
{
    const tn_tensor *a = any(w), *b = any(w);
    return put(w, tn_nextafter(a, b));
}

/* The view is made on the slot's own stream, and then moved. */
static bool write_through_view(world *w)
{
    const int axis = draw(w, 2), to = draw(w, 2), from = draw(w, 2);
    const int64_t end = axis ? COLUMNS : ROWS;
    tn_tensor *part = here(w, tn_slice(w->slots[draw(w, SLOTS)], axis, to, end, 2));
    return tn_assign(part, tn_slice(any(w), axis, from, end, 2)) == TN_OK;
}

static bool run_into(world *w)
{
    const tn_tensor *input = any(w);
    tn_tensor *output = any(w);
    const tn_op_call call = {
        .size = sizeof call, .op = TN_OP_COS, .inputs = &input, .input_count = 1};
    return tn_op_run_into(&call, &output, 1) == TN_OK;
}

/* What it sends may still be on its way from another stream. */
static bool upload(world *w)
{
    tn_host_buffer *buffer = w->buffers[draw(w, BUFFERS)];
    return tn_upload_async(any(w), buffer) == TN_OK;
}

static bool download(world *w)
{
    tn_host_buffer *buffer = w->buffers[draw(w, BUFFERS)];
    return tn_download_async(buffer, any(w)) == TN_OK;
}

static bool refill(world *w, tn_host_buffer *buffer)
{
    float *values = tn_host_buffer_data(buffer, TN_F32);
    if (!absorb(w, values)) {
        return false;
    }
    draw_values(w, values);
    return true;
}

static bool use_buffer(world *w)
{
    return refill(w, w->buffers[draw(w, BUFFERS)]);
}

static bool quantize(world *w)
{
    return keep(&w->quantized, tn_quantize(any(w), TN_SCHEME_Q8, COLUMNS));
}

static bool use_quantized(world *w)
{
    const tn_tensor *weight = here(w, w->quantized);
    const tn_tensor *scores = tn_linear(any(w), weight, TN_NO_TENSOR);
    return put(w, tn_sin(tn_matmul(scores, tn_dequantize(weight, TN_F32))));
}

/* The programs of all streams write one state, and read one constant. */
static tn_program *record(const world *w)
{
    tn_scope *scope = tn_scope_begin();
    const tn_tensor *constant = here(w, w->constant);
    tn_graph *graph = tn_graph_new(w->streams[w->stream]);
    tn_tensor *state = tn_graph_state(graph, here(w, w->state));
    tn_tensor *x = tn_graph_input(graph, SHAPE, TN_F32);
    tn_tensor *y = tn_sin(tn_add(tn_matmul(tn_linear(x, constant, TN_NO_TENSOR), constant), state));
    const bool is_recorded =
        tn_assign(state, tn_mul(y, constant)) == TN_OK && tn_graph_output(graph, y) == TN_OK;
    tn_program *program = is_recorded ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    tn_scope_end(scope);
    return program;
}

static bool run_program(world *w)
{
    tn_program **program = &w->programs[w->stream];
    *program = *program ? *program : record(w);
    const tn_tensor *input = any(w);
    tn_tensor *output = NULL;
    if (draw(w, 2)) {
        output = any(w);
        return *program && tn_program_run_into(*program, &input, 1, &output, 1) == TN_OK;
    }
    return *program && tn_program_run(*program, &input, 1, &output, 1) == TN_OK && put(w, output);
}

static bool drop_program(world *w)
{
    tn_program_release(w->programs[w->stream]);
    w->programs[w->stream] = NULL;
    return true;
}

static bool use_state(world *w)
{
    return draw(w, 2) ? put(w, tn_cos(here(w, w->state)))
                      : tn_assign(here(w, w->state), any(w)) == TN_OK;
}

static bool read_slot(world *w)
{
    return absorb_tensor(w, any(w));
}

static bool trim(world *w)
{
    return tn_device_trim(w->streams[w->stream]) == TN_OK;
}

/* What makes the host wait is rare, so that the streams drift apart. */
static bool take_step(world *w)
{
    static const struct {
        bool (*action)(world *);
        int weight;
    } actions[] = {
        {create, 6},       {share, 6},        {combine, 14},
        {multiply, 5},     {reduce, 4},       {pick, 1},
        {fall_back, 1},    {run_into, 8},     {write_through_view, 8},
        {upload, 6},       {download, 6},     {use_buffer, 2},
        {quantize, 4},     {run_program, 14}, {use_quantized, 4},
        {drop_program, 1}, {use_state, 4},    {read_slot, 5},
        {trim, 1},
    };
    int ticket = draw(w, 100), chosen = 0;
    while ((ticket -= actions[chosen].weight) >= 0) {
        chosen++;
    }
    return actions[chosen].action(w);
}

static bool set_up(world *w)
{
    static const int64_t rows[ROWS] = {3, 1, 4, 0, 5, 7, 2, 6};
    bool ok =
        keep(&w->indices, tn_from_bytes(rows, sizeof rows, TN_SHAPE(ROWS),
                                        TN_OPTIONS(.device = w->streams[0], .dtype = TN_I64)));
    for (int i = 0; i < SLOTS && ok; i++) {
        w->stream = i % PROGRAM_STREAMS;
        ok = keep(&w->slots[i], fresh(w));
    }
    for (int i = 0; i < BUFFERS && ok; i++) {
        w->buffers[i] = tn_host_buffer_new_pinned(w->streams[i], TN_F32, COUNT);
        ok = w->buffers[i] && refill(w, w->buffers[i]);
    }
    return ok && keep(&w->state, fresh(w)) && keep(&w->constant, tn_sin(fresh(w))) && quantize(w);
}

static bool read_all(world *w)
{
    bool ok = absorb_tensor(w, w->state);
    for (int i = 0; i < SLOTS; i++) {
        ok = ok && absorb_tensor(w, w->slots[i]);
    }
    for (int i = 0; i < BUFFERS; i++) {
        ok = ok && refill(w, w->buffers[i]);
    }
    return ok;
}

static void release_all(world *w)
{
    for (int i = 0; i < PROGRAM_STREAMS; i++) {
        tn_program_release(w->programs[i]);
    }
    for (int i = 0; i < BUFFERS; i++) {
        tn_host_buffer_release(w->buffers[i]);
    }
    for (int i = 0; i < SLOTS; i++) {
        tn_release(w->slots[i]);
    }
    tn_release(w->quantized);
    tn_release(w->state);
    tn_release(w->constant);
    tn_release(w->indices);
}

uint64_t run_stream_program(tn_device *const streams[PROGRAM_STREAMS], uint64_t seed, int steps)
{
    world w = {.streams = streams, .random = seed, .hash = 1};
    bool ok = true;
    for (int step = 0; step <= steps && ok; step++) {
        tn_scope *scope = tn_scope_begin();
        w.stream = draw(&w, PROGRAM_STREAMS);
        ok = step == 0 ? set_up(&w) : take_step(&w);
        tn_scope_end(scope);
    }
    ok = ok && read_all(&w);
    release_all(&w);
    return ok ? w.hash | 1 : 0;
}
