#include "file/read.h"
#include "../../io/foreign.h"
#include "base/message.h"
#include "file/external.h"
#include "file/graph.h"
#include "file/tensor.h"

#include <string.h>

enum {
    MODEL_IR_VERSION = 1,
    MODEL_PRODUCER = 2,
    MODEL_PRODUCER_VERSION = 3,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    MODEL_METADATA = 14,
    MODEL_FUNCTION = 25
};

/* The version of the format that brought opsets. */
enum { FIRST_IR_WITH_OPSETS = 3 };

static void read_model(decoder *in, proto_model *model)
{
    span message = {0, in->from.size};
    field_counts counts = count_fields(in, message);
    if (in->status == TN_OK && counts.of[MODEL_GRAPH] != 1) {
        proceed(in, malformed("the file is cut short or corrupt: expected one graph, got %d",
                              counts.of[MODEL_GRAPH]));
    }
    list opsets = new_list(in, counts.of[MODEL_OPSET], sizeof(proto_opset));
    list functions = new_list(in, counts.of[MODEL_FUNCTION], sizeof(proto_function));
    list metadata = new_list(in, counts.of[MODEL_METADATA], sizeof(tn_metadata));
    *model = (proto_model){.producer = "", .producer_version = ""};
    for (field each; next_field(in, &message, &each);) {
        if (each.number == MODEL_IR_VERSION) {
            model->ir_version = int_of(in, &each);
        } else if (each.number == MODEL_PRODUCER) {
            model->producer = text_of(in, &each);
        } else if (each.number == MODEL_PRODUCER_VERSION) {
            model->producer_version = text_of(in, &each);
        } else if (each.number == MODEL_GRAPH) {
            model->graph = read_graph(in, span_of(in, &each), 0);
        } else if (each.number == MODEL_OPSET) {
            proto_opset opset = read_opset(in, span_of(in, &each));
            append(in, &opsets, &opset);
        } else if (each.number == MODEL_FUNCTION) {
            proto_function function = read_function(in, span_of(in, &each));
            append(in, &functions, &function);
        } else if (each.number == MODEL_METADATA) {
            tn_metadata pair = read_pair(in, span_of(in, &each));
            append(in, &metadata, &pair);
        }
    }
    model->opsets = opsets.items;
    model->opset_count = opsets.count;
    model->functions = functions.items;
    model->function_count = functions.count;
    model->metadata = metadata.items;
    model->metadata_count = metadata.count;
}

static tn_status settle_opsets(proto_model *model)
{
    static const proto_opset first = {"", 1};
    if (model->opset_count) {
        return TN_OK;
    }
    if (model->ir_version < 1 || model->ir_version >= FIRST_IR_WITH_OPSETS) {
        return malformed("the file is cut short or corrupt: it imports no opset");
    }
    model->opsets = &first;
    model->opset_count = 1;
    return TN_OK;
}

/* A model has no magic. So only after it failed is a file searched for the signs of another format,
 * whose name then replaces that failure. */
static tn_status name_other_format(const origin *from)
{
    char start[FOREIGN_SAMPLE_BYTES];
    size_t bytes = from->size < sizeof start ? from->size : sizeof start;
    if (origin_read(from, (span){0, bytes}, start) != TN_OK) {
        return failed();
    }
    if (start[0] == MODEL_IR_VERSION << 3 && (bytes <= 8 || start[8] != '{' || start[4])) {
        return failed();
    }
    const char *name = tensor_file_format(start, bytes);
    name = name ? name : foreign_format(start, bytes);
    return name ? malformed("expected an ONNX model, got %s", name)
                : malformed("expected an ONNX model, got a file of an unknown format (%s)",
                            tn_last_error());
}

static tn_status read_origin(origin from, external_files *external, model_source *out)
{
    if (from.size == 0) {
        return malformed("expected an ONNX model, got an empty file");
    }
    decoder in = {.from = from, .memory = &out->memory, .external = external};
    if (from.size > INT32_MAX) {
        proceed(&in, malformed("the file is past the format's limit of 2 GiB; a larger model keeps "
                               "its weights as external data"));
    }
    read_model(&in, &out->model);
    if (in.status == TN_OK) {
        proceed(&in, settle_opsets(&out->model));
    }
    return in.status == TN_ERR_FORMAT && !out->model.graph.nodes ? name_other_format(&from)
                                                                 : in.status;
}

tn_status read_model_file(const char *path, model_source *out)
{
    out->memory.limit = MAX_DESCRIPTION_BYTES;
    source *file = open_model_file(out, path);
    if (!file) {
        return failed();
    }
    external_files external = {.owner = out, .model_path = path};
    tn_status status = read_origin((origin){.file = file, .size = file->size}, &external, out);
    forget_external_files(&external);
    return status;
}

tn_status read_model_bytes(const void *data, size_t bytes, model_source *out)
{
    out->memory.limit = MAX_DESCRIPTION_BYTES;
    return read_origin((origin){.memory = data, .size = bytes}, NULL, out);
}

void model_source_close(model_source *model)
{
    close_model_files(model);
    arena_free(&model->memory);
    *model = (model_source){0};
}
