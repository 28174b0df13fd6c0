/* The tile of AVX512-BF16, which adds two products to each f32 sum. It takes subnormals as zero. */
#ifndef CPU_BF16_TILE_H
#define CPU_BF16_TILE_H

#include "precision.h"
#include "tile.h"

/* The rows of a panel of bf16, which has as many columns as one of f32. */
#define BF16_PANEL_BYTES (PANEL_BYTES / 2)

/* Whether a call's products go through it. With few rows, f32 is as quick as rounding b would be.
 */
static inline bool multiplies_in_bf16(const tn_call *call, tn_dtype dtype, int64_t rows)
{
    return PANEL_BYTES == 128 && cpu_instance_of(call)->bf16 &&
           (dtype == TN_BF16 || (dtype == TN_F32 && rows > 16 && cpu_may_be_faster(call, dtype)));
}

/* As a packed kernel, for dense rows of a and a panel that both hold bf16. */
#define bf16_tile CPU_PER_ISA(bf16_tile)
void bf16_tile(const tile *t);

/* Rounds floats to bf16. `to` may be `from`. */
#define bf16_round CPU_PER_ISA(bf16_round)
void bf16_round(void *to, const void *from, int64_t count);

/* panels_pack to panels of bf16. It needs the room of those of f32. */
#define bf16_panels_pack CPU_PER_ISA(bf16_panels_pack)
void bf16_panels_pack(char *to, matrix b, tn_dtype dtype, int64_t depth, int64_t columns);

#endif
