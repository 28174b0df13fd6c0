tenon_test(cache_files LIBRARIES npu_fixture)
tenon_test(eager THREADS LIBRARIES npu_fixture)
tenon_test(groups LIBRARIES npu_fixture)
tenon_test(scarce_memory SOURCES ${PROJECT_SOURCE_DIR}/tests/support/scarcity.c LIBRARIES npu_fixture)
