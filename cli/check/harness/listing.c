#include "check/harness/listing.h"

#include <stdlib.h>

static char *pending;

void listing_set(char *text)
{
    free(pending);
    pending = text;
}

char *listing_take(void)
{
    char *text = pending;
    pending = NULL;
    return text;
}
