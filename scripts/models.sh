# shellcheck shell=bash
# ./dev gpt2, ./dev llama and ./dev onnx, and the models that they share with the benchmarks.

gpt2_dir=$(environment_dir "${TENON_GPT2_DIR:-}" build/gpt2)
llama_dir=$(environment_dir "${TENON_LLAMA_DIR:-}" build/llama)
onnx_dir=$(environment_dir "${TENON_ONNX_DIR:-}" build/onnx)

# download_model REPOSITORY FOLDER FILE...
# A file gets its name once it is whole, so an interrupted download is made again.
download_model() {
    local file folder=$2 url=${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main
    for file in "${@:3}"; do
        [[ ! -f $folder/$file ]] || continue
        need_packages ca-certificates curl
        say "Downloading $file of $1 into $folder"
        curl --fail --location --retry 3 --progress-bar --create-dirs \
            --output "$folder/$file.part" "$url/$file" >&2 ||
            die "could not download $url/$file; try again, or put that file into $folder"
        mv -- "$folder/$file.part" "$folder/$file"
    done
}

need_gpt2() {
    download_model openai-community/gpt2 "$gpt2_dir" \
        config.json vocab.json merges.txt model.safetensors
}

need_llama() {
    download_model HuggingFaceTB/SmolLM2-135M-Instruct "$llama_dir" \
        config.json generation_config.json tokenizer.json tokenizer_config.json model.safetensors
}

need_onnx_models() {
    download_model Xenova/all-MiniLM-L6-v2 "$onnx_dir/minilm" onnx/model{,_quantized}.onnx
    download_model Xenova/whisper-tiny "$onnx_dir/whisper" onnx/{encoder_model,decoder_model_merged}.onnx
    download_model rhasspy/piper-voices "$onnx_dir/piper" \
        en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx
    download_model onnx-community/Kokoro-82M-v1.0-ONNX "$onnx_dir/kokoro" onnx/model.onnx
    local name
    for name in resnet18 resnet50; do
        [[ ! -f $onnx_dir/$name/model.onnx ]] || continue
        download_model "timm/$name.a1_in1k" "$onnx_dir/$name" model.safetensors
        need_exporter
        say "Exporting $name with PyTorch"
        "${torch_python:?}" -m bench.models.export "$onnx_dir/$name" >&2
    done
}

# run_model EXAMPLE FOLDER [FLAG...]: downloads the example's model, unless the flags need none.
run_model() {
    local word download=yes program=$PWD/build/release/bin/$1
    for word in "${@:3}"; do
        case $word in --model | --model=* | --help | -h) download=no ;; esac
    done
    [[ $download == no ]] || "need_$1"
    need_packages "${BUILD_PACKAGES[@]}"
    build_product "$1"
    cd -- "${caller_dir:?}" || exit
    exec "$program" --model "$2" "${@:3}"
}

command_gpt2() {
    run_model gpt2 "$gpt2_dir" "$@"
}

command_llama() {
    run_model llama "$llama_dir" "$@"
}

# The flags are those of tenon run. The sentence is one token, 128 times.
command_onnx() {
    download_model Xenova/all-MiniLM-L6-v2 "$onnx_dir/minilm" onnx/model.onnx
    need_packages "${BUILD_PACKAGES[@]}"
    build_product
    local tenon=$PWD/build/release/bin/tenon folder=$onnx_dir/minilm
    cd -- "${caller_dir:?}" || exit
    "$tenon" --device cpu op ones shape=1,128 dtype=i64 -o "$folder/ones.npy" >/dev/null
    exec "$tenon" run "$folder/onnx/model.onnx" -o "$folder/embedding.npy" --repeat 20 \
        --input={input_ids,attention_mask,token_type_ids}="$folder/ones.npy" "$@"
}
