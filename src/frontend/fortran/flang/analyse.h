// Runs Flang, a step at a time.
#pragma once

#include "frontend/fortran/tree.h"

#include <functional>

namespace ebbtide::frontend::fortran {

struct InputFile {
    std::string path;
    bool fixed_form = false;
    int fixed_columns = 72;
    std::vector<std::string> include_folders;
    std::vector<std::pair<std::string, std::optional<std::string>>> macros; ///< No value undefines.
    std::set<std::string> features; ///< Flang's names of language features to enable.
};

/// What Flang takes for the program as a whole.
struct Dialect {
    int integer_kind = 4, real_kind = 4, double_kind = 8;
    std::set<std::string> features;
    std::vector<std::string> module_folders;
};

/// All files are analysed as one program, so that a symbol is one object wherever it is used.
class Flang {
public:
    struct Scanned {
        std::size_t number = 0;
        /// Preprocessed, without comments or continuations, and in lower case outside character literals.
        std::string_view text;
        std::vector<ir::Diagnostic> errors;
    };

    explicit Flang(Tree& tree);
    ~Flang();
    Scanned scan(const InputFile& file);
    /// Does the work of `parse` for these files on all cores, so that it only has to report.
    void parse_ahead(const std::vector<std::size_t>& scanned);
    /// Returns the syntax errors.
    std::vector<ir::Diagnostic> parse(std::size_t scanned);
    /// Keeps only the declarations and DATA statements of a file that is parsed.
    void drop_code(std::size_t scanned);
    /// Fills the tree's `errors`, and its `files` in the order of `parsed`, unless Flang gave up before it
    /// resolved names. With any error, DATA statements have no effect. `scratch` receives `.mod` files.
    void analyse(const std::vector<std::size_t>& parsed, const Dialect& dialect, const std::string& scratch);

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Flang aborts on some wrong programs, and recurses deeply on long expressions, so it must run under this.
/// Returns whether `work` came to its end. It must not throw.
bool survives(const std::function<void()>& work);

} // namespace ebbtide::frontend::fortran
