// Products on compressed weights, and the integer kernels of a network. Freestanding.
#pragma once

#include "xquant/core/require_cpp20.hpp"

#include "xquant/codec/ggml/formats.hpp"
#include "xquant/codec/quantized_view.hpp"
#include "xquant/codec/static_quantized.hpp"
#include "xquant/kernels/code_product.hpp"
#include "xquant/kernels/concatenate.hpp"
#include "xquant/kernels/convolution.hpp"
#include "xquant/kernels/copy.hpp"
#include "xquant/kernels/elementwise.hpp"
#include "xquant/kernels/embedding_bag.hpp"
#include "xquant/kernels/emitted.hpp"
#include "xquant/kernels/matmul.hpp"
#include "xquant/kernels/pooling.hpp"
#include "xquant/kernels/repack.hpp"
#include "xquant/kernels/run_static.hpp"
#include "xquant/kernels/softmax.hpp"
#include "xquant/kernels/table.hpp"
#include "xquant/math.hpp"
#include "xquant/simd/cpu.hpp"
