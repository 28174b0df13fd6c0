/* What the files of the OpenCL backend share. A buffer handle is a cl_mem, and each stream has an
 * in-order cl_command_queue. */
#ifndef OPENCL_OPENCL_H
#define OPENCL_OPENCL_H

#include "kernels/arguments.h"

#include <pthread.h>
#include <tenon/plugin_services.h>
#include <tenon/plugin_stream.h>

extern const tn_host *opencl_host;

typedef enum kernel_id {
    KERNEL_MOVE,
    KERNEL_PICK,
    KERNEL_CONVERT,
    KERNEL_MAP_REAL,
    KERNEL_MAP_INT,
    KERNEL_REDUCE,
    KERNEL_COUNT
} kernel_id;

typedef struct opencl_device {
    cl_device_id id;
    cl_context context;
    pid_t process;        /* that opened it */
    pthread_mutex_t lock; /* over what follows, and each call of CLBlast */
    cl_program program;   /* built for the first launch */
    bool used_clblast;
} opencl_device;

typedef struct opencl_stream {
    cl_command_queue queue;
    /* Guards what follows, and each launch: a cl_kernel holds its arguments. */
    pthread_mutex_t lock;
    cl_kernel kernels[KERNEL_COUNT];
    cl_mem arguments;               /* those of the latest launch, in the queue's order */
    struct parcel *oldest, *newest; /* the host's copies of them, which the queue reads later */
    int parcels;
} opencl_stream;

static inline cl_command_queue opencl_queue(const tn_context *at)
{
    return ((const opencl_stream *)at->stream)->queue;
}

/* errors.c: TN_OK for CL_SUCCESS, else a failure that names the function. */
tn_status opencl_status(cl_int code, const char *function);

/* A driver's threads do not survive a fork, so in the child every call must fail, or it hangs. */
bool opencl_forked(const opencl_device *device);
tn_status opencl_fail_after_fork(tn_status status);
tn_status opencl_check_process(const tn_context *at);

/* devices.c */
tn_status opencl_create(tn_backend *backend, void **instance);
void opencl_destroy(void *instance);
tn_status opencl_list_devices(void *instance, tn_backend *backend);
tn_status opencl_open_device(void *instance, int32_t index, void **device);
void opencl_close_device(void *instance, void *device);

/* streams.c */
extern const tn_stream_backend opencl_streams;
tn_status opencl_open_stream(void *device, void **stream);
void opencl_close_stream(void *device, void *stream);

/* Holds back what comes next on `later` until what is now on `earlier` is done. */
tn_status opencl_order(cl_command_queue earlier, cl_command_queue later);
cl_int opencl_is_complete(cl_event command, bool *is_complete);

/* memory.c */
tn_status opencl_create_buffer(const tn_context *at, cl_mem_flags flags, size_t bytes,
                               void **buffer);
tn_status opencl_allocate(const tn_context *at, const tn_allocation *request, void **buffer);
void opencl_free(const tn_context *at, void *buffer, size_t bytes);
tn_status opencl_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes);
tn_status opencl_download(const tn_context *at, void *buffer, size_t offset, void *to,
                          size_t bytes);
tn_status opencl_copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes);
tn_status opencl_sync(const tn_context *at);

/* launch.c */
typedef struct launch {
    arguments arguments;
    cl_mem buffers[MAX_OPERANDS];
} launch;

/* Starts a launch with one work-item for each element of `output`. */
launch launch_over(tn_op op, const tn_operand *output);
void launch_set_operand(launch *l, int slot, const tn_operand *operand);
tn_status launch_enqueue(const tn_context *at, kernel_id which, const launch *l);

/* Frees what launches have left in a stream that is idle. */
void launch_release_stream(opencl_stream *stream);

/* The kernels. opencl_elementwise takes a pointer to a kernel_id as its data. */
tn_status opencl_elementwise(const tn_call *call);
tn_status opencl_index(const tn_call *call);
tn_status opencl_reduce(const tn_call *call);
tn_status opencl_matmul(const tn_call *call);
tn_status opencl_linear(const tn_call *call);

#endif
