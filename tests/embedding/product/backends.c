/* Links three scaffolded backends and the CPU's, and prints the priority of each, and 3 + 3. */
#include <stdio.h>
#include <tenon/tenon.h>

extern const tn_linked_backend tn_linked_in_c, tn_linked_in_cxx, tn_linked_in_rust;

int main(void)
{
    const tn_linked_backend *const all[] = {&tn_linked_cpu, &tn_linked_in_c, &tn_linked_in_cxx,
                                            &tn_linked_in_rust};
    for (int i = 0; i < 4; i++) {
        if (tn_register_backend(all[i]) != TN_OK) {
            return puts(tn_last_error());
        }
    }
    tn_runtime *runtime = tn_runtime_default();
    tn_scope *scope = tn_scope_begin();
    for (int i = 0; i < tn_runtime_backend_count(runtime); i++) {
        tn_backend_record record = {.size = sizeof record};
        tn_scalar sum = {0};
        if (tn_runtime_backend_record(runtime, i, &record) != TN_OK) {
            return puts(tn_last_error());
        }
        tn_device *device = tn_runtime_device(runtime, record.name);
        tn_tensor *x = tn_from_bytes(&(float){3}, 4, TN_SHAPE(1),
                                     TN_OPTIONS(.device = device, .dtype = TN_F32));
        if (tn_to_scalar(tn_add(x, x), &sum) != TN_OK) {
            return puts(tn_last_error());
        }
        printf("%s %d %g\n", record.name, record.priority, sum.real);
    }
    tn_scope_end(scope);
}
