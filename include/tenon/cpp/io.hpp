/* Tensor files. <tenon/io.h> has the rules, and a program that calls these links libtenon-io. */
#ifndef TENON_CPP_IO_HPP
#define TENON_CPP_IO_HPP

#include <map>
#include <string>
#include <tenon/cpp/create.hpp>
#include <tenon/io.h>
#include <vector>

namespace tenon
{

using NamedTensors = std::map<std::string, Tensor>;
using Metadata = std::map<std::string, std::string>;

namespace detail
{

/* It borrows the names and the handles. */
inline std::vector<tn_named_tensor> named_handles_of(const NamedTensors &tensors)
{
    std::vector<tn_named_tensor> named;
    named.reserve(tensors.size());
    for (const auto &[name, tensor] : tensors) {
        named.push_back({c_string(name), tensor.handle()});
    }
    return named;
}

} // namespace detail

/* A writable copy of the only tensor in a file. */
inline Tensor load(const std::string &path, const Options &options = {})
{
    return Tensor::adopt(tn_load(detail::c_string(path), options.get()));
}

/* Writes one tensor in the format of the path's extension. */
inline void save(const std::string &path, const Tensor &tensor)
{
    check(tn_save(detail::c_string(path), tensor.handle()));
}

inline void save_safetensors(const std::string &path, const NamedTensors &tensors,
                             const Metadata &metadata = {})
{
    const auto named = detail::named_handles_of(tensors);
    std::vector<tn_metadata> pairs;
    pairs.reserve(metadata.size());
    for (const auto &[key, value] : metadata) {
        pairs.push_back({detail::c_string(key), detail::c_string(value)});
    }
    check(tn_save_safetensors(detail::c_string(path), named.data(),
                              static_cast<int64_t>(named.size()), pairs.data(),
                              static_cast<int64_t>(pairs.size())));
}

/* An open file, which the last of its copies closes. Its tensors outlive it. */
class File : public detail::Shared<tn_file>
{
  public:
    /* What the header says of one tensor. The dtype is NONE for one that Tenon lacks. */
    struct Entry {
        std::string name;
        tn_dtype dtype;
        std::vector<int64_t> dims;
        uint64_t bytes;
    };

    File() noexcept = default;
    explicit File(const std::string &path)
        : Shared(tn_file_open(detail::c_string(path)), tn_file_close)
    {
    }

    static File adopt(tn_file *file)
    {
        return {file, tn_file_close};
    }

    tn_format format() const
    {
        return tn_file_format(given("File"));
    }

    /* In the order of the header. */
    std::vector<Entry> entries() const
    {
        std::vector<Entry> found;
        for (int64_t i = 0, count = tn_file_entry_count(given("File")); i < count; i++) {
            auto entry = detail::sized<tn_file_entry>();
            check(tn_file_entry_at(get(), i, &entry));
            found.push_back(
                {entry.name, entry.dtype, {entry.dims, entry.dims + entry.rank}, entry.bytes});
        }
        return found;
    }
    bool contains(const std::string &name) const
    {
        return tn_file_find(given("File"), detail::c_string(name)) >= 0;
    }

    /* A tensor for reading, which may be the mapped file itself, and a writable copy. */
    Tensor tensor(const std::string &name, const Options &options = {}) const
    {
        return Tensor::adopt(tn_file_tensor(given("File"), detail::c_string(name), options.get()));
    }
    Tensor copy(const std::string &name, const Options &options = {}) const
    {
        return Tensor::adopt(tn_file_copy(given("File"), detail::c_string(name), options.get()));
    }

    /* Every tensor, for reading. */
    NamedTensors tensors(const Options &options = {}) const
    {
        NamedTensors taken;
        for (const Entry &entry : entries()) {
            taken.emplace(entry.name, tensor(entry.name, options));
        }
        return taken;
    }

    Metadata metadata() const
    {
        Metadata pairs;
        for (int64_t i = 0, count = tn_file_metadata_count(given("File")); i < count; i++) {
            const tn_metadata pair = tn_file_metadata_at(get(), i);
            pairs.emplace(pair.key, pair.value);
        }
        return pairs;
    }

  private:
    File(tn_file *file, void (*release)(tn_file *)) : Shared(file, release)
    {
    }
};

} // namespace tenon
#endif
