#include "commands.h"
#include "frame/escape.h"
#include "frame/output.h"
#include "frame/progress.h"
#include "metadata_text.h"
#include "quantize/outcome.h"

#include <signal.h>
#include <stdlib.h>

static tn_metadata *copy_metadata(const tn_file *file, int64_t count)
{
    tn_metadata *pairs = must(calloc((size_t)count + 1, sizeof *pairs));
    for (int64_t i = 0; i < count; i++) {
        bool is_exact = true;
        pairs[i] = tn_file_metadata_at(file, i);
        pairs[i].value = metadata_whole(file, pairs[i], &is_exact);
        if (!is_exact) {
            progress_clear();
            report("warning: metadata key '%s' is not copied exactly, since it holds arrays in an "
                   "array or bytes that are not UTF-8",
                   pairs[i].key);
        }
    }
    return pairs;
}

static bool save(const settings *asked, const tn_file *file, const outcome *results, int64_t count)
{
    tn_named_tensor *tensors = must(calloc((size_t)count + 1, sizeof *tensors));
    for (int64_t i = 0; i < count; i++) {
        tensors[i] = (tn_named_tensor){results[i].name, results[i].tensor};
    }
    int64_t pair_count = tn_file_metadata_count(file);
    tn_metadata *pairs = copy_metadata(file, pair_count);
    bool saved = tn_save_safetensors(asked->output, tensors, count, pairs, pair_count) == TN_OK;
    for (int64_t i = 0; i < pair_count; i++) {
        free((void *)pairs[i].value);
    }
    free(pairs);
    free(tensors);
    return saved;
}

static bool make_outcomes(const settings *asked, const tn_file *file, outcome *results,
                          int64_t count)
{
    int64_t total = 1;
    for (int64_t i = 0; i < count; i++) {
        results[i].entry.size = sizeof results[i].entry;
        if (tn_file_entry_at(file, i, &results[i].entry) != TN_OK) {
            return false;
        }
        total += (int64_t)results[i].entry.bytes;
    }
    int64_t done = 0;
    for (int64_t i = 0; i < count; done += (int64_t)results[i++].entry.bytes) {
        char *name = escape_text(results[i].entry.name);
        progress_show(done, total, name);
        free(name);
        if (!outcome_make(asked, file, &results[i])) {
            return false;
        }
    }
    progress_show(total, total, "saving");
    return true;
}

static int convert(const settings *asked, const tn_file *file)
{
    int64_t count = tn_file_entry_count(file);
    outcome *results = must(calloc((size_t)count + 1, sizeof *results));
    bool ok = make_outcomes(asked, file, results, count) && save(asked, file, results, count);
    progress_clear();
    if (ok) {
        outcomes_print(asked, results, count);
    }
    int status = ok ? EXIT_SUCCESS : report_tenon_error();
    for (int64_t i = 0; i < count; i++) {
        tn_release(results[i].tensor);
    }
    free(results);
    return status;
}

static int serve(settings *asked, tn_device *device)
{
    int status = device ? settings_complete(asked, device) : report_tenon_error();
    if (status != EXIT_SUCCESS) {
        return status;
    }
    tn_file *file = tn_file_open(asked->input);
    status = file ? settings_check_files(asked, file) : report_tenon_error();
    status = status == EXIT_SUCCESS ? convert(asked, file) : status;
    tn_file_close(file);
    return status;
}

static int run(const arguments *given)
{
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error with a message */
    settings asked;
    int status = settings_parse(given, &asked);
    if (status == EXIT_SUCCESS) {
        tn_runtime *runtime = open_runtime(given);
        status = serve(&asked, tn_runtime_device(runtime, NULL));
        tn_runtime_release(runtime);
    }
    return status;
}

const command quantize_command = {
    .name = "quantize",
    .operands = "IN -o OUT --scheme NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "quantize the matrices in a tensor file",
    .details =
        "IN is any tensor file that 'tenon inspect' reads; OUT is a new safetensors file. Each\n"
        "float matrix is quantized along its last axis. The other tensors and the metadata\n"
        "are copied. ERROR is the norm of a matrix's change over its own norm, and LARGEST\n"
        "is the largest change of an element.\n\n"
        "  tenon quantize model.safetensors -o q4.safetensors --scheme affine --bits 4\n"
        "  tenon quantize model.gguf -o q8.safetensors --scheme q8 --keep '*embd*'",
    .flags =
        (const flag[]){
            {"--output", "-o", "OUT", "the file to write"},
            {"--scheme", NULL, "NAME",
             "q8, q4, centered, affine, nested, nl4, mxfp8, mxfp6, mxfp4"},
            {"--bits", NULL, "N", "2 to 8, for centered, affine and nested (default 4)"},
            {"--block", NULL, "N", "elements that share a scale (default 32); 0 for all"},
            {"--scale-dtype", NULL, "DTYPE", "f16 (default) or f32, for centered, affine and nl4"},
            {"--keep", NULL, "PATTERN", "copy the tensors whose names match; may be repeated"},
            {0}},
    .run = run,
};
