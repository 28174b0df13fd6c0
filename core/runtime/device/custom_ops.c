#include "runtime/device/custom_ops.h"
#include "base/log.h"
#include "base/op_args.h"
#include "base/precision.h"
#include "base/sized.h"
#include "base/text/number.h"
#include "base/types/dtype.h"
#include "base/types/scalar.h"
#include "runtime/device/device.h"
#include "runtime/loader/isolation.h"
#include "runtime/loader/loader.h"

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
    } else if (!op->composition && (!op->infer || !op->function)) {
        problem = "a shape rule and a function, or a composition, got NULL";
    } else if (op->function && !(op->dtypes & TN_DTYPES_PLAIN)) {
        problem = "at least one dtype";
    } else if (!is_attribute_list(op->attributes)) {
        problem = "up to 8 attributes in up to 255 bytes, as in 'alpha=0.5 limit'";
    }
    return problem ? fail(TN_ERR_INVALID_ARGUMENT, "custom op '%s': expected %s",
                          op->name ? op->name : "", problem)
                   : TN_OK;
}

const custom_op *custom_op_find_from(const custom_op *first, const char *name)
{
    while (first && strcmp(first->spec.name, name) != 0) {
        first = first->next;
    }
    return first;
}

custom_op *custom_op_find(tn_backend *backend, const char *name)
{
    return (custom_op *)custom_op_find_from(backend->plain->custom_ops, name);
}

bool custom_ops_are_alike(const custom_op *a, const custom_op *b)
{
    const op_attribute *const *ours = a->attribute_list;
    const op_attribute *const *theirs = b->attribute_list;
    while (*ours && *theirs && strcmp((*ours)->info.name, (*theirs)->info.name) == 0) {
        ours++;
        theirs++;
    }
    return !*ours && !*theirs && a->spec.input_count == b->spec.input_count &&
           a->spec.output_count == b->spec.output_count;
}

const struct formula *custom_op_formula(const custom_op *op)
{
    const custom_op *defined =
        op->formula ? op : custom_op_find_from(op->runtime->defined_ops, op->spec.name);
    return defined && (defined == op || custom_ops_are_alike(op, defined)) ? defined->formula
                                                                           : NULL;
}

static bool is_allowed_on(const custom_op *op, const tn_device *device)
{
    tn_precision allowed = device->hardware->context.precision;
    return op->backend == device->backend->plain &&
           precision_looser(op->spec.precision, allowed) == allowed;
}

bool custom_op_suits(const custom_op *op, const tn_device *device, tn_dtype dtype)
{
    return is_allowed_on(op, device) && dtype_in(dtype, op->spec.dtypes);
}

bool custom_op_has_kernel(const custom_op *op, const tn_device *device, tn_dtype dtype)
{
    return op->spec.function && custom_op_suits(op, device, dtype);
}

bool custom_op_is_offered(const custom_op *op, const tn_device *device, tn_dtype dtype)
{
    return dtype_in(dtype, device->hardware->graphs.dtypes[TN_OP_NONE]) &&
           (custom_op_formula(op) ? op->is_plugins && custom_op_suits(op, device, dtype)
                                  : is_allowed_on(op, device));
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
    tn_custom_op spec = *op;
    const char **texts[] = {&spec.name, &spec.attributes, &spec.gradient, &spec.composition};
    size_t bytes = sizeof(custom_op);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        bytes += *texts[i] ? strlen(*texts[i]) + 1 : 0;
    }
    custom_op *copy = calloc(1, bytes);
    if (!copy) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a custom op");
    }
    char *end = copy->text;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = *texts[i];
        *texts[i] = text ? end : NULL;
        end = text ? stpcpy(end, text) + 1 : end;
    }
    copy->spec = spec;
    declare_attributes(copy);
    return copy;
}

static void free_op(custom_op *op)
{
    for (int32_t layer = 0; layer < MAX_LAYERS; layer++) {
        free(op->layer_data[layer]);
    }
    free(op->formula);
    free(op);
}

static tn_status link_op(custom_op_list *list, custom_op *added)
{
    added->next = *list;
    do {
        added->index = added->next ? added->next->index + 1 : 0;
        bool full = added->index == MAX_CUSTOM_OPS;
        if (full || custom_op_find_from(added->next, added->spec.name)) {
            return fail(TN_ERR_INVALID_ARGUMENT, "custom op '%s': %s%s has %s", added->spec.name,
                        added->backend ? "backend " : "the runtime",
                        added->backend ? added->backend->name : "",
                        full ? "1024 already" : "one of that name already");
        }
    } while (!atomic_compare_exchange_weak(list, &added->next, added));
    return TN_OK;
}

/* A plugin that is newer than this host may use an op that came later. It loses the composition,
 * and the op too if that cannot do without, which is TN_DECLINED. */
static tn_status read_composition(custom_op *op, const custom_op *earlier)
{
    if (!op->spec.composition || (op->formula = formula_parse(op, earlier))) {
        return TN_OK;
    }
    if (!op->is_plugins || op->backend->plugin.abi <= TN_ABI_VERSION ||
        failed() == TN_ERR_OUT_OF_MEMORY) {
        return failed();
    }
    log_write(op->runtime->log_level, TN_LOG_WARN, "backend %s is newer than this Tenon: %s",
              op->backend->name, tn_last_error());
    op->spec.composition = NULL;
    return op->spec.infer && op->spec.function ? TN_OK : TN_DECLINED;
}

static tn_status add(tn_runtime *runtime, tn_backend *backend, const tn_custom_op *op,
                     bool is_plugins)
{
    tn_custom_op ours = {0};
    if (op) {
        sized_read(&ours, sizeof ours, op);
    }
    ours.attributes = ours.attributes ? ours.attributes : "";
    if (!backend && (!ours.composition || ours.infer || ours.function || ours.dtypes)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "tn_define_op: expected an op with its size and a composition, and with no "
                    "infer, function or dtypes; tn_register_op gives a backend a kernel");
    }
    TRY(check(&ours));
    custom_op *added = copy_of(&ours);
    if (!added) {
        return failed();
    }
    added->runtime = runtime;
    added->backend = backend;
    added->is_plugins = is_plugins;
    custom_op_list *list = backend ? &backend->custom_ops : &runtime->defined_ops;
    tn_status status = read_composition(added, *list);
    status = status == TN_OK ? link_op(list, added) : status;
    if (status != TN_OK) {
        free_op(added);
    }
    return status == TN_DECLINED ? TN_OK : status;
}

tn_status custom_op_add(tn_backend *backend, const tn_custom_op *op, bool is_plugins)
{
    return add(backend->runtime, backend, op, is_plugins);
}

void custom_ops_drop_kernels(tn_backend *backend)
{
    for (custom_op *each = backend->custom_ops; each; each = each->next) {
        each->spec.infer = NULL;
        each->spec.function = NULL;
        each->spec.dtypes = 0;
    }
}

void custom_ops_free(custom_op_list *list)
{
    for (custom_op *each = *list, *next = NULL; each; each = next) {
        next = each->next;
        free_op(each);
    }
    *list = NULL;
}

tn_status tn_register_op(tn_backend *backend, const tn_custom_op *op)
{
    if (!backend) {
        return null_handle(__func__);
    }
    if (op && TN_HAS_FIELD(op, tn_custom_op, function) && op->function) {
        TRY(named_status(isolation_refuse(backend, "way to run a program's own kernels"),
                         __func__));
    }
    return custom_op_add(backend->plain, op, false);
}

tn_status tn_define_op(tn_runtime *runtime, const tn_custom_op *op)
{
    return runtime ? add(runtime, NULL, op, false) : null_handle(__func__);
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
