# What finding NVIDIA's toolchain and finding AMD's have in common.
include_guard(GLOBAL)

# tenon_gpu_given(RESULT SETTING) gives the user's value of a setting, or "" if the build chose it.
# What the build chose is chosen again each time, so that it follows a change of compiler.
function(tenon_gpu_given result setting)
    set(value "${${setting}}")
    if(value STREQUAL "${${setting}_CHOSEN}" OR value MATCHES "-NOTFOUND$")
        set(value "")
    endif()
    set(${result} "${value}" PARENT_SCOPE)
endfunction()

# tenon_gpu_choose(SETTING VALUE HELP) sets a setting, unless the user has.
function(tenon_gpu_choose setting value help)
    tenon_gpu_given(given ${setting})
    if(given STREQUAL "")
        set(${setting} "${value}" CACHE STRING "${help}" FORCE)
        set(${setting}_CHOSEN "${value}" CACHE INTERNAL "")
    else()
        set(${setting} "${given}" CACHE STRING "${help}")
        unset(${setting}_CHOSEN CACHE)
    endif()
endfunction()

# tenon_gpu_follow_link(RESULT PROGRAM) gives the path to run. nvcc and hipcc look for their parts
# beside the path that started them. A link to a program of another name, such as ccache or amdllvm,
# stays, since that program goes by the link's name.
function(tenon_gpu_follow_link result program)
    file(REAL_PATH ${program} real)
    cmake_path(GET real FILENAME real_name)
    cmake_path(GET program FILENAME name)
    if(IS_SYMLINK ${program} AND name STREQUAL real_name)
        set(program ${real})
    endif()
    set(${result} ${program} PARENT_SCOPE)
endfunction()

# tenon_gpu_macro(RESULT HEADER MACRO) reads a number that a header defines, or 0.
function(tenon_gpu_macro result header macro)
    set(${result} 0 PARENT_SCOPE)
    if(EXISTS ${header})
        file(STRINGS ${header} line REGEX "^#define ${macro} ")
        if(line MATCHES " ([0-9]+)")
            set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
        endif()
    endif()
endfunction()

# tenon_gpu_run(PROBLEM OUTPUT COMMAND...) runs a tool. PROBLEM becomes "" if it succeeds, and else
# the first line of its complaint.
function(tenon_gpu_run problem output)
    execute_process(COMMAND ${ARGN} TIMEOUT 300
        RESULT_VARIABLE status OUTPUT_VARIABLE printed ERROR_VARIABLE printed)
    set(line "")
    if(NOT status EQUAL 0)
        string(REGEX MATCH "[^\n]*([Ee]rror|fatal)[^\n]*" line "${printed}")
        if(line STREQUAL "")
            string(REGEX MATCH "[^\n]+" line "${printed}\nit ended with: ${status}")
        endif()
        string(REPLACE ";" "," line "${line}")
    endif()
    set(${problem} "${line}" PARENT_SCOPE)
    set(${output} "${printed}" PARENT_SCOPE)
endfunction()

# tenon_gpu_kernel_flags(RESULT INCLUDE) gives what any compiler of the kernels needs, and the folder
# of Tenon's headers.
function(tenon_gpu_kernel_flags result include)
    get_target_property(includes tenon::plugin INTERFACE_INCLUDE_DIRECTORIES)
    string(REGEX REPLACE "^\\$<BUILD_INTERFACE:([^>]*)>.*" "\\1" includes "${includes}")
    set(${result} -std=c++17 -I${includes} -I${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernels PARENT_SCOPE)
    set(${include} ${includes} PARENT_SCOPE)
endfunction()

# tenon_gpu_probe(PROBLEM VERSION COMMAND...) compiles one small kernel. A build tree remembers a
# success for as long as the command and the compiler's VERSION stay the same.
function(tenon_gpu_probe problem version)
    string(SHA1 key "${version}${ARGN}")
    set(complaint "")
    if(NOT TENON_GPU_PROBED_${key})
        tenon_gpu_kernel_flags(flags include)
        tenon_gpu_run(complaint printed ${ARGN} ${flags} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/probe.cu
            -o ${CMAKE_CURRENT_BINARY_DIR}/probe.out)
    endif()
    if(complaint STREQUAL "")
        set(TENON_GPU_PROBED_${key} TRUE CACHE INTERNAL "")
    endif()
    set(${problem} "${complaint}" PARENT_SCOPE)
endfunction()

# tenon_gpu_remember_toolkit(TARGET SETTING INCLUDE LIBRARY) tells the plugin the folder in which the
# toolkit of the headers in INCLUDE has LIBRARY. It is told none for the system's own folders, in a
# reproducible build, and in a wheel whose toolkit goes away with pip's temporary environment.
function(tenon_gpu_remember_toolkit target setting include library)
    cmake_path(GET include PARENT_PATH root)
    set(folder "")
    foreach(name IN ITEMS lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu lib lib64)
        file(GLOB found ${root}/${name}/${library}.so*)
        if(found)
            set(folder ${root}/${name})
        endif()
    endforeach()
    if(root STREQUAL "/usr" OR DEFINED ENV{SOURCE_DATE_EPOCH})
        set(folder "")
    endif()
    foreach(temporary IN ITEMS /tmp /var/tmp $ENV{TMPDIR})
        cmake_path(IS_PREFIX temporary "${folder}" NORMALIZE is_temporary)
        if(SKBUILD AND is_temporary)
            set(folder "")
        endif()
    endforeach()
    tenon_gpu_choose(${setting} "${folder}" "Where the plugin seeks the toolkit's libraries, or OFF")
    set(folder "${${setting}}")
    if(NOT folder)
        set(folder "")
    elseif(NOT folder MATCHES "^/[^\"\\;#]*$")
        message(FATAL_ERROR "${setting}: expected OFF, or an absolute path without any of \" \\ ; #, "
            "got '${folder}'")
    endif()
    target_compile_definitions(${target} PRIVATE "GPU_TOOLKIT_LIBRARIES=\"${folder}\"")
endfunction()
