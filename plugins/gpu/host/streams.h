/* Events, pinned memory, and the order between Tenon's streams and those of other libraries. */
#ifndef GPU_STREAMS_H
#define GPU_STREAMS_H

#include <tenon/plugin_stream.h>

extern const tn_stream_backend gpu_streams;

#endif
