pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)

tenon_test(syntax LIBRARIES PkgConfig::INIH)
tenon_test(keys)
tenon_test(sources)
add_dependencies(test_core_config_sources loader_plugins)
