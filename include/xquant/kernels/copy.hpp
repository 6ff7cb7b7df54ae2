// Codes moved without a change: one plan for transposing, slicing, padding, repeating and gathering.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "xquant/core/config.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/integer/operand.hpp"
#include "xquant/kernels/run_static.hpp"
#include "xquant/simd/target.hpp"

namespace xq {

// Nested loops that each copy one element at a time. Places and steps count elements.
struct copy_box {
    static constexpr std::size_t most_loops = 4;

    struct loop {
        std::int32_t count = 1;
        std::int32_t from_step = 0;
        std::int32_t to_step = 0;
    };

    std::int32_t from = 0;
    std::int32_t to = 0;
    loop loops[most_loops]{};  // the innermost first
};

namespace detail::integer::inline XQUANT_ISA {

constexpr bool stays_inside(const copy_box& box, std::int32_t first, std::int32_t copy_box::loop::* step,
                            std::size_t size) noexcept {
    std::int64_t lowest = first;
    std::int64_t highest = first;
    for (const copy_box::loop& each : box.loops) {
        if (each.count < 1) return false;
        (each.*step < 0 ? lowest : highest) += std::int64_t{each.count - 1} * each.*step;
        if (lowest < 0 || highest >= min<std::int64_t>(static_cast<std::int64_t>(size), INT32_MAX)) return false;
    }
    return true;
}

struct copy_args {
    std::span<const copy_box> boxes;
    std::int32_t filler;
    bool fills;
};

// It sees bytes alone, so that codes of any type may lie there.
template <std::ptrdiff_t Size>
struct box_copier {
    XQUANT_LOOP static void run(std::span<const copy_box> boxes, const std::byte* x, std::byte* y) noexcept {
        for (const copy_box& box : boxes) {
            const auto& [run, rows, planes, blocks] = box.loops;
            for (std::int32_t i = 0; i < blocks.count; ++i) {
                for (std::int32_t j = 0; j < planes.count; ++j) {
                    const std::int32_t from = box.from + i * blocks.from_step + j * planes.from_step;
                    const std::int32_t to = box.to + i * blocks.to_step + j * planes.to_step;
                    for (std::int32_t k = 0; k < rows.count; ++k)
                        copy_run(run, x + Size * (from + k * rows.from_step), y + Size * (to + k * rows.to_step));
                }
            }
        }
    }

    XQUANT_LOOP static void fill(std::int32_t code, std::byte* y, std::size_t bytes) noexcept {
        for (std::size_t at = 0; at < bytes; at += Size) std::memcpy(y + at, &code, Size);  // little-endian
    }

private:
    XQUANT_INLINE static void copy_run(copy_box::loop run, const std::byte* x, std::byte* y) noexcept {
        if (run.from_step == 1 && run.to_step == 1) {
            std::memcpy(y, x, static_cast<std::size_t>(Size * run.count));
            return;
        }
        for (;; x += Size * run.from_step, y += Size * run.to_step) {
            std::memcpy(y, x, Size);
            if (--run.count == 0) return;
        }
    }
};

}  // namespace detail::integer::inline XQUANT_ISA

inline namespace XQUANT_ISA {

class copy_plan {
public:
    // For plan_copy.
    constexpr copy_plan(const detail::integer::copy_args& job, const detail::integer::operand& input,
                        const detail::integer::operand& output) noexcept
        : job_{job}, input_{input}, output_{output} {}

    [[nodiscard]] constexpr shape output_shape() const noexcept { return output_.extents; }

    template <detail::dense Input, detail::dense Output>
    XQUANT_INLINE status run(const Input& x, Output&& y) const noexcept {
        return run_job(job_, x, y);
    }

private:
    friend detail::integer::static_runner;
    template <const auto& Plan>
    static constexpr detail::integer::copy_args job_of = Plan.job_;

    template <detail::dense Input, detail::dense Output>
    XQUANT_INLINE status run_job(const detail::integer::copy_args& job, const Input& x, Output& y) const noexcept {
        namespace integer = detail::integer;
        const status& given = check_run(input_, x, output_, y, {}, integer::in_place::refused);
        if (!given.ok()) return given;
        const std::size_t size = integer::bytes_of(input_.type);
        if (size == 1) run_with<integer::box_copier<1>>(job, integer::input_bytes(x), integer::output_bytes(y));
        if (size == 2) run_with<integer::box_copier<2>>(job, integer::input_bytes(x), integer::output_bytes(y));
        if (size == 4) run_with<integer::box_copier<4>>(job, integer::input_bytes(x), integer::output_bytes(y));
        return {};
    }

    template <class Copier>
    XQUANT_INLINE void run_with(const detail::integer::copy_args& job, const std::byte* x,
                                std::byte* y) const noexcept {
        if (job.fills) Copier::fill(job.filler, y, output_.bytes);
        Copier::run(job.boxes, x, y);
    }

    detail::integer::copy_args job_;
    detail::integer::operand input_;
    detail::integer::operand output_;
};

// What no box reaches gets the filler, or is left alone. The boxes must outlive the plan.
constexpr result<copy_plan> plan_copy(integer_type type, const shape& input_shape, const shape& output_shape,
                                      std::span<const copy_box> boxes,
                                      std::optional<std::int32_t> filler = {}) noexcept {
    namespace integer = detail::integer;
    const status given = integer::first_of(integer::check_extents(input_shape), integer::check_extents(output_shape));
    if (!given.ok()) return given;
    if (type > integer_type::int32) return errc::type_mismatch;
    if (filler && type != integer_type::int32 && !integer::check_activation({type, 1, *filler}).ok())
        return errc::invalid_zero_point;
    const std::size_t inputs = input_shape.size();
    const std::size_t outputs = output_shape.size();
    for (std::size_t i = 0; i < boxes.size(); ++i) {
        if (!integer::stays_inside(boxes[i], boxes[i].from, &copy_box::loop::from_step, inputs) ||
            !integer::stays_inside(boxes[i], boxes[i].to, &copy_box::loop::to_step, outputs)) {
            return status{errc::out_of_range, i};
        }
    }
    return copy_plan{{boxes, filler.value_or(0), filler.has_value()},
                     integer::operand_of(type, input_shape),
                     integer::operand_of(type, output_shape)};
}

}  // namespace XQUANT_ISA
}  // namespace xq
