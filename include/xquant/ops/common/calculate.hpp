// A formula on runs of one wide type. Float32 goes to the vector loops where there is one. The rest is one loop for
// each wide type, with a switch inside that the processor predicts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/graph/element_type.hpp"
#include "xquant/kernels/microkernels_f32.hpp"
#include "xquant/ops/common/formulas.hpp"

namespace xq::detail {

// y[i] = f(a[i], b[i]). A step is 1, or 0 for one value; if y's is 0, then a is y, which gathers all of b.
struct formula_run {
    void* y;
    const void* a;
    const void* b;
    std::size_t y_step;
    std::size_t a_step;
    std::size_t b_step;
    std::size_t count;
};

namespace formulas {

template <class T>
void calculate_each(calculation f, formula_run run) {
    for (std::size_t i = 0; i < run.count; ++i) {
        const T a = static_cast<const T*>(run.a)[i * run.a_step];
        const T b = static_cast<const T*>(run.b)[i * run.b_step];
        T& y = static_cast<T*>(run.y)[i * run.y_step];
        if constexpr (std::is_integral_v<T>) y = static_cast<T>(whole_at(f.kind, a, b));
        if constexpr (!std::is_integral_v<T>) y = real_at(f, a, b);
    }
}

static_assert(static_cast<int>(formula::less_or_equal) == static_cast<int>(floating::arithmetic::less_or_equal));

inline void gather_floats(const calculation& f, formula_run run) {
    const auto* b = static_cast<const float*>(run.b);
    constexpr std::size_t lanes = 64;
    float partial[lanes];
    if (f.kind == formula::add) {
        floating::sum_rows(b, 1, run.count, partial);
        *static_cast<float*>(run.y) += partial[0];
        return;
    }
    if ((f.kind == formula::larger || f.kind == formula::smaller) && run.count >= lanes) {
        const auto kind = static_cast<floating::arithmetic>(f.kind);
        floating::combine(kind, b, 1, b + run.count - lanes, 1, partial, lanes);
        for (std::size_t i = lanes; i + lanes < run.count; i += lanes)
            floating::combine(kind, partial, 1, b + i, 1, partial, lanes);
        for (run.count = lanes; run.count > 4; run.count /= 2)
            floating::combine(kind, partial, 1, partial + run.count / 2, 1, partial, run.count / 2);
        run.b = partial;
    }
    calculate_each<float>(f, run);
}

inline void calculate_floats(const calculation& f, const formula_run& run) {
    using floating::arithmetic;
    using floating::combine;
    auto* const y = static_cast<float*>(run.y);
    const auto* const a = static_cast<const float*>(run.a);
    const auto* const b = static_cast<const float*>(run.b);
    static constexpr float zero = 0;
    static constexpr float one = 1;
    static constexpr float minus_one = -1;
    if (run.y_step == 0) return gather_floats(f, run);
    if (f.kind <= formula::less_or_equal)
        return combine(static_cast<arithmetic>(f.kind), a, run.a_step, b, run.b_step, y, run.count);
    if (f.kind == formula::power && run.b_step == 0 && (*b == 2 || *b == 3)) {
        combine(arithmetic::multiply, a, run.a_step, a, run.a_step, y, run.count);
        if (*b == 3) combine(arithmetic::multiply, y, 1, a, run.a_step, y, run.count);
        return;
    }
    // clang-format off
    switch (f.kind) {
        case formula::curve: return floating::apply(f.curve, a, y, run.count);
        case formula::greater: return combine(arithmetic::less, b, run.b_step, a, run.a_step, y, run.count);
        case formula::greater_or_equal:
            return combine(arithmetic::less_or_equal, b, run.b_step, a, run.a_step, y, run.count);
        case formula::negate: return combine(arithmetic::multiply, &minus_one, 0, a, 1, y, run.count);
        case formula::reciprocal: return combine(arithmetic::divide, &one, 0, a, 1, y, run.count);
        case formula::magnitude: return combine(arithmetic::add_magnitude, &zero, 0, a, 1, y, run.count);
        default: return calculate_each<float>(f, run);
    }
    // clang-format on
}

}  // namespace formulas

inline void calculate(const calculation& f, element_type wide, const formula_run& run) {
    if (wide == element_type::float32) return formulas::calculate_floats(f, run);
    if (wide == element_type::float64) return formulas::calculate_each<double>(f, run);
    if (wide == element_type::int64) return formulas::calculate_each<std::int64_t>(f, run);
    formulas::calculate_each<std::uint64_t>(f, run);
}

}  // namespace xq::detail
