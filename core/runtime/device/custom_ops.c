#include "runtime/device/custom_ops.h"
#include "base/number.h"
#include "base/op_args.h"
#include "base/scalar.h"
#include "base/sized.h"
#include "runtime/device/hardware.h"
#include "runtime/loader/backend.h"

#include <stdlib.h>
#include <tenon/invoke.h>

enum { MAX_NAME = 63 };

static const char word_letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_";

static bool is_dotted_name(const char *name)
{
    int parts = 0;
    for (const char *at = name;; at++, parts++) {
        size_t length = strspn(at, word_letters);
        at += length;
        if (length == 0 || *at != '.') {
            return length > 0 && parts > 0 && !*at && at - name <= MAX_NAME;
        }
    }
}

/* Words such as "alpha=0.5" and "limit", with one space between them. */
static bool is_attribute_list(const char *text)
{
    if (strlen(text) >= MAX_ATTRIBUTES_TEXT) {
        return false;
    }
    for (int count = 0; *text; count++) {
        size_t length = strspn(text, word_letters);
        text += length;
        size_t rest = strcspn(text, " ");
        if (length == 0 || count == TN_MAX_CUSTOM_ATTRIBUTES || (rest > 0 && *text != '=')) {
            return false;
        }
        text += rest;
        if (*text && !*++text) {
            return false;
        }
    }
    return true;
}

static tn_status check(const tn_custom_op *op)
{
    const char *problem = NULL;
    if (!op->name || !is_dotted_name(op->name) || (op->gradient && !is_dotted_name(op->gradient))) {
        problem = "dotted lower-case names of up to 63 bytes, such as 'acme.swiglu'";
    } else if (op->input_count < 1 || op->input_count > TN_MAX_CUSTOM_INPUTS) {
        problem = "1 to 8 inputs";
    } else if (op->output_count < 1 || op->output_count > TN_MAX_OUTPUTS) {
        problem = "1 to 8 outputs";
    } else if (!op->infer || !op->function) {
        problem = "a shape rule and a function, got NULL";
    } else if (!(op->dtypes & TN_DTYPES_PLAIN)) {
        problem = "at least one dtype";
    } else if (!is_attribute_list(op->attributes)) {
        problem = "up to 8 attributes, as in 'alpha=0.5 limit'";
    }
    return problem ? fail(TN_ERR_INVALID_ARGUMENT, "custom op '%s': expected %s",
                          op->name ? op->name : "", problem)
                   : TN_OK;
}

static custom_op *find_from(custom_op *each, const char *name)
{
    while (each && strcmp(each->spec.name, name) != 0) {
        each = each->next;
    }
    return each;
}

custom_op *custom_op_find(tn_backend *backend, const char *name)
{
    return find_from(backend->plain->custom_ops, name);
}

/* An attribute whose default is no number must be given, as one without a default must. */
static void declare_attributes(custom_op *op)
{
    char *rest = NULL;
    stpcpy(op->attribute_words, op->spec.attributes);
    char *word = strtok_r(op->attribute_words, " ", &rest);
    for (size_t i = 0; word; word = strtok_r(NULL, " ", &rest), i++) {
        op_attribute *each = &op->attributes[i];
        char *equals = strchr(word, '=');
        bool has_default = equals && scalar_parse(equals + 1, &each->default_value);
        word[strcspn(word, "=")] = '\0';
        each->info = (tn_attribute_info){word, TN_ATTRIBUTE_SCALAR, !has_default};
        each->offset = (uint16_t)(offsetof(op_args, custom) + i * sizeof(tn_scalar));
        op->attribute_list[i] = each;
    }
}

static custom_op *copy_of(const tn_custom_op *op)
{
    const char *gradient = op->gradient ? op->gradient : "";
    custom_op *copy =
        calloc(1, sizeof *copy + strlen(op->name) + strlen(op->attributes) + strlen(gradient) + 3);
    if (!copy) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a custom op");
    }
    char *attributes = stpcpy(copy->text, op->name) + 1;
    char *last = stpcpy(attributes, op->attributes) + 1;
    stpcpy(last, gradient);
    copy->spec = *op;
    copy->spec.name = copy->text;
    copy->spec.attributes = attributes;
    copy->spec.gradient = op->gradient ? last : NULL;
    declare_attributes(copy);
    return copy;
}

tn_status custom_op_add(tn_backend *backend, const tn_custom_op *op, bool is_plugins)
{
    tn_custom_op ours = {0};
    if (op) {
        sized_read(&ours, sizeof ours, op);
    }
    ours.attributes = ours.attributes ? ours.attributes : "";
    TRY(check(&ours));
    custom_op *added = copy_of(&ours);
    if (!added) {
        return failed();
    }
    added->backend = backend;
    added->is_plugins = is_plugins;
    added->next = backend->custom_ops;
    do {
        added->index = added->next ? added->next->index + 1 : 0;
        bool full = added->index == MAX_CUSTOM_OPS;
        if (full || find_from(added->next, ours.name)) {
            free(added);
            return fail(TN_ERR_INVALID_ARGUMENT, "custom op '%s': backend %s has %s", ours.name,
                        backend->name, full ? "1024 already" : "one of that name already");
        }
    } while (!atomic_compare_exchange_weak(&backend->custom_ops, &added->next, added));
    return TN_OK;
}

void custom_ops_free(tn_backend *backend)
{
    for (custom_op *each = backend->custom_ops, *next = NULL; each; each = next) {
        next = each->next;
        for (int32_t layer = 0; layer < MAX_LAYERS; layer++) {
            free(each->layer_data[layer]);
        }
        free(each);
    }
    backend->custom_ops = NULL;
}

tn_status tn_register_op(tn_backend *backend, const tn_custom_op *op)
{
    return backend ? custom_op_add(backend->plain, op, false) : null_handle(__func__);
}

const char *tn_backend_op_name(const tn_backend *backend, int32_t index)
{
    if (!backend) {
        return null_handle_null(__func__);
    }
    const custom_op *each = backend->plain->custom_ops;
    while (each && each->index != index) {
        each = each->next;
    }
    return each ? each->spec.name : NULL;
}
