tenon_test_plugin(tenon-faulty faulty_plugin.c)

tenon_python_test(conformance)
tenon_python_test(faults)
tenon_python_test(reports)
