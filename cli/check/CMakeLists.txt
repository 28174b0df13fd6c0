target_sources(tenon-cli PRIVATE
    command.c filter.c tolerance_text.c
    calls/device_call.c calls/input_values.c calls/model_samples.c calls/op_values.c
    calls/samples.c calls/test_call.c
    cases/case_list.c cases/custom_cases.c cases/device_cases.c cases/graph_cases.c
    cases/long_cases.c cases/long_samples.c cases/op_cases.c cases/op_list.c cases/placed_cases.c
    collectives/collective_cases.c collectives/exchange.c collectives/world.c
    data/elements.c data/layouts.c data/schemes.c data/values.c
    forms/forms.c forms/pairs.c forms/repeats.c forms/reuse.c forms/shapes.c forms/variant.c
    graphs/choices.c graphs/elementwise_steps.c graphs/memory_steps.c graphs/network_steps.c
    graphs/session.c graphs/sketch.c graphs/spelled_steps.c graphs/tensors.c graphs/themes.c
    graphs/twists.c
    harness/attempt.c harness/compare.c harness/device_pair.c harness/footprint.c harness/leaks.c
    harness/listing.c harness/room.c harness/threads.c harness/trail.c
    memory/budget.c memory/gigabytes.c memory/mirror.c memory/moves.c
    reports/junit.c reports/reports.c
    runner/float_modes.c runner/supervisor.c runner/worker.c
    streams/events.c streams/order.c)
target_link_libraries(tenon-cli PRIVATE Threads::Threads m)

# Rows of these tables leave off the columns that they do not need.
set_source_files_properties(calls/model_samples.c calls/samples.c cases/long_samples.c forms/forms.c
    graphs/themes.c graphs/twists.c TARGET_DIRECTORY tenon-cli
    PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
