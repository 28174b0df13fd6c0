/* Any graph compiles, and two runs of its program give the outputs and leave the state that two
 * eager runs do. The first bytes pick the device, the compile flags and how the runs are made.
 *
 * A program may round differently. Results that differ are therefore judged by how far the eager
 * results move when small errors are added to those steps. FUZZ_SHOW=1 prints each program. */
#include "graph_story.h"
#include "tests/npu/npu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/tolerance.h>

enum { RUNS = 2, MOST_RESULTS = RUNS * MOST_OUTPUTS + MOST_LEAVES };

#define NPU_SECTION(name, library)                                                                 \
    "[backend." name "]\nlibrary = " library "\ndtypes = all\nlaunch_us = 0\ncompile_us = 0\n"

/* The CPU fuses ops, `m` falls back for every op, and the others take whole graphs. */
static tn_device *any_device(choices *input)
{
    static const char *const names[] = {"cpu", "cpu", "cpu", "cpu", "cpu", "m", "dense", "strided"};
    static tn_runtime *runtime;
    if (!runtime) {
        runtime = runtime_with("[tenon]\ndiscover = false\nfallback = allow\ncompile_cache = none\n"
                               "[backend.cpu]\nthreads = 1\n[backend.m]\nlibrary = " MOCK_PLUGIN
                               "\n" NPU_SECTION("dense", NPU_PLUGIN)
                                   NPU_SECTION("strided", STRIDED_PLUGIN) "refuses = mul\n");
    }
    tn_device *device = tn_runtime_device(runtime, choose_from(input, names));
    insist(device);
    return device;
}

/* The outputs of each run, and then the state. */
typedef struct results {
    tn_host_buffer *values[MOST_RESULTS];
    tn_shape shapes[MOST_RESULTS];
    int32_t count;
} results;

static void keep(results *all, tn_tensor *const *tensors, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        if (tensors[i]) {
            all->shapes[all->count] = tn_tensor_shape(tensors[i]);
            insist(all->values[all->count++] = tn_to_host_buffer(tensors[i]));
        }
    }
}

static void release_results(results *all)
{
    while (all->count > 0) {
        tn_host_buffer_release(all->values[--all->count]);
    }
}

typedef struct trial {
    choices input;
    tn_device *device;
    notes notes;
    uint64_t noise;
} trial;

/* Gives whether a bound holds for the results. */
static bool run_eagerly(trial *self, uint64_t noise, results *all)
{
    tn_scope *scope = tn_scope_begin();
    story eager = {.device = self->device, .notes = &self->notes, .noise = noise};
    for (; eager.run < RUNS; eager.run++) {
        story_play(&eager, self->input);
        keep(all, eager.outputs, eager.output_count);
    }
    keep(all, eager.states, eager.leaf_count);
    insist(tn_scope_end(scope) == TN_OK);
    return !eager.is_wild;
}

static tn_status run_with_noise(void *context, tn_noise *noise, tn_host_buffer **values)
{
    static results all;
    trial *self = context;
    all.count = 0;
    run_eagerly(self, noise ? self->noise += 1000 : 0, &all);
    memcpy(values, all.values, (size_t)all.count * sizeof(tn_host_buffer *));
    return TN_OK;
}

static bool have_one_shape(tn_shape a, tn_shape b)
{
    return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof *a.dims) == 0;
}

/* A place for a result like `earlier`: an input that fits and is still free, or a new view. */
static tn_tensor *place_for(const tn_tensor *earlier, tn_tensor **inputs, int32_t count, int way)
{
    for (int32_t i = 0; way % 2 && i < count; i++) {
        tn_tensor *input = inputs[i];
        if (input && tn_tensor_dtype(input) == tn_tensor_dtype(earlier) &&
            have_one_shape(tn_tensor_shape(input), tn_tensor_shape(earlier))) {
            inputs[i] = NULL;
            return input;
        }
    }
    return as_odd_view(earlier, way / 2 % 4, &(tn_tensor *){NULL});
}

/* All outputs are read at the end, since no later run may overwrite them. */
static void run_program(tn_program *program, const story *recorded, int way, results *all)
{
    const notes *noted = recorded->notes;
    int32_t count = recorded->output_count;
    tn_tensor *outputs[RUNS][MOST_OUTPUTS];
    for (int run = 0; run < RUNS; run++) {
        const tn_tensor *inputs[MOST_LEAVES];
        tn_tensor *unused[MOST_LEAVES];
        for (int32_t i = 0; i < noted->input_count; i++) {
            tn_tensor *values = leaf_values(&noted->inputs[i], run, recorded->device);
            inputs[i] = unused[i] = as_odd_view(values, way / 16 * (i + run + 1) % 4, &values);
        }
        bool has_places = run > 0 && way & 8;
        for (int32_t i = 0; has_places && i < count; i++) {
            outputs[run][i] = place_for(outputs[0][i], unused, noted->input_count, way);
        }
        int32_t given = noted->input_count;
        insist((has_places ? tn_program_run_into(program, inputs, given, outputs[run], count)
                           : tn_program_run(program, inputs, given, outputs[run], count)) == TN_OK);
    }
    for (int run = 0; run < RUNS; run++) {
        keep(all, outputs[run], count);
    }
    keep(all, recorded->states, recorded->leaf_count);
}

static void compile_and_run(trial *self, uint32_t flags, int way, results *all)
{
    tn_scope *scope = tn_scope_begin();
    story recorded = {
        .device = self->device, .graph = tn_graph_new(self->device), .notes = &self->notes};
    story_play(&recorded, self->input);
    const tn_compile_options options = {sizeof options, flags};
    tn_program *program = tn_graph_compile(recorded.graph, &options);
    insist(program);
    tn_graph_release(recorded.graph);
    if (getenv("FUZZ_SHOW")) {
        char *text = tn_program_to_string(program);
        fputs(text, stderr);
        free(text);
    }
    run_program(program, &recorded, way, all);
    tn_program_release(program);
    insist(tn_scope_end(scope) == TN_OK);
}

static void compare(trial *self, const results *expected, const results *got, bool has_bound)
{
    static tn_host_view views[MOST_RESULTS];
    bool are_equal = true;
    insist(got->count == expected->count);
    for (int32_t i = 0; i < got->count; i++) {
        tn_host_view wanted = tn_host_buffer_view(expected->values[i]);
        views[i] = tn_host_buffer_view(got->values[i]);
        insist(views[i].dtype == wanted.dtype &&
               have_one_shape(got->shapes[i], expected->shapes[i]));
        size_t bytes = tn_dtype_bytes(wanted.dtype, wanted.length);
        are_equal &= bytes == 0 || memcmp(views[i].data, wanted.data, bytes) == 0;
    }
    if (are_equal || !has_bound) {
        return;
    }
    const tn_chain chain = {.size = sizeof chain,
                            .result_count = got->count,
                            .got = views,
                            .run = run_with_noise,
                            .context = self};
    tn_difference found = {.size = sizeof found};
    int32_t which = -1;
    insist(tn_compare_chain(&chain, &which, &found) == TN_OK);
    if (which >= 0) {
        fprintf(stderr, "%d elements of result %d differ; element %d is %g and not %g\n",
                (int)found.count, which, (int)found.first, found.got.real, found.expected.real);
    }
    insist(which < 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static trial self;
    static results expected, got;
    self = (trial){.input = {data, data + size}};
    self.device = any_device(&self.input);
    int flags = choose(&self.input, 64) - 48;
    int way = choose(&self.input, 64);
    compile_and_run(&self, flags < 0 ? 0 : (uint32_t)flags, way, &got);
    compare(&self, &expected, &got, run_eagerly(&self, 0, &expected));
    release_results(&expected);
    release_results(&got);
    const npu_state *npu = tn_backend_extension(tn_device_backend(self.device), "npu.state");
    insist(!npu || npu->broken_promises == 0);
    tn_memory_stats stats = {.size = sizeof stats};
    insist(tn_device_memory_stats(self.device, &stats) == TN_OK && stats.in_use == 0);
    return 0;
}
