/* Rotary position embedding, with the frequencies that long-context models change. */
#ifndef LLAMA_ROPE_H
#define LLAMA_ROPE_H

#include <tenon/tenon.h>

enum { MOST_HEAD_SIZE = 1024 };

typedef struct rope {
    int64_t size; /* of a head */
    double base;
    bool interleaved;                    /* a pair is two neighbours, as in GGUF's llama */
    double slowdown[MOST_HEAD_SIZE / 2]; /* what each pair's frequency is divided by */
    tn_tensor *table;                    /* from rope_prepare */
} rope;

/* The angle in radians by which a pair turns for each position, before its slowdown. */
double rope_frequency(const rope *self, int64_t pair);

/* Gets ready for the positions below `capacity`. */
bool rope_prepare(rope *self, int64_t capacity, tn_device *device);

/* What all layers need in order to turn the heads of the tokens at these positions. */
tn_tensor *rope_angles(const rope *self, const tn_tensor *positions);

/* Turns `heads`, which are [tokens, heads, size]. */
tn_tensor *rope_turn(const rope *self, const tn_tensor *heads, const tn_tensor *angles);

#endif
