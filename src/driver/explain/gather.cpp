#include "driver/explain/gather.h"

#include "analysis/calls.h"
#include "driver/explain/chains.h"
#include "driver/explain/read_code.h"
#include "driver/explain/storage.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/accounts/accounts.h"

#include <algorithm>
#include <tuple>

namespace ebbtide::driver::explain {
using namespace ir;
using transform::Holding;
using Treatment = Section::Treatment;
namespace {

using Place = std::tuple<std::string, int, int>;
Place place_of(const Position& position) {
    return {position.file ? *position.file : "", position.line, position.column};
}

std::string home_of(const Var& root) {
    if (root->common) return "COMMON /" + root->common->name + "/";
    if (!root->host.empty()) return "saved in " + root->host.substr(root->host.rfind(':') + 1);
    return root->container.empty() ? "global" : "module " + root->container;
}

/// One item for the pointers and bounds of each loop, which would otherwise crowd out its values.
std::vector<Item> with_bookkeeping_joined(const std::vector<Item>& items) {
    std::vector<Item> values;
    std::map<std::pair<int, Holding>, Item> books;
    for (const Item& item : items) {
        if (!item.is_bookkeeping || !item.is_measured) {
            values.push_back(item);
            continue;
        }
        const Account& account = *item.account;
        Item& book = books
                         .try_emplace({account.part, item.holding},
                                      Item{item.holding, item.account, "pointers and bounds"})
                         .first->second;
        book.position = account.ledger->parts[account.part].position;
        book.each.add(item.each);
        book.total.add(item.total);
    }
    for (auto& [where, book] : books) values.push_back(std::move(book));
    return values;
}

class Gatherer {
public:
    Gatherer(const Resolved& source, const Program& derived, const Ledger& ledger)
        : source_(source), derived_(derived), ledger_(ledger), sections_(ledger.parts.size()) {
        // What only a rule calls is no part of the user's program.
        originals_.push_back(&source.head());
        reached_.insert(&source.head());
        for (std::size_t k = 0; k < originals_.size(); ++k) {
            const Routine& routine = *originals_[k];
            if (routine.rule && routine.origin == Origin::Generated) continue;
            for_each_stmt(routine.body, [&](const Stmt& stmt) {
                if (is_loop(stmt)) authors_.try_emplace(place_of(stmt.position), &routine);
                if (!analysis::calls_routine(stmt)) return;
                const Routine& callee = source.program->routines.at(stmt.callee);
                if (reached_.insert(&callee).second) originals_.push_back(&callee);
            });
        }
        for (const Version& version : ledger.versions)
            for (const Transit& transit : version.transits) carrying_calls_.insert(transit.callee);
    }

    void run(const std::string& head, Explanation& explanation) {
        for (std::size_t part = 0; part < sections_.size(); ++part) open_section(static_cast<int>(part));
        for (const Version& version : ledger_.versions) add_version(version);
        const std::map<std::string, Storage> storages =
            measure_storage(derived_, head, explanation.mode, glossary_);
        for (const std::string& key : transform::derived_routines(derived_, head)) {
            const Storage& storage = storages.at(key);
            const Routine& routine = derived_.routines.at(key);
            read_code(derived_, routine, [&](int part) -> Section& { return section_of(part); });
            add_storage(routine, storage);
            if (key == head) add_totals(routine, storage, explanation);
        }
        for (int part = static_cast<int>(sections_.size()); part-- > 0;) close_section(part, explanation);
        add_absent_routines(explanation);
    }

private:
    Section& section_of(int part) { return sections_[standing_for_[part]]; }

    int routine_of(int part) const {
        while (ledger_.parts[part].parent >= 0) part = ledger_.parts[part].parent;
        return part;
    }

    /// A routine that preparation has copied has a key of its own, but the original's position.
    const Routine* original_of(const Part& part) const {
        const auto& routines = source_.program->routines;
        if (const auto found = routines.find(part.routine); found != routines.end()) return &found->second;
        const auto twin = std::ranges::find_if(originals_, [&](const Routine* routine) {
            return place_of(routine->position) == place_of(part.position) &&
                   part.routine.find(routine->name) != std::string::npos;
        });
        return twin == originals_.end() ? nullptr : *twin;
    }

    void open_section(int index) {
        const Part& part = ledger_.parts[index];
        const bool is_named = part.index && (!part.index->generated || part.index->position.file);
        // The loops of one array statement are one loop to the user.
        const bool is_inner = !is_named && part.parent >= 0 && ledger_.parts[part.parent].parent >= 0 &&
                              place_of(part.position) == place_of(ledger_.parts[part.parent].position);
        standing_for_.push_back(is_inner ? standing_for_[part.parent] : index);
        if (is_inner) return;
        Section& section = sections_[index];
        section.position = part.position;
        if (part.position.file) section.lines.emplace(*part.position.file, part.position.line);
        section.has_side_effects = part.is_observable;
        VarSet named = part.reads;
        named.insert(part.writes.begin(), part.writes.end());
        for (const Var& var : named)
            if (!var->object || var->object->fields.empty())
                section.hidden.push_back(
                    {var->name, home_of(root_of(var)), part.reads.contains(var), part.writes.contains(var)});
        std::ranges::stable_sort(section.hidden, {}, &HiddenVariable::name);
        if (part.parent < 0) return open_routine(original_of(part), part, section);

        const auto author = authors_.find(place_of(part.position));
        if (author != authors_.end() && author->second != original_of(ledger_.parts[routine_of(index)]))
            section.written_in = users_name(*author->second);
        // The head of a region wraps a routine of the same name.
        if (section.written_in == sections_[routine_of(index)].name) section.written_in.clear();
        section.kind = !part.index ? Section::Kind::While
                       : is_named  ? Section::Kind::Counted
                                   : Section::Kind::ArrayStatement;
        if (is_named) section.name = part.index->name;
        section.is_independent = part.is_independent;
        section.dependence = cause_of_order(part.remark);
    }

    void open_routine(const Routine* original, const Part& part, Section& section) const {
        section.name = original != nullptr ? users_name(*original) : part.routine;
        section.treatment = original == nullptr              ? Treatment::Unchanged
                            : original->is_passive           ? Treatment::Passive
                            : original->rule                 ? Treatment::ByRule
                            : !analysis::has_body(*original) ? Treatment::WithoutSource
                                                             : Treatment::Unchanged;
        const auto is_mpi = [](const std::string& name) { return lower_case(name).starts_with("mpi_"); };
        if (section.treatment != Treatment::WithoutSource || !is_mpi(section.name)) return;
        // A wait names no buffer, but its reverse starts the transfers that those calls' reverses complete.
        const bool is_wait = lower_case(section.name).starts_with("mpi_wait");
        if (is_wait ? std::ranges::any_of(carrying_calls_, is_mpi) : carrying_calls_.contains(section.name))
            section.treatment = Treatment::Messages;
    }

    void add_version(const Version& version) {
        Section& whole = sections_[version.part];
        if (whole.treatment != Treatment::Passive) whole.treatment = Treatment::Derived;
        const Routine* original = original_of(ledger_.parts[version.part]);
        const auto name_of = [&](const Var& var) {
            const bool is_result = original != nullptr && original->result &&
                                   var->name == original->result->name && version.outputs.contains(var) &&
                                   var->scope == Scope::Local;
            return is_result ? whole.name : var->name;
        };
        std::set<std::pair<std::string, std::string>> active;
        for (const Var& var : version.active)
            if (var->scope == Scope::Global) active.emplace(var->name, home_of(root_of(var)));
        const Chains chains(ledger_, version);
        for (int part = version.part; part < std::ssize(sections_) && routine_of(part) == version.part;
             ++part) {
            if (standing_for_[part] != part) continue;
            chains.add_carriers(part, name_of, sections_[part].carriers);
            for (HiddenVariable& var : sections_[part].hidden)
                var.carries_derivative |= active.contains({var.name, var.home});
        }
        for (const Transit& transit : version.transits)
            if (transit.position.file)
                section_of(transit.part).lines.emplace(*transit.position.file, transit.position.line);
    }

    Bytes bytes_of(const Formula& formula, Language language) const {
        if (formula.terms.empty()) return {};
        Bytes bytes{to_text(formula, language), formula.accuracy};
        // No size is negative.
        for (const analysis::Polynomial& condition : formula.conditions)
            if (std::ranges::any_of(condition.terms, [](const auto& term) { return term.second < 0; }))
                bytes.conditions.push_back(condition_text(condition, language));
        for (const Var& var : variables_in(formula))
            if (glossary_.meanings.contains(var)) bytes.symbols[var->name] = glossary_.meanings.at(var);
        return bytes;
    }

    void add_storage(const Routine& routine, const Storage& storage) {
        std::map<int, Formula> totals, checkpoints;
        for (const Item& item : with_bookkeeping_joined(storage.items)) {
            const int own = standing_for_[item.account->part];
            Stored stored{item.holding, item.name, item.holds, routine.name, item.position, item.is_call};
            if (item.is_measured) {
                stored.each = bytes_of(item.each, routine.language);
                stored.total = bytes_of(item.total, routine.language);
            }
            if (!item.is_measured || !item.total.terms.empty())
                sections_[own].stored.push_back(std::move(stored));
            if (item.holding == Holding::Checkpoint) checkpoints[own].add(item.total);
            for (int part = own; part >= 0 && lasts_until_reverse(item.holding);
                 part = ledger_.parts[part].parent)
                totals[part].add(item.total);
        }
        for (const auto& [part, total] : totals)
            if (!total.terms.empty())
                sections_[part].totals.try_emplace(routine.name, bytes_of(total, routine.language));
        for (const auto& [part, step] : storage.steps)
            section_of(part).step = bytes_of(step, routine.language);
        for (const auto& [part, state] : checkpoints)
            sections_[part].checkpoint = bytes_of(state, routine.language);

        const auto first =
            std::ranges::find_if(routine.body, [](const Stmt& stmt) { return stmt.account != nullptr; });
        Words& names =
            sections_[first == routine.body.end() ? 0 : routine_of(first->account->part)].generated;
        if (std::ranges::count(names, routine.name) == 0) names.push_back(routine.name);
    }

    void add_totals(const Routine& head, const Storage& storage, Explanation& explanation) const {
        std::map<Holding, Formula> totals;
        Formula stored;
        for (const Item& item : storage.items) {
            if (item.holding != Holding::Checkpoint && item.holding != Holding::SetAside)
                totals[item.holding].add(item.total);
            if (lasts_until_reverse(item.holding)) stored.add(item.total);
        }
        explanation.stored = bytes_of(stored, head.language);
        for (const auto& [holding, total] : totals)
            explanation.totals[holding] = bytes_of(total, head.language);
    }

    /// Inner sections are closed first, and from the last to the first.
    void close_section(int index, Explanation& explanation) {
        const Part& part = ledger_.parts[index];
        if (standing_for_[index] != index) return;
        Section& section = sections_[index];
        std::ranges::stable_sort(section.runs, {}, &Run::sweep);
        if (part.parent >= 0) {
            std::vector<Section>& siblings = section_of(part.parent).loops;
            siblings.insert(siblings.begin(), std::move(section));
            return;
        }
        const Routine* original = original_of(part);
        if (!reached_.contains(original) && section.treatment != Treatment::Derived) return;
        if (section.treatment != Treatment::Derived) section.loops.clear();
        if (section.treatment == Treatment::Derived && original != nullptr)
            note_vanished_loops(*original, section);
        explanation.routines.insert(explanation.routines.begin(), std::move(section));
    }

    void note_vanished_loops(const Routine& original, Section& section) {
        if (prepared_loops_.empty())
            for (const Part& part : ledger_.parts) prepared_loops_.insert(place_of(part.position));
        for_each_stmt(original.body, [&](const Stmt& stmt) {
            if (is_loop(stmt) && stmt.position.file && !prepared_loops_.contains(place_of(stmt.position)) &&
                std::ranges::count(section.vanished_loops, stmt.position.line) == 0)
                section.vanished_loops.push_back(stmt.position.line);
        });
    }

    /// Those that preparation has inlined or dropped have no part.
    void add_absent_routines(Explanation& explanation) {
        std::set<const Routine*> present;
        std::map<Place, std::set<std::string>> takers;
        for (const Part& part : ledger_.parts) {
            const Routine* original = part.parent < 0 ? original_of(part) : nullptr;
            present.insert(original);
            for (const Position& home : part.inlined)
                takers[place_of(home)].insert(original != nullptr ? users_name(*original) : part.routine);
        }
        for (const Routine* original : originals_) {
            const std::set<std::string>& into = takers[place_of(original->position)];
            if (into.empty() && (present.contains(original) || original->origin != Origin::User)) continue;
            Section section{.treatment = into.empty() ? Treatment::Dropped : Treatment::Inlined,
                            .name = users_name(*original),
                            .position = original->position,
                            .generated = {into.begin(), into.end()}};
            if (original->position.file)
                section.lines.emplace(*original->position.file, original->position.line);
            if (!into.empty()) note_vanished_loops(*original, section);
            explanation.routines.push_back(std::move(section));
        }
    }

    const Resolved& source_;
    const Program& derived_;
    const Ledger& ledger_;
    std::vector<const Routine*> originals_;   ///< Callers first.
    std::map<Place, const Routine*> authors_; ///< Of loops.
    std::set<const Routine*> reached_;
    std::set<std::string> carrying_calls_; ///< The names of the routines that a derivative passes through.
    std::set<Place> prepared_loops_;
    std::vector<Section> sections_; ///< By part.
    std::vector<int> standing_for_; ///< The part whose section describes each.
    Glossary glossary_;
};

} // namespace

Explanation gather(const Resolved& source, Program& derived, const std::string& key, const Ledger& ledger) {
    const transform::Request& request = source.request;
    Explanation explanation{request.mode, users_name(source.head())};
    explanation.memory = std::max<std::int64_t>(request.memory, 0);
    for (const Var& var : request.wrt) explanation.inputs.push_back(name_for_user(source.head(), var));
    for (const Var& var : request.of) explanation.outputs.push_back(name_for_user(source.head(), var));
    explanation.sources.resize(ledger.files.size());
    for (const auto& [path, number] : ledger.files) explanation.sources[number] = path;
    if (ledger.parts.empty()) return explanation;
    for (auto& [name, routine] : derived.routines)
        if (routine.origin == Origin::Generated && std::ranges::any_of(routine.body, [](const Stmt& stmt) {
                return stmt.account && stmt.account->part >= 0;
            }))
            transform::settle_accounts(routine.body);
    Gatherer(source, derived, ledger).run(key, explanation);
    return explanation;
}

} // namespace ebbtide::driver::explain
