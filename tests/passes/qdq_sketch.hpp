// Builds Q/DQ graphs with seeded codes, and checks what `lower` makes of them.
#pragma once

#include <set>

#include "passes/harness.hpp"
#include "xquant/passes/lower.hpp"

namespace lowering_test {

namespace ops = xq::ops;
using harness::integers;
using harness::operators;
using xq::activation;
using xq::element_type;
using xq::tensor;
using xq::value_id;
using enum xq::integer_type;

// The harness's inputs lie within ±3.2.
inline constexpr activation usual{uint8, 0.0213F, 119};
inline constexpr activation wider{int8, 0.0471F, -9};
inline constexpr activation fine{int16, 0.000113F, 77};

inline tensor codes_of(element_type type, const xq::shape& extents, const std::vector<std::int32_t>& codes) {
    if (type == element_type::int32) return tensor::copy_of(codes).reshaped(extents);
    return xq::detail::pack_codes(type, extents, [&](std::size_t i) { return codes[i]; });
}

struct weight_form {
    element_type type = element_type::int8;
    std::optional<std::int64_t> axis = 0;  // none for one scale
    bool has_zero_points = false;
    float size = 0;  // of the largest; by default what keeps a convolution's results near its inputs' size
};

class qdq : public harness::sketch {
public:
    using sketch::sketch;

    value_id encode(value_id x, const activation& as) {
        return xq::detail::lowering::apply_coding<ops::quantize_linear>(*this, x, as);
    }
    value_id decode(value_id codes, const activation& as) { return xq::detail::lowering::decode(*this, {codes, as}); }
    value_id round(value_id x, const activation& as) { return decode(encode(x, as), as); }
    // A new input of the graph, after its Q and DQ.
    value_id fed(xq::dims extents, const activation& as = usual) {
        if (extents[0] == xq::dim{}) extents[0] = symbol("n");
        return round(input<float>("x" + std::to_string(inputs().size()), extents), as);
    }

    tensor any_codes(element_type type, const xq::shape& extents, int narrowing = 1) {
        const xq::descriptor& format = xq::detail::storage_of(type)->format;
        const int middle = (format.q_min + format.q_max + 1) / 2;
        std::vector<std::int32_t> codes(extents.size());
        for (std::int32_t& code : codes) code = middle + (rng.between(format.q_min, format.q_max) - middle) / narrowing;
        return codes_of(type, extents, codes);
    }
    value_id weights(const xq::shape& extents, const weight_form& form = {}) {
        const xq::shape params = form.axis ? xq::shape{extents[*form.axis]} : xq::shape{};
        const float depth = static_cast<float>(extents.size()) / static_cast<float>(extents[form.axis.value_or(0)]);
        const float size = form.size != 0 ? form.size : 2 / std::sqrt(depth);
        const tensor scales = random(params, 1.3F);
        for (float& scale : scales.writable<float>())
            scale *= std::ldexp(size, 1 - static_cast<int>(bits_of(form.type)));
        const value_id codes = constant("w.codes", any_codes(form.type, extents));
        const value_id scale = constant("w.scale", scales);
        const value_id zero_points =
            constant("w.zero", any_codes(form.type, params, form.has_zero_points ? 3 : 1 << 16));
        return apply(ops::dequantize_linear{.axis = form.axis.value_or(1)}, codes, scale, zero_points);
    }
    // As int32 codes, whose scale is the input's times the weights'.
    value_id bias_for(value_id x, value_id w, std::size_t channels) {
        const tensor weight_scales = values(input(producer(w), 1));
        const float input_scale = values(input(producer(x), 1)).values<float>()[0];
        std::vector<float> scales;
        std::vector<std::int32_t> codes;
        for (std::size_t channel = 0; channel < channels; ++channel) {
            scales.push_back(input_scale * weight_scales.values<float>()[channel % weight_scales.size()]);
            codes.push_back(static_cast<std::int32_t>(rng.next_normal() / 5 / scales.back()));
        }
        const value_id stored = constant("b.codes", codes);
        return apply(ops::dequantize_linear{.axis = 0}, stored, constant("b.scale", scales));
    }
    // 3x3, keeping the size.
    value_id layer(value_id x, std::size_t outputs, const weight_form& form = {}) {
        const value_id w = weights({outputs, shape(x)[1].value(), 3, 3}, form);
        return apply(ops::conv{{.pads{1, 1, 1, 1}}}, x, w, bias_for(x, w, outputs));
    }
    value_id clip(value_id x, float low, float high) {
        const value_id first = scalar(low);
        return apply(ops::clip{}, x, first, scalar(high));
    }
    value_id named(const std::string& name, const xq::operation& op, const std::vector<value_id>& given) {
        return result(add({.op = op, .inputs = given, .name = name}));
    }
};

// Codes within so many, and floats within 1e-5. Gives the number of different values.
inline std::size_t check_near(const tensor& found, const tensor& wanted, int codes) {
    REQUIRE(found.type() == wanted.type());
    REQUIRE(found.shape() == wanted.shape());
    const bool is_real = wanted.type() == element_type::float32;
    const auto at = [&](const tensor& of, std::size_t i) {
        return is_real ? xq::detail::real_at(of, i) : static_cast<float>(xq::detail::code_at(of, i));
    };
    std::set<float> seen;
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        const float allowed = is_real ? 1e-5F + 1e-5F * std::abs(at(wanted, i)) : static_cast<float>(codes);
        wrong += std::abs(at(found, i) - at(wanted, i)) <= allowed ? 0U : 1U;
        if (seen.size() < 8) seen.insert(at(wanted, i));
    }
    CHECK(wrong == 0);
    return seen.size();
}

inline std::vector<tensor> outputs_of(const xq::any_graph& g, const std::vector<tensor>& inputs) {
    auto outputs = xq::evaluate(g, inputs);
    REQUIRE_MESSAGE(outputs.ok(), outputs.status().message());
    return outputs.value();
}

struct lowered : xq::any_graph {
    std::string notes;
    std::size_t variety = 0;  // how many values the first output took, up to 8

    // Less the Qs and DQs.
    [[nodiscard]] std::string steps() const {
        std::string text;
        for (const xq::node_id node : nodes()) {
            if (is<ops::quantize_linear>(node) || is<ops::dequantize_linear>(node)) continue;
            text.append(text.empty() ? "" : " ").append(op(node).name());
        }
        return text;
    }
    [[nodiscard]] bool has_note(const std::string& text) const { return notes.contains(text); }
};

// Keeps the harness's promises, and each output within so many codes.
inline lowered check_lowering(const xq::any_graph& before, const xq::lower& pass = {}, int codes = 1) {
    const auto check_output = [&](const tensor& actual, const tensor& expected) {
        check_near(actual, expected, codes);
    };
    lowered made{harness::check_pass(pass, before, {.keeps_opset = false, .check_output = check_output}), {}};
    xq::any_graph again = before;
    xq::pass_trace trace;
    REQUIRE(pass(again, &trace).ok());
    for (const xq::pass_step& step : trace) {
        for (const std::string& note : step.notes) made.notes += note + "\n";
    }
    INFO(operators(made));
    const std::vector<tensor> inputs = harness::inputs_for(before, 1);
    const std::vector<tensor> found = outputs_of(made, inputs);
    const std::vector<tensor> wanted = outputs_of(before, inputs);
    for (std::size_t i = wanted.size(); i-- > 0;) made.variety = check_near(found[i], wanted[i], codes);
    return made;
}

inline void check_steps(const xq::any_graph& before, const std::string& steps, int codes = 1) {
    const lowered made = check_lowering(before, {}, codes);
    INFO(made.notes);
    CHECK(made.steps() == steps);
    CHECK(made.variety >= 4);
}

}  // namespace lowering_test
