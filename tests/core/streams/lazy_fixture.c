#include "lazy_fixture.h"

tn_device *lazy, *second, *third;
lazy_state *counts;

static tn_scope *scope;

int lazy_set_up(void **state)
{
    (void)state;
    fixture_open("", "[backend.lazy]\nlibrary = " BUILD_DIR "/tests/liblazy.so\n"
                     "[backend.unsynced]\nlibrary = " BUILD_DIR "/tests/liblazy-without-sync.so");
    lazy = tn_runtime_device(runtime, "lazy");
    second = tn_device_new_stream(lazy);
    third = tn_device_new_stream(lazy);
    counts = (lazy_state *)tn_backend_extension(tn_device_backend(lazy), "lazy.state");
    scope = tn_scope_begin();
    require(third && counts && scope);
    return 0;
}

int lazy_tear_down(void **state)
{
    counts->countdown = 0;
    assert_ok(tn_scope_end(scope));
    assert_ok(tn_device_trim(lazy));
    assert_ok(tn_device_trim(tn_runtime_device(runtime, "lazy:1")));
    assert_int_equal(counts->buffers, 0);
    assert_int_equal(counts->pinned, 0);
    assert_int_equal(counts->freed_in_use, 0);
    return fixture_tear_down(state);
}

tn_tensor *four(tn_device *device, float value)
{
    const float values[] = {value, value, value, value};
    return tn_from_bytes(values, sizeof values, TN_SHAPE(4), ON(device, TN_F32));
}
