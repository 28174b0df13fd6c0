/* A build without OpenBLAS, in which the plugin's own kernels compute every product. */
#include "blas.h"
#include "workspace.h"

const bool blas_is_present = false;
const char blas_plugin_description[] =
    "Tenon's CPU backend, built without OpenBLAS, so large float products may be slower";

void blas_start(long cpus)
{
    (void)cpus;
}

bool blas_takes(const product *p)
{
    (void)p;
    return false;
}

bool blas_multiply(const product *p, bool add)
{
    (void)p, (void)add;
    return false;
}

void blas_workspaces_trim(void)
{
}
