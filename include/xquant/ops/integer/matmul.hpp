// numpy.matmul of two tensors of codes, as in attention. Each matrix of `b`, which has 8 bits, is the weights of one
// fully connected plan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/ops/integer/matrix_products.hpp"

namespace xq::ops {

struct integer_matmul {
    static constexpr auto name = "IntegerMatMul";
    static constexpr op_facts facts = detail::integer_facts({2});

    activation a{};
    activation b{};
    activation output{};  // int32 gives the sums
    requantize_mode rounding{};

    void attributes(attribute_visitor& visit) { detail::visit_binary_fields(visit, *this); }
    error types(inference& node) const {
        if (bits_of(node.element(1)) != 8) return error{"input 1 must have 8 bits"};
        const error wrong = detail::infer_codes(node, a, output, true);
        return wrong.ok() ? detail::check_codes(node, 1, b) : wrong;
    }
    static error shapes(inference& node) { return detail::matmul_shapes(node, 1); }
    template <class = void>
    error forward(evaluation& node) const {
        return detail::with_rounding(rounding, [&]<class Rounding>(Rounding) {
            auto& [factor, zero_point, products] = node.state<state<Rounding>>();
            const std::size_t factors = output.type == integer_type::int32 ? 0 : 1;
            const status given = to_fixed_multipliers(a.scale, {&b.scale, factors}, output.scale, {&factor, factors});
            if (!given.ok()) return error{given};
            zero_point = b.zero_point + detail::sign_offset(node.input(1).type());
            const detail::product_args job{&node.input(0),     a,      &node.input(1),     {&zero_point, 1},
                                           {&factor, factors}, output, node.is_constant(1)};
            return error{products.run(node, job, node.output().writable_bytes(), [](const auto&, auto) {})};
        });
    }

private:
    template <class Rounding>
    struct state {
        fixed_multiplier factor;
        std::int32_t zero_point = 0;
        detail::matrix_products<Rounding> products;
    };
};

}  // namespace xq::ops
