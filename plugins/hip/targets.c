#include "targets.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* A chip's number does not tell its family: gfx908, gfx90a and gfx1250 are in none of these. */
static const struct {
    const char *generic, *chips;
} families[] = {
    {"gfx9-generic", " gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c "},
    {"gfx9-4-generic", " gfx942 gfx950 "},
    {"gfx10-1-generic", " gfx1010 gfx1011 gfx1012 gfx1013 "},
    {"gfx10-3-generic", " gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 "},
    {"gfx11-generic", " gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 "},
    {"gfx12-generic", " gfx1200 gfx1201 "},
};

static bool is_listed(const char *list, const char *name)
{
    char word[80];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(list, word) != NULL;
}

const char *hip_generic_target(const char *chip)
{
    for (size_t i = 0; i < sizeof families / sizeof families[0]; i++) {
        if (is_listed(families[i].chips, chip)) {
            return families[i].generic;
        }
    }
    return NULL;
}

const char *hip_built_target(const char *chip)
{
    static const char built[] = " " HIP_TARGETS " ";
    if (is_listed(built, chip)) {
        return chip;
    }
    const char *generic = hip_generic_target(chip);
    return generic && is_listed(built, generic) ? generic : NULL;
}
