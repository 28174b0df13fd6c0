/* What every Tenon header needs: the release number, linkage macros and the handle types. */
#ifndef TENON_BASE_H
#define TENON_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TN_VERSION_MAJOR 0
#define TN_VERSION_MINOR 2
#define TN_VERSION_PATCH 0

#define TN_API __attribute__((visibility("default")))
#define TN_MUST_USE __attribute__((warn_unused_result))
#define TN_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* clang-format off */
#ifdef __cplusplus
#define TN_BEGIN_DECLS extern "C" {
#define TN_END_DECLS }
#else
#define TN_BEGIN_DECLS
#define TN_END_DECLS
#endif
/* clang-format on */

TN_BEGIN_DECLS

typedef struct tn_runtime tn_runtime;
typedef struct tn_backend tn_backend;
typedef struct tn_device tn_device;
typedef struct tn_tensor tn_tensor;

/* Frees memory that was lent to Tenon. It runs exactly once, on any thread. */
typedef void (*tn_deleter)(void *context);

/* The release of the library that is running, as "MAJOR.MINOR.PATCH". */
TN_API const char *tn_version(void);

TN_END_DECLS
#endif
