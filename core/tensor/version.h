/* Telling whether a tensor was written to between two moments. */
#ifndef CORE_TENSOR_VERSION_H
#define CORE_TENSOR_VERSION_H

#include <tenon/status.h>

/* A number that grows with every write that Tenon makes to the tensor's storage, through any
 * handle, and whenever it hands out the means to write. For a quantized tensor it covers both
 * parts. */
uint64_t tensor_version(const tn_tensor *tensor);

/* The version cannot see what a program writes through a pointer that it holds already. So for
 * storage with such writers, a stamp has a checksum of the elements as well. */
typedef struct tensor_stamp {
    uint64_t version, checksum;
    bool has_checksum;
} tensor_stamp;

/* Each may have to read the tensor, and so can fail. */
tn_status tensor_take_stamp(const tn_tensor *tensor, tensor_stamp *stamp);
tn_status tensor_compare_stamp(const tn_tensor *tensor, const tensor_stamp *stamp, bool *written);

#endif
