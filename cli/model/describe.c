#include "model/describe.h"
#include "frame/escape.h"
#include "frame/output.h"
#include "model/ports.h"

#include <inttypes.h>
#include <stdlib.h>

/* A dim is its size, else its name, else null. So is a shape of any rank. */
static json_t *declared_shape(const tn_onnx_port *port)
{
    json_t *shape = port->rank < 0 ? json_null() : json_array();
    for (int32_t axis = 0; axis < port->rank; axis++) {
        const char *name = port->dim_names[axis];
        json_array_append_new(shape, port->dims[axis] >= 0 ? json_integer(port->dims[axis])
                                                           : json_text(*name ? name : NULL));
    }
    return shape;
}

static json_t *ports_json(const tn_onnx_port *ports, int32_t count, bool are_inputs)
{
    json_t *list = json_array();
    for (const tn_onnx_port *port = ports; port < ports + count; port++) {
        json_t *object = json_pack("{s:o, s:s, s:o}", "name", json_text(port->name), "dtype",
                                   port->type, "shape", declared_shape(port));
        if (are_inputs) {
            json_object_set_new(object, "has_default", json_boolean(port->has_default));
        }
        json_array_append_new(list, object);
    }
    return list;
}

/* "[batch, ?, 3]", escaped and to be freed. */
static char *declared_shape_text(const tn_onnx_port *port)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = must(open_memstream(&text, &length));
    fputs(port->rank < 0 ? "any" : "[", out);
    for (int32_t axis = 0; axis < port->rank; axis++) {
        fputs(axis ? ", " : "", out);
        if (port->dims[axis] >= 0) {
            fprintf(out, "%" PRId64, port->dims[axis]);
        } else {
            fputs(*port->dim_names[axis] ? port->dim_names[axis] : "?", out);
        }
    }
    fputs(port->rank < 0 ? "" : "]", out);
    char *safe = escape_text(must(fclose(out) == 0 ? text : NULL));
    free(text);
    return safe;
}

static void print_ports(const char *title, const tn_onnx_port *ports, int32_t count)
{
    json_t *table = json_array();
    if (count) {
        putchar('\n');
        table_row(table, "%s\tDTYPE\tSHAPE\t", title);
    }
    for (const tn_onnx_port *port = ports; port < ports + count; port++) {
        char *name = escape_text(port->name), *shape = declared_shape_text(port);
        table_row(table, "%s\t%s\t%s\t%s", name, *port->type ? port->type : "-", shape,
                  port->has_default ? "(optional)" : "");
        free(shape);
        free(name);
    }
    print_table(table);
}

/* Rows of a table, or else objects. NULL with Tenon's error. */
static json_t *list_ops(const tn_onnx_model *model, int32_t count, bool as_json)
{
    json_t *rows = json_array();
    if (count && !as_json) {
        table_row(rows, "OP\tNODES\t");
    }
    for (int32_t i = 0; i < count; i++) {
        tn_onnx_op op = {.size = sizeof op};
        if (tn_onnx_op_at(model, i, &op) != TN_OK) {
            json_decref(rows);
            return NULL;
        }
        if (as_json) {
            json_array_append_new(rows,
                                  json_pack("{s:o, s:I, s:b}", "name", json_text(op.name), "nodes",
                                            (json_int_t)op.nodes, "supported", op.supported));
        } else {
            char *name = escape_text(op.name);
            table_row(rows, "%s\t%" PRId64 "\t%s", name, op.nodes,
                      op.supported ? "" : "(unsupported)");
            free(name);
        }
    }
    return rows;
}

static void print_as_json(const tn_onnx_model *model, const tn_onnx_info *info,
                          const model_ports *ports, json_t *ops)
{
    json_t *lacks = json_array(), *metadata = json_object();
    for (int32_t i = 0; i < info->lack_count; i++) {
        json_array_append_new(lacks, json_text(tn_onnx_lack_at(model, i)));
    }
    for (int32_t i = 0; i < info->metadata_count; i++) {
        tn_metadata pair = tn_onnx_metadata_at(model, i);
        json_t *key = json_text(pair.key);
        json_object_set_new(metadata, json_string_value(key), json_text(pair.value));
        json_decref(key);
    }
    print_json(json_pack("{s:s, s:I, s:I, s:o, s:o, s:I, s:o, s:o, s:o, s:b, s:o, s:o}", "format",
                         "onnx", "ir_version", (json_int_t)info->ir_version, "opset",
                         (json_int_t)info->opset, "producer", json_text(info->producer),
                         "producer_version", json_text(info->producer_version), "weight_bytes",
                         (json_int_t)info->weight_bytes, "inputs",
                         ports_json(ports->inputs, ports->input_count, true), "outputs",
                         ports_json(ports->outputs, ports->output_count, false), "ops", ops,
                         "supported", info->lack_count == 0, "lacks", lacks, "metadata", metadata));
}

static void print_escaped(const char *before, const char *text)
{
    char *safe = escape_text(text);
    printf("%s%s", before, safe);
    free(safe);
}

static void print_as_text(const tn_onnx_model *model, const tn_onnx_info *info,
                          const model_ports *ports, json_t *ops)
{
    printf("onnx, opset %" PRId64 ", %s of weights", info->opset,
           format_size(info->weight_bytes).text);
    if (*info->producer) {
        print_escaped(", from ", info->producer);
        print_escaped(*info->producer_version ? " " : "", info->producer_version);
    }
    putchar('\n');
    print_ports("INPUT", ports->inputs, ports->input_count);
    print_ports("OUTPUT", ports->outputs, ports->output_count);
    fputs(info->op_count ? "\n" : "", stdout);
    print_table(ops);
    for (int32_t i = 0; i < info->metadata_count; i++) {
        tn_metadata pair = tn_onnx_metadata_at(model, i);
        print_escaped(i ? "  " : "\nMETADATA\n  ", pair.key);
        print_escaped(" = ", pair.value);
        putchar('\n');
    }
    puts(info->lack_count ? "\nThis model is unsupported. Tenon lacks:"
                          : "\nTenon has all that this model uses.");
    for (int32_t i = 0; i < info->lack_count; i++) {
        print_escaped("  ", tn_onnx_lack_at(model, i));
        putchar('\n');
    }
}

int describe_model(tn_onnx_model *model, bool as_json)
{
    tn_onnx_info info = {.size = sizeof info};
    model_ports ports;
    json_t *ops = ports_list(model, &ports) && tn_onnx_describe(model, &info) == TN_OK
                      ? list_ops(model, info.op_count, as_json)
                      : NULL;
    if (ops) {
        (as_json ? print_as_json : print_as_text)(model, &info, &ports, ops);
    }
    ports_free(&ports);
    return ops ? EXIT_SUCCESS : report_tenon_error();
}
