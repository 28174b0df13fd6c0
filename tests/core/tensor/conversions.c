#include "core/remote/fixture.h"

#include <stdio.h>

static const tn_kind kinds[] = {TN_KIND_FLOAT, TN_KIND_INT, TN_KIND_BOOL};
static const tn_bridge_kind tags[] = {TN_BRIDGE_FLOAT, TN_BRIDGE_INT, TN_BRIDGE_BOOL,
                                      TN_BRIDGE_QFLOAT};

typedef struct sample {
    tn_tensor *tensor;
    tn_kind kind;
    tn_bridge_kind tag;
} sample;

/* Four ones of each dtype in turn, the quantized one last. */
static sample sample_of(tn_dtype dtype)
{
    tn_kind kind = tn_dtype_kind(dtype);
    if (dtype == TN_QFLOAT) {
        tn_tensor *ones = tn_ones(TN_SHAPE(4), ON(cpu, TN_F32));
        return (sample){tn_quantize(ones, TN_SCHEME_MXFP8, 32), kind, TN_BRIDGE_QFLOAT};
    }
    return (sample){tn_ones(TN_SHAPE(4), ON(cpu, dtype)), kind, tags[kind - TN_KIND_FLOAT]};
}

TEST(a_dispatch_tensor_becomes_only_its_own_kind)
{
    for (tn_dtype dtype = 1; dtype < TN_DTYPE_COUNT; dtype++) {
        sample given = sample_of(dtype);
        tn_dispatch_tensor *dispatch = tn_into_dispatch(given.tensor);
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            char message[64];
            snprintf(message, sizeof message, "expected kind %s, got dtype %s",
                     tn_kind_name(kinds[i]), tn_dtype_name(dtype));
            if (kinds[i] != given.kind) {
                assert_refused(tn_from_dispatch(dispatch, kinds[i]), TN_ERR_KIND_MISMATCH, message);
            }
        }
        assert_int_equal(tn_dispatch_dtype(dispatch), dtype);
        assert_int_equal(tn_dispatch_shape(dispatch).dims[0], 4);
        assert_int_equal(tn_dispatch_strides(dispatch).values[0], 1);
        assert_ptr_equal(tn_dispatch_backend(dispatch), tn_device_backend(cpu));
        assert_values(tn_from_dispatch(dispatch, given.kind), 1, 1, 1, 1);
    }
}

TEST(a_bridge_must_agree_in_tag_and_dtype)
{
    for (tn_dtype dtype = 1; dtype < TN_DTYPE_COUNT; dtype++) {
        sample given = sample_of(dtype);
        tn_bridge bridge = tn_into_bridge(given.tensor);
        assert_int_equal(bridge.kind, given.tag);
        for (size_t i = 0; i < COUNT_OF(kinds) * COUNT_OF(tags); i++) {
            tn_bridge forged = {tags[i % COUNT_OF(tags)], bridge.dispatch};
            tn_kind kind = kinds[i / COUNT_OF(tags)];
            if (forged.kind != given.tag || kind != given.kind) {
                assert_refused(tn_from_bridge(forged, kind), TN_ERR_KIND_MISMATCH,
                               tn_dtype_name(dtype));
            }
        }
        assert_values(tn_from_bridge(bridge, given.kind), 1, 1, 1, 1);
    }
}

TEST(a_primitive_checks_the_backend_and_then_the_kind)
{
    tn_backend *own = tn_device_backend(cpu);
    tn_backend *other = tn_device_backend(remote);
    for (tn_dtype dtype = 1; dtype < TN_DTYPE_COUNT; dtype++) {
        sample given = sample_of(dtype);
        for (size_t i = 0; i < COUNT_OF(tags); i++) {
            char message[64];
            snprintf(message, sizeof message, "expected %s primitive, got %s",
                     tn_bridge_kind_name(tags[i]), tn_bridge_kind_name(given.tag));
            assert_refused(tn_into_primitive(given.tensor, other, tags[i]), TN_ERR_BACKEND_MISMATCH,
                           "expected backend remote, got cpu");
            if (tags[i] != given.tag) {
                assert_refused(tn_into_primitive(given.tensor, own, tags[i]), TN_ERR_KIND_MISMATCH,
                               message);
            }
        }
        tn_primitive *primitive = tn_into_primitive(given.tensor, own, given.tag);
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            assert_refused(tn_from_primitive(primitive, other, kinds[i]), TN_ERR_BACKEND_MISMATCH,
                           "expected backend remote, got cpu");
            if (kinds[i] != given.kind) {
                assert_refused(tn_from_primitive(primitive, own, kinds[i]), TN_ERR_KIND_MISMATCH,
                               "got dtype");
            }
        }
        assert_values(tn_from_primitive(primitive, own, given.kind), 1, 1, 1, 1);
    }
}

TEST(backends_of_one_name_in_two_runtimes_are_told_apart)
{
    tn_runtime *other = sandbox_runtime("[tenon]\n");
    tn_tensor *x = sample_of(TN_F32).tensor;
    assert_refused(tn_into_primitive(x, tn_runtime_backend(other, "cpu"), TN_BRIDGE_FLOAT),
                   TN_ERR_BACKEND_MISMATCH, "got cpu of another runtime");
    assert_refused(tn_add(x, tn_to_device(x, tn_runtime_device(other, "cpu"))),
                   TN_ERR_BACKEND_MISMATCH, "another runtime");
    tn_runtime_release(other);
}

TEST(a_primitive_is_the_tensors_own_memory_and_layout)
{
    tn_backend *backend = tn_device_backend(cpu);
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2, 3));
    tn_tensor *view = tn_flip(tn_transpose(x, 0, 1), TN_AXES(0));
    tn_primitive_info info = {.size = sizeof info};
    assert_ok(tn_primitive_describe(tn_into_primitive(view, backend, TN_BRIDGE_FLOAT), &info));
    assert_ptr_equal(info.buffer, address_of(x));
    assert_true(info.writable && info.offset == 2 && info.strides[0] == -1 && info.strides[1] == 3);
    ((float *)info.buffer)[info.offset + info.strides[1]] = 50;
    assert_values(x, 0, 1, 2, 3, 4, 50);

    view = tn_broadcast_to(x, TN_SHAPE(2, 2, 3));
    assert_ok(tn_primitive_describe(tn_into_primitive(view, backend, TN_BRIDGE_FLOAT), &info));
    assert_false(info.writable);
    assert_refused(
        tn_into_primitive(tn_phantom(TN_SHAPE(1), ON(cpu, TN_F32)), backend, TN_BRIDGE_FLOAT),
        TN_ERR_PHANTOM, "phantom");
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static tn_tensor *wrap(tn_buffer_desc desc)
{
    desc.size = sizeof desc;
    return tn_from_primitive(tn_primitive_wrap(cpu, &desc), tn_device_backend(cpu),
                             tn_dtype_kind(desc.dtype));
}

TEST(a_wrapped_buffers_deleter_runs_once_after_its_last_view)
{
    int32_t data[] = {1, 2, 3, 4};
    int calls = 0;
    tn_tensor *x = wrap((tn_buffer_desc){.dtype = TN_I32,
                                         .buffer = data,
                                         .bytes = sizeof data,
                                         .shape = TN_SHAPE(2),
                                         .strides = (int64_t[]){-2},
                                         .offset = 3,
                                         .read_only = true,
                                         .deleter = count_call,
                                         .context = &calls});
    tn_tensor *view = tn_flip(x, TN_ALL_AXES);
    tn_release(x);
    tn_scope *scope = tn_scope_begin();
    assert_values(view, 2, 4);
    assert_fails(tn_assign(view, tn_zeros_like(view)), TN_ERR_READ_ONLY, "read-only");
    assert_ok(tn_scope_end(scope));
    assert_int_equal(calls, 0);
    tn_release(view);
    assert_int_equal(calls, 1);
}

TEST(a_layout_outside_its_buffer_is_refused_and_stays_the_callers)
{
    int32_t data[5] = {0};
    int calls = 0;
    const tn_buffer_desc good = {.dtype = TN_I32,
                                 .buffer = data,
                                 .bytes = 16,
                                 .shape = TN_SHAPE(2, 2),
                                 .deleter = count_call,
                                 .context = &calls};
    static const int64_t strides[][2] = {{3, 1}, {-1, 1}, {INT64_MAX, INT64_MAX}, {INT64_MIN, 1}};
    tn_buffer_desc bad = good;
    for (size_t i = 0; i < COUNT_OF(strides); i++) {
        bad.strides = strides[i];
        assert_refused(wrap(bad), TN_ERR_SHAPE, "does not fit a buffer of 16 bytes");
    }
    bad = good;
    bad.offset = 1;
    assert_refused(wrap(bad), TN_ERR_SHAPE, "offset 1");
    bad = good;
    bad.buffer = (char *)data + 1;
    assert_refused(wrap(bad), TN_ERR_INVALID_ARGUMENT, "multiple of 4");
    bad.buffer = NULL;
    assert_refused(wrap(bad), TN_ERR_INVALID_ARGUMENT, "NULL");
    assert_refused(tn_primitive_wrap(cpu, &good), TN_ERR_INVALID_ARGUMENT, "size");
    assert_int_equal(calls, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_dispatch_tensor_becomes_only_its_own_kind),
        FIXTURE_TEST(a_bridge_must_agree_in_tag_and_dtype),
        FIXTURE_TEST(a_primitive_checks_the_backend_and_then_the_kind),
        FIXTURE_TEST(backends_of_one_name_in_two_runtimes_are_told_apart),
        FIXTURE_TEST(a_primitive_is_the_tensors_own_memory_and_layout),
        FIXTURE_TEST(a_wrapped_buffers_deleter_runs_once_after_its_last_view),
        FIXTURE_TEST(a_layout_outside_its_buffer_is_refused_and_stays_the_callers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
