// Runs QuantizeLinear and DequantizeLinear on the codec's routines, which take float32 values and whole-byte codes.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/codec/quantize.hpp"
#include "xquant/core/packed_code.hpp"
#include "xquant/graph/evaluation.hpp"
#include "xquant/kernels/microkernels_f32.hpp"
#include "xquant/ops/common/convert.hpp"
#include "xquant/ops/quantized/linear_coding.hpp"

namespace xq::detail {

inline float real_at(const tensor& values, std::size_t index) {
    if (values.type() != element_type::float8_e8m0) return element_as<float>(values, index);
    return power_of_two::decode(std::to_integer<std::int32_t>(values.bytes()[index]));
}

// Of an int32 tensor, or one that holds codes. 0 for no tensor.
inline std::int32_t code_at(const tensor& codes, std::size_t index) {
    if (codes.type() == element_type::int32) return codes.values<std::int32_t>()[index];
    const code_storage* storage = storage_of(codes.type());
    if (storage == nullptr) return 0;
    return packed_code(codes.bytes().data(), index, storage->format.bits, storage->format.q_min < 0);
}

// use(codes), with the bytes as the scheme's type of one code.
template <class Use>
status with_whole_codes(const descriptor& scheme, std::byte* bytes, const Use& use) {
    if (scheme.bits <= 8)
        return scheme.q_min < 0 ? use(reinterpret_cast<std::int8_t*>(bytes))
                                : use(reinterpret_cast<std::uint8_t*>(bytes));
    return scheme.q_min < 0 ? use(reinterpret_cast<std::int16_t*>(bytes))
                            : use(reinterpret_cast<std::uint16_t*>(bytes));
}

class linear_codec {
public:
    // `reals` and `codes` are the node's first input and its result, in either order.
    linear_codec(evaluation& node, const tensor& reals, const tensor& codes, const tiling& tiles)
        : node_{&node}, reals_{&reals}, codes_{&codes} {
        if (const code_storage* storage = storage_of(codes.type())) scheme_ = storage->format;
        scheme_.granularity = tiles;
        const std::size_t blocks = node.input(1).size();
        const std::size_t floats = reals.type() == element_type::float32 ? 0 : reals.size();
        const std::size_t unpacked = scheme_.bits < 8 ? codes.size() : 0;
        std::byte* room = node.scratch(4 * (2 * blocks + floats) + unpacked).data();
        scales_ = {reinterpret_cast<float*>(room), blocks};
        zero_points_ = {reinterpret_cast<std::int32_t*>(room + 4 * blocks), blocks};
        floats_ = floats != 0 ? reinterpret_cast<float*>(room + 8 * blocks) : reals.writable<float>().data();
        whole_codes_ = unpacked != 0 ? room + 4 * (2 * blocks + floats) : codes.writable_bytes().data();
        const bool is_plain = node.input(1).type() == element_type::float32;
        for (std::size_t block = 0; block < blocks; ++block) {
            scales_[block] = is_plain ? node.input<float>(1)[block] : real_at(node.input(1), block);
            zero_points_[block] = code_at(node.input(2), block);
        }
    }

    template <class = void>
    error encode(bool saturates) {
        scheme_.floats.saturates = saturates || scheme_.bits != 8 || scheme_.format != format_kind::small_float;
        if (reals_->type() != element_type::float32) convert_elements(*reals_, floats());
        const status done = in_parts(true);
        if (scheme_.format == format_kind::small_float && node_->has(2)) {  // Adding a zero point turns -0 into 0.
            for (std::size_t i = 0; i < reals_->size(); ++i)
                whole_codes_[i] = floats_[i] == 0 ? std::byte{} : whole_codes_[i];
        }
        if (scheme_.bits < 8) {
            codes_->writable_bytes().back() = {};
            for (std::size_t i = 0; i < codes_->size(); ++i)
                set_packed_code(codes_->writable_bytes().data(), i, scheme_.bits,
                                std::to_integer<int>(whole_codes_[i]));
        }
        return error{done};
    }

    template <class = void>
    error decode() {
        if (scheme_.bits < 8) {
            for (std::size_t i = 0; i < codes_->size(); ++i)
                whole_codes_[i] =
                    static_cast<std::byte>(packed_code(codes_->bytes().data(), i, scheme_.bits, scheme_.q_min < 0));
        }
        const status done = suits_codec() ? in_parts(false) : decode_plainly();
        if (done.ok() && reals_->type() != element_type::float32) convert_elements(floats(), *reals_);
        return error{done};
    }

private:
    [[nodiscard]] tensor floats() const { return tensor::over(view{floats_, reals_->shape()}); }

    // Biases do not, nor the zero and negative scales that other tools write.
    [[nodiscard]] bool suits_codec() const {
        bool suits = codes_->type() != element_type::int32;
        if (scheme_.format != format_kind::integer) return suits;
        for (const float scale : scales_) suits = suits && scale > 0;
        return suits;
    }

    [[nodiscard]] status decode_plainly() const {
        for (const float scale : scales_) {
            if (!std::isfinite(scale)) return errc::invalid_scale;
        }
        const tiling& tiles = scheme_.granularity;
        const bool is_by_column =
            tiles.kind == tiling_kind::channel && tiles.axis + 1 == static_cast<int>(codes_->shape().rank());
        if (codes_->type() == element_type::int32 && !node_->has(2) && (is_by_column || scales_.size() == 1))
            return decode_sums();
        const layout cut = cut_into_blocks(codes_->shape(), tiles.block(codes_->shape())).value();
        for (std::size_t i = 0; i < codes_->size(); ++i) {
            const std::size_t block = cut.block_at(i);
            floats_[i] = static_cast<float>(std::int64_t{code_at(*codes_, i)} - zero_points_[block]) * scales_[block];
        }
        return {};
    }

    // Of an integer layer, whose last axis has the scales.
    [[nodiscard]] status decode_sums() const {
        const std::int32_t* const sums = codes_->values<std::int32_t>().data();
        const std::size_t size = codes_->size();
        const std::size_t row = scales_.size() == 1 ? size : scales_.size();
        for (std::size_t i = 0; i < size; ++i) floats_[i] = static_cast<float>(sums[i]);
        for (float* at = floats_; at != floats_ + size; at += row)
            combine(floating::arithmetic::multiply, at, 1, scales_.data(), scales_.size() == 1 ? 0 : 1, at, row);
        return {};
    }

    // With one scale, any run of elements is a tensor of its own.
    template <class = void>
    status in_parts(bool encodes) {
        if (scheme_.format != format_kind::integer) {
            const int magnitude = scheme_.q_max / 2;
            for (const std::int32_t zero_point : zero_points_) {
                if ((zero_point & magnitude) != 0) return errc::invalid_zero_point;
            }
            zero_points_ = {};
        }
        if (scheme_.granularity.kind != tiling_kind::tensor) return on_run(encodes, 0, codes_->shape());
        status done;
        const std::size_t size = codes_->size();
        node_->in_parts(node_->parts_for(size / 4), [&](part share) {
            const auto [first, last] = share_of(size, 1, share);
            const status its = on_run(encodes, first, {last - first});
            if (share.index == 0) done = its;  // Only the parameters can be at fault.
        });
        return done;
    }

    template <class = void>
    [[nodiscard]] status on_run(bool encodes, std::size_t first, const shape& extents) const {
        return with_whole_codes(scheme_, whole_codes_, [&](auto* all) {
            const params_view given{scales_, zero_points_};
            const view reals{floats_ + first, extents};
            const view codes{all + first, extents};
            return encodes ? quantize(scheme_, reals, given, codes) : dequantize(scheme_, codes, given, reals);
        });
    }

    evaluation* node_;
    const tensor* reals_;
    const tensor* codes_;
    descriptor scheme_;
    std::span<float> scales_;
    std::span<std::int32_t> zero_points_;
    float* floats_ = nullptr;
    std::byte* whole_codes_ = nullptr;
};

}  // namespace xq::detail
