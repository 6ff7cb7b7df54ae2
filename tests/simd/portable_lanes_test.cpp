// What a new instruction set inherits, against this build's own lanes.
#include <doctest/doctest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <xquant/simd/lanes.hpp>

#include "support/values.hpp"

#ifdef XQUANT_SIMD
namespace portable_lanes_test {

using native = xq::detail::native;
using portable = native::portable_lanes;

template <class T>
auto bytes_of(const T& value) {
    std::array<std::uint8_t, sizeof value> bytes{};
    __builtin_memcpy(bytes.data(), &value, sizeof value);
    return bytes;
}

template <class I>
I seeded(test::random_generator& rng, std::int32_t least, std::int32_t most) {
    std::array<std::int32_t, I::size> lanes{};
    for (std::int32_t& lane : lanes) lane = rng.between(least, most);
    return I::load(lanes.data());
}

template <int Bits>
void check_fields(test::random_generator& rng) {
    const auto codes = seeded<native::ints>(rng, 0, (1 << Bits) - 1);
    std::array<std::byte, sizeof codes> ours{};
    std::array<std::byte, sizeof codes> theirs{};
    portable::store<Bits>(ours.data(), codes);
    native::store<Bits>(theirs.data(), codes);
    CHECK(ours == theirs);
    CHECK(bytes_of(portable::load<Bits, false>(ours.data())) == bytes_of(codes));
    CHECK(bytes_of(portable::load<Bits, true>(ours.data())) == bytes_of(native::load<Bits, true>(ours.data())));
}

template <class Lanes, int Bits>
auto clamped(const native::long_ints& codes) {
    constexpr auto least = static_cast<char>(-(1 << (Bits - 1)));
    return bytes_of(Lanes::template fields_above<Bits>(Lanes::pack(codes), least, static_cast<char>((1 << Bits) - 2)));
}

template <class Lanes, std::size_t Count>
native::int_batch largest_of_each(const native::int_batch* registers) {
    if constexpr (Count == 1) {
        return *registers;
    } else {
        return Lanes::template max_of_pairs<Count>(largest_of_each<Lanes, Count / 2>(registers),
                                                   largest_of_each<Lanes, Count / 2>(registers + Count / 2));
    }
}

TEST_CASE("the portable lanes give what the instruction set's own do") {
    using one = native::ints::one_register;
    test::random_generator rng{7};
    check_fields<4>(rng);
    check_fields<8>(rng);
    check_fields<16>(rng);

    const auto few = seeded<native::long_ints>(rng, -4, 20);
    CHECK(clamped<portable, 4>(few) == clamped<native, 4>(few));
    const auto many = seeded<native::long_ints>(rng, -40, 300) + (seeded<native::long_ints>(rng, -1, 1) << 16);
    CHECK(clamped<portable, 8>(many) == clamped<native, 8>(many));

    const auto halves = (to_float(seeded<one>(rng, -99, 99)) * 0.5F).at[0];
    CHECK(bytes_of(portable::round(halves)) == bytes_of(native::round(halves)));

    std::array<native::int_batch, one::size> registers{};
    for (native::int_batch& each : registers) each = seeded<one>(rng, -1000, 1000).at[0];
    CHECK(bytes_of(largest_of_each<portable, one::size>(registers.data())) ==
          bytes_of(largest_of_each<native, one::size>(registers.data())));
}

}  // namespace portable_lanes_test
#endif
