/* What <tenon/front_end.h> tells a front end. */
#include "graph/programs.h"

#include <tenon/front_end.h>

static tn_tensor *four(void)
{
    return counting(cpu, TN_F32, TN_SHAPE(4));
}

TEST(an_ended_graph_records_no_more_but_compiles)
{
    tn_tensor *total = four();
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = tn_graph_state(graph, total);
    assert_ok(tn_graph_output(graph, tn_neg(x)));
    tn_graph_end(graph);
    tn_graph_end(NULL);
    assert_refused(tn_exp(x), TN_ERR_INVALID_ARGUMENT, "was ended");
    assert_ok(tn_assign(total, tn_add(total, total)));
    assert_values(run_on(try_compile(graph, 0), NO_INPUTS), 0, -2, -4, -6);
}

TEST(a_version_changes_with_writes_and_not_with_reads)
{
    tn_tensor *plain = four();
    tn_graph *graph = graph_on(cpu);
    tn_tensor *tensors[] = {plain, tn_graph_local(graph, four())};
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        uint64_t before = tn_tensor_version(tensors[i]);
        tn_tensor *last = tn_slice(tn_exp(tensors[i]), 0, 3, 4, 1);
        require(before != 0 && tn_tensor_version(tensors[i]) == before);
        assert_ok(tn_assign(tn_slice(tensors[i], 0, 0, 1, 1), last));
        require(tn_tensor_version(tensors[i]) > before);
    }
    require(tn_tensor_version(tn_quantize(plain, TN_SCHEME_Q8, 0)) != 0);
    require(tn_tensor_version(NULL) == 0);
}

TEST(exported_memory_has_no_version)
{
    tn_tensor *plain = four();
    uint64_t before = tn_tensor_version(plain);
    struct DLManagedTensorVersioned *exported = tn_to_dlpack(plain);
    require(tn_tensor_version(plain) == 0);
    ((tn_dl_versioned *)exported)->deleter(exported);
    require(tn_tensor_version(plain) > before);
}

TEST(only_views_that_meet_overlap)
{
    tn_tensor *whole = four();
    tn_tensor *front = tn_slice(whole, 0, 0, 2, 1);
    require(tn_tensors_may_overlap(whole, front));
    require(!tn_tensors_may_overlap(front, tn_slice(whole, 0, 2, 4, 1)));
    require(!tn_tensors_may_overlap(whole, four()));
    require(!tn_tensors_may_overlap(whole, tn_to_device(whole, remote)));
    require(!tn_tensors_may_overlap(whole, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(an_ended_graph_records_no_more_but_compiles),
        GRAPH_TEST(a_version_changes_with_writes_and_not_with_reads),
        GRAPH_TEST(exported_memory_has_no_version),
        GRAPH_TEST(only_views_that_meet_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
