#include "ops/api/attribute_text.h"
#include "base/number.h"
#include "base/spelling.h"

#include <inttypes.h>
#include <string.h>
#include <tenon/quantize.h>

typedef enum value_type {
    FLAG,
    INT,
    SEED,
    REAL,
    SCALAR,
    DTYPE,
    SCHEME,
    LIST,
    PAIR,
    SHAPE
} value_type;

static const char *const type_names[] = {
    [FLAG] = "true or false",
    [INT] = "an int",
    [SEED] = "an int of 0 or more",
    [REAL] = "a number",
    [SCALAR] = "a number",

    [LIST] = "up to 16 ints between commas",
    [PAIR] = "one int or height,width",
    [SHAPE] = "up to 16 sizes between commas",
};

typedef struct attribute {
    const char *name;
    value_type type;
    size_t offset;
} attribute;

#define AT(field) offsetof(op_args, field)

static const attribute attributes[] = {
    {"add", FLAG, AT(attrs.add)},
    {"after", LIST, AT(after)},
    {"alpha", REAL, AT(attrs.alpha)},
    {"approximate", FLAG, AT(attrs.approximate)},
    {"axes", LIST, AT(axes)},
    {"axis", INT, AT(axis)},
    {"axis0", INT, AT(axis)},
    {"axis1", INT, AT(axis1)},
    {"before", LIST, AT(before)},
    {"block", INT, AT(block)},
    {"causal", FLAG, AT(attrs.causal)},
    {"correction", REAL, AT(attrs.correction)},
    {"descending", FLAG, AT(attrs.descending)},
    {"diagonal", INT, AT(attrs.diagonal)},
    {"dilation", PAIR, AT(dilation)},
    {"dtype", DTYPE, AT(dtype)},
    {"eps", REAL, AT(attrs.eps)},
    {"groups", INT, AT(attrs.groups)},
    {"k", INT, AT(attrs.k)},
    {"keepdims", FLAG, AT(keepdims)},
    {"kernel", PAIR, AT(kernel)},
    {"largest", FLAG, AT(attrs.largest)},
    {"max", SCALAR, AT(attrs.max)},
    {"min", SCALAR, AT(attrs.min)},
    {"padding", PAIR, AT(padding)},
    {"saturate", FLAG, AT(attrs.saturate)},
    {"scale", SCALAR, AT(scale)},
    {"scheme", SCHEME, AT(attrs.scheme)},
    {"seed", SEED, AT(attrs.seed)},
    {"shape", SHAPE, AT(shape)},
    {"start", SCALAR, AT(start)},
    {"step", SCALAR, AT(step)},
    {"stop", SCALAR, AT(stop)},
    {"stride", PAIR, AT(stride)},
    {"value", SCALAR, AT(value)},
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

static bool parse_ints(value_type type, const char *text, void *out)
{
    tn_list list;
    if (!parse_list(text, &list)) {
        return false;
    }
    if (type == LIST) {
        *(tn_list *)out = list;
    } else if (type == PAIR) {
        *(int_pair *)out = pair_of(&list);
    } else {
        *(tn_shape *)out = tn_shape_make(list.count, list.values);
    }
    return type != SHAPE || list.count >= 0;
}

static bool parse_value(value_type type, const char *text, void *out)
{
    const char *end = text;
    bool none = same_word(text, "none");
    bool flag = same_word(text, "true") || same_word(text, "false");
    tn_scalar number = flag ? tn_scalar_bool(same_word(text, "true")) : number_parse(text, &end);
    number = flag || !*end ? number : TN_NO_SCALAR;
    switch (type) {
    case FLAG:
        *(bool *)out = number.integer;
        return flag;
    case INT:
        *(int64_t *)out = number.integer;
        return number.type == TN_SCALAR_INT;
    case SEED:
        *(uint64_t *)out = (uint64_t)number.integer;
        return number.type == TN_SCALAR_UINT || (number.type == TN_SCALAR_INT && number.real >= 0);
    case REAL:
        *(double *)out = number.real;
        return number.type && !flag;
    case SCALAR:
        *(tn_scalar *)out = number;
        return number.type || none;
    default:
        return parse_ints(type, text, out);
    }
}

/* Attribute number `index` of the request's op, which has that name. */
static attribute attribute_of(const op_request *request, int32_t index, const char *name)
{
    if (request->custom) {
        return (attribute){name, SCALAR, AT(custom) + (size_t)index * sizeof(tn_scalar)};
    }
    const attribute *found = attributes;
    while (strcmp(found->name, name) != 0) {
        found++;
    }
    return *found;
}

static tn_status set_value(const attribute *found, const char *text, op_args *args)
{
    if (found->type == SCHEME) {
        args->attrs.scheme = tn_scheme_from_name(text);
        return args->attrs.scheme ? TN_OK : failed();
    }
    if (found->type == DTYPE) {
        bool none = same_word(text, "none");
        args->dtype = none ? TN_DTYPE_NONE : tn_dtype_from_name(text);
        return args->dtype || none ? TN_OK : failed();
    }
    if (!parse_value(found->type, text, (char *)args + found->offset)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected %s for %s, got '%s'",
                    type_names[found->type], found->name, text);
    }
    return TN_OK;
}

/* A row's attributes, cut into words. */
typedef struct declaration {
    char text[MAX_ATTRIBUTES_TEXT];
    int32_t count;
    const char *names[TN_MAX_CUSTOM_ATTRIBUTES], *values[TN_MAX_CUSTOM_ATTRIBUTES];
    bool given[TN_MAX_CUSTOM_ATTRIBUTES];
} declaration;

static void declare(const char *declared, declaration *out)
{
    *out = (declaration){0};
    snprintf(out->text, sizeof out->text, "%s", declared);
    for (char *rest = *declared ? out->text : NULL, *word = NULL; (word = strsep(&rest, " "));) {
        out->names[out->count] = strsep(&word, "=");
        out->values[out->count++] = word;
    }
}

static tn_status take_given(declaration *row, const char *declared, const char *text)
{
    const char *equals = text ? strchr(text, '=') : NULL;
    if (!equals) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected an attribute as NAME=VALUE, got '%s'",
                    text ? text : "NULL");
    }
    int length = (int)(equals - text);
    for (int32_t i = 0; i < row->count; i++) {
        if (strncmp(row->names[i], text, (size_t)length) == 0 && !row->names[i][length]) {
            if (row->given[i]) {
                return fail(TN_ERR_INVALID_ARGUMENT, "%s is given twice", row->names[i]);
            }
            row->given[i] = true;
            row->values[i] = equals + 1;
            return TN_OK;
        }
    }
    return fail(TN_ERR_INVALID_ARGUMENT, "unknown attribute '%.*s'; it takes %s", length, text,
                *declared ? declared : "none");
}

const char *attributes_declared(const op_request *request)
{
    if (request->custom) {
        return request->custom->spec.attributes;
    }
    return request->side == SCALAR_ABSENT ? op_table[request->op].attributes : "value";
}

tn_status attributes_parse(op_request *request, const char *const *given, int32_t count)
{
    const char *declared = attributes_declared(request);
    declaration row;
    declare(declared, &row);
    for (int32_t i = 0; i < count; i++) {
        TRY(take_given(&row, declared, given[i]));
    }
    for (int32_t i = 0; i < row.count; i++) {
        if (!row.values[i]) {
            return fail(TN_ERR_INVALID_ARGUMENT, "expected the attribute %s=VALUE, got none",
                        row.names[i]);
        }
        attribute found = attribute_of(request, i, row.names[i]);
        TRY(set_value(&found, row.values[i], &request->args));
    }
    return TN_OK;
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

static void print_value(value_type type, const void *value, FILE *out)
{
    switch (type) {
    case FLAG:
        print_scalar(tn_scalar_bool(*(const bool *)value), out);
        break;
    case INT:
        print_ints(1, value, out);
        break;
    case SEED:
        print_scalar(TN_UINT(*(const uint64_t *)value), out);
        break;
    case REAL:
        print_scalar(TN_FLOAT(*(const double *)value), out);
        break;
    case SCALAR:
        print_scalar(*(const tn_scalar *)value, out);
        break;
    case DTYPE:
        fputs(tn_dtype_name(*(const tn_dtype *)value), out);
        break;
    case SCHEME:
        fputs(tn_scheme_name(*(const tn_scheme *)value), out);
        break;
    case PAIR:
        print_ints(((const int_pair *)value)->count, ((const int_pair *)value)->values, out);
        break;
    case LIST:
        print_ints(((const tn_list *)value)->count, ((const tn_list *)value)->values, out);
        break;
    case SHAPE:
        print_ints(((const tn_shape *)value)->rank, ((const tn_shape *)value)->dims, out);
    }
}

void attributes_print(const op_request *request, FILE *out)
{
    declaration row;
    declare(attributes_declared(request), &row);
    locale_t earlier = c_locale_begin();
    for (int32_t i = 0; i < row.count; i++) {
        attribute found = attribute_of(request, i, row.names[i]);
        fprintf(out, " %s=", found.name);
        print_value(found.type, (const char *)&request->args + found.offset, out);
    }
    c_locale_end(earlier);
}
