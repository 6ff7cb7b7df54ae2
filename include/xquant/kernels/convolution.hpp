// Integer convolution and fully connected layers, on channels-last tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/conv_int/convolution_layer.hpp"
#include "xquant/kernels/conv_int/plain_convolution.hpp"
#include "xquant/kernels/conv_int/stored_route.hpp"
#include "xquant/kernels/integer/operand.hpp"
#include "xquant/kernels/integer_weights.hpp"
#include "xquant/kernels/microkernels_int.hpp"
#include "xquant/kernels/run_static.hpp"
#include "xquant/kernels/window.hpp"

namespace xq::inline XQUANT_ISA {

// A checked layer for one shape of input. It owns nothing, and may be constexpr.
template <requantization Rounding = single_rounding>
class convolution_plan {
public:
    // For the plan_ functions.
    constexpr explicit convolution_plan(const detail::integer::convolution_layer& layer,
                                        const std::byte* packed = nullptr) noexcept
        : layer_{layer}, packed_{packed} {
        if constexpr (!detail::has_vectors) route_ = detail::integer::route_for<Rounding>(layer.job);
    }

    [[nodiscard]] constexpr shape output_shape() const noexcept { return layer_.output.extents; }

    // The same layer, packed if this one is, for another batch, height or width. It reads no weight.
    [[nodiscard]] constexpr result<convolution_plan> resized(const shape& input) const noexcept {
        return detail::integer::plan_of<convolution_plan>(with_input(layer_, input), packed_);
    }

    // What `pack` needs, and what each run needs after it. Both are 0 where there are no vector instructions.
    [[nodiscard]] constexpr std::size_t packed_bytes() const noexcept { return sizes().packed; }
    [[nodiscard]] constexpr std::size_t scratch_bytes() const noexcept { return sizes().scratch; }

    // Copies the constants into the form that is fastest on this processor. Runs then read `packed`, which must stay
    // where it is.
    status pack(std::span<std::byte> packed) noexcept {
        if (packed.size() < packed_bytes()) return errc::buffer_too_small;
        if constexpr (detail::has_vectors) {
            detail::integer::best<detail::integer::pack_panels_loop<lanes>>()(layer_.job, packed.data());
            packed_ = packed.data();
        }
        return {};
    }

    // Parts that run at the same time need a scratch each.
    template <detail::dense Input, detail::dense Output>
    XQUANT_INLINE status run(const Input& x, Output&& y, std::span<std::byte> scratch = {},
                             part share = {}) const noexcept {
        if constexpr (detail::has_vectors)
            return run_job(layer_.job, x, y, scratch, share);
        else
            return run_job(route_, x, y, scratch, share);
    }

private:
    using lanes = detail::integer::lanes_for<Rounding>;
    using route = detail::integer::stored_route;
    struct plain_route {  // With vectors, speed comes from packing.
        static constexpr route::loop kind = route::loop::plain;
    };

    template <const auto& Plan>
    static constexpr auto chosen_job() noexcept {
        if constexpr (Plan.route_.kind == route::loop::patches)
            return Plan.route_.patches;
        else if constexpr (Plan.route_.kind == route::loop::depthwise)
            return Plan.route_.depthwise;
        else
            return Plan.layer_.job;
    }

    friend detail::integer::static_runner;
    template <const auto& Plan>
    static constexpr auto job_of = chosen_job<Plan>();

    template <class Job, detail::dense Input, detail::dense Output>
    XQUANT_INLINE status run_job(const Job& job, const Input& x, Output& y, std::span<std::byte> scratch = {},
                                 part share = {}) const noexcept {
        namespace integer = detail::integer;
        const status& given = check_run(layer_.input, x, layer_.output, y, share, integer::in_place::refused);
        if (!given.ok()) return given;
        if constexpr (detail::has_vectors) {
            if (packed_ != nullptr)
                return run_packed(integer::input_bytes(x), integer::output_bytes(y), scratch, share);
        }
        if (layer_.output.bytes != 0) run_stored(job, integer::input_bytes(x), integer::output_bytes(y), share);
        return {};
    }

    // The job is the route, or the one that the route leads to.
    template <class Job>
    XQUANT_INLINE void run_stored(const Job& job, const std::byte* x, std::byte* y, part share) const noexcept {
        if constexpr (std::is_same_v<Job, route>) {
            if (job.kind == route::loop::patches) return run_stored(job.patches, x, y, share);
            if (job.kind == route::loop::depthwise) return run_stored(job.depthwise, x, y, share);
            run_stored(layer_.job, x, y, share);
        } else if constexpr (std::is_same_v<Job, detail::integer::convolution_args>) {
            detail::integer::convolve_plainly<Rounding>(job, x, y, share);
        } else {
            detail::integer::run_tiles(job, x, y, share);
        }
    }

    [[nodiscard]] constexpr detail::integer::packed_sizes sizes() const noexcept {
        if constexpr (detail::has_vectors)
            return detail::integer::best<detail::integer::packed_sizes_loop<lanes>>()(layer_.job);
        else
            return {};
    }

    status run_packed(const std::byte* x, std::byte* y, std::span<std::byte> scratch, part share) const noexcept {
        namespace integer = detail::integer;
        const integer::packed_sizes needed = sizes();
        if (scratch.size() < needed.scratch) return errc::buffer_too_small;
        if (detail::overlap({scratch.data(), needed.scratch}, {x, layer_.input.bytes}) ||
            detail::overlap({scratch.data(), needed.scratch}, {y, layer_.output.bytes}) ||
            detail::overlap({scratch.data(), needed.scratch}, {packed_, needed.packed}) ||
            detail::overlap({y, layer_.output.bytes}, {packed_, needed.packed})) {
            return errc::overlapping_buffers;
        }
        if (layer_.output.bytes == 0) return {};
        const integer::tile_finisher finish = integer::best<integer::finish_loop<Rounding>>();
        integer::best<integer::packed_convolution_loop<lanes>>()(layer_.job,
                                                                 {packed_, x, y, scratch.data(), finish, share});
        return {};
    }

    detail::integer::convolution_layer layer_;
    [[no_unique_address]] std::conditional_t<detail::has_vectors, plain_route, route> route_;
    const std::byte* packed_;
};

// The input is {batch, length, channels} or {batch, height, width, channels}, and the weights have the same rank.
template <requantization Rounding = single_rounding>
constexpr result<convolution_plan<Rounding>> plan_convolution(const shape& input_shape, const activation& input,
                                                              const integer_weights& weights, const activation& output,
                                                              const window& slide = {}) noexcept {
    using detail::integer::layer_kind;
    return detail::integer::plan_of<convolution_plan<Rounding>>(
        layer_of(layer_kind::convolution, input_shape, input, weights, output, slide));
}

// The weights have output channels first here too. The window's padding crops the output.
template <requantization Rounding = single_rounding>
constexpr result<convolution_plan<Rounding>> plan_transposed_convolution(const shape& input_shape,
                                                                         const activation& input,
                                                                         const integer_weights& weights,
                                                                         const activation& output,
                                                                         const window& slide = {}) noexcept {
    using detail::integer::layer_kind;
    return detail::integer::plan_of<convolution_plan<Rounding>>(
        layer_of(layer_kind::transposed, input_shape, input, weights, output, slide));
}

// From {..., inputs} to {..., outputs}, with weights {outputs, inputs}.
template <requantization Rounding = single_rounding>
constexpr result<convolution_plan<Rounding>> plan_fully_connected(const shape& input_shape, const activation& input,
                                                                  const integer_weights& weights,
                                                                  const activation& output) noexcept {
    using detail::integer::layer_kind;
    return detail::integer::plan_of<convolution_plan<Rounding>>(
        layer_of(layer_kind::fully_connected, input_shape, input, weights, output, {}));
}

}  // namespace xq::inline XQUANT_ISA
