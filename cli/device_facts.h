/* What `devices` and `doctor` both say of a device. */
#ifndef CLI_DEVICE_FACTS_H
#define CLI_DEVICE_FACTS_H

#include <jansson.h>
#include <tenon/tenon.h>

/* A new object: name, backend, index, model, uuid, memory_bytes, host_memory, float_dtype,
 * int_dtype, precision and isolated. */
json_t *device_facts(const tn_device *device);

/* What follows the model where such an object is shown: ", isolated" or nothing. */
const char *isolation_note(const json_t *facts);

/* The record of a backend that exists. */
tn_backend_record backend_record(tn_runtime *runtime, int32_t index);

#endif
