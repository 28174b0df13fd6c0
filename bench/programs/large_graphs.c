/* Records a graph of about so many nodes. Prints the seconds that compiling it takes, and how often
 * three warm runs ask the plugin for memory. */
#include "console.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tenon/tenon.h>

#define SHAPE TN_SHAPE(4, 4)
#define F32 TN_OPTIONS(.dtype = TN_F32)

/* Adds four nodes that lead on from `last`. */
typedef tn_tensor *(*layer)(tn_graph *graph, const tn_tensor *input, const tn_tensor *last,
                            tn_scalar number);

#define LAYER(name)                                                                                \
    static tn_tensor *name(tn_graph *graph __attribute__((unused)), const tn_tensor *input,        \
                           const tn_tensor *last, tn_scalar number)

LAYER(deep)
{
    return tn_tanh(tn_add_scalar(tn_mul(tn_abs(last), input), number));
}

LAYER(unfused)
{
    const tn_tensor *turned = tn_transpose(tn_add_scalar(last, number), 0, 1);
    return tn_softmax(tn_cumsum(tn_mul(turned, input), 0), 1);
}

LAYER(wide)
{
    return tn_maximum(last, tn_softmax(tn_sin(tn_mul_scalar(input, number)), 1));
}

LAYER(state)
{
    tn_tensor *kept = tn_graph_state(graph, tn_zeros(SHAPE, F32));
    tn_tensor *sum = tn_add(tn_matmul(last, tn_full(SHAPE, number, F32)), kept);
    return tn_assign(kept, sum) == TN_OK ? tn_minimum(sum, input) : NULL;
}

static layer layer_named(const char *name)
{
    static const struct {
        const char *name;
        layer add;
    } layers[] = {{"deep", deep}, {"unfused", unfused}, {"wide", wide}, {"state", state}};
    for (size_t i = 0; i < sizeof layers / sizeof layers[0]; i++) {
        if (strcmp(name, layers[i].name) == 0) {
            return layers[i].add;
        }
    }
    return NULL;
}

static uint64_t allocations_after(tn_program *program, const tn_tensor *x, int runs)
{
    tn_tensor *y = NULL;
    for (int i = 0; i < runs && tn_program_run(program, &x, 1, &y, 1) == TN_OK; i++) {
        tn_release(y);
    }
    tn_memory_stats stats = {.size = sizeof stats};
    return tn_device_memory_stats(tn_tensor_device(x), &stats) == TN_OK ? stats.allocations : 0;
}

int main(int argc, char **argv)
{
    const layer add = argc == 3 ? layer_named(argv[1]) : NULL;
    int64_t nodes = 0;
    if (!add || !console_count("large_graphs", "NODES", argv[2], &nodes)) {
        fprintf(stderr, "Usage: large_graphs deep|unfused|wide|state NODES\n");
        return 2;
    }
    const tn_tensor *x = tn_ones(SHAPE, F32);
    tn_graph *graph = tn_graph_new(tn_tensor_device(x));
    const tn_tensor *input = tn_graph_input(graph, SHAPE, TN_F32), *last = input;
    for (int64_t i = 1; i <= nodes / 4; i++) {
        last = add(graph, input, last, TN_FLOAT(1 / (double)(i + 1)));
    }
    const tn_status status = tn_graph_output(graph, last);
    const double began = console_seconds();
    tn_program *program = status == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
    const double seconds = console_seconds() - began;
    tn_graph_release(graph);
    const uint64_t cold = program ? allocations_after(program, x, 1) : 0;
    const uint64_t warm = program ? allocations_after(program, x, 3) - cold : 0;
    tn_program_release(program);
    if (tn_last_status() != TN_OK) {
        fprintf(stderr, "large_graphs: %s\n", tn_last_error());
        return 1;
    }
    printf("%.9f %" PRIu64 "\n", seconds, warm);
    return 0;
}
