#include "sweep.h"
#include "plan.h"
#include "support/leftovers.h"
#include "support/scarcity.h"

#include <execinfo.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RESULTS = 40, MOST_VALUES = 4096, MOST_PRINTED = 4 };

typedef struct way {
    const char *name;
    fault_kind kind;
    tn_status status;
    bool lasts;
} way;

static const way ways[] = {
    {"one allocation", PROGRAM_ALLOCATION, TN_ERR_OUT_OF_MEMORY, false},
    {"all later allocations", PROGRAM_ALLOCATION, TN_ERR_OUT_OF_MEMORY, true},
    {"one allocation of the helper", HELPER_ALLOCATION, TN_ERR_OUT_OF_MEMORY, false},
    {"all later allocations of the helper", HELPER_ALLOCATION, TN_ERR_OUT_OF_MEMORY, true},
    {"one call", PLUGIN_CALL, TN_ERR_IO, false},
    {"all later calls", PLUGIN_CALL, TN_ERR_IO, true},
    {"one call, for want of memory", PLUGIN_CALL, TN_ERR_OUT_OF_MEMORY, false},
    {"a lost device", PLUGIN_CALL, TN_ERR_DEVICE_LOST, true}};

typedef struct result {
    tn_dtype dtype;
    size_t bytes;
    float values[MOST_VALUES];
} result;

static const scenario *subject;
static const way *current; /* NULL while the expected results are being made */
static long point;
static tn_device *opened;
static bool has_retried;
static fault_kind paused;
static result expected[MOST_RESULTS];
static atomic_int complaints, complaints_of_way;
static char reached[512];

bool has_injected(void)
{
    return plan->spared < 0;
}

void complain(const char *what)
{
    complaints++;
    if (complaints_of_way++ < MOST_PRINTED && !subject->is_quiet) {
        plan->shields++;
        fprintf(stderr, "%s, %s, number %ld (%s): %s\n  the last error is %s: %s\n", subject->name,
                current ? current->name : "no failure", point, plan->site, what,
                tn_status_name(tn_last_status()), tn_last_error());
        backtrace_symbols_fd(plan->frames, plan->frame_count, STDERR_FILENO);
        plan->shields--;
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizers call these
 */
TN_API void __asan_on_error(void);
TN_API void __ubsan_on_report(void) __attribute__((alias("__asan_on_error")));

void __asan_on_error(void)
{
    complaints_of_way = 0;
    complain("a sanitizer has found a fault");
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void faults_pause(void)
{
    paused = atomic_exchange(&plan->kind, NO_FAULT);
}

void faults_resume(void)
{
    plan->kind = paused;
}

tn_tensor *sample(tn_device *device, tn_shape shape, int seed)
{
    float values[MOST_VALUES];
    size_t count = 1;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        count *= (size_t)shape.dims[axis];
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)((i * 7 + (size_t)seed * 13) % 31) / 16 - 0.95F;
    }
    return tn_from_bytes(values, count * sizeof *values, shape,
                         TN_OPTIONS(.device = device, .dtype = TN_F32));
}

/* A failure that is absorbed may send an op by another route, which rounds in another way. */
static bool is_close(const result *a, const result *b)
{
    bool close = a->dtype == b->dtype && a->bytes == b->bytes;
    if (a->dtype != TN_F32) {
        return close && memcmp((const char *)a->values, (const char *)b->values, a->bytes) == 0;
    }
    for (size_t i = 0; close && i < a->bytes / sizeof(float); i++) {
        float x = a->values[i], y = b->values[i];
        close = x == y || (isnan(x) && isnan(y)) || fabsf(x - y) <= 1e-5F * (1 + fabsf(y));
    }
    return close;
}

bool keep(int number, const tn_tensor *tensor)
{
    result got;
    got.dtype = tn_tensor_dtype(tensor);
    got.bytes = tn_tensor_bytes(tensor);
    if (got.bytes > sizeof got.values || number >= MOST_RESULTS) {
        complain("there is no room for a result");
        return false;
    }
    if (tn_to_bytes(tensor, got.values, got.bytes) != TN_OK) {
        return false;
    }
    if (!current && !expected[number].dtype) {
        expected[number] = got;
    } else if (!is_close(&got, &expected[number])) {
        complain("a result is wrong");
    }
    return true;
}

/* The loader gives such a failure a status of its own, and does not try that plugin again. */
static bool has_broken_a_plugin(void)
{
    char word[sizeof plan->site + 2];
    snprintf(word, sizeof word, " %s ", plan->site);
    return current->kind == PLUGIN_CALL && current->status != TN_ERR_OUT_OF_MEMORY &&
           strstr(" create list_devices open_device list_kernels open_stream ", word) &&
           (!opened || strcmp(plan->site, "open_stream") != 0);
}

static void check_error(void)
{
    if (!current || !has_injected()) {
        complain("the work failed by itself");
    } else if ((tn_last_status() != current->status && !has_broken_a_plugin()) ||
               !*tn_last_error() ||
               (current->kind == PLUGIN_CALL && current->status != TN_ERR_OUT_OF_MEMORY &&
                !strstr(tn_last_error(), PLANNED_FAILURE))) {
        complain("the error is not that of the failure");
    }
}

/* A failure of queued work may still wait to be reported. */
static void heal(void)
{
    plan->kind = NO_FAULT;
    tn_device *view = opened && tn_device_has_streams(opened) ? tn_device_new_stream(opened) : NULL;
    if (view && tn_device_sync(view) != TN_OK) {
        check_error();
    }
    if (opened && tn_device_sync(opened) != TN_OK) {
        check_error();
    }
    tn_device_release_stream(view);
    tn_clear_error();
}

bool may_retry(void)
{
    if (!current || current->lasts || plan->kind == NO_FAULT || has_broken_a_plugin()) {
        return false;
    }
    if (subject->is_isolated && current->kind != PROGRAM_ALLOCATION) {
        return false; /* the error may be that of an earlier call, which was only queued */
    }
    check_error();
    heal();
    return has_retried = true;
}

static void note_site(void)
{
    char word[sizeof plan->site + 2];
    snprintf(word, sizeof word, " %s ", plan->site);
    if (!strstr(reached, word)) {
        size_t used = strlen(reached);
        snprintf(reached + used, sizeof reached - used, "%s", word + 1);
    }
}

static tn_runtime *open_runtime(void)
{
    char text[2048];
    snprintf(text, sizeof text, "[tenon]\ndiscover = false\nlog = error\n%s", subject->config);
    if (subject->prepare) {
        subject->prepare();
    }
    tn_runtime *runtime = tn_runtime_open_options(&(tn_runtime_options){
        .size = sizeof(tn_runtime_options), .sealed = !subject->is_unsealed, .config_text = text});
    opened = subject->device ? tn_runtime_device(runtime, subject->device) : NULL;
    require(runtime && (opened || !subject->device));
    if (strstr(text, "fallback = allow") &&
        (!subject->starts_host || (current && current->kind == PLUGIN_CALL))) {
        require(tn_runtime_device(runtime, "cpu"));
    }
    return runtime;
}

static void check_leftovers(int descriptors)
{
    static const char *const names[OBJECT_KINDS] = {
        "an instance is left", "a device is left",      "a stream is left",
        "a buffer is left",    "a group is left",       "a capture is left",
        "an event is left",    "pinned memory is left", "a rank has not left its group"};
    for (int kind = 0; kind < OBJECT_KINDS; kind++) {
        if (atomic_exchange(&plan->alive[kind], 0) != 0) {
            complain(names[kind]);
        }
    }
    EXPECT(is_childless());
    EXPECT(!current || count_descriptors(getpid()) == descriptors);
}

static void arm(void)
{
    has_retried = false;
    plan->spared = point;
    plan->site[0] = '\0';
    plan->frame_count = 0;
    tn_clear_error();
    if (current) {
        plan->lasts = current->lasts;
        plan->status = current->status;
        plan->kind = current->kind;
    }
}

/* Gives whether a call was made to fail. */
static bool try_once(int descriptors)
{
    static tn_runtime *runtime;
    runtime = runtime ? runtime : open_runtime();
    arm();
    bool has_succeeded = subject->work(runtime, opened);
    plan->kind = NO_FAULT;
    if (!has_succeeded && has_retried) {
        complain("a call failed again when it was retried");
    } else if (!has_succeeded) {
        check_error();
    } else if (tn_last_status() != TN_OK && !subject->is_isolated) { /* the proxy retries */
        complain("the work succeeded, and left an error");
    }
    if (has_injected()) {
        note_site();
        heal();
        if (!subject->work(runtime, opened) && !has_broken_a_plugin() &&
            (current->status != TN_ERR_DEVICE_LOST || tn_last_status() != TN_ERR_DEVICE_LOST)) {
            complain("the runtime does not work afterwards");
        }
    }
    if (subject->keeps_runtime && has_injected() && current->status != TN_ERR_DEVICE_LOST) {
        EXPECT(tn_device_trim(opened) == TN_OK);
        return true;
    }
    tn_runtime_release(runtime);
    runtime = NULL;
    check_leftovers(descriptors);
    return has_injected();
}

static bool follows_the_plan(void)
{
    return plan_refuses(PROGRAM_ALLOCATION, "malloc");
}

/* The test NPU logs each promise that the core breaks. None is owed to a lost device, and without
 * memory the NPU cannot check what it is given to load. */
static void read_log(void *context, tn_log_level level, const char *message)
{
    (void)context, (void)level;
    bool is_excused = current && (current->status == TN_ERR_DEVICE_LOST ||
                                  (current->kind != PLUGIN_CALL && strstr(message, "load is")));
    if (strstr(message, "broke a promise") && !is_excused) {
        complain(message);
    }
}

static void make_plan(void)
{
    const fault_plan empty = {.program = getpid(), .thread = pthread_self()};
    setenv(PLAN_VARIABLE, sandbox_write("plan", &empty, sizeof empty), 1);
    require(plan_map());
    tn_set_log_callback(read_log, NULL);
    allocation_is_refused = follows_the_plan;
}

static void check_reach(void)
{
    char word[sizeof plan->site + 2];
    for (const char *name = subject->reaches; *name; name = strchr(name, ' ') + 1) {
        snprintf(word, sizeof word, " %.*s ", (int)strcspn(name, " "), name);
        if (!strstr(reached, word)) {
            fprintf(stderr, "%s: no call of%sfailed, only of%s\n", subject->name, word, reached);
            complaints++;
        }
    }
}

int sweep_complaints(const scenario *given)
{
    if (!plan) {
        make_plan();
    }
    subject = given;
    current = NULL;
    point = 0;
    complaints = 0;
    complaints_of_way = 0;
    snprintf(reached, sizeof reached, " ");
    memset(expected, 0, sizeof expected);
    memset(plan->alive, 0, sizeof plan->alive);
    long points[PLUGIN_CALL + 1] = {0};
    try_once(0);
    /* The plugins' mappings of the plan, and the file of a trace, last as long as the process. */
    int descriptors = count_descriptors(getpid());
    int mappings = count_mapped_files();
    bool works = complaints == 0;
    for (current = ways; works && current < ways + COUNT_OF(ways); current++) {
        if (current->kind == HELPER_ALLOCATION && !subject->is_isolated) {
            continue;
        }
        complaints_of_way = 0;
        for (point = 0; try_once(descriptors);) {
            point++;
        }
        points[current->kind] = point;
        EXPECT(point > 0 || (current->kind == PLUGIN_CALL && !*subject->reaches));
        EXPECT(count_mapped_files() == mappings);
    }
    check_reach();
    printf("%s: %ld allocations, %ld in the helper, %ld calls of plugins\n", subject->name,
           points[PROGRAM_ALLOCATION], points[HELPER_ALLOCATION], points[PLUGIN_CALL]);
    fflush(stdout);
    return complaints;
}
