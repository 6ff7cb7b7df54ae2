// The leaf loops that the library's own policies lead to: all that a descriptor can name, and all that is dispatched.
#pragma once

#include "xquant/codec/ggml/loops.hpp"
#include "xquant/codec/loops/bins.hpp"
#include "xquant/codec/loops/choose.hpp"
#include "xquant/codec/loops/coding.hpp"
#include "xquant/codec/loops/convert.hpp"
#include "xquant/codec/loops/errors.hpp"
#include "xquant/codec/loops/fast_paths.hpp"
#include "xquant/codec/loops/levels.hpp"
#include "xquant/codec/loops/pack.hpp"
#include "xquant/codec/loops/peaks.hpp"
#include "xquant/codec/loops/tables.hpp"
#include "xquant/core/conventions.hpp"
#include "xquant/core/type_list.hpp"

namespace xq::detail::inline XQUANT_ISA {

template <class Step, format_kind Kind>
using with_each_rounding = type_list<arithmetic<Step, Kind, ties_to_even>, arithmetic<Step, Kind, ties_away>,
                                     arithmetic<Step, Kind, stochastic_rule>>;

using builtin_arithmetics = decltype(with_each_rounding<by_division, format_kind::integer>{} +
                                     with_each_rounding<by_reciprocal, format_kind::integer>{} +
                                     with_each_rounding<by_division, format_kind::small_float>{} +
                                     type_list<arithmetic<by_threshold<true>, format_kind::integer, ties_away>,
                                               arithmetic<by_threshold<false>, format_kind::integer, ties_to_even>,
                                               arithmetic<by_limits, format_kind::integer, ties_to_even>,
                                               arithmetic<by_division, format_kind::mx_int8, ties_to_even>,
                                               arithmetic<by_reciprocal, format_kind::code_book, ties_to_even>>{});

using default_arithmetic = arithmetic<by_division, format_kind::integer, ties_to_even>;

using shortcuts =
    type_list<divisor_loop<>, encode_fast_path<format_kind::integer, 4>, encode_fast_path<format_kind::integer, 8>,
              encode_fast_path<format_kind::small_float, 4>, encode_fast_path<format_kind::small_float, 8>,
              encode_fast_path<format_kind::code_book, 4>, fake_fast_path<>, decode_fast_path<field<4, true>>,
              decode_fast_path<field<4, false>>, decode_fast_path<field<8, true>>, decode_fast_path<field<8, false>>,
              decode_fast_path<field<16, true>>, decode_fast_path<field<16, false>>,
              decode_fast_path<field<4, false>, format_kind::code_book>>;

using own_rules = type_list<symmetric, asymmetric, shared_exponent, pytorch_symmetric_rule, pytorch_asymmetric_rule,
                            tflite_asymmetric_rule, threshold_rule, symmetric_limits_rule, asymmetric_limits_rule>;

// Rounding plays no part in decoding, so many arithmetics share a loop.
template <class Arithmetic>
using decode_loop_for = decode_loop<typename Arithmetic::decoding>;

template <class Rule>
using choose_loop_for = choose_loop<Rule, any_stored>;

using single_loops =
    type_list<bin_loop<>, ratio_loop<>, log_key_loop<>, log_decode_loop<>, fake_levels_loop<>, encode_levels_loop<>,
              outside_loop<>, load_codes_loop<>, store_codes_loop<>, error_loop<>>;

using codec_loops = decltype(each_in<encode_loop>(builtin_arithmetics{}) + each_in<fake_loop>(builtin_arithmetics{}) +
                             each_in<decode_loop_for>(builtin_arithmetics{}) + shortcuts{} + single_loops{} +
                             each_in<choose_loop_for>(own_rules{}) +
                             each_in<peak_loop>(type_list<magnitude_keys, around_zero_keys, exact_keys>{}) +
                             each_in<widen_loop>(type_list<f16, bf16, power_of_two>{}) +
                             each_in<narrow_loop>(type_list<f16, bf16, power_of_two>{}) +
                             each_in<spread_loop>(type_list<float, std::int32_t>{}) +
                             each_in<encode_blocks_loop>(ggml_formats{}) + each_in<decode_blocks_loop>(ggml_formats{}) +
                             type_list<pack_loop<8>, pack_loop<16>, unpack_loop<8>, unpack_loop<16>>{});

}  // namespace xq::detail::inline XQUANT_ISA
