add_library(cpu_twins STATIC twins.c)
target_link_libraries(cpu_twins PUBLIC cpu_samples)

tenon_test(chains LIBRARIES cpu_twins)
tenon_test(chain_reductions LIBRARIES cpu_twins test_cpu_device)
tenon_test(random_chains LIBRARIES cpu_twins)
tenon_test(epilogues LIBRARIES cpu_twins)
