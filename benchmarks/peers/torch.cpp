// PyTorch's ATen operators. They allocate their outputs, as they do for any caller.
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/_make_per_channel_quantized_tensor.h>
#include <ATen/ops/_make_per_tensor_quantized_tensor.h>
#include <ATen/ops/aminmax.h>
#include <ATen/ops/fake_quantize_per_channel_affine.h>
#include <ATen/ops/fake_quantize_per_tensor_affine.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/histc.h>
#include <ATen/ops/quantize_per_channel.h>
#include <ATen/ops/quantize_per_tensor.h>
#include <ATen/ops/zeros.h>
#include <c10/core/InferenceMode.h>
#include <torch/headeronly/version.h>

#include <functional>
#include <memory>

#include "../task.hpp"

namespace bench {
namespace {

implementation calling(const task& t, const std::function<at::Tensor()>& call) {
    const auto result = std::make_shared<at::Tensor>();
    return {[=] {
                const c10::InferenceMode no_autograd;
                result->reset();  // so that the call gets the same memory back
                *result = call();
            },
            [&t, result] { return t.nearly_matches(result->data_ptr()); }, t.work == operation::dequantize ? "" : "~"};
}

implementation finding_range(const task& t, const at::Tensor& x) {
    return {[&t, x] {
                const c10::InferenceMode no_autograd;
                const auto [low, high] = at::aminmax(x);
                t.output_as<float>().front() = *low.data_ptr<float>();
                t.output_as<float>().back() = *high.data_ptr<float>();
            },
            [&t] { return t.matches(t.output.data()); }};
}

// It is given the range, which xquant has to find. Its float32 arithmetic puts a few values in the next bin.
implementation counting(const task& t, const at::Tensor& x) {
    const auto bins = static_cast<std::int64_t>(t.output_as<float>().size());
    const double width = t.scales.front();
    const double low = -t.zero_points.front() * width;
    const auto counts = std::make_shared<at::Tensor>();
    return {[=] {
                const c10::InferenceMode no_autograd;
                *counts = at::histc(x, bins, low, low + static_cast<double>(bins) * width);
            },
            [&t, bins, counts] {
                const at::Tensor wanted = at::from_blob(const_cast<std::byte*>(t.expected.data()), {bins}, at::kFloat);
                return counts->sub(wanted).abs().sum().item<double>() <= static_cast<double>(t.size()) / 1000;
            }};
}

void enter_per_tensor(const task& t, const at::Tensor& x, std::vector<implementation>& field) {
    const double scale = t.scales.front();
    if (t.work == operation::min_max) field = {finding_range(t, x)};
    if (t.work == operation::histogram) field = {counting(t, x)};
    if (t.work == operation::fake_quantize) {
        field = {calling(t, [=] { return at::fake_quantize_per_tensor_affine(x, scale, 0, -128, 127); })};
    }
    if (t.work == operation::quantize) {
        field = {calling(t, [=] { return at::quantize_per_tensor(x, scale, 0, at::kQInt8); })};
    }
    if (t.work == operation::dequantize) {
        field = {calling(t, [q = at::_make_per_tensor_quantized_tensor(x, scale, 0)] { return q.dequantize(); })};
    }
}

void enter_per_row(const task& t, const at::Tensor& x, std::vector<implementation>& field) {
    const at::Tensor scales = at::from_blob(const_cast<float*>(t.scales.data()), {x.size(0)}, at::kFloat);
    const at::Tensor zero_points = at::zeros({x.size(0)}, at::kInt);
    // Quantized tensors keep their parameters in these types, and would convert others in every call.
    const at::Tensor wide_scales = scales.to(at::kDouble);
    const at::Tensor wide_zero_points = zero_points.to(at::kLong);
    if (t.work == operation::fake_quantize) {
        field = {
            calling(t, [=] { return at::fake_quantize_per_channel_affine(x, scales, zero_points, 0, -128, 127); })};
    }
    if (t.work == operation::quantize) {
        field = {calling(t, [=] { return at::quantize_per_channel(x, wide_scales, wide_zero_points, 0, at::kQInt8); })};
    }
    if (t.work == operation::dequantize) {
        const at::Tensor q = at::_make_per_channel_quantized_tensor(x, wide_scales, wide_zero_points, 0);
        field = {calling(t, [q] { return q.dequantize(); })};
    }
}

void enter(const task& t, std::vector<implementation>& field) {
    if (!t.is_float_to_int8() || t.work == operation::compress || t.work == operation::decompress) return;
    at::set_num_threads(1);
    const at::Tensor x =
        at::from_blob(t.mutable_input(), {static_cast<std::int64_t>(t.rows), static_cast<std::int64_t>(t.columns)},
                      t.work == operation::dequantize ? at::kChar : at::kFloat);
    if (t.format.granularity == per_tensor) enter_per_tensor(t, x, field);
    if (t.format.granularity == per_row) enter_per_row(t, x, field);
}

}  // namespace
}  // namespace bench

void enter_peer(const bench::task& t, std::vector<bench::implementation>& field) { bench::enter(t, field); }

const char* peer_version() { return TORCH_VERSION; }
