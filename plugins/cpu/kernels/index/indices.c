#include "indices.h"

#include <inttypes.h>

tn_status indices_check_against(const tn_operand *indices, int64_t size)
{
    const index_grid grid = index_grid_of(indices);
    const int64_t count = indices->dims[indices->rank == 1 ? 0 : 1];
    const int64_t outer = grid.outer ? indices->dims[0] : 1;
    const int64_t inner = grid.inner ? indices->dims[2] : 1;
    for (int64_t o = 0; o < outer; o++) {
        for (int64_t m = 0; m < count; m++) {
            for (int64_t i = 0; i < inner; i++) {
                const int64_t index = grid.data[o * grid.outer + m * grid.count + i * grid.inner];
                if (index_wrapped(index, size) >= (uint64_t)size) {
                    return cpu_host->fail(TN_ERR_INDEX,
                                          "index %" PRId64 " is out of range for an axis of size "
                                          "%" PRId64 "; expected %" PRId64 " to %" PRId64,
                                          index, size, -size, size - 1);
                }
            }
        }
    }
    return TN_OK;
}
