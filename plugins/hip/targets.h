/* AMD's targets. Code for one chip runs on that chip alone, and code for a generic target on each
 * chip of its family. */
#ifndef HIP_TARGETS_H
#define HIP_TARGETS_H

/* The generic target that serves a chip, as gfx11-generic serves gfx1151, or NULL. */
const char *hip_generic_target(const char *chip);

/* The target of the plugin's kernels for a chip: its own, else its generic one, else NULL. */
const char *hip_built_target(const char *chip);

#endif
