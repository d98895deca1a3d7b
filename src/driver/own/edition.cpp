#include "driver/own/edition.h"

#include "analysis/calls.h"
#include "driver/words.h"
#include "emit/helper_names.h"
#include "ir/lineage.h"

#include <algorithm>

namespace ebbtide::driver {
using Words = std::vector<std::string>;
namespace {

constexpr std::string_view nest_mark = "_loop";

/// `f_b` for `f_b_loop2`; otherwise nothing.
std::string host_of_nest(const std::string& name) {
    const std::size_t digits = name.find_last_not_of("0123456789") + 1;
    const bool is_nest = digits < name.size() && name.substr(0, digits).ends_with(nest_mark);
    return is_nest ? name.substr(0, digits - nest_mark.size()) : "";
}

/// How well `now` fits an earlier identity; 0 if it is another routine.
int likeness(const Identity& earlier, const Identity& now) {
    if (earlier.head != now.head || earlier.routine != now.routine) return 0;
    return 1 + (earlier.source == now.source ? 4 : 0) + (earlier.parameters == now.parameters ? 2 : 0) +
           (earlier.variant == now.variant ? 1 : 0);
}

bool are_halves(const Identity& a, const Identity& b) {
    const auto stem = [](const Identity& one) { return one.routine.substr(0, one.routine.size() - 4); };
    const bool are_opposite = (a.routine.ends_with("_fwd") && b.routine.ends_with("_bwd")) ||
                              (a.routine.ends_with("_bwd") && b.routine.ends_with("_fwd"));
    return are_opposite && a.head == b.head && a.source == b.source && stem(a) == stem(b);
}

Form form_of(const ir::Program& program, const std::string& path, ir::Language language) {
    if (language == ir::Language::C) return Form::C;
    const auto file = std::ranges::find(program.files, path, &ir::SourceFile::path);
    const bool is_fixed = file != program.files.end() ? file->fixed_form : lower_case(path).ends_with(".f");
    return is_fixed ? Form::FixedFortran : Form::FreeFortran;
}

struct Candidate {
    Printed printed;
    ir::Routine* routine = nullptr;
};

std::vector<Candidate> candidates_in(Derivatives& derived) {
    std::map<std::string, std::string> heads; // By the key of each routine.
    for (const std::string& key : derived.heads) {
        const ir::Routine& head = derived.program.routines.at(key);
        for (const std::string& reached : analysis::callees_first(derived.program, key))
            heads.emplace(reached, qualified(head.container, head.name));
    }
    std::vector<Candidate> candidates;
    std::map<std::pair<std::string, std::string>, int> variants;
    for (auto& [key, routine] : derived.program.routines) {
        if (routine.origin != ir::Origin::Generated) continue;
        const std::string path = routine.position.file ? *routine.position.file : "";
        Identity identity{heads[key], qualified(routine.container, routine.name), Path(path).filename()};
        for (const ir::Var& parameter : routine.parameters)
            if (!parameter->owner)
                identity.parameters += (identity.parameters.empty() ? "" : ",") + parameter->name;
        identity.variant = variants[{identity.head, identity.routine}]++;
        candidates.push_back({{identity, "", routine.container, routine.position, routine.end,
                               form_of(derived.program, path, routine.language)},
                              &routine});
    }
    return candidates;
}

void pin(Imprint earlier, const std::string& helper_module, std::vector<Candidate>& candidates,
         std::set<std::string>& pinned) {
    // A loop nest is named after its host.
    if (is_loop_nest(earlier.identity)) {
        earlier.name = host_of_nest(earlier.name);
        earlier.identity.routine = host_of_nest(earlier.identity.routine);
    }
    const auto fit = [&](const Candidate& candidate) {
        return candidate.routine->lineage ? 0 : likeness(earlier.identity, candidate.printed.identity);
    };
    const auto best = std::ranges::max_element(candidates, {}, fit);
    if (best == candidates.end() || fit(*best) == 0) return;
    if (pinned.insert(best->routine->is_private ? earlier.name : earlier.identity.routine).second)
        best->routine->lineage = std::make_shared<const ir::Lineage>(earlier.name, helper_module);
}

bool lies_in(const Definition& definition, const std::string& container) {
    return container == definition.scope || container.ends_with("::" + definition.scope);
}

} // namespace

std::string qualified(const std::string& container, const std::string& name) {
    return container.empty() ? name : container + "::" + name;
}

bool is_loop_nest(const Identity& identity) { return !host_of_nest(identity.routine).empty(); }

Imprint Printed::imprint() const {
    return {identity, name, arguments_of(text, form, name), content_hash(code_of(text, form))};
}

std::string Printed::original() const {
    if (!first.file || !last.file || *first.file != *last.file) return "";
    const Words lines = split_lines(plain_text(try_read_file(*first.file).value_or("")));
    std::string source;
    for (int line = std::max(first.line, 1); line <= last.line && line <= std::ssize(lines); ++line)
        source += lines[line - 1];
    return content_hash(code_of(source, original_form));
}

const Printed* Edition::successor_of(const Imprint& earlier) const {
    const auto fit = [&](const Printed& printed) {
        const int like = likeness(earlier.identity, printed.identity);
        return like > 0 && printed.name == earlier.name ? like + 8 : like;
    };
    const auto best = std::ranges::max_element(routines, {}, fit);
    return best == routines.end() || fit(*best) == 0 ? nullptr : &*best;
}

bool Edition::has_head(const std::string& head) const {
    return !head.empty() && std::ranges::any_of(routines, [&](const Printed& printed) {
        return printed.identity.head == head;
    });
}

std::vector<const Printed*> Edition::reached_by(const std::string& text, const Printed& printed) const {
    std::multimap<std::string, const Printed*> waiting;
    for (const Printed& other : routines)
        if (&other != &printed && other.identity.head == printed.identity.head)
            waiting.emplace(other.name, &other);
    std::vector<const Printed*> reached;
    const auto follow = [&](const std::string& code, Form form) {
        for (const std::string& name : names_in(code, form))
            while (const auto callee = waiting.extract(name)) reached.push_back(callee.mapped());
    };
    follow(text, printed.form);
    // The list grows meanwhile.
    for (std::size_t done = 0; done < reached.size(); ++done)
        follow(reached[done]->text, reached[done]->form);
    return reached;
}

Owned Edition::record_for(const Printed& printed, const Path& path) const {
    Owned owned{path, printed.form, printed.imprint(), printed.text, printed.original(), grain};
    if (printed.form != Form::C)
        for (const std::string& name : names_in(printed.text, printed.form))
            if (name.substr(0, name.find_last_not_of("0123456789") + 1).ends_with("_helpers") &&
                printed.text.find("use " + name) != std::string::npos)
                owned.helper_module = name;
    for (const Printed& other : routines)
        if (are_halves(printed.identity, other.identity)) owned.halves.push_back(other.imprint());
    for (const Printed* callee : reached_by(printed.text, printed))
        owned.callees.push_back(callee->imprint());
    return owned;
}

std::vector<Printed> settle_names(std::vector<Derivatives>& derivatives, const std::vector<Owned>& owned) {
    std::vector<Printed> routines;
    for (Derivatives& derived : derivatives) {
        std::vector<Candidate> candidates = candidates_in(derived);
        std::set<std::string> pinned;
        for (const Owned& one : owned) pin(one.imprint, one.helper_module, candidates, pinned);
        for (const Owned& one : owned)
            for (const auto* relatives : {&one.halves, &one.callees})
                for (const Imprint& relative : *relatives) pin(relative, "", candidates, pinned);
        emit::name_helpers(derived.program);
        for (auto& [printed, routine] : candidates) {
            printed.name = routine->name;
            routines.push_back(std::move(printed));
        }
    }
    return routines;
}

Edition find_texts(const std::vector<Printed>& routines, const Bundle& bundle,
                   const std::vector<ir::Program>& programs) {
    std::multimap<std::string, const Printed*> by_name;
    for (const Printed& printed : routines) by_name.emplace(printed.name, &printed);
    Edition edition{.grain = bundle.manifest.grain};
    for (const Unit& unit : bundle.manifest.units) {
        if (unit.role != Unit::Role::Derivative && unit.role != Unit::Role::Replacement) continue;
        Form form = unit.language == ir::Language::C ? Form::C : Form::FreeFortran;
        for (const ir::Program& program : programs)
            if (form == Form::FreeFortran) form = form_of(program, unit.replaces, unit.language);
        const auto host_name = [&](const std::string& name) {
            return by_name.contains(name) || form == Form::C ? name : host_of_nest(name);
        };
        const std::string& text = bundle.texts.at(unit.file);
        for (const Definition& definition : find_definitions(
                 text, form, [&](const std::string& name) { return by_name.contains(host_name(name)); })) {
            const std::string host = host_name(definition.name);
            const auto [first, end] = by_name.equal_range(host);
            const auto found = std::find_if(first, end, [&](const auto& entry) {
                return by_name.count(host) == 1 || lies_in(definition, entry.second->container);
            });
            if (found == end) continue;
            Printed& printed = edition.routines.emplace_back(*found->second);
            printed.identity.routine += definition.name.substr(host.size());
            printed.name = definition.name;
            printed.file = unit.file;
            printed.form = form;
            printed.begin = definition.begin;
            printed.text = text.substr(definition.begin, definition.end - definition.begin);
        }
    }
    return edition;
}

} // namespace ebbtide::driver
