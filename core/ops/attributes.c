#include "ops/attributes.h"
#include "base/number.h"
#include "base/spelling.h"

#include <stdio.h>
#include <string.h>

typedef enum value_type { FLAG, INT, SEED, REAL, SCALAR, DTYPE, LIST, PAIR, SHAPE } value_type;

static const char *const type_names[] = {
    [FLAG] = "true or false",
    [INT] = "an int",
    [SEED] = "an int of 0 or more",
    [REAL] = "a number",
    [SCALAR] = "a number",
    [DTYPE] = "a dtype",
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

static tn_status set_value(const char *name, const char *text, op_args *args)
{
    const attribute *found = attributes;
    while (strcmp(found->name, name) != 0) {
        found++;
    }
    if (found->type == DTYPE) {
        bool none = same_word(text, "none");
        args->dtype = none ? TN_DTYPE_NONE : tn_dtype_from_name(text);
        return args->dtype || none ? TN_OK : failed();
    }
    if (!parse_value(found->type, text, (char *)args + found->offset)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected %s for %s, got '%s'",
                    type_names[found->type], name, text);
    }
    return TN_OK;
}

/* A row's attributes, cut into words. */
typedef struct declaration {
    char text[96];
    int32_t count;
    const char *names[8], *values[8];
    bool given[8];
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

tn_status attributes_parse(const char *declared, const char *const *given, int32_t count,
                           op_args *args)
{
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
        TRY(set_value(row.names[i], row.values[i], args));
    }
    return TN_OK;
}
