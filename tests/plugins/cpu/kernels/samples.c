#include "samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/emulator.h"
#include "support/sandbox.h"

const tn_dtype numeric_dtypes[12] = {TN_F32, TN_F64, TN_F16, TN_BF16, TN_I8,  TN_I16,
                                     TN_I32, TN_I64, TN_U8,  TN_U16,  TN_U32, TN_U64};

static tn_scope *scope;
static uint64_t noise;
static void *arrays[1024];
static size_t array_count;

int run_with_keys(const char *keys, const struct CMUnitTest *tests, size_t count)
{
    int failures = 0;
    tn_runtime *runtime = sandbox_runtime("[tenon]\ndevice = cpu\n[backend.cpu]\n%s\n", keys);
    if (tn_runtime_device(runtime, NULL) && tn_runtime_set_default(runtime) == TN_OK) {
        print_message("%s\n", keys);
        failures = _cmocka_run_group_tests(keys, tests, count, NULL, NULL);
    } else if (!strstr(tn_last_error(), "lacks avx")) {
        print_error("%s\n", tn_last_error());
        failures = 1;
    }
    tn_runtime_release(runtime);
    return failures;
}

int run_on_each_isa(const struct CMUnitTest *tests, size_t count)
{
    const char *settings[] = {"isa = baseline\nthreads = 3", "isa = avx2\nthreads = 3",
                              "isa = avx512\nthreads = 3", "threads = 16"};
    int failures = 0;
    for (size_t i = 0; i < (IS_EMULATED ? 1 : COUNT_OF(settings)); i++) {
        failures += run_with_keys(settings[i], tests, count);
    }
    return failures;
}

int begin_samples(void **state)
{
    (void)state;
    noise = 1;
    scope = tn_scope_begin();
    return scope ? 0 : -1;
}

int end_samples(void **state)
{
    (void)state;
    while (array_count > 0) {
        free(arrays[--array_count]);
    }
    return tn_scope_end(scope) == TN_OK ? 0 : -1;
}

void forget_samples(void)
{
    require(end_samples(NULL) == 0);
    scope = tn_scope_begin();
}

int64_t draw_int(int64_t low, int64_t high)
{
    noise = noise * 6364136223846793005 + 1442695040888963407;
    return low + (int64_t)((noise >> 24) % (uint64_t)(high - low + 1));
}

float small_float(int code, int mantissa, int bias)
{
    const int one = 1 << mantissa, exponent = code / one;
    const int significand = exponent ? one + code % one : 2 * code;
    return ldexpf((float)significand, exponent - bias - mantissa);
}

double *new_zeros(int64_t count)
{
    require(array_count < COUNT_OF(arrays));
    double *array = calloc((size_t)count + 1, sizeof *array);
    require(array != NULL);
    arrays[array_count++] = array;
    return array;
}

void *bytes_of(const tn_tensor *tensor)
{
    void *bytes = new_zeros(tn_tensor_count(tensor));
    assert_ok(tn_to_bytes(tensor, bytes, tn_tensor_bytes(tensor)));
    return bytes;
}

double *values_of(const tn_tensor *tensor)
{
    return bytes_of(tn_cast(tensor, TN_F64));
}

static int64_t count_of(tn_shape shape)
{
    int64_t count = 1;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        count *= shape.dims[axis];
    }
    return count;
}

static tn_tensor *dense_tensor(const double *values, tn_dtype dtype, tn_shape shape)
{
    tn_tensor *wide = tn_from_bytes(values, (size_t)count_of(shape) * sizeof *values, shape,
                                    TN_OPTIONS(.dtype = TN_F64));
    return tn_cast(tn_dtype_kind(dtype) == TN_KIND_INT ? tn_cast(wide, TN_I64) : wide, dtype);
}

/* A copy with no spare memory around it, so that a sanitizer sees any read past its ends. */
static tn_tensor *in_tight_buffer(const tn_tensor *x)
{
    const size_t bytes = tn_tensor_bytes(x);
    void *buffer = malloc(bytes);
    require(buffer != NULL);
    assert_ok(tn_to_bytes(x, buffer, bytes));
    const tn_buffer_desc desc = {.size = sizeof desc,
                                 .dtype = tn_tensor_dtype(x),
                                 .buffer = buffer,
                                 .bytes = bytes,
                                 .shape = tn_tensor_shape(x),
                                 .deleter = free,
                                 .context = buffer};
    return tn_from_primitive(tn_primitive_wrap(tn_tensor_device(x), &desc), tn_tensor_backend(x),
                             tn_tensor_kind(x));
}

static tn_tensor *in_some_layout(tn_tensor *x)
{
    tn_shape shape = tn_tensor_shape(x);
    const int axis = (int)draw_int(0, shape.rank - 1);
    const int64_t layout = draw_int(0, 7), length = shape.dims[axis], step = layout == 0 ? 2 : 1;
    if (layout <= 1) {
        shape.dims[axis] = length * step + 3;
        tn_tensor *wider = tn_ones(shape, TN_OPTIONS(.dtype = tn_tensor_dtype(x)));
        tn_tensor *view = tn_slice(wider, axis, 1, 1 + length * step, step);
        assert_ok(tn_assign(view, x));
        return view;
    }
    if (layout == 2) {
        return tn_flip(in_tight_buffer(tn_flip(x, TN_AXES(axis))), TN_AXES(axis));
    }
    const int other = shape.rank > 1 ? -2 : -1;
    return layout == 3 ? tn_transpose(in_tight_buffer(tn_transpose(x, other, -1)), other, -1)
                       : in_tight_buffer(x);
}

sample sample_of(const double *values, tn_dtype dtype, tn_shape shape)
{
    tn_tensor *dense = dense_tensor(values, dtype, shape);
    return (sample){in_some_layout(dense), values_of(dense)};
}

sample draw_sample(tn_dtype dtype, tn_shape shape, int64_t low, int64_t high)
{
    const int64_t count = count_of(shape);
    double *values = new_zeros(count);
    for (int64_t i = 0; i < count; i++) {
        values[i] = (double)draw_int(low, high);
    }
    return (sample){in_some_layout(dense_tensor(values, dtype, shape)), values};
}

void expect_values(const tn_tensor *tensor, const double *expected, double tolerance,
                   const char *file, int line)
{
    if (!tensor) {
        fail_test(file, line, "%s", tn_last_error());
    }
    const tn_dtype dtype = tn_tensor_dtype(tensor);
    const double *got = values_of(tensor);
    const double *held = values_of(dense_tensor(expected, dtype, tn_tensor_shape(tensor)));
    for (int64_t i = 0, count = tn_tensor_count(tensor); i < count; i++) {
        if (got[i] != held[i] && !(isnan(got[i]) && isnan(held[i])) &&
            !(fabs(got[i] - expected[i]) <= tolerance)) {
            fail_test(file, line,
                      "%s element %lld of %lld, in rows of %lld: expected %.17g, got %.17g",
                      tn_dtype_name(dtype), (long long)i, (long long)count,
                      (long long)tn_tensor_dim(tensor, -1), held[i], got[i]);
        }
    }
}
