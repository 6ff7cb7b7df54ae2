// Pooling, a register of channels at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/kernels/integer/code_runs.hpp"
#include "xquant/kernels/integer/rescale.hpp"
#include "xquant/kernels/pool/pool_args.hpp"
#include "xquant/simd/element_lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

// An average's factor for windows of changing size. Neighbours mostly have the same, so the last one is kept.
class average_factor {
public:
    XQUANT_INLINE explicit average_factor(const pool_args& job) noexcept : factor_{job.factor} {}

    XQUANT_INLINE fixed_multiplier of(const pool_args& job, std::size_t size) noexcept {
        if (size != size_) factor_ = divided(job.factor, size_ = size);
        return factor_;
    }

private:
    fixed_multiplier factor_;
    std::size_t size_ = 1;
};

template <class Rounding, class I = lanes_with<Rounding>>
struct pool_loop {
    XQUANT_INLINE static auto form_for(const pool_args& job) noexcept {
        if constexpr (std::is_same_v<Rounding, single_rounding>) {
            if (job.is_usual) {
                return for_type(job.input.type, &run, [&]<class Code>(Code) XQUANT_INLINE_LAMBDA {
                    if (job.kind == pooling::max) return job.is_inside ? &run_max<Code, true> : &run_max<Code, false>;
                    if (job.channels % (many * width<I>) != 0) return &run_average<Code, false, 1>;
                    return job.is_inside ? &run_average<Code, true, many> : &run_average<Code, false, many>;
                });
            }
        }
        return &run;
    }

    XQUANT_LOOP static void run(const pool_args& job, const std::byte* x, std::byte* y, std::size_t first,
                                std::size_t last) noexcept {
        const auto& read = code_reader<I>{job.input};
        const auto& write = code_writer<I>{job.output};
        const std::size_t bytes = bytes_of(job.input.type);
        const bool takes_max = job.kind == pooling::max;
        average_factor factors{job};

        const auto pool = [&](std::size_t pixel, std::size_t channel, std::size_t run) XQUANT_INLINE_LAMBDA {
            const auto& inputs = pool_window<false>{job, x, pixel, bytes};
            const bool has_inputs = inputs.size() != 0;
            const std::size_t to = pixel * job.channels;
            const std::size_t end = channel + run;
            if (takes_max && has_inputs) channel = max_of_whole_bytes(job, inputs, y + to, channel, end);
            if (channel == end) return;

            fixed_multiplier factor = job.factor;
            if (!takes_max && has_inputs && !job.is_inside)
                factor = factors.of(job, job.kind == pooling::average ? inputs.size() : inputs.padded_size(job));
            const auto& scale = rescaler<Rounding, I>{factor.value, factor.shift};
            for (; channel < end; channel += width<I>) {
                const auto some = min(end - channel, width<I>);
                I pooled = 0;
                if (has_inputs && takes_max)
                    pooled = max_of(inputs, read, channel * bytes, some, 0) - read.zero();
                else if (has_inputs)
                    add_up(inputs, read, channel * bytes, some, pooled);
                write(y, to + channel, scale(pooled), some);
            }
        };
        for_each_row_run<specialises>(first, last, job.channels, pool);
    }

private:
    static constexpr std::size_t many = number<I> ? 4 : 2;  // registers of sums

    // Codes that need no rescaling stay several to a lane.
    template <class Code, class Window, class Load>
    XQUANT_INLINE static I packed_max(const Window& inputs, std::size_t offset, Load load) noexcept {
        constexpr std::uint32_t signs = sizeof(Code) == 1 ? 0x80808080 : 0x80008000;
        I peaks = static_cast<std::int32_t>(std::is_signed_v<Code> ? signs : 0);
        inputs.for_each(offset,
                        [&](const std::byte* at) XQUANT_INLINE_LAMBDA { peaks = max_of_codes<Code>(peaks, load(at)); });
        return peaks;
    }

    // Returns the first channel that is left.
    XQUANT_INLINE static std::size_t max_of_whole_bytes(const pool_args& job, const pool_window<false>& inputs,
                                                        std::byte* y, std::size_t channel, std::size_t end) noexcept {
        if constexpr (has_vectors) {
            if (!job.keeps_codes || bytes_of(job.input.type) != 1) return channel;
            const I signs = wrapping_multiply(-lowest_of(job.input.type), 0x01010101);
            const auto load = [signs](const std::byte* at) XQUANT_INLINE_LAMBDA { return load_bytes<I>(at) ^ signs; };
            for (; channel + sizeof(I) <= end; channel += sizeof(I))
                store_bytes(y + channel, packed_max<std::uint8_t>(inputs, channel, load) ^ signs);
        }
        return channel;
    }

    template <class Window, class Reader>
    XQUANT_INLINE static I max_of(const Window& inputs, const Reader& read, std::size_t offset, std::size_t some,
                                  I peaks) noexcept {
        inputs.for_each(
            offset, [&](const std::byte* at) XQUANT_INLINE_LAMBDA { peaks = max(peaks, read.next_biased(at, some)); });
        return peaks;
    }

    // Neighbouring registers of channels. The zero points come off beforehand, all at once.
    template <class Window, class Reader, class... Sums>
    XQUANT_INLINE static void add_up(const Window& inputs, const Reader& read, std::size_t offset, std::size_t some,
                                     Sums&... sums) noexcept {
        const I start = read.zero() * -static_cast<std::int32_t>(inputs.size());
        ((sums = start), ...);
        inputs.for_each(offset, [&](const std::byte* at)
                                    XQUANT_INLINE_LAMBDA { ((sums = sums + read.next_biased(at, some)), ...); });
    }

    template <class Code, bool IsInside>
    XQUANT_LOOP static void run_max(const pool_args& job, const std::byte* x, std::byte* y, std::size_t first,
                                    std::size_t last) noexcept {
        const std::size_t end = job.channels * sizeof(Code);
        const auto pool = [&](std::size_t pixel, std::size_t offset, std::size_t /*run*/) XQUANT_INLINE_LAMBDA {
            const auto& inputs = pool_window<IsInside>{job, x, pixel, sizeof(Code)};
            std::byte* const to = y + pixel * end;
            if constexpr (compares_codes<I>) {
                const auto load = [](const std::byte* at) XQUANT_INLINE_LAMBDA { return load_bytes<I>(at); };
                for (; offset + sizeof(I) <= end; offset += sizeof(I))
                    store_bytes(to + offset, packed_max<Code>(inputs, offset, load));
            }
            if constexpr (is_helium<I>) {
                const auto load = [&](const std::byte* at) XQUANT_INLINE_LAMBDA { return I::load(at, end - offset); };
                if (offset != end) packed_max<Code>(inputs, offset, load).store(to + offset, end - offset);
            } else {
                for (; offset != end; offset += sizeof(Code)) {
                    const I peak = max_of(inputs, code_reader<I, Code>{job.input}, offset, 1, INT16_MIN);
                    code_lanes<I>::template store<sizeof(Code)>(to + offset, peak, 1);
                }
            }
        };
        for_each_row_run<true>(first, last, job.channels, pool);
    }

    // With several registers, the channels fill them.
    template <class Code, bool IsInside, std::size_t Registers>
    XQUANT_LOOP static void run_average(const pool_args& job, const std::byte* x, std::byte* y, std::size_t first,
                                        std::size_t last) noexcept {
        average_factor factors{job};
        const auto pool = [&](std::size_t pixel, std::size_t /*channel*/, std::size_t channels) XQUANT_INLINE_LAMBDA {
            const auto& inputs = pool_window<IsInside>{job, x, pixel, sizeof(Code)};
            const fixed_multiplier factor = IsInside || job.is_inside ? job.factor : factors.of(job, inputs.size());
            const std::int32_t up = bits_to_small(factor.shift);
            average_pixel<Code>(job, inputs, {{factor.value, factor.shift - up}, up},
                                y + pixel * channels * sizeof(Code), std::make_index_sequence<Registers>{});
        };
        for_each_row_run<true>(first, last, job.channels, pool);
    }

    struct average_scale {
        small_rescaler<I> rescale;
        std::int32_t up;
    };

    // A function of its own, or GCC at -Os would give the registers to the outer loop.
    template <class Code, class Window, std::size_t... K>
    XQUANT_LOOP static void average_pixel(const pool_args& job, const Window& inputs, const average_scale& scale,
                                          std::byte* y, std::index_sequence<K...> /*registers*/) noexcept {
        std::size_t channel = 0;
        do {
            const auto some = sizeof...(K) > 1 || number<I> ? width<I> : min(job.channels - channel, width<I>);
            I sums[sizeof...(K)];
            add_up(inputs, code_reader<I, Code>{job.input}, channel * sizeof(Code), some, sums[K]...);
            const auto& write = code_writer<I, Code>{job.output};
            auto [rescale, up] = scale;
            (write.next(y, rescale(sums[K] << up), some), ...);
            channel += sizeof...(K) * some;
        } while (channel != job.channels);
    }
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
