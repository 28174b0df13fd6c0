/* DLPack on devices whose memory is not the host's. */
#include "offer.h"
#include "support/sandbox.h"

enum { CARD_TYPE = 12, OLD_TYPE = 10, FLAT_TYPE = 40, SHARED_TYPE = 41 };

static offer sample;

static tn_device *device(const char *spec)
{
    return tn_runtime_device(tn_runtime_default(), spec);
}

static int open_cards(void **state __attribute__((unused)))
{
    const char *library = "library = " BUILD_DIR "/tests/libdlpack-card.so";
    tn_runtime *runtime = sandbox_runtime(
        "[tenon]\ndevice = bare\n[backend.bare]\n%s\n"
        "[backend.card]\n%s\ndlpack_type = %d\n"
        "[backend.old]\n%s\ndlpack_type = %d\n"
        "[backend.flat]\n%s\ndlpack_type = %d\nshared_type = %d\naddresses = 1\n",
        library, library, CARD_TYPE, library, OLD_TYPE, library, FLAT_TYPE, SHARED_TYPE);
    tn_status status = tn_runtime_set_default(runtime);
    tn_runtime_release(runtime);
    return status != TN_OK;
}

static tn_dl_tensor *offer_on_card(int32_t id)
{
    tn_dl_tensor *from = offer_init(&sample);
    from->device_type = CARD_TYPE, from->device_id = id;
    return from;
}

TEST(an_export_waits_and_keeps_the_offset_apart_from_the_handle)
{
    offer_init(&sample);
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = tn_from_bytes(sample.values, sizeof sample.values, TN_SHAPE(6),
                                 TN_OPTIONS(.device = device("card:1")));
    const int *pending = tn_backend_extension(tn_tensor_backend(x), "card.pending");
    require(pending && *pending > 0);
    tn_dl_versioned *out = (tn_dl_versioned *)tn_to_dlpack(tn_slice(x, 0, 4, 1, -1));
    require(out && *pending == 0);
    assert_int_equal(out->dl_tensor.device_type, CARD_TYPE);
    assert_int_equal(out->dl_tensor.device_id, 1);
    assert_int_equal(out->dl_tensor.byte_offset, 4 * sizeof(float));

    tn_tensor *back = tn_from_dlpack((struct DLManagedTensorVersioned *)out, NULL);
    assert_ptr_equal(tn_tensor_device(back), device("card:1"));
    assert_holds(back, 4, 3, 2);
    tn_scope_end(scope);
}

/* The first says so, and DLPack defines the second's type as having addresses. */
TEST(an_address_has_the_offset_folded_in)
{
    offer_init(&sample);
    for (int i = 0; i < 2; i++) {
        tn_scope *scope = tn_scope_begin();
        tn_tensor *x = tn_from_bytes(sample.values, sizeof sample.values, TN_SHAPE(6),
                                     TN_OPTIONS(.device = device(i ? "old:1" : "flat:1")));
        tn_dl_versioned *out = (tn_dl_versioned *)tn_to_dlpack(tn_slice(x, 0, 4, 1, -1));
        require(out);
        assert_int_equal(out->dl_tensor.byte_offset, 0);
        require(*(float *)out->dl_tensor.data == 4);
        assert_holds(tn_from_dlpack((struct DLManagedTensorVersioned *)out, NULL), 4, 3, 2);
        tn_scope_end(scope);
    }
    tn_dl_tensor *from = offer_init(&sample);
    from->device_type = FLAT_TYPE, from->data = (char *)from->data + 2;
    assert_offer_refused(&sample, NULL, TN_ERR_INVALID_ARGUMENT, "a multiple of 4");
}

TEST(shared_memory_goes_to_the_named_device_or_to_that_of_its_id)
{
    for (int named = 0; named < 2; named++) {
        offer_on_card(named ? 0 : 1)->device_type = SHARED_TYPE;
        tn_tensor *x = offer_import(&sample, named ? TN_OPTIONS(.device = device("flat:1")) : NULL);
        assert_ptr_equal(tn_tensor_device(x), device("flat:1"));
        assert_holds(x, 0, 1, 2, 3, 4, 5);
    }
    offer_on_card(0)->device_type = SHARED_TYPE;
    assert_offer_refused(&sample, TN_OPTIONS(.device = device("card")), TN_ERR_DEVICE_MISMATCH,
                         "type 41");
}

TEST(without_streams_an_export_for_one_waits_unless_it_is_unordered)
{
    offer_init(&sample);
    tn_tensor *x = tn_from_bytes(sample.values, sizeof sample.values, TN_SHAPE(6),
                                 TN_OPTIONS(.device = device("card")));
    const int *pending = tn_backend_extension(tn_tensor_backend(x), "card.pending");
    struct DLManagedTensor *unordered = tn_to_dlpack_unversioned_on_stream(x, TN_DL_UNORDERED);
    require(unordered && *pending > 0);
    struct DLManagedTensorVersioned *ordered = tn_to_dlpack_on_stream(x, NULL);
    require(ordered && *pending == 0);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a number that is no stream */
    assert_refused(tn_to_dlpack_on_stream(x, (void *)-2), TN_ERR_INVALID_ARGUMENT, "got -2");
    tn_release(x);
    tn_clear_error();
    assert_holds(tn_from_dlpack(ordered, NULL), 0, 1, 2, 3, 4, 5);
    assert_holds(tn_from_dlpack_unversioned(unordered, NULL), 0, 1, 2, 3, 4, 5);
    assert_int_equal(tn_last_status(), TN_OK);
}

TEST(host_memory_goes_to_the_cpu_whatever_the_default_device)
{
    offer_init(&sample);
    tn_clear_error();
    tn_tensor *x = offer_import(&sample, NULL);
    assert_ptr_equal(tn_tensor_device(x), device("cpu"));
    assert_int_equal(tn_last_status(), TN_OK);
    tn_release(x);
}

TEST(memory_is_never_copied_to_a_named_device)
{
    offer_init(&sample);
    assert_offer_refused(&sample, TN_OPTIONS(.device = device("card")), TN_ERR_DEVICE_MISMATCH,
                         "expected memory of card:0, got DLPack device type 1");
    offer_on_card(1);
    assert_offer_refused(&sample, TN_OPTIONS(.device = device("card")), TN_ERR_DEVICE_MISMATCH,
                         "id 1");
    offer_on_card(2);
    assert_offer_refused(&sample, NULL, TN_ERR_NO_DEVICE, "type 12, id 2");
}

TEST(a_view_stays_within_its_handle)
{
    offer_on_card(0);
    sample.strides[0] = -3;
    assert_offer_refused(&sample, NULL, TN_ERR_FORMAT, "leave the memory");
    offer_on_card(0)->byte_offset = 2;
    assert_offer_refused(&sample, NULL, TN_ERR_FORMAT, "whole f32 elements");
}

TEST(a_device_without_a_dlpack_type_takes_no_part)
{
    tn_tensor *x = tn_ones(TN_SHAPE(2), NULL);
    assert_refused(tn_to_dlpack(x), TN_ERR_UNSUPPORTED_OP, "bare:0");
    tn_release(x);
    offer_init(&sample)->device_type = 0;
    assert_offer_refused(&sample, NULL, TN_ERR_NO_DEVICE, "type 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_export_waits_and_keeps_the_offset_apart_from_the_handle),
        cmocka_unit_test(an_address_has_the_offset_folded_in),
        cmocka_unit_test(shared_memory_goes_to_the_named_device_or_to_that_of_its_id),
        cmocka_unit_test(without_streams_an_export_for_one_waits_unless_it_is_unordered),
        cmocka_unit_test(host_memory_goes_to_the_cpu_whatever_the_default_device),
        cmocka_unit_test(memory_is_never_copied_to_a_named_device),
        cmocka_unit_test(a_view_stays_within_its_handle),
        cmocka_unit_test(a_device_without_a_dlpack_type_takes_no_part),
    };
    return cmocka_run_group_tests(tests, open_cards, NULL);
}
