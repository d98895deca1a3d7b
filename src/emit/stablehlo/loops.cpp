// A parallel loop is a dimension. Any other is a `while`, or is unrolled where it needs a tape or its index
// now.
#include "emit/stablehlo/tracer.h"
#include "emit/writer.h"
#include "ir/build.h"
#include "ir/quotes.h"
#include "ir/walk.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace ebbtide::emit::stablehlo {
using namespace ir;
namespace {

/// The test of the `if (test) exit` that ends the body, or null.
Expr final_test(const Stmt& loop) {
    if (loop.body.empty() || loop.body.back().kind != Kind::If) return nullptr;
    const Stmt& last = loop.body.back();
    const bool exits =
        last.body.size() == 1 && last.body[0].kind == Kind::Exit && last.body[0].label == loop.label;
    return exits && last.otherwise.empty() ? last.value : nullptr;
}

Expr continues(const Stmt& loop) {
    if (loop.kind == Kind::While) return loop.value;
    const Expr index = load(loop.index);
    return select(apply(Op::Greater, {loop.step, integer(0)}), apply(Op::LessEqual, {index, loop.last}),
                  apply(Op::GreaterEqual, {index, loop.last}));
}

} // namespace

/// Finds by trial what a turn changes, and makes that the operands of a `while`.
class Tracer::WhileLoop {
public:
    WhileLoop(const Stmt& loop, Tracer& tracer)
        : loop_(loop), tracer_(tracer), running_(temporary("running", Type::Bool)) {
        if (loop.index)
            tracer.state.scalars[loop.index] = {tracer.evaluate(loop.first), tracer.counts_.size()};
        tracer.state.scalars[running_] = {tracer.evaluate(continues(loop)), tracer.counts_.size()};
        scalars_.insert(running_);
        if (!loop.index) return;
        const auto first = constant_of(tracer.evaluate(loop.first)),
                   last = constant_of(tracer.evaluate(loop.last));
        if (first && last) index_range_ = {std::min(*first, *last), std::max(*first, *last)};
    }

    void run() {
        const State entry = tracer_.state;
        const Builder outer = tracer_.out;
        std::vector<Tensor> starts, arguments, ends;
        for (std::size_t count = 0; count != scalars_.size() + buffers_.size();) {
            count = scalars_.size() + buffers_.size();
            tracer_.state = entry;
            tracer_.out = outer;
            starts = carried();
            Builder before = std::exchange(tracer_.out, tracer_.out.inner());
            arguments.clear();
            for (const Tensor& start : starts)
                arguments.push_back(tracer_.out.new_tensor(start.type, start.shape));
            set_carried(arguments, true);
            const State at_start = tracer_.state;
            turn();
            note_changes(at_start);
            if (count != scalars_.size() + buffers_.size()) continue;
            ends = carried();
            for (std::size_t k = 0; k < ends.size(); ++k)
                ends[k] = tracer_.out.reshape(ends[k], starts[k].shape);
            before.follow(tracer_.out);
            const Builder body = std::exchange(tracer_.out, std::move(before));
            tracer_.state = entry;
            finish(starts, arguments, ends, body);
        }
    }

private:
    Levels levels_for(const Var& var) const {
        Levels levels = tracer_.all_levels();
        const auto scalar = tracer_.state.scalars.find(var);
        if (scalar != tracer_.state.scalars.end()) levels.resize(scalar->second.depth);
        // The count of a loop whose turns all iterations take together.
        return (var == running_ || var == loop_.index) ? Levels{} : levels;
    }

    std::vector<Tensor> carried() {
        std::vector<Tensor> tensors;
        for (const Var& var : scalars_) {
            const Value value = tracer_.read(load(var));
            if (levels_of(value).size() > levels_for(var).size())
                throw NotKnown{loop_.position, "how often each point goes round this loop"};
            tensors.push_back(tracer_.tensor_of(value, var->type, levels_for(var)));
        }
        for (const int buffer : buffers_) tensors.push_back(tracer_.state.buffers[buffer]);
        return tensors;
    }

    void set_carried(const std::vector<Tensor>& tensors, bool is_inside) {
        auto next = tensors.begin();
        for (const Var& var : scalars_) {
            const Levels levels = levels_for(var);
            Value value = Field{*next, levels};
            if (levels.empty() && is_signed(var->type) && bytes_of(var->type) >= 4)
                value = Affine{.shift = tracer_.out.convert(*next, Type::I64),
                               .shift_range = var == loop_.index && is_inside ? index_range_ : std::nullopt};
            tracer_.state.scalars.try_emplace(var, Scalar{value, tracer_.counts_.size()})
                .first->second.value = value;
            ++next;
        }
        for (const int buffer : buffers_) tracer_.state.buffers[buffer] = *next++;
    }

    void turn() {
        ++tracer_.open_whiles_;
        const Expr stops = final_test(loop_);
        tracer_.run(stops ? Block(loop_.body.begin(), loop_.body.end() - 1) : loop_.body);
        if (tracer_.jump_) throw NotKnown{loop_.position, "whether a jump leaves this loop"};
        const Value goes_on = stops ? tracer_.evaluate(negation(stops)) : Affine{1};
        if (loop_.index)
            tracer_.state.scalars[loop_.index].value = tracer_.evaluate(add(load(loop_.index), loop_.step));
        tracer_.state.scalars[running_].value = tracer_.both(goes_on, tracer_.evaluate(continues(loop_)));
        --tracer_.open_whiles_;
    }

    /// Pointers that have changed places get their old buffers back, with the contents exchanged instead.
    void undo_swaps(const State& before) {
        State& now = tracer_.state;
        std::map<int, int> source;
        for (const auto& [var, pointer] : before.pointers) {
            const auto after = now.pointers.find(var);
            const bool is_new =
                after == now.pointers.end() || after->second.buffer >= std::ssize(before.buffers);
            if (pointer.buffer < 0 ||
                (is_new && var->scope != Scope::Global &&
                 (var->scope == Scope::Local || after == now.pointers.end()) && is_scratch(var)))
                continue;
            Pointer moved = is_new ? Pointer{} : after->second;
            const int buffer = std::exchange(moved.buffer, pointer.buffer);
            if (var->scope == Scope::Parameter && !is_handle(var) && !variables_of(loop_).contains(var) &&
                buffer != pointer.buffer)
                continue;
            if (moved != pointer || source.try_emplace(pointer.buffer, buffer).first->second != buffer ||
                size_of(before.buffers[buffer].shape) != size_of(before.buffers[pointer.buffer].shape))
                throw NotKnown{loop_.position,
                               "where " + in_quotes(var->name) + " points after a turn of this loop"};
        }
        const std::vector<Tensor> contents = now.buffers;
        std::set<int> taken;
        for (const auto& [to, from] : source) {
            if (!taken.insert(from).second)
                throw NotKnown{loop_.position, "which arrays are one after a turn of this loop"};
            now.buffers[to] = contents[from];
        }
    }

    /// Whether each turn allocates it before any use, or it belongs to a routine that the loop calls.
    bool is_scratch(const Var& var) const {
        const auto first = std::ranges::find_if(
            loop_.body, [&](const Stmt& stmt) { return variables_of(stmt).contains(var); });
        return first == loop_.body.end() || first->kind == Kind::Allocate ||
               first->parallel.privates.contains(var);
    }

    void note_changes(const State& before) {
        undo_swaps(before);
        const VarSet named = variables_of(loop_);
        for (const auto& [var, scalar] : tracer_.state.scalars) {
            const auto old = before.scalars.find(var);
            if ((named.contains(var) || var->scope == Scope::Global) &&
                (old == before.scalars.end() || old->second != scalar))
                scalars_.insert(var);
        }
        for (int buffer = 0; buffer < std::ssize(before.buffers); ++buffer)
            if (before.buffers[buffer] != tracer_.state.buffers[buffer]) buffers_.insert(buffer);
    }

    void finish(const std::vector<Tensor>& starts, const std::vector<Tensor>& arguments,
                const std::vector<Tensor>& ends, const Builder& body) {
        const std::string name = tracer_.out.new_tensor(Type::Bool, {}).name;
        std::vector<std::string> bindings, types, yielded;
        std::vector<Tensor> results;
        for (std::size_t k = 0; k < starts.size(); ++k) {
            bindings.push_back(arguments[k].name + " = " + starts[k].name);
            types.push_back(type_of(starts[k]));
            yielded.push_back(ends[k].name);
            results.push_back({name + "#" + std::to_string(k), starts[k].type, starts[k].shape});
        }
        const std::string test = arguments[std::distance(scalars_.begin(), scalars_.find(running_))].name;
        tracer_.out.add_verbatim(name,
                                 name + ":" + std::to_string(starts.size()) + " = stablehlo.while(" +
                                     join(bindings) + ") : " + join(types) + "\ncond {\n  stablehlo.return " +
                                     test + " : tensor<i1>\n} do {\n" + body.text(ends, "  ") +
                                     "  stablehlo.return " + join(yielded) + " : " + join(types) + "\n}");
        set_carried(results, false);
        tracer_.state.scalars.erase(running_);
    }

    const Stmt& loop_;
    Tracer& tracer_;
    Var running_;
    VarSet scalars_;
    std::set<int> buffers_;
    std::optional<std::pair<std::int64_t, std::int64_t>> index_range_;
};

void Tracer::as_while(const Stmt& loop) {
    // An automatic array must exist before the loop, to be carried round it.
    for (const Var& var : variables_of(loop))
        if (is_array(var) && var->storage == Storage::Value && var->type != Type::Object &&
            var->links.empty())
            pointer_of(var);
    if (loop.kind == Kind::While && !constant_of(mask_))
        throw NotKnown{loop.position, "whether this loop ends where its branch is not taken"};
    WhileLoop(loop, *this).run();
}

bool Tracer::unrolled(const Stmt& loop, std::int64_t most_turns) {
    if (loop.index) state.scalars[loop.index] = {evaluate(loop.first), counts_.size()};
    for (std::int64_t turn = 0; known(continues(loop), "how often this loop goes round") != 0; ++turn) {
        if (turn == most_turns) return false;
        run(loop.body);
        if (jump_ && jump_->kind != Kind::Return && jump_->label == loop.label &&
            std::exchange(jump_, nullptr)->kind == Kind::Exit)
            break;
        if (jump_) break;
        if (loop.index) state.scalars[loop.index].value = evaluate(add(load(loop.index), loop.step));
    }
    return true;
}

void Tracer::at_once(const Stmt& loop) {
    const std::int64_t step = known(loop.step, "the step of this loop");
    const Value start = evaluate(loop.first), end = evaluate(loop.last);
    const auto* first = std::get_if<Affine>(&start);
    const auto* last = std::get_if<Affine>(&end);
    const auto distance = first && last && step != 0
                              ? range_of(combined({}, step > 0 ? 1 : -1, combined(*last, -1, *first)))
                              : std::nullopt;
    if (!distance) throw NotKnown{loop.position, "the length of this loop"};
    if (distance->second < 0) return;
    const int level = static_cast<int>(counts_.size());
    counts_.push_back(distance->second / std::abs(step) + 1);
    // The order is free, and an ascending one needs no reversed slices.
    const bool is_even = distance->first == distance->second;
    Affine index = *first;
    if (is_even && step < 0) index.constant += step * (counts_.back() - 1);
    if (counts_.back() > 1) index.slopes[level] = is_even ? std::abs(step) : step;
    state.scalars[loop.index] = {index, counts_.size()};
    for (const Var& var : loop.parallel.privates) {
        state.scalars.erase(var);
        if (is_array(var) && var->storage == Storage::Value) allocate(var, var->shape);
    }
    under(is_even ? Affine{1} : evaluate(continues(loop)), [&] { run(loop.body); });
    if (jump_) throw NotKnown{loop.position, "whether a jump leaves this loop"};
    std::erase_if(state.scalars, [&](const auto& entry) { return entry.second.depth == counts_.size(); });
    std::erase_if(state.pointers,
                  [&](const auto& entry) { return entry.second.base.slopes.contains(level); });
    counts_.pop_back();
}

void Tracer::loop(const Stmt& stmt) {
    constexpr std::int64_t few_turns = 4, few_tests = 32;
    if (stmt.parallel.independent) return at_once(stmt);
    const auto attempt = [&](const std::function<bool()>& act, bool is_last) {
        const auto saved = std::tuple(out, state, counts_, mask_, open_whiles_, open_calls_);
        try {
            if (act()) return true;
        } catch (const NotKnown&) {
            if (is_last) throw;
        }
        std::tie(out, state, counts_, mask_, open_whiles_, open_calls_) = saved;
        jump_ = nullptr;
        return false;
    };
    const std::optional<std::int64_t> length =
        stmt.index ? constant_of(evaluate(divide(sub(stmt.last, stmt.first), stmt.step))) : std::nullopt;
    if ((!stmt.index || length.value_or(few_turns) < few_turns) &&
        attempt([&] { return unrolled(stmt, stmt.index ? few_turns : few_tests); }, false))
        return;
    // The reason why no `while` can be made says more than that the length is not known.
    if (attempt([&] { return as_while(stmt), true; }, stmt.index && !length)) return;
    unrolled(stmt, std::numeric_limits<std::int64_t>::max());
}

} // namespace ebbtide::emit::stablehlo
