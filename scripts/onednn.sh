# shellcheck shell=bash
# The library under the oneDNN plugin. Debian's is too old, so it comes from conda-forge.

ONEDNN_VERSION=3.13.4

TENON_ONEDNN_ENV=$(environment_dir "${TENON_ONEDNN_ENV:-}" build/onednn)
export TENON_ONEDNN_ENV

# Without the library only the plugin is left out. The build says so, and fails if it is required.
need_onednn() {
    [[ ${TENON_ONEDNN:-} == OFF ]] ||
        want_conda_package "$TENON_ONEDNN_ENV" onednn $ONEDNN_VERSION 'omp*'
}
