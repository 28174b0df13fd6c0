/* Any DLPack struct is refused or imported, and its deleter runs once. A producer must describe
 * memory that it has, so the elements are read only if the layout stays inside the buffer. */
#include "harness.h"

#include <stdlib.h>
#include <tenon/dlpack.h>

enum { BUFFER_BYTES = 4096, MAX_READ = 4096, MAX_DIMS = 18 };

static int deletions;

static void count_versioned(struct DLManagedTensorVersioned *self)
{
    deletions++;
    free(self);
}

static void count_unversioned(struct DLManagedTensor *self)
{
    deletions++;
    free(self);
}

static tn_dl_tensor describe(choices *input, char *middle, int64_t *shape, int64_t *strides)
{
    static const uint8_t bits[] = {32, 8, 16, 64, 4, 6, 1, 0, 128, 255};
    static const uint16_t lanes[] = {1, 1, 1, 2, 0, 4, UINT16_MAX};
    static const int32_t ranks[] = {0, 1, 2, 3, 4, 16, MAX_DIMS - 1, -1, INT32_MIN};
    tn_dl_tensor tensor = {.data = choose(input, 16) == 15 ? NULL : middle};
    tensor.device_type = choose(input, 16) == 15 ? choose(input, 20) : TN_DL_DEVICE_CPU;
    tensor.dtype.code = (uint8_t)choose(input, 20);
    tensor.dtype.bits = choose_from(input, bits);
    tensor.dtype.lanes = choose_from(input, lanes);
    tensor.ndim = choose_from(input, ranks);
    for (int32_t axis = 0; axis < tensor.ndim; axis++) {
        shape[axis] = choose_size(input);
        strides[axis] = choose_size(input);
    }
    tensor.shape = choose(input, 16) == 15 ? NULL : shape;
    tensor.strides = choose(input, 2) ? NULL : strides;
    tensor.byte_offset = (uint64_t)choose_size(input) * (choose(input, 2) ? 1 : 8);
    return tensor;
}

static tn_tensor *import(choices *input, tn_dl_tensor described)
{
    const tn_options *options = TN_OPTIONS(.device = tn_runtime_device(computing_runtime(), "cpu"));
    if (choose(input, 4) == 3) {
        tn_dl_unversioned *old = malloc(sizeof *old);
        insist(old);
        *old = (tn_dl_unversioned){.dl_tensor = described, .deleter = count_unversioned};
        return tn_from_dlpack_unversioned((struct DLManagedTensor *)old, options);
    }
    tn_dl_versioned *managed = malloc(sizeof *managed);
    insist(managed);
    *managed = (tn_dl_versioned){.dl_tensor = described, .deleter = count_versioned};
    managed->major = choose(input, 16) == 15 ? TN_DL_MAJOR + 1 : TN_DL_MAJOR;
    managed->flags = (uint64_t)choose(input, 16);
    return tn_from_dlpack((struct DLManagedTensorVersioned *)managed, options);
}

static bool is_readable(const tn_tensor *tensor, uint64_t byte_offset)
{
    tn_shape shape = tn_tensor_shape(tensor);
    tn_list strides = tn_tensor_strides(tensor);
    double reach = (double)byte_offset + 8;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        double step = (double)strides.values[axis];
        reach += 8 * (double)shape.dims[axis] * (step < 0 ? -step : step);
    }
    return 2 * reach <= BUFFER_BYTES && tn_tensor_bytes(tensor) <= MAX_READ;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    choices input = {data, data + size};
    char *buffer = calloc(1, BUFFER_BYTES);
    insist(buffer);
    int64_t shape[MAX_DIMS];
    int64_t strides[MAX_DIMS];
    tn_dl_tensor described = describe(&input, buffer + BUFFER_BYTES / 2, shape, strides);
    deletions = 0;
    tn_clear_error();
    tn_tensor *tensor = import(&input, described);
    insist(tensor || *tn_last_error());
    if (tensor && is_readable(tensor, described.byte_offset)) {
        char elements[MAX_READ];
        insist(tn_to_bytes(tensor, elements, tn_tensor_bytes(tensor)) == TN_OK);
    }
    tn_release(tensor);
    insist(deletions == 1);
    free(buffer);
    return 0;
}
