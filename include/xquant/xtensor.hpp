// xquant.hpp, and its routines for xtensor's containers, views and expressions.
#pragma once

#include "xquant/core/require_cpp20.hpp"

#include "xquant/host/xtensor_adapter.hpp"
#include "xquant/xquant.hpp"
