# shellcheck shell=bash
# The library under the oneDNN plugin. Debian's is too old, so it comes from conda-forge.

ONEDNN_VERSION=3.13.4

TENON_ONEDNN_ENV=$(environment_dir "${TENON_ONEDNN_ENV:-}" build/onednn)
export TENON_ONEDNN_ENV

# conda writes a package's record once its files are in place.
has_onednn() {
    compgen -G "$TENON_ONEDNN_ENV/conda-meta/onednn-$ONEDNN_VERSION-omp*.json" >/dev/null
}

# Without the library only the plugin is left out. The build says so, and fails if it is required.
need_onednn() {
    if has_onednn || [[ ${TENON_ONEDNN:-} == OFF ]] || ! has_program micromamba; then
        return
    fi
    local verb=create
    [[ ! -d $TENON_ONEDNN_ENV/conda-meta ]] || verb=install
    say "Installing oneDNN $ONEDNN_VERSION into $TENON_ONEDNN_ENV"
    micromamba $verb --yes --quiet --prefix "$TENON_ONEDNN_ENV" --channel conda-forge \
        "onednn=$ONEDNN_VERSION=omp*" >&2 || say "Going on without it"
}
