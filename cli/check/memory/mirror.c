#include "check/memory/mirror.h"

#include "check/data/elements.h"
#include "check/harness/trail.h"
#include "routes.h"

#include <stdlib.h>
#include <string.h>

tn_dtype mirror_dtype(tn_device *device)
{
    const tn_dtype wanted[] = {TN_U8, TN_I8, TN_F16, TN_BF16, TN_I16, TN_U16, TN_I32, TN_F32};
    for (size_t i = 0; i < sizeof wanted / sizeof wanted[0]; i++) {
        if (device_stores(device, wanted[i])) {
            return wanted[i];
        }
    }
    return TN_F64;
}

static void fill_random(uint8_t *bytes, size_t count, rng *random)
{
    for (size_t at = 0; at < count; at += sizeof(uint64_t)) {
        uint64_t word = rng_bits(random);
        memcpy(bytes + at, &word, count - at < sizeof word ? count - at : sizeof word);
    }
}

tn_status mirror_make(mirror *m, tn_device *device, int64_t count, rng *random)
{
    tn_dtype dtype = mirror_dtype(device);
    size_t bytes = tn_dtype_bytes(dtype, count);
    *m = (mirror){.bytes = elements_allocate(dtype, 2 * count), .count = count};
    if (!m->bytes) {
        return TN_ERR_OUT_OF_MEMORY;
    }
    uint8_t *lent = m->bytes + bytes;
    fill_random(m->bytes, bytes, random);
    m->tensor = tn_from_bytes(memcpy(lent, m->bytes, bytes), bytes, TN_SHAPE(count),
                              TN_OPTIONS(.device = device, .dtype = dtype));
    memset(lent, 0, bytes);
    return m->tensor ? TN_OK : tn_last_status();
}

size_t mirror_offset(const mirror *m, int64_t element)
{
    return tn_dtype_bytes(tn_tensor_dtype(m->tensor), element);
}

tn_status mirror_check(const mirror *m, int64_t start, int64_t stop, const char *after)
{
    enum { MARGIN = 64, FILLER = 0x5c };
    size_t first = mirror_offset(m, start), bytes = mirror_offset(m, stop) - first;
    uint8_t *got = elements_allocate(TN_U8, (int64_t)bytes + MARGIN);
    if (!got) {
        return TN_ERR_OUT_OF_MEMORY;
    }
    memset(got + bytes, FILLER, MARGIN);
    tn_status status = tn_to_bytes(tn_slice(m->tensor, 0, start, stop, 1), got, bytes);
    size_t at = status == TN_OK && memcmp(got, m->bytes + first, bytes) == 0 ? bytes : 0;
    for (; status == TN_OK && at < bytes + MARGIN; at++) {
        int expected = at < bytes ? m->bytes[first + at] : FILLER;
        if (got[at] != expected) {
            status = tn_set_error(TN_ERR_PLUGIN,
                                  "after %s, a download of %zu bytes from offset %zu has 0x%02x at "
                                  "its byte %zu, expected 0x%02x",
                                  after, bytes, first, got[at], at, expected);
        }
    }
    free(got);
    return status;
}

tn_status mirror_edit(mirror *whole, const mirror *source, int64_t to, int64_t from, int64_t count,
                      bool by_upload)
{
    tn_tensor *range = tn_slice(whole->tensor, 0, to, to + count, 1);
    const uint8_t *bytes = source->bytes + mirror_offset(source, from);
    tn_status status = by_upload
                           ? tn_assign_bytes(range, bytes, mirror_offset(source, count))
                           : tn_assign(range, tn_slice(source->tensor, 0, from, from + count, 1));
    memcpy(whole->bytes + mirror_offset(whole, to), bytes, mirror_offset(source, count));
    trail_keep_alive();
    return status == TN_OK ? mirror_check(whole, to > 0 ? to - 1 : 0, to + count + (to > 0),
                                          by_upload ? "an upload of a range" : "a copy of a range")
                           : status;
}
