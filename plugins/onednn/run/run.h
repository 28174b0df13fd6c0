/* Running a plan. */
#ifndef ONEDNN_RUN_H
#define ONEDNN_RUN_H

#include <tenon/plugin.h>

tn_status onednn_run(const tn_call *call);

#endif
