/* Seeded random programs over three streams, for any backend. */
#ifndef TESTS_STREAM_PROGRAMS_H
#define TESTS_STREAM_PROGRAMS_H

#include <tenon/tenon.h>

enum { PROGRAM_STREAMS = 3 };

/* Runs the seed's program, and gives a hash of all that it read; or 0 after an error. The streams
 * may be one device three times, and the hash is then the right one. It releases all that it made.
 */
uint64_t run_stream_program(tn_device *const streams[PROGRAM_STREAMS], uint64_t seed, int steps);

#endif
