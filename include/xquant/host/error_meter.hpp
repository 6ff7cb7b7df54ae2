// How far one tensor is from another, in any number of pieces.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "xquant/core/status.hpp"
#include "xquant/core/view.hpp"

namespace xq {

class error_meter {
public:
    // Both hold float, double, f16 or bf16. A piece that fails leaves the meter as it was.
    template <detail::dense Reference, detail::dense Other>
    status add(Reference&& reference, Other&& other) noexcept {
        const auto a = detail::reading(reference);
        const auto b = detail::reading(other);
        if (!a.status().ok()) return a.status();
        if (const status fits = detail::check_shape(b, a.shape()); !fits.ok()) return fits;

        error_meter piece = measured(a.data(), b.data(), a.size(), 1);
        if (!std::isfinite(piece.signal_ + piece.noise_)) {
            for (std::size_t i = 0; i < a.size(); ++i) {
                if (!std::isfinite(widened(a[i])) || !std::isfinite(widened(b[i]))) return {errc::non_finite, i};
            }
            piece = measured(a.data(), b.data(), a.size(), large_unit);  // only doubles have squares that overflow
        }
        merge(piece);
        return {};
    }

    void merge(error_meter other) noexcept {
        if (unit_ != other.unit_ || !std::isfinite(signal_ + other.signal_ + noise_ + other.noise_)) {
            use_large_unit();
            other.use_large_unit();
        }
        signal_ += other.signal_;
        noise_ += other.noise_;
        largest_ = std::fmax(largest_, other.largest_);
        count_ += other.count_;
    }

    [[nodiscard]] std::size_t count() const noexcept { return count_; }
    [[nodiscard]] double largest() const noexcept { return largest_; }
    [[nodiscard]] double rmse() const noexcept {
        return count_ == 0 ? 0 : std::sqrt(noise_ / static_cast<double>(count_)) * unit_;
    }
    // In decibels; infinite where there is no error.
    [[nodiscard]] double sqnr() const noexcept {
        return noise_ == 0 ? std::numeric_limits<double>::infinity() : 10 * (std::log10(signal_) - std::log10(noise_));
    }

private:
    static constexpr double large_unit = static_cast<double>(0x1p560L);  // A suffix, for -fsingle-precision-constant.

    template <class T>
    static double widened(T value) noexcept {
        if constexpr (std::is_same_v<T, double>)
            return value;
        else
            return static_cast<float>(value);
    }

    // Several sums side by side, which the compiler can keep in vectors.
    template <class A, class B>
    static error_meter measured(const A* a, const B* b, std::size_t count, double unit) noexcept {
        constexpr std::size_t sums = 4;
        double signal[sums]{};
        double noise[sums]{};
        double largest[sums]{};
        const double per_unit = 1 / unit;
        const auto take = [&](std::size_t i, std::size_t k) {
            const double value = widened(a[i]) * per_unit;
            const double error = std::fabs(value - widened(b[i]) * per_unit);
            signal[k] += value * value;
            noise[k] += error * error;
            largest[k] = largest[k] < error ? error : largest[k];
        };
        const std::size_t whole = count / sums * sums;
        for (std::size_t i = 0; i < whole; i += sums) {
            for (std::size_t k = 0; k < sums; ++k) take(i + k, k);
        }
        for (std::size_t i = whole; i < count; ++i) take(i, 0);

        error_meter piece;
        piece.count_ = count;
        piece.unit_ = unit;
        for (std::size_t k = 0; k < sums; ++k) {
            piece.signal_ += signal[k];
            piece.noise_ += noise[k];
            piece.largest_ = std::fmax(piece.largest_, largest[k] * unit);
        }
        return piece;
    }

    void use_large_unit() noexcept {
        const double ratio = unit_ / large_unit;
        signal_ = signal_ * ratio * ratio;
        noise_ = noise_ * ratio * ratio;
        unit_ = large_unit;
    }

    double signal_ = 0;  // sums of squares, of values over unit_
    double noise_ = 0;
    double unit_ = 1;
    double largest_ = 0;
    std::size_t count_ = 0;
};

}  // namespace xq
