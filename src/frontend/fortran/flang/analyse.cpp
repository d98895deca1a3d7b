// Runs Flang's parser and semantics.
#include "frontend/fortran/flang/analyse.h"

#include "frontend/fortran/flang/annotator.h"

#include <algorithm>
#include <flang/Common/default-kinds.h>
#include <flang/Parser/parse-tree.h>
#include <flang/Parser/parsing.h>
#include <flang/Semantics/semantics.h>
#include <llvm/Support/CrashRecoveryContext.h>

namespace ebbtide::frontend::fortran {
namespace {

namespace common = Fortran::common;
namespace parser = Fortran::parser;
namespace semantics = Fortran::semantics;
using common::TypeCategory;

/// All files are analysed as one program, so that a symbol is one object wherever it is used.
class Analysis {
public:
    Analysis(const Settings& settings, Tree& tree) : settings_(settings), tree_(tree), annotator_(tree) {
        for (std::size_t k = 0; k < common::LanguageFeature_enumSize; ++k) {
            const auto feature = static_cast<common::LanguageFeature>(k);
            if (std::count(settings.features.begin(), settings.features.end(),
                           common::EnumToString(feature)) > 0)
                features_.Enable(feature);
        }
        kinds_.set_defaultIntegerKind(settings.integer_kind)
            .set_sizeIntegerKind(settings.integer_kind)
            .set_defaultLogicalKind(settings.integer_kind)
            .set_defaultRealKind(settings.real_kind)
            .set_doublePrecisionKind(settings.double_kind);
    }

    void run() {
        for (std::size_t k = 0; k < settings_.files.size(); ++k) parse(k);
        if (!tree_.errors.empty()) return;
        // Flang orders modules by their uses, but not submodules.
        program_.v.sort([](const parser::ProgramUnit& a, const parser::ProgramUnit& b) {
            using Submodule = common::Indirection<parser::Submodule>;
            return !std::holds_alternative<Submodule>(a.u) && std::holds_alternative<Submodule>(b.u);
        });
        semantics::SemanticsContext context(kinds_, features_, annotator_.cooked);
        context.set_moduleDirectory(settings_.module_folder)
            .set_searchDirectories(settings_.include_folders)
            .set_intrinsicModuleDirectories({intrinsic_folder});
        // gfortran has no 16-bit reals for selected_real_kind to choose.
        context.targetCharacteristics().DisableType(TypeCategory::Real, 2);
        context.targetCharacteristics().DisableType(TypeCategory::Real, 3);
        semantics::Semantics(context, program_).Perform();
        report(context.messages(), settings_.files.front());
        if (!tree_.errors.empty()) return;
        tree_.files.resize(settings_.files.size());
        for (const parser::ProgramUnit& unit : program_.v)
            tree_.files[file_of_unit_[&unit]].children.push_back(copy_unit(unit, annotator_));
    }

private:
    static constexpr const char* intrinsic_folder = EBBTIDE_LLVM_PREFIX "/include/flang";

    void parse(std::size_t number) {
        const InputFile& file = settings_.files[number];
        parser::Options options;
        options.isFixedForm = file.fixed_form;
        options.fixedFormColumns = settings_.fixed_columns;
        options.features = features_;
        options.searchDirectories = settings_.include_folders;
        options.searchDirectories.emplace_back(intrinsic_folder);
        if (file.preprocessed) options.predefinitions = settings_.macros;
        parser::Parsing& parsing = parsings_.emplace_back(annotator_.cooked);
        if (const parser::SourceFile* source = parsing.Prescan(file.path, options))
            annotator_.name_file(*source, file.path);
        if (!parsing.messages().AnyFatalError()) parsing.Parse(llvm::nulls());
        if (report(parsing.messages(), file)) return;
        if (!parsing.parseTree() || !parsing.consumedWholeFile()) {
            add_error(annotator_.position(parsing.finalRestingPlace()), file, "syntax error");
            return;
        }
        llvm::raw_string_ostream macros(tree_.macro_definitions);
        parsing.EmitPreprocessorMacros(macros);
        for (const parser::ProgramUnit& unit : parsing.parseTree()->v) file_of_unit_[&unit] = number;
        program_.v.splice(program_.v.end(), parsing.parseTree()->v);
    }

    bool report(parser::Messages& messages, const InputFile& file) {
        messages.messages().sort([](const auto& a, const auto& b) { return a.SortBefore(b); });
        for (const parser::Message& message : messages.messages())
            if (message.IsFatal())
                add_error(annotator_.position(message.GetProvenanceRange(annotator_.cooked)), file,
                          message.ToString());
        return messages.AnyFatalError();
    }

    void add_error(ir::Position position, const InputFile& file, std::string cause) {
        if (!position.file) position.file = std::make_shared<const std::string>(file.path);
        tree_.errors.push_back({std::move(position), std::move(cause), ""});
    }

    const Settings& settings_;
    Tree& tree_;
    Annotator annotator_;
    common::LanguageFeatureControl features_;
    common::IntrinsicTypeDefaultKinds kinds_;
    std::list<parser::Parsing> parsings_;
    parser::Program program_{std::list<parser::ProgramUnit>()};
    std::map<const parser::ProgramUnit*, std::size_t> file_of_unit_;
};

} // namespace

void analyse(const Settings& settings, Tree& tree) {
    // Flang aborts on some wrong programs, and recurses deeply on long expressions.
    constexpr unsigned stack_bytes = 256U << 20;
    llvm::CrashRecoveryContext::Enable();
    const bool survived = llvm::CrashRecoveryContext().RunSafelyOnThread(
        [&] {
            const auto analysis = std::make_shared<Analysis>(settings, tree);
            analysis->run();
            tree.texts = analysis;
        },
        stack_bytes);
    llvm::CrashRecoveryContext::Disable();
    if (!survived)
        tree.errors.push_back(
            {{std::make_shared<const std::string>(settings.files.front().path)},
             "Flang failed while it analysed this file or one given with it",
             "check that the files compile, and leave out those that the head does not need"});
}

} // namespace ebbtide::frontend::fortran
