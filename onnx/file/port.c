#include "file/port.h"
#include "base/message.h"
#include "file/read.h"

enum { PORT_NAME = 1, PORT_TYPE = 2 };
enum { ELEMENT_TYPE = 1, TENSOR_SHAPE = 2 };
enum { SHAPE_DIM = 1 };
enum { DIM_VALUE = 1, DIM_NAME = 2 };

/* By the number of the field that a type's message has. */
static const proto_form forms[] = {
    [1] = FORM_TENSOR, [4] = FORM_SEQUENCE,      [5] = FORM_MAP,
    [7] = FORM_OPAQUE, [8] = FORM_SPARSE_TENSOR, [9] = FORM_OPTIONAL};

static void read_dim(decoder *in, span message, list *dims, list *names)
{
    int64_t dim = -1;
    const char *name = "";
    count_fields(in, message);
    for (field each; next_field(in, &message, &each);) {
        if (each.number == DIM_VALUE) {
            int64_t value = int_of(in, &each);
            dim = value < 0 ? -1 : value;
            name = "";
        } else if (each.number == DIM_NAME) {
            dim = -1;
            name = name_of(in, &each);
        }
    }
    append(in, dims, &dim);
    append(in, names, (const void *)&name);
}

static void read_shape(decoder *in, span message, proto_port *port)
{
    int32_t rank = count_fields(in, message).of[SHAPE_DIM];
    list dims = new_list(in, rank, sizeof(int64_t)), names = new_list(in, rank, sizeof(char *));
    for (field each; next_field(in, &message, &each);) {
        if (each.number == SHAPE_DIM) {
            read_dim(in, span_of(in, &each), &dims, &names);
        }
    }
    port->rank = dims.count;
    port->dims = dims.items;
    port->dim_names = (const char *const *)names.items;
}

static void read_tensor_type(decoder *in, span message, proto_port *port)
{
    count_fields(in, message);
    for (field each; next_field(in, &message, &each);) {
        if (each.number == ELEMENT_TYPE) {
            port->type = (onnx_type)int_of(in, &each);
        } else if (each.number == TENSOR_SHAPE) {
            read_shape(in, span_of(in, &each), port);
        }
    }
}

/* Gives the form that a type's message has, and replaces the message with that of the form. */
static proto_form enter_form(decoder *in, span *message)
{
    proto_form form = FORM_UNDECLARED;
    span rest = *message;
    count_fields(in, rest);
    for (field each; next_field(in, &rest, &each);) {
        if (each.number < sizeof forms / sizeof *forms && forms[each.number]) {
            form = forms[each.number];
            *message = span_of(in, &each);
        }
    }
    return form;
}

/* The type of what a sequence or an optional holds. */
static span held_type(decoder *in, span message)
{
    span type = {0};
    count_fields(in, message);
    for (field each; next_field(in, &message, &each);) {
        type = each.number == ELEMENT_TYPE ? span_of(in, &each) : type;
    }
    return type;
}

static void read_type(decoder *in, span message, proto_port *port)
{
    proto_form form = port->form = enter_form(in, &message);
    for (int depth = 1; form == FORM_SEQUENCE || form == FORM_OPTIONAL; depth++) {
        if (depth > MAX_GRAPH_DEPTH && in->status == TN_OK) {
            proceed(in, malformed("types are nested past the limit of %d levels", MAX_GRAPH_DEPTH));
        }
        message = held_type(in, message);
        form = enter_form(in, &message);
    }
    if (form == FORM_TENSOR || form == FORM_SPARSE_TENSOR) {
        read_tensor_type(in, message, port);
    }
}

proto_port read_port(decoder *in, span message)
{
    proto_port port = {.name = "", .rank = -1};
    count_fields(in, message);
    for (field each; next_field(in, &message, &each);) {
        if (each.number == PORT_NAME) {
            port.name = name_of(in, &each);
        } else if (each.number == PORT_TYPE) {
            read_type(in, span_of(in, &each), &port);
        }
    }
    return port;
}
