#include "base/platform/system.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void system_trim_heap(void)
{
#ifdef __GLIBC__ /* other C libraries give free pages back by themselves */
    malloc_trim(0);
#endif
}

/* glibc sets up its heap on first use, without a lock. Where another allocator replaces malloc, a
 * trim is that first use, and two at once would crash. This one comes before any backend's too. */
__attribute__((constructor)) static void set_up_heap(void)
{
    system_trim_heap();
}

long system_thread_id(void)
{
    return syscall(SYS_gettid);
}

/* Each of valgrind's tools preloads a library of its own, so callgrind does not count here. */
static int is_memcheck(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    return library->dlpi_name && strstr(library->dlpi_name, "vgpreload_memcheck");
}

bool system_checks_heap(void)
{
    bool has_asan = dlsym(RTLD_DEFAULT, "__asan_address_is_poisoned") != NULL;
    (void)dlerror(); /* the program must not find this failure there */
    return has_asan || dl_iterate_phdr(is_memcheck, NULL);
}
