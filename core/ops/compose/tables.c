#include "ops/compose/tables.h"
#include "base/error.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "base/types/elements.h"
#include "base/types/scalar.h"
#include "tensor/copy/read_write.h"

#include <stdlib.h>

tn_tensor *table_of_reals(const tn_tensor *like, const double *values, tn_shape shape)
{
    if (!like) {
        return NULL;
    }
    tn_dtype dtype = like->view.dtype;
    int64_t count = shape_product(shape.dims, 0, shape.rank);
    void *codes = calloc((size_t)count + 1, tn_dtype_bytes(dtype, 1));
    if (!codes) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a table");
    }
    for (int64_t i = 0; i < count; i++) {
        uint64_t code = 0;
        (void)scalar_encode(TN_FLOAT(values[i]), dtype, &code); /* any number fits */
        element_store(codes, dtype_table[dtype].bits, i, code);
    }
    tn_tensor *table = tensor_from_host(like->device, dtype, shape.rank, shape.dims, codes);
    free(codes);
    return table;
}
