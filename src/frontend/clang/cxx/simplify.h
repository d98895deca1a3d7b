#pragma once

#include "frontend/clang/cxx/builder.h"

namespace ebbtide::frontend::cxx {

/// Removes what expansion leaves behind, so that the body is C as someone would write it: objects whose
/// address is not kept become a variable for each field, and copies and pointers give way to what they stand
/// for. Needs: no variable has an initialiser, and each Declare has one variable. The start of a For is a
/// Block.
Code simplified(Builder& build, Code body);

} // namespace ebbtide::frontend::cxx
