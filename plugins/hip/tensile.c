#include "tensile.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "targets.h"

/* Debian and Ubuntu keep the files in rocblas/VERSION/library, and several versions may be there.
 */
static bool find_versioned_folder(void *library, const char *origin, char folder[PATH_MAX])
{
    static const char *const names[] = {"rocblas_get_version_string", NULL};
    int (*get_version)(char *text, size_t size) = NULL;
    char version[256] = "", path[PATH_MAX];
    gpu_reason absent;
    if (gpu_library_bind(library, names, (void *)&get_version, &absent)) {
        get_version(version, sizeof version - 1);
    }
    DIR *versions = gpu_find_file(path, "%s/rocblas", origin) ? opendir(path) : NULL;
    bool found = false;
    for (const struct dirent *entry = NULL; versions && (entry = readdir(versions));) {
        const char *name = entry->d_name;
        if (name[0] != '.' && (!found || strncmp(version, name, strlen(name)) == 0) &&
            gpu_find_file(path, "%s/rocblas/%s/library", origin, name)) {
            memcpy(folder, path, PATH_MAX);
            found = true;
        }
    }
    if (versions) {
        closedir(versions);
    }
    return found;
}

/* rocBLAS settles on the first of these folders that exists, whatever it holds. */
static bool find_folder(void *library, char folder[PATH_MAX])
{
    static const char *const places[] = {"../../Tensile/library", "library", "../rocblas/library",
                                         "../Tensile/library", "rocblas/library"};
    /* Not secure_getenv, since rocBLAS obeys the variable in any program. */
    const char *chosen = getenv("ROCBLAS_TENSILE_LIBPATH");
    if (chosen) {
        return gpu_find_file(folder, "%s", chosen);
    }
    char origin[PATH_MAX];
    if (dlinfo(library, RTLD_DI_ORIGIN, origin) != 0) {
        return false;
    }
    for (size_t i = 0; i < sizeof places / sizeof places[0]; i++) {
        if (gpu_find_file(folder, "%s/%s", origin, places[i])) {
            return true;
        }
    }
    return find_versioned_folder(library, origin, folder);
}

/* A subfolder for the target, with the card's XNACK mode or without, hides the folder's own files.
 * A build of rocBLAS without MessagePack has its index in YAML. */
static bool has_index(const char *base, const char *target, const char *xnack)
{
    static const char *const formats[] = {"dat", "yaml"};
    char own[PATH_MAX], file[PATH_MAX];
    const bool has_own = (xnack && gpu_find_file(own, "%s/%s-%.6s", base, target, xnack)) ||
                         gpu_find_file(own, "%s/%s", base, target);
    const char *folder = has_own ? own : base;
    for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++) {
        if (gpu_find_file(file, "%s/TensileLibrary_lazy_%s.%s", folder, target, formats[i]) ||
            gpu_find_file(file, "%s/TensileLibrary_%s.%s", folder, target, formats[i]) ||
            gpu_find_file(file, "%s/TensileLibrary.%s", folder, formats[i])) {
            return true;
        }
    }
    return false;
}

/* The distributions' builds that have an index for a generic target also look for it. */
bool hip_rocblas_has_kernels(void *library, const gpu_card *card, gpu_reason *why)
{
    const char *generic = hip_generic_target(card->target);
    char folder[PATH_MAX] = "";
    if (find_folder(library, folder) &&
        (has_index(folder, card->target, strstr(card->features, "xnack")) ||
         (generic && has_index(folder, generic, NULL)))) {
        return true;
    }
    snprintf(why->text, sizeof why->text,
             "it has no kernels for %s (no TensileLibrary file for it in '%.300s')", card->target,
             folder);
    return false;
}
