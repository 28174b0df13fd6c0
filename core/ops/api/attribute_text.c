#include "ops/api/attribute_text.h"
#include "base/text/number.h"
#include "base/text/spelling.h"
#include "base/types/scalar.h"
#include "ops/attributes.h"

#include <inttypes.h>
#include <string.h>
#include <tenon/quantize.h>

/* What a text must be, for the types that have no message of their own. */
static const char *const expected_texts[] = {
    [TN_ATTRIBUTE_BOOL] = "true or false",
    [TN_ATTRIBUTE_INT] = "an int",
    [TN_ATTRIBUTE_UINT] = "an int of 0 or more",
    [TN_ATTRIBUTE_FLOAT] = "a number",
    [TN_ATTRIBUTE_SCALAR] = "a number",
    [TN_ATTRIBUTE_LIST] = "up to 16 ints between commas",
    [TN_ATTRIBUTE_PAIR] = "one int or height,width",
    [TN_ATTRIBUTE_SHAPE] = "up to 16 sizes between commas",
};

static bool parse_list(const char *text, tn_list *list)
{
    *list = (tn_list){.count = same_word(text, "all") || same_word(text, "none") ? -1 : 0};
    for (bool more = *text && list->count == 0; more; text++) {
        tn_scalar item = number_parse(text, &text);
        more = *text == ',';
        if (item.type != TN_SCALAR_INT || list->count == TN_MAX_RANK || (!more && *text)) {
            return false;
        }
        list->values[list->count++] = item.integer;
    }
    return true;
}

/* An enum is given by its word or by its number. */
static tn_status parse_choice(const op_attribute *attribute, const char *text, tn_scalar *value)
{
    char words[128] = "";
    for (int i = 0, length = 0; attribute->choices[i]; i++) {
        if (same_word(text, attribute->choices[i])) {
            *value = TN_INT(i);
            return TN_OK;
        }
        length += snprintf(words + length, sizeof words - (size_t)length, "%s%s",
                           i == 0                      ? ""
                           : attribute->choices[i + 1] ? ", "
                                                       : " or ",
                           attribute->choices[i]);
    }
    return scalar_parse(text, value) && value->type == TN_SCALAR_INT
               ? TN_OK
               : fail(TN_ERR_INVALID_ARGUMENT, "expected %s for %s, got '%s'", words,
                      attribute->info.name, text);
}

static tn_status parse_value(const op_attribute *attribute, const char *text, op_args *args)
{
    tn_attribute_type type = attribute->info.type;
    tn_attribute value = {.type = TN_ATTRIBUTE_SCALAR};
    bool parsed = true;
    if (type == TN_ATTRIBUTE_DTYPE) {
        bool none = same_word(text, "none");
        value = tn_attribute_dtype(NULL, none ? TN_DTYPE_NONE : tn_dtype_from_name(text));
        TRY(value.scalar.integer || none ? TN_OK : failed());
    } else if (type == TN_ATTRIBUTE_SCHEME) {
        value = tn_attribute_scheme(NULL, tn_scheme_from_name(text));
        TRY(value.scalar.integer ? TN_OK : failed());
    } else if (type == TN_ATTRIBUTE_LIST || type == TN_ATTRIBUTE_PAIR ||
               type == TN_ATTRIBUTE_SHAPE) {
        value.type = TN_ATTRIBUTE_LIST;
        parsed = parse_list(text, &value.list);
    } else if (attribute->choices) {
        TRY(parse_choice(attribute, text, &value.scalar));
    } else {
        parsed = scalar_parse(text, &value.scalar);
    }
    if (!parsed || !attribute_set(attribute, &value, args)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected %s for %s, got '%s'", expected_texts[type],
                    attribute->info.name, text);
    }
    return TN_OK;
}

tn_status attributes_parse(const op_request *request, const char *const *texts, int32_t count)
{
    uint32_t given = 0;
    for (int32_t i = 0; i < count; i++) {
        const char *equals = texts[i] ? strchr(texts[i], '=') : NULL;
        if (!equals) {
            return fail(TN_ERR_INVALID_ARGUMENT, "expected an attribute as NAME=VALUE, got '%s'",
                        texts[i] ? texts[i] : "NULL");
        }
        const op_attribute *attribute =
            attribute_find(request, texts[i], (size_t)(equals - texts[i]), &given);
        TRY(attribute ? parse_value(attribute, equals + 1, request->args) : failed());
    }
    return attributes_complete(request, given);
}

static void print_ints(int32_t count, const int64_t *values, FILE *out)
{
    fputs(count < 0 ? "all" : "", out);
    for (int32_t i = 0; i < count; i++) {
        fprintf(out, "%s%" PRId64, i ? "," : "", values[i]);
    }
}

static void print_scalar(tn_scalar value, FILE *out)
{
    if (value.type == TN_SCALAR_NONE || value.type == TN_SCALAR_BOOL) {
        fputs(value.type ? (value.integer ? "true" : "false") : "none", out);
    } else if (value.type == TN_SCALAR_FLOAT) {
        fprintf(out, "%.17g", value.real);
    } else if (value.type == TN_SCALAR_UINT) {
        fprintf(out, "%" PRIu64, (uint64_t)value.integer);
    } else {
        print_ints(1, &value.integer, out);
    }
}

static void print_value(const tn_attribute *value, FILE *out)
{
    if (value->type == TN_ATTRIBUTE_LIST) {
        print_ints(value->list.count, value->list.values, out);
    } else if (value->type == TN_ATTRIBUTE_DTYPE) {
        fputs(tn_dtype_name((tn_dtype)value->scalar.integer), out);
    } else if (value->type == TN_ATTRIBUTE_SCHEME) {
        fputs(tn_scheme_name((tn_scheme)value->scalar.integer), out);
    } else {
        print_scalar(value->scalar, out);
    }
}

void attributes_print(const op_request *request, FILE *out)
{
    locale_t earlier = c_locale_begin();
    for (const op_attribute *const *each = request_attributes(request); *each; each++) {
        tn_attribute value = attribute_get(*each, request->args);
        const char *word = attribute_word(*each, value.scalar.integer);
        fprintf(out, " %s=%s", value.name, word ? word : "");
        if (!word) {
            print_value(&value, out);
        }
    }
    c_locale_end(earlier);
}
