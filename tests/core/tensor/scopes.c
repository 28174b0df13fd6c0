#include "core/remote/fixture.h"

#include <pthread.h>

static tn_tensor *one_buffer(void)
{
    return tn_empty(TN_SHAPE(64), ON(remote, TN_U8));
}

static uint64_t buffers_in_use(void)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(remote, &stats));
    return stats.in_use / 64;
}

TEST(a_scope_frees_what_was_neither_released_nor_kept)
{
    tn_backend *backend = tn_device_backend(remote);
    tn_scope *scope = tn_scope_begin();
    one_buffer();
    tn_release(one_buffer());
    tn_into_dispatch(one_buffer());
    tn_into_primitive(one_buffer(), backend, TN_BRIDGE_INT);
    tn_tensor *tensor = tn_keep(one_buffer());
    tn_dispatch_tensor *dispatch = tn_dispatch_keep(tn_into_bridge(one_buffer()).dispatch);
    tn_primitive *primitive =
        tn_primitive_keep(tn_into_primitive(one_buffer(), backend, TN_BRIDGE_INT));
    assert_int_equal(buffers_in_use(), 6);
    assert_ok(tn_scope_end(scope));
    assert_int_equal(buffers_in_use(), 3);
    tn_release(tensor);
    tn_dispatch_release(dispatch);
    tn_primitive_release(primitive);
    assert_int_equal(buffers_in_use(), 0);
}

TEST(escape_moves_one_scope_out_from_the_handles_own)
{
    tn_scope *outer = tn_scope_begin();
    tn_tensor *early = one_buffer();
    tn_scope *inner = tn_scope_begin();
    tn_escape(one_buffer());
    tn_escape(early);
    one_buffer();
    assert_ok(tn_scope_end(inner));
    assert_int_equal(buffers_in_use(), 2);
    assert_ok(tn_scope_end(outer));
    assert_int_equal(buffers_in_use(), 1);
}

TEST(ending_a_scope_ends_those_inside_it_and_none_ends_twice)
{
    tn_scope *outer = tn_scope_begin();
    tn_scope *inner = tn_scope_begin();
    one_buffer();
    assert_ok(tn_scope_end(outer));
    assert_int_equal(buffers_in_use(), 0);
    tn_scope *later = tn_scope_begin();
    assert_fails(tn_scope_end(inner), TN_ERR_INVALID_ARGUMENT, "ended already");
    assert_fails(tn_scope_end(outer), TN_ERR_INVALID_ARGUMENT, "ended already");
    assert_ok(tn_scope_end(later));
}

static void *try_to_end(void *scope)
{
    tn_scope_begin();
    one_buffer();
    return tn_scope_end(scope) == TN_ERR_INVALID_ARGUMENT ? scope : NULL;
}

TEST(a_scope_is_its_threads_and_ends_with_it)
{
    pthread_t thread;
    void *refused = NULL;
    tn_scope *scope = tn_scope_begin();
    require(pthread_create(&thread, NULL, try_to_end, scope) == 0 &&
            pthread_join(thread, &refused) == 0);
    assert_non_null(refused);
    assert_int_equal(buffers_in_use(), 0);
    assert_ok(tn_scope_end(scope));
}

TEST(a_clone_and_a_view_keep_the_storage)
{
    tn_tensor *x = one_buffer();
    tn_tensor *clone = tn_clone(x);
    tn_tensor *view = tn_slice(x, 0, 1, 2, 1);
    tn_release(x);
    tn_release(clone);
    assert_int_equal(buffers_in_use(), 1);
    tn_release(view);
    assert_int_equal(buffers_in_use(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_scope_frees_what_was_neither_released_nor_kept),
        FIXTURE_TEST(escape_moves_one_scope_out_from_the_handles_own),
        FIXTURE_TEST(ending_a_scope_ends_those_inside_it_and_none_ends_twice),
        FIXTURE_TEST(a_scope_is_its_threads_and_ends_with_it),
        FIXTURE_TEST(a_clone_and_a_view_keep_the_storage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
