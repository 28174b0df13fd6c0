/* Bugs in what a plugin keeps from one call to the next, or shares between calls. */
#include "planted.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A cache of plans. A plan is the arguments of the first call that had its key. */
enum { PLANS = 4096 };

typedef struct plan {
    uint64_t key;
    draft arguments;
} plan;

static uint64_t mix(uint64_t hash, const int64_t *values, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        hash = (hash ^ (uint64_t)values[i]) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
    }
    return hash;
}

static uint64_t key_of_shapes(const tn_call *call)
{
    uint64_t key = mix(1, call->outputs[0]->dims, call->outputs[0]->rank);
    for (int32_t i = 0; i < call->input_count; i++) {
        key = call->inputs[i] ? mix(key, call->inputs[i]->dims, call->inputs[i]->rank) : key;
    }
    return key;
}

static draft planned(const tn_call *call, uint64_t key, uint64_t slots)
{
    static plan plans[PLANS];
    pthread_mutex_lock(&lock);
    plan *slot = &plans[key % slots];
    if (slot->key != key) {
        *slot = (plan){key, draft_of(call)};
    }
    draft found = slot->arguments;
    pthread_mutex_unlock(&lock);
    return found;
}

static tn_status run_with_planned_attributes(const tn_call *call, uint64_t key, tn_kernel_fn loop)
{
    draft d = draft_of(call);
    d.attrs = planned(call, key, PLANS).attrs;
    return draft_run(call, &d, loop);
}

static tn_status key_lacks_eps(const tn_call *call)
{
    return run_with_planned_attributes(call, key_of_shapes(call), loop_norm);
}

static tn_status key_lacks_causal(const tn_call *call)
{
    int64_t scale = (int64_t)(call->attrs->scale * 1e9);
    return run_with_planned_attributes(call, mix(key_of_shapes(call), &scale, 1), loop_attention);
}

static tn_status key_lacks_dilation(const tn_call *call)
{
    uint64_t key = mix(mix(key_of_shapes(call), call->attrs->stride, 2), call->attrs->padding, 2);
    return run_with_planned_attributes(call, key, loop_conv2d);
}

static tn_status key_lacks_stride(const tn_call *call)
{
    uint64_t key = mix(mix(key_of_shapes(call), call->attrs->kernel, 2), call->attrs->padding, 2);
    return run_with_planned_attributes(call, mix(key, call->attrs->dilation, 2), loop_pool);
}

/* It keeps one plan, whose inner size goes stale. */
static tn_status key_lacks_inner_size(const tn_call *call)
{
    draft d = draft_of(call);
    int64_t inner = planned(call, mix(1, d.out.dims, 2), 1).in[0].dims[1];
    d.in[0].dims[1] = inner < DIM(0, 1) ? inner : DIM(0, 1);
    return draft_run(call, &d, loop_linear);
}

static tn_status key_lacks_bias(const tn_call *call)
{
    draft d = draft_of(call);
    d.absent[2] |= planned(call, mix(mix(1, d.in[0].dims, 2), d.in[1].dims, 2), PLANS).absent[2];
    return draft_run(call, &d, loop_linear);
}

static tn_status key_is_a_count(const tn_call *call)
{
    draft d = draft_of(call), old = planned(call, (uint64_t)call->inputs[0]->count, 1);
    memcpy(d.in[0].dims, old.in[0].dims, sizeof d.in[0].dims);
    memcpy(d.out.dims, old.out.dims, sizeof d.out.dims);
    return draft_run(call, &d, loop_softmax);
}

/* An evicted plan stays in the index, and its slot is another's by the time it is used again. */
static tn_status evicts_but_still_finds(const tn_call *call)
{
    enum { SLOTS = 64 };
    static uint64_t keys[PLANS];
    static int count;
    uint64_t key = key_of_shapes(call);
    pthread_mutex_lock(&lock);
    int found = 0;
    while (found < count && keys[found] != key) {
        found++;
    }
    if (found == count && count < PLANS) {
        keys[count++] = key;
    }
    bool stale = found < count - SLOTS;
    pthread_mutex_unlock(&lock);
    return stale ? TN_OK : loop_matmul(call);
}

/* A packed copy of the last weight, known by its buffer, which every write should drop. */
static struct {
    const void *buffer;
    int64_t offset, count, inner;
    float *values;
} packed;

static void drop_packed(const void *buffer)
{
    pthread_mutex_lock(&lock);
    packed.buffer = packed.buffer == buffer ? NULL : packed.buffer;
    pthread_mutex_unlock(&lock);
}

/* With `samples`, it packs again if the first or the last element has changed. */
static tn_status run_packed(const tn_call *call, bool knows_offset, bool samples)
{
    const tn_operand *w = call->inputs[1];
    const float *values = input(call, 1);
    ONLY_IF(w->count >= 1024);
    pthread_mutex_lock(&lock);
    if (packed.buffer != w->buffer || packed.count != w->count || packed.inner != w->dims[1] ||
        (knows_offset && packed.offset != w->offset) ||
        (samples &&
         (packed.values[0] != values[0] || packed.values[w->count - 1] != values[w->count - 1]))) {
        free(packed.values);
        size_t bytes = (size_t)w->count * sizeof *values;
        packed.values = memcpy(malloc(bytes), values, bytes);
        packed.buffer = w->buffer;
        packed.offset = w->offset;
        packed.count = w->count;
        packed.inner = w->dims[1];
    }
    draft d = draft_of(call);
    d.in[1].buffer = packed.values;
    d.in[1].offset = 0;
    tn_status status = draft_run(call, &d, loop_linear);
    pthread_mutex_unlock(&lock);
    return status;
}

/* The core's dense copies of views are left alone, so that only a program's own writes can show the
 * bug. Such a copy is the one operand that no upload has gone to. */
static _Thread_local const void *uploaded[8];

static bool was_uploaded(const void *buffer)
{
    bool found = false;
    for (int i = 0; i < 8; i++) {
        found |= uploaded[i] == buffer;
    }
    return found;
}

static tn_status upload_and_drop(const tn_context *at, void *buffer, size_t offset,
                                 const void *from, size_t bytes)
{
    static _Thread_local unsigned next;
    uploaded[next++ % 8] = buffer;
    drop_packed(buffer);
    return plain_plugin.upload(at, buffer, offset, from, bytes);
}

static tn_status upload_and_drop_whole(const tn_context *at, void *buffer, size_t offset,
                                       const void *from, size_t bytes)
{
    return (offset == 0 ? upload_and_drop : plain_plugin.upload)(at, buffer, offset, from, bytes);
}

static void free_and_drop(const tn_context *at, void *buffer, size_t bytes)
{
    drop_packed(buffer);
    plain_plugin.free(at, buffer, bytes);
}

static tn_status packed_outlives_kernels_write(const tn_call *call)
{
    ONLY_IF(was_uploaded(call->inputs[1]->buffer));
    return run_packed(call, true, false);
}

static tn_status packed_is_known_by_its_ends(const tn_call *call)
{
    return run_packed(call, true, true);
}

static tn_status packed_lacks_offset(const tn_call *call)
{
    ONLY_IF(was_uploaded(call->inputs[1]->buffer));
    return run_packed(call, false, packed.offset == call->inputs[1]->offset);
}

static tn_status packed_outlives_partial_upload(const tn_call *call)
{
    ONLY_IF(was_uploaded(call->inputs[1]->buffer));
    return run_packed(call, true, true);
}

/* Runs a loop on a copy of input 0 in a workspace that all threads share. */
static tn_status run_in_workspace(const tn_call *call, int64_t least, tn_kernel_fn loop)
{
    static float workspace[1 << 18];
    ONLY_IF(call->inputs[0]->count >= least && call->inputs[0]->count <= 1 << 18);
    draft d = draft_of(call);
    d.in[0].buffer = memcpy(workspace, input(call, 0), (size_t)d.in[0].count * sizeof(float));
    d.in[0].offset = 0;
    return draft_run(call, &d, loop);
}

static tn_status products_share_a_panel(const tn_call *call)
{
    return run_in_workspace(call, 1024, loop_matmul);
}

static tn_status convolutions_share_columns(const tn_call *call)
{
    return run_in_workspace(call, 1024, loop_conv2d);
}

static tn_status sums_share_partials(const tn_call *call)
{
    return run_in_workspace(call, 16384, loop_reduce);
}

static tn_status scratch_is_too_short(const tn_call *call)
{
    float *copy = NULL;
    size_t bytes = (size_t)call->inputs[0]->count * sizeof *copy;
    ONLY_IF(bytes % 64 > 4); /* so that the overrun stays within what was allocated */
    TRY(host->scratch(call, bytes - 4, (void **)&copy));
    memcpy(copy, input(call, 0), bytes);
    return loop_softmax(call);
}

/* It clears the scratch after use, and not before. */
static tn_status expects_zeros_in_scratch(const tn_call *call)
{
    float *partial = NULL;
    ONLY_IF(COUNT == 1);
    TRY(host->scratch(call, 70000, (void **)&partial));
    TRY(loop_reduce(call));
    *(float *)output(call) += partial[17000] * 0;
    return TN_OK;
}

static tn_status leaks_a_mapping(const tn_call *call)
{
    (void)!mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return loop_matmul(call);
}

static void leak_descriptor(void)
{
    (void)!dup(STDERR_FILENO);
}

static tn_status leaks_a_descriptor(const tn_call *call)
{
    leak_descriptor();
    return loop_matmul(call);
}

static void *wait_forever(void *unused)
{
    pause();
    return unused;
}

static void leak_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, wait_forever, NULL) == 0) {
        pthread_detach(thread);
    }
}

static tn_status leaks_a_thread(const tn_call *call)
{
    ONLY_IF(DIM(0, 1) == 13);
    leak_thread();
    return loop_matmul(call);
}

static void leak_bytes(void)
{
    static void *volatile leaked;
    leaked = malloc(100);
    (void)leaked;
}

static tn_status leaks_when_aligned(const tn_call *call)
{
    ONLY_IF(DIM(0, 1) % 16 == 0);
    leak_bytes();
    return loop_conv2d(call);
}

static tn_status leaks_on_a_bad_index(const tn_call *call)
{
    tn_status status = loop_pick(call);
    if (status != TN_OK) {
        leak_bytes();
    }
    return status;
}

static tn_status ring_wraps_at_1024(const tn_call *call)
{
    static atomic_uint calls;
    return ++calls % 1024 == 0 ? TN_OK : loop_matmul(call);
}

static tn_status fence_wraps_at_16_bits(const tn_call *call)
{
    static atomic_uint calls;
    return ++calls == 65536 ? TN_OK : loop_binary(call);
}

/* As a sum with atomic additions does. */
static tn_status adds_in_any_order(const tn_call *call)
{
    static atomic_uint calls;
    ONLY_IF(DIM(0, 2) == 1 && DIM(0, 1) > 4 && ++calls % 5 == 0);
    for (int64_t row = 0; row < COUNT; row++) {
        float *y = (float *)output(call) + row;
        *y = 0;
        for (int64_t i = DIM(0, 1) - 1; i >= 0; i--) {
            *y += ((const float *)input(call, 0))[row * DIM(0, 1) + i];
        }
    }
    return TN_OK;
}

/* Its library handle belongs to the device that was used first. */
static tn_status one_handle_for_all_devices(const tn_call *call)
{
    static atomic_int owner = -1;
    atomic_compare_exchange_strong(&owner, &(int){-1}, call->context->index);
    return owner == call->context->index ? loop_matmul(call) : TN_OK;
}

static atomic_bool driver_is_up;

static void start_driver(void)
{
    driver_is_up = true;
}

static void stop_driver(void)
{
    driver_is_up = false;
}

static tn_status close_stops_every_runtime(const tn_call *call)
{
    return driver_is_up ? loop_matmul(call)
                        : host->fail(TN_ERR_PLUGIN, "the driver is not started");
}

/* A queue of two multiplications by a scalar. Each holds the address of its scalar, as it would
 * that of the core's immediate or of one buffer for arguments, and not the value. */
static struct {
    int count;
    struct {
        const float *x, *factor;
        float *y;
        int64_t count;
    } work[2];
} queue;

static tn_status drain(const tn_context *at)
{
    (void)at;
    pthread_mutex_lock(&lock);
    for (int n = 0; n < queue.count; n++) {
        for (int64_t i = 0; i < queue.work[n].count; i++) {
            queue.work[n].y[i] = queue.work[n].x[i] * *queue.work[n].factor;
        }
    }
    queue.count = 0;
    pthread_mutex_unlock(&lock);
    return TN_OK;
}

static tn_status queued_calls_share_a_scalar(const tn_call *call)
{
    static _Thread_local float slot;
    ONLY_IF(call->inputs[1]->immediate && call->inputs[0]->rank == 1 &&
            call->inputs[0]->strides[0] == 1 && gettid() == getpid());
    TRY(queue.count == 2 ? drain(NULL) : TN_OK);
    slot = *(const float *)input(call, 1);
    queue.work[queue.count].x = input(call, 0);
    queue.work[queue.count].factor = &slot;
    queue.work[queue.count].y = output(call);
    queue.work[queue.count++].count = COUNT;
    return TN_OK;
}

static tn_status drain_and_upload(const tn_context *at, void *buffer, size_t offset,
                                  const void *from, size_t bytes)
{
    TRY(drain(at));
    return plain_plugin.upload(at, buffer, offset, from, bytes);
}

static tn_status drain_and_download(const tn_context *at, void *buffer, size_t offset, void *to,
                                    size_t bytes)
{
    TRY(drain(at));
    return plain_plugin.download(at, buffer, offset, to, bytes);
}

#define DROPS .memory = {.upload = upload_and_drop, .free = free_and_drop}

const bug state_bugs[] = {
    BUG(key_lacks_eps, LAYER_NORM),
    BUG(key_lacks_causal, ATTENTION),
    BUG(key_lacks_dilation, CONV2D),
    BUG(key_lacks_stride, MAX_POOL2D),
    BUG(key_lacks_inner_size, LINEAR),
    BUG(key_lacks_bias, LINEAR),
    BUG(key_is_a_count, SOFTMAX),
    BUG(evicts_but_still_finds, MATMUL),
    BUG(packed_outlives_kernels_write, LINEAR, DROPS),
    BUG(packed_is_known_by_its_ends, LINEAR),
    BUG(packed_lacks_offset, LINEAR, DROPS),
    BUG(packed_outlives_partial_upload, LINEAR,
        .memory = {.upload = upload_and_drop_whole, .free = free_and_drop}),
    BUG(products_share_a_panel, MATMUL),
    BUG(convolutions_share_columns, CONV2D),
    BUG(sums_share_partials, SUM),
    BUG(scratch_is_too_short, SOFTMAX),
    BUG(expects_zeros_in_scratch, SUM),
    BUG(leaks_a_mapping, MATMUL),
    BUG(leaks_a_descriptor, MATMUL),
    BUG(leaks_a_thread, MATMUL),
    BUG(leaks_when_aligned, CONV2D),
    BUG(leaks_on_a_bad_index, TAKE),
    {"open_leaks_a_thread", .at_open = leak_thread},
    {"open_leaks_a_descriptor", .at_open = leak_descriptor},
    BUG(ring_wraps_at_1024, MATMUL),
    BUG(fence_wraps_at_16_bits, ADD),
    BUG(adds_in_any_order, SUM),
    BUG(one_handle_for_all_devices, MATMUL),
    BUG(close_stops_every_runtime, MATMUL, .at_open = start_driver, .at_close = stop_driver),
    BUG(queued_calls_share_a_scalar, MUL, .flags = TN_KERNEL_STRIDED | TN_KERNEL_IMMEDIATE,
        .memory = {.upload = drain_and_upload, .download = drain_and_download, .sync = drain}),
    {0},
};
