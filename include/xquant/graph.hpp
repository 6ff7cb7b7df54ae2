// The graph, its operators and its executor, with the float passes and compress_weights.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include "xquant/graph/draw.hpp"
#include "xquant/graph_core.hpp"
#include "xquant/ops/standard.hpp"
#include "xquant/passes/floats/freeze_defaults.hpp"
#include "xquant/passes/floats/prune_to.hpp"
#include "xquant/passes/pipelines.hpp"
#include "xquant/passes/weights/compress_weights.hpp"
#include "xquant/xquant.hpp"
