/* Checks programs against eager code on the default device, and times both, as a table. */
#include "console.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/tenon.h>

enum { STATES = 3, CHECKED_RUNS = 4, ROUNDS = 7, WAYS = 4, SMALL_WIDTH = 256, LAYERS = 12 };

/* One step of work on an input and on state. The result is NULL after a failure. */
typedef tn_tensor *(*step_fn)(const tn_tensor *x, tn_tensor *const *state);

static tn_tensor *scaled(const tn_tensor *x, double factor)
{
    return tn_mul_scalar(x, TN_FLOAT(factor));
}

static tn_tensor *gelu(const tn_tensor *x, tn_tensor *const *state)
{
    (void)state;
    tn_tensor *inner = scaled(tn_add(x, scaled(tn_mul(tn_square(x), x), 0.044715)), 0.7978846);
    return tn_mul(scaled(x, 0.5), tn_add_scalar(tn_tanh(inner), TN_FLOAT(1)));
}

/* It gives one weight, so that no copy of them all is timed. */
static tn_tensor *adam(const tn_tensor *g, tn_tensor *const *state)
{
    tn_tensor *p = state[0], *m = state[1], *v = state[2];
    const bool done =
        tn_assign(m, tn_add(scaled(m, 0.9), scaled(g, 0.1))) == TN_OK &&
        tn_assign(v, tn_add(scaled(v, 0.999), scaled(tn_square(g), 0.001))) == TN_OK &&
        tn_assign(p, tn_sub(p, tn_div(scaled(m, 0.001),
                                      tn_add_scalar(tn_sqrt(v), TN_FLOAT(1e-3))))) == TN_OK;
    return done ? tn_slice(tn_slice(p, 0, 0, 1, 1), 1, 0, 1, 1) : NULL;
}

/* Many small kernels, with products and a checked index among them. */
static tn_tensor *layers(const tn_tensor *x, tn_tensor *const *state)
{
    tn_tensor *h = tn_take(x, tn_argmax(tn_slice(x, 0, 0, 1, 1), 1, false), 0);
    for (int layer = 0; layer < LAYERS; layer++) {
        tn_tensor *normed = tn_layer_norm(h, TN_NO_TENSOR, TN_NO_TENSOR, 1e-5);
        tn_tensor *gate = scaled(tn_linear(normed, state[layer % STATES], TN_NO_TENSOR), 0.1);
        h = tn_add(h, tn_mul(tn_sigmoid(gate), tn_softmax(gate, 1)));
    }
    return h;
}

typedef struct row {
    const char *name;
    step_fn step;
    tn_dtype dtype;
    bool is_small;
} row;

/* One way to run a row, with state of its own. */
typedef struct contestant {
    const row *row;
    tn_program *program; /* NULL for eager code */
    tn_tensor *state[STATES];
} contestant;

static bool begin(contestant *self, const row *of, tn_shape shape, int way)
{
    static const uint32_t flags[WAYS] = {0, TN_COMPILE_NO_GROUPS | TN_COMPILE_NO_CAPTURE,
                                         TN_COMPILE_NO_CAPTURE, TN_COMPILE_DEFAULT};
    self->row = of;
    for (int i = 0; i < STATES; i++) {
        self->state[i] = tn_uniform(shape, (uint64_t)i, TN_OPTIONS(.dtype = of->dtype));
    }
    if (way == 0 || !self->state[STATES - 1]) {
        return self->state[STATES - 1] != NULL;
    }
    tn_graph *graph = tn_graph_new(tn_tensor_device(self->state[0]));
    tn_tensor *traced[STATES];
    for (int i = 0; i < STATES; i++) {
        traced[i] = tn_graph_state(graph, self->state[i]);
    }
    /* A rewrite would change the bits. */
    const tn_compile_options options = {sizeof options, flags[way] | TN_COMPILE_NO_REWRITES};
    if (tn_graph_output(graph, of->step(tn_graph_input(graph, shape, of->dtype), traced)) ==
        TN_OK) {
        self->program = tn_graph_compile(graph, &options);
    }
    tn_graph_release(graph);
    return self->program != NULL;
}

static tn_tensor *run(const contestant *self, const tn_tensor *x)
{
    tn_tensor *result = NULL;
    if (!self->program) {
        return self->row->step(x, self->state);
    }
    return tn_program_run(self->program, &x, 1, &result, 1) == TN_OK ? result : NULL;
}

static bool are_equal(const tn_tensor *a, const tn_tensor *b)
{
    tn_scalar all;
    return tn_to_scalar(tn_all(tn_eq(a, b), TN_ALL_AXES, false), &all) == TN_OK && all.integer;
}

/* Each run has a new input, and the state that the one before left. */
static bool agree(const contestant *all, tn_shape shape)
{
    bool same = true;
    for (int turn = 0; turn < CHECKED_RUNS && same; turn++) {
        tn_scope *scope = tn_scope_begin();
        const tn_tensor *x =
            tn_normal(shape, 10 + (uint64_t)turn, TN_OPTIONS(.dtype = all->row->dtype));
        const tn_tensor *expected = run(&all[0], x);
        for (int way = 1; way < WAYS && same; way++) {
            same = are_equal(run(&all[way], x), expected);
            for (int i = 0; i < STATES && same; i++) {
                same = are_equal(all[way].state[i], all[0].state[i]);
            }
        }
        same = tn_scope_end(scope) == TN_OK && same;
    }
    return same;
}

/* Seconds for each of `calls` queued runs, or NaN after a failure. */
static double time_round(const contestant *self, const tn_tensor *x, int64_t calls)
{
    const double began = console_seconds();
    bool works = true;
    for (int64_t i = 0; i < calls && works; i++) {
        tn_scope *scope = tn_scope_begin();
        works = run(self, x) != NULL;
        works = tn_scope_end(scope) == TN_OK && works;
    }
    works = works && tn_device_sync(tn_tensor_device(x)) == TN_OK;
    return works ? (console_seconds() - began) / (double)calls : __builtin_nan("");
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_seconds(const contestant *self, const tn_tensor *x)
{
    const double once = time_round(self, x, 1);
    double rounds[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        rounds[i] = time_round(self, x, once > 0 ? (int64_t)(0.02 / once) + 1 : 1);
    }
    qsort(rounds, ROUNDS, sizeof rounds[0], compare_times);
    return rounds[ROUNDS / 2];
}

static bool print_times(const contestant *all, tn_shape shape)
{
    const tn_tensor *x = tn_normal(shape, 9, TN_OPTIONS(.dtype = all->row->dtype));
    printf("| %s | %s | %lldx%lld |", all->row->name, tn_dtype_name(all->row->dtype),
           (long long)shape.dims[0], (long long)shape.dims[1]);
    for (int way = 0; way < WAYS; way++) {
        printf(" %.1f |", median_seconds(&all[way], x) * 1e6);
    }
    tn_program_info info = {.size = sizeof info};
    const tn_status status = tn_program_describe(all[WAYS - 1].program, &info);
    printf(" %d of %d | %s |\n", info.steps, info.nodes, info.device_graph_runs > 0 ? "yes" : "no");
    return status == TN_OK && tn_last_status() == TN_OK;
}

static bool report(const row *of, int64_t elements)
{
    const int64_t width =
        of->is_small || elements < SMALL_WIDTH ? SMALL_WIDTH : elements / SMALL_WIDTH;
    const tn_shape shape = TN_SHAPE(SMALL_WIDTH, width);
    contestant all[WAYS] = {0};
    tn_scope *scope = tn_scope_begin();
    bool right = true;
    for (int way = 0; way < WAYS && right; way++) {
        right = begin(&all[way], of, shape, way);
    }
    right = right && agree(all, shape) && print_times(all, shape);
    if (!right) {
        fprintf(stderr, "gpu_graphs: %s in %s: %s\n", of->name, tn_dtype_name(of->dtype),
                tn_last_status() != TN_OK ? tn_last_error() : "a program differs from eager code");
    }
    for (int way = 0; way < WAYS; way++) {
        tn_program_release(all[way].program);
    }
    return tn_scope_end(scope) == TN_OK && right;
}

int main(int argc, char **argv)
{
    static const row rows[] = {
        {"gelu, spelled out", gelu, TN_F32, false},
        {"gelu, spelled out", gelu, TN_BF16, false},
        {"Adam step", adam, TN_F32, false},
        {"12 layers on one row", layers, TN_F32, true},
    };
    int64_t elements = 0;
    if (argc != 2 || !console_count("gpu_graphs", "ELEMENTS", argv[1], &elements)) {
        fprintf(stderr, "Usage: gpu_graphs ELEMENTS\n");
        return 2;
    }
    puts("| work | dtype | shape | eager, µs | replayed | fused | by default | steps of ops | "
         "device graph |\n|---|---|---|--:|--:|--:|--:|--:|---|");
    bool right = true;
    for (size_t i = 0; i < sizeof rows / sizeof rows[0] && right; i++) {
        right = report(&rows[i], elements);
    }
    return !right;
}
