// All of xquant that needs no heap, exceptions, RTTI, I/O, static constructors or global state.
#pragma once

#include "xquant/core/require_cpp20.hpp"

#include "xquant/codec.hpp"
#include "xquant/kernels.hpp"
