/* The kinds of groups that the CPU backend compiles. Like the kernels, each is compiled once per
 * instruction set. A kind's file ends with its row, which CPU_GROUP_KINDS names:
 *
 *     const cpu_group_kind CPU_PER_ISA(cpu_kind_chain) = {.dtypes = dtypes, .takes = takes, ...};
 */
#ifndef CPU_KINDS_H
#define CPU_KINDS_H

#include <tenon/plugin_graph.h>

#include "kernels/kernels.h"

/* One line for each kind. A group goes to the first that does not decline it. */
/* clang-format off */
#define CPU_GROUP_KINDS(X) \
    X(chain) \
    X(product) \
    /* end */
/* clang-format on */

/* What a kind compiles starts with this. The backend fills it in. */
typedef struct cpu_group {
    const struct cpu_group_kind *kind;
} cpu_group;

/* The functions mean what they do in tn_graph_backend and tn_claim_rule. A node is wanted if any
 * kind takes it, and nodes are one group if any kind fuses them. So `fuses` and `compile` also meet
 * nodes that only another kind takes. */
typedef struct cpu_group_kind {
    tn_dtype_set (*dtypes)(tn_op op);
    bool (*takes)(const tn_subgraph *offer, int32_t node);
    bool (*fuses)(const tn_subgraph *offer, const int32_t *nodes, int32_t count);
    tn_status (*compile)(const tn_context *at, const tn_subgraph *group, cpu_group **compiled);
    tn_kernel_fn run;
    void (*release)(const tn_context *at, cpu_group *compiled);
} cpu_group_kind;

#define CPU_DECLARE_KIND(kind) extern const cpu_group_kind CPU_PER_ISA(cpu_kind_##kind);
CPU_GROUP_KINDS(CPU_DECLARE_KIND)

#endif
