// error: xq::describe: a descriptor names only the library's own policies, and code books of up to 16 values
#include <xquant/freestanding.hpp>

struct whole {
    static constexpr xq::shape block(xq::shape tensor) { return tensor; }
};
const xq::descriptor described = xq::describe<xq::scheme<xq::symmetric, xq::ints<8>, whole>>();
