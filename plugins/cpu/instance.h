/* The state of one [backend.*] section, and the host's services. */
#ifndef CPU_INSTANCE_H
#define CPU_INSTANCE_H

#include <tenon/plugin.h>

#include "isa.h"
#include "pool.h"

typedef struct cpu_instance {
    tn_backend *backend;
    cpu_isa isa;
    bool vnni;     /* whether that set's dot products of bytes are there, and may be used */
    bool bf16;     /* the same for its dot products of bf16 */
    bool winograd; /* whether conv2d may use that method */
    bool cgroup;   /* whether it reads the limits of its container */
    cpu_pool *pool;
} cpu_instance;

extern const tn_host *cpu_host;

static inline cpu_instance *cpu_instance_of(const tn_call *call)
{
    return call->context->instance;
}

/* Whether the call may use a dot product of bytes: VNNI, or Arm's. */
static inline bool cpu_has_quads(const tn_call *call)
{
#ifdef __aarch64__
    return cpu_instance_of(call)->isa == CPU_ISA_NEON_DOT;
#else
    return cpu_instance_of(call)->vnni;
#endif
}

static inline cpu_pool *cpu_pool_of(const tn_call *call)
{
    return cpu_instance_of(call)->pool;
}

#endif
