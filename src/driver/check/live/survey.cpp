#include "driver/check/live/survey.h"

#include "driver/check/live/probe.h"
#include "driver/report.h"
#include "driver/words.h"
#include "ir/build.h"

#include <algorithm>

namespace ebbtide::driver {
namespace {

constexpr std::int64_t first_page = 4096;
constexpr std::size_t most_elements = EBBTIDE_MOST_VALUES / 2; ///< Each may have a derivative.
/// Of an input without a derivative, which is watched only in case it changes.
constexpr std::size_t most_idle_elements = 1 << 16;

struct Span {
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::size_t slot = 0;
    auto operator<=>(const Span&) const = default;
};

class Surveyor {
public:
    Surveyor(StoppedProgram& program, Problem& problem)
        : program_(program), blocks_(program.blocks[problem.rank]), problem_(problem), slots_(problem.slots),
          asked_(slots_.size()) {
        survey_.answers.resize(slots_.size());
        questions_.reserve(slots_.size());
        for (const Slot& slot : slots_) questions_.push_back(questions_of(problem, slot.var));
    }

    void begin() {
        find_rows();
        const Script before = visit_all();
        for (const auto& [k, at] : visits_) set_bounds(slots_[k], before.instructions[at]);
        survey_.overlap = find_overlap(before);
    }

    Script visits(bool after_original) {
        Script script;
        visits_.clear();
        if (after_original) script.add(EBBTIDE_STEP, step::original);
        for (std::size_t k = 0; k < slots_.size(); ++k) {
            if (dropped_.contains(k)) continue;
            visits_[k] = script.instructions.size();
            survey_.add_visit(script, EBBTIDE_SURVEY, k);
        }
        return script;
    }

    /// Of a script that has failed in a visit. A pointer that the head does not follow here may lead
    /// anywhere.
    void drop_unreadable(const Script& script) {
        if (script.begun == 0) throw ir::Refusal({}, "the program's copy " + script.failure, "");
        const std::size_t k = slot_of(script.instructions[script.begun - 1]);
        if (slots_[k].has_derivative())
            refuse(slots_[k], in_quotes(slots_[k].name) + " cannot be read: the program " + script.failure,
                   "see that it is set up before the head is called, or give its size with --extent");
        drop(k);
    }

    /// The head may allocate what it computes.
    void follow_original(const Script& after) {
        for (const auto& [k, at] : visits_) {
            Slot& slot = slots_[k];
            if (is_sized_by_head(problem_, slot)) set_bounds(slot, after.instructions[at]);
            if (slot.size() == static_cast<std::size_t>(after.instructions[at].seen)) continue;
            if (slot.has_derivative())
                refuse(slot,
                       "the head changes the size of " + in_quotes(slot.name) +
                           " at this arrival, which a check cannot follow",
                       "choose an arrival at which it has its size already, with --at");
            drop(k);
        }
    }

    Survey finish() {
        std::size_t total = 0;
        for (Slot& slot : slots_) {
            const bool is_compared = !slot.written ? slot.size() <= most_idle_elements
                                                   : problem_.keep_value || !ir::is_real(slot.var->type);
            if (!slot.has_derivative() && !is_compared) slot.bounds = {{}};
            total += slot.size();
        }
        if (total > most_elements)
            throw ir::Refusal(problem_.head().position,
                              "the data have " + counted(total, "element") +
                                  ", which is more than a check can hold",
                              "run a smaller case; a check needs few elements");
        merge_twins();
        return std::move(survey_);
    }

private:
    [[noreturn]] void refuse(const Slot& slot, const std::string& cause, const std::string& remedy) const {
        throw ir::Refusal(slot.var->position.file ? slot.var->position : problem_.head().position, cause,
                          remedy);
    }

    void drop(std::size_t k) {
        dropped_.insert(k);
        slots_[k].bounds = {{}};
    }

    Script visit_all() {
        while (true) {
            Script script = visits(false);
            program_.run_alone(problem_.rank, script);
            if (script.failure.empty()) return script;
            drop_unreadable(script);
        }
    }

    static std::size_t slot_of(const Instruction& visit) { return step::slot_of(visit.step); }

    std::optional<Span> block_at(std::int64_t address) const {
        auto block = blocks_.upper_bound(address);
        if (block == blocks_.begin()) return std::nullopt;
        --block;
        if (block->second < address) return std::nullopt;
        return Span{block->first, block->second};
    }

    /// Nothing if they cannot be found.
    std::optional<Bounds> rows_at(const Note& note, Slot& slot, const Question& question) const {
        const auto hint = static_cast<Hint>(note.hint);
        const bool is_c = problem_.head().language == ir::Language::C;
        if (note.address < first_page) return Bounds{};
        if (hint == Hint::Declared) return Bounds{note.first, note.last};
        if (const auto given = slot.given_rows.find(question.dimension.value_or(0));
            given != slot.given_rows.end()) {
            slot.origin = "by --extent";
            return is_c ? given->second : Bounds{0, given->second.extent() - 1};
        }
        if (hint == Hint::Inside) {
            slot.origin = "as far as it is used";
            return Bounds{is_c ? note.first : 0, note.last};
        }
        // Some programs shift a pointer so that they can count from 1.
        const std::int64_t first = block_at(note.address) ? 0 : 1;
        const std::optional<Span> block = block_at(note.address + first * note.bytes);
        if (!block || note.bytes <= 0 || (first == 1 && (!is_c || block->start != note.address + note.bytes)))
            return std::nullopt;
        slot.origin = "to the end of its allocation";
        std::int64_t end = block->end;
        if (hint == Hint::Cover)
            return Bounds{is_c ? std::max(note.first, (block->start - note.address) / note.bytes) : 0,
                          std::min(note.last, (end - note.address) / note.bytes - 1)};
        // Arrays may have been cut from one allocation.
        if (const auto next = starts_.upper_bound(note.address); next != starts_.end())
            end = std::min(end, *next);
        return Bounds{first, (end - note.address) / note.bytes - 1};
    }

    void answer(std::size_t k, std::size_t level) {
        Slot& slot = slots_[k];
        const Question& question = questions_[k][level];
        survey_.answers[k].resize(std::max(survey_.answers[k].size(), level + 1));
        std::vector<std::int64_t>& answers = survey_.answers[k][level];
        answers.clear();
        std::set<std::int64_t> seen;
        for (const Note& note : asked_[k][level]) {
            const std::optional<Bounds> found =
                seen.insert(note.address).second ? rows_at(note, slot, question) : Bounds{};
            if (!found && slot.has_derivative())
                refuse(slot,
                       "the size of " + in_quotes(question.holder->name) +
                           " cannot be found: it is neither allocated nor static, and its subscripts do not "
                           "show it",
                       "give it with --extent " + question.holder->name + "=N");
            const Bounds rows = found.value_or(Bounds{});
            answers.insert(answers.end(), {rows.lower, rows.upper});
            if (has_twin(problem_, slot) && note.address >= first_page) add_twin(note, rows, question, k);
        }
    }

    void find_rows() {
        for (std::size_t level = 0;
             std::ranges::any_of(questions_, [&](const auto& own) { return own.size() > level; }); ++level) {
            const Script script = visit_all();
            for (auto& levels : asked_) levels.emplace_back();
            for (const Note& note : script.notes) {
                if (note.kind != EBBTIDE_QUESTION || note.level != static_cast<std::int64_t>(level)) continue;
                asked_[slot_of(script.instructions[note.instruction])][level].push_back(note);
                starts_.insert(note.address);
            }
            // Numbers wait until every pointer is known.
            for_slots([&](std::size_t k) {
                if (level + 1 < questions_[k].size()) answer(k, level);
            });
        }
        for_slots([&](std::size_t k) {
            if (!questions_[k].empty()) answer(k, questions_[k].size() - 1);
        });
    }

    template <class Step> void for_slots(const Step& step) {
        std::vector<ir::Diagnostic> errors;
        for (const auto& visit : visits_) collect_refusal(errors, [&] { step(visit.first); });
        refuse_if_any(errors);
    }

    void add_twin(const Note& note, const Bounds& rows, const Question& question, std::size_t k) {
        const std::int64_t first = note.address + rows.lower * note.bytes;
        const Span block = block_at(first).value_or(Span{first, first});
        survey_.twins.push_back({std::min({block.start, first, note.address}),
                                 std::max({block.end, first + rows.extent() * note.bytes, note.address}),
                                 question.holds_pointers, k});
    }

    void merge_twins() {
        std::ranges::sort(survey_.twins, {},
                          [](const Twin& twin) { return std::pair(twin.start, twin.end); });
        std::vector<Twin> merged;
        for (const Twin& twin : survey_.twins) {
            if (merged.empty() || (twin.start >= merged.back().end && twin.start > merged.back().start))
                merged.push_back(twin);
            merged.back().end = std::max(merged.back().end, twin.end);
            merged.back().holds_pointers |= twin.holds_pointers;
        }
        survey_.twins = std::move(merged);
    }

    static void set_bounds(Slot& slot, const Instruction& visit) {
        slot.bounds.clear();
        for (std::size_t d = 0; d < EBBTIDE_DIMENSIONS; ++d)
            if (visit.loops[d] > 0) slot.bounds.push_back({visit.first[d], visit.last[d]});
        slot.is_ragged = visit.is_ragged || slot.size() != static_cast<std::size_t>(visit.seen);
        if (slot.is_ragged) slot.bounds = {{1, visit.seen}};
    }

    Finding find_overlap(const Script& script) const {
        std::vector<Span> spans;
        for (const Note& note : script.notes) {
            if (note.kind != EBBTIDE_ELEMENTS) continue;
            const std::size_t k = slot_of(script.instructions[note.instruction]);
            const std::int64_t together = note.first == note.bytes ? note.last : 1;
            for (std::int64_t e = 0; e < note.last; e += together)
                spans.push_back({note.address + e * note.first,
                                 note.address + e * note.first + together * note.bytes, k});
        }
        std::ranges::sort(spans);
        std::set<std::pair<std::size_t, std::size_t>> pairs;
        std::vector<Span> open;
        for (const Span& span : spans) {
            std::erase_if(open, [&](const Span& other) { return other.end <= span.start; });
            for (const Span& other : open) pairs.insert(std::minmax(span.slot, other.slot));
            std::erase_if(
                open, [&](const Span& other) { return other.slot == span.slot && other.end <= span.end; });
            open.push_back(span);
        }
        Finding finding{.test = "arrays do not overlap", .proves_nothing = true};
        for (const auto& [a, b] : pairs) {
            const bool matters = slots_[a].has_derivative() || slots_[b].has_derivative();
            if (!matters && (a == b || (!slots_[a].written && !slots_[b].written))) continue;
            finding.verdict = Verdict::Failed;
            finding.notes.push_back((a == b
                                         ? "parts of " + in_quotes(slots_[a].name)
                                         : in_quotes(slots_[a].name) + " and " + in_quotes(slots_[b].name)) +
                                    " share memory");
        }
        if (!finding.notes.empty())
            finding.notes.emplace_back(
                "the derivatives take a head's arrays to be apart; make its caller the head");
        return finding;
    }

    StoppedProgram& program_;
    const std::map<std::int64_t, std::int64_t>& blocks_;
    Problem& problem_;
    std::vector<Slot>& slots_;
    std::vector<std::vector<Question>> questions_;
    std::vector<std::vector<std::vector<Note>>> asked_; ///< By slot and level.
    std::set<std::int64_t> starts_;                     ///< Every pointer that was asked about.
    std::set<std::size_t> dropped_;
    std::map<std::size_t, std::size_t> visits_; ///< The instruction of each slot in the latest script.
    Survey survey_;
};

} // namespace

Instruction& Survey::add_visit(Script& script, ebbtide_action action, std::size_t slot) const {
    Instruction& visit = script.add(action, step::values_of(slot));
    for (std::size_t level = 0; level < answers[slot].size(); ++level)
        script.answer(level, answers[slot][level]);
    return visit;
}

std::vector<Survey> survey_slots(StoppedProgram& program, std::vector<Problem>& problems) {
    std::vector<Surveyor> surveyors;
    surveyors.reserve(problems.size());
    for (Problem& problem : problems) surveyors.emplace_back(program, problem).begin();
    while (true) {
        std::vector<Script> scripts;
        scripts.reserve(surveyors.size());
        for (Surveyor& surveyor : surveyors) scripts.push_back(surveyor.visits(true));
        const std::optional<std::size_t> failed = program.run(scripts);
        for (std::size_t rank = 0; !failed && rank < scripts.size(); ++rank)
            surveyors[rank].follow_original(scripts[rank]);
        // A failure of the original itself is for the tests to report.
        if (!failed || scripts[*failed].begun <= 1) break;
        surveyors[*failed].drop_unreadable(scripts[*failed]);
    }
    std::vector<Survey> surveys;
    surveys.reserve(surveyors.size());
    for (Surveyor& surveyor : surveyors) surveys.push_back(surveyor.finish());
    return surveys;
}

} // namespace ebbtide::driver
