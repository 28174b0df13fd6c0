/* DLPack on the CPU: what NumPy cannot produce or consume, malformed structs above all. */
#include "offer.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static offer sample;

static const tn_options *on_cpu(tn_dtype dtype)
{
    static tn_options options;
    options = *TN_OPTIONS(.device = tn_runtime_device(tn_runtime_default(), "cpu"), .dtype = dtype);
    return &options;
}

TEST(every_dtype_has_the_code_of_the_specification)
{
    static const uint8_t codes[] = {
        [TN_F64] = 2,     [TN_F32] = 2,     [TN_F16] = 2,     [TN_BF16] = 4,    [TN_F8E4M3] = 10,
        [TN_F8E5M2] = 12, [TN_F8E8M0] = 14, [TN_F6E2M3] = 15, [TN_F6E3M2] = 16, [TN_F4E2M1] = 17,
        [TN_I8] = 0,      [TN_I16] = 0,     [TN_I32] = 0,     [TN_I64] = 0,     [TN_U8] = 1,
        [TN_U16] = 1,     [TN_U32] = 1,     [TN_U64] = 1,     [TN_BOOL] = 6};
    for (tn_dtype dtype = TN_F64; dtype <= TN_BOOL; dtype++) {
        tn_scope *scope = tn_scope_begin();
        tn_tensor *row = tn_slice(tn_ones(TN_SHAPE(3, 4), on_cpu(dtype)), 0, 1, 2, 1);
        tn_dl_versioned *out = (tn_dl_versioned *)tn_to_dlpack(row);
        require(out);
        tn_dl_dtype expected = {codes[dtype], (uint8_t)tn_dtype_bits(dtype),
                                dtype == TN_F4E2M1 ? 2 : 1};
        assert_memory_equal(&out->dl_tensor.dtype, &expected, sizeof expected);
        assert_int_equal(out->major, 1);
        assert_int_equal(out->flags, 0);
        assert_int_equal(out->dl_tensor.strides[1], 1);

        tn_tensor *back = tn_from_dlpack((struct DLManagedTensorVersioned *)out, NULL);
        assert_int_equal(tn_tensor_dtype(back), dtype);
        assert_holds(tn_cast(back, TN_F32), 1, 1, 1, 1);
        tn_scope_end(scope);
    }
}

TEST(an_export_outlives_its_scope)
{
    tn_scope *scope = tn_scope_begin();
    struct DLManagedTensorVersioned *out = tn_to_dlpack(tn_ones(TN_SHAPE(2), on_cpu(TN_F32)));
    tn_scope_end(scope);
    tn_tensor *other = tn_zeros(TN_SHAPE(2), on_cpu(TN_F32));
    assert_holds(tn_from_dlpack(out, NULL), 1, 1);
    tn_release(other);
}

TEST(null_strides_are_row_major)
{
    offer_init(&sample)->strides = NULL;
    assert_holds(offer_import(&sample, NULL), 0, 1, 2, 3, 4, 5);
    assert_int_equal(sample.deletions, 1);
}

TEST(a_byte_offset_and_negative_strides_are_followed)
{
    offer_init(&sample)->byte_offset = 3 * sizeof(float);
    sample.strides[0] = -3;
    assert_holds(offer_import(&sample, NULL), 3, 4, 5, 0, 1, 2);

    offer_init(&sample)->data = &sample.values[5];
    sample.strides[0] = -3, sample.strides[1] = -1;
    assert_holds(offer_import(&sample, NULL), 5, 4, 3, 2, 1, 0);
}

TEST(only_the_sum_of_data_and_offset_must_be_aligned)
{
    tn_dl_tensor *from = offer_init(&sample);
    from->data = (char *)sample.values - 1, from->byte_offset = 1;
    assert_holds(offer_import(&sample, NULL), 0, 1, 2, 3, 4, 5);
    offer_init(&sample)->byte_offset = 1;
    assert_offer_refused(&sample, NULL, TN_ERR_INVALID_ARGUMENT, "a multiple of 4");
}

TEST(what_does_not_matter_is_not_read)
{
    tn_dl_tensor *from = offer_init(&sample);
    sample.shape[0] = 1, sample.strides[0] = INT64_MIN;
    sample.managed.minor = 99, sample.managed.deleter = NULL;
    sample.managed.flags = TN_DL_FLAG_COPIED | TN_DL_FLAG_PADDED;
    from->device_type = 3, from->device_id = 5; /* pinned */
    assert_holds(offer_import(&sample, NULL), 0, 1, 2);

    offer_init(&sample);
    from->ndim = 0, from->shape = from->strides = NULL;
    assert_holds(offer_import(&sample, NULL), 0);

    offer_init(&sample)->data = NULL;
    sample.shape[1] = 0;
    tn_tensor *empty = offer_import(&sample, NULL);
    assert_int_equal(tn_tensor_dim(empty, 0), 2);
    assert_int_equal(sample.deletions, 0);
    tn_release(empty);
    assert_int_equal(sample.deletions, 1);
}

TEST(fp4_with_two_lanes_doubles_the_last_axis)
{
    tn_dl_tensor *from = offer_init(&sample);
    memcpy(sample.values, (uint8_t[]){0x21, 0xf7}, 2);
    from->dtype = (tn_dl_dtype){17, 4, 2};
    sample.shape[1] = sample.strides[0] = 1;
    tn_tensor *pairs = offer_import(&sample, NULL);
    assert_int_equal(tn_tensor_dim(pairs, 0), 2);
    assert_int_equal(tn_tensor_dim(pairs, 1), 2);
    assert_holds(tn_cast(pairs, TN_F32), 0.5F, 1, 6, -6);
    tn_release(pairs);

    offer_init(&sample)->dtype = (tn_dl_dtype){17, 4, 2};
    sample.strides[0] = 4;
    assert_offer_refused(&sample, NULL, TN_ERR_SHAPE, "contiguous");
}

TEST(fp4_is_exported_in_pairs_if_its_last_axis_is_even)
{
    const tn_shape shapes[] = {TN_SHAPE(2, 3, 4), TN_SHAPE(1, 2, 3), TN_SHAPE(2, 0, 2)};
    const int64_t expected[][4] = {{2, 2, 6, 2}, {1, 3, 6, 3}, {2, 1, -1, 1}};
    for (int i = 0; i < 3; i++) {
        tn_scope *scope = tn_scope_begin();
        tn_dl_versioned *out =
            (tn_dl_versioned *)tn_to_dlpack(tn_ones(shapes[i], on_cpu(TN_F4E2M1)));
        require(out);
        const tn_dl_tensor *got = &out->dl_tensor;
        assert_int_equal(got->dtype.lanes, expected[i][0]);
        assert_int_equal(got->shape[2], expected[i][1]);
        require(!got->data || got->strides[0] == expected[i][2]);
        assert_int_equal(got->strides[1], expected[i][3]);
        tn_tensor *back = tn_from_dlpack((struct DLManagedTensorVersioned *)out, NULL);
        assert_ok(tn_tensor_check_shape(back, shapes[i]));
        tn_scope_end(scope);
    }
}

TEST(another_major_version_is_deleted_unread)
{
    /* The struct ends after its deleter, at a page that cannot be read. */
    size_t page = (size_t)sysconf(_SC_PAGESIZE), known = offsetof(tn_dl_versioned, flags);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    memcpy(pages + page - known, &(tn_dl_versioned){.major = 2, .minor = 3}, known);
    assert_refused(tn_from_dlpack((void *)(pages + page - known), NULL), TN_ERR_FORMAT,
                   "expected DLPack 1.x, got 2.3");
    munmap(pages, 2 * page);

    offer_init(&sample);
    sample.managed.major = 0;
    assert_offer_refused(&sample, NULL, TN_ERR_FORMAT, "got 0.0");
}

TEST(a_dtype_that_tenon_lacks_is_refused)
{
    static const tn_dl_dtype foreign[] = {{5, 64, 1}, {2, 32, 4}, {2, 32, 0}, {2, 8, 1},
                                          {8, 8, 1},  {0, 4, 1},  {6, 1, 1},  {2, 0, 1},
                                          {17, 4, 4}, {15, 6, 2}, {255, 8, 1}};
    tn_dl_tensor *from = offer_init(&sample);
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        from->dtype = foreign[i];
        assert_offer_refused(&sample, NULL, TN_ERR_UNSUPPORTED_DTYPE, "no dtype for DLPack code");
    }
    from->dtype = (tn_dl_dtype){15, 6, 1};
    sample.managed.flags = TN_DL_FLAG_PADDED;
    assert_offer_refused(&sample, NULL, TN_ERR_UNSUPPORTED_DTYPE, "expected packed f6e2m3");
}

TEST(a_malformed_layout_is_refused)
{
    tn_dl_tensor *from = offer_init(&sample);
    from->ndim = -1;
    assert_offer_refused(&sample, NULL, TN_ERR_SHAPE, "got -1");
    from->ndim = TN_MAX_RANK + 1;
    assert_offer_refused(&sample, NULL, TN_ERR_SHAPE, "got 17");
    from->shape = NULL;
    assert_offer_refused(&sample, NULL, TN_ERR_FORMAT, "expected a shape");
    from->data = NULL;
    assert_offer_refused(&sample, NULL, TN_ERR_FORMAT, "expected data");
    from->byte_offset = UINT64_MAX;
    assert_offer_refused(&sample, NULL, TN_ERR_FORMAT, "leave the memory");
    sample.shape[0] = -2;
    assert_offer_refused(&sample, NULL, TN_ERR_SHAPE, "-2");
    sample.shape[0] = INT64_MAX;
    assert_offer_refused(&sample, NULL, TN_ERR_SHAPE, "tn_from_dlpack");

    static const int64_t wild[] = {INT64_MAX, INT64_MIN, INT64_MAX / 2, INT64_MIN / 2};
    for (size_t i = 0; i < COUNT_OF(wild); i++) {
        sample.strides[1] = wild[i];
        assert_offer_refused(&sample, NULL, TN_ERR_SHAPE, "more than any memory");
    }
    sample.strides[0] = -((int64_t)1 << 51);
    assert_offer_refused(&sample, NULL, TN_ERR_FORMAT, "leave the memory");
}

TEST(a_dtype_or_kind_in_the_options_is_checked)
{
    offer_init(&sample);
    assert_offer_refused(&sample, on_cpu(TN_F16), TN_ERR_DTYPE_MISMATCH, "f16");
    assert_offer_refused(&sample, TN_OPTIONS(.kind = TN_KIND_INT), TN_ERR_KIND_MISMATCH, "f32");
    assert_offer_refused(&sample, TN_OPTIONS(.device = NULL), TN_ERR_INVALID_ARGUMENT, "NULL");
    assert_holds(offer_import(&sample, on_cpu(TN_F32)), 0, 1, 2, 3, 4, 5);
}

TEST(a_chain_keeps_its_first_error)
{
    tn_tensor *phantom = tn_phantom(TN_SHAPE(2), on_cpu(TN_F32));
    assert_refused(tn_from_dlpack(tn_to_dlpack(phantom), NULL), TN_ERR_PHANTOM, "tn_to_dlpack");
    assert_refused(
        tn_from_dlpack_unversioned(tn_to_dlpack_unversioned(tn_flip(phantom, TN_AXES(4))), NULL),
        TN_ERR_SHAPE, "flip");
    tn_release(phantom);
}

TEST(a_long_chain_of_imports_is_freed_whole)
{
    offer_init(&sample);
    tn_tensor *last = offer_import(&sample, on_cpu(TN_F32));
    for (int i = 0; i < 100000; i++) {
        tn_tensor *next = tn_from_dlpack(tn_to_dlpack(last), NULL);
        tn_release(last);
        last = next;
    }
    require(last);
    assert_int_equal(sample.deletions, 0);
    tn_release(last);
    assert_int_equal(sample.deletions, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dtype_has_the_code_of_the_specification),
        cmocka_unit_test(an_export_outlives_its_scope),
        cmocka_unit_test(null_strides_are_row_major),
        cmocka_unit_test(a_byte_offset_and_negative_strides_are_followed),
        cmocka_unit_test(only_the_sum_of_data_and_offset_must_be_aligned),
        cmocka_unit_test(what_does_not_matter_is_not_read),
        cmocka_unit_test(fp4_with_two_lanes_doubles_the_last_axis),
        cmocka_unit_test(fp4_is_exported_in_pairs_if_its_last_axis_is_even),
        cmocka_unit_test(another_major_version_is_deleted_unread),
        cmocka_unit_test(a_dtype_that_tenon_lacks_is_refused),
        cmocka_unit_test(a_malformed_layout_is_refused),
        cmocka_unit_test(a_dtype_or_kind_in_the_options_is_checked),
        cmocka_unit_test(a_chain_keeps_its_first_error),
        cmocka_unit_test(a_long_chain_of_imports_is_freed_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
