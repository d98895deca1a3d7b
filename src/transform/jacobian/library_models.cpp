#include "transform/jacobian/library_models.h"

#include "ir/quotes.h"

namespace ebbtide::transform::sparse {
using namespace ir;

std::string model_of(Program& program, const Stmt& call) {
    throw Refusal(call.position,
                  "a derivative passes through " + in_quotes(program.routines.at(call.callee).name) +
                      ", whose sparsity cannot be told without its source",
                  "add its file to the command");
}

} // namespace ebbtide::transform::sparse
