# The licences that each install component carries: Tenon's, and that of whatever else is compiled
# into the component's files. A plugin that is built alone includes this too.
include_guard(GLOBAL)

# The licence files that the system's package manager has for the package which installed `file`.
function(tenon_packaged_licenses result file)
    set(found)
    execute_process(COMMAND dpkg-query --search ${file} OUTPUT_VARIABLE owner ERROR_QUIET)
    if(owner MATCHES "^([a-z0-9][a-z0-9.+-]*)[:,]")
        set(found /usr/share/doc/${CMAKE_MATCH_1}/copyright)
    else()
        execute_process(COMMAND rpm --query --licensefiles --file ${file}
            OUTPUT_VARIABLE listed ERROR_QUIET)
        string(REPLACE "\n" ";" found "${listed}")
        list(FILTER found INCLUDE REGEX "^/")
    endif()
    set(${result} ${found} PARENT_SCOPE)
endfunction()

# The licence files in the folders above `file` whose path or text has `name` in it, as in a source
# tree or an install prefix, and those of a Python wheel that is named for the file. The nearest
# come first.
function(tenon_nearby_licenses result name file)
    set(found)
    string(TOLOWER ${name} lower)
    cmake_path(GET file STEM stem)
    cmake_path(GET file PARENT_PATH folder)
    while(NOT folder STREQUAL file)
        file(GLOB own LIST_DIRECTORIES false
            ${folder}/share/licenses/*${lower}*/* ${folder}/share/doc/*${lower}*/LICEN[CS]E*
            ${folder}/*_${stem}-*.dist-info/licenses/* ${folder}/*/*_${stem}-*.dist-info/licenses/*)
        file(GLOB general LIST_DIRECTORIES false ${folder}/LICEN[CS]E* ${folder}/EULA*)
        list(APPEND found ${own})
        foreach(candidate IN LISTS general)
            file(STRINGS ${candidate} mentions REGEX ${name} LIMIT_COUNT 1)
            if(mentions)
                list(APPEND found ${candidate})
            endif()
        endforeach()
        set(file ${folder})
        cmake_path(GET file PARENT_PATH folder)
    endwhile()
    set(${result} ${found} PARENT_SCOPE)
endfunction()

# The text of the licence of the library NAME, of which `file` is a part; empty if none is found.
function(tenon_license_text result name file)
    string(TOUPPER TENON_${name}_LICENSE setting)
    string(MAKE_C_IDENTIFIER ${setting} setting)
    set(${setting} "" CACHE FILEPATH "The licence file of ${name}; empty to search for it")
    set(candidates ${${setting}})
    if(NOT candidates)
        file(REAL_PATH ${file} file)
        tenon_packaged_licenses(packaged ${file})
        tenon_nearby_licenses(nearby ${name} ${file})
        set(candidates ${packaged} ${nearby})
    endif()
    foreach(candidate IN LISTS candidates)
        if(EXISTS ${candidate} AND NOT IS_DIRECTORY ${candidate})
            file(READ ${candidate} text)
            set(${result} "${text}" PARENT_SCOPE)
            return()
        endif()
    endforeach()
    message(WARNING "The licence of ${name} (${file}) was not found, so the installed notices only "
        "name it. Before you distribute this build, set ${setting} to its licence file.")
    set(${result} "" PARENT_SCOPE)
endfunction()

# tenon_notices(COMPONENT PACKAGE [NAME FILE]...) installs share/doc/PACKAGE/copyright. Each FILE is
# what the build takes from the library NAME. A shared library is skipped, since it is not copied.
function(tenon_notices component package)
    file(READ ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../LICENSE notices)
    while(ARGN)
        list(POP_FRONT ARGN name file)
        if(file MATCHES "\\.so(\\.[0-9.]+)?$")
            continue()
        endif()
        tenon_license_text(text ${name} ${file})
        if(text STREQUAL "")
            set(text "The build did not find its licence. Its authors' terms apply.\n")
        endif()
        string(REPEAT "=" 80 rule)
        string(APPEND notices "\n${rule}\nThis package holds parts of ${name}.\n${rule}\n\n${text}")
    endwhile()
    set(output ${PROJECT_BINARY_DIR}/share/doc/${package}/copyright)
    file(WRITE ${output} "${notices}")
    install(FILES ${output} DESTINATION share/doc/${package} COMPONENT ${component})
endfunction()
