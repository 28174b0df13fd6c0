/* Buffers, and moving their bytes. */
#include "opencl.h"

tn_status opencl_create_buffer(const tn_context *at, cl_mem_flags flags, size_t bytes,
                               void **buffer)
{
    const opencl_device *device = at->device;
    tn_status status = opencl_check_process(at);
    if (status != TN_OK) {
        return status;
    }
    cl_int code;
    *buffer = clCreateBuffer(device->context, flags, bytes, NULL, &code);
    if (code == CL_INVALID_BUFFER_SIZE) {
        cl_ulong most = 0;
        clGetDeviceInfo(device->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof most, &most, NULL);
        return opencl_host->fail(TN_ERR_OUT_OF_MEMORY, "a buffer may hold at most %llu bytes",
                                 (unsigned long long)most);
    }
    return opencl_status(code, "clCreateBuffer");
}

tn_status opencl_allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    return opencl_create_buffer(at, CL_MEM_READ_WRITE, request->bytes, buffer);
}

void opencl_free(const tn_context *at, void *buffer, size_t bytes)
{
    (void)bytes;
    if (!opencl_forked(at->device)) {
        clReleaseMemObject(buffer);
    }
}

tn_status opencl_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    if (opencl_forked(at->device)) {
        return opencl_check_process(at);
    }
    return opencl_status(
        clEnqueueWriteBuffer(opencl_queue(at), buffer, CL_TRUE, offset, bytes, from, 0, NULL, NULL),
        "clEnqueueWriteBuffer");
}

tn_status opencl_download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    if (opencl_forked(at->device)) {
        return opencl_check_process(at);
    }
    return opencl_status(
        clEnqueueReadBuffer(opencl_queue(at), buffer, CL_TRUE, offset, bytes, to, 0, NULL, NULL),
        "clEnqueueReadBuffer");
}

tn_status opencl_copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes)
{
    if (opencl_forked(to->device)) {
        return opencl_check_process(to);
    }
    /* Each device has a context of its own, and OpenCL copies only within one. */
    if (to->device != from->device) {
        return TN_DECLINED;
    }
    cl_command_queue queue = opencl_queue(to), other = opencl_queue(from);
    tn_status status = queue == other ? TN_OK : opencl_order(other, queue);
    if (status == TN_OK) {
        status = opencl_status(clEnqueueCopyBuffer(queue, from_buffer, to_buffer, from_offset,
                                                   to_offset, bytes, 0, NULL, NULL),
                               "clEnqueueCopyBuffer");
    }
    return status != TN_OK || queue == other ? status : opencl_order(queue, other);
}

tn_status opencl_sync(const tn_context *at)
{
    if (opencl_forked(at->device)) {
        return opencl_check_process(at);
    }
    return opencl_status(clFinish(opencl_queue(at)), "clFinish");
}
