/* Errors.
 *
 * Nothing in Tenon aborts, exits or prints to stdout. A function that makes something returns NULL
 * when it fails, and the others return a tn_status. A call that is given a NULL handle fails and
 * keeps the earlier error, so a chain of calls needs one check at its end.
 */
#ifndef TENON_STATUS_H
#define TENON_STATUS_H

#include <tenon/base.h>

TN_BEGIN_DECLS

#define TN_STATUS_TABLE(X)                                                                         \
    X(TN_OK, 0)                                                                                    \
    X(TN_DECLINED, 1) /* from a plugin to the core alone: "do this some other way" */              \
    X(TN_ERR_INVALID_ARGUMENT, 2)                                                                  \
    X(TN_ERR_KIND_MISMATCH, 3)                                                                     \
    X(TN_ERR_BACKEND_MISMATCH, 4)                                                                  \
    X(TN_ERR_DEVICE_MISMATCH, 5)                                                                   \
    X(TN_ERR_DTYPE_MISMATCH, 6)                                                                    \
    X(TN_ERR_UNSUPPORTED_DTYPE, 7)                                                                 \
    X(TN_ERR_UNSUPPORTED_OP, 8)                                                                    \
    X(TN_ERR_SHAPE, 9)                                                                             \
    X(TN_ERR_INDEX, 10)                                                                            \
    X(TN_ERR_PHANTOM, 11)                                                                          \
    X(TN_ERR_READ_ONLY, 12)                                                                        \
    X(TN_ERR_OUT_OF_MEMORY, 13)                                                                    \
    X(TN_ERR_CONFIG, 14)                                                                           \
    X(TN_ERR_PLUGIN, 15)                                                                           \
    X(TN_ERR_NO_DEVICE, 16)                                                                        \
    X(TN_ERR_DEVICE_LOST, 17) /* sticky: every later use of that device gives it too */            \
    X(TN_ERR_IO, 18)          /* the operating system refused a read or a write */                 \
    X(TN_ERR_FORMAT, 19)      /* a file or a foreign struct is malformed */                        \
    X(TN_ERR_PEER, 20)        /* another rank disagrees, is late or is gone */

#define TN_STATUS_ENUM_(name, number) name = (number),
typedef enum tn_status { TN_STATUS_TABLE(TN_STATUS_ENUM_) } tn_status;
#undef TN_STATUS_ENUM_

/* The code of this thread's last failure, or TN_OK. A success does not clear it. */
TN_API tn_status tn_last_status(void);

/* The message of this thread's last failure, or "". It lasts until this thread's next call. */
TN_API const char *tn_last_error(void);

/* Forgets this thread's last failure. */
TN_API void tn_clear_error(void);

/* Records a failure for this thread and returns `status`: for libraries built on Tenon. The
 * arguments may include tn_last_error(). */
TN_API tn_status tn_set_error(tn_status status, const char *format, ...) TN_PRINTF(2);

/* The enumerator's name, such as "TN_ERR_SHAPE". */
TN_API const char *tn_status_name(tn_status status);

TN_END_DECLS
#endif
