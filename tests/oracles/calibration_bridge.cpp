// The observers, embedding tables and FakeQuantize as C functions, for calibration_bridge.py. Values are float32.
#include <xquant/xquant.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "tensor.hpp"

namespace {

using bridge::failure, bridge::failure_of;

xq::level_limits limits_of(const char* levels, const tensor* input_low, const tensor* input_high,
                           const tensor* output_low, const tensor* output_high) {
    return {std::stoull(levels), input_low->as<float>(), input_high->as<float>(), output_low->as<float>(),
            output_high->as<float>()};
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// The first axis of `batches` counts them. That of `ranges` counts the last few, after each of which it is filled.
failure bridge_observe(const char* name, const char* text, const tensor* batches, const tensor* ranges) {
    const auto scheme = xq::parse_scheme(text);
    const auto settings = xq::parse_observer(name);
    if (!scheme.ok() || !settings.ok()) return "the scheme or the observer does not parse";
    xq::observer seen{scheme.value(), settings.value()};
    const xq::shape each{std::span{batches->extents, batches->rank}.subspan(1)};
    std::span<xq::range> out{static_cast<xq::range*>(ranges->data), ranges->shape().size() / 2};
    for (std::size_t i = 0, count = batches->shape()[0]; i < count; ++i) {
        const xq::view batch{&batches->flat<float>()[i * each.size()], each};
        if (const xq::status done = seen.observe(batch); !done.ok()) return done.message();
        if (i + ranges->shape()[0] < count) continue;
        const auto found = seen.ranges();
        if (!found.ok()) return found.status().message();
        if (found.value().size() > out.size()) return "there are more blocks than ranges";
        std::ranges::copy(found.value(), out.begin());
        out = out.subspan(found.value().size());
    }
    return nullptr;
}

failure bridge_percentiles(const tensor* x, const tensor* percents, const tensor* bin_width, const tensor* values) {
    xq::histogram<> seen;
    if (const xq::status done = xq::observe(x->as<float>(), seen); !done.ok()) return done.message();
    bin_width->flat<float>().front() = seen.bin_width();
    std::ranges::transform(percents->flat<double>(), values->flat<float>().begin(),
                           [&](double percent) { return xq::percentile(seen, percent).value(); });
    return nullptr;
}

failure bridge_compress_embedding(const char* bits, const tensor* table, const tensor* threshold, const tensor* bytes) {
    return failure_of(xq::compress_embedding_into(std::stoi(bits), table->as<float>(), bytes->flat<std::byte>(),
                                                  threshold->flat<float>().front())
                          .status());
}

failure bridge_log_round_trip(const tensor* table, const tensor* codes, const tensor* dictionary, const tensor* ids,
                              const tensor* rows) {
    const auto entries = dictionary->flat<float>().first<128>();
    const auto coded = xq::compress_log(table->as<float>(), codes->as<std::int8_t>(), entries);
    if (!coded.ok()) return coded.status().message();
    return failure_of(
        xq::look_up_rows({codes->as<std::int8_t>(), entries}, ids->as<std::int64_t>(), rows->as<float>()));
}

failure bridge_fake_levels(const char* levels, const tensor* x, const tensor* input_low, const tensor* input_high,
                           const tensor* output_low, const tensor* output_high, const tensor* y) {
    const xq::level_limits given = limits_of(levels, input_low, input_high, output_low, output_high);
    return failure_of(xq::fake_quantize(given, x->as<float>(), y->as<float>()));
}

failure bridge_compress_levels(const char* levels, const tensor* w, const tensor* input_low, const tensor* input_high,
                               const tensor* output_low, const tensor* output_high, const tensor* scales,
                               const tensor* zero_points, const tensor* kind, const tensor* codes) {
    const auto made =
        xq::compress_levels(limits_of(levels, input_low, input_high, output_low, output_high), w->as<float>(),
                            codes->as<std::byte>(), scales->flat<float>(), zero_points->flat<float>());
    if (!made.ok()) return made.status().message();
    const auto [bits, is_signed, has_zero_points] = made.value();
    std::ranges::copy(std::array{bits, is_signed ? 1 : 0, has_zero_points ? 1 : 0}, kind->flat<std::int32_t>().begin());
    return nullptr;
}

}  // extern "C"
#pragma GCC visibility pop
