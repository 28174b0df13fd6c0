#include "commands.h"
#include "frame/clock.h"
#include "frame/escape.h"
#include "frame/median.h"
#include "frame/output.h"
#include "frame/ticker.h"
#include "model/inputs.h"
#include "shape_text.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_REPEATS = 1000000 };

typedef struct job {
    const arguments *given;
    const char *output;
    uint64_t repeats, max_iterations;

    tn_device *device;
    tn_onnx_model *model;
    model_ports ports;
    tn_named_tensor *inputs;
    int32_t input_count;
    tn_tensor **outputs;

    double load_ms;
    double *run_ms; /* of the first run, and then of the others */
    uint64_t runs_done;
} job;

static int parse_flags(job *work)
{
    const arguments *given = work->given;
    int outputs = 0;
    for (int i = 0; i < given->flag_count; i++) {
        outputs += strcmp(given->flags[i].flag->name, "--output") == 0;
    }
    if (outputs == 0) {
        return usage_error(given, "expected a file for the outputs, as in -o out.safetensors");
    }
    if (outputs > 1) {
        return usage_error(given, "expected one file for the outputs after -o, got %d", outputs);
    }
    work->output = flag_value(given, "--output");
    if (tn_format_of_path(work->output) == TN_FORMAT_NONE) {
        return usage_error(given, "%s", tn_last_error());
    }
    return flag_count(given, "--repeat", 1, MAX_REPEATS, &work->repeats) &&
                   flag_count(given, "--max-iterations", 1, INT64_MAX, &work->max_iterations)
               ? EXIT_SUCCESS
               : EXIT_USAGE;
}

static bool open_model(job *work)
{
    tn_onnx_options options = {.size = sizeof options,
                               .max_programs =
                                   flag_value(work->given, "--eager") ? TN_ONNX_NO_PROGRAMS : 0};
    ticker_start("loading");
    double start = seconds_now();
    work->model = tn_onnx_open(work->given->operands[0], work->device, &options);
    bool is_ready = work->model && tn_device_sync(work->device) == TN_OK;
    work->load_ms = 1e3 * (seconds_now() - start);
    ticker_stop();
    return is_ready && ports_list(work->model, &work->ports);
}

static bool note_progress(void *context, int64_t done, int64_t total)
{
    const job *work = context;
    double runs = (double)work->runs_done + (total > 0 ? (double)done / (double)total : 0);
    ticker_set(runs / (double)(work->repeats + 1), "running");
    return true;
}

/* Each run's outputs replace those of the one before. */
static bool run_once(job *work)
{
    tn_onnx_run_options options = {.size = sizeof options,
                                   .max_iterations = (int64_t)work->max_iterations,
                                   .progress = note_progress,
                                   .context = work};
    for (int32_t i = 0; i < work->ports.output_count; i++) {
        tn_release(work->outputs[i]);
    }
    note_progress(work, 0, 1);
    double start = seconds_now();
    bool ok = tn_onnx_run(work->model, work->inputs, work->input_count, work->outputs,
                          work->ports.output_count, &options) == TN_OK &&
              tn_device_sync(work->device) == TN_OK;
    work->run_ms[work->runs_done++] = 1e3 * (seconds_now() - start);
    return ok;
}

/* A model may list an output twice. */
static bool save_outputs(const job *work)
{
    if (tn_format_of_path(work->output) == TN_FORMAT_NPY) {
        return tn_save(work->output, work->outputs[0]) == TN_OK;
    }
    tn_named_tensor *named = must(calloc((size_t)work->ports.output_count + 1, sizeof *named));
    json_t *seen = json_object();
    int64_t count = 0;
    for (int32_t i = 0; i < work->ports.output_count; i++) {
        const char *name = work->ports.outputs[i].name;
        if (!json_object_get(seen, name)) {
            json_object_set_new_nocheck(seen, name, json_true());
            named[count++] = (tn_named_tensor){name, work->outputs[i]};
        }
    }
    bool saved = tn_save_safetensors(work->output, named, count, NULL, 0) == TN_OK;
    json_decref(seen);
    free(named);
    return saved;
}

static bool run_and_save(job *work)
{
    ticker_start("running");
    bool ok = tn_device_sync(work->device) == TN_OK;
    while (ok && work->runs_done <= work->repeats) {
        ok = run_once(work);
    }
    ticker_set(1, "saving");
    ok = ok && save_outputs(work);
    ticker_stop();
    return ok;
}

static void print_as_json(const job *work, const tn_onnx_info *info)
{
    json_t *outputs = json_array();
    for (int32_t i = 0; i < work->ports.output_count; i++) {
        tn_shape shape = tn_tensor_shape(work->outputs[i]);
        json_array_append_new(outputs, json_pack("{s:o, s:s, s:o}", "name",
                                                 json_text(work->ports.outputs[i].name), "dtype",
                                                 tn_dtype_name(tn_tensor_dtype(work->outputs[i])),
                                                 "shape", shape_json(shape.rank, shape.dims)));
    }
    json_t *result = json_pack(
        "{s:o, s:s, s:o, s:o, s:I, s:I, s:f, s:f}", "model", json_text(work->given->operands[0]),
        "device", tn_device_name(work->device), "file", json_text(work->output), "outputs", outputs,
        "program_runs", (json_int_t)info->program_runs, "eager_runs", (json_int_t)info->eager_runs,
        "load_ms", work->load_ms, "first_ms", work->run_ms[0]);
    if (work->repeats) {
        json_object_set_new(result, "median_ms",
                            json_real(median_of(work->run_ms + 1, work->repeats)));
    }
    print_json(result);
}

static void print_as_text(const job *work)
{
    json_t *table = json_array();
    for (int32_t i = 0; i < work->ports.output_count; i++) {
        tn_shape shape = tn_tensor_shape(work->outputs[i]);
        char *name = escape_text(work->ports.outputs[i].name);
        char *dims = shape_text(shape.rank, shape.dims);
        table_row(table, "%s\t%s\t%s", name, tn_dtype_name(tn_tensor_dtype(work->outputs[i])),
                  dims);
        free(dims);
        free(name);
    }
    print_table(table);
    printf("%s: loaded in %.1f ms, first run in %.1f ms", tn_device_name(work->device),
           work->load_ms, work->run_ms[0]);
    if (work->repeats) {
        printf(", then a median of %.3f ms", median_of(work->run_ms + 1, work->repeats));
    }
    putchar('\n');
}

/* The handles are left to the caller's scope. */
static int serve(job *work)
{
    if (!open_model(work)) {
        return report_tenon_error();
    }
    const model_ports *ports = &work->ports;
    if (tn_format_of_path(work->output) == TN_FORMAT_NPY && ports->output_count != 1) {
        return usage_error(work->given,
                           "%s: the model has %d outputs, so they need a .safetensors "
                           "file",
                           work->output, ports->output_count);
    }
    work->inputs = must(calloc((size_t)ports->input_count + 1, sizeof *work->inputs));
    work->outputs = must(calloc((size_t)ports->output_count + 1, sizeof(void *)));
    work->run_ms = must(calloc(work->repeats + 1, sizeof *work->run_ms));
    int status = read_inputs(work->given, ports, work->device, work->inputs, &work->input_count);
    if (status != EXIT_SUCCESS) {
        return status;
    }
    tn_onnx_info info = {.size = sizeof info};
    if (!run_and_save(work) || tn_onnx_describe(work->model, &info) != TN_OK) {
        return report_tenon_error();
    }
    work->given->json ? print_as_json(work, &info) : print_as_text(work);
    return EXIT_SUCCESS;
}

static int run(const arguments *given)
{
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error with a message */
    job work = {.given = given};
    int status = parse_flags(&work);
    if (status != EXIT_SUCCESS) {
        return status;
    }
    tn_runtime *runtime = open_runtime(given);
    work.device = tn_runtime_device(runtime, NULL);
    tn_scope *scope = work.device ? tn_scope_begin() : NULL;
    status = scope ? serve(&work) : report_tenon_error();
    tn_scope_end(scope);
    free(work.run_ms);
    free(work.outputs);
    free(work.inputs);
    ports_free(&work.ports);
    tn_onnx_close(work.model);
    tn_runtime_release(runtime);
    return status;
}

const command run_command = {
    .name = "run",
    .operands = "MODEL.onnx [-i INPUTS.safetensors] [-i NAME=FILE.npy] -o OUTPUTS.safetensors",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "run an ONNX model on files",
    .details =
        "Inputs and outputs go by their names in the model, which 'tenon inspect' lists.\n"
        "NAME=FILE gives one input, and replaces a tensor of that name in another file. A\n"
        "model's only input or output may also be a .npy file without a name. After a failure\n"
        "no output is written.\n\n"
        "  tenon run resnet.onnx -i pixels=image.npy -o logits.safetensors\n"
        "  tenon run bert.onnx -i tokens.safetensors -o out.safetensors --repeat 20 --json",
    .flags =
        (const flag[]){
            {"--input", "-i", "[NAME=]FILE", "read inputs from this file; may be repeated"},
            {"--output", "-o", "OUT", "the file to write"},
            {"--repeat", NULL, "N", "run N more times, and give their median time"},
            {"--max-iterations", NULL, "N", "fail a run whose loops take more than N turns in all"},
            {"--eager", NULL, NULL, "run op by op, and compile no program"},
            {0}},
    .run = run,
};
