#include "driver/own/staleness.h"

#include "driver/report.h"
#include "driver/words.h"

#include <algorithm>

namespace ebbtide::driver {
using Words = std::vector<std::string>;
namespace {

bool is_called_alike(const Imprint& earlier, const Imprint& now) {
    return earlier.name == now.name && earlier.arguments == now.arguments;
}

std::string users_text(const Owned& owned) { return try_read_file(owned.path).value_or(""); }

/// What would keep the user's text from being called, or from calling, as it does.
Words changed_conventions(const Owned& owned, const Printed& printed, const Edition& edition) {
    Words changes;
    if (!is_called_alike(owned.imprint, printed.imprint()))
        changes.emplace_back("its calling convention has changed");
    if (owned.form != printed.form) changes.emplace_back("its source form has changed");
    const std::set<std::string> named = names_in(users_text(owned), owned.form);
    for (const Imprint& callee : owned.callees) {
        const Printed* now = edition.successor_of(callee);
        if (named.contains(callee.name) && (!now || !is_called_alike(callee, now->imprint())))
            changes.push_back(
                "it calls " + in_quotes(callee.name) +
                (now ? ", whose calling convention has changed" : ", which is no longer generated"));
    }
    return changes;
}

Words changes_to(const Owned& owned, const Printed& printed, const Edition& edition) {
    if (owned.imprint.code.empty())
        return {"it was edited in a folder that had been generated from other sources"};
    Words changes = changed_conventions(owned, printed, edition);
    if (owned.original != printed.original())
        changes.insert(changes.begin(), "its original" +
                                            (printed.first.file ? " at " + *printed.first.file + ":" +
                                                                      std::to_string(printed.first.line)
                                                                : "") +
                                            " has changed");
    const auto has_changed = [&](const Imprint& earlier) {
        const Printed* now = edition.successor_of(earlier);
        return !now || now->imprint().code != earlier.code;
    };
    for (const Imprint& half : owned.halves)
        if (has_changed(half))
            changes.push_back("its other half " + in_quotes(half.name) +
                              ", with which it shares the tape, has changed");
    // Where the user has dropped a call, their text does that routine's work.
    const std::vector<const Printed*> reached = edition.reached_by(users_text(owned), printed);
    for (const Imprint& callee : owned.callees)
        if (changes.empty() && std::ranges::count(reached, edition.successor_of(callee)) == 0 &&
            has_changed(callee))
            changes.push_back("it does the work of " + in_quotes(callee.name) + ", which has changed");
    if (changes.empty() && owned.imprint.code != printed.imprint().code)
        changes.emplace_back(
            "Ebbtide now generates other code for it, as it does after a change of flags, or of a "
            "macro or a routine that it uses");
    return changes;
}

/// Loop nests are numbered anew when loops are scheduled otherwise.
bool keeps_its_nests(const Owned& owned, const Edition& edition) {
    const std::set<std::string> named = names_in(users_text(owned), owned.form);
    return !is_loop_nest(owned.imprint.identity) &&
           std::ranges::all_of(owned.callees, [&](const Imprint& callee) {
               if (!is_loop_nest(callee.identity) || !named.contains(callee.name)) return true;
               const Printed* now = edition.successor_of(callee);
               return now && now->imprint().code == callee.code;
           });
}

} // namespace

std::vector<Standing> review(const std::vector<Owned>& routines, const Edition& edition,
                             const Regenerate& regenerate) {
    std::map<std::optional<long>, Edition> references;
    // --grain, and the routines that a check adds, change the text but not what it has to compute.
    const auto differs_in_text_only = [&](const Owned& owned, const Printed& printed) {
        if (!regenerate || !changed_conventions(owned, printed, edition).empty() ||
            owned.original != printed.original() || !keeps_its_nests(owned, edition))
            return false;
        if (!references.contains(owned.grain)) references[owned.grain] = regenerate(owned.grain);
        const Edition& reference = references.at(owned.grain);
        const Printed* then = reference.successor_of(owned.imprint);
        return then && changes_to(owned, *then, reference).empty();
    };
    std::vector<Standing> standings;
    for (const Owned& owned : routines) {
        Standing standing{owned, edition.successor_of(owned.imprint)};
        if (standing.printed)
            standing.changes = changes_to(owned, *standing.printed, edition);
        else if (edition.has_head(owned.imprint.identity.head))
            standing.changes = {"it is no longer generated"};
        else
            standing.is_dormant = true;
        if (standing.printed && !standing.changes.empty() && differs_in_text_only(owned, *standing.printed))
            standing.changes.clear();
        standings.push_back(std::move(standing));
    }
    return standings;
}

void require_usable(const std::vector<Standing>& standings, const Path& dir) {
    std::vector<ir::Diagnostic> errors;
    for (const auto& [owned, printed, is_dormant, changes] : standings) {
        if (is_dormant) continue;
        collect_refusal(errors, [&, &one = owned] { text_of(one); });
        if (changes.empty()) continue;
        const std::string command = "`" + own_command(dir, owned.name());
        errors.push_back(
            {position_of(owned), "your " + in_quotes(owned.name()) + " is stale: " + joined(changes, "; "),
             printed ? command + " --merge` merges your edits with the new code; --accept keeps yours as "
                                 "it is, and --give-back takes Ebbtide's"
                     : command + " --give-back` goes on without it, and keeps a copy"});
    }
    refuse_if_any(errors);
}

std::string own_command(const Path& dir, const std::string& routine) {
    const std::string folder = dir.string().starts_with('-') ? "./" + dir.string() : dir.string();
    const bool is_plain = folder.find_first_of(" \t\n\"'`$\\&|;<>()*?[]{}!#~") == std::string::npos;
    return "ebbtide own " + (is_plain ? folder : "'" + emit::replace_all(folder, "'", "'\\''") + "'") + " " +
           routine;
}

} // namespace ebbtide::driver
