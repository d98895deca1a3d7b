#include "frontend/clang/program.h"

#include "frontend/clang/loops.h"
#include "frontend/clang/lower.h"
#include "frontend/shared/thread_arrays.h"

namespace ebbtide::frontend::c {

void lower_program(const std::vector<std::unique_ptr<Unit>>& units, ir::Program& program) {
    Linker linker(units, program);
    for (const auto& unit : units)
        for (const Function& function : unit->functions)
            if (function.body && &linker.definition(function) == &function)
                program.routines[linker.key(function)] = lower_function(linker, function);
    count_loops(program);
    allocate_in_iterations(program);
}

} // namespace ebbtide::frontend::c
