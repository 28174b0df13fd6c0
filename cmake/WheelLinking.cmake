# How the wheel's files are linked. This comes before any target, and Wheel.cmake after them all.

# The old kind of run path comes before LD_LIBRARY_PATH, which may hold another Tenon.
add_link_options(LINKER:--disable-new-dtags LINKER:--as-needed)

# Has pkg_check_modules(PREFIX) take the archive of the library NAME, if that can be part of a
# shared library. Its symbols are not exported, so they never meet a copy that the process has.
function(tenon_prefer_archive prefix package name)
    pkg_get_variable(folder ${package} libdir)
    find_library(TENON_${prefix}_ARCHIVE lib${name}.a HINTS ${folder}
        DOC "The archive of ${package} that goes into the wheel")
    set(archive ${TENON_${prefix}_ARCHIVE})
    unset(TENON_ARCHIVE_FITS CACHE)
    if(archive)
        try_compile(TENON_ARCHIVE_FITS ${PROJECT_BINARY_DIR}/archive-probe
            SOURCES ${PROJECT_SOURCE_DIR}/io/json/no_stdin.c COMPILE_DEFINITIONS -fvisibility=hidden
            LINK_OPTIONS -shared LINKER:--wrap=stdin LINKER:-z,text LINKER:--exclude-libs,ALL
            LINK_LIBRARIES -Wl,--whole-archive ${archive} -Wl,--no-whole-archive)
    endif()
    if(TENON_ARCHIVE_FITS)
        set(pkgcfg_lib_${prefix}_${name} ${archive} CACHE FILEPATH "" FORCE)
    else()
        message(WARNING "No position-independent lib${name}.a was found, so this wheel needs the "
            "system's shared ${package}. To put it inside, set TENON_${prefix}_ARCHIVE.")
    endif()
endfunction()

tenon_prefer_archive(INIH inih inih)
tenon_prefer_archive(JANSSON jansson jansson)
tenon_prefer_archive(ZLIB zlib z)
