#include "transform/derive/steady/tangent.h"

#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"

namespace ebbtide::transform {
using namespace ir;

Block steady_tangent(const SteadyLoop& loop, const Derivation& derivation, Shadows& shadows,
                     const BlockTangent& derive) {
    const auto tangent_of = [&](Block code) {
        const Block around = repeatedly(std::move(code));
        Block tangent = derive(around[0].body, analysis::Liveness(around, derivation.effects, loop.live()));
        for_each_stmt(tangent, [&](Stmt& stmt) {
            if (stmt.runtime == Runtime::Watch) stmt = SteadyLoop::on_shadows(stmt, shadows);
        });
        return tangent;
    };
    Block code = tangent_of(loop.solve());
    append(code, loop.open_test(loop.passes()));
    Block rest = loop.quietly(tangent_of(loop.rest_of_iteration()));
    const Transfer outer = rest.empty() ? Transfer{} : loop.undoing();
    append(code, outer.push);
    append(code, std::move(rest));

    // Each round starts from the same values, so the tangent's iteration is linear, and the adjoint's
    // transpose.
    const Transfer inner = loop.undoing();
    const Expr goes_on = apply(Op::Equal, {loop.converged(), integer(0)});
    Block round = inner.push;
    append(round, loop.for_one_period(loop.quietly(tangent_of(loop.iteration()))));
    append(round, loop.test());
    if (Block last = loop.quietly(tangent_of(loop.back_to_way_out())); !last.empty())
        round.push_back(if_then(negation(goes_on), std::move(last)));
    append(round, inner.pop);
    append(code, {assign(loop.converged(), integer(0)), while_loop(goes_on, std::move(round))});
    append(code, outer.pop);
    append(code, {loop.finish_undoing(), loop.close_test()});
    return code;
}

} // namespace ebbtide::transform
