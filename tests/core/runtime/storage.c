/* Identities, overlap and the passing of time, which no public function shows. */
#include "core/remote/fixture.h"

/* The core has macros of these names too. */
#undef COUNT_OF
#undef fail

#include "runtime/memory/allocator.h"
#include "tensor/handle.h"
#include "tensor/overlap.h"

#include <pthread.h>
#include <stdlib.h>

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
    for (int i = 2; i < COUNT; i++) {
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

TEST(overlap_goes_by_ranges_through_slices_and_quantized_parts)
{
    fixture_open("fallback = allow", "");
    tn_device *devices[] = {cpu, remote};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        tn_tensor *x = counting(devices[i], TN_F32, TN_SHAPE(8));
        tn_tensor *front = tn_slice(x, 0, 0, 4, 1);
        require(tensors_may_overlap(front, x));
        require(tensors_may_overlap(front, tn_slice(x, 0, 3, 5, 1)));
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
        FIXTURE_TEST(overlap_goes_by_ranges_through_slices_and_quantized_parts),
        FIXTURE_TEST(views_that_interleave_overlap_only_if_they_share_an_element),
        FIXTURE_TEST(a_burst_leaves_the_cache_of_a_program_that_then_makes_a_tensor_a_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
