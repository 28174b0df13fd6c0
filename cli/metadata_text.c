#include "metadata_text.h"
#include "frame/escape.h"
#include "frame/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PREVIEW_ITEMS = 6 };

static json_t *utf8_string(const char *text, size_t length, bool *is_exact)
{
    json_t *string = json_stringn(text, length);
    *is_exact = *is_exact && string;
    return string ? string : json_text(text);
}

/* JSON has no word for these numbers, so they get JavaScript's, which Python also reads. */
static void write_float(FILE *out, double number, int digits)
{
    if (isfinite(number)) {
        fprintf(out, "%.*g", digits, number);
    } else {
        fputs(isnan(number) ? "NaN" : (number < 0 ? "-Infinity" : "Infinity"), out);
    }
}

static void write_integer(FILE *out, const tn_metadata_array *array, int64_t index)
{
    size_t bytes = tn_dtype_bytes(array->dtype, 1);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array->numbers + (size_t)index * bytes, bytes);
    bool is_signed = array->dtype == TN_I8 || array->dtype == TN_I16 || array->dtype == TN_I32 ||
                     array->dtype == TN_I64;
    uint64_t sign = (uint64_t)is_signed << (8 * bytes - 1);
    fprintf(out, "%s%" PRIu64, bits & sign ? "-" : "", bits & sign ? 2 * sign - bits : bits);
}

static void write_item(FILE *out, const tn_metadata_array *array, int64_t index, bool *is_exact)
{
    if (array->strings) {
        json_t *string =
            utf8_string(array->strings[index], (size_t)array->lengths[index], is_exact);
        json_dumpf(string, out, JSON_ENCODE_ANY);
        json_decref(string);
    } else if (array->dtype == TN_F32) {
        write_float(out, ((const float *)array->numbers)[index], 9);
    } else if (array->dtype == TN_F64) {
        write_float(out, ((const double *)array->numbers)[index], 17);
    } else if (array->dtype == TN_BOOL) {
        fputs(((const bool *)array->numbers)[index] ? "true" : "false", out);
    } else {
        write_integer(out, array, index);
    }
}

/* The first `count` items, with the separator between them. */
static char *join_items(const tn_metadata_array *array, int64_t count, const char *separator,
                        bool *is_exact)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = must(open_memstream(&text, &length));
    for (int64_t i = 0; i < count; i++) {
        fputs(i ? separator : "", out);
        write_item(out, array, i, is_exact);
    }
    bool is_whole = !ferror(out);
    return must(fclose(out) == 0 && is_whole ? text : NULL);
}

char *metadata_preview(const tn_file *file, tn_metadata pair)
{
    tn_metadata_array array = {.size = sizeof array};
    if (tn_file_metadata_array(file, pair.key, &array) != TN_OK || array.count <= 0) {
        return must(strdup(pair.value));
    }
    bool is_exact = true;
    bool is_long = array.count > PREVIEW_ITEMS;
    char *items = join_items(&array, is_long ? PREVIEW_ITEMS : array.count, ", ", &is_exact);
    char *text = format_text("%s %s%s", pair.value, items, is_long ? ", ..." : "");
    free(items);
    return text;
}

char *metadata_whole(const tn_file *file, tn_metadata pair, bool *is_exact)
{
    tn_metadata_array array = {.size = sizeof array};
    if (tn_file_metadata_array(file, pair.key, &array) != TN_OK) {
        *is_exact = false;
        return must(strdup(pair.value));
    }
    if (array.count < 0) {
        json_t *string = utf8_string(pair.value, strlen(pair.value), is_exact);
        char *text = must(strdup(json_string_value(string)));
        json_decref(string);
        return text;
    }
    char *items = join_items(&array, array.count, ",", is_exact);
    char *text = format_text("[%s]", items);
    free(items);
    return text;
}
