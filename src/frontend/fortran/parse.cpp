#include "frontend/fortran/parse.h"

#include "frontend/fortran/legacy/rewrites.h"
#include "frontend/fortran/library/libraries.h"

#include <algorithm>
#include <exception>
#include <filesystem>
#include <fstream>
#include <tuple>

namespace ebbtide::frontend::fortran {
namespace {

/// For the source of libraries, and the `.mod` files that Flang writes.
class ScratchFolder {
public:
    ScratchFolder() {
        std::error_code error;
        const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
        path_ = parent / "ebbtide-modules-XXXXXX";
        if (error || !mkdtemp(path_.data()))
            throw ir::Refusal({}, "cannot make a temporary folder",
                              "set TMPDIR to a folder that can be written");
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }
    const std::string& path() const { return path_; }

private:
    std::string path_;
};

[[noreturn]] void refuse(std::vector<ir::Diagnostic> errors) {
    for (ir::Diagnostic& error : errors)
        if (error.remedy.empty()) error.remedy = remedy_for_error(error.cause);
    throw ir::Refusal(std::move(errors));
}

/// One analysis of the program.
struct Run {
    Settings& settings;
    bool declarations_only = false;
    std::unique_ptr<Tree> tree = std::make_unique<Tree>();
    std::vector<Flang::Scanned> files;
    Survey survey;

    void start() {
        const ScratchFolder scratch;
        std::exception_ptr thrown;
        const bool survived = survives([&] {
            try {
                analyse(scratch.path());
            } catch (...) {
                thrown = std::current_exception();
            }
        });
        if (thrown) std::rethrow_exception(thrown);
        if (survived) return;
        tree->files.clear();
        tree->errors.push_back(
            {{std::make_shared<const std::string>(settings.files.front().path)},
             "Flang failed while it analysed this file or one given with it",
             "check that the files compile, and leave out those that the head does not need"});
    }

    void analyse(const std::string& scratch) {
        Flang flang(*tree);
        for (const InputFile& file : settings.files) {
            files.push_back(flang.scan(file));
            survey.add(files.back().text, file.fixed_form);
        }
        std::vector<std::size_t> scanned_well;
        for (std::size_t k = 0; k < files.size(); ++k) {
            if (rename_gnu_intrinsics(settings.files[k], files[k].text))
                files[k] = flang.scan(settings.files[k]);
            if (files[k].errors.empty()) scanned_well.push_back(files[k].number);
        }
        flang.parse_ahead(scanned_well);
        std::vector<std::size_t> parsed;
        std::vector<ir::Diagnostic> errors;
        for (std::size_t k = 0; k < files.size(); ++k) {
            parse_file(flang, settings.files[k], files[k]);
            errors.insert(errors.end(), files[k].errors.begin(), files[k].errors.end());
            parsed.push_back(files[k].number);
            if (declarations_only) flang.drop_code(files[k].number);
        }
        if (!errors.empty()) refuse(std::move(errors));

        const Libraries libraries(survey, settings.library_folders);
        for (const std::string& source : libraries.sources()) {
            const InputFile file{scratch + "/library" + std::to_string(parsed.size()) + ".f90"};
            std::ofstream(file.path) << source;
            const Flang::Scanned scanned = flang.scan(file);
            if (!scanned.errors.empty() || !flang.parse(scanned.number).empty())
                throw ir::Refusal({std::make_shared<const std::string>(settings.files.front().path)},
                                  "the .mod file of a library could not be understood: " +
                                      source.substr(0, source.find('\n')),
                                  "add the source of that module to the command");
            survey.add(scanned.text, false);
            parsed.push_back(scanned.number);
        }
        analyse_in_order(flang, parsed, survey.compile_order(), scratch);
        libraries.restore_names(*tree);
        // gfortran has accepted the libraries; what Flang makes unusable there shows where it is used.
        const auto in_library = [&](const ir::Diagnostic& error) {
            return error.position.file->starts_with(scratch);
        };
        if (!tree->files.empty()) std::erase_if(tree->errors, in_library);
    }

    /// Flang would reorder modules itself, but overlooks the `use` statements inside their procedures.
    void analyse_in_order(Flang& flang, const std::vector<std::size_t>& parsed,
                          const std::vector<std::size_t>& order, const std::string& scratch) {
        std::vector<std::size_t> ordered;
        ordered.reserve(order.size());
        for (const std::size_t k : order) ordered.push_back(parsed[k]);
        flang.analyse(ordered, settings.dialect, scratch);
        if (tree->files.empty()) return;
        std::vector<Node> given(files.size());
        for (std::size_t k = 0; k < order.size(); ++k)
            if (order[k] < given.size()) given[order[k]] = std::move(tree->files[k]);
        tree->files = std::move(given);
    }

    /// By macros. Returns whether there are any.
    bool rename_gnu_intrinsics(InputFile& file, std::string_view text) const {
        const auto renamed = survey.standard_names(text);
        for (const auto& [gnu, standard] : renamed) {
            std::string spelling = gnu;
            file.macros.emplace_back(spelling, standard);
            std::ranges::transform(spelling, spelling.begin(),
                                   [](unsigned char letter) { return std::toupper(letter); });
            file.macros.emplace_back(spelling, standard);
        }
        return !renamed.empty();
    }

    static void parse_file(Flang& flang, InputFile& file, Flang::Scanned& scanned) {
        for (;; scanned = flang.scan(file)) {
            if (scanned.errors.empty()) scanned.errors = flang.parse(scanned.number);
            if (scanned.errors.empty() || !ignore_directives(file, scanned.text)) return;
        }
    }

    /// Flang refuses some directives that gfortran takes. Returns whether a file is to be read without them.
    bool ignore_faulty_directives() {
        bool changed = false;
        for (std::size_t k = 0; k < files.size(); ++k) {
            const bool faulty = tree->files.empty() || has_error_in_directive(tree->files[k], tree->errors);
            changed = (faulty && ignore_directives(settings.files[k], files[k].text)) || changed;
        }
        return changed;
    }
};

bool lacks_data(const Symbol& symbol) {
    return symbol.has("InDataStmt") && !symbol.has("Initialised") && !symbol.has("InCommon") &&
           !symbol.has("Equivalenced");
}

/// Analyses these files again without their code. If that has errors too, each half is tried alone.
void recover_data_of(const Run& run, const std::vector<std::size_t>& files) {
    Settings settings = run.settings;
    settings.files.clear();
    for (const std::size_t k : run.survey.compile_order({files.begin(), files.end()}))
        if (k < run.files.size()) settings.files.push_back(run.settings.files[k]);
    if (settings.files.empty()) return;
    Run declarations{settings, true};
    declarations.start();
    const auto key = [](const Symbol& symbol) {
        const Symbol* owner = symbol.scope->symbol;
        const ir::Position& position = (owner ? *owner : symbol).position;
        return std::tuple(position.file ? *position.file : "", position.line, symbol.name);
    };
    std::map<std::tuple<std::string, int, std::string>, const Symbol*> initialised;
    for (const Symbol& symbol : declarations.tree->symbols)
        if (symbol.initial && symbol.initial->records.empty()) initialised[key(symbol)] = &symbol;
    for (Symbol& symbol : run.tree->symbols)
        if (const auto found = lacks_data(symbol) ? initialised.find(key(symbol)) : initialised.end();
            found != initialised.end())
            symbol.initial = found->second->initial;
    if (declarations.tree->errors.empty() || files.size() == 1) return;
    const auto middle = files.begin() + std::ssize(files) / 2;
    recover_data_of(run, {files.begin(), middle});
    recover_data_of(run, {middle, files.end()});
}

/// After any error Flang ignores all DATA statements.
void recover_data(const Run& run) {
    Tree& tree = *run.tree;
    if (std::ranges::none_of(tree.symbols, lacks_data)) return;
    std::vector<std::size_t> with_data;
    for (std::size_t k = 0; k < tree.files.size(); ++k)
        if (!outermost(tree.files[k], "DataStmt").empty()) with_data.push_back(k);
    recover_data_of(run, with_data);
    for (Symbol& symbol : tree.symbols)
        if (lacks_data(symbol)) symbol.traits.insert("Initialised");
}

} // namespace

std::unique_ptr<Tree> parse(Settings settings, const std::vector<std::string>& heads) {
    for (;;) {
        Run run{settings};
        run.start();
        Tree& tree = *run.tree;
        if (!tree.errors.empty() && run.ignore_faulty_directives()) continue;
        std::erase_if(tree.errors, is_harmless);
        const bool tolerant =
            std::ranges::any_of(heads, is_region) ||
            std::ranges::any_of(tree.symbols, [&](const Symbol& symbol) { return is_head(symbol, heads); });
        if (tree.files.empty() || (!tree.errors.empty() && !(tolerant && confine_errors(tree))))
            refuse(std::move(tree.errors));
        recover_data(run);
        return std::move(run.tree);
    }
}

} // namespace ebbtide::frontend::fortran
