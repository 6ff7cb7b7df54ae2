// `eval`, on a model whose scores are its input.
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>
#include <random>

#include "cli/models.hpp"

namespace program::eval_test {
namespace {

using nlohmann::json;

outcome evaluated(const xq::any_graph& g, const xq::tensor& scores, const xq::tensor& labels,
                  const std::string& option = "--json") {
    const files::folder here;
    save(here / "m.onnx", g);
    save(here / "x.npy", scores);
    save(here / "labels.npy", labels);
    return run(here, {"eval", "m.onnx", "--input", "x.npy", "--labels", "labels.npy", option});
}

TEST_CASE("eval counts each sample once, whatever the batch size") {
    // Each row is a permutation, and its label is the class whose place is the row's number modulo 8.
    constexpr std::size_t samples = 41;
    std::minstd_rand random{1};
    floats scores;
    std::vector<int> labels;
    for (std::size_t i = 0; i < samples; ++i) {
        floats row{0, 1, 2, 3, 4, 5, 6, 7};
        std::shuffle(row.begin(), row.end(), random);
        labels.push_back(static_cast<int>(std::ranges::find(row, static_cast<float>(7 - i % 8)) - row.begin()));
        scores.insert(scores.end(), row.begin(), row.end());
    }
    const xq::tensor x = array_of({samples, 8}, scores);
    const xq::tensor wanted = array_of({samples}, labels);
    for (const xq::dims& extents : {xq::dims{{}, 8}, {1, 8}, {4, 8}, {64, 8}, {8}}) {
        const json report = json::parse(evaluated(echo(extents), x, wanted).out);
        CHECK(report["samples"] == samples);
        CHECK(report["classes"] == 8);
        CHECK(report["top1_hits"] == 6);
        CHECK(report["top5_hits"] == 26);
        CHECK(report["top1"] == 6.0 / samples);
        CHECK(report["seconds"] > 0);
    }
    CHECK(evaluated(echo({4, 8, 1, 1}), x.reshaped({samples, 8, 1, 1}), wanted.reshaped({samples, 1}), "--as-is")
              .out.starts_with("top-1: 14.63% (6 of 41)\ntop-5: 63.41% (26 of 41)\n41 samples in "));
}

TEST_CASE("eval gives no hit for a tie or a NaN") {
    constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    const floats scores{0,   0,   0, 0, 0, 0,   // no hit
                        9,   9,   0, 0, 0, 0,   // among the first five
                        nan, 0,   0, 0, 0, 0,   // no hit
                        9,   nan, 0, 0, 0, 0,   // among the first five
                        1,   1,   1, 1, 1, 0,   // among the first five
                        9,   0,   0, 0, 0, 0};  // first
    const xq::tensor labels = array_of({6}, floats(6));
    const json report = json::parse(evaluated(echo({{}, 6}), array_of({6, 6}, scores), labels).out);
    CHECK(report["top1_hits"] == 1);
    CHECK(report["top5_hits"] == 4);
    CHECK(report["ties"] == 3);
    CHECK(report["samples_with_nan"] == 2);
}

TEST_CASE("eval refuses labels and scores that are none") {
    const xq::tensor x = array_of({2, 3}, floats{1, 2, 3, 4, 5, 6});
    const auto refuses = [&](const xq::tensor& labels, const std::string& cause) {
        return evaluated(echo({{}, 3}), x, labels).failed_with(1, "labels.npy: " + cause);
    };
    CHECK(refuses(array_of<int>({2}, {0, 3}), "sample 1 has the label 3, but the model's classes are 0 to 2"));
    CHECK(refuses(array_of<int>({2}, {-1, 0}), "sample 0 has the label -1"));
    CHECK(refuses(array_of({2}, floats{0, 0.5F}), "holds float32 values that int64 cannot hold"));
    CHECK(refuses(array_of<int>({3}, {0, 0, 0}), "is int32[3], but must hold one class number for each of 2 samples"));
    CHECK(refuses(x, "is float32[2, 3], but must hold"));

    const xq::tensor zeros = array_of<int>({2}, {0, 0});
    CHECK(evaluated(echo({{}, 3}), x, zeros, "--scores=z").failed_with(1, R"(m.onnx: has no output "z")"));
    CHECK(evaluated(echo({{}, 1}), array_of({2, 1}, floats{1, 2}), zeros).failed_with(1, "two classes or more"));
    CHECK(evaluated(echo({{}, 2, 2}), array_of({2, 2, 2}, floats(8)), zeros).failed_with(1, "it is float32[2, 2, 2]"));
}

}  // namespace
}  // namespace program::eval_test
