/* A small ONNX model for tests in C. Its weight is large enough for the CPU backend to pack, and
 * it computes with its inputs' shapes:
 *
 *     y = reshape(relu(reshape(x, [a * b, 64]) @ weight + bias), [a, b, 128]) + k
 *
 * x has the shape [a, b, 64], and the input `tag` has the shape [0, k]. So each k is a new set of
 * shapes for the model, and takes no more memory than any other. */
#ifndef TESTS_DENSE_MODEL_H
#define TESTS_DENSE_MODEL_H

#include <tenon/onnx.h>

/* Writes the model to the sandbox, and opens it. 0 is the default for `max_programs`. */
tn_onnx_model *dense_model_open(tn_device *device, int32_t max_programs);

/* Runs it with shapes that follow from `k`, and with values that follow from `seed`. It tells
 * whether every element of the result is right. Any thread may call it. */
bool dense_model_is_right(tn_onnx_model *model, tn_device *device, int64_t k, int64_t seed);

tn_onnx_info model_info(tn_onnx_model *model);

#endif
