// This translation unit's form of the steps in scalar_tiles.hpp.
#pragma once

#include "xquant/simd/cortex_m/cortex_dsp.hpp"
#include "xquant/simd/cortex_m/helium.hpp"
#include "xquant/simd/scalar/scalar_tiles.hpp"
#include "xquant/simd/target.hpp"

namespace xq::detail::inline XQUANT_ISA {

#if defined(XQUANT_HELIUM)
using tile_steps = helium_tiles;
#elif defined(XQUANT_CORTEX_DSP)
using tile_steps = dsp_tiles;
#else
using tile_steps = scalar_tiles;
#endif

}  // namespace xq::detail::inline XQUANT_ISA
