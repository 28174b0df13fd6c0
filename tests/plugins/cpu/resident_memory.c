/* What a trim frees leaves the process, and a loop that only replaces buffers keeps its pages. */
#include <pthread.h>
#include <sys/resource.h>

#include "cpu_device.h"
#include "support/footprint.h"

#define MIB ((int64_t)1 << 20)

static tn_device *device;

static tn_tensor *filled(int64_t bytes)
{
    return tn_ones(TN_SHAPE(bytes), TN_OPTIONS(.device = device, .dtype = TN_U8));
}

/* Makes and releases 96 MiB of tensors of one size. The one that it returns is made after them. */
static void *burst(void *size)
{
    const int64_t bytes = *(const int64_t *)size;
    tn_scope *scope = tn_scope_begin();
    for (int64_t made = 0; made < 96 * MIB; made += bytes) {
        filled(bytes);
    }
    tn_tensor *survivor = tn_keep(filled(bytes));
    return tn_scope_end(scope) == TN_OK ? survivor : NULL;
}

TEST(a_trim_returns_buffers_of_any_size_from_any_thread)
{
    int64_t sizes[] = {1000, 5000, 80000, 1500000, 3 * MIB};
    device = open_cpu("threads = 1");
    const int64_t before = resident_bytes();
    require(before > 0);
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        void *survivor = NULL;
        pthread_t thread;
        if (i % 2 == 0) {
            survivor = burst(&sizes[i / 2]);
        } else {
            require(pthread_create(&thread, NULL, burst, &sizes[i / 2]) == 0);
            require(pthread_join(thread, &survivor) == 0);
        }
        require(survivor);
        assert_ok(tn_device_trim(device));
        assert_in_range(resident_bytes(), 0, before + 20 * MIB);
        tn_release(survivor);
    }
}

TEST(a_trim_returns_the_workspace_of_blas)
{
    device = open_cpu("threads = 1\nisa = baseline");
    const tn_options *f64 = TN_OPTIONS(.device = device, .dtype = TN_F64);
    tn_tensor *a = tn_ones(TN_SHAPE(512, 512), f64);
    const int64_t before = resident_bytes();
    require(before > 0);
    for (int round = 0; round < 2; round++) {
        tn_tensor *product = tn_matmul(a, a);
        require(product);
        tn_release(product);
        assert_ok(tn_device_trim(device));
        assert_in_range(resident_bytes(), 0, before + MIB / 2);
    }
    tn_release(a);
}

static long page_faults(void)
{
    struct rusage usage;
    require(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_minflt;
}

TEST(a_loop_that_frees_what_it_allocates_keeps_its_pages)
{
    enum { ROUNDS = 1000 };
    device = open_cpu("threads = 1");
    /* Only one of the two sizes fits, so each allocation frees the other. */
    assert_ok(tn_device_set_memory_limit(device, 70000));
    long before = 0;
    for (int round = -10; round < ROUNDS; round++) {
        before = round == 0 ? page_faults() : before;
        tn_tensor *tensor = filled(round % 2 ? 24000 : 60000);
        tn_memory_stats stats = {.size = sizeof stats};
        require(tensor && tn_device_memory_stats(device, &stats) == TN_OK);
        require(stats.cached == 0 && stats.in_use < 2 * tn_tensor_bytes(tensor));
        tn_release(tensor);
    }
    assert_in_range(page_faults() - before, 0, ROUNDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trim_returns_the_workspace_of_blas),
        cmocka_unit_test(a_loop_that_frees_what_it_allocates_keeps_its_pages),
        cmocka_unit_test(a_trim_returns_buffers_of_any_size_from_any_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
