// `emit`: its source gives the bits of `run`, in an arena near the least possible, or it refuses the model.
#include "cli/firmware.hpp"
#include "passes/qdq_sketch.hpp"
#include "xquant/codegen/port.hpp"
#include "xquant/kernels/emitted.hpp"
#include "xquant/ops/standard.hpp"

namespace program::emit_test {
namespace {

namespace ops = xq::ops;
using doctest::Contains;
using harness::integers;
using lowering_test::fine;
using lowering_test::qdq;
using lowering_test::usual;
using lowering_test::wider;
using nlohmann::json;
using xq::element_type;
using xq::value_id;

std::string kinds_of(const json& report) {
    std::string kinds;
    for (const json& layer : report["layers"]) {
        const std::string plan = layer["plan"];
        kinds += (kinds.empty() ? "" : " ") + plan.substr(0, plan.rfind('_'));
    }
    return kinds;
}

// With `x.view(x.size(0), -1)`, enough weights to be written as a string, and sums with a scale for each class.
qdq classifier(const std::string& name = "a") {
    qdq g;
    const value_id x = g.round(g.input<float>(name + "x", {g.symbol(name), 1, 6, 6}), usual);
    const value_id w = g.weights({4, 1, 3, 3});
    const value_id image = g.round(g.named(name, ops::conv{}, {x, w, g.bias_for(x, w, 4)}), wider);
    const value_id rows = g.reshape(image, {g.extent(image, 0), g.list({-1})});
    g.output(name + "y", g.named(name + "2", ops::gemm{.trans_b = true}, {g.round(rows, wider), g.weights({70, 64})}));
    return g;
}

qdq every_layer(const xq::activation& codes) {
    qdq g;
    const value_id x = g.fed({{}, 3, 6, 5}, codes);
    const value_id a =
        g.round(g.clip(g.layer(x, 4, {.type = element_type::uint8, .has_zero_points = true}), 0, 1), codes);
    const value_id nibbles = g.weights({4, 1, 3, 3}, {.type = element_type::int4});
    const value_id b = g.round(g.apply(ops::conv{{.pads{1, 1, 1, 1}}, 4}, a, nibbles), wider);
    const value_id sum = g.round(g.plus(a, b), codes);
    const value_id gate =
        g.round(g.apply(ops::sigmoid{}, g.round(g.apply(ops::global_average_pool{}, sum), wider)), usual);
    const value_id gated = g.round(g.times(g.round(g.plus(sum, g.weight({4, 1, 1})), wider), gate), wider);
    const value_id joined = g.round(g.named("", ops::concat{1}, {gated, b, gated}), usual);
    const value_id larger = g.apply(ops::conv_transpose{{.strides{2, 2}}}, b, g.weights({4, 2, 2, 2}, {.axis = 1}));
    const value_id line = g.fed({{}, 2, 9}, wider);
    const value_id filtered = g.round(g.apply(ops::conv{{.dilations{2}}}, line, g.weights({3, 2, 2})), codes);
    const value_id turned = g.apply(ops::transpose{{0, 1, 3, 2}}, b);
    g.give({g.round(g.apply(ops::max_pool{{.kernel_shape{3, 2}, .strides{2, 2}, .ceil_mode = true}}, joined), usual),
            g.round(g.apply(ops::average_pool{{.kernel_shape{2, 2}, .pads{1, 0, 0, 1}}, true}, sum), codes),
            g.round(g.apply(ops::softmax{1}, joined), {xq::integer_type::uint8, 1.0F / 256}), g.round(larger, usual),
            g.round(g.apply(ops::tanh{}, filtered), codes), g.round(b, fine),
            g.round(g.apply(ops::matmul{}, sum, turned), wider), g.apply(ops::matmul{}, turned, gated),
            g.apply(ops::flatten{}, g.layer(b, 3))});
    return g;
}

value_id any_move(qdq& g, value_id x) {
    const xq::shape extents = g.shape(x).shape();
    const auto axis = static_cast<std::int64_t>(g.rng.below(4));
    const auto extent = static_cast<std::int64_t>(extents[axis]);
    integers four(4, 1);
    switch (g.rng.below(extents.size() > 300 ? 3 : 8)) {
        case 0:
            four = {0, 1, 2, 3};
            for (std::size_t i = 1; i < 4; ++i) std::swap(four[i], four[g.rng.below(i + 1)]);
            return g.apply(ops::transpose{four}, x);
        case 1:
            return g.apply(ops::slice{}, x, g.list({-1}), g.list({-99}), g.list({axis}), g.list({-2}));
        case 2:
            return g.apply(ops::reshape{}, x, g.list({1, extent, -1, 1}));
        case 3:
            for (std::int64_t& each : four) each = g.rng.between(0, static_cast<int>(extent) - 1);
            return g.apply(ops::gather{axis}, x, g.list(four));
        case 4:
            four[static_cast<std::size_t>(axis)] = 2;
            return g.apply(ops::tile{}, x, g.list(four));
        case 5:
            return g.apply(ops::resize{}, x, value_id{}, g.constant("scales", floats{1, 1, 2, 1.5F}));
        default:
            const auto filler = lowering_test::codes_of(g.element(x), {}, {g.rng.between(0, 2)});
            return g.apply(ops::pad{static_cast<ops::pad_mode>(g.rng.below(6) % 4)}, x,
                           g.list({0, 0, 1, 2, 0, 1, 0, 1}), g.constant("filler", filler));
    }
}

// From codes to codes, with outputs that are an input or one another, and an input that nothing reads.
qdq moves() {
    qdq g;
    const std::vector inputs{g.input<std::uint8_t>("bytes", {2, 3, 4, 5}), g.input<std::int16_t>("wide", {1, 4, 3, 2})};
    g.input<std::int8_t>("unread", {3});
    for (std::size_t chain = 0; chain < 40; ++chain) {
        value_id x = inputs[chain % 2];
        for (std::size_t length = 0; length <= chain % 5; ++length) x = any_move(g, x);
        g.give({x});
    }
    const xq::node_id halves = g.add({.op = ops::split{1}, .inputs{inputs[1], g.list({1, 3})}, .results{"", ""}});
    const value_id swapped = g.named("", ops::concat{1}, {g.result(halves, 1), g.result(halves, 0)});
    g.give({g.apply(ops::identity{}, inputs[0]), swapped, g.apply(ops::flatten{}, swapped)});
    return g;
}

qdq any_network(std::uint64_t seed) {
    qdq g{seed};
    std::vector made{g.fed({{}, 2, 4, 4})};
    const auto recent = [&] { return made[made.size() - 1 - g.rng.below(std::min<std::size_t>(made.size(), 4))]; };
    for (int i = 0; i < 16; ++i) {
        const value_id a = made.back();
        const value_id b = recent();
        const std::size_t kind = g.rng.below(4);
        value_id next;
        if (kind == 0 && same(g.shape(a), g.shape(b))) next = g.plus(a, b);
        if (kind == 1) next = g.named("", ops::concat{1}, {a, b});
        if (kind == 2) next = g.apply(ops::tanh{}, a);
        made.push_back(g.round(next ? next : g.layer(a, 2 + 2 * g.rng.below(3)), i % 2 == 0 ? wider : usual));
    }
    g.give({made.back(), made[8]});
    return g;
}

TEST_CASE("emitted models, joined in one program, give the bits of `run`") {
    firmware_bench bench;
    const json small = bench.add("small", classifier());
    CHECK(kinds_of(small) == "conv dense");
    CHECK(small["inputs"][0]["shape"] == json{1, 1, 6, 6});
    CHECK(small["outputs"][0]["dtype"] == "int32");
    CHECK(small["outputs"][0]["scales"].size() == 1);
    CHECK(small["weight_bytes"] == 4 * (9 + 4 + 8) + 70 * 64);
    CHECK(small["arena_bytes"] == 64 + 4 * 70);
    CHECK(files::read(bench / "small.cpp").c_str() == Contains(".bias = folded_bias_1"));
    const std::string asks_for_headers =
        "static_assert(xq::emitted::version >= " + std::to_string(xq::emitted::version);
    CHECK(files::read(bench / "small.cpp").find(asks_for_headers + ",") != std::string::npos);

    const json layers = bench.add("bytes", every_layer(usual));
    for (const char* kind : {"copy", "depthwise", "add", "multiply", "pool", "table", "concat", "softmax", "product"})
        CHECK(kinds_of(layers).find(kind) != std::string::npos);
    CHECK(files::read(bench / "bytes.cpp").c_str() == Contains("output8_multipliers, 30)"));
    CHECK(files::read(bench / "bytes.cpp").find("detail") == std::string::npos);
    bench.add_stored("first");
    bench.add("wide", every_layer(fine));
    CHECK(bench.add("moves", moves())["layers"].size() < 60);
    for (std::uint64_t seed = 1; seed <= 4; ++seed) {
        const json report = bench.add("any" + std::to_string(seed), any_network(seed));
        CHECK(report["arena_bytes"] <= 1.15 * report["peak_bytes"].get<double>());
    }
    bench.check();
}

TEST_CASE("codes with a scale for each channel get one scale, to within half a step") {
    test::random_generator random{11};
    const floats scales{0.003F, 1e-7F, 0.02F, -0.011F};
    const xq::firmware_port port{.name{}, .shape{}, .scales = scales, .scale_run = 3};
    std::vector<std::int32_t> sums(2 * scales.size() * port.scale_run);
    for (std::int32_t& sum : sums) sum = random.between(-(1 << 20), 1 << 20);
    sums[6] = INT32_MIN;
    std::vector codes = sums;
    xq::emitted::unify_scales<std::int32_t>(codes, 0, xq::detail::firmware::get_multipliers(port), port.scale_run);
    REQUIRE(xq::detail::firmware::get_common_scale(port) == 0.02F);
    for (std::size_t i = 0; i < sums.size(); ++i)
        CHECK(std::abs(codes[i] - static_cast<double>(sums[i]) * scales[i / 3 % 4] / 0.02F) <= 0.501);
}

TEST_CASE("emitted elementwise layers work in place, but not over an input") {
    qdq g;
    const value_id x = g.fed({1, 100});
    const value_id curved = g.round(g.apply(ops::tanh{}, x), wider);
    g.give({g.round(g.apply(ops::softmax{}, g.round(g.plus(curved, x), usual)), wider)});
    const files::folder here;
    save(here / "m.onnx", g);
    CHECK(output_of(here, {"emit", "m.onnx", "."}).c_str() ==
          Contains("200 bytes of arena (at most 200 alive at once)"));
    CHECK(files::read(here / "net.cpp").c_str() ==
          Contains("run_static<softmax_3>(at(output, 0, 100), at(output, 0, 100))"));
    CHECK(here.entries() == 3);
}

TEST_CASE("emit tells what a model's own codes stand for, and takes the self-test's input from a file") {
    qdq g;
    const value_id x = g.decode(g.input<std::uint8_t>("x", {1, 3}), usual);
    g.give({g.encode(g.apply(ops::tanh{}, x), wider), g.round(g.fed({1, 2}, {xq::integer_type::int8, 0.5F, 1}), fine)});
    const files::folder here;
    save(here / "m.onnx", g);
    save(here / "a.npy", array_of<std::uint8_t>({2, 3}, {7, 8, 9, 1, 1, 1}));
    save(here / "b.npy", array_of({2, 2}, floats{1.5F, -2, 0, 0}));
    output_of(here, {"emit", "m.onnx", "out", "--name", "Two", "--self-test", "--input", "x=a.npy", "x1=b.npy"});
    const std::string header = files::read(here / "out/Two.h");
    for (const char* line : {"typedef uint8_t Two_input0_t;", "TWO_INPUT0_SCALE 0.0213F", "TWO_INPUT0_ZERO_POINT 119",
                             "TWO_OUTPUT0_SCALE 0.0471F", "TWO_OUTPUT0_ZERO_POINT (-9)", "TWO_INPUT1_SHAPE {1, 2}"})
        CHECK(header.c_str() == Contains(line));
    const std::string test = files::read(here / "out/Two_self_test.cpp");
    CHECK(test.c_str() == Contains("input0[] = {7, 8, 9}"));
    CHECK(test.c_str() == Contains("input1[] = {4, -3}"));
}

// Less the names in comments, which must be of harmless characters.
std::string emitted_code(const std::string& name) {
    const files::folder here;
    save(here / "m.onnx", classifier(name));
    output_of(here, {"emit", "m.onnx", ".", "--self-test"});
    std::string text =
        files::read(here / "net.h") + files::read(here / "net.cpp") + files::read(here / "net_self_test.cpp");
    for (std::size_t at = text.find("// \""); at != std::string::npos; at = text.find("// \"", at + 1)) {
        const std::size_t length = text.find('"', at + 4) - at - 4;
        CHECK(text.substr(at + 4, length).find_first_of("\n\r\\*?\xE2") == std::string::npos);
        text.erase(at + 4, length);
    }
    return text;
}

TEST_CASE("no name can change the emitted code") {
    const std::string plain = emitted_code("a");
    for (const char* name : {"\"", "a\n#error b\r\n", "*/ b /*", "a\\", "a?\?/", "\xE2\x80\xA8", "%s{}"})
        CHECK((emitted_code(name) == plain));
}

TEST_CASE("emit refuses what is not integer or not of a fixed size, and writes nothing") {
    const files::folder here;
    const auto refuses = [&](const xq::any_graph& g, const std::string& cause) {
        save(here / "m.onnx", g);
        const outcome ended = run(here, {"emit", "m.onnx", "out"});
        CHECK_MESSAGE(ended.failed_with(1, cause), ended.err);
        CHECK(here.entries() == 1);
    };
    const auto after = [](const xq::operation& op, const xq::dims& extents) {
        qdq g;
        g.give({g.round(g.named("last", op, {g.round(g.apply(ops::tanh{}, g.fed(extents)), wider)}), usual)});
        return g;
    };
    refuses(echo({1, 4}), "m.onnx: its activations are not quantized");
    refuses(after(ops::log_softmax{}, {1, 4}),
            "node \"last\" (LogSoftmax) stays in float: it has no integer form; quantize the float model with "
            "`--target firmware`");
    refuses(after(ops::softmax{}, {1, 1 << 14, 1 << 14}), "firmware takes tensors of 1 to 67108864 elements");
    refuses(after(ops::softmax{}, {1, 0}), "firmware takes tensors of 1 to");

    qdq open;
    open.give({open.round(open.apply(ops::tanh{}, open.fed({{}, open.symbol("frames")})), wider)});
    refuses(open, R"(input "x0": axis 1, "frames", of float32[1, frames] is open)");

    qdq early;
    early.give({early.round(early.named("first", ops::softmax{}, {early.input<float>("x", {1, 4})}), usual)});
    refuses(early, "node \"first\" (Softmax) stays in float: it reads an input that has no fixed scale");

    qdq twice;
    const value_id x = twice.input<float>("x", {1, 4});
    twice.give({twice.round(x, usual), twice.round(x, wider)});
    refuses(twice, "an input needs one constant scale for all its readers");

    qdq deep;
    const value_id sums =
        deep.named("deep", ops::gemm{.trans_b = true}, {deep.fed({1, 9000}, fine), deep.weights({2, 9000})});
    deep.give({deep.round(sums, fine)});
    refuses(deep, "stays in float: a sum could overflow 32 bits; quantize the float model with `--target firmware`");

    qdq indexed;
    const value_id table = indexed.fed({4, 4});
    indexed.give({indexed.apply(ops::gather{}, table, indexed.input<std::int64_t>("ids", {2}))});
    refuses(indexed, "input \"ids\" is int64[2], and firmware takes");
}

TEST_CASE("emit takes only a C identifier for a name, and replaces all its files or none") {
    const files::folder here;
    save(here / "m.onnx", classifier());
    for (const char* name : {"", "2nd", "my-net", "../net", "a b", "int", "restrict", "_Net", "n\xC3\xA9t"})
        CHECK(run(here, {"emit", "m.onnx", "out", "--name", name}).failed_with(2, "--name: "));
    CHECK(run(here, {"emit", "m.onnx", "out", "--input", "x.npy"}).failed_with(2, "--self-test"));
    CHECK(run(here, {"emit", "m.onnx", "out", "--self-test", "--input", "x.npy"}).failed_with(1, "x.npy"));
    CHECK(run(here, {"emit", "m.onnx", "m.onnx"}).failed_with(1, "cannot make this folder"));
    CHECK(here.entries() == 1);

    here.write("net.h", "old");
    std::filesystem::create_directory(here / "net.cpp");
    CHECK(run(here, {"emit", "m.onnx", "."}).failed_with(1, "net.cpp"));
    CHECK(files::read(here / "net.h") == "old");
    CHECK(here.entries() == 3);
}

}  // namespace
}  // namespace program::emit_test
