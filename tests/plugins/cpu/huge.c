/* Counts, offsets and strides above 2^31, on memory that is mostly never written. */
#include <math.h>
#include <sys/mman.h>

#include "cpu_device.h"

#define COUNT (((int64_t)1 << 31) + 4096)
#define BYTES ((size_t)COUNT * sizeof(float))

static tn_device *device;
static void *memory;
static tn_scope *scope;

static int map_zeros(void **state)
{
    (void)state;
    device = open_cpu("threads = 2");
    memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                  -1, 0);
    madvise(memory, BYTES, MADV_HUGEPAGE);
    scope = tn_scope_begin();
    return device && memory != MAP_FAILED ? 0 : -1;
}

static int unmap(void **state)
{
    (void)state;
    tn_scope_end(scope);
    return munmap(memory, BYTES);
}

static tn_tensor *view(tn_dtype dtype, tn_shape shape, const int64_t *strides)
{
    const tn_buffer_desc desc = {.size = sizeof desc,
                                 .dtype = dtype,
                                 .buffer = memory,
                                 .bytes = BYTES,
                                 .shape = shape,
                                 .strides = strides};
    return tn_from_primitive(tn_primitive_wrap(device, &desc), tn_device_backend(device),
                             tn_dtype_kind(dtype));
}

static double element(const tn_tensor *tensor, int64_t index)
{
    tn_scalar value;
    tn_tensor *flat = tn_reshape(tensor, TN_SHAPE(-1));
    assert_ok(tn_to_scalar(tn_slice(flat, 0, index, index + 1, 1), &value));
    return value.real;
}

TEST(a_reduction_reaches_the_end)
{
    ((uint8_t *)memory)[COUNT - 3] = 200;
    tn_tensor *x = view(TN_U8, TN_SHAPE(COUNT), NULL);
    require(element(tn_argmax(x, 0, false), 0) == (double)(COUNT - 3));
}

TEST(an_elementwise_op_reaches_the_end)
{
    ((uint8_t *)memory)[COUNT - 3] = 200;
    tn_tensor *inverse = tn_not(view(TN_U8, TN_SHAPE(COUNT), NULL));
    require(element(inverse, COUNT - 3) == 55);
    require(element(inverse, COUNT - 1) == 255);
}

TEST(every_driver_follows_a_long_stride)
{
    const int64_t stride = COUNT - 64;
    float *values = memory;
    values[5] = 1;
    values[stride + 5] = 3;
    tn_tensor *x = view(TN_F32, TN_SHAPE(2, 64), (int64_t[]){stride, 1});
    tn_tensor *turned = tn_transpose(x, 0, 1);
    require(element(tn_add(x, tn_flip(x, TN_AXES(0))), 64 + 5) == 4);
    require(element(tn_cast(turned, TN_F16), 5 * 2 + 1) == 3);
    require(element(tn_contiguous(turned), 5 * 2 + 1) == 3);
    require(element(tn_sum(x, TN_AXES(0), false), 5) == 4);
    require(element(tn_sum(x, TN_AXES(1), false), 1) == 3);
    require(element(tn_cumsum(x, 0), 64 + 5) == 4);
    require(fabs(element(tn_softmax(x, 0), 5) - 1 / (1 + exp(2))) < 1e-6);
    assert_ok(tn_assign(turned, tn_full(TN_SHAPE(1), TN_FLOAT(7), TN_OPTIONS(.device = device))));
    require(values[stride + 63] == 7 && values[stride - 1] == 0 && values[64] == 0);
}

#define HUGE_TEST(name) cmocka_unit_test_setup_teardown(name, map_zeros, unmap)

int main(void)
{
    const struct CMUnitTest tests[] = {
        HUGE_TEST(every_driver_follows_a_long_stride),
        HUGE_TEST(a_reduction_reaches_the_end),
        HUGE_TEST(an_elementwise_op_reaches_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
