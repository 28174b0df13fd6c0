/* What every file of the extension needs. It uses Python's stable ABI and Tenon's public API alone.
 *
 * A function that returns a pointer or a bool has raised an exception if it returns NULL or false,
 * unless it answers a question. The types are never freed, so their objects may outlive the module.
 */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#include "python_api.h"

#include "arguments.h"
#include "arrays/array.h"
#include "compiling/tracer.h"
#include "delegate.h"
#include "devices/device.h"
#include "dtype.h"
#include "errors.h"
#include "module.h"

#endif
