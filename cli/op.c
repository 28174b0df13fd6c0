#include "commands.h"
#include "frame/escape.h"
#include "frame/output.h"
#include "op_arguments.h"
#include "shape_text.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/io.h>

static void print_outputs(const arguments *given, const op_arguments *parsed,
                          tn_tensor *const *outputs, const tn_device *device)
{
    json_t *list = json_array();
    for (int32_t i = 0; i < parsed->output_count; i++) {
        tn_shape shape = tn_tensor_shape(outputs[i]);
        const char *dtype = tn_dtype_name(tn_tensor_dtype(outputs[i]));
        json_array_append_new(list, json_pack("{s:o, s:s, s:o}", "file",
                                              json_text(parsed->outputs[i]), "dtype", dtype,
                                              "shape", shape_json(shape.rank, shape.dims)));
        if (!given->json) {
            char *dims = shape_text(shape.rank, shape.dims);
            print_line("%s: %s %s", parsed->outputs[i], dtype, dims);
            free(dims);
        }
    }
    json_t *result = json_pack("{s:o, s:s, s:o}", "op", json_text(parsed->name), "device",
                               tn_device_name(device), "outputs", list);
    given->json ? print_json(result) : json_decref(result);
}

/* The handles are left to the caller's scope. */
static bool compute(const op_arguments *parsed, tn_device *device, tn_tensor **outputs)
{
    const tn_options *options = TN_OPTIONS(.device = device);
    const tn_tensor **inputs = must(calloc((size_t)parsed->input_count + 1, sizeof(void *)));
    bool ok = true;
    for (int32_t i = 0; i < parsed->input_count && ok; i++) {
        inputs[i] = parsed->inputs[i] ? tn_load(parsed->inputs[i], options) : TN_NO_TENSOR;
        ok = inputs[i];
    }
    tn_invocation call = {.size = sizeof call,
                          .name = parsed->name,
                          .inputs = inputs,
                          .input_count = parsed->input_count,
                          .attributes = parsed->attributes,
                          .attribute_count = parsed->attribute_count,
                          .options = options};
    ok = ok && tn_invoke(&call, outputs, TN_MAX_OUTPUTS) == TN_OK;
    free(inputs);
    return ok;
}

static int serve(const arguments *given, const op_arguments *parsed, tn_device *device)
{
    tn_scope *scope = device ? tn_scope_begin() : NULL;
    if (!scope) {
        return report_tenon_error();
    }
    tn_tensor *outputs[TN_MAX_OUTPUTS] = {0};
    int status = EXIT_SUCCESS;
    if (compute(parsed, device, outputs) &&
        tn_save_each(parsed->outputs, (const tn_tensor *const *)outputs, parsed->output_count) ==
            TN_OK) {
        print_outputs(given, parsed, outputs, device);
    } else {
        status = report_tenon_error();
    }
    tn_scope_end(scope);
    return status;
}

static int run(const arguments *given)
{
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error with a message */
    /* A custom op has a dot in its name, and is known only once its device is open. */
    bool is_custom = strchr(given->operands[0], '.');
    tn_runtime *runtime = is_custom ? open_runtime(given) : NULL;
    op_arguments parsed = {0};
    tn_device *device = is_custom ? tn_runtime_device(runtime, NULL) : NULL;
    int status =
        is_custom && !device ? report_tenon_error() : op_arguments_parse(given, device, &parsed);
    if (status == EXIT_SUCCESS) {
        runtime = runtime ? runtime : open_runtime(given);
        status = serve(given, &parsed, tn_runtime_device(runtime, NULL));
    }
    op_arguments_free(&parsed);
    tn_runtime_release(runtime);
    return status;
}

const command op_command = {
    .name = "op",
    .operands = "NAME [IN...] [ATTR=VALUE...] -o OUT [-o OUT...]",
    .min_operands = 1,
    .max_operands = INT_MAX,
    .summary = "run one op on files",
    .details = "Each IN is a .npy file, or any other file with one tensor; 'none' skips an\n"
               "optional input. Each OUT's extension picks its format, and safetensors names the\n"
               "tensor 'out'. After a failure no output is written. 'tenon ops' lists the ops.\n\n"
               "  tenon op sum x.npy axes=0,2 keepdims=true -o total.npy\n"
               "  tenon op topk x.npy k=5 -o values.npy -o indices.npy",
    .flags = (const flag[]){{"--output", "-o", "OUT", "where the next output goes"}, {0}},
    .run = run,
};
