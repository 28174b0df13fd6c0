#include "model/functions.h"

#include <stdlib.h>
#include <string.h>

static int by_identity(const void *first, const void *second)
{
    const proto_function *a = *(const proto_function *const *)first;
    const proto_function *b = *(const proto_function *const *)second;
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->domain, b->domain);
    return order ? order : strcmp(a->overload, b->overload);
}

tn_status index_functions(arena *memory, const proto_model *model, function_index *index)
{
    index->count = model->function_count;
    index->sorted = ARENA_NEW(memory, const proto_function *, index->count);
    if (!index->sorted) {
        return failed();
    }
    for (int32_t i = 0; i < index->count; i++) {
        index->sorted[i] = &model->functions[i];
    }
    qsort(index->sorted, (size_t)index->count, sizeof(void *), by_identity);
    for (int32_t i = 1; i < index->count; i++) {
        if (by_identity(&index->sorted[i - 1], &index->sorted[i]) == 0) {
            return malformed("function '%s' is defined twice", shown(index->sorted[i]->name).text);
        }
    }
    return TN_OK;
}

const proto_function *find_function(const function_index *index, const proto_node *node)
{
    const proto_function wanted = {
        .domain = node->domain, .name = node->op, .overload = node->overload};
    const proto_function *key = &wanted;
    const proto_function **found =
        bsearch(&key, index->sorted, (size_t)index->count, sizeof(void *), by_identity);
    return found ? *found : NULL;
}

static const proto_attribute *named(const proto_attribute *attributes, int32_t count,
                                    const char *name)
{
    for (int32_t i = 0; i < count; i++) {
        if (strcmp(attributes[i].name, name) == 0) {
            return &attributes[i];
        }
    }
    return NULL;
}

static bool is_plain(const proto_attribute *attribute)
{
    return !*attribute->reference && attribute->type != ATTRIBUTE_UNDEFINED;
}

tn_status resolve_attributes(arena *memory, const call_site *site, linked_node *node)
{
    const proto_node *proto = node->proto;
    node->attributes = proto->attributes;
    while (node->attribute_count < proto->attribute_count &&
           is_plain(&proto->attributes[node->attribute_count])) {
        node->attribute_count++;
    }
    if (node->attribute_count == proto->attribute_count) {
        return TN_OK;
    }
    proto_attribute *resolved = ARENA_NEW(memory, proto_attribute, proto->attribute_count);
    if (!resolved) {
        return failed();
    }
    node->attributes = resolved;
    node->attribute_count = 0;
    for (int32_t i = 0; i < proto->attribute_count; i++) {
        const proto_attribute *given = &proto->attributes[i];
        const char *reference = given->reference;
        if (*reference && !site->function) {
            return malformed("attribute '%s' refers to a caller's, outside any function",
                             shown(given->name).text);
        }
        if (*reference) {
            const proto_function *function = site->function;
            given = named(site->caller->attributes, site->caller->attribute_count, reference);
            given = given ? given : named(function->defaults, function->default_count, reference);
        }
        if (given && is_plain(given)) {
            resolved[node->attribute_count] = *given;
            resolved[node->attribute_count++].name = proto->attributes[i].name;
        }
    }
    return TN_OK;
}

static int64_t version_in(const proto_opset *opsets, int32_t count, const char *domain)
{
    for (int32_t i = 0; i < count; i++) {
        if (strcmp(opsets[i].domain, domain) == 0) {
            return opsets[i].version;
        }
    }
    return 0;
}

tn_status resolve_opset(const proto_model *model, const call_site *site, linked_node *node)
{
    const char *domain = node->proto->domain;
    int64_t version = node->proto->opset;
    if (version == 0 && site->function) {
        version = version_in(site->function->opsets, site->function->opset_count, domain);
    }
    version = version ? version : version_in(model->opsets, model->opset_count, domain);
    if (version <= 0 && !*domain) {
        return malformed("the model does not say which opset it uses");
    }
    node->opset = version <= 0 ? 1 : version < INT32_MAX ? (int32_t)version : INT32_MAX;
    return TN_OK;
}
