#include "blas.h"

#include <cblas.h>
#include <limits.h>

#include "workspace.h"

const bool blas_is_present = true;
const char blas_plugin_description[] = "Tenon's CPU backend";

typedef struct blas_layout {
    enum CBLAS_TRANSPOSE order;
    int64_t leading;
} blas_layout;

/* How BLAS must read a matrix. `leading` is 0 if it cannot. */
static blas_layout layout_of(const matrix *x, int64_t rows, int64_t columns)
{
    blas_layout layout = {CblasNoTrans, 0};
    if (x->column_stride == 1 && x->row_stride >= columns) {
        layout.leading = x->row_stride;
    } else if (x->row_stride == 1 && x->column_stride >= rows) {
        layout = (blas_layout){CblasTrans, x->column_stride};
    }
    if (layout.leading > INT_MAX) {
        layout.leading = 0;
    }
    return layout;
}

void blas_start(long cpus)
{
    blas_workspaces_provide(cpus);
}

bool blas_takes(const product *p)
{
    return (p->dtype == TN_F32 || p->dtype == TN_F64) && p->k <= INT_MAX &&
           p->c_stride <= INT_MAX && layout_of(&p->a, p->m, p->k).leading != 0 &&
           layout_of(&p->b, p->k, p->n).leading != 0;
}

bool blas_multiply(const product *p, bool add)
{
    if (!blas_workspace_claim()) {
        return false;
    }
    const blas_layout a = layout_of(&p->a, p->m, p->k);
    const blas_layout b = layout_of(&p->b, p->k, p->n);
    for (int64_t row = 0; row < p->m; row += BLAS_MAX_ROWS) {
        const int m = (int)(p->m - row < BLAS_MAX_ROWS ? p->m - row : BLAS_MAX_ROWS);
        const int64_t a_at = row * p->a.row_stride;
        const int64_t c_at = row * p->c_stride;
        if (p->dtype == TN_F32) {
            cblas_sgemm(CblasRowMajor, a.order, b.order, m, (int)p->n, (int)p->k, 1,
                        (const float *)p->a.data + a_at, (int)a.leading, p->b.data, (int)b.leading,
                        add, (float *)p->c + c_at, (int)p->c_stride);
        } else {
            cblas_dgemm(CblasRowMajor, a.order, b.order, m, (int)p->n, (int)p->k, 1,
                        (const double *)p->a.data + a_at, (int)a.leading, p->b.data, (int)b.leading,
                        add, (double *)p->c + c_at, (int)p->c_stride);
        }
    }
    blas_workspace_release();
    return true;
}
