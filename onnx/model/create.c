/* Opening and closing a model. */
#include "model/create.h"
#include "../../io/sized.h"
#include "base/config.h"
#include "model/link.h"
#include "run/constants.h"

#include <stdlib.h>
#include <sys/random.h>

/* The first device of the config's host backend. Without one, the model's own device serves. */
static tn_device *host_for(tn_device *device)
{
    const char *name = config_value(device, "host");
    if (strcmp(name, "none") == 0 ||
        strcmp(name, tn_backend_name(tn_device_backend(device))) == 0) {
        return device;
    }
    tn_device *host = tn_backend_device(tn_runtime_backend(runtime_of(device), name), 0);
    tn_clear_error();
    return host ? host : device;
}

static tn_status make_ready(tn_onnx_model *model, tn_device *device, const tn_onnx_options *options)
{
    TRY(read_sized(&model->options, sizeof model->options, options, "options"));
    if (model->options.max_programs < TN_ONNX_NO_PROGRAMS) {
        return fail(TN_ERR_INVALID_ARGUMENT, "max_programs: expected -1 or more, got %d",
                    model->options.max_programs);
    }
    if (model->options.max_programs == 0) {
        model->options.max_programs = TN_ONNX_DEFAULT_PROGRAMS;
    }
    TRY(survey_verdict(&model->survey));
    if (model->has_random_ops && getentropy(&model->entropy, sizeof model->entropy) != 0) {
        return system_failure("get a random seed");
    }
    model_source_map(&model->source);
    model->device = device;
    model->host = host_for(device);
    model->anchor = tn_keep(tn_empty(TN_SHAPE(0), TN_OPTIONS(.device = device, .dtype = TN_U8)));
    return model->anchor ? load_constants(model) : failed();
}

tn_onnx_model *model_create(model_source *source, tn_device *device, const tn_onnx_options *options)
{
    tn_onnx_model *model = calloc(1, sizeof *model);
    if (!model) {
        model_source_close(source);
        (void)out_of_memory();
        return NULL;
    }
    model->source = *source;
    *source = (model_source){0};
    programs_init(&model->programs);
    if (link_model(model) != TN_OK || (device && make_ready(model, device, options) != TN_OK)) {
        tn_onnx_close(model);
        return NULL;
    }
    return model;
}

static tn_onnx_model *open_path(const char *path, tn_device *device, const tn_onnx_options *options)
{
    if (!path) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT, "expected the path of a model, got NULL");
        return NULL;
    }
    model_source source = {0};
    tn_onnx_model *model =
        read_model_file(path, &source) == TN_OK ? model_create(&source, device, options) : NULL;
    model_source_close(&source);
    if (!model) {
        blame_path(path);
    }
    return model;
}

tn_onnx_model *tn_onnx_open(const char *path, tn_device *device, const tn_onnx_options *options)
{
    if (!device) {
        note_null_handle(__func__);
        return NULL;
    }
    return open_path(path, device, options);
}

tn_onnx_model *tn_onnx_inspect(const char *path)
{
    return open_path(path, NULL, NULL);
}

tn_onnx_model *tn_onnx_open_bytes(const void *data, size_t bytes, tn_device *device,
                                  const tn_onnx_options *options)
{
    if (!device || (!data && bytes > 0)) {
        note_null_handle(__func__);
        return NULL;
    }
    model_source source = {0};
    tn_onnx_model *model = read_model_bytes(data, bytes, &source) == TN_OK
                               ? model_create(&source, device, options)
                               : NULL;
    model_source_close(&source);
    return model;
}

void tn_onnx_close(tn_onnx_model *model)
{
    if (!model) {
        return;
    }
    programs_free(&model->programs);
    release_constants(model);
    tn_release(model->anchor);
    survey_free(&model->survey);
    free(model->values.items);
    arena_free(&model->memory);
    model_source_close(&model->source);
    free(model);
}
