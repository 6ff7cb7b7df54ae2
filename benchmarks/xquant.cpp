// xquant's column. The scheme is parsed from the row's text, as the xquant program would.
#include <xquant/freestanding.hpp>
#include <xquant/host/scheme_text.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

#include "task.hpp"
#include "value_types.hpp"

namespace bench {
namespace {

void require(const auto& outcome) {
    if (!outcome.ok()) throw std::runtime_error{outcome.message()};
}

// Gives `use` a value of the type that holds one unpacked code.
auto with_code_type(const scheme& format, auto use) {
    if (format.bits <= 8) return format.asymmetric ? use(std::uint8_t{}) : use(std::int8_t{});
    return format.asymmetric ? use(std::uint16_t{}) : use(std::int16_t{});
}

using call = std::function<xq::status()>;

template <class Value>
call call_for(const task& t) {
    const auto parsed = xq::parse_scheme(t.format.text());
    require(parsed.status());
    const xq::descriptor format = parsed.value();
    const xq::shape shape{t.rows, t.columns};
    const xq::params_view params{t.scales, t.zero_points};
    const xq::view x{t.input_as<Value>(), shape};
    const xq::view y{t.output_as<Value>(), shape};

    switch (t.work) {
        case operation::min_max:
            return [x, ends = t.output_as<float>()] {
                const auto found = xq::min_max(x);
                if (found.ok()) std::ranges::copy(std::array{found.value().min, found.value().max}, ends.begin());
                return found.status();
            };
        case operation::histogram:
            return [x, counts = t.output_as<float>()] {
                xq::histogram<> seen;
                const xq::status done = xq::observe(x, seen);
                std::int32_t bin = seen.first_bin();
                for (float& count : counts) count = static_cast<float>(seen.count(bin++));
                counts[static_cast<std::size_t>(-seen.first_bin())] += static_cast<float>(seen.zeros());
                return done;
            };
        case operation::fake_quantize:
            return [=] { return xq::fake_quantize(format, x, params, y); };
        case operation::quantize:
            return with_code_type(t.format, [&]<class Code>(Code) -> call {
                return [=, codes = t.output_as<Code>()] { return xq::quantize(format, x, params, codes); };
            });
        case operation::dequantize:
            return with_code_type(t.format, [&]<class Code>(Code) -> call {
                const xq::view codes{t.input_as<Code>(), shape};
                return [=] { return xq::dequantize(format, codes, params, y); };
            });
        case operation::compress:
            return [=, bytes = t.output] { return xq::compress_into(format, x, bytes); };
        case operation::decompress:
            return [y, q = xq::quantized_view<xq::descriptor>{format, t.input, shape}] { return xq::decompress(q, y); };
    }
    throw std::logic_error{"xquant.cpp has no call for this operation"};
}

}  // namespace

void enter_xquant(const task& t, std::vector<implementation>& field) {
    const call once = with_value_type(t.values, [&]<class Value>(Value) { return call_for<Value>(t); });
    field = {{[once] { require(once()); }, [&t] { return t.matches(t.output.data()); }}};
}

std::string xquant_build() {
#if defined(__clang__)
    return std::string{xq::isa_name()} + ", " __VERSION__;
#else
    return std::string{xq::isa_name()} + ", GCC " __VERSION__;
#endif
}

}  // namespace bench
