// Embedding tables: the two codings, and the look-up.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <set>
#include <vector>
#include <xquant/xquant.hpp>

#include "codec/samples.hpp"
#include "support/values.hpp"

namespace embedding_test {

using floats = std::vector<float>;
using table = xq::quantized<xq::descriptor>;

struct coded {
    std::vector<int> codes;
    float threshold;
    std::size_t clipped;
    floats decoded;
};

coded by_abs_max(int bits, const floats& w, float threshold = FLT_MAX) {
    const auto scheme = bits == 8 ? xq::describe<xq::embedding_scheme<8>>() : xq::describe<xq::embedding_scheme<16>>();
    table q = table::with_shape({w.size()}, scheme).value();
    coded made{{}, 0, xq::compress_embedding(w, q, threshold).value(), floats(w.size())};
    made.threshold = q.scales()[0];
    for (std::size_t i = 0; i < w.size(); ++i) made.codes.push_back(q.code(i));
    REQUIRE(xq::decompress(q, made.decoded).ok());
    return made;
}

struct logged {
    explicit logged(const floats& w) : codes(w.size()), decoded(w.size()) {
        entries = xq::compress_log(w, codes, dictionary).value();
        REQUIRE(xq::look_up_rows({{codes, {1, w.size()}}, dictionary}, std::array{0}, decoded).ok());
    }

    std::vector<std::int8_t> codes;
    std::array<float, 128> dictionary{};
    std::size_t entries = 0;
    floats decoded;
};

TEST_CASE("abs-max clips a table only on request, and says how many values") {
    CHECK(by_abs_max(8, {0.4F, -0.8F, 0.1F, 0}).codes == std::vector{64, -127, 16, 0});
    const coded clipped = by_abs_max(8, {0.4F, -0.8F, 0.1F, 0}, 0.5F);
    CHECK(clipped.codes == std::vector{102, -127, 25, 0});
    CHECK((clipped.clipped == 1 && clipped.threshold == 0.5F));
    CHECK(by_abs_max(8, {0.4F, -0.8F}, 5).threshold == 0.8F);

    floats w = test::make_normal_values(20000);
    w[7] = 1000;
    const coded whole = by_abs_max(8, w);
    CHECK((whole.clipped == 0 && whole.decoded[7] == 1000));
}

TEST_CASE("abs-max gives zeros for zeros, and never wraps") {
    CHECK(by_abs_max(8, floats(70)).decoded == floats(70));
    CHECK(by_abs_max(16, {1, -1, 0.5F}).codes == std::vector{32767, -32767, 16384});
    CHECK(by_abs_max(16, {FLT_MAX, -FLT_MAX}).decoded == floats{FLT_MAX, -FLT_MAX});
    CHECK(by_abs_max(8, {FLT_MAX, -FLT_MAX}, 1e-30F).codes == std::vector{127, -127});
    CHECK(by_abs_max(8, {1e-42F, -1e-42F}).codes == std::vector{127, -127});
}

TEST_CASE("abs-max divides before it multiplies, as PaddleSlim does") {
    test::random_generator rng{11};
    for (const int bits : {8, 16}) {
        for (const std::size_t size : {1U, 33U, 2049U, 4200U}) {
            const int reach = (1 << (bits - 1)) - 1;
            floats w(size, 9);
            for (std::size_t i = 1; i < size; ++i)
                w[i] = test::near_a_tie(rng, 0.3F / static_cast<float>(reach), reach + reach / 8);
            const coded made = by_abs_max(bits, w, 0.3F);
            std::vector<int> wanted;
            for (const float value : w) {
                const float position = std::clamp(value, -0.3F, 0.3F) / 0.3F * static_cast<float>(reach);
                wanted.push_back(static_cast<int>(std::nearbyint(position)));
            }
            CHECK(made.codes == wanted);
            const auto beyond = std::ranges::count_if(w, [](float value) { return std::fabs(value) > 0.3F; });
            CHECK(made.clipped == static_cast<std::size_t>(beyond));
        }
    }
}

TEST_CASE("a table with a wrong setting, size or value writes nothing") {
    const floats w{1, 2, test::infinity};
    const floats sound{1, 2, 3};
    std::vector<std::byte> bytes(7);
    const auto why = [&](int bits, const floats& values, float threshold) {
        return xq::compress_embedding_into(bits, values, bytes, threshold).status().code();
    };
    CHECK(why(4, sound, 1) == xq::errc::invalid_setting);
    for (const float threshold : {0.0F, -1.0F, test::nan}) CHECK(why(8, sound, threshold) == xq::errc::invalid_setting);
    CHECK(why(16, sound, 1) == xq::errc::buffer_too_small);
    CHECK(why(8, w, 1) == xq::errc::non_finite);
    CHECK(bytes == std::vector<std::byte>(7));
    table other = table::with_shape({3}, samples::scheme("int8,tensor")).value();
    CHECK(xq::compress_embedding(sound, other).status().code() == xq::errc::invalid_scheme);

    std::vector<std::int8_t> codes(3);
    std::array<float, 128> dictionary{};
    CHECK(xq::compress_log(w, codes, dictionary).status().index() == 2);
    CHECK(xq::compress_log(floats(4), codes, dictionary).status().code() == xq::errc::shape_mismatch);
    CHECK((codes == std::vector<std::int8_t>(3) && dictionary == std::array<float, 128>{}));
}

TEST_CASE("log coding keeps the first entry for zero") {
    const logged made{{0.5F, -3, 1}};
    CHECK(made.entries == 4);
    CHECK(made.dictionary == std::array<float, 128>{0, 0.5F, 1, 3.0844216F});
    CHECK(made.codes == std::vector<std::int8_t>{1, -125, 2});
    CHECK(made.decoded == floats{0.5F, -3.0844216F, 1});
    CHECK(logged{{0, -0.0F}}.codes == std::vector<std::int8_t>{0, 0});
    CHECK(logged{{FLT_MAX, -0x1p-149F, 0, 0x1p-130F}}.decoded == floats{FLT_MAX, -0x1p-149F, 0, 0x1p-130F});
}

TEST_CASE("log coding keeps the 127 largest magnitudes, and takes smaller values to the least or to zero") {
    test::random_generator rng{12};
    floats w(2100);
    for (float& value : w) {  // halfway between two magnitudes, or beside that
        const float halfway = std::exp2((static_cast<float>(rng.between(-150, 20)) + 0.5F) / 8);
        const float beside = std::nextafter(halfway, halfway * static_cast<float>(rng.between(0, 2)));
        value = beside * static_cast<float>(rng.between(-1, 1));
    }
    const auto rounded = [](float value) {
        return std::exp2(std::nearbyint(8 * std::log2(std::fabs(value) * 1.0)) / 8);
    };
    std::set<double> magnitudes;
    for (const float value : w) magnitudes.insert(rounded(value));
    const double least = *std::prev(magnitudes.end(), 127);

    const logged made{w};
    CHECK(made.entries == 128);
    for (std::size_t i = 0; i < w.size(); ++i) {
        const double wanted = std::fabs(w[i]) < least / 2 ? 0 : std::max(rounded(w[i]), least);
        REQUIRE(made.decoded[i] == std::copysign(static_cast<float>(wanted), w[i]));
        REQUIRE((wanted != 0 || made.codes[i] == 0));
        REQUIRE((wanted <= least || std::fabs(made.decoded[i] / w[i] - 1) <= 0.0443F));
    }
}

TEST_CASE("a look-up gives the rows that decompress does, in any scheme") {
    const std::vector<std::int64_t> ids{4, 0, 1, 2, 2, 6, -1, 3};
    for (const char* text : {"int8", "uint3,group=8", "int4,channel=1", "fp8_e4m3,block=2x2", "q4_0"}) {
        const std::size_t width = text[0] == 'q' ? 64 : 37;
        const floats w = test::make_normal_values(7 * width);
        const table q = xq::compress(samples::scheme(text), xq::view{w, {7, width}}).value();
        floats all(w.size());
        floats rows(ids.size() * width, 9);
        REQUIRE(xq::decompress(q, all).ok());
        REQUIRE(xq::look_up_rows(q, xq::view{ids, {2, 4}}, xq::view{rows, {2, 4, width}}, -1).ok());
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const std::int64_t id = ids[i / width];
            REQUIRE(rows[i] == (id < 0 ? 0 : all[static_cast<std::size_t>(id) * width + i % width]));
        }
    }
}

TEST_CASE("a look-up checks its ids first, and a padding row is zeros") {
    const floats w{1, 2, 4, 8, 16, 32};
    const logged made{w};
    const xq::log_coded logs{{made.codes, {3, 2}}, made.dictionary};
    floats y(6, 9);
    for (const int wrong : {3, -1, INT_MIN}) {
        const xq::status refused = xq::look_up_rows(logs, std::array{0, 1, wrong}, y, 1);
        CHECK((refused.code() == xq::errc::out_of_range && refused.index() == 2));
    }
    CHECK(xq::look_up_rows(logs, std::array{0, 1}, y).code() == xq::errc::shape_mismatch);
    CHECK(y == floats(6, 9));
    CHECK(xq::look_up_rows(logs, std::vector<int>{}, floats{}).ok());

    std::vector<xq::f16> halves(6, xq::f16{9.0F});
    REQUIRE(xq::look_up_rows(logs, std::array<std::uint8_t, 3>{0, 1, 2}, halves, 1).ok());
    CHECK(floats(halves.begin(), halves.end()) == floats{1, 2, 0, 0, 16, 32});
}

}  // namespace embedding_test
