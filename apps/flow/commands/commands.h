#pragma once

#include "common/options.h"

namespace flow {

apps::Command diffuse_command();
apps::Command channel_command();
apps::Command sensitivity_command();
apps::Command invert_command();

} // namespace flow
