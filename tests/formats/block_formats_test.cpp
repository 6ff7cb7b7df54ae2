// Block formats as types: at compile time, and one of the user's own.
#include <doctest/doctest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <xquant/xquant.hpp>

#include "support/values.hpp"

namespace block_types {
namespace {

template <std::size_t Size>
constexpr auto noise = [] {
    std::array<float, Size> values{};
    std::uint32_t state = 1;
    for (float& value : values) {
        state = state * 1664525 + 1013904223;
        value = static_cast<float>(state >> 8) * 0x1p-22F - 2;
    }
    return values;
}();

template <class Format>
void check_at_compile_time() {
    constexpr std::size_t size = Format::block_size;
    static constexpr auto rom = xq::compress_static<Format, size>(noise<size>);
    constexpr auto restored = [] {
        std::array<float, size> values{};
        return xq::decompress(rom, values).ok() ? values : std::array<float, size>{};
    }();
    static_assert(sizeof rom == Format::block_bytes);

    std::array<std::byte, Format::block_bytes> bytes{};
    std::array<float, size> faked{};
    REQUIRE(xq::compress_into<Format>(noise<size>, bytes).ok());
    REQUIRE(xq::fake_quantize<Format>(noise<size>, faked).ok());
    CHECK(test::same_bits(bytes, rom.bytes()));
    CHECK(test::same_bits(faked, restored));
}

TEST_CASE("block formats: the compiler gives the same bytes and values") {
    []<class... Formats>(xq::detail::type_list<Formats...>) {
        (check_at_compile_time<Formats>(), ...);
    }(xq::detail::ggml_formats{});
}

// The example of docs/block-formats.md.
struct signs {
    static constexpr std::size_t block_size = 8;
    static constexpr std::size_t block_bytes = 3;

    static constexpr xq::errc encode(const float* values, std::byte* block) noexcept {
        float mean = 0;
        block[2] = {};
        for (std::size_t i = 0; i < 8; ++i) {
            mean += (values[i] < 0 ? -values[i] : values[i]) / 8;
            if (values[i] < 0) block[2] |= std::byte{1} << i;
        }
        if (mean >= 255.99F) return xq::errc::scale_overflow;
        const int fixed = static_cast<int>(mean * 256);
        block[0] = static_cast<std::byte>(fixed);
        block[1] = static_cast<std::byte>(fixed >> 8);
        return xq::errc::ok;
    }

    static constexpr xq::errc decode(const std::byte* block, float* values) noexcept {
        const float mean = static_cast<float>(block[1]) + static_cast<float>(block[0]) / 256;
        for (std::size_t i = 0; i < 8; ++i) values[i] = (static_cast<int>(block[2] >> i) & 1) != 0 ? -mean : mean;
        return xq::errc::ok;
    }
};

TEST_CASE("block formats: the user's own goes through the same routines") {
    check_at_compile_time<signs>();

    std::array<float, 16> x{1, -2, 3, -4, 1, 2, 3, 4, 8};
    std::array<float, 3> some{};
    const auto packed = xq::compress<signs>(x);
    REQUIRE(xq::decompress_range(packed.value(), 7, some).ok());
    CHECK(some == std::array{2.5F, 1.0F, 1.0F});

    x[9] = 1e6F;
    const xq::status large = xq::compress<signs>(x).status();
    CHECK((large.code() == xq::errc::scale_overflow && large.index() == 1));
    x[9] = test::nan;
    const xq::status bad = xq::compress<signs>(x).status();
    CHECK((bad.code() == xq::errc::non_finite && bad.index() == 9));
}

}  // namespace
}  // namespace block_types
