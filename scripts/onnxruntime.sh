# shellcheck shell=bash
# The two C headers that the provider for ONNX Runtime needs. Debian's are too old, so they come from
# conda-forge.

ONNXRUNTIME_VERSION=1.24.2

TENON_ONNXRUNTIME_ENV=$(environment_dir "${TENON_ONNXRUNTIME_ENV:-}" build/onnxruntime)
export TENON_ONNXRUNTIME_ENV

# The package's library is never loaded, so what that needs is left out.
need_onnxruntime() {
    [[ ${TENON_ONNXRUNTIME:-} == OFF ]] ||
        want_conda_package "$TENON_ONNXRUNTIME_ENV" onnxruntime-cpp $ONNXRUNTIME_VERSION '*cpu' \
            --no-deps
}
