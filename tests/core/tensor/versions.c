/* Every way to write to a value between the op that saved it and tn_backward. */
#include "core/remote/fixture.h"

static tn_tensor *leaf;

/* The sum of leaf @ weight^T, whose gradient needs the weight. */
static tn_tensor *loss_with(const tn_tensor *weight)
{
    tn_device *twin = tn_device_autodiff(tn_tensor_device(weight));
    leaf = tn_require_grad(tn_ones(TN_SHAPE(1, tn_tensor_dim(weight, 1)), ON(twin, TN_F32)));
    tn_tensor *loss =
        tn_sum(tn_linear(leaf, tn_to_device(weight, twin), TN_NO_TENSOR), TN_ALL_AXES, false);
    require(loss && gradient_of(loss, leaf));
    return loss;
}

#define assert_stale(loss) assert_refused(tn_backward(loss), TN_ERR_INVALID_ARGUMENT, "written to")

static tn_tensor *weight_on(tn_device *device)
{
    return tn_ones(TN_SHAPE(3, 32), ON(device, TN_F32));
}

static tn_primitive *primitive_of(const tn_tensor *x, tn_bridge_kind kind)
{
    return tn_into_primitive(tn_clone(x), tn_tensor_backend(x), kind);
}

static void *buffer_of(const tn_primitive *primitive)
{
    tn_primitive_info info = {.size = sizeof info};
    assert_ok(tn_primitive_describe(primitive, &info));
    require(info.writable);
    return info.buffer;
}

TEST(a_write_to_either_part_of_a_quantized_weight_is_seen)
{
    tn_tensor *(*const parts[])(const tn_tensor *) = {tn_quantized_scales, tn_quantized_values};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        tn_tensor *q = tn_quantize(weight_on(cpu), TN_SCHEME_Q8, 32);
        tn_tensor *loss = loss_with(tn_slice(q, 0, 0, 2, 1));
        assert_ok(tn_assign(parts[i](q), tn_zeros_like(parts[i](q))));
        assert_stale(loss);

        tn_quantization format = {.size = sizeof format};
        assert_ok(tn_tensor_quantization(q, &format));
        tn_tensor *sources[] = {tn_ones_like(parts[0](q)), tn_ones_like(parts[1](q))};
        loss = loss_with(tn_from_quantized(sources[1], sources[0], TN_SHAPE(3, 32), &format));
        assert_ok(tn_assign_bytes(sources[i], (char[96]){0}, tn_tensor_bytes(sources[i])));
        assert_stale(loss);
    }
}

TEST(a_write_through_the_primitive_of_a_part_is_seen)
{
    tn_primitive *(*const parts[])(const tn_primitive *) = {tn_primitive_scales,
                                                            tn_primitive_values};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        tn_tensor *q = tn_quantize(weight_on(cpu), TN_SCHEME_Q8, 32);
        tn_tensor *loss = loss_with(q);
        char *bytes = buffer_of(parts[i](primitive_of(q, TN_BRIDGE_QFLOAT)));
        assert_stale(loss);
        loss = loss_with(q);
        bytes[1] ^= 1;
        assert_stale(loss);
    }
}

TEST(a_write_through_an_older_primitive_is_seen_on_any_device)
{
    fixture_open("fallback = allow", "");
    tn_device *devices[] = {cpu, remote};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        tn_tensor *weight = weight_on(devices[i]);
        tn_primitive *primitive = primitive_of(weight, TN_BRIDGE_FLOAT);
        void *buffer = buffer_of(primitive);
        float *values = devices[i] == cpu ? buffer : (void *)((remote_buffer *)buffer)->data;
        tn_tensor *whole = loss_with(weight);
        tn_tensor *odd_columns = loss_with(tn_slice(weight, 1, 1, 32, 2));
        values[94] = 2;
        assert_stale(whole);
        require(gradient_of(odd_columns, leaf));
        values[95] = 2;
        tn_primitive_release(primitive);
        assert_stale(odd_columns);
    }
}

TEST(a_write_anywhere_in_a_large_view_with_gaps_is_seen)
{
    enum { ROWS = 80000, COLUMNS = 33 };
    tn_tensor *weight = tn_ones(TN_SHAPE(ROWS, COLUMNS), ON(cpu, TN_F32));
    float *values = buffer_of(primitive_of(weight, TN_BRIDGE_FLOAT));
    for (ptrdiff_t row = 0; row < ROWS; row += ROWS / 3) {
        tn_tensor *loss = loss_with(tn_slice(weight, 1, 0, 32, 1));
        values[row * COLUMNS + 32]++;
        require(gradient_of(loss, leaf));
        values[row * COLUMNS + 31]++;
        assert_stale(loss);
    }
}

/* No element is compared once the last writer has gone, which a write out of turn shows. */
TEST(a_primitive_that_has_ended_is_no_writer)
{
    tn_tensor *weight = weight_on(cpu);
    tn_primitive *primitive = primitive_of(weight, TN_BRIDGE_FLOAT);
    float *values = buffer_of(primitive);
    require(tn_from_primitive(primitive, tn_device_backend(cpu), TN_KIND_FLOAT));
    tn_primitive_release(primitive_of(weight, TN_BRIDGE_FLOAT));
    tn_tensor *loss = loss_with(weight);
    values[0] = 2;
    require(gradient_of(loss, leaf));
}

TEST(a_write_on_either_side_of_a_dlpack_exchange_is_seen_on_the_other)
{
    tn_tensor *weight = weight_on(cpu);
    tn_tensor *imported = tn_from_dlpack(tn_to_dlpack(weight), ON(cpu, TN_F32));
    tn_tensor *loss = loss_with(weight);
    assert_ok(tn_assign(imported, tn_neg(imported)));
    assert_stale(loss);
    loss = loss_with(imported);
    assert_ok(tn_assign(weight, tn_neg(weight)));
    assert_stale(loss);
}

TEST(a_write_to_memory_that_the_program_lent_is_seen)
{
    static float values[3];
    tn_buffer_desc desc = {.size = sizeof desc,
                           .dtype = TN_F32,
                           .buffer = values,
                           .bytes = sizeof values,
                           .shape = TN_SHAPE(1, 3)};
    tn_host_buffer *adopted = tn_host_buffer_adopt(TN_F32, (tn_host_memory){.data = values}, 3);
    tn_tensor *lent[] = {
        tn_from_primitive(tn_primitive_wrap(cpu, &desc), tn_device_backend(cpu), TN_KIND_FLOAT),
        tn_from_host_buffer(adopted, TN_SHAPE(1, 3), cpu)};
    for (size_t i = 0; i < COUNT_OF(lent); i++) {
        tn_tensor *loss = loss_with(lent[i]);
        values[2]++;
        assert_stale(loss);
    }
}

TEST(reading_is_no_write)
{
    tn_tensor *q = tn_quantize(weight_on(cpu), TN_SCHEME_Q8, 32);
    tn_tensor *loss = loss_with(q);
    require(tn_tensor_host_view(tn_quantized_scales(q)).data && tn_quantized_values(q));
    require(primitive_of(q, TN_BRIDGE_QFLOAT) && gradient_of(loss, leaf));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_write_to_either_part_of_a_quantized_weight_is_seen),
        FIXTURE_TEST(a_write_through_the_primitive_of_a_part_is_seen),
        FIXTURE_TEST(a_write_through_an_older_primitive_is_seen_on_any_device),
        FIXTURE_TEST(a_write_anywhere_in_a_large_view_with_gaps_is_seen),
        FIXTURE_TEST(a_primitive_that_has_ended_is_no_writer),
        FIXTURE_TEST(a_write_on_either_side_of_a_dlpack_exchange_is_seen_on_the_other),
        FIXTURE_TEST(a_write_to_memory_that_the_program_lent_is_seen),
        FIXTURE_TEST(reading_is_no_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
