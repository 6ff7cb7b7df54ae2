// `run`, and how arrays reach a model.
#include <nlohmann/json.hpp>

#include <cstdint>
#include <filesystem>
#include <limits>

#include "cli/models.hpp"

namespace program::run_test {
namespace {

using nlohmann::json;
using words = std::vector<std::string>;

words running(const words& more) {
    words all{"run", "m.onnx", "--output", "out"};
    all.insert(all.end(), more.begin(), more.end());
    return all;
}

xq::tensor result_of(const files::folder& here, const words& more) {
    output_of(here, running(more));
    return load(here / "out/output_0.npy");
}

// y = a - b - c, where c is 100 unless it is fed.
xq::any_graph difference() {
    xq::any_graph g;
    const xq::dims extents{g.symbol("n")};
    const auto a = g.input<float>("a", extents);
    const auto c = g.input("c", {xq::element_type::float32, {}}, xq::tensor::scalar(100.0F));
    const auto b = g.input<float>("b=1", extents);
    g.output("y", g.apply(xq::ops::sub{}, g.apply(xq::ops::sub{}, a, b), c));
    return g;
}

TEST_CASE("run gives every sample's result once, whatever the model's batch size") {
    const files::folder here;
    const xq::tensor x = array_of({7, 3}, files::noise(21));
    save(here / "x.npy", x);
    for (const auto& [rows, batches] : {std::pair<xq::dim, int>{{}, 1}, {1, 7}, {3, 3}, {7, 1}, {10, 1}}) {
        save(here / "m.onnx", echo({rows, 3}));
        const json report = json::parse(output_of(here, running({"--input", "x.npy", "--json", "--repeat", "2"})));
        CHECK(load(here / "out/output_0.npy") == x);
        CHECK(report["samples"] == 7);
        CHECK(report["batches"] == batches);
        CHECK(report["seconds"] > 0);
        CHECK(report["outputs"] ==
              json::parse(R"([{"name":"y","dtype":"float32","shape":[7,3],"file":"out/output_0.npy"}])"));
    }
    CHECK(run(here, running({"--input", "x.npy", "--batch", "2"})).failed_with(1, "takes batches of 10, not of 2"));
    save(here / "m.onnx", echo({3}));  // Each sample is a whole input.
    CHECK(result_of(here, {"--input", "x.npy"}) == x);
    CHECK(
        output_of(here, running({"--input", "x.npy", "--as-is"}))
            .starts_with("output  type     shape   file\ny       float32  [7, 3]  out/output_0.npy\n\n7 samples in "));
}

TEST_CASE("run feeds what fits in one piece, and joins only outputs that have the samples' axis") {
    const files::folder here;
    xq::any_graph g;
    g.output("sum", g.apply(xq::ops::reduce_sum{.keep_dims = false}, g.input<float>("x", {g.symbol("n"), 2})));
    save(here / "m.onnx", g);
    save(here / "x.npy", array_of({3, 2}, floats{1, 2, 3, 4, 5, 6}));
    CHECK(result_of(here, {"--input", "x.npy"}) == xq::tensor::scalar(21.0F));
    CHECK(result_of(here, {"--input", "x.npy", "--batch", "1"}) == array_of({3}, floats{3, 7, 11}));
    CHECK(
        run(here, running({"--input", "x.npy", "--batch", "2"})).failed_with(1, "\"sum\": it is [] for a batch of 2"));
    CHECK(load(here / "out/output_0.npy") == array_of({3}, floats{3, 7, 11}));
}

TEST_CASE("run takes a model without inputs") {
    const files::folder here;
    xq::any_graph g;
    g.output("y", g.apply(xq::ops::identity{}, g.constant("c", std::vector<std::int64_t>{4, 5})));
    save(here / "m.onnx", g);
    CHECK(result_of(here, {}) == array_of<std::int64_t>({2}, {4, 5}));
}

TEST_CASE("--memory-limit sets what a run may hold") {
    const files::folder here;
    xq::any_graph g;
    g.output("y", g.apply(xq::ops::relu{}, g.input<float>("x", {300'000})));
    save(here / "m.onnx", g);
    save(here / "x.npy", array_of({300'000}, floats(300'000, 1)));
    CHECK(run(here, running({"--input", "x.npy", "--memory-limit", "1"})).failed_with(1, "limit of 1048576 bytes"));
    CHECK(result_of(here, {"--input", "x.npy", "--memory-limit", "2"}) == load(here / "x.npy"));
}

TEST_CASE("inputs are matched by name, and the rest in order") {
    const files::folder here;
    save(here / "m.onnx", difference());
    save(here / "p.npy", array_of({2}, floats{10, 20}));
    save(here / "q=.NPY", array_of({2}, floats{1, 2}));
    save(here / "one.npy", xq::tensor::scalar(1.0));
    CHECK(result_of(here, {"--input", "p.npy", "--input", "q=.NPY"}) == array_of({2}, floats{-91, -82}));
    CHECK(result_of(here, {"--input", "b=1=p.npy", "q=.NPY"}) == array_of({2}, floats{-109, -118}));
    CHECK(result_of(here, {"--input", "p.npy", "q=.NPY", "c=one.npy", "--batch", "1"}) == array_of({2}, floats{8, 17}));
    output_of(here, {"run", "--input", "p.npy", "p.npy", "m.onnx", "--output", "made/for/it"});
    CHECK(load(here / "made/for/it/output_0.npy") == array_of({2}, floats{-100, -100}));
}

TEST_CASE("data that does not fit is refused by name, and nothing is written") {
    const files::folder here;
    save(here / "m.onnx", difference());
    save(here / "two.npy", array_of({2}, floats{1, 2}));
    save(here / "three.npy", array_of({3}, floats{1, 2, 3}));
    save(here / "none.npy", array_of({0}, floats{}));
    save(here / "cube.npy", array_of({1, 1, 2}, floats{1, 2}));
    here.write("cut.npy", files::read(here / "three.npy").substr(0, 130));
    const std::vector<std::pair<words, std::string>> cases{
        {{}, R"(input "a", float32[n], is not given)"},
        {{"--input", "two.npy"}, R"(input "b=1", float32[n], is not given)"},
        {{"--input", "two.npy", "two.npy", "three.npy"},
         R"(three.npy: no input is left for it; the model takes "a", "b=1")"},
        {{"--input", "a=two.npy", "a=two.npy"}, R"(two.npy: input "a" is given twice)"},
        {{"--input", "z=two.npy"}, R"(z=two.npy: there is no such file, and no input "z")"},
        {{"--input", "absent.npy"}, "absent.npy: cannot open"},
        {{"--input", "cut.npy"}, "cut.npy: is cut short"},
        {{"--input", "cube.npy", "two.npy"}, R"(cube.npy: is float32[1, 1, 2], but input "a" takes float32[n])"},
        {{"--input", "two.npy", "three.npy"}, R"(input "b=1" is float32[3], but n is 2 elsewhere)"},
        {{"--input", "two.npy", "three.npy", "--batch", "1"},
         "three.npy: holds 3 samples, but the first input holds 2"},
        {{"--input", "none.npy", "none.npy", "--batch", "1"}, "none.npy: holds no samples"},
        {{"--input", demo_file("test.npz")}, R"(its arrays are "image", "labels", but the model takes "a", "b=1")"},
        {{"--input", "a=" + demo_file("test.npz")}, R"(test.npz: has no array "a"; it has "image", "labels")"},
    };
    for (const auto& [more, cause] : cases) {
        const outcome ended = run(here, running(more));
        CHECK_MESSAGE(ended.failed_with(1, cause), ended.err);
    }
    CHECK(!std::filesystem::exists(here / "out"));
    CHECK(run(here, running({"--repeat", "0"})).failed_with(2, "--repeat"));
    CHECK(run(here, running({"--as-is", "--no-lower"})).failed_with(2, "excludes"));
    CHECK(run(here, {"run", "m.onnx", "--input", "two.npy", "two.npy", "--output", "two.npy"})
              .failed_with(1, "two.npy: cannot make this folder"));
}

TEST_CASE("another type is converted, unless that changes an integer") {
    const files::folder here;
    const auto fed = [&](const xq::any_graph& g, const xq::tensor& x) {
        save(here / "m.onnx", g);
        save(here / "x.npy", x);
        const outcome ended = run(here, running({"--input", "x.npy"}));
        if (ended.status == 0) return load(here / "out/output_0.npy");
        CHECK(ended.failed_with(1, "cannot hold exactly"));
        return xq::tensor{};
    };
    using xq::tensor;
    CHECK(fed(echo({}), tensor::scalar(0.1)) == tensor::scalar(0.1F));
    CHECK(fed(echo({}), tensor::scalar(std::uint8_t{255})) == tensor::scalar(255.0F));
    CHECK(fed(echo({}), tensor::scalar(1 << 24)) == tensor::scalar(16777216.0F));
    CHECK(fed(echo<int>({}), tensor::scalar(std::int64_t{-7})) == tensor::scalar(-7));
    CHECK(fed(echo<int>({}), tensor::scalar(-0.0F)) == tensor::scalar(0));
    CHECK(fed(echo<bool>({}), tensor::scalar(1)) == tensor::scalar(true));
    CHECK(!fed(echo({}), tensor::scalar((1 << 24) + 1)).defined());
    CHECK(!fed(echo<double>({}), tensor::scalar((std::int64_t{1} << 53) + 1)).defined());
    CHECK(!fed(echo<int>({}), tensor::scalar(std::int64_t{1} << 31)).defined());
    CHECK(!fed(echo<std::uint8_t>({}), tensor::scalar(std::int8_t{-1})).defined());
    CHECK(!fed(echo<int>({}), tensor::scalar(1.5F)).defined());
    CHECK(!fed(echo<int>({}), tensor::scalar(std::numeric_limits<float>::quiet_NaN())).defined());
    CHECK(!fed(echo<bool>({}), tensor::scalar(2)).defined());
}

TEST_CASE("a run that fails at a later batch leaves the old outputs") {
    const files::folder here;
    save(here / "m.onnx", echo<int>({1}));
    save(here / "good.npy", array_of({2}, floats{1, 2}));
    save(here / "bad.npy", array_of({2}, floats{3, 4.5F}));
    output_of(here, running({"--input", "good.npy"}));
    CHECK(run(here, running({"--input", "bad.npy"})).failed_with(1, "bad.npy: holds float32 values that int32"));
    CHECK(load(here / "out/output_0.npy") == array_of<int>({2}, {1, 2}));
    CHECK(std::distance(std::filesystem::directory_iterator{here / "out"}, {}) == 1);
}

}  // namespace
}  // namespace program::run_test
