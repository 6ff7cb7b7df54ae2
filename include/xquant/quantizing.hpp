// The graph, with every pass that quantizes or lowers it.
#pragma once

#include "xquant/graph.hpp"
#include "xquant/graph/batches.hpp"
#include "xquant/passes/for_inference.hpp"
#include "xquant/passes/quantize_graph.hpp"
#include "xquant/passes/quantizing/set_threshold.hpp"
#include "xquant/passes/restore_float.hpp"
#include "xquant/passes/weights/compress_embeddings.hpp"
#include "xquant/passes/weights/compress_level_weights.hpp"
#include "xquant/passes/weights/convert_weights.hpp"
