# shellcheck shell=bash
# The commands for the GPU plugins.

# ./dev sim cuda|hip [--no-blas] COMMAND...
command_sim() {
    local vendor=${1:-} blas=blas tree=$PWD/build/release
    [[ $vendor == cuda || $vendor == hip ]] || die_usage "sim: expected cuda or hip, got '$vendor'"
    shift
    if [[ ${1:-} == --no-blas ]]; then
        blas=no-blas
        shift
    fi
    (($# > 0)) || die_usage "sim: expected a command to run, such as: tenon check"

    if [[ -n ${TENON_BUILD_DIR:-} ]]; then
        tree=$(cd -- "${caller_dir:?}" && realpath -- "$TENON_BUILD_DIR")
    else
        need_packages "${TEST_PACKAGES[@]}"
        want_packages "${TOOLCHAIN_PACKAGES[@]}"
        configure release -DTENON_BUILD_TESTS=ON -DTENON_BUILD_EXAMPLES=ON
        grep -q "^build plugins/$vendor/all:" "$tree/build.ninja" ||
            die "the $vendor plugin is left out of this build; the lines above say why"
        build release cli/all examples/all plugins/{cpu,cuda,hip}/all sim gpu_graphs
    fi
    [[ -d $tree/sim/driver ]] || die "$tree has no stand-in driver; configure it with TENON_GPU_SIM=ON"
    cd -- "$caller_dir" || exit
    LD_LIBRARY_PATH=$tree/sim/driver:$tree/sim/$blas${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
        PATH=$tree/bin:$PATH TENON_DEVICE=$vendor exec "$@"
}

# ./dev gpu-check [FLAG...]
command_gpu_check() {
    local root=$PWD
    if [[ -z ${TENON_BUILD_DIR:-} && " $* " != *" --help "* ]]; then
        need_packages "${RUN_PACKAGES[@]}" build-essential python3
        if [[ -e /dev/kfd ]]; then want_packages hipcc libamdhip64-dev; fi
        build_product tenon-cpu knn gpu_graphs
    fi
    cd -- "${caller_dir:?}" || exit
    PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH} PYTHONDONTWRITEBYTECODE=1 exec python3 -m bench.gpu "$@"
}
