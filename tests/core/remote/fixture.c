#include "core/remote/fixture.h"

#include <math.h>
#include <stdio.h>

tn_runtime *runtime;
tn_device *cpu, *remote;
remote_state *seen;

static tn_scope *scope;

int fixture_tear_down(void **state)
{
    (void)state;
    if (!runtime) {
        return 0;
    }
    assert_ok(tn_scope_end(scope));
    seen->countdown = 0;
    for (int32_t i = 0; i < seen->devices; i++) {
        assert_ok(tn_device_trim(tn_backend_device(tn_device_backend(remote), i)));
    }
    long buffers = seen->buffers;
    long broken_promises = seen->broken_promises;
    tn_runtime_release(runtime);
    runtime = NULL;
    assert_int_equal(buffers, 0);
    assert_int_equal(broken_promises, 0);
    return 0;
}

void fixture_open(const char *tenon_lines, const char *remote_lines)
{
    fixture_tear_down(NULL);
    runtime = sandbox_runtime("[tenon]\ndevice = cpu\n%s\n" REMOTE_SECTION "%s\n", tenon_lines,
                              remote_lines);
    scope = tn_scope_begin();
    cpu = tn_runtime_device(runtime, "cpu");
    remote = tn_runtime_device(runtime, "remote");
    seen = (remote_state *)tn_backend_extension(tn_device_backend(remote), "remote.state");
    require(cpu && seen);
    start_log();
    tn_clear_error();
}

int fixture_set_up(void **state)
{
    (void)state;
    fixture_open("", "");
    return 0;
}

tn_tensor *vector_of(tn_device *device, tn_dtype dtype, const double *values, size_t count)
{
    tn_tensor *exact =
        tn_from_bytes(values, count * sizeof *values, TN_SHAPE((int64_t)count), ON(cpu, TN_F64));
    return tn_to_device(tn_cast(exact, dtype), device);
}

tn_tensor *counting(tn_device *device, tn_dtype dtype, tn_shape shape)
{
    int64_t count = tn_tensor_count(tn_phantom(shape, ON(cpu, TN_F32)));
    tn_tensor *line = tn_arange(TN_INT(0), TN_INT(count), TN_INT(1), ON(cpu, TN_I32));
    return tn_to_device(tn_cast(tn_reshape(line, shape), dtype), device);
}

tn_tensor *by_name(const char *name, const tn_tensor *const *inputs, int32_t count,
                   const char *attributes)
{
    char text[256];
    const char *words[16];
    tn_tensor *outputs[TN_MAX_OUTPUTS];
    tn_invocation call = {sizeof call, name, inputs, count, words, 0, TN_OPTIONS(.device = cpu)};
    snprintf(text, sizeof text, "%s", attributes);
    for (char *rest = *text ? text : NULL; rest;) {
        words[call.attribute_count++] = strsep(&rest, " ");
    }
    return tn_invoke(&call, outputs, TN_MAX_OUTPUTS) == TN_OK ? outputs[0] : NULL;
}

const void *address_of(const tn_tensor *tensor)
{
    const void *address = tn_tensor_host_view(tensor).data;
    require(address);
    return address;
}

static tn_host_buffer *read_or_fail(const tn_tensor *tensor, const char *file, int line)
{
    tn_host_buffer *buffer = tn_to_host_buffer(tensor);
    if (!buffer) {
        fail_test(file, line, "%s", tn_last_error());
    }
    return buffer;
}

void expect_values(const tn_tensor *tensor, const double *values, size_t count, const char *file,
                   int line)
{
    tn_host_buffer *buffer = read_or_fail(tn_cast(tn_to_device(tensor, cpu), TN_F64), file, line);
    const double *got = tn_host_buffer_data(buffer, TN_F64);
    bool same = (size_t)tn_host_buffer_length(buffer) == count;
    for (size_t i = 0; i < count && same; i++) {
        same = got[i] == values[i] || (isnan(got[i]) && isnan(values[i]));
    }
    tn_host_buffer_release(buffer);
    if (!same) {
        fail_test(file, line, "got other values: %s", tn_to_string(tensor));
    }
}

void expect_shape(const tn_tensor *tensor, tn_shape shape, const char *file, int line)
{
    tn_shape got = tn_tensor_shape(tensor);
    if (got.rank != shape.rank ||
        memcmp(got.dims, shape.dims, (size_t)got.rank * sizeof(int64_t)) != 0) {
        fail_test(file, line, "got another shape, of rank %d: %s", got.rank, tn_last_error());
    }
}

void expect_same(const tn_tensor *a, const tn_tensor *b, const char *file, int line)
{
    tn_host_buffer *first = read_or_fail(a, file, line);
    tn_host_buffer *second = read_or_fail(b, file, line);
    expect_shape(a, tn_tensor_shape(b), file, line);
    bool same = tn_tensor_dtype(a) == tn_tensor_dtype(b) &&
                memcmp(tn_host_buffer_view(first).data, tn_host_buffer_view(second).data,
                       tn_tensor_bytes(a)) == 0;
    tn_host_buffer_release(first);
    tn_host_buffer_release(second);
    if (!same) {
        fail_test(file, line, "%s %s is not %s %s", tn_dtype_name(tn_tensor_dtype(a)),
                  tn_to_string(a), tn_dtype_name(tn_tensor_dtype(b)), tn_to_string(b));
    }
}

tn_tensor *gradient_of(const tn_tensor *loss, const tn_tensor *leaf)
{
    tn_gradients *gradients = tn_backward(loss);
    tn_tensor *gradient = tn_grad(gradients, leaf);
    tn_gradients_release(gradients);
    return gradient;
}
