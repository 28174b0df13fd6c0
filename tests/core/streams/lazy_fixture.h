/* The core's fixture, with the lazy backend and two further streams of its first device. */
#ifndef TESTS_LAZY_FIXTURE_H
#define TESTS_LAZY_FIXTURE_H

#include "core/remote/fixture.h"
#include "lazy.h"

extern tn_device *lazy, *second, *third;
extern lazy_state *counts;

/* Closing fails if the core freed memory that was in use. */
int lazy_set_up(void **state);
int lazy_tear_down(void **state);

#define LAZY_TEST(name) cmocka_unit_test_setup_teardown(name, lazy_set_up, lazy_tear_down)

/* Four f32 elements of one value, whose upload is queued. */
tn_tensor *four(tn_device *device, float value);

#define assert_four(tensor, value) assert_values(tensor, value, value, value, value)

#endif
