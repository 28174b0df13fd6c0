/* Identities, slices, overlap and the passing of time, which no public function shows. */
#include "core/remote/fixture.h"

/* The core has macros of these names too. */
#undef COUNT_OF
#undef fail

#include "runtime/memory/allocator.h"
#include "tensor/handle.h"
#include "tensor/overlap.h"
#include "tensor/version.h"

#include <pthread.h>
#include <stdlib.h>

static tn_tensor *slice_of(const tn_tensor *parent, size_t offset, tn_dtype dtype, int64_t count)
{
    storage *slice = storage_slice(parent->storage, offset, tn_dtype_bytes(dtype, count));
    return slice ? tensor_on_storage(parent->device, slice, dtype, 1, &count) : NULL;
}

static void *identity_of_new_storage(void *identity)
{
    storage *fresh = storage_new(this_thread(), cpu, 4);
    *(uint64_t *)identity = storage_identity(fresh);
    storage_release(this_thread(), fresh);
    return NULL;
}

TEST(an_identity_is_never_reused_although_its_record_is)
{
    enum { COUNT = 8 };
    uint64_t identities[COUNT];
    tn_release(tn_empty(TN_SHAPE(1), ON(cpu, TN_F32)));
    tn_tensor *x = tn_empty(TN_SHAPE(1), ON(cpu, TN_F32));
    const storage *record = x->storage;
    identities[0] = storage_identity(x->storage);
    tn_release(tn_clone(x));
    assert_int_equal(storage_identity(x->storage), identities[0]);
    tn_release(x);
    x = tn_empty(TN_SHAPE(1), ON(cpu, TN_F32));
    assert_ptr_equal(x->storage, record);
    identities[1] = storage_identity(x->storage);
    identities[2] = storage_identity(slice_of(x, 0, TN_F32, 1)->storage);
    for (int i = 3; i < COUNT; i++) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, identity_of_new_storage, &identities[i]) == 0);
        pthread_join(thread, NULL);
    }
    for (int i = 0; i < COUNT; i++) {
        require(identities[i] != 0);
        for (int j = 0; j < i; j++) {
            require(identities[i] != identities[j]);
        }
    }
}

TEST(a_slice_reads_and_writes_its_own_range_on_any_device)
{
    fixture_open("fallback = allow", "kernels = true");
    tn_device *devices[] = {cpu, remote};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        tn_tensor *parent = counting(devices[i], TN_F32, TN_SHAPE(8));
        tn_tensor *middle = slice_of(parent, 8, TN_F32, 4);
        tn_tensor *inner = slice_of(middle, 4, TN_F32, 2);
        assert_values(middle, 2, 3, 4, 5);
        assert_values(tn_add(inner, inner), 6, 8);
        assert_values(tn_sum(tn_reshape(middle, TN_SHAPE(2, 2)), TN_AXES(0), false), 6, 8);
        assert_ok(tn_assign(inner, tn_neg(inner)));
        assert_ok(tn_assign(slice_of(parent, 16, TN_F32, 4), middle)); /* they overlap */
        assert_values(parent, 0, 1, 2, -3, 2, -3, -4, 5);
    }
}

TEST(a_slice_keeps_its_parent_alive_and_then_lets_it_go)
{
    tn_tensor *parent = counting(remote, TN_F32, TN_SHAPE(8));
    tn_tensor *middle = slice_of(parent, 8, TN_F32, 4);
    tn_tensor *inner = slice_of(middle, 4, TN_F32, 2);
    require(!storage_is_sole(parent->storage) && !storage_is_sole(inner->storage));
    tn_release(parent);
    tn_release(middle);
    assert_ok(tn_device_trim(remote));
    assert_values(inner, 3, 4);
    require(storage_is_sole(inner->storage));
    long buffers = seen->buffers;
    tn_release(inner);
    assert_ok(tn_device_trim(remote));
    require(seen->buffers < buffers);
}

TEST(a_slice_must_fit_and_be_aligned_and_is_read_only_like_its_parent)
{
    static float values[4];
    tn_buffer_desc desc = {.size = sizeof desc,
                           .dtype = TN_F32,
                           .buffer = values,
                           .bytes = sizeof values,
                           .shape = TN_SHAPE(4),
                           .read_only = true};
    const tn_tensor *parent = (tn_tensor *)tn_primitive_wrap(cpu, &desc);
    assert_refused(slice_of(parent, 8, TN_F32, 3), TN_ERR_INVALID_ARGUMENT, "within 16 bytes");
    assert_refused(slice_of(parent, SIZE_MAX, TN_U8, 2), TN_ERR_INVALID_ARGUMENT, "within 16");
    assert_refused(slice_of(parent, 2, TN_F32, 1), TN_ERR_INVALID_ARGUMENT, "not aligned for f32");
    assert_refused(slice_of(parent, 4, TN_F6E2M3, 4), TN_ERR_INVALID_ARGUMENT, "not aligned");
    assert_refused(
        tensor_on_storage(cpu, storage_slice(parent->storage, 0, 4), TN_F32, 1, (int64_t[]){2}),
        TN_ERR_SHAPE, "does not fit");
    tn_tensor *slice = slice_of(parent, 3, TN_F6E2M3, 4);
    require(slice && slice->view.offset == 4 && !tn_tensor_is_writable(slice));
}

TEST(a_write_through_any_slice_changes_the_version_of_all)
{
    tn_tensor *parent = counting(cpu, TN_F32, TN_SHAPE(4));
    tn_tensor *all[] = {parent, slice_of(parent, 0, TN_F32, 4), slice_of(parent, 4, TN_F32, 2)};
    for (size_t written = 0; written < COUNT_OF(all); written++) {
        for (size_t watched = 0; watched < COUNT_OF(all); watched++) {
            uint64_t before = tensor_version(all[watched]);
            assert_ok(tn_assign(all[written], tn_zeros_like(all[written])));
            require(tensor_version(all[watched]) > before);
        }
    }
}

TEST(a_slice_is_handed_out_at_its_offset)
{
    tn_tensor *parent = counting(cpu, TN_F32, TN_SHAPE(8));
    const float *start = address_of(parent);
    struct DLManagedTensorVersioned *exported = tn_to_dlpack(slice_of(parent, 8, TN_F32, 2));
    assert_ptr_equal(address_of(tn_from_dlpack(exported, ON(cpu, TN_F32))), start + 2);
    tn_host_buffer *copy = tn_into_host_buffer(slice_of(parent, 8, TN_F32, 2));
    const float *copied = tn_host_buffer_data(copy, TN_F32);
    require(copied != start + 2 && copied[0] == 2);
    tn_host_buffer_release(copy);

    tn_tensor *slice = slice_of(counting(remote, TN_F32, TN_SHAPE(8)), 8, TN_F32, 2);
    tn_primitive_info info = {.size = sizeof info};
    assert_ok(tn_primitive_describe(
        tn_into_primitive(slice, tn_device_backend(remote), TN_BRIDGE_FLOAT), &info));
    assert_int_equal(info.offset, 2);
    assert_int_equal(info.buffer_bytes, 16);
}

TEST(overlap_goes_by_ranges_through_slices_and_quantized_parts)
{
    fixture_open("fallback = allow", "");
    tn_device *devices[] = {cpu, remote};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        tn_tensor *x = counting(devices[i], TN_F32, TN_SHAPE(8));
        tn_tensor *front = slice_of(x, 0, TN_F32, 4);
        require(tensors_may_overlap(front, x));
        require(tensors_may_overlap(front, slice_of(x, 15, TN_U8, 2)));
        require(!tensors_may_overlap(front, slice_of(x, 16, TN_U8, 2)));
        require(!tensors_may_overlap(front, tn_slice(x, 0, 4, 8, 1)));
        require(!tensors_may_overlap(x, tn_slice(x, 0, 2, 2, 1)));
        require(!tensors_may_overlap(x, tn_phantom(TN_SHAPE(8), ON(devices[i], TN_F32))));
        tn_tensor *q = tn_quantize(x, TN_SCHEME_Q8, 0);
        require(tensors_may_overlap(q, tn_quantized_scales(q)));
        require(tensors_may_overlap(tn_quantized_values(q), q));
        require(tensors_may_overlap(q, q) && !tensors_may_overlap(x, q));
    }
}

/* Moves the cache's clocks back, as if the program had slept. */
static void let_seconds_pass(cache *of, int64_t seconds)
{
    const int64_t time = seconds * 1000000000;
    of->period_began -= time;
    shard_of(of, this_thread())->reported_at -= time;
    for (pool_class *each = of->classes; each < of->classes + CLASS_COUNT; each++) {
        for (cache_entry *entry = each->list; entry; entry = entry->next) {
            entry->idle_since -= time;
        }
    }
}

TEST(a_burst_leaves_the_cache_of_a_program_that_then_makes_a_tensor_a_second)
{
    static const int64_t sizes[] = {4, 1024, 100000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (int j = 0; j < 1000; j++) {
            tn_release(tn_empty(TN_SHAPE(4), ON(remote, TN_U8)));
        }
        tn_release(tn_empty(TN_SHAPE(1 << 22), ON(remote, TN_U8)));
        for (int second = 1; second <= 11; second++) {
            require(second > 5 || seen->bytes >= 1 << 22);
            let_seconds_pass(&remote->stream->cache, 1);
            tn_release(tn_empty(TN_SHAPE(sizes[i]), ON(remote, TN_U8)));
        }
        require(seen->bytes < 1 << 22);
        fixture_open("", "");
    }
}

TEST(views_that_interleave_overlap_only_if_they_share_an_element)
{
    unsigned short seed[3] = {1, 2, 3};
    int apart = 0;
    tn_tensor *all = counting(cpu, TN_I16, TN_SHAPE(3, 4, 6));
    for (int trial = 0; trial < 2000; trial++) {
        tn_scope *temporaries = tn_scope_begin();
        tn_tensor *views[] = {all, all};
        for (int i = 0; i < 6; i++) {
            int64_t size = tn_tensor_dim(all, i / 2);
            int64_t step = (int64_t[]){1, 1, 2, 3, -1, -2}[nrand48(seed) % 6];
            int64_t length = 1 + nrand48(seed) % size;
            views[i % 2] = tn_slice(tn_slice(views[i % 2], i / 2, nrand48(seed) % size, size, 1),
                                    i / 2, 0, length, step < 0 ? -step : step);
            views[i % 2] = step < 0 ? tn_flip(views[i % 2], TN_AXES(i / 2)) : views[i % 2];
        }
        tn_scalar shares;
        tn_tensor *pairs =
            tn_eq(tn_reshape(views[0], TN_SHAPE(-1, 1)), tn_reshape(views[1], TN_SHAPE(-1)));
        assert_ok(tn_to_scalar(tn_any(pairs, TN_ALL_AXES, false), &shares));
        bool may_overlap = tensors_may_overlap(views[0], views[1]);
        require(may_overlap || !shares.integer);
        apart += !may_overlap;
        assert_ok(tn_scope_end(temporaries));
    }
    require(apart > 0);
    require(!tensors_may_overlap(tn_slice(all, 2, 0, 3, 1), tn_slice(all, 2, 3, 6, 1)));
    require(!tensors_may_overlap(tn_slice(all, 2, 0, 6, 2), tn_slice(all, 2, 1, 6, 2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_identity_is_never_reused_although_its_record_is),
        FIXTURE_TEST(a_slice_reads_and_writes_its_own_range_on_any_device),
        FIXTURE_TEST(a_slice_keeps_its_parent_alive_and_then_lets_it_go),
        FIXTURE_TEST(a_slice_must_fit_and_be_aligned_and_is_read_only_like_its_parent),
        FIXTURE_TEST(a_write_through_any_slice_changes_the_version_of_all),
        FIXTURE_TEST(a_slice_is_handed_out_at_its_offset),
        FIXTURE_TEST(overlap_goes_by_ranges_through_slices_and_quantized_parts),
        FIXTURE_TEST(views_that_interleave_overlap_only_if_they_share_an_element),
        FIXTURE_TEST(a_burst_leaves_the_cache_of_a_program_that_then_makes_a_tensor_a_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
