/* The arrays in a file's metadata, as text. */
#ifndef CLI_METADATA_TEXT_H
#define CLI_METADATA_TEXT_H

#include <tenon/io.h>

/* A pair's value for people, to be freed. An array's summary is followed by its first items. */
char *metadata_preview(const tn_file *file, tn_metadata pair);

/* A pair's whole value as UTF-8, to be freed. An array is JSON. `*is_exact` becomes false if bytes
 * that are not UTF-8 were replaced, or if an array of arrays has only its summary. */
char *metadata_whole(const tn_file *file, tn_metadata pair, bool *is_exact);

#endif
