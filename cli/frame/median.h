#ifndef CLI_MEDIAN_H
#define CLI_MEDIAN_H

#include <stddef.h>

/* Of at least one number. It sorts them. */
double median_of(double *numbers, size_t count);

#endif
