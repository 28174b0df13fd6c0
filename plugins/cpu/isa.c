#include "isa.h"

#include <stdio.h>
#include <string.h>

#include "instance.h"

tn_status cpu_add_kernels_baseline(const tn_context *at, tn_device *device);
extern const struct cpu_group_kind *const cpu_kinds_baseline[];

/* Whether the kernels of an instruction set are in this library. */
#if defined(CPU_ONLY_ISA)
#define IS_BUILT(isa) ((isa) == CPU_ONLY_ISA)
#elif defined(CPU_WITHOUT_AVX512)
#define IS_BUILT(isa) ((isa) != CPU_ISA_AVX512)
#else
#define IS_BUILT(isa) true
#endif

#if defined(__x86_64__) && !defined(CPU_BASELINE_ONLY)
#include <cpuid.h>

tn_status cpu_add_kernels_avx2(const tn_context *at, tn_device *device);
tn_status cpu_add_kernels_avx512(const tn_context *at, tn_device *device);
extern const struct cpu_group_kind *const cpu_kinds_avx2[], *const cpu_kinds_avx512[];

/* The register state that the OS must save, as bits of XCR0. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };

static bool has_all(uint32_t bits, uint32_t wanted)
{
    return (bits & wanted) == wanted;
}

static cpu_isa best_isa(void)
{
    uint32_t a = 0;
    uint32_t b = 0;
    uint32_t c = 0;
    uint32_t d = 0;
    /* Without OSXSAVE, xgetbv is itself an illegal instruction. */
    if (!__get_cpuid(1, &a, &b, &c, &d) ||
        !has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) {
        return CPU_ISA_BASELINE;
    }
    uint32_t saved = 0;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!has_all(saved, SAVES_YMM) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) ||
        !has_all(b, bit_AVX2 | bit_BMI | bit_BMI2)) {
        return CPU_ISA_BASELINE;
    }
    bool wide = has_all(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
    wide = wide && has_all(saved, SAVES_ZMM) && IS_BUILT(CPU_ISA_AVX512);
    return wide ? CPU_ISA_AVX512 : CPU_ISA_AVX2;
}

/* EAX of the second page of extended features. */
static uint32_t later_features(void)
{
    uint32_t a = 0;
    uint32_t b = 0;
    uint32_t c = 0;
    uint32_t d = 0;
    const bool has_page = __get_cpuid_count(7, 0, &a, &b, &c, &d) && a >= 1;
    return has_page && __get_cpuid_count(7, 1, &a, &b, &c, &d) ? a : 0;
}

bool cpu_isa_has_bf16(cpu_isa isa)
{
    return isa == CPU_ISA_AVX512 && has_all(later_features(), bit_AVX512BF16);
}

/* Each width has a flag of its own, and neither implies the other. */
bool cpu_isa_has_vnni(cpu_isa isa)
{
    uint32_t a = 0;
    uint32_t b = 0;
    uint32_t c = 0;
    uint32_t d = 0;
    if (isa == CPU_ISA_BASELINE || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) {
        return false;
    }
    return isa == CPU_ISA_AVX512 ? has_all(c, bit_AVX512VNNI)
                                 : has_all(later_features(), bit_AVXVNNI);
}

/* 48 characters, padded with spaces on either side. */
static void read_brand(uint32_t *words)
{
    for (uint32_t leaf = 0x80000002; leaf <= 0x80000004; leaf++, words += 4) {
        __get_cpuid(leaf, &words[0], &words[1], &words[2], &words[3]);
    }
}
#else
#if defined(__aarch64__) && !defined(CPU_BASELINE_ONLY)
#include <sys/auxv.h>

static cpu_isa best_isa(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? CPU_ISA_NEON_DOT : CPU_ISA_BASELINE;
}
#else
static cpu_isa best_isa(void)
{
    return CPU_ISA_BASELINE;
}
#endif

bool cpu_isa_has_vnni(cpu_isa isa)
{
    (void)isa;
    return false;
}

bool cpu_isa_has_bf16(cpu_isa isa)
{
    (void)isa;
    return false;
}

static void read_brand(uint32_t *words)
{
    words[0] = 0;
}
#endif

static const char *const choices[] = {"baseline", "avx2", "avx512", "neon-dot", "auto", NULL};
enum { CHOICE_AUTO = 4 };

static bool includes(cpu_isa isa, cpu_isa other)
{
    return other == isa || other == CPU_ISA_BASELINE ||
           (other == CPU_ISA_AVX2 && isa == CPU_ISA_AVX512);
}

const char *cpu_isa_name(cpu_isa isa)
{
    return choices[isa];
}

tn_status cpu_isa_choose(tn_backend *backend, cpu_isa *isa)
{
    int32_t choice = CHOICE_AUTO;
    tn_status status = cpu_host->option_choice(backend, "isa", choices, &choice);
    if (status != TN_OK) {
        return status;
    }
    cpu_isa best = best_isa();
    *isa = choice == CHOICE_AUTO ? best : (cpu_isa)choice;
    if (!includes(best, *isa)) {
        return cpu_host->reject_option(
            backend, "isa",
            "this CPU or its OS lacks %s; use %s, or remove the key to get the best",
            choices[choice], choices[best]);
    }
#ifdef CPU_ONLY_ISA
    if (!includes(best, CPU_ONLY_ISA)) {
        return cpu_host->fail(TN_ERR_PLUGIN,
                              "this build has only the %s kernels, which this CPU cannot run; "
                              "build the target tenon-cpu to get the others",
                              choices[CPU_ONLY_ISA]);
    }
    /* It is no error, since `tenon check` asks for baseline in its reference. */
    if (*isa != CPU_ONLY_ISA) {
        cpu_host->log(backend, TN_LOG_WARN,
                      "using %s in place of %s, since this build has no other kernels; "
                      "build the target tenon-cpu to get them",
                      choices[CPU_ONLY_ISA], choices[choice]);
        *isa = CPU_ONLY_ISA;
    }
#endif
    return TN_OK;
}

typedef struct kernel_set {
    tn_status (*add_kernels)(const tn_context *at, tn_device *device);
    const struct cpu_group_kind *const *kinds;
} kernel_set;

#define KERNEL_SET(isa, name)                                                                      \
    [isa] = {IS_BUILT(isa) ? cpu_add_kernels_##name : NULL, IS_BUILT(isa) ? cpu_kinds_##name : NULL}

static const kernel_set kernel_sets[] = {
    KERNEL_SET(CPU_ISA_BASELINE, baseline),
#if defined(__x86_64__) && !defined(CPU_BASELINE_ONLY)
    KERNEL_SET(CPU_ISA_AVX2, avx2),
    KERNEL_SET(CPU_ISA_AVX512, avx512),
#else
    KERNEL_SET(CPU_ISA_NEON_DOT, baseline),
#endif
};

tn_status cpu_isa_add_kernels(const tn_context *at, tn_device *device)
{
    return kernel_sets[((const cpu_instance *)at->instance)->isa].add_kernels(at, device);
}

const struct cpu_group_kind *const *cpu_isa_group_kinds(cpu_isa isa)
{
    return kernel_sets[isa].kinds;
}

void cpu_model_name(char *name, size_t size)
{
    uint32_t words[13] = {0};
    read_brand(words);
    const char *brand = (const char *)words;
    brand += strspn(brand, " ");
    size_t length = strlen(brand);
    while (length > 0 && brand[length - 1] == ' ') {
        length--;
    }
    snprintf(name, size, "%.*s", length ? (int)length : 3, length ? brand : "CPU");
}
