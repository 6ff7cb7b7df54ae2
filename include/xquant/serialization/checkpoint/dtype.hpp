// The element types that files hold.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace xq {

struct dtype {
    std::string_view name;   // as safetensors or ggml spells it
    unsigned bits = 0;       // of one block
    std::string_view numpy;  // kind and bytes as .npy spells them; empty where NumPy has no such type
    unsigned block = 1;      // elements; more than one only in ggml's block formats

    [[nodiscard]] constexpr std::uint64_t bytes_of(std::uint64_t elements) const { return elements / block * bits / 8; }

    friend constexpr bool operator==(const dtype&, const dtype&) = default;
};

namespace dtypes {
inline constexpr dtype boolean{"BOOL", 8, "b1"};
inline constexpr dtype i8{"I8", 8, "i1"};
inline constexpr dtype i16{"I16", 16, "i2"};
inline constexpr dtype i32{"I32", 32, "i4"};
inline constexpr dtype i64{"I64", 64, "i8"};
inline constexpr dtype u8{"U8", 8, "u1"};
inline constexpr dtype u16{"U16", 16, "u2"};
inline constexpr dtype u32{"U32", 32, "u4"};
inline constexpr dtype u64{"U64", 64, "u8"};
inline constexpr dtype f16{"F16", 16, "f2"};
inline constexpr dtype bf16{"BF16", 16, ""};
inline constexpr dtype f32{"F32", 32, "f4"};
inline constexpr dtype f64{"F64", 64, "f8"};
inline constexpr dtype c64{"C64", 64, "c8"};
}  // namespace dtypes

namespace detail {

inline constexpr auto all_dtypes = std::to_array<dtype>({
    dtypes::boolean,
    dtypes::i8,
    dtypes::i16,
    dtypes::i32,
    dtypes::i64,
    dtypes::u8,
    dtypes::u16,
    dtypes::u32,
    dtypes::u64,
    dtypes::f16,
    dtypes::bf16,
    dtypes::f32,
    dtypes::f64,
    dtypes::c64,
    {"F4", 4, ""},
    {"F6_E2M3", 6, ""},
    {"F6_E3M2", 6, ""},
    {"F8_E4M3", 8, ""},
    {"F8_E5M2", 8, ""},
    {"F8_E8M0", 8, ""},
    {"F8_E4M3FNUZ", 8, ""},
    {"F8_E5M2FNUZ", 8, ""},
});

// find_dtype(&dtype::name, "F32"), find_dtype(&dtype::numpy, "f4")
inline std::optional<dtype> find_dtype(std::string_view dtype::* spelling, std::string_view text) {
    const auto* found = std::ranges::find(all_dtypes, text, spelling);
    if (text.empty() || found == all_dtypes.end()) return std::nullopt;
    return *found;
}

constexpr bool is_blocks(const dtype& type) { return type.block > 1; }

// The types that can be compressed and measured.
constexpr bool is_float(const dtype& type) {
    return type == dtypes::f32 || type == dtypes::f16 || type == dtypes::bf16 || type == dtypes::f64;
}

}  // namespace detail
}  // namespace xq
