#include "graph/programs.h"

#include <math.h>
#include <stdlib.h>

enum { MOST = 256 };
static tn_graph *graphs[MOST];
static tn_program *programs[MOST];
static int graph_count, program_count;

tn_graph *graph_on(tn_device *device)
{
    require(graph_count < MOST && (graphs[graph_count] = tn_graph_new(device)));
    return graphs[graph_count++];
}

tn_program *try_compile(tn_graph *graph, uint32_t flags)
{
    tn_compile_options options = {.size = sizeof options, .flags = flags};
    require(program_count < MOST);
    return programs[program_count++] = tn_graph_compile(graph, &options);
}

tn_program *program_of(tn_graph *graph, const tn_tensor *result)
{
    assert_ok(tn_graph_output(graph, result));
    tn_program *program = try_compile(graph, TN_COMPILE_DEFAULT);
    require(program);
    return program;
}

tn_tensor *input_like(tn_graph *graph, const tn_tensor *model)
{
    return tn_graph_input(graph, tn_tensor_shape(model), tn_tensor_dtype(model));
}

tn_tensor *run_on(tn_program *program, const tn_tensor *const *inputs, int32_t count)
{
    tn_tensor *outputs[TN_MAX_OUTPUTS];
    return tn_program_run(program, inputs, count, outputs, TN_MAX_OUTPUTS) == TN_OK ? outputs[0]
                                                                                    : NULL;
}

tn_program_info info_of(const tn_program *program)
{
    tn_program_info info = {.size = sizeof info};
    assert_ok(tn_program_describe(program, &info));
    return info;
}

int count_in_listing(const tn_program *program, const char *text)
{
    char *listing = tn_program_to_string(program);
    int count = 0;
    require(listing);
    for (const char *at = listing; (at = strstr(at, text)); at++) {
        count++;
    }
    free(listing);
    return count;
}

tn_tensor *noise(tn_device *device, tn_dtype dtype, tn_shape shape, uint64_t seed)
{
    return tn_to_device(tn_normal(shape, seed, ON(cpu, dtype)), device);
}

static double *read_doubles(const tn_tensor *tensor)
{
    tn_tensor *wide = tn_cast(tn_to_device(tensor, cpu), TN_F64);
    double *values = malloc(tn_tensor_bytes(wide) + 1);
    require(values && tn_to_bytes(wide, values, tn_tensor_bytes(wide)) == TN_OK);
    return values;
}

void expect_close(const tn_tensor *a, const tn_tensor *b, double bound, const char *file, int line)
{
    require(a && b && tn_tensor_dtype(a) == tn_tensor_dtype(b));
    expect_shape(a, tn_tensor_shape(b), file, line);
    double *got = read_doubles(a);
    double *wanted = read_doubles(b);
    for (int64_t i = 0; i < tn_tensor_count(a); i++) {
        bool same = got[i] == wanted[i] || (isnan(got[i]) && isnan(wanted[i]));
        if (!same && !(fabs(got[i] - wanted[i]) <= bound * (1 + fabs(wanted[i])))) {
            fail_test(file, line, "element %d is %.9g, not %.9g", (int)i, got[i], wanted[i]);
        }
    }
    free(got);
    free(wanted);
}

void programs_release(void)
{
    while (graph_count > 0) {
        tn_graph_release(graphs[--graph_count]);
    }
    while (program_count > 0) {
        tn_program_release(programs[--program_count]);
    }
}

int programs_tear_down(void **state)
{
    programs_release();
    return fixture_tear_down(state);
}
