#include "run/inputs.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A part of a message, which is cut where it grows too long. */
typedef struct phrase {
    char text[320];
} phrase;

static void append(phrase *to, const char *format, ...) TN_PRINTF(2);
static void append(phrase *to, const char *format, ...)
{
    size_t used = strlen(to->text), room = sizeof to->text - used;
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(to->text + used, room, format, arguments) >= room) {
        memcpy(to->text + sizeof to->text - 4, "...", 4);
    }
    va_end(arguments);
}

/* Such as "i64 [batch, 128]". */
static phrase described(const char *type, int32_t rank, const int64_t *dims,
                        const char *const *names)
{
    phrase result = {""};
    append(&result, "%s%s", *type ? type : "a tensor", rank < 0 ? " of any shape" : " [");
    for (int32_t i = 0; i < rank; i++) {
        if (dims[i] >= 0 || !names) {
            append(&result, "%s%" PRId64, i ? ", " : "", dims[i]);
        } else {
            append(&result, "%s%s", i ? ", " : "", *names[i] ? shown(names[i]).text : "?");
        }
    }
    append(&result, "%s", rank < 0 ? "" : "]");
    return result;
}

static phrase expected(const proto_port *port)
{
    return described(port_type_name(port), port->rank, port->dims, port->dim_names);
}

static tn_status check_input(const tn_onnx_model *model, const proto_port *port,
                             const tn_tensor *given)
{
    tn_shape shape = tn_tensor_shape(given);
    tn_dtype dtype = tn_tensor_dtype(given), wanted = port_dtype(port);
    bool fits = port->rank < 0 || port->rank == shape.rank;
    for (int32_t i = 0; fits && i < port->rank; i++) {
        fits = port->dims[i] < 0 || port->dims[i] == shape.dims[i];
    }
    bool has_dtype = wanted == TN_DTYPE_NONE ? dtype != TN_QFLOAT : dtype == wanted;
    if (!fits || !has_dtype) {
        return fail(has_dtype ? TN_ERR_SHAPE : TN_ERR_DTYPE_MISMATCH,
                    "input '%s': expected %s, got %s", shown(port->name).text, expected(port).text,
                    described(tn_dtype_name(dtype), shape.rank, shape.dims, NULL).text);
    }
    const tn_device *device = tn_tensor_device(given);
    if (device != model->device) {
        /* Two runtimes give their devices the same names. */
        bool is_foreign = tn_backend_runtime(tn_device_backend(device)) !=
                          tn_backend_runtime(tn_device_backend(model->device));
        return fail(TN_ERR_DEVICE_MISMATCH,
                    "input '%s': expected a tensor on the model's device, %s, got one on %s%s; "
                    "move it with tn_to_device",
                    shown(port->name).text, tn_device_name(model->device), tn_device_name(device),
                    is_foreign ? " of another runtime" : "");
    }
    return TN_OK;
}

static tn_status refuse_stranger(const tn_onnx_model *model, const char *name)
{
    phrase names = {""};
    for (int32_t i = 0; i < model->main.inputs.count; i++) {
        append(&names, "%s'%s'", i ? ", " : "", shown(model->input_ports[i]->name).text);
    }
    return fail(TN_ERR_INVALID_ARGUMENT, "the model has no input '%s'; it has %s", shown(name).text,
                *names.text ? names.text : "none");
}

/* Inputs mostly come in the model's order, so the search starts at `likely`. */
static int32_t place_of(const tn_onnx_model *model, const char *name, int32_t likely)
{
    int32_t count = model->main.inputs.count;
    for (int32_t step = 0; step < count; step++) {
        int32_t i = (int32_t)(((int64_t)likely + step) % count);
        if (strcmp(model->input_ports[i]->name, name) == 0) {
            return i;
        }
    }
    return -1;
}

static tn_status check_all_given(const tn_onnx_model *model, const tn_tensor *const *ordered)
{
    phrase missing = {""};
    for (int32_t i = 0; i < model->main.inputs.count; i++) {
        const proto_port *port = model->input_ports[i];
        if (!ordered[i] && !model_value(model, model->main.inputs.ids[i])->initializer) {
            append(&missing, "%sinput '%s' is missing: expected %s", *missing.text ? "; " : "",
                   shown(port->name).text, expected(port).text);
        }
    }
    return *missing.text ? fail(TN_ERR_INVALID_ARGUMENT, "%s", missing.text) : TN_OK;
}

tn_status order_inputs(const tn_onnx_model *model, const tn_named_tensor *given, int32_t count,
                       const tn_tensor **ordered)
{
    if (count < 0 || (count > 0 && !given)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "tn_onnx_run: expected a list of %d inputs", count);
    }
    for (int32_t i = 0; i < count; i++) {
        if (!given[i].tensor || !given[i].name) {
            note_null_handle("tn_onnx_run");
            return failed();
        }
        int32_t place = place_of(model, given[i].name, i);
        if (place < 0) {
            return refuse_stranger(model, given[i].name);
        }
        if (ordered[place]) {
            return fail(TN_ERR_INVALID_ARGUMENT, "input '%s' is given twice",
                        shown(given[i].name).text);
        }
        TRY(check_input(model, model->input_ports[place], given[i].tensor));
        ordered[place] = given[i].tensor;
    }
    return check_all_given(model, ordered);
}
