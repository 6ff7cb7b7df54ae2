// Where a quantized model runs, and the default schemes that follow from that.
#pragma once

#include <cstdint>

#include "xquant/passes/quantizing/quantizers.hpp"

namespace xq {

enum class deployment_target : std::uint8_t {
    portable,  // correct in ONNX Runtime, OpenVINO and xquant, on any CPU
    firmware,  // every operator that has an integer kernel runs on it
};

namespace detail {

// Without VNNI, x86 runtimes add two uint8 x int8 products in 16 bits. 2 * 255 * 64 fits, and 2 * 255 * 127 saturates.
using portable_weights = scheme<symmetric, ints<7>, per_channel<0>>;
using firmware_activations = scheme<asymmetric, ints<8>, per_tensor>;
using wide_activations = scheme<symmetric, ints<16>, per_tensor>;

}  // namespace detail
}  // namespace xq
