/* What the decoder and the driver need from a model. New handles go to the caller's scope. */
#ifndef LANGUAGE_MODEL_H
#define LANGUAGE_MODEL_H

#include <tenon/tenon.h>

/* Which of the tokens that a model reads should give their final state. */
typedef enum wanted_states { ALL_STATES, LAST_STATE } wanted_states;

typedef struct language_model {
    void *self; /* the first argument of each function */
    tn_device *device;
    int64_t context;

    /* The slots for the keys and values of this many tokens. */
    tn_tensor *(*new_cache)(void *self, int64_t capacity);

    /* Reads the int `tokens` after the first `start` of the slots, and gives final states. */
    tn_tensor *(*read)(const void *self, const tn_tensor *slots, const tn_tensor *tokens,
                       int64_t start, wanted_states wanted);

    /* The same for the last state, with `start` in an int tensor of shape [1], so that it can be
     * recorded once and run at any place. It gets one token, unless `prompt_piece` is set. */
    tn_tensor *(*read_at)(const void *self, const tn_tensor *slots, const tn_tensor *tokens,
                          const tn_tensor *start);

    /* For each state, the scores of the token that comes next: [count, vocabulary]. */
    tn_tensor *(*logits)(const void *self, const tn_tensor *states);

    int64_t
        prompt_piece; /* the most tokens of a prompt in one recorded step, or 0 for all, eagerly */
    int64_t scored_piece; /* the most tokens whose logits exist at once */
    bool warms_up; /* one token is read before the clock starts, which brings the weights in */
} language_model;

#endif
