/* Choosing one token after another: eagerly, or by a step that is recorded once and replayed. */
#ifndef GPT2_DECODER_H
#define GPT2_DECODER_H

#include "model.h"

/* A token that was chosen, and its score. */
typedef struct choice {
    tn_tensor *token, *score;
} choice;

typedef struct decoder {
    const model *gpt2;
    double temperature;
    int64_t seed;
    kv_cache cache;
    tn_program *step; /* NULL until it is recorded; the caller releases it */
    choice last;      /* what that program found last, in the scope of the call that recorded it */
} decoder;

/* Has the model read some tokens, op by op, and finds the one after them. */
bool decoder_read(decoder *self, const int32_t *tokens, int64_t count, int32_t *next);

/* Has it read the token that was found last, and finds the next, in one run of a program. The first
 * call records that program, which then keeps the token and its position on the device. So
 * decoder_read may not be called after it. */
bool decoder_replay(decoder *self, int32_t *token);

/* Refuses a score that is NaN or infinite. */
bool score_is_sound(tn_scalar score);

#endif
