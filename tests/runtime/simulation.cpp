#include "simulation.h"

#include <algorithm>
#include <numeric>

namespace simulation {
namespace {

constexpr std::int64_t word = sizeof(Word);
constexpr std::int64_t field_words = 3000;

Word mix(Word a, Word b) {
    const Word product = (a ^ b) * 0x9E3779B97F4A7C15U + 1;
    return product ^ product >> 29;
}

/// What all loops share.
struct Program {
    std::int64_t memory = 0;
    ebbtide_tape tape = {}, state = {};
    Word adjoint = 1, input = 2;
    Outcome outcome;
};

/// One execution of a loop. It lives in the pool, as the locals of a routine live on the tape.
struct Sweep {
    const Model* model;
    bool is_outermost;
    std::int64_t loop, written, read;
    Word carried;
    Word *values, *field, *table, *allocated;
};

Sweep* sweep(Program& program, const Model& model, Word& seed, bool is_outermost);
void reverse(Program& program, Sweep* sweep);

void push_state(const Sweep& sweep, ebbtide_tape& tape) {
    ebbtide_push_byte(&tape, 1);
    ebbtide_push_array(&tape, sweep.values, sweep.model->state_words * word);
    ebbtide_push_long(&tape, static_cast<std::int64_t>(sweep.carried));
}

void pop_state(Sweep& sweep, ebbtide_tape& tape) {
    sweep.carried = static_cast<Word>(ebbtide_pop_long(&tape));
    ebbtide_pop_array(&tape, sweep.values, sweep.model->state_words * word);
    sweep.carried *= static_cast<Word>(ebbtide_pop_byte(&tape));
}

void begin_step(Program& program, const Sweep& sweep) {
    if (!ebbtide_begin_step(sweep.loop, &program.tape)) return;
    push_state(sweep, program.state);
    ebbtide_keep_checkpoint(sweep.loop, &program.state);
}

void read_input(Program& program, Sweep& sweep, bool is_replay) {
    for (const bool changes : {true, false}) {
        std::vector<Word> input(sweep.model->input_words, 5);
        if (is_replay) {
            ebbtide_recall(sweep.loop, &program.state);
            ebbtide_pop_array(&program.state, input.data(), sweep.model->input_words * word);
        } else {
            if (changes) std::ranges::generate(input, [&] { return program.input = mix(program.input, 3); });
            ebbtide_push_array(&program.state, input.data(), sweep.model->input_words * word);
            ebbtide_record(sweep.loop, &program.state);
        }
        sweep.carried = std::accumulate(input.begin(), input.end(), sweep.carried, mix);
    }
}

void use_journals(Sweep& sweep, bool is_replay) {
    const Word first = sweep.carried % (field_words - 40), last = first + sweep.carried % 37;
    if (!is_replay) {
        ebbtide_touch(sweep.written, &sweep.field[first], &sweep.field[last]);
        ebbtide_touch(sweep.read, &sweep.table[first], &sweep.table[last]);
    }
    for (Word k = first; k <= last; ++k)
        sweep.field[k] = sweep.carried = mix(sweep.carried, sweep.field[k] + sweep.table[k]);
}

void step(Program& program, Sweep& sweep, std::int64_t number, bool is_replay) {
    const Model& model = *sweep.model;
    if (model.input_words > 0) read_input(program, sweep, is_replay);
    if (model.has_journals) use_journals(sweep, is_replay);
    if (number == model.allocating_step) {
        sweep.allocated = static_cast<Word*>(ebbtide_allocate(3, word));
        sweep.allocated[1] = sweep.carried;
    }
    if (model.allocating_step >= 0 && number >= model.allocating_step) sweep.carried += sweep.allocated[1];
    Word& value = sweep.values[sweep.carried % model.state_words];
    value = sweep.carried = mix(sweep.carried + number, value);

    if (model.inner)
        ebbtide_push_pointer(&program.tape, simulation::sweep(program, *model.inner, sweep.carried, false));
    std::vector<Word> stored(model.tape_words(number), sweep.carried);
    ebbtide_push_array(&program.tape, stored.data(), std::ssize(stored) * word);
    if (model.block_words > 0) {
        auto* block = static_cast<Word*>(ebbtide_allocate(model.block_words, word));
        std::fill_n(block, model.block_words, sweep.carried);
        ebbtide_push_pointer(&program.tape, block);
    }
    if (!is_replay && sweep.allocated) ebbtide_hold(sweep.loop, sweep.allocated + 1);
    program.outcome.runs += sweep.is_outermost;
    if (model.block_words > 0)
        program.outcome.most_in_use =
            std::max(program.outcome.most_in_use, ebbtide_bytes_in_use() + ebbtide_bytes_kept());
}

void reverse_step(Program& program, const Sweep& sweep, std::int64_t number) {
    const Model& model = *sweep.model;
    if (model.block_words > 0) {
        const auto* block = static_cast<Word*>(ebbtide_pop_pointer(&program.tape));
        program.adjoint = mix(program.adjoint, block[0] + block[model.block_words - 1]);
        ebbtide_free(block);
    }
    std::vector<Word> stored(model.tape_words(number));
    ebbtide_pop_array(&program.tape, stored.data(), std::ssize(stored) * word);
    if (!stored.empty()) program.adjoint = mix(program.adjoint, stored.front() + stored.back());
    if (model.inner) reverse(program, static_cast<Sweep*>(ebbtide_pop_pointer(&program.tape)));
    if (Word seed = program.adjoint; model.recomputed)
        reverse(program, simulation::sweep(program, *model.recomputed, seed, false));
}

Word* numbered(std::int64_t count) {
    auto* words = static_cast<Word*>(ebbtide_allocate(count, word));
    std::iota(words, words + count, 0);
    return words;
}

Sweep* sweep(Program& program, const Model& model, Word& seed, bool is_outermost) {
    Sweep& sweep = *static_cast<Sweep*>(ebbtide_allocate(1, sizeof(Sweep)));
    sweep = {.model = &model,
             .is_outermost = is_outermost,
             .carried = seed,
             .values = numbered(model.state_words)};
    if (model.has_journals) {
        sweep.field = numbered(field_words);
        sweep.table = numbered(field_words);
    }
    if (program.memory != all_stored)
        sweep.loop = ebbtide_open_loop(&program.tape, model.bound ? model.bound : model.steps, program.memory,
                                       model.where, 0);
    if (model.has_journals) {
        sweep.written = ebbtide_loop_journal(sweep.loop, 1, word);
        sweep.read = ebbtide_loop_journal(sweep.loop, 0, word);
    }
    for (std::int64_t number = 0; number < model.steps; ++number) {
        begin_step(program, sweep);
        step(program, sweep, number, false);
    }
    ebbtide_end_sweep(sweep.loop, &program.tape);
    seed = sweep.carried;
    ebbtide_push_long(&program.tape, static_cast<std::int64_t>(seed));
    for (Word* later : {sweep.field, sweep.table})
        if (later) std::for_each_n(later, field_words, [](Word& value) { value = mix(value, 9); });
    return &sweep;
}

void reverse(Program& program, Sweep* sweep) {
    program.adjoint = mix(program.adjoint, static_cast<Word>(ebbtide_pop_long(&program.tape)));
    program.outcome.has_replays = ebbtide_has_replays(sweep->loop);
    for (std::int64_t number = sweep->model->steps - 1; number >= 0; --number) {
        while (ebbtide_must_replay(sweep->loop, &program.tape)) {
            if (ebbtide_rewind(sweep->loop, &program.state)) pop_state(*sweep, program.state);
            begin_step(program, *sweep);
            step(program, *sweep, ebbtide_step_number(sweep->loop), true);
        }
        reverse_step(program, *sweep, number);
    }
    ebbtide_close_loop(sweep->loop);
    for (const Word* later : {sweep->field, sweep->table})
        if (later) program.adjoint = std::accumulate(later, later + field_words, program.adjoint, mix);
    if (sweep->allocated) program.adjoint += sweep->allocated[1];
    for (const Word* block : {sweep->values, sweep->field, sweep->table, sweep->allocated})
        ebbtide_free(block);
    ebbtide_free(sweep);
}

} // namespace

Outcome run(const std::vector<Model>& models, std::int64_t memory) {
    Program program = {.memory = memory};
    Word seed = 4;
    for (const Model& model : models) ebbtide_push_pointer(&program.tape, sweep(program, model, seed, true));
    for (std::size_t k = 0; k < models.size(); ++k)
        reverse(program, static_cast<Sweep*>(ebbtide_pop_pointer(&program.tape)));
    ebbtide_close_tape(&program.tape);
    ebbtide_last_loop(&program.outcome.report);
    program.outcome.result = program.adjoint;
    return program.outcome;
}

} // namespace simulation
