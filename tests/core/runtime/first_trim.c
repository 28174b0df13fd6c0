/* Two threads make a process's first trim at once. That matters where another allocator replaces
 * malloc, as AddressSanitizer's does, since nothing has then set up the C library's own heap. */
#include "support/expect.h"
#include "support/sandbox.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int arrived, trimmed;

/* It spins, because a barrier's wake-up takes longer than the whole trim. */
static void *trim_together(void *device)
{
    arrived++;
    while (arrived < 2) {
    }
    trimmed += tn_device_trim(device) == TN_OK;
    return NULL;
}

static bool two_threads_trim(tn_device *device)
{
    pthread_t other;
    if (pthread_create(&other, NULL, trim_together, device) != 0) {
        return false;
    }
    trim_together(device);
    return pthread_join(other, NULL) == 0 && trimmed == 2;
}

TEST(threads_may_share_the_first_trim)
{
    tn_runtime *runtime = sandbox_runtime("[backend.cpu]\nthreads = 1\n");
    tn_device *cpu = tn_runtime_device(runtime, "cpu");
    require(cpu);
    for (int round = 0; round < 100; round++) {
        int status = -1;
        const pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(two_threads_trim(cpu) ? 0 : 1);
        }
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_may_share_the_first_trim)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
