// Calls of runtime/ebbtide_jacobian.h.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::sparse {

inline constexpr const char* fortran_module = "ebbtide_jacobians";

enum class Service {
    Note,
    Unite,
    Overwrite,
    OpenBranch,
    OtherArm,
    CloseBranch,
    OpenRounds,
    NextRound,
    CloseRounds
};

/// Declares `ebbtide_NAME` in the program, with parameters like these arguments. `result` may be null.
ir::Stmt call_runtime(ir::Program& program, ir::Language language, const std::string& name,
                      std::vector<ir::Expr> arguments, ir::Expr result = nullptr);
ir::Stmt call_service(ir::Program& program, ir::Language language, Service service,
                      std::vector<ir::Expr> arguments = {}, ir::Expr result = nullptr);

bool is_service(const ir::Stmt& stmt);
bool is_service(const ir::Stmt& stmt, Service service);

} // namespace ebbtide::transform::sparse
