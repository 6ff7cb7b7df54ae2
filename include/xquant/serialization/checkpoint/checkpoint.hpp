// A file of named tensors, whatever its format. The jobs see only this; each format implements a reader and a writer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/core/descriptor.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/host/error.hpp"
#include "xquant/host/text.hpp"
#include "xquant/serialization/checkpoint/dtype.hpp"

namespace xq {

struct tensor_encoding {
    descriptor scheme;
    xq::layout layout;           // its shape has the tensor's elements, perhaps on fewer axes
    bool is_transposed = false;  // the tensor is a matrix, and `layout` is that of its transpose
};

struct tensor_info {
    std::string name;
    dtype type;  // of a compressed tensor: what it was compressed from, or in a GGUF its block format
    std::vector<std::uint64_t> shape;
    std::shared_ptr<const tensor_encoding> encoding;  // null unless it is compressed

    [[nodiscard]] std::uint64_t elements() const {
        std::uint64_t count = 1;
        for (const std::uint64_t extent : shape) count *= extent;
        return count;
    }
    [[nodiscard]] std::uint64_t uncompressed_bytes() const { return type.bytes_of(elements()); }
    [[nodiscard]] std::uint64_t bytes() const { return encoding ? encoding->layout.bytes() : uncompressed_bytes(); }
    // Scales and zero points count.
    [[nodiscard]] double bits_per_weight() const {
        if (elements() == 0) return static_cast<double>(type.bits) / type.block;
        return 8 * static_cast<double>(bytes()) / static_cast<double>(elements());
    }
};

using metadata_entries = std::vector<std::pair<std::string, std::string>>;

struct checkpoint {
    std::vector<tensor_info> tensors;
    std::optional<metadata_entries> metadata;  // absent is not the same as empty
    // Of a GGUF: each entry's type, such as "u32" or "string[]". A value that is not a string is given as JSON.
    std::vector<std::string> metadata_types{};
    bool has_names = true;       // false if the format holds one bare array
    bool is_compressed = false;  // written by compress, even if no tensor could be
};

struct tensor_sums {
    std::size_t tensors = 0;
    std::uint64_t elements = 0;
    std::uint64_t bytes = 0;

    void add(const tensor_info& tensor) {
        ++tensors;
        elements += tensor.elements();
        bytes += tensor.bytes();
    }
    [[nodiscard]] double bits_per_weight() const {
        return elements == 0 ? 0 : 8 * static_cast<double>(bytes) / static_cast<double>(elements);
    }
};

struct checkpoint_totals {
    tensor_sums all;
    tensor_sums compressed;
};

inline checkpoint_totals totals_of(const checkpoint& contents) {
    checkpoint_totals totals;
    for (const tensor_info& tensor : contents.tensors) {
        totals.all.add(tensor);
        if (tensor.encoding || detail::is_blocks(tensor.type)) totals.compressed.add(tensor);
    }
    return totals;
}

namespace detail {

// A reader lets no tensor through without this, so that the sizes above cannot overflow.
inline error check_size(const tensor_info& tensor) {
    std::uint64_t bits = tensor.type.bits;
    for (const std::uint64_t extent : tensor.shape) {
        if (extent != 0 && __builtin_mul_overflow(bits, extent, &bits)) return error{"its shape is too large"};
    }
    return tensor.elements() * tensor.type.bits % 8 == 0 ? error{} : error{"its elements do not fill whole bytes"};
}

// The type that a tensor had before it was compressed. GGUF does not record it.
inline dtype plain_type(const tensor_info& tensor) {
    return tensor.encoding && is_blocks(tensor.type) ? dtypes::f32 : tensor.type;
}

inline std::string not_decoded(const dtype& type) { return "xquant does not decode " + std::string{type.name}; }
inline std::string label(const tensor_info& tensor) { return "tensor " + in_quotes(tensor.name); }

// GGUF pads shapes with leading axes of extent 1, which have no meaning.
inline std::span<const std::uint64_t> drop_leading_unit_axes(std::span<const std::uint64_t> extents,
                                                             std::size_t min_rank = 0) {
    while (extents.size() > min_rank && extents.front() == 1) extents = extents.subspan(1);
    return extents;
}

// Tensors of one shape and scheme share their encoding, which is most of what a header takes in memory.
class encoding_pool {
public:
    // Marks a tensor as compressed, if the scheme fits the shape that it is to see.
    status assign(tensor_info& tensor, const descriptor& scheme, const shape& seen_as, bool is_transposed = false) {
        const auto cut = layout_of(scheme, seen_as);
        if (!cut.ok()) return cut.status();
        auto& known = by_shape_[std::vector(seen_as.begin(), seen_as.end())];
        if (!known || known->scheme != scheme || known->is_transposed != is_transposed)
            known = std::make_shared<const tensor_encoding>(tensor_encoding{scheme, cut.value(), is_transposed});
        tensor.encoding = known;
        return {};
    }

private:
    std::map<std::vector<std::size_t>, std::shared_ptr<const tensor_encoding>> by_shape_;
};

// Memory that is about to be overwritten, so is not cleared first.
template <class T>
class buffer {
public:
    // Earlier contents are lost.
    std::span<T> take(std::size_t size) {
        if (size > capacity_) {
            data_.reset();
            capacity_ = 0;
            data_ = std::make_unique_for_overwrite<T[]>(size);
            capacity_ = size;
        }
        return {data_.get(), size};
    }

private:
    std::unique_ptr<T[]> data_;
    std::size_t capacity_ = 0;
};

using byte_span = std::span<const std::byte>;

struct gguf_metadata;

class checkpoint_reader {
public:
    checkpoint_reader() = default;
    checkpoint_reader(const checkpoint_reader&) = delete;
    checkpoint_reader& operator=(const checkpoint_reader&) = delete;
    virtual ~checkpoint_reader() = default;

    [[nodiscard]] virtual const checkpoint& contents() const = 0;
    [[nodiscard]] virtual std::uint64_t file_bytes() const = 0;
    // The cause, after the file's name.
    virtual error failure(const std::string& cause) const = 0;
    // Adds, as text, the metadata that `contents` leaves in the file.
    virtual error add_metadata(checkpoint& /*to*/) const { return {}; }
    [[nodiscard]] virtual const gguf_metadata* gguf() const { return nullptr; }
    // Fails if `output` is one of several files that hold the checkpoint, since replacing it would damage the rest.
    virtual error check_replaceable(const std::filesystem::path& /*output*/) const { return {}; }

    // A range of a tensor's bytes: row-major, little-endian and aligned for its type. They lie in `spare`, or in the
    // reader if it holds them anyway. Threads may read at once.
    virtual result<byte_span, error> read(std::size_t tensor, std::uint64_t offset, std::size_t size,
                                          buffer<std::byte>& spare) const = 0;
};

struct output_plan {
    const checkpoint* contents;       // the checkpoint to come
    const checkpoint_reader* source;  // A safetensors file may have none.
    dtype mostly;                     // for a format that names its weights' type; empty to leave that as it is
};

// Is made from a plan and takes its tensors one at a time: in order if it `keeps_order`, and otherwise the compressed
// ones, then the others from the widest type to the narrowest, which keeps each aligned. A tensor planned as compressed
// may come as a copy instead, as that shows only once its values are read. Nothing appears before `finish`.
class checkpoint_writer {
public:
    checkpoint_writer() = default;
    checkpoint_writer(const checkpoint_writer&) = delete;
    checkpoint_writer& operator=(const checkpoint_writer&) = delete;
    virtual ~checkpoint_writer() = default;

    [[nodiscard]] virtual bool keeps_order() const { return false; }
    // Bytes of the next tensor. Threads may write different ranges at once.
    virtual error write(std::uint64_t offset, byte_span bytes) const = 0;
    // Says which tensor of the plan those bytes were. Without this call, the next tensor takes their place.
    virtual error keep(std::size_t tensor, const tensor_info& as) = 0;
    // Gives the size of the file.
    virtual result<std::uint64_t, error> finish() = 0;
};

using opened_reader = result<std::unique_ptr<checkpoint_reader>, error>;
using opened_writer = result<std::unique_ptr<checkpoint_writer>, error>;

}  // namespace detail
}  // namespace xq
