#include "base/platform/own_paths.h"

#include <dlfcn.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/stat.h>

const char *own_library_path(void)
{
    static const char in_this_library = 0;
    Dl_info library;
    return dladdr(&in_this_library, &library) ? library.dli_fname : NULL;
}

const char *own_program_path(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes an address as a number */
    const char *path = (const char *)getauxval(AT_EXECFN);
    struct stat named;
    struct stat running;
    return path && !getauxval(AT_SECURE) && stat(path, &named) == 0 &&
                   stat("/proc/self/exe", &running) == 0 && named.st_dev == running.st_dev &&
                   named.st_ino == running.st_ino
               ? path
               : NULL;
}
