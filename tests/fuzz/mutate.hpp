// Seeded changes to a file: to its bytes, or to a field of a Protocol Buffers message with the lengths kept right.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/values.hpp"

namespace fuzz {

// Small, or near a power of two.
inline std::uint64_t telling_number(test::random_generator& rng) {
    constexpr unsigned powers[]{7, 8, 12, 15, 16, 20, 24, 30, 31, 32, 40, 60, 61, 62, 63};
    if (rng.below(3) != 0) return static_cast<std::uint64_t>(rng.between(-2, rng.below(4) == 0 ? 26 : 4));
    const std::uint64_t near = (std::uint64_t{1} << powers[rng.below(std::size(powers))]) - rng.below(2);
    return rng.below(5) == 0 ? -near : near;
}

inline std::string changed_bytes(std::string bytes, test::random_generator& rng) {
    if (bytes.empty()) return {static_cast<char>(rng.below(256))};
    const std::size_t at = rng.below(bytes.size());
    const std::size_t size = std::min(std::size_t{1} << rng.below(4), bytes.size() - at);
    const std::uint64_t number = telling_number(rng);
    switch (rng.below(8)) {
        case 0:
            return bytes.erase(at, rng.below(2) == 0 ? size : bytes.size());
        case 1:
            return bytes.insert(rng.below(bytes.size()), bytes.substr(at, size));
        case 2:
            return bytes.replace(at, 1, std::to_string(number));
        case 3:
        case 4:
            std::memcpy(&bytes[at], &number, size);
            return bytes;
        default:
            bytes[at] = static_cast<char>(bytes[at] + rng.between(-2, 2));
            return bytes;
    }
}

struct wire_field {
    std::uint64_t key = 0;
    std::uint64_t number = 0;  // of a varint
    std::string bytes;         // of any other kind

    [[nodiscard]] bool is_varint() const { return key % 8 == 0; }
    [[nodiscard]] bool is_delimited() const { return key % 8 == 2; }
};

// Empty if the bytes are no message.
inline std::vector<wire_field> fields_of(std::string_view bytes) {
    bool whole = true;
    const auto take_varint = [&] {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
            const std::uint64_t byte = static_cast<unsigned char>(bytes.front());
            bytes.remove_prefix(1);
            value |= byte % 128 << shift;
            if (byte < 128) return value;
        }
        whole = false;
        return value;
    };
    std::vector<wire_field> fields;
    while (!bytes.empty()) {
        wire_field& field = fields.emplace_back();
        field.key = take_varint();
        if (field.is_varint() || field.is_delimited()) field.number = take_varint();
        const std::uint64_t fixed_size = field.is_varint() ? 0 : 4;
        const std::uint64_t size = field.is_delimited() ? field.number : fixed_size;
        const bool is_known = field.is_varint() || field.is_delimited() || field.key % 8 == 5;
        if (!whole || !is_known || field.key < 8 || size > bytes.size()) return {};
        field.bytes = bytes.substr(0, size);
        bytes.remove_prefix(size);
    }
    return fields;
}

inline std::string message_of(const std::vector<wire_field>& fields) {
    std::string bytes;
    const auto add_varint = [&](std::uint64_t value) {
        for (; value >= 128; value /= 128) bytes += static_cast<char>(value % 128 + 128);
        bytes += static_cast<char>(value);
    };
    for (const wire_field& field : fields) {
        add_varint(field.key);
        if (field.is_varint() || field.is_delimited())
            add_varint(field.is_varint() ? field.number : field.bytes.size());
        bytes += field.bytes;
    }
    return bytes;
}

// `donor` is a message of the same kind, to take fields from.
// NOLINTNEXTLINE(misc-no-recursion): as deep as messages are nested
inline std::string changed_message(const std::string& bytes, const std::string& donor, test::random_generator& rng) {
    std::vector<wire_field> fields = fields_of(bytes);
    if (fields.empty()) return rng.below(2) == 0 ? donor : changed_bytes(bytes, rng);
    // Long fields hold the most to change, and names the least.
    std::vector<std::size_t> tickets;
    for (std::size_t i = 0; i < fields.size(); ++i)
        tickets.insert(tickets.end(), (fields[i].is_delimited() ? 1 : 3) + fields[i].bytes.size() / 2, i);
    const auto chosen = fields.begin() + static_cast<std::ptrdiff_t>(tickets[rng.below(tickets.size())]);

    const std::vector<wire_field> others = fields_of(donor);
    wire_field alike = *chosen;
    std::size_t seen = 0;
    for (const wire_field& other : others) {
        if (other.key == chosen->key && rng.below(++seen) == 0) alike = other;
    }
    const std::size_t way = rng.below(tickets.size() / 4 + 24);
    if (way == 0) {
        fields.erase(chosen);
    } else if (way == 1) {
        fields.insert(chosen, alike);
    } else if (way == 2) {
        *chosen = alike;
    } else if (way == 3 && !others.empty()) {
        fields.push_back(others[rng.below(others.size())]);
    } else if (chosen->is_varint()) {
        chosen->number = telling_number(rng);
    } else if (chosen->is_delimited()) {
        chosen->bytes = changed_message(chosen->bytes, alike.bytes, rng);
    } else {
        constexpr float reals[]{0, -1, 0.5F, 3, 1e-42F, 1e-20F, 1e9F, 3e38F, test::infinity, test::nan};
        std::memcpy(chosen->bytes.data(), &reals[rng.below(std::size(reals))], sizeof(float));
    }
    return message_of(fields);
}

}  // namespace fuzz
