// The wire format, and tensors in each way that a file may store them.
#include <limits>

#include "onnx/protos.hpp"

namespace protos::tensors {

xq::result<xq::tensor, xq::error> read(const string& bytes) {
    const files::folder here;
    return xq::load_onnx_tensor(here.write("t.pb", bytes));
}

string bytes_in(const xq::tensor& values) {
    return {reinterpret_cast<const char*>(values.bytes().data()), values.bytes().size()};
}

string packed(std::uint64_t place, const numbers& values) {
    string bytes;
    for (const std::int64_t value : values) bytes += varint(static_cast<std::uint64_t>(value));
    return field(place, bytes);
}

TEST_CASE("the wire writer spells fields as protobuf's guide does, and borrows large ones") {
    xq::detail::wire_writer inner;
    inner.integer(1, 150);
    const std::vector<std::byte> large(5000, std::byte{'x'});
    inner.borrow(2, large);
    xq::detail::wire_writer outer;
    outer.integer(16, -2);
    outer.real(5, 1);
    outer.message(3, inner);
    outer.text(2, "testing");
    const string start{
        "\x80\x01\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01\x2d\0\0\x80\x3f\x1a\x8e\x27\x08\x96\x01\x12\x88\x27", 26};
    CHECK(outer.joined() == start + string(5000, 'x') + "\x12\x07testing");
    CHECK(outer.size() == outer.joined().size());
    CHECK(outer.pieces().at(1).data() == large.data());
}

TEST_CASE("raw data of every element type is read and written back") {
    for (int index = 1; index <= 26; ++index) {
        const auto element = static_cast<type>(index);
        if (element == type::string) continue;
        CAPTURE(index);
        const string raw((9 * xq::bits_of(element) + 7) / 8, '\1');
        const string stored = tensor("w", element, {3, 3}, field(9, raw));
        const xq::tensor values = require_ok(read(stored));
        CHECK(values.type() == element);
        CHECK(values.shape() == xq::shape{3, 3});
        CHECK(bytes_in(values) == raw);
        CHECK(one(one(save(load(model(field(5, stored)))), 7), 5) == stored);
    }
}

TEST_CASE("typed fields give the same bytes as raw data, packed or not") {
    struct sample {
        type element;
        std::int64_t count;
        std::uint64_t place;
        numbers stored;
        string bytes;
    };
    constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
    const std::vector<sample> samples{
        {type::int8, 2, 5, {-128, 7}, "\x80\x07"},
        {type::uint8, 2, 5, {255, 7}, "\xff\x07"},
        {type::int16, 1, 5, {-2}, "\xfe\xff"},
        {type::uint16, 1, 5, {0xABCD}, "\xcd\xab"},
        {type::int32, 1, 5, {-2}, "\xfe\xff\xff\xff"},
        {type::boolean, 2, 5, {1, 0}, {"\1\0", 2}},
        {type::float16, 1, 5, {0x3C01}, "\x01\x3c"},
        {type::bfloat16, 1, 5, {0xBF81}, "\x81\xbf"},
        {type::float8_e4m3fn, 2, 5, {0x7E, 0xFE}, "\x7e\xfe"},
        {type::int4, 9, 5, {0xE1, 0xC3, 0xA5, 0x87, 0x0F}, "\xe1\xc3\xa5\x87\x0f"},
        {type::uint2, 5, 5, {0xE4, 0x03}, "\xe4\x03"},
        {type::int64, 2, 7, {lowest, 1}, bytes_of(numbers{lowest, 1})},
        {type::uint32, 1, 11, {0xFFFFFFFE}, "\xfe\xff\xff\xff"},
        {type::uint64, 1, 11, {-1}, string(8, '\xff')},
    };
    for (const auto& [element, count, place, stored, bytes] : samples) {
        CHECK(bytes_in(require_ok(read(tensor("", element, {count}, packed(place, stored))))) == bytes);
        CHECK(bytes_in(require_ok(read(tensor("", element, {count}, each(place, stored))))) == bytes);
    }

    const string two = bytes_of(floats{1, -2.5F});
    const string doubles = bytes_of(std::vector{0.1, -3.0});
    CHECK(bytes_in(require_ok(read(tensor("", type::float32, {2}, field(4, two))))) == two);
    CHECK(bytes_in(require_ok(read(tensor("", type::float32, {2}, real(4, 1) + field(4, two.substr(4)))))) == two);
    CHECK(bytes_in(require_ok(read(tensor("", type::complex64, {}, field(4, two))))) == two);
    CHECK(bytes_in(require_ok(read(tensor("", type::float64, {2}, field(10, doubles))))) == doubles);
    CHECK(bytes_in(require_ok(read(field(10, doubles) + packed(1, {1, 1}) + number(2, 15)))) == doubles);
    CHECK(require_ok(read(tensor("", type::float32, {0, 4}, ""))).shape() == xq::shape{0, 4});
    CHECK(bytes_in(require_ok(read(tensor("", type::boolean, {2}, field(9, {"\x80\0", 2}))))) == string{"\1\0", 2});
}

TEST_CASE("raw data at any offset is aligned once it is read, from memory and from a file") {
    const floats large = files::noise(9000);
    const files::folder here;
    for (const string name : {"w", "w1", "w12", "w123"}) {
        const string bytes = model(weight(name, {1, -2.5F}) + weight("large", large) + weight("after", {3}));
        for (const xq::graph& g : {load(bytes), require_ok(xq::load_onnx(here.write("m.onnx", bytes)))}) {
            CHECK(reinterpret_cast<std::uintptr_t>(g.values(g.find(name)).bytes().data()) % 64 == 0);
            CHECK(floats_of(g.values(g.find(name))) == floats{1, -2.5F});
            CHECK(floats_of(g.values(g.find("large"))) == large);
            CHECK(floats_of(g.values(g.find("after"))) == floats{3});
        }
    }
}

TEST_CASE("strings are carried") {
    const string stored = tensor("words", type::string, {3}, each_text(6, {"one", "", {"t\0o", 3}}));
    CHECK(one(one(save(load(model(field(5, stored)))), 7), 5) == stored);
}

TEST_CASE("a sparse initializer runs as a dense one, and is saved sparse") {
    const auto sparse = [](const numbers& dims, const numbers& index_dims, const numbers& indices) {
        return field(15, field(1, each(1, {2}) + number(2, 1) + field(9, bytes_of(floats{5, 7})) + field(8, "w")) +
                             field(2, tensor("", type::int64, index_dims, each(7, indices))) + each(3, dims));
    };
    for (const string& stored : {sparse({2, 3}, {2}, {1, 5}), sparse({2, 3}, {2, 2}, {0, 1, 1, 2})}) {
        const xq::graph g = load(model(stored + output("w", typed({"2", "3"}))));
        CHECK(run(g, {}) == floats{0, 5, 0, 0, 0, 7});
        CHECK(has(save(g), stored));
    }
    CHECK(refusal(model(sparse({2, 3}, {2}, {1, 6}))) == "tensor \"w\": an index is outside its shape");
    CHECK(refusal(model(sparse({2, 3}, {2, 2}, {0, 3, 0, 0}))) == "tensor \"w\": an index is outside its shape");
    CHECK(refusal(model(sparse({2, 3}, {1}, {1}))) == "tensor \"w\": its indices do not go with its values");
    CHECK(has(refusal(model(sparse({2, 3}, {1, 4}, {0, 1, 1, 2}))), "its indices do not go with its values"));
    CHECK(refusal(model(sparse({2, 3}, {2}, {1, 1}))) == "tensor \"w\": its indices do not ascend");
    CHECK(has(refusal(model(sparse({1 << 20, 1 << 20}, {2}, {1, 2}))), "too large to hold as a dense tensor"));
}

TEST_CASE("a tensor that is not what it claims is refused by name") {
    const auto cause = [](type element, const numbers& dims, const string& rest) {
        return refusal(model(field(5, tensor("w", element, dims, rest))));
    };
    const string bad_shape = "tensor \"w\": the shape has a negative extent, over 8 axes or too many elements";
    CHECK(cause(type::float32, {2}, field(9, "1234")) == "tensor \"w\": its shape, [2], needs 8 bytes, and it has 4");
    CHECK(cause(type::int4, {3}, field(9, "123")) == "tensor \"w\": its shape, [3], needs 2 bytes, and it has 3");
    CHECK(has(cause(type::int64, {2}, each(7, {1, 2, 3})), "needs 2 numbers, and it has 3"));
    CHECK(has(cause(type::int64, {2}, each(5, {1, 2})), "needs 2 numbers, and it has 0"));
    CHECK(has(cause(type::float32, {1}, field(4, "1234") + field(4, "1234")), "needs 1 numbers, and it has 2"));
    CHECK(has(cause(type::float32, {1}, field(4, "123")), "is damaged at byte"));
    CHECK(has(cause(type::float32, {1LL << 50}, real(4, 1)), "needs 1125899906842624 numbers, and it has 1"));
    CHECK(has(cause(type::string, {1LL << 50}, field(6, "a")), "strings, and it has 1"));
    CHECK(cause(type::float32, {-1}, "") == bad_shape);
    CHECK(cause(type::float32, {1LL << 40, 1LL << 40}, "") == bad_shape);
    CHECK(cause(type::float32, numbers(9, 1), real(4, 1)) == bad_shape);
    CHECK(cause(type::undefined, {}, "") == "tensor \"w\": its element type, 0, is unknown");
    CHECK(cause(type::float32, {}, number(2, 257)) == "tensor \"w\": its element type, 257, is unknown");
    CHECK(has(cause(type::float32, {}, field(3, "")), "segments"));
    CHECK(has(read("version https://git-lfs.github.com/spec/v1\n").status().message(),
              "t.pb: is not an ONNX tensor but"));
}

}  // namespace protos::tensors
