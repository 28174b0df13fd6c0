# The switch of a part that is built only where its tools and libraries are found.
include_guard(GLOBAL)

# tenon_switch(NAME HELP) defines the switch. It is AUTO, ON or OFF. Its default is the
# environment variable of the same name, or else AUTO.
function(tenon_switch name help)
    set(default AUTO)
    if(DEFINED ENV{${name}})
        set(default $ENV{${name}})
    endif()
    set(${name} ${default} CACHE STRING "${help}: AUTO (where it can be built), ON or OFF")
    set_property(CACHE ${name} PROPERTY STRINGS AUTO ON OFF)
endfunction()

# tenon_leave_out(OPTION WHAT REASON) says why the part is not built. That is an error if the switch
# is ON, or if the caller has set tenon_part_is_required.
function(tenon_leave_out option what reason)
    if(NOT ${option})
        message(STATUS "Leaving out ${what}: ${option} is ${${option}}")
    elseif(${option} STREQUAL AUTO AND NOT tenon_part_is_required)
        message(STATUS "Leaving out ${what}: ${reason}")
    else()
        message(FATAL_ERROR "Cannot build ${what}: ${reason}")
    endif()
endfunction()
