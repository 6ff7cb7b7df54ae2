// `finetune`, from files to a file.
#include <nlohmann/json.hpp>

#include "cli/models.hpp"

namespace program::finetune_test {
namespace {

// A layer, and 8 samples whose class is the place of their one large value.
class one_layer : public files::folder {
public:
    explicit one_layer(const xq::operation& last = xq::ops::softmax{}) {
        xq::any_graph g;
        const auto w = g.constant("w", array_of({4, 4}, files::noise(16, 1)));
        g.output("y", g.apply(last, g.apply(xq::ops::matmul{}, g.input<float>("x", {3, 4}), w)));
        save(*this / "m.onnx", g);
        std::vector<float> x(32);
        for (std::size_t i = 0; i < 8; ++i) x[4 * i + i % 4] = 1;
        save(*this / "x.npy", array_of({8, 4}, x));
        save(*this / "y.npy", xq::tensor::copy_of(std::vector<std::uint8_t>{0, 1, 2, 3, 0, 1, 2, 3}));
    }

    [[nodiscard]] outcome finetune(const std::vector<std::string>& more) const {
        std::vector<std::string> all{"finetune", "m.onnx", "q.onnx", "--input", "x.npy", "--labels", "y.npy"};
        all.insert(all.end(), more.begin(), more.end());
        return run(*this, all);
    }
};

TEST_CASE("finetune trains a model of a fixed batch size, and reports the loss") {
    const one_layer here;
    const auto report = nlohmann::json::parse(
        here.finetune({"--epochs", "20", "--batch", "4", "--learning-rate", "0.2", "--json"}).out);
    CHECK(report["steps"] == 40);
    CHECK(report["trained_loss"].get<double>() < report["calibrated_loss"].get<double>() / 2);
    CHECK(xq::load_onnx(here / "q.onnx").value().count<xq::ops::dequantize_linear>() >= 2);
    CHECK(here.finetune({"--seed", "0", "--weights", "int4"}).out.starts_with("epoch 1: loss "));
}

TEST_CASE("finetune gives the layers that an override matches their own weights") {
    const one_layer here;
    const auto has_int4_codes = [&] {
        const xq::graph g = xq::load_onnx(here / "q.onnx").value();
        return std::ranges::any_of(g.constants(),
                                   [&](xq::value_id each) { return g.element(each) == xq::element_type::int4; });
    };
    CHECK(here.finetune({"--override", "w=int4"}).err == "");
    CHECK(has_int4_codes());
    CHECK(here.finetune({"--override", "v=int4"}).failed_with(1, "override \"v\" matches no"));
    CHECK(here.finetune({}).status == 0);
    CHECK_FALSE(has_int4_codes());
    CHECK(here.finetune({"--override", "w"}).failed_with(2, "write GLOB=SCHEME"));
}

TEST_CASE("finetune names what stops it, and writes no model") {
    const one_layer here;
    CHECK(here.finetune({"--learning-rate", "0"}).failed_with(2, "--learning-rate"));
    CHECK(here.finetune({"--seed", "-1"}).failed_with(2, "--seed"));
    CHECK(here.finetune({"--learning-rate", "1e38", "--epochs", "9"}).failed_with(1, "diverged"));
    save(here / "y.npy", xq::tensor::copy_of(std::vector<std::int32_t>{0, 1, 2, 3, 0, 4, 2, 3}));
    CHECK(here.finetune({}).failed_with(1, "sample 5 has the label 4"));
    CHECK_FALSE(std::filesystem::exists(here / "q.onnx"));
    const one_layer stepped{xq::ops::floor{}};
    CHECK(stepped.finetune({}).failed_with(1, "(Floor): the operator has no gradient"));
    CHECK_FALSE(std::filesystem::exists(stepped / "q.onnx"));
}

}  // namespace
}  // namespace program::finetune_test
