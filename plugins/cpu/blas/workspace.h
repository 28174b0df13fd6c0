/* The memory into which OpenBLAS packs its operands.
 *
 * Its own allocator takes a lock that a fork can leave held, has buffers for a fixed number of
 * callers, reserves 128 MiB for each, and retries forever when that fails. So the linker sends its
 * requests here, and a caller claims a workspace first, which can fail cleanly. */
#ifndef CPU_BLAS_WORKSPACE_H
#define CPU_BLAS_WORKSPACE_H

#include <tenon/base.h>

/* The rows of one call's result. OpenBLAS packs one block of its own size and one panel of this
 * many rows, so the limit is what bounds the workspace. */
#define BLAS_MAX_ROWS 1024

/* Allows enough workspaces for that many CPUs. Their number never falls. */
void blas_workspaces_provide(long cpus);

/* Gives this thread a workspace, waiting while all are in use. False if memory ran out. */
TN_MUST_USE bool blas_workspace_claim(void);
void blas_workspace_release(void);

/* Hands the pages of the idle workspaces back to the system. It costs almost nothing if none has
 * been used since the last time. */
void blas_workspaces_trim(void);

#endif
