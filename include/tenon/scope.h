/* Scopes free the handles that were made inside them.
 *
 *     tn_scope *scope = tn_scope_begin();
 *     tn_tensor *y = tn_keep(tn_relu(tn_add(tn_matmul(x, w), b)));
 *     tn_scope_end(scope);
 *
 * A scope belongs to the thread that began it, and scopes nest. Call tn_keep on a handle before you
 * hand it to another thread or to a binding. When a thread ends, its open scopes end too.
 */
#ifndef TENON_SCOPE_H
#define TENON_SCOPE_H

#include <tenon/status.h>

TN_BEGIN_DECLS

typedef struct tn_scope tn_scope;

/* Opens a scope inside this thread's current one. tn_scope_end frees it. */
TN_API tn_scope *tn_scope_begin(void);

/* Ends the scope and those inside it, and frees the tensors, dispatch tensors and primitives made
 * there that were neither released nor kept. It refuses a scope that is not open on this thread. */
TN_API tn_status tn_scope_end(tn_scope *begun);

/* Takes a handle out of every scope, so that the caller must release it. Returns its argument. */
TN_API tn_tensor *tn_keep(tn_tensor *tensor);

/* Moves a handle from its scope to the enclosing one. If there is none, this acts as tn_keep.
 * Returns its argument. */
TN_API tn_tensor *tn_escape(tn_tensor *tensor);

TN_END_DECLS
#endif
