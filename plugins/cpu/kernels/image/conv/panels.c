#include "panels.h"

#include "kernels/copy/copy.h"
#include "kernels/image/finish.h"
#include "kernels/product/sums.h"

/* The most scratch that all panels may take. */
#define SHARED_BYTES ((int64_t)16 << 20)

/* Over more, making the panels is too small a part of a call to be worth keeping them. */
#define MAX_COLUMNS_TO_KEEP ((int64_t)4096)

static void make_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const filter_panels *self = context;
    for (int64_t index = begin; index < end; index++) {
        self->make(self, index / self->count, index % self->count,
                   (vf32 *)(self->all + index * self->bytes));
    }
}

static tn_status make_all(const tn_call *call, const tn_attachment *wanted, void *buffer)
{
    filter_panels *self = wanted->context;
    self->all = buffer;
    cpu_parallel_for(cpu_pool_of(call), self->conv->groups * self->count, 1 + 32768 / self->bytes,
                     make_range, self);
    return TN_OK;
}

tn_status panels_prepare(filter_panels *self, int64_t uses, int64_t columns)
{
    const sliding *conv = self->conv;
    const int64_t bytes = conv->groups * self->count * self->bytes;
    struct {
        char name[sizeof self->name];
        int64_t groups;
    } key = {.groups = conv->groups};
    memcpy(key.name, self->name, sizeof key.name);
    const tn_attachment wanted = {.size = sizeof wanted,
                                  .replaces_source = true,
                                  .source = conv->constant,
                                  .key = &key,
                                  .key_bytes = sizeof key,
                                  .bytes = (size_t)bytes,
                                  .fill = columns <= MAX_COLUMNS_TO_KEEP ? make_all : NULL,
                                  .context = self};
    void *buffer = NULL;
    tn_status status = conv->constant ? cpu_attach(conv->call, &wanted, &buffer) : TN_OK;
    self->all = buffer;
    if (status != TN_OK || buffer || uses < 3 || bytes > SHARED_BYTES) {
        return status;
    }
    status = sliding_scratch(conv, bytes, &buffer);
    return status == TN_OK ? make_all(conv->call, &wanted, buffer) : status;
}

const vf32 *panels_get(const filter_panels *self, int64_t group, int64_t panel, vf32 *own)
{
    if (self->all) {
        return (const vf32 *)(self->all + (group * self->count + panel) * self->bytes);
    }
    self->make(self, group, panel, own);
    return own;
}

/* The last vector of a row overlaps the one before it. */
CPU_INLINE void widen_rows(tn_dtype stored, float *to, int64_t to_pitch, const char *from,
                           int64_t pitch, int64_t rows, int64_t count)
{
    for (; rows > 0; rows--, to += to_pitch, from += 2 * pitch) {
        for (int64_t next = 0; next < count; next += VF32_LANES) {
            const int64_t at = cpu_min(next, count - VF32_LANES);
            vf32_store(to + at, sums_load(stored, from + 2 * at));
        }
    }
}

/* Halves are widened first, since so few rows of them would not fill a vector. */
void rows_to_lanes(vf32 *to, const char *from, int64_t pitch, tn_dtype dtype, int64_t rows,
                   int64_t length)
{
    enum { RUN = 144 };
    if (dtype == TN_F32) {
        cpu_copy_matrix(to, VF32_LANES, from, 1, pitch, length, rows, 4);
        return;
    }
    float widened[VF32_LANES * RUN];
    for (int64_t done = 0; done < length; done += RUN) {
        const int64_t count = cpu_min(RUN, length - done);
        if (count < VF32_LANES) {
            matrix_widen(widened, RUN, (matrix){from + 2 * done, pitch, 1}, dtype, rows, count);
        } else if (dtype == TN_BF16) {
            widen_rows(TN_BF16, widened, RUN, from + 2 * done, pitch, rows, count);
        } else {
            widen_rows(TN_F16, widened, RUN, from + 2 * done, pitch, rows, count);
        }
        cpu_copy_matrix(to + done, VF32_LANES, widened, 1, RUN, count, rows, 4);
    }
}

void deliver_pixels(const sliding *conv, const pixel_block *b, float *lines)
{
    const window *w = &conv->window;
    const int64_t area = b->height * b->width, pitch = cpu_round_up(area, VF32_LANES);
    const int64_t plane = b->image * conv->groups * conv->filters + b->filter;
    const int64_t offset = (plane * w->y.out + b->top) * w->x.out + b->left;
    const int64_t rows = b->width == w->x.out ? b->height : 1;
    if (conv->dtype == TN_F32 && rows == b->height && area >= VF32_LANES &&
        !cpu_finish_of(conv->call)) {
        float *to = (float *)conv->out + offset;
        cpu_copy_matrix(to, window_outputs(w), b->data, 1, b->pitch, b->filters, area, 4);
        cpu_block_done(conv->call, to, b->filters, area, window_outputs(w));
        return;
    }
    cpu_copy_matrix(lines, pitch, b->data, 1, b->pitch, b->filters, pitch, 4);
    for (int64_t y = 0; y < b->height; y += rows) {
        deliver(conv, offset + y * w->x.out, (char *)(lines + y * b->width), pitch, b->filters,
                rows * b->width);
    }
}
