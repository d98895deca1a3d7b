#include "driver/heads/find_routine.h"

#include "driver/heads/excerpt.h"
#include "driver/manifest.h"
#include "driver/words.h"
#include "transform/raise/raise.h"

#include <algorithm>
#include <cctype>

namespace ebbtide::driver {
using namespace ir;
using Words = std::vector<std::string>;
namespace {

/// `file:outer::inner<arguments>(parameters)`, without blanks. Only the last name is needed.
struct Name {
    std::string file;
    Words scopes; ///< With the routine's own name last. The first is empty after a leading `::`.
    std::string parameters;
};

Name parse_name(const std::string& text) {
    Name name{.scopes = {""}};
    int depth = 0;
    for (std::size_t k = 0; k < text.size(); ++k) {
        const char letter = text[k];
        std::string& scope = name.scopes.back();
        if (depth == 0 && letter == '(' && !scope.empty() && text.back() != ':' &&
            !scope.ends_with("operator") && text.find(':', text.rfind(')')) == std::string::npos) {
            name.parameters = text.substr(k);
            break;
        }
        depth += std::ranges::count(std::string_view("<("), letter) -
                 std::ranges::count(std::string_view(">)"), letter);
        const std::string_view rest = std::string_view(text).substr(k);
        if (depth == 0 && letter == ':' && (!rest.starts_with("::") || rest.starts_with(":::"))) {
            name.file = text.substr(0, k);
            name.scopes = {""};
        } else if (depth == 0 && letter == ':') {
            name.scopes.emplace_back();
            ++k;
        } else if (letter != ' ') {
            scope += letter;
        }
    }
    std::erase(name.parameters, ' ');
    std::erase(name.scopes, "(anonymousnamespace)");
    return name;
}

bool fits(const Name& wanted, const Name& full) {
    if (!wanted.parameters.empty() && wanted.parameters != full.parameters) return false;
    Words scopes = full.scopes;
    scopes.insert(scopes.begin(), "");
    return wanted.scopes.size() <= scopes.size() && !wanted.scopes.empty() &&
           std::equal(wanted.scopes.rbegin(), wanted.scopes.rend(), scopes.rbegin(),
                      [](const std::string& given, const std::string& scope) {
                          return given == scope || given == scope.substr(0, scope.find('<'));
                      });
}

struct Candidate {
    const Program& program;
    const std::string& key;
    const Routine& routine;

    const Routine* host() const {
        const auto found = program.routines.find(routine.host);
        return found == program.routines.end() ? nullptr : &found->second;
    }

    /// A lifted internal procedure has its host's name before its own.
    std::string own_name() const {
        if (routine.language == Language::C) return parse_name(key).scopes.back();
        if (returns_through_argument(routine)) return users_name(routine);
        const std::string prefix = host() ? host()->name + "_" : "";
        return routine.name.substr(routine.name.starts_with(prefix) ? prefix.size() : 0);
    }

    std::vector<Name> full_names() const {
        const auto name_of = [](Words scopes) {
            std::erase(scopes, "");
            return Name{.scopes = std::move(scopes)};
        };
        if (routine.language == Language::C) return {parse_name(key)};
        std::vector<Name> names;
        Words own_names = routine.aliases;
        own_names.push_back(own_name());
        const std::string outer = host() ? host()->name : "";
        for (const std::string& own : own_names) {
            names.push_back(name_of({routine.container, outer, own}));
            if (!routine.submodule.empty())
                names.push_back(name_of({routine.container, routine.submodule, outer, own}));
            if (host() && !routine.container.empty()) names.push_back(name_of({routine.container, own}));
        }
        return names;
    }

    bool is_in_file(const std::string& file) const {
        // A static function of a header belongs to the file that includes it.
        const std::string unit = parse_name(key).file;
        return (routine.position.file && names_file(file, *routine.position.file)) ||
               (!unit.empty() && names_file(file, unit));
    }

    bool answers_to(Name wanted) const {
        if (wanted.scopes.empty()) return false;
        if (routine.language == Language::Fortran)
            for (std::string& scope : wanted.scopes) scope = lower_case(scope);
        const bool by_line =
            !wanted.file.empty() && wanted.scopes == Words{std::to_string(routine.position.line)};
        const bool named = by_line || std::ranges::any_of(
                                          full_names(), [&](const Name& full) { return fits(wanted, full); });
        return named && (wanted.file.empty() || is_in_file(wanted.file));
    }

    /// What tells it from others of its name.
    std::string distinct_name() const {
        const std::string file = routine.position.file ? *routine.position.file : "";
        if (routine.language == Language::Fortran) {
            const std::string scopes = joined(full_names().back().scopes, "::");
            return host() ? (routine.container.empty() ? "" : routine.container + "::") + host()->name +
                                "::" + own_name()
                          : (routine.container.empty() ? "::" : "") + scopes;
        }
        const Name name = parse_name(key);
        if (!name.parameters.empty())
            return key + " (or " + file + ":" + std::to_string(routine.position.line) + ")";
        return key == routine.name && !file.empty() ? file + ":" + key : key;
    }

    bool is_users() const {
        return routine.origin == Origin::User || (host() && !routine.excerpt) ||
               returns_through_argument(routine) || transform::is_launcher(routine);
    }
};

std::vector<Candidate> all_routines(const std::vector<Program>& programs) {
    std::vector<Candidate> all;
    for (const Program& program : programs)
        for (const auto& [key, routine] : program.routines) all.push_back({program, key, routine});
    return all;
}

[[noreturn]] void refuse_unknown(const std::vector<Candidate>& all, const std::string& text) {
    const Name wanted = parse_name(text);
    std::map<std::string, const Routine*> defined;
    for (const Candidate& candidate : all) {
        if (candidate.routine.origin == Origin::External && candidate.answers_to(wanted))
            throw Refusal(candidate.routine.position,
                          in_quotes(text) + " is declared, but its source was not given",
                          "add the file that defines it to the command");
        if (!candidate.is_users()) continue;
        if (text.find('%') != std::string::npos)
            for (const std::string& alias : candidate.routine.aliases) defined[alias] = &candidate.routine;
        defined[text.find(':') == std::string::npos ? candidate.own_name() : candidate.distinct_name()] =
            &candidate.routine;
    }
    const std::string cause = "there is no routine named " + in_quotes(text);
    if (defined.empty()) throw Refusal({}, cause, "the files define no routine; add the one that does");
    Words names;
    names.reserve(defined.size());
    for (const auto& entry : defined) names.push_back(entry.first);
    throw Refusal(defined.at(nearest_name(text, names))->position, cause,
                  suggestion(text, names, "The files define"));
}

Resolved find_routine(const std::vector<Program>& programs, const std::string& text) {
    const std::vector<Candidate> all = all_routines(programs);
    const Name wanted = parse_name(text);
    std::vector<const Candidate*> found;
    for (const Candidate& candidate : all)
        if (candidate.is_users() && candidate.answers_to(wanted)) found.push_back(&candidate);
    if (const std::size_t mark = text.find_first_of("%."); found.empty() && mark != std::string::npos) {
        // Tapenade's `module%routine`.
        const Name in_module{.scopes = {text.substr(0, mark), text.substr(mark + 1)}};
        for (const Candidate& candidate : all)
            if (candidate.routine.language == Language::Fortran && candidate.is_users() &&
                candidate.answers_to(in_module))
                found.push_back(&candidate);
    }
    if (found.empty()) refuse_unknown(all, text);
    // A copy that was specialised for its arguments has them after its original's key.
    const std::vector<const Candidate*> with_copies = found;
    std::erase_if(found, [&](const Candidate* copy) {
        return std::ranges::any_of(
            with_copies, [&](const Candidate* other) { return copy->key.starts_with(other->key + "<"); });
    });
    // An internal procedure yields to a routine that can be named from outside.
    const auto is_internal = [](const Candidate* candidate) { return candidate->host() != nullptr; };
    if (!std::ranges::all_of(found, is_internal)) std::erase_if(found, is_internal);
    if (found.size() == 1) return {&found.front()->program, {.head = found.front()->key}};

    Words names;
    names.reserve(found.size());
    for (const Candidate* candidate : found) names.push_back(candidate->distinct_name());
    throw Refusal(found.front()->routine.position, "the head " + in_quotes(text) + " is ambiguous",
                  "name one of " + joined(names));
}

} // namespace

Resolved find_head(const std::vector<Program>& programs, const std::string& text) {
    if (const std::optional<Region> region = parse_region(text)) {
        for (const Program& program : programs)
            if (const std::string key = region_key(*region); program.routines.contains(key))
                return {&program, {.head = key}};
        throw Refusal({}, "the lines " + in_quotes(text) + " can no longer be a head", "");
    }
    Resolved found = find_routine(programs, text);
    if (const std::string key = internal_key(found.request.head); found.program->routines.contains(key))
        found.request.head = key;
    return found;
}

bool names_file(const std::string& file, const std::string& path) {
    return path == file || path.ends_with("/" + file) || is_same_file(path, file);
}

} // namespace ebbtide::driver
