# Compiles one file of kernels, unless the cache holds the result of the same command on the same
# text. Build trees that share a cache then compile it once between them.
#
#   cmake -DNAME=... -DCOMMAND=a|b -DSOURCE=... -DHEADERS=a|b -DCACHE_DIR=... -DOUTPUT=... -P Image.cmake
#
# What the compiler printed, which is its report on registers and spills, goes to OUTPUT.log.
string(REPLACE "|" ";" command "${COMMAND}")
string(REPLACE "|" ";" headers "${HEADERS}")

list(GET command 0 compiler)
file(REAL_PATH ${compiler} compiler)
file(TIMESTAMP ${compiler} key)
string(REGEX REPLACE "[|](-I|--include=)[^|]*" "" flags "${COMMAND}")
string(APPEND key "${flags}")
foreach(file IN LISTS SOURCE headers)
    file(SHA1 ${file} digest)
    string(APPEND key ${digest})
endforeach()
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
