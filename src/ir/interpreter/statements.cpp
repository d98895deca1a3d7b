// Every statement but the call of a routine.
#include "ir/build.h"
#include "ir/interpreter/machine.h"
#include "ir/members.h"
#include "ir/ops.h"
#include "ir/runtime.h"

#include <algorithm>
#include <numeric>

namespace ebbtide::ir::interpreter {

Machine::Flow Machine::execute(const Block& block) {
    for (const Stmt& stmt : block)
        if (const Flow flow = execute(stmt); flow.jumps()) return flow;
    return {};
}

Machine::Flow Machine::execute(const Stmt& stmt) {
    current = &stmt;
    step();
    Flow flow;
    switch (stmt.kind) {
    case Kind::Assign: {
        const Cell value = evaluate(*stmt.value);
        Cell& target = element(*stmt.target, true);
        target = stmt.accumulate ? sum(target, value, stmt.target->type) : value;
        break;
    }
    case Kind::If: return execute(whole(stmt.value) != 0 ? stmt.body : stmt.otherwise);
    case Kind::For: flow = counted_loop(stmt); break;
    case Kind::While:
        while (!flow.jumps() && whole(stmt.value) != 0) {
            flow = execute(stmt.body);
            if (flow.kind == Kind::Cycle && flow.label == stmt.label) flow = {};
            current = &stmt;
            step();
        }
        break;
    case Kind::Labelled: flow = execute(stmt.body); break;
    case Kind::Exit:
    case Kind::Cycle:
    case Kind::Return: return {stmt.kind, stmt.label};
    case Kind::Call: stmt.runtime == Runtime::None ? call(stmt) : service(stmt); break;
    case Kind::Allocate: allocate(stmt); break;
    case Kind::Free: release(stmt); break;
    case Kind::Bind: bind(stmt); break;
    case Kind::Push: push(stmt); break;
    case Kind::Pop: pop(stmt); break;
    case Kind::Opaque:
        // An integer that is left unset, such as the distance of two pointers, would lead the run astray.
        if (stmt.effect != Effect::Output || std::ranges::any_of(stmt.written, [](const Var& var) {
                return var->generated && !is_array(var) && (is_integer(var->type) || var->type == Type::Bool);
            }))
            fail(Fault::Unsupported, "`" + stmt.snippet->text + "` cannot be interpreted");
        break;
    }
    return flow.kind == Kind::Exit && flow.label == stmt.label ? Flow{} : flow;
}

void Machine::step() {
    if (++outcome.steps > options.step_limit)
        fail(Fault::Limit, "the routine did not end within " + std::to_string(options.step_limit) + " steps");
}

Machine::Flow Machine::counted_loop(const Stmt& loop) {
    const std::int64_t first = whole(loop.first);
    const std::int64_t stride = whole(loop.step);
    if (stride == 0) fail(Fault::Arithmetic, "the loop over '" + loop.index->name + "' has a step of zero");
    const std::int64_t count = std::max<std::int64_t>(0, (whole(loop.last) - first + stride) / stride);

    const Parallelism& parallel = loop.parallel;
    const bool concurrent =
        parallel.simd || (parallel.threads && (!parallel.threads_if || whole(parallel.threads_if) != 0));
    const bool watched = options.strict && concurrent;
    const Order order = parallel.independent ? options.order : Order::Forward;
    const bool privatised = watched || order != Order::Forward || (options.strict && parallel.independent);
    std::vector<std::int64_t> shuffled;
    if (order == Order::Shuffled) {
        shuffled.resize(std::min(count, options.step_limit + 1));
        std::iota(shuffled.begin(), shuffled.end(), 0);
        std::shuffle(shuffled.begin(), shuffled.end(), shuffler);
    }
    const auto set_index = [&](Cell value) {
        const View& index = slot(loop.index);
        element(index, index.base, true, loop.index->name) = value;
    };

    if (watched) detectors.emplace_back(loop);
    for (const Var& total : parallel.simd_sums)
        if (watched) detectors.back().exempt.insert(slot(total).buffer->identity);
    Flow flow;
    for (std::int64_t k = 0; k < count && !flow.jumps(); ++k) {
        current = &loop;
        step();
        const std::int64_t index = first + stride * (order == Order::Forward   ? k
                                                     : order == Order::Reverse ? count - 1 - k
                                                                               : shuffled[k]);
        if (watched) detectors.back().iteration = index;
        if (!privatised) set_index({index});
        flow = privatised ? private_iteration(loop, index) : execute(loop.body);
        if (flow.kind == Kind::Cycle && flow.label == loop.label) flow = {};
    }
    if (watched) detectors.pop_back();

    if (!privatised && !flow.jumps()) set_index({first + count * stride});
    if (privatised) {
        // These stores are not the program's, so they cannot race.
        VarSet lost = parallel.privates;
        lost.insert(loop.index);
        for (const Var& var : lost)
            if (var->scope == Scope::Local && !is_handle(var))
                std::ranges::fill(slot(var).buffer->cells, undefined(var->type));
    }
    return flow;
}

Machine::Flow Machine::private_iteration(const Stmt& loop, std::int64_t index) {
    Frame frame(*this);
    for (const Var& var : loop.parallel.privates) {
        const View& shared = slot(var);
        View copy;
        if (shared.buffer && var->storage != Storage::Pointer) {
            const Buffer& original = *shared.buffer;
            copy = new_elements(var->type, shared.axes, undefined(var->type));
            if (copy.buffer->cells.empty())
                copy.buffer->cells.assign(original.cells.size(), undefined(var->type));
        }
        frame.own(var, std::move(copy));
    }
    frame.own(loop.index, new_elements(loop.index->type, {}, {index}));
    return execute(loop.body);
}

void Machine::store(const Node& target, Cell value) { element(target, true) = value; }

void Machine::set_handle(const Node& handle, View view) {
    View& held = handle.operands.empty() ? slot(handle.var) : handle_of(handle, handle.operands.size());
    note(held.identity, 0, true, handle.var->name);
    held.point_at(std::move(view));
}

void Machine::allocate(const Stmt& stmt) {
    const Var& handle = stmt.target->var;
    if (stmt.unbounded) fail(Fault::Unsupported, "'" + handle->name + "' is allocated without bounds");
    View view = new_elements(handle->type, axes_of(stmt.bounds),
                             stmt.zeroed ? to_cell(0, handle->type) : undefined(handle->type));
    view.buffer->life = stmt.pooled ? Buffer::Life::Pooled : Buffer::Life::Allocated;
    ++outcome.live_allocations;
    set_handle(*stmt.target, std::move(view));
}

void Machine::release(const Stmt& stmt) {
    const Var& handle = stmt.target->var;
    const View& view =
        stmt.target->operands.empty() ? slot(handle) : handle_of(*stmt.target, stmt.target->operands.size());
    if (!view.buffer) return;
    Buffer& buffer = *view.buffer;
    const auto refuse = [&](const char* reason) {
        fail(Fault::BadHandle, "'" + handle->name + "' is freed " + reason);
    };
    if (buffer.life == Buffer::Life::Ended) refuse("twice");
    if (view.base != 0 || (buffer.life == Buffer::Life::Automatic && !buffer.data))
        refuse("but was not allocated");
    if (stmt.pooled != (buffer.life == Buffer::Life::Pooled)) refuse("to another pool than it came from");
    if (!buffer.data) --outcome.live_allocations;
    buffer.life = Buffer::Life::Ended;
    buffer.cells = std::vector<Cell>();
    // C's `free` leaves its pointer dangling.
    if (language == Language::Fortran) set_handle(*stmt.target, {});
}

void Machine::bind(const Stmt& stmt) {
    const Var& handle = stmt.target->var;
    const std::size_t depth = stmt.target->operands.size();
    if (stmt.value && !stmt.value->var) fail(Fault::Unsupported, "a pointer from text cannot be interpreted");
    View view = stmt.value ? designated(*stmt.value, handle->shape.size() - depth) : View{};
    if (stmt.value && level_of(handle, depth).storage == Storage::Allocatable) set_handle(*stmt.value, {});
    if (view.buffer) reshape(view, stmt.bounds.empty() ? level_shape(handle, depth) : stmt.bounds, handle);
    set_handle(*stmt.target, std::move(view));
}

std::vector<Saved>& Machine::tape_of(const Var& tape) {
    Buffer& buffer = *slot(tape).buffer;
    note(buffer.identity, 0, true, tape->name);
    return buffer.tape;
}

void Machine::expect_empty(const Var& tape) {
    if (const std::size_t left = slot(tape).buffer->tape.size())
        fail(Fault::Unbalanced,
             "tape '" + tape->name + "' ends with " + std::to_string(left) + " values on it");
}

void Machine::push(const Stmt& stmt) {
    Saved saved{stmt.value->type};
    if (stmt.value->op == Op::Address)
        saved.handle = std::make_unique<View>(stmt.value->operands.empty()
                                                  ? slot(stmt.value->var)
                                                  : handle_of(*stmt.value, stmt.value->operands.size()));
    else
        saved.cell = evaluate(*stmt.value);
    tape_of(stmt.tape).push_back(std::move(saved));
    ++outcome.pushes;
}

void Machine::pop(const Stmt& stmt) {
    std::vector<Saved>& tape = tape_of(stmt.tape);
    const Node& target = *stmt.target;
    if (tape.empty())
        fail(Fault::Unbalanced,
             "'" + target.var->name + "' is popped from the empty tape '" + stmt.tape->name + "'");
    const Saved saved = std::move(tape.back());
    tape.pop_back();
    if (saved.type != target.type || (saved.handle != nullptr) != (target.op == Op::Address))
        fail(Fault::Unbalanced, "'" + target.var->name + "' is popped, but the top of '" + stmt.tape->name +
                                    "' is " + (saved.handle ? "a handle to " : "a value of type ") +
                                    std::string(name_of(saved.type)));
    saved.handle ? set_handle(target, *saved.handle) : store(target, saved.cell);
}

void Machine::service(const Stmt& stmt) {
    const std::vector<Expr>& given = stmt.arguments;
    if (stmt.runtime == Runtime::CloseTape) return expect_empty(given[0]->var);
    const Service& called = info(stmt.runtime);
    // Memory is no object here: every step of a time loop is stored.
    if (called.part == "loop") return called.result ? store(*stmt.target, {0}) : void();
    if (called.part != "journal")
        fail(Fault::Unsupported, "the service '" + std::string(called.name) + "' cannot be interpreted");
    if (stmt.runtime == Runtime::OpenJournal) {
        const std::int64_t id = ++identities;
        journals[id] = {static_cast<JournalMode>(whole(given[0])), static_cast<int>(whole(given[1]))};
        return store(*stmt.target, {id});
    }
    const std::int64_t id = whole(given[0]);
    if (id == 0) return;
    const auto journal = journals.find(id);
    if (journal == journals.end()) fail(Fault::Unbalanced, "this journal is not open");
    note(id, 0, true, "a journal");
    if (stmt.runtime == Runtime::Touch)
        return journal->second.touch(designated(*given[1]), designated(*given[2]), given[1]->var->name);
    journal->second.close();
    journals.erase(journal);
}

} // namespace ebbtide::ir::interpreter
