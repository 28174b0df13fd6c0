/* <tenon/plugin_contents.h>, on the remote backend. The op test.read gives its input's elements, by
 * way of an attachment if it gets one, so a stale attachment shows as a wrong result. */
#include "core/remote/fixture.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <tenon/dlpack.h>
#include <tenon/plugin_contents.h>
#include <unistd.h>

enum { COUNT = 1024 };
#define BYTES (COUNT * sizeof(float))

/* What the next calls on this thread do, and what the last one met. */
static _Thread_local struct {
    char key;
    size_t scratch_bytes;
    bool only_looks, fill_fails, stops;
    bool attached;
    tn_contents contents;
} probe;

static atomic_int fills;
static sem_t stopped, go_on;

static char *memory_of(const tn_call *call, void *buffer)
{
    return call->context->instance == seen ? ((remote_buffer *)buffer)->data : buffer;
}

static const char *elements_of(const tn_call *call, const tn_operand *x)
{
    return memory_of(call, x->buffer) + x->offset * x->bits / 8;
}

static tn_status fill(const tn_call *call, const tn_attachment *wanted, void *buffer)
{
    fills++;
    memcpy(memory_of(call, buffer), elements_of(call, wanted->source), wanted->bytes);
    return probe.fill_fails ? tn_set_error(TN_ERR_IO, "the packer broke") : TN_OK;
}

static tn_status read_input(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    tn_attachment wanted = {.size = sizeof wanted,
                            .replaces_source = true,
                            .source = x,
                            .key = &probe.key,
                            .key_bytes = 1,
                            .bytes = (size_t)(x->count * x->bits / 8),
                            .fill = probe.only_looks ? NULL : fill};
    void *copy = NULL, *scratch = NULL;
    probe.contents = seen->host->contents->identify(call, x);
    tn_status status = seen->host->contents->attach(call, &wanted, &copy);
    probe.attached = copy != NULL;
    if (probe.stops) {
        sem_post(&stopped);
        sem_wait(&go_on);
    }
    if (status == TN_OK && probe.scratch_bytes) {
        status = seen->host->scratch(call, probe.scratch_bytes, &scratch);
    }
    if (status == TN_OK) {
        memcpy(memory_of(call, call->outputs[0]->buffer),
               copy ? memory_of(call, copy) : elements_of(call, x), wanted.bytes);
    }
    return status;
}

static tn_status same_type(const tn_call *call, tn_output_type *const *outputs)
{
    (void)call, (void)outputs;
    return TN_OK;
}

static void register_op(const char *name, tn_kernel_fn function)
{
    tn_custom_op op = {.size = sizeof op,
                       .name = name,
                       .input_count = 1,
                       .output_count = 1,
                       .infer = same_type,
                       .dtypes = TN_DTYPE_BIT(TN_F32),
                       .function = function};
    assert_ok(tn_register_op(tn_device_backend(remote), &op));
    assert_ok(tn_register_op(tn_device_backend(cpu), &op));
}

static int set_up(void **state)
{
    fixture_set_up(state);
    register_op("test.read", read_input);
    memset(&probe, 0, sizeof probe);
    fills = 0;
    return sem_init(&stopped, 0, 0) | sem_init(&go_on, 0, 0);
}

/* Reads x, checks the result, and says whether the call had an attachment. */
static bool read_is_attached(const tn_tensor *x)
{
    tn_tensor *result = by_name("test.read", INPUTS(x), "");
    require(result);
    assert_same(result, x);
    tn_release(result);
    return probe.attached;
}

static tn_tensor *weight_on(tn_device *device)
{
    return counting(device, TN_F32, TN_SHAPE(COUNT));
}

static tn_tensor *attached_weight(tn_device *device)
{
    tn_tensor *weight = weight_on(device);
    require(!read_is_attached(weight) && read_is_attached(weight));
    return weight;
}

static tn_memory_stats stats_of(tn_device *device)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(device, &stats));
    return stats;
}

TEST(eager_code_attaches_on_the_second_use_of_the_same_contents_view_and_key)
{
    tn_tensor *weight = weight_on(remote);
    const uint64_t in_use = stats_of(remote).in_use;
    require(!read_is_attached(weight) && stats_of(remote).attached == 0);
    require(read_is_attached(weight) && read_is_attached(tn_clone(weight)) && fills == 1);
    const tn_memory_stats stats = stats_of(remote);
    require(stats.attached == BYTES && stats.cached >= BYTES && stats.in_use == in_use);

    require(!read_is_attached(tn_slice(weight, 0, 0, 512, 1)));
    require(!read_is_attached(tn_slice(weight, 0, 512, 1024, 1)));
    require(!read_is_attached(tn_reshape(weight, TN_SHAPE(32, 32))));
    probe.key = 1;
    require(!read_is_attached(weight));
    probe.only_looks = true;
    require(!read_is_attached(weight));
    probe.key = 0;
    require(read_is_attached(weight) && fills == 1);
}

static void by_assign(tn_tensor *x)
{
    assert_ok(tn_assign(tn_slice(x, 0, 5, 6, 1), tn_ones(TN_SHAPE(1), ON(cpu, TN_F32))));
}

static void by_bytes(tn_tensor *x)
{
    assert_ok(tn_assign_bytes(tn_slice(x, 0, 5, 7, 1), (float[]){-1, -2}, 8));
}

static void negate_into(const tn_tensor *input, tn_tensor *x)
{
    tn_op_call call = {.size = sizeof call, .op = TN_OP_NEG, .inputs = &input, .input_count = 1};
    assert_ok(tn_op_run_into(&call, &x, 1));
}

static void by_a_kernel(tn_tensor *x)
{
    negate_into(weight_on(cpu), x);
}

static void by_a_kernel_that_reads_it(tn_tensor *x)
{
    negate_into(x, x);
}

static void by_a_primitive(tn_tensor *x)
{
    tn_primitive *primitive = tn_into_primitive(tn_clone(x), tn_tensor_backend(x), TN_BRIDGE_FLOAT);
    tn_primitive_info info = {.size = sizeof info};
    assert_ok(tn_primitive_describe(primitive, &info));
    for (int i = 0; i < 3; i++) {
        ((float *)info.buffer)[i] = -1;
        require(!read_is_attached(x) && probe.contents.identity == 0);
    }
    tn_primitive_release(primitive);
}

static void by_dlpack(tn_tensor *x)
{
    tn_tensor *imported = tn_from_dlpack(tn_to_dlpack(x), ON(cpu, TN_F32));
    for (int i = 0; i < 3; i++) {
        negate_into(imported, imported);
        require(!read_is_attached(x) && !read_is_attached(imported));
    }
    tn_release(imported);
}

static void by_indices(tn_tensor *x)
{
    assert_ok(tn_index_assign(x, vector_of(cpu, TN_I64, VALUES(3)),
                              vector_of(cpu, TN_F32, VALUES(-1)), 0));
}

static void by_a_program(tn_tensor *x, bool is_state)
{
    tn_graph *graph = tn_graph_new(cpu);
    tn_tensor *traced = is_state ? tn_graph_state(graph, x) : tn_graph_local(graph, weight_on(cpu));
    assert_ok(is_state ? tn_assign(traced, tn_neg(traced))
                       : tn_graph_output(graph, tn_neg(traced)));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    require(read_is_attached(x));
    assert_ok(tn_program_run_into(program, NULL, 0, &x, !is_state));
    tn_program_release(program);
}

static void as_state(tn_tensor *x)
{
    by_a_program(x, true);
}

static void as_a_programs_output(tn_tensor *x)
{
    by_a_program(x, false);
}

static void through_a_twin(tn_tensor *x)
{
    by_assign(tn_to_device(tn_to_device(x, tn_device_autodiff(cpu)), cpu));
}

TEST(every_kind_of_write_drops_an_attachment_and_changes_the_version)
{
    void (*const writes[])(tn_tensor *) = {by_assign,      by_bytes,
                                           by_a_kernel,    by_a_kernel_that_reads_it,
                                           by_dlpack,      by_a_primitive,
                                           through_a_twin, by_indices,
                                           as_state,       as_a_programs_output};
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        tn_tensor *weight = attached_weight(cpu);
        const tn_contents before = probe.contents;
        writes[i](weight);
        require(stats_of(cpu).attached == 0 && !read_is_attached(weight));
        require(before.identity && probe.contents.identity == before.identity);
        require(probe.contents.version != before.version && read_is_attached(weight));
        tn_release(weight);
        assert_ok(tn_device_trim(cpu));
    }
}

TEST(a_buffer_that_is_reused_has_a_new_identity_and_no_attachment)
{
    tn_tensor *first = tn_ones(TN_SHAPE(COUNT), ON(cpu, TN_F32));
    require(!read_is_attached(first) && read_is_attached(first));
    const void *address = address_of(first);
    const uint64_t identity = probe.contents.identity;
    tn_release(first);
    require(stats_of(cpu).attached == 0);
    tn_tensor *second = NULL;
    for (int i = 0; i < 3 && (!second || address_of(second) != address); i++) {
        second = tn_zeros(TN_SHAPE(COUNT), ON(cpu, TN_F32));
    }
    require(address_of(second) == address && !read_is_attached(second));
    require(probe.contents.identity && probe.contents.identity != identity);
}

TEST(memory_that_goes_out_and_back_as_a_host_buffer_is_unknown)
{
    tn_tensor *weight = tn_ones(TN_SHAPE(COUNT), ON(cpu, TN_F32));
    require(!read_is_attached(weight) && read_is_attached(weight));
    tn_host_buffer *buffer = tn_into_host_buffer(weight);
    require(stats_of(cpu).attached == 0);
    *(float *)tn_host_buffer_data(buffer, TN_F32) = 2;
    weight = tn_from_host_buffer(buffer, TN_SHAPE(COUNT), cpu);
    require(!read_is_attached(weight) && !read_is_attached(weight));
}

static void count_bytes(void *total, void *start, size_t bytes)
{
    (void)start;
    *(size_t *)total += bytes;
}

TEST(wrapped_memory_is_unknown_until_it_is_frozen_and_is_then_paged_out)
{
    static float values[COUNT];
    static size_t paged_out;
    for (int read_only = 0; read_only < 2; read_only++) {
        tn_buffer_desc desc = {.size = sizeof desc,
                               .dtype = TN_F32,
                               .buffer = values,
                               .bytes = sizeof values,
                               .shape = TN_SHAPE(COUNT),
                               .read_only = read_only,
                               .context = &paged_out,
                               .page_out = count_bytes};
        tn_tensor *weight =
            tn_from_primitive(tn_primitive_wrap(cpu, &desc), tn_device_backend(cpu), TN_KIND_FLOAT);
        paged_out = 0;
        for (int i = 0; i < 3; i++) {
            values[i]++;
            require(!read_is_attached(weight) && probe.contents.identity == 0);
        }
        assert_ok(tn_freeze(weight));
        require(!read_is_attached(weight) && probe.contents.identity != 0 && paged_out == 0);
        require(read_is_attached(weight) && read_is_attached(weight) && paged_out == BYTES);
    }
}

TEST(the_cores_temporary_copies_are_unknown)
{
    const tn_tensor *inputs[] = {tn_slice(weight_on(cpu), 0, 0, COUNT, 2),
                                 tn_quantize(weight_on(cpu), TN_SCHEME_Q8, 32)};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        probe.contents.identity = 1;
        require(by_name("test.read", &inputs[i], 1, "") && probe.contents.identity == 0);
    }
}

TEST(eager_code_stays_within_its_budget)
{
    fixture_open("", "[device.remote]\nattachment_budget = 8KiB");
    register_op("test.read", read_input);
    tn_tensor *first = attached_weight(remote);
    tn_tensor *second = attached_weight(remote);
    tn_tensor *third = weight_on(remote);
    require(!read_is_attached(third) && !read_is_attached(third) && read_is_attached(second));
    tn_release(first);
    require(!read_is_attached(third) && read_is_attached(third));
    assert_ok(tn_device_set_attachment_budget(remote, 0));
    require(stats_of(remote).attached == 0 && !read_is_attached(third) && !read_is_attached(third));
}

TEST(a_trim_gives_attachments_back_to_the_plugin)
{
    tn_tensor *weight = attached_weight(remote);
    assert_ok(tn_device_trim(remote));
    require(seen->bytes == (long)BYTES && stats_of(remote).attached == 0 &&
            !read_is_attached(weight));
}

TEST(an_attachment_gives_way_to_an_allocation_and_comes_back_ever_later)
{
    for (int by_limit = 0; by_limit < 2; by_limit++) {
        assert_ok(tn_device_trim(remote));
        assert_ok(tn_device_set_memory_limit(remote, by_limit ? 3 * BYTES : 0));
        seen->capacity = by_limit ? 0 : (long)(3 * BYTES);
        tn_tensor *weight = attached_weight(remote);
        fills = 0;
        for (int i = 0; i < 200; i++) {
            tn_tensor *large = tn_empty(TN_SHAPE(2, COUNT), ON(remote, TN_F32));
            require(large && stats_of(remote).attached == 0);
            tn_release(large);
            read_is_attached(weight);
            read_is_attached(weight);
        }
        require(fills >= 1 && fills <= 4 && tn_last_status() == TN_OK);
        tn_release(weight);
    }
}

TEST(an_attachment_gives_way_to_the_scratch_of_its_own_call)
{
    tn_tensor *weight = attached_weight(remote);
    assert_ok(tn_device_set_memory_limit(remote, 3 * BYTES));
    probe.scratch_bytes = BYTES;
    require(!read_is_attached(weight) && tn_last_status() == TN_OK);
    probe.scratch_bytes = BYTES + 1;
    assert_refused(by_name("test.read", INPUTS(weight), ""), TN_ERR_OUT_OF_MEMORY, "memory_limit");
}

TEST(a_call_does_without_an_attachment_that_has_no_room)
{
    tn_tensor *weight = weight_on(remote);
    seen->capacity = (long)(2 * BYTES);
    require(!read_is_attached(weight) && !read_is_attached(weight) && fills == 0);
    require(tn_last_status() == TN_OK);
}

TEST(a_fill_that_fails_leaves_nothing)
{
    tn_tensor *weight = weight_on(remote);
    probe.fill_fails = true;
    require(!read_is_attached(weight));
    assert_refused(by_name("test.read", INPUTS(weight), ""), TN_ERR_IO, "the packer broke");
    require(stats_of(remote).attached == 0 && !read_is_attached(weight));
}

static tn_status ask_wrongly(const tn_call *call)
{
    tn_operand beyond = *call->inputs[0];
    beyond.offset++;
    void *buffer = NULL;
    probe.contents = seen->host->contents->identify(call, &beyond);
    tn_attachment empty = {.size = sizeof empty, .source = call->inputs[0], .fill = fill};
    return seen->host->contents->attach(call, &empty, &buffer);
}

TEST(a_malformed_request_is_the_plugins_fault)
{
    register_op("test.wrong", ask_wrongly);
    probe.contents.identity = 1;
    assert_refused(by_name("test.wrong", INPUTS(weight_on(remote)), ""), TN_ERR_PLUGIN, "attach");
    require(probe.contents.identity == 0);
}

static void *read_with_a_stop(void *weight)
{
    probe.stops = true;
    return by_name("test.read", INPUTS(weight), "");
}

static void *go_on_soon(void *unused)
{
    usleep(20000);
    sem_post(&go_on);
    return unused;
}

/* The other thread holds the weight, its attachment and its result. */
TEST(an_allocation_waits_for_another_threads_pin_and_a_forked_child_does_not)
{
    tn_tensor *weight = attached_weight(remote);
    assert_ok(tn_device_set_memory_limit(remote, 3 * BYTES));
    pthread_t reader, waker;
    require(pthread_create(&reader, NULL, read_with_a_stop, weight) == 0);
    sem_wait(&stopped);
    assert_ok(tn_device_trim(remote));
    require(stats_of(remote).attached == BYTES);

    int status = -1;
    const pid_t child = fork();
    if (child == 0) {
        alarm(5);
        _exit(tn_empty(TN_SHAPE(COUNT), ON(remote, TN_F32)) ? 0 : 1);
    }
    require(waitpid(child, &status, 0) == child && status == 0);

    void *result = NULL;
    require(pthread_create(&waker, NULL, go_on_soon, NULL) == 0);
    require(tn_empty(TN_SHAPE(COUNT), ON(remote, TN_F32)));
    require(pthread_join(reader, &result) == 0 && pthread_join(waker, NULL) == 0);
    assert_same(result, weight);
    tn_release(result);
}

static void *read_often(void *weight)
{
    bool right = true;
    for (int i = 0; i < 2000 && right; i++) {
        tn_tensor *result = by_name("test.read", INPUTS(weight), "");
        const float *values = tn_tensor_host_view(result).data;
        right = values && values[i % COUNT] == (float)(i % COUNT) &&
                (i % 50 != 0 || tn_device_trim(cpu) == TN_OK);
        tn_release(result);
    }
    return right ? weight : NULL;
}

TEST(threads_share_an_attachment_under_a_limit_that_leaves_it_no_room_at_times)
{
    enum { THREADS = 4 };
    tn_tensor *weight = weight_on(cpu);
    assert_ok(tn_device_trim(cpu));
    assert_ok(tn_device_set_memory_limit(cpu, stats_of(cpu).in_use + THREADS * BYTES));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        require(pthread_create(&threads[i], NULL, read_often, weight) == 0);
    }
    int right = 0;
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        right += pthread_join(threads[i], &result) == 0 && result;
    }
    require(right == THREADS && fills > 0);
}

#define ATTACHING_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, fixture_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ATTACHING_TEST(eager_code_attaches_on_the_second_use_of_the_same_contents_view_and_key),
        ATTACHING_TEST(every_kind_of_write_drops_an_attachment_and_changes_the_version),
        ATTACHING_TEST(a_buffer_that_is_reused_has_a_new_identity_and_no_attachment),
        ATTACHING_TEST(memory_that_goes_out_and_back_as_a_host_buffer_is_unknown),
        ATTACHING_TEST(wrapped_memory_is_unknown_until_it_is_frozen_and_is_then_paged_out),
        ATTACHING_TEST(the_cores_temporary_copies_are_unknown),
        ATTACHING_TEST(eager_code_stays_within_its_budget),
        ATTACHING_TEST(a_trim_gives_attachments_back_to_the_plugin),
        ATTACHING_TEST(an_attachment_gives_way_to_an_allocation_and_comes_back_ever_later),
        ATTACHING_TEST(an_attachment_gives_way_to_the_scratch_of_its_own_call),
        ATTACHING_TEST(a_call_does_without_an_attachment_that_has_no_room),
        ATTACHING_TEST(a_fill_that_fails_leaves_nothing),
        ATTACHING_TEST(a_malformed_request_is_the_plugins_fault),
        ATTACHING_TEST(an_allocation_waits_for_another_threads_pin_and_a_forked_child_does_not),
        ATTACHING_TEST(threads_share_an_attachment_under_a_limit_that_leaves_it_no_room_at_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
