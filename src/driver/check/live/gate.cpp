#include "driver/check/live/gate.h"

#include "driver/check/live/probe.h"
#include "driver/compile/outline.h"
#include "driver/heads/excerpt.h"
#include "driver/sources.h"
#include "driver/words.h"
#include "emit/emit.h"
#include "emit/writer.h"
#include "ir/build.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>
#include <utility>

namespace ebbtide::driver {
using namespace ir;
namespace {

constexpr std::size_t nowhere = std::string::npos;
/// Without an underscore, so that Fortran can add at most one.
constexpr const char* fortran_gate = "ebbtidegate";
/// Good in C and C++, and however often it is repeated.
constexpr const char* c_gate =
    "extern void (*volatile ebbtide_gate)(void) __asm__(\"ebbtide_gate\"); "
    "int ebbtide_is_instance(const char*, const char*) __asm__(\"ebbtide_is_instance\");\n";

std::string text_before(const Position& place) {
    std::istringstream lines(read_file(*place.file));
    std::string line;
    for (int k = 0; k < place.line; ++k) std::getline(lines, line);
    return line.substr(0, std::max(place.column - 1, 0));
}

/// What the text at the head's entry calls the parameters.
std::vector<std::string> arguments_at_entry(const Problem& problem) {
    const Routine& head = problem.head();
    if (head.excerpt) return arguments_in_host(*problem.program, problem.key);
    const bool is_method = std::ranges::any_of(std::array{"$0->", "$0.", "$0)->"}, [&](const char* text) {
        return head.call_text.find(text) != nowhere;
    });
    std::vector<std::string> names;
    for (const Var& parameter : own_parameters(head)) {
        const bool is_this = is_method && names.empty();
        const bool is_by_value = parameter->storage == Storage::Value && !is_array(parameter);
        // The head cannot use a parameter that has no name, so any value will do.
        if (head.language == Language::C && parameter->name.starts_with("unnamed") &&
            !(is_by_value && parameter->object)) {
            names.emplace_back(!is_by_value || !is_real(parameter->type) ? "0L"
                               : parameter->type == Type::F32            ? "0.0f"
                                                                         : "0.0");
            continue;
        }
        if (parameter->generated && !is_this)
            throw Refusal(head.position,
                          "a check cannot stop the program in " + in_quotes(head.name) +
                              ", since a parameter or its result has no name there",
                          "check a routine that calls it");
        names.push_back(is_this ? "this" : parameter->name);
    }
    return names;
}

/// The statements of an interface body for the probe, under the gate's name. The printer writes them, in a
/// module of its own.
std::vector<std::string> interface_statements(const Program& program, const Routine& head) {
    const std::string& module = head.container;
    const std::string path = "gate.f90";
    VarMap<Var> copies;
    Routine gate = routine_like(head, fortran_gate, copies);
    gate.submodule.clear();
    gate.position = position_of(path, 1);
    // It claims to be pure, since the head may be.
    for (const Var& parameter : gate.parameters) parameter->intent = Intent::In;
    Program alone{
        .routines = {{fortran_gate, gate}}, .files = program.files, .reserved_names = program.reserved_names};
    for (SourceFile& file : alone.files) {
        std::erase_if(file.modules, [&](const ModuleLayout& layout) { return layout.name == module; });
        file.insertions.clear();
    }
    alone.files.push_back({path, Language::Fortran});
    if (!module.empty()) alone.files.back().modules.push_back({module, 0, 2});
    const auto read = [&](const std::string& file) {
        return file == path ? "module " + module + "\nend\n" : read_file(file);
    };

    std::vector<std::string> statements;
    bool continues = false;
    for (const emit::OutputFile& file : emit::emit(alone, {.read_source = read}))
        for (const std::string& raw : split(file.text, "\n")) {
            std::string line = trimmed(raw);
            if (statements.empty() && !line.starts_with(std::string("subroutine ") + fortran_gate)) continue;
            if (line.starts_with("end subroutine") || line.starts_with('!')) return statements;
            if (!continues) statements.emplace_back();
            continues = line.ends_with('&');
            if (continues) line.pop_back();
            statements.back() += line.substr(line.starts_with('&') ? 1 : 0);
        }
    throw std::logic_error("the probe's interface was not printed");
}

/// The linker joins the gate to the probe, wherever that has been put.
std::string fortran_call(const Program& program, const Problem& problem, bool fixed_form) {
    emit::Writer out(fixed_form ? emit::Form::FixedFortran : emit::Form::FreeFortran, 1);
    out.line("block");
    out.line("interface");
    bool is_first = true;
    for (const std::string& statement : interface_statements(program, problem.head())) {
        if (statement == "implicit none") out.line("import");
        out.line(std::exchange(is_first, false) ? "pure " + statement : statement);
    }
    out.line("end subroutine");
    out.line("end interface");

    out.line(std::string("call ") + fortran_gate + "(" + joined(arguments_at_entry(problem)) + ")");
    out.line("end block");
    return out.text();
}

/// The template arguments in the head's key that every compiler spells alike, each followed by a blank.
std::string plain_template_arguments(const std::string& key) {
    std::string found;
    std::string argument;
    int depth = 0;
    for (const char c : key.substr(0, key.find('('))) {
        const bool ends = depth == 1 && (c == '>' || c == ',');
        if (depth > 0 && !ends) argument += c;
        depth += (c == '<') - (c == '>');
        if (!ends) continue;
        const std::string word = trimmed(std::exchange(argument, ""));
        if (word == "double" || word == "float" || word == "int" || word == "true" || word == "false" ||
            word.find_first_not_of("-0123456789") == nowhere)
            found += word + " ";
    }
    return found;
}

/// Through a pointer, since the probe cannot be declared before the head where the head is in a class.
std::string c_call(const Problem& problem, bool is_cxx_file) {
    const Routine& head = problem.head();
    std::vector<std::string> types;
    std::vector<std::string> arguments;
    const std::vector<Var> parameters = own_parameters(head);
    for (std::string name : arguments_at_entry(problem)) {
        // A region's arrays are not parameters where it stands, so they have not become pointers.
        if (head.excerpt && is_array(parameters.at(types.size()))) name.insert(0, "&*");
        types.push_back((is_cxx_file ? "decltype(" : "__typeof__(") + name + ")");
        arguments.push_back(is_cxx_file ? "static_cast<" + types.back() + ">(" + name + ")" : name);
    }
    const std::string instance = is_cxx_file ? plain_template_arguments(problem.key) : "";
    return std::string("if (ebbtide_gate") +
           (instance.empty() ? "" : " && ebbtide_is_instance(__PRETTY_FUNCTION__, \"" + instance + "\")") +
           ") ((void (*)(" + (types.empty() ? "void" : joined(types)) + "))ebbtide_gate)(" +
           joined(arguments) + ");";
}

/// Preprocessing keeps lines but not columns, so the place is found by the braces before it.
bool insert_in_header(std::string& text, const Position& place, const std::string& call) {
    const auto braces = std::ranges::count(text_before(place), '{');
    const std::string name = Path(*place.file).filename();
    bool is_inside = false;
    int line = 0;
    auto to_pass = braces;
    for (std::size_t at = 0, end = 0; (end = text.find('\n', at)) != nowhere; at = end + 1) {
        if (text.compare(at, 2, "# ") == 0 && std::isdigit(static_cast<unsigned char>(text[at + 2]))) {
            const std::size_t start = text.find('"', at) + 1;
            const std::string file = text.substr(start, text.find('"', start) - start);
            is_inside = file.ends_with(name) && is_same_file(file, *place.file);
            line = static_cast<int>(std::strtol(text.c_str() + at + 2, nullptr, 10));
            continue;
        }
        if (line++ != place.line || !is_inside) continue;
        std::size_t here = at;
        for (; here < end && to_pass > 0; ++here) to_pass -= text[here] == '{';
        if (to_pass > 0) continue;
        text.insert(here, call + (text[here] == '#' ? "\n" : ""));
        text.insert(text.find('\n') + 1, c_gate);
        return true;
    }
    return false;
}

} // namespace

void add_gate(Program& program, const Problem& problem, ProgramPlan& plan) {
    const Routine& head = problem.head();
    const Position& place = head.first_statement;
    for (const char* ending : {"", "_"}) plan.aliases[std::string(fortran_gate) + ending] = probe_name;
    const auto file = std::ranges::find(program.files, place.file ? *place.file : "", &SourceFile::path);
    const bool is_c = head.language == Language::C;
    if (place.line == 0 || !place.file || (!is_c && file == program.files.end()))
        throw Refusal(head.position,
                      "a check cannot stop the program in " + in_quotes(head.name) +
                          ", whose text is not in a file of the command",
                      "check a routine that calls it");
    if (is_c && file == program.files.end()) {
        const bool has_cxx =
            std::ranges::any_of(program.files, [](const SourceFile& other) { return is_cxx(other.path); });
        plan.rewrite = [place, call = c_call(problem, has_cxx && !head.call_text.empty())](
                           std::string& text) { return insert_in_header(text, place, call); };
    } else if (is_c) {
        const std::string call = c_call(problem, is_cxx(file->path));
        file->insertions.push_back({1, 0, c_gate});
        file->insertions.push_back(
            {place.line, place.column, trimmed(text_before(place)).empty() ? call + "\n" : call});
    } else {
        const std::string call = fortran_call(program, problem, file->fixed_form);
        const bool shares_line = text_before(place).find(';') != nowhere;
        file->insertions.push_back(
            {place.line, shares_line ? place.column : 0, shares_line ? "\n" + call + "      " : call});
    }
}

void add_probe_runtime(Bundle& bundle) {
    static const std::map<std::string, const char*> texts = {
#include "probe_text.inc"
    };
    for (const Unit& unit : bundle.manifest.units) {
        if (unit.language != Language::C || unit.role == Unit::Role::Original) continue;
        if (std::string& text = bundle.texts.at(unit.file); find_word(text, probe_name) != nowhere)
            text.insert(0, "#include \"ebbtide_probe.h\"\n");
    }
    for (const auto& [name, text] : texts) {
        bundle.texts[name] = text;
        if (name.ends_with(".c")) bundle.manifest.units.push_back({Unit::Role::Runtime, Language::C, name});
    }
}

} // namespace ebbtide::driver
