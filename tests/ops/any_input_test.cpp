// What holds of all the general operators: no input makes one misbehave, and threads change no result.
#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>

#include "ops/general_ops.hpp"
#include "support/threads.hpp"
#include "xquant/ops/activations.hpp"
#include "xquant/ops/dropout.hpp"
#include "xquant/ops/embedding.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/ops/resize.hpp"
#include "xquant/ops/search.hpp"

namespace general_ops::any_input {

namespace ops = xq::ops;
using makers = xq::op_set<ops::clip, ops::relu, ops::dropout, ops::pad, ops::resize, ops::where, ops::equal>::with<
    ops::arithmetic_ops, ops::cast_ops, ops::reshape_ops, ops::generate_ops, ops::rearrange_ops, ops::slice_ops,
    ops::gather_ops, ops::reduce_ops, ops::search_ops, ops::embedding_ops>;

// Mostly small, since most large numbers are refused at once.
std::int64_t any_integer(rng& random_generator) {
    if (random_generator.below(12) != 0) return random_generator.between(random_generator.below(3) == 0 ? -2 : 0, 2);
    return random_generator.among<std::int64_t>(
        {INT64_MIN, INT64_MAX, -(std::int64_t{3} << 60), std::int64_t{1} << 62, 9});
}

xq::tensor any_tensor(rng& random_generator, type element, const xq::shape& extents) {
    integers whole_values;
    numbers reals;
    for (std::size_t i = 0; i < extents.size(); ++i) {
        whole_values.push_back(any_integer(random_generator));
        reals.push_back(random_generator.below(9) == 0
                            ? random_generator.among<double>({NAN, HUGE_VAL, -1, 1e30, 1e-30})
                            : random_generator.among<double>({0.5, 1, 2.5}));
    }
    if (xq::type_sets::floats.has(element)) return of(element, extents, reals);
    return xq::detail::converted(list(whole_values).reshaped(extents), element);
}

xq::operation with_any_attributes(rng& random_generator, const xq::detail::op_maker& maker) {
    std::vector<xq::attribute> given;
    for (const char* name : {"axis", "keepdims", "allowzero", "batch_dims", "blocksize", "num_outputs", "start", "end",
                             "fmod", "upper", "reverse", "antialias", "exclude_outside", "padding_index"}) {
        if (random_generator.below(2) == 0)
            given.push_back({name, xq::attribute::kind::integer, {any_integer(random_generator)}});
    }
    given.push_back({"to", xq::attribute::kind::integer, {random_generator.between(0, 26)}});
    const auto word = [&](const char* name, std::initializer_list<const char*> words) {
        given.push_back({.name = name, .holds = xq::attribute::kind::text, .text = random_generator.among(words)});
    };
    word("mode", {"reflect", "wrap", "linear", "cubic", "mean", "max", "CRD"});
    word("coordinate_transformation_mode", {"half_pixel", "align_corners", "tf_crop_and_resize"});
    word("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    word("bags", {"offsets", "offsets_and_end", "lengths"});
    word("reduction", {"none", "max"});
    xq::attribute_visitor visit{xq::detail::visit_direction::read, given, xq::newest_opset};
    return maker.make(visit);
}

tensors any_inputs(rng& random_generator, const xq::op_facts& facts) {
    const type element = random_generator.among({type::float32, type::float32, type::float32, type::int64, type::int64,
                                                 type::float16, type::int8, type::uint64, type::boolean, type::int4});
    const xq::shape extents = random_generator.extents(random_generator.among<std::size_t>({0, 1, 1, 2, 2, 2, 4}),
                                                       random_generator.below(4) == 0 ? 0 : 1, 3);
    tensors inputs{any_tensor(random_generator, element, extents)};
    const std::size_t count = std::min(facts.inputs.least + random_generator.below(4), facts.inputs.most);
    while (inputs.size() < count) {
        const type own = inputs.size() < facts.alike
                             ? element
                             : random_generator.among({type::int64, type::int64, type::int64, element});
        const std::size_t rank = extents.rank();
        const auto like = random_generator.among<xq::shape>(
            {{}, {1}, {rank}, {rank}, {2 * rank}, extents, random_generator.extents(random_generator.below(3), 0, 2)});
        inputs.push_back(inputs.size() >= facts.inputs.least && random_generator.below(3) == 0
                             ? xq::tensor{}
                             : any_tensor(random_generator, own, like));
    }
    return inputs;
}

TEST_CASE("any attributes and inputs give a result or an error, the same however much is known beforehand") {
    rng random_generator{9};
    int ran = 0;
    int tried = 0;
    for (const xq::detail::op_maker& maker : xq::detail::makers_of<makers>) {
        for (int round = 0; round < 30; ++round, ++tried) {
            CAPTURE(maker.name);
            CAPTURE(round);
            const xq::operation op = with_any_attributes(random_generator, maker);
            const tensors inputs = any_inputs(random_generator, *maker.facts);
            const std::size_t results =
                std::min(maker.facts->outputs.least + random_generator.below(2), maker.facts->outputs.most);
            const auto outcome = xq::evaluate(op, inputs, results);
            if (!outcome.ok()) continue;
            ++ran;
            CHECK(results_of(attempt(op, inputs, results, round % 2 == 0)) == outcome.value());
        }
    }
    CHECK(ran > tried / 5);
}

TEST_CASE("threads change no result of the general operators") {
    const xq::job_options threaded{.threads = 3, .run_on_threads = test::run_on_threads};
    xq::any_graph g;
    const xq::value_id x = g.constant("", ramp({7, 197, 191}));
    const auto integer_list = [&](const integers& values) { return g.constant("", values); };
    const xq::value_id rows = g.apply(ops::flatten{2}, x);
    int count = 0;
    for (const xq::value_id each :
         {g.apply(ops::sub{}, x, g.apply(ops::reduce_mean{}, x, integer_list({2}))),
          g.apply(ops::reduce_sum{}, x, integer_list({1})), g.apply(ops::transpose{{0, 2, 1}}, x),
          g.apply(ops::gather{}, x, integer_list({6, 5, 4, 3, 2, 1, 0})), g.apply(ops::cast{type::int32}, x),
          g.apply(ops::sequence_pool{}, rows, integer_list({0, 9, 500, 1000})),
          g.apply(ops::resize{ops::resize_mode::linear}, x, xq::value_id{}, xq::value_id{},
                  integer_list({7, 90, 191}))})
        g.output(std::to_string(count++), each);
    auto opened = xq::session::open(g, threaded);
    REQUIRE(opened.value().run().ok());
    const tensors alone = results_of(xq::evaluate(g));
    for (std::size_t i = 0; i < alone.size(); ++i) CHECK(opened.value().outputs()[i] == alone[i]);
}

}  // namespace general_ops::any_input
