/* The backend of plain loops, made less exact in the ways that the precision levels allow. Its
 * keys:
 *
 *   does         one of `ways`, below (exact)
 *   declares     the level that its kernels say they need (strict)
 *   also_exact   whether each kernel is followed by a strict one (false)
 *   kernels      `all` or `basic`, as for that backend
 *   half_default whether it states f16 as its default dtype (false)
 */
#include "plain.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { EXACT, FAST_MATH, INT8, TF32, BF16, F16, F16_SUMS, WRONG };
static const char *const ways[] = {"exact", "fast_math", "int8",  "tf32", "bf16",
                                   "f16",   "f16_sums",  "wrong", NULL};

typedef struct instance {
    void *plain;
    int32_t does, declares;
    bool also_exact, half_default;
} instance;

static const tn_host *real_host;
static _Thread_local const instance *listing;

static float with_digits(float value, int digits)
{
    int exponent = 0;
    float fraction = frexpf(value, &exponent);
    return ldexpf(rintf(ldexpf(fraction, digits)), exponent - digits);
}

static float as_f16(float value)
{
    return fabsf(value) < 0x1p-14F ? copysignf(0, value)
           : fabsf(value) > 65504  ? value * INFINITY
                                   : with_digits(value, 11);
}

static float loosened(int32_t way, float value)
{
    switch (way) {
    case FAST_MATH:
        return isnan(value) || fabsf(value) < FLT_MIN ? copysignf(0, value)
                                                      : fmaxf(-FLT_MAX, fminf(value, FLT_MAX));
    case TF32:
        return with_digits(value, 11);
    case BF16:
        return with_digits(value, 8);
    case F16:
        return as_f16(value);
    default:
        return value;
    }
}

/* Each block of 32 in a row has a scale of its own. */
static void round_to_int8(float *x, int64_t count, int64_t row)
{
    for (int64_t start = 0, end; start < count; start = end) {
        end = start + (row - start % row < 32 ? row - start % row : 32);
        float step = FLT_MIN;
        for (int64_t i = start; i < end; i++) {
            step = fmaxf(step, fabsf(x[i]) / 127);
        }
        for (int64_t i = start; i < end; i++) {
            x[i] = rintf(x[i] / step) * step;
        }
    }
}

static tn_status loosen_input(const tn_call *call, int32_t way, int32_t index, tn_operand *copy)
{
    const float *from = input(call, index);
    TRY(host->scratch(call, (size_t)copy->count * sizeof(float), &copy->buffer));
    copy->offset = 0;
    float *to = copy->buffer;
    for (int64_t i = 0; i < copy->count; i++) {
        to[i] = loosened(way, from[i]);
    }
    if (way == INT8 && call->op == TN_OP_LINEAR && call->input_count == 4 && index == 0) {
        round_to_int8(to, copy->count, copy->dims[1]);
    }
    return TN_OK;
}

/* The totals are rounded to f16 after each term, in blocks of 256 terms. */
static void multiply_in_f16(const tn_call *call)
{
    const float *a = input(call, 0), *b = input(call, 1);
    float *out = output(call);
    int64_t rows = call->inputs[0]->dims[1], terms = call->inputs[0]->dims[2];
    int64_t columns = call->inputs[1]->dims[2];
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        const float *row = a + i / columns * terms;
        const float *column = b + i / columns / rows * terms * columns + i % columns;
        float total = 0, block = 0;
        for (int64_t k = 0; k < terms; k++) {
            block = as_f16(block + as_f16(row[k]) * as_f16(column[k * columns]));
            if (k % 256 == 255) {
                total += block;
                block = 0;
            }
        }
        out[i] = total + block;
    }
}

static void loosen_output(const tn_call *call, int32_t way)
{
    bool is_function =
        call->op <= TN_OP_ERF || (call->op >= TN_OP_SIGMOID && call->op <= TN_OP_GELU);
    float *out = output(call);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        out[i] = way == WRONG                      ? out[i] * 1.05F
                 : way == FAST_MATH && is_function ? with_digits(out[i], 14)
                 : way == TF32                     ? out[i]
                                                   : loosened(way, out[i]);
    }
}

static tn_status run_loosely(const tn_call *given)
{
    int32_t way = ((const instance *)given->context->instance)->does;
    if (given->op == TN_OP_ASSIGN) {
        return plain_run(given);
    }
    if (way == F16_SUMS && given->op == TN_OP_MATMUL) {
        multiply_in_f16(given);
        return TN_OK;
    }
    tn_operand copies[TN_MAX_CUSTOM_INPUTS];
    const tn_operand *inputs[TN_MAX_CUSTOM_INPUTS];
    for (int32_t i = 0; i < given->input_count; i++) {
        inputs[i] = given->inputs[i];
        if (inputs[i] && inputs[i]->dtype == TN_F32) {
            copies[i] = *inputs[i];
            TRY(loosen_input(given, way, i, &copies[i]));
            inputs[i] = &copies[i];
        }
    }
    /* The host's services take only the call that it gave, so that one is changed for a while. */
    const tn_operand *const *own = given->inputs;
    ((tn_call *)given)->inputs = inputs;
    tn_status status = plain_run(given);
    ((tn_call *)given)->inputs = own;
    if (status == TN_OK && given->outputs[0]->dtype == TN_F32) {
        loosen_output(given, way);
    }
    return status;
}

/* The plain backend lists its kernels here, in the structs of version 1.0. */
static tn_status add_kernel(tn_device *device, const tn_kernel *old)
{
    tn_kernel kernel = {.size = sizeof kernel,
                        .op = old->op,
                        .dtypes = old->dtypes,
                        .to_dtypes = old->to_dtypes,
                        .flags = old->flags,
                        .function = run_loosely,
                        .data = old->data,
                        .precision = old->op == TN_OP_ASSIGN ? TN_PRECISION_STRICT
                                                             : (tn_precision)listing->declares};
    TRY(real_host->add_kernel(device, &kernel));
    return listing->also_exact ? real_host->add_kernel(device, old) : TN_OK;
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    listing = at->instance;
    tn_context plain = *at;
    plain.instance = listing->plain;
    return plain_plugin.list_kernels(&plain, device);
}

static tn_status list_devices(void *made, tn_backend *backend)
{
    const tn_device_desc device = {
        .size = sizeof device,
        .model = "Loose loops",
        .float_dtype = ((const instance *)made)->half_default ? TN_F16 : TN_DTYPE_NONE};
    TRY(host->add_device(backend, &device));
    return host->add_device(backend, &device);
}

static tn_status create(tn_backend *backend, void **made)
{
    static const char *const levels[] = {"strict", "relaxed", "reduced", "unknown", NULL};
    instance read = {0};
    TRY(plain_plugin.create(backend, &read.plain));
    TRY(host->option_choice(backend, "does", ways, &read.does));
    TRY(host->option_choice(backend, "declares", levels, &read.declares));
    TRY(host->option_bool(backend, "also_exact", &read.also_exact));
    TRY(host->option_bool(backend, "half_default", &read.half_default));
    if (!(*made = malloc(sizeof read))) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "the heap is full");
    }
    *(instance *)*made = read;
    return TN_OK;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static tn_host changed;
    static tn_plugin plugin;
    (void)host_abi;
    real_host = services;
    changed = *services;
    changed.add_kernel = add_kernel;
    host = &changed;
    plugin = (tn_plugin){.size = sizeof plugin,
                         .abi = TN_ABI_VERSION,
                         .create = create,
                         .destroy = free,
                         .list_devices = list_devices,
                         .list_kernels = list_kernels,
                         .allocate = plain_plugin.allocate,
                         .free = plain_plugin.free,
                         .upload = plain_plugin.upload,
                         .download = plain_plugin.download};
    return &plugin;
}
