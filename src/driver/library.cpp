#include "driver/library.h"

#include "driver/compile/objects.h"
#include "driver/compile/symbols.h"
#include "driver/words.h"

#include <algorithm>
#include <dlfcn.h>
#include <regex>
#include <utility>

namespace ebbtide::driver {
using Role = Unit::Role;
using Indices = Objects::Indices;
using Source = Objects::Source;
namespace {

constexpr std::string_view missing_marker = "undefined symbol: ";

/// Gives each of `names` a byte that can be neither read nor run, and says which one was tried.
constexpr const char* stand_ins = R"(
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
enum { ROOM = 4096, PAGE = 65536 };
char ebbtide_missing[(sizeof names / sizeof *names * ROOM / PAGE + 1) * PAGE] __attribute__((aligned(PAGE))) = {0};
static void tell(int number, siginfo_t* fault, void* context) {
    const size_t k = (size_t)((char*)fault->si_addr - ebbtide_missing) / ROOM;
    if (k < sizeof names / sizeof *names) dprintf(2, "\nundefined symbol: %s\n", names[k]), _exit(127);
    raise(number);
}
__attribute__((constructor(101))) static void guard(void) {
    struct sigaction action = {.sa_sigaction = tell, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    sigaction(SIGSEGV, &action, 0);
    mprotect(ebbtide_missing, sizeof ebbtide_missing, PROT_NONE);
}
)";

/// The names in GNU ld's "undefined reference to `name'", and "... to symbol 'name'" if another library's has
/// it.
std::set<std::string> undefined_symbols(const std::string& linker_output) {
    const std::string marker = "undefined reference to ";
    std::set<std::string> names;
    for (std::size_t at = 0; (at = linker_output.find(marker, at)) != std::string::npos;) {
        at = linker_output.find_first_of("`'", at + marker.size());
        if (at == std::string::npos) break;
        ++at;
        names.insert(linker_output.substr(at, linker_output.find_first_of("'@\"\\\n", at) - at));
    }
    return names;
}

/// Returns the name of a C file that defines them.
std::string write_stand_ins(const std::set<std::string>& symbols, const Path& scratch) {
    std::string names = "#define _GNU_SOURCE\nstatic const char* const names[] = {";
    std::string places;
    std::size_t count = 0;
    for (const std::string& symbol : symbols) {
        const std::string quoted = "\\\"" + symbol + "\\\"";
        names += "\"" + symbol + "\",\n";
        places += "__asm__(\".globl " + quoted + "\\n.set " + quoted + ", ebbtide_missing + 4096 * " +
                  std::to_string(count++) + "\");\n";
    }
    write_file(scratch / "missing.c", names + "};\n" + stand_ins + places);
    return "missing.c";
}

/// The name by which C or C++ source would define the symbol.
std::string name_in_c(const std::string& symbol) {
    std::string name;
    int depth = 0;
    for (const char c : demangled(symbol)) {
        if (c == '(' && depth == 0) break;
        depth += c == '<' || c == '[';
        if (depth == 0) name += c;
        depth -= depth > 0 && (c == '>' || c == ']');
    }
    return name.substr(name.find_last_of(" :~") + 1);
}

bool may_define(const Source& source, const std::string& symbol) {
    if (tongue_of(source.unit) != Tongue::Fortran)
        return find_word(source.text, name_in_c(symbol)) != std::string::npos;
    std::string name = lower_case(symbol);
    // gfortran's __module_MOD_name or __module.submodule_MOD_name; Flang's _QMmodulePname.
    const std::size_t end = symbol.starts_with("_QM") ? symbol.find_first_of("PESF") : symbol.find("_MOD_");
    if (end == std::string::npos)
        return source.outline.procedures.contains(name) ||
               source.outline.procedures.contains(name.substr(0, name.find_last_not_of('_') + 1));
    const std::size_t start = symbol.starts_with("_QM") ? 3 : 2;
    const std::string module = name.substr(start, std::min(end, name.find('.')) - start);
    return std::ranges::any_of(source.outline.modules, [&](const std::string& own) {
        return own == module || own.starts_with(module + "@");
    });
}

/// Compiles more files that may define some of `missing`. Returns whether there were any.
bool compile_more(Objects& objects, const std::set<std::string>& missing, bool& has_tried_all) {
    const Indices likely = objects.where([&](const Source& source) {
        return !source.compiled && std::ranges::any_of(missing, [&](const std::string& name) {
            return may_define(source, name);
        });
    });
    objects.compile(likely);
    if (!likely.empty()) return true;
    const auto is_mpi = [](const std::string& name) { return lower_case(name).find("mpi_") <= 1; };
    if (std::ranges::any_of(missing, is_mpi) && objects.toolchain.try_mpi()) return true;
    if (std::exchange(has_tried_all, true)) return false;
    // Macros and headers can define what a file's own text does not name.
    const Indices others = objects.where(
        [](const Source& source) { return !source.compiled && tongue_of(source.unit) != Tongue::Fortran; });
    objects.compile(others);
    return !others.empty();
}

/// `words` say what is to be made.
void link(Objects& objects, const Words& words, const Words& link_flags, std::optional<std::size_t> main) {
    const bool may_lack = objects.toolchain.purpose != Purpose::Use;
    Words stand_in;
    bool has_tried_all = false;
    while (true) {
        Words inputs = words;
        std::set<Tongue> tongues;
        for (const std::size_t k : objects.where([](const Source& source) { return source.compiled; })) {
            inputs.push_back(objects.sources[k].object);
            tongues.insert(tongue_of(objects.sources[k].unit));
            if (k != main) retire_main(objects.scratch / inputs.back());
        }
        extend(inputs, stand_in);
        const std::optional<JobFailure> failure =
            run_jobs({{objects.toolchain.link_command(tongues, inputs, link_flags)}}, objects.scratch);
        if (!failure) return;
        const std::set<std::string> missing = undefined_symbols(failure->output);
        if (missing.empty() || !stand_in.empty())
            throw ir::Refusal(
                {}, std::string(main ? "the program" : "the library") + " did not link:\n" + failure->output,
                "check -l, -L and LDFLAGS");
        if (compile_more(objects, missing, has_tried_all)) continue;
        stand_in = {"missing.o"};
        Words command = Toolchain().compiler(Tongue::C);
        extend(command, {"-fPIC", "-c", write_stand_ins(missing, objects.scratch)});
        if (may_lack && !run_jobs({{command}}, objects.scratch)) continue;
        Words names;
        names.reserve(missing.size());
        for (const std::string& name : missing) names.push_back(in_quotes(demangled(name)));
        throw ir::Refusal({}, "the library needs " + joined(names) + ", which no file or library defines",
                          "add the source to the command, or name the library with -l and -L");
    }
}

/// Whether a line that starts at the margin names a function of the C library, as a definition of `sync` or
/// `gamma` would. The linker would take the library's, and never miss this file.
bool may_shadow_c_library(const Source& source) {
    static const std::regex heading(R"(^(?!static\b)(?:[A-Za-z_][\w *]*[ *])?([A-Za-z_]\w*) *\()");
    constexpr std::size_t longest_heading = 200;
    return tongue_of(source.unit) == Tongue::C &&
           std::ranges::any_of(split(source.text, "\n"), [](const std::string& line) {
               const std::string start = line.substr(0, longest_heading);
               std::smatch found;
               return std::regex_search(start, found, heading, std::regex_constants::match_continuous) &&
                      found[1] != "main" && dlsym(RTLD_DEFAULT, found[1].str().c_str()) != nullptr;
           });
}

bool is_always_linked(const Source& source) {
    return source.unit.role != Role::Original || source.outline.acts_unasked || may_shadow_c_library(source);
}

std::size_t find_main(Objects& objects) {
    Indices found;
    // Fortran needs no `program` statement.
    for (const bool only_likely : {true, false}) {
        if (!found.empty()) break;
        found = objects.where([&](const Source& source) { return source.outline.has_main || !only_likely; });
        objects.compile(found);
        std::erase_if(
            found, [&](std::size_t k) { return !defines_main(objects.scratch / objects.sources[k].object); });
    }
    if (found.size() == 1) return *found.begin();
    if (found.empty())
        throw ir::Refusal({}, "--run needs a main program, and the files have none",
                          "add its file to the command, or give a set-up program with --driver FILE");
    Words names;
    names.reserve(found.size());
    for (const std::size_t k : found) {
        const Unit& unit = objects.sources[k].unit;
        names.push_back(unit.replaces.empty() ? unit.file : unit.replaces);
    }
    throw ir::Refusal({}, "the files have several main programs: " + joined(names),
                      "choose one with --driver FILE");
}

std::string generated_symbol(const Objects& objects, const std::string& name) {
    for (const Source& source : objects.sources)
        if (source.unit.role == Role::Derivative || source.unit.role == Role::Replacement)
            if (const auto symbol = find_routine_symbol(objects.scratch / source.object, name))
                return *symbol;
    throw std::logic_error("no compiled file exports " + in_quotes(name));
}

} // namespace

Path build_library(const Bundle& bundle, const std::vector<std::string>& link_flags, Purpose purpose,
                   const Path& scratch) {
    Objects objects(bundle, purpose, scratch);
    objects.compile(objects.where(
        [&](const Source& source) { return purpose == Purpose::Use || is_always_linked(source); }));
    // Several such libraries may share a process, and each must keep to its own routines and state.
    // The exceptions are those that Fortran's MPI knows by their addresses, such as MPI_IN_PLACE.
    write_file(scratch / "shared", "{ mpi_fortran_*; mpipriv*; mpifcmb*; MPIR_F08_*; };\n");
    Words words{"-shared", "-Wl,--dynamic-list=shared", "-Wl,-z,defs", "-o", "library.so"};
    if (purpose != Purpose::Use) {
        write_file(scratch / "exports", "{ global: *ebbtide_check_*; local: *; };\n");
        words.emplace_back("-Wl,--version-script=exports");
    }
    link(objects, words, link_flags, std::nullopt);
    return scratch / "library.so";
}

Path build_program(const Bundle& bundle, const ProgramPlan& plan, const Path& scratch) {
    Objects objects(bundle, plan.purpose, scratch, plan.rewrite);
    for (Source& source : objects.sources)
        if (source.unit.role == Role::Original && plan.untimed.contains(source.unit.file))
            source.purpose = Purpose::Check;
    const std::size_t main = plan.main ? *plan.main : find_main(objects);
    // In a whole C++ program, a file may register itself from a constructor.
    Indices roots = objects.where([&](const Source& source) {
        return is_always_linked(source) || (!plan.main && tongue_of(source.unit) == Tongue::Cxx);
    });
    roots.insert(main);
    objects.compile(roots);
    if (const Source& source = objects.sources[main]; !defines_main(scratch / source.object))
        throw ir::Refusal(position_of(source.unit.replaces.empty() ? source.unit.file : source.unit.replaces),
                          "this file has no main program",
                          "--driver names a program that sets up the data and calls the head");
    Words words{"-no-pie", "-o", "program"};
    words.reserve(words.size() + plan.aliases.size());
    for (const auto& [alias, name] : plan.aliases)
        words.push_back("-Wl,--defsym=" + alias + "=" + generated_symbol(objects, name));
    link(objects, words, plan.link_flags, main);
    return scratch / "program";
}

std::optional<std::string> missing_symbol_in(const std::string& output) {
    const std::size_t at = output.rfind(missing_marker);
    if (at == std::string::npos) return std::nullopt;
    const std::size_t start = at + missing_marker.size();
    return demangled(trimmed(output.substr(start, output.find('\n', start) - start)));
}

} // namespace ebbtide::driver
