/* Tenon for C++17: owning values, operators and exceptions, in headers alone.
 *
 *     tenon::Tensor x = tenon::ones({2, 3});
 *     float total = sum(relu(matmul(x, transpose(x)) - 1)).item<float>();
 *
 * A function that fails throws tenon::Error. No value here belongs to a C scope, and each keeps
 * alive what it needs, so values may be destroyed in any order and on any thread. A program links
 * libtenon-io or libtenon-onnx only if it uses files or ONNX models. docs/cpp.md has the rules.
 */
#ifndef TENON_TENON_HPP
#define TENON_TENON_HPP

#if !defined(__cplusplus) || __cplusplus < 201703L || !defined(__cpp_exceptions)
#error "<tenon/tenon.hpp> needs C++17 or later, with exceptions; <tenon/tenon.h> needs neither"
#else

#include <tenon/cpp/arguments.hpp>
#include <tenon/cpp/autodiff.hpp>
#include <tenon/cpp/collective.hpp>
#include <tenon/cpp/create.hpp>
#include <tenon/cpp/elementwise.hpp>
#include <tenon/cpp/error.hpp>
#include <tenon/cpp/graph.hpp>
#include <tenon/cpp/io.hpp>
#include <tenon/cpp/networks.hpp>
#include <tenon/cpp/onnx.hpp>
#include <tenon/cpp/operators.hpp>
#include <tenon/cpp/ops.hpp>
#include <tenon/cpp/quantize.hpp>
#include <tenon/cpp/runtime.hpp>
#include <tenon/cpp/scope.hpp>
#include <tenon/cpp/stream.hpp>
#include <tenon/cpp/tensor.hpp>
#include <tenon/tenon.h>

#endif
#endif
