// The flags, and nothing else.
#include "driver/commands.h"
#include "driver/sources.h"
#include "driver/words.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace {

using namespace ebbtide;
using driver::Options;
using Words = std::vector<std::string>;

const CLI::Validator not_empty([](const std::string& text) { return text.empty() ? "it is empty" : ""; }, "");

/// A flag that takes one word each time that it is given.
CLI::Option* add_repeated(CLI::App& command, const std::string& name, const std::string& placeholder,
                          const std::string& help, const std::function<void(const std::string&)>& take) {
    return command.add_option_function<std::string>(name, take, help)
        ->type_name(placeholder)
        ->check(not_empty)
        ->trigger_on_parse();
}

void add_names(CLI::App& command, const std::string& name, Words& names, const std::string& help) {
    add_repeated(command, name, "NAME,...", help, [&names, name](const std::string& list) {
        const Words more = driver::split(list, ", \t");
        if (more.empty()) throw CLI::ValidationError(name, "it names nothing");
        names.insert(names.end(), more.begin(), more.end());
    });
}

void add_passed_on(CLI::App& command, const std::string& name, const std::string& placeholder, Words& flags,
                   const std::string& help) {
    add_repeated(command, name, placeholder, help,
                 [&flags, name](const std::string& value) { flags.push_back(name + value); });
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help, Options& options) {
    CLI::App& command = *app.add_subcommand(name, help);
    command.add_option("files", options.files, "C and Fortran source files")
        ->type_name("FILE")
        ->required()
        ->check(not_empty);
    command.add_option("--head", options.wish.head, "The routine: f, module::f, file.c:f or \"f(y)/(x,k)\"")
        ->type_name("ROUTINE")
        ->required()
        ->check(not_empty);
    add_names(command, "--wrt", options.wish.wrt, "The inputs; by default every real input");
    add_names(command, "--of", options.wish.of, "The outputs; by default every real output");
    command.add_option("--target", "The hardware")->check(CLI::IsMember({"cpu"}));
    command.add_option("--grain", options.grain, "The fewest loop iterations that are worth a thread")
        ->type_name("N")
        ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
    if (name != "tangent")
        command.add_flag("--value", options.wish.keep_value,
                         "The adjoint also leaves the original outputs valid");
    add_names(command, "--passive", options.annotations.passive,
              "Variables or routines that carry no derivative");
    add_repeated(command, "--assume", "NAME=VALUE", "Leave out the branches that this rules out",
                 [&options](const std::string& text) { options.annotations.assumptions.push_back(text); });
    add_repeated(command, "--rule", "RULE", "Use your own derivative of a routine",
                 [&options](const std::string& text) { options.annotations.rules.push_back(text); });
    add_passed_on(command, "-I", "DIR", options.compile_flags, "Look for headers and modules here");
    add_passed_on(command, "-D", "NAME[=VALUE]", options.compile_flags, "Define a macro");
    add_passed_on(command, "-U", "NAME", options.compile_flags, "Undefine a macro");
    add_passed_on(command, "-L", "DIR", options.link_flags, "Look for libraries here");
    add_passed_on(command, "-l", "NAME", options.link_flags, "Link with this library");
    command.footer("Compile flags of the forms -f..., -std=... and -cpp are passed on as they are.");
    return command;
}

void add_output_flags(CLI::App& command, Options& options) {
    command.add_option("-o", options.folder, "The folder for the generated files (required)")
        ->type_name("DIR")
        ->check(not_empty);
    command.add_option("--library", options.library, "Also compile everything into a shared library")
        ->type_name("OUT.so")
        ->check(not_empty);
    command.add_flag("--example", options.example, "Also write a driver that calls the derivative");
    command.add_flag("--print-ir", options.print_ir, "Print the derivative's IR, and write nothing")
        ->excludes("-o", "--library");
}

void add_check_flags(CLI::App& command, driver::CheckOptions& check) {
    add_repeated(command, "--set", "NAME=VALUES", "An input: n=64, x=0.5:1.5 or x=@FILE",
                 [&check](const std::string& setting) { check.settings.push_back(setting); });
    add_repeated(command, "--extent", "NAME=N,...", "The extents of an array that does not declare them",
                 [&check](const std::string& extent) { check.extents.push_back(extent); });
    command.add_option("--seed", check.seed, "Chooses the random values")
        ->type_name("N")
        ->capture_default_str();
    command.add_option("--timeout", check.timeout_seconds, "The most seconds that one call may take")
        ->type_name("N")
        ->check(CLI::Range(1, 1000000).description(""))
        ->capture_default_str();
    const auto take_arguments = [&check](const std::string& text) {
        check.run = driver::shell_words(text);
        if (!check.run) throw CLI::ValidationError("--run", "a quote is left open");
    };
    command
        .add_option_function<std::string>("--run", take_arguments, "Check on the data of your own program")
        ->type_name("'ARGS'");
    command.add_option("--at", check.arrival, "With --run: which arrival at the head is checked")
        ->type_name("N")
        ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
    command.add_option("--driver", check.driver, "A main program of yours that sets up the data")
        ->type_name("FILE")
        ->check(not_empty);
    command.add_option("--use", check.folder, "Check the files in this folder as they stand")
        ->type_name("DIR")
        ->check(not_empty);
}

/// Takes the flags that cannot be listed beforehand out of `words`.
Words take_compiler_flags(Words& words) {
    Words flags;
    for (auto word = words.begin(); word != words.end() && *word != "--";) {
        if (*word == "--run" && word + 1 != words.end()) {
            word += 2;
        } else if ((word->starts_with("-f") && word->size() > 2) || word->starts_with("-std=") ||
                   *word == "-cpp") {
            flags.push_back(*word);
            word = words.erase(word);
        } else {
            ++word;
        }
    }
    return flags;
}

int run(Words words) {
    Options options;
    CLI::App app("Writes fast, parallel, readable derivatives of C and Fortran routines.", "ebbtide");
    app.set_version_flag("--version", "ebbtide " EBBTIDE_VERSION);
    app.require_subcommand(1);
    CLI::App& tangent = add_command(app, "tangent", "Write f_d, the Jacobian-vector product", options);
    CLI::App& adjoint = add_command(app, "adjoint", "Write f_b, the vector-Jacobian product", options);
    CLI::App& check = add_command(app, "check", "Test both derivatives numerically", options);
    add_output_flags(tangent, options);
    add_output_flags(adjoint, options);
    add_check_flags(check, options.check);

    const Words commands{"tangent", "adjoint", "check"};
    if (words.empty()) throw driver::UsageError("a command is needed: " + driver::joined(commands));
    if (!words[0].starts_with('-') && std::find(commands.begin(), commands.end(), words[0]) == commands.end())
        throw driver::UsageError("there is no command " + driver::in_quotes(words[0]) + "; " +
                                 driver::suggestion(words[0], commands, "The commands are"));
    options.compile_flags = take_compiler_flags(words);
    try {
        app.parse(Words(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        throw driver::UsageError(error.what());
    }

    options.compile_flags = driver::with_implied_flags(options.files, options.compile_flags);
    if (!options.check.driver.empty() && !options.check.run) options.check.run.emplace();
    if (check.parsed()) return driver::check_derivatives(options);
    if (options.folder.empty() && !options.print_ir) throw driver::UsageError("-o is required");
    options.wish.mode = tangent.parsed() ? transform::Mode::Tangent : transform::Mode::Adjoint;
    return driver::write_derivative(options);
}

} // namespace

int main(int argc, char** argv) {
    return driver::run_guarded([&] { return run({argv + 1, argv + argc}); });
}
