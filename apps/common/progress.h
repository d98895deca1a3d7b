#pragma once

#include <chrono>
#include <string>

namespace apps {

class Stopwatch {
public:
    double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

/// The state of a long job and the time that it still needs, on standard error. A terminal gets one line that
/// is rewritten, and a log a line every few seconds. Only the first rank speaks.
class Progress {
public:
    Progress(std::string job, bool is_quiet);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    /// Whether `show` should be called now.
    bool is_due() const { return !is_quiet_ && watch_.seconds() >= next_; }
    /// `share` is the part of the work that is done; 0 if that is not known yet.
    void show(const std::string& state, double share);

private:
    std::string job_;
    bool is_quiet_;
    bool is_terminal_;
    bool needs_erasing_ = false;
    double next_ = 0.2;
    Stopwatch watch_;
};

/// Such as "0.25 s" or "3 min 20 s".
std::string duration_text(double seconds);

} // namespace apps
