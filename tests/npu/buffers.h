/* The NPU's memory. A handle is a number that no process has mapped, so reading through one
 * crashes.
 */
#ifndef NPU_BUFFERS_H
#define NPU_BUFFERS_H

#include "instance.h"

tn_status memory_allocate(const tn_context *at, const tn_allocation *request, void **buffer);
void memory_free(const tn_context *at, void *buffer, size_t bytes);
tn_status memory_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes);
tn_status memory_download(const tn_context *at, void *buffer, size_t offset, void *to,
                          size_t bytes);
tn_status memory_copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes);

/* Where a range of a buffer really is. NULL if that is no live buffer, or is too short. */
char *memory_find(instance *npu, const void *buffer, size_t offset, size_t bytes);

/* The bytes of a dense operand, and where those really are. */
size_t operand_bytes(const tn_operand *operand);
char *operand_find(instance *npu, const tn_operand *operand);

#endif
