// The graph template, its rewriter, passes and executor, with no operator.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include "xquant/graph/op_set.hpp"
#include "xquant/graph/pass.hpp"
#include "xquant/graph/session.hpp"
