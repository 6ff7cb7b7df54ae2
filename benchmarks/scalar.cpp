#include "scalar.hpp"

#include <xquant/freestanding.hpp>
#include <xquant/host/scheme_text.hpp>

#include <stdexcept>

namespace bench {

std::size_t scalar_round_trip(std::string_view format, std::span<const float> values, std::size_t columns,
                              std::span<std::byte> compressed, std::span<float> restored) {
    const xq::descriptor parsed = xq::parse_scheme(format).value();
    const xq::shape shape{values.size() / columns, columns};
    const auto bytes = compressed.first(xq::layout_of(parsed, shape).value().bytes());
    xq::status done = xq::compress_into(parsed, xq::view{values, shape}, bytes);
    if (done.ok()) done = xq::decompress(xq::quantized_view<xq::descriptor>{parsed, bytes, shape}, restored);
    if (!done.ok()) throw std::runtime_error{done.message()};
    return bytes.size();
}

}  // namespace bench
