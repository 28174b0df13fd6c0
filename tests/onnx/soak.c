/* Four threads run one model 100,000 times, and what the process holds stays flat. No set of shapes
 * lasts for long or ever comes back, so the model keeps compiling programs and giving them up. */
#include "dense_model.h"
#include "support/expect.h"
#include "support/footprint.h"
#include "support/leftovers.h"
#include "support/sandbox.h"
#include "support/threads.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 4, WARM_UP = 20000, RUNS = 100000, RUNS_PER_SHAPE = 50, RUNS_PER_SAMPLE = 10000 };
enum { KIB = 1024, MIB = 1024 * KIB };

typedef struct sample {
    int64_t heap, resident, descriptors, mappings;
    tn_memory_stats device;
} sample;

static tn_device *device;
static tn_onnx_model *model;
static atomic_long next_run;
static sample busy[RUNS / RUNS_PER_SAMPLE];

static bool take_sample(sample *out)
{
    *out = (sample){heap_bytes(), resident_bytes(), count_descriptors(getpid()), mapping_count(),
                    .device = {.size = sizeof out->device}};
    return out->resident > 0 && out->descriptors > 0 && out->mappings > 0 &&
           tn_device_memory_stats(device, &out->device) == TN_OK;
}

static void print_sample(const char *when, long run, const sample *taken)
{
    printf("%s run %6ld: heap %8" PRId64 ", resident %8" PRId64 ", device %7" PRIu64 " + %7" PRIu64
           " cached, %" PRId64 " descriptors, %" PRId64 " mappings\n",
           when, run, taken->heap, taken->resident, taken->device.in_use, taken->device.cached,
           taken->descriptors, taken->mappings);
}

/* Three sets of shapes are in use at a time, and every tenth run has one of its own. */
static bool run_until(int number, void *end)
{
    (void)number;
    bool right = true;
    for (long run = 0; right && (run = next_run++) < *(const long *)end;) {
        const int64_t k = run % 10 == 9 ? RUNS + run : run / RUNS_PER_SHAPE + run % 3;
        right = dense_model_is_right(model, device, k, run) &&
                (run % RUNS_PER_SAMPLE != RUNS_PER_SAMPLE / 2 ||
                 take_sample(&busy[run / RUNS_PER_SAMPLE]));
    }
    return right;
}

/* What the model and the caches hold depends on how the threads met. This replaces every program
 * with one of a fixed series, so that two samples can be compared closely. */
static bool settle(int number, void *unused)
{
    (void)number, (void)unused;
    bool right = true;
    for (long run = 0; right && run < 4L * TN_ONNX_DEFAULT_PROGRAMS * RUNS_PER_SHAPE; run++) {
        right = dense_model_is_right(model, device, 2L * RUNS + run / RUNS_PER_SHAPE, run);
    }
    return right && tn_device_trim(device) == TN_OK;
}

static sample run_and_settle(long start, long end)
{
    sample after;
    next_run = start;
    assert_on_threads(THREADS, run_until, &end);
    assert_on_threads(1, settle, NULL);
    require(take_sample(&after));
    for (long run = start + RUNS_PER_SAMPLE / 2; run < end; run += RUNS_PER_SAMPLE) {
        print_sample("during", run, &busy[run / RUNS_PER_SAMPLE]);
    }
    print_sample(" after", end, &after);
    return after;
}

TEST(memory_stays_flat_while_shapes_keep_changing)
{
    tn_runtime *runtime = sandbox_runtime("[backend.cpu]\nthreads = 2\n");
    device = tn_runtime_device(runtime, "cpu");
    model = dense_model_open(device, 0);
    const sample warm = run_and_settle(0, WARM_UP), last = run_and_settle(WARM_UP, RUNS);

    const tn_onnx_info info = model_info(model);
    printf("%" PRIu64 " programs, %" PRIu64 " eager runs\n", info.programs_compiled,
           info.eager_runs);
    assert_true(info.programs_compiled > RUNS / RUNS_PER_SHAPE / 4);
    assert_true(info.eager_runs >= RUNS / 10 && info.program_runs > RUNS / 4);

    /* Losing the smallest block for each program would exceed this bound on the heap. */
    assert_in_range(last.heap, 1, warm.heap + 16L * KIB);
    assert_in_range(last.resident, 1, warm.resident + 2L * MIB);
    assert_int_equal(last.device.in_use, warm.device.in_use);
    assert_int_equal(last.descriptors, warm.descriptors);
    assert_in_range(last.mappings, 1, warm.mappings + 2L * THREADS);

    /* Without a trim, the caches and the threads' workspaces come on top. */
    const sample *first = &busy[WARM_UP / RUNS_PER_SAMPLE - 1];
    for (const sample *each = first; each < busy + COUNT_OF(busy); each++) {
        assert_true(each->device.attached > 0);
        assert_in_range(each->device.peak, 1, first->device.peak + 2L * MIB);
        assert_in_range(each->heap, 1, first->heap + 2L * MIB);
        assert_in_range(each->resident, 1, first->resident + 4L * MIB);
    }
    tn_onnx_close(model);
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_stays_flat_while_shapes_keep_changing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
