#include "transform/derive/directed.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/reversal.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/open_requests.h"
#include "transform/rules/checkpoint_count.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

void open_pieces(Block& code, bool (*is_it)(const Stmt&) = is_piece) {
    for_each_block(code, [&](Block& block) {
        if (std::ranges::none_of(block, is_it)) return;
        Block opened;
        for (Stmt& stmt : block) {
            if (is_it(stmt))
                append(opened, std::move(stmt.body));
            else
                opened.push_back(std::move(stmt));
        }
        block = std::move(opened);
    });
}

void drop_checkpoints_across_requests(Program& program, const std::string& head,
                                      std::vector<Diagnostic>& warnings) {
    const std::set<const Stmt*> crossed = checkpoints_across_requests(program, head);
    if (crossed.empty()) return;
    for (auto& [key, routine] : program.routines) {
        for_each_stmt(routine.body, [&](Stmt& stmt) {
            if (!crossed.contains(&stmt)) return;
            warnings.push_back({stmt.position,
                                std::string(is_piece(stmt) ? "the CHECKPOINT of the piece from here"
                                                           : "the BINOMIAL-CKP of this loop") +
                                    " is ignored, since an MPI request may be open where it starts or ends",
                                "let it hold both the start of each request and its wait, or neither"});
            stmt.reversal = std::make_shared<const Reversal>(Reversal{.is_piece = is_piece(stmt)});
        });
        open_pieces(routine.body, [](const Stmt& stmt) { return is_piece(stmt) && !is_checkpointed(stmt); });
    }
}

} // namespace

void heed_reversals(Program& program, Request& request, std::vector<Diagnostic>& warnings) {
    if (request.mode == Mode::Adjoint) drop_checkpoints_across_requests(program, request.head, warnings);
    for (auto& [key, routine] : program.routines) {
        if (!any_stmt(routine.body, [](const Stmt& stmt) { return stmt.reversal != nullptr; })) continue;
        if (request.mode == Mode::Adjoint) {
            if (request.memory == 0 && any_stmt(routine.body, is_checkpointed))
                request.memory = directed_memory;
            continue;
        }
        open_pieces(routine.body);
        for_each_stmt(routine.body, [](Stmt& stmt) {
            stmt.reversal = is_said_independent(stmt)
                                ? std::make_shared<const Reversal>(Reversal{.is_independent = true})
                                : nullptr;
        });
    }
}

void open_pieces_in_parallel_loops(Program& program) {
    for (auto& [key, routine] : program.routines)
        if (any_stmt(routine.body, is_piece))
            for_each_stmt(routine.body, [](Stmt& stmt) {
                if (stmt.parallel.independent) open_pieces(stmt.body);
            });
}

bool wants_checkpoints(const Stmt& loop, const Block& forward) {
    const auto is_tape = [](const Expr& argument) { return argument->type == Type::Tape; };
    return is_checkpointed(loop) && any_stmt(forward, [&](const Stmt& stmt) {
               return stmt.tape || std::ranges::any_of(stmt.arguments, is_tape);
           });
}

Block limit_checkpoints(const Routine& routine, const Stmt& loop, const Var& handle) {
    if (!is_checkpointed(loop)) return {};
    const Reversal& reversal = *loop.reversal;
    Expr count = integer(reversal.checkpoints, Type::I64);
    if (const Var given = count_variable(routine, reversal.checkpoints_name))
        count = apply(Op::Max, {convert(load(given), Type::I64), integer(1, Type::I64)});
    else if (reversal.checkpoints == 0 && !reversal.is_piece)
        return {};
    return {call(Runtime::LimitCheckpoints, {load(handle), count})};
}

bool must_not_repeat(const Program& program, const Stmt& call) {
    return is_split(call) ||
           std::ranges::any_of(analysis::callees_first(program, call.callee), [&](const std::string& key) {
               return any_stmt(program.routines.at(key).body, is_split);
           });
}

} // namespace ebbtide::transform
