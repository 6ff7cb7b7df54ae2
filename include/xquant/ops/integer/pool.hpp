// Pooling from codes to codes, channels last: one plan of the integer kernels.
#pragma once

#include <cstdint>
#include <vector>

#include "xquant/kernels/pooling.hpp"
#include "xquant/ops/integer/fields.hpp"

namespace xq::ops {

struct integer_pool {
    static constexpr auto name = "IntegerPool";
    static constexpr op_facts facts = detail::integer_facts({1});

    pooling kind = pooling::max;
    activation input{};
    activation output{};
    std::vector<std::int64_t> size{};  // of the window; empty for all of the middle axes
    xq::window window{};
    requantize_mode rounding{};

    [[nodiscard]] dims taps(const dims& x) const {
        dims found;
        for (const std::int64_t extent : size) found.push_back(extent);
        for (std::size_t axis = 1; size.empty() && axis + 1 < x.rank(); ++axis) found.push_back(x[axis]);
        return found;
    }
    template <class Rounding>
    [[nodiscard]] result<pool_plan<Rounding>> plan(const shape& x) const {
        return plan_pool<Rounding>(kind, x, input, taps(x).shape(), output, window);
    }

    void attributes(attribute_visitor& visit) {
        visit("kind", kind, {"max", "average", "average_with_padding"});
        detail::visit_field(visit, "input", input);
        detail::visit_field(visit, "output", output);
        visit("size", size);
        detail::visit_field(visit, window);
        detail::visit_field(visit, rounding);
    }
    error types(inference& node) const { return detail::infer_codes(node, input, output); }
    error shapes(inference& node) const {
        const dims& x = node.shape(0);
        XQUANT_TRY(detail::infer_slid(node, window, taps(x), false, x[-1]));
        for (std::size_t axis = 1; size.empty() && axis + 1 < x.rank(); ++axis) node.output().shape[axis] = 1;
        return {};
    }
    template <class = void>
    error forward(evaluation& node) const {
        return detail::with_rounding(rounding, [&]<class Rounding>(Rounding) {
            return detail::run_plan(node, plan<Rounding>(node.input(0).shape()), node.input(0));
        });
    }
};

}  // namespace xq::ops
