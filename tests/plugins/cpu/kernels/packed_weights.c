/* A packed weight changes no bit of a result, and is kept only where it should be. */
#include "samples.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/io.h>
#include <unistd.h>

#include "support/sandbox.h"

/* Sums of these depend on their order. */
static tn_tensor *noise(tn_dtype dtype, tn_shape shape)
{
    const uint64_t seed = (uint64_t)draw_int(0, 1 << 30);
    return tn_cast(tn_normal(shape, seed, TN_OPTIONS(.dtype = TN_F32)), dtype);
}

static uint64_t attached_bytes(void)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(tn_runtime_device(tn_runtime_default(), NULL), &stats));
    return stats.attached;
}

static void assert_same_bits(const tn_tensor *a, const tn_tensor *b)
{
    require(a && b);
    assert_memory_equal(bytes_of(a), bytes_of(b), tn_tensor_bytes(a));
}

static void keep_pages(void *context, void *start, size_t bytes)
{
    (void)context, (void)start, (void)bytes;
}

/* Another name for x's memory. It is like a mapped file if it is frozen, and else never packed. */
static tn_tensor *alias_of(const tn_tensor *x, bool frozen)
{
    const tn_buffer_desc desc = {.size = sizeof desc,
                                 .dtype = tn_tensor_dtype(x),
                                 .buffer = (void *)tn_tensor_host_view(x).data,
                                 .bytes = tn_tensor_bytes(x),
                                 .shape = tn_tensor_shape(x),
                                 .page_out = keep_pages};
    tn_tensor *alias = tn_from_primitive(tn_primitive_wrap(tn_tensor_device(x), &desc),
                                         tn_tensor_backend(x), TN_KIND_FLOAT);
    assert_ok(frozen ? tn_freeze(alias) : TN_OK);
    return alias;
}

/* A weight [n, k] in memory of [n + 3, 2 k], or of the transpose of that. */
static tn_tensor *weight_in(tn_tensor *memory, int layout, int64_t n, int64_t k)
{
    tn_tensor *wide = layout % 2 ? tn_transpose(memory, 0, 1) : memory;
    const int64_t step = layout / 2 == 1 ? 2 : 1;
    tn_tensor *weight = tn_slice(tn_slice(wide, 0, 2, n + 2, 1), 1, 0, step * k, step);
    return layout / 2 == 2 ? tn_flip(weight, TN_AXES(layout % 2)) : weight;
}

static tn_tensor *multiply(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias)
{
    return bias ? tn_linear(x, weight, bias) : tn_matmul(x, tn_transpose(weight, 0, 1));
}

TEST(a_product_has_the_same_bits_with_packed_panels)
{
    static const int64_t sizes[][2] = {{128, 128}, {131, 409}, {1000, 33}, {64, 4200}, {257, 770}};
    static const int64_t rows[] = {1, 2, 3, 4, 5, 6, 7, 8, 13, 26, 51};
    for (size_t i = 0; i < FLOAT_DTYPES * COUNT_OF(sizes) * 2; i++) {
        const tn_dtype dtype = numeric_dtypes[i / 2 % FLOAT_DTYPES];
        const int64_t n = sizes[i / 2 / FLOAT_DTYPES][0], k = sizes[i / 2 / FLOAT_DTYPES][1];
        const int layout = (int)(i % 2) + 2 * (draw_int(0, 2) ? 0 : (int)draw_int(1, 2));
        tn_tensor *memory = noise(dtype, i % 2 ? TN_SHAPE(2 * k, n + 3) : TN_SHAPE(n + 3, 2 * k));
        tn_tensor *plain = weight_in(alias_of(memory, false), layout, n, k);
        tn_tensor *packed = weight_in(alias_of(memory, true), layout, n, k);
        tn_tensor *pair = noise(dtype, TN_SHAPE(2, k)), *bias = noise(dtype, TN_SHAPE(n));
        require(multiply(pair, plain, bias) && multiply(pair, plain, bias));
        require(multiply(pair, packed, bias) && attached_bytes() == 0);
        require(multiply(pair, packed, NULL));
        const uint64_t attached = attached_bytes();
        require(attached >= tn_tensor_bytes(packed) && attached < 2 * tn_tensor_bytes(packed));
        for (size_t j = 0; j < COUNT_OF(rows); j++) {
            tn_tensor *x = draw_int(0, 3) ? noise(dtype, TN_SHAPE(rows[j], k))
                                          : tn_transpose(noise(dtype, TN_SHAPE(k, rows[j])), 0, 1);
            const tn_tensor *added = draw_int(0, 1) ? bias : NULL;
            assert_same_bits(multiply(x, packed, added), multiply(x, plain, added));
        }
        require(attached_bytes() == attached);
        forget_samples();
    }
}

TEST(one_row_has_the_same_bits_on_one_thread)
{
    tn_runtime *alone = sandbox_runtime("[backend.cpu]\nthreads = 1\n");
    tn_device *device = tn_runtime_device(alone, "cpu");
    for (int turned = 0; turned < 2; turned++) {
        tn_tensor *memory = tn_to_device(noise(TN_F32, TN_SHAPE(300, 300)), device);
        tn_tensor *plain = tn_transpose(alias_of(memory, false), 0, turned);
        tn_tensor *packed = tn_transpose(alias_of(memory, true), 0, turned);
        for (int64_t rows = 3; rows >= 1; rows--) {
            tn_tensor *x = tn_slice(memory, 0, 0, rows, 1);
            assert_same_bits(tn_matmul(x, packed), tn_matmul(x, plain));
        }
    }
    tn_runtime_release(alone);
}

static tn_tensor *convolve(const tn_tensor *x, const tn_tensor *weight, int64_t groups)
{
    return tn_conv2d(x, weight, TN_NO_TENSOR, TN_LIST(1), TN_LIST(1), TN_LIST(1), groups);
}

/* The last weight is so large that it is transformed in two slices. */
TEST(a_convolution_has_the_same_bits_with_kept_filters)
{
    static const int64_t cases[][4] = {
        {TN_F32, 16, 24, 1}, {TN_F16, 19, 160, 2}, {TN_BF16, 33, 17, 1}, {TN_F32, 520, 520, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const tn_dtype dtype = (tn_dtype)cases[i][0];
        const int64_t channels = cases[i][1], groups = cases[i][3];
        tn_tensor *weight = noise(dtype, TN_SHAPE(cases[i][2], channels, 3, 3));
        tn_tensor *x = noise(dtype, TN_SHAPE(1, channels * groups, 20, 21));
        tn_tensor *first = convolve(x, weight, groups);
        require(attached_bytes() == 0);
        assert_same_bits(convolve(x, weight, groups), first);
        require(attached_bytes() > tn_tensor_bytes(weight));
        assert_same_bits(convolve(x, weight, groups), first);
        forget_samples();
    }
}

TEST(a_weight_that_is_written_is_packed_again)
{
    tn_tensor *weight = noise(TN_F32, TN_SHAPE(128, 128)), *x = noise(TN_F32, TN_SHAPE(8, 128));
    for (int i = 0; i < 3; i++) {
        assert_ok(tn_assign(tn_slice(weight, 0, i, i + 1, 1), noise(TN_F32, TN_SHAPE(128))));
        tn_tensor *expected = tn_matmul(x, alias_of(weight, false));
        for (int use = 0; use < 3; use++) {
            assert_same_bits(tn_matmul(x, weight), expected);
            require((attached_bytes() > 0) == (use > 0));
        }
    }
}

TEST(nothing_is_kept_where_it_would_not_pay)
{
    static const int64_t sizes[][3] = {{1, 256, 256}, {300, 20, 900}, {8, 16, 16}, {8, 4000, 5}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        tn_tensor *x = noise(TN_F32, TN_SHAPE(sizes[i][0], sizes[i][1]));
        tn_tensor *weight = noise(TN_F32, TN_SHAPE(sizes[i][1], sizes[i][2]));
        require(tn_matmul(x, weight) && tn_matmul(x, weight) && attached_bytes() == 0);
    }
}

static tn_program *record(const tn_tensor *x, const tn_tensor *weight, bool fused)
{
    tn_graph *graph = tn_graph_new(tn_tensor_device(x));
    tn_tensor *y =
        tn_linear(tn_graph_input(graph, tn_tensor_shape(x), TN_F32), weight, TN_NO_TENSOR);
    assert_ok(tn_graph_output(graph, fused ? tn_relu(y) : y));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    return program;
}

TEST(programs_pack_at_once_whatever_the_budget_and_share_with_eager_code)
{
    const tn_tensor *x = noise(TN_F32, TN_SHAPE(8, 128));
    tn_tensor *weight = tn_slice(noise(TN_F32, TN_SHAPE(300, 128)), 0, 7, 135, 1);
    tn_tensor *expected = tn_linear(x, weight, TN_NO_TENSOR);
    tn_device *device = tn_tensor_device(x);
    assert_ok(tn_device_set_attachment_budget(device, 0));
    for (int i = 0; i < 4; i++) {
        if (i == 2) {
            assert_ok(tn_device_trim(device));
            assert_ok(tn_device_set_attachment_budget(device, 1 << 28));
            require(tn_linear(x, weight, TN_NO_TENSOR) && tn_linear(x, weight, TN_NO_TENSOR));
        }
        tn_program *program = record(x, weight, i % 2);
        tn_tensor *y = NULL;
        assert_ok(tn_program_run(program, &x, 1, &y, 1));
        tn_program_release(program);
        assert_same_bits(y, i % 2 ? tn_relu(expected) : expected);
        require(attached_bytes() == tn_tensor_bytes(weight));
    }
}

/* The kilobytes that are resident of the mapping that holds this address. */
static long resident_at(const void *address)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    require(maps != NULL);
    char line[512];
    bool inside = false;
    long resident = -1;
    while (fgets(line, sizeof line, maps)) {
        char *rest = NULL;
        const uintptr_t start = strtoul(line, &rest, 16);
        if (*rest == '-') {
            inside =
                start <= (uintptr_t)address && (uintptr_t)address < strtoul(rest + 1, NULL, 16);
        } else if (inside && strncmp(line, "Rss:", 4) == 0) {
            resident = strtol(line + 4, NULL, 10);
        }
    }
    fclose(maps);
    return resident;
}

/* Saving over the file first leaves the weight in memory that has no file to come back from. */
TEST(a_packed_weight_from_a_file_is_resident_once_and_keeps_its_values)
{
    const char *path = sandbox_path("weight.safetensors"), *link_path = sandbox_path("link");
    const tn_named_tensor saved = {"weight", noise(TN_F32, TN_SHAPE(1024, 2048))};
    tn_tensor *x = noise(TN_F32, TN_SHAPE(8, 2048)), *row = tn_slice(x, 0, 0, 1, 1);
    assert_ok(tn_save_safetensors(path, &saved, 1, NULL, 0));
    tn_file *file = tn_file_open(path);
    tn_tensor *weight = tn_file_tensor(file, "weight", NULL);
    tn_file_close(file);
    const void *address = tn_tensor_host_view(weight).data;
    require(tn_linear(x, weight, TN_NO_TENSOR) && resident_at(address) >= 8000);
    require(tn_linear(x, weight, TN_NO_TENSOR) && resident_at(address) < 800);
    assert_same_bits(tn_linear(row, weight, TN_NO_TENSOR),
                     tn_linear(row, saved.tensor, TN_NO_TENSOR));
    require(resident_at(address) < 800);
    assert_same_bits(weight, saved.tensor);

    require(link(path, link_path) == 0); /* so that the save writes to this very file */
    assert_ok(tn_save_safetensors(path, &(tn_named_tensor){"x", x}, 1, NULL, 0));
    require(unlink(path) == 0 && unlink(link_path) == 0);
    assert_ok(tn_device_trim(tn_tensor_device(x)));
    require(tn_linear(x, weight, TN_NO_TENSOR) && tn_linear(x, weight, TN_NO_TENSOR));
    require(attached_bytes() > 0 && resident_at(address) >= 8000);
    assert_same_bits(weight, saved.tensor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_product_has_the_same_bits_with_packed_panels),
        SAMPLE_TEST(one_row_has_the_same_bits_on_one_thread),
        SAMPLE_TEST(a_convolution_has_the_same_bits_with_kept_filters),
        SAMPLE_TEST(a_weight_that_is_written_is_packed_again),
        SAMPLE_TEST(nothing_is_kept_where_it_would_not_pay),
        SAMPLE_TEST(programs_pack_at_once_whatever_the_budget_and_share_with_eager_code),
        SAMPLE_TEST(a_packed_weight_from_a_file_is_resident_once_and_keeps_its_values),
    };
    return RUN_ON_EACH_ISA(tests);
}
