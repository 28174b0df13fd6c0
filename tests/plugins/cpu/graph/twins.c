#include "twins.h"

#include <math.h>
#include <stdlib.h>

enum { MOST = 256 };

int side;

static struct {
    tn_graph *graph;
    tn_tensor *kept;
    const tn_tensor *inputs[MOST], *expected[MOST];
    double tolerances[MOST];
    twin states[MOST]; /* the second of each is the tensor that the program writes */
    int32_t input_count, output_count, state_count;
} trial;

void twin_keep(tn_tensor *eager)
{
    require(eager != NULL);
    trial.kept = eager;
}

twin twin_pair(tn_tensor *traced)
{
    require(traced != NULL);
    return (twin){{trial.kept, traced}};
}

void twins_begin(void)
{
    trial.graph = tn_graph_new(tn_tensor_device(tn_zeros(TN_SHAPE(1), NULL)));
    trial.input_count = trial.output_count = trial.state_count = 0;
    require(trial.graph != NULL);
}

tn_tensor *draw_values(tn_dtype dtype, tn_shape shape, bool special)
{
    static const double specials[] = {NAN, INFINITY, -INFINITY, 0.0, -0.0, 1e-40, 70000, -1e30};
    const int64_t count = tn_tensor_count(tn_phantom(shape, NULL));
    const bool real = tn_dtype_kind(dtype) == TN_KIND_FLOAT;
    double *values = new_zeros(count);
    for (int64_t i = 0; i < count; i++) {
        values[i] = real ? (double)draw_int(-3000, 3000) / 997
                         : (double)(dtype == TN_BOOL ? draw_int(0, 1) : draw_int(-9, 9));
        if (real && special && draw_int(0, 15) == 0) {
            values[i] = specials[draw_int(0, COUNT_OF(specials) - 1)];
        }
    }
    tn_tensor *wide =
        tn_from_bytes(values, (size_t)count * sizeof *values, shape, TN_OPTIONS(.dtype = TN_F64));
    return tn_cast(real ? wide : tn_cast(wide, TN_I64), dtype);
}

twin twin_input(tn_tensor *values)
{
    require(values != NULL && trial.input_count < MOST);
    trial.inputs[trial.input_count++] = values;
    twin_keep(values);
    return twin_pair(tn_graph_input(trial.graph, tn_tensor_shape(values), tn_tensor_dtype(values)));
}

static tn_tensor *copy_of(const tn_tensor *x)
{
    tn_tensor *copy = tn_zeros_like(x);
    assert_ok(tn_assign(copy, x));
    return copy;
}

twin twin_state(tn_tensor *values)
{
    require(trial.state_count < MOST);
    const twin state = trial.states[trial.state_count++] = (twin){{values, copy_of(values)}};
    twin_keep(values);
    return twin_pair(tn_graph_state(trial.graph, state.of[TRACED]));
}

void twin_output(twin x, double tolerance)
{
    require(trial.output_count < MOST);
    trial.tolerances[trial.output_count] = tolerance;
    trial.expected[trial.output_count++] = copy_of(x.of[EAGER]);
    assert_ok(tn_graph_output(trial.graph, x.of[TRACED]));
}

/* The first element that differs, or -1. */
static int64_t find_difference(const tn_tensor *got, const tn_tensor *expected, double tolerance)
{
    const bool real = tn_dtype_kind(tn_tensor_dtype(got)) == TN_KIND_FLOAT;
    const tn_dtype wide = real ? TN_F64 : TN_I64;
    const union {
        double real;
        int64_t bits;
    } *a = bytes_of(tn_cast(got, wide)), *b = bytes_of(tn_cast(expected, wide));
    for (int64_t i = 0, count = tn_tensor_count(got); i < count; i++) {
        const bool near = real && (isnan(b[i].real) ? isnan(a[i].real)
                                                    : fabs(a[i].real - b[i].real) <
                                                          tolerance * (1 + fabs(b[i].real)));
        if (a[i].bits != b[i].bits && !near) {
            return i;
        }
    }
    return -1;
}

static void expect_same(const tn_program *program, const tn_tensor *got, const tn_tensor *expected,
                        double tolerance, const char *file, int line)
{
    assert_ok(tn_tensor_check_shape(got, tn_tensor_shape(expected)));
    const int64_t i = find_difference(got, expected, tolerance);
    if (i >= 0) {
        print_error("%s", tn_program_to_string(program));
        fail_test(file, line, "%s element %lld of %lld: expected %.17g, got %.17g",
                  tn_dtype_name(tn_tensor_dtype(got)), (long long)i,
                  (long long)tn_tensor_count(got), values_of(expected)[i], values_of(got)[i]);
    }
}

tn_program_info twins_compare(const char *file, int line)
{
    const tn_compile_options options = {.size = sizeof options, .flags = TN_COMPILE_NO_REWRITES};
    tn_program *program = tn_graph_compile(trial.graph, &options);
    require(program != NULL);
    tn_graph_release(trial.graph);
    tn_tensor *outputs[MOST];
    assert_ok(tn_program_run(program, trial.inputs, trial.input_count, outputs, MOST));
    for (int32_t i = 0; i < trial.output_count; i++) {
        expect_same(program, outputs[i], trial.expected[i], trial.tolerances[i], file, line);
    }
    for (int32_t i = 0; i < trial.state_count; i++) {
        expect_same(program, trial.states[i].of[TRACED], trial.states[i].of[EAGER], 0, file, line);
    }
    tn_program_info info = {.size = sizeof info};
    assert_ok(tn_program_describe(program, &info));
    tn_program_release(program);
    forget_samples();
    return info;
}
