#include "message.h"
#include "safetensors/quantized.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What a quantized tensor is written as. */
typedef struct parts {
    tn_tensor *values, *scales;
    char *scales_name, *key, *description;
} parts;

static char *with_affixes(const char *prefix, const char *name, const char *suffix)
{
    char *text = NULL;
    return asprintf(&text, "%s%s%s", prefix, name, suffix) < 0 ? NULL : text;
}

static char *describe(const tn_quantization *format, tn_shape shape)
{
    char dims[TN_MAX_RANK * 21] = "";
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        size_t used = strlen(dims);
        snprintf(dims + used, sizeof dims - used, "%s%" PRId64, axis ? "," : "", shape.dims[axis]);
    }
    char bits[32] = "";
    if (tn_scheme_has_codes(format->scheme)) {
        snprintf(bits, sizeof bits, ",\"bits\":%d", format->bits);
    }
    char *text = NULL;
    int length =
        asprintf(&text, "{\"scheme\":\"%s\"%s,\"axis\":%d,\"block\":%" PRId64 ",\"shape\":[%s]}",
                 tn_scheme_name(format->scheme), bits, format->axis, format->block, dims);
    return length < 0 ? NULL : text;
}

static tn_status split(tn_named_tensor whole, parts *out)
{
    tn_quantization format = {.size = sizeof format};
    if (tn_tensor_quantization(whole.tensor, &format) != TN_OK ||
        !(out->values = tn_quantized_values(whole.tensor)) ||
        !(out->scales = tn_quantized_scales(whole.tensor))) {
        blame_tensor(whole.name);
        return failed();
    }
    out->scales_name = with_affixes("", whole.name, QUANTIZED_SCALES_SUFFIX);
    out->key = with_affixes(QUANTIZED_KEY_PREFIX, whole.name, "");
    out->description = describe(&format, tn_tensor_shape(whole.tensor));
    return out->scales_name && out->key && out->description ? TN_OK : out_of_memory();
}

static bool needs_split(tn_named_tensor each)
{
    return each.name && tn_tensor_dtype(each.tensor) == TN_QFLOAT;
}

/* Copies the contents, and adds the scales and a pair for each quantized tensor after them. */
static tn_status expand(const contents *what, parts *splits, tn_named_tensor *tensors,
                        tn_metadata *metadata)
{
    for (int64_t i = 0; i < what->metadata_count; i++) {
        const char *key = what->metadata[i].key;
        if (key && strncmp(key, QUANTIZED_KEY_PREFIX, sizeof QUANTIZED_KEY_PREFIX - 1) == 0) {
            return fail(TN_ERR_INVALID_ARGUMENT, "Tenon reserves the metadata key '%s'",
                        shown(key).text);
        }
        metadata[i] = what->metadata[i];
    }
    for (int64_t i = 0, added = 0; i < what->count; i++) {
        tensors[i] = what->tensors[i];
        if (!needs_split(tensors[i])) {
            continue;
        }
        parts *each = &splits[added];
        if (split(tensors[i], each) != TN_OK) {
            return failed();
        }
        tensors[i].tensor = each->values;
        tensors[what->count + added] = (tn_named_tensor){each->scales_name, each->scales};
        metadata[what->metadata_count + added++] = (tn_metadata){each->key, each->description};
    }
    return TN_OK;
}

tn_status quantized_write(draft *file, const char *path, const contents *what)
{
    int64_t extra = 0;
    for (int64_t i = 0; i < what->count; i++) {
        extra += needs_split(what->tensors[i]);
    }
    parts *splits = calloc((size_t)extra + 1, sizeof *splits);
    tn_named_tensor *tensors = calloc((size_t)(what->count + extra) + 1, sizeof *tensors);
    tn_metadata *metadata = calloc((size_t)(what->metadata_count + extra) + 1, sizeof *metadata);
    tn_status status =
        splits && tensors && metadata ? expand(what, splits, tensors, metadata) : out_of_memory();
    if (status == TN_OK) {
        contents expanded = {tensors, what->count + extra, metadata, what->metadata_count + extra};
        status = safetensors_write(file, path, &expanded);
    }
    for (int64_t i = 0; splits && i < extra; i++) {
        tn_release(splits[i].values);
        tn_release(splits[i].scales);
        free(splits[i].scales_name);
        free(splits[i].key);
        free(splits[i].description);
    }
    free(metadata);
    free(tensors);
    free(splits);
    return status;
}
