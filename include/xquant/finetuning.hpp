// Fine-tuning of a classifier, as a graph or from file to file. It needs zlib, and not xtensor.
#pragma once

#include "xquant/io/finetune_model.hpp"
#include "xquant/quantizing.hpp"
