// An app's settings are declared once, and serve as flags and as keys of a TOML file.
#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace apps {

/// The numbers that an option takes. They are always finite.
struct Range {
    static constexpr double unbounded = std::numeric_limits<double>::infinity();
    double low = -unbounded;
    double high = unbounded;
    bool excludes_low = false;
};
constexpr Range above(double low, double high = Range::unbounded) { return {low, high, true}; }
constexpr Range from(double low, double high = Range::unbounded) { return {low, high, false}; }

/// A quantity that is the same everywhere, or that a file gives at each point.
struct NumberOrFile {
    std::optional<double> number;
    std::filesystem::path file;

    bool is_given() const { return number || !file.empty(); }
};

/// Such as `1,2.5,4`, or an array in TOML.
using Numbers = std::vector<double>;
using Words = std::vector<std::string>;

struct Option {
    std::string name;
    /// Holds the default until the option is given.
    std::variant<int*, double*, bool*, std::string*, std::filesystem::path*, NumberOrFile*, Numbers*, Words*>
        value;
    std::string help;
    Range range;
    std::vector<std::string> choices; ///< For text and words; empty if any will do.
};
using Options = std::vector<Option>;

Options operator+(Options options, const Options& more);

struct Command {
    std::string name;
    std::string help;
    Options options;
    std::function<void()> run;
};

/// Stores `text` in the option. Throws a UsageError that says what the option takes, after `where`.
void assign(const Option& option, const std::string& text, const std::string& where);

/// What the option takes, as in "a number above 0".
std::string expected_value(const Option& option);

/// The file that the option names; empty if none.
std::filesystem::path file_of(const Option& option);

/// The value, as a flag would give it.
std::string value_text(const Option& option);

/// The whole of an app's `main`: sets the chosen command's options from `--config FILE` and then from the
/// flags, runs it on every rank, and reports any error. Returns the exit status. Without arguments, it
/// takes `default_words` for them.
int run_app(const std::string& name, const std::string& help, const std::vector<Command>& commands, int argc,
            char** argv, const std::vector<std::string>& default_words = {});

} // namespace apps
