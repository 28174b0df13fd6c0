#include "ops/attributes.h"

#include <string.h>

tn_attribute tn_attribute_scalar(const char *name, tn_scalar value)
{
    return (tn_attribute){.name = name, .type = TN_ATTRIBUTE_SCALAR, .scalar = value};
}

tn_attribute tn_attribute_list(const char *name, tn_list values)
{
    return (tn_attribute){.name = name, .type = TN_ATTRIBUTE_LIST, .list = values};
}

tn_attribute tn_attribute_dtype(const char *name, tn_dtype dtype)
{
    return (tn_attribute){.name = name, .type = TN_ATTRIBUTE_DTYPE, .scalar = TN_INT(dtype)};
}

tn_attribute tn_attribute_scheme(const char *name, tn_scheme scheme)
{
    return (tn_attribute){.name = name, .type = TN_ATTRIBUTE_SCHEME, .scalar = TN_INT(scheme)};
}

const char *attributes_text(const op_request *request)
{
    if (request->custom) {
        return request->custom->spec.attributes;
    }
    return request->side ? "value" : op_table[request->op].attributes_text;
}

const op_attribute *attribute_find(const op_request *request, const char *name, size_t length,
                                   uint32_t *given)
{
    const op_attribute *const *declared = request_attributes(request);
    for (int32_t i = 0; declared[i]; i++) {
        const char *known = declared[i]->info.name;
        if (strncmp(known, name, length) == 0 && !known[length]) {
            if (*given >> i & 1) {
                return fail_null(TN_ERR_INVALID_ARGUMENT, "%s is given twice", known);
            }
            *given |= 1U << i;
            return declared[i];
        }
    }
    return fail_null(TN_ERR_INVALID_ARGUMENT, "unknown attribute '%.*s'; it takes %s", (int)length,
                     name, declared[0] ? attributes_text(request) : "none");
}

static bool is_int(tn_scalar number)
{
    return number.type == TN_SCALAR_INT || (number.type == TN_SCALAR_UINT && number.integer >= 0);
}

static bool set_list(const op_attribute *attribute, const tn_attribute *value, void *field)
{
    tn_attribute_type type = attribute->info.type;
    bool single = value->type == TN_ATTRIBUTE_SCALAR && is_int(value->scalar);
    tn_list list = single ? TN_LIST(value->scalar.integer) : value->list;
    if (!single && value->type != TN_ATTRIBUTE_LIST) {
        return false;
    }
    if (type == TN_ATTRIBUTE_SHAPE) {
        *(tn_shape *)field = tn_shape_make(list.count, list.values);
        return list.count >= 0;
    }
    if (type == TN_ATTRIBUTE_PAIR) {
        *(int_pair *)field = pair_of(&list);
    } else if (attribute->is_short) {
        *(short_list *)field = short_list_of(&list);
    } else {
        *(tn_list *)field = list;
    }
    return true;
}

bool attribute_set(const op_attribute *attribute, const tn_attribute *value, op_args *args)
{
    void *field = (char *)args + attribute->offset;
    tn_scalar number = value->scalar;
    bool is_scalar = value->type == TN_ATTRIBUTE_SCALAR;
    switch (attribute->info.type) {
    case TN_ATTRIBUTE_BOOL:
        *(bool *)field = number.integer;
        return is_scalar && number.type == TN_SCALAR_BOOL;
    case TN_ATTRIBUTE_INT:
        *(int64_t *)field = number.integer;
        return is_scalar && is_int(number);
    case TN_ATTRIBUTE_UINT:
        *(uint64_t *)field = (uint64_t)number.integer;
        return is_scalar &&
               (number.type == TN_SCALAR_UINT || (is_int(number) && number.integer >= 0));
    case TN_ATTRIBUTE_FLOAT:
        *(double *)field = number.real;
        return is_scalar && (number.type == TN_SCALAR_FLOAT || number.type == TN_SCALAR_INT ||
                             number.type == TN_SCALAR_UINT);
    case TN_ATTRIBUTE_SCALAR:
        *(tn_scalar *)field = number;
        return is_scalar && (uint32_t)number.type <= TN_SCALAR_BOOL;
    case TN_ATTRIBUTE_DTYPE:
        *(tn_dtype *)field = (tn_dtype)number.integer;
        return value->type == TN_ATTRIBUTE_DTYPE;
    case TN_ATTRIBUTE_SCHEME:
        *(tn_scheme *)field = (tn_scheme)number.integer;
        return value->type == TN_ATTRIBUTE_SCHEME;
    case TN_ATTRIBUTE_LIST:
    case TN_ATTRIBUTE_PAIR:
    case TN_ATTRIBUTE_SHAPE:
        return set_list(attribute, value, field);
    case TN_ATTRIBUTE_NONE:
        break;
    }
    return false;
}

tn_attribute attribute_get(const op_attribute *attribute, const op_args *args)
{
    const void *field = (const char *)args + attribute->offset;
    const char *name = attribute->info.name;
    const int_pair *pair = field;
    const tn_shape *shape = field;
    switch (attribute->info.type) {
    case TN_ATTRIBUTE_BOOL:
        return tn_attribute_scalar(name, tn_scalar_bool(*(const bool *)field));
    case TN_ATTRIBUTE_INT:
        return tn_attribute_scalar(name, TN_INT(*(const int64_t *)field));
    case TN_ATTRIBUTE_UINT:
        return tn_attribute_scalar(name, TN_UINT(*(const uint64_t *)field));
    case TN_ATTRIBUTE_FLOAT:
        return tn_attribute_scalar(name, TN_FLOAT(*(const double *)field));
    case TN_ATTRIBUTE_SCALAR:
        return tn_attribute_scalar(name, *(const tn_scalar *)field);
    case TN_ATTRIBUTE_DTYPE:
        return tn_attribute_dtype(name, *(const tn_dtype *)field);
    case TN_ATTRIBUTE_SCHEME:
        return tn_attribute_scheme(name, *(const tn_scheme *)field);
    case TN_ATTRIBUTE_LIST:
        return tn_attribute_list(name, attribute->is_short ? list_of_short(field)
                                                           : *(const tn_list *)field);
    case TN_ATTRIBUTE_PAIR:
        return tn_attribute_list(name, (tn_list){pair->count, {pair->values[0], pair->values[1]}});
    case TN_ATTRIBUTE_SHAPE:
        return tn_attribute_list(name, tn_list_make(shape->rank, shape->dims));
    case TN_ATTRIBUTE_NONE:
        break;
    }
    return (tn_attribute){.name = name};
}

static tn_attribute default_of(const op_attribute *attribute)
{
    tn_attribute_type type = attribute->info.type;
    tn_attribute value = tn_attribute_scalar(attribute->info.name, attribute->default_value);
    if (type == TN_ATTRIBUTE_DTYPE || type == TN_ATTRIBUTE_SCHEME) {
        value.type = type;
    } else if (type != TN_ATTRIBUTE_SCALAR && value.scalar.type == TN_SCALAR_NONE) {
        value = tn_attribute_list(value.name, TN_ALL_AXES);
    }
    return value;
}

tn_status attributes_complete(const op_request *request, uint32_t given)
{
    const op_attribute *const *declared = request_attributes(request);
    for (int32_t i = 0; declared[i]; i++) {
        if (given >> i & 1) {
            continue;
        }
        if (declared[i]->info.required) {
            return fail(TN_ERR_INVALID_ARGUMENT, "expected the attribute %s=VALUE, got none",
                        declared[i]->info.name);
        }
        tn_attribute value = default_of(declared[i]);
        attribute_set(declared[i], &value, request->args);
    }
    return TN_OK;
}

static bool is_used(const op_attribute *attribute, const op_args *args)
{
    tn_attribute value = attribute_get(attribute, args);
    return attribute->info.type == TN_ATTRIBUTE_SCALAR
               ? value.scalar.type != TN_SCALAR_NONE
               : value.scalar.real != 0 || value.list.count != 0;
}

uint32_t attributes_abi_minor(const op_request *request)
{
    uint32_t minor = 0;
    for (const op_attribute *const *each = op_table[request->op].attributes; *each; each++) {
        if (UNLIKELY((*each)->abi_minor > minor) && is_used(*each, request->args)) {
            minor = (*each)->abi_minor;
        }
    }
    return minor;
}
