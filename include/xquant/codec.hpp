// math.hpp, and the routines on whole tensors: observe, quantize, compress and decompress. Freestanding.
#pragma once

#include "xquant/core/require_cpp20.hpp"

#include "xquant/codec/compress.hpp"
#include "xquant/codec/compress_levels.hpp"
#include "xquant/codec/embedding.hpp"
#include "xquant/codec/fake_levels.hpp"
#include "xquant/codec/ggml/formats.hpp"
#include "xquant/codec/log_coding.hpp"
#include "xquant/codec/look_up.hpp"
#include "xquant/codec/min_max.hpp"
#include "xquant/codec/observers/observe.hpp"
#include "xquant/codec/observers/percentile.hpp"
#include "xquant/codec/observers/range_search.hpp"
#include "xquant/codec/quantize.hpp"
#include "xquant/codec/quantized_view.hpp"
#include "xquant/codec/static_quantized.hpp"
#include "xquant/math.hpp"
#include "xquant/simd/cpu.hpp"
