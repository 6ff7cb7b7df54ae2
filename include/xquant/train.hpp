// Training: gradients, optimizers, the trainer and the eager layers, on top of the graph and its quantizing passes.
#pragma once

#include "xquant/io/layers/save_for_inference.hpp"
#include "xquant/io/layers/state.hpp"
#include "xquant/quantizing.hpp"
#include "xquant/train/eager/arrays.hpp"
#include "xquant/train/eager/graph_layer.hpp"
#include "xquant/train/eager/plain_layers.hpp"
#include "xquant/train/eager/weighted_layers.hpp"
#include "xquant/train/trainer.hpp"
