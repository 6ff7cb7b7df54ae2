// `quantize`, `compress` of a model, and running what they write.
#include <nlohmann/json.hpp>

#include "cli/models.hpp"

namespace program::quantize_test {
namespace {

using doctest::Contains;
using nlohmann::json;
using words = std::vector<std::string>;

// Two layers with a ReLU between them, in batches of 4, and 10 samples.
class two_layers : public files::folder {
public:
    two_layers() {
        xq::any_graph g;
        const auto layer = [&](const std::string& name, xq::value_id x) {
            const auto w = g.constant(name + ".w", array_of({32, 32}, files::noise(1024, x.index)));
            return g.result(g.add({.op = xq::ops::matmul{}, .inputs{x, w}, .name = name}));
        };
        g.output("y", layer("last", g.apply(xq::ops::relu{}, layer("first", g.input<float>("x", {4, 32})))));
        save(*this / "m.onnx", g);
        save(*this / "x.npy", array_of({10, 32}, files::noise(320, 99)));
    }

    [[nodiscard]] outcome quantize(const words& more) const {
        words all{"quantize", "m.onnx", "q.onnx", "--input", "x.npy"};
        all.insert(all.end(), more.begin(), more.end());
        return run(*this, all);
    }

    // Against the float model's output.
    [[nodiscard]] double sqnr_of(const std::string& model, const std::string& option = "--json") const {
        output_of(*this, {"run", "m.onnx", "--input", "x.npy", "--output", "a"});
        output_of(*this, {"run", model, "--input", "x.npy", "--output", "b", option});
        const json found = json::parse(output_of(*this, {"compare", "a/output_0.npy", "b/output_0.npy", "--json"}));
        return found["total"]["sqnr_db"];
    }
};

TEST_CASE("quantize reports each layer, and run executes the result on integers") {
    const two_layers here;
    const json report = json::parse(here.quantize({"--json", "--threads", "1"}).out);
    CHECK(report["samples"] == 10);
    REQUIRE(report["layers"].size() == 2);
    CHECK(report["layers"][0]["sqnr_db"] <= report["layers"][1]["sqnr_db"]);
    CHECK(report["layers"][0]["weights"] == "int7,channel=0");
    CHECK(report["layers"][0]["float_bytes"] == 4096);
    CHECK(report["outputs"][0]["name"] == "y");
    const std::string written = files::read(here / "q.onnx");
    CHECK(report["output_bytes"] == written.size());
    CHECK(here.quantize({"--threads", "3"}).out == Contains("total: 2 layers quantized, 0 operators left in float, "));
    CHECK((files::read(here / "q.onnx") == written));

    for (const char* option : {"--json", "--no-lower", "--as-is"}) CHECK(here.sqnr_of("q.onnx", option) > 30);
    const json lowered = json::parse(output_of(here, {"inspect", "q.onnx", "--as-run", "--json"}));
    CHECK(lowered["operators"]["xquant.IntegerFullyConnected"] == 2);
}

TEST_CASE("each option of quantize has its effect") {
    const two_layers here;
    const auto written_with = [&](const words& more) {
        REQUIRE(here.quantize(more).status == 0);
        return files::read(here / "q.onnx");
    };
    CHECK((written_with({"--float-outputs"}) != written_with({"--quantized-outputs"})));
    CHECK((written_with({"--observer", "minmax"}) != written_with({"--observer", "percentile=90"})));
    const json layer =
        json::parse(here.quantize({"--weights", "int4", "--activations", "int8", "--json"}).out)["layers"][0];
    CHECK(layer["weights"] == "int4,channel=0");
    CHECK(layer["activations"] == "int8,tensor");

    const outcome skipping = here.quantize({"--skip", "la*"});
    CHECK(skipping.out == Contains("left in float  operator  reason\nlast "));
    CHECK(skipping.err.empty());

    const json firmware = json::parse(here.quantize({"--target", "firmware", "--json"}).out)["layers"][0];
    CHECK(firmware["weights"] == "int8,narrow,channel=0");
    CHECK(firmware["activations"] == "int8,asymmetric,tensor");
    CHECK(here.quantize({"--target", "phone"}).failed_with(2, "--target"));
    CHECK(here.quantize({"--min-sqnr", "nan"}).failed_with(2, "--min-sqnr"));

    CHECK(here.quantize({"--weights", "int99"}).failed_with(2, "--weights: "));
    CHECK(here.quantize({"--activations", "uint8,fast"}).failed_with(2, "--activations: "));
    CHECK(here.quantize({"--observer", "best"}).failed_with(2, "observer \"best\""));
    CHECK(run(here, {"quantize", "m.onnx", "q.onnx"}).failed_with(1, "input \"x\", float32[4, 32], is not given"));
}

TEST_CASE("quantize gives single layers other weights") {
    const two_layers here;
    const outcome ended = here.quantize({"--override", "la*=int4", "--json"});
    const json layers = json::parse(ended.out)["layers"];
    CHECK(layers[0]["name"] == "last");
    CHECK(layers[0]["weights"] == "int4,channel=0");
    CHECK(layers[1]["weights"] == "int7,channel=0");
    CHECK(layers[1]["bytes"].get<int>() - layers[0]["bytes"].get<int>() >= 512);

    CHECK(here.quantize({"--override", "last"}).failed_with(2, "GLOB=SCHEME"));
    CHECK(here.quantize({"--override", "last=nf4"}).failed_with(1, "the weights of \"last\""));
}

TEST_CASE("a glob that matches nothing is an error before quantize writes") {
    const two_layers here;
    here.write("q.onnx", "old");
    CHECK(here.quantize({"--skip", "la*", "--skip", "absent"}).failed_with(1, "skip \"absent\" matches no"));
    CHECK(here.quantize({"--override", "absent=int4"}).failed_with(1, "override \"absent\" matches no"));
    CHECK(files::read(here / "q.onnx") == "old");
}

TEST_CASE("quantize lists what it raised, which emit refuses, and warns when a chosen scheme misses the floor") {
    const two_layers here;
    const outcome raised = here.quantize({"--min-sqnr", "47"});
    CHECK(raised.out == Contains("raised for --min-sqnr"));
    CHECK(raised.err.empty());
    CHECK(here.sqnr_of("q.onnx") >= 47);
    CHECK(run(here, {"emit", "q.onnx", "out"}).failed_with(1, "--target firmware"));

    const outcome missed = here.quantize({"--weights", "int2"});
    CHECK(missed.status == 0);
    CHECK(missed.err == Contains("xquant: warning: output \"y\" has an SQNR of "));
}

TEST_CASE("compress takes a model to a model") {
    const two_layers here;
    CHECK(output_of(here, {"compress", "m.onnx", "c.onnx", "--scheme", "int8", "--skip", "last.w"}) ==
          Contains("compressed 1 of 2 tensors"));
    CHECK(here.sqnr_of("c.onnx") > 35);
    CHECK(run(here, {"compress", "m.onnx", "c.npy", "--scheme", "int8"}).failed_with(1, "c.npy: the extension"));
}

}  // namespace
}  // namespace program::quantize_test
