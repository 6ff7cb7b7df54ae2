// ONNX files for tests, put together and taken apart by code other than that under test. The numbers are onnx.proto's.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/files.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/io/onnx.hpp"

namespace protos {

using std::string;
using strings = std::vector<string>;
using numbers = std::vector<std::int64_t>;
using floats = std::vector<float>;
using type = xq::element_type;
using files::bytes_of;

inline string varint(std::uint64_t value) {
    string bytes;
    for (; value >= 128; value /= 128) bytes += static_cast<char>(value % 128 + 128);
    return bytes + static_cast<char>(value);
}
inline string number(std::uint64_t field, std::int64_t value) {
    return varint(field * 8) + varint(static_cast<std::uint64_t>(value));
}
inline string real(std::uint64_t field, float value) { return varint(field * 8 + 5) + files::bytes_of_one(value); }
inline string field(std::uint64_t place, const string& bytes) {
    return varint(place * 8 + 2) + varint(bytes.size()) + bytes;
}
inline string each(std::uint64_t place, const numbers& values) {
    string bytes;
    for (const std::int64_t value : values) bytes += number(place, value);
    return bytes;
}
inline string each_text(std::uint64_t place, const strings& values) {
    string bytes;
    for (const string& value : values) bytes += field(place, value);
    return bytes;
}
inline string entry(std::uint64_t place, const string& key, const string& value) {
    return field(place, field(1, key) + field(2, value));
}

inline string tensor(const string& name, type element, const numbers& dims, const string& rest) {
    return each(1, dims) + number(2, static_cast<std::int64_t>(element)) + (name.empty() ? "" : field(8, name)) + rest;
}
inline string tensor(const string& name, const numbers& dims, const floats& values) {
    return tensor(name, type::float32, dims, field(9, bytes_of(values)));
}

// A dimension is a number or a symbol.
inline string typed(const strings& dims, type element = type::float32) {
    string shape;
    for (const string& dim : dims) {
        const auto known = xq::detail::parse_integer<std::int64_t>(dim);
        shape += field(1, known ? number(1, *known) : field(2, dim));
    }
    return field(2, field(1, number(1, static_cast<std::int64_t>(element)) + field(2, shape)));
}

// Fields of a graph.
inline string input(const string& name, const string& rest = typed({"2"})) { return field(11, field(1, name) + rest); }
inline string output(const string& name, const string& rest = typed({"2"})) { return field(12, field(1, name) + rest); }
inline string value_info(const string& name, const string& rest) { return field(13, field(1, name) + rest); }
inline string weight(const string& name, const floats& values) {
    return field(5, tensor(name, {static_cast<std::int64_t>(values.size())}, values));
}
inline string node(const string& op, const strings& inputs, const strings& outputs, const string& rest = {}) {
    return field(1, each_text(1, inputs) + each_text(2, outputs) + field(4, op) + rest);
}

// Fields of a node.
inline string attribute(const string& name, std::int64_t kind, const string& value, const string& rest = {}) {
    return field(5, field(1, name) + value + number(20, kind) + rest);
}
inline string integer(const string& name, std::int64_t value) { return attribute(name, 2, number(3, value)); }
inline string scalar(const string& name, float value) { return attribute(name, 1, real(2, value)); }
inline string text(const string& name, const string& value) { return attribute(name, 3, field(4, value)); }
inline string integers(const string& name, const numbers& values) { return attribute(name, 7, each(8, values)); }
inline string body(const string& name, const string& graph) { return attribute(name, 5, field(6, graph)); }
inline string domain(const string& name) { return field(7, name); }

inline string opset(const string& name, std::int64_t version, std::uint64_t place = 8) {
    return field(place, field(1, name) + number(2, version));
}
inline string model(const string& graph, std::int64_t version = 17, const string& rest = {}, std::int64_t ir = 8) {
    return number(1, ir) + field(7, graph) + opset("", version) + rest;
}

// The values of the fields of one number: bytes as they are, and a varint in decimal.
inline strings all(std::string_view bytes, std::uint64_t place) {
    const auto take = [&](std::uint64_t size) {
        return string{std::exchange(bytes, bytes.substr(size)).substr(0, size)};
    };
    const auto take_varint = [&] {
        std::uint64_t value = 0;
        for (std::uint64_t unit = 1;; unit *= 128) {
            const auto byte = static_cast<unsigned char>(take(1).at(0));
            value += byte % 128U * unit;
            if (byte < 128) return value;
        }
    };
    strings found;
    while (!bytes.empty()) {
        const std::uint64_t key = take_varint();
        string value = key % 8 == 0 ? std::to_string(static_cast<std::int64_t>(take_varint()))
                                    : take(key % 8 == 2 ? take_varint() : 4);
        if (key / 8 == place) found.push_back(std::move(value));
    }
    return found;
}
inline string one(std::string_view bytes, std::uint64_t place) {
    const strings found = all(bytes, place);
    REQUIRE(found.size() == 1);
    return found.front();
}

// A graph's nodes, as "Clip(x,,high)[min max]>y ...".
inline string listing(const string& graph) {
    strings lines;
    for (const string& part : all(graph, 1)) {
        strings names;
        for (const string& held : all(part, 5)) names.push_back(one(held, 1));
        lines.push_back(one(part, 4) + "(" + xq::detail::join(all(part, 1), ",") + ")" +
                        (names.empty() ? "" : "[" + xq::detail::join(names, " ") + "]") + ">" +
                        xq::detail::join(all(part, 2), ","));
    }
    return xq::detail::join(lines, " ");
}

inline bool has(const string& bytes, const string& part) { return bytes.contains(part); }

template <class T>
T require_ok(xq::result<T, xq::error> outcome) {
    REQUIRE(outcome.status().message() == "");
    return std::move(outcome).value();
}

inline xq::graph load(const string& bytes) { return require_ok(xq::parse_onnx(bytes)); }
inline string refusal(const string& bytes) { return xq::parse_onnx(bytes).status().message(); }

// What is saved is a fixed point: it loads, and gives the same bytes again.
inline string save(const xq::any_graph& g) {
    string bytes = require_ok(xq::serialize_onnx(g));
    CHECK(require_ok(xq::serialize_onnx(load(bytes))) == bytes);
    return bytes;
}

inline xq::tensor filled(const xq::shape& extents, const floats& values) {
    return xq::tensor::copy_of(xq::view{values.data(), extents});
}
inline floats floats_of(const xq::tensor& values) {
    return {values.values<float>().begin(), values.values<float>().end()};
}
inline floats run(const xq::any_graph& g, const std::vector<xq::tensor>& inputs, std::size_t index = 0) {
    return floats_of(require_ok(xq::evaluate(g, inputs)).at(index));
}

}  // namespace protos
