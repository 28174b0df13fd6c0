/* The errors for a tensor that is not where, or not of the kind, that a call expects. */
#ifndef CORE_MISMATCH_H
#define CORE_MISMATCH_H

#include <tenon/bridge.h>

tn_bridge_kind bridge_kind_of(tn_dtype dtype);

/* TN_OK for the same one. Else TN_ERR_BACKEND_MISMATCH, or for two devices of one backend
 * TN_ERR_DEVICE_MISMATCH. */
tn_status backend_expect(const tn_backend *expected, const tn_backend *got);
tn_status device_expect(const tn_device *expected, const tn_device *got);

/* device_expect for an operand of an op, whose advice never ends the operand's tracking. */
tn_status operand_expect(const tn_device *expected, const tn_tensor *operand);

#endif
