/* How the private OpenBLAS starts and stops.
 *
 * Its constructor reads its settings from the environment. The linker sends the plugin's getenv
 * calls here, so that it gets ours and none of the program's, which stay as they are. The rest of
 * the plugin calls secure_getenv. */
#include <stddef.h>
#include <string.h>
#include <unistd.h>

long __real_sysconf(int name);
long __wrap_sysconf(int name);
char *__wrap_getenv(const char *name);
void __wrap_gotoblas_dynamic_quit(void);

#ifdef __x86_64__

/* OpenBLAS goes by model number, and gives a processor newer than itself its oldest kernels. */
static char *kernel_family(void)
{
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512cd")) {
        return "SkylakeX";
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return "Haswell";
    }
    return __builtin_cpu_supports("avx") ? "Sandybridge" : "Prescott";
}

/* The kernel tables of the families that are never chosen. Defining them keeps three quarters of
 * the archive out of the plugin. */
char gotoblas_ATOM, gotoblas_BARCELONA, gotoblas_BOBCAT, gotoblas_BULLDOZER, gotoblas_COOPERLAKE,
    gotoblas_CORE2, gotoblas_DUNNINGTON, gotoblas_EXCAVATOR, gotoblas_NANO, gotoblas_NEHALEM,
    gotoblas_OPTERON, gotoblas_OPTERON_SSE3, gotoblas_PENRYN, gotoblas_PILEDRIVER,
    gotoblas_SAPPHIRERAPIDS, gotoblas_STEAMROLLER, gotoblas_ZEN;

#else

static char *kernel_family(void)
{
    return NULL;
}

#endif

char *__wrap_getenv(const char *name)
{
    if (strcmp(name, "OPENBLAS_NUM_THREADS") == 0) {
        return "1"; /* so it starts none */
    }
    return strcmp(name, "OPENBLAS_CORETYPE") == 0 ? kernel_family() : NULL;
}

/* It counts the processors, which the C library does by reading /sys. */
long __wrap_sysconf(int name)
{
    return name == _SC_NPROCESSORS_CONF ? 1 : __real_sysconf(name);
}

/* Its destructor would forget the kernel table, which a thread may still use during exit. */
void __wrap_gotoblas_dynamic_quit(void)
{
}
