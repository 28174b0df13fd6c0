# The package `tenon`. It uses the public API alone. In a build tree it lies in python/tenon, so that
# folder's parent can go on PYTHONPATH.
set(by_default OFF)
if(PROJECT_IS_TOP_LEVEL)
    set(by_default AUTO)
endif()
set(TENON_PYTHON_PACKAGE ${by_default} CACHE STRING
    "Build the Python package: ON, OFF, or AUTO if it can be")
if(NOT TENON_PYTHON_PACKAGE OR (CMAKE_CROSSCOMPILING AND TENON_PYTHON_PACKAGE STREQUAL AUTO))
    return()
endif()

if(EXISTS "${TENON_PYTHON}" AND NOT Python_EXECUTABLE)
    set(Python_EXECUTABLE ${TENON_PYTHON})
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
set(lack "")
if(NOT Python_FOUND)
    set(lack "it needs Python 3.11 or later with its headers (python3-dev)")
elseif(Python_SOABI MATCHES "^cpython-[0-9]+t")
    set(lack "it needs a Python that has the GIL, and ${Python_EXECUTABLE} is free-threaded")
endif()
if(lack)
    if(NOT TENON_PYTHON_PACKAGE STREQUAL AUTO)
        message(FATAL_ERROR "The Python package cannot be built: ${lack}")
    endif()
    message(STATUS "Leaving out the Python package: ${lack}")
    return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/tenon)
add_library(tenon-python MODULE
    extension/advice.c extension/arguments.c extension/delegate.c extension/dtype.c
    extension/errors.c extension/files.c extension/handles.c extension/module.c extension/onnx.c
    extension/turn.c
    extension/arrays/array.c extension/arrays/buffer.c extension/arrays/capsule.c
    extension/arrays/index.c extension/arrays/nested.c extension/arrays/quantize.c
    extension/arrays/values.c
    extension/compiling/call_key.c extension/compiling/graph.c extension/compiling/staleness.c
    extension/compiling/tracer.c
    extension/devices/communicator.c extension/devices/device.c extension/devices/drop_ins.c
    extension/devices/event.c extension/devices/pinned.c extension/devices/runtime.c
    extension/devices/stream.c
    extension/ops/apply.c extension/ops/autodiff.c extension/ops/elementwise.c extension/ops/op.c
    extension/ops/operators.c extension/ops/promote.c)
target_include_directories(tenon-python PRIVATE extension)
target_include_directories(tenon-python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(tenon-python PRIVATE tenon::tenon tenon::io tenon::onnx m)
target_compile_options(tenon-python PRIVATE -fno-plt)
set_target_properties(tenon-python PROPERTIES
    OUTPUT_NAME _core PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
add_dependencies(tenon-python tenon-cpu)

if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
    file(GLOB links ${package}/*.py ${package}/*.pyi)
    file(GLOB sources CONFIGURE_DEPENDS tenon/*.py tenon/*.pyi tenon/py.typed)
    file(REMOVE ${links} ${package}/py.typed)
    file(MAKE_DIRECTORY ${package})
    foreach(source IN LISTS sources)
        cmake_path(GET source FILENAME name)
        file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
    endforeach()
endif()
