/* Extends Tenon from outside: takes a tensor's primitive, runs its own code on the native buffer,
 * and wraps the result as a tensor again. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon/tenon.h>

/* x * x * x for a vector of f32 in host memory, into a buffer of our own. */
static tn_primitive *cube_on_the_host(const tn_primitive *primitive)
{
    tn_primitive_info in = {.size = sizeof in};
    if (tn_primitive_describe(primitive, &in) != TN_OK || tn_device_sync(in.device) != TN_OK) {
        return NULL;
    }
    if (in.dtype != TN_F32 || in.shape.rank != 1) {
        tn_set_error(TN_ERR_UNSUPPORTED_DTYPE, "cube: expected a vector of f32");
        return NULL;
    }
    size_t bytes = (size_t)in.shape.dims[0] * sizeof(float);
    float *out = malloc(bytes + 1);
    if (!out) {
        tn_set_error(TN_ERR_OUT_OF_MEMORY, "cube: no memory is left");
        return NULL;
    }
    for (int64_t i = 0; i < in.shape.dims[0]; i++) {
        out[i] = powf(((const float *)in.buffer)[in.offset + i * in.strides[0]], 3);
    }
    tn_buffer_desc desc = {.size = sizeof desc,
                           .dtype = TN_F32,
                           .buffer = out,
                           .bytes = bytes,
                           .shape = in.shape,
                           .deleter = free,
                           .context = out};
    tn_primitive *result = tn_primitive_wrap(in.device, &desc);
    if (!result) {
        free(out);
    }
    return result;
}

/* Our code knows one backend and one kind. A refused conversion leaves the tensor as it was, so
 * each mismatch can be mended and tried again. */
static tn_tensor *cube(const tn_tensor *x, tn_device *cpu)
{
    tn_backend *backend = tn_device_backend(cpu);
    tn_tensor *ours = tn_clone(x);
    tn_primitive *primitive = tn_into_primitive(ours, backend, TN_BRIDGE_FLOAT);
    if (!primitive && tn_last_status() == TN_ERR_BACKEND_MISMATCH) {
        printf("  %s\n", tn_last_error());
        ours = tn_to_device(ours, cpu);
        primitive = tn_into_primitive(ours, backend, TN_BRIDGE_FLOAT);
    }
    if (!primitive && tn_last_status() == TN_ERR_KIND_MISMATCH) {
        printf("  %s\n", tn_last_error());
        primitive = tn_into_primitive(tn_cast(ours, TN_F32), backend, TN_BRIDGE_FLOAT);
    }
    return tn_from_primitive(cube_on_the_host(primitive), backend, TN_KIND_FLOAT);
}

static bool show(const char *title, const tn_tensor *x, tn_device *cpu)
{
    printf("%s:\n", title);
    char *text = tn_to_string(cube(x, cpu));
    if (text) {
        printf("  cubed: %s\n", text);
    }
    free(text);
    return text != NULL;
}

int main(void)
{
    tn_scope *scope = tn_scope_begin();
    tn_device *cpu = tn_runtime_device(tn_runtime_default(), "cpu");
    tn_tensor *ints = tn_arange(TN_INT(1), TN_INT(5), TN_INT(1), TN_OPTIONS(.device = cpu));
    tn_tensor *floats = tn_cast(ints, TN_F32);
    bool done = show("a flipped view", tn_flip(floats, TN_ALL_AXES), cpu) &&
                show("another kind", ints, cpu) &&
                show("another backend", tn_to_device(floats, tn_device_autodiff(cpu)), cpu);
    if (!done) {
        fprintf(stderr, "extension: %s\n", tn_last_error());
    }
    tn_scope_end(scope);
    return done ? 0 : 1;
}
