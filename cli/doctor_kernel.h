/* The kernel that `tenon doctor` runs on a device. */
#ifndef CLI_DOCTOR_KERNEL_H
#define CLI_DOCTOR_KERNEL_H

#include <tenon/tenon.h>

typedef struct kernel_trial {
    const struct known_answer *answer; /* NULL if the device has a kernel for no common op */
    tn_dtype dtype;
    char name[32]; /* "add on f32" */
} kernel_trial;

kernel_trial kernel_trial_choose(tn_device *device);

/* Fails if the kernel does, or if its result is wrong. */
tn_status kernel_trial_run(const kernel_trial *trial, tn_device *device);

#endif
