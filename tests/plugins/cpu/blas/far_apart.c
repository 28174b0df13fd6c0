/* Offsets and strides that no 32-bit int holds, on mappings of which only the rows are touched. */
#include <sys/mman.h>

#include "large_product.h"

static tn_device *device;

/* [rows, SIDE] with element (i, j) as i + j % 3, and rows `stride` elements apart. */
static tn_tensor *spread_matrix(int64_t rows, int64_t stride, void **mapping, size_t *bytes)
{
    *bytes = (size_t)((rows - 1) * stride + SIDE) * sizeof(float);
    float *data = mmap(NULL, *bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(data != MAP_FAILED);
    for (int64_t i = 0; i < rows; i++) {
        require(mprotect(data + i * stride, SIDE * sizeof(float), PROT_READ | PROT_WRITE) == 0);
        for (int64_t j = 0; j < SIDE; j++) {
            data[i * stride + j] = (float)(i + j % 3);
        }
    }
    *mapping = data;
    const tn_buffer_desc desc = {.size = sizeof desc,
                                 .dtype = TN_F32,
                                 .buffer = data,
                                 .bytes = *bytes,
                                 .shape = TN_SHAPE(rows, SIDE),
                                 .strides = (int64_t[]){stride, 1}};
    return tn_from_primitive(tn_primitive_wrap(device, &desc), tn_device_backend(device),
                             TN_KIND_FLOAT);
}

static void assert_equal(const tn_tensor *got, const tn_tensor *expected)
{
    bool all = false;
    assert_ok(tn_to_bytes(tn_all(tn_eq(got, expected), TN_ALL_AXES, false), &all, 1));
    assert_true(all);
}

static void check_stride(int64_t rows, int64_t stride)
{
    void *mapping = NULL;
    size_t bytes = 0;
    tn_scope *scope = tn_scope_begin();
    tn_tensor *far = spread_matrix(rows, stride, &mapping, &bytes), *near = tn_contiguous(far);
    tn_tensor *far_t = tn_transpose(far, 0, 1), *near_t = tn_transpose(near, 0, 1);
    tn_tensor *row = tn_ones(TN_SHAPE(SIDE), TN_OPTIONS(.device = device));
    tn_tensor *column = tn_ones(TN_SHAPE(rows), TN_OPTIONS(.device = device));
    tn_tensor *last =
        tn_full(TN_SHAPE(2), TN_INT(-1), TN_OPTIONS(.device = device, .dtype = TN_I64));
    assert_equal(tn_matmul(far, far_t), tn_matmul(near, near_t));
    assert_equal(tn_matmul(far_t, far), tn_matmul(near_t, near));
    assert_equal(tn_matmul(far, row), tn_matmul(near, row));
    assert_equal(tn_matmul(column, far), tn_matmul(column, near));
    assert_equal(tn_take(far, last, 0), tn_take(near, last, 0));
    assert_equal(tn_triu(far_t, 1), tn_triu(near_t, 1));
    assert_ok(tn_scope_end(scope));
    munmap(mapping, bytes);
}

TEST(blas_is_right_where_a_stride_fits_an_int_and_an_offset_does_not)
{
    check_stride(SIDE, ((int64_t)1 << 25) + 1024);
}

TEST(strides_past_an_int_are_right)
{
    check_stride(3, ((int64_t)1 << 32) + 1024);
    check_stride(SIDE, (int64_t)1 << 31);
}

int main(void)
{
    tn_runtime *runtime = open_threads(2);
    device = tn_runtime_device(runtime, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blas_is_right_where_a_stride_fits_an_int_and_an_offset_does_not),
        cmocka_unit_test(strides_past_an_int_are_right),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tn_runtime_release(runtime);
    return failures;
}
