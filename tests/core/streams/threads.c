/* Threads with a stream each share tensors, while streams come and go. */
#include "lazy_fixture.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 200 };

static tn_tensor *shared;
static _Atomic(tn_tensor *) passed;
static atomic_int wrong;

static bool is_all(const tn_tensor *x, float expected)
{
    float values[4] = {0};
    return tn_to_bytes(x, values, sizeof values) == TN_OK && values[0] == expected &&
           values[3] == expected;
}

/* Each round leaves a result for whichever thread comes next, and uses the one that it finds. */
static void *work(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        tn_scope *scope = tn_scope_begin();
        tn_device *own = tn_device_new_stream(lazy);
        tn_tensor *weight = tn_to_device(shared, own);
        tn_tensor *found = atomic_exchange(&passed, tn_keep(tn_add(weight, weight)));
        tn_tensor *sum = tn_add(tn_to_device(found, own), weight);
        tn_release(found);
        wrong += !is_all(sum, 3);
        wrong += round % 50 == 0 && tn_device_trim(own) != TN_OK;
        wrong += tn_scope_end(scope) != TN_OK;
        tn_device_release_stream(own);
    }
    return unused;
}

TEST(threads_hand_tensors_to_each_other)
{
    shared = four(lazy, 1);
    passed = tn_keep(four(second, 2));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, work, NULL), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    tn_release(passed);
    assert_int_equal(wrong, 0);
    require(counts->streams <= 3 + THREADS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {LAZY_TEST(threads_hand_tensors_to_each_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
