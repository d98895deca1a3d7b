// The only file that includes CLI11.
#include "common/error.h"
#include "common/options.h"
#include "common/ranks.h"
#include "common/settings_file.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>
#include <cstring>

namespace apps {
namespace {

/// The flags as they were given, to be applied after the file.
using Given = std::vector<std::pair<const Option*, std::string>>;

std::string placeholder(const Option& option) {
    if (std::holds_alternative<Words*>(option.value)) return "WORD,...";
    if (std::holds_alternative<Numbers*>(option.value)) return "X,...";
    if (std::holds_alternative<NumberOrFile*>(option.value)) return "X|PATH";
    if (!option.choices.empty()) return CLI::detail::join(option.choices, "|");
    if (std::holds_alternative<std::filesystem::path*>(option.value)) return "PATH";
    if (std::holds_alternative<std::string*>(option.value)) return "TEXT";
    return std::holds_alternative<int*>(option.value) ? "N" : "X";
}

/// A 0 that the option does not take stands for a value that the app works out.
bool has_default(const Option& option) {
    return value_text(option) != "0" || option.range.low < 0 ||
           (option.range.low == 0 && !option.range.excludes_low);
}

void add_flag(CLI::App& parser, const Option& option, Given& given) {
    const auto note = [&option, &given](const std::string& text) { given.emplace_back(&option, text); };
    if (bool* const* truth = std::get_if<bool*>(&option.value)) {
        // Both forms work, so that a flag can undo the file. The help shows the one that changes the default.
        const auto add = [&](const std::string& prefix, bool value) {
            CLI::Option* flag = parser.add_flag_callback(
                prefix + option.name, [=] { note(value ? "true" : "false"); }, option.help);
            flag->disable_flag_override()->trigger_on_parse();
            if (value == **truth) flag->group("");
        };
        add("--", true);
        add("--no-", false);
        return;
    }
    parser
        .add_option_function<std::string>((option.name == "output" ? "-o,--" : "--") + option.name, note,
                                          option.help)
        ->type_name(placeholder(option))
        ->default_str(has_default(option) ? value_text(option) : "")
        ->trigger_on_parse();
}

void parse_and_run(const std::string& name, const std::string& help, const std::vector<Command>& commands,
                   const std::vector<std::string>& words) {
    CLI::App app(help, name);
    app.require_subcommand(0, 1);
    app.get_formatter()->column_width(34);
    Given given;
    std::vector<std::string> files;
    for (const Command& command : commands) {
        CLI::App& parser = *app.add_subcommand(command.name, command.help);
        parser
            .add_option_function<std::string>(
                "--config", [&](const std::string& file) { files.push_back(file); },
                "Read settings from this TOML file; flags override it")
            ->type_name("PATH")
            ->trigger_on_parse();
        for (const Option& option : command.options) add_flag(parser, option, given);
    }
    try {
        app.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
        if (is_first_rank()) app.exit(request);
        return;
    } catch (const CLI::ParseError& error) {
        throw UsageError(std::string(error.what()) + "; see --help");
    }
    std::vector<std::string> names;
    for (const Command& command : commands) {
        names.push_back(command.name);
        if (!app.got_subcommand(command.name)) continue;
        for (const std::string& file : files) read_settings_file(file, command, commands);
        for (const auto& [option, text] : given) assign(*option, text, "--");
        command.run();
        return;
    }
    throw UsageError("a command is needed: " + CLI::detail::join(names, ", "));
}

} // namespace

int run_app(const std::string& name, const std::string& help, const std::vector<Command>& commands, int argc,
            char** argv, const std::vector<std::string>& default_words) {
    // A write beyond the limit on file sizes should fail, and be reported, as one to a full disk does.
    std::signal(SIGXFSZ, SIG_IGN);
    start_ranks();
    const auto fail = [&](const char* cause, int status) {
        return finish_ranks(status, name + ": error: " + cause);
    };
    try {
        parse_and_run(name, help, commands,
                      argc > 1 ? std::vector<std::string>(argv + 1, argv + argc) : default_words);
        if (std::fflush(stdout) != 0 || std::ferror(stdout))
            throw Error(std::string("cannot write to standard output: ") + std::strerror(errno));
        return finish_ranks(0, "");
    } catch (const UsageError& error) {
        return fail(error.what(), 2);
    } catch (const std::bad_alloc&) {
        return fail("out of memory; choose a smaller problem", 1);
    } catch (const std::exception& error) {
        return fail(error.what(), 1);
    }
}

} // namespace apps
