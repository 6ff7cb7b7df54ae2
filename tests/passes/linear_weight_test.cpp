#include "xquant/passes/weights/linear_weight.hpp"

#include <doctest/doctest.h>

#include <random>
#include <vector>

#include "xquant/graph/session.hpp"
#include "xquant/host/scheme_text.hpp"

namespace linear_weight_test {
namespace {

xq::tensor decoded(const xq::detail::linear_tensor& stored) {
    xq::any_graph g;
    g.output("w", xq::detail::add_decoder(g, "w", stored));
    const auto outputs = xq::evaluate(g);
    REQUIRE_MESSAGE(outputs.ok(), outputs.status().message());
    return outputs.value()[0];
}

TEST_CASE("a stored weight decodes to what its scheme fakes") {
    std::mt19937 random{5};
    std::vector<float> values(std::size_t{3} * 5 * 35);
    for (float& value : values) value = static_cast<float>(random() % 2001) / 700 - 1;
    const xq::tensor weight = xq::tensor::over(xq::view{values, {3, 5, 35}});
    for (const char* text :
         {"int8", "int8,tensor", "uint8,channel=2", "int4,group=8", "uint4,symmetric,group=32",
          "uint3,group=2,scale=f16", "int2,channel=1", "int12", "uint16,block=2x4", "int5,block=5x35", "fp8_e4m3",
          "fp8_e5m2,tensor", "mxfp4_e2m1", "mxint8", "int4,group=1", "int8,group=64"}) {
        CAPTURE(text);
        const auto scheme = xq::parse_scheme(text);
        REQUIRE_MESSAGE(scheme.ok(), scheme.status().message());
        const xq::tensor faked = xq::tensor::allocate(xq::element_type::float32, weight.shape());
        REQUIRE(xq::fake_quantize(scheme.value(), weight.values<float>(), faked.writable<float>()).ok());
        CHECK(decoded(xq::detail::to_linear(scheme.value(), weight).value()) == faked);
    }
    for (const char* text : {"nf4", "q4_0", "fp6_e2m3", "uint8,convention=openvino"})
        CHECK_FALSE(xq::detail::to_linear(xq::parse_scheme(text).value(), weight).ok());
}

TEST_CASE("a weight is stored with given scales") {
    const std::vector<float> values{1, -2, 3, 100};
    const std::vector<float> scales{1, 0.5F};
    const std::vector<float> expected{1, -2, 3, 3.5F};
    const xq::tensor weight = xq::tensor::over(xq::view{values, {2, 2}});
    const auto stored = xq::detail::to_linear(xq::parse_scheme("int4").value(), weight, {scales});
    CHECK(decoded(stored.value()) == xq::tensor::over(xq::view{expected, {2, 2}}));
}

}  // namespace
}  // namespace linear_weight_test
