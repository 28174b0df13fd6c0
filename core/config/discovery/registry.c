#include "config/discovery/registry.h"
#include "base/sized.h"
#include "config/config.h"
#include "config/paths.h"
#include "config/text.h"

#include <stdatomic.h>
#include <stdlib.h>

static _Atomic(registered *) folders, backends;

const registered *registered_folders(void)
{
    return folders;
}

const registered *registered_backends(void)
{
    return backends;
}

static registered *new_item(const char *name, const tn_linked_backend *backend)
{
    const char *drop_in = backend->drop_in ? backend->drop_in : "";
    registered *item = calloc(1, sizeof *item + strlen(name) + strlen(drop_in) + 2);
    if (!item) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "the host has no memory left to keep it");
    }
    char *texts = (char *)(item + 1);
    char *second = stpcpy(texts, name) + 1;
    stpcpy(second, drop_in);
    item->name = texts;
    item->backend = (tn_linked_backend){.name = texts, .entry = backend->entry, .drop_in = second};
    return item;
}

/* Gives the list's item of that name, which is a new one if there was none. NULL after a failure.
 */
static const registered *append(_Atomic(registered *) *link, const char *name,
                                const tn_linked_backend *backend)
{
    registered *item = new_item(name, backend);
    for (registered *met = NULL; item && !atomic_compare_exchange_strong(link, &met, item);
         met = NULL) {
        if (strcmp(met->name, name) == 0) {
            free(item);
            return met;
        }
        link = &met->next;
    }
    return item;
}

tn_status tn_add_drop_in_folder(const char *folder)
{
    arena memory = {0};
    const char *path = path_of_folder(&memory, folder);
    bool is_added = path && append(&folders, path, &(tn_linked_backend){0});
    arena_free(&memory);
    return is_added ? TN_OK : named_status(failed(), __func__);
}

static tn_status add_backend(arena *memory, tn_linked_backend *backend)
{
    if (!backend->name || !backend->entry) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a backend with its size, name and entry set");
    }
    TRY(backend_name_check(backend->name));
    char *name = arena_copy(memory, backend->name);
    if (!name) {
        return failed();
    }
    backend->name = text_lower(name);
    backend->drop_in = backend->drop_in ? backend->drop_in : "";
    TRY(config_check_linked(backend));
    const registered *item = append(&backends, name, backend);
    if (!item) {
        return failed();
    }
    if (item->backend.entry != backend->entry ||
        strcmp(item->backend.drop_in, backend->drop_in) != 0) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "the name '%.80s' is registered already, with another %s", name,
                    item->backend.entry != backend->entry ? "entry point" : "drop-in");
    }
    return TN_OK;
}

tn_status tn_register_backend(const tn_linked_backend *backend)
{
    tn_linked_backend copy = {0};
    if (backend) {
        sized_read(&copy, sizeof copy, backend);
    }
    arena memory = {0};
    tn_status status = add_backend(&memory, &copy);
    arena_free(&memory);
    return status == TN_OK ? TN_OK : named_status(status, __func__);
}
