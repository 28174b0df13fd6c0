# Makes static libraries of the objects that shared ones are linked from. find_package(tenon)
# includes this file, for tenon_backend_archive.
include_guard(GLOBAL)

# tenon_archive(TARGET KEEP PATTERN PRIORITY NUMBER [FROM TARGET...] [ARCHIVES FILE...]
#               [LINK_OPTIONS FLAG...] [DEPENDS TARGET...])
#
# The static library TARGET holds one object of machine code: the objects of FROM, with what they
# need of ARCHIVES. Only the symbols that match PATTERN stay global, so no other can clash with a
# program's. Its constructors get that PRIORITY, and so run before those of the program, as a shared
# library's do.
function(tenon_archive target)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "KEEP;PRIORITY" "FROM;ARCHIVES;LINK_OPTIONS;DEPENDS")
    if(NOT CMAKE_OBJCOPY)
        message(FATAL_ERROR "${target} needs objcopy; install binutils, or set CMAKE_OBJCOPY")
    endif()
    separate_arguments(flags UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
    if(CMAKE_SYSROOT)
        list(APPEND flags --sysroot=${CMAKE_SYSROOT})
    endif()
    if(CMAKE_C_COMPILER_ID STREQUAL GNU)
        list(APPEND flags -flinker-output=nolto-rel)
    elseif(CMAKE_C_COMPILER_TARGET)
        list(APPEND flags --target=${CMAKE_C_COMPILER_TARGET})
    endif()
    set(objects "")
    foreach(part IN LISTS ARG_FROM)
        # CMake counts a precompiled header among the objects.
        list(APPEND objects "$<FILTER:$<TARGET_OBJECTS:${part}>,EXCLUDE,[.][gp]ch$>")
        get_target_property(always ${part} INTERPROCEDURAL_OPTIMIZATION)
        get_target_property(in_release ${part} INTERPROCEDURAL_OPTIMIZATION_RELEASE)
        if(always OR in_release)
            list(APPEND flags ${CMAKE_C_COMPILE_OPTIONS_IPO} ${CMAKE_C_LINK_OPTIONS_IPO})
        endif()
    endforeach()

    # Without its groups, an inline function of C++ is not dropped for another object's copy.
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.o)
    add_custom_command(OUTPUT ${object} VERBATIM COMMAND_EXPAND_LISTS
        DEPENDS ${objects} ${ARG_FROM} ${ARG_ARCHIVES} ${ARG_DEPENDS}
        COMMENT "Joining the objects of ${target}"
        COMMAND ${CMAKE_C_COMPILER} ${flags} -r -nostdlib -Wl,-d,--build-id=none
            ${objects} ${ARG_LINK_OPTIONS} ${ARG_ARCHIVES} -o ${object}.joined
        COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=${ARG_KEEP} --localize-hidden
            --remove-section=.group --remove-section=.llvmbc --remove-section=.llvmcmd
            --remove-section=.llvm_addrsig
            --rename-section .init_array=.init_array.00${ARG_PRIORITY}
            --rename-section .fini_array=.fini_array.00${ARG_PRIORITY} ${object}.joined ${object}
        COMMAND ${CMAKE_COMMAND} -E rm ${object}.joined)
    add_library(${target} STATIC ${object})
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
endfunction()

# tenon_backend_archive(NAME DROP_IN FILE [FROM TARGET...] [ARCHIVES FILE...] [LINK_OPTIONS FLAG...]
#                       [DEPENDS TARGET...])
#
# Adds the target tenon-NAME-static, whose file libtenon-NAME.a is the plugin that FROM and ARCHIVES
# make up. Its one global symbol is tn_linked_NAME, with `_` for each `-`, which a program gives to
# tn_register_backend. The project must have the language C enabled.
function(tenon_backend_archive name)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "DROP_IN" "FROM;ARCHIVES;LINK_OPTIONS;DEPENDS")
    cmake_path(ABSOLUTE_PATH ARG_DROP_IN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARG_DROP_IN})
    file(READ ${ARG_DROP_IN} text HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
    string(MAKE_C_IDENTIFIER tn_linked_${name} symbol)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <tenon/plugin.h>
#include <tenon/runtime.h>

TN_API const tn_linked_backend @symbol@ = {sizeof @symbol@, "@name@", tn_plugin_entry, "@text@"};
]])
    add_library(tenon-${name}-linked OBJECT ${source})
    target_link_libraries(tenon-${name}-linked PRIVATE tenon::plugin)
    set_target_properties(tenon-${name}-linked PROPERTIES POSITION_INDEPENDENT_CODE ON)

    # objcopy cannot make a unique symbol local.
    foreach(part IN LISTS ARG_FROM)
        target_compile_options(${part} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
    endforeach()
    tenon_archive(tenon-${name}-static KEEP ${symbol} PRIORITY 104
        FROM tenon-${name}-linked ${ARG_FROM} ARCHIVES ${ARG_ARCHIVES}
        LINK_OPTIONS -Wl,-u,${symbol} ${ARG_LINK_OPTIONS} DEPENDS ${ARG_DEPENDS})
    set_target_properties(tenon-${name}-static PROPERTIES OUTPUT_NAME tenon-${name})
    target_link_libraries(tenon-${name}-static INTERFACE tenon::plugin)
endfunction()
