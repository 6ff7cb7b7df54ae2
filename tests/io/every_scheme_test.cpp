#include <doctest/doctest.h>

#include <cstddef>
#include <string>
#include <vector>
#include <xquant/xquant.hpp>

#include "io/jobs.hpp"

namespace files {

TEST_CASE("every convention and format goes through a file as through memory") {
    const folder here;
    const xq::shape extents{421, 347};  // several slabs, and rows that end inside a byte and a group
    const std::vector<float> x = noise(extents.size());
    const auto source = here.write("a.safetensors", safetensors({{"w", "F32", "421,347", bytes_of(x)}}));
    const auto small = here / "b.safetensors";
    for (const std::string text :
         {"uint8,convention=pytorch", "int8,asymmetric,convention=tflite,channel=1", "int4,convention=paddle",
          "int8,convention=paddle_linear,tensor", "levels23,convention=openvino,group=50", "int3,convention=openvino",
          "int4,group=32,stochastic=7", "fp8_e4m3,block=128x128", "fp8_e5m2,non_saturating,stochastic=1,scale=bf16",
          "fp6_e3m2,ties=away", "fp4,group=16,scale=f16", "mxfp8_e4m3", "mxfp6_e2m3", "mxfp4_e2m1", "mxint8",
          "nf4,group=64", "book=-1:-0.1:0.3:1.5:2,mse", "binary", "ternary,tensor"}) {
        CAPTURE(text);
        const xq::descriptor scheme = as(text).scheme;
        const auto q = xq::compress(scheme, xq::view{x, extents}).value();
        std::vector<float> y(x.size());
        REQUIRE(xq::decompress(q, y).ok());

        const auto report = require_ok(xq::compress_file(source, small, as(text), on_threads(3)));
        CHECK((bytes_by_name(small).at("w") == bytes_of(std::vector(q.bytes().begin(), q.bytes().end()))));
        CHECK(require_ok(xq::inspect_file(small)).contents.tensors.at(0).encoding->scheme == scheme);
        CHECK(require_ok(xq::compare_files(source, small)).total.loss.sqnr() == doctest::Approx{report.loss.sqnr()});
        require_ok(xq::decompress_file(small, small, {}, on_threads(2)));
        CHECK((bytes_by_name(small).at("w") == bytes_of(y)));
    }
}

}  // namespace files
