// The generated routines of one run: what each is, and where its text stands.
#pragma once

#include "driver/library.h"
#include "driver/own/store.h"
#include "driver/passes.h"

namespace ebbtide::driver {

struct Printed {
    Identity identity;
    std::string name;
    std::string container;
    ir::Position first, last; ///< Of its original.
    Form original_form = Form::C;

    std::string file; ///< A name in DIR.
    Form form = Form::C;
    std::size_t begin = 0; ///< In that file.
    std::string text;

    Imprint imprint() const;
    /// A hash of its original's code, as the file has it now.
    std::string original() const;
};

struct Edition {
    std::vector<Printed> routines;
    std::optional<long> grain;

    /// The routine that has taken the place of this earlier one, or null.
    const Printed* successor_of(const Imprint& earlier) const;
    bool has_head(const std::string& head) const;
    /// The routines of this edition that `text` calls, directly or not. It stands for `printed`.
    std::vector<const Printed*> reached_by(const std::string& text, const Printed& printed) const;
    /// The record of a user's file that stands for `printed` as it is now.
    Owned record_for(const Printed& printed, const Path& path) const;
};

/// Gives the helpers their final names, and those that `owned` rely on the names that they had. Returns the
/// routines without their texts.
std::vector<Printed> settle_names(std::vector<Derivatives>& derivatives, const std::vector<Owned>& owned);
/// Finds those routines in the files that have been printed since.
Edition find_texts(const std::vector<Printed>& routines, const Bundle& bundle,
                   const std::vector<ir::Program>& programs);

/// A loop nest that the Fortran printer has made a routine of.
bool is_loop_nest(const Identity& identity);
std::string qualified(const std::string& container, const std::string& name);

} // namespace ebbtide::driver
