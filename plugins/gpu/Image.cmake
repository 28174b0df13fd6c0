# Compiles one file of kernels, unless the cache holds the result of the same command on the same
# text. Build trees that share a cache then compile it once between them.
#
#   cmake -DNAME=... -DCOMMAND=a|b -DSOURCE=... -DHEADERS=a|b -DCACHE_DIR=... -DOUTPUT=... -P Image.cmake
#
# -DIDENTITY=... tells compilers apart where COMMAND's program is only a driver or a script.
# What the compiler printed, which is its report on registers and spills, goes to OUTPUT.log.
cmake_minimum_required(VERSION 3.22)
string(REPLACE "|" ";" command "${COMMAND}")
string(REPLACE "|" ";" headers "${HEADERS}")

# The compiler is what follows `cmake -E env NAME=VALUE`. Folders that differ between build trees do
# not count.
string(REGEX REPLACE "^[^|]*[|]-E[|]env[|][A-Z_]+=[^|]*[|]" "" flags "${COMMAND}")
string(REGEX MATCH "^[^|]*" compiler "${flags}")
file(REAL_PATH ${compiler} compiler)
file(TIMESTAMP ${compiler} key)
string(REGEX REPLACE "[|](-I|--include=|--rocm-device-lib-path=)[^|]*" "" flags "${flags}")
string(APPEND key "${IDENTITY}${flags}")

# Of the headers beside the kernels, only those count that the source reaches.
list(FILTER headers EXCLUDE REGEX "/gpu/kernels/[^/]+$")
set(pending ${SOURCE} ${headers})
set(seen)
while(pending)
    list(POP_FRONT pending file)
    if(file IN_LIST seen OR NOT EXISTS ${file})
        continue()
    endif()
    list(APPEND seen ${file})
    file(SHA1 ${file} digest)
    string(APPEND key ${digest})
    file(STRINGS ${file} includes REGEX "^#include \"")
    list(TRANSFORM includes REPLACE "^#include \"([^\"]*)\".*" "${CMAKE_CURRENT_LIST_DIR}/kernels/\\1")
    list(APPEND pending ${includes})
endwhile()
string(SHA1 key "${key}")
set(cached ${CACHE_DIR}/${NAME}-${key})

if(NOT EXISTS ${cached})
    execute_process(COMMAND ${command} ${SOURCE} -o ${OUTPUT}
        RESULT_VARIABLE result OUTPUT_VARIABLE report ERROR_VARIABLE report)
    if(NOT result EQUAL 0)
        message(NOTICE "${report}")
        message(FATAL_ERROR "${SOURCE} did not compile: ${result}")
    endif()
    string(RANDOM unfinished)
    file(WRITE ${cached}.log "${report}")
    file(COPY_FILE ${OUTPUT} ${cached}.${unfinished})
    file(RENAME ${cached}.${unfinished} ${cached})
endif()
file(COPY_FILE ${cached} ${OUTPUT})
file(COPY_FILE ${cached}.log ${OUTPUT}.log)
