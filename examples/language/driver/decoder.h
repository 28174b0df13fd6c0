/* Choosing one token after another: eagerly, or by steps that are recorded once and replayed. */
#ifndef LANGUAGE_DECODER_H
#define LANGUAGE_DECODER_H

#include "language_model.h"

/* A token that was chosen, and its score. */
typedef struct choice {
    tn_tensor *token, *score;
} choice;

/* The caller sets the first four fields, and leaves the rest zero. */
typedef struct decoder {
    const language_model *model;
    double temperature;
    int64_t seed;
    bool eager;

    tn_tensor *slots;
    int64_t length;      /* of the text that the model has read */
    tn_tensor *position; /* the same on the device, for the programs */
    choice last;
    tn_program *step; /* reads the last choice, and makes the next; NULL until it is needed */
} decoder;

/* Makes room for reading `capacity` tokens, in the caller's scope. Release it after a failure too.
 */
bool decoder_start(decoder *self, int64_t capacity);
void decoder_release(decoder *self);

/* Has the model read a new text, and finds the token after it. */
bool decoder_read(decoder *self, const int32_t *tokens, int64_t count, int32_t *next);

/* Has it read the token that was found last, and finds the next. Unless the decoder is eager, that
 * is one run of a program, which the first call records. */
bool decoder_continue(decoder *self, int32_t *token);

/* Token numbers as a tensor on the model's device. */
tn_tensor *tokens_on_device(const language_model *model, const int32_t *tokens, int64_t count);

/* Refuses a score that is NaN or infinite. */
bool score_is_sound(tn_scalar score);

#endif
