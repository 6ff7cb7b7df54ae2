// Runs of codes, a register at a time: to integers that count from the zero point, and back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/simd/element_lanes.hpp"

namespace xq::detail::integer {

// Parts of a flat output start on different cache lines.
inline constexpr std::size_t share_unit = 64;

// In place of a code's type: the job says which it is.
struct any_code;

inline namespace XQUANT_ISA {

// On a microcontroller a loop has forms for the usual jobs, of which a constexpr plan links one.
inline constexpr bool specialises = optimises && !has_vectors && sizeof(std::size_t) == 4;

// form_of(Code{}), for the types that have forms of their own.
template <class Form, class FormOf>
XQUANT_INLINE Form for_type(integer_type type, Form general, FormOf form_of) noexcept {
    if (type == integer_type::int8) return form_of(std::int8_t{});
    if (type == integer_type::uint8) return form_of(std::uint8_t{});
    return type == integer_type::int16 ? form_of(std::int16_t{}) : general;
}

// Helium has single rounding only.
template <class Rounding>
using lanes_with = std::conditional_t<std::is_same_v<Rounding, single_rounding>, element_lanes, dot_lanes>;

// On a microcontroller, loops over short rows leave each row to one part.
constexpr std::size_t unit_for_rows(std::size_t row_length) noexcept {
    return specialises ? max<std::size_t>(row_length, 1) : share_unit;
}

// Calls visit(row, column, count) for the runs within rows that make up elements [first, last), which are some.
template <bool WholeRows = false, class Visit>
XQUANT_INLINE void for_each_row_run(std::size_t first, std::size_t last, std::size_t row_length, Visit visit) noexcept {
    std::size_t row = first / row_length;
    std::size_t column = WholeRows ? 0 : first % row_length;
    std::size_t left = last - first;
    do {
        const std::size_t run = WholeRows ? row_length : min(left, row_length - column);
        visit(row++, column, run);
        column = 0;
        left -= run;
    } while (left != 0);
}

// Calls step(index, count) for whole registers, then for the rest. No element comes twice, so it may work in place.
template <class I, class Step>
XQUANT_INLINE void for_each_register(std::size_t count, Step step) noexcept {
    std::size_t index = 0;
    if (std::size_t left = count / width<I>; left != 0) {
        do {  // At -Os, GCC gives a `for` two branches.
            step(index, width<I>);
            index += width<I>;
        } while (--left != 0);
    }
    if constexpr (width<I> > 1) {
        if (count % width<I> != 0) step(index, count % width<I>);
    }
}

// Loops hold these and their like by reference to a temporary: GCC 12 leaves a const object on the stack, not in
// registers.
template <class I, class Code = any_code>
class code_reader {
public:
    XQUANT_INLINE explicit code_reader(const codes& input) noexcept
        : zero_{is_any ? -input.low : input.zero_point}, is_wide_{bytes_of(input.type) == 2} {
        if constexpr (is_any) sign_ = -lowest_of(input.type);
    }

    // What next() gives before it subtracts zero().
    XQUANT_INLINE I next_biased(const std::byte*& at, std::size_t count) const noexcept {
        if constexpr (is_any)
            return (is_wide_ ? take_codes<std::uint16_t, I>(at, count) : take_codes<std::uint8_t, I>(at, count)) ^
                   sign_;
        else
            return take_codes<Code, I>(at, count);
    }
    [[nodiscard]] XQUANT_INLINE uniform<I> zero() const noexcept { return zero_; }

    XQUANT_INLINE I next(const std::byte*& at, std::size_t count) const noexcept {
        return next_biased(at, count) - zero_;
    }

    XQUANT_INLINE I operator()(const std::byte* from, std::size_t index, std::size_t count) const noexcept {
        from += is_wide_ ? 2 * index : index;
        return next(from, count);
    }

private:
    static constexpr bool is_any = std::is_same_v<Code, any_code>;

    I sign_{};
    uniform<I> zero_;
    bool is_wide_;
};

template <class Code>
XQUANT_INLINE constexpr std::size_t code_bytes(const codes& given) noexcept {
    if constexpr (std::is_same_v<Code, any_code>)
        return bytes_of(given.type);
    else
        return sizeof(Code);
}

template <class I, class Code = any_code>
class code_writer {
public:
    XQUANT_INLINE explicit code_writer(const codes& output) noexcept
        : low_{output.low},
          high_{output.high},
          zero_point_{output.zero_point},
          is_wide_{code_bytes<Code>(output) == 2} {}

    XQUANT_INLINE void next(std::byte*& at, I values, std::size_t count) const noexcept {
        const I clamped = clamp(values, low_, high_) + zero_point_;
        if (is_wide_)
            put_codes<2>(at, clamped, count);
        else
            put_codes<1>(at, clamped, count);
    }

    XQUANT_INLINE void operator()(std::byte* to, std::size_t index, I values, std::size_t count) const noexcept {
        to += is_wide_ ? 2 * index : index;
        next(to, values, count);
    }

private:
    I low_;
    I high_;
    uniform<I> zero_point_;
    bool is_wide_;
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::integer
