// The routines, with the owning container, error measures and schemes as text.
#pragma once

#include "xquant/freestanding.hpp"
#include "xquant/host/error_meter.hpp"
#include "xquant/host/observer.hpp"
#include "xquant/host/quantized.hpp"
#include "xquant/host/scheme_text.hpp"
