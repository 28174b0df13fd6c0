/* rocBLAS keeps its kernels in files, with an index that Tensile wrote. It aborts the process on a
 * card for which it finds no index, so the plugin looks first, in the same places. */
#ifndef HIP_TENSILE_H
#define HIP_TENSILE_H

#include "host/driver.h"
#include "host/library.h"

/* Whether the open rocBLAS `library` will find its index for the card. If not, `why` says so. */
bool hip_rocblas_has_kernels(void *library, const gpu_card *card, gpu_reason *why);

#endif
