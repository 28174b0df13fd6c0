/* The stand-in catches the mistakes that it is there to catch. capture_rules.c has those of graphs.
 */
#include <signal.h>

#include "machine/machine.h"
#include "machine/threads.h"
#include "outcome.h"

enum { THREADS = 128, BYTES = THREADS * sizeof(uint32_t) };

typedef enum mistake {
    NO_MISTAKE,
    MISSING_BARRIER,
    DIVERGENT_BARRIER,
    ASSUMED_WARP_SIZE,
    ONE_PAST_THE_END,
    ONE_BEFORE_THE_START,
    HOST_POINTER,
    HOST_READ,
    MISSING_SYNC,
    OVERSIZED_GRID,
    UNKNOWN_KERNEL
} mistake;

typedef struct reverse_args {
    uint32_t *out;
    int64_t mistake;
} reverse_args;

/* Writes the thread numbers backwards, by way of shared memory and a shuffle. */
static void reverse(const void *given)
{
    static uint32_t shared[THREADS];
    const reverse_args *args = given;
    const unsigned thread = sim_now.thread, mask = args->mistake == ASSUMED_WARP_SIZE ? 32 : 1;
    shared[thread] = sim_shuffle_xor(thread, mask) ^ mask;
    if (args->mistake != MISSING_BARRIER && (args->mistake != DIVERGENT_BARRIER || thread < 64)) {
        sim_barrier(__LINE__);
    }
    const int shift = (args->mistake == ONE_PAST_THE_END) - (args->mistake == ONE_BEFORE_THE_START);
    args->out[(int)thread + shift] = shared[THREADS - 1 - thread];
}

__attribute__((visibility("default")))
const sim_kernel sim_kernel_reverse = {reverse, sizeof(reverse_args), THREADS};

/* The exit status is 0 for the right values, 1 for others, and 2 if a call was refused. */
static int try_kernel(int made)
{
    static const char image[] = "reverse";
    static uint32_t on_host[THREADS];
    sim_context *context = sim_primary(SIM_CUDA, 0);
    context->references = 1;
    void *stream = NULL, *module = NULL, *function = NULL;
    uint32_t *buffer = NULL, *pinned = NULL;
    if (sim_stream_create(context, &stream) ||
        sim_allocate(context, BYTES, false, (void **)&buffer) ||
        sim_allocate(context, BYTES, true, (void **)&pinned) ||
        sim_module_load(context, (sim_code){image, sizeof image, "", ""}, &module) ||
        sim_module_find(module, made == UNKNOWN_KERNEL ? "rotate" : "reverse", &function) ||
        sim_launch(context, function, (unsigned[]){made == OVERSIZED_GRID ? 1U << 31 : 1, 1, 1},
                   (unsigned[]){THREADS, 1, 1}, stream,
                   &(reverse_args){made == HOST_POINTER ? on_host : buffer, made}, 0) ||
        sim_copy(context, (sim_side){context, pinned, true}, (sim_side){context, buffer, false},
                 BYTES, stream) ||
        (made != MISSING_SYNC && sim_stream_sync(stream))) {
        return 2;
    }
    const bool right = (made == HOST_READ ? buffer : pinned)[0] == THREADS - 1;
    sim_free(context, buffer, false);
    return !right;
}

TEST(a_correct_kernel_runs)
{
    assert_outcome(try_kernel, NO_MISTAKE, 0, "");
}

TEST(mistakes_in_a_kernel_are_caught)
{
    assert_outcome(try_kernel, MISSING_BARRIER, 1, "");
    assert_outcome(try_kernel, DIVERGENT_BARRIER, -SIGABRT, "same barrier");
    assert_outcome(try_kernel, ASSUMED_WARP_SIZE, -SIGABRT, "warp of 32");
    assert_outcome(try_kernel, ONE_PAST_THE_END, -SIGSEGV, "");
    assert_outcome(try_kernel, ONE_BEFORE_THE_START, -SIGABRT, "byte -4");
}

TEST(mistakes_of_the_host_are_caught)
{
    assert_outcome(try_kernel, HOST_POINTER, -SIGABRT, "host pointer");
    assert_outcome(try_kernel, HOST_READ, -SIGSEGV, "");
    assert_outcome(try_kernel, MISSING_SYNC, 1, "");
    assert_outcome(try_kernel, OVERSIZED_GRID, 2, "");
    assert_outcome(try_kernel, UNKNOWN_KERNEL, 2, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_correct_kernel_runs),
        cmocka_unit_test(mistakes_in_a_kernel_are_caught),
        cmocka_unit_test(mistakes_of_the_host_are_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
