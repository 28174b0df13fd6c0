/* Streams, events, pinned buffers and communicators, on the CPU or on the device that the argument
 * names. Under mpirun, each rank runs them all. */
#include "expect.hpp"

#include <algorithm>

using namespace tenon;

static const char *spec = "cpu";

static Device fresh_device()
{
    return Runtime::open().device(spec);
}

TEST(the_last_copy_of_a_stream_gives_it_back)
{
    const Device device = fresh_device();
    Stream kept = new_stream(device);
    const std::string name = kept.name();
    {
        const Stream copy = kept;
        kept = new_stream(device);
        require(copy != kept && first_stream(copy) == device && new_stream(device).name() != name);
    }
    for (int i = 0; i < 2 * TN_MAX_STREAMS; i++) {
        require(new_stream(kept).name() == name);
    }
    require(has_streams(kept) == (device.backend() != "cpu"));
}

TEST(each_value_outlives_all_that_it_came_from)
{
    Stream stream = new_stream(fresh_device());
    const Tensor x = ones({2}, stream) + 1;
    const PinnedBuffer buffer(stream, TN_F32, 2);
    buffer.download(x);
    const Event event(stream);
    stream = new_stream(fresh_device());
    stream = new_stream(fresh_device()); /* which ends the runtime of the one before */
    event.sync();
    require(event.query() && buffer.data<float>()[1] == 2 && has(x, {2, 2}));
}

TEST(a_pinned_buffer_feeds_another_stream)
{
    const Device device = fresh_device();
    const Stream loader = new_stream(device);
    const PinnedBuffer buffer(device, TN_F32, 3);
    require(buffer.is_pinned() == has_streams(device) && buffer.length() == 3);
    const Tensor batch = empty({3}, loader);
    Tensor total = zeros({3}, device);
    const Event start(loader);
    for (int step = 1; step <= 3; step++) {
        std::fill_n(buffer.data<float>(), 3, step);
        buffer.upload(batch);
        total = total + batch.to(device);
    }
    const Event end(device);
    wait_event(loader, end);
    require(start.elapsed(Event(loader)) >= start.elapsed(end) && start.elapsed(end) > 0);
    require(has(total, {6, 6, 6}) && buffer.raw_data() == buffer.data<float>());
}

TEST(what_is_empty_or_does_not_fit_throws)
{
    const Device device = fresh_device();
    const PinnedBuffer buffer(device, TN_F32, 3);
    assert_throws(TN_ERR_DTYPE_MISMATCH, "f32", buffer.data<int>());
    assert_throws(TN_ERR_SHAPE, "got 3", buffer.upload(ones({2}, device)));
    assert_throws(TN_ERR_SHAPE, "-1", PinnedBuffer(device, TN_F32, -1));
    assert_throws(TN_ERR_INVALID_ARGUMENT, "PinnedBuffer to have", PinnedBuffer().data<float>());
    assert_throws(TN_ERR_INVALID_ARGUMENT, "Event to have", Event(device).elapsed(Event()));
    assert_throws(TN_ERR_INVALID_ARGUMENT, "Communicator to have", Communicator().barrier());
    hold_native(device, nullptr);
    assert_throws(TN_ERR_UNSUPPORTED_OP, "cannot wait", wait_native(fresh_cpu(), nullptr));
}

TEST(every_collective_runs_at_once_and_in_a_program)
{
    Communicator world(new_stream(fresh_device()), {std::nullopt, 120});
    const int32_t rank = world.rank(), count = world.rank_count();
    require(rank == launch_info().rank && count == launch_info().rank_count);
    require(world.info().timeout_seconds == 120);
    const double total = count * (count + 1) / 2.0;
    const Tensor x = full({count}, rank + 1.0, world.device());
    require(has(world.all_reduce(x)[0], {total}) && has(world.reduce_scatter(x), {total}));
    require(has(sum(world.all_gather(x[0])), {total}));
    require(has(world.broadcast(x[0], count - 1), {static_cast<double>(count)}));
    if (rank == 1) {
        world.send(x[0], 0);
    } else if (rank == 0 && count > 1) {
        require(has(world.receive(x[0], 1), {2}));
    }
    world.barrier();
    assert_throws(TN_ERR_INVALID_ARGUMENT, "root", world.broadcast(x, count));

    Graph graph(world.device());
    graph.output(world.all_reduce(graph.input({}, TN_F32), TN_REDUCE_MEAN));
    world.barrier(graph);
    const Program program = graph.compile();
    world = {};
    require(has(program(x[0])[0], {total / count}));
}

TEST(an_engine_that_is_not_there_is_named)
{
    CommunicatorOptions options;
    options.engine = "absent";
    assert_throws(TN_ERR_PLUGIN, "absent", Communicator::make_id(fresh_device(), options));
}

int main(int count, char **words)
{
    spec = count > 1 ? words[1] : spec;
    const CMUnitTest tests[] = {
        cmocka_unit_test(the_last_copy_of_a_stream_gives_it_back),
        cmocka_unit_test(each_value_outlives_all_that_it_came_from),
        cmocka_unit_test(a_pinned_buffer_feeds_another_stream),
        cmocka_unit_test(what_is_empty_or_does_not_fit_throws),
        cmocka_unit_test(every_collective_runs_at_once_and_in_a_program),
        cmocka_unit_test(an_engine_that_is_not_there_is_named),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
