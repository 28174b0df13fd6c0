/* Prints the seconds of the caller's time that one call takes, for one way of calling. */
#include "console.h"

#include <stdio.h>
#include <string.h>
#include <tenon/tenon.h>

static tn_tensor *one;

/* There are more of these than a queue can hold, so the device's own pace counts too. */
static double posted(void)
{
    enum { CALLS = 300000 };
    double began = console_seconds();
    for (int i = 0; i < CALLS; i++) {
        tn_release(tn_add(one, one));
    }
    return (console_seconds() - began) / CALLS;
}

/* Each needs a new buffer. */
static double kept(void)
{
    enum { CALLS = 50000 };
    double began = console_seconds();
    const tn_tensor *sum = one;
    for (int i = 0; i < CALLS; i++) {
        sum = tn_add(sum, one);
    }
    return (console_seconds() - began) / CALLS;
}

/* The caller computes something else between them. */
static double spaced(void)
{
    enum { CALLS = 1000 };
    double total = 0;
    for (int i = 0; i < CALLS; i++) {
        double began = console_seconds();
        tn_release(tn_add(one, one));
        total += console_seconds() - began;
        while (console_seconds() < began + 200e-6) {
        }
    }
    return total / CALLS;
}

static double program(void)
{
    enum { STEPS = 100, RUNS = 1000 };
    tn_graph *graph = tn_graph_new(tn_tensor_device(one));
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(1), TN_F32);
    for (int i = 0; i < STEPS; i++) {
        x = tn_add(x, one);
    }
    tn_compile_options unfused = {sizeof unfused, TN_COMPILE_NO_GROUPS | TN_COMPILE_NO_REWRITES};
    tn_program *compiled = tn_graph_output(graph, x) ? NULL : tn_graph_compile(graph, &unfused);
    double began = 0;
    for (int i = -1; i < RUNS; i++) {
        began = i == 0 ? console_seconds() : began;
        if (tn_program_run(compiled, (const tn_tensor *[]){one}, 1, &x, 1) == TN_OK) {
            tn_release(x);
        }
    }
    double seconds = (console_seconds() - began) / RUNS;
    tn_program_release(compiled);
    tn_graph_release(graph);
    return seconds;
}

static double awaited(void)
{
    enum { CALLS = 5000 };
    double began = console_seconds();
    for (int i = 0; i < CALLS && tn_last_status() == TN_OK; i++) {
        tn_tensor *sum = tn_add(one, one);
        (void)!tn_to_scalar(sum, &(tn_scalar){0});
        tn_release(sum);
    }
    return (console_seconds() - began) / CALLS;
}

static double start(void)
{
    enum { ROUNDS = 20 };
    double began = console_seconds();
    for (int i = 0; i < ROUNDS; i++) {
        tn_runtime *runtime = tn_runtime_open(NULL);
        tn_runtime_device(runtime, NULL);
        tn_runtime_release(runtime);
    }
    return (console_seconds() - began) / ROUNDS;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        double (*measure)(void);
    } ways[] = {{"posted", posted},   {"kept", kept},       {"spaced", spaced},
                {"program", program}, {"awaited", awaited}, {"start", start}};
    for (size_t i = 0; argc == 2 && i < sizeof ways / sizeof ways[0]; i++) {
        if (strcmp(argv[1], ways[i].name) != 0) {
            continue;
        }
        tn_scope *scope = tn_scope_begin();
        one = tn_ones(TN_SHAPE(1), TN_OPTIONS(.dtype = TN_F32));
        tn_release(tn_add(one, one));
        double seconds = one ? ways[i].measure() : 0;
        if (tn_device_sync(tn_tensor_device(one)) != TN_OK || tn_last_status() != TN_OK) {
            fprintf(stderr, "call_costs: %s\n", tn_last_error());
            return 1;
        }
        printf("%.12f\n", seconds);
        return tn_scope_end(scope) != TN_OK;
    }
    fprintf(stderr, "Usage: call_costs posted|kept|spaced|program|awaited|start\n");
    return 2;
}
