/* The further streams of a device. Each is a plain device of its own on the same hardware, and
 * lasts until the first one closes. */
#ifndef CORE_VIEWS_H
#define CORE_VIEWS_H

#include <tenon/base.h>

/* Closes every view of a device's first stream. Their caches are empty. */
void device_close_views(tn_device *first);

#endif
