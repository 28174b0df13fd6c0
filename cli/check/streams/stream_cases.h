/* The cases about a device's further streams, its events and its pinned memory. A device without
 * them must pass too, since its views share one stream. */
#ifndef CLI_CHECK_STREAM_CASES_H
#define CLI_CHECK_STREAM_CASES_H

#include "check/cases/cases.h"

/* Each table ends with a row of NULLs. */
extern const named_case stream_event_cases[];
extern const named_case stream_order_cases[];

#endif
