/* OpenBLAS.cmake links this into a shared object, to see whether the plugin can use an archive. */
#include <cblas.h>

int blas_thread_init(void); /* which the serial build lacks */

void (*const needed[])(void) = {(void (*)(void))cblas_sgemm, (void (*)(void))cblas_dgemm,
                                (void (*)(void))blas_thread_init};
