#include "workshop.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fstream>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace ebbtide::support {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words operator+(Words a, const Words& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

/// Objects go beside the source, and modules into `gnu` and `llvm`. Both look in `library` for the runtime's.
void compile(const Workshop& shop, const emit::OutputFile& file, const Words& flags,
             const fs::path& library) {
    const Words strict = {"-fopenmp", "-Wall", "-Wextra", "-Werror", "-I", library};
    const Words object = Words{"-fPIC", "-ffp-contract=off", "-c", file.name, "-o", file.name + ".o"} + flags;
    if (file.language == ir::Language::C) {
        shop.run(Words{"gcc"} + strict + object);
        shop.run(Words{"clang-19", "-fsyntax-only", file.name} + strict);
    } else {
        shop.run(Words{"gfortran", "-Jgnu", "-I", library / "gnu"} + strict + object);
        shop.run({"flang-new-19", "-fopenmp", "-Werror", "-Jllvm", "-I", library / "llvm", "-S", "-emit-llvm",
                  "-o", "/dev/null", file.name});
    }
}

} // namespace

std::string printed_text(const std::vector<emit::OutputFile>& files) {
    std::string text;
    for (const emit::OutputFile& file : files)
        if (!file.is_runtime && !file.is_header) text += file.text;
    return text;
}

std::string read_text(const fs::path& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

Workshop::Workshop() {
    std::string name = fs::temp_directory_path() / "ebbtide-emit-XXXXXX";
    if (!mkdtemp(name.data())) throw std::runtime_error("cannot make " + name);
    folder_ = name;
    fs::create_directory(folder_ / "gnu");
    fs::create_directory(folder_ / "llvm");
}

Workshop::~Workshop() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
}

std::string Workshop::run(const Words& command) const {
    std::vector<char*> words;
    for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    int status = -1;
    if (posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    std::string log = read_text(folder_ / "log");
    if (status != 0) throw std::runtime_error(command[0] + " failed:\n" + log.substr(0, 3000));
    return log;
}

void Workshop::build(const std::vector<emit::OutputFile>& files, const Words& flags) {
    // The runtime's files are the same for every test, so each is compiled once.
    static const Workshop runtime;
    Words objects;
    for (const emit::OutputFile& file : files) {
        const Workshop& shop = file.is_runtime ? runtime : *this;
        const fs::path object = shop.folder_ / (file.name + ".o");
        std::ofstream(shop.folder_ / file.name) << file.text;
        if (file.is_header) continue;
        if (!fs::exists(object)) compile(shop, file, file.is_runtime ? Words{"-O3"} : flags, runtime.folder_);
        objects.push_back(object);
    }
    run(Words{"gfortran", "-shared", "-fopenmp", "-Wl,--no-undefined", "-o", "f.so"} + objects +
        Words{"-lm"});
}

std::vector<double> Workshop::call(const std::vector<double>& x, std::vector<double> y) const {
    // It stays loaded, because OpenMP's threads outlive the call.
    void* library = dlopen((folder_ / "f.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) throw std::runtime_error(dlerror());
    void* head = dlsym(library, "f");
    if (!head) head = dlsym(library, "f_");
    if (!head) throw std::runtime_error("the library has no f");
    reinterpret_cast<void (*)(const double*, double*)>(head)(x.data(), y.data());
    return y;
}

bool Workshop::has_symbol(const std::string& part) const {
    return run({"nm", "-D", "f.so"}).find(part) != std::string::npos;
}

} // namespace ebbtide::support
