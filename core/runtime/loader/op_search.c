#include "runtime/loader/op_search.h"
#include "runtime/device/health.h"
#include "runtime/loader/choice.h"
#include "runtime/loader/loader.h"

#include <string.h>
#include <tenon/invoke.h>

/* The lists that are searched, in order. One for each backend follows. */
enum { OF_DEVICE, OF_PROGRAM, OF_HOST, OF_BACKENDS };

static const custom_op *list_at(const tn_device *device, int32_t place)
{
    tn_runtime *runtime = device->runtime;
    if (place == OF_DEVICE || place == OF_PROGRAM) {
        return place == OF_DEVICE ? device->backend->plain->custom_ops : runtime->defined_ops;
    }
    if (place == OF_HOST) {
        saved_error earlier = error_suspend();
        const tn_device *host = runtime_host_device(runtime);
        error_resume(earlier, true);
        return host ? host->backend->custom_ops : NULL;
    }
    const tn_backend *backend = &runtime->backends[place - OF_BACKENDS];
    return backend->loader->state == TN_BACKEND_UNLOADED ? NULL : backend->custom_ops;
}

static const custom_op *find_at(const tn_device *device, int32_t place, const char *name)
{
    const custom_op *op = custom_op_find_from(list_at(device, place), name);
    return op && (place < OF_BACKENDS || op->formula) ? op : NULL;
}

/* Whether the text is the first part of the op's name and then `rest`. An op's name has no dash. */
static bool spells_vendor(const char *text, const char *name, const char *rest)
{
    for (; *name && *name != '.'; name++, text++) {
        if (*name != (*text == '-' ? '_' : *text)) {
            return false;
        }
    }
    return strcmp(text, rest) == 0;
}

/* "acme.swiglu" belongs to [backend.acme], and to any section that loads libtenon-acme.so. */
static bool is_vendor_of(const tn_backend *backend, const char *name)
{
    static const char prefix[] = "/libtenon-";
    const char *file = strrchr(backend->loader->library, '/');
    const tn_linked_backend *linked = backend->loader->section->linked;
    return spells_vendor(backend->name, name, "") ||
           (linked && spells_vendor(linked->name, name, "")) ||
           (file && strncmp(file, prefix, strlen(prefix)) == 0 &&
            spells_vendor(file + strlen(prefix), name, ".so"));
}

/* Loads no other plugin than the vendor's. If that fails, the last error says why. */
static const custom_op *find_in_other_backends(const tn_device *device, const char *name)
{
    tn_runtime *runtime = device->runtime;
    const custom_op *op = NULL;
    for (int32_t i = 0; i < runtime->backend_count && !op; i++) {
        if (is_vendor_of(&runtime->backends[i], name) &&
            !(op = find_at(device, OF_BACKENDS + i, name))) {
            backend_load(&runtime->backends[i]);
            op = find_at(device, OF_BACKENDS + i, name);
        }
    }
    for (int32_t i = 0; i < runtime->backend_count && !op; i++) {
        op = find_at(device, OF_BACKENDS + i, name);
    }
    return op;
}

const custom_op *custom_op_for(tn_device *device, const char *name)
{
    if (device_check_not_released(device) != TN_OK) {
        return named_result(NULL, name);
    }
    const custom_op *op = NULL;
    for (int32_t place = 0; place < OF_BACKENDS && !op; place++) {
        op = find_at(device, place, name);
    }
    if (op) {
        return op;
    }
    saved_error earlier = error_suspend();
    op = find_in_other_backends(device, name);
    bool has_reason = tn_last_status() != TN_OK;
    if (!op && tn_last_status() != TN_ERR_OUT_OF_MEMORY) {
        error_set(TN_ERR_UNSUPPORTED_OP,
                  "neither backend %s nor the host backend has a custom op '%s', and no plugin or "
                  "call of tn_define_op gave it a composition%s%s",
                  device->backend->name, name, has_reason ? "; " : "",
                  has_reason ? tn_last_error() : "");
    }
    error_resume(earlier, op != NULL);
    return op;
}

/* Whether the search for its name ends at this op, without loading a plugin. */
static bool is_first_of_its_name(const tn_device *device, int32_t place, const custom_op *op)
{
    for (int32_t before = 0; before < place; before++) {
        if (find_at(device, before, op->spec.name)) {
            return false;
        }
    }
    return place < OF_BACKENDS || op->formula;
}

const char *tn_device_custom_op_name(tn_device *device, int32_t index)
{
    if (!device) {
        return null_handle_null(__func__);
    }
    for (int32_t place = 0; place < OF_BACKENDS + device->runtime->backend_count; place++) {
        const custom_op *newest = list_at(device, place);
        int32_t count = 0;
        for (const custom_op *op = newest; op; op = op->next) {
            count += is_first_of_its_name(device, place, op);
        }
        for (const custom_op *op = newest; op && index < count; op = op->next) {
            if (is_first_of_its_name(device, place, op) && --count == index) {
                return op->spec.name;
            }
        }
        index -= count;
    }
    return NULL;
}
