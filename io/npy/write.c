#include "formats.h"
#include "message.h"
#include "saving/writers.h"

#include <inttypes.h>
#include <string.h>

/* NumPy leaves room for the first size to grow, and aligns the data. Doing the same gives the same
 * bytes. */
enum { PREAMBLE = 10, GROWTH_DIGITS = 21, ALIGNMENT = 64, CAPACITY = 640 };

static size_t format_header(char header[CAPACITY], const dtype_spelling *spelling, tn_shape shape)
{
    memcpy(header, NPY_MAGIC "\1", PREAMBLE - 2);
    int used = PREAMBLE;
    used += snprintf(header + used, (size_t)(CAPACITY - used),
                     "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                     spelling->npy[1] == '1' ? '|' : '<', spelling->npy);
    int room = 0;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        int digits = snprintf(header + used, (size_t)(CAPACITY - used), "%s%" PRId64,
                              axis ? ", " : "", shape.dims[axis]);
        room = axis ? room : GROWTH_DIGITS - digits;
        used += digits;
    }
    used +=
        snprintf(header + used, (size_t)(CAPACITY - used), "%s), }", shape.rank == 1 ? "," : "");
    int total = ((used + room + 1) / ALIGNMENT + 1) * ALIGNMENT;
    memset(header + used, ' ', (size_t)(total - used));
    header[total - 1] = '\n';
    uint16_t length = (uint16_t)(total - PREAMBLE);
    memcpy(header + PREAMBLE - 2, &length, sizeof length);
    return (size_t)total;
}

tn_status npy_write(draft *file, const char *path, const tn_tensor *tensor)
{
    const dtype_spelling *spelling = spelling_of(tn_tensor_dtype(tensor));
    if (!spelling || !spelling->npy) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "a .npy file cannot hold dtype %s; save it as .safetensors, or cast it",
                    tn_dtype_name(tn_tensor_dtype(tensor)));
    }
    char header[CAPACITY];
    size_t bytes = format_header(header, spelling, tn_tensor_shape(tensor));
    if (draft_begin(file, path) != TN_OK || draft_write(file, header, bytes) != TN_OK) {
        return failed();
    }
    return draft_write_tensor(file, tensor);
}
