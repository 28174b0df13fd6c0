#include "kinds.h"

#define KIND_ROW(kind) &CPU_PER_ISA(cpu_kind_##kind),
const cpu_group_kind *const CPU_PER_ISA(cpu_kinds)[] = {CPU_GROUP_KINDS(KIND_ROW) NULL};
