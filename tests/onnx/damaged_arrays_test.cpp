// Seeded runs of the fuzz targets for a model's inputs.
#include <doctest/doctest.h>

#include <string>

#include "fuzz/arrays.hpp"
#include "fuzz/seeded_run.hpp"

TEST_CASE("changed arrays and archives keep the fuzz targets' promises") {
    for (const fuzz::target& each : fuzz::arrays_targets) {
        for (const std::string& seed : each.seeds()) CHECK(each.feed(seed));
        fuzz::check_changed_seeds(each, 300);
    }
}
