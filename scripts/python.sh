# shellcheck shell=bash
# The Python environments: one for the tools and tests, and one for the benchmark's PyTorch.

TORCH_VERSION=2.14.1
TRANSFORMERS_VERSION=5.27.1
LLAMA_CPP_PYTHON_VERSION=0.3.38

# environment_dir SETTING DEFAULT: a setting is relative to the folder that ./dev was run from.
environment_dir() {
    case $1 in
    "") echo "$PWD/$2" ;;
    /*) echo "$1" ;;
    *) echo "${caller_dir:?}/$1" ;;
    esac
}

venv=$(environment_dir "${TENON_VENV:-}" build/venv)
python=$venv/bin/python
torch_env=$(environment_dir "${TENON_TORCH_ENV:-}" build/torch)
torch_python=$torch_env/bin/python

# The environment without its packages, which is all that a build needs of it.
need_venv() {
    [[ -x $python && -x $venv/bin/pip ]] && return
    local base=${TENON_BASE_PYTHON:-python3}
    "$base" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        die "expected Python 3.11 or later, got $("$base" --version)"
    "$base" -m venv "$venv"
}

# The copy of the requirements is written last, so an interrupted install is taken up again.
need_python() {
    local wanted=scripts/requirements.txt installed=$venv/requirements.txt
    if [[ -x $python ]] && cmp -s $wanted "$installed"; then
        return
    fi
    need_venv
    say "Installing the Python tools into $venv"
    "$python" -m pip install --quiet --requirement $wanted >&2
    cp $wanted "$installed"
}

need_torch() {
    if "$torch_python" -c 'import numpy, torch' 2>/dev/null; then
        return
    fi
    say "Installing PyTorch $TORCH_VERSION for the CPU into $torch_env"
    if has_program micromamba; then
        micromamba create --yes --prefix "$torch_env" --channel conda-forge \
            "pytorch-cpu=$TORCH_VERSION" numpy >&2
    else
        # pip's default wheel holds the CPU kernels too, beside several GB of GPU libraries.
        python3 -m venv "$torch_env"
        "$torch_python" -m pip install --quiet "torch==$TORCH_VERSION" numpy >&2
    fi
}

need_transformers() {
    need_torch
    if ! "$torch_python" -c 'import transformers' 2>/dev/null; then
        say "Installing transformers $TRANSFORMERS_VERSION into $torch_env"
        "$torch_python" -m pip install --quiet "transformers==$TRANSFORMERS_VERSION" >&2
    fi
}

need_exporter() {
    need_torch
    if ! "$torch_python" -c 'import onnxscript, safetensors' 2>/dev/null; then
        say "Installing PyTorch's exporter into $torch_env"
        "$torch_python" -m pip install --quiet onnxscript safetensors >&2
    fi
}

# It is built from its source for this processor, since a ready-made one uses few of its vectors.
need_llama_cpp() {
    if ! "$python" -c "import sys, llama_cpp
sys.exit(llama_cpp.__version__ != '$LLAMA_CPP_PYTHON_VERSION')" 2>/dev/null; then
        say "Building llama-cpp-python $LLAMA_CPP_PYTHON_VERSION into $venv, which takes minutes"
        CMAKE_ARGS=-DGGML_NATIVE=ON "$python" -m pip install --quiet --no-cache-dir \
            --no-binary llama-cpp-python "llama-cpp-python==$LLAMA_CPP_PYTHON_VERSION" >&2
    fi
}
