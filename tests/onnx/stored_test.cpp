// The file in stored/ was written with version 1 of the domain `xquant` and is never made again: every later release
// must run it. It takes no input, and the second half of its outputs are the values of the first. A new operator goes
// into a new file.
#include <cmath>
#include <filesystem>

#include "onnx/protos.hpp"
#include "xquant/passes/quantizing/observe_outputs.hpp"

namespace protos::stored {

const files::path folder = files::path{XQUANT_TESTS_DIR} / "onnx/stored";

// Floats are summed in another order on another instruction set.
bool same(const xq::tensor& got, const xq::tensor& expected) {
    if (got.type() != type::float32 || got.type() != expected.type() || got.shape() != expected.shape())
        return got == expected;
    const floats a = floats_of(got);
    const floats b = floats_of(expected);
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (!(std::abs(a[i] - b[i]) <= 1e-5F)) return false;
    }
    return true;
}

TEST_CASE("stored models hold each of our own operators, and give the same values as ever") {
    string all_bytes;
    for (const auto& entry : std::filesystem::directory_iterator{folder}) {
        all_bytes += files::read(entry.path());
        const xq::graph g = require_ok(xq::load_onnx(entry.path()));
        const std::vector<xq::tensor> outputs = require_ok(xq::evaluate(g, {}));
        const std::size_t half = outputs.size() / 2;
        CHECK(half != 0);
        for (std::size_t i = 0; i < half; ++i) {
            CAPTURE(g.output_name(i));
            CHECK(g.output_name(half + i) == g.output_name(i) + " expected");
            CHECK(same(outputs[i], outputs[half + i]));
        }
    }
    for (const xq::detail::op_maker& maker : xq::detail::makers_of<xq::graph::operators>) {
        CAPTURE(maker.name);
        CHECK((maker.facts->domain != xq::own_domain || has(all_bytes, field(4, string{maker.name}))));
    }
    CHECK(xq::recorded_threshold(require_ok(xq::load_onnx(folder / "own_operators.onnx")), "conv") == 1.5F);
}

TEST_CASE("our own operators of a later version are carried, and refuse to run") {
    string bytes = files::read(folder / "own_operators.onnx");
    const string version_one = opset("xquant", 1);
    bytes.replace(bytes.rfind(version_one), version_one.size(), opset("xquant", 2));
    const xq::graph later = load(bytes);
    CHECK(has(xq::evaluate(later, {}).status().message(), "it is of a later version of xquant"));
    CHECK(has(save(later), opset("xquant", 2)));
}

}  // namespace protos::stored
