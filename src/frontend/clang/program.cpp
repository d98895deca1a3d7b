#include "frontend/clang/program.h"

#include "frontend/clang/loops.h"
#include "frontend/clang/lower.h"
#include "frontend/shared/thread_arrays.h"
#include "frontend/shared/thread_numbers.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

/// As in `main.c:120-480`.
bool is_region(const std::string& head) {
    const std::size_t colon = head.rfind(':');
    return colon != std::string::npos &&
           head.find_first_not_of("0123456789-", colon + 1) == std::string::npos;
}

} // namespace

void lower_program(const std::vector<std::unique_ptr<Unit>>& units, ir::Program& program,
                   const std::vector<std::string>& heads) {
    Whole whole(units, program);
    whole.keeps_partial_bodies = std::ranges::any_of(heads, is_region);
    const Linker& linker = whole.linker;
    for (const auto& unit : units)
        for (const Function& function : unit->functions)
            if (function.body && &linker.definition(function) == &function)
                program.routines[linker.key(function)] = lower_function(whole, function);
    run_on_one_thread(program);
    count_loops(program);
    allocate_in_iterations(program);
}

} // namespace ebbtide::frontend::c
