#include "driver/check/live/stopped_program.h"

#include "driver/compile/symbols.h"
#include "driver/words.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

namespace ebbtide::driver {
namespace {

template <class T> iovec bytes_in(std::vector<T>& items) { return {items.data(), items.size() * sizeof(T)}; }

/// In place, since the program has the file mapped. `move` is pread or pwrite.
template <class Move>
void transfer(const Path& path, ebbtide_script& header, Script& script, const Move& move) {
    const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    off_t at = 0;
    for (const auto& [start, bytes] :
         {iovec{&header, sizeof header}, bytes_in(script.instructions), bytes_in(script.answers)})
        for (std::size_t done = 0; done < bytes;) {
            const ssize_t moved = move(file, static_cast<char*>(start) + done, bytes - done, at);
            if (moved <= 0) {
                const std::string cause = std::strerror(errno);
                close(file);
                throw ir::Refusal(position_of(path), "this temporary file cannot be used: " + cause,
                                  "set TMPDIR to a folder with more room");
            }
            done += moved;
            at += moved;
        }
    close(file);
}

std::vector<Note> read_notes(const Path& folder) {
    const std::string bytes = try_read_file(folder / "notes").value_or("");
    std::vector<Note> notes(bytes.size() / sizeof(Note));
    std::copy_n(bytes.data(), notes.size() * sizeof(Note), reinterpret_cast<char*>(notes.data()));
    return notes;
}

} // namespace

Instruction& Script::add(ebbtide_action action, int step, std::int64_t count) {
    Instruction& instruction = instructions.emplace_back();
    instruction.action = action;
    instruction.step = step;
    instruction.count = count;
    std::ranges::fill(instruction.answers, -1);
    return instruction;
}

void Script::answer(std::size_t level, const std::vector<std::int64_t>& given) {
    instructions.back().answers[level] = std::ssize(answers);
    answers.insert(answers.end(), given.begin(), given.end());
    instructions.back().answers_end[level] = std::ssize(answers);
}

void StoppedProgram::write_script(std::size_t rank, Script& script) const {
    ebbtide_script header{.threads = script.threads,
                          .seconds = timeout_seconds_,
                          .instructions = std::ssize(script.instructions),
                          .answers = std::ssize(script.answers),
                          .values = static_cast<std::int64_t>(script.values)};
    transfer(ranks_.folder(rank) / "script", header, script, pwrite);
}

ebbtide_script StoppedProgram::read_script(std::size_t rank, Script& script) const {
    ebbtide_script header{};
    transfer(ranks_.folder(rank) / "script", header, script, pread);
    script.notes = read_notes(ranks_.folder(rank));
    script.begun = header.begun;
    script.is_in_team = header.is_in_team != 0;
    script.overrun = header.overrun;
    return header;
}

void StoppedProgram::refuse_absence(const Absence& absence, const ir::Routine& head, int wanted) const {
    Script none;
    const std::int64_t arrivals = read_script(absence.rank, none).arrivals;
    const std::string who = ranks() > 1 ? "rank " + std::to_string(absence.rank) : "the program";
    if (arrivals >= wanted)
        throw ir::Refusal(head.position,
                          who + " " + absence.ending + " while it waited in " + in_quotes(head.name) +
                              last_output(absence.printed),
                          "");
    std::string cause = arrivals == 0 ? who + " never reached " + in_quotes(head.name)
                                      : who + " reached " + in_quotes(head.name) + " only " +
                                            counted(arrivals, "time") + ", and --at asks for arrival " +
                                            std::to_string(wanted);
    if (const std::optional<std::string> symbol = missing_symbol_in(absence.printed))
        throw ir::Refusal(head.position,
                          cause + ": it needs " + in_quotes(*symbol) + ", which no file or library defines",
                          "add its source to the command, or name the library with -l and -L");
    if (absence.ending.empty())
        throw ir::Refusal(
            head.position,
            cause + "; it was still running " + counted(timeout_seconds_, "second") +
                " after another rank had stopped there" + last_output(absence.printed),
            "all ranks must be able to wait in the head at once: check a routine that calls it, or "
            "raise --timeout");
    throw ir::Refusal(head.position, cause + "; it " + absence.ending + last_output(absence.printed),
                      arrivals == 0
                          ? "give --run arguments that lead there, or a set-up program with --driver FILE"
                          : "give --at a smaller number, or let the program run longer");
}

StoppedProgram::StoppedProgram(const Launch& launch, int arrival, const ir::Routine& head)
    : timeout_seconds_(launch.timeout_seconds), ranks_(launch) {
    for (std::size_t rank = 0; rank < ranks(); ++rank) {
        ebbtide_script header{.wanted_arrival = arrival};
        Script none;
        transfer(ranks_.folder(rank) / "script", header, none, pwrite);
        values_.emplace_back(EBBTIDE_MOST_VALUES * sizeof(double)).publish(ranks_.folder(rank) / "values");
    }
    if (const std::optional<Absence> absence = ranks_.start()) refuse_absence(*absence, head, arrival);
    const std::vector<Symbol> symbols = symbols_of(launch.program);
    for (std::size_t rank = 0; rank < ranks(); ++rank) {
        auto& ends = blocks.emplace_back();
        for (const Note& note : read_notes(ranks_.folder(rank)))
            ends[note.address] = note.address + note.bytes;
        for (const Symbol& symbol : symbols)
            if (symbol.is_data && symbol.size > 0)
                ends[static_cast<std::int64_t>(symbol.address)] =
                    static_cast<std::int64_t>(symbol.address + symbol.size);
    }
}

std::optional<std::size_t> StoppedProgram::run(std::vector<Script>& scripts) {
    for (std::size_t rank = 0; rank < ranks(); ++rank) write_script(rank, scripts[rank]);
    const std::optional<RankFailure> failure = ranks_.run();
    for (std::size_t rank = 0; rank < ranks(); ++rank) read_script(rank, scripts[rank]);
    if (!failure) return std::nullopt;
    scripts[failure->rank].failure = failure->text;
    return failure->rank;
}

void StoppedProgram::run_alone(std::size_t rank, Script& script) {
    write_script(rank, script);
    if (const std::optional<RankFailure> failure = ranks_.run_alone(rank)) script.failure = failure->text;
    read_script(rank, script);
}

} // namespace ebbtide::driver
