// How files are cut into batches. The program's tests cover the matching of inputs and the conversions.
#include "xquant/io/sample_files.hpp"

#include <numeric>
#include <vector>

#include "io/files.hpp"
#include "xquant/graph/any_graph.hpp"

namespace sample_files_test {
namespace {

TEST_CASE("batches hold every sample once and in order, within the sizes that the model takes") {
    const files::folder here;
    for (std::size_t samples = 1; samples <= 9; ++samples) {
        std::vector<int> values(samples * 2);
        std::iota(values.begin(), values.end(), 0);
        REQUIRE(xq::save_npy(xq::tensor::over(values).reshaped({samples, 2}), here / "x.npy").ok());
        for (const auto& [least, most] : {std::pair<std::size_t, std::size_t>{0, 99}, {1, 1}, {4, 4}, {2, 3}}) {
            xq::any_graph g;
            g.input<float>("x", {g.symbol("n", least, most), 2});
            const auto source = xq::sample_files::open(g, {.inputs{here / "x.npy"}}).value();
            CHECK(source.sample_count() == samples);
            std::vector<int> seen;
            for (std::size_t index = 0; index < source.batch_count(); ++index) {
                const xq::batch fed = source.read(index).value();
                const std::size_t rows = fed.samples + fed.padding;
                CHECK(fed.inputs[0].shape() == xq::shape{rows, 2});
                CHECK((least <= rows && rows <= most && (fed.padding == 0 || rows == least)));
                CHECK(fed.inputs[0].values<float>().data()[rows * 2 - 1] ==
                      fed.inputs[0].values<float>().data()[fed.samples * 2 - 1]);
                const xq::tensor real = fed.without_padding(fed.inputs[0]);
                for (std::size_t i = 0; i < real.size(); ++i) seen.push_back(xq::detail::element_as<int>(real, i));
            }
            CHECK(seen == values);
            CHECK(!source.read(source.batch_count()).ok());
        }
    }
}

TEST_CASE("inputs that disagree on the batch size, or take no sample, are refused") {
    const files::folder here;
    const std::string file = here / "x.npy";
    REQUIRE(xq::save_npy(xq::tensor::over(files::noise(6)), file).ok());
    for (const int rows : {3, 0}) {
        xq::any_graph g;
        g.input<float>("a", {2});
        g.input<float>("b", {rows});
        CHECK(xq::sample_files::open(g, {.inputs{file, file}}).status().message() ==
              doctest::Contains("no number of them fits input \"b\""));
    }
}

TEST_CASE("a few bytes cannot stand for countless samples, or for a batch of gigabytes") {
    const files::folder here;
    const auto open = [&](const std::string& npy, const xq::dims& wanted) {
        xq::any_graph g;
        g.input<float>("x", wanted);
        return xq::sample_files::open(g, {.inputs{here.write("x.npy", npy)}});
    };
    CHECK(open(files::npy("'<f4'", "1000000000000, 0", ""), {1, 0}).status().message().ends_with("samples are empty"));
    CHECK(open(files::npy("'<f4'", "1,", "1234"), {1 << 30}).value().read(0).status().message() ==
          doctest::Contains("too few samples to fill a batch"));
}

}  // namespace
}  // namespace sample_files_test
