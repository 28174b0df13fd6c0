/* What a program holds as a device: a name for one stream of one piece of hardware, with the layers
 * that its ops pass through. */
#ifndef CORE_DEVICE_H
#define CORE_DEVICE_H

#include "base/layer_table.h"
#include "runtime/stream/stream.h"

#include <tenon/device.h>

/* A device's flags are these, and the layer_bit of each layer that it has. A twin has only the bit
 * of its own layer; the rest are on its plain device. */
enum {
    DEVICE_LOST = 1 << MAX_LAYERS,
    DEVICE_FAILED = 2 << MAX_LAYERS,   /* its stream has an unreported failure */
    DEVICE_RELEASED = 4 << MAX_LAYERS, /* only released_device has this */
    DEVICE_DECLARED = 8 << MAX_LAYERS, /* some of its storage is in memory/declarations.h */
    DEVICE_ADAPTS = 16 << MAX_LAYERS,  /* it narrows f32, or its kernels must not see a bool mask */
    DEVICE_SHARES = 32 << MAX_LAYERS   /* some of its storage is in memory/sharing.h */
};

struct tn_device {
    atomic_uint flags;
    hardware *hardware;
    stream *stream;
    tn_device *plain; /* itself, or for a twin the device that does its work */
    tn_backend *backend;
    tn_runtime *runtime;
    const char *name;
    _Atomic(tn_device *) twins[MAX_LAYERS];
    _Atomic(tn_device *) next_view; /* the plain device of the hardware's next stream */
};

/* 0 when an op can go straight to its kernel. */
static inline unsigned device_flags(const tn_device *device)
{
    return atomic_load_explicit(&device->flags, memory_order_relaxed);
}

static inline bool device_is_lost(const tn_device *device)
{
    return device_flags(device) & DEVICE_LOST;
}

/* Whether work on it may have to wait for another stream. */
static inline bool device_shares(const tn_device *device)
{
    return device_flags(device->plain) & DEVICE_SHARES;
}

/* Sets or clears a flag on the plain device of each of the hardware's streams. */
void hardware_set_flag(hardware *on, unsigned flag, bool is_set);

static inline const tn_stream_backend *streams_of(const tn_device *device)
{
    return &device->hardware->streams;
}

/* Whether its buffers are addresses in this process. */
static inline bool device_has_host_memory(const tn_device *device)
{
    return device->hardware->desc.host_memory;
}

/* A device with these fields and the name "BACKEND:INDEX", or "BACKEND:INDEX/STREAM". It is its own
 * plain one unless the fields name another. NULL on failure. The caller calls free on it, which
 * closes nothing. */
tn_device *device_new(const tn_device *fields, const char *backend_name);

#endif
