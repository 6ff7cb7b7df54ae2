// A few registers worked on as one value, with the primitives of core/lane.hpp.
#pragma once

#include "xquant/simd/target.hpp"

#ifdef XQUANT_SIMD
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"

#include <xsimd/xsimd.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): some arguments are types or statements

// Elsewhere xsimd may wrap a register in a struct, which only a bit_cast sees through.
#if defined(__SSE2__) || defined(__aarch64__)
#define XQUANT_CAST(To, value) reinterpret_cast<To>(value)
#else
#define XQUANT_CAST(To, value) __builtin_bit_cast(To, value)
#endif

// `statement` for each register k. Spelled out, since a loop costs the optimiser far more time.
#define XQUANT_FOR_REGISTER(index, statement)             \
    if constexpr (index < Count) {                        \
        [[maybe_unused]] constexpr std::size_t k = index; \
        statement;                                        \
    }
#define XQUANT_FOR_REGISTERS(statement) \
    XQUANT_FOR_REGISTER(0, statement)   \
    XQUANT_FOR_REGISTER(1, statement) XQUANT_FOR_REGISTER(2, statement) XQUANT_FOR_REGISTER(3, statement)

// The body of a function whose result is `expression` for each register k: a batch, or any vector of its size.
#define XQUANT_EACH_REGISTER(Result, expression) \
    Result each;                                 \
    XQUANT_FOR_REGISTERS(each.at[k] = (expression)) return each
#define XQUANT_EACH_VECTOR(Result, expression) \
    Result each;                               \
    XQUANT_FOR_REGISTERS(each.at[k].data = XQUANT_CAST(decltype(each.at[k].data), expression)) return each

// The plain operators are the compiler's own. xsimd's take several times as long to compile, and its division on NEON
// multiplies by an estimate of the reciprocal.
#define XQUANT_AS(Vector, value) XQUANT_CAST(Vector, value.at[k].data)
#define XQUANT_WIDE_OPERATOR(Vector, op)                                           \
    XQUANT_INLINE friend wide operator op(const wide& a, const wide& b) noexcept { \
        XQUANT_EACH_VECTOR(wide, XQUANT_AS(Vector, a) op XQUANT_AS(Vector, b));    \
    }
#define XQUANT_WIDE_COMPARISON(op)                                                 \
    XQUANT_INLINE friend mask operator op(const wide& a, const wide& b) noexcept { \
        if constexpr (mask::is_vector) {                                           \
            XQUANT_EACH_VECTOR(mask, XQUANT_AS(lanes, a) op XQUANT_AS(lanes, b));  \
        } else {                                                                   \
            XQUANT_EACH_REGISTER(mask, a.at[k] op b.at[k]);                        \
        }                                                                          \
    }

// NOLINTEND(bugprone-macro-parentheses)

namespace xq::detail::inline XQUANT_ISA {

struct XQUANT_LANES;

template <class T, class Arch, std::size_t Count>
struct wide_mask {
    // Otherwise it has a bit for each lane.
    static constexpr bool is_vector = sizeof(xsimd::batch_bool<T, Arch>) == sizeof(xsimd::batch<T, Arch>) &&
                                      !__is_class(decltype(xsimd::batch_bool<T, Arch>::data));

    xsimd::batch_bool<T, Arch> at[Count];

    template <class U>
    [[nodiscard]] XQUANT_INLINE wide_mask<U, Arch, Count> as() const noexcept {
        using other = wide_mask<U, Arch, Count>;
        if constexpr (is_vector) {
            XQUANT_EACH_VECTOR(other, at[k].data);
        } else {
            XQUANT_EACH_REGISTER(other, xsimd::batch_bool_cast<U>(at[k]));
        }
    }

    XQUANT_INLINE friend bool any(const wide_mask& mask) noexcept {
        auto joined = mask.at[0];
        XQUANT_FOR_REGISTERS(joined = joined | mask.at[k])
        return xsimd::any(joined);
    }
};

template <class T, class Arch, std::size_t Count>
struct wide {
    using isa = std::conditional_t<Count != 0, XQUANT_LANES, void>;  // complete only later
    using value_type = T;
    using batch = xsimd::batch<T, Arch>;
    using mask = wide_mask<T, Arch, Count>;
    using floats = wide<float, Arch, Count>;
    using ints = wide<std::int32_t, Arch, Count>;
    using one_register = wide<T, Arch, 1>;
    static constexpr std::size_t size = Count * batch::size;

    // A register as the compiler's vector: of T, of its bits, and of the one of these whose arithmetic wraps.
    using bits_type = xsimd::as_unsigned_integer_t<T>;
    using lanes [[gnu::vector_size(sizeof(batch))]] = T;
    using bit_lanes [[gnu::vector_size(sizeof(batch))]] = bits_type;
    using wrapping_lanes [[gnu::vector_size(sizeof(batch))]] = std::conditional_t<std::is_integral_v<T>, bits_type, T>;

    static_assert(Count <= 4);
    batch at[Count];

    wide() = default;
#if defined(__aarch64__) && !defined(__clang__)
    // GCC prints a note on its ABI for every function that could return one of these in registers.
    XQUANT_INLINE wide(const wide& other) noexcept { *this = other; }
    wide& operator=(const wide&) = default;
#endif
    // NOLINTNEXTLINE(google-explicit-constructor): a number stands for itself in every lane
    XQUANT_INLINE wide(T value) noexcept {
        const batch all(value);
        XQUANT_FOR_REGISTERS(at[k].data = all.data)
    }

    // Register k is make(k).
    template <class Make>
    XQUANT_INLINE static wide from(Make make) noexcept {
        XQUANT_EACH_REGISTER(wide, make(k));
    }

    XQUANT_INLINE static wide load(const void* from) noexcept {
        const auto read = [from](std::size_t k) XQUANT_INLINE_LAMBDA {
            lanes value;
            __builtin_memcpy(&value, static_cast<const char*>(from) + k * sizeof value, sizeof value);
            return value;
        };
        XQUANT_EACH_VECTOR(wide, read(k));
    }
    XQUANT_INLINE void store(void* to) const noexcept {
        const auto write = [to](std::size_t k, auto value) XQUANT_INLINE_LAMBDA {
            __builtin_memcpy(static_cast<char*>(to) + k * sizeof value, &value, sizeof value);
        };
        XQUANT_FOR_REGISTERS(write(k, at[k].data))
    }

    [[nodiscard]] XQUANT_INLINE T lane(std::size_t i) const noexcept {
        T all[size];
        store(all);
        return all[i];
    }

    // Lane i is values[i / Run], for a Run of 1 or of whole registers.
    template <std::size_t Run>
    XQUANT_INLINE static wide repeating(const T* values) noexcept {
        if constexpr (Run == 1) return load(values);
        XQUANT_EACH_REGISTER(wide, batch(values[k * batch::size / Run]));
    }

    XQUANT_INLINE static wide indices() noexcept {
        T counted[size];
        for (std::size_t i = 0; i < size; ++i) counted[i] = static_cast<T>(i);
        return load(counted);
    }

    // In each register, those lanes of a followed by b.
    template <std::size_t... From>
    XQUANT_INLINE static wide shuffle(const wide& a, const wide& b) noexcept {
        XQUANT_EACH_VECTOR(wide, (__builtin_shufflevector(XQUANT_AS(lanes, a), XQUANT_AS(lanes, b), From...)));
    }

    // Joins the registers into one.
    template <class Join>
    [[nodiscard]] XQUANT_INLINE one_register fold(Join join) const noexcept {
        const auto part = [this](std::size_t k) XQUANT_INLINE_LAMBDA {
            one_register one;
            one.at[0] = at[k];
            return one;
        };
        if constexpr (Count == 1)
            return part(0);
        else if constexpr (Count == 2)
            return join(part(0), part(1));
        else
            return join(join(part(0), part(1)), join(part(2), part(3)));
    }

    XQUANT_WIDE_OPERATOR(wrapping_lanes, +)
    XQUANT_WIDE_OPERATOR(wrapping_lanes, -)
    XQUANT_WIDE_OPERATOR(wrapping_lanes, *)
    XQUANT_WIDE_OPERATOR(lanes, /)
    XQUANT_WIDE_OPERATOR(bit_lanes, &)
    XQUANT_WIDE_OPERATOR(bit_lanes, |)
    XQUANT_WIDE_OPERATOR(bit_lanes, ^)
    XQUANT_WIDE_COMPARISON(==)
    XQUANT_WIDE_COMPARISON(<)
    XQUANT_WIDE_COMPARISON(<=)
    XQUANT_WIDE_COMPARISON(>)
    XQUANT_WIDE_COMPARISON(>=)

    XQUANT_INLINE friend wide operator-(const wide& a) noexcept {
        XQUANT_EACH_VECTOR(wide, -XQUANT_AS(wrapping_lanes, a));
    }
    XQUANT_INLINE friend wide operator<<(const wide& a, int n) noexcept {
        XQUANT_EACH_VECTOR(wide, XQUANT_AS(bit_lanes, a) << n);
    }
    XQUANT_INLINE friend wide operator>>(const wide& a, int n) noexcept {
        XQUANT_EACH_VECTOR(wide, XQUANT_AS(lanes, a) >> n);
    }

    XQUANT_INLINE friend wide wrapping_add(const wide& a, const wide& b) noexcept { return a + b; }
    XQUANT_INLINE friend wide wrapping_multiply(const wide& a, const wide& b) noexcept { return a * b; }
    XQUANT_INLINE friend wide shift_in_zeros(const wide& a, int n) noexcept {
        XQUANT_EACH_VECTOR(wide, XQUANT_AS(bit_lanes, a) >> n);
    }

    XQUANT_INLINE friend floats look_up(const float* table, int entries, const wide& index) noexcept {
        if (entries <= 8) {
            XQUANT_EACH_REGISTER(floats, isa::template look_up<8>(table, index.at[k]));
        }
        if (entries <= 16) {
            XQUANT_EACH_REGISTER(floats, isa::template look_up<16>(table, index.at[k]));
        }
        XQUANT_EACH_REGISTER(floats, floats::batch::gather(table, index.at[k]));
    }

    XQUANT_INLINE friend wide unfused(wide product) noexcept {
#if defined(__aarch64__)
        XQUANT_FOR_REGISTERS(asm("" : "+w"(product.at[k].data)))
#elif defined(__SSE2__)
        XQUANT_FOR_REGISTERS(asm("" : "+v"(product.at[k].data)))
#else
        asm("" : "+m"(product));
#endif
        return product;
    }

    XQUANT_INLINE friend wide min(const wide& a, const wide& b) noexcept {
        XQUANT_EACH_REGISTER(wide, isa::lesser(a.at[k], b.at[k]));
    }
    XQUANT_INLINE friend wide max(const wide& a, const wide& b) noexcept {
        XQUANT_EACH_REGISTER(wide, isa::greater(a.at[k], b.at[k]));
    }
    template <class U>
    XQUANT_INLINE friend wide select(const wide_mask<U, Arch, Count>& condition, const wide& a,
                                     const wide& b) noexcept {
        const mask take_a = condition.template as<T>();
        XQUANT_EACH_REGISTER(wide, isa::blend(take_a.at[k], a.at[k], b.at[k]));
    }

    template <class U>
    XQUANT_INLINE friend wide plus_one_if(const wide_mask<U, Arch, Count>& condition, const wide& a) noexcept {
        const mask adds = condition.template as<T>();
        XQUANT_EACH_REGISTER(wide, isa::plus_one_if(adds.at[k], a.at[k]));
    }

    XQUANT_INLINE friend ints bits_of(const wide& a) noexcept { XQUANT_EACH_VECTOR(ints, a.at[k].data); }
    XQUANT_INLINE friend floats float_of(const wide& a) noexcept { XQUANT_EACH_VECTOR(floats, a.at[k].data); }
    XQUANT_INLINE friend ints to_int(const wide& a) noexcept {
        XQUANT_EACH_REGISTER(ints, xsimd::batch_cast<std::int32_t>(a.at[k]));
    }
    XQUANT_INLINE friend ints rounded(const wide& a) noexcept { XQUANT_EACH_REGISTER(ints, isa::round(a.at[k])); }
    XQUANT_INLINE friend floats to_float(const wide& a) noexcept {
        XQUANT_EACH_REGISTER(floats, xsimd::batch_cast<float>(a.at[k]));
    }

    XQUANT_INLINE friend wide saturating_add(const wide& a, const wide& b) noexcept {
        XQUANT_EACH_REGISTER(wide, xsimd::sadd(a.at[k], b.at[k]));
    }

    XQUANT_INLINE friend wide nearest_whole(const wide& a) noexcept {
        XQUANT_EACH_REGISTER(wide, xsimd::nearbyint(a.at[k]));
    }

    // a * b + c and c - a * b, rounded once where the instruction set has_fma.
    XQUANT_INLINE friend wide fma(const wide& a, const wide& b, const wide& c) noexcept {
        XQUANT_EACH_REGISTER(wide, xsimd::fma(a.at[k], b.at[k], c.at[k]));
    }
    XQUANT_INLINE friend wide fnma(const wide& a, const wide& b, const wide& c) noexcept {
        XQUANT_EACH_REGISTER(wide, xsimd::fnma(a.at[k], b.at[k], c.at[k]));
    }
};

}  // namespace xq::detail::inline XQUANT_ISA

#undef XQUANT_WIDE_OPERATOR
#undef XQUANT_WIDE_COMPARISON
#undef XQUANT_AS
#undef XQUANT_CAST
#undef XQUANT_EACH_VECTOR
#undef XQUANT_EACH_REGISTER
#undef XQUANT_FOR_REGISTERS
#undef XQUANT_FOR_REGISTER
#endif
