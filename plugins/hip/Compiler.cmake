# Learns of one compiler, which is hipcc, amdclang++ or another clang, where its HIP is and how it
# compiles kernels.

# The tree that holds a folder of programs: /opt/rocm, for /opt/rocm/lib/llvm/bin.
function(tenon_hip_tree result bin)
    file(REAL_PATH ${bin} bin)
    string(REGEX REPLACE "(/lib/llvm|/llvm|/hip)?/bin$" "" root ${bin})
    if(root MATCHES "^/usr/lib")
        set(root /usr)
    endif()
    set(${result} ${root} PARENT_SCOPE)
endfunction()

# The folder of HIP's headers for a compiler whose clang is in `bin`. Its own tree comes first. The
# distribution's hipcc has the distribution's headers, and AMD's clang never does. Any other clang
# takes the HIP that the environment names.
function(tenon_hip_headers result program bin version)
    file(REAL_PATH ${program} real)
    cmake_path(GET real PARENT_PATH beside)
    tenon_hip_tree(clang_tree ${bin})
    tenon_hip_tree(program_tree ${beside})
    set(roots ${clang_tree} ${program_tree})
    list(REMOVE_ITEM roots /usr)
    if(clang_tree STREQUAL "/usr" AND version MATCHES "HIP version|AMD clang")
        list(APPEND roots /usr)
    endif()
    list(APPEND roots $ENV{HIP_PATH} $ENV{ROCM_PATH})
    if(NOT version MATCHES "AMD clang")
        list(APPEND roots /usr /opt/rocm)
    endif()
    set(${result} "" PARENT_SCOPE)
    foreach(root IN LISTS roots)
        if(EXISTS ${root}/include/hip/hip_runtime_api.h)
            file(REAL_PATH ${root} root)
            set(${result} ${root}/include PARENT_SCOPE)
            return()
        endif()
    endforeach()
endfunction()

# The folder of the device libraries: with clang's own files, or in HIP's tree.
function(tenon_hip_bitcode result root bin)
    file(GLOB resources ${bin}/../lib/clang/*)
    set(folders $ENV{HIP_DEVICE_LIB_PATH} $ENV{DEVICE_LIB_PATH})
    foreach(base IN LISTS resources root)
        foreach(middle IN ITEMS . lib lib64 lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu lib/llvm)
            list(APPEND folders ${base}/${middle}/amdgcn/bitcode)
        endforeach()
    endforeach()
    set(${result} "" PARENT_SCOPE)
    foreach(folder IN LISTS folders)
        if(EXISTS ${folder}/ocml.bc)
            file(REAL_PATH ${folder} folder)
            set(${result} ${folder} PARENT_SCOPE)
            return()
        endif()
    endforeach()
endfunction()

# tenon_hip_examine(PROGRAM) sets hip_problem to why it will not do, or else to "", and then:
#
#   hip_program, hip_is_hipcc   the path to run, and its kind
#   hip_identity                a hash of its version, of HIP's and of the device libraries
#   hip_bin                     the folder of its clang
#   hip_include, hip_release    HIP's headers, and their version as MAJOR.MINOR
#   hip_bitcode                 the device libraries, or ""
#   hip_command                 how it compiles kernels, but for the targets
function(tenon_hip_examine program)
    tenon_gpu_follow_link(program ${program})
    # Left to itself, hipcc hands the work to nvcc if it finds that.
    set(command ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${program})
    # Without a target, hipcc would look for the machine's cards first.
    tenon_gpu_run(complaint version ${command} --offload-arch=gfx90a --version)
    if(NOT complaint STREQUAL "")
        set(hip_problem "${program} does not run: ${complaint}" PARENT_SCOPE)
        return()
    endif()
    cmake_path(GET program PARENT_PATH bin)
    if(version MATCHES "InstalledDir: ([^\n]+)")
        set(bin ${CMAKE_MATCH_1})
    endif()
    tenon_gpu_given(include TENON_HIP_INCLUDE)
    if(include STREQUAL "")
        tenon_hip_headers(include ${program} ${bin} "${version}")
    endif()
    if(NOT EXISTS "${include}/hip/hip_runtime_api.h")
        set(hip_problem "HIP's headers for ${program} were not found; install hip-dev of the same \
ROCm or libamdhip64-dev, or set ROCM_PATH" PARENT_SCOPE)
        return()
    endif()
    cmake_path(GET include PARENT_PATH root)
    tenon_hip_bitcode(bitcode ${root} ${bin})
    foreach(part MAJOR MINOR PATCH)
        tenon_gpu_macro(${part} ${include}/hip/hip_version.h HIP_VERSION_${part})
    endforeach()

    set(is_hipcc FALSE)
    if(version MATCHES "HIP version" OR program MATCHES "hipcc[^/]*$")
        set(is_hipcc TRUE)
        list(APPEND command -x hip -O3 --genco)
    else()
        # With every call inlined, as under hipcc, no kernel needs a stack.
        list(APPEND command -x hip -O3 --cuda-device-only --rocm-path=${root}
            --hip-version=${MAJOR}.${MINOR}.${PATCH}
            -mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false)
    endif()
    # clang would search ROCm's headers only after the distribution's.
    if(NOT include STREQUAL "/usr/include")
        list(APPEND command -isystem ${include})
    endif()

    set(identity "${version}")
    foreach(file IN ITEMS ${include}/hip/hip_version.h ${bitcode}/ocml.bc)
        if(EXISTS ${file})
            file(SHA1 ${file} digest)
            string(APPEND identity ${digest})
            set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
        endif()
    endforeach()
    string(SHA1 identity "${identity}")

    foreach(name IN ITEMS program is_hipcc identity bin include bitcode command)
        set(hip_${name} "${${name}}" PARENT_SCOPE)
    endforeach()
    set(hip_release ${MAJOR}.${MINOR} PARENT_SCOPE)
    set(hip_problem "" PARENT_SCOPE)
endfunction()

# Writes a file of the device libraries that holds one constant, unless the folder has it.
function(tenon_hip_constant folder file name value)
    if(NOT EXISTS ${folder}/${file}.bc)
        file(WRITE ${folder}/${file}.ll "target triple = \"amdgcn-amd-amdhsa\"\n"
            "@${name} = linkonce_odr protected addrspace(4) constant i32 ${value}\n")
        tenon_gpu_run(complaint printed ${hip_program} --target=amdgcn-amd-amdhsa -nogpulib -c
            -emit-llvm -Xclang -disable-llvm-passes ${folder}/${file}.ll -o ${folder}/${file}.bc)
    endif()
endfunction()

# A clang may know targets that are newer than the device libraries. Those are the same code for all
# targets, but for one file each with the target's number, and one for the code objects' format. So
# this gives a folder with the libraries, and whichever of those files they lack.
function(tenon_hip_complete_bitcode result)
    string(SHA1 name "${hip_bitcode}${hip_identity}")
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/bitcode/${name})
    file(MAKE_DIRECTORY ${folder})
    file(GLOB libraries RELATIVE ${hip_bitcode} ${hip_bitcode}/*.bc)
    foreach(library IN LISTS libraries)
        file(CREATE_LINK ${hip_bitcode}/${library} ${folder}/${library} SYMBOLIC COPY_ON_ERROR)
    endforeach()
    foreach(target IN LISTS ARGN)
        if(target MATCHES "^gfx([0-9]+)-?([0-9]?)-generic$")
            math(EXPR number "${CMAKE_MATCH_1} * 1000 + 0${CMAKE_MATCH_2} * 100")
            tenon_hip_constant(${folder} oclc_abi_version_600 __oclc_ABI_version 600)
        elseif(target MATCHES "^gfx([0-9]+)([0-9])([0-9a-f])$")
            math(EXPR number "${CMAKE_MATCH_1} * 1000 + ${CMAKE_MATCH_2} * 100 + 0x${CMAKE_MATCH_3}")
        else()
            continue()
        endif()
        string(REPLACE gfx oclc_isa_version_ file ${target})
        tenon_hip_constant(${folder} ${file} __oclc_ISA_version ${number})
    endforeach()
    set(${result} ${folder} PARENT_SCOPE)
endfunction()

# tenon_hip_command(RESULT TARGET...) gives the examined compiler's command for those targets.
function(tenon_hip_command result)
    set(command ${hip_command})
    if(NOT hip_is_hipcc AND hip_bitcode)
        tenon_hip_complete_bitcode(folder ${ARGN})
        list(APPEND command --rocm-device-lib-path=${folder})
    endif()
    # A clang of another release may default to a format that this HIP cannot load.
    if(ARGN MATCHES "generic")
        list(APPEND command -mcode-object-version=6)
    elseif(NOT hip_is_hipcc AND hip_release VERSION_LESS 6)
        list(APPEND command -mcode-object-version=4)
    elseif(NOT hip_is_hipcc AND hip_release VERSION_LESS 6.4)
        list(APPEND command -mcode-object-version=5)
    endif()
    list(TRANSFORM ARGN PREPEND --offload-arch= OUTPUT_VARIABLE flags)
    set(${result} ${command} ${flags} PARENT_SCOPE)
endfunction()
