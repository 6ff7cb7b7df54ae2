// What is timed, in plain terms that need no header of xquant or of a peer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace bench {

enum class operation : std::uint8_t { min_max, histogram, fake_quantize, quantize, dequantize, compress, decompress };

enum class value_type : std::uint8_t { f32, f16, bf16 };

// The part of a matrix that shares one scale.
struct tile {
    static constexpr std::size_t whole = 0;

    std::size_t rows = whole;
    std::size_t columns = whole;

    [[nodiscard]] std::string text() const {
        if (rows == whole) return columns == whole ? "tensor" : "channel=1";
        if (columns == whole) return "channel=0";
        if (rows == 1) return "group=" + std::to_string(columns);
        if (columns == 1) return "group=" + std::to_string(rows) + ",axis=0";
        return "block=" + std::to_string(rows) + "x" + std::to_string(columns);
    }

    bool operator==(const tile&) const = default;
};

inline constexpr tile per_tensor{};
inline constexpr tile per_row{.rows = 1};
inline constexpr tile per_column{.columns = 1};

// Signed and symmetric, or unsigned and asymmetric, with float32 scales; or else a named format with codes of so many
// bits.
struct scheme {
    int bits = 8;
    tile granularity;
    bool asymmetric = false;
    std::string_view named{};

    [[nodiscard]] bool is_ggml() const { return !named.empty() && !named.contains(','); }
    [[nodiscard]] int q_min() const { return asymmetric ? 0 : -(1 << (bits - 1)); }
    [[nodiscard]] int q_max() const { return q_min() + (1 << bits) - 1; }

    // As xq::parse_scheme takes it.
    [[nodiscard]] std::string text() const {
        if (!named.empty()) return std::string{named};
        return (asymmetric ? "uint" : "int") + std::to_string(bits) + "," + granularity.text();
    }

    bool operator==(const scheme&) const = default;
};

struct job {
    operation work{};
    scheme format;
    value_type values = value_type::f32;

    bool operator==(const job&) const = default;
};

}  // namespace bench
