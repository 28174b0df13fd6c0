# One plugin's source twice, each with an entry point of another name.
foreach(name IN ITEMS first second)
    add_library(embedding_${name} OBJECT small_plugin.c)
    target_compile_definitions(embedding_${name} PRIVATE
        tn_plugin_entry=${name}_entry DESCRIPTION="${name}")
    target_link_libraries(embedding_${name} PRIVATE loader_plain_table)
    target_include_directories(embedding_${name} PRIVATE ..)
endforeach()
tenon_test_plugin(embedding_shared small_plugin.c DESCRIPTION="shared")
target_link_libraries(embedding_shared PRIVATE loader_plain_table)
target_include_directories(embedding_shared PRIVATE ..)

tenon_test(linked LIBRARIES embedding_first embedding_second loader_plain_table)
tenon_test(folders THREADS)
tenon_test(options)
foreach(name IN ITEMS linked folders options)
    target_compile_definitions(test_embedding_${name} PRIVATE
        SHARED_PLUGIN="$<TARGET_FILE:embedding_shared>")
    add_dependencies(test_embedding_${name} embedding_shared tenon-cpu)
endforeach()

# The sanitizers read files and variables of their own.
if(NOT TENON_SANITIZE)
    tenon_python_test(sealed)
    tenon_python_test(openblas)
endif()
if(TENON_STATIC AND NOT TENON_SANITIZE)
    tenon_python_test(static SLOW)
endif()
