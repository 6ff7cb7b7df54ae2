// Replays what tests/oracles/record.py saved from other frameworks. That script describes the format.
#include <doctest/doctest.h>

#include <xquant/freestanding.hpp>
#include <xquant/host/scheme_text.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

namespace recorded {
namespace {

using integers = std::vector<std::int64_t>;

struct record {
    std::string kind;
    std::string subject;  // a scheme or a type
    std::map<std::string, integers> arrays;

    template <class T>
    [[nodiscard]] std::vector<T> get(const std::string& name) const {
        std::vector<T> elements;
        for (const std::int64_t element : arrays.at(name)) {
            if constexpr (std::is_same_v<T, float>) {
                elements.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(element)));
            } else {
                elements.push_back(static_cast<T>(element));
            }
        }
        return elements;
    }

    // The index of the first element that differs in any bit, or -1.
    template <class T>
    [[nodiscard]] std::ptrdiff_t first_difference(const std::string& name, const std::vector<T>& actual) const {
        const std::vector<T> expected = get<T>(name);
        REQUIRE(actual.size() == expected.size());
        for (std::size_t i = 0; i < actual.size(); ++i) {
            using bytes = std::array<std::byte, sizeof(T)>;
            if (std::bit_cast<bytes>(actual[i]) != std::bit_cast<bytes>(expected[i])) {
                return static_cast<std::ptrdiff_t>(i);
            }
        }
        return -1;
    }

    [[nodiscard]] xq::shape shape() const { return xq::shape{arrays.at("shape")}; }

    [[nodiscard]] xq::descriptor scheme() const {
        const auto parsed = xq::parse_scheme(subject);
        REQUIRE(parsed.ok());
        return parsed.value();
    }
};

std::vector<record> read(const std::string& path) {
    std::ifstream file{path};
    std::vector<record> records;
    bool in_record = false;
    for (std::string line; std::getline(file, line);) {
        std::istringstream words{line};
        std::string name;
        if (!(words >> name) || name == "#") {
            in_record = false;
        } else if (in_record) {
            integers& array = records.back().arrays[name];
            for (std::int64_t element = 0; words >> std::hex >> element;) array.push_back(element);
            REQUIRE(words.eof());
        } else {
            records.emplace_back().kind = name;
            words >> records.back().subject;
            in_record = true;
        }
    }
    return records;
}

template <class Code, class Given = xq::params_view, class Second = std::int32_t>
void replay_quantize(const record& r) {
    const auto x = r.get<float>("x");
    const auto firsts = r.get<float>("scales");
    const auto seconds = r.get<Second>("zero_points");
    const Given params{firsts, seconds};
    std::vector<Code> codes(x.size());
    std::vector<float> restored(x.size());
    std::vector<float> faked(x.size());

    REQUIRE(xq::quantize(r.scheme(), xq::view{x, r.shape()}, params, codes).ok());
    REQUIRE(xq::dequantize(r.scheme(), xq::view{codes, r.shape()}, params, restored).ok());
    REQUIRE(xq::fake_quantize(r.scheme(), xq::view{x, r.shape()}, params, faked).ok());
    CHECK(r.first_difference("codes", codes) == -1);
    CHECK(r.first_difference("y", restored) == -1);
    CHECK(r.first_difference("y", faked) == -1);
}

template <class Half>
void replay_convert(const record& r) {
    std::vector<std::uint16_t> bits;
    std::vector<float> widened;
    for (const float x : r.get<float>("x")) {
        bits.push_back(Half{x}.bits);
        widened.push_back(static_cast<float>(Half{x}));
    }
    CHECK(r.first_difference("bits", bits) == -1);
    CHECK(r.first_difference("y", widened) == -1);
}

void replay_compress(const record& r) {
    const auto x = r.get<float>("x");
    std::vector<std::byte> bytes(xq::layout_of(r.scheme(), r.shape()).value().bytes(), std::byte{0xA5});
    std::vector<float> restored(x.size());

    REQUIRE(xq::compress_into(r.scheme(), xq::view{x, r.shape()}, bytes).ok());
    REQUIRE(xq::decompress(xq::quantized_view<xq::descriptor>{r.scheme(), bytes, r.shape()}, restored).ok());
    CHECK(r.first_difference("bytes", bytes) == -1);
    CHECK(r.first_difference("y", restored) == -1);
}

std::vector<float> values_of(const record& r, const std::vector<std::byte>& bytes) {
    std::vector<float> restored(r.shape().size());
    REQUIRE(xq::decompress(xq::quantized_view<xq::descriptor>{r.scheme(), bytes, r.shape()}, restored).ok());
    return restored;
}

void replay_decompress(const record& r) {
    CHECK(r.first_difference("y", values_of(r, r.get<std::byte>("bytes"))) == -1);
}

void replay_approximate(const record& r) {
    const auto x = r.get<float>("x");
    const auto squared_error = [&](const std::vector<std::byte>& bytes) {
        float sum = 0;
        for (std::size_t i = 0; const float y : values_of(r, bytes)) {
            const float miss = y - x[i++];
            sum += miss * miss;
        }
        return sum;
    };
    const auto theirs = r.get<std::byte>("bytes");
    std::vector<std::byte> ours(theirs.size());
    REQUIRE(xq::compress_into(r.scheme(), xq::view{x, r.shape()}, ours).ok());
    CHECK(squared_error(ours) <= squared_error(theirs));
}

using replay = void(const record&);

replay* replay_for(const record& r) {
    if (r.kind == "compress") return replay_compress;
    if (r.kind == "decompress") return replay_decompress;
    if (r.kind == "approximate") return replay_approximate;
    if (r.kind == "convert" && r.subject == "f16") return replay_convert<xq::f16>;
    if (r.kind == "convert" && r.subject == "bf16") return replay_convert<xq::bf16>;
    REQUIRE(r.kind == "quantize");
    const xq::descriptor scheme = r.scheme();
    if (scheme.convention == xq::convention_kind::openvino)
        return replay_quantize<std::uint8_t, xq::limits_view, float>;
    if (scheme.convention >= xq::convention_kind::paddle) return replay_quantize<std::int8_t, xq::thresholds_view>;
    if (scheme.bits <= 8) return scheme.q_min < 0 ? replay_quantize<std::int8_t> : replay_quantize<std::uint8_t>;
    return scheme.q_min < 0 ? replay_quantize<std::int16_t> : replay_quantize<std::uint16_t>;
}

std::vector<std::string> paths() {
#ifdef XQUANT_RECORDED_FILES  // A board cannot list a folder.
    return {XQUANT_RECORDED_FILES};
#else
    std::vector<std::string> found;
    for (const auto& file : std::filesystem::directory_iterator{XQUANT_TESTS_DIR "/oracles/recorded"}) {
        if (file.path().extension() == ".txt") found.push_back(file.path().string());
    }
    return found;
#endif
}

TEST_CASE("recorded: codes, packed bytes and values equal other frameworks', bit for bit") {
    CHECK(!paths().empty());
    for (const std::string& path : paths()) {
        const std::vector<record> records = read(path);
        CHECK_MESSAGE(!records.empty(), path);
        for (const record& r : records) {
            INFO(path, ": ", r.kind, " ", r.subject);
            replay_for(r)(r);
        }
    }
}

}  // namespace
}  // namespace recorded
