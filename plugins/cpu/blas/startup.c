/* How the private OpenBLAS starts and stops.
 *
 * Its constructor reads its settings from the environment. The linker sends the plugin's getenv
 * calls here, so that it gets ours while the program's variables stay as they are. */
#include <stddef.h>
#include <string.h>

char *__real_getenv(const char *name);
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

static int starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

char *__wrap_getenv(const char *name)
{
    if (strcmp(name, "OPENBLAS_NUM_THREADS") == 0) {
        return "1"; /* so it starts none */
    }
    if (strcmp(name, "OPENBLAS_CORETYPE") == 0) {
        return kernel_family();
    }
    if (starts_with(name, "OPENBLAS_") || starts_with(name, "GOTO")) {
        return NULL;
    }
    return __real_getenv(name);
}

/* Its destructor would forget the kernel table, which a thread may still use during exit. */
void __wrap_gotoblas_dynamic_quit(void)
{
}
