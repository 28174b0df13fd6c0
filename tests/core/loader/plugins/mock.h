/* The mock plugin's extension "mock.counts": what all its instances have done. */
#ifndef TESTS_LOADER_MOCK_H
#define TESTS_LOADER_MOCK_H

typedef struct mock_counts {
    _Atomic int entries, creations;
    _Atomic int instances, devices, buffers; /* those that are alive */
} mock_counts;

#endif
