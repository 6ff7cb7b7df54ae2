// Reads a TensorProto, wherever it keeps its elements. Nothing is allocated for a size that the file cannot back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/tensor.hpp"
#include "xquant/serialization/checkpoint/booleans.hpp"
#include "xquant/serialization/onnx/external_reader.hpp"
#include "xquant/serialization/onnx/schema.hpp"
#include "xquant/serialization/onnx/wire_reader.hpp"

namespace xq::detail::onnx {

struct tensor_proto {
    std::string name;
    tensor values;  // not defined after a failure
    std::string rest;
    bool is_sparse = false;  // and then `rest` is all of it
    bool was_external = false;
};

inline element_type element_type_numbered(std::int64_t number) {
    const bool known = number > 0 && std::cmp_less(number, element_table.size());
    return known ? static_cast<element_type>(number) : element_type::undefined;
}

inline void read_extents(const wire_reader& field, shape& extents) {
    field.for_each_number(wire_type::varint,
                          [&](std::uint64_t extent) { extents.push_back(static_cast<std::int64_t>(extent)); });
}

inline std::pair<std::string, std::string> read_entry(wire_reader field) {
    std::pair<std::string, std::string> entry;
    while (field.next()) {
        if (field.number() == entry_field::key) entry.first = field.text();
        if (field.number() == entry_field::value) entry.second = field.text();
    }
    return entry;
}

class tensor_reader {
public:
    tensor_reader(wire_source& source, wire_range message, external_reader& external)
        : source_{&source}, message_{message}, external_{&external} {}

    tensor_proto read() && {
        for (wire_reader field{*source_, message_}; field.next();) take(field);
        if (!source_->ok()) return {};
        source_->fail(read_values().within("tensor " + in_quotes(read_.name)));
        if (!source_->ok()) return {};
        read_.values = with_proper_booleans(std::move(read_.values));
        return std::move(read_);
    }

private:
    // The repeated field that holds a type's elements, and the bytes of the tensor that each of its numbers gives.
    struct typed_field {
        std::uint32_t number;
        wire_type wire;
        std::size_t bytes;
    };

    static typed_field field_of(element_type type) {
        using enum element_type;
        const std::size_t bytes = std::max(bits_of(type) / 8, 1U);
        if (type == float32 || type == complex64) return {tensor_field::floats, wire_type::fixed32, 4};
        if (type == float64 || type == complex128) return {tensor_field::doubles, wire_type::fixed64, 8};
        if (type == uint32 || type == uint64) return {tensor_field::uint64s, wire_type::varint, bytes};
        return {type == int64 ? tensor_field::int64s : tensor_field::int32s, wire_type::varint, bytes};
    }

    void take(const wire_reader& field) {
        switch (field.number()) {
            case tensor_field::dims:
                return read_extents(field, extents_);
            case tensor_field::type:
                type_number_ = field.integer();
                return;
            case tensor_field::segment:
                is_segment_ = true;
                return;
            case tensor_field::name:
                read_.name = field.text();
                return;
            case tensor_field::raw:
                raw_ = field.range();
                return;
            case tensor_field::external:
                return take_place(read_entry(field.message()));
            case tensor_field::location:
                read_.was_external = field.integer() == stored_externally;
                return;
            case tensor_field::floats:
            case tensor_field::int32s:
            case tensor_field::strings:
            case tensor_field::int64s:
            case tensor_field::doubles:
            case tensor_field::uint64s:
                return;
            default:
                read_.rest += field.verbatim();
        }
    }

    void take_place(const std::pair<std::string, std::string>& entry) {
        if (entry.first == "location") place_.location = entry.second;
        if (entry.first == "offset") place_.offset = entry.second;
        if (entry.first == "length") place_.length = entry.second;
    }

    error read_values() {
        const element_type type = element_type_numbered(type_number_);
        if (type == element_type::undefined) {
            return error{"its element type, " + std::to_string(type_number_) + ", is unknown"};
        }
        const std::size_t size = bytes_of(type, extents_);
        if (size == too_many_bytes) return error{errc::invalid_shape};
        if (is_segment_) return error{"it is stored in segments, which are not supported"};
        if (type == element_type::string) return read_strings();
        if (read_.was_external) {
            const auto values = external_->read(place_, type, extents_);
            if (values.ok()) read_.values = values.value();
            return values.status();
        }
        if (raw_.size() == 0) return read_typed(type, size);
        if (raw_.size() != size) return miscount(size, raw_.size(), "bytes");
        read_.values = tensor::allocate(type, extents_);
        source_->copy(raw_, read_.values.writable_bytes().data());
        return {};
    }

    error read_typed(element_type type, std::size_t size) {
        const typed_field typed = field_of(type);
        const std::size_t needed = size / typed.bytes;
        if (needed <= message_.size()) read_.values = tensor::allocate(type, extents_);  // A number takes a byte.
        const std::span<std::byte> out = read_.values.writable_bytes();
        std::uint64_t count = 0;
        for (wire_reader field{*source_, message_}; field.next();) {
            if (field.number() != typed.number) continue;
            if (typed.wire != wire_type::varint && field.is_delimited() && field.range().size() == size && count == 0 &&
                out.size() == size) {
                source_->copy(field.range(), out.data());
                count = needed;
                continue;
            }
            field.for_each_number(typed.wire, [&](std::uint64_t bits) {
                if (count < out.size() / typed.bytes) std::memcpy(&out[count * typed.bytes], &bits, typed.bytes);
                ++count;
            });
        }
        return count == needed ? error{} : miscount(needed, count, "numbers");
    }

    // They stay as they are encoded.
    error read_strings() {
        std::string encoded;
        std::uint64_t count = 0;
        for (wire_reader field{*source_, message_}; field.next();) {
            if (field.number() != tensor_field::strings || !field.is_delimited()) continue;
            encoded += field.verbatim();
            ++count;
        }
        read_.values = tensor{element_type::string, extents_, std::as_bytes(std::span{encoded})}.owned();
        return count == extents_.size() ? error{} : miscount(extents_.size(), count, "strings");
    }

    [[nodiscard]] error miscount(std::uint64_t needed, std::uint64_t held, const char* what) const {
        return error{"its shape, [" + join_numbers(extents_, ", ") + "], needs " + std::to_string(needed) + " " + what +
                     ", and it has " + std::to_string(held)};
    }

    wire_source* source_;
    wire_range message_;
    external_reader* external_;
    tensor_proto read_;
    shape extents_;
    std::int64_t type_number_ = 0;
    bool is_segment_ = false;
    wire_range raw_;
    external_place place_;
};

inline tensor_proto read_tensor(const wire_reader& field, external_reader& external) {
    return tensor_reader{field.source(), field.range(), external}.read();
}

// The one tensor that a message has under that number, if any. Its fields add up where it comes in several parts.
inline tensor_proto read_tensor_in(const wire_reader& outer, std::uint32_t number, external_reader& external) {
    std::vector<wire_range> parts;
    for (wire_reader field = outer.message(); field.next();) {
        if (field.number() == number) parts.push_back(field.range());
    }
    if (parts.empty()) return {};
    if (parts.size() == 1) return tensor_reader{outer.source(), parts.front(), external}.read();
    std::string whole;
    for (const wire_range part : parts) whole += outer.source().bytes(part);
    wire_source joined{whole};
    tensor_proto read = tensor_reader{joined, joined.all(), external}.read();
    outer.source().fail(joined.failure());
    return read;
}

}  // namespace xq::detail::onnx
