// The list of ggml's block formats. Descriptors, schemes as text, GGUF files, dispatch and the products follow it.
//
// A format has its sizes and its `gguf` facts. It codes a block with `encode` and `decode`, as a user's does, or its
// file declares a `codec_of` it that works on lanes: see loops.hpp.
#pragma once

#include "xquant/codec/ggml/iq4_nl.hpp"
#include "xquant/codec/ggml/mxfp4.hpp"
#include "xquant/codec/ggml/q4_0_q5_0.hpp"
#include "xquant/codec/ggml/q4_1_q5_1.hpp"
#include "xquant/codec/ggml/q4_k_q5_k.hpp"
#include "xquant/codec/ggml/q6_k.hpp"
#include "xquant/codec/ggml/q8_0.hpp"
#include "xquant/core/type_list.hpp"

namespace xq::detail {

using ggml_formats = type_list<ggml::q8_0, ggml::q4_0, ggml::q4_1, ggml::q5_0, ggml::q5_1, ggml::iq4_nl, ggml::mxfp4,
                               ggml::q4_k, ggml::q5_k, ggml::q6_k>;

}  // namespace xq::detail
