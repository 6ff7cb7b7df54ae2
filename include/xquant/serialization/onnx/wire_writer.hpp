// Puts together a message in Protocol Buffers' wire format. Large fields are borrowed, not copied.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "xquant/serialization/onnx/wire_type.hpp"

namespace xq::detail {

class wire_writer {
public:
    void integer(std::uint32_t number, std::int64_t value) {
        put_key(number, wire_type::varint);
        put_varint(static_cast<std::uint64_t>(value));
    }

    void real(std::uint32_t number, float value) {
        put_key(number, wire_type::fixed32);
        for (unsigned shift = 0; shift < 32; shift += 8) {
            own_ += static_cast<char>(std::bit_cast<std::uint32_t>(value) >> shift);
        }
    }

    void text(std::uint32_t number, std::string_view value) {
        put_length(number, value.size());
        own_ += value;
    }

    // The bytes must outlive this writer, and every writer that it becomes a message of.
    void borrow(std::uint32_t number, std::span<const std::byte> bytes) {
        constexpr std::size_t worth_a_system_call = 4096;
        if (bytes.size() < worth_a_system_call) {
            return text(number, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
        }
        put_length(number, bytes.size());
        loans_.push_back({own_.size(), bytes});
        borrowed_ += bytes.size();
    }

    void message(std::uint32_t number, const wire_writer& inner) {
        put_length(number, inner.size());
        append(inner);
    }

    // Whole fields, with their numbers.
    void verbatim(std::string_view fields) { own_ += fields; }
    void append(const wire_writer& fields) {
        for (const loan& lent : fields.loans_) loans_.push_back({own_.size() + lent.position, lent.bytes});
        own_ += fields.own_;
        borrowed_ += fields.borrowed_;
    }

    [[nodiscard]] std::uint64_t size() const { return own_.size() + borrowed_; }

    // The message is these, one after another.
    [[nodiscard]] std::vector<std::span<const std::byte>> pieces() const {
        const auto own = std::as_bytes(std::span{own_});
        std::vector<std::span<const std::byte>> all;
        std::size_t done = 0;
        for (const loan& lent : loans_) {
            all.push_back(own.subspan(done, lent.position - done));
            all.push_back(lent.bytes);
            done = lent.position;
        }
        all.push_back(own.subspan(done));
        return all;
    }

    [[nodiscard]] std::string joined() const {
        std::string all;
        all.reserve(static_cast<std::size_t>(size()));
        for (const auto piece : pieces()) all.append(reinterpret_cast<const char*>(piece.data()), piece.size());
        return all;
    }

private:
    struct loan {
        std::size_t position;  // in own_
        std::span<const std::byte> bytes;
    };

    void put_varint(std::uint64_t value) {
        for (; value >= 0x80; value >>= 7U) own_ += static_cast<char>(value | 0x80U);
        own_ += static_cast<char>(value);
    }
    void put_key(std::uint32_t number, wire_type type) {
        put_varint((std::uint64_t{number} << 3U) | static_cast<std::uint64_t>(type));
    }
    void put_length(std::uint32_t number, std::uint64_t length) {
        put_key(number, wire_type::delimited);
        put_varint(length);
    }

    std::string own_;
    std::vector<loan> loans_;
    std::uint64_t borrowed_ = 0;
};

}  // namespace xq::detail
