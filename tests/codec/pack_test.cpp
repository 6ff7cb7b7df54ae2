#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <vector>
#include <xquant/codec/selection/select_microkernel.hpp>

#include "codec/reference.hpp"
#include "support/values.hpp"

namespace pack_test {

namespace loops = xq::detail;

// Both buffers are no longer than they need be, so that AddressSanitizer sees a step too far.
template <int Width>
void check_codes(int bits, bool is_signed, std::size_t first, std::size_t count, test::random_generator& rng) {
    std::vector<std::int32_t> codes(first + count);
    for (std::int32_t& code : codes) code = rng.between(0, (1 << bits) - 1) - (is_signed ? 1 << (bits - 1) : 0);
    std::vector<std::byte> grown;
    reference::append_packed(grown, codes, bits);
    const std::vector<std::byte> packed(grown.begin(), grown.end());

    std::vector<std::byte> fields(count * Width / 8);
    loops::pick<loops::unpack_loop<Width>>()(packed.data(), first, count, bits, is_signed, fields.data(), nullptr);
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < count; ++i)
        wrong += loops::load_field<std::int32_t>({Width, is_signed}, fields.data(), i) != codes[first + i] ? 1U : 0U;
    INFO(bits, " bits, ", count, " from ", first);
    REQUIRE(wrong == 0);

    // Packed again among other codes, which must stay.
    std::vector<std::int32_t> others(first + count + 150);
    for (std::int32_t& code : others) code = rng.between(0, (1 << bits) - 1);
    std::vector<std::byte> found;
    reference::append_packed(found, others, bits);
    loops::pick<loops::pack_loop<Width>>()(fields.data(), count, bits, found.data(), first);
    for (std::size_t i = first; i < first + count; ++i) others[i] = codes[i];
    std::vector<std::byte> expected;
    reference::append_packed(expected, others, bits);
    REQUIRE(found == expected);
}

TEST_CASE("codes of every width are unpacked from any place, and packed into it") {
    test::random_generator rng{6};
    for (int bits = 1; bits < 16; ++bits) {
        for (int round = 0; round < 40 && bits != 8; ++round) {
            const std::size_t first = round < 2 ? 0 : rng.below(200);
            (bits < 8 ? check_codes<8> : check_codes<16>)(bits, round % 2 == 0, first, 1 + rng.below(400), rng);
        }
    }
}

}  // namespace pack_test
