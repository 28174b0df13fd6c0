/* A theme says which steps a random graph is made of, and how it is compiled and run. */
#ifndef CLI_CHECK_THEMES_H
#define CLI_CHECK_THEMES_H

#include "check/graphs/sketch.h"

typedef enum theme_flag {
    THEME_INTS = 1,      /* it suits ints too */
    THEME_F32_ONLY = 2,  /* the dtype makes no difference to what it tries */
    THEME_STATELESS = 4, /* so that threads may share its program */
    THEME_INTO = 8,      /* it runs by tn_program_run_into */
    THEME_SPECIAL = 16,  /* its inputs hold NaN and infinities */
    THEME_LARGE = 32
} theme_flag;

typedef struct graph_theme {
    const char *name;
    const step_fn *steps; /* drawn with equal odds; the last is NULL */
    int32_t step_count;   /* the most that one graph has */
    int32_t rank;         /* of the first input; 0 for any */
    uint32_t flags;
    uint32_t compile_flags;
    const tn_shape *shapes; /* for the first input, if it is not random; the last has rank -1 */
} graph_theme;

/* The last row's name is NULL. */
extern const graph_theme graph_themes[];

/* For the cases that run one program many times. */
extern const graph_theme stateless_theme;

/* Draws a graph of the theme that is the spec's row. */
void theme_draw(sketch *s);

#endif
