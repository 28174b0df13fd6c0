/* Shapes, and the short lists of ints that ops take. Both are plain values. */
#ifndef TENON_SHAPE_H
#define TENON_SHAPE_H

#include <tenon/base.h>

TN_BEGIN_DECLS

#define TN_MAX_RANK 16

typedef struct tn_shape {
    int32_t rank;
    int64_t dims[TN_MAX_RANK];
} tn_shape;

/* Axes, strides or paddings. A count of -1 stands for every axis. */
typedef struct tn_list {
    int32_t count;
    int64_t values[TN_MAX_RANK];
} tn_list;

/* The functions behind the macros below. A count past TN_MAX_RANK is kept, so that the call which
 * is given the value refuses it. */
TN_API tn_shape tn_shape_make(int32_t rank, const int64_t *dims);
TN_API tn_list tn_list_make(int32_t count, const int64_t *values);

TN_END_DECLS

/* TN_SHAPE(2, 3), TN_LIST(0, -1) */
#ifdef __cplusplus
template <typename Value, typename... Ints> inline Value tn_ints_(Ints... ints)
{
    return Value{static_cast<int32_t>(sizeof...(ints)), {static_cast<int64_t>(ints)...}};
}
#define TN_SHAPE(...) tn_ints_<tn_shape>(__VA_ARGS__)
#define TN_LIST(...) tn_ints_<tn_list>(__VA_ARGS__)
#else
#define TN_COUNT_INTS_(...) ((int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))
#define TN_SHAPE(...) ((tn_shape){TN_COUNT_INTS_(__VA_ARGS__), {__VA_ARGS__}})
#define TN_LIST(...) ((tn_list){TN_COUNT_INTS_(__VA_ARGS__), {__VA_ARGS__}})
#endif

#define TN_SHAPE_SCALAR tn_shape_make(0, NULL)
#define TN_AXES(...) TN_LIST(__VA_ARGS__)
#define TN_ALL_AXES tn_list_make(-1, NULL)

#endif
