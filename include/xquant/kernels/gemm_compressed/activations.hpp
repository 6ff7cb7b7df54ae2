// Activations as the loops take them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/quantized_view.hpp"
#include "xquant/kernels/gemm_compressed/operands.hpp"
#include "xquant/kernels/gemm_compressed/panel_plan.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Some columns of a row, filled up to whole runs with zeros.
inline status prepare_floats(const float_source& x, std::size_t first, std::size_t count, bool evens_first,
                             float* to) noexcept {
    const status read = x(first, count, to);
    for (std::size_t i = count; i % run_columns != 0; ++i) to[i] = 0;
    for (std::size_t i = 0; read.ok() && evens_first && i < count; i += 8) {
        const float split[]{to[i], to[i + 2], to[i + 4], to[i + 6], to[i + 1], to[i + 3], to[i + 5], to[i + 7]};
        __builtin_memcpy(to + i, split, sizeof split);
    }
    return read;
}

inline void prepare_run(const std::byte* codes, float scale, const panel_plan& plan, activation_run& to) noexcept {
    constexpr std::uint64_t even_bytes = 0x00FF00FF00FF00FF;
    std::int32_t sums[2];
#pragma GCC unroll 2
    for (std::size_t half = 0; half < 2; ++half) {
        std::uint64_t pairs = 0;
#pragma GCC unroll 2
        for (std::size_t i = 2 * half; i < 2 * half + 2; ++i) {
            auto eight = load_bytes<std::uint64_t>(codes + 8 * i);
            const std::uint64_t raised = eight ^ 0x8080808080808080;
            pairs += (raised & even_bytes) + ((raised >> 8) & even_bytes);
            if (plan.evens_first) {  // the middle two of each four bytes change places, and then those of the pairs
                const std::uint64_t bytes = (eight ^ (eight >> 8)) & 0x0000FF000000FF00;
                eight ^= bytes | (bytes << 8);
                const std::uint64_t halves = (eight ^ (eight >> 16)) & 0xFFFF0000;
                eight ^= halves | (halves << 16);
            }
            __builtin_memcpy(to.codes + 2 * i, &eight, sizeof eight);
        }
        sums[half] = static_cast<std::int32_t>((pairs * 0x0001000100010001) >> 48) - 16 * 128;
    }
    const std::int32_t zero = plan.extra == run_extra::zero_point ? 1 : plan.zero - plan.bias;
    to.starts[0] = -zero * (plan.extra == run_extra::second_scale ? sums[0] : sums[0] + sums[1]);
    to.starts[1] = -zero * sums[1];
    to.scale = scale;
    to.total = scale * to_float(sums[0] + sums[1]);
}

// Reads Q8_0, or signed bytes around zero whose scales change only between runs.
class byte_source {
public:
    byte_source() = default;
    template <class Scheme>
    explicit byte_source(const quantized_view<Scheme>& x) noexcept
        : cut_{checked_layout(x).value()}, bytes_{x.bytes().data()} {
        if constexpr (from_ggml<Scheme>) {
            exists_ = describe<Scheme>().blocks == ggml::q8_0{};
        } else if constexpr (!block_format<Scheme>) {
            const Scheme& scheme = x.scheme();
            if constexpr (!static_scheme<Scheme>) exists_ = scheme.blocks == ggml::q8_0{};
            if (blocks_of(scheme).size != 0) return;
            exists_ = has_integer_panels(scheme) && scheme.bits == 8 && scheme.q_min < 0 &&
                      !chooses_zero_points(scheme) && default_zero_point(scheme) == 0 &&
                      (cut_.param_shape[-1] == 1 || cut_.block_shape[-1] % run_columns == 0);
            scales_ = {bytes_ + cut_.code_bytes, cut_.param_shape.size(), stored_scale(scheme)};
        }
    }

    [[nodiscard]] bool exists() const noexcept { return exists_; }

    // Some columns of a row, from the start of a run on, filled up with zeros.
    status operator()(std::size_t first, std::size_t count, const panel_plan& plan, activation_run* to) const noexcept {
        const std::size_t group = cut_.block_shape[-1];
        std::size_t block = cut_.block_at(first);
        std::size_t left = group - first % cut_.shape[-1] % group;
        std::byte last[run_columns]{};
        for (std::size_t done = 0; done < count; done += run_columns, left -= run_columns) {
            if (left == 0) ++block, left = group;
            const std::byte* codes = last;
            float scale = 0;
            if (scales_.size() == 0) {
                const std::byte* const stored = bytes_ + block * ggml::q8_0::block_bytes;
                if (!read_scale<floats>(stored, scale)) return {errc::invalid_scale, block};
                codes = stored + byte_layout::codes_at;
            } else {
                scale = scales_[block];
                if (!(scale > 0) || is_non_finite(scale)) return {errc::invalid_scale, block};
                if (count - done >= run_columns)
                    codes = bytes_ + first + done;
                else
                    __builtin_memcpy(last, bytes_ + first + done, count - done);
            }
            prepare_run(codes, scale, plan, to[done / run_columns]);
        }
        return {};
    }

private:
    layout cut_;
    const std::byte* bytes_ = nullptr;
    stored_scales scales_;
    bool exists_ = false;
};

}  // namespace xq::detail::inline XQUANT_ISA
