#include "frame/escape.h"
#include "frame/output.h"
#include "quantize/outcome.h"
#include "shape_text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct totals {
    uint64_t input_bytes, output_bytes;
    int64_t quantized;
} totals;

static json_t *describe(const outcome *result)
{
    const tn_file_entry *entry = &result->entry;
    json_t *object =
        json_pack("{s:o, s:o, s:I, s:I, s:b}", "name", json_text(result->name), "shape",
                  shape_json(entry->rank, entry->dims), "input_bytes", (json_int_t)entry->bytes,
                  "output_bytes", (json_int_t)result->bytes, "quantized", !result->why_copied);
    json_object_update_new(object, result->why_copied
                                       ? json_pack("{s:s}", "reason", result->why_copied)
                                       : json_pack("{s:f, s:f}", "error", result->error,
                                                   "largest_error", result->largest_error));
    return object;
}

static void add_row(json_t *table, const outcome *result)
{
    char *name = escape_text(result->name);
    char *shape = shape_text(result->entry.rank, result->entry.dims);
    char *error = result->why_copied
                      ? format_text("-\t-\t%s", result->why_copied)
                      : format_text("%.2f%%\t%.3g\t", 100 * result->error, result->largest_error);
    table_row(table, "%s\t%s\t%s\t%s\t%s", name, shape, format_size(result->entry.bytes).text,
              format_size(result->bytes).text, error);
    free(error);
    free(shape);
    free(name);
}

static void print_document(const settings *asked, totals sum, json_t *tensors)
{
    const tn_quantization *format = &asked->format;
    print_json(
        json_pack("{s:o, s:o, s:s, s:i, s:I, s:s, s:I, s:I, s:o}", "input", json_text(asked->input),
                  "output", json_text(asked->output), "scheme", tn_scheme_name(format->scheme),
                  "bits", format->bits, "block", (json_int_t)format->block, "scale_dtype",
                  tn_dtype_name(format->scale_dtype), "input_bytes", (json_int_t)sum.input_bytes,
                  "output_bytes", (json_int_t)sum.output_bytes, "tensors", tensors));
}

void outcomes_print(const settings *asked, const outcome *results, int64_t count)
{
    bool json = asked->given->json;
    json_t *rows = json_array();
    if (!json && count) {
        table_row(rows, "NAME\tSHAPE\tBEFORE\tAFTER\tERROR\tLARGEST");
    }
    totals sum = {0};
    for (const outcome *result = results; result < results + count; result++) {
        sum.input_bytes += result->entry.bytes;
        sum.output_bytes += result->bytes;
        sum.quantized += !result->why_copied;
        json ? (void)json_array_append_new(rows, describe(result)) : add_row(rows, result);
    }
    if (json) {
        print_document(asked, sum, rows);
        return;
    }
    print_table(rows);
    printf("%s", count ? "\n" : "");
    print_line("%s: quantized %" PRId64 " of %" PRId64 " tensor%s (%s, %d bits, block %" PRId64
               "), from %s to %s",
               asked->output, sum.quantized, count, count == 1 ? "" : "s",
               tn_scheme_name(asked->format.scheme), asked->format.bits, asked->format.block,
               format_size(sum.input_bytes).text, format_size(sum.output_bytes).text);
}
