#include "driver/own/own.h"

#include "driver/folder.h"
#include "driver/own/merge.h"
#include "driver/own/take.h"
#include "driver/report.h"
#include "driver/words.h"

#include <algorithm>
#include <cstdio>

namespace ebbtide::driver {
using Action = OwnRequest::Action;
using Words = std::vector<std::string>;
namespace {

/// The routines of a store, against what would be generated now.
class Keeper {
public:
    explicit Keeper(const OwnRequest& request) : request_(request), dir_(request.folder) {
        const std::optional<Manifest> manifest = read_manifest(dir_);
        store_ = open_store(dir_, request.owned_folder, manifest, manifest ? manifest->sources : Words{});
        // If flags have made a routine stale, DIR does not know them.
        const std::optional<Manifest> refused = read_manifest(refused_request(store_));
        recipe_.emplace(refused ? *refused : require_manifest(dir_), request.folder);
        owned_folder_ =
            request.owned_folder.empty() && refused ? refused->owned_folder : request.owned_folder;
    }

    int list() {
        if (store_.routines.empty()) std::printf("no routine of %s is yours\n", dir_.c_str());
        for (const auto& [owned, printed, is_dormant, changes] : standings()) {
            const std::string state = is_dormant        ? "not used"
                                      : changes.empty() ? "up to date"
                                                        : "stale: " + joined(changes, "; ");
            std::printf("%s, in %s: %s\n", owned.name().c_str(), owned.path.c_str(), state.c_str());
        }
        return exit_done;
    }

    int catch_up() {
        const std::set<const Owned*> wanted = chosen();
        std::vector<ir::Diagnostic> errors;
        for (const Standing& standing : standings()) {
            const bool is_named = wanted.contains(&standing.owned);
            if (is_named && standing.changes.empty())
                std::printf("%s is not stale\n", standing.owned.name().c_str());
            else if (is_named || (wanted.empty() && !standing.changes.empty()))
                collect_refusal(errors, [&] { catch_up(standing); });
        }
        refuse_if_any(errors);
        return regenerate();
    }

    int give_back() {
        const std::set<const Owned*> wanted = chosen();
        std::optional<Manifest> manifest = read_manifest(dir_);
        for (const Owned* owned : wanted) {
            std::string where;
            if (const std::optional<std::string> text = try_read_file(owned->path)) {
                const FileUpdate copy = kept_copy(owned->path, *text);
                update_files({copy});
                where = "; yours is kept in " + copy.path.string();
            }
            remove(record_of(*owned).path);
            remove(owned->path);
            if (manifest)
                std::erase_if(manifest->owned, [&](const Inclusion& one) {
                    return Path(one.path).filename() == owned->path.filename();
                });
            std::printf("%s is Ebbtide's again%s\n", owned->name().c_str(), where.c_str());
            warn_of_other_half(*owned, wanted);
        }
        if (manifest) update_files({{dir_ / manifest_name, manifest_text(*manifest, dir_)}});
        return regenerate();
    }

private:
    std::vector<Standing> standings() {
        if (store_.routines.empty()) return {};
        edition_ = recipe_->draft(store_).edition;
        const bool has_other_grain = std::ranges::any_of(
            store_.routines, [&](const Owned& owned) { return owned.grain != edition_.grain; });
        return review(store_.routines, edition_,
                      has_other_grain ? regenerator(recipe_->options, recipe_->wishes, store_.routines)
                                      : nullptr);
    }

    std::set<const Owned*> chosen() const {
        std::set<const Owned*> found;
        for (const std::string& given : request_.routines) {
            Words names, files;
            for (const Owned& owned : store_.routines) {
                names.push_back(owned.name());
                if (!answers_to(given, owned.name(), owned.imprint.identity, owned.form) &&
                    given != owned.path.filename())
                    continue;
                found.insert(&owned);
                files.push_back(owned.path.filename());
            }
            if (files.empty())
                throw ir::Refusal(position_of(dir_), "you do not own a routine " + in_quotes(given) + " here",
                                  names.empty() ? "`" + own_command(dir_, given) + "` makes it yours"
                                                : suggestion(given, names, "You own"));
            if (files.size() > 1)
                throw ir::Refusal(position_of(dir_), "you own several routines named " + in_quotes(given),
                                  "name one by its file: " + joined(files));
        }
        return found;
    }

    void catch_up(const Standing& standing) const {
        const Owned& owned = standing.owned;
        if (!standing.printed || standing.printed->form != owned.form)
            throw ir::Refusal(
                position_of(owned),
                "your " + in_quotes(owned.name()) + " is stale: " + joined(standing.changes, "; "),
                "`" + own_command(dir_, owned.name()) + " --give-back` goes on without it, and keeps a copy");
        const Owned next = edition_.record_for(*standing.printed, owned.path);
        if (request_.action == Action::Merge)
            merge(owned, next);
        else
            accept(owned, next);
    }

    void accept(const Owned& owned, const Owned& next) const {
        const std::string arguments =
            arguments_of(text_of(owned.name() == next.name() ? owned : next), owned.form, next.name());
        if (arguments != next.imprint.arguments && next.imprint.arguments != owned.imprint.arguments &&
            (arguments == owned.imprint.arguments ||
             std::ranges::count(arguments, ',') != std::ranges::count(next.imprint.arguments, ',')))
            throw ir::Refusal(position_of(owned),
                              "your " + in_quotes(owned.name()) +
                                  " does not take the arguments that it is now given",
                              "use --merge, or begin it as Ebbtide does:\n" + heading(next));
        update_files({record_of(next)});
        std::printf("accepted %s as it is\n", owned.path.c_str());
    }

    static std::string heading(const Owned& owned) {
        std::string text;
        for (const std::string& line : split_lines(owned.base)) {
            text += line;
            if (std::ranges::count(text, ')') > 0 &&
                std::ranges::count(text, ')') == std::ranges::count(text, '('))
                break;
        }
        return trimmed(text);
    }

    static void merge(const Owned& owned, const Owned& next) {
        const Merged merged = merge_texts(owned.base, text_of(owned), next.base);
        const std::string before = read_file(owned.path);
        const FileUpdate copy = kept_copy(owned.path, before);
        const bool has_returns = before.find("\r\n") != std::string::npos;
        // The record comes last: until then the routine still counts as stale.
        update_files({copy,
                      {target_of(owned.path),
                       has_returns ? emit::replace_all(merged.text, "\n", "\r\n") : merged.text},
                      record_of(next)});
        std::printf("merged into %s; the earlier text is in %s\n", owned.path.c_str(), copy.path.c_str());
        if (merged.conflicts == 0) return;
        const std::string above = merged.text.substr(0, merged.text.find("<<<<<<< "));
        throw ir::Refusal(
            position_of(owned.path, 1 + static_cast<int>(std::ranges::count(above, '\n'))),
            "the merge of " + in_quotes(owned.name()) + " has " + counted(merged.conflicts, "conflict"),
            "keep the lines that are right, remove the markers, and generate the derivatives again");
    }

    /// The user's file may be a link into their own tree.
    static Path target_of(const Path& path) {
        std::error_code ignored;
        return std::filesystem::is_symlink(path, ignored) ? Path(full_path(path)) : path;
    }

    static void remove(const Path& path) {
        std::error_code error;
        std::filesystem::remove(path, error);
        if (error)
            throw ir::Refusal(position_of(path), "cannot be removed: " + error.message(),
                              "check its folder's permissions");
    }

    void warn_of_other_half(const Owned& given, const std::set<const Owned*>& wanted) const {
        for (const Owned& other : store_.routines)
            if (!wanted.contains(&other) &&
                std::ranges::count(given.halves, other.name(), &Imprint::name) > 0)
                report({{position_of(other),
                         in_quotes(other.name()) + " is still yours, and shares its tape with " +
                             in_quotes(given.name()),
                         "if you changed what they store, give it back too"}},
                       "warning");
    }

    int regenerate() const {
        return write_derivatives(recipe_->options, recipe_->wishes, Earlier::Drop, owned_folder_);
    }

    const OwnRequest& request_;
    Path dir_;
    Store store_;
    std::optional<Recipe> recipe_;
    std::string owned_folder_;
    Edition edition_;
};

} // namespace

int own_routines(const OwnRequest& request) {
    if (request.action == Action::Take && !request.routines.empty()) {
        for (const std::string& name : request.routines) take_routine(request, name);
        return exit_done;
    }
    if (request.routines.empty() && (request.action == Action::Accept || request.action == Action::GiveBack))
        throw UsageError(std::string(request.action == Action::Accept ? "--accept" : "--give-back") +
                         " needs the name of a routine");
    Keeper keeper(request);
    return request.action == Action::Take       ? keeper.list()
           : request.action == Action::GiveBack ? keeper.give_back()
                                                : keeper.catch_up();
}

} // namespace ebbtide::driver
