/* A process forks while another of its threads runs a model. */
#include "dense_model.h"
#include "support/expect.h"
#include "support/sandbox.h"
#include "support/threads.h"

#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static tn_device *device;

/* Whether a child of this process comes to run new shapes as a program. */
static bool child_compiles(tn_onnx_model *model)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        const uint64_t before = model_info(model).programs_compiled;
        for (int run = 0; run < 200 && model_info(model).programs_compiled == before; run++) {
            if (!dense_model_is_right(model, device, 1000000, run)) {
                _exit(2);
            }
        }
        _exit(model_info(model).programs_compiled == before);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static atomic_bool has_finished_forking;

static bool fork_or_compile(int number, void *model)
{
    bool right = true;
    for (int round = 0; number == 0 && round < 20 && right; round++) {
        right = child_compiles(model);
    }
    has_finished_forking = has_finished_forking || number == 0;
    for (long run = 0; right && !has_finished_forking; run++) {
        right = dense_model_is_right(model, device, run / 2 * 20, run);
    }
    return right;
}

/* The other thread compiles in every second run. */
TEST(a_child_of_fork_does_not_wait_for_its_parents_threads)
{
    tn_runtime *runtime = sandbox_runtime("[backend.cpu]\nthreads = 2\n");
    device = tn_runtime_device(runtime, "cpu");
    tn_onnx_model *model = dense_model_open(device, 200);
    assert_on_threads(2, fork_or_compile, model);
    tn_onnx_close(model);
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_of_fork_does_not_wait_for_its_parents_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
