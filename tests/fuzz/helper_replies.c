/* Whatever a helper sends, the program gets results or errors.
 *
 * An input that starts as a message does goes to the parsers alone, in memory of just its size. Any
 * other is a list of lies for the helper of lying_helper.h, while a program uses its devices. */
#include "isolate/wire/protocol.h"
#include "lying_helper.h"
#include "reply_parsers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/io.h>

static bool has_lies;

/* Without lies every call succeeds, which shows that the helper still speaks the protocol. */
#define attempt(succeeds) insist((succeeds) || (has_lies && *tn_last_error()))

/* It reads all of the text, so that a sanitizer sees one that was freed. */
static void read_text(const char *text)
{
    insist(!text || strlen(text) < 1 << 20);
}

static void describe_backends(tn_runtime *runtime)
{
    for (int32_t i = 0; i < tn_runtime_backend_count(runtime); i++) {
        tn_backend_record record = {.size = sizeof record};
        tn_backend_key key = {.size = sizeof key};
        insist(tn_runtime_backend_record(runtime, i, &record) == TN_OK);
        read_text(record.description);
        read_text(record.advice);
        for (int32_t j = 0; tn_runtime_backend_key(runtime, i, j, &key) == TN_OK; j++) {
            read_text(key.name);
        }
    }
}

static void call_custom_op(const char *name, const tn_tensor *x)
{
    const tn_invocation call = {.size = sizeof call, .name = name, .inputs = &x, .input_count = 1};
    tn_tensor *outputs[TN_MAX_OUTPUTS] = {0};
    attempt(tn_invoke(&call, outputs, TN_MAX_OUTPUTS) == TN_OK);
    attempt(tn_add(outputs[0], outputs[0]));
}

/* The second call of a kind is not awaited. These have a kernel, a group of one node, a composition
 * and fallback. */
static void run_ops(const tn_tensor *x)
{
    for (int round = 0; round < 2; round++) {
        attempt(tn_matmul(tn_mul(tn_add(x, x), x), tn_transpose(x, 0, 1)));
    }
    attempt(tn_square(x) && tn_sort(x, 0, false));
    call_custom_op("liar.plain", x);
    call_custom_op("liar.composed", x);
    char *text = tn_to_string(tn_sum(x, TN_ALL_AXES, false));
    attempt(text);
    free(text);
}

static void run_program(const tn_tensor *x, tn_device *device)
{
    tn_graph *graph = tn_graph_new(device);
    tn_tensor *input = tn_graph_input(graph, TN_SHAPE(2, 2), TN_F32);
    tn_tensor *y = tn_exp(tn_add(tn_mul(input, x), input));
    attempt(tn_graph_output(graph, tn_sum(y, TN_AXES(1), false)) == TN_OK);
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    attempt(program);
    for (int run = 0; run < 4; run++) {
        attempt(tn_program_run(program, &x, 1, &y, 1) == TN_OK);
    }
    tn_program_release(program);
}

/* Many small tensors are allocated together, and a large one is mapped from its file. */
static void use_memory(const tn_tensor *x, const tn_options *options)
{
    static char path[MOST_PATH];
    if (!*path) {
        snprintf(path, sizeof path, "%s", path_in_folder("large.npy"));
        tn_device *cpu = tn_runtime_device(computing_runtime(), "cpu");
        insist(tn_save(path, tn_zeros(TN_SHAPE(1 << 17), TN_OPTIONS(.device = cpu))) == TN_OK);
    }
    for (int i = 0; i < 34; i++) {
        attempt(tn_empty(TN_SHAPE(3), options));
    }
    tn_file *file = tn_file_open(path);
    tn_file_entry entry = {.size = sizeof entry};
    insist(tn_file_entry_at(file, 0, &entry) == TN_OK);
    attempt(tn_file_tensor(file, entry.name, options));
    tn_file_close(file);
    attempt(tn_detach_helpers(path) == TN_OK);
    attempt(tn_to_device(x, tn_backend_device(tn_device_backend(options->device), 1)));
    tn_memory_stats stats = {.size = sizeof stats};
    attempt(tn_device_memory_stats(options->device, &stats) == TN_OK);
    attempt(tn_device_set_memory_limit(options->device, 1 << 20) == TN_OK);
    attempt(tn_device_trim(options->device) == TN_OK && tn_device_sync(options->device) == TN_OK);
}

static void use_backend(bool traces)
{
    /* This keeps the CPU's library loaded from one input to the next. */
    insist(tn_runtime_device(computing_runtime(), "cpu"));
    char config[MOST_PATH + 256];
    snprintf(config, sizeof config,
             "[tenon]\ndiscover = false\nisolate = liar\nfallback = allow\nlog = debug\n"
             "layers = %s\ntrace_file = %s\n[backend.cpu]\nthreads = 1\n"
             "[backend.liar]\nlibrary = libtenon-liar.so\n",
             traces ? "trace" : "none", path_in_folder("trace.json"));
    tn_runtime *runtime = runtime_with(config);
    tn_scope *scope = tn_scope_begin();
    tn_device *device = tn_runtime_device(runtime, "liar:0");
    attempt(device);
    if (device) {
        const tn_options *options = TN_OPTIONS(.device = device, .dtype = TN_F32);
        const float values[] = {1, 2, 3, 4};
        tn_tensor *x = tn_from_bytes(values, sizeof values, TN_SHAPE(2, 2), options);
        attempt(x);
        run_ops(x);
        run_program(x, device);
        use_memory(x, options);
    }
    describe_backends(runtime);
    insist(tn_scope_end(scope) == TN_OK);
    tn_runtime_release(runtime);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= WORD && memcmp(data, &(uint64_t){PROTOCOL_MARK}, WORD) == 0) {
        parse_replies(data, size);
        return 0;
    }
    choices input = {data, data + size};
    tn_clear_error();
    bool traces = choose(&input, 8) == 7;
    has_lies = helper_prepare(input);
    use_backend(traces);
    helper_finish();
    return 0;
}
