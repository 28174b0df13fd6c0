/* Finding the devices of every platform, and opening one. */
#include "opencl.h"

#include <CL/cl_ext.h>
#include <clblast_c.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, DLPACK_OPENCL = 4 };

typedef struct opencl_instance {
    int32_t type; /* the key `type`, as an index into type_names */
    cl_uint count;
    cl_device_id ids[MAX_DEVICES];
} opencl_instance;

static const char *const type_names[] = {"any", "gpu", "cpu", "accelerator", NULL};
static const cl_device_type types[] = {CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU,
                                       CL_DEVICE_TYPE_ACCELERATOR};

/* Some ICD loaders and drivers start up unsafely when two threads make their first call at once. */
static pthread_mutex_t discovery = PTHREAD_MUTEX_INITIALIZER;

/* The process that first looked for devices, or 0. Looking starts the drivers' threads, so a forked
 * child may use neither the drivers nor that lock. */
static _Atomic pid_t started_in;
static atomic_bool no_platform;

static bool may_use_drivers(void)
{
    pid_t first = 0;
    return atomic_compare_exchange_strong(&started_in, &first, getpid()) || first == getpid();
}

tn_status opencl_create(tn_backend *backend, void **instance)
{
    int32_t type = 0;
    tn_describe_option(opencl_host, backend, "type", NULL, "which devices are listed");
    tn_status status = opencl_host->option_choice(backend, "type", type_names, &type);
    if (status != TN_OK) {
        return status;
    }
    opencl_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return opencl_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory for the instance");
    }
    self->type = type;
    *instance = self;
    return TN_OK;
}

void opencl_destroy(void *instance)
{
    free(instance);
}

static tn_status add_device(tn_backend *backend, cl_device_id id, int32_t index)
{
    char name[256] = "", uuid[2 * CL_UUID_SIZE_KHR + 5] = "";
    cl_ulong memory = 0;
    cl_uchar raw[CL_UUID_SIZE_KHR];
    static const cl_uchar unknown[sizeof raw]; /* PoCL's answer for every device */
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    clGetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
    if (clGetDeviceInfo(id, CL_DEVICE_UUID_KHR, sizeof raw, raw, NULL) == CL_SUCCESS &&
        memcmp(raw, unknown, sizeof raw) != 0) {
        for (size_t i = 0, used = 0; i < sizeof raw; i++) {
            const char *dash = i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "";
            used += (size_t)snprintf(uuid + used, sizeof uuid - used, "%s%02x", dash, raw[i]);
        }
    }
    tn_device_desc desc = {
        .size = sizeof desc,
        .model = name[0] ? name : "OpenCL device",
        .uuid = uuid[0] ? uuid : NULL,
        .memory_bytes = memory,
        .dlpack_type = DLPACK_OPENCL,
        .dlpack_id = index,
    };
    return opencl_host->add_device(backend, &desc);
}

/* Returns the number of platforms. One that fails has no device to offer. */
static cl_uint find_devices(opencl_instance *self)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS) {
        return 0;
    }
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        cl_uint found = 0, room = MAX_DEVICES - self->count;
        if (room > 0 && clGetDeviceIDs(platforms[i], types[self->type], room,
                                       self->ids + self->count, &found) == CL_SUCCESS) {
            self->count += found < room ? found : room;
        }
    }
    return platform_count;
}

tn_status opencl_list_devices(void *instance, tn_backend *backend)
{
    opencl_instance *self = instance;
    if (may_use_drivers()) {
        pthread_mutex_lock(&discovery);
        no_platform = find_devices(self) == 0;
        pthread_mutex_unlock(&discovery);
    } else if (!no_platform) {
        return opencl_fail_after_fork(TN_ERR_NO_DEVICE);
    }
    if (no_platform) {
        return opencl_host->fail(TN_ERR_NO_DEVICE,
                                 "no OpenCL platform is installed; install your device's OpenCL "
                                 "driver, or PoCL (Debian: pocl-opencl-icd) to run on the CPU");
    }
    if (self->count == 0) {
        return opencl_host->fail(TN_ERR_NO_DEVICE,
                                 "no OpenCL platform has a device of type `%s`; clinfo lists them",
                                 type_names[self->type]);
    }
    tn_status status = TN_OK;
    for (cl_uint i = 0; i < self->count && status == TN_OK; i++) {
        status = add_device(backend, self->ids[i], (int32_t)i);
    }
    return status;
}

tn_status opencl_open_device(void *instance, int32_t index, void **device)
{
    if (!may_use_drivers()) {
        return opencl_fail_after_fork(TN_ERR_NO_DEVICE);
    }
    opencl_device *self = malloc(sizeof *self);
    if (!self) {
        return opencl_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory for the device");
    }
    *self = (opencl_device){.id = ((opencl_instance *)instance)->ids[index],
                            .process = getpid(),
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    cl_int code;
    self->context = clCreateContext(NULL, 1, &self->id, NULL, NULL, &code);
    if (code != CL_SUCCESS) {
        free(self);
        return opencl_status(code, "clCreateContext");
    }
    *device = self;
    return TN_OK;
}

void opencl_close_device(void *instance, void *device)
{
    (void)instance;
    opencl_device *self = device;
    if (!opencl_forked(self)) {
        if (self->program) {
            clReleaseProgram(self->program);
        }
        /* CLBlast's programs would keep the context alive. */
        if (self->used_clblast) {
            CLBlastClearCache();
        }
        clReleaseContext(self->context);
    }
    free(self);
}
