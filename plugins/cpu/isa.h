/* The instruction sets that the kernels are compiled for, and what this machine can run. */
#ifndef CPU_ISA_H
#define CPU_ISA_H

#include <tenon/plugin.h>

/* AVX-512 includes AVX2. NEON_DOT is Arm's baseline with the dot product of bytes, and has no
 * kernels of its own: the baseline's ask whether they may use it. */
typedef enum cpu_isa { CPU_ISA_BASELINE, CPU_ISA_AVX2, CPU_ISA_AVX512, CPU_ISA_NEON_DOT } cpu_isa;

const char *cpu_isa_name(cpu_isa isa);

/* The one that the key `isa` names, else the best that both the CPU and the OS support. */
tn_status cpu_isa_choose(tn_backend *backend, cpu_isa *isa);

/* Whether the CPU has VNNI for the vectors of `isa`, a set that it supports. */
bool cpu_isa_has_vnni(cpu_isa isa);

/* The same for AVX512-BF16. */
bool cpu_isa_has_bf16(cpu_isa isa);

/* Adds every kernel, as compiled for the instance's set. */
tn_status cpu_isa_add_kernels(const tn_context *at, tn_device *device);

/* The kinds of groups (graph/kinds.h), as compiled for `isa`. The list ends with NULL. */
const struct cpu_group_kind *const *cpu_isa_group_kinds(cpu_isa isa);

/* The processor's own name, or a general one. */
void cpu_model_name(char *name, size_t size);

#endif
