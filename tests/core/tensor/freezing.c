/* tn_freeze: every way to write is refused afterwards, and every way to read stays. */
#include "core/remote/fixture.h"

#include <tenon/dlpack.h>

static tn_primitive *primitive_of(const tn_tensor *x, tn_bridge_kind kind)
{
    return tn_into_primitive(tn_clone(x), tn_tensor_backend(x), kind);
}

static bool can_write_through(const tn_primitive *primitive)
{
    tn_primitive_info info = {.size = sizeof info};
    assert_ok(tn_primitive_describe(primitive, &info));
    return info.writable;
}

TEST(no_handle_on_frozen_storage_can_be_written)
{
    tn_device *devices[] = {cpu, remote};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        tn_tensor *whole = counting(devices[i], TN_F32, TN_SHAPE(4));
        tn_tensor *ones = tn_ones_like(whole);
        assert_ok(tn_freeze(tn_slice(whole, 0, 1, 2, 1)));
        assert_ok(tn_freeze(whole));
        require(!tn_tensor_is_writable(whole));
        assert_fails(tn_assign(whole, ones), TN_ERR_READ_ONLY, "tn_freeze");
        assert_fails(tn_assign_bytes(whole, (float[4]){0}, 16), TN_ERR_READ_ONLY, "frozen");
        const tn_tensor *input = ones;
        tn_op_call call = {
            .size = sizeof call, .op = TN_OP_NEG, .inputs = &input, .input_count = 1};
        assert_fails(tn_op_run_into(&call, &whole, 1), TN_ERR_READ_ONLY, "frozen");
        require(!can_write_through(primitive_of(whole, TN_BRIDGE_FLOAT)));
        assert_values(whole, 0, 1, 2, 3);
    }
}

TEST(frozen_storage_is_exported_as_read_only_or_copied)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(4));
    tn_tensor *sole = tn_ones_like(x);
    assert_ok(tn_freeze(x));
    assert_refused(tn_to_dlpack_unversioned(x), TN_ERR_READ_ONLY, "use tn_to_dlpack");
    tn_tensor *imported = tn_from_dlpack(tn_to_dlpack(x), ON(cpu, TN_F32));
    require(imported && !tn_tensor_is_writable(imported));

    assert_ok(tn_freeze(sole));
    const void *address = address_of(sole);
    tn_host_buffer *buffer = tn_into_host_buffer(sole);
    require(buffer && tn_host_buffer_view(buffer).data != address);
    tn_host_buffer_release(buffer);
}

TEST(storage_that_something_can_write_is_not_frozen)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(4));
    tn_primitive *primitive = primitive_of(x, TN_BRIDGE_FLOAT);
    assert_fails(tn_freeze(x), TN_ERR_INVALID_ARGUMENT, "release that first");
    tn_primitive_release(primitive);
    tn_tensor *imported = tn_from_dlpack(tn_to_dlpack(x), ON(cpu, TN_F32));
    assert_fails(tn_freeze(x), TN_ERR_INVALID_ARGUMENT, "DLPack export");
    require(tn_tensor_is_writable(x));
    tn_release(imported);
    assert_ok(tn_freeze(x));
}

TEST(memory_that_the_program_lent_can_be_frozen)
{
    static float values[3];
    tn_host_buffer *adopted = tn_host_buffer_adopt(TN_F32, (tn_host_memory){.data = values}, 3);
    tn_tensor *lent = tn_from_host_buffer(adopted, TN_SHAPE(3), cpu);
    assert_ok(tn_freeze(lent));
    assert_fails(tn_assign(lent, tn_ones_like(lent)), TN_ERR_READ_ONLY, "tn_freeze");
}

TEST(both_parts_of_a_quantized_tensor_are_frozen_or_neither)
{
    tn_tensor *q = tn_quantize(tn_ones(TN_SHAPE(3, 32), ON(cpu, TN_F32)), TN_SCHEME_Q8, 32);
    tn_primitive *scales = tn_primitive_scales(primitive_of(q, TN_BRIDGE_QFLOAT));
    assert_fails(tn_freeze(q), TN_ERR_INVALID_ARGUMENT, "primitive");
    require(tn_tensor_is_writable(tn_quantized_values(q)));
    tn_primitive_release(scales);
    assert_ok(tn_freeze(q));
    require(!tn_tensor_is_writable(tn_quantized_values(q)));
    require(!tn_tensor_is_writable(tn_quantized_scales(q)));
}

TEST(a_buffer_that_was_frozen_is_writable_when_it_is_reused)
{
    static const int64_t lengths[] = {4, 100000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        tn_tensor *first = tn_empty(TN_SHAPE(lengths[i]), ON(cpu, TN_F32));
        const void *address = address_of(first);
        assert_ok(tn_freeze(first));
        tn_release(first);
        tn_tensor *second = tn_empty(TN_SHAPE(lengths[i]), ON(cpu, TN_F32));
        require(address_of(second) == address && tn_tensor_is_writable(second));
    }
}

TEST(only_a_real_tensor_can_be_frozen)
{
    assert_fails(tn_freeze(tn_phantom(TN_SHAPE(2), ON(cpu, TN_F32))), TN_ERR_PHANTOM, "tn_freeze");
    assert_fails(tn_freeze((tn_tensor *)TN_NO_TENSOR), TN_ERR_INVALID_ARGUMENT, "TN_NO_TENSOR");
    require(tn_freeze(NULL) != TN_OK);
    assert_ok(tn_freeze(tn_empty(TN_SHAPE(0), ON(cpu, TN_F32))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(no_handle_on_frozen_storage_can_be_written),
        FIXTURE_TEST(frozen_storage_is_exported_as_read_only_or_copied),
        FIXTURE_TEST(storage_that_something_can_write_is_not_frozen),
        FIXTURE_TEST(memory_that_the_program_lent_can_be_frozen),
        FIXTURE_TEST(both_parts_of_a_quantized_tensor_are_frozen_or_neither),
        FIXTURE_TEST(a_buffer_that_was_frozen_is_writable_when_it_is_reused),
        FIXTURE_TEST(only_a_real_tensor_can_be_frozen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
