// The arithmetic of one value: schemes, formats, parameter selection and fixed point. Freestanding, with no SIMD.
#pragma once

#include "xquant/core/require_cpp20.hpp"

#include "xquant/core/choose.hpp"
#include "xquant/core/descriptor.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/core/one_value.hpp"
#include "xquant/core/scheme.hpp"
#include "xquant/formats/bf16.hpp"
#include "xquant/formats/code_books.hpp"
#include "xquant/formats/f16.hpp"
#include "xquant/formats/integers.hpp"
#include "xquant/formats/mx.hpp"
#include "xquant/formats/small_floats.hpp"
