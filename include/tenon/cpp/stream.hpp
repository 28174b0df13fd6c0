/* Streams, events and pinned buffers. <tenon/stream.h> has the rules. */
#ifndef TENON_CPP_STREAM_HPP
#define TENON_CPP_STREAM_HPP

#include <memory>
#include <tenon/cpp/tensor.hpp>
#include <tenon/stream.h>
#include <utility>

namespace tenon
{

/* A Device with a stream of its own, which the last copy of this gives back. Its tensors, and a
 * plain Device that was copied from it, stay valid. It is never empty, so moving one copies it. */
class [[nodiscard]] Stream : public Device
{
  public:
    Stream(const Stream &) noexcept = default;
    Stream &operator=(const Stream &) noexcept = default;
    ~Stream() = default;

  private:
    friend Stream new_stream(const Device &device);

    explicit Stream(std::shared_ptr<tn_device> view)
        : Device(Device::share(view.get())), view_(std::move(view))
    {
    }

    std::shared_ptr<tn_device> view_;
};

inline Stream new_stream(const Device &device)
{
    const auto release = [runtime = device.runtime()](tn_device *view) {
        tn_device_release_stream(view);
    };
    return Stream(std::shared_ptr<tn_device>(check(tn_device_new_stream(device.get())), release));
}

inline Device first_stream(const Device &device)
{
    return Device::share(tn_device_first_stream(device.get()));
}

inline bool has_streams(const Device &device) noexcept
{
    return tn_device_has_streams(device.get());
}

/* The end of the work that was queued on a stream when this was made. Copies refer to one event. */
class Event : public detail::Shared<tn_stream_event>
{
  public:
    Event() noexcept = default;
    explicit Event(const Device &device)
        : Shared(tn_stream_event_record(device.get()), tn_stream_event_release)
    {
    }

    /* The first waits until the device has reached it, and the second only asks. */
    void sync() const
    {
        check(tn_stream_event_sync(given("Event")));
    }
    bool query() const
    {
        bool reached = false;
        check(tn_stream_event_query(given("Event"), &reached));
        return reached;
    }

    /* Waits for both, and gives the seconds from this one to `end`. */
    double elapsed(const Event &end) const
    {
        double seconds = 0;
        check(tn_stream_event_elapsed(given("Event"), end.given("Event"), &seconds));
        return seconds;
    }

  private:
    friend void wait_event(const Device &device, const Event &event);
};

/* Holds back the later work of a stream until the event is reached. */
inline void wait_event(const Device &device, const Event &event)
{
    check(tn_device_wait_event(device.get(), event.given("Event")));
}

/* As tn_device_wait_native and tn_device_hold_native. */
inline void wait_native(const Device &device, void *native_stream)
{
    check(tn_device_wait_native(device.get(), native_stream));
}
inline void hold_native(const Device &device, void *native_stream)
{
    check(tn_device_hold_native(device.get(), native_stream));
}

/* Zeros in host memory, which a device can copy to and from without blocking. Copies refer to one
 * buffer, which one thread at a time may use. */
class PinnedBuffer : public detail::Shared<tn_host_buffer>
{
  public:
    PinnedBuffer() noexcept = default;
    PinnedBuffer(const Device &device, tn_dtype dtype, int64_t length)
        : Shared(tn_host_buffer_new_pinned(device.get(), dtype, length), tn_host_buffer_release)
    {
    }

    tn_dtype dtype() const
    {
        return tn_host_buffer_dtype(given("PinnedBuffer"));
    }
    int64_t length() const
    {
        return tn_host_buffer_length(given("PinnedBuffer"));
    }
    bool is_pinned() const
    {
        return tn_host_buffer_is_pinned(given("PinnedBuffer"));
    }

    /* Each waits for the buffer's copies, so call it again in place of keeping the pointer. The
     * second is for a dtype that C++ has no type for. */
    template <typename T> T *data() const
    {
        sync();
        return static_cast<T *>(check(tn_host_buffer_data(get(), dtype_of<T>)));
    }
    void *raw_data() const
    {
        sync();
        return check(tn_host_buffer_data(get(), dtype()));
    }

    /* Each queues a copy on the tensor's stream. */
    void upload(const Tensor &to) const
    {
        check(tn_upload_async(to.handle(), given("PinnedBuffer")));
    }
    void download(const Tensor &from) const
    {
        check(tn_download_async(given("PinnedBuffer"), from.handle()));
    }

    void sync() const
    {
        check(tn_host_buffer_sync(given("PinnedBuffer")));
    }
};

} // namespace tenon
#endif
