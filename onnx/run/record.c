/* A recording starts with every input traced. When a node needs values that follow from small
 * inputs, those inputs come to steer the model: their values join the key, and the recording starts
 * again with them on the host. */
#include "run/record.h"
#include "base/config.h"

#include <stdlib.h>
#include <string.h>

static origin_set origin_of(const tn_tensor *given, int32_t index)
{
    return index < 63 && tn_tensor_count(given) <= SMALL_COUNT ? (origin_set)1 << index
                                                               : ORIGIN_COMPUTED;
}

static bool steers(const tn_tensor *given, int32_t index, origin_set steering)
{
    return given && (origin_of(given, index) & steering) != 0;
}

static size_t value_words(const tn_tensor *given)
{
    return (tn_tensor_bytes(given) + sizeof(int64_t) - 1) / sizeof(int64_t);
}

tn_status make_key(const tn_onnx_model *model, const tn_tensor *const *inputs, origin_set steering,
                   program_key *key)
{
    size_t most = 1;
    for (int32_t i = 0; i < model->main.inputs.count; i++) {
        most += 2 + TN_MAX_RANK + (steers(inputs[i], i, steering) ? value_words(inputs[i]) : 0);
    }
    int64_t *words = key->words = calloc(most, sizeof *words);
    if (!words) {
        return out_of_memory();
    }
    *words++ = (int64_t)steering;
    for (int32_t i = 0; i < model->main.inputs.count; i++) {
        tn_shape shape = tn_tensor_shape(inputs[i]);
        *words++ = tn_tensor_dtype(inputs[i]);
        *words++ = shape.rank;
        for (int32_t axis = 0; axis < shape.rank; axis++) {
            *words++ = shape.dims[axis];
        }
        if (steers(inputs[i], i, steering)) {
            TRY(tn_to_bytes(inputs[i], words, tn_tensor_bytes(inputs[i])));
            words += value_words(inputs[i]);
        }
    }
    key->count = (size_t)(words - key->words);
    return TN_OK;
}

/* The program may keep it as a constant, so it shares nothing with the caller's tensor. */
static tn_tensor *copy_on_host(const tn_onnx_model *model, const tn_tensor *given)
{
    int64_t words[SMALL_COUNT];
    size_t bytes = tn_tensor_bytes(given);
    const tn_options *options = TN_OPTIONS(.device = model->host, .dtype = tn_tensor_dtype(given));
    return tn_to_bytes(given, words, bytes) == TN_OK
               ? tn_from_bytes(words, bytes, tn_tensor_shape(given), options)
               : NULL;
}

static tn_status record_into(tn_graph *graph, pass *walk, const tn_tensor *const *inputs,
                             origin_set steering)
{
    const tn_onnx_model *model = walk->model;
    for (int32_t i = 0; i < model->main.inputs.count; i++) {
        if (!inputs[i]) {
            continue;
        }
        tn_dtype dtype = tn_tensor_dtype(inputs[i]);
        value *slot = &walk->values[model->main.inputs.ids[i]];
        *slot = (value){.form = VALUE_TENSOR, .type = onnx_type_of(dtype)};
        if (steers(inputs[i], i, steering)) {
            slot->on_host = tn_keep(copy_on_host(model, inputs[i]));
        } else {
            slot->on_device = tn_keep(tn_graph_input(graph, tn_tensor_shape(inputs[i]), dtype));
            slot->origins = origin_of(inputs[i], i);
        }
        TRY(value_handle(slot) ? TN_OK : failed());
    }
    if (model->has_random_ops) {
        walk->run_number = tn_graph_input(graph, TN_SHAPE_SCALAR, TN_I64);
        TRY(walk->run_number ? TN_OK : failed());
    }
    TRY(run_graph(walk, &model->main));
    for (int32_t i = 0; i < model->main.outputs.count; i++) {
        TRY(tn_graph_output(graph, model_output(walk, i)));
    }
    return TN_OK;
}

static void log_program(const tn_onnx_model *model, const tn_program *program)
{
    if (strcmp(config_value(model->device, "log"), "debug") != 0) {
        return;
    }
    char *listing = tn_program_to_string(program), *rest = NULL;
    for (char *line = listing ? strtok_r(listing, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest)) {
        tn_runtime_log(runtime_of(model->device), TN_LOG_DEBUG, "%s", line);
    }
    free(listing);
}

/* Whether the last error is the machine's, and not the model's. */
static bool may_pass(void)
{
    tn_status status = tn_last_status();
    return status == TN_ERR_OUT_OF_MEMORY || status == TN_ERR_IO || status == TN_ERR_PLUGIN ||
           status == TN_ERR_DEVICE_LOST;
}

/* Fills the entry, and sets `*wanted` to the inputs that must steer another attempt. */
static tn_status attempt(tn_onnx_model *model, const tn_tensor *const *inputs,
                         const tn_onnx_run_options *options, kept_program *entry,
                         origin_set *wanted)
{
    pass walk;
    TRY(pass_begin(&walk, model, PASS_RECORDING));
    walk.options.max_iterations = options->max_iterations;
    tn_scope *scope = tn_scope_begin();
    tn_graph *graph = scope ? tn_graph_new(model->device) : NULL;
    bool recorded = graph && record_into(graph, &walk, inputs, entry->steering) == TN_OK;
    *wanted = recorded || walk.wanted & ORIGIN_COMPUTED ? 0 : walk.wanted & ~entry->steering;
    entry->iterations = walk.iterations;
    pass_end(&walk);
    if (scope) {
        tn_scope_end(scope);
    }
    /* The next run may have more memory or another bound, so these say nothing about the key. */
    if (!graph || (!recorded && may_pass()) ||
        (options->max_iterations > 0 && entry->iterations > options->max_iterations)) {
        tn_graph_release(graph);
        return failed();
    }
    if (recorded) {
        const tn_compile_options compiling = {sizeof compiling, model->options.compile_flags};
        entry->program = tn_graph_compile(graph, &compiling);
        if (entry->program) {
            model->programs_compiled++;
            log_program(model, entry->program);
        }
    } else if (!*wanted) {
        tn_runtime_log(runtime_of(model->device), TN_LOG_INFO,
                       "a model runs eagerly for these inputs: %s", tn_last_error());
    }
    tn_graph_release(graph);
    if (recorded && !entry->program) {
        return failed();
    }
    tn_clear_error();
    return TN_OK;
}

kept_program *record_model(tn_onnx_model *model, const tn_tensor *const *inputs,
                           const tn_onnx_run_options *options)
{
    kept_program *entry = calloc(1, sizeof *entry);
    if (!entry) {
        (void)out_of_memory();
        return NULL;
    }
    origin_set wanted = model->steering;
    tn_status status = TN_OK;
    do {
        entry->steering |= wanted;
        status = attempt(model, inputs, options, entry, &wanted);
    } while (status == TN_OK && wanted);
    if (status != TN_OK || make_key(model, inputs, entry->steering, &entry->key) != TN_OK) {
        kept_program_free(entry);
        return NULL;
    }
    model->steering = entry->steering;
    return entry;
}

tn_status replay(const tn_onnx_model *model, const kept_program *entry,
                 const tn_tensor *const *inputs, const tn_tensor *run_number, tn_tensor **outputs)
{
    const tn_tensor **taken = calloc((size_t)model->main.inputs.count + 1, sizeof(void *));
    if (!taken) {
        return out_of_memory();
    }
    int32_t count = 0;
    for (int32_t i = 0; i < model->main.inputs.count; i++) {
        if (inputs[i] && !steers(inputs[i], i, entry->steering)) {
            taken[count++] = inputs[i];
        }
    }
    if (run_number) {
        taken[count++] = run_number;
    }
    tn_status status =
        tn_program_run(entry->program, taken, count, outputs, model->main.outputs.count);
    free(taken);
    return status;
}
