// The maths of a block, written once for one lane and for many: a step to the grid, a rounding on it, and the way back.
#pragma once

#include "xquant/core/config.hpp"
#include "xquant/core/format.hpp"
#include "xquant/core/grid.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/rounding.hpp"
#include "xquant/core/step.hpp"

namespace xq::detail {

// The types that a leaf loop depends on. All else about a scheme reaches it as data.
template <class Step, format_kind Kind, class Rounding>
struct arithmetic {
    using step = Step;
    using rounding = Rounding;
    using decoding =
        arithmetic<std::conditional_t<std::is_same_v<Step, by_reciprocal>, by_division, Step>, Kind, ties_to_even>;
    static constexpr format_kind kind = Kind;
};

template <class Arithmetic, class V>
class coder {
public:
    XQUANT_INLINE constexpr coder(const V& first, const ints_of<V>& second, const coding& format) noexcept
        : step_{first, second, format.codes}, grid_{step_.zero_point, format} {}

    // NaN gets the code of zero, unless the format has one for it.
    [[nodiscard]] XQUANT_INLINE constexpr ints_of<V> encode(const V& x, draw chance) const noexcept {
        const V position = step_.position(select(is_nan(x), V{0.0F}, x));
        const ints_of<V> code = grid_.template code<typename Arithmetic::rounding>(position, chance);
        if constexpr (Arithmetic::kind == format_kind::small_float)
            return grid_.keep_nan(code, x);
        else
            return code;
    }

    [[nodiscard]] XQUANT_INLINE constexpr V decode(const ints_of<V>& code) const noexcept {
        return step_.value(grid_.position(code));
    }

    // A NaN stays, so that divergence shows.
    [[nodiscard]] XQUANT_INLINE constexpr V fake(const V& x, draw chance) const noexcept {
        return select(is_nan(x), x, decode(encode(x, chance)));
    }

private:
    typename Arithmetic::step::template on<V> step_;
    grid<Arithmetic::kind, V> grid_;
};

}  // namespace xq::detail
