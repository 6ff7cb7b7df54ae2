#include "xquant/passes/weights/compress_embeddings.hpp"

#include "passes/harness.hpp"

namespace compress_embeddings_test {
namespace {

using harness::sketch;
using xq::tensor;
using xq::value_id;
namespace ops = xq::ops;
using floats = std::vector<float>;

template <class T>
tensor column(const std::vector<T>& values) {
    return tensor::copy_of(xq::view{values, {values.size(), 1}});
}

// One value a row, all of which it reads.
void add_table(sketch& g, const std::string& name, const floats& values, const xq::operation& lookup = ops::gather{}) {
    harness::integers ids;
    while (ids.size() < values.size()) ids.push_back(static_cast<std::int64_t>(ids.size()));
    g.output(name + ".rows", g.apply(lookup, g.constant(name, column(values)), g.list(ids)));
}

tensor output_of(const xq::any_graph& g, std::size_t index = 0) {
    const auto outputs = xq::evaluate(g);
    REQUIRE_MESSAGE(outputs.ok(), outputs.status().message());
    return outputs.value()[index];
}

const floats example{0.4F, -0.8F, 0.1F, 0};

TEST_CASE("embedding_abs_max_named_table") {
    sketch g;
    add_table(g, "words", example);
    add_table(g, "places", example);
    REQUIRE(xq::compress_embeddings{.tables{"words"}}(g).ok());
    CHECK(g.values(g.find("words.codes")) == column<std::int8_t>({64, -127, 16, 0}));
    CHECK_FALSE(g.find("words"));
    CHECK(output_of(g, 0) == column<float>({64 * 0.8F / 127, -127 * 0.8F / 127, 16 * 0.8F / 127, 0}));
    CHECK(output_of(g, 1) == column(example));
}

TEST_CASE("embedding_abs_max_per_op_type, with the storage that the width needs (F3)") {
    sketch g;
    add_table(g, "gathered", example);
    add_table(g, "embedded", example, ops::embedding{});
    REQUIRE((xq::compress_embeddings{.bits = 16, .operators{"Gather"}} | xq::compress_embeddings{})(g).ok());
    CHECK(g.values(g.find("gathered.codes")) == column<std::int16_t>({16384, -32767, 4096, 0}));
    CHECK(g.element(g.find("embedded.codes")) == xq::element_type::int8);
}

TEST_CASE("embedding_abs_max_threshold clips only on request, and says so (F1)") {
    sketch g;
    add_table(g, "w", example);
    xq::pass_trace trace;
    REQUIRE(xq::compress_embeddings{.threshold = 0.5F}(g, &trace).ok());
    CHECK(g.values(g.find("w.codes")) == column<std::int8_t>({102, -127, 25, 0}));
    CHECK(trace[0].notes == std::vector<std::string>{R"(clipped 1 of the values of "w")"});

    floats with_outlier(20000, 0.5F);
    with_outlier.back() = 127;
    sketch large;
    add_table(large, "w", with_outlier);
    REQUIRE(xq::compress_embeddings{}(large).ok());
    CHECK(output_of(large).values<float>()[19999] == 127);
}

TEST_CASE("embedding_log_round_trip") {
    sketch g;
    add_table(g, "w", {0.5F, -3, 1, 0});
    REQUIRE(xq::compress_embeddings{xq::table_coding::log}(g).ok());
    CHECK(g.values(g.find("w.codes")) == column<std::int8_t>({1, -125, 2, 0}));
    harness::check_close(output_of(g), column<float>({0.5F, -3.084422F, 1, 0}), 1e-6F);
}

TEST_CASE("a table of zeros and a padding row decode to zeros (F2, F3)") {
    for (const xq::table_coding coding : {xq::table_coding::abs_max, xq::table_coding::log}) {
        sketch g;
        add_table(g, "zeros", {0, 0});
        add_table(g, "padded", {2, 2}, ops::embedding{.padding_index = 1});
        REQUIRE(xq::compress_embeddings{coding}(g).message() == "");
        CHECK(output_of(g, 0) == column<float>({0, 0}));
        CHECK(output_of(g, 1) == column<float>({2, 0}));
    }
}

TEST_CASE("embedding_shared_table_is_encoded_once") {
    sketch g;
    add_table(g, "w", example);
    g.output("again", g.apply(ops::embedding{}, g.find("w"), g.list({1})));
    const xq::any_graph after =
        harness::check_pass(xq::compress_embeddings{.operators{"Gather"}}, g, {.tolerance = 0.005F});
    CHECK(after.use_count(after.find("w.codes")) == 2);
    CHECK(after.count<ops::dequantize_linear>() == 2);
    CHECK_FALSE(after.find("w"));
}

TEST_CASE("embedding_fused_seq_pool_is_split, and one that is not chosen stays (F11)") {
    sketch g;
    for (const char* name : {"chosen", "other"}) {
        const value_id table = g.constant(name, g.random({6, 3}));
        g.output(std::string{name} + ".bags",
                 g.apply(ops::embedding_bag{.padding_index = 2}, table, g.list({1, 2, 5, 0, 2}), g.list({0, 3})));
    }
    const xq::any_graph after =
        harness::check_pass(xq::compress_embeddings{.tables{"chosen"}}, g, {.tolerance = 0.02F});
    CHECK(after.count<ops::embedding_bag>() == 1);
    CHECK(after.count<ops::embedding>() == 1);
    CHECK(after.element(after.input(after.producer(after.outputs()[0]))) == xq::element_type::float32);
    CHECK(after.is<ops::sequence_pool>(after.producer(after.outputs()[0])));
    CHECK_FALSE(after.find("chosen"));
}

TEST_CASE("embedding_bad_config_is_rejected") {
    sketch g;
    add_table(g, "w", {1, INFINITY});
    const auto refusal = [&](const xq::compress_embeddings& pass) { return pass(g).message(); };
    CHECK(refusal({.bits = 4}).ends_with("and is 4"));
    CHECK(refusal({.coding = xq::table_coding::log, .bits = 16}).ends_with("and is 16"));
    CHECK(refusal({.threshold = 0}).ends_with("positive and finite"));
    CHECK(refusal({.threshold = NAN}).ends_with("positive and finite"));
    CHECK(refusal({.operators{"Conv"}}).ends_with(R"("Conv" is no lookup)"));
    CHECK(refusal({}).ends_with(R"(tensor "w": a value is NaN or infinite (element 1))"));
}

}  // namespace
}  // namespace compress_embeddings_test
