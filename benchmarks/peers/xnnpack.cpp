// XNNPACK's conversion operators, which have one scale for a tensor.
#include <xnnpack.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "../task.hpp"

namespace bench {
namespace {

void require(xnn_status status) {
    if (status != xnn_status_success) throw std::runtime_error{"XNNPACK failed with status " + std::to_string(status)};
}

void enter(const task& t, std::vector<implementation>& field) {
    const bool quantizes = t.work == operation::quantize;
    if (!t.is_float_to_int8() || t.format.granularity != per_tensor) return;
    if (!quantizes && t.work != operation::dequantize) return;

    require(xnn_initialize(nullptr));
    xnn_operator_t created = nullptr;
    require(quantizes ? xnn_create_convert_nc_f32_qs8(1, 1, 1, t.scales.front(), 0, -128, 127, 0, &created)
                      : xnn_create_convert_nc_qs8_f32(1, 1, 1, t.scales.front(), 0, 0, &created));
    const std::shared_ptr<xnn_operator> convert{created, xnn_delete_operator};
    require(quantizes ? xnn_setup_convert_nc_f32_qs8(created, t.size(), t.input_as<float>().data(),
                                                     t.output_as<std::int8_t>().data(), nullptr)
                      : xnn_setup_convert_nc_qs8_f32(created, t.size(), t.input_as<std::int8_t>().data(),
                                                     t.output_as<float>().data(), nullptr));
    field = {{[convert] { require(xnn_run_operator(convert.get(), nullptr)); },
              [&t] { return t.nearly_matches(t.output.data()); }, quantizes ? "~" : ""}};
}

}  // namespace
}  // namespace bench

void enter_peer(const bench::task& t, std::vector<bench::implementation>& field) { bench::enter(t, field); }

const char* peer_version() { return "reports no version"; }
