/* A test backend that behaves as an NPU does. It has no kernels, and runs only graphs that it has
 * compiled whole. Its buffer handles are not addresses. It is slow to compile and to launch, bakes
 * constants into what it compiles, and can save that. It refuses whatever breaks a promise of
 * <tenon/plugin_graph.h>. Its keys:
 *
 *   dtypes      `narrow` is f16, i8 and u8 in 512 MiB. Its default dtype is then f16, and its plain
 *               products need the precision `reduced`, since they add up tiles in f16. `all` is
 *               every dtype in 16 GiB, and strict (narrow)
 *   launch_us   how long each launch waits, in microseconds (100)
 *   compile_us  the same for each compile (2000)
 *   driver      the version of its driver (1.0)
 *   refuses     the name of an op that it is offered and never claims (none)
 *   claims      the groups that it claims in every offer, as in "0 2, 1 3" (all that it can run)
 *   fault       one of npu_fault, as in "fails_to_load" (none)
 *
 * With `log = debug` it writes a line for each launch, compile and load. libtenon-npu-strided.so is
 * the same with TN_GRAPH_STRIDED. The config tests/npu.ini of the build tree chooses the first,
 * without delays and at `reduced`. With all dtypes it names them `npu-wide` and `npu-strided`.
 */
#ifndef TESTS_NPU_H
#define TESTS_NPU_H

#include <stdatomic.h>
#include <tenon/plugin_graph.h>

typedef enum npu_fault {
    NPU_NO_FAULT,
    NPU_DECLINES,        /* to compile anything */
    NPU_DECLINES_GROUPS, /* to compile more than one node */
    NPU_FAILS_TO_COMPILE,
    NPU_FAILS_TO_SAVE, /* half way */
    NPU_FAILS_TO_LOAD,
    NPU_DECLINES_TO_RUN
} npu_fault;

/* The extension "npu.state": what one instance saw, and its keys, which a test may change while no
 * op is running. The extension "npu.table" is the library's tn_graph_backend, which a test may
 * change before a device opens. */
typedef struct npu_state {
    int64_t launch_us, compile_us;
    const char *driver, *refuses, *claims;
    npu_fault fault;

    atomic_long offers, compiles, compiled_nodes, saves, loads, launches;
    atomic_long programs;             /* that are compiled or loaded, and not yet released */
    atomic_long allocations, buffers; /* so far, and now */
    atomic_long uploads, downloads;
    atomic_long broken_promises;
    atomic_long synced_launches; /* how many of the launches a sync has waited for */
} npu_state;

#endif
