/* Runtimes and devices. A value of either is never empty, so moving one copies it. */
#ifndef TENON_CPP_RUNTIME_HPP
#define TENON_CPP_RUNTIME_HPP

#include <optional>
#include <string>
#include <tenon/autodiff.h>
#include <tenon/backend.h>
#include <tenon/cpp/support.hpp>
#include <tenon/device.h>
#include <tenon/runtime.h>
#include <utility>
#include <vector>

namespace tenon
{

class Device;

/* One value that overrides the config, such as {"tenon", "device", "cpu"}. */
struct Setting {
    std::string section, key, value;
};

/* As tn_runtime_options. */
struct RuntimeOptions {
    bool sealed = false;
    std::optional<std::string> config_path{}, config_text{};
    std::vector<Setting> overrides{};
    std::vector<std::string> drop_in_folders{};
};

/* These two serve every runtime that is opened later. */
inline void add_drop_in_folder(const std::string &folder)
{
    check(tn_add_drop_in_folder(detail::c_string(folder)));
}
inline void register_backend(const tn_linked_backend &backend)
{
    check(tn_register_backend(&backend));
}

/* A reference to one reading of the config. */
class Runtime
{
  public:
    /* Reads the config file at `path`, or without one searches for it. */
    static Runtime open(const std::optional<std::string> &path = std::nullopt,
                        const std::vector<Setting> &overrides = {})
    {
        RuntimeOptions options;
        options.config_path = path;
        options.overrides = overrides;
        return open_options(options);
    }

    /* Reads this text as its config, and no file or variable that the program has not named. */
    static Runtime sealed(const std::string &config_text = "")
    {
        RuntimeOptions options;
        options.sealed = true;
        options.config_text = config_text;
        return open_options(options);
    }

    static Runtime open_options(const RuntimeOptions &options)
    {
        std::vector<tn_config_entry> entries(options.overrides.size(),
                                             detail::sized<tn_config_entry>());
        std::vector<const tn_config_entry *> overrides(entries.size());
        for (size_t i = 0; i < entries.size(); i++) {
            entries[i].section = detail::c_string(options.overrides[i].section);
            entries[i].key = detail::c_string(options.overrides[i].key);
            entries[i].value = detail::c_string(options.overrides[i].value);
            overrides[i] = &entries[i];
        }
        const std::vector<const char *> folders = detail::c_strings(options.drop_in_folders);

        auto how = detail::sized<tn_runtime_options>();
        how.sealed = options.sealed;
        how.config_path = options.config_path ? detail::c_string(*options.config_path) : nullptr;
        how.config_text = options.config_text ? detail::c_string(*options.config_text) : nullptr;
        how.overrides = overrides.data();
        how.override_count = detail::count32(overrides.size());
        how.drop_in_folders = folders.data();
        how.drop_in_folder_count = detail::count32(folders.size());
        return adopt(tn_runtime_open_options(&how));
    }

    /* The first takes over the caller's reference, and the second takes one of its own. */
    static Runtime adopt(tn_runtime *runtime)
    {
        return Runtime(check(runtime));
    }
    static Runtime share(tn_runtime *runtime)
    {
        return adopt(tn_runtime_retain(runtime));
    }

    Runtime(const Runtime &other) noexcept : runtime_(tn_runtime_retain(other.runtime_))
    {
    }
    Runtime &operator=(Runtime other) noexcept
    {
        std::swap(runtime_, other.runtime_);
        return *this;
    }
    ~Runtime()
    {
        tn_runtime_release(runtime_);
    }

    tn_runtime *get() const noexcept
    {
        return runtime_;
    }
    bool is_sealed() const noexcept
    {
        return tn_runtime_is_sealed(runtime_);
    }

    /* The config's choice, or the first device that opens in a list such as "cuda:1, cpu". */
    Device device() const;
    Device device(const std::string &spec) const;

    /* The names of the configured backends, in the order that `auto` tries them. */
    std::vector<std::string> backends() const
    {
        std::vector<std::string> names;
        for (int32_t i = 0; i < tn_runtime_backend_count(runtime_); i++) {
            auto record = detail::sized<tn_backend_record>();
            check(tn_runtime_backend_record(runtime_, i, &record));
            names.emplace_back(record.name);
        }
        return names;
    }

    /* Loads one of those backends, and opens each of its devices. */
    std::vector<Device> devices(const std::string &backend) const;

    /* A value of the effective config. */
    std::optional<std::string> setting(const std::string &section, const std::string &key) const
    {
        for (int32_t i = 0, count = tn_runtime_config_count(runtime_); i < count; i++) {
            auto entry = detail::sized<tn_config_entry>();
            check(tn_runtime_config_entry(runtime_, i, &entry));
            if (section == entry.section && key == entry.key && entry.value) {
                return entry.value;
            }
        }
        return std::nullopt;
    }

    friend bool operator==(const Runtime &a, const Runtime &b) noexcept
    {
        return a.runtime_ == b.runtime_;
    }
    friend bool operator!=(const Runtime &a, const Runtime &b) noexcept
    {
        return !(a == b);
    }

  private:
    explicit Runtime(tn_runtime *runtime) noexcept : runtime_(runtime)
    {
    }

    tn_runtime *runtime_;
};

/* The runtime that serves calls which name no device. */
inline Runtime default_runtime()
{
    return Runtime::share(tn_runtime_default());
}

inline void set_default_runtime(const Runtime &runtime)
{
    check(tn_runtime_set_default(runtime.get()));
}

/* An open device, which keeps its runtime alive. <tenon/device.h> explains its functions. */
class Device
{
  public:
    /* The default runtime's choice, or its first device that opens in a list. */
    Device() : Device(default_runtime().device())
    {
    }
    explicit Device(const std::string &spec) : Device(default_runtime().device(spec))
    {
    }

    /* A device that C gave. */
    static Device share(tn_device *device)
    {
        return {device, Runtime::share(tn_backend_runtime(tn_device_backend(check(device))))};
    }

    tn_device *get() const noexcept
    {
        return device_;
    }
    Runtime runtime() const noexcept
    {
        return runtime_;
    }

    /* Such as "cpu:0" and "cpu". */
    std::string name() const
    {
        return tn_device_name(device_);
    }
    std::string backend() const
    {
        return tn_backend_name(tn_device_backend(device_));
    }

    /* The strings in it last as long as the runtime. */
    tn_device_info info() const
    {
        auto facts = detail::sized<tn_device_info>();
        check(tn_device_describe(device_, &facts));
        return facts;
    }
    tn_precision precision() const noexcept
    {
        return tn_device_precision(device_);
    }
    uint32_t dtype_usage(tn_dtype dtype) const noexcept
    {
        return tn_device_dtype_usage(device_, dtype);
    }
    tn_policy policy() const noexcept
    {
        return tn_device_policy(device_);
    }
    void set_default_dtypes(tn_dtype float_dtype, tn_dtype int_dtype) const
    {
        check(tn_set_default_dtypes(device_, float_dtype, int_dtype));
    }

    void sync() const
    {
        check(tn_device_sync(device_));
    }
    tn_memory_stats memory_stats() const
    {
        auto stats = detail::sized<tn_memory_stats>();
        check(tn_device_memory_stats(device_, &stats));
        return stats;
    }
    void set_memory_limit(uint64_t bytes) const
    {
        check(tn_device_set_memory_limit(device_, bytes));
    }
    void trim() const
    {
        check(tn_device_trim(device_));
    }

    /* The twin on which ops record their gradients, and the plain device of either. */
    Device autodiff() const
    {
        return {check(tn_device_autodiff(device_)), runtime_};
    }
    Device plain() const
    {
        return {check(tn_device_plain(device_)), runtime_};
    }

    friend bool operator==(const Device &a, const Device &b) noexcept
    {
        return a.device_ == b.device_;
    }
    friend bool operator!=(const Device &a, const Device &b) noexcept
    {
        return !(a == b);
    }

  private:
    Device(tn_device *device, const Runtime &owner) noexcept : device_(device), runtime_(owner)
    {
    }

    tn_device *device_;
    Runtime runtime_;
};

inline Device Runtime::device() const
{
    return Device::share(tn_runtime_device(runtime_, nullptr));
}

inline Device Runtime::device(const std::string &spec) const
{
    return Device::share(tn_runtime_device(runtime_, detail::c_string(spec)));
}

inline std::vector<Device> Runtime::devices(const std::string &backend) const
{
    tn_backend *loaded = check(tn_runtime_backend(runtime_, detail::c_string(backend)));
    const int32_t count = tn_backend_device_count(loaded);
    std::vector<Device> opened;
    opened.reserve(static_cast<size_t>(count));
    for (int32_t i = 0; i < count; i++) {
        opened.push_back(Device::share(tn_backend_device(loaded, i)));
    }
    return opened;
}

} // namespace tenon
#endif
