// A seeded run of the fuzz target for models, and small models that ask for much. They are here because this program
// compiles both the reader and the passes.
#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "fuzz/models.hpp"
#include "fuzz/seeded_run.hpp"
#include "support/heap.hpp"

namespace protos::damaged {

TEST_CASE("changed models keep the fuzz target's promises") {
    const fuzz::target& models = fuzz::models_targets[0];
    for (const string& seed : models.seeds()) {
        CAPTURE(listing(one(seed, 7)));
        CHECK(refusal(seed) == "");
    }
    fuzz::check_changed_seeds(models, 300);
}

string list(const string& name, const numbers& values) {
    return field(5, tensor(name, type::int64, {static_cast<std::int64_t>(values.size())}, each(7, values)));
}
string zeros(const string& name, std::int64_t count) {
    return list(name + ".shape", {count}) + node("ConstantOfShape", {name + ".shape"}, {name});
}
string sparse(const string& name, std::int64_t count) {
    return field(15, field(1, tensor(name, {0}, {})) + number(3, count));
}

// Of loading, the passes or a run, which must stay within 100 MB.
string first_failure(const string& graph) {
    xq::error failed;
    CHECK(heap::max_held_by([&] {
              auto g = xq::parse_onnx(model(graph));
              failed = g.ok() ? xq::fold_constants{}(g.value()) : g.status();
              if (failed.ok()) failed = xq::evaluate(g.value()).status();
          }) < 100'000'000);
    return failed.message();
}

TEST_CASE("a small model that asks a run for gigabytes is refused") {
    CHECK(first_failure(zeros("y", 1LL << 30) + output("y", ""))
              .starts_with("the node that makes \"y\" (ConstantOfShape): out of memory: it asks for 4294967296 bytes"));
    const string beside_sparse = sparse("w", 1 << 20) + output("w", "") + zeros("y", 1LL << 29) + output("y", "");
    CHECK(has(first_failure(beside_sparse), "takes the run over the limit"));

    const xq::graph g =
        load(model(zeros("a", 20000) + node("Neg", {"a"}, {"b"}) + node("Neg", {"b"}, {"y"}) + output("y", "")));
    CHECK(require_ok(xq::session::open(g, {.memory_limit = 160000})).run().ok());
    CHECK(
        has(require_ok(xq::session::open(g, {.memory_limit = 159999})).run().message(), "\"b\" (Neg): out of memory"));
}

TEST_CASE("an operator's tables count towards a run's limit") {
    const string stretched = field(5, tensor("x", type::uint8, {2}, each(5, {1, 2}))) + list("to", {1 << 23}) +
                             node("Resize", {"x", "", "", "to"}, {"y"}, text("mode", "cubic")) + output("y", "");
    CHECK(has(first_failure(stretched), "(Resize): out of memory: it asks for"));

    const string wide = integers("kernel_shape", {100000}) + integers("pads", {99999, 0});
    const xq::graph g = load(model(field(5, tensor("x", {1, 1, 1}, {1})) + node("MaxPool", {"x"}, {"a"}, wide) +
                                   node("MaxPool", {"a"}, {"y"}, wide) + output("y", "")));
    CHECK(has(require_ok(xq::session::open(g, {.memory_limit = 2'000'000})).run().message(),
              "\"y\" (MaxPool): out of memory"));
}

TEST_CASE("an empty weight has no channels for a pass to spend memory on") {
    const string layer = input("x", typed({"1", "0"})) + field(5, tensor("w", {0, 1 << 30}, {})) + weight("k", {2}) +
                         node("MatMul", {"x", "w"}, {"a"}) + node("Mul", {"a", "k"}, {"y"}) + output("y", "");
    xq::graph g = load(model(layer));
    CHECK(heap::max_held_by([&] { REQUIRE(xq::for_inference{}(g).ok()); }) < 1'000'000);
}

TEST_CASE("a value without a type has no shape, so no pass trusts attributes that were never checked") {
    const string untyped = typed({"1", "4", "4", "1", "2"}, type::undefined);
    const string turn = node("Transpose", {"a"}, {"y"}, integers("perm", {0, 1})) + output("y", "");
    const string foreign = input("x") + node("Other", {"x"}, {"a"}, domain("d")) + value_info("a", untyped);
    for (const string& source : {input("a", untyped), foreign}) {
        xq::graph g = load(model(source + turn, 17, opset("d", 1)));
        CHECK(!g.shape(g.find("a")).ranked());
        REQUIRE(xq::for_inference{}(g).ok());
        CHECK(g.op(g.producer(g.outputs()[0])).name() == "Transpose");
    }
}

TEST_CASE("passes leave a node whose unchecked constants do not fit it") {
    const string whole_bound = input("x") + list("low", {1}) + input("high", "") + output("y");
    for (const string& bytes : {model(whole_bound + node("Clip", {"x", "low", "high"}, {"y"})),
                                folding_layer("Conv", {}, "", ""), folding_layer("Gemm", {2}, integer("transB", 1), ""),
                                folding_layer("ConvTranspose", {2, 1, 1, 1}, integer("group", 0), ""),
                                folding_layer("ConvTranspose", {2, 1, 1, 1}, integer("group", 1LL << 40), "")}) {
        const xq::graph g = load(bytes);
        for (const xq::node_id each : g.nodes()) CHECK(!g.weights(each));
        CHECK(fuzz::feed_model(bytes));
    }
    const string no_mode = field(5, tensor("mode", type::boolean, {0}, ""));
    CHECK(fuzz::feed_model(model(input("x", "") + no_mode + node("Dropout", {"x", "", "mode"}, {"y"}) + output("y"))));
    const xq::graph sound = load(folding_layer("ConvTranspose", {2, 1, 1, 1}, integer("group", 2), ""));
    CHECK(sound.weights(sound.producer(sound.find("b"))).has_value());
}

TEST_CASE("a loop cannot stack its results without end") {
    const string each_round =
        input("i", typed({}, type::int64)) + input("c", typed({}, type::boolean)) + output("c", "") + output("w", "");
    const string endless = field(5, tensor("n", type::int64, {}, number(7, 1LL << 40))) + sparse("w", 1 << 18) +
                           node("Loop", {"n"}, {"y"}, body("body", each_round)) + output("y", "");
    CHECK(has(first_failure(endless), "(Loop): out of memory: it asks for"));
}

TEST_CASE("sparse tensors and folded constants cannot add up to gigabytes") {
    string claims;
    string copies = sparse("w", 1 << 20) + list("axis", {0});
    for (int i = 0; i < 300; ++i) {
        const string name = std::to_string(i);
        claims += sparse(name, 1 << 20);
        copies += node("Concat", {"w"}, {name}, integer("axis", 0)) + output(name, "");
    }
    CHECK(has(first_failure(claims), "too large to hold as a dense tensor"));
    CHECK(has(first_failure(copies), "fold_constants: the constants grow over the limit"));
}

TEST_CASE("a model's fields are counted, at every depth, before they are read") {
    const string bytes = model(node("If", {"c"}, {"y"}, body("then_branch", weight("w", {1}) + output("w"))));
    const auto cause = [&](std::uint64_t limit) {
        xq::detail::wire_source source{bytes};
        xq::detail::onnx::count_fields({source, source.all()}, xq::detail::onnx::message::model, limit);
        return source.failure().message();
    };
    CHECK(cause(10) == "");
    CHECK(cause(9).starts_with("is over the limit"));
}

}  // namespace protos::damaged
