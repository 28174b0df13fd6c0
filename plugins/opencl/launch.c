/* Building the kernels on first use, and putting one on the queue. */
#include "opencl.h"

#include <stdlib.h>
#include <string.h>

/* The kernels know ops and dtypes by Tenon's own numbers. */
#define OP_LINE(id, name, number, family, dtypes, inputs, attributes)                              \
    "#define TN_OP_" #id " " #number "\n"
#define DTYPE_LINE(id, name, number, kind, bits, is_signed) "#define TN_" #id " " #number "\n"

_Static_assert(MAX_RANK == TN_MAX_RANK, "the arguments hold any operand");

/* A kernel gets its arguments by a `constant` pointer, since some compilers copy a struct that is
 * passed by value into each work-item's scratch memory. A write that does not block reads the
 * host's memory later, so each launch leaves a parcel, which is reused once its write is done. */
typedef struct parcel {
    struct parcel *next;
    cl_event written; /* NULL if no write is queued */
    arguments arguments;
} parcel;

/* With this many launches queued, the next waits for the first. */
enum { MOST_PARCELS = 4096 };

static const unsigned char kernel_source[] = {
#include "kernel_source.inc"
    0};

static const char *const kernel_names[KERNEL_COUNT] = {
    [KERNEL_MOVE] = "move",         [KERNEL_PICK] = "pick",       [KERNEL_CONVERT] = "convert",
    [KERNEL_MAP_REAL] = "map_real", [KERNEL_MAP_INT] = "map_int", [KERNEL_REDUCE] = "reduce",
};

static tn_status build_failure(const opencl_device *device, cl_program program, cl_int code)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log) {
        clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    }
    tn_status status = opencl_host->fail(
        TN_ERR_PLUGIN, "the driver cannot build the kernels, which need OpenCL 1.2 (error %d): %s",
        code, log ? log : "");
    free(log);
    return status;
}

static tn_status build_program(opencl_device *device)
{
    const char *sources[] = {TN_OP_TABLE(OP_LINE), TN_DTYPE_TABLE(DTYPE_LINE),
                             (const char *)kernel_source};
    cl_int code;
    cl_program program = clCreateProgramWithSource(device->context, 3, sources, NULL, &code);
    if (code != CL_SUCCESS) {
        return opencl_status(code, "clCreateProgramWithSource");
    }
    code = clBuildProgram(program, 1, &device->id, "-cl-std=CL1.2 -w", NULL, NULL);
    if (code != CL_SUCCESS) {
        tn_status status = build_failure(device, program, code);
        clReleaseProgram(program);
        return status;
    }
    device->program = program;
    return TN_OK;
}

launch launch_over(tn_op op, const tn_operand *output)
{
    launch l = {.arguments = {.op = (cl_int)op, .count = output->count, .rank = output->rank}};
    l.arguments.lanes = 1;
    memcpy(l.arguments.dims, output->dims, (size_t)output->rank * sizeof output->dims[0]);
    launch_set_operand(&l, 0, output);
    return l;
}

void launch_set_operand(launch *l, int slot, const tn_operand *operand)
{
    operand_arguments *to = &l->arguments.operands[slot];
    *to = (operand_arguments){.offset = operand->offset,
                              .is_immediate = operand->immediate != NULL,
                              .dtype = (cl_int)operand->dtype,
                              .bytes = operand->bits / 8};
    memcpy(to->strides, operand->strides, (size_t)operand->rank * sizeof operand->strides[0]);
    if (operand->immediate) {
        memcpy(&to->immediate, operand->immediate, (size_t)to->bytes);
    }
    l->buffers[slot] = operand->buffer;
}

/* Makes what the stream still lacks for a launch. */
static tn_status prepare(const tn_context *at, kernel_id which)
{
    opencl_device *device = at->device;
    opencl_stream *stream = at->stream;
    pthread_mutex_lock(&device->lock);
    tn_status status = device->program ? TN_OK : build_program(device);
    pthread_mutex_unlock(&device->lock);
    if (status == TN_OK && !stream->arguments) {
        void *buffer = NULL;
        status = opencl_create_buffer(at, CL_MEM_READ_ONLY, sizeof(arguments), &buffer);
        stream->arguments = buffer;
    }
    if (status != TN_OK) {
        return status;
    }
    cl_int code;
    stream->kernels[which] = clCreateKernel(device->program, kernel_names[which], &code);
    return opencl_status(code, "clCreateKernel");
}

/* Makes the stream's newest parcel one that the queue does not read. */
static cl_int take_parcel(opencl_stream *stream)
{
    parcel *taken = stream->oldest;
    bool is_free = taken && !taken->written;
    if (taken && taken->written) {
        cl_int code =
            stream->parcels < MOST_PARCELS ? CL_SUCCESS : clWaitForEvents(1, &taken->written);
        code = code ? code : opencl_is_complete(taken->written, &is_free);
        if (code != CL_SUCCESS) {
            return code;
        }
    }
    if (is_free) {
        stream->oldest = taken->next;
        if (taken->written) {
            clReleaseEvent(taken->written);
        }
    } else if ((taken = malloc(sizeof *taken))) {
        stream->parcels++;
    } else {
        return CL_OUT_OF_HOST_MEMORY;
    }
    taken->next = NULL;
    taken->written = NULL;
    *(stream->oldest ? &stream->newest->next : &stream->oldest) = taken;
    stream->newest = taken;
    return CL_SUCCESS;
}

static cl_int send_arguments(opencl_stream *stream, const arguments *given)
{
    const cl_int code = take_parcel(stream);
    if (code != CL_SUCCESS) {
        return code;
    }
    parcel *sent = stream->newest;
    sent->arguments = *given;
    return clEnqueueWriteBuffer(stream->queue, stream->arguments, CL_FALSE, 0, sizeof *given,
                                &sent->arguments, 0, NULL, &sent->written);
}

static tn_status enqueue_locked(const tn_context *at, kernel_id which, const launch *l)
{
    opencl_stream *stream = at->stream;
    const tn_status status = stream->kernels[which] ? TN_OK : prepare(at, which);
    if (status != TN_OK) {
        return status;
    }
    cl_kernel kernel = stream->kernels[which];
    cl_int code = send_arguments(stream, &l->arguments);
    if (code == CL_SUCCESS) {
        code = clSetKernelArg(kernel, 0, sizeof(cl_mem), &stream->arguments);
    }
    for (cl_uint slot = 0; slot < MAX_OPERANDS && code == CL_SUCCESS; slot++) {
        code = clSetKernelArg(kernel, 1 + slot, sizeof(cl_mem), &l->buffers[slot]);
    }
    size_t group = GROUP_SIZE, items = (size_t)(l->arguments.count * l->arguments.lanes);
    items = (items + group - 1) / group * group;
    if (code == CL_SUCCESS) {
        code =
            clEnqueueNDRangeKernel(stream->queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
    }
    return opencl_status(code == CL_SUCCESS ? clFlush(stream->queue) : code, "launching a kernel");
}

tn_status launch_enqueue(const tn_context *at, kernel_id which, const launch *l)
{
    opencl_stream *stream = at->stream;
    tn_status status = opencl_check_process(at);
    if (status == TN_OK) {
        pthread_mutex_lock(&stream->lock);
        status = enqueue_locked(at, which, l);
        pthread_mutex_unlock(&stream->lock);
    }
    return status;
}

void launch_release_stream(opencl_stream *stream)
{
    for (int i = 0; i < KERNEL_COUNT; i++) {
        if (stream->kernels[i]) {
            clReleaseKernel(stream->kernels[i]);
        }
    }
    if (stream->arguments) {
        clReleaseMemObject(stream->arguments);
    }
    for (parcel *gone; (gone = stream->oldest);) {
        stream->oldest = gone->next;
        if (gone->written) {
            clReleaseEvent(gone->written);
        }
        free(gone);
    }
}
