/* A producer's struct on the f32 values 0 to 5, as [2, 3], that counts calls of its deleter. */
#ifndef TESTS_DLPACK_OFFER_H
#define TESTS_DLPACK_OFFER_H

#include "support/expect.h"

typedef struct offer {
    tn_dl_versioned managed;
    int64_t shape[2], strides[2];
    float values[6];
    int deletions;
} offer;

static inline void count_deletion(struct DLManagedTensorVersioned *managed)
{
    ((offer *)managed)->deletions++;
    tn_clear_error(); /* as a producer that calls Tenon might */
}

static inline tn_dl_tensor *offer_init(offer *self)
{
    *self = (offer){.managed = {.major = 1, .deleter = count_deletion},
                    .shape = {2, 3},
                    .strides = {3, 1},
                    .values = {0, 1, 2, 3, 4, 5}};
    self->managed.dl_tensor = (tn_dl_tensor){.data = self->values,
                                             .device_type = TN_DL_DEVICE_CPU,
                                             .ndim = 2,
                                             .dtype = {2, 32, 1},
                                             .shape = self->shape,
                                             .strides = self->strides};
    return &self->managed.dl_tensor;
}

static inline tn_tensor *offer_import(offer *self, const tn_options *options)
{
    return tn_from_dlpack((struct DLManagedTensorVersioned *)self, options);
}

/* The import fails, and the deleter has run once. The offer is then as new. */
#define assert_offer_refused(self, options, status, part)                                          \
    do {                                                                                           \
        assert_refused(offer_import(self, options), status, part);                                 \
        assert_int_equal((self)->deletions, 1);                                                    \
        offer_init(self);                                                                          \
    } while (0)

/* Checks an f32 tensor's values, and releases it. */
#define assert_holds(tensor, ...)                                                                  \
    expect_floats(tensor, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))

static inline void expect_floats(tn_tensor *tensor, const float *expected, size_t bytes)
{
    float got[6];
    assert_ok(tn_to_bytes(tensor, got, bytes));
    assert_memory_equal(got, expected, bytes);
    tn_release(tensor);
}

#endif
