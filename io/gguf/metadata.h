/* The typed keys and values of a GGUF header. */
#ifndef IO_GGUF_METADATA_H
#define IO_GGUF_METADATA_H

#include "file.h"
#include "gguf/fields.h"

/* Takes one key with its value, and adds them to the file's metadata. */
tn_status gguf_take_pair(tn_file *file, fields *header);

/* Once the file has its indices: reads a key's value as a whole number that is at most `most`. If
 * there is no such key, `*number` stays as it is. */
tn_status gguf_read_setting(const tn_file *file, const char *key, uint64_t most, uint64_t *number);

#endif
