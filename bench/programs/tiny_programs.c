/* Repeats 100 tiny ops that cannot fuse, in eager code or as a program. */
#include "console.h"

#include <stdio.h>
#include <string.h>
#include <tenon/tenon.h>

enum { OPS = 100 };

typedef tn_tensor *(*tiny_op)(const tn_tensor *x, const tn_tensor *other);

static tn_tensor *add_turned(const tn_tensor *x, const tn_tensor *other)
{
    tn_tensor *turned = tn_transpose(x, 0, 1);
    tn_tensor *sum = tn_add(turned, other);
    tn_release(turned);
    return sum;
}

static tn_tensor *softmax(const tn_tensor *x, const tn_tensor *other)
{
    (void)other;
    return tn_softmax(x, -1);
}

static tiny_op op_named(const char *name)
{
    return strcmp(name, "turned") == 0    ? add_turned
           : strcmp(name, "matmul") == 0  ? tn_matmul
           : strcmp(name, "softmax") == 0 ? softmax
                                          : NULL;
}

static tn_tensor *apply(tiny_op op, const tn_tensor *x, const tn_tensor *other)
{
    tn_tensor *y = op(x, other);
    for (int i = 1; i < OPS; i++) {
        tn_tensor *next = op(y, other);
        tn_release(y);
        y = next;
    }
    return y;
}

static bool replay(tiny_op op, const tn_tensor *x, int64_t calls)
{
    tn_graph *graph = tn_graph_new(tn_tensor_device(x));
    const tn_tensor *traced = tn_graph_input(graph, tn_tensor_shape(x), TN_F32);
    tn_status status = tn_graph_output(graph, apply(op, traced, traced));
    tn_program *program = status == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    tn_program_info info = {.size = sizeof info};
    status = tn_program_describe(program, &info);
    for (int64_t i = 0; i < calls && status == TN_OK; i++) {
        tn_tensor *y = NULL;
        status = tn_program_run(program, &x, 1, &y, 1);
        tn_release(y);
    }
    tn_program_release(program);
    return info.steps >= OPS;
}

int main(int argc, char **argv)
{
    const tiny_op op = argc == 4 ? op_named(argv[1]) : NULL;
    int64_t calls = 0;
    if (!op || (strcmp(argv[2], "eager") != 0 && strcmp(argv[2], "replay") != 0) ||
        !console_count("tiny_programs", "CALLS", argv[3], &calls)) {
        fprintf(stderr, "Usage: tiny_programs turned|matmul|softmax eager|replay CALLS\n");
        return 2;
    }
    tn_tensor *x = tn_full(TN_SHAPE(4, 4), TN_FLOAT(0.25), TN_OPTIONS(.dtype = TN_F32));
    const bool eager = strcmp(argv[2], "eager") == 0;
    for (int64_t i = 0; eager && i < calls; i++) {
        tn_release(apply(op, x, x));
    }
    const bool unfused = eager || replay(op, x, calls);
    if (tn_last_status() != TN_OK || !unfused) {
        fprintf(stderr, "tiny_programs: %s\n",
                tn_last_status() != TN_OK ? tn_last_error() : "the ops were fused");
        return 1;
    }
    return 0;
}
