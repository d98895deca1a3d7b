#include "transform/records/spread_members.h"

namespace ebbtide::transform {

void spread_members(ir::Program&, const std::vector<std::string>&) {}

} // namespace ebbtide::transform
