// Unpacked plans. tests/firmware/ runs more of the same layers on the boards.
#include "stored_layers.hpp"

TEST_CASE("a layer of any shape and type equals the reference from its stored weights") {
    stored_layers::check_layers<xq::single_rounding>(400, 40000, 30000);
    stored_layers::check_layers<xq::double_rounding>(40, 40000, 10000);
}
