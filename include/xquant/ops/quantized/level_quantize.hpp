// OpenVINO's FakeQuantize, under the name by which it reads one from ONNX. See docs/fake-quantize.md.
#pragma once

#include <cstdint>
#include <optional>

#include "xquant/codec/fake_levels.hpp"
#include "xquant/graph/op_set.hpp"

namespace xq::ops {

// Inputs: x, and its low and high limits, then those of the result.
struct level_quantize {
    static constexpr auto name = "FakeQuantize";
    static constexpr op_facts facts{
        .domain = "org.openvinotoolkit", .inputs{5}, .runs_on{element_type::float32}, .folds = false};

    std::optional<std::int64_t> levels;

    void attributes(attribute_visitor& visit) { visit("levels", levels); }

    error types(inference& node) const {
        if (levels.value_or(0) < 2) node.cannot_run("it needs 2 levels or more");
        return {};
    }

    // input(i) gives a tensor.
    [[nodiscard]] level_limits limits(const auto& input) const {
        const auto at = [&](std::size_t index) { return input(index).template values<float>(); };
        return {static_cast<std::uint64_t>(levels.value_or(0)), at(1), at(2), at(3), at(4)};
    }

    template <class = void>
    error forward(evaluation& node) const {
        const level_limits given = limits([&](std::size_t index) { return node.input(index); });
        return error{xq::fake_quantize(given, node.input<float>(0), node.output<float>())};
    }
};

}  // namespace xq::ops
