/* libtenon-io is built on this library and cannot serve it, so the simplest safetensors file, with
 * one tensor, is written here. */
#include "verify/evidence.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/api/attribute_text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tenon/tenon.h>

enum { FOLDER_SIZE = 4160, PATH_SIZE = 4200 };

typedef struct dtype_code {
    char text[12];
} dtype_code;

/* "F32", "F8_E4M3" or "F4" */
static dtype_code code_of(tn_dtype dtype)
{
    dtype_code code = {""};
    const char *name = dtype == TN_F4E2M1 ? "f4" : tn_dtype_name(dtype);
    for (char *out = code.text; *name; name++) {
        if (*name == 'e') {
            *out++ = '_';
        }
        *out++ = (char)(*name >= 'a' ? *name - 'a' + 'A' : *name);
    }
    return code;
}

static tn_status save_tensor(const char *path, const tn_tensor *tensor)
{
    tensor = tensor->quantized ? tn_dequantize(tensor, TN_F32) : tensor;
    tn_host_buffer *values = tn_to_host_buffer(tensor);
    if (!values) {
        return failed();
    }
    size_t bytes = tn_tensor_bytes(tensor);
    char header[sizeof(shape_text) + 128];
    uint64_t length =
        (uint64_t)snprintf(header, sizeof header,
                           "{\"input\":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":[0,%zu]}}",
                           code_of(tensor->view.dtype).text, SHAPE_TEXT(tensor->view), bytes);
    FILE *file = fopen(path, "wbe");
    bool saved = file && fwrite(&length, sizeof length, 1, file) == 1 &&
                 fwrite(header, 1, length, file) == length &&
                 fwrite(tn_host_buffer_view(values).data, 1, bytes, file) == bytes;
    saved &= file && fclose(file) == 0;
    tn_status status =
        saved ? TN_OK : fail(TN_ERR_IO, "cannot write %s: %s", path, strerror(errno));
    tn_host_buffer_release(values);
    return status;
}

static tn_status save_inputs(const op_request *request, const char *folder, FILE *command)
{
    fprintf(command, "%s", request_label(request).text);
    for (int32_t i = 0; i < request->input_count; i++) {
        const tn_tensor *input = request->inputs[i];
        if (request->op == TN_OP_LAYER_NORM && i == 1 && input == &no_tensor) {
            input = tn_ones(TN_SHAPE(tn_tensor_dim(request->inputs[0], -1)), /* holds the place */
                            TN_OPTIONS(.device = request->device, .dtype = request->dtype));
        }
        char path[PATH_SIZE];
        snprintf(path, sizeof path, "%s/input%d.safetensors", folder, i);
        if (input != &no_tensor) {
            TRY(input ? save_tensor(path, input) : failed());
            fprintf(command, " '%s'", path);
        }
    }
    attributes_print(request, command);
    for (int32_t i = 0; i < request_output_count(request); i++) {
        fprintf(command, " -o '%s/output%d.safetensors'", folder, i);
    }
    return TN_OK;
}

static tn_status make_folder(const char *parent, char folder[FOLDER_SIZE])
{
    snprintf(folder, FOLDER_SIZE, "%.4096s/tenon-verify-XXXXXX", parent);
    mkdir(parent, 0777);
    return mkdtemp(folder)
               ? TN_OK
               : fail(TN_ERR_IO, "cannot make a folder in %s: %s", parent, strerror(errno));
}

char *evidence_save(const op_request *request, const char *parent)
{
    char folder[FOLDER_SIZE];
    if (make_folder(parent, folder) != TN_OK) {
        return NULL;
    }
    char *text = NULL;
    size_t length = 0;
    FILE *command = open_memstream(&text, &length);
    tn_status status = command ? save_inputs(request, folder, command) : TN_OK;
    if (!command || fclose(command) != 0 || !text) {
        status = fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left");
    }
    if (status != TN_OK) {
        free(text);
        return NULL;
    }
    return text;
}

static tn_status save_listing(const char *folder, const tn_program *program)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%s/program.txt", folder);
    char *text = tn_program_to_string(program);
    TRY(text ? TN_OK : failed());
    FILE *file = fopen(path, "we");
    bool saved = file && fputs(text, file) >= 0;
    saved &= file && fclose(file) == 0;
    free(text);
    return saved ? TN_OK : fail(TN_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}

static tn_status save_group(const group_check *check, const char *folder)
{
    const program_step *step = check->call->step;
    char path[PATH_SIZE];
    for (int32_t i = 0; i < step->input_count; i++) {
        snprintf(path, sizeof path, "%s/v%d.safetensors", folder, step->views[i].value);
        TRY(save_tensor(path, check->before[i]));
    }
    if (check->wrong >= 0) {
        snprintf(path, sizeof path, "%s/v%d-wrong.safetensors", folder,
                 step->views[check->wrong].value);
        TRY(save_tensor(path, check->after[check->wrong]));
    }
    return save_listing(folder, check->call->space->program);
}

char *evidence_save_group(const group_check *check, const char *parent)
{
    char *folder = array_new(FOLDER_SIZE, 1);
    if (folder && (make_folder(parent, folder) != TN_OK || save_group(check, folder) != TN_OK)) {
        free(folder);
        return NULL;
    }
    return folder;
}
