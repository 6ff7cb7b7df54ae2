// Reads a GGUF file: a signature, a version, two counts, the keys, an entry for each tensor, and the aligned data.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/platform/file_cursor.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/checkpoint/foreign_file.hpp"
#include "xquant/serialization/gguf/ggml_types.hpp"
#include "xquant/serialization/gguf/gguf_metadata.hpp"

namespace xq::detail {

class gguf_reader final : public checkpoint_reader {
public:
    static opened_reader open(input_file file) {
        auto reader = std::make_unique<gguf_reader>(std::move(file));
        XQUANT_TRY(reader->read_contents());
        return {std::move(reader)};
    }
    explicit gguf_reader(input_file file) : file_{std::move(file)} { metadata_.file = &file_; }

    [[nodiscard]] const checkpoint& contents() const override { return contents_; }
    [[nodiscard]] std::uint64_t file_bytes() const override { return file_.size(); }
    error failure(const std::string& cause) const override { return file_.failure(cause); }
    error add_metadata(checkpoint& to) const override { return add_as_text(metadata_, to); }
    [[nodiscard]] const gguf_metadata* gguf() const override { return &metadata_; }

    result<byte_span, error> read(std::size_t tensor, std::uint64_t offset, std::size_t size,
                                  buffer<std::byte>& spare) const override {
        const auto bytes = spare.take(size);
        XQUANT_TRY(file_.read(data_start_ + offsets_[tensor] + offset, bytes));
        return byte_span{bytes};
    }

private:
    using name_set = std::unordered_set<std::string>;

    error read_contents() {
        file_cursor from{file_, 0};
        const std::string start{from.bytes(std::min<std::uint64_t>(file_.size(), gguf_signature.size()))};
        if (from.ok() && (start.empty() || !gguf_signature.starts_with(start))) {
            return not_a_file_of("GGUF", file_, "is not GGUF: it lacks the signature");
        }
        check_version(from);
        const std::uint64_t tensors = read_count(from, "tensors");
        const std::uint64_t keys = read_count(from, "keys");
        read_keys(from, keys);
        apply_keys(from);
        read_tensors(from, tensors);
        if (!from.ok()) return from.failure();
        data_start_ = metadata_.aligned(from.position());
        return check_offsets();
    }

    static void check_version(file_cursor& from) {
        const auto version = from.number<std::uint32_t>();
        const std::string fact = "is GGUF version " + std::to_string(version);
        if (version != 0 && (version & 0xFFFFU) == 0) {
            from.fail("is big-endian GGUF; `gguf-convert-endian FILE little` converts it");
        }
        if (version < 2) from.fail(fact + ", which is too old; convert the model to GGUF again");
        if (version > gguf_version) from.fail(fact + ", and this xquant reads versions 2 and 3");
    }

    static std::uint64_t read_count(file_cursor& from, const char* of) {
        const auto count = from.number<std::uint64_t>();
        if (from.expect(count) && count > file_limits::entries)
            from.fail("its header is " + over_limit(file_limits::entries, of));
        return count;
    }

    static std::string read_name(file_cursor& from, const std::string& what, name_set& seen) {
        const auto length = from.number<std::uint64_t>();
        if (length > file_limits::name_bytes)
            from.fail("the name of a " + what + " claims " + std::to_string(length) + " bytes");
        std::string name{from.bytes(length)};
        if (!seen.insert(name).second) from.fail("the header names the " + what + " " + in_quotes(name) + " twice");
        return name;
    }

    void read_keys(file_cursor& from, std::uint64_t count) {
        for (name_set seen; count > 0 && from.ok(); --count) {
            gguf_key key{read_name(from, "key", seen)};
            key.type = read_value_type(from, key.name);
            key.value_start = from.position();
            skip_values(from, key.type, 1, key.name, 0);
            key.value_end = from.position();
            if (from.ok()) metadata_.keys.push_back(std::move(key));
        }
    }

    // Those that say how to read the rest.
    void apply_keys(file_cursor& from) {
        if (const gguf_key* key = metadata_.find("general.alignment")) {
            const std::uint64_t alignment = whole_number_under(metadata_, key->name).value_or(0);
            if (key->type != gguf_u32 || alignment == 0) from.fail("its general.alignment is not a u32 above 0");
            // The specification asks for the first, and ggml for the second.
            if (alignment % 8 != 0 && !std::has_single_bit(alignment))
                from.fail("its general.alignment is neither a multiple of 8 nor a power of 2");
            if (alignment > file_limits::gguf_alignment)
                from.fail("its general.alignment is " + over_limit(file_limits::gguf_alignment, "bytes"));
            metadata_.alignment = static_cast<std::uint32_t>(alignment);
        }
        if (const auto parts = whole_number_under(metadata_, "split.count").value_or(1); parts > 1) {
            from.fail("is one of the " + std::to_string(parts) +
                      " parts of a split GGUF; join them with `llama-gguf-split --merge`");
        }
        // A file may name a block format although none of its tensors could be compressed.
        const auto file_type = whole_number_under(metadata_, "general.file_type");
        contents_.is_compressed = std::ranges::any_of(ggml_types, [&](const ggml_type& known) {
            return known.blocks != block_kind::none && known.file_type == file_type;
        });
    }

    void read_tensors(file_cursor& from, std::uint64_t count) {
        encoding_pool encodings;
        for (name_set seen; count > 0 && from.ok(); --count) {
            tensor_info& tensor = contents_.tensors.emplace_back();
            tensor.name = read_name(from, "tensor", seen);
            const auto rank = from.number<std::uint32_t>();
            if (rank > file_limits::rank) from.fail(label(tensor) + " claims " + std::to_string(rank) + " axes");
            tensor.shape.resize(from.ok() ? rank : 0);
            // GGUF lists the fastest axis first.
            for (std::size_t axis = tensor.shape.size(); axis-- > 0;) tensor.shape[axis] = from.number<std::uint64_t>();
            const auto type = from.number<std::uint32_t>();
            offsets_.push_back(from.number<std::uint64_t>());
            if (auto e = set_type(tensor, type, encodings); !e.ok()) from.fail(e.within(label(tensor)).message());
            contents_.is_compressed = contents_.is_compressed || is_blocks(tensor.type);
            if (!has_transposed_name(tensor)) continue;
            restore_transposed(tensor);
            if (!seen.insert(tensor.name).second) from.fail("the header names the " + label(tensor) + " twice");
        }
    }

    static void restore_transposed(tensor_info& tensor) {
        tensor.name.resize(tensor.name.size() - gguf_transposed_suffix.size());
        std::ranges::reverse(tensor.shape);
        tensor.encoding =
            std::make_shared<const tensor_encoding>(tensor.encoding->scheme, tensor.encoding->layout, true);
    }

    static error set_type(tensor_info& tensor, std::uint32_t number, encoding_pool& encodings) {
        const ggml_type* known = find_ggml_type(&ggml_type::number, number);
        if (known == nullptr) return error{"its ggml type " + std::to_string(number) + " is unknown"};
        tensor.type = known->type;
        const std::uint64_t row = tensor.shape.empty() ? 1 : tensor.shape.back();
        if (row % tensor.type.block != 0) {
            return error{"its rows of " + std::to_string(row) + " are not whole blocks of " +
                         std::string{tensor.type.name}};
        }
        if (auto e = check_size(tensor); !e.ok() || known->blocks == block_kind::none) return e;
        return error{encodings.assign(tensor, {.blocks = known->blocks}, shape{tensor.shape})};
    }

    // Tensors may lie in any order and leave gaps, but not overlap, so no file can claim more than it holds.
    error check_offsets() const {
        std::vector<std::pair<std::uint64_t, std::size_t>> by_place;
        for (std::size_t i = 0; i < offsets_.size(); ++i) {
            if (contents_.tensors[i].bytes() != 0) by_place.emplace_back(offsets_[i], i);
        }
        std::ranges::sort(by_place);
        const std::uint64_t held = file_.size() - std::min(data_start_, file_.size());
        std::uint64_t covered = 0;
        for (const auto& [offset, i] : by_place) {
            const tensor_info& tensor = contents_.tensors[i];
            if (offset % metadata_.alignment != 0) {
                return failure(label(tensor) + " is not aligned to " + std::to_string(metadata_.alignment) + " bytes");
            }
            if (offset < covered) return failure(label(tensor) + " overlaps another");
            if (offset > held || tensor.bytes() > held - offset) {
                return failure("is cut short: " + label(tensor) + " takes " + std::to_string(tensor.bytes()) +
                               " bytes from byte " + std::to_string(offset) + " of the data, and there are " +
                               std::to_string(held));
            }
            covered = offset + tensor.bytes();
        }
        return {};
    }

    input_file file_;
    gguf_metadata metadata_;
    checkpoint contents_;
    std::vector<std::uint64_t> offsets_;
    std::uint64_t data_start_ = 0;
};

}  // namespace xq::detail
