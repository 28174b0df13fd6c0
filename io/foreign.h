/* Recognising files of the formats that are often taken for Tenon's own. */
#ifndef IO_FOREIGN_H
#define IO_FOREIGN_H

#include <stddef.h>

enum { FOREIGN_SAMPLE_BYTES = 4096 };

/* What a file that starts with these bytes is, as in "a gzip file; unpack it", or NULL. */
const char *foreign_format(const char *start, size_t bytes);

/* The same for the formats that libtenon-io reads, as in "a GGUF file". */
const char *tensor_file_format(const char *start, size_t bytes);

#endif
