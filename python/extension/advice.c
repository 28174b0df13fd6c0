/* The libraries' messages give advice in terms of C. This gives it in terms of Python.
 * tests/core/test_twice_stated.py fails if a phrase here is in no message. */
#include "binding.h"

/* They are applied in order, so a phrase comes before any name that it holds. */
static const struct {
    const char *c, *python;
} phrases[] = {
    {"with cast", "with tenon.astype"},
    {"move the tensor with tn_to_device", "move the array with to_device()"},
    {"make it an output with tn_graph_output, and read that after a run",
     "return it from the compiled function, and read the result"},
    {"so use the outputs of tn_program_run, or record a new graph",
     "so return it from the compiled function, and use the result"},
    {"write to it after tn_backward", "write to it once the gradient is taken"},
    {"the destination is tracked for gradients; write to its storage on the plain device instead",
     "a gradient flows through the destination; use tenon.where or tenon.stack"},
    {"use the traced handle that tn_graph_state gave, or compile or release the graph first",
     "compute with it after the graph is compiled"},
    {"tn_quantized_values and tn_quantized_scales", "tenon.quantized_parts"},
    {"tn_to_bytes and tn_from_bytes", "numpy() and tenon.asarray"},
    {"use tn_to_dlpack", "ask with max_version, or for a copy"},
    {"with tn_from_bytes", "in the library that holds it"},
    {"give some back with tn_device_release_stream", "drop some, and their arrays"},
    {"TN_NO_TENSOR", "None"},
    {"tn_cast", "tenon.astype"},
    {"tn_dequantize", "tenon.dequantize"},
    {"tn_detach", "tenon.stop_gradient"},
    {"tn_freeze", "tenon.freeze"},
    {"tn_from_quantized", "tenon.from_quantized"},
    {"tn_graph_input", "Graph.input"},
    {"tn_graph_local", "Graph.local"},
    {"tn_graph_output", "Graph.output"},
    {"tn_graph_state", "Graph.state"},
    {"tn_onnx_inspect", "tenon.onnx.inspect"},
    {"tn_onnx_open", "tenon.onnx.load"},
    {"use tn_program_run", "use Program.run"},
    {"tn_to_device", "to_device()"},
};

/* A message may begin with the C functions that failed, which Python's caller never named. */
static const char *after_function_name(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_");
    bool named = strncmp(text, "tn_", 3) == 0 && strncmp(text + length, ": ", 2) == 0;
    return named ? after_function_name(text + length + 2) : text;
}

PyObject *message_for_python(const char *text, bool reword)
{
    text = after_function_name(text);
    PyObject *message = text_wrap(text);
    for (size_t i = 0; reword && message && i < sizeof phrases / sizeof *phrases; i++) {
        if (strstr(text, phrases[i].c)) {
            PyObject *earlier = message;
            PyObject *c = text_wrap(phrases[i].c), *python = text_wrap(phrases[i].python);
            message = c && python ? PyUnicode_Replace(earlier, c, python, -1) : NULL;
            Py_XDECREF(python);
            Py_XDECREF(c);
            Py_DECREF(earlier);
        }
    }
    return message;
}
