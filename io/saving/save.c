#include "message.h"
#include "safetensors/quantized.h"

#include <stdlib.h>

/* Refuses NULL, and a handle that was released. */
static tn_status check_handle(const tn_tensor *tensor, const char *function)
{
    if (!tensor) {
        note_null_handle(function);
        return failed();
    }
    return tn_tensor_device(tensor) ? TN_OK
                                    : fail(tn_last_status(), "%s: %s", function, tn_last_error());
}

static const tn_runtime *runtime_of(const tn_tensor *tensor)
{
    return tn_backend_runtime(tn_device_backend(tn_tensor_device(tensor)));
}

static tn_status write_single(draft *file, const char *path, const tn_tensor *tensor)
{
    tn_format format = tn_format_of_path(path);
    if (format == TN_FORMAT_NONE) {
        return failed();
    }
    file->runtime = runtime_of(tensor);
    contents what = {.tensors = &(tn_named_tensor){.name = "out", .tensor = tensor}, .count = 1};
    tn_status status = format == TN_FORMAT_NPY ? npy_write(file, path, tensor)
                                               : quantized_write(file, path, &what);
    if (status != TN_OK || draft_finish(file) != TN_OK) {
        blame_path(path);
        return failed();
    }
    return TN_OK;
}

/* Copies go before renames, since they are the more likely to fail. */
static tn_status commit_all(draft *files, int32_t count)
{
    for (int round = 0; round < 2; round++) {
        for (int32_t i = 0; i < count; i++) {
            bool is_copied = files[i].place.obstacle;
            if (is_copied == (round == 0) && draft_commit(&files[i]) != TN_OK) {
                blame_path(files[i].place.path);
                return failed();
            }
        }
    }
    return TN_OK;
}

tn_status tn_save_each(const char *const *paths, const tn_tensor *const *tensors, int32_t count)
{
    if (count < 0 || (count && (!paths || !tensors))) {
        return fail(TN_ERR_INVALID_ARGUMENT, "%s: expected %d paths and tensors", __func__, count);
    }
    for (int32_t i = 0; i < count; i++) {
        if (check_handle(tensors[i], "tn_save") != TN_OK) {
            return failed();
        }
    }
    draft *files = calloc((size_t)count + 1, sizeof *files);
    if (!files) {
        return out_of_memory();
    }
    tn_status status = TN_OK;
    for (int32_t i = 0; i < count && status == TN_OK; i++) {
        status = write_single(&files[i], paths[i], tensors[i]);
        for (int32_t j = 0; j < i && status == TN_OK; j++) {
            if (destination_is_same(&files[i].place, &files[j].place)) {
                status = fail(TN_ERR_INVALID_ARGUMENT, "%s: each tensor needs a file of its own",
                              paths[i]);
            }
        }
    }
    status = status == TN_OK ? commit_all(files, count) : status;
    for (int32_t i = 0; i < count; i++) {
        draft_discard(&files[i]);
    }
    free(files);
    return status;
}

tn_status tn_save(const char *path, const tn_tensor *tensor)
{
    return tn_save_each(&path, &tensor, 1);
}

tn_status tn_save_safetensors(const char *path, const tn_named_tensor *tensors, int64_t count,
                              const tn_metadata *metadata, int64_t metadata_count)
{
    if (!path || count < 0 || metadata_count < 0 || (count && !tensors) ||
        (metadata_count && !metadata)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "%s: expected a path, and an array for each count that is above 0", __func__);
    }
    for (int64_t i = 0; i < count; i++) {
        if (check_handle(tensors[i].tensor, __func__) != TN_OK) {
            return failed();
        }
    }
    draft file = {.runtime = count ? runtime_of(tensors[0].tensor) : NULL};
    contents what = {tensors, count, metadata, metadata_count};
    bool saved = quantized_write(&file, path, &what) == TN_OK && draft_finish(&file) == TN_OK &&
                 draft_commit(&file) == TN_OK;
    draft_discard(&file);
    if (!saved) {
        blame_path(path);
    }
    return saved ? TN_OK : failed();
}
