# shellcheck shell=bash
# ./dev gpt2, and the model that it shares with the benchmark.

gpt2_dir=$(environment_dir "${TENON_GPT2_DIR:-}" build/gpt2)

# A file gets its name once it is whole, so an interrupted download is made again.
need_gpt2() {
    local file url=${HF_ENDPOINT:-https://huggingface.co}/openai-community/gpt2/resolve/main
    for file in config.json vocab.json merges.txt model.safetensors; do
        [[ ! -f $gpt2_dir/$file ]] || continue
        need_packages ca-certificates curl
        say "Downloading GPT-2's $file into $gpt2_dir"
        curl --fail --location --retry 3 --progress-bar --create-dirs \
            --output "$gpt2_dir/$file.part" "$url/$file" >&2 ||
            die "could not download $url/$file; try again, or put that file into $gpt2_dir"
        mv -- "$gpt2_dir/$file.part" "$gpt2_dir/$file"
    done
}

# ./dev gpt2 [FLAG...]
command_gpt2() {
    local word download=yes program=$PWD/build/release/bin/gpt2
    for word; do
        case $word in --model | --model=* | --help | -h) download=no ;; esac
    done
    [[ $download == no ]] || need_gpt2
    need_packages "${BUILD_PACKAGES[@]}"
    build_product gpt2
    cd -- "${caller_dir:?}" || exit
    exec "$program" --model "$gpt2_dir" "$@"
}
